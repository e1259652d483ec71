//! HTTP filters for Mortise, in safe Rust.
//!
//! Implement [`Filter`], declare it with [`plugin!`], and build the crate as a `cdylib`.
//!
//! ```
//! use mortise::{Filter, Headers, Stream, Verdict};
//!
//! #[derive(Default)]
//! struct Gate;
//!
//! impl Filter for Gate {
//!     type Settings = ();
//!
//!     fn on_request_headers(&mut self, stream: &Stream<Self>, headers: Headers, _: bool) -> Verdict {
//!         match headers.get("authorization") {
//!             Some(_) => Verdict::Continue,
//!             None => stream.reply(401, "who are you?"),
//!         }
//!     }
//! }
//!
//! mortise::plugin! {
//!     name: "gate",
//!     version: "1",
//!     factories: [filter::<Gate>("gate", "type.googleapis.com/example.Gate")],
//! }
//! ```
//!
//! A `thread_local!` with a destructor keeps a plugin mapped after a reload. The standard library
//! has its own behind `std::thread`, channels and printing, so avoid those in hooks.

#[cfg(panic = "abort")]
compile_error!("with panic = \"abort\", a panic in a filter would end the whole proxy");

mod adapter;
mod buffer;
mod call;
mod config;
mod filter;
pub mod harness;
mod headers;
mod host;
#[doc(hidden)]
pub mod plugin;
mod stream;
#[doc(hidden)]
pub mod sys;
mod timer;

pub use buffer::Buffer;
pub use call::{Call, Failure, Response};
pub use config::{Config, Rejected, Settings, Setup};
pub use filter::{Direction, Filter, Verdict};
pub use headers::Headers;
pub use host::{generation, log, Counter, Level};
pub use stream::{Info, Protocol, Reply, Stream};
pub use timer::Timer;
