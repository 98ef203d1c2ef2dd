//! *Knobs* are settings, such as the number of voters or the batch size, that are drawn anew for
//! each seed. A correct Raft works with every value that is drawn, and the variety exposes bugs
//! that one fixed choice would hide.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;

use contract::harness::MAX_NODES;
use contract::subject::{About, Feature, Guarantee, Knob, Random, ReadPath};
use serde::{Deserialize, Serialize};

use super::Ranges;
use crate::sim::{Chance, MAX_MS, World};

/// A run longer than this takes a snapshot every `RARE_SNAPSHOTS` entries if it draws "no
/// snapshots". Without snapshots each restart replays the whole log, so the cost of a run would
/// grow with the square of its length.
const LONG_RUN_MS: u32 = 60_000;
const RARE_SNAPSHOTS: u32 = 200;

/// Defines the struct `Knobs` and its validation from one list, which gives each knob's name, its
/// type and, optionally, its allowed range.
macro_rules! knobs {
    ($($knob:ident: $type:ty $(= $limits:expr)?,)*) => {
        /// For each setting that varies between seeds, the list of values to draw from. Repeat a
        /// value to make it more likely.
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Knobs { $($knob: Vec<$type>,)* }

        impl Knobs {
            /// Fills each empty list with the corresponding list from `defaults`.
            pub fn inherit(&mut self, defaults: &Self) {
                $(if self.$knob.is_empty() {
                    self.$knob.clone_from(&defaults.$knob);
                })*
            }

            pub(super) fn validate(&self) -> Result<(), String> {
                $($(require_within(stringify!($knob), &self.$knob, $limits)?;)?)*
                Ok(())
            }
        }
    };
}

knobs! {
    members: u32 = 1..=MAX_NODES as u32,
    least_members: u32 = 1..=MAX_NODES as u32,
    burst: u32 = 1..=15,
    sync_ms: u32 = 0..=MAX_MS,
    get: u32 = 1..=1_000_000,
    uneven_snapshots: bool,
    keys: u32 = 1..=255,
    think_ms: u32 = 0..=MAX_MS,

    calm: bool,
    swift: bool,
    partial: bool,
    change: bool,
    transfer: bool,
    far: bool,
    bare_majority: bool,
    quiet: bool,
    poll_ms: u32 = 0..=MAX_MS,
    max_batch: u32 = 1..=1 << 16,
    snapshot_every: u32,
    reads: ReadPath,
    pre_vote: bool,
    stickiness: bool,
    check_quorum: bool,
    duration_percent: u32 = 10..=100,
    only_gets: bool,
    storage_errors: bool,
    lost_disks: bool,
    max_bytes: u32 = 0..=1 << 20,
}

fn require_within(knob: &str, values: &[u32], limits: RangeInclusive<u32>) -> Result<(), String> {
    if values.iter().all(|value| limits.contains(value)) {
        return Ok(());
    }
    Err(format!("each of `knobs.{knob}` must be from {} to {}", limits.start(), limits.end()))
}

/// Draws the settings for one seed, and records what it drew. A key that the user has set
/// explicitly is *pinned*, and is never drawn.
pub struct Draws<'a> {
    pub seed: u64,
    pub pinned: &'a BTreeSet<String>,
    pub ranges: &'a Ranges,
    /// Each key that was drawn, without its section (`max_batch` for `raft.max_batch`), and its
    /// value.
    pub drawn: Vec<(&'static str, String)>,
}

impl Draws<'_> {
    pub(super) fn is_free(&self, key: &str) -> bool {
        !self.pinned.contains(key)
    }

    /// Draws one of `values` for `key`, or returns `None` if the user has set that key or the list
    /// is empty. Each key has its own random stream, so setting one key does not change what is
    /// drawn for the others.
    fn pick<T: Copy>(&self, key: &str, values: &[T]) -> Option<T> {
        Random::stream(self.seed, key, 0).pick(values).copied().filter(|_| self.is_free(key))
    }

    fn set<T: Display>(&mut self, key: &'static str, place: &mut T, value: Option<T>) {
        if let Some(value) = value {
            let name = key.rsplit('.').next().unwrap_or(key);
            self.drawn.retain(|(earlier, _)| *earlier != name);
            self.drawn.push((name, value.to_string()));
            *place = value;
        }
    }

    /// The settings that were drawn, as `key=value` pairs separated by spaces.
    pub fn summary(&self) -> String {
        let pairs: Vec<_> =
            self.drawn.iter().map(|(name, value)| [*name, value].join("=")).collect();
        pairs.join(" ")
    }

    fn draw<T: Copy + Display>(&mut self, key: &'static str, place: &mut T, values: &[T]) {
        self.set(key, place, self.pick(key, values));
    }
}

