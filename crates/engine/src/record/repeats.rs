//! Folds what a stalled cluster does again and again, so that each message or event is shown once,
//! with the number of times that it happened.

use std::collections::{BTreeMap, BTreeSet};

use contract::harness::{Effect, Reply};
use contract::subject::Time;
use simulator::sim::log::{Logged, Prompt};

use super::Record;
use super::steps::clipped;
use super::story::{Line, Relevance};
use crate::table::Table;

/// Something that happens this often counts as repeating.
const OFTEN: usize = 3;
/// The most repeating messages to show.
const SHOWN: usize = 16;

pub const REPEATS_TITLE: &str = "The messages that repeat until the end of the run";

/// One message of a node or a client: its time, its sender, its recipient and its text.
type Sent = (Time, String, String, String);

struct Repeat {
    senders: BTreeSet<String>,
    recipients: BTreeSet<String>,
    count: usize,
    first: Time,
    /// The text of the latest message.
    text: String,
    /// Whether the messages differ in their numbers, such as a term that keeps rising.
    varies: bool,
}

/// Returns `text` without its numbers, apart from those in the names of nodes.
fn shape(text: &str) -> String {
    let (mut shape, mut is_name) = (String::new(), false);
    for letter in text.chars() {
        if !letter.is_ascii_digit() {
            is_name = letter == 'n' && !shape.ends_with(char::is_alphabetic);
        } else if !is_name {
            continue;
        }
        shape.push(letter);
    }
    shape
}

/// Replaces each set of lines that repeat after `start` by the first of them, with their count.
pub(super) fn fold_lines(lines: &mut Vec<Line>, start: Time) {
    let key = |line: &Line| {
        let may_fold = !matches!(line.relevance, Relevance::Fault | Relevance::Violation);
        (may_fold && start <= line.at).then(|| shape(&line.text))
    };
    let mut times = BTreeMap::<_, Vec<Time>>::new();
    for line in &*lines {
        key(line).into_iter().for_each(|key| times.entry(key).or_default().push(line.at));
    }
    times.retain(|_, times| times.len() >= OFTEN);
    lines.retain_mut(|line| {
        let Some(times) = key(line).and_then(|key| times.get_mut(&key)) else { return true };
        let all = std::mem::take(times);
        let Some(last) = all.last() else { return false };
        line.text += &format!(" (the first of {} such events, the last at {last})", all.len());
        if line.relevance == Relevance::Routine {
            line.relevance = Relevance::Evidence;
        }
        true
    });
}

impl Record {
    /// Returns a table of the messages that keep being sent during a stall. Returns `None` if the
    /// violation is not a stall, or if nothing repeats.
    pub fn repeats(&self) -> Option<Table> {
        let start = self.stall_start()?.at;
        let messages = self.messages_since(start);
        // A message repeats if it is sent in the first half of the stall, and still near its end.
        let halfway = start + self.climax().since(start) / 2;
        let lately = Time(self.climax().0.saturating_sub(self.scenario.world.window_ms()));
        let (mut repeats, mut rest) = (Vec::<Repeat>::new(), Vec::from_iter(&messages));
        for varies in [false, true] {
            let key = |text: &str| if varies { shape(text) } else { text.to_owned() };
            let mut groups = BTreeMap::<_, Vec<&Sent>>::new();
            for sent @ (_, from, to, text) in std::mem::take(&mut rest) {
                groups.entry((from, to, key(text))).or_default().push(sent);
            }
            for ((from, to, text), mut group) in groups {
                group.sort_by_key(|sent| sent.0);
                let (first, last) = (group[0].0, group[group.len() - 1]);
                if group.len() < OFTEN || halfway < first || last.0 < lately {
                    rest.extend(group);
                    continue;
                }
                let is_alike = |it: &&mut Repeat| {
                    (it.varies, key(&it.text)) == (varies, text.clone())
                        && (it.senders.iter().eq([from]) || it.recipients.iter().eq([to]))
                };
                if let Some(alike) = repeats.iter_mut().find(is_alike) {
                    alike.senders.insert(from.clone());
                    alike.recipients.insert(to.clone());
                    (alike.count, alike.first) =
                        (alike.count + group.len(), alike.first.min(first));
                } else {
                    let (senders, recipients) = ([from.clone()].into(), [to.clone()].into());
                    let (count, text) = (group.len(), last.3.clone());
                    repeats.push(Repeat { senders, recipients, count, first, text, varies });
                }
            }
        }
        (!repeats.is_empty()).then(|| table(repeats))
    }

    /// Returns the messages that arrive from `start` on, with clients' requests and their refusals.
    fn messages_since(&self, start: Time) -> Vec<Sent> {
        let events = self.log.events.iter().filter(|(at, _)| start <= *at);
        let sent = |(at, event): &(Time, Logged)| {
            let (from, to, text) = match event {
                Logged::Prompted(to, Prompt::Message(arrival)) => {
                    (arrival.from.to_string(), to.to_string(), clipped(arrival.text.to_string()))
                }
                Logged::Prompted(to, Prompt::Request(command))
                    if self.place_of_answer_to(command).is_none() =>
                {
                    (format!("c{}", command.client.0), to.to_string(), command.to_string())
                }
                Logged::Did(from, Effect::Reply { client, reply: Reply::Redirect(leader), .. }) => {
                    let text = leader
                        .map_or("refused, with no leader named".to_owned(), |leader| {
                            format!("redirected to {leader}")
                        });
                    (from.to_string(), format!("c{}", client.0), text)
                }
                _ => return None,
            };
            Some((*at, from, to, text))
        };
        events.filter_map(sent).collect()
    }
}

/// Lists the messages between nodes before those of clients, and keeps each request beside its
/// reply. An exchange with a single node comes first, because it is less likely to be routine than
/// one with every follower.
fn table(mut repeats: Vec<Repeat>) -> Table {
    repeats.sort_by_cached_key(|it| {
        let parties = &it.senders | &it.recipients;
        (parties.iter().any(|name| name.starts_with('c')), parties.len(), parties, it.first)
    });
    let mut table = Table::new(["times", "since", "from", "to", "message"], 0..2);
    let names = |set: &BTreeSet<String>| Vec::from_iter(set.iter().cloned()).join(" ");
    for Repeat { senders, recipients, count, first, text, varies } in repeats.iter().take(SHOWN) {
        let text = format!("{text}{}", if *varies { " (its numbers vary)" } else { "" });
        table.push([count.to_string(), first.to_string(), names(senders), names(recipients), text]);
    }
    if repeats.len() > SHOWN {
        table.push(["", "", "", "", &format!("({} more are left out)", repeats.len() - SHOWN)]);
    }
    table
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shape_keeps_the_names_of_nodes_and_no_other_number() {
        assert_eq!(
            super::shape("n12 votes for n3 in term 45, on7"),
            "n12 votes for n3 in term , on"
        );
    }
}
