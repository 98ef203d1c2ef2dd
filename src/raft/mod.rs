//! Raft, from the paper (Ongaro and Ousterhout, 2014) and Ongaro's dissertation.
//!
//! Read it in this order:
//!
//! - this file: a node's state, and the term rules that apply to every message;
//! - `election`: pre-votes, votes and leader stickiness;
//! - `replication`: the leader's side of AppendEntries, and commitment;
//! - `follower`: the other side;
//! - `storage`: what must be on disk before a message may leave, and recovery;
//! - `apply`, `snapshot`, `membership` and `reads`: the parts that make it a service;
//! - `log`, `message`, `progress` and `batches`: the data, to look up as needed.
//!
//! Every `self.bug.is(..)` marks a planted mistake. Read it as `false` to get the correct
//! protocol, and as `true` to see what the line beside it is for.
//!
//! The node asserts nothing and its log returns `Option`, so that a broken variant keeps running
//! and the oracles do the catching. Left out: joint consensus, learners, leadership transfer,
//! pipelined appends, chunked snapshots and session expiry.

mod apply;
mod batches;
mod election;
mod follower;
mod log;
mod membership;
mod message;
mod progress;
mod reads;
mod replication;
mod snapshot;
mod storage;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use self::election::Tally;
use self::log::Log;
use self::message::{Body, Message};
use self::progress::Leadership;
use self::snapshot::Snapshot;
use self::storage::{Record, Wal};
use crate::bug::{self, Bug, Planted};
use crate::kv::Store;
use crate::subject::{
    self, About, ConfigRule, Held, Index, Input, Knob, NodeId, NodeSet, Observation, Promise,
    RaftOptions, Random, Setup, Slot, Subject, Term, Time,
};

type Io = subject::Io<Node>;

/// One server.
pub(crate) struct Node {
    id: NodeId,
    options: RaftOptions,
    bug: Planted,
    random: Random,
    now: Time,

    // Durable: every change goes through `storage`.
    term: Term,
    vote: Option<NodeId>,
    log: Log,
    snapshot: Rc<Snapshot>,
    wal: Wal,

    // Volatile.
    role: Role,
    commit: Index,
    applied: Index,
    /// The configuration as of `applied`.
    applied_members: NodeSet,
    store: Store,
    /// When a leader sends its next heartbeat, or any other node starts an election.
    deadline: Time,
    /// Until then a leader may be counting on this node not to help replace it.
    loyal_until: Time,
}

enum Role {
    Follower { leader: Option<NodeId> },
    PreCandidate(Tally),
    Candidate(Tally),
    Leader(Box<Leadership>),
}

impl Subject for Node {
    type Message = Message;
    type Record = Record;

    fn about() -> About {
        use Knob::{CheckQuorum, MaxBatch, PreVote, Reads, SnapshotEvery, Stickiness};
        let about = About::new("raft-mutants", ConfigRule::OnAppend)
            .knobs(&[MaxBatch, SnapshotEvery, Reads, PreVote, Stickiness, CheckQuorum])
            .leases();
        bug::variants().fold(about, About::variant)
    }

    fn boot(
        setup: &Setup<'_>,
        disk: &[Slot<Record>],
        now: Time,
        io: &mut Io,
    ) -> Result<Self, String> {
        let mut node = Self {
            id: setup.id,
            options: setup.raft,
            bug: Planted::named(setup.variant),
            random: setup.random.clone(),
            now,
            term: Term(0),
            vote: None,
            log: Log::new(setup.first_members),
            snapshot: Rc::new(Snapshot::empty(setup.first_members)),
            wal: Wal::default(),
            role: Role::Follower { leader: None },
            commit: Index(0),
            applied: Index(0),
            applied_members: setup.first_members,
            store: Store::default(),
            deadline: now,
            loyal_until: now,
        };
        node.recover(disk, io)?;
        node.reset_election_timer();
        // It may have renewed a leader's lease just before it crashed.
        if !node.bug.is(Bug::RestartForgetsLease) {
            node.stay_loyal();
        }
        node.flush(io);
        Ok(node)
    }

    fn step(&mut self, input: Input<Message>, now: Time, io: &mut Io) {
        self.now = now;
        match input {
            Input::Message(from, message) => self.receive(from, message, io),
            Input::Request(command) => self.on_request(command, io),
            Input::Reconfigure(change) => self.on_reconfigure(change, io),
            Input::Timer if self.leads() => self.on_heartbeat_timer(io),
            Input::Timer => self.on_election_timeout(io),
            Input::Synced => self.on_synced(io),
        }
        self.apply_committed(io);
        if self.leads() {
            self.serve_reads(io);
            self.leave_if_removed(io);
        }
        self.flush(io);
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn promise(message: &Message) -> Promise {
        message.promise()
    }

    #[inline(always)]
    fn contents(record: &Record, visit: impl FnMut(Held)) {
        record.contents(visit);
    }
}

impl Node {
    /// Applies the term rules (paper 5.1), then hands the message to its handler.
    #[inline(always)]
    fn receive(&mut self, from: NodeId, Message { term, body }: Message, io: &mut Io) {
        if let Body::PreVote { last } | Body::Vote { last, .. } = body
            && self.ignores_candidate(from, last)
        {
            return;
        }
        // A pre-vote speaks of a term that nobody has entered yet.
        let hypothetical = matches!(body, Body::PreVote { .. } | Body::PreVoteGranted);
        if term > self.term && !hypothetical {
            self.become_follower(term, None, io);
        }
        if term < self.term && !self.bug.is(Bug::AcceptStaleTerms) {
            if body.is_request() {
                self.send_when_durable(from, Body::StaleTerm, io);
            }
            return;
        }
        match body {
            Body::PreVote { last } => self.on_pre_vote(from, term, last, io),
            Body::PreVoteGranted => self.on_pre_vote_granted(from, term, io),
            Body::Vote { last, .. } => self.on_vote(from, last, io),
            Body::VoteGranted { .. } => self.on_vote_granted(from, io),
            Body::Append(append) => self.on_append(from, &append, io),
            Body::Install { snapshot, stamp } => self.on_install(from, snapshot, stamp, io),
            Body::Appended { outcome, stamp } => self.on_appended(from, outcome, stamp, io),
            Body::StaleTerm => {}
        }
    }

    fn become_follower(&mut self, term: Term, leader: Option<NodeId>, io: &mut Io) {
        // Within one term the vote stands, even a candidate's for itself.
        if term > self.term || self.bug.is(Bug::VoteClearedOnStepdown) {
            self.save_ballot(term, None, io);
        }
        if self.leads() {
            self.reset_election_timer();
        }
        self.set_role(Role::Follower { leader }, io);
    }

    fn set_role(&mut self, role: Role, io: &mut Io) {
        self.role = role;
        self.observe_state(io);
    }

    fn observe_state(&self, io: &mut Io) {
        let role = match self.role {
            Role::Follower { .. } | Role::PreCandidate(_) => subject::Role::Follower,
            Role::Candidate(_) => subject::Role::Candidate,
            Role::Leader(_) => subject::Role::Leader,
        };
        io.observe(Observation::State { role, term: self.term, vote: self.vote });
    }

    fn leads(&self) -> bool {
        matches!(self.role, Role::Leader(_))
    }

    fn set_commit(&mut self, index: Index, io: &mut Io) {
        self.commit = index;
        io.observe(Observation::Committed(index));
    }
}
