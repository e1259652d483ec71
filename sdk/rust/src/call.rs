//! Whole-message HTTP calls to a cluster, which are cancelled when their stream ends.

use crate::adapter::enter;
use crate::host::{milliseconds, services};
use crate::sys::*;
use crate::{Filter, Headers, Stream};
use std::mem::size_of;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default)]
pub struct Call<'a> {
    pub cluster: &'a str,
    /// `:method` defaults to GET, `:path` to `/` and `:authority` to the cluster's name.
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a [u8],
    /// Zero means 15 seconds.
    pub timeout: Duration,
}

#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Response<'a> {
    pub status: u16,
    pub headers: Headers<'a>,
    pub body: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    NoCluster,
    NoEndpoint,
    /// A circuit breaker is open.
    Overflow,
    Connect,
    /// The request was reset or refused, or the connection broke.
    Broken,
    InvalidRequest,
    Timeout,
    /// The response's body is over the stream's buffer limit.
    TooLarge,
}

fn check(failure: u32) -> Result<(), Failure> {
    Err(match failure {
        MT_FAILURE_NONE => return Ok(()),
        MT_FAILURE_NO_CLUSTER => Failure::NoCluster,
        MT_FAILURE_NO_ENDPOINT => Failure::NoEndpoint,
        MT_FAILURE_OVERFLOW => Failure::Overflow,
        MT_FAILURE_CONNECT | MT_FAILURE_CONNECT_TIMEOUT => Failure::Connect,
        MT_FAILURE_INVALID_REQUEST => Failure::InvalidRequest,
        MT_FAILURE_TIMEOUT => Failure::Timeout,
        MT_FAILURE_TOO_LARGE => Failure::TooLarge,
        _ => Failure::Broken,
    })
}

pub(crate) type PendingCall<F> = Box<dyn FnOnce(&mut F, &Stream<F>, Result<Response, Failure>)>;

impl<F: Filter> Stream<F> {
    /// Starts a call. Only if that succeeds does `on_done` run: later, unless the stream ends first.
    pub fn call(
        &self,
        call: Call,
        on_done: impl FnOnce(&mut F, &Self, Result<Response, Failure>) + 'static,
    ) -> Result<(), Failure> {
        let headers = self.make_headers();
        if !call.headers.iter().all(|(name, value)| headers.add(name, value)) {
            return Err(Failure::InvalidRequest);
        }
        let request = mt_call_request {
            size: size_of::<mt_call_request>(),
            cluster: mt_str::new(call.cluster),
            headers: headers.raw(),
            body: mt_str::new(call.body),
            timeout_ms: milliseconds(call.timeout),
        };
        let index = self.calls.borrow().len();
        // SAFETY: the headers are in this stream's arena, and nothing else has a handle on them.
        check(unsafe {
            (services().http_call.call)(self.raw, &request, done::<F>, index as Opaque)
        })?;
        self.calls.borrow_mut().push(Some(Box::new(on_done)));
        Ok(())
    }
}

unsafe extern "C" fn done<F: Filter>(
    raw: *mut mt_filter,
    index: Opaque,
    result: *const mt_call_result,
) {
    let result = *result;
    let outcome = check(result.failure).map(|()| Response {
        status: result.status as u16,
        headers: Headers::new(result.headers),
        body: result.body.bytes(),
    });
    enter(raw, |filter: &mut F, stream| {
        let on_done = stream.calls.borrow_mut()[index as usize].take();
        on_done.expect("the host finishes a call once")(filter, stream, outcome);
    });
}
