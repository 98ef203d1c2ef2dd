//! The adapter's node. It configures raft-rs, and passes the harness's inputs to it: timer ticks,
//! messages and requests. `ready.rs` and the two loops handle the library's outputs.

use std::collections::BTreeMap;

use raft::eraftpb::MessageType;
use raft::{Config, RawNode, ReadOnlyOption, SnapshotStatus, StateRole};
use raft_mutants::storage::{
    About, Command, ConfigRule, Disk, Feature, Guarantee, Index, Input, Knob, Membership, NodeSet,
    Operation, Promise, Raft, RaftOptions, Random, ReadPath, Role, Setup, Status, Time, Variant,
};

use crate::async_loop::{Applier, Unsynced};
use crate::codec::{self, Wire};
use crate::storage::{Data, Storage};
use crate::sync_loop::Blocked;
use crate::variety::{self, ReadyLoop};

pub type Io = raft_mutants::storage::Io<Node>;

const TICKS_PER_HEARTBEAT: u32 = 2;
/// Roughly the encoded size of one entry. It converts the harness's limit on the entries in one
/// AppendEntries to the library's limit, which is in bytes.
pub const ENTRY_BYTES: u64 = 24;
/// The default limit on AppendEntries requests in flight to one follower. After each rejection, the
/// library sends all of them again. With its own default of 256, a network that reorders messages
/// causes more traffic than the harness allows in a run.
const MAX_IN_FLIGHT: u32 = 4;

/// Mistakes that an application can make with this library. The flag `--bug` switches one on, to
/// show that the harness catches it.
#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    NoPersistVote,
    SendBeforePersist,
    ApplyUncommitted,
}

const MISTAKES: [(Mistake, &str, &str); 3] = [
    (Mistake::NoPersistVote, "no-persist-vote", "The vote is left out of the hard state on disk."),
    (
        Mistake::SendBeforePersist,
        "send-before-persist",
        "A follower sends its messages before its writes are synced.",
    ),
    (
        Mistake::ApplyUncommitted,
        "apply-uncommitted",
        "Commands are applied once stored, committed or not.",
    ),
];

pub struct Node {
    pub raw: RawNode<Storage>,
    pub options: RaftOptions,
    pub mistake: Option<Mistake>,
    pub ready_loop: ReadyLoop,
    pub step_down_removed: bool,
    pub sync_term_first: bool,
    forward_reads: bool,
    report_unreachable: bool,
    tick_during_install: bool,
    await_snapshots: bool,
    sync_before_standing: bool,
    pub atomic_changes: bool,

    pub members: Membership,
    pub applied: u64,
    /// Reads that the library has confirmed by ReadIndex. Each has the index that must be applied
    /// before the read is answered.
    pub reads: Vec<(u64, Command)>,
    /// The sync in progress, in the asynchronous loop.
    pub unsynced: Option<Unsynced>,
    pub applier: Applier,
    /// Whether a membership change is put to the library even while another is pending.
    pub offers_every_change: bool,
    /// The sync in progress, in the synchronous loop.
    pub blocked: Option<Blocked>,
    /// For each peer that was recently sent a snapshot, the number of ticks since it was sent.
    pub snapshot_ages: BTreeMap<u64, u32>,
    /// The role, and below it the commit index, that `status` reports. Both are copied from the
    /// library when a Ready is taken. The library's current values may be ahead of the writes that
    /// the harness has seen.
    pub role: Role,
    pub commit: Index,

    pub random: Random,
    pub next_tick: Time,
    election_ticks: [u32; 2],
    timeout_ticks: u32,
    /// The peers that this node has heard from since it last reported unreachable peers to the
    /// library.
    heard: NodeSet,
}

fn tick_ms(options: &RaftOptions) -> u32 {
    (options.heartbeat_ms / TICKS_PER_HEARTBEAT).max(1)
}

impl Raft for Node {
    type Message = Wire;
    type Data = Data;

    fn about() -> About {
        let about = About::new("raft-rs", ConfigRule::OnApply)
            .knobs(&[
                Knob::MaxBatch,
                Knob::SnapshotEvery,
                Knob::Reads,
                Knob::PreVote,
                Knob::CheckQuorum,
            ])
            .features(&[Feature::JointConsensus, Feature::Learners, Feature::Transfer])
            .features(&[Feature::StorageErrors, Feature::Sizes])
            .has_tasks()
            // `CheckQuorum` is left out. The synchronous loop does not tick while it waits for a
            // sync, so a leader with a stalled disk steps down later than that guarantee allows.
            // `repros/blocked-leader.json` shows such a run.
            .guarantees(&[
                Guarantee::SyncedPromises,
                Guarantee::ConfirmedReads,
                Guarantee::BoundedLog,
                Guarantee::MembershipChanges,
                Guarantee::StableLeader,
                Guarantee::CompletesTransfers,
                Guarantee::FewMessages,
            ])
            .number("ready_loop", 0)
            .option("fixed_config", false)
            .number("max_in_flight", MAX_IN_FLIGHT)
            .option("forward_reads", false)
            .option("batch_append", false)
            .option("report_unreachable", false)
            .option("tick_during_install", false)
            .option("await_snapshots", true)
            .option("sync_term_first", true)
            .option("sync_before_standing", true)
            .option("atomic_changes", true)
            .option("step_down_removed", true);
        MISTAKES
            .iter()
            .fold(about, |about, (_, name, mistake)| about.variant(Variant::new(name, mistake)))
    }

