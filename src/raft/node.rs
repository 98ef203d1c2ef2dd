//! A node: its roles, its inputs, and the term rules that apply to every message (§5.1).
//!
//! Start at `step`, which every input goes through, and then read `receive`.

use super::leader::Leader;
use super::message::{Body, Message};
use super::storage::Record;
use super::{Io, Server};
use crate::bug::{self, Bug};
use crate::subject::{
    About, Command, ConfigRule, Feature, Guarantee, Held, Input, Knob, NodeId, NodeSet, Promise,
    Role, Setup, Slot, Subject, Term, Time,
};

/// One member of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) server: Server,
    pub(super) role: RoleState,
}

/// A role (Figure 4), with the state that only that role has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub(super) enum RoleState {
    Follower {
        /// The leader of the current term, if known. Clients are redirected to it.
        leader: Option<NodeId>,
    },
    /// Extension (`stability`): a follower that is asking whether it could win an election, with
    /// the servers that have said yes.
    PreCandidate(NodeSet),
    /// A candidate, with the servers that have voted for it. The votes are a set and not a count,
    /// because the network can deliver one vote twice.
    Candidate(NodeSet),
    Leader(Box<Leader>),
}

/// `Subject` is the interface through which the harness runs a Raft.
impl Subject for Node {
    type Message = Message;
    type Record = Record;

    /// Tells the harness which options this Raft has, and which promises it may be held to. This
    /// is not part of the protocol.
    fn about() -> About {
        let about = About::new("raft-mutants", ConfigRule::OnAppend)
            .knobs(&[Knob::MaxBatch, Knob::SnapshotEvery, Knob::Reads, Knob::Noop])
            .knobs(&[Knob::PreVote, Knob::Stickiness, Knob::CheckQuorum])
            .leases()
            .combines_variants()
            .features(&[
                Feature::JointConsensus,
                Feature::Learners,
                Feature::Transfer,
                Feature::Wipes,
                Feature::Pipelining,
                Feature::FollowerReads,
                Feature::SlowApply,
                Feature::ChunkedSnapshots,
                Feature::Corruption,
            ])
            .guarantees(&[
                Guarantee::SyncedPromises,
                Guarantee::HeedsTerms,
                Guarantee::ConfirmedReads,
                Guarantee::BoundedLog,
                Guarantee::BoundedAppends,
                Guarantee::MembershipChanges,
                Guarantee::PreVote,
                Guarantee::Stickiness,
                Guarantee::CheckQuorum,
                Guarantee::StableLeader,
                Guarantee::ProgressUnderFaults,
                Guarantee::CompletesTransfers,
                Guarantee::SendsAhead,
                Guarantee::FewMessages,
                Guarantee::KeepsTimers,
                Guarantee::Prompt,
                Guarantee::Frugal,
            ]);
        bug::variants().fold(about, About::variant)
    }

    /// Starts a node from what its disk holds, which is nothing the first time. Every server starts
    /// as a follower (§5.2).
    fn boot(
        setup: &Setup<'_>,
        disk: &[Slot<Record>],
        now: Time,
        io: &mut Io,
    ) -> Result<Self, String> {
        let mut server = Server::new(setup, now);
        let intact = server.replay_disk(disk)?;
        // Extension (`corruption`): stay down if the disk has lost a record that was synced.
        server.refuse_corrupted_disk(disk, intact)?;
        server.finish_recovery(intact < disk.len(), io);
        server.reset_election_timer();
        // We may have heard from a leader just before the crash, so assume that we did.
        // Extension (`lease`): that leader may be relying on us to ignore candidates for a while.
        if !server.bug.is(Bug::RestartForgetsLease) {
            server.note_leader_contact();
        }
        server.flush(io);
        Ok(Self { server, role: RoleState::Follower { leader: None } })
    }

    /// Handles one input, does the work that the input has made possible, and syncs any writes.
    #[inline(always)]
    fn step(&mut self, input: Input<Message>, now: Time, io: &mut Io) {
        self.server.now = now;
        if self.server.bug.is(Bug::RejoinerReplaysRemoval) && self.server.planted.has_retired {
            self.server.applier.cancel();
            return self.server.reset_election_timer();
        }
        self.handle(input, io);
        self.apply_and_answer(io);
        if self.server.bug.is(Bug::PromotedStaysLearner) {
            self.server.planted.was_learner |=
                self.server.members().learners.contains(self.server.id);
        }
        self.server.flush(io);
    }

    /// The time at which the node next wants `Input::Timer`.
    fn deadline(&self) -> Time {
        // Extension (`applier`): a slow state machine has a deadline of its own.
        self.server.deadline.min(self.server.applier.deadline())
    }

    fn promise(message: &Message) -> Promise {
        message.promise()
    }

    #[inline(always)]
    fn contents(record: &Record, visit: impl FnMut(Held)) {
        record.contents(visit);
    }

    fn message_kind(message: &Message) -> Option<&'static str> {
        Some((&message.body).into())
    }
}