impl Knobs {
    /// Draws this seed's settings, and writes them into `world`. `sized` means that the world has
    /// already drawn its own cluster size, which is then left alone.
    pub fn draw(&self, world: &mut World, about: &About, sized: bool, draws: &mut Draws<'_>) {
        let members = draws.pick("members", &self.members).filter(|_| !sized);
        let members = members.map(|members| members.max(about.least_members.into()));
        if world.changes_membership() {
            let least = draws.pick("membership.size", &self.least_members);
            let least = least
                .map(|least| least.max(about.least_members.into()))
                .filter(|&least| least < world.membership.size[0] && !sized);
            draws.set("membership.least_members", &mut world.membership.size[0], least);
            let [least, most] = world.membership.size;
            let members = members.map(|members| members.clamp(least, most).min(world.nodes));
            draws.set("members", &mut world.members, members);
            draws.draw("membership.burst", &mut world.membership.burst, &self.burst);
        } else if draws.is_free("nodes")
            && let Some(members) = members
        {
            draws.set("members", &mut world.members, Some(members));
            world.nodes = members;
        }
        if let Some(longest) = draws.pick("disk.sync_ms", &self.sync_ms) {
            // Limit a sync to a quarter of the shortest election timeout. A slower disk could stop
            // a correct Raft from making progress, so it is left to the faults.
            let longest = longest.min(world.raft.election_ms[0] / 4);
            draws.set("disk.sync_ms", &mut world.disk.sync_ms[1], Some(longest));
            world.disk.sync_ms[0] = longest.div_ceil(4);
        }
        // The knob `far` raises the least latency to 80% of the greatest, so that a Raft cannot
        // rely on an occasional quick round trip.
        if draws.pick("network.latency_ms", &self.far) == Some(true) {
            let [least, most] = &mut world.network.latency_ms;
            draws.set("network.least_latency_ms", least, Some((*least).max(*most * 4 / 5)));
        }

        let has = |knob| about.varies(knob);
        let raft = &mut world.raft;
        if has(Knob::MaxBatch) {
            let batch = draws.pick("raft.max_batch", &self.max_batch);
            let batch = batch.map(|batch| draws.ranges.fit(Knob::MaxBatch, batch));
            draws.set("raft.max_batch", &mut raft.max_batch, batch);
        }
        if has(Knob::SnapshotEvery) {
            let every = draws.pick("raft.snapshot_every", &self.snapshot_every).map(|every| {
                if every == 0 && world.duration_ms > LONG_RUN_MS { RARE_SNAPSHOTS } else { every }
            });
            let every = every.map(|every| draws.ranges.fit(Knob::SnapshotEvery, every));
            draws.set("raft.snapshot_every", &mut raft.snapshot_every, every);
            if draws.ranges.allows_uneven_snapshots(raft.snapshot_every) {
                draws.draw(
                    "disk.uneven_snapshots",
                    &mut world.disk.uneven_snapshots,
                    &self.uneven_snapshots,
                );
            }
        }
        if has(Knob::CheckQuorum) {
            draws.draw("raft.check_quorum", &mut raft.check_quorum, &self.check_quorum);
        }
        // A world with membership changes always gets pre-vote. A removed server that never hears
        // of its removal keeps starting elections, and deposes one leader after another. The
        // dissertation (§4.2.3) prescribes that nodes ignore RequestVote while they have a leader
        // (stickiness), and shows that pre-vote alone is not always enough. But pre-vote keeps the
        // removed server's term from racing ahead.
        let churns = world.changes_membership();
        if has(Knob::PreVote) {
            draws.draw(
                "raft.pre_vote",
                &mut world.raft.pre_vote,
                if churns { &[true] } else { &self.pre_vote },
            );
        }
        self.draw_reads(world, about, draws);

        draws.draw("clients.get", &mut world.clients.get, &self.get);
        draws.draw("clients.keys", &mut world.clients.keys, &self.keys);
        draws.draw("clients.think_ms", &mut world.clients.think_ms, &self.think_ms);
        self.draw_healing(world, about, draws);
        self.draw_features(world, about, draws);
        if let Some(percent) = draws.pick("duration_ms", &self.duration_percent) {
            let shorter = (world.duration_ms / 100 * percent).max(1);
            draws.set("duration_ms", &mut world.duration_ms, Some(shorter));
        }
    }

