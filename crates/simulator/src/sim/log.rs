//! The event log of a run, which is not a Raft log. Traces, timelines and HTML pages are drawn from
//! it. A sweep over many seeds keeps no event log, for speed.

use std::sync::Arc;

use contract::harness::{Effect, Handle, Written};
use contract::subject::{Change, Command, Held, NodeId, Observation, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Simulation;
use crate::cluster::Cluster;
use crate::oracle::{Check, CheckSet, Referee};

#[derive(Default)]
pub struct Log {
    /// The events, in the order in which they happened.
    pub events: Vec<(Time, Logged)>,
    /// The log will be compared with that of another run, so it leaves out text that a Raft in a
    /// child process supplies only for display.
    pub is_for_comparison: bool,
    /// Only the kind of each message is logged, which is faster than logging its full text.
    pub is_brief: bool,
    /// The distinct texts of messages, so that equal texts share one allocation.
    texts: FxHashSet<Arc<str>>,
    /// The distinct observations, in three tables: appended entries, applied entries, and all
    /// others. Events refer to ranges of these tables. After each restart a node reports the same
    /// entries in the same order, so a restart costs only a few ranges.
    observations: [Vec<Observation>; 3],
    places: FxHashMap<Observation, u32>,
    /// How many of the run's violations are among `events`.
    violations: usize,
}

/// A range of consecutive observations in one of the log's tables. Read it with
/// [`Log::observations`].
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    table: u8,
    start: u32,
    end: u32,
}

/// The most items, such as entries, that are logged of the contents of one disk record.
const MAX_HELD: usize = 32;

#[derive(PartialEq)]
pub enum Logged {
    /// The node begins a step, for this reason. What it observes and does in the step is logged
    /// next.
    Prompted(NodeId, Prompt),
    Observed(NodeId, Span),
    Did(NodeId, Described),
    /// A cut link stopped a message to this node. The message was either lost or held for later.
    Blocked(NodeId, Arrival),
    /// The client that sent this command has received its answer.
    Answered(Command),
    /// The fault with this position in the run's list of faults starts.
    Fault(usize),
    Violated(Check),
}

/// Why a node takes a step.
#[derive(PartialEq)]
pub enum Prompt {
    Message(Arrival),
    Request(Command),
    Change(Change),
    Transfer(NodeId),
    Timer,
    Synced,
    Disconnected(NodeId),
    /// A fault starts (`true`) or stops (`false`) holding up the node's internal tasks.
    Stall(bool),
    /// Calls on the node's storage start (`true`) or stop (`false`) failing.
    StorageErrors(bool),
    Start,
    /// The node refused to start, and gave this reason.
    FailedStart(Box<str>),
    Stop,
    Wipe,
}

#[derive(PartialEq)]
pub struct Arrival {
    pub from: NodeId,
    pub sent: Time,
    pub text: Arc<str>,
}

/// An effect of a step, with the text of its message or at most `MAX_HELD` items of its record.
pub type Described = Effect<Arc<str>, Box<[Held]>>;

impl Log {
    pub fn observations(&self, Span { table, start, end }: Span) -> &[Observation] {
        &self.observations[usize::from(table)][start as usize..end as usize]
    }

    /// Reconstructs the states of the cluster from this log, beginning at `start`, without running
    /// any node.
    ///
    /// `visit` is called after each observation, and again with `None` at the end of each event. It
    /// gets the event's position in the log, and the cluster's state at that point.
    pub fn replay(
        &self,
        start: Cluster,
        visit: &mut dyn FnMut(usize, Option<&Observation>, &Cluster),
    ) {
        let mut referee = Referee::new(start, CheckSet::empty());
        for (place, (at, event)) in self.events.iter().enumerate() {
            referee.cluster.now = *at;
            if let Some(node) = referee.cluster.booting
                && !matches!(event, Logged::Observed(..))
            {
                referee.cluster.end_boot(node);
            }
            match *event {
                Logged::Prompted(node, Prompt::Start) => referee.begin_boot(node),
                Logged::Prompted(node, Prompt::Stop) => referee.cluster.stopped(node),
                Logged::Prompted(node, Prompt::Wipe) => referee.wiped(node),
                Logged::Observed(node, span) => {
                    for observation in self.observations(span) {
                        referee.observe(node, observation);
                        visit(place, Some(observation), &referee.cluster);
                    }
                }
                _ => {}
            }
            visit(place, None, &referee.cluster);
        }
    }

