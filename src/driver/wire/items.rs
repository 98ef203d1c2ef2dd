//! A child's answer to `boot` and `step`: its effects and observations, in one list.

use serde::{Deserialize, Serialize};

use super::calls::WireCommand;
use super::correspond;
use crate::subject::{
    Answer, ClientId, Effect, Entry, Held, Index, Membership, NodeId, NodeSet, Observation, Output,
    Payload, Promise, Reply, Role, Term, Time, Value,
};

/// The answer to `begin`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::driver) enum Readiness {
    Ready {},
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::driver) struct Turn<B> {
    pub(in crate::driver) out: Vec<Item<B>>,
    pub(in crate::driver) deadline: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(in crate::driver) refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(in crate::driver) panic: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(in crate::driver) enum Item<B> {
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
pub(in crate::driver) enum WirePromise {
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
pub(in crate::driver) enum WireHeld {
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
pub(in crate::driver) enum WireAnswer {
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
pub(in crate::driver) enum WireRole {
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
pub(in crate::driver) struct WireMembership {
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
pub(in crate::driver) enum WirePayload {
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
    /// Does to `output` what the same call of `Io` would. The functions wrap a body.
    pub(in crate::driver) fn add_to<M, R>(
        self,
        output: &mut Output<M, R>,
        message: impl FnOnce(B, Option<String>) -> M,
        record: impl FnOnce(B, Vec<Held>) -> R,
    ) {
        let replaces = matches!(self, Self::Replace { .. });
        let observation = match self {
            Self::Send { to, promise, body, text } => {
                return output.send(to, promise.into(), message(body, text));
            }
            Self::Write { holds, body } | Self::Replace { holds, body } => {
                let holds: Vec<Held> = holds.into_iter().map(Into::into).collect();
                holds.iter().for_each(|&held| output.digest.write(held));
                return output.write(record(body, holds), replaces);
            }
            Self::Sync {} => return output.effect(Effect::Sync),
            Self::Answer { client, sequence, result } => {
                return output.reply(ClientId(client), sequence, Reply::Answer(result.into()));
            }
            Self::Redirect { client, sequence, leader } => {
                return output.reply(ClientId(client), sequence, Reply::Redirect(leader));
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
        output.observe(observation);
    }
}
