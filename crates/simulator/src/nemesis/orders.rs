//! An *order* is a planned fault, such as "isolate the leader", whose nodes are not yet chosen.
//! This file defines orders, and turns each into concrete faults when it is due, according to the
//! cluster's state at that time.

use contract::subject::{NodeId, NodeSet, ReadPath, StorageCall, Time};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::Nemesis;
use crate::cluster::Cluster;
use crate::sim::{Fault, FaultKind, Faults, Lag, Straggle, Unsynced};

/// What an order does. These are the values of `do` in a strategy file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Attack {
    /// Cut the target off from all other nodes.
    Isolate,
    /// Partition off the target, together with as many other voters as still make a minority.
    Minority,
    /// Cut the nodes into two groups at random.
    Split,
    ThreeWay,
    /// Split the other nodes into two groups that cannot reach each other. Both can reach the
    /// target.
    Bridge,
    /// Block the messages that the target sends to other nodes, but not those that it receives.
    Mute,
    /// Block the messages that other nodes send to the target, but not those that it sends.
    Deafen,
    /// Cut the link between the target and one other node.
    CutLink,
    /// Cut the link between the target and one other node, in one direction only.
    OneWayLink,
    /// Cut a random selection of links, each direction independently.
    Tangle,
    /// Isolate the target and reconnect it, several times.
    Flap,
    /// Delay some messages: those to the target, those from it, or those between any nodes.
    Delay,
    /// Deliver a late second copy of some messages.
    Repeat,
    /// Keep back some messages, or copies of them, and deliver them together when the fault ends.
    Stash,
    /// End every `Stash` fault now, so that its messages are delivered.
    Release,
    /// Deliver a late second copy of some of the clients' requests.
    RepeatRequests,
    /// End the partitions and cut links, except those of rules marked `lasting`.
    Heal,
    Crash,
    /// Crash the target, and restart it immediately.
    Restart,
    /// Crash every node at the same time, and restart them immediately.
    PowerCut,
    CrashInStep,
    WriteError,
    Pause,
    SlowDisk,
    /// Keep the target's new syncs from completing until the fault ends.
    StallDisk,
    DropReplies,
    /// Have the clients send each new get to the target first.
    MisrouteReads,
    /// Hold up some of the target's concurrent tasks, if the Raft has such tasks.
    StallTasks,
    /// Delay most steps of the node's tasks for as long as the fault lasts. A node whose only task
    /// applies entries then goes on voting and storing entries, but applies none.
    FreezeTasks,
    /// Ask the target for a membership change, if it is a leader and the world has membership
    /// changes.
    Reconfigure,
    /// Ask the leader to return to the previous configuration.
    Undo,
    /// Make a request that should change nothing: for the current configuration, or for a
    /// leadership transfer to the leader itself or to a non-voter.
    IdleOrder,
    /// Damage one of the target's synced records, if the world has `raft.corruption`.
    Corrupt,
    /// Ask the leader to transfer leadership, if the world has transfers. The successor is the
    /// target if that is another voter, and otherwise a random voter.
    Transfer,
    /// Erase the disk of a removed server, if the world has `membership.wipes`.
    Wipe,
    /// Ask the leader to remove other voters: as many as one change may.
    Shrink,
    /// Make one kind of call on the target's storage fail, if the world has `raft.storage_errors`.
    StorageErrors,
    /// Send the target a burst of puts.
    Flood,
    /// Send the target a get of each key, if gets bypass the log.
    Probe,
}

/// How an order chooses its node. If no node fits, a random member is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Target {
    /// The node whose event triggered the rule, or any member if the rule fires at random times.
    Actor,
    /// Any member except the node that triggered the rule.
    Other,
    /// The leader with the highest term, or any member if there is no leader.
    Leader,
    Follower,
    /// A member that is not a leader, and did not trigger the rule.
    Bystander,
    /// The member whose log is the least up to date.
    Laggard,
    Any,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub(super) action: Attack,
    pub(super) target: Target,
    pub(super) actor: Option<NodeId>,
    pub(super) lasts_ms: u32,
    pub(super) hold: bool,
    /// Whether to keep faults from piling up and stopping all progress. If so, a new cut ends the
    /// earlier cuts, and a new crash or pause ends the earlier ones if no quorum would be left
    /// running.
    pub(super) limits_overlap: bool,
    /// Whether the fault runs for its full length alongside other faults. It then ends no earlier
    /// fault, and no later order ends it. A later cut may still end the links of an `Attack::Tangle`.
    pub(super) lasting: bool,
}

impl Order {
    pub(super) fn new(action: Attack, target: Target, lasts_ms: u32) -> Self {
        Self {
            action,
            target,
            actor: None,
            lasts_ms,
            hold: false,
            limits_overlap: false,
            lasting: false,
        }
    }
}

