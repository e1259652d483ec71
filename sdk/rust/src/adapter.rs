//! Presents a [`Filter`] to the host as C functions.

use crate::host::catch_panic;
use crate::sys::*;
use crate::{Buffer, Filter, Headers, Reply, Stream, Verdict};
use std::mem::{align_of, size_of};

/// What lives in a filter's `state`, from `start` until `finish`.
pub(crate) struct State<F> {
    /// None once it has panicked.
    filter: Option<F>,
    stream: Stream<F>,
}

impl<F: Filter> State<F> {
    pub(crate) const VTABLE: &'static mt_http_filter = {
        assert!(align_of::<Self>() <= MT_ARENA_ALIGNMENT as usize, "the filter is over-aligned");
        &mt_http_filter {
            size: size_of::<mt_http_filter>(),
            state_size: size_of::<Self>(),
            terminal: false,
            start: start::<F>,
            finish: finish::<F>,
            request: hooks::<F, MT_REQUEST>(),
            response: hooks::<F, MT_RESPONSE>(),
            response_blocked: None,
        }
    };

    fn fail(&mut self) {
        let filter = self.filter.take();
        catch_panic(|| drop(filter));
        self.stream.reply_with(Reply { status: 500, details: "filter_panic", ..Reply::default() });
    }
}

/// Runs the filter's code, unless it has panicked before.
///
/// # Safety
/// The host is calling the filter `raw`, whose type is `F`. It never does so twice at once, which
/// is what makes the mutable reference unique.
pub(crate) unsafe fn enter<F: Filter, T>(
    raw: *mut mt_filter,
    work: impl FnOnce(&mut F, &Stream<F>) -> T,
) -> Option<T> {
    let state = &mut *(*raw).state.cast::<State<F>>();
    let filter = state.filter.as_mut()?;
    let result = catch_panic(|| work(filter, &state.stream));
    if result.is_none() {
        state.fail();
    }
    result
}

unsafe extern "C" fn start<F: Filter>(raw: *mut mt_filter) {
    let state = (*raw).state.cast::<State<F>>();
    state.write(State { filter: catch_panic(F::default), stream: Stream::new(raw) });
    if (*state).filter.is_none() {
        (*state).fail();
    }
}

unsafe extern "C" fn finish<F: Filter>(raw: *mut mt_filter) {
    catch_panic(|| (*raw).state.cast::<State<F>>().drop_in_place());
}

const fn hooks<F: Filter, const DIRECTION: u32>() -> mt_message_hooks {
    mt_message_hooks {
        headers: on_headers::<F, DIRECTION>,
        body: if F::SEES_BODIES { Some(on_body::<F, DIRECTION>) } else { None },
        trailers: on_trailers::<F, DIRECTION>,
    }
}

/// A filter that has failed continues, so that its 500 can get past it.
unsafe fn judge<F: Filter>(
    raw: *mut mt_filter,
    hook: impl FnOnce(&mut F, &Stream<F>) -> Verdict,
) -> u32 {
    enter(raw, hook).unwrap_or(Verdict::Continue) as u32
}

unsafe extern "C" fn on_headers<F: Filter, const DIRECTION: u32>(
    raw: *mut mt_filter,
    headers: *mut mt_headers,
    end: bool,
) -> u32 {
    judge(raw, |filter: &mut F, stream| match DIRECTION {
        MT_REQUEST => filter.on_request_headers(stream, Headers::new(headers), end),
        _ => filter.on_response_headers(stream, Headers::new(headers), end),
    })
}

unsafe extern "C" fn on_body<F: Filter, const DIRECTION: u32>(
    raw: *mut mt_filter,
    data: *mut mt_buffer,
    end: bool,
) -> u32 {
    judge(raw, |filter: &mut F, stream| match DIRECTION {
        MT_REQUEST => filter.on_request_body(stream, Buffer::new(data), end),
        _ => filter.on_response_body(stream, Buffer::new(data), end),
    })
}

unsafe extern "C" fn on_trailers<F: Filter, const DIRECTION: u32>(
    raw: *mut mt_filter,
    trailers: *mut mt_headers,
) -> u32 {
    judge(raw, |filter: &mut F, stream| match DIRECTION {
        MT_REQUEST => filter.on_request_trailers(stream, Headers::new(trailers)),
        _ => filter.on_response_trailers(stream, Headers::new(trailers)),
    })
}
