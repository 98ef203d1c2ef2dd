//! Presents a run as a sequence of steps. A step is one input to a node, such as a message or a
//! timer, and everything that the node did in response.

use std::ops::RangeInclusive;

use contract::harness::{Effect, Reply};
use contract::subject::{Answer, ClientId, Entry, Index, NodeId, Observation, Time};
use simulator::oracle::Check;
use simulator::sim::log::{Arrival, Described, Logged, Prompt};

use super::Record;

/// The most bytes to keep of a text that comes from the Raft under test, such as a message.
const LONGEST_TEXT: usize = 300;

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub at: Time,
    pub node: NodeId,
    /// The index of the step's last event in the run's event log.
    pub end: usize,
    prompt: &'a Prompt,
    events: &'a [(Time, Logged)],
    record: &'a Record,
}

/// Shortens a text from the Raft under test, which may be of any length, so that it fits on a page.
pub fn clipped(mut text: String) -> String {
    if text.len() > LONGEST_TEXT {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text.push('…');
    }
    text
}

impl Record {
    /// Returns the steps of the run in order. Timers and completed disk syncs are left out if the
    /// node did nothing in response.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let mut length = 0;
        let stretches =
            self.log.events.chunk_by(|_, (_, next)| !matches!(next, Logged::Prompted(..)));
        let steps = stretches.filter_map(move |events| {
            length += events.len();
            let (at, Logged::Prompted(node, ref prompt)) = events[0] else { return None };
            Some(Step { at, node, end: length - 1, prompt, events, record: self })
        });
        steps.filter(|step| {
            !step.is_spontaneous()
                || step.observations().next().is_some()
                || step.effects().next().is_some()
        })
    }
}

impl<'a> Step<'a> {
    /// Whether the step was triggered by the node's own timer or disk sync, rather than from
    /// outside. An otherwise equal run may lack such a step altogether.
    pub fn is_spontaneous(&self) -> bool {
        matches!(self.prompt, Prompt::Timer | Prompt::Synced)
    }

    /// Describes the input that triggered the step, in words that follow the node's name, such as
    /// "is woken by its timer".
    pub fn prompt(&self) -> String {
        describe_prompt(self.prompt)
    }

    pub fn observations(&self) -> impl Iterator<Item = &'a Observation> + use<'a> {
        let log = &self.record.log;
        self.events.iter().flat_map(move |(_, event)| match *event {
            Logged::Observed(_, span) => log.observations(span),
            _ => &[],
        })
    }

    pub fn effects(&self) -> impl Iterator<Item = &'a Described> + use<'a> {
        self.events
            .iter()
            .filter_map(|(_, event)| if let Logged::Did(_, it) = event { Some(it) } else { None })
    }

    /// Describes all that the node did, in words that follow its name: first the changes that it
    /// reported, and then its effects.
    pub fn sentences(&self) -> Vec<String> {
        if let Prompt::FailedStart(reason) = self.prompt {
            return vec![clipped(format!("refuses to start: {reason}"))];
        }
        let Record { log, wording, .. } = self.record;
        let observed = self.places().zip(self.events).flat_map(|(place, (_, event))| {
            let observations = match *event {
                Logged::Observed(_, span) => log.observations(span),
                _ => &[],
            };
            observations.iter().map(move |it| wording.observed(place, self.node, it))
        });
        observed.chain(self.effects().map(|it| self.did(it))).collect()
    }

    /// The indices of this step's events in the run's event log.
    pub fn places(&self) -> RangeInclusive<usize> {
        self.end + 1 - self.events.len()..=self.end
    }

    /// Returns the hash of the node's state machine after this step, if the step applied an entry
    /// or restored a snapshot.
    pub fn digest(&self) -> Option<u64> {
        let digest = |observation| match observation {
            Observation::Applied { digest, .. } | Observation::Restored { digest, .. } => {
                Some(digest)
            }
            _ => None,
        };
        self.observations().copied().filter_map(digest).last()
    }

