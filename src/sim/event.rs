//! The events of a run, and where each goes when it is due.

use super::{Note, Simulation, Situation};
use crate::subject::{
    Change, ClientId, Command, Input, NodeId, Operation, ReadPath, Reply, Subject, Time,
};

pub(super) enum Event<M> {
    Message {
        from: NodeId,
        to: NodeId,
        message: M,
    },
    Request(NodeId, Command),
    Reconfigure(NodeId, Change),
    /// A node's alarm, set for this local time.
    Timer(NodeId, Time),
    /// A sync that a node began in this life has completed.
    Synced(NodeId, u32),
    Restart(NodeId),
    Reply {
        from: NodeId,
        to: ClientId,
        sequence: u32,
        reply: Reply,
    },
    ClientTimer(ClientId, u32),
    Poll(u32),
}

impl<S: Subject> Simulation<'_, '_, S> {
    #[inline(always)]
    pub(super) fn handle(&mut self, event: Event<S::Message>) {
        match event {
            Event::Message { from, to, message }
                if self.weather.blocked[from.slot()].contains(to) =>
            {
                self.tell(|| Note::Blocked { from, to, message: &message });
                if !self.weather.severed[from.slot()].contains(to) {
                    self.held.push((from, to, message));
                }
            }
            Event::Message { to: id, .. }
            | Event::Request(id, _)
            | Event::Reconfigure(id, _)
            | Event::Timer(id, _)
            | Event::Synced(id, _) => {
                let host = &mut self.hosts[id.slot()];
                if host.node.is_none() {
                } else if self.weather.paused.contains(id) {
                    host.inbox.push(event);
                } else {
                    self.hand_over(id, event);
                }
            }
            Event::Poll(sequence) => self.on_poll(sequence),
            Event::Restart(id) => self.start_if_allowed(id),
            Event::Reply { from, to, sequence, reply } => self.on_reply(from, to, sequence, reply),
            Event::ClientTimer(id, timer) => self.on_client_timer(id, timer),
        }
    }

    /// Gives a running node an event that has reached it.
    #[inline(always)]
    pub(super) fn hand_over(&mut self, id: NodeId, event: Event<S::Message>) {
        let input = match event {
            Event::Message { from, to, message } => {
                self.tell(|| Note::Delivered { from, to, message: &message });
                Input::Message(from, message)
            }
            Event::Request(_, command) => {
                self.oracle.traffic.count_request();
                self.survey_read(id, &command);
                self.tell(|| Note::Requested(id, command));
                Input::Request(command)
            }
            Event::Reconfigure(_, change) => {
                self.oracle.traffic.count_request();
                Input::Reconfigure(change)
            }
            Event::Timer(_, alarm) => return self.on_timer(id, alarm),
            Event::Synced(_, life) if life == self.hosts[id.slot()].life => {
                return self.on_synced(id);
            }
            _ => return,
        };
        self.step(id, input);
    }

    fn survey_read(&mut self, id: NodeId, command: &Command) {
        if command.operation == Operation::Get && self.oracle.leaders.contains(id) {
            let local = self.hosts[id.slot()].clock.read(self.queue.now());
            self.situations.note(Situation::ReadOutsideLog, self.world.raft.reads != ReadPath::Log);
            self.situations
                .note(Situation::ReadUnderLease, local < self.oracle.replica(id).lease_until);
            self.situations.note(Situation::ReadAtStaleLeader, self.oracle.leader() != Some(id));
        }
    }
}