    /// Draws the faults that need the Raft's help, each only if the Raft declares its feature.
    fn draw_features(&self, world: &mut World, about: &About, draws: &mut Draws<'_>) {
        let (raft, has) = (&mut world.raft, |feature| about.features.contains(&feature));
        if has(Feature::StorageErrors) {
            draws.draw("raft.storage_errors", &mut raft.storage_errors, &self.storage_errors);
        }
        if has(Feature::LostDisks) {
            draws.draw("raft.lost_disks", &mut raft.lost_disks, &self.lost_disks);
        }
        if has(Feature::Sizes) {
            draws.draw("raft.max_bytes", &mut raft.max_bytes, &self.max_bytes);
        }
    }

    /// Draws the settings of `[healing]`, which say what happens once the faults have ended.
    /// `partial`, `change` and `transfer` each test one guarantee, and are drawn only for a Raft
    /// that declares it.
    fn draw_healing(&self, world: &mut World, about: &About, draws: &mut Draws<'_>) {
        let partial = draws.pick("healing.partial", &self.partial) == Some(true)
            && about.guarantees.contains(&Guarantee::ProgressUnderFaults)
            && Self::require_progress_options(world, about, draws);
        draws.set("healing.partial", &mut world.healing.partial, partial.then_some(true));
        draws.draw(
            "healing.calm",
            &mut world.healing.calm,
            if partial { &[true] } else { &self.calm },
        );
        if world.healing.calm {
            draws.draw("healing.swift", &mut world.healing.swift, &self.swift);
        }
        if world.changes_membership()
            && world.raft.noop
            && !world.healing.partial
            && about.guarantees.contains(&Guarantee::MembershipChanges)
        {
            draws.draw("healing.change", &mut world.healing.change, &self.change);
        }
        if world.membership.transfers
            && !world.healing.partial
            && !world.healing.change
            && about.guarantees.contains(&Guarantee::CompletesTransfers)
        {
            draws.draw("healing.transfer", &mut world.healing.transfer, &self.transfer);
        }
        draws.draw("healing.bare_majority", &mut world.healing.bare_majority, &self.bare_majority);
        draws.draw("healing.quiet", &mut world.healing.quiet, &self.quiet);
        // Draw the polling reader only with read-index and the leader's no-op entry. Without the
        // no-op, reads may go through the log, and a reader that never waits would flood it.
        if world.raft.reads == ReadPath::ReadIndex && world.raft.noop {
            draws.draw("healing.poll_ms", &mut world.healing.poll_ms, &self.poll_ms);
        }
        // Without the no-op, a new leader may rightly wait for a write before it serves any get.
        if world.raft.reads != ReadPath::Log && world.raft.noop && !world.healing.quiet {
            draws.draw("healing.only_gets", &mut world.healing.only_gets, &self.only_gets);
        }
    }

    /// Switches on pre-vote, stickiness and check-quorum, which Raft needs to make progress while
    /// some links stay cut. If any of them cannot be switched on, it changes nothing and returns
    /// `false`.
    fn require_progress_options(world: &mut World, about: &About, draws: &mut Draws<'_>) -> bool {
        let options = [
            (Knob::PreVote, "raft.pre_vote", &mut world.raft.pre_vote),
            (Knob::Stickiness, "raft.stickiness", &mut world.raft.stickiness),
            (Knob::CheckQuorum, "raft.check_quorum", &mut world.raft.check_quorum),
        ];
        let possible = options
            .iter()
            .all(|(knob, key, on)| **on || (about.varies(*knob) && draws.is_free(key)));
        for (_, key, on) in options.into_iter().filter(|(.., on)| possible && !**on) {
            draws.set(key, on, Some(true));
        }
        possible
    }

    /// Draws how reads are served, and whether nodes ignore RequestVote while they have a leader
    /// (stickiness). The two go together because a lease is unsafe, even in a correct Raft, without
    /// stickiness or with clocks that stop or drift far. If those conditions cannot be met,
    /// read-index is used instead of a lease.
    fn draw_reads(&self, world: &mut World, about: &About, draws: &mut Draws<'_>) {
        let sets_stickiness = about.varies(Knob::Stickiness) && draws.is_free("raft.stickiness");
        let sets_freezes = draws.is_free("faults.freeze_share");
        let lease_is_safe = about.leases
            && (sets_stickiness || world.raft.stickiness)
            && (sets_freezes || world.faults.freeze_share == Chance::NEVER)
            && world.clocks.drift <= World::LEASE_DRIFT;
        let reads = draws.pick("raft.reads", &self.reads).filter(|_| about.varies(Knob::Reads));
        let reads = reads.map(|path| {
            if path == ReadPath::Lease && !lease_is_safe { ReadPath::ReadIndex } else { path }
        });
        draws.set("raft.reads", &mut world.raft.reads, reads);

        let leases = world.raft.reads == ReadPath::Lease;
        if sets_stickiness {
            let needed = leases || (world.changes_membership() && !world.raft.pre_vote);
            draws.draw(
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
