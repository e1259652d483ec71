//! The parts of the C headers that this crate uses, under their C names.
#![allow(non_camel_case_types)]

/// Declares C structs and constants. Tests also get, from each, C assertions that they agree.
macro_rules! c_declarations {
    ($(const $constant:ident: $kind:ty = $value:expr;)*
     $(struct $name:ident { $($field:ident: $type:ty,)* })*) => {
        $(pub const $constant: $kind = $value;)*
        $(#[repr(C)] #[derive(Clone, Copy)] pub struct $name { $(pub $field: $type,)* })*

        #[cfg(test)]
        pub(super) fn c_conditions() -> Vec<String> {
            use super::layout_test::{field_condition, size_condition, Constant};
            vec![
                $($constant.condition(stringify!($constant)),)*
                $(size_condition::<$name>(stringify!($name), &[$(stringify!($field)),*]), $({
                    let whole = std::mem::MaybeUninit::<$name>::uninit();
                    // SAFETY: this takes an address within `whole`, and reads nothing.
                    let field = unsafe { std::ptr::addr_of!((*whole.as_ptr()).$field) };
                    field_condition(stringify!($name), stringify!($field), whole.as_ptr(), field)
                },)*)*
            ]
        }
    };
}

mod harness;
mod http;
#[cfg(test)]
mod layout_test;
mod plugin;

pub use harness::*;
pub use http::*;
pub use plugin::*;

/// A pointer to something that only the other side looks into.
pub type Opaque = *mut std::os::raw::c_void;

impl mt_str {
    pub(crate) fn new(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        mt_str { data: bytes.as_ptr(), size: bytes.len() }
    }

    /// # Safety
    /// The bytes must last, unchanged, for `'a`.
    pub(crate) unsafe fn bytes<'a>(self) -> &'a [u8] {
        match self.size {
            0 => &[],
            size => std::slice::from_raw_parts(self.data, size),
        }
    }

    /// # Safety
    /// As for `bytes`.
    pub(crate) unsafe fn text<'a>(self) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }
}
