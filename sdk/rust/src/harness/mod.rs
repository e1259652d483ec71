//! Runs a built plugin in the real proxy, inside the test's own process.
//!
//! The harness plays the client, and every cluster. All requests are routed to the cluster named
//! `backend`. A process runs one harness at a time, so tests that start one take turns.

mod library;
mod message;

pub use message::Message;

use crate::sys::*;
use library::Library;
use message::{c_string, MessageView};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

/// The plugin that `cargo test` has just built from the crate with this name.
pub fn built_plugin(crate_name: &str) -> PathBuf {
    let test = std::env::current_exe().expect("a test knows its own path");
    test.with_file_name(format!("lib{crate_name}.so"))
}

#[derive(Clone, Debug, Default)]
pub struct Options<'a> {
    pub plugin: PathBuf,
    /// YAML: the items of `http_filters` that precede the router.
    pub filters: &'a str,
    /// YAML: the route's `typed_per_filter_config`.
    pub per_route: &'a str,
    /// More clusters, for calls.
    pub clusters: &'a [&'a str],
    /// How long `send` waits. Zero means 10 seconds.
    pub timeout: Duration,
}

impl<'a> Options<'a> {
    pub fn new(plugin: impl Into<PathBuf>, filters: &'a str) -> Self {
        Options { plugin: plugin.into(), filters, ..Options::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    /// Reset each request.
    Reset = MT_FAULT_RESET,
    /// Never answer.
    Stall = MT_FAULT_STALL,
}

pub struct Harness {
    library: Library,
    raw: Opaque,
}

// SAFETY, throughout: `raw` is a running harness of this thread, arguments outlive the calls, and
// what the calls return is copied at once.
impl Harness {
    /// Fails if the plugin or the config is refused.
    pub fn start(options: &Options) -> Result<Self, String> {
        let library = Library::open()?;
        let plugin = c_string(options.plugin.as_os_str().as_bytes())?;
        let (filters, per_route) = (c_string(options.filters)?, c_string(options.per_route)?);
        let names: Vec<CString> =
            options.clusters.iter().map(c_string).collect::<Result<_, _>>()?;
        let clusters: Vec<_> =
            names.iter().map(|name| name.as_ptr()).chain([std::ptr::null()]).collect();
        let raw_options = mt_harness_options {
            size: std::mem::size_of::<mt_harness_options>(),
            plugin: plugin.as_ptr(),
            filters: filters.as_ptr(),
            per_route: per_route.as_ptr(),
            clusters: clusters.as_ptr(),
            timeout_ms: crate::host::milliseconds(options.timeout),
        };
        let raw = unsafe { (library.start)(&raw_options) };
        library.check(!raw.is_null())?;
        Ok(Harness { library, raw })
    }

    /// Sets what a cluster answers from now on. At first it is an empty 200.
    pub fn answer(&mut self, cluster: &str, response: &Message) -> Result<(), String> {
        let (cluster, response) = (c_string(cluster)?, MessageView::new(response)?);
        self.library
            .check(unsafe { (self.library.answer)(self.raw, cluster.as_ptr(), &response.raw()) })
    }

    pub fn fail(&mut self, cluster: &str, fault: Fault) -> Result<(), String> {
        let cluster = c_string(cluster)?;
        self.library.check(unsafe { (self.library.fail)(self.raw, cluster.as_ptr(), fault as u32) })
    }

    /// Returns what the client got. Fails if the stream is reset or the time runs out.
    pub fn send(&mut self, request: &Message) -> Result<Message, String> {
        let request = MessageView::new(request)?;
        let response = unsafe { (self.library.send)(self.raw, &request.raw()) };
        self.library.check(!response.is_null())?;
        Ok(unsafe { Message::copy(&*response) })
    }

    /// The requests that reached this cluster during the last `send`, in whole or in part.
    pub fn seen(&self, cluster: &str) -> Vec<Message> {
        let cluster = c_string(cluster).unwrap_or_default();
        let request = |index| unsafe {
            (self.library.seen)(self.raw, cluster.as_ptr(), index)
                .as_ref()
                .map(|raw| Message::copy(raw))
        };
        (0..).map_while(request).collect()
    }

    /// How much a stat has changed since the start. A filter's `stat_prefix` is `http.test.`.
    pub fn stat(&self, name: &str) -> Result<i64, String> {
        let (name, mut change) = (c_string(name)?, 0);
        self.library.check(unsafe { (self.library.stat)(self.raw, name.as_ptr(), &mut change) })?;
        Ok(change)
    }

    /// Replaces the plugin with a new generation, from the file as it is now.
    pub fn reload(&mut self) -> Result<(), String> {
        self.library.check(unsafe { (self.library.reload)(self.raw) })
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        unsafe { (self.library.stop)(self.raw) }
    }
}
