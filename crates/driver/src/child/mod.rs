//! Runs a Raft that is a separate program, as a child process. One process hosts all the nodes of a
//! run, and is reused for later runs.

mod batch;
mod remote;
mod shared;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Error, Result};
use contract::subject::{About, Level};
use contract::wire::{PROTOCOL, Question};
use simulator::driver::{Driver, Progress};

use self::remote::{Link, Remote};
use self::shared::Jobs;
pub use self::shared::{Lane, Pace};
use crate::coroutines::MOST_RUNS_AT_ONCE;
use crate::process::Process;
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
    runs_at_once: AtomicU8,
    idle: Mutex<Vec<Process>>,
}

/// Describes the run for which a child process is borrowed from the pool.
#[derive(Clone, Copy)]
pub struct Loan<'a> {
    pub variant: Option<&'a str>,
    /// Identifies the run in error messages, as in "on seed 3 in churn".
    pub occasion: &'a str,
    pub is_traced: bool,
    pub lane: Lane<'a>,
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
            runs_at_once: 1.into(),
            idle: Mutex::default(),
        };
        let (process, about) = pool.start()?;
        about.validate_names().map_err(Error::msg).context("in the subject's answer to `hello`")?;
        pool.level = about.level;
        pool.runs_at_once = about.runs_at_once.clamp(1, MOST_RUNS_AT_ONCE).into();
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

    /// Takes an idle process, or starts one. Returns `None` only if the command's time is up.
    fn borrow_process(&self) -> Option<Process> {
        let idle = self.idle().pop();
        idle.or_else(|| self.new_process())
    }

    fn new_process(&self) -> Option<Process> {
        match self.start() {
            Ok((process, _)) => Some(process),
            Err(_) if time_is_up() => None,
            Err(error) => give_up(&format!("{error:#}")),
        }
    }

    /// How many runs may share one process.
    pub fn runs_at_once(&self) -> u8 {
        self.runs_at_once.load(Ordering::Relaxed)
    }

    /// Gives every later run a process to itself.
    pub fn stop_sharing(&self) {
        self.runs_at_once.store(1, Ordering::Relaxed);
    }

    /// Calls `work` for each job, and gives the results to `deliver` in order until it returns false.
    ///
    /// Runs that `work` makes in its lane share a process with those of other jobs. So `work` must not
    /// hold a lock during a run, and it may be cut short and called again for the same job.
    pub fn run_each<J: Clone, T>(
        &self,
        jobs: impl Iterator<Item = J>,
        pace: Pace,
        work: impl Fn(J, Lane<'_>) -> T,
        deliver: impl FnMut(T) -> bool,
    ) {
        let (jobs, deliver) = (RefCell::new(jobs), RefCell::new(deliver));
        let (open, delivered) = (RefCell::new(VecDeque::new()), Cell::new(0));
        let take = || {
            let job = jobs.borrow_mut().next();
            job.map(|job| open.borrow_mut().push_back((job, None))).is_some()
        };
        let work = |ticket: usize, lane: Lane<'_>| {
            let job = open.borrow()[ticket - delivered.get()].0.clone();
            let result = work(job, lane);
            open.borrow_mut()[ticket - delivered.get()].1 = Some(result);
        };
        let deliver = || {
            delivered.set(delivered.get() + 1);
            let result = open.borrow_mut().pop_front().and_then(|(_, result)| result);
            deliver.borrow_mut()(result.expect("the oldest job has finished"))
        };
        self.share(&Jobs { take: &take, work: &work, deliver: &deliver }, pace);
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
        if let Some(seat) = loan.lane.0 {
            let progress = Progress::default();
            return self.drive(
                &mut Remote::begin(Link::Shared(seat), loan, &progress),
                &progress,
                run,
            );
        }
        let (result, death) = self.lend_once(self.borrow_process(), loan, run);
        if let Some(complaint) = death
            && self
                .lend_once(self.new_process(), loan, |driver, progress| {
                    repeat(&result, driver, progress)
                })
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

    /// Calls `run` with a process that the run has to itself. Returns the result, and an error message
    /// if the child died.
    fn lend_once<T>(
        &self,
        mut process: Option<Process>,
        loan: Loan<'_>,
        run: impl FnOnce(&mut dyn Driver, &Progress) -> T,
    ) -> (T, Option<String>) {
        let progress = watch(loan.occasion, process.as_ref().map(Process::transcript));
        let link = process.as_mut().map_or(Link::Gone, Link::Own);
        let mut remote = Remote::begin(link, loan, &progress);
        // Pin the thread and the child to one core only now. Waiting for the child's first answer
        // has given the scheduler a chance to move this thread to an idle core.
        let _close = remote.own_process().map(Process::keep_close);
        let result = self.drive(&mut remote, &progress, run);
        let (is_fit, death) = (remote.own_process().is_some() && !remote.retires, remote.death);
        self.idle().extend(process.filter(|_| is_fit && !progress.is_abandoned()));
        (result, death)
    }

    fn drive<T>(
        &self,
        remote: &mut Remote<'_>,
        progress: &Progress,
        run: impl FnOnce(&mut dyn Driver, &Progress) -> T,
    ) -> T {
        if self.level == Level::Storage {
            run(&mut Derived::new(remote), progress)
        } else {
            run(remote, progress)
        }
    }
}
