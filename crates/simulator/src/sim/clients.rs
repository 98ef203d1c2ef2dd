//! The simulated clients of the replicated key-value store.
//!
//! Each client has at most one request open, and retries it until it is answered. Requests and
//! answers go into the run's history, which is later checked for linearizability.

use contract::harness::Reply;
use contract::subject::{
    Answer, ClientId, Command, Index, Key, NodeId, Operation, Random, Time, Value,
};

use super::network::Link;
use super::queue::Queue;
use super::world::World;
use super::{Event, Outside, Situation};
use crate::cluster::Cluster;
use crate::oracle::history::History;

/// The operations, in the order of their weights. The last is a delete, which is a put of no value.
const OPERATIONS: [Operation; 5] =
    [Operation::Put, Operation::Get, Operation::Cas, Operation::Append, Operation::Put];

/// How many redirects in a row a client follows before it picks a node itself. Without a limit, two
/// removed servers that each name the other as leader would hold the client for ever.
const MAX_HINTS: u32 = 3;

/// All the clients of a run, and the history of their calls.
pub(super) struct Clients {
    pub(super) each: Vec<Client>,
    pub(super) history: History,
}

pub(super) struct Client {
    id: ClientId,
    random: Random,
    link: Link,
    /// The node to which the client sends requests, usually because it believes that node leads.
    target: NodeId,
    /// The last node that the client picked itself, and not because a redirect named it.
    guess: NodeId,
    hints_followed: u32,
    sequence: u32,
    /// The request that awaits an answer, and its position in the run's history.
    open: Option<(Command, usize)>,
    attempts: u32,
    /// The client was redirected, and its timer is a short pause before it retries at `target`.
    /// Otherwise the timer of an open request is its timeout.
    backing_off: bool,
    /// The highest committed index when the client's timer last fired. It is `None` until the run
    /// is extended past its planned end, and is used by `keeps_waiting`.
    committed_at_last_timer: Option<Index>,
    /// The client finishes its open request, but starts no new request.
    is_quiet: bool,
    /// The serial number of the client's current timer. A timer event with an older number counts
    /// as cancelled.
    timer: u32,
    /// The last value that the client saw for each key. Its next compare-and-swap expects that
    /// value.
    seen: Vec<Value>,
}

impl Client {
    fn new(seed: u64, id: u8, world: &World) -> Self {
        let mut random = Random::stream(seed, "client", id.into());
        let link = Link::new(
            Random::stream(seed, "client link", id.into()),
            world.clients.latency_ms,
            &world.network,
        );
        let target = NodeId(random.between([0, world.members - 1]) as u8);
        Self {
            id: ClientId(id),
            random,
            link,
            target,
            guess: target,
            hints_followed: 0,
            sequence: 0,
            open: None,
            attempts: 0,
            backing_off: false,
            committed_at_last_timer: None,
            is_quiet: false,
            timer: 0,
            seen: vec![Value::ABSENT; world.clients.keys as usize],
        }
    }

    pub(super) fn calm(&mut self, world: &World) {
        self.link.calm(world.clients.latency_ms);
    }

    /// Called when the run is extended past its planned end. From now on, the client does not retry
    /// a request that is making progress.
    pub(super) fn be_patient(&mut self, is_quiet: bool) {
        self.is_quiet = is_quiet;
        self.committed_at_last_timer.get_or_insert_default();
    }

    /// Whether the client should wait for another timeout instead of retrying. In an extended run,
    /// it waits while its request is in the leader's log and the commit index is advancing.
    ///
    /// Each retry adds an entry to the log. If clients retried faster than the cluster commits, the
    /// log would grow for ever and each answer would take longer than the last, even with a correct
    /// Raft.
    fn keeps_waiting(&mut self, cluster: &Cluster) -> bool {
        let (Some(before), Some((command, _))) = (self.committed_at_last_timer, self.open) else {
            return false;
        };
        let committed = cluster.ledger.last_index();
        self.committed_at_last_timer = Some(committed);
        committed > before && cluster.place_in_queue(&command).is_some()
    }

    pub(super) fn send_reply(
        &mut self,
        from: NodeId,
        sequence: u32,
        reply: Reply,
        queue: &mut Queue<Event>,
    ) {
        let Some((delay, duplicate)) = self.link.carry() else { return };
        let mut post = |delay| {
            queue.push(delay, lane(self.id), Event::Reply { from, to: self.id, sequence, reply })
        };
        post(delay);
        duplicate.into_iter().for_each(post);
    }

    fn set_timer(&mut self, delay_ms: u32, queue: &mut Queue<Event>) {
        self.timer += 1;
        queue.push(delay_ms, lane(self.id), Event::ClientTimer(self.id, self.timer));
    }

    fn next_command(&mut self, world: &World, now: Time) -> Command {
        let (client, load) = (self.id, &world.clients);
        self.sequence += 1;
        let weights = if world.healing.only_gets && now >= world.heal_time() {
            [0, 1, 0, 0, 0]
        } else {
            [load.put, load.get, load.cas, load.append, load.delete]
        };
        let drawn = self.random.weighted(weights.into_iter());
        let (operation, is_delete) = (OPERATIONS[drawn], drawn == OPERATIONS.len() - 1);
        let key = Key(self.random.between([0, load.keys - 1]) as u8);
        // The value combines the sequence number with the client's id. So no two writes store the
        // same value, and a read shows which write it saw.
        let value =
            if is_delete { Value::ABSENT } else { Value(self.sequence << 6 | u32::from(client.0)) };
        Command {
            client,
            sequence: self.sequence,
            operation,
            key,
            value,
            expected: self.seen[usize::from(key.0)],
        }
    }

