//! What [`plugin!`](crate::plugin!) expands to. It is all constant, so unloading leaks nothing.

use crate::adapter::State;
use crate::host::{self, catch_panic};
use crate::sys::*;
use crate::{Config, Filter, Settings, Setup};
use std::any::Any;
use std::mem::size_of;
use std::os::raw::c_char;
use std::ptr::{null, null_mut};

/// Defines the plugin's entry point.
///
/// Each factory is `filter::<F>(name, type_url)` for a [`Filter`], or `route::<S>(name, type_url)`
/// for the [`Settings`] in the `typed_per_filter_config` of the filter with that name.
#[macro_export]
macro_rules! plugin {
    (name: $name:expr,
     version: $version:expr,
     factories: [$($kind:ident::<$type:ty>($factory:expr, $type_url:expr $(,)?)),* $(,)?] $(,)?) => {
        #[no_mangle]
        extern "C" fn mortise_plugin() -> *const $crate::sys::mt_plugin {
            const FACTORIES: &[*const $crate::sys::mt_factory] = &[
                $(&$crate::plugin::$kind::<$type>(concat!($factory, "\0"), concat!($type_url, "\0")),)*
                ::std::ptr::null(),
            ];
            const PLUGIN: &$crate::sys::mt_plugin =
                &$crate::plugin::declare(concat!($name, "\0"), concat!($version, "\0"), FACTORIES);
            PLUGIN
        }
    };
}

/// A config object. It knows its type, because a filter names the type of its route's for itself.
type AnySettings = Box<dyn Any + Send + Sync>;

/// # Safety
/// `config` is null, or came from `configure` and is not released during `'a`.
pub(crate) unsafe fn settings_of<'a, S: Settings>(config: Opaque) -> Option<&'a S> {
    config.cast::<AnySettings>().as_ref()?.downcast_ref()
}

pub const fn declare(
    name: &'static str,
    version: &'static str,
    factories: &'static [*const mt_factory],
) -> mt_plugin {
    mt_plugin {
        abi_major: MT_ABI_MAJOR,
        abi_minor: MT_ABI_MINOR,
        size: size_of::<mt_plugin>(),
        name: name.as_ptr(),
        version: version.as_ptr(),
        factories: factories.as_ptr(),
        load,
        save: None,
        unload,
    }
}

pub const fn filter<F: Filter>(name: &'static str, type_url: &'static str) -> mt_factory {
    mt_factory {
        interface: MT_HTTP_FILTER.as_ptr(),
        vtable: State::<F>::VTABLE,
        ..route::<F::Settings>(name, type_url)
    }
}

pub const fn route<S: Settings>(name: &'static str, type_url: &'static str) -> mt_factory {
    mt_factory {
        size: size_of::<mt_factory>(),
        interface: MT_HTTP_FILTER_ROUTE.as_ptr(),
        name: name.as_ptr(),
        type_url: type_url.as_ptr(),
        vtable: null(),
        configure: configure::<S>,
        release,
    }
}

unsafe extern "C" fn load(host: *const mt_host, _previous: Opaque) -> *const c_char {
    const REFUSAL: &str = "the host lacks a service that HTTP filters need\0";
    host::connect(&*host).map_or(REFUSAL.as_ptr().cast(), |()| null())
}

unsafe extern "C" fn unload() {
    host::disconnect();
}

unsafe extern "C" fn configure<S: Settings>(setup: *const mt_setup) -> Opaque {
    let config = Config::new((*setup).config);
    let setup = Setup { config, stat_prefix: (*setup).stat_prefix.text() };
    match catch_panic(|| S::read(&setup)) {
        Some(Ok(settings)) => Box::into_raw(Box::new(Box::new(settings) as AnySettings)).cast(),
        // After an error this is the second rejection, and the host reports only the first.
        _ => {
            config.reject("the plugin panicked while reading this");
            null_mut()
        }
    }
}

unsafe extern "C" fn release(config: Opaque) {
    catch_panic(|| drop(Box::from_raw(config.cast::<AnySettings>())));
}
