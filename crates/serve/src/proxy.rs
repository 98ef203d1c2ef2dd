//! Clients' requests, from their arrival to their reply.
//!
//! A Maelstrom client keeps to one node and never retries, so the node does that for it. Each
//! request borrows one of the node's own sessions, which makes a repeat harmless.

use std::collections::{BTreeSet, VecDeque};

use contract::subject::{
    Answer, ClientId, Command, Key, NodeId, Operation, RaftOptions, Time, Value,
};
use serde_json::Value as Json;

use crate::protocol::{Caller, Outbox, Refusal, Response};

/// The sessions of one node. Those of 15 nodes fit a [`ClientId`].
const SESSIONS: u8 = 16;
/// The most requests that may wait for a session.
const MAX_WAITING: usize = 4096;
/// The election timeouts after which a request gets an error: by default, within the second for
/// which Maelstrom's clients wait.
const PATIENCE: u32 = 3;

/// What a client wants. The store's 0 means absent, so each value is held as one more.
#[derive(Clone, Copy)]
pub(crate) struct Query {
    operation: Operation,
    key: Key,
    expected: Value,
    value: Value,
}

struct Waiting {
    caller: Caller,
    query: Query,
    gives_up_at: Time,
}

/// A request that has a session.
struct Attempt {
    waiting: Waiting,
    command: Command,
    /// The key was known to exist before the command was first sent.
    key_exists: bool,
    /// The copies of the command that may have reached a leader.
    copies: u32,
    sends_at: Time,
}

pub(crate) struct Proxy {
    id: NodeId,
    heartbeat_ms: u32,
    /// The longest election timeout.
    election_ms: u32,
    /// The last sequence number used, in any session.
    pub(crate) sequence: u32,
    sessions: [Option<Attempt>; SESSIONS as usize],
    waiting: VecDeque<Waiting>,
    /// Keys that an answer has shown to exist. None is ever deleted.
    existing: BTreeSet<Key>,
}

impl Query {
    pub(crate) fn new(
        operation: Operation,
        key: &Json,
        expected: Option<&Json>,
        value: Option<&Json>,
    ) -> Result<Self, Refusal> {
        let number = |what: &str, json: &Json, most: u32| {
            json.as_u64().filter(|&number| number <= most.into()).ok_or_else(|| {
                Refusal::malformed(format!("a {what} must be a whole number from 0 to {most}"))
            })
        };
        let stored = |json: Option<&Json>| match json {
            Some(json) => Ok(Value(number("value", json, u32::MAX - 1)? as u32 + 1)),
            None => Ok(Value::ABSENT),
        };
        let key = Key(number("key", key, u8::MAX.into())? as u8);
        Ok(Self { operation, key, expected: stored(expected)?, value: stored(value)? })
    }
}

/// The node to which a session belongs.
pub(crate) fn owner(client: ClientId) -> NodeId {
    NodeId(client.0 / SESSIONS)
}

impl Proxy {
    pub(crate) fn new(id: NodeId, options: &RaftOptions, sequence: u32) -> Self {
        Self {
            id,
            heartbeat_ms: options.heartbeat_ms,
            election_ms: options.election_ms[1],
            sequence,
            sessions: Default::default(),
            waiting: VecDeque::new(),
            existing: BTreeSet::new(),
        }
    }

    pub(crate) fn accept(
        &mut self,
        caller: &Caller,
        query: Query,
        now: Time,
    ) -> Result<(), Refusal> {
        if self.waiting.len() >= MAX_WAITING {
            return Err(Refusal::unavailable(format!("{MAX_WAITING} requests are waiting")));
        }
        let gives_up_at = now + PATIENCE * self.election_ms;
        self.waiting.push_back(Waiting { caller: caller.clone(), query, gives_up_at });
        Ok(())
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.waiting.is_empty() || self.sessions.iter().any(Option::is_some)
    }

