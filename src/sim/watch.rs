//! How traces and timelines follow a run. A sweep has no watcher, and pays nothing for them.

use std::fmt::Debug;

use super::event::Event;
use super::fault::Unsynced;
use super::host::Trap;
use super::{Fault, Simulation};
use crate::cluster::Cluster;
use crate::driver::{Driver, Pulse};
use crate::oracle::Violation;
use crate::subject::{ClientId, Command, Effect, Held, NodeId, Observation, Reply, Slot, Time};

pub(crate) enum Note<'a> {
    Delivered {
        from: NodeId,
        to: NodeId,
        sent: Time,
        message: &'a dyn Debug,
    },
    /// A partition stopped the message, for good or for now.
    Blocked {
        from: NodeId,
        to: NodeId,
        sent: Time,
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
    /// An effect of the node's step, in the order in which they are carried out.
    Did(NodeId, SeenEffect<'a>),
    /// The step just told, if there was one, was prompted by the node's timer or its disk.
    Woke(Waker),
    /// All that follows from one event has been told.
    Settled,
}

pub(crate) enum SeenEffect<'a> {
    Send(NodeId, &'a dyn Debug),
    /// What the record holds.
    Write(&'a [Held]),
    Sync,
    Reply(ClientId, u32, Reply),
}

pub(crate) enum Waker {
    Timer,
    Disk,
}

pub(crate) trait Watcher {
    /// `cluster` is the state just after the noted event.
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster);
}

/// A watcher that may keep the run waiting, as a pager does, without alarming the watchdog.
pub(super) struct UntimedWatcher<'a, 'w> {
    pub(super) watcher: &'w mut dyn Watcher,
    pub(super) pulse: &'a Pulse,
}

impl Watcher for UntimedWatcher<'_, '_> {
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster) {
        self.pulse.excusing(|| self.watcher.note(now, note, cluster));
    }
}

impl<D: Driver> Simulation<'_, '_, D> {
    /// Gives a watched node a trap that never springs. The steps of a node with a trap take a slow
    /// path, where the watcher is told of their effects, so the fast path need not look for one.
    pub(super) fn watch_effects(&mut self, id: NodeId) {
        if self.watcher.is_some() {
            let (unsynced, until) = (Unsynced::Kept, Time(0));
            let expired = Trap { after_effects: None, unsynced, down_ms: 0, until };
            self.hosts[id].trap.get_or_insert(expired);
        }
    }

    /// Tells of the effects that are about to be carried out.
    pub(super) fn tell_effects(&mut self, id: NodeId) {
        if self.watcher.is_none() {
            return;
        }
        let records = std::mem::take(&mut self.driver.output().records);
        let mut unwritten = records.iter();
        for effect in self.driver.output().effects.clone() {
            match effect {
                Effect::Send { to, parcel, .. } => {
                    self.tell_of(parcel, |message| Note::Did(id, SeenEffect::Send(to, message)))
                }
                Effect::Write { .. } => {
                    let mut contents = Vec::new();
                    if let Some(Slot::Whole(record)) = unwritten.next() {
                        // A panic here is reported when the record is synced.
                        _ = self.driver.contents(record, |held| contents.push(held));
                    }
                    self.tell(|| Note::Did(id, SeenEffect::Write(&contents)));
                }
                Effect::Sync => self.tell(|| Note::Did(id, SeenEffect::Sync)),
                Effect::Reply { client, sequence, reply } => {
                    self.tell(|| Note::Did(id, SeenEffect::Reply(client, sequence, reply)))
                }
            }
        }
        self.driver.output().records = records;
    }

    /// Names the cause of the step just told, where no other note does.
    pub(super) fn tell_cause(&mut self, event: &Event) {
        match *event {
            Event::Timer(..) => self.tell(|| Note::Woke(Waker::Timer)),
            Event::Synced(..) => self.tell(|| Note::Woke(Waker::Disk)),
            _ => {}
        }
    }
}
