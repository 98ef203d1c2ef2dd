//! Knobs: legal settings that vary from seed to seed, so that no one tuning hides a bug.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::oracle::{Check, CheckSet};
use crate::sim::{Chance, MAX_MS, World};
use crate::subject::{About, Knob, MAX_NODES, Random, ReadPath};

/// The values to draw each knob from. Repeat a value to make it likelier.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Knobs {
    members: Vec<u32>,
    least_members: Vec<u32>,
    burst: Vec<u32>,
    sync_ms: Vec<u32>,
    get: Vec<u32>,
    uneven_snapshots: Vec<bool>,
    keys: Vec<u32>,
    think_ms: Vec<u32>,
    calm: Vec<bool>,
    partial: Vec<bool>,
    change: Vec<bool>,
    transfer: Vec<bool>,
    far: Vec<bool>,
    bare_majority: Vec<bool>,
    quiet: Vec<bool>,
    poll_ms: Vec<u32>,
    max_batch: Vec<u32>,
    snapshot_every: Vec<u32>,
    reads: Vec<ReadPath>,
    pre_vote: Vec<bool>,
    stickiness: Vec<bool>,
    check_quorum: Vec<bool>,
}

/// Draws values for the keys that the user has not pinned, and lists them.
pub(crate) struct Dealer<'a> {
    pub(crate) seed: u64,
    pub(crate) pinned: &'a BTreeSet<String>,
    /// The last word of each key drawn, and its value.
    pub(crate) dealt: Vec<(&'static str, String)>,
}

impl Dealer<'_> {
    pub(super) fn is_free(&self, key: &str) -> bool {
        !self.pinned.contains(key)
    }

    /// Each key has its own stream, so pinning one leaves the others as they were.
    fn draw<T: Copy>(&self, key: &str, values: &[T]) -> Option<T> {
        Random::stream(self.seed, key, 0).pick(values).copied().filter(|_| self.is_free(key))
    }

    fn set<T: Display>(&mut self, key: &'static str, place: &mut T, value: Option<T>) {
        if let Some(value) = value {
            let name = key.rsplit('.').next().unwrap_or(key);
            self.dealt.retain(|(earlier, _)| *earlier != name);
            self.dealt.push((name, value.to_string()));
            *place = value;
        }
    }

    /// What has been drawn, as `key=value` with spaces between.
    pub(crate) fn summary(&self) -> String {
        let pairs: Vec<_> =
            self.dealt.iter().map(|(name, value)| [*name, value].join("=")).collect();
        pairs.join(" ")
    }

    fn deal<T: Copy + Display>(&mut self, key: &'static str, place: &mut T, values: &[T]) {
        self.set(key, place, self.draw(key, values));
    }
}

impl Knobs {
    /// Takes from `defaults` each list that this one leaves empty.
    pub(crate) fn inherit(&mut self, defaults: &Self) {
        macro_rules! inherit {
            ($($knob:ident),*) => {$(
                if self.$knob.is_empty() {
                    self.$knob.clone_from(&defaults.$knob);
                }
            )*};
        }
        inherit!(
            members,
            least_members,
            uneven_snapshots,
            keys,
            think_ms,
            calm,
            partial,
            change,
            transfer,
            far,
            burst,
            sync_ms,
            get,
            bare_majority,
            quiet,
            poll_ms,
            max_batch,
            snapshot_every,
            reads,
            pre_vote,
            stickiness,
            check_quorum
        );
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let limits = [
            ("members", &self.members, 1, MAX_NODES as u32),
            ("least_members", &self.least_members, 1, MAX_NODES as u32),
            ("keys", &self.keys, 1, 255),
            ("think_ms", &self.think_ms, 0, MAX_MS),
            ("burst", &self.burst, 1, 15),
            ("sync_ms", &self.sync_ms, 0, MAX_MS),
            ("get", &self.get, 1, 1_000_000),
            ("poll_ms", &self.poll_ms, 0, MAX_MS),
            ("max_batch", &self.max_batch, 1, 1 << 16),
        ];
        match limits.into_iter().find(|(_, values, least, most)| {
            values.iter().any(|value| value < least || value > most)
        }) {
            Some((key, _, least, most)) => {
                Err(format!("each of `knobs.{key}` must be from {least} to {most}"))
            }
            None => Ok(()),
        }
    }

