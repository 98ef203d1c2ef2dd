//! Packs the steps and messages of a run as JSON for the interactive viewer. A long run would make
//! the page too large, so only some stretches of its time are then kept.
//!
//! To save space, records are tuples, and each distinct text is stored once. `data.js` unpacks
//! them.

use std::collections::BTreeMap;
use std::ops::Range;

use contract::harness::Effect;
use contract::subject::{Entry, Index, NodeId, Time};
use engine::record::Record;
use engine::record::comparison::Comparison;
use engine::record::steps::{Step, clipped};
use rustc_hash::FxHashMap;
use serde::Serialize;
use simulator::cluster::Cluster;
use simulator::oracle::Check;
use simulator::sim::log::{Arrival, Logged, Prompt};

/// The run and the correct Raft's run are kept whole if their steps together fit in about this many
/// bytes.
const WHOLE_BYTES: u64 = 1_600_000;
/// The budgets for a run that is too long to keep whole, as bytes before and after a moment.
/// `MAIN_BYTES` is for the violation, or the start of a stall. `SIDE_BYTES` is for each of up to `LANDMARKS` other important
/// moments.
const MAIN_BYTES: [u64; 2] = [600_000, 200_000];
const SIDE_BYTES: [u64; 2] = [60_000, 40_000];
const LANDMARKS: usize = 8;
/// The most actions that are kept of one step. `ENTRIES` limits how many consecutive log entries
/// one frame carries.
const ACTS: usize = 80;
const ENTRIES: u32 = 48;

/// An index into [`Frames::texts`].
type Text = usize;

#[derive(Default, Serialize)]
pub struct Frames {
    texts: Vec<String>,
    frames: Vec<Frame>,
    arrows: Vec<Arrow>,
}

/// One step of one node. The fields are, in order: the time; the node; the input that it handled;
/// its actions; its state afterwards; the log entries that it stored; whether the viewer must
/// forget the entries that earlier frames gave for this node; the checks that fired; and the index
/// in the event log at which the step ends.
///
/// An action is the index of a text or, if negative, `!n` for sending message number `n`. Each kept
/// stretch of time opens with one frame for each node, which has no input and gives its state.
#[derive(Serialize)]
struct Frame(
    Time,
    NodeId,
    Option<Text>,
    Vec<isize>,
    NodeState,
    Vec<(u32, u32, Text)>,
    bool,
    Vec<Check>,
    usize,
);

/// A node's state. The fields are, in order: its role, term, vote, commit index, applied index,
/// snapshot index, last log index and cluster configuration.
#[derive(Serialize)]
struct NodeState(Text, u32, Option<NodeId>, u32, u32, u32, u32, Text);

/// One message. The fields are, in order: the sender; the recipient; the time of sending; the
/// message's text; the time at which a partition stopped it, if one did; and its arrivals. Each
/// arrival has a time, and the frame that handled it if that frame is kept.
#[derive(Serialize)]
struct Arrow(NodeId, u8, Time, Text, Option<Time>, Vec<(Time, Option<usize>)>);

/// Estimates the bytes that a step takes in the page, assuming that none of its texts is shared.
fn bytes(step: &Step<'_>) -> u64 {
    let sizes = step.effects().map(|action| match action {
        Effect::Send { message: text, .. } => text.len().min(300) as u64 + 50,
        _ => 45,
    });
    130 + step.observations().map(|_| 65).chain(sizes).take(ACTS).sum::<u64>()
}

