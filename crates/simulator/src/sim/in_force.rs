//! Applies faults to the simulation when they start, and undoes them when they end.

use contract::subject::{Change, NodeId, NodeSet, StorageErrors, Time};

use super::fault::{Fault, FaultKind, Straggle, Unsynced};
use super::host::Trap;
use super::log::Logged;
use super::meetings::Disruption;
use super::network::lane;
use super::{Chance, Event, Simulation, Situation};
use crate::cluster::{Moment, PerNode};

/// The combined effect of all the faults that are now in force.
#[derive(Default)]
pub(super) struct InForce {
    /// For each sender, the nodes that it cannot reach.
    pub(super) blocked: PerNode<NodeSet>,
    /// The part of `blocked` in which messages are lost, and not held until the link returns.
    pub(super) severed: PerNode<NodeSet>,
    pub(super) crashed: NodeSet,
    pub(super) paused: NodeSet,
    frozen: NodeSet,
    /// Nodes whose replies to clients are lost.
    pub(super) mute: NodeSet,
    /// The node to which clients send each new get.
    pub(super) reads_go_to: Option<NodeId>,
    pub(super) sync_ms: PerNode<u32>,
    /// For each node, `[one_in, longest_ms]` of the fault that stalls its tasks, or zeros if there
    /// is none.
    pub(super) stalls: PerNode<[u32; 2]>,
    pub(super) storage_errors: PerNode<StorageErrors>,
    /// The faults that delay or repeat messages, each with its position in `Faults::all`.
    pub(super) straggles: Vec<(usize, Straggle)>,
    /// The fraction of clients' requests that arrive a second time, and the longest delay of the
    /// copy in milliseconds.
    pub(super) late_requests: Option<(Chance, u32)>,
}

impl InForce {
    fn add(&mut self, place: usize, fault: &FaultKind, nodes: NodeSet) {
        match *fault {
            FaultKind::Partition { hold, .. } | FaultKind::OneWay { hold, .. } => {
                for sender in nodes.iter() {
                    let blocked = fault.blocks(sender, nodes);
                    self.blocked[sender] = self.blocked[sender] | blocked;
                    if !hold {
                        self.severed[sender] = self.severed[sender] | blocked;
                    }
                }
            }
            FaultKind::Crash { node, .. } => self.crashed = self.crashed.with(node),
            FaultKind::Pause { node, freeze } => {
                self.paused = self.paused.with(node);
                if freeze {
                    self.frozen = self.frozen.with(node);
                }
            }
            FaultKind::SlowDisk { node, sync_ms } => self.sync_ms[node] = sync_ms,
            FaultKind::StallDisk { node } => self.sync_ms[node] = self.sync_ms[node].max(1),
            FaultKind::StallTasks { node, one_in, longest_ms } => {
                self.stalls[node] = [one_in, longest_ms]
            }
            FaultKind::Straggle(straggle) => self.straggles.push((place, straggle)),
            FaultKind::LateRequests { share, longest_ms } => {
                self.late_requests = Some((share, longest_ms))
            }
            FaultKind::MisrouteReads { node } => self.reads_go_to = Some(node),
            FaultKind::DropReplies { node } => self.mute = self.mute.with(node),
            FaultKind::StorageErrors { node, call, once } => {
                self.storage_errors[node].add(call, once)
            }
            FaultKind::LoseDisk { .. }
            | FaultKind::Flood { .. }
            | FaultKind::Probe { .. }
            | FaultKind::CrashInStep { .. }
            | FaultKind::WriteError { .. }
            | FaultKind::Reshape { .. }
            | FaultKind::Transfer { .. }
            | FaultKind::Wipe { .. }
            | FaultKind::Corrupt { .. }
            | FaultKind::Add { .. }
            | FaultKind::Remove { .. } => {}
        }
    }
}

