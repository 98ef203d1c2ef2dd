//! The types that describe a source file and its mutants, which are small changes to its code.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, serde::Deserialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mutator {
    /// Replaces a condition, or an operand of `&&`, with `true`.
    True,
    /// Replaces a condition, or an operand of `||`, with `false`.
    False,
    /// Deletes a statement.
    Delete,
    /// Moves the boundary of a comparison: swaps `<` with `<=`, or `>` with `>=`.
    Boundary,
    /// Drops a limit or an increment: `a.min(b)` or `a + 1` becomes `a`.
    Drop,
    /// Keeps only the argument of `min` or `max`: `a.min(b)` becomes `b`.
    Argument,
    /// Replaces a value with zero, `None` or the default of its type.
    Zero,
    /// A change that the user has described in the file for `--bugs`.
    Named,
}

/// Stands for the number of a mutant's switch in [`Mutant::around`].
pub(super) const NUMBER: &str = "\0";

pub(crate) struct Mutant {
    /// An id made from the file, the function and the change. It has no line number in it, so edits
    /// elsewhere in the file do not change it.
    pub(crate) id: String,
    /// The name of the function that holds the mutant, including its type, as in `Node::step`.
    pub(crate) function: String,
    pub(crate) operator: Mutator,
    /// The range of bytes in the file that the mutant replaces.
    pub(crate) bytes: Range<usize>,
    pub(crate) replacement: String,
    /// The text to insert before and after the original code, to put the mutant behind its switch.
    pub(super) around: [String; 2],
    /// Whether the mutant deletes a `return`, a `break` or a `continue`.
    pub(super) deletes_jump: bool,
    pub(super) function_bytes: Range<usize>,
}

pub(crate) struct SourceFile {
    pub(super) path: PathBuf,
    /// The path of the file, relative to `--dir`.
    pub(crate) name: String,
    pub(crate) text: String,
    /// The file's mutants, sorted by position. A mutant comes before any that are nested inside it.
    pub(crate) mutants: Vec<Mutant>,
    /// Other text that the switches need, such as an import or a counter in a loop, each piece with
    /// the offset at which to insert it.
    pub(super) extras: Vec<(usize, String)>,
    ids: HashSet<String>,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub(super) fn new(path: PathBuf, name: String, text: String) -> Self {
        let later_starts = text.match_indices('\n').map(|(byte, _)| byte + 1);
        let line_starts = [0].into_iter().chain(later_starts).collect();
        Self {
            path,
            name,
            text,
            mutants: Vec::new(),
            extras: Vec::new(),
            ids: HashSet::new(),
            line_starts,
        }
    }

    /// Returns a new id for a mutant, from a hash of its file, function, operator and original
    /// `code`. Identical mutants within one function are told apart by the order in which they occur.
    pub(super) fn new_id(&mut self, function: &str, operator: Mutator, code: &str) -> String {
        // Ignore spaces and commas, so that reformatting the code does not change the id.
        let (file, code) = (&self.name, code.replace([' ', ','], ""));
        let name = function.rsplit([':', '.', '#']).next().unwrap_or(function).to_lowercase();
        let mut candidates = (0..).map(|twin| {
            let hash = stable_hash(&format!("{twin} {file} {function} {operator} {code}"));
            format!("{name}-{operator}-{:06x}", hash >> 8)
        });
        candidates.find(|id| self.ids.insert(id.clone())).expect("the candidates never end")
    }

    pub(super) fn sort_mutants(&mut self) {
        self.mutants.sort_by_key(|mutant| (mutant.bytes.start, Reverse(mutant.bytes.end)));
    }

    /// Returns the number of the line that holds offset `byte`, counting from 1.
    pub(crate) fn line(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= byte)
    }

    /// Returns the text from the start of the line up to offset `byte`.
    pub(crate) fn line_before(&self, byte: usize) -> &str {
        &self.text[self.line_starts[self.line(byte) - 1]..byte]
    }

    /// Returns the text from offset `byte` to the end of its line.
    pub(crate) fn line_after(&self, byte: usize) -> &str {
        self.text[byte..].lines().next().unwrap_or_default()
    }
}

/// A mutant, together with its file and the number of the switch that turns it on.
#[derive(Clone, Copy)]
pub(crate) struct Site<'s> {
    /// The mutant's position among the mutants of all files, which is also the number of its
    /// switch.
    pub(super) switch: usize,
    pub(crate) file: &'s SourceFile,
    pub(crate) mutant: &'s Mutant,
}

impl<'s> Site<'s> {
    pub(crate) fn all(files: &'s [SourceFile]) -> Vec<Self> {
        let mutants =
            files.iter().flat_map(|file| file.mutants.iter().map(move |mutant| (file, mutant)));
        mutants.enumerate().map(|(switch, (file, mutant))| Self { switch, file, mutant }).collect()
    }

    pub(crate) fn line(self) -> usize {
        self.file.line(self.mutant.bytes.start)
    }

    pub(crate) fn original(self) -> &'s str {
        &self.file.text[self.mutant.bytes.clone()]
    }

    /// The name by which the mutant is switched on. A named bug has a build of its own, and no switch.
    pub(super) fn switch_name(self) -> Option<&'s str> {
        (self.mutant.operator != Mutator::Named).then_some(&self.mutant.id)
    }

    /// Returns the text of the file with this mutant in it, as a plain edit.
    pub(super) fn edited_file(self) -> String {
        let mut text = self.file.text.clone();
        text.replace_range(self.mutant.bytes.clone(), &self.mutant.replacement);
        text
    }
}

/// Hashes `text` with FNV-1a. Users store mutant ids in files, so the hash must never change, and
/// the standard library's hasher does not promise that.
fn stable_hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
