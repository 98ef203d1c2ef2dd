//! Explains this project's own words on a page, just below the part in which each first appears.

use std::collections::BTreeSet;

use maud::{Markup, html};

/// Each row has a word, its other forms, and its meaning.
const WORDS: [(&str, &[&str], &str); 16] = [
    ("world", &["worlds"], "the simulated setup: the cluster, its network and its clients."),
    (
        "seed",
        &["seeds"],
        "the number from which all chance in a run is drawn. The same seed gives the same run.",
    ),
    (
        "nemesis",
        &[],
        "the part of the simulator that chooses faults, by a set of rules called a strategy.",
    ),
    (
        "finisher",
        &[],
        "extra faults that start once a check has seen a dangerous state, to turn that state into real damage.",
    ),
    (
        "knobs",
        &["knob"],
        "legal settings that each seed draws afresh, such as the size of the cluster and of a batch.",
    ),
    ("oracles", &[], "the checks that are switched on."),
    ("invariant", &["invariants"], "a check of a rule that every correct Raft must keep."),
    (
        "conformance",
        &[],
        "a conformance check tests an optional guarantee, and only if the Raft declares that guarantee.",
    ),
    (
        "early",
        &[],
        "an early check warns that a rule is broken, though no harm need have followed.",
    ),
    (
        "damage",
        &[],
        "a safety property of the Raft paper failed, stored data was wrong, or a client got a wrong answer or none.",
    ),
    (
        "healing",
        &["healed"],
        "the last part of a run, when the faults have ended and the cluster must make progress again.",
    ),
    (
        "operator",
        &[],
        "the simulated administrator, who asks for membership changes and leadership transfers.",
    ),
    ("witness", &[], "a small saved run in which a planted bug makes a check fire."),
    (
        "repro",
        &["repros"],
        "a file with a run’s settings and faults, from which the command replay repeats that run.",
    ),
    (
        "digest",
        &[],
        "a hash of a whole run, or of a node’s state. Equal digests mean equal runs or states.",
    ),
    ("sweep", &[], "many runs of each Raft, one for each seed in each world."),
];

/// The words that a page has explained so far.
#[derive(Clone, Default)]
pub struct Words(BTreeSet<&'static str>);

impl Words {
    /// Returns `part`, followed by the meaning of each word in it that has not been explained yet.
    pub fn explain(&mut self, part: Markup) -> Markup {
        // Markup escapes every `<` and `>` in its text, so those that remain belong to tags.
        let texts = part.0.split('<').map(|it| it.split_once('>').map_or(it, |(_, text)| text));
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphabetic() && c != '-'));
        let used = BTreeSet::from_iter(words.map(|it| it.trim_start_matches('-').to_lowercase()));
        let fresh = Vec::from_iter(WORDS.iter().filter(|(word, forms, _)| {
            forms.iter().chain([word]).any(|form| used.contains(*form)) && self.0.insert(word)
        }));
        html! {
            (part)
            @if !fresh.is_empty() {
                p.words { @for (word, _, meaning) in fresh { dfn { (word) } ": " (meaning) " " } }
            }
        }
    }
}
