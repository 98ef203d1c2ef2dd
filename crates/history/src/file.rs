//! The last stage of reading a client history, in our own format or in Jepsen's. It sorts the
//! file's calls into the operations of each key, which `judge` can check.

use anyhow::{Context, Result, ensure};
use bumpalo::Bump;
use rustc_hash::FxHashMap;
use simulator::oracle::linearizability::Op;

use crate::calls::Calls;
use crate::datum::Datum;
use crate::dialect::{Dialect, FileOperation};
use crate::key::{KeyHistory, is_written};
use crate::syntax::{Position, line_named};

pub(crate) struct HistoryFile<'a> {
    pub(crate) text: &'a str,
    dialect: Dialect,
    /// The keys, sorted by their text, with strings first. Operations that neither can have changed
    /// a key nor reveal its value are left out.
    pub(crate) keys: Vec<KeyHistory<'a>>,
}

impl<'a> HistoryFile<'a> {
    /// Reads a history whose keys start as `initial`.
    pub(crate) fn parse(text: &'a str, initial: Datum<'a>, arena: &'a Bump) -> Result<Self> {
        let Reading { dialect, keys, has_calls, first_refusal } =
            Reading::of(text, Dialect::default(), arena)?;
        ensure!(has_calls, "it holds no operations");
        let mut keys = Vec::from_iter(keys.into_values());
        keys.sort_by_cached_key(|key| (!key.name.is_text(), key.name.text()));
        let mut history = Self { text, dialect, keys };
        history.start_as(initial)?;
        match first_refusal {
            Some((at, error)) => {
                Err(error.context(format!("the call of {}", line_named(text, at))))
            }
            None => Ok(history),
        }
    }

    /// Changes the value that every key starts as.
    pub(crate) fn start_as(&mut self, initial: Datum<'a>) -> Result<()> {
        let initial = self.dialect.stored(initial).context("--initial")?;
        self.keys.iter_mut().for_each(|key| key.start_as(initial));
        Ok(())
    }

    pub(crate) fn operations(&self) -> impl Iterator<Item = &Op> {
        self.keys.iter().flat_map(|key| &key.ops).filter(|op| is_written(op))
    }
}

/// The result of one pass over a file.
#[derive(Default)]
struct Reading<'a> {
    dialect: Dialect,
    keys: FxHashMap<Datum<'a>, KeyHistory<'a>>,
    has_calls: bool,
    /// The earliest call that makes no sense in this dialect, and why.
    first_refusal: Option<(Position, anyhow::Error)>,
}

impl<'a> Reading<'a> {
    /// Converts each call as soon as it is complete, which is much faster than keeping them all
    /// until the dialect is certain. If a call shows that the file has another dialect, reading
    /// starts again. That nearly always happens within the first few lines.
    fn of(text: &'a str, dialect: Dialect, arena: &'a Bump) -> Result<Self> {
        let (mut reading, mut calls) =
            (Self { dialect, ..Self::default() }, Calls::of(text, arena));
        while let Some(call) = calls.read()? {
            if dialect.with(&call) != dialect {
                return Self::of(text, dialect.with(&call), arena);
            }
            reading.has_calls = true;
            if reading.first_refusal.as_ref().is_some_and(|&(at, _)| at < call.at) {
                continue;
            }
            match dialect.operation(&call, arena) {
                Ok(Some(FileOperation { key, effect, answer })) => {
                    let history = reading.keys.entry(key).or_insert_with(|| KeyHistory::new(key));
                    history.add(effect, call.at, answer);
                }
                Ok(None) => {}
                Err(error) => reading.first_refusal = Some((call.at, error)),
            }
        }
        Ok(reading)
    }
}
