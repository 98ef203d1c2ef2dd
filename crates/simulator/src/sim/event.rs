//! The events that wait in the simulator's queue, and the handling of each when its time comes.

use contract::harness::{Handle, Reply};
use contract::subject::{
    Change, ClientId, Command, Input, Level, NodeId, Operation, Promise, ReadPath, Term, Time,
};

use super::log::{Arrival, Logged, Prompt};
use super::{Outside, Simulation, Situation, extra_clients};
use crate::cluster::Stimulus;

/// A message in flight between two nodes, with what the simulator knows about it.
#[derive(Clone, Copy)]
pub(super) struct Envelope {
    pub(super) from: NodeId,
    pub(super) to: NodeId,
    pub(super) message: Handle,
    /// What the message binds its sender to: a term, a vote or an acknowledged entry.
    pub(super) promise: Promise,
    pub(super) sent: Time,
    /// The message was sent in a step caused by the sender's timer, as a heartbeat is.
    pub(super) sent_on_timer: bool,
    /// A fault made this message by copying another.
    pub(super) is_copy: bool,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Event {
    Message(Envelope),
    /// A message that a fault has already delayed, and that is therefore not delayed again.
    Straggler(Envelope),
    /// A message is due on the ordered connection from the first node to the second.
    Arrival(NodeId, NodeId),
    /// The first node notices that its connection to the second has broken.
    Reconnect(NodeId, NodeId),
    Request(NodeId, Command),
    Reconfigure(NodeId, Change),
    /// The first node is asked to transfer leadership to the second.
    Transfer(NodeId, NodeId),
    /// A node's timer fires. The time is the deadline for which it was set, on the node's own
    /// clock.
    Timer(NodeId, Time),
    /// A sync has completed. The number is the node's count of starts (`Host::life`) when it began
    /// the sync, so that a sync from before a restart can be ignored.
    Synced(NodeId, u32),
    Restart(NodeId),
    /// A fault that holds up some of the node's internal tasks has begun, changed or ended.
    Stall(NodeId),
    /// The calls that fail on the node's storage have changed.
    StorageErrors(NodeId),
    Reply {
        from: NodeId,
        to: ClientId,
        sequence: u32,
        reply: Reply,
    },
    ClientTimer(ClientId, u32),
    /// The polling client, which never waits for answers, sends its read with this sequence number.
    Poll(u32),
    OperatorTimer,
    HandoverTimer,
}

impl Simulation<'_> {
    pub(super) fn handle(&mut self, event: &Event) {
        match *event {
            Event::Message(ref envelope) => {
                if (self.in_force.straggles.is_empty() || !self.delay_or_copy(*envelope))
                    && self.gets_through(envelope, event)
                {
                    self.deliver(envelope);
                }
            }
            Event::Straggler(envelope) => {
                if self.gets_through(&envelope, &Event::Message(envelope)) {
                    self.situations.note(Situation::StragglerDelivered, true);
                    self.dispatch_to_node(&Event::Message(envelope));
                }
            }
            Event::Arrival(from, to) => self.on_arrival(from, to),

            Event::Request(id, _)
            | Event::Reconfigure(id, _)
            | Event::Transfer(id, _)
            | Event::Reconnect(id, _)
            | Event::Stall(id)
            | Event::StorageErrors(id)
            | Event::Timer(id, _)
            | Event::Synced(id, _) => {
                if self.reaches(id, event) {
                    self.dispatch_to_node(event);
                }
            }

            Event::Restart(id) => self.start_if_allowed(id),
            _ => self.handle_outside(event),
        }
    }

    /// Handles an event of a client or of the operator.
    fn handle_outside(&mut self, event: &Event) {
        let working = self.working_nodes();
        let Self { world, referee, queue, situations, clients, operator, .. } = self;
        let outside = Outside { world, cluster: &referee.cluster, queue, situations };
        match *event {
            Event::HandoverTimer => operator.ask_for_transfer(outside, working),
            Event::OperatorTimer => operator.ask_for_change(outside, working),
            Event::Poll(sequence) => extra_clients::poll(outside, sequence),
            Event::ClientTimer(id, timer) => {
                let now = outside.queue.now();
                clients.on_timer(outside, id, timer, self.in_force.reads_go_to, || {
                    self.stragglers.request_lag(&self.in_force, now)
                });
            }
            Event::Reply { from, to, sequence, reply } => {
                if let Some(command) = clients.on_reply(outside, from, to, sequence, reply) {
                    self.log(|| Logged::Answered(command));
                }
            }
            _ => unreachable!("`handle` deals with the events of nodes"),
        }
    }