    #[cold]
    pub(super) fn observe(&mut self, now: Time, node: NodeId, observations: &[Observation]) {
        for &observation in observations {
            let table = match observation {
                Observation::Appended(..) => 0,
                Observation::Applied { .. } => 1,
                _ => 2,
            };
            let known = &mut self.observations[usize::from(table)];
            let start = *self.places.entry(observation).or_insert_with(|| {
                known.push(observation);
                known.len() as u32 - 1
            });
            // Extend the last event's range if this observation is next in the same table. That
            // event cannot be another node's, because every step begins with a `Prompted` event.
            match self.events.last_mut() {
                Some((_, Logged::Observed(_, span)))
                    if (span.table, span.end) == (table, start) =>
                {
                    span.end += 1
                }
                _ => self
                    .events
                    .push((now, Logged::Observed(node, Span { table, start, end: start + 1 }))),
            }
        }
    }

    fn shared(&mut self, text: &str) -> Arc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            self.texts.insert(Arc::clone(&text));
            text
        })
    }
}

impl Simulation<'_> {
    #[inline(always)]
    pub(super) fn log(&mut self, event: impl FnOnce() -> Logged) {
        if self.log.is_some() {
            self.push_to_log(event());
        }
    }

    #[inline(always)]
    pub(super) fn log_message(&mut self, message: Handle, event: impl FnOnce(Arc<str>) -> Logged) {
        if self.log.is_some()
            && let Some(text) = self.text_of(message)
        {
            self.push_to_log(event(text));
        }
    }

    /// Appends an event to the log. Before a new step, it first logs any new violations, so that
    /// each violation directly follows the step in which it was found.
    #[cold]
    fn push_to_log(&mut self, event: Logged) {
        if matches!(event, Logged::Prompted(..)) {
            self.log_violations();
        }
        if let Some(log) = &mut self.log {
            log.events.push((self.queue.now(), event));
        }
    }

    pub(super) fn log_violations(&mut self) {
        if let Some(log) = &mut self.log {
            let all = &self.referee.findings.violations;
            let fresh = &all[std::mem::replace(&mut log.violations, all.len())..];
            log.events
                .extend(fresh.iter().map(|it| (self.queue.now(), Logged::Violated(it.check))));
        }
    }

    #[cold]
    fn text_of(&mut self, message: Handle) -> Option<Arc<str>> {
        let log = self.log.as_mut()?;
        if log.is_brief
            && let Some(kind) = self.driver.message_kind(message)
        {
            return Some(log.shared(kind));
        }
        let text = format!("{:?}", self.driver.messages().get(message));
        let mut words = text.split(|c: char| !c.is_alphabetic() && !"_-".contains(c));
        let kind = words.find(|word| word.starts_with(char::is_alphabetic)).unwrap_or("message");
        Some(log.shared(if log.is_brief { kind } else { &text }))
    }

    /// Logs the effects that are about to be carried out.
    #[cold]
    pub(super) fn log_effects(&mut self, id: NodeId) {
        let mut held_start = 0;
        for place in 0..self.output.effects.len() {
            let action = match self.output.effects[place] {
                Effect::Send { to, promise, message } => {
                    self.log_message(message, |message| {
                        Logged::Did(id, Effect::Send { to, promise, message })
                    });
                    continue;
                }
                Effect::Write(Written { held_end, .. }) => {
                    let start = std::mem::replace(&mut held_start, held_end as usize);
                    Effect::Write(self.output.held[start..held_start.min(start + MAX_HELD)].into())
                }
                Effect::Sync => Effect::Sync,
                Effect::Reply { client, sequence, reply } => {
                    Effect::Reply { client, sequence, reply }
                }
            };
            self.log(|| Logged::Did(id, action));
        }
    }
}
