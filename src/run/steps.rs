//! A run as a sequence of steps: what prompted a node, and all that it did in response.

use super::trace::change;
use super::values::Values;
use crate::cluster::{Cluster, Roster, Standing};
use crate::oracle::Check;
use crate::sim::{FaultKind, Note, SeenEffect, Waker};
use crate::subject::{Answer, Entry, Held, Index, NodeId, Observation, Payload, Reply, Time};

/// The most characters kept of a subject's own text.
const LONGEST_TEXT: usize = 300;

pub(crate) struct Step {
    pub(crate) at: Time,
    pub(crate) node: NodeId,
    /// What it responds to, as the rest of a sentence that begins with the node.
    pub(crate) prompt: String,
    /// Nothing from outside prompted it, so another run may lack this step altogether.
    pub(super) is_spontaneous: bool,
    pub(super) acts: Vec<Act>,
    /// The digest of its state machine, if the step changed that.
    pub(super) digest: Option<u64>,
    pub(super) stored: Vec<(Index, Entry)>,
    pub(super) broke: Vec<Check>,
    pub(super) after: Vitals,
}

#[derive(Hash)]
pub(super) enum Act {
    /// A message, to the node with this number.
    Send(u8, String),
    Other(String),
}

/// A node, but for its log.
#[derive(Clone, Copy)]
pub(super) struct Vitals {
    pub(super) up: bool,
    pub(super) standing: Standing,
    pub(super) commit: Index,
    pub(super) applied: Index,
    pub(super) snapshot: Index,
    pub(super) last: Index,
    pub(super) roster: Roster,
}

impl Vitals {
    pub(super) fn of(node: NodeId, cluster: &Cluster) -> Self {
        let replica = cluster.replica(node);
        Self {
            up: cluster.running.contains(node),
            standing: replica.standing(),
            commit: replica.commit,
            applied: replica.applied,
            snapshot: replica.snapshot.max(replica.base()),
            last: replica.last_index(),
            roster: replica.used.last().copied().unwrap_or(replica.roster()),
        }
    }
}

impl Act {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Send(to, message) => format!("sends n{to} “{message}”"),
            Self::Other(text) => text.clone(),
        }
    }
}

/// Text that a subject chose, cut to a length that a page can hold.
pub(crate) fn clipped(mut text: String) -> String {
    if text.len() > LONGEST_TEXT {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text.push('…');
    }
    text
}

/// Groups notes into steps.
pub(super) struct Stepper<'a> {
    values: &'a Values,
    open: Option<Step>,
}

impl<'a> Stepper<'a> {
    pub(super) fn new(values: &'a Values) -> Self {
        Self { values, open: None }
    }

    /// Takes a note, and returns the step that it shows to be over.
    pub(super) fn take(&mut self, now: Time, note: &Note<'_>, cluster: &Cluster) -> Option<Step> {
        let (node, prompt) = match *note {
            Note::Delivered { from, to, message, .. } => {
                (to, Some(format!("receives from {from} “{}”", clipped(format!("{message:?}")))))
            }
            Note::Requested(node, command) => (node, Some(format!("is asked to {command}"))),
            Note::Started(node) | Note::RefusedToStart(node, _) => {
                (node, Some("is started".to_owned()))
            }
            Note::Stopped(node) => (node, Some("goes down".to_owned())),
            Note::Wiped(node) => (node, Some("loses its disk".to_owned())),
            Note::Fault(fault) => match fault.kind {
                FaultKind::Add { node, .. }
                | FaultKind::Remove { node, .. }
                | FaultKind::Reshape { node, .. }
                | FaultKind::Transfer { node, .. } => {
                    (node, Some(format!("is sent the operator's request “{fault}”")))
                }
                _ => return self.open.take(),
            },
            Note::Observed(node, _) | Note::Did(node, _) => (node, None),
            Note::Settled => return self.open.take(),
            _ => {
                self.open.iter_mut().for_each(|step| step.annotate(note, self.values));
                return None;
            }
        };
        let over =
            self.open.take_if(|step| prompt.is_some() || (step.at, step.node) != (now, node));
        let after = Vitals::of(node, cluster);
        let step = self.open.get_or_insert_with(|| Step {
            at: now,
            node,
            is_spontaneous: prompt.is_none(),
            prompt: prompt.unwrap_or_else(|| "takes a step".to_owned()),
            acts: Vec::new(),
            digest: None,
            stored: Vec::new(),
            broke: Vec::new(),
            after,
        });
        step.after = after;
        step.annotate(note, self.values);
        over
    }
}

impl Step {
    fn annotate(&mut self, note: &Note<'_>, values: &Values) {
        match *note {
            Note::Woke(Waker::Timer) if self.is_spontaneous => {
                "is woken by its timer".clone_into(&mut self.prompt)
            }
            Note::Woke(Waker::Disk) if self.is_spontaneous => {
                "learns that its disk has synced".clone_into(&mut self.prompt)
            }
            Note::Violated(violation) if violation.at == self.at => {
                self.broke.push(violation.check)
            }
            Note::RefusedToStart(_, reason) => {
                self.acts.push(Act::Other(clipped(format!("refuses to start: {reason}"))))
            }
            Note::Did(_, ref deed) => self.acts.push(act(deed, values)),
            Note::Observed(_, observation) => self.observe(observation),
            _ => {}
        }
    }

    fn observe(&mut self, observation: Observation) {
        let mut text = change(&observation);
        match observation {
            Observation::Appended(index, entry) => self.stored.push((index, entry)),
            Observation::Restored { digest, .. } => self.digest = Some(digest),
            Observation::Applied { entry, executed, digest, .. } => {
                self.digest = Some(digest);
                if executed.is_none() && matches!(entry.payload, Payload::Command(_)) {
                    text += ", and skips it as a retry";
                }
            }
            _ => {}
        }
        self.acts.push(Act::Other(text));
    }
}

fn act(deed: &SeenEffect<'_>, values: &Values) -> Act {
    Act::Other(match *deed {
        SeenEffect::Send(to, message) => return Act::Send(to.0, clipped(format!("{message:?}"))),
        SeenEffect::Write([]) => "writes a record to disk".to_owned(),
        SeenEffect::Write(contents) => {
            let parts: Vec<_> = contents.iter().map(held).collect();
            clipped(format!("writes to disk: {}", parts.join(", ")))
        }
        SeenEffect::Sync => "starts to sync its disk".to_owned(),
        SeenEffect::Reply(client, sequence, reply) => {
            let request = format!("c{}#{sequence}", client.0);
            match reply {
                Reply::Answer(Answer::Swapped(true)) => format!("answers {request}: swapped"),
                Reply::Answer(Answer::Swapped(false)) => format!("answers {request}: not swapped"),
                Reply::Answer(Answer::Read(value)) => {
                    format!("answers {request}: the key holds {}", values.brief(value))
                }
                Reply::Answer(_) => format!("answers {request}"),
                Reply::Redirect(Some(leader)) => format!("redirects {request} to {leader}"),
                Reply::Redirect(None) => format!("turns {request} away, naming no leader"),
            }
        }
    })
}

fn held(held: &Held) -> String {
    match held {
        Held::Ballot(term, Some(vote)) => format!("term {term} with a vote for {vote}"),
        Held::Ballot(term, None) => format!("term {term} with no vote"),
        Held::Entry(index, term) => format!("entry {index} of term {term}"),
        Held::Cut(from) => format!("the removal of entries from {from} on"),
        Held::Snapshot(index) => format!("a snapshot at {index}"),
    }
}
