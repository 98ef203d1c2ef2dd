//! `needless-work`: a node sends no surplus messages, takes no premature snapshots, and appends no
//! entries that change nothing.
//!
//! The harness cannot see which entries a message carries, so it counts a leader's messages
//! instead. It allows one to each follower for every entry, read and heartbeat. A leader that sends
//! each entry twice soon exceeds that.
//!
//! Messages are counted only when a correct leader has no reason to resend. The network must not
//! lose, duplicate or reorder messages. A round trip must also be shorter than the heartbeat
//! interval, or a slow reply would look like a lost one.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::Frugal),
    rule: "On a fast network, a leader sends a follower that keeps up about one message for each entry, get and heartbeat. No node takes a snapshot far sooner than `snapshot_every`, appends a no-op with `noop` off, or appends the configuration that it has.",
    needs_configuration: true,
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

/// Extra messages allowed to each follower, for work that was in progress when counting began.
const HEAD_START: u32 = 16;

#[derive(Default)]
pub(in crate::oracle) struct NeedlessWork {
    /// When the current count of messages began.
    since: Time,
    /// The number of entries, reads and snapshot chunks since counting began. Each one justifies
    /// one message to every follower.
    reasons: u32,
    sent: u32,
}

impl Oracle for NeedlessWork {
    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry, _: Term) {
        let (node, replica) = (scene.node, scene.replica());
        if replica.role != Role::Leader {
            return;
        }
        self.reasons += 1;
        let is_needless = match Roster::set_by(entry.payload) {
            Some(roster) => roster == replica.roster_before(index),
            None => entry.payload == Payload::Noop && !scene.cluster.options.noop,
        };
        scene.require(Check::NeedlessWork, !is_needless, || {
            let entry = *entry;
            breach!("{node} appended {entry} at index {index}, which changes nothing.")
                .by("an entry")
                .at_index(index)
        });
    }

    /// Allows the leader a round of heartbeats to confirm a read. If a follower received the read,
    /// allows one more message, to give that follower the read index.
    fn requested(&mut self, scene: &mut Scene<'_>, command: &Command, _: Time) {
        if command.operation == Operation::Get {
            self.reasons += 1 + u32::from(!scene.cluster.leaders.contains(scene.node));
        }
    }

    fn snapshotting(&mut self, scene: &mut Scene<'_>, index: Index, _: Option<Term>) {
        let (cluster, node, replica) = (scene.cluster, scene.node, scene.replica());
        if index != replica.applied || cluster.booting.is_some() {
            return;
        }
        if replica.role == Role::Leader {
            self.reasons += cluster.options.chunks.max(1);
        }
        let (earlier, every) = (replica.snapshot, cluster.conditions.snapshot_every[node]);
        scene.require(Check::NeedlessWork, every > 0 && index.0.saturating_sub(earlier.0) >= every / 2, || {
            breach!("{node} took a snapshot at {index} after one at {earlier}, though `snapshot_every` is {every}.").by("a snapshot").at_index(index)
        });
    }

    fn sent(&mut self, scene: &mut Scene<'_>, to: NodeId, _: Promise) {
        if let Some(ease) = scene.cluster.ease
            && scene.cluster.conditions.is_swift
            && ease.leader == scene.node
            && ease.in_step.contains(to)
        {
            self.count(scene, ease.in_step.len() as u32 - 1);
        }
    }
}

impl NeedlessWork {
    fn count(&mut self, scene: &mut Scene<'_>, followers: u32) {
        let (cluster, node, replica) = (scene.cluster, scene.node, scene.replica());
        if cluster.conditions.round_trip_ms >= cluster.options.heartbeat_ms * 3 / 4 {
            return;
        }
        if !cluster.is_at_ease_since(self.since) {
            let backlog = replica.last_index().0.saturating_sub(replica.commit.0);
            // Allow for each uncommitted entry twice. The leader may send it to a follower that
            // turns out to lack an earlier entry, and then have to send it again.
            *self = Self { since: cluster.now, reasons: 2 * backlog, sent: 0 };
        }
        self.sent += 1;
        let heartbeats = cluster.now.since(self.since) * 5 / 4 / cluster.options.heartbeat_ms;
        let (sent, since, due) =
            (self.sent, self.since, followers * (HEAD_START + heartbeats + self.reasons));
        scene.require(Check::NeedlessWork, sent <= due, || {
            breach!("{node} has sent {sent} messages since {since}, where its entries, gets and heartbeats call for at most {due}.").by("messages")
        });
    }
}
