//! How traces and timelines follow a run. A sweep has no watcher, and pays nothing for them.

use std::fmt::Debug;

use super::Fault;
use crate::cluster::Cluster;
use crate::driver::Pulse;
use crate::oracle::Violation;
use crate::subject::{Command, NodeId, Observation, Time};

pub(crate) enum Note<'a> {
    Delivered {
        from: NodeId,
        to: NodeId,
        message: &'a dyn Debug,
    },
    /// A partition stopped the message, for good or for now.
    Blocked {
        from: NodeId,
        to: NodeId,
        message: &'a dyn Debug,
    },
    Requested(NodeId, Command),
    Answered(Command),
    Observed(NodeId, Observation),
    Started(NodeId),
    RefusedToStart(NodeId, &'a str),
    Stopped(NodeId),
    Wiped(NodeId),
    Fault(&'a Fault),
    Violated(&'a Violation),
}

pub(crate) trait Watcher {
    /// `cluster` is the state just after the noted event.
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster);
}

/// A watcher that may keep the run waiting, as a pager does, without alarming the watchdog.
pub(super) struct Leisurely<'a, 'w> {
    pub(super) watcher: &'w mut dyn Watcher,
    pub(super) pulse: &'a Pulse,
}

impl Watcher for Leisurely<'_, '_> {
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster) {
        self.pulse.excusing(|| self.watcher.note(now, note, cluster));
    }
}
