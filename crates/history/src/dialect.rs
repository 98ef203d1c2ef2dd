//! The conventions that a history file follows, such as how it names keys, and what each of its
//! calls therefore means.
//!
//! Input that could be misread, such as appends to lists, is refused. The checker models only
//! registers and strings, so its verdict on any other kind of data would mean nothing.

use anyhow::{Context, Result, bail, ensure};
use bumpalo::Bump;

use crate::calls::{Completion, FileCall, Function, Swapped};
use crate::datum::Datum;
use crate::key::Effect;
use crate::syntax::Position;

/// The key that is used for every operation if the history has a single register and no keys.
pub(crate) const REGISTER: Datum<'_> = Datum::Text("register");

pub(crate) struct FileOperation<'a> {
    pub(crate) key: Datum<'a>,
    pub(crate) effect: Effect<'a>,
    pub(crate) answer: Option<Position>,
}

/// The way in which a history says which key an operation is on.
#[derive(Clone, Copy, Default, PartialEq)]
enum Keying {
    /// Each value is a pair `[key value]`, as in Jepsen's tests with independent keys.
    #[default]
    Pairs,
    OneRegister,
    /// Each event has a field `key`.
    Field,
}

/// A file's dialect is inferred from all of its calls, starting from the default.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Dialect {
    keying: Keying,
    appends: bool,
    /// Whether the file reports the result of a compare-and-swap in a field `swapped`. If it does
    /// not, a completion of type `ok` means that the swap happened.
    says_swapped: bool,
}

impl Dialect {
    /// Returns the dialect of a file that has `call` too. No change is ever undone by a later call,
    /// so a file's dialect changes at most four times.
    pub(crate) fn with(self, call: &FileCall<'_>) -> Self {
        let names_a_key = call
            .value
            .as_pair()
            .is_some_and(|[_, value]| call.function != Function::Cas || value.as_pair().is_some());
        let keying = match self.keying {
            _ if call.key.is_some() => Keying::Field,
            Keying::Pairs if !names_a_key => Keying::OneRegister,
            same => same,
        };
        let says_swapped = match call.completion {
            Completion::Ok { swapped, .. } => swapped != Swapped::Missing,
            _ => false,
        };
        Self {
            keying,
            appends: self.appends || call.function == Function::Append,
            says_swapped: self.says_swapped || says_swapped,
        }
    }

    /// Returns the key that `call` operates on, and `value` with the key removed if it held one.
    fn split<'a>(&self, call: &FileCall<'a>, value: Datum<'a>) -> Result<[Datum<'a>; 2]> {
        Ok(match self.keying {
            Keying::Field => {
                [call.key.context("`key` is missing, though other calls have one")?, value]
            }
            Keying::Pairs => value.as_pair().context("its answer is not [key value]")?,
            Keying::OneRegister => [REGISTER, value],
        })
    }

    /// Returns `value` if it can be judged reliably as the value of a key, and fails otherwise.
    pub(crate) fn stored<'a>(&self, value: Datum<'a>) -> Result<Datum<'a>> {
        if let Datum::Null | Datum::Text(_) = value {
            return Ok(value);
        }
        ensure!(
            !value.is_rounded(),
            "{} is too large to be compared exactly: write it as a string",
            value.text()
        );
        ensure!(
            !self.appends,
            "{} is no string, and `append` joins strings: for appends to lists, use Elle",
            value.text()
        );
        ensure!(
            !value.is_collection() || self.keying != Keying::OneRegister,
            "{} is a collection, and one register holds single values: with independent keys, the value of every call must be [key value]",
            value.text()
        );
        Ok(value)
    }

    /// Converts `call` to an operation that can be checked. Returns `None` for a call that had no
    /// effect and revealed nothing, such as a read with no answer.
    pub(crate) fn operation<'a>(
        &self,
        call: &FileCall<'a>,
        arena: &'a Bump,
    ) -> Result<Option<FileOperation<'a>>> {
        let [key, mut value] = self.split(call, call.value)?;
        let (answer, read, swapped) = match call.completion {
            Completion::Ok { at, value, swapped } => (Some(at), value, swapped),
            Completion::Mismatch { at } => (Some(at), None, Swapped::Said(false)),
            Completion::Absent { at } => {
                let effect = Effect::GetInitial;
                return Ok(Some(FileOperation { key, effect, answer: Some(at) }));
            }
            Completion::Unknown if call.function != Function::Get => (None, None, Swapped::Missing),
            Completion::Unknown | Completion::Failed => return Ok(None),
        };
        let answered = |read| {
            let [answered_key, value] = self.split(call, read)?;
            ensure!(answered_key == key, "its answer is for another key");
            Ok(value)
        };
        // If the completion of a write carries a value, take that as the value written, in place of
        // the invocation's. Knossos, Jepsen's checker, does the same.
        if let Some(written) =
            read.filter(|&it| call.function == Function::Put && it != Datum::Null)
        {
            value = answered(written)?;
        }
        let effect = match call.function {
            Function::Get => {
                let read =
                    read.context("its answer lacks `value`: write null for an absent key")?;
                Effect::Get(self.stored(answered(read)?)?)
            }
            Function::Put => Effect::Put(self.stored(value)?),
            // An appended number is treated as the string of its digits.
            Function::Append if value.is_number() => {
                Effect::Append(Datum::Text(arena.alloc_str(&value.text())))
            }
            Function::Append => Effect::Append(self.stored(value)?),
            Function::Cas => {
                let [expected, new] =
                    value.as_pair().context("a cas needs `value`: [expected, new]")?;
                let (expected, new) = (self.stored(expected)?, self.stored(new)?);
                match swapped {
                    Swapped::Missing if answer.is_none() || !self.says_swapped => {
                        Effect::Swap { expected, new }
                    }
                    Swapped::Said(true) => Effect::Swap { expected, new },
                    Swapped::Said(false) => Effect::Mismatch(expected),
                    _ => bail!("if one completed cas has `swapped`, each needs it: true or false"),
                }
            }
        };
        Ok(Some(FileOperation { key, effect, answer }))
    }
}