impl Nemesis<'_> {
    /// Chooses the nodes for an order that is due, and starts or ends the faults that it calls for.
    pub(super) fn carry_out(
        &mut self,
        order: Order,
        now: Time,
        cluster: &Cluster,
        faults: &mut Faults,
    ) {
        let (all, hold) = (cluster.nodes, order.hold);
        let node = self.choose(order, cluster);
        let (only, others) = (NodeSet::only(node), all.without(node));
        let split = |side: NodeSet| FaultKind::Partition { groups: vec![side, all - side], hold };
        let unsynced = self
            .random
            .pick([
                Unsynced::Lost,
                Unsynced::Lost,
                Unsynced::Kept,
                Unsynced::Torn,
                Unsynced::Scattered,
            ])
            .unwrap_or(Unsynced::Lost);
        let down_ms = self.random.between([0, self.world.raft.election_ms[0]]);
        let mut until = (now + order.lasts_ms).min(self.heal_time);
        let kind = match order.action {
            Attack::Isolate => split(only),
            Attack::Minority => {
                let roster = cluster.replica(node).roster();
                let members = roster.voters();
                // Learners do not count towards a quorum, so any number of them may join the
                // minority.
                let learners = (roster.members() - members).filter(|_| self.random.percent(70));
                split(
                    only | learners
                        | self.random_subset(
                            members.without(node),
                            (members.len().saturating_sub(1) / 2).saturating_sub(1),
                        ),
                )
            }
            Attack::Split => split(self.part_of(all)),
            Attack::ThreeWay => {
                let first = self.part_of(others);
                FaultKind::Partition { groups: vec![only, first, others - first], hold }
            }
            Attack::Bridge => {
                let side = self.random_subset(others, others.len() / 2);
                FaultKind::Partition { groups: vec![side | only, all - side], hold }
            }
            Attack::Mute => FaultKind::OneWay { from: only, to: others, hold },
            Attack::Deafen => FaultKind::OneWay { from: others, to: only, hold },
            Attack::CutLink => {
                let other = self.random_subset(others, 1);
                FaultKind::Partition { groups: vec![others, all - other], hold }
            }
            Attack::OneWayLink => {
                let other = self.random_subset(others, 1);
                let (from, to) =
                    if self.random.percent(50) { (only, other) } else { (other, only) };
                FaultKind::OneWay { from, to, hold }
            }
            Attack::Tangle => {
                if !order.lasting {
                    faults.end(now, FaultKind::is_cut);
                }
                return self.tangle(all, NodeSet::EMPTY, hold, [now, until], faults);
            }
            Attack::Flap => return self.flap(node, order, now),
            Attack::Delay | Attack::Repeat | Attack::Stash => {
                self.straggle(order.action, only, all)
            }
            Attack::Release => {
                return faults.end(now, |kind| {
                    matches!(kind, FaultKind::Straggle(Straggle { lag: Lag::UntilEnd, .. }))
                });
            }
            Attack::RepeatRequests => {
                FaultKind::LateRequests { share: self.share(), longest_ms: self.longest_lag_ms() }
            }
            Attack::StallDisk => FaultKind::StallDisk { node },
            Attack::StallTasks | Attack::FreezeTasks if !self.world.stalls_tasks => return,
            Attack::FreezeTasks => {
                FaultKind::StallTasks { node, one_in: 2, longest_ms: order.lasts_ms.max(1) }
            }
            Attack::StallTasks => FaultKind::StallTasks {
                node,
                one_in: 3 << self.random.between([0, 5]),
                longest_ms: self.longest_lag_ms().div_ceil(3),
            },
            Attack::Heal => return faults.end(now, FaultKind::is_cut),
            Attack::Crash => FaultKind::Crash { node, unsynced },
            Attack::Restart => {
                until = now;
                FaultKind::Crash { node, unsynced }
            }
            Attack::PowerCut => {
                return all.iter().for_each(|node| {
                    faults.start(Fault {
                        at: now,
                        until: now,
                        kind: FaultKind::Crash { node, unsynced },
                    })
                });
            }
            Attack::CrashInStep => FaultKind::CrashInStep {
                node,
                after_effects: self.random.between([1, 8]) as u8,
                unsynced,
                down_ms,
            },
            Attack::WriteError => FaultKind::WriteError { node, down_ms },
            Attack::Pause => FaultKind::Pause {
                node,
                freeze: self.world.faults.freeze_share.happens(&mut self.random),
            },
            Attack::SlowDisk => FaultKind::SlowDisk {
                node,
                sync_ms: self.random.between(self.world.raft.election_ms) / 2,
            },
            Attack::MisrouteReads => FaultKind::MisrouteReads { node },
            Attack::DropReplies => FaultKind::DropReplies { node },
            Attack::Transfer => return start_once(self.transfer(node, cluster), now, faults),
            Attack::Undo => return start_once(self.undo(cluster), now, faults),
            Attack::IdleOrder => return start_once(self.idle_order(cluster), now, faults),
            Attack::Corrupt => {
                let record =
                    if self.random.percent(30) { 0 } else { self.random.between([0, 999]) };
                let fault =
                    self.world.raft.corruption.then_some(FaultKind::Corrupt { node, record });
                return start_once(fault, now, faults);
            }
            Attack::Wipe => return start_once(self.wipe(cluster), now, faults),
            Attack::Shrink => return start_once(self.shrink(cluster), now, faults),
            Attack::StorageErrors if !self.world.raft.storage_errors => return,
            Attack::StorageErrors => FaultKind::StorageErrors {
                node,
                call: *self.random.pick(StorageCall::VARIANTS).expect("there are some"),
                once: self.random.percent(50),
            },
            Attack::Flood => {
                let puts = 8 << self.random.between([0, 3]);
                let puts = self.random.between([puts, 2 * puts]) as u16;
                return start_once(Some(FaultKind::Flood { node, puts }), now, faults);
            }
            Attack::Probe => {
                let is_useful = self.world.raft.reads != ReadPath::Log;
                return start_once(is_useful.then_some(FaultKind::Probe { node }), now, faults);
            }
            Attack::Reconfigure => return self.reconfigure(node, now, cluster, faults),
        };
        if order.lasting {
            return faults.start_lasting(Fault { at: now, until, kind });
        }
        let stops =
            |fault: &FaultKind| matches!(fault, FaultKind::Crash { .. } | FaultKind::Pause { .. });
        if order.limits_overlap && kind.is_cut() {
            faults.end(now, FaultKind::is_cut);
        } else if order.limits_overlap && stops(&kind) && until > now {
            let running = faults
                .active()
                .filter(|fault| stops(&fault.kind) && fault.until > now)
                .fold(others - cluster.corrupted, |running, fault| running - fault.kind.targets());
            if !cluster.ledger.roster().is_quorum(running) {
                faults.end(now, stops);
            }
        }
        faults.start(Fault { at: now, until, kind });
    }

    fn choose(&mut self, order: Order, cluster: &Cluster) -> NodeId {
        let one = |node: Option<NodeId>| node.into_iter().collect::<NodeSet>();
        // Choose among the members, because a fault on a server outside the configuration tests
        // little.
        let members = cluster.ledger.roster().members() & cluster.nodes;
        let candidates = match order.target {
            Target::Actor => one(order.actor),
            Target::Other => members - one(order.actor),
            Target::Leader => one(cluster.leader()),
            Target::Follower => members - cluster.leaders,
            Target::Bystander => members - cluster.leaders - one(order.actor),
            Target::Laggard => {
                one(members.iter().min_by_key(|&node| cluster.replica(node).freshness()))
            }
            Target::Any => members,
        };
        self.random
            .pick(candidates.iter())
            .or_else(|| self.random.pick(members.iter()))
            .unwrap_or(NodeId(0))
    }

    /// Chooses `count` of `nodes` at random, or all of them if there are fewer.
    pub(super) fn random_subset(&mut self, nodes: NodeSet, count: usize) -> NodeSet {
        (0..count).fold(NodeSet::EMPTY, |chosen, _| {
            self.random.pick((nodes - chosen).iter()).map_or(chosen, |node| chosen.with(node))
        })
    }

    /// Chooses a random subset of `nodes`, with at least one node and otherwise at most half of
    /// them.
    fn part_of(&mut self, nodes: NodeSet) -> NodeSet {
        let count = self.random.between([1, (nodes.len() as u32 / 2).max(1)]);
        self.random_subset(nodes, count as usize)
    }

    /// Asks the leader `node` for a random membership change that keeps the number of voters within
    /// the world's limits. It does nothing if `node` is not a leader.
    fn reconfigure(&mut self, node: NodeId, now: Time, cluster: &Cluster, faults: &mut Faults) {
        if !self.world.changes_membership() || !cluster.leaders.contains(node) {
            return;
        }
        if self.world.reshapes() {
            return start_once(self.reshape(node, cluster), now, faults);
        }
        let members = cluster.replica(node).roster().voters();
        let [least, most] = self.world.membership.size.map(|size| size as usize);
        let addition = self
            .random
            .pick((cluster.eligible_after(cluster.replica(node).roster()) - members).iter())
            .filter(|_| members.len() < most)
            .map(|server| FaultKind::Add { node, server });
        let removal = self
            .random
            .pick(members.iter())
            .filter(|_| members.len() > least)
            .map(|server| FaultKind::Remove { node, server });
        start_once(self.random.pick(addition.into_iter().chain(removal)), now, faults);
    }
}

/// If `kind` is given, starts it as a fault that begins and ends at `now`.
fn start_once(kind: Option<FaultKind>, now: Time, faults: &mut Faults) {
    kind.into_iter().for_each(|kind| faults.start(Fault { at: now, until: now, kind }));
}
