//! Rewrites a source file so that each of its mutants can be switched on at run time, and traces
//! compiler errors in the rewritten file back to the mutant that caused them.
//!
//! Rewriting only inserts text, and never a line break, so every line keeps its number.

use std::cmp::Reverse;
use std::ops::Range;

use super::mutant::{NUMBER, Site, SourceFile};

pub(super) struct Rewritten<'s> {
    pub(super) text: String,
    switches: Vec<Placed<'s>>,
    /// For each inserted piece of text, the offset of its end in the new text, and the offset in
    /// the original text at which it was inserted.
    insertions: Vec<(usize, usize)>,
}

/// The position of one mutant in the rewritten text.
struct Placed<'s> {
    site: Site<'s>,
    /// The text inserted before the original code: the test of the switch, and the replacement
    /// code.
    opening: Range<usize>,
    whole: Range<usize>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Insertion {
    /// The end of a mutant. The order is reversed so that, where nested mutants end at the same
    /// byte, the inner mutant is closed first.
    Close(Reverse<usize>),
    Extra(usize),
    Open(usize),
}

impl<'s> Rewritten<'s> {
    /// Rewrites `file` with a switch for each mutant in `sites`, which must be in the same order as
    /// `file.mutants`.
    pub(super) fn new(file: &SourceFile, sites: &[Site<'s>]) -> Self {
        let extras = file.extras.iter().enumerate();
        let mut plan: Vec<_> =
            extras.map(|(place, &(byte, _))| (byte, Insertion::Extra(place))).collect();
        for (place, site) in sites.iter().enumerate() {
            plan.push((site.mutant.bytes.start, Insertion::Open(place)));
            plan.push((site.mutant.bytes.end, Insertion::Close(Reverse(place))));
        }
        plan.sort();

        let mut switches: Vec<_> =
            sites.iter().map(|&site| Placed { site, opening: 0..0, whole: 0..0 }).collect();
        let (mut text, mut insertions, mut copied) = (String::new(), Vec::new(), 0);
        for (byte, insertion) in plan {
            text += &file.text[copied..byte];
            copied = byte;
            match insertion {
                Insertion::Extra(place) => text += &file.extras[place].1,
                Insertion::Open(place) => {
                    let (start, site) = (text.len(), sites[place]);
                    text += &site.mutant.around[0].replace(NUMBER, &site.switch.to_string());
                    switches[place].opening = start..text.len();
                }
                Insertion::Close(Reverse(place)) => {
                    text += &sites[place].mutant.around[1];
                    switches[place].whole = switches[place].opening.start..text.len();
                }
            }
            insertions.push((text.len(), byte));
        }
        text += &file.text[copied..];
        Self { text, switches, insertions }
    }

    /// Converts an offset in the rewritten text to an offset in the original text. An offset inside
    /// inserted text maps to the point of insertion.
    fn old_byte(&self, byte: usize) -> usize {
        let passed = self.insertions.partition_point(|&(end, _)| end <= byte);
        let (new, old) = passed.checked_sub(1).map_or((0, 0), |last| self.insertions[last]);
        let next = self.insertions.get(passed).map_or(usize::MAX, |&(_, old)| old);
        (old + byte - new).min(next)
    }

    /// Returns the mutant that most likely caused a compiler error, given its `spans` with the
    /// primary span first. If the guess is wrong, the next build gives the same error, and the next
    /// most likely mutant is blamed.
    pub(super) fn blame(&self, is_about_flow: bool, spans: &[Range<usize>]) -> Option<Site<'s>> {
        let holds = |outer: &Range<usize>, inner: &Range<usize>| {
            outer.start <= inner.start && inner.end <= outer.end
        };
        let primary = spans.first()?;
        let old_byte = self.old_byte(primary.start);
        // Search backwards, so that a nested mutant is suspected before the mutant around it, and
        // of the mutants before the error, the nearest comes first.
        let suspects = (self.switches.iter().rev())
            .filter(|placed| placed.site.mutant.function_bytes.contains(&old_byte));
        let find = |is_guilty: &dyn Fn(&Placed<'s>) -> bool| {
            suspects.clone().find(|placed| is_guilty(placed)).map(|placed| placed.site)
        };
        let opens_a_path = |placed: &Placed<'s>| is_about_flow && placed.site.mutant.deletes_jump;
        find(&|placed| spans.iter().any(|span| holds(&placed.opening, span)))
            .or_else(|| find(&|placed| opens_a_path(placed) && placed.whole.start < primary.start))
            .or_else(|| find(&opens_a_path))
            .or_else(|| find(&|placed| holds(&placed.whole, primary)))
            .or_else(|| find(&|placed| spans.iter().any(|span| holds(span, &placed.whole))))
            .or_else(|| find(&|placed| spans.iter().any(|span| holds(&placed.whole, span))))
            .or_else(|| find(&|_| true))
    }
}
