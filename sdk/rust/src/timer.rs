//! Timers, which stop when their stream ends.

use crate::adapter::enter;
use crate::host::{milliseconds, services};
use crate::sys::{mt_filter, Opaque};
use crate::{Filter, Stream};
use std::time::Duration;

/// Names one timer of the stream that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer(usize);

type OnFire<F> = Box<dyn FnMut(&mut F, &Stream<F>)>;

pub(crate) struct TimerEntry<F> {
    raw: Opaque,
    /// Taken out while it runs, so that it can use the stream's timers itself.
    on_fire: Option<OnFire<F>>,
}

// SAFETY, throughout: each entry's timer was made for this stream, and lasts as long.
impl<F: Filter> Stream<F> {
    /// Calls `on_fire` once after the delay, and again whenever the timer is restarted.
    pub fn after(&self, delay: Duration, on_fire: impl FnMut(&mut F, &Self) + 'static) -> Timer {
        let index = self.timers.borrow().len();
        let raw = unsafe { (services().timer.create)(self.raw, fire::<F>, index as Opaque) };
        self.timers.borrow_mut().push(TimerEntry { raw, on_fire: Some(Box::new(on_fire)) });
        self.restart(Timer(index), delay);
        Timer(index)
    }

    /// Makes the timer fire once after the delay, in place of any earlier time.
    pub fn restart(&self, timer: Timer, delay: Duration) {
        unsafe { (services().timer.start)(self.timers.borrow()[timer.0].raw, milliseconds(delay)) }
    }

    pub fn stop(&self, timer: Timer) {
        unsafe { (services().timer.stop)(self.timers.borrow()[timer.0].raw) }
    }
}

unsafe extern "C" fn fire<F: Filter>(raw: *mut mt_filter, index: Opaque) {
    enter(raw, |filter: &mut F, stream| {
        let taken = stream.timers.borrow_mut()[index as usize].on_fire.take();
        let mut on_fire = taken.expect("the host never enters a filter twice at once");
        on_fire(filter, stream);
        stream.timers.borrow_mut()[index as usize].on_fire = Some(on_fire);
    });
}
