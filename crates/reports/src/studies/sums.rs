//! Accumulates a study's measurements over all runs of one Raft configuration in one world (kind of
//! simulated cluster).

use std::collections::BTreeMap;

use contract::subject::{Operation, Time};
use simulator::oracle::Check;
use simulator::sim::{Outcome, Situation};

/// How often each whole number of milliseconds occurred.
#[derive(Clone, Default)]
pub(super) struct Histogram(BTreeMap<u32, u64>);

impl Histogram {
    fn add(&mut self, ms: u32) {
        *self.0.entry(ms).or_default() += 1;
    }

    /// The nearest-rank percentile, if there are any samples.
    pub(super) fn percentile(&self, percent: u64) -> Option<u32> {
        let rank = (self.0.values().sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        self.0.iter().find_map(|(&ms, count)| {
            seen += count;
            (seen >= rank).then_some(ms)
        })
    }

    pub(super) fn count_over(&self, ms: u32) -> u64 {
        self.0.range(ms + 1..).map(|(_, count)| count).sum()
    }
}

#[derive(Clone, Default)]
pub(super) struct Sums {
    pub(super) runs: u64,
    /// For each run, the time from the end of its last fault to the next answer to a client.
    pub(super) recovery: Histogram,
    /// The number of runs in which no client got an answer after the last fault.
    pub(super) never: u64,
    /// The time from call to answer of each read that was answered.
    pub(super) latency: Histogram,
    pub(super) stale: u64,
    pub(super) entries: u64,
    pub(super) messages: u64,
    pub(super) ops: u64,
    pub(super) reached: BTreeMap<&'static str, u64>,
}

impl Sums {
    pub(super) fn add(&mut self, outcome: &Outcome) {
        self.runs += 1;
        let ends = outcome
            .faults
            .iter()
            .map(|fault| if fault.until == Time::NEVER { fault.at } else { fault.until });
        let healed = ends.max().unwrap_or_default();
        match outcome.history.answer_times().filter(|&at| at >= healed).min() {
            Some(at) => self.recovery.add(at.since(healed)),
            None => self.never += 1,
        }
        for call in &outcome.history.calls {
            if let (Operation::Get, Some(answered)) = (call.command.operation, call.answered) {
                self.latency.add(answered.at.since(call.at));
            }
        }
        self.stale += u64::from(outcome.fired().contains(Check::Linearizability));
        self.entries += u64::from(outcome.entries);
        self.messages += outcome.messages;
        self.ops += outcome.history.answers() as u64;
        for (situation, name) in Situation::all() {
            *self.reached.entry(name).or_default() +=
                u64::from(outcome.situations.contains(situation));
        }
    }
}