    /// With `sized`, the world has drawn its own size, and keeps it.
    pub(crate) fn deal(
        &self,
        world: &mut World,
        about: &About,
        checks: CheckSet,
        sized: bool,
        dealer: &mut Dealer<'_>,
    ) {
        let members = dealer.draw("members", &self.members).filter(|_| !sized);
        if world.changes_membership() {
            let least = dealer.draw("membership.size", &self.least_members);
            let least = least.filter(|&least| least < world.membership.size[0] && !sized);
            dealer.set("membership.least_members", &mut world.membership.size[0], least);
            let [least, most] = world.membership.size;
            let members = members.map(|members| members.clamp(least, most).min(world.nodes));
            dealer.set("members", &mut world.members, members);
            dealer.deal("membership.burst", &mut world.membership.burst, &self.burst);
        } else if dealer.is_free("nodes")
            && let Some(members) = members
        {
            dealer.set("members", &mut world.members, Some(members));
            world.nodes = members;
        }
        if let Some(longest) = dealer.draw("disk.sync_ms", &self.sync_ms) {
            // A disk slower than this would be a fault, not a setting.
            let longest = longest.min(world.raft.election_ms[0] / 4);
            dealer.set("disk.sync_ms", &mut world.disk.sync_ms[1], Some(longest));
            world.disk.sync_ms[0] = longest.div_ceil(4);
        }
        // No round trip is quick, so a Raft cannot count on a lucky one.
        if dealer.draw("network.latency_ms", &self.far) == Some(true) {
            let [least, most] = &mut world.network.latency_ms;
            dealer.set("network.least_latency_ms", least, Some((*least).max(*most * 4 / 5)));
        }

        let has = |knob| about.knobs.contains(&knob);
        let raft = &mut world.raft;
        if has(Knob::MaxBatch) {
            dealer.deal("raft.max_batch", &mut raft.max_batch, &self.max_batch);
        }
        if has(Knob::SnapshotEvery) {
            dealer.deal("raft.snapshot_every", &mut raft.snapshot_every, &self.snapshot_every);
            dealer.deal(
                "disk.uneven_snapshots",
                &mut world.disk.uneven_snapshots,
                &self.uneven_snapshots,
            );
        }
        if has(Knob::CheckQuorum) {
            dealer.deal("raft.check_quorum", &mut raft.check_quorum, &self.check_quorum);
        }
        // A removed server that never hears of its removal deposes one leader after another. The
        // dissertation (4.2.3) prescribes stickiness, and shows that pre-vote alone does not always
        // stop it. But pre-vote keeps its term from racing ahead, so a world with changes has that.
        let churns = world.changes_membership();
        if has(Knob::PreVote) {
            dealer.deal(
                "raft.pre_vote",
                &mut world.raft.pre_vote,
                if churns { &[true] } else { &self.pre_vote },
            );
        }
        self.deal_reads(world, about, dealer);

        dealer.deal("clients.get", &mut world.clients.get, &self.get);
        dealer.deal("clients.keys", &mut world.clients.keys, &self.keys);
        dealer.deal("clients.think_ms", &mut world.clients.think_ms, &self.think_ms);
        self.deal_healing(world, about, checks, dealer);
    }

    /// An ending that only a declared check can judge is drawn only while that check is on.
    fn deal_healing(
        &self,
        world: &mut World,
        about: &About,
        checks: CheckSet,
        dealer: &mut Dealer<'_>,
    ) {
        let partial = dealer.draw("healing.partial", &self.partial) == Some(true)
            && checks.contains(Check::ProgressUnderFaults)
            && Self::require_progress_options(world, about, dealer);
        dealer.set("healing.partial", &mut world.healing.partial, partial.then_some(true));
        dealer.deal(
            "healing.calm",
            &mut world.healing.calm,
            if partial { &[true] } else { &self.calm },
        );
        if world.changes_membership()
            && world.raft.noop
            && !world.healing.partial
            && checks.contains(Check::ChangesTakeEffect)
        {
            dealer.deal("healing.change", &mut world.healing.change, &self.change);
        }
        if world.membership.transfers
            && !world.healing.partial
            && !world.healing.change
            && checks.contains(Check::TransfersHappen)
        {
            dealer.deal("healing.transfer", &mut world.healing.transfer, &self.transfer);
        }
        dealer.deal("healing.bare_majority", &mut world.healing.bare_majority, &self.bare_majority);
        dealer.deal("healing.quiet", &mut world.healing.quiet, &self.quiet);
        if world.raft.reads == ReadPath::ReadIndex {
            dealer.deal("healing.poll_ms", &mut world.healing.poll_ms, &self.poll_ms);
        }
    }

    /// Switches on the three options that progress under faults needs, if all three can be on.
    fn require_progress_options(world: &mut World, about: &About, dealer: &mut Dealer<'_>) -> bool {
        let options = [
            (Knob::PreVote, "raft.pre_vote", &mut world.raft.pre_vote),
            (Knob::Stickiness, "raft.stickiness", &mut world.raft.stickiness),
            (Knob::CheckQuorum, "raft.check_quorum", &mut world.raft.check_quorum),
        ];
        let possible = options
            .iter()
            .all(|(knob, key, on)| **on || (about.knobs.contains(knob) && dealer.is_free(key)));
        for (_, key, on) in options.into_iter().filter(|(.., on)| possible && !**on) {
            dealer.set(key, on, Some(true));
        }
        possible
    }

    /// Leases are unsafe by design without stickiness, or with clocks that stop or drift far.
    fn deal_reads(&self, world: &mut World, about: &About, dealer: &mut Dealer<'_>) {
        let sets_stickiness =
            about.knobs.contains(&Knob::Stickiness) && dealer.is_free("raft.stickiness");
        let sets_freezes = dealer.is_free("faults.freeze_share");
        let lease_is_safe = about.leases
            && (sets_stickiness || world.raft.stickiness)
            && (sets_freezes || world.faults.freeze_share == Chance::NEVER)
            && world.clocks.drift <= World::LEASE_DRIFT;
        let reads =
            dealer.draw("raft.reads", &self.reads).filter(|_| about.knobs.contains(&Knob::Reads));
        let reads = reads.map(|path| {
            if path == ReadPath::Lease && !lease_is_safe { ReadPath::ReadIndex } else { path }
        });
        dealer.set("raft.reads", &mut world.raft.reads, reads);

        let leases = world.raft.reads == ReadPath::Lease;
        if sets_stickiness {
            let needed = leases || (world.changes_membership() && !world.raft.pre_vote);
            dealer.deal(
                "raft.stickiness",
                &mut world.raft.stickiness,
                if needed { &[true] } else { &self.stickiness },
            );
        }
        if leases && sets_freezes {
            world.faults.freeze_share = Chance::NEVER;
        }
    }
}
