//! An adapter that runs the same node through `storage::Raft`, the simpler interface that most
//! users implement. It measures which bugs the harness can catch through that interface, and is no
//! part of the protocol.
//!
//! The adapter turns the node's records into the interface's `Write`s, from which the harness
//! rebuilds the disk after a crash. Clients are answered from the harness's state machine, and not
//! from the node's own.

use std::sync::Arc;

use contract::harness::{Act, Effect, Outbox, Reply, Written};

use super::Node;
use super::log::Log;
use super::message::Message;
use super::snapshot::Snapshot;
use super::storage::{Checkpoint, HardState, Record};
use crate::storage::{self, About, Disk, Input, Io, Membership, Raft, Setup, Status, Time, Write};
use crate::subject::{self, Observation, Slot, Subject};

pub(crate) struct Adapter(Node);

/// The data that the harness stores with a snapshot: the node's own `Snapshot`.
type Data = Option<Arc<Snapshot>>;

impl Raft for Adapter {
    type Message = Message;
    type Data = Data;

    fn about() -> About {
        Node::about()
    }

    fn boot(
        setup: &Setup<'_>,
        disk: Disk<Data>,
        now: Time,
        io: &mut Io<Self>,
    ) -> Result<Self, String> {
        let empty = || Arc::new(Snapshot::empty(Membership::of(setup.first_members)));
        let snapshot = disk.snapshot.and_then(|snapshot| snapshot.data).unwrap_or_else(empty);
        let mut log = Log::new(snapshot.members);
        log.rebase(snapshot.last, snapshot.members);
        disk.entries.iter().for_each(|stored| _ = log.push(stored.entry));
        let hard_state = HardState { term: disk.term, vote: disk.vote };
        let record = Record::Checkpoint(Box::new(Checkpoint { hard_state, snapshot, log }));
        translate(io, |io| Node::boot(setup, &[Slot::Whole(record)], now, io)).map(Self)
    }

    fn step(&mut self, input: Input<Message>, now: Time, io: &mut Io<Self>) {
        translate(io, |io| self.0.step(input, now, io));
    }

    fn status(&self) -> Status {
        let role = self.0.reported_role();
        Status { role, commit: self.0.server.commit_index, deadline: self.0.deadline() }
    }

    fn message_kind(message: &Message) -> Option<&'static str> {
        Node::message_kind(message)
    }
}

/// Calls the node, and passes on those of its outputs that `storage::Raft` can express.
fn translate<T>(io: &mut Io<Adapter>, call: impl FnOnce(&mut subject::Io<Node>) -> T) -> T {
    let mut full = subject::Io(Outbox::with_capacity(0));
    full.0.output.interleaving = Some(Vec::new());
    let result = call(&mut full);
    let Outbox { output, mut messages, mut records } = full.0;
    let mut observed = 0;
    for (&effect, &place) in output.effects.iter().zip(output.interleaving.iter().flatten()) {
        let seen = &output.observations[std::mem::replace(&mut observed, place)..place];
        pass_on(seen, io);
        match effect {
            Effect::Send { to, promise, message } => {
                io.send_promising(to, messages.take(message), promise)
            }
            Effect::Write(Written { record, .. }) => {
                let is_own = matches!(seen.last(), Some(Observation::Compacted(_)));
                io.write(writes_in(records.take(record), is_own));
            }
            Effect::Sync => io.sync(),
            Effect::Reply { client, sequence, reply } => io.0.push(match reply {
                Reply::Answer(_) => Act::Answer(client, sequence),
                Reply::Redirect(leader) => Act::Redirect(client, sequence, leader),
            }),
        }
    }
    pass_on(&output.observations[observed..], io);
    result
}

fn pass_on(observations: &[Observation], io: &mut Io<Adapter>) {
    for observation in observations {
        match *observation {
            Observation::Applied { index, .. } => io.apply(index),
            Observation::Lease(until) => io.lease(until),
            _ => {}
        }
    }
}

/// `is_own` says whether the node has just taken a snapshot, rather than been sent one.
fn writes_in(record: Record, is_own: bool) -> Vec<Write<Data>> {
    match record {
        Record::HardState(HardState { term, vote }) => vec![Write::Ballot(term, vote)],
        Record::Entry(index, entry) => vec![Write::Entry(index, entry, None)],
        Record::Truncate(from) => vec![Write::Cut(from)],
        Record::SyncMarker { .. } => Vec::new(),
        Record::Checkpoint(checkpoint) => {
            let Checkpoint { hard_state, snapshot, .. } = *checkpoint;
            let Snapshot { last, members, .. } = *snapshot;
            let snapshot =
                storage::Snapshot::new(last.index, last.term, Some(snapshot)).with_members(members);
            let snapshot =
                if is_own { Write::Snapshot(snapshot) } else { Write::Install(snapshot) };
            vec![Write::Ballot(hard_state.term, hard_state.vote), snapshot]
        }
    }
}