    pub fn stored(&self) -> Vec<(Index, Entry)> {
        let entry = |it| {
            if let Observation::Appended(index, entry) = it { Some((index, entry)) } else { None }
        };
        self.observations().copied().filter_map(entry).collect()
    }

    /// Returns the checks that fired during this step, except those that wait for progress, for
    /// which no single step is to blame.
    pub fn broke(&self) -> Vec<Check> {
        let fired = self
            .record
            .outcome
            .violations
            .iter()
            .filter(|it| it.at == self.at && it.check.awaits().is_none())
            // A node that panics while it starts takes no step, so the event follows another node's.
            .filter(|it| it.check != Check::NodePanic || it.node == self.node);
        let is_logged =
            |check: &Check| self.events.iter().any(|(_, it)| *it == Logged::Violated(*check));
        fired.map(|violation| violation.check).filter(is_logged).collect()
    }

    /// Whether the two steps would look the same to a reader: they have the same time, node and
    /// input, and effects that are equal or are described in the same words.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.at, self.node, self.prompt) == (other.at, other.node, other.prompt)
            && ((self.observations().eq(other.observations())
                && self.effects().eq(other.effects()))
                || (self.sentences(), self.digest()) == (other.sentences(), other.digest()))
    }

    fn did(&self, effect: &Described) -> String {
        match *effect {
            Effect::Send { to, ref message, .. } => {
                format!("sends {to} “{}”", clipped(message.to_string()))
            }
            Effect::Write(ref holds) if holds.is_empty() => "writes a record to disk".to_owned(),
            Effect::Write(ref holds) => {
                let parts: Vec<_> =
                    holds.iter().map(|it| self.record.wording.held(self.node, it)).collect();
                clipped(format!("writes to disk: {}", parts.join(", ")))
            }
            Effect::Sync => "starts to sync its disk".to_owned(),
            Effect::Reply { client, sequence, reply } => self.reply(client, sequence, reply),
        }
    }

    fn reply(&self, client: ClientId, sequence: u32, reply: Reply) -> String {
        let request = format!("c{}#{sequence}", client.0);
        match reply {
            Reply::Answer(Answer::Swapped(true)) => format!("answers {request}: swapped"),
            Reply::Answer(Answer::Swapped(false)) => format!("answers {request}: not swapped"),
            Reply::Answer(Answer::Read(value)) => {
                format!("answers {request}: the key holds {}", self.record.values.brief(value))
            }
            Reply::Answer(_) => format!("answers {request}"),
            Reply::Redirect(Some(leader)) => format!("redirects {request} to {leader}"),
            Reply::Redirect(None) => format!("turns {request} away, naming no leader"),
        }
    }
}

/// Describes a node's input, in words that follow its name.
pub(super) fn describe_prompt(prompt: &Prompt) -> String {
    match prompt {
        Prompt::Message(Arrival { from, text, .. }) => {
            format!("receives from {from} “{}”", clipped(text.to_string()))
        }
        Prompt::Request(command) => format!("is asked to {command}"),
        Prompt::Change(change) => format!("is asked by the operator to {change}"),
        Prompt::Transfer(server) => {
            format!("is asked by the operator to transfer leadership to {server}")
        }
        Prompt::Timer => "is woken by its timer".to_owned(),
        Prompt::Synced => "learns that its disk has synced".to_owned(),
        Prompt::StorageErrors(true) => "starts to get errors from its storage".to_owned(),
        Prompt::StorageErrors(false) => "gets no more errors from its storage".to_owned(),
        Prompt::Stall(true) => "has its tasks stalled now and then".to_owned(),
        Prompt::Stall(false) => "resumes its stalled tasks".to_owned(),
        Prompt::Disconnected(peer) => format!("finds its connection to {peer} broken"),
        Prompt::Start | Prompt::FailedStart(_) => "is started".to_owned(),
        Prompt::Stop => "goes down".to_owned(),
        Prompt::Wipe => "loses its disk".to_owned(),
    }
}