/// Chooses the stretches of time whose steps the page will hold, and returns them in order. A
/// short run is kept whole. Of a long run, the time around the violation and around other
/// important events is kept.
pub(super) fn stretches(pair: &Comparison) -> Vec<Range<Time>> {
    let end = pair.ended() + 1;
    let mut sizes: Vec<_> =
        pair.records().flat_map(Record::steps).map(|step| (step.at, bytes(&step))).collect();
    sizes.sort_by_key(|&(at, _)| at);
    if sizes.iter().map(|(_, bytes)| bytes).sum::<u64>() <= WHOLE_BYTES {
        return [Time(0)..end].into();
    }
    let around = |at: Time, [before, after]: [u64; 2]| {
        let (earlier, later) = sizes.split_at(sizes.partition_point(|size| size.0 <= at));
        let overflow = |mut room: u64| {
            move |size: &&(Time, u64)| {
                room = room.saturating_sub(size.1);
                room == 0
            }
        };
        let start = earlier.iter().rev().find(overflow(before)).map(|size| size.0 + 1);
        start.unwrap_or(Time(0))..later.iter().find(overflow(after)).map_or(end, |size| size.0)
    };

    let onset = pair.run.onset().map(|onset| onset.at);
    let main = match &pair.run.focus {
        Some(focus) => around(onset.unwrap_or(focus.at), MAIN_BYTES),
        None => around(Time(0), [MAIN_BYTES[1], MAIN_BYTES[0]]),
    };
    let parting = pair.difference.as_ref().map(|difference| difference.at);
    let key_lines = pair.run.story().into_iter().filter(|line| line.is_key()).map(|line| line.at);
    let mut stretches = vec![main];
    for at in onset.map(|_| pair.run.climax()).into_iter().chain(parting).chain(key_lines) {
        if stretches.len() <= LANDMARKS && !stretches.iter().any(|other| other.contains(&at)) {
            stretches.push(around(at, SIDE_BYTES));
        }
    }
    stretches.retain(|stretch| !stretch.is_empty());
    stretches.sort_by_key(|stretch| stretch.start);
    stretches.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    stretches
}

#[derive(Default)]
struct Packer {
    packed: Frames,
    known_texts: FxHashMap<String, Text>,
    /// The indices of the messages so far, by their sender, recipient and time of sending.
    sent: BTreeMap<(NodeId, u8, Time), Vec<usize>>,
}

impl Frames {
    pub(super) fn of(
        record: &Record,
        at_issue: Option<Index>,
        mut stretches: &[Range<Time>],
    ) -> Self {
        let (mut packer, mut steps, mut is_open) =
            (Packer::default(), record.steps().peekable(), false);
        record.replay(|place, event, observation, cluster| {
            if observation.is_some() {
                return;
            }
            while stretches.first().is_some_and(|stretch| stretch.end <= cluster.now) {
                (stretches, is_open) = (&stretches[1..], false);
            }
            let start = stretches.first().map_or(Time::NEVER, |stretch| stretch.start);
            if start <= cluster.now && !std::mem::replace(&mut is_open, true) {
                cluster
                    .nodes
                    .iter()
                    .for_each(|node| packer.add_opening(record, start, node, at_issue, cluster));
            }
            packer.follow_message(event, cluster.now, is_open);
            if let Some(step) = steps.next_if(|step| step.end == place)
                && start <= step.at
            {
                packer.add_step(record, &step, cluster);
            }
        });
        packer.packed
    }
}

impl Packer {
    /// If `event` is a message arriving or being blocked, records that on the message's arrow.
    ///
    /// `is_open` says whether `now` is in a kept stretch of time. Outside those stretches, only
    /// messages that already have an arrow are followed.
    fn follow_message(&mut self, event: &Logged, now: Time, is_open: bool) {
        let (Logged::Prompted(to, Prompt::Message(arrival)) | Logged::Blocked(to, arrival)) = event
        else {
            return;
        };
        let Arrival { from, sent, ref text } = *arrival;
        if is_open || self.sent.contains_key(&(from, to.0, sent)) {
            let frame = is_open.then_some(self.packed.frames.len());
            let Arrow(.., stopped, arrivals) =
                self.arrow_of((from, to.0, sent), clipped(text.to_string()));
            match event {
                Logged::Blocked(..) => _ = stopped.get_or_insert(now),
                _ => arrivals.push((now, frame)),
            }
        }
    }

    fn text(&mut self, text: String) -> Text {
        *self.known_texts.entry(text).or_insert_with_key(|text| {
            self.packed.texts.push(text.clone());
            self.packed.texts.len() - 1
        })
    }

