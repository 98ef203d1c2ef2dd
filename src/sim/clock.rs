//! A node's clock: offset from true time, drifting, and sometimes stopped.

use super::world::ClockModel;
use crate::subject::{Random, Time};

const FRACTION_BITS: u32 = 20;

pub(super) struct Clock {
    offset_ms: u32,
    /// Local milliseconds for each true one, in fixed point.
    rate: u64,
    /// True time that passed while the clock was stopped.
    lost_ms: u32,
    stopped_at: Time,
}

impl Clock {
    pub(super) fn new(random: &mut Random, model: &ClockModel) -> Self {
        let drift = model.drift.in_bits(FRACTION_BITS);
        let rate =
            random.between([(1 << FRACTION_BITS) - drift, (1 << FRACTION_BITS) + drift]).into();
        Self {
            offset_ms: random.between([0, model.offset_ms]),
            rate,
            lost_ms: 0,
            stopped_at: Time::NEVER,
        }
    }

    pub(super) fn read(&self, now: Time) -> Time {
        let running = u64::from(now.min(self.stopped_at).0 - self.lost_ms);
        Time((running.wrapping_mul(self.rate) >> FRACTION_BITS) as u32) + self.offset_ms
    }

    /// The true time at which the clock shows `local`, if it keeps running.
    pub(super) fn when(&self, local: Time) -> Time {
        let running = (u64::from(local.0.saturating_sub(self.offset_ms)) << FRACTION_BITS)
            .div_ceil(self.rate);
        Time(u32::try_from(running).unwrap_or(u32::MAX)) + self.lost_ms
    }

    pub(super) fn set_stopped(&mut self, stopped: bool, now: Time) {
        self.lost_ms += now.since(self.stopped_at);
        self.stopped_at = if stopped { now } else { Time::NEVER };
    }
}
