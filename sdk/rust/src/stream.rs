//! What a filter can ask of its stream.

use crate::call::PendingCall;
use crate::host::services;
use crate::plugin::settings_of;
use crate::sys::*;
use crate::timer::TimerEntry;
use crate::{Buffer, Counter, Direction, Filter, Headers, Settings, Verdict};
use std::borrow::Cow;
use std::cell::RefCell;
use std::mem::size_of;
use std::time::Duration;

/// A response made by the filter. A gRPC request gets it in gRPC's form.
#[derive(Clone, Copy, Default)]
pub struct Reply<'a> {
    pub status: u16,
    /// Sent as text/plain unless `headers` has a content-type.
    pub body: &'a [u8],
    /// A short word for logs that says why.
    pub details: &'a str,
    /// From [`Stream::make_headers`].
    pub headers: Option<Headers<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Http10,
    Http11,
    Http2,
    Http3,
}

/// Facts about a stream. A string is empty when it does not apply.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info<'a> {
    pub protocol: Protocol,
    pub secure: bool,
    /// The time since the stream began.
    pub age: Duration,
    /// The client, as far as trusted proxies report it.
    pub client_ip: Cow<'a, str>,
    pub peer_address: Cow<'a, str>,
    pub local_address: Cow<'a, str>,
    /// From the TLS handshake.
    pub server_name: Cow<'a, str>,
    /// Of the client's certificate, if it was verified.
    pub peer_subject: Cow<'a, str>,
}

/// One filter's view of its stream.
///
/// Actions are recorded, and take effect after the hook or callback has returned. The first reply
/// or reset wins.
pub struct Stream<F> {
    pub(crate) raw: *mut mt_filter,
    pub(crate) timers: RefCell<Vec<TimerEntry<F>>>,
    pub(crate) calls: RefCell<Vec<Option<PendingCall<F>>>>,
}

// SAFETY, throughout: a Stream is lent only to hooks and callbacks, so `raw` is valid and this is
// its worker. What the services return lasts until the stream ends.
impl<F: Filter> Stream<F> {
    /// # Safety
    /// `raw` was made from the factory of `F`, and outlives the result.
    pub(crate) unsafe fn new(raw: *mut mt_filter) -> Self {
        Stream { raw, timers: RefCell::default(), calls: RefCell::default() }
    }

    pub fn settings(&self) -> &F::Settings {
        unsafe { settings_of((*self.raw).config) }.expect("the factory of F makes F::Settings")
    }

    /// The most specific `typed_per_filter_config` of the matched route. `S` is the type that
    /// [`plugin!`](crate::plugin!) declares with `route` under this filter's name.
    pub fn route_settings<S: Settings>(&self) -> Option<&S> {
        (0..MT_LEVEL_COUNT).find_map(|level| unsafe {
            settings_of((services().stream.route_config)(self.raw, level))
        })
    }

    /// None if they have not arrived.
    pub fn headers(&self, direction: Direction) -> Option<Headers<'_>> {
        self.present(unsafe { (services().stream.headers)(self.raw, direction as u32) })
    }

    pub fn trailers(&self, direction: Direction) -> Option<Headers<'_>> {
        self.present(unsafe { (services().stream.trailers)(self.raw, direction as u32) })
    }

    /// The message's trailers, made empty if there were none. None unless this filter has been
    /// shown the end of the message and has not yet passed it on.
    pub fn add_trailers(&self, direction: Direction) -> Option<Headers<'_>> {
        self.present(unsafe { (services().stream.add_trailers)(self.raw, direction as u32) })
    }

    /// Empty headers, for a reply.
    pub fn make_headers(&self) -> Headers<'_> {
        unsafe { Headers::new((services().headers.create)((*self.raw).arena, 8)) }
    }

    /// The body that this filter has kept back. Changes go out when it next continues or resumes.
    pub fn kept(&self, direction: Direction) -> Buffer<'_> {
        unsafe { Buffer::new((services().stream.kept)(self.raw, direction as u32)) }
    }

    /// Passes on what the filter has kept back, and ends its hold.
    pub fn resume(&self, direction: Direction) {
        unsafe { (services().stream.resume)(self.raw, direction as u32) }
    }

    /// Answers the request. It returns a verdict so that a hook can end with it.
    pub fn reply(&self, status: u16, body: impl AsRef<[u8]>) -> Verdict {
        self.reply_with(Reply { status, body: body.as_ref(), ..Reply::default() })
    }

    pub fn reply_with(&self, reply: Reply) -> Verdict {
        let raw = mt_reply {
            size: size_of::<mt_reply>(),
            status: reply.status.into(),
            body: mt_str::new(reply.body),
            details: mt_str::new(reply.details),
            headers: reply.headers.map_or(std::ptr::null(), |headers| headers.raw()),
        };
        unsafe { (services().stream.reply)(self.raw, &raw) };
        Verdict::Hold
    }

    /// Aborts the stream with no answer.
    pub fn reset(&self, details: &str) -> Verdict {
        unsafe { (services().stream.reset)(self.raw, mt_str::new(details)) };
        Verdict::Hold
    }

    pub fn info(&self) -> Info<'_> {
        unsafe {
            let info = *(services().stream.info)(self.raw);
            let now_ms = (services().timer.now_ms)();
            Info {
                protocol: match info.protocol {
                    MT_HTTP10 => Protocol::Http10,
                    MT_HTTP11 => Protocol::Http11,
                    MT_HTTP2 => Protocol::Http2,
                    _ => Protocol::Http3,
                },
                secure: info.secure,
                age: Duration::from_millis(now_ms.saturating_sub(info.start_time_ms)),
                client_ip: info.client_ip.text(),
                peer_address: info.peer_address.text(),
                local_address: info.local_address.text(),
                server_name: info.server_name.text(),
                peer_subject: info.peer_subject.text(),
            }
        }
    }

    /// A string that a filter has left on the stream.
    pub fn metadata(&self, space: &str, key: &str) -> Option<Cow<'_, str>> {
        unsafe {
            let value =
                (services().stream.metadata)(self.raw, mt_str::new(space), mt_str::new(key));
            (!value.data.is_null()).then(|| value.text())
        }
    }

    pub fn set_metadata(&self, space: &str, key: &str, value: &str) {
        let [space, key, value] = [space, key, value].map(mt_str::new);
        unsafe { (services().stream.set_metadata)(self.raw, space, key, value) }
    }

    pub fn count(&self, counter: Counter, amount: u32) {
        unsafe { (services().stats.add)(counter.0, amount.into()) }
    }

    fn present(&self, headers: *mut mt_headers) -> Option<Headers<'_>> {
        (!headers.is_null()).then(|| unsafe { Headers::new(headers) })
    }
}