    /// Returns whether the node can handle the event now. If it cannot, the event is dealt with
    /// here: a stopped node loses it, and a node that is paused or blocked on a sync keeps it in
    /// its inbox. A blocked node that is not paused still handles the completion of a sync.
    pub(super) fn reaches(&mut self, id: NodeId, event: &Event) -> bool {
        let host = &mut self.hosts[id];
        if !host.is_running {
            self.discard(event);
        } else if (self.in_force.paused | self.blocked_on_sync).contains(id)
            && (self.in_force.paused.contains(id) || !matches!(event, Event::Synced(..)))
        {
            host.inbox.push(*event);
        } else {
            return true;
        }
        false
    }

    /// Gives a node the events that arrived while it was paused or blocked on a sync.
    pub(super) fn empty_inbox(&mut self, id: NodeId) {
        for event in std::mem::take(&mut self.hosts[id].inbox) {
            self.tell_node(id, event);
        }
    }

    pub(super) fn tell_node(&mut self, id: NodeId, event: Event) {
        if self.reaches(id, &event) {
            self.dispatch_to_node(&event);
        }
    }

    pub(super) fn discard(&mut self, event: &Event) {
        if let Event::Message(Envelope { message, .. }) = *event {
            self.driver.messages().discard(message);
        }
    }

    /// Returns whether a message can be delivered now: its link is not cut, and its recipient can
    /// handle it. Otherwise the message is dropped, or kept for later.
    #[inline(always)]
    fn gets_through(&mut self, envelope: &Envelope, event: &Event) -> bool {
        if self.in_force.blocked[envelope.from].contains(envelope.to) {
            self.block(*envelope);
            return false;
        }
        self.reaches(envelope.to, event)
    }

    fn block(&mut self, envelope: Envelope) {
        let Envelope { from, to, message, sent, .. } = envelope;
        self.log_message(message, |text| Logged::Blocked(to, Arrival { from, sent, text }));
        if self.in_force.severed[from].contains(to) {
            self.driver.messages().discard(message);
        } else {
            self.stragglers.held.push(envelope);
        }
    }

    #[inline(always)]
    fn deliver(&mut self, envelope: &Envelope) {
        let Envelope { from, to, message, sent, .. } = *envelope;
        if self.situations.recent.wipe.is_some() && self.is_stale_after_wipe(envelope) {
            return self.driver.messages().discard(message);
        }
        self.log_message(message, |text| {
            Logged::Prompted(to, Prompt::Message(Arrival { from, sent, text }))
        });
        self.referee.cluster.delivered(from, to, sent);
        let term = self.referee.cluster.replica(to).term;
        self.referee.cluster.stimulus = Stimulus::Message(from, envelope.promise);
        self.step(to, Input::Message(from, message));
        self.referee.cluster.stimulus = Stimulus::Outside;
        if self.blocked_on_sync.contains(to) {
            self.hosts[to].unfinished.message = Some((*envelope, term));
        } else {
            self.note_handled(envelope, term);
        }
    }

    /// Tells the checks that the recipient has finished handling a message. `term` is the
    /// recipient's term before the message arrived.
    #[inline(always)]
    pub(super) fn note_handled(&mut self, envelope: &Envelope, term: Term) {
        let Envelope { from, to, promise, sent_on_timer, .. } = *envelope;
        if self.hosts[to].is_running {
            if self.referee.cluster.notice_handover(to, term, promise) {
                self.referee.handed_over(to, |node| self.hosts[node].clock.read(self.queue.now()));
            }
            self.referee.handled(to, from, promise, sent_on_timer);
        }
    }

    /// Whether a message must be dropped because its sender or recipient has had its disk wiped
    /// since it was sent.
    ///
    /// A wiped server starts again from term 0, and passes through its old terms. It could mistake
    /// a reply or a vote from before the wipe for an answer to a new request, and no Raft survives
    /// that. So every earlier message to it is dropped, and so is every earlier message from it
    /// that may be a vote or a RequestVote.
    fn is_stale_after_wipe(&self, envelope: &Envelope) -> bool {
        let predates = |node: NodeId| Some(envelope.sent) <= self.hosts[node].wiped_at;
        let may_be_a_vote = match envelope.promise {
            Promise::None => self.referee.cluster.level != Level::Full,
            promise => matches!(promise, Promise::Vote(..)),
        };
        predates(envelope.to) || (predates(envelope.from) && may_be_a_vote)
    }

