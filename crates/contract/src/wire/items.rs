//! A child's answer to `boot` and `step`: its effects and observations, in one list.

use std::mem::replace;

use serde::{Deserialize, Serialize};

use super::calls::WireCommand;
use super::correspond;
use crate::harness::{Effect, Handle, Outbox, Output, Reply};
use crate::subject::{
    Answer, ClientId, Entry, Held, Index, Membership, NodeId, NodeSet, Observation, Payload,
    Promise, Role, Term, Time, Value,
};

/// The answer to `begin`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    Ready {},
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn<B> {
    pub out: Vec<Item<B>>,
    pub deadline: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panic: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Item<B> {
    Send {
        to: NodeId,
        promise: WirePromise,
        body: B,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    Write {
        holds: Vec<WireHeld>,
        body: B,
    },
    Replace {
        holds: Vec<WireHeld>,
        body: B,
    },
    Sync {},
    Answer {
        client: u8,
        sequence: u32,
        result: WireAnswer,
    },
    Redirect {
        client: u8,
        sequence: u32,
        leader: Option<NodeId>,
    },

    State {
        role: WireRole,
        term: u32,
        vote: Option<NodeId>,
    },
    Appended {
        index: u32,
        term: u32,
        payload: WirePayload,
    },
    Truncated {
        from: u32,
    },
    Committed {
        index: u32,
    },
    Applied {
        index: u32,
        term: u32,
        payload: WirePayload,
        executed: Option<WireAnswer>,
        digest: u64,
    },
    Compacted {
        index: u32,
    },
    Restored {
        index: u32,
        term: u32,
        digest: u64,
    },
    Lease {
        until: Time,
    },
    Configured(WireMembership),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum WirePromise {
    Nothing {},
    Term(u32),
    Vote { term: u32, candidate: NodeId },
    Ack { term: u32, index: u32 },
}

correspond! { Promise, WirePromise;
    [Promise::None] = [WirePromise::Nothing {}],
    [Promise::Term(Term(term))] = [WirePromise::Term(term)],
    [Promise::Vote(Term(term), candidate)] = [WirePromise::Vote { term, candidate }],
    [Promise::Ack(Term(term), Index(index))] = [WirePromise::Ack { term, index }],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum WireHeld {
    Ballot { term: u32, vote: Option<NodeId> },
    Entry { index: u32, term: u32 },
    Cut { from: u32 },
    Snapshot { index: u32 },
}

correspond! { Held, WireHeld;
    [Held::Ballot(Term(term), vote)] = [WireHeld::Ballot { term, vote }],
    [Held::Entry(Index(index), Term(term))] = [WireHeld::Entry { index, term }],
    [Held::Cut(Index(from))] = [WireHeld::Cut { from }],
    [Held::Snapshot(Index(index))] = [WireHeld::Snapshot { index }],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WireAnswer {
    Read(u32),
    Replaced(u32),
    Swapped(bool),
}

correspond! { Answer, WireAnswer;
    [Answer::Read(Value(value))] = [WireAnswer::Read(value)],
    [Answer::Replaced(Value(value))] = [WireAnswer::Replaced(value)],
    [Answer::Swapped(swapped)] = [WireAnswer::Swapped(swapped)],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WireRole {
    Follower,
    Candidate,
    Leader,
}

correspond! { Role, WireRole;
    [Role::Follower] = [WireRole::Follower],
    [Role::Candidate] = [WireRole::Candidate],
    [Role::Leader] = [WireRole::Leader],
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WireMembership {
    voters: NodeSet,
    #[serde(default)]
    outgoing: NodeSet,
    #[serde(default)]
    learners: NodeSet,
}

correspond! { Membership, WireMembership;
    [Membership { voters, outgoing, learners }] = [WireMembership { voters, outgoing, learners }],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WirePayload {
    Noop {},
    Command(WireCommand),
    Config(NodeSet),
    Membership(WireMembership),
}

impl From<Payload> for WirePayload {
    fn from(payload: Payload) -> Self {
        match payload {
            Payload::Noop => Self::Noop {},
            Payload::Command(command) => Self::Command(command.into()),
            Payload::Config(voters) => Self::Config(voters),
            Payload::Membership(membership) => Self::Membership(membership.into()),
        }
    }
}

impl WirePayload {
    fn entry(self, term: u32) -> Entry {
        let payload = match self {
            Self::Noop {} => Payload::Noop,
            Self::Command(command) => Payload::Command(command.into()),
            Self::Config(voters) => Payload::Config(voters),
            Self::Membership(membership) => Payload::Membership(membership.into()),
        };
        Entry { term: Term(term), payload }
    }
}

impl<B> From<Observation> for Item<B> {
    fn from(observation: Observation) -> Self {
        match observation {
            Observation::State { role, term, vote } => {
                Self::State { role: role.into(), term: term.0, vote }
            }
            Observation::Appended(Index(index), Entry { term, payload }) => {
                Self::Appended { index, term: term.0, payload: payload.into() }
            }
            Observation::Truncated(Index(from)) => Self::Truncated { from },
            Observation::Committed(Index(index)) => Self::Committed { index },
            Observation::Applied { index: Index(index), entry, executed, digest } => {
                let (payload, executed) = (entry.payload.into(), executed.map(Into::into));
                Self::Applied { index, term: entry.term.0, payload, executed, digest }
            }
            Observation::Compacted(Index(index)) => Self::Compacted { index },
            Observation::Restored { index, term, digest } => {
                Self::Restored { index: index.0, term: term.0, digest }
            }
            Observation::Lease(until) => Self::Lease { until },
            Observation::Configured(membership) => Self::Configured(membership.into()),
        }
    }
}

impl<B> Item<B> {
    /// Does to `outbox` what the same call of `Io` would. `message` wraps a body and its text.
    pub fn add_to<M>(
        self,
        outbox: &mut Outbox<M, B>,
        message: impl FnOnce(B, Option<String>) -> M,
    ) {
        let replaces = matches!(self, Self::Replace { .. });
        let observation = match self {
            Self::Send { to, promise, body, text } => {
                return outbox.send(to, promise.into(), message(body, text));
            }
            Self::Write { holds, body } | Self::Replace { holds, body } => {
                holds.into_iter().for_each(|held| outbox.output.hold(held.into()));
                return outbox.write(body, replaces);
            }
            Self::Sync {} => return outbox.output.effect(Effect::Sync),
            Self::Answer { client, sequence, result } => {
                return outbox.output.reply(
                    ClientId(client),
                    sequence,
                    Reply::Answer(result.into()),
                );
            }
            Self::Redirect { client, sequence, leader } => {
                return outbox.output.reply(ClientId(client), sequence, Reply::Redirect(leader));
            }
            Self::State { role, term, vote } => {
                Observation::State { role: role.into(), term: Term(term), vote }
            }
            Self::Appended { index, term, payload } => {
                Observation::Appended(Index(index), payload.entry(term))
            }
            Self::Truncated { from } => Observation::Truncated(Index(from)),
            Self::Committed { index } => Observation::Committed(Index(index)),
            Self::Applied { index, term, payload, executed, digest } => {
                let (entry, executed) = (payload.entry(term), executed.map(Into::into));
                Observation::Applied { index: Index(index), entry, executed, digest }
            }
            Self::Compacted { index } => Observation::Compacted(Index(index)),
            Self::Restored { index, term, digest } => {
                Observation::Restored { index: Index(index), term: Term(term), digest }
            }
            Self::Lease { until } => Observation::Lease(until),
            Self::Configured(membership) => Observation::Configured(membership.into()),
        };
        outbox.output.observe(observation);
    }
}

impl<B> Item<B> {
    /// Empties `output` into its effects and observations, in the order in which the node made
    /// them. The functions give the body of a message with its text, and that of a record.
    pub fn take_all(
        output: &mut Output,
        mut message: impl FnMut(Handle) -> (B, Option<String>),
        mut record: impl FnMut(Handle) -> B,
    ) -> Vec<Self> {
        let (mut observations, mut items) =
            (output.observations.drain(..).map(Self::from), Vec::new());
        let places = output.interleaving.iter_mut().flat_map(|places| places.drain(..));
        let (mut observed, mut held_start) = (0, 0);
        for (effect, place) in output.effects.drain(..).zip(places) {
            items.extend(observations.by_ref().take(place - replace(&mut observed, place)));
            items.push(match effect {
                Effect::Send { to, promise, message: handle } => {
                    let (body, text) = message(handle);
                    Self::Send { to, promise: promise.into(), body, text }
                }
                Effect::Write { record: handle, replaces, held_end } => {
                    let held = &output.held
                        [replace(&mut held_start, held_end) as usize..held_end as usize];
                    let (body, holds) =
                        (record(handle), held.iter().map(|&held| held.into()).collect());
                    if replaces {
                        Self::Replace { holds, body }
                    } else {
                        Self::Write { holds, body }
                    }
                }
                Effect::Sync => Self::Sync {},
                Effect::Reply { client, sequence, reply: Reply::Answer(answer) } => {
                    Self::Answer { client: client.0, sequence, result: answer.into() }
                }
                Effect::Reply { client, sequence, reply: Reply::Redirect(leader) } => {
                    Self::Redirect { client: client.0, sequence, leader }
                }
            });
        }
        items.extend(observations);
        output.held.clear();
        items
    }
}
