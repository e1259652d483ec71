//! Headers and trailers.

use crate::host::services;
use crate::sys::{mt_headers, mt_str};
use std::marker::PhantomData;

/// A handle on a message's headers or trailers: copying it does not copy them.
///
/// A request has `:method`, `:authority`, `:scheme` and `:path`; a response has `:status`. Names
/// may be given in any case.
#[derive(Clone, Copy)]
pub struct Headers<'a> {
    raw: *mut mt_headers,
    lifetime: PhantomData<&'a ()>,
}

// SAFETY, throughout: the struct and every name and value last as long as the stream, whatever is
// added or removed. Only the array of items moves, so no reference to it is kept.
impl<'a> Headers<'a> {
    /// # Safety
    /// `raw` belongs to a stream that lasts for `'a`.
    pub(crate) unsafe fn new(raw: *mut mt_headers) -> Self {
        Headers { raw, lifetime: PhantomData }
    }

    pub(crate) fn raw(self) -> *mut mt_headers {
        self.raw
    }

    /// The first value with this name.
    pub fn get_bytes(self, name: &str) -> Option<&'a [u8]> {
        unsafe {
            let header = (services().headers.find)(self.raw, mt_str::new(name));
            header.as_ref().map(|header| header.value.bytes())
        }
    }

    /// The first value with this name. What is not UTF-8 is replaced, so that no header which is
    /// present can pass for absent.
    pub fn get(self, name: &str) -> Option<std::borrow::Cow<'a, str>> {
        self.get_bytes(name).map(String::from_utf8_lossy)
    }

    /// The number in `:status`.
    pub fn status(self) -> Option<u16> {
        self.get(":status")?.parse().ok()
    }

    /// Each name, in lower case, and its value. Removing headers meanwhile makes it skip some.
    pub fn iter(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let count = move || unsafe { (*self.raw).count as usize };
        (0..count()).take_while(move |&index| index < count()).map(move |index| unsafe {
            let header = *(*self.raw).items.add(index);
            (header.name.bytes(), header.value.bytes())
        })
    }

    /// Returns false, and changes nothing, for an invalid name or a value with CR, LF or NUL.
    pub fn add(self, name: &str, value: impl AsRef<[u8]>) -> bool {
        unsafe { (services().headers.add)(self.raw, mt_str::new(name), mt_str::new(&value)) }
    }

    /// Like `add`, but replaces every header with this name.
    pub fn set(self, name: &str, value: impl AsRef<[u8]>) -> bool {
        unsafe { (services().headers.set)(self.raw, mt_str::new(name), mt_str::new(&value)) }
    }

    pub fn remove(self, name: &str) {
        unsafe { (services().headers.remove)(self.raw, mt_str::new(name)) }
    }
}
