//! libmortise_harness.so. It is opened at run time, so that a plugin's crate needs no link settings.

use super::message::c_string;
use crate::sys::{mt_harness_options, mt_message, Opaque};
use std::ffi::CStr;
use std::os::raw::{c_char, c_int};

/// This crate is at PREFIX/share/mortise/rust.
const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../lib/libmortise_harness.so");
const RTLD_NOW: c_int = 2;

extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> Opaque;
    fn dlsym(image: Opaque, name: *const c_char) -> Opaque;
    fn dlerror() -> *const c_char;
}

pub struct Library {
    error: unsafe extern "C" fn() -> *const c_char,
    pub start: unsafe extern "C" fn(*const mt_harness_options) -> Opaque,
    pub stop: unsafe extern "C" fn(Opaque),
    pub answer: unsafe extern "C" fn(Opaque, *const c_char, *const mt_message) -> bool,
    pub fail: unsafe extern "C" fn(Opaque, *const c_char, u32) -> bool,
    pub send: unsafe extern "C" fn(Opaque, *const mt_message) -> *const mt_message,
    pub seen: unsafe extern "C" fn(Opaque, *const c_char, usize) -> *const mt_message,
    pub stat: unsafe extern "C" fn(Opaque, *const c_char, *mut i64) -> bool,
    pub reload: unsafe extern "C" fn(Opaque) -> bool,
}

impl Library {
    /// The library is never closed.
    pub fn open() -> Result<Self, String> {
        let path = c_string(PATH)?;
        // SAFETY: the fields have the types that harness.h gives these functions.
        unsafe {
            let image = found(dlopen(path.as_ptr(), RTLD_NOW))?;
            Ok(Library {
                error: function(image, "mt_harness_error")?,
                start: function(image, "mt_harness_start")?,
                stop: function(image, "mt_harness_stop")?,
                answer: function(image, "mt_harness_answer")?,
                fail: function(image, "mt_harness_fail")?,
                send: function(image, "mt_harness_send")?,
                seen: function(image, "mt_harness_seen")?,
                stat: function(image, "mt_harness_stat")?,
                reload: function(image, "mt_harness_reload")?,
            })
        }
    }

    /// Gives the reason for the call that has just failed, if it has.
    pub fn check(&self, succeeded: bool) -> Result<(), String> {
        if succeeded {
            return Ok(());
        }
        // SAFETY: the result is never null.
        Err(unsafe { CStr::from_ptr((self.error)()) }.to_string_lossy().into_owned())
    }
}

/// # Safety
/// `result` is what the loader has just returned.
unsafe fn found(result: Opaque) -> Result<Opaque, String> {
    if result.is_null() {
        return Err(CStr::from_ptr(dlerror()).to_string_lossy().into_owned());
    }
    Ok(result)
}

/// # Safety
/// `F` is the function's pointer type.
unsafe fn function<F>(image: Opaque, name: &str) -> Result<F, String> {
    let name = c_string(name)?;
    Ok(std::mem::transmute_copy(&found(dlsym(image, name.as_ptr()))?))
}
