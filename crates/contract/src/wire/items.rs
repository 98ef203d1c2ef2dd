//! The JSON form of a node's effects and observations, for a child process at the reporting level
//! `full` or `clients`.

use std::convert::Infallible;
use std::mem::replace;

use serde::{Deserialize, Serialize};

use super::calls::WireCommand;
use super::values::{
    Parcel, WireAnswer, WireHeld, WireMembership, WirePayload, WireRole, WireSend, WireTerm,
};
use crate::harness::{Broken, Effect, Handle, Outbox, Output, Reply, Written};
use crate::subject::{ClientId, Entry, Index, NodeId, Observation, Time};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Item<B> {
    Send(WireSend<B>),
    Write(WireRecord<B>),
    Replace(WireRecord<B>),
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
        term: WireTerm,
        vote: Option<NodeId>,
    },
    Appended {
        index: Index,
        term: WireTerm,
        payload: WirePayload<WireCommand>,
    },
    Truncated {
        from: Index,
    },
    Committed {
        index: Index,
    },
    Applied {
        index: Index,
        term: WireTerm,
        payload: WirePayload<WireCommand>,
        executed: Option<WireAnswer>,
        digest: u64,
    },
    Compacted {
        index: Index,
    },
    Restored {
        index: Index,
        term: WireTerm,
        digest: u64,
    },
    Lease {
        until: Time,
    },
    Configured(WireMembership),
    Broken(Box<Broken>),
    Digested {
        index: Index,
        digest: u64,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WireRecord<B> {
    #[serde(default = "Vec::new")]
    holds: Vec<WireHeld>,
    body: B,
}

fn entry(WireTerm(term): WireTerm, payload: WirePayload<WireCommand>) -> Entry {
    let Ok(payload) = payload.read::<Infallible>(|command| Ok(command.into()));
    Entry { term, payload }
}

impl<B> From<Observation> for Item<B> {
    fn from(observation: Observation) -> Self {
        let parts =
            |entry: Entry| (WireTerm(entry.term), WirePayload::new(entry.payload, Into::into));
        match observation {
            Observation::State { role, term, vote } => {
                Self::State { role: role.into(), term: WireTerm(term), vote }
            }
            Observation::Appended(index, entry) => {
                let (term, payload) = parts(entry);
                Self::Appended { index, term, payload }
            }
            Observation::Truncated(from) => Self::Truncated { from },
            Observation::Committed(index) => Self::Committed { index },
            Observation::Applied { index, entry, executed, digest } => {
                let (term, payload) = parts(entry);
                Self::Applied { index, term, payload, executed: executed.map(Into::into), digest }
            }
            Observation::Compacted(index) => Self::Compacted { index },
            Observation::Restored { index, term, digest } => {
                Self::Restored { index, term: WireTerm(term), digest }
            }
            Observation::Lease(until) => Self::Lease { until },
            Observation::Configured(membership) => Self::Configured(membership.into()),
            Observation::Digested { index, digest } => Self::Digested { index, digest },
        }
    }
}

impl<B> Item<B> {
    /// Adds this effect or observation to `outbox`, as if a node in this process had made the
    /// matching call on its `Io`.
    pub fn add_to<M>(self, outbox: &mut Outbox<M, B>, message: impl FnOnce(Parcel<B>) -> M) {
        let replaces = matches!(self, Self::Replace(_));
        let observation = match self {
            Self::Send(send) => {
                let (to, promise, parcel) = send.into_parts();
                return outbox.send(to, promise, message(parcel));
            }
            Self::Write(WireRecord { holds, body }) | Self::Replace(WireRecord { holds, body }) => {
                holds.into_iter().for_each(|held| outbox.output.hold(held.into()));
                return outbox.write(body, replaces);
            }
            Self::Broken(broken) => return outbox.output.report(broken),
            Self::Sync {} => return outbox.output.effect(Effect::Sync),
            Self::Answer { client, sequence, result } => {
                let reply = Reply::Answer(result.into());
                return outbox.output.reply(ClientId(client), sequence, reply);
            }
            Self::Redirect { client, sequence, leader } => {
                return outbox.output.reply(ClientId(client), sequence, Reply::Redirect(leader));
            }
            Self::State { role, term, vote } => {
                Observation::State { role: role.into(), term: term.0, vote }
            }
            Self::Appended { index, term, payload } => {
                Observation::Appended(index, entry(term, payload))
            }
            Self::Truncated { from } => Observation::Truncated(from),
            Self::Committed { index } => Observation::Committed(index),
            Self::Applied { index, term, payload, executed, digest } => {
                let (entry, executed) = (entry(term, payload), executed.map(Into::into));
                Observation::Applied { index, entry, executed, digest }
            }
            Self::Compacted { index } => Observation::Compacted(index),
            Self::Restored { index, term, digest } => {
                Observation::Restored { index, term: term.0, digest }
            }
            Self::Lease { until } => Observation::Lease(until),
            Self::Configured(membership) => Observation::Configured(membership.into()),
            Self::Digested { index, digest } => Observation::Digested { index, digest },
        };
        outbox.output.observe(observation);
    }

    /// Removes all effects and observations from `output`, and returns them in the order in which
    /// the node produced them. `message` and `record` give the body for the handle of a message or
    /// a record.
    pub fn take_all(
        output: &mut Output,
        mut message: impl FnMut(Handle) -> Parcel<B>,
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
                    Self::Send(WireSend::new(to, promise, message(handle)))
                }
                Effect::Write(Written { record: handle, replaces, held_end }) => {
                    let start = replace(&mut held_start, held_end) as usize;
                    let holds = output.held[start..held_end as usize].iter().map(|&it| it.into());
                    let record = WireRecord { holds: holds.collect(), body: record(handle) };
                    if replaces { Self::Replace(record) } else { Self::Write(record) }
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
        items.extend(observations.chain(output.broken.take().map(Self::Broken)));
        output.held.clear();
        items
    }
}