impl Simulation<'_> {
    /// Lets the fault source start and end faults, and then updates the links, clocks and nodes to
    /// match the faults that are in force.
    ///
    /// A call at a time when no fault starts or ends changes nothing. That matters because a replay
    /// is woken less often than the nemesis that first chose the faults, and must give the same
    /// run.
    pub(super) fn update_faults(&mut self) {
        let now = self.queue.now();
        let known = self.faults.all.len();
        self.source.wake(now, &self.referee.cluster, &mut self.faults);
        let (faults, active) = (&self.faults.all, &mut self.faults.active);
        let was_active = active.len();
        active.retain(|&place| faults[place].until > now);
        if faults.len() == known && active.len() == was_active {
            return;
        }
        self.faults.earliest_end = self.faults.active().map(|fault| fault.until).min();

        let before = std::mem::take(&mut self.in_force);
        for &place in &self.faults.active {
            self.in_force.add(place, &self.faults.all[place].kind, self.referee.cluster.nodes);
        }
        self.situations.survey_leaders(&self.referee.cluster, &self.in_force);
        self.situations.note(Situation::ClockFrozen, !self.in_force.frozen.is_empty());
        for id in
            ((before.frozen | self.in_force.frozen) - (before.frozen & self.in_force.frozen)).iter()
        {
            self.hosts[id].clock.set_stopped(self.in_force.frozen.contains(id), now);
        }
        if before.blocked != self.in_force.blocked {
            self.release_held_messages();
            self.release_connections();
        }
        let released = self.stragglers.release(&self.in_force, &mut self.queue);
        self.situations.note(Situation::StashReleased, released);
        self.report_conditions(before.paused - self.in_force.paused);
        let mut to_start = before.crashed;
        for place in known..self.faults.all.len() {
            let fault = self.faults.all[place].clone();
            self.log(|| Logged::Fault(place));
            let is_working =
                !self.referee.cluster.moments.seen.is_disjoint(Moment::Elected | Moment::Answered);
            self.situations.note(Situation::FaultAfterFirstElection, is_working);
            if fault.kind.is_cut() {
                self.note_disruption(Disruption::Partition);
            }
            self.apply_at_start(&fault);
            if let FaultKind::Crash { node, .. } = fault.kind {
                to_start = to_start.with(node);
            }
        }
        for id in (to_start | before.paused).iter() {
            self.start_if_allowed(id);
        }
        for id in (before.paused - self.in_force.paused).iter() {
            self.empty_inbox(id);
        }
        if self.world.raft.storage_errors {
            let is_changed = |id| before.storage_errors[id] != self.in_force.storage_errors[id];
            for id in self.referee.cluster.nodes.filter(is_changed).iter() {
                self.tell_node(id, Event::StorageErrors(id));
            }
        }
        if self.world.stalls_tasks {
            for id in self
                .referee
                .cluster
                .nodes
                .filter(|id| before.stalls[id] != self.in_force.stalls[id])
                .iter()
            {
                self.tell_node(id, Event::Stall(id));
            }
        }
    }

    /// Tells the checks which links are cut, which nodes have just resumed from a pause, and from
    /// what time the network will be steady enough for them to expect prompt progress.
    pub(super) fn report_conditions(&mut self, resumed: NodeSet) {
        let (now, world) = (self.queue.now(), self.world);
        let is_for_good = |fault: &Fault| {
            fault.until == Time::NEVER
                && (fault.kind.is_cut() || matches!(fault.kind, FaultKind::Crash { .. }))
        };
        let is_steady = world.healing.is_calm()
            && now >= world.heal_time()
            && world.is_timely()
            && self.faults.active().all(is_for_good);
        let disks_idle = self
            .referee
            .cluster
            .nodes
            .iter()
            .map(|node| self.hosts[node].disk_busy_until)
            .fold(now, Time::max);
        self.referee.cluster.unsettle();
        let conditions = &mut self.referee.cluster.conditions;
        conditions.blocked = self.in_force.blocked;
        resumed.iter().for_each(|node| conditions.resumed[node] = now);
        conditions.steady_from =
            if is_steady { disks_idle + world.settling_ms() } else { Time::NEVER };
    }

    pub(super) fn start_if_allowed(&mut self, id: NodeId) {
        let host = &self.hosts[id];
        if !host.is_running
            && host.restart_at <= self.queue.now()
            && !(self.in_force.crashed | self.in_force.paused).contains(id)
        {
            self.boot(id);
            if self.in_force.stalls[id] != [0, 0] {
                self.tell_node(id, Event::Stall(id));
            }
        }
    }

    /// Does what a fault does once, when it starts, such as killing a node. The effects that last
    /// for the length of a fault are in `InForce`.
    fn apply_at_start(&mut self, fault: &Fault) {
        let until = fault.until;
        match fault.kind {
            FaultKind::Crash { node, unsynced } => self.kill(node, unsynced),
            FaultKind::CrashInStep { node, after_effects, unsynced, down_ms } => {
                self.hosts[node].trap =
                    Some(Trap { after_effects: Some(after_effects), unsynced, down_ms, until });
            }
            FaultKind::WriteError { node, down_ms } => {
                self.hosts[node].trap =
                    Some(Trap { after_effects: None, unsynced: Unsynced::Torn, down_ms, until });
            }
            FaultKind::StallDisk { node } => {
                self.hosts[node].stall_disk(until.min(self.world.heal_time()))
            }
            FaultKind::Reshape { node, voters, learners } => {
                self.reconfigure(node, Change::To { voters, learners })
            }
            FaultKind::Transfer { node, server } => {
                self.tell_node(node, Event::Transfer(node, server))
            }
            FaultKind::Wipe { node } => self.wipe(node),
            FaultKind::Flood { node, puts } => {
                self.extra_clients.flood(node, puts, self.world, &mut self.queue)
            }
            FaultKind::Probe { node } => {
                self.extra_clients.probe(node, self.world, &mut self.queue)
            }
            FaultKind::Corrupt { node, record } => self.corrupt(node, record),
            FaultKind::Add { node, server } => self.reconfigure(node, Change::Add(server)),
            FaultKind::Remove { node, server } => self.reconfigure(node, Change::Remove(server)),
            _ => {}
        }
    }

    fn reconfigure(&mut self, node: NodeId, change: Change) {
        let pending =
            self.referee.cluster.replica(node).roster() != self.referee.cluster.ledger.roster();
        self.situations.note(Situation::ChangeWhilePending, pending);
        self.situations.note(Situation::LeaderRemoved, change == Change::Remove(node));
        self.tell_node(node, Event::Reconfigure(node, change));
    }

    fn release_held_messages(&mut self) {
        let blocked = self.in_force.blocked;
        for envelope in self
            .stragglers
            .held
            .extract_if(.., |envelope| !blocked[envelope.from].contains(envelope.to))
        {
            self.situations.note(Situation::HeldMessageReleased, true);
            let delay = self.network.link(envelope.from, envelope.to).delay();
            self.queue.push(delay, lane(envelope.from, envelope.to), Event::Message(envelope));
        }
    }
}
