//! Every step and message of some stretches of a run, packed for the script of a page.
//!
//! Rows are tuples, and each text is stored once. `src/report/viewer/data.js` unpacks them.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::steps::{Act, Step, Stepper, Vitals, clipped};
use super::twins::Sketch;
use super::{Harness, Recording, Twins};
use crate::cluster::Cluster;
use crate::oracle::Check;
use crate::sim::{Note, Watcher};
use crate::subject::{Entry, Index, NodeId, Time};

/// Both runs are filmed whole if they fit in this many bytes.
const WHOLE_BYTES: u64 = 1_600_000;
/// Otherwise: the bytes before and after the violation, and those around each other landmark.
const MAIN_BYTES: [u64; 2] = [600_000, 200_000];
const SIDE_BYTES: [u64; 2] = [60_000, 40_000];
const LANDMARKS: usize = 8;
/// The most acts kept of one step, and the most entries of one log that are given at once.
const ACTS: usize = 80;
const ENTRIES: u32 = 48;

/// A place in [`Film::texts`].
type Text = usize;

#[derive(Default, Serialize)]
pub(crate) struct Film {
    texts: Vec<String>,
    frames: Vec<Frame>,
    arrows: Vec<Arrow>,
}

/// Time; node; prompt; acts, where `!n` is the sending of arrow `n`; the node afterwards; entries
/// stored; whether entries given earlier are void; checks that fired.
///
/// Each stretch opens with a frame for each node, which has no prompt.
#[derive(Serialize)]
struct Frame(Time, NodeId, Option<Text>, Vec<isize>, Pose, Vec<(u32, u32, Text)>, bool, Vec<Check>);

/// Role; term; vote; commit index; applied index; snapshot; last index; configuration.
#[derive(Serialize)]
struct Pose(Text, u32, Option<NodeId>, u32, u32, u32, u32, Text);

/// Sender; recipient; when it left; message; when a partition stopped it; each arrival, with its
/// frame if that is filmed.
#[derive(Serialize)]
struct Arrow(NodeId, u8, Time, Text, Option<Time>, Vec<(Time, Option<usize>)>);

/// About how much room a step takes, if none of its texts recurs.
pub(super) fn bytes(step: &Step) -> u32 {
    let acts = step.acts.iter().take(ACTS).map(|act| match act {
        Act::Send(_, message) => message.len() + 50,
        Act::Other(text) => text.len() + 8,
    });
    let stored = 35 * step.stored.len().min(ENTRIES as usize);
    (60 + step.prompt.len() + acts.sum::<usize>() + stored) as u32
}

impl Twins {
    /// The stretches of time that there is room to film, in order.
    pub(crate) fn stretches(&self) -> Vec<Range<Time>> {
        let end = self.ended() + 1;
        if self.outline.iter().map(|sketch| u64::from(sketch.bytes)).sum::<u64>() <= WHOLE_BYTES {
            return [Time(0)..end].into();
        }
        let around = |at: Time, [before, after]: [u64; 2]| {
            let (earlier, later) =
                self.outline.split_at(self.outline.partition_point(|sketch| sketch.at <= at));
            let overflow = |mut room: u64| {
                move |sketch: &&Sketch| {
                    room = room.saturating_sub(sketch.bytes.into());
                    room == 0
                }
            };
            let start = earlier.iter().rev().find(overflow(before)).map(|sketch| sketch.at + 1);
            start.unwrap_or(Time(0))
                ..later.iter().find(overflow(after)).map_or(end, |sketch| sketch.at)
        };
        let tape = &self.run.tape;
        let main = match &tape.focus {
            Some(focus) => around(focus.at, MAIN_BYTES),
            None => around(Time(0), [MAIN_BYTES[1], MAIN_BYTES[0]]),
        };
        let parting = self.difference.as_ref().map(|difference| difference.step.at);
        let key_lines = tape.story.lines.iter().filter(|line| line.is_key()).map(|line| line.at);
        let mut stretches = vec![main];
        for at in parting.into_iter().chain(key_lines) {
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

    /// A film of the run, and then one of its control.
    pub(crate) fn films(&self, harness: &Harness, stretches: &[Range<Time>]) -> Vec<Film> {
        let at_issue = self.run.tape.focus.as_ref().and_then(|focus| focus.breach.index());
        let film = |recording: &Recording| {
            let mut camera = Camera {
                stretches,
                at_issue,
                is_rolling: false,
                stepper: Stepper::new(&recording.tape.values),
                film: Film::default(),
                known_texts: FxHashMap::default(),
                sent: BTreeMap::new(),
            };
            recording.replay(harness, &mut camera);
            camera.film
        };
        self.recordings().map(film).collect()
    }
}

struct Camera<'a> {
    /// Those that are not yet over.
    stretches: &'a [Range<Time>],
    at_issue: Option<Index>,
    is_rolling: bool,
    stepper: Stepper<'a>,
    film: Film,
    known_texts: FxHashMap<String, Text>,
    /// The arrows by their sender, recipient and time of leaving.
    sent: BTreeMap<(NodeId, u8, Time), Vec<usize>>,
}

impl Watcher for Camera<'_> {
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster) {
        while self.stretches.first().is_some_and(|stretch| stretch.end <= now) {
            (self.stretches, self.is_rolling) = (&self.stretches[1..], false);
        }
        let start = self.stretches.first().map_or(Time::NEVER, |stretch| stretch.start);
        let heard = if start <= now { &note } else { &Note::Settled };
        if let Some(step) = self.stepper.take(now, heard, cluster) {
            self.shoot(step);
        }
        if start <= now && !std::mem::replace(&mut self.is_rolling, true) {
            cluster.nodes.iter().for_each(|node| self.establish(start, node, cluster));
        }
        if let Note::Delivered { from, to, sent, message }
        | Note::Blocked { from, to, sent, message } = note
            && (self.is_rolling || self.sent.contains_key(&(from, to.0, sent)))
        {
            let frame = self.is_rolling.then_some(self.film.frames.len());
            let Arrow(.., stopped, arrivals) =
                self.arrow_of((from, to.0, sent), clipped(format!("{message:?}")));
            match note {
                Note::Delivered { .. } => arrivals.push((now, frame)),
                _ => _ = stopped.get_or_insert(now),
            }
        }
    }
}

