//! Body bytes.

use crate::host::services;
use crate::sys::{mt_buffer, mt_str};
use std::marker::PhantomData;

/// A handle on one of the host's buffers: copying it does not copy the bytes.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    raw: *mut mt_buffer,
    lifetime: PhantomData<&'a ()>,
}

// SAFETY, throughout: any change invalidates a buffer's slices, and any copy of the handle can make
// one. So no reference to the bytes is ever handed out.
impl Buffer<'_> {
    /// # Safety
    /// `raw` is valid for the handle's lifetime.
    pub(crate) unsafe fn new(raw: *mut mt_buffer) -> Self {
        Buffer { raw, lifetime: PhantomData }
    }

    pub fn len(self) -> usize {
        unsafe { (*self.raw).size }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// A copy of the bytes.
    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len());
        unsafe {
            for index in 0..(*self.raw).count {
                let slice = *(*self.raw).slices.add(index);
                bytes.extend_from_slice(std::slice::from_raw_parts(slice.data, slice.size));
            }
        }
        bytes
    }

    pub fn append(self, bytes: impl AsRef<[u8]>) {
        unsafe { (services().buffer.append)(self.raw, mt_str::new(&bytes)) }
    }

    /// Moves all of `from` to the end of this buffer, without copying.
    pub fn take(self, from: Buffer) {
        if self.raw != from.raw {
            unsafe { (services().buffer.r#move)(self.raw, from.raw, usize::MAX) }
        }
    }

    /// Drops up to `size` bytes from the front.
    pub fn drain(self, size: usize) {
        unsafe { (services().buffer.drain)(self.raw, size) }
    }

    pub fn replace(self, bytes: impl AsRef<[u8]>) {
        self.drain(usize::MAX);
        self.append(bytes);
    }
}