impl Node {
    #[inline(always)]
    fn handle(&mut self, input: Input<Message>, io: &mut Io) {
        match input {
            Input::Message(from, message) => self.receive(from, message, io),
            Input::Request(command) => self.on_request(command, io),
            // Extension (`applier`): the timer may have fired for the state machine alone.
            Input::Timer if self.server.only_applier_is_due() => {}
            Input::Timer => self.on_timer(io),
            Input::Synced => self.on_synced(io),
            Input::Reconfigure(change) => {
                if let RoleState::Leader(leader) = &mut self.role {
                    leader.on_reconfigure(&mut self.server, change, io);
                }
            }
            // Extension (`transfer`): the operator names the next leader.
            Input::Transfer(successor) => {
                if let RoleState::Leader(leader) = &mut self.role {
                    leader.on_transfer(&self.server, successor, io);
                }
            }
            // The harness sends other inputs only to a Raft that asks for them in `about`.
            _ => {}
        }
    }

    /// Any input may have advanced `commit_index` or confirmed a read. So every step ends by
    /// applying what is committed, and by doing whatever was waiting for that.
    #[inline(always)]
    fn apply_and_answer(&mut self, io: &mut Io) {
        if let RoleState::Leader(leader) = &mut self.role {
            self.server.apply_committed(Some(leader), io);
            if leader.reads.are_waiting() {
                leader.serve_reads(&mut self.server, io);
            }
            // Extension (`joint`): take the second step of a change of several servers.
            leader.leave_joint(&mut self.server, io);
            self.step_down_if_removed(io);
        } else {
            self.server.apply_committed(None, io);
        }
        if !self.server.confirmed_reads.is_empty() {
            self.server.answer_confirmed_reads(io);
        }
    }

    /// Applies the two term rules (§5.1), and then passes the message to its handler. So every
    /// handler may assume that its message belongs to the current term.
    #[inline(always)]
    fn receive(&mut self, from: NodeId, Message { term, body }: Message, io: &mut Io) {
        // A server that has been removed from the cluster must not be able to depose the leader.
        if self.ignores_candidate(from, &body) {
            return;
        }
        if matches!(self.role, RoleState::Candidate(_))
            && matches!(body, Body::InstallSnapshot { .. } | Body::SnapshotChunk(_))
            && self.server.bug.is(Bug::CandidateIgnoresSnapshot)
        {
            return;
        }
        // A later term means that another election has begun, so our role in this term is over.
        // Extension (`stability`): a pre-vote is exempt, because nobody has entered its term yet.
        if term > self.server.current_term && !body.is_pre_vote() {
            self.become_follower(term, None, io);
        }
        if !self.server.is_stale(term) {
            self.dispatch(from, term, body, io);
        } else if body.is_request() {
            // The sender has missed an election. Our reply tells it the current term.
            self.server.send_when_durable(from, Body::StaleTerm, io);
        }
    }

    #[inline(always)]
    fn dispatch(&mut self, from: NodeId, term: Term, body: Body, io: &mut Io) {
        match body {
            Body::RequestVote { last_log, .. } => self.on_request_vote(from, last_log, io),
            Body::VoteGranted { .. } => self.on_vote_granted(from, io),
            Body::AppendEntries(request) => {
                self.follow(from, io);
                self.server.on_append_entries(from, &request, io);
            }
            Body::InstallSnapshot { snapshot, stamp } => {
                self.follow(from, io);
                self.server.on_install_snapshot(from, snapshot, stamp, io);
            }
            Body::AppendEntriesReply { result, stamp } => {
                if let RoleState::Leader(leader) = &mut self.role {
                    leader.on_append_entries_reply(&mut self.server, from, result, stamp, io);
                }
            }
            // This reply carries nothing but its term, which `receive` has already acted on.
            Body::StaleTerm => {}

            // Extension (`stability`).
            Body::PreVote { last_log } => self.server.on_pre_vote(from, term, last_log, io),
            Body::PreVoteGranted => self.on_pre_vote_granted(from, term, io),
            // Extension (`transfer`).
            Body::TimeoutNow => self.on_timeout_now(from, io),
            // Extension (`forwarding`).
            Body::ReadIndexRequest(command) => {
                if let RoleState::Leader(leader) = &mut self.role {
                    leader.on_read(&mut self.server, from, command, io);
                }
            }
            Body::ReadIndexReply { command, read_index } => {
                self.follow(from, io);
                self.server.answer_once_applied(command, read_index);
            }
            // Extension (`chunks`).
            Body::SnapshotChunk(chunk) => {
                self.follow(from, io);
                self.server.on_chunk(from, &chunk, io);
            }
            Body::SnapshotChunkReply { offset, stamp } => {
                if let RoleState::Leader(leader) = &mut self.role {
                    leader.on_chunk_reply(&mut self.server, from, offset, stamp, io);
                }
            }
        }
    }

