//! The inputs that a node receives, and the `Io` through which it acts.

use super::{Answer, Command, NodeId, NodeSet, Observation, Promise, StorageErrors, Subject};
use crate::harness::{Broken, Effect, Outbox, Reply};

/// The event that a node handles in one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[repr(u32)]
pub enum Input<M> {
    /// A message from another node.
    Message(NodeId, M),
    /// A client's request. The node should answer it or redirect it. If it does neither, the client
    /// retries.
    Request(Command),
    /// The operator asks for a membership change. A node may refuse by doing nothing.
    Reconfigure(Change),
    /// The operator asks the leader to transfer leadership to this server. A node may refuse by
    /// doing nothing. Only a Raft that declares [`Feature::Transfer`](super::Feature::Transfer)
    /// gets this input.
    Transfer(NodeId),
    /// The node's deadline has passed.
    Timer,
    /// The oldest outstanding [`Io::sync`] has completed.
    Synced,
    /// The node's connection to this peer broke, and the messages sent last were lost. The next
    /// message opens a new connection. A Raft gets this input only on ordered links, and only if it
    /// [asks for it](super::About::hears_breaks).
    Disconnected(NodeId),
    /// Tells the node to start delaying its own tasks at random. About one time in `one_in` that a
    /// task is ready to run, it must be held up for as much as `longest_ms`. A `one_in` of 0 ends
    /// the delays and releases every task. Only a Raft that [has tasks](super::About::has_tasks)
    /// gets this input.
    Stall {
        /// A ready task is delayed about once in this many times. 0 means never.
        one_in: u32,
        /// The longest that one stall lasts.
        longest_ms: u32,
    },
    /// These calls on the node's storage fail from now on, and no others. Only a Raft that declares
    /// [`Feature::StorageErrors`](super::Feature::StorageErrors) gets this input.
    StorageErrors(StorageErrors),
}

/// A membership change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Make this server a voter.
    Add(NodeId),
    /// Remove this voter, who may be the leader.
    Remove(NodeId),
    /// Change to exactly these voters and learners. Only a Raft that declares
    /// [`Feature::JointConsensus`](super::Feature::JointConsensus), `Learners` or `Wipes` is asked
    /// for this. Without `JointConsensus`, the new voters differ from the current ones by at most
    /// one server.
    To {
        /// The voters afterwards.
        voters: NodeSet,
        /// The learners afterwards.
        learners: NodeSet,
    },
}

impl Change {
    /// The voters that result from making this change to `members`.
    #[inline]
    pub fn applied_to(self, members: NodeSet) -> NodeSet {
        match self {
            Self::Add(server) => members.with(server),
            Self::Remove(server) => members.without(server),
            Self::To { voters, .. } => voters,
        }
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Add(server) => write!(f, "add {server}"),
            Self::Remove(server) => write!(f, "remove {server}"),
            Self::To { voters, learners } => {
                write!(f, "have the voters {voters} and the learners {learners}")
            }
        }
    }
}

/// What a restarting node finds on its disk in the place where it wrote a record. Only unsynced
/// records are ever damaged, except under [`Feature::Corruption`](super::Feature::Corruption).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot<R> {
    /// The record, as written.
    Whole(R),
    /// The record is incomplete or damaged, so its checksum would fail.
    Torn,
    /// The record is missing, although a later write reached the disk.
    Lost,
}

impl<M> Input<M> {
    /// Converts the input's message, if it has one, and keeps the rest unchanged.
    #[inline(always)]
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Input<N> {
        match self {
            Self::Message(from, message) => Input::Message(from, convert(message)),
            Self::Request(command) => Input::Request(command),
            Self::Reconfigure(change) => Input::Reconfigure(change),
            Self::Transfer(successor) => Input::Transfer(successor),
            Self::Timer => Input::Timer,
            Self::Synced => Input::Synced,
            Self::Stall { one_in, longest_ms } => Input::Stall { one_in, longest_ms },
            Self::Disconnected(peer) => Input::Disconnected(peer),
            Self::StorageErrors(errors) => Input::StorageErrors(errors),
        }
    }
}

impl<R> Slot<R> {
    /// Converts the slot's record, if it is whole.
    pub fn map<T>(self, convert: impl FnOnce(R) -> T) -> Slot<T> {
        match self {
            Self::Whole(record) => Slot::Whole(convert(record)),
            Self::Torn => Slot::Torn,
            Self::Lost => Slot::Lost,
        }
    }
}

/// Collects the output of one step.
///
/// Effects are carried out in order once the step returns, and a crash may fall between any two.
pub struct Io<S: Subject>(#[doc(hidden)] pub Outbox<S::Message, S::Record>);

impl<S: Subject> Io<S> {
    /// Sends a message, which may be lost, delayed or duplicated.
    #[inline(always)]
    pub fn send(&mut self, to: NodeId, message: S::Message) {
        self.0.send(to, S::promise(&message), message);
    }

    /// Like [`Io::send`], but takes the message's promise (the term, vote or acknowledgement that
    /// it conveys) as an argument, instead of calling [`Subject::promise`]. Use it when the message
    /// alone does not tell, as with a vote that does not name its candidate.
    pub fn send_promising(&mut self, to: NodeId, message: S::Message, promise: Promise) {
        self.0.send(to, promise, message);
    }

    /// Appends a record to the disk. It is durable once a later sync completes.
    pub fn write(&mut self, record: S::Record) {
        self.record(record, false);
    }

    /// Like [`Io::write`], and deletes every earlier record once this one is synced.
    pub fn replace(&mut self, record: S::Record) {
        self.record(record, true);
    }

    /// Starts to sync every write so far. Syncs complete in order, each with an [`Input::Synced`].
    pub fn sync(&mut self) {
        self.0.output.effect(Effect::Sync);
    }

    /// Answers a client.
    pub fn answer(&mut self, command: &Command, answer: Answer) {
        self.0.output.reply(command.client, command.sequence, Reply::Answer(answer));
    }

    /// Tells a client to try elsewhere, at `leader` if one is known.
    pub fn redirect(&mut self, command: &Command, leader: Option<NodeId>) {
        self.0.output.reply(command.client, command.sequence, Reply::Redirect(leader));
    }

    /// Reports a change of the node's state to the checks. Report changes in the order in which
    /// they happen.
    #[inline(always)]
    pub fn observe(&mut self, observation: Observation) {
        self.0.output.observe(observation);
    }

    /// Reports that a rule of your own is broken, which fails the run with the check `own-rule`. `rule`
    /// is the rule's name, such as `balance-is-conserved`, and `detail` says what was found.
    pub fn broken(&mut self, rule: &str, detail: &str) {
        self.0.output.report(Broken::new(rule, detail));
    }

    #[inline(always)]
    fn record(&mut self, record: S::Record, replaces: bool) {
        S::contents(&record, |held| self.0.output.hold(held));
        self.0.write(record, replaces);
    }
}
