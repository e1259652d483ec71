//! What a filter implements.

use crate::sys::{MT_BUFFER, MT_CONTINUE, MT_HOLD, MT_REQUEST, MT_RESPONSE};
use crate::{Buffer, Headers, Settings, Stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Direction {
    Request = MT_REQUEST,
    Response = MT_RESPONSE,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Verdict {
    /// Pass this on, after whatever the filter had kept back.
    Continue = MT_CONTINUE,
    /// Keep this back, and show the filter no more of this message until [`Stream::resume`].
    Hold = MT_HOLD,
    /// Keep this back, and go on showing the filter the message. At the message's end this is
    /// `Hold`. A body kept past the buffer limit gets 413, or 500 if it is a response.
    Buffer = MT_BUFFER,
}

/// One value is made for each stream, and dropped when the stream ends.
///
/// In each direction a filter sees the headers; then, unless they had `end`, the body in pieces, of
/// which the last has `end`; then any trailers. A panic in a hook or a callback answers that stream
/// with 500, and the filter is not called again.
#[allow(unused_variables)]
pub trait Filter: Default + 'static {
    type Settings: Settings;

    /// Set this to false if the filter has no body hooks, and bodies pass it by at no cost.
    const SEES_BODIES: bool = true;

    fn on_request_headers(
        &mut self,
        stream: &Stream<Self>,
        headers: Headers,
        end: bool,
    ) -> Verdict {
        Verdict::Continue
    }

    /// `data` holds only the new bytes. Earlier ones are in [`Stream::kept`].
    fn on_request_body(&mut self, stream: &Stream<Self>, data: Buffer, end: bool) -> Verdict {
        Verdict::Continue
    }

    fn on_request_trailers(&mut self, stream: &Stream<Self>, trailers: Headers) -> Verdict {
        Verdict::Continue
    }

    fn on_response_headers(
        &mut self,
        stream: &Stream<Self>,
        headers: Headers,
        end: bool,
    ) -> Verdict {
        Verdict::Continue
    }

    fn on_response_body(&mut self, stream: &Stream<Self>, data: Buffer, end: bool) -> Verdict {
        Verdict::Continue
    }

    fn on_response_trailers(&mut self, stream: &Stream<Self>, trailers: Headers) -> Verdict {
        Verdict::Continue
    }
}
