//! Links that behave like TCP connections, for a Raft that assumes ordered delivery.
//!
//! Each direction between two nodes is a connection, which delivers messages once and in order
//! until it breaks. A lost message, a partition that drops messages, or a crash of the recipient
//! breaks it. Whatever the sender sends is then lost, until it notices the break and reconnects.

use std::collections::VecDeque;

use contract::subject::{NodeId, Time};

use super::Simulation;
use super::event::{Envelope, Event};
use super::log::{Arrival, Logged};
use super::network::lane;
use crate::cluster::PerNode;

pub(super) struct Connections {
    /// Every connection, indexed by sender and then by recipient.
    all: PerNode<PerNode<Connection>>,
    /// Whether a sender is told when its connection has broken.
    hears_breaks: bool,
}

#[derive(Default)]
struct Connection {
    in_flight: VecDeque<InFlight>,
    is_broken: bool,
}

struct InFlight {
    envelope: Envelope,
    due: Time,
    /// A fault has already delayed this message, so no fault delays it again.
    has_straggled: bool,
}

impl Connections {
    pub(super) fn new(hears_breaks: bool) -> Self {
        Self { all: PerNode::default(), hears_breaks }
    }
}

impl Simulation<'_> {
    fn connection(&mut self, from: NodeId, to: NodeId) -> &mut Connection {
        &mut self.connections.as_mut().expect("links are ordered").all[from][to]
    }

    #[cold]
    pub(super) fn send_in_order(&mut self, envelope: Envelope) {
        let Envelope { from, to, message, .. } = envelope;
        if !self.referee.cluster.exists(to) || self.connection(from, to).is_broken {
            return self.driver.messages().discard(message);
        }
        let Some((delay, _)) = self.network.carry(from, to) else {
            self.driver.messages().discard(message);
            return self.break_connection(from, to);
        };
        let due = self.queue.now() + delay;
        self.connection(from, to).in_flight.push_back(InFlight {
            envelope,
            due,
            has_straggled: false,
        });
        self.queue.push(delay, lane(from, to), Event::Arrival(from, to));
    }

    /// Delivers, in order, the messages that are due on this connection. A message that is not yet
    /// due, or that a fault holds back, also holds back all those behind it.
    #[cold]
    pub(super) fn on_arrival(&mut self, from: NodeId, to: NodeId) {
        let now = self.queue.now();
        while let Some(next) =
            self.connection(from, to).in_flight.pop_front_if(|next| next.due <= now)
        {
            let Envelope { message, sent, .. } = next.envelope;
            let is_cut = self.in_force.blocked[from].contains(to);
            if is_cut {
                self.log_message(message, |text| Logged::Blocked(to, Arrival { from, sent, text }));
            }
            if self.in_force.severed[from].contains(to) || !self.hosts[to].is_running {
                self.driver.messages().discard(message);
                return self.drop_connection(from, to);
            } else if is_cut {
                return self.connection(from, to).in_flight.push_front(next);
            } else if !next.has_straggled
                && let Some(delay) =
                    self.stragglers.lag_on_connection(&self.in_force, from, to, now)
            {
                let late = InFlight { due: now + delay, has_straggled: true, ..next };
                self.connection(from, to).in_flight.push_front(late);
                return self.queue.push(delay, lane(from, to), Event::Arrival(from, to));
            }
            self.tell_node(to, Event::Message(next.envelope));
        }
    }

    /// Breaks a connection, and discards every message that is in flight on it.
    fn drop_connection(&mut self, from: NodeId, to: NodeId) {
        for lost in std::mem::take(&mut self.connection(from, to).in_flight) {
            self.driver.messages().discard(lost.envelope.message);
        }
        self.break_connection(from, to);
    }

    fn break_connection(&mut self, from: NodeId, to: NodeId) {
        if self.hosts[from].is_running
            && !std::mem::replace(&mut self.connection(from, to).is_broken, true)
        {
            let delay = self.network.link(from, to).delay();
            self.queue.push(delay, lane(from, to), Event::Reconnect(from, to));
        }
    }

    /// Replaces a broken connection with a new one. Returns whether the sender must be told of the
    /// break.
    pub(super) fn reconnect(&mut self, from: NodeId, to: NodeId) -> bool {
        std::mem::take(&mut self.connection(from, to).is_broken)
            && self.connections.as_ref().is_some_and(|connections| connections.hears_breaks)
    }

    /// Breaks every connection to a node that is stopping. Its outgoing connections are marked as
    /// working, because the node opens new ones when it restarts.
    pub(super) fn break_connections_to(&mut self, node: NodeId) {
        if self.connections.is_some() {
            for peer in self.referee.cluster.nodes.iter() {
                self.drop_connection(peer, node);
                self.connection(node, peer).is_broken = false;
            }
        }
    }

    /// Schedules another attempt at delivery on each connection that has messages in flight. It is
    /// called when the set of cut links changes, since a message that was held may now pass.
    pub(super) fn release_connections(&mut self) {
        let nodes = self.referee.cluster.nodes;
        for (from, to) in nodes.iter().flat_map(|from| nodes.iter().map(move |to| (from, to))) {
            if self.connections.is_some() && !self.connection(from, to).in_flight.is_empty() {
                let delay = self.network.link(from, to).delay();
                self.queue.push(delay, lane(from, to), Event::Arrival(from, to));
            }
        }
    }
}
