//! The JSON form of a node's actions and of its disk, for a child process at the reporting level
//! `storage`. At this level, a client's command is referred to by its number.

use serde::{Deserialize, Serialize};

use super::values::{Parcel, WireAnswer, WireMembership, WirePayload, WireSend, WireTerm};
use crate::harness::{Act, Broken, Commands};
use crate::storage::{Disk, Snapshot, StoredEntry, Write};
use crate::subject::{Entry, Index, NodeId, Observation, Time};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum WireAct<B> {
    Send(WireSend<B>),
    Write(Vec<WireWrite<B>>),
    Sync {},
    Apply(Index),
    Answer(u32),
    Reply { command: u32, result: WireAnswer },
    Broken(Box<Broken>),
    Redirect { command: u32, leader: Option<NodeId> },
    Lease { until: Time },
    Configured(WireMembership),
    Digested { index: Index, digest: u64 },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum WireWrite<B> {
    Ballot { term: WireTerm, vote: Option<NodeId> },
    Entry(WireEntry<B>),
    Cut { from: Index },
    Snapshot(WireSnapshot<B>),
    Install(WireSnapshot<B>),
    Trim { through: Index },
    Note(Option<B>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WireEntry<B> {
    index: Index,
    term: WireTerm,
    payload: WirePayload<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<B>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WireSnapshot<B> {
    index: Index,
    term: WireTerm,
    members: Option<WireMembership>,
    #[serde(default)]
    keeps_log: bool,
    data: Option<B>,
}

#[derive(Serialize, Deserialize)]
pub struct WireDisk<B> {
    term: WireTerm,
    vote: Option<NodeId>,
    snapshot: Option<WireSnapshot<B>>,
    entries: Vec<WireEntry<B>>,
    note: Option<B>,
}

impl<B> WireEntry<B> {
    fn new(index: Index, Entry { term, payload }: Entry, data: Option<B>) -> Self {
        let payload = WirePayload::new(payload, |it| Commands::number(it.client, it.sequence));
        Self { index, term: WireTerm(term), payload, data }
    }

    fn read(self, commands: &Commands) -> Result<StoredEntry<Option<B>>, String> {
        let entry = Entry { term: self.term.0, payload: self.payload.read(|it| commands.get(it))? };
        Ok(StoredEntry { index: self.index, entry, data: self.data })
    }
}

impl<B> From<Snapshot<Option<B>>> for WireSnapshot<B> {
    fn from(Snapshot { index, term, members, keeps_log, data }: Snapshot<Option<B>>) -> Self {
        Self { index, term: WireTerm(term), members: members.map(Into::into), keeps_log, data }
    }
}

impl<B> From<WireSnapshot<B>> for Snapshot<Option<B>> {
    fn from(WireSnapshot { index, term, members, keeps_log, data }: WireSnapshot<B>) -> Self {
        Self { index, term: term.0, members: members.map(Into::into), keeps_log, data }
    }
}

impl<B> From<Write<Option<B>>> for WireWrite<B> {
    fn from(write: Write<Option<B>>) -> Self {
        match write {
            Write::Ballot(term, vote) => Self::Ballot { term: WireTerm(term), vote },
            Write::Entry(index, entry, data) => Self::Entry(WireEntry::new(index, entry, data)),
            Write::Cut(from) => Self::Cut { from },
            Write::Snapshot(snapshot) => Self::Snapshot(snapshot.into()),
            Write::Install(snapshot) => Self::Install(snapshot.into()),
            Write::Trim(through) => Self::Trim { through },
            Write::Note(data) => Self::Note(data),
        }
    }
}

impl<B> WireWrite<B> {
    fn read(self, commands: &Commands) -> Result<Write<Option<B>>, String> {
        Ok(match self {
            Self::Ballot { term, vote } => Write::Ballot(term.0, vote),
            Self::Entry(entry) => {
                let StoredEntry { index, entry, data } = entry.read(commands)?;
                Write::Entry(index, entry, data)
            }
            Self::Cut { from } => Write::Cut(from),
            Self::Snapshot(snapshot) => Write::Snapshot(snapshot.into()),
            Self::Install(snapshot) => Write::Install(snapshot.into()),
            Self::Trim { through } => Write::Trim(through),
            Self::Note(data) => Write::Note(data),
        })
    }
}

impl<B> From<Act<Parcel<B>, Option<B>>> for WireAct<B> {
    fn from(act: Act<Parcel<B>, Option<B>>) -> Self {
        match act {
            Act::Send { to, promise, message } => Self::Send(WireSend::new(to, promise, message)),
            Act::Write(writes) => Self::Write(writes.into_iter().map(Into::into).collect()),
            Act::Sync => Self::Sync {},
            Act::Broken(broken) => Self::Broken(broken),
            Act::Reply(client, sequence, answer) => {
                Self::Reply { command: Commands::number(client, sequence), result: answer.into() }
            }
            Act::Apply(index) => Self::Apply(index),
            Act::Answer(client, sequence) => Self::Answer(Commands::number(client, sequence)),
            Act::Redirect(client, sequence, leader) => {
                Self::Redirect { command: Commands::number(client, sequence), leader }
            }
            Act::Observe(Observation::Lease(until)) => Self::Lease { until },
            Act::Observe(Observation::Configured(members)) => Self::Configured(members.into()),
            Act::Observe(Observation::Digested { index, digest }) => {
                Self::Digested { index, digest }
            }
            Act::Observe(_) => unreachable!("`storage::Io` has no way to say so"),
        }
    }
}

impl<B> WireAct<B> {
    /// Converts this to an `Act`. Fails if it refers to a command that is not in `commands`.
    pub fn read(self, commands: &Commands) -> Result<Act<Parcel<B>, Option<B>>, String> {
        Ok(match self {
            Self::Send(send) => {
                let (to, promise, message) = send.into_parts();
                Act::Send { to, promise, message }
            }
            Self::Write(writes) => Act::Write(
                writes.into_iter().map(|it| it.read(commands)).collect::<Result<_, _>>()?,
            ),
            Self::Sync {} => Act::Sync,
            Self::Broken(broken) => Act::Broken(broken),
            Self::Reply { command, result } => {
                commands.get(command).map(|it| Act::Reply(it.client, it.sequence, result.into()))?
            }
            Self::Apply(index) => Act::Apply(index),
            Self::Answer(command) => {
                commands.get(command).map(|it| Act::Answer(it.client, it.sequence))?
            }
            Self::Redirect { command, leader } => {
                commands.get(command).map(|it| Act::Redirect(it.client, it.sequence, leader))?
            }
            Self::Lease { until } => Act::Observe(Observation::Lease(until)),
            Self::Configured(members) => Act::Observe(Observation::Configured(members.into())),
            Self::Digested { index, digest } => {
                Act::Observe(Observation::Digested { index, digest })
            }
        })
    }
}

impl<B> From<Disk<Option<B>>> for WireDisk<B> {
    fn from(Disk { term, vote, snapshot, entries, note }: Disk<Option<B>>) -> Self {
        let entries = entries.into_iter().map(|it| WireEntry::new(it.index, it.entry, it.data));
        let (snapshot, entries) = (snapshot.map(Into::into), entries.collect());
        Self { term: WireTerm(term), vote, snapshot, entries, note: note.flatten() }
    }
}

impl<B> WireDisk<B> {
    pub fn read(self, commands: &Commands) -> Result<Disk<Option<B>>, String> {
        let Self { term, vote, snapshot, entries, note } = self;
        let entries = entries.into_iter().map(|it| it.read(commands)).collect::<Result<_, _>>()?;
        Ok(Disk {
            term: term.0,
            vote,
            snapshot: snapshot.map(Into::into),
            entries,
            note: note.map(Some),
        })
    }
}