    pub(crate) fn deadline(&self) -> Time {
        let attempts = self.sessions.iter().flatten();
        let times = attempts.map(|attempt| attempt.sends_at.min(attempt.waiting.gives_up_at));
        times.min().unwrap_or(Time::NEVER)
    }

    /// Gives up on late requests, begins waiting ones, and returns the commands to send now.
    pub(crate) fn due(&mut self, now: Time, outbox: &mut Outbox) -> Vec<Command> {
        let no_leader = || Refusal::unavailable("no leader answered in time");
        while let Some(waiting) = self.waiting.pop_front_if(|waiting| waiting.gives_up_at <= now) {
            outbox.reply(&waiting.caller, Response::Error(no_leader()));
        }
        let mut commands = Vec::new();
        for place in 0..self.sessions.len() {
            if let Some(late) = self.sessions[place].take_if(|late| late.waiting.gives_up_at <= now)
            {
                let refusal = if late.copies > 0 && late.command.operation != Operation::Get {
                    Refusal::timeout("no leader answered in time, but it may still take effect")
                } else {
                    no_leader()
                };
                outbox.reply(&late.waiting.caller, Response::Error(refusal));
            }
            if self.sessions[place].is_none()
                && let Some(waiting) = self.waiting.pop_front()
            {
                self.begin(place, waiting.query.operation, waiting);
            }
            if let Some(attempt) = self.sessions[place].as_mut().filter(|due| due.sends_at <= now) {
                // Each copy takes a place in the log, so hasty retries would swamp a slow leader.
                attempt.copies += 1;
                attempt.sends_at = now + attempt.copies * self.election_ms;
                commands.push(attempt.command);
            }
        }
        commands
    }

    fn begin(&mut self, place: usize, operation: Operation, waiting: Waiting) {
        self.sequence = self.sequence.saturating_add(1);
        let Query { key, expected, value, .. } = waiting.query;
        let client = ClientId(self.id.0 * SESSIONS + place as u8);
        let command = Command { sequence: self.sequence, value, expected, client, key, operation };
        let key_exists = self.existing.contains(&key);
        self.sessions[place] =
            Some(Attempt { waiting, command, key_exists, copies: 0, sends_at: Time(0) });
    }

    /// The copy that was just sent went nowhere, because no leader is known.
    pub(crate) fn on_refused(&mut self, client: ClientId, now: Time) {
        if let Some(attempt) = &mut self.sessions[usize::from(client.0 % SESSIONS)] {
            attempt.copies -= 1;
            attempt.sends_at = now + self.heartbeat_ms;
        }
    }

    pub(crate) fn on_answer(
        &mut self,
        client: ClientId,
        sequence: u32,
        answer: Answer,
        outbox: &mut Outbox,
    ) {
        let place = usize::from(client.0 % SESSIONS);
        let Some(Attempt { waiting, key_exists, .. }) = self.sessions[place]
            .take_if(|asked| (asked.command.client, asked.command.sequence) == (client, sequence))
        else {
            return;
        };
        let Query { operation, key, expected, .. } = waiting.query;
        let differs = || Response::Error(Refusal::failed_compare("the key holds another value"));
        let response = match answer {
            Answer::Read(Value::ABSENT) => {
                let refusal = Refusal::missing_key("the key does not exist");
                return outbox.reply(&waiting.caller, Response::Error(refusal));
            }
            Answer::Read(value) if operation == Operation::Get => {
                Response::ReadOk { value: value.0 - 1 }
            }
            Answer::Replaced(_) => Response::WriteOk,
            Answer::Swapped(true) => Response::CasOk,
            Answer::Swapped(false) if key_exists => differs(),
            // The store does not say why it declined, and a missing key has its own code. So read
            // the key, and let the request take effect there, unless the swap would now succeed.
            Answer::Swapped(false) => return self.begin(place, Operation::Get, waiting),
            Answer::Read(value) if value == expected => {
                return self.begin(place, operation, waiting);
            }
            Answer::Read(_) => differs(),
        };
        self.existing.insert(key);
        outbox.reply(&waiting.caller, response);
    }
}
