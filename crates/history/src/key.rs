//! The operations on one key, in the form that the simulator's linearizability search takes. That
//! search works on numbers, so each distinct value of the key is given a number.

use rustc_hash::FxHashMap;
use simulator::oracle::linearizability::{Action, Op};

use crate::datum::Datum;
use crate::syntax::Position;

/// The number of null, which means that the key is absent.
pub(crate) const ABSENT: u32 = 0;
/// The instant of the file's first byte. The instants 0 and 1 are reserved for an imaginary write
/// that gives the key its initial value.
const PRELUDE: u32 = 2;

/// An operation together with its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect<'a> {
    Get(Datum<'a>),
    /// The error "key does not exist", which is treated as a read of the key's initial value.
    GetInitial,
    Put(Datum<'a>),
    Append(Datum<'a>),
    Swap {
        expected: Datum<'a>,
        new: Datum<'a>,
    },
    /// A compare-and-swap that failed, because the key did not hold this expected value.
    Mismatch(Datum<'a>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct KeyHistory<'a> {
    pub(crate) name: Datum<'a>,
    /// The operations, which `start_as` puts in the order of their invocations.
    pub(crate) ops: Vec<Op>,
    /// The number of each value other than null. They count from 1.
    pub(crate) numbers: FxHashMap<Datum<'a>, u32>,
    /// The instants at which the operations with the effect `GetInitial` were called.
    initial_reads: Vec<u32>,
}

impl<'a> KeyHistory<'a> {
    pub(crate) fn new(name: Datum<'a>) -> Self {
        Self { name, ops: Vec::new(), numbers: FxHashMap::default(), initial_reads: Vec::new() }
    }

    /// Makes the operations ready for the search, given the key's initial value. It may be called
    /// again with another value.
    pub(crate) fn start_as(&mut self, initial: Datum<'a>) {
        let initial = self.number(initial);
        self.ops.retain(is_written);
        if initial != ABSENT {
            self.ops.insert(0, Op { action: Action::Put(initial), call: 0, answer: Some(1) });
        }
        self.ops.sort_by_key(|op| op.call);
        for &call in &self.initial_reads {
            let place = self.ops.partition_point(|op| op.call < call);
            self.ops[place].action = Action::Get(initial);
        }
    }

    pub(crate) fn add(&mut self, effect: Effect<'a>, call: Position, answer: Option<Position>) {
        let action = match effect {
            Effect::Get(read) => Action::Get(self.number(read)),
            Effect::GetInitial => {
                self.initial_reads.push(call + PRELUDE);
                Action::Get(ABSENT)
            }
            Effect::Put(new) => Action::Put(self.number(new)),
            Effect::Append(suffix) => Action::Append(self.number(suffix)),
            Effect::Swap { expected, new } => {
                Action::Swap { expected: self.number(expected), new: self.number(new) }
            }
            Effect::Mismatch(expected) => Action::Mismatch(self.number(expected)),
        };
        self.ops.push(Op { action, call: call + PRELUDE, answer: answer.map(|at| at + PRELUDE) });
    }

    fn number(&mut self, value: Datum<'a>) -> u32 {
        if let Datum::Null = value {
            return ABSENT;
        }
        let next = self.numbers.len() as u32 + 1;
        *self.numbers.entry(value).or_insert(next)
    }

    /// Finds the operation of the file that `op` was made from, perhaps by forgetting its answer.
    /// Returns `None` for the imaginary write of the initial value.
    pub(crate) fn as_written(&self, op: &Op) -> Option<Op> {
        let place = self.ops.binary_search_by_key(&op.call, |written| written.call).ok()?;
        Some(self.ops[place]).filter(is_written)
    }

    /// Whether a read returned `value`, or a successful compare-and-swap expected it.
    pub(crate) fn seeks(&self, value: Datum<'a>) -> bool {
        self.numbers.get(&value).is_some_and(|&number| {
            self.ops.iter().any(|op| match op.action {
                Action::Get(sought) | Action::Swap { expected: sought, .. } => sought == number,
                _ => false,
            })
        })
    }
}

pub(crate) fn finds_absent(op: &Op) -> bool {
    op.action == Action::Get(ABSENT)
}

/// Whether `op` is from the file, and is not the imaginary write of the initial value.
pub(crate) fn is_written(op: &Op) -> bool {
    op.call >= PRELUDE
}

/// Returns the positions in the file of the events of `op`, which must be from the file.
pub(crate) fn positions(op: &Op) -> impl Iterator<Item = Position> {
    [op.call].into_iter().chain(op.answer).map(|instant| instant - PRELUDE)
}
