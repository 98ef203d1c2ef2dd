//! The second stage of reading a history file. The file lists an operation's invocation and its
//! completion as separate events, and this module pairs them up.

use anyhow::{Context, Result, bail, ensure};
use bumpalo::Bump;
use engine::input::{plain, resolve};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::datum::Datum;
use crate::event::Event;
use crate::syntax::{Events, Position, line_named};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Function {
    Get,
    Put,
    Append,
    Cas,
}

/// An operation as the file gives it.
pub(crate) struct FileCall<'a> {
    pub(crate) function: Function,
    pub(crate) key: Option<Datum<'a>>,
    pub(crate) value: Datum<'a>,
    pub(crate) at: Position,
    pub(crate) completion: Completion<'a>,
}

pub(crate) enum Completion<'a> {
    /// The operation took effect.
    Ok { at: Position, value: Option<Datum<'a>>, swapped: Swapped },
    /// The operation had no effect, and may never have reached the store.
    Failed,
    /// The operation failed because the key does not exist.
    Absent { at: Position },
    /// A compare-and-swap failed because the key held another value than the expected one.
    Mismatch { at: Position },
    /// The outcome is unknown. The operation may take effect at any time after its invocation, or
    /// never.
    Unknown,
}

/// What the field `swapped` of a completion says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Swapped {
    Missing,
    Said(bool),
    Unreadable,
}

/// The operations of a history, in the order of their completions. Those that never complete come
/// last.
pub(crate) struct Calls<'a> {
    text: &'a str,
    events: Events<'a>,
    /// The operation of each client process that has not yet completed.
    open: FxHashMap<Process, FileCall<'a>>,
    /// The operations that were open when the events ended.
    unfinished: Vec<FileCall<'a>>,
}

/// A process is known by its text, so `1` and `"1"` are the same process.
#[derive(PartialEq, Eq, Hash)]
enum Process {
    Numbered(i64),
    Named(String),
}

impl Process {
    fn of(written: Datum<'_>) -> Self {
        if let Datum::Integer(number) = written {
            return Self::Numbered(number);
        }
        let name = written.text();
        let number = name.parse().ok().filter(|number: &i64| number.to_string() == name);
        number.map_or_else(|| Self::Named(name.into_owned()), Self::Numbered)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Invoke,
    Ok,
    Fail,
    Info,
}

fn kind_named(name: &str) -> Result<Kind> {
    Ok(match name {
        "invoke" => Kind::Invoke,
        "ok" => Kind::Ok,
        "fail" => Kind::Fail,
        "info" => Kind::Info,
        _ => return kind_named(resolve("type", name, ["invoke", "ok", "fail", "info"])?),
    })
}

fn function_named(name: &str) -> Result<Function> {
    const SUPPORTED: &str = "give a history of registers or keys, with `read` or `get`, `write` or `put`, `cas` and `append`";
    let exactly = |name: &str| match name {
        "get" | "read" => Some(Function::Get),
        "put" | "write" => Some(Function::Put),
        "append" => Some(Function::Append),
        "cas" => Some(Function::Cas),
        _ => None,
    };
    match exactly(name).or_else(|| exactly(&plain(name))) {
        Some(function) => Ok(function),
        None if plain(name) == "txn" => {
            bail!("this is a history of transactions, which Elle checks: {SUPPORTED}")
        }
        None => bail!("`{name}` cannot be judged: {SUPPORTED}"),
    }
}

/// Classifies a failed operation by its error. Two errors reveal something about the key's value,
/// and so must be checked like answers: "key does not exist" and "precondition failed". The numbers
/// 20 and 22 are Maelstrom's codes for them.
fn failure<'a>(function: Function, error: Datum<'_>, at: Position) -> Completion<'a> {
    let name = match error {
        Datum::List([first, ..]) => first.text(),
        Datum::Other(_) => {
            let fields = error.to_json();
            match ["code", "name", "type"].iter().find_map(|key| fields.get(key)) {
                Some(Value::String(name)) => name.clone().into(),
                other => other.unwrap_or(&fields).to_string().into(),
            }
        }
        _ => error.text(),
    };
    match (function, plain(&name).as_str()) {
        (Function::Get | Function::Cas, "20" | "key-does-not-exist") => Completion::Absent { at },
        (Function::Cas, "22" | "precondition-failed") => Completion::Mismatch { at },
        _ => Completion::Failed,
    }
}

impl<'a> Calls<'a> {
    pub(crate) fn of(text: &'a str, arena: &'a Bump) -> Self {
        Self {
            text,
            events: Events::of(text, arena),
            open: FxHashMap::default(),
            unfinished: Vec::new(),
        }
    }

    /// Returns the next operation, or `None` at the end.
    pub(crate) fn read(&mut self) -> Result<Option<FileCall<'a>>> {
        let mut event = Event::default();
        while let Some(at) = self.events.read(&mut event)? {
            if let Some(call) = self.add(at, &event).with_context(|| line_named(self.text, at))? {
                return Ok(Some(call));
            }
        }
        self.unfinished.extend(std::mem::take(&mut self.open).into_values());
        Ok(self.unfinished.pop())
    }

    /// Takes note of an event. Returns the operation that it completes, if it completes one.
    fn add(&mut self, at: Position, event: &Event<'a>) -> Result<Option<FileCall<'a>>> {
        let &Event { key, value, .. } = event;
        let written = event.process.context("`process` is missing")?;
        let process = Process::of(written);
        // Jepsen records the faults that it injects as events of a process named `nemesis`. They
        // are not client operations, so skip them.
        if matches!(&process, Process::Named(name) if plain(name) == "nemesis") {
            return Ok(None);
        }
        let kind = kind_named(&event.kind.context("`type` is missing")?.text())?;
        // Skip the notes of other processes that are not clients. Such a process has a name in
        // place of a number, and logs `info` events without having invoked anything.
        if kind == Kind::Info && !written.is_number() && !self.open.contains_key(&process) {
            return Ok(None);
        }
        let function = function_named(&event.function.context("`f` is missing")?.text())?;

        if kind == Kind::Invoke {
            ensure!(value.is_some() || function == Function::Get, "`value` is missing");
            let value = value.unwrap_or(Datum::Null);
            let call = FileCall { function, key, value, at, completion: Completion::Unknown };
            if let Some(earlier) = self.open.insert(process, call) {
                let line = line_named(self.text, earlier.at);
                bail!("process {} still has the operation of {line} open", written.text());
            }
            return Ok(None);
        }
        let Some(mut call) = self.open.remove(&process) else {
            bail!("process {} has no open operation to complete", written.text())
        };
        ensure!(
            call.function == function && call.key == key,
            "it completes {}, which has another `f` or `key`",
            line_named(self.text, call.at)
        );
        let swapped = match event.swapped {
            None => Swapped::Missing,
            Some(Datum::Bool(truth)) => Swapped::Said(truth),
            Some(_) => Swapped::Unreadable,
        };
        call.completion = match (kind, event.error) {
            (Kind::Ok, _) => Completion::Ok { at, value, swapped },
            (Kind::Fail, Some(error)) => failure(function, error, at),
            (Kind::Fail, None) => Completion::Failed,
            _ => Completion::Unknown,
        };
        Ok(Some(call))
    }
}