    fn new_arrow(&mut self, route: (NodeId, u8, Time), text: Text) -> usize {
        self.sent.entry(route).or_default().push(self.packed.arrows.len());
        self.packed.arrows.push(Arrow(route.0, route.1, route.2, text, None, Vec::new()));
        self.packed.arrows.len() - 1
    }

    /// Finds the arrow of a message, or creates one. If several identical messages were sent at the
    /// same time, picks the one with the fewest arrivals so far.
    fn arrow_of(&mut self, route: (NodeId, u8, Time), message: String) -> &mut Arrow {
        let (text, arrows) = (self.text(message), &self.packed.arrows);
        let alike = self.sent.get(&route).into_iter().flatten().filter(|&&n| arrows[n].3 == text);
        let known = alike.min_by_key(|&&n| arrows[n].5.len()).copied();
        let number = known.unwrap_or_else(|| self.new_arrow(route, text));
        &mut self.packed.arrows[number]
    }

    fn state(&mut self, record: &Record, node: NodeId, cluster: &Cluster) -> NodeState {
        let replica = cluster.replica(node);
        let role =
            if cluster.running.contains(node) { replica.role.to_string() } else { "down".into() };
        let (role, roster) = (self.text(role), self.text(replica.roster_in_use().to_string()));
        let (snapshot, last) = (replica.snapshot.max(replica.base()), replica.last_index());
        NodeState(
            role,
            replica.term.0,
            record.vote_of(node, cluster),
            replica.commit.0,
            replica.applied.0,
            snapshot.0,
            last.0,
            roster,
        )
    }

    fn entry(&mut self, index: Index, entry: &Entry) -> (u32, u32, Text) {
        (index.0, entry.term.0, self.text(entry.payload.to_string()))
    }

    /// Adds the frame that gives a node's state at the start of a kept stretch of time. It holds
    /// the end of the node's log, and the entries around `at_issue`, the index that the violation
    /// is about.
    fn add_opening(
        &mut self,
        record: &Record,
        at: Time,
        node: NodeId,
        at_issue: Option<Index>,
        cluster: &Cluster,
    ) {
        let replica = cluster.replica(node);
        let up_to = |last: u32| (last.saturating_sub(ENTRIES)..=last).map(Index);
        let lasts = at_issue.map(|issue| issue.0.saturating_add(ENTRIES / 2));
        let indices = lasts.into_iter().chain([replica.last_index().0]).flat_map(up_to);
        let entries = indices.filter_map(|index| Some(self.entry(index, replica.entry(index)?)));
        let (entries, state) = (entries.collect(), self.state(record, node, cluster));
        self.packed.frames.push(Frame(
            at,
            node,
            None,
            Vec::new(),
            state,
            entries,
            true,
            Vec::new(),
            0,
        ));
    }

    fn add_step(&mut self, record: &Record, step: &Step<'_>, cluster: &Cluster) {
        let (at, node, sentences, stored) = (step.at, step.node, step.sentences(), step.stored());
        let more = sentences.len().checked_sub(ACTS).filter(|&more| more > 0);
        let effects = step.observations().map(|_| None).chain(step.effects().map(Some));
        let mut acts = Vec::new();
        for (sentence, effect) in sentences.into_iter().take(ACTS).zip(effects.chain([None])) {
            acts.push(if let Some(Effect::Send { to, message, .. }) = effect {
                let text = self.text(clipped(message.to_string()));
                !(self.new_arrow((node, to.0, at), text) as isize)
            } else {
                self.text(sentence) as isize
            });
        }
        acts.extend(
            more.map(|more| self.text(format!("and {more} more, which are left out")) as isize),
        );
        let left_out = stored.len().saturating_sub(ENTRIES as usize);
        let entries = stored[left_out..].iter().map(|(index, entry)| self.entry(*index, entry));
        let (entries, state, prompt) =
            (entries.collect(), self.state(record, node, cluster), self.text(step.prompt()));
        self.packed.frames.push(Frame(
            at,
            node,
            Some(prompt),
            acts,
            state,
            entries,
            left_out > 0,
            step.broke(),
            step.end,
        ));
    }
}