    /// Picks the next node in round-robin order, for a client that has no redirect to follow.
    fn next_guess(&mut self, world: &World) -> NodeId {
        let after = |node: NodeId| NodeId((node.0 + 1) % world.nodes as u8);
        self.guess = after(self.guess);
        if self.guess == self.target {
            self.guess = after(self.guess);
        }
        self.hints_followed = 0;
        self.guess
    }

    fn learn(&mut self, command: &Command, answer: Answer) {
        let seen = &mut self.seen[usize::from(command.key.0)];
        match (command.operation, answer) {
            (_, Answer::Read(value)) => *seen = value,
            (Operation::Put, _) | (_, Answer::Swapped(true)) => *seen = command.value,
            _ => {}
        }
    }
}

pub(super) fn lane(client: ClientId) -> u32 {
    512 + u32::from(client.0)
}

impl Clients {
    pub(super) fn new(seed: u64, world: &World) -> Self {
        let each = (0..world.clients.count as u8).map(|id| Client::new(seed, id, world)).collect();
        Self { each, history: History::default() }
    }

    pub(super) fn start(&mut self, queue: &mut Queue<Event>) {
        self.each.iter_mut().for_each(|client| client.set_timer(0, queue));
    }

    /// Starts the client's next request, or sends its open request again. `late_copy` gives the
    /// delay of a second copy of the request, if a fault sends one.
    pub(super) fn on_timer(
        &mut self,
        Outside { world, cluster, queue, situations }: Outside<'_>,
        id: ClientId,
        timer: u32,
        reads_go_to: Option<NodeId>,
        late_copy: impl FnOnce() -> Option<u32>,
    ) {
        let now = queue.now();
        let client = &mut self.each[usize::from(id.0)];
        if timer != client.timer {
            return;
        }
        if client.keeps_waiting(cluster) {
            return client.set_timer(world.clients.timeout_ms, queue);
        }
        let command = if let Some((command, _)) = client.open {
            if !std::mem::take(&mut client.backing_off) {
                client.target = client.next_guess(world);
            }
            client.attempts += 1;
            situations.note(Situation::ClientRetriedTwice, client.attempts > 2);
            command
        } else if client.is_quiet || (world.healing.quiet && now >= world.heal_time()) {
            return;
        } else {
            let command = client.next_command(world, now);
            if world.reads_at_followers() && command.operation == Operation::Get {
                let members = cluster.ledger.roster().members() & cluster.nodes;
                client.target = client.random.pick(members.iter()).unwrap_or(client.target);
            }
            if command.operation == Operation::Get {
                client.target = reads_go_to.unwrap_or(client.target);
            }
            client.open = Some((command, self.history.call(command, now)));
            (client.attempts, client.backing_off) = (1, false);
            command
        };
        if let Some((delay, duplicate)) = client.link.carry() {
            for delay in [delay].into_iter().chain(duplicate) {
                queue.push(delay, lane(id), Event::Request(client.target, command));
            }
        }
        if let Some(delay) = late_copy() {
            situations.note(Situation::RequestRepeatedLate, true);
            queue.push(delay, lane(id), Event::Request(client.target, command));
        }
        client.set_timer(world.clients.timeout_ms, queue);
    }

    /// Handles a node's reply to a client. Returns the request, if this reply has answered it.
    pub(super) fn on_reply(
        &mut self,
        Outside { world, cluster, queue, situations }: Outside<'_>,
        from: NodeId,
        id: ClientId,
        sequence: u32,
        reply: Reply,
    ) -> Option<Command> {
        let now = queue.now();
        let client = &mut self.each[usize::from(id.0)];
        let (command, place) = client.open.filter(|(command, _)| command.sequence == sequence)?;
        match reply {
            Reply::Answer(answer) => {
                (client.open, client.target, client.hints_followed) = (None, from, 0);
                client.learn(&command, answer);
                self.history.answer(place, answer, now);
                situations.note(
                    Situation::OperationOverASecond,
                    now.since(self.history.calls[place].at) > 1000,
                );
                // With `healing.swift`, wait at least a heartbeat interval between requests. A busy
                // leader sends AppendEntries so often that it would hide a Raft that wrongly puts
                // off work until the next heartbeat.
                let is_swift = world.healing.swift && now >= world.heal_time();
                let least_ms = if is_swift { world.raft.heartbeat_ms } else { 0 };
                client.set_timer(world.clients.think_ms.max(least_ms), queue);
                return Some(command);
            }
            Reply::Redirect(_) if client.backing_off => {}
            Reply::Redirect(leader) => {
                client.hints_followed += 1;
                let hint = leader
                    .filter(|leader| cluster.exists(*leader) && client.hints_followed <= MAX_HINTS);
                client.target = hint.unwrap_or_else(|| client.next_guess(world));
                client.backing_off = true;
                // Wait at least 1 ms. With no pause, each duplicated redirect would double the
                // client's traffic.
                let backoff = client.random.between(world.clients.backoff_ms).max(1);
                client.set_timer(backoff, queue);
            }
        }
        None
    }
}
