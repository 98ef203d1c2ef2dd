//! The actions that a node can take in a step: sending, writing, syncing, applying and answering.

use super::{Answer, Command, Index, Membership, NodeId, Promise, Raft, Time, Write};
use crate::harness::{Act, Broken, push};
use crate::subject::Observation;

/// Collects a node's actions in one step. The simulator carries them out in order, and the node may
/// crash between any two.
pub struct Io<R: Raft>(#[doc(hidden)] pub Vec<Act<R::Message, R::Data>>);

impl<R: Raft> Io<R> {
    /// Sends a message, which may be lost, delayed or duplicated.
    pub fn send(&mut self, to: NodeId, message: R::Message) {
        let promise = R::promise(&message);
        self.send_promising(to, message, promise);
    }

    /// Like [`Io::send`], but takes the message's promise (the term, vote or acknowledgement that
    /// it conveys) as an argument, instead of calling [`Raft::promise`]. Use it when the message
    /// alone does not tell, as with a RequestVote reply that only says "yes".
    pub fn send_promising(&mut self, to: NodeId, message: R::Message, promise: Promise) {
        push(&mut self.0, Act::Send { to, promise, message });
    }

    /// Writes to the disk atomically: a crash keeps all of these writes or none. They are certain
    /// to be kept only once a later sync completes.
    pub fn write(&mut self, writes: impl IntoIterator<Item = Write<R::Data>>) {
        push(&mut self.0, Act::Write(writes.into_iter().collect()));
    }

    /// Starts to sync every write so far. Syncs complete in order, each with an
    /// [`Input::Synced`](super::Input::Synced).
    pub fn sync(&mut self) {
        push(&mut self.0, Act::Sync);
    }

    /// Applies the entry at this index to the node's state machine. The node may skip entries that
    /// carry no client command.
    pub fn apply(&mut self, index: Index) {
        push(&mut self.0, Act::Apply(index));
    }

    /// Answers a client from this node's state machine. The answer is the command's result if it
    /// has been applied. For a get that bypasses the log, it is the key's current value.
    pub fn answer(&mut self, command: &Command) {
        push(&mut self.0, Act::Answer(command.client, command.sequence));
    }

    /// Answers a client with the result from your own state machine, in place of the harness's. The
    /// checks then judge what your code answered.
    pub fn reply(&mut self, command: &Command, answer: Answer) {
        push(&mut self.0, Act::Reply(command.client, command.sequence, answer));
    }

    /// Reports that a rule of your own is broken, which fails the run with the check `own-rule`. `rule`
    /// is the rule's name, such as `balance-is-conserved`, and `detail` says what was found.
    pub fn broken(&mut self, rule: &str, detail: &str) {
        push(&mut self.0, Act::Broken(Broken::new(rule, detail)));
    }

    /// Tells a client to try elsewhere, at `leader` if one is known.
    pub fn redirect(&mut self, command: &Command, leader: Option<NodeId>) {
        push(&mut self.0, Act::Redirect(command.client, command.sequence, leader));
    }

    /// Reports that the node holds a read lease until this local time. See [`Observation::Lease`].
    pub fn lease(&mut self, until: Time) {
        push(&mut self.0, Act::Observe(Observation::Lease(until)));
    }

    /// Reports the configuration in which the node now counts quorums. See
    /// [`Observation::Configured`].
    pub fn configured(&mut self, members: Membership) {
        push(&mut self.0, Act::Observe(Observation::Configured(members)));
    }

    /// Reports a hash of the application's own state machine at `index`. See
    /// [`Observation::Digested`].
    pub fn digested(&mut self, index: Index, digest: u64) {
        push(&mut self.0, Act::Observe(Observation::Digested { index, digest }));
    }
}