    /// Turns an event into an input, and steps the node with it. The caller has made sure that the
    /// node can handle it now. Events that no longer apply, such as cancelled timers, are ignored.
    #[inline(never)]
    pub(super) fn dispatch_to_node(&mut self, event: &Event) {
        let (id, input) = match *event {
            Event::Message(ref envelope) => return self.deliver(envelope),
            Event::Request(id, command) => {
                self.referee.requested(id, &command, self.hosts[id].clock.read(self.queue.now()));
                self.survey_read(id, &command);
                self.log(|| Logged::Prompted(id, Prompt::Request(command)));
                (id, Input::Request(command))
            }
            Event::Stall(id) => {
                let [one_in, longest_ms] = self.in_force.stalls[id];
                // While a node's tasks may stall, the checks treat it as paused, and expect nothing
                // of it in any given time.
                self.referee.cluster.conditions.resumed[id] =
                    if one_in > 0 { Time::NEVER } else { self.queue.now() };
                self.log(|| Logged::Prompted(id, Prompt::Stall(one_in > 0)));
                (id, Input::Stall { one_in, longest_ms })
            }
            Event::StorageErrors(id) => {
                let errors = self.in_force.storage_errors[id];
                self.hosts[id].has_had_errors |= !errors.is_empty();
                self.log(|| Logged::Prompted(id, Prompt::StorageErrors(!errors.is_empty())));
                (id, Input::StorageErrors(errors))
            }
            Event::Reconnect(id, peer) if self.reconnect(id, peer) => {
                self.log(|| Logged::Prompted(id, Prompt::Disconnected(peer)));
                (id, Input::Disconnected(peer))
            }
            Event::Reconfigure(id, change) if self.is_allowed(id, change) => {
                self.referee.asked(id, change);
                self.log(|| Logged::Prompted(id, Prompt::Change(change)));
                (id, Input::Reconfigure(change))
            }
            Event::Transfer(id, successor) => {
                self.referee.asked_to_hand_over(id, successor);
                self.situations.recent.transfer = Some(self.queue.now());
                self.log(|| Logged::Prompted(id, Prompt::Transfer(successor)));
                (id, Input::Transfer(successor))
            }
            Event::Timer(id, alarm) if self.on_alarm(id, alarm) => {
                self.log(|| Logged::Prompted(id, Prompt::Timer));
                (id, Input::Timer)
            }
            Event::Synced(id, life) if life == self.hosts[id].life => {
                self.finish_sync(id);
                self.log(|| Logged::Prompted(id, Prompt::Synced));
                if self.blocked_on_sync.contains(id) {
                    return self.unblock(id);
                }
                (id, Input::Synced)
            }
            _ => return,
        };
        self.referee.cluster.stimulus = match input {
            Input::Timer => Stimulus::Timer,
            Input::Synced => Stimulus::Sync,
            _ => Stimulus::Outside,
        };
        self.step(id, input);
        self.referee.cluster.stimulus = Stimulus::Outside;
    }

    /// Whether the change would leave only servers that may be members. Some Rafts assume that a
    /// removed server is never added again.
    fn is_allowed(&self, id: NodeId, change: Change) -> bool {
        let (cluster, roster) = (&self.referee.cluster, self.referee.cluster.replica(id).roster());
        ((roster.after(change).members() & cluster.nodes) - cluster.eligible_after(roster))
            .is_empty()
    }

    fn survey_read(&mut self, id: NodeId, command: &Command) {
        if command.operation == Operation::Get
            && self.world.reads_at_followers()
            && !self.referee.cluster.leaders.contains(id)
        {
            self.situations.recent.follower_read = Some(self.queue.now());
        }
        if command.operation == Operation::Get && self.referee.cluster.leaders.contains(id) {
            let local = self.hosts[id].clock.read(self.queue.now());
            self.situations.note(Situation::ReadOutsideLog, self.world.raft.reads != ReadPath::Log);
            self.situations.note(
                Situation::ReadUnderLease,
                local < self.referee.cluster.replica(id).lease_until,
            );
            self.situations
                .note(Situation::ReadAtStaleLeader, self.referee.cluster.leader() != Some(id));
        }
    }
}