    fn boot(setup: &Setup<'_>, disk: Disk<Data>, now: Time, io: &mut Io) -> Result<Self, String> {
        let storage =
            Storage::recover(disk, codec::conf_state(Membership::of(setup.first_members)));
        storage.errors.set(setup.storage_errors);
        let (applied, members) =
            (storage.base(), codec::members(storage.snapshot.get_metadata().get_conf_state()));
        let (options, mut random) = (setup.raft, setup.random.clone());
        let election_ticks = options
            .election_ms
            .map(|ms| ms.div_ceil(tick_ms(&options)).max(TICKS_PER_HEARTBEAT + 1));
        let leases = options.reads == ReadPath::Lease;
        let ready_loop = ReadyLoop::choose(setup, &mut random)?;
        let mut config = Config {
            id: codec::peer(setup.id),
            applied,
            heartbeat_tick: TICKS_PER_HEARTBEAT as usize,
            election_tick: election_ticks[0] as usize,
            max_election_tick: election_ticks[1] as usize + 1,
            max_size_per_msg: match options.max_bytes {
                0 => u64::from(options.max_batch) * ENTRY_BYTES,
                bytes => bytes.into(),
            },
            max_inflight_msgs: setup.number("max_in_flight").unwrap_or(MAX_IN_FLIGHT) as usize,
            pre_vote: options.pre_vote,
            check_quorum: options.check_quorum || leases,
            read_only_option: if leases {
                ReadOnlyOption::LeaseBased
            } else {
                ReadOnlyOption::Safe
            },
            batch_append: setup.option("batch_append"),
            ..Config::default()
        };
        variety::vary(&mut config, setup, &mut random);
        let raw = RawNode::new(&config, storage, &slog::Logger::root(slog::Discard, slog::o!()))
            .map_err(|error| error.to_string())?;
        io.configured(members);
        Ok(Self {
            raw,
            options,
            mistake: MISTAKES
                .iter()
                .find(|(_, name, _)| setup.variant == Some(name))
                .map(|&(mistake, ..)| mistake),
            ready_loop,
            step_down_removed: setup.option("step_down_removed"),
            sync_term_first: setup.option("sync_term_first"),
            sync_before_standing: setup.option("sync_before_standing"),
            atomic_changes: setup.option("atomic_changes"),
            forward_reads: setup.option("forward_reads"),
            report_unreachable: setup.option("report_unreachable"),
            tick_during_install: setup.option("tick_during_install"),
            await_snapshots: setup.option("await_snapshots"),
            members,
            applied,
            reads: Vec::new(),
            unsynced: None,
            applier: Applier::default(),
            offers_every_change: variety::varies(setup),
            blocked: None,
            snapshot_ages: BTreeMap::new(),
            role: Role::Follower,
            commit: Index(0),
            next_tick: now + random.between([1, tick_ms(&options)]),
            election_ticks,
            timeout_ticks: election_ticks[0],
            heard: NodeSet::EMPTY,
            random,
        })
    }

    fn step(&mut self, input: Input<Wire>, now: Time, io: &mut Io) {
        if let Input::StorageErrors(errors) = input {
            return self.raw.store().errors.set(errors);
        }
        match self.ready_loop {
            ReadyLoop::Synchronous => self.step_synchronously(input, now, io),
            ReadyLoop::Asynchronous => self.step_asynchronously(input, now, io),
        }
    }

    fn status(&self) -> Status {
        Status {
            role: self.role,
            commit: self.commit,
            deadline: self.next_tick.min(self.applier.deadline()),
        }
    }

    fn promise(message: &Wire) -> Promise {
        message.promise()
    }
}

