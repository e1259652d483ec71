//! This generation's handle on the host, and its services.

use crate::sys::*;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

pub(crate) struct Services {
    host: &'static mt_host,
    pub buffer: &'static mt_buffer_service,
    pub config: &'static mt_config_service,
    pub headers: &'static mt_headers_service,
    pub http_call: &'static mt_http_call_service,
    pub stats: &'static mt_stats_service,
    pub stream: &'static mt_stream_service,
    pub timer: &'static mt_timer_service,
}

static SERVICES: AtomicPtr<Services> = AtomicPtr::new(null_mut());

/// None when the crate runs outside a proxy, as in a plain unit test.
fn connected() -> Option<&'static Services> {
    // SAFETY: it is null or what `connect` stored, which lasts until the plugin's code has ended.
    unsafe { SERVICES.load(Ordering::Acquire).as_ref() }
}

pub(crate) fn services() -> &'static Services {
    connected().expect("only a loaded plugin is given handles")
}

/// None if the host lacks a service.
///
/// # Safety
/// `host` is the argument of the plugin's `load`.
pub(crate) unsafe fn connect(host: &'static mt_host) -> Option<()> {
    unsafe fn find<Table>(host: &mt_host, id: &str) -> Option<&'static Table> {
        (host.service)(host, id.as_ptr()).cast::<Table>().as_ref()
    }
    let services = Services {
        host,
        buffer: find(host, MT_BUFFER_SERVICE)?,
        config: find(host, MT_CONFIG_SERVICE)?,
        headers: find(host, MT_HEADERS_SERVICE)?,
        http_call: find(host, MT_HTTP_CALL_SERVICE)?,
        stats: find(host, MT_STATS_SERVICE)?,
        stream: find(host, MT_STREAM_SERVICE)?,
        timer: find(host, MT_TIMER_SERVICE)?,
    };
    SERVICES.store(Box::into_raw(Box::new(services)), Ordering::Release);
    // Each plugin has its own copy of std, so this hook is ours alone. The default one asks for the
    // thread's name, which registers a thread-local destructor and so pins the image.
    panic::set_hook(Box::new(|panic| log(Level::Error, &panic.to_string())));
    Some(())
}

/// # Safety
/// It follows a successful `connect`, and no other code of the plugin runs during or after it.
pub(crate) unsafe fn disconnect() {
    drop(Box::from_raw(SERVICES.swap(null_mut(), Ordering::AcqRel)));
}

/// Runs the plugin author's code, from which no panic may reach the host.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    let payload = match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => return Some(result),
        Err(payload) => payload,
    };
    // Dropping the payload is the author's code too.
    std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    None
}

/// The host counts time in whole milliseconds.
pub(crate) fn milliseconds(duration: std::time::Duration) -> u64 {
    ((duration.as_nanos() + 999_999) / 1_000_000).try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Level {
    Trace = MT_LOG_TRACE,
    Debug = MT_LOG_DEBUG,
    Info = MT_LOG_INFO,
    Warning = MT_LOG_WARNING,
    Error = MT_LOG_ERROR,
}

/// Writes one line to the proxy's log, under the plugin's name.
pub fn log(level: Level, message: &str) {
    if let Some(Services { host, .. }) = connected() {
        // SAFETY: any thread may log.
        unsafe { (host.log)(*host, level as u32, mt_str::new(message)) }
    }
}

/// 1 for the plugin's first load, and counting up. 0 outside a proxy.
pub fn generation() -> u64 {
    connected().map_or(0, |services| services.host.generation)
}

/// Made by [`Setup::counter`](crate::Setup::counter), and raised by
/// [`Stream::count`](crate::Stream::count). Its value outlasts a reload.
#[derive(Clone, Copy)]
pub struct Counter(pub(crate) mt_stat);
