//! Runs a Raft that is a separate program, as a child process. One process hosts all the nodes of a
//! run, and is reused for later runs.

mod remote;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Error, Result};
use contract::subject::{About, Level};
use contract::wire::{PROTOCOL, Question};
use simulator::driver::{Driver, Progress};

use self::remote::Remote;
use crate::Process;
use crate::storage::Derived;
use crate::supervisor::Streams;
use crate::watchdog::{give_up, time_is_up, watch};

/// The command that starts the Raft's program, and a pool of its processes that are idle between
/// runs.
pub struct ChildPool {
    program: String,
    arguments: Vec<String>,
    /// How much the program has said that it will tell the harness about its nodes.
    level: Level,
    /// Whether the children's standard error is copied to this process's standard error.
    echoes: AtomicBool,
    idle: Mutex<Vec<Process>>,
}

/// Describes the run for which a child process is borrowed from the pool.
#[derive(Clone, Copy)]
pub struct Loan<'a> {
    pub variant: Option<&'a str>,
    /// Identifies the run in error messages, as in "on seed 3 in churn".
    pub occasion: &'a str,
    pub is_traced: bool,
}

impl ChildPool {
    /// Starts the first child process, and returns the pool with the Raft's description of itself.
    /// `command` is split into words as a shell would split it, but no shell runs it.
    pub fn open(command: &str, echoes: bool) -> Result<(Self, About)> {
        let words = shlex::split(command).context("--subject has a quote that is not closed")?;
        let (program, arguments) = words.split_first().context("--subject needs a command")?;
        let mut pool = Self {
            program: program.clone(),
            arguments: arguments.to_vec(),
            level: Level::Full,
            echoes: echoes.into(),
            idle: Mutex::default(),
        };
        let (process, about) = pool.start()?;
        about.validate_names().map_err(Error::msg).context("in the subject's answer to `hello`")?;
        pool.level = about.level;
        pool.idle().push(process);
        Ok((pool, about))
    }

    fn start(&self) -> Result<(Process, About)> {
        let echoes = self.echoes.load(Ordering::Relaxed);
        let streams = if echoes { Streams::PipedAndEchoed } else { Streams::Piped };
        let mut process = Process::start(&self.program, &self.arguments, streams)?;
        let _watched = watch("at `hello`", Some(process.transcript()));
        let greeting = process.ask(&Question::<(), ()>::Hello { protocol: PROTOCOL })?;
        Ok((process, greeting))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The total number of requests that have been sent to the children that are now idle.
    pub fn exchanges(&self) -> u64 {
        self.idle().iter().map(|process| process.exchanges).sum()
    }

    /// Kills the idle children, so that the next run gets a new process.
    pub fn dismiss_all(&self) {
        self.idle().clear();
    }

    /// Stops copying the children's standard error to this process's. It kills the idle children,
    /// which were started with copying on, and so flushes what they have written.
    pub fn stop_echoing(&self) {
        if self.echoes.swap(false, Ordering::Relaxed) {
            self.dismiss_all();
        }
    }

    /// Calls `run` with a driver for a child process from the pool.
    ///
    /// If the child dies, the run ends, with a panic of the node that was taking a step. The
    /// process may have been killed from outside, so `repeat` then replays the run on a new child.
    /// The panic stands only if that child dies too. If it survives, or a child fails in any other
    /// way, this process exits with an error.
    pub fn lend<T>(
        &self,
        loan: Loan<'_>,
        run: impl FnOnce(&mut dyn Driver, &Progress) -> T,
        repeat: impl FnOnce(&T, &mut dyn Driver, &Progress),
    ) -> T {
        let idle = self.idle().pop();
        let (result, death) = self.lend_once(idle, loan, run);
        if let Some(complaint) = death
            && self
                .lend_once(None, loan, |driver, progress| repeat(&result, driver, progress))
                .1
                .is_none()
            && !time_is_up()
        {
            give_up(&format!(
                "{}, {complaint}\nA new process got through the same run, so the run alone does not explain this. Was the process killed from outside, or does it keep something from one run to the next?",
                loan.occasion
            ));
        }
        result
    }

    /// Calls `run` with the process `idle`, or with a new one. Returns the result, and an error
    /// message if the child died.
    fn lend_once<T>(
        &self,
        idle: Option<Process>,
        loan: Loan<'_>,
        run: impl FnOnce(&mut dyn Driver, &Progress) -> T,
    ) -> (T, Option<String>) {
        let mut process = idle.or_else(|| match self.start() {
            Ok((process, _)) => Some(process),
            Err(_) if time_is_up() => None,
            Err(error) => give_up(&format!("{error:#}")),
        });
        let progress = watch(loan.occasion, process.as_ref().map(Process::transcript));
        let mut remote = Remote::begin(process.as_mut(), loan, &progress);
        // Pin the thread and the child to one core only now. Waiting for the child's first answer
        // has given the scheduler a chance to move this thread to an idle core.
        let _close = remote.process.as_ref().map(|process| process.keep_close());
        let result = if self.level == Level::Storage {
            run(&mut Derived::new(&mut remote), &progress)
        } else {
            run(&mut remote, &progress)
        };
        let (is_alive, death) = (remote.process.is_some(), remote.death);
        self.idle().extend(process.filter(|_| is_alive && !progress.is_abandoned()));
        (result, death)
    }
}
