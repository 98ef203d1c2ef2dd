//! Chooses each step of a random walk through the model's states.
//!
//! A uniform choice among the possible actions would crash nodes and drop messages so often that
//! little is ever committed. So each walk chooses its own random weights for the kinds of action.
//! It also "starves" some nodes for a while: messages between those nodes and the others are rarely
//! delivered, as in a partition.

use fastrand::Rng;
use raft_mutants::subject::{NodeId, NodeSet};
use stateright::Chooser;
use stateright::actor::{Envelope, Id, Network};

use crate::actors::{Alarm, Packet};
use crate::common::pick;
use crate::model::{Action, Cluster, World};

/// The weight of delivering a message. The weights of all other actions are relative to this.
const DELIVER: u32 = 1000;

#[derive(Clone)]
pub struct Weighted;

pub struct Weights {
    random: Rng,
    drop: u32,
    election: u32,
    crash: u32,
    recover: u32,
    /// The average number of steps before a new set of nodes is chosen as `starved`. Messages
    /// between those nodes and the others are rarely delivered.
    period: u32,
    starved: NodeSet,
    /// The message that was just delivered, if the network is a duplicating one. Such a network
    /// keeps each delivered message, and may deliver it again.
    delivered: Option<Envelope<Packet>>,
}

impl Chooser<Cluster> for Weighted {
    type State = Weights;

    fn new_state(&self, seed: u64) -> Weights {
        let mut random = Rng::with_seed(seed);
        Weights {
            drop: pick(&mut random, &[0, 20, 150]),
            election: pick(&mut random, &[10, 30, 100]),
            crash: pick(&mut random, &[0, 5, 30]),
            recover: pick(&mut random, &[100, 1000]),
            period: pick(&mut random, &[20, 60, 200]),
            starved: NodeSet::EMPTY,
            delivered: None,
            random,
        }
    }

    fn choose_initial_state(&self, _: &mut Weights, _: &[World]) -> usize {
        0
    }

    fn choose_action(&self, weights: &mut Weights, world: &World, actions: &[Action]) -> usize {
        // A duplicating network would deliver each message again and again. So 7 times in 8, drop
        // the message that was just delivered.
        if let Some(delivered) = weights.delivered.take().map(Action::Drop)
            && weights.random.u8(..8) > 0
            && let Some(place) = actions.iter().position(|action| *action == delivered)
        {
            return place;
        }
        if weights.random.u32(..weights.period) == 0 {
            let any = NodeId(weights.random.u8(..5));
            let choices = [None, Some(any), world.properties.leader()];
            let first = pick(&mut weights.random, &choices);
            let second = NodeId(weights.random.u8(..10));
            weights.starved = first.into_iter().flat_map(|first| [first, second]).collect();
        }
        let sums = actions.iter().scan(0, |sum, action| {
            *sum += weights.of(action, world);
            Some(*sum)
        });
        let sums: Vec<_> = sums.collect();
        let ticket = weights.random.u32(..sums[sums.len() - 1]);
        let place = sums.partition_point(|&sum| sum <= ticket);
        if let (Action::Deliver { src, dst, msg }, Network::UnorderedDuplicating(..)) =
            (&actions[place], &world.actors.network)
        {
            weights.delivered = Some(Envelope { src: *src, dst: *dst, msg: msg.clone() });
        }
        place
    }
}

impl Weights {
    fn of(&self, action: &Action, world: &World) -> u32 {
        let node = |id: &Id| NodeId(usize::from(*id) as u8);
        let leads = |id| world.properties.leader() == Some(node(id));
        match action {
            Action::Deliver { dst, .. } if world.actors.crashed[usize::from(*dst)] => 0,
            Action::Deliver { src, dst, msg: Packet::Peer(_) }
                if self.starved.contains(node(src)) != self.starved.contains(node(dst)) =>
            {
                DELIVER / 200
            }
            Action::Deliver { .. } | Action::Timeout(_, Alarm::Disk) => DELIVER,
            Action::Drop(_) => self.drop,
            Action::Timeout(id, Alarm::Raft) if leads(id) => 100,
            Action::Timeout(_, Alarm::Raft) => self.election,
            Action::Timeout(_, Alarm::Retry) => 100,
            Action::Timeout(id, Alarm::Operator(_)) if leads(id) => 17,
            Action::Crash(_) => self.crash,
            Action::Recover(_) => self.recover,
            _ => 1,
        }
    }
}