impl Node {
    /// Passes an input to the library. The caller then has to handle the library's output.
    pub fn feed(&mut self, input: Input<Wire>, now: Time, io: &mut Io) {
        match input {
            Input::Message(_, Wire(message))
                if message.msg_type == MessageType::MsgTimeoutNow && self.must_not_stand() => {}
            Input::Message(from, Wire(message)) => {
                self.heard = self.heard.with(from);
                // Ignore errors. The library refuses replies from servers outside its
                // configuration, which is normal.
                _ = self.raw.step(*message);
            }
            Input::Request(command) => self.request(&command, io),
            Input::Reconfigure(change) => self.reconfigure(change),
            Input::Transfer(successor) if self.leads() => {
                self.raw.transfer_leader(codec::peer(successor))
            }
            Input::Timer => self.tick(now),
            _ => {}
        }
    }

    pub fn leads(&self) -> bool {
        self.raw.raft.state == StateRole::Leader
    }

    /// Whether an election must be put off, under the option `sync_before_standing`. That is so if
    /// this node's own vote is a quorum, and part of its log is not yet on disk. It would win at
    /// once, and the library would then panic. `defects.rs` shows that defect.
    fn would_lead_unsynced(&self) -> bool {
        let (raft, log) = (&self.raw.raft, &self.raw.raft.raft_log);
        self.sync_before_standing
            && !self.leads()
            && log.persisted < log.last_index()
            && self.members.has_quorum(codec::node(raft.id).into_iter().collect())
    }

    /// Whether the node must be kept from starting an election, by a tick or by a leadership transfer. The
    /// library also panics if it starts one while a received snapshot is still being written or applied.
    /// `defects.rs` shows that defect.
    fn must_not_stand(&self) -> bool {
        let is_installing = self.raw.raft.raft_log.applied < self.raw.store().base();
        self.would_lead_unsynced() || (is_installing && !self.tick_during_install)
    }

    pub fn schedule_tick(&mut self, now: Time) {
        self.next_tick = now + tick_ms(&self.options);
    }

    fn tick(&mut self, now: Time) {
        self.schedule_tick(now);
        if self.must_not_stand() {
            return;
        }
        if self.raw.raft.election_elapsed == 0 {
            self.timeout_ticks = self.random.between(self.election_ticks);
            if self.report_unreachable && self.leads() {
                let silent = self.members.all() - std::mem::take(&mut self.heard);
                let own = self.raw.raft.id;
                silent
                    .iter()
                    .map(codec::peer)
                    .filter(|&peer| peer != own)
                    .for_each(|peer| self.raw.report_unreachable(peer));
            }
        }
        self.give_up_on_snapshots();
        // The library draws its election timeout from the thread's random number generator, which
        // would make runs unrepeatable. Overwrite it with the timeout drawn from the node's seed.
        self.raw.raft.set_randomized_election_timeout(self.timeout_ticks as usize);
        self.raw.tick();
    }

    /// Reports each sent snapshot as lost once the shortest election timeout has passed.
    ///
    /// The library expects to be told whether a snapshot was delivered, but the simulated network
    /// does not say. If the snapshot did arrive, the follower's acknowledgement has already ended
    /// the library's wait, and the report has no effect.
    fn give_up_on_snapshots(&mut self) {
        self.snapshot_ages.retain(|&peer, ticks| {
            *ticks += 1;
            let is_overdue = *ticks >= self.election_ticks[0];
            if is_overdue {
                // The library ignores this if it is no longer waiting for that peer.
                self.raw.report_snapshot(peer, SnapshotStatus::Failure);
            }
            !is_overdue
        });
    }

    /// If the option `await_snapshots` is off, reports each snapshot to the library as delivered as
    /// soon as it is sent. A saved failure that does not mention the option is replayed this way.
    pub fn presume_snapshots_delivered(&mut self) {
        if !self.await_snapshots {
            for peer in std::mem::take(&mut self.snapshot_ages).into_keys() {
                self.raw.report_snapshot(peer, SnapshotStatus::Finish);
            }
        }
    }

    /// Encodes a command in as many bytes as the run gives it.
    fn padded(&self, command: &Command) -> Vec<u8> {
        let mut bytes = codec::encode(command);
        if self.options.max_bytes > 0 {
            bytes.resize(bytes.len().max(command.size(self.options.max_bytes) as usize), 0);
        }
        bytes
    }

    fn request(&mut self, command: &Command, io: &mut Io) {
        let (leader, data) = (codec::node(self.raw.raft.leader_id), self.padded(command));
        let bypasses_log =
            command.operation == Operation::Get && self.options.reads != ReadPath::Log;
        if bypasses_log && (self.leads() || (self.forward_reads && leader.is_some())) {
            // The library identifies a read by its context bytes. Add a random suffix, so that a
            // client's retry counts as a new read.
            let mut context = codec::encode(command);
            context.extend(self.random.between([0, u32::MAX]).to_le_bytes());
            self.raw.read_index(context);
        } else if !self.leads() || self.raw.propose(Vec::new(), data).is_err() {
            io.redirect(command, leader.filter(|_| !self.leads()));
        }
    }
}