    /// Only the leader takes a client's command. Any other server tells the client who leads, if it
    /// knows (§8).
    fn on_request(&mut self, command: Command, io: &mut Io) {
        match &mut self.role {
            RoleState::Leader(leader) => leader.on_request(&mut self.server, command, io),
            // Extension (`forwarding`): a follower may serve a read with the leader's help.
            &mut RoleState::Follower { leader: Some(leader) } if self.server.forwards(&command) => {
                self.server.forward_read(leader, command, io)
            }
            RoleState::Follower { leader } => io.redirect(&command, *leader),
            RoleState::PreCandidate(_) | RoleState::Candidate(_) => io.redirect(&command, None),
        }
    }

    /// A node has one timer. A leader uses it for heartbeats, and any other role for the election
    /// timeout.
    fn on_timer(&mut self, io: &mut Io) {
        let RoleState::Leader(leader) = &mut self.role else {
            return self.on_election_timeout(io);
        };
        // Extension (`stability`): a leader that has lost touch with its quorum steps down.
        if self.server.options.check_quorum && leader.fails_check_quorum(&self.server) {
            return self.become_follower(self.server.current_term, None, io);
        }
        leader.on_heartbeat_timer(&mut self.server, io);
    }

    /// The disk has completed a sync. The messages that waited for it may now leave, and a leader
    /// may now count its own copy of the synced entries towards a commit.
    #[inline(always)]
    fn on_synced(&mut self, io: &mut Io) {
        self.server.wal.complete_sync();
        // Extension (`corruption`): count the records that are now synced.
        self.server.sync_markers.complete_sync();
        while let Some((to, message)) = self.server.wal.release() {
            self.send_released(to, message, io);
        }
        if let RoleState::Leader(leader) = &self.role {
            leader.advance_commit_index(&mut self.server, io);
        }
    }

    /// Sends a message that has waited for a sync. It keeps its receiver and its term, even if a
    /// new leader has appeared meanwhile: an acknowledgement says only that our log matched the log
    /// of the leader that asked.
    #[inline(always)]
    fn send_released(&mut self, to: NodeId, message: Message, io: &mut Io) {
        if self.server.bug.is(Bug::LateSyncAcksNewLeader)
            && let Body::AppendEntriesReply { .. } = message.body
            && let RoleState::Follower { leader: Some(leader) } = self.role
        {
            return self.server.send(leader, message.body, io);
        }
        if to != self.server.id {
            io.send(to, message);
        } else if message.term == self.server.current_term {
            // The only message that a server sends to itself is its own vote as a candidate.
            self.on_vote_granted(to, io);
        }
    }

    /// Becomes a follower in `term`, which is the current term or a later one. A leader's state,
    /// such as `next_index` and `match_index`, is dropped with its role.
    pub(super) fn become_follower(&mut self, term: Term, leader: Option<NodeId>, io: &mut Io) {
        self.server.adopt_term(term, io);
        if self.is_leader() {
            // The timer was set for the next heartbeat, which is much too soon for an election.
            self.server.reset_election_timer();
        }
        if self.server.bug.is(Bug::TransferTargetAlwaysGranted) {
            self.server.planted.successor = self.last_successor().filter(|_| leader.is_none());
        }
        if self.server.bug.is(Bug::TransferOutlivesLeadership) {
            self.server.planted.successor = self.server.planted.successor.or(self.last_successor());
        }
        self.set_role(RoleState::Follower { leader }, io);
    }

    pub(super) fn become_leader(&mut self, io: &mut Io) {
        // Report the new role first, because a new leader appends an entry and sends it at once.
        self.server.observe_state(Role::Leader, io);
        self.role = RoleState::Leader(Box::new(Leader::start(&mut self.server, io)));
    }

    pub(super) fn set_role(&mut self, role: RoleState, io: &mut Io) {
        self.role = role;
        self.server.observe_state(self.reported_role(), io);
    }

    /// The role as the harness sees it: one of the paper's three.
    pub(super) fn reported_role(&self) -> Role {
        match self.role {
            RoleState::Follower { .. } | RoleState::PreCandidate(_) => Role::Follower,
            RoleState::Candidate(_) => Role::Candidate,
            RoleState::Leader(_) => Role::Leader,
        }
    }

    pub(super) fn is_leader(&self) -> bool {
        matches!(self.role, RoleState::Leader(_))
    }
}

impl Server {
    /// The first term rule (§5.1): on seeing a later term, enter it, with no vote cast in it yet.
    /// If the term stays the same, so does the vote, even a candidate's vote for itself. Otherwise
    /// a server could vote twice in one term.
    fn adopt_term(&mut self, term: Term, io: &mut Io) {
        if term > self.current_term || self.bug.is(Bug::VoteClearedOnStepdown) {
            self.save_hard_state(term, None, io);
        }
    }

    /// The second term rule (§5.1): do not act on a message from an earlier term. Its sender may be
    /// a deposed leader, whose entries would overwrite those of the current leader.
    fn is_stale(&self, term: Term) -> bool {
        term < self.current_term && !self.bug.is(Bug::AcceptStaleTerms)
    }
}
