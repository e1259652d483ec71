//! Reading a filter's config.

use crate::host::{milliseconds, services};
use crate::sys::{mt_str, Opaque};
use crate::Counter;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::time::Duration;

/// What a filter's config, or its per-route config, is read into. All workers share it.
pub trait Settings: Send + Sync + Sized + 'static {
    /// Read every field here: the host refuses a config with a field that nothing fetched.
    fn read(setup: &Setup) -> Result<Self, Rejected>;
}

/// For a filter that has no settings.
impl Settings for () {
    fn read(_: &Setup) -> Result<Self, Rejected> {
        Ok(())
    }
}

/// Proof that [`Config::reject`] has told the host what is wrong.
#[derive(Debug)]
pub struct Rejected(());

pub struct Setup<'a> {
    pub config: Config<'a>,
    /// Where the filter's stats belong, such as `http.ingress.`.
    pub stat_prefix: Cow<'a, str>,
}

impl Setup<'_> {
    /// The counter with this name under `stat_prefix`.
    pub fn counter(&self, name: &str) -> Counter {
        let name = format!("{}{name}", self.stat_prefix);
        // SAFETY: the name is only borrowed for the call.
        Counter(unsafe { (services().stats.counter)(mt_str::new(&name)) })
    }
}

/// A node of the config, or the absence of one.
///
/// Each getter returns `fallback` for an absent node, and refuses a config whose node has another
/// type.
#[derive(Clone, Copy)]
pub struct Config<'a> {
    node: Opaque,
    lifetime: PhantomData<&'a ()>,
}

// SAFETY, throughout: a Config cannot leave the `configure` call or the thread that it was made in,
// and every function of the service accepts a null node.
impl<'a> Config<'a> {
    /// # Safety
    /// `node` is null or valid for `'a`.
    pub(crate) unsafe fn new(node: Opaque) -> Self {
        Config { node, lifetime: PhantomData }
    }

    pub fn is_set(self) -> bool {
        !self.node.is_null()
    }

    pub fn field(self, name: &str) -> Self {
        unsafe { Self::new((services().config.field)(self.node, mt_str::new(name))) }
    }

    /// The items of a list, or the entries of a map.
    pub fn items(self) -> impl Iterator<Item = Config<'a>> {
        let count = unsafe { (services().config.count)(self.node) };
        (0..count)
            .map(move |index| unsafe { Self::new((services().config.item)(self.node, index)) })
    }

    /// The name of a map's entry.
    pub fn key(self) -> String {
        unsafe { (services().config.key)(self.node).text().into_owned() }
    }

    pub fn string(self, fallback: &str) -> String {
        unsafe { (services().config.string)(self.node, mt_str::new(fallback)).text().into_owned() }
    }

    pub fn integer(self, fallback: i64) -> i64 {
        unsafe { (services().config.integer)(self.node, fallback) }
    }

    pub fn number(self, fallback: f64) -> f64 {
        unsafe { (services().config.number)(self.node, fallback) }
    }

    pub fn boolean(self, fallback: bool) -> bool {
        unsafe { (services().config.boolean)(self.node, fallback) }
    }

    /// Written as seconds, such as `0.25s`.
    pub fn duration(self, fallback: Duration) -> Duration {
        let read = services().config.milliseconds;
        Duration::from_millis(unsafe { read(self.node, milliseconds(fallback)) })
    }

    /// The node as JSON text. This fetches all that is under it.
    pub fn json(self) -> String {
        unsafe { (services().config.json)(self.node).text().into_owned() }
    }

    /// Refuses the config with a message that the host puts after this node's file, line and path.
    pub fn reject(self, message: &str) -> Rejected {
        unsafe { (services().config.reject)(self.node, mt_str::new(message)) };
        Rejected(())
    }
}
