//! `served-reads`: on a fast, reliable network, a follower that accepts a read answers it.
//!
//! A client whose read is ignored tries another node, so checks that look only at clients would not
//! notice. A follower may rightly lag for any length of time, so there is no fixed deadline. The
//! follower is late only once it has applied an entry that was committed well after the leader had
//! time to confirm the read.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::ConfirmedReads),
    rule: "On a timely network, a follower that takes a get answers it.",
    ..Property::USUAL
};

/// The time that the leader is given to confirm a read, in multiples of the longest election
/// timeout. One such timeout is longer than a round trip.
const PATIENCE: u32 = 3;

#[derive(Default)]
pub(in crate::oracle) struct ServedReads {
    /// The read that is being followed. Only one is followed at once.
    taken: Option<TakenGet>,
}

#[derive(Clone, Copy)]
struct TakenGet {
    follower: NodeId,
    command: Command,
    at: Time,
    /// An upper bound on the read index of this get. A follower that has applied this index is able
    /// to answer. It is set once the leader has had ample time to confirm the read.
    due_by: Option<Index>,
}

impl Oracle for ServedReads {
    fn requested(&mut self, scene: &mut Scene<'_>, command: &Command, _: Time) {
        let (cluster, replica) = (scene.cluster, scene.replica());
        if cluster.now < cluster.conditions.steady_from || self.taken.is_some() {
            return;
        }
        let Some(leader) = cluster.leader() else { return };
        let (roster, office) = (cluster.replica(leader).roster(), cluster.replica(leader));
        if command.operation == Operation::Get
            && cluster.options.follower_reads
            && cluster.options.reads != ReadPath::Log
            && replica.role == Role::Follower
            && replica.term_at(replica.commit) == Some(office.term)
            && cluster.linked_to(leader) == cluster.nodes
            && roster == cluster.ledger.roster()
            && roster.members().contains(scene.node)
        {
            let (follower, at) = (scene.node, cluster.now);
            self.taken = Some(TakenGet { follower, command: *command, at, due_by: None });
        }
    }

    fn committed(&mut self, scene: &mut Scene<'_>) {
        let cluster = scene.cluster;
        if let Some(get) = &mut self.taken
            && cluster.now.since(get.at) > PATIENCE * cluster.options.election_ms[1]
        {
            get.due_by.get_or_insert(cluster.ledger.last_index());
        }
    }

    /// Reports a follower that has applied enough entries to answer the read, but has not answered.
    /// A node may apply a whole batch before it looks at waiting reads, so this is tested at the
    /// follower's next commit, and not as it applies.
    fn committing(&mut self, scene: &mut Scene<'_>, _: Index) {
        if let Some(TakenGet { follower, command, at, due_by: Some(index) }) = self.taken
            && follower == scene.node
            && scene.replica().applied >= index
            && at >= scene.cluster.conditions.steady_from
        {
            scene.report(Check::ServedReads, || {
                breach!("{follower} took {command} at {at}, and has not answered it, though it has kept up with its leader.")
            });
        }
    }

    fn answered(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32, _: Time) {
        self.redirected(scene, client, sequence);
    }

    fn redirected(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32) {
        let is_it = |get: &mut TakenGet| {
            (get.follower, get.command.client, get.command.sequence)
                == (scene.node, client, sequence)
        };
        if self.taken.take_if(is_it).is_some() {
            scene.exercise(Check::ServedReads);
        }
    }

    fn state_reported(&mut self, _: &mut Scene<'_>, _: Standing) {
        self.taken = None;
    }

    fn asked(&mut self, _: &mut Scene<'_>, _: Change) {
        self.taken = None;
    }
}
