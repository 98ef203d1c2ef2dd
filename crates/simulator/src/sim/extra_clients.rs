//! Requests from extra clients, which wait for no answer and never retry. They are not in the run's
//! history, so they write only to a key that no other client uses.

use contract::subject::{ClientId, Command, Key, NodeId, Operation, Value};

use super::clients::lane;
use super::queue::Queue;
use super::world::{MAX_CLIENTS, World};
use super::{Event, Outside};

const POLLER: u8 = MAX_CLIENTS as u8;
const FLOODER: u8 = POLLER + 1;
/// Each probed key has a client of its own, because the checks judge only a client's latest request.
const FIRST_PROBER: u8 = POLLER + 2;
const MOST_PROBED_KEYS: u32 = 4;
const PUTS_PER_MS: u32 = 8;

#[derive(Default)]
pub(super) struct ExtraClients {
    puts: u32,
    probes: u32,
}

fn request(client: u8, sequence: u32, operation: Operation, key: u8) -> Command {
    let value = if operation == Operation::Put { Value(sequence) } else { Value::ABSENT };
    Command {
        client: ClientId(client),
        sequence,
        operation,
        key: Key(key),
        value,
        expected: Value::ABSENT,
    }
}

fn send(queue: &mut Queue<Event>, delay_ms: u32, node: NodeId, command: Command) {
    queue.push(delay_ms, lane(command.client), Event::Request(node, command));
}

impl ExtraClients {
    /// Sends a node many puts at once, which makes for long logs and large batches.
    pub(super) fn flood(
        &mut self,
        node: NodeId,
        puts: u16,
        world: &World,
        queue: &mut Queue<Event>,
    ) {
        for place in 0..u32::from(puts) {
            self.puts += 1;
            let put = request(FLOODER, self.puts, Operation::Put, world.clients.keys as u8);
            send(queue, 1 + place / PUTS_PER_MS, node, put);
        }
    }

    /// Sends a node a get of each of the first few keys. The check `fresh-reads` judges the answers.
    pub(super) fn probe(&mut self, node: NodeId, world: &World, queue: &mut Queue<Event>) {
        self.probes += 1;
        for key in 0..world.clients.keys.min(MOST_PROBED_KEYS) as u8 {
            send(queue, 1, node, request(FIRST_PROBER + key, self.probes, Operation::Get, key));
        }
    }
}

/// Sends the leader one get, and schedules the next. This keeps the leader under steady load.
pub(super) fn poll(Outside { world, cluster, queue, .. }: Outside<'_>, sequence: u32) {
    if let Some(leader) = cluster.leader() {
        send(queue, 1, leader, request(POLLER, sequence, Operation::Get, 0));
    }
    queue.push(world.healing.poll_ms, lane(ClientId(POLLER)), Event::Poll(sequence + 1));
}