impl Camera<'_> {
    fn text(&mut self, text: String) -> Text {
        *self.known_texts.entry(text).or_insert_with_key(|text| {
            self.film.texts.push(text.clone());
            self.film.texts.len() - 1
        })
    }

    fn new_arrow(&mut self, route: (NodeId, u8, Time), text: Text) -> usize {
        self.sent.entry(route).or_default().push(self.film.arrows.len());
        self.film.arrows.push(Arrow(route.0, route.1, route.2, text, None, Vec::new()));
        self.film.arrows.len() - 1
    }

    /// Of several messages that look alike, the one that has arrived least often.
    fn arrow_of(&mut self, route: (NodeId, u8, Time), message: String) -> &mut Arrow {
        let (text, arrows) = (self.text(message), &self.film.arrows);
        let alike = self.sent.get(&route).into_iter().flatten().filter(|&&n| arrows[n].3 == text);
        let known = alike.min_by_key(|&&n| arrows[n].5.len()).copied();
        let number = known.unwrap_or_else(|| self.new_arrow(route, text));
        &mut self.film.arrows[number]
    }

    fn pose(&mut self, vitals: Vitals) -> Pose {
        let Vitals { up, standing, commit, applied, snapshot, last, roster } = vitals;
        let role = if up { format!("{:?}", standing.role).to_lowercase() } else { "down".into() };
        let (role, roster) = (self.text(role), self.text(roster.to_string()));
        Pose(role, standing.term.0, standing.vote, commit.0, applied.0, snapshot.0, last.0, roster)
    }

    fn entry(&mut self, index: Index, entry: &Entry) -> (u32, u32, Text) {
        (index.0, entry.term.0, self.text(entry.payload.to_string()))
    }

    /// Gives the end of a node's log, and the entries around the one at issue.
    fn establish(&mut self, at: Time, node: NodeId, cluster: &Cluster) {
        let replica = cluster.replica(node);
        let up_to = |last: u32| (last.saturating_sub(ENTRIES)..=last).map(Index);
        let lasts = self.at_issue.map(|issue| issue.0.saturating_add(ENTRIES / 2));
        let indices = lasts.into_iter().chain([replica.last_index().0]).flat_map(up_to);
        let entries = indices.filter_map(|index| Some(self.entry(index, replica.entry(index)?)));
        let (entries, pose) = (entries.collect(), self.pose(Vitals::of(node, cluster)));
        self.film.frames.push(Frame(at, node, None, Vec::new(), pose, entries, true, Vec::new()));
    }

    fn shoot(&mut self, step: Step) {
        let Step { at, node, prompt, acts, stored, broke, after, .. } = step;
        let more = acts.len().checked_sub(ACTS).filter(|&more| more > 0);
        let more = more.map(|more| Act::Other(format!("and {more} more, which are left out")));
        let acts = acts.into_iter().take(ACTS).chain(more).map(|act| match act {
            Act::Send(to, message) => {
                let text = self.text(message);
                !(self.new_arrow((node, to, at), text) as isize)
            }
            Act::Other(text) => self.text(text) as isize,
        });
        let acts = acts.collect();
        let left_out = stored.len().saturating_sub(ENTRIES as usize);
        let entries = stored[left_out..].iter().map(|(index, entry)| self.entry(*index, entry));
        let (entries, pose, prompt) = (entries.collect(), self.pose(after), self.text(prompt));
        self.film.frames.push(Frame(
            at,
            node,
            Some(prompt),
            acts,
            pose,
            entries,
            left_out > 0,
            broke,
        ));
    }
}
