//! Lets several runs share one child process, so that one write and one read carry a step of each.
//!
//! A node's step takes a few microseconds, and switching to the child and back takes twice as long. So
//! each run is made in a coroutine, which pauses where it would wait for the child. When all of them
//! have paused, their requests are sent together. The runs do not affect each other.
//!
//! If the child dies, hangs or breaks the protocol, any of its runs may be the cause. The unfinished
//! runs are then dropped and made again one at a time, which gives each the verdict that it would have
//! had alone.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::{replace, swap};

use contract::wire::RunNumber;
use corosensei::{CoroutineResult, Yielder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ChildPool;
use super::batch::Batch;
use crate::coroutines::{Coroutine, Group};

const STACK_BYTES: usize = 2 << 20;
/// Results are handed over in order. No job is begun while this many wait for an earlier one.
const MOST_OPEN_JOBS: usize = 256;

/// Where a run's nodes are hosted: in a child process that it shares with other runs, or in a process
/// that it has to itself.
#[derive(Clone, Copy)]
pub struct Lane<'a>(pub(super) Option<&'a Seat<'a>>);

impl Lane<'_> {
    pub const ALONE: Lane<'static> = Lane(None);
}

/// How many jobs are begun at first.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// As many as the child can host. This suits a caller that wants every result.
    Eager,
    /// One, and one more for each result, so that a caller that stops early has wasted little.
    Cautious,
}

/// One run's share of a child process.
pub(super) struct Seat<'a> {
    pub(super) run: RunNumber,
    batch: &'a RefCell<Batch>,
    yielder: &'a Yielder<Ticket, Pause>,
}

/// Identifies a job by its position among all the jobs.
type Ticket = usize;

enum Pause {
    Asked,
    Finished,
    Failed,
}

impl Seat<'_> {
    /// Adds a request to the next batch, and pauses until its answer has come.
    pub(super) fn ask<T: DeserializeOwned>(&self, question: &impl Serialize) -> T {
        self.batch.borrow_mut().add(question);
        self.yielder.suspend(Pause::Asked);
        let answer = self.batch.borrow_mut().next_answer();
        answer.unwrap_or_else(|| self.fail())
    }

    pub(super) fn retire(&self) {
        self.batch.borrow_mut().is_retiring = true;
    }

    /// Gives up sharing the process. The coroutine is unwound instead of being resumed.
    pub(super) fn fail(&self) -> ! {
        self.yielder.suspend(Pause::Failed);
        unreachable!("a run that has failed is not resumed")
    }
}

/// The caller's jobs, with their types hidden so that the scheduler is compiled only once.
pub(super) struct Jobs<'a> {
    /// Takes another job, if there is one, and gives it the next ticket.
    pub(super) take: &'a dyn Fn() -> bool,
    pub(super) work: &'a dyn Fn(Ticket, Lane<'_>),
    /// Hands over the result of the oldest job, and returns whether to go on.
    pub(super) deliver: &'a dyn Fn() -> bool,
}

/// How the use of one process ended.
#[derive(PartialEq)]
enum Ending {
    /// There are no more jobs, or the caller wants no more results.
    Done,
    Retired,
    Failed,
}

struct Scheduler<'a> {
    jobs: &'a Jobs<'a>,
    /// For each job that has been taken and not yet delivered, whether it has finished.
    open: VecDeque<bool>,
    delivered: usize,
    /// How many jobs may be under way at once.
    allowance: usize,
}

impl ChildPool {
    pub(super) fn share(&self, jobs: &Jobs<'_>, pace: Pace) {
        let count = self.runs_at_once();
        let allowance = if pace == Pace::Eager { count.into() } else { 1 };
        let mut scheduler = Scheduler { jobs, open: VecDeque::new(), delivered: 0, allowance };
        while count > 1
            && let Some(process) = self.borrow_process()
        {
            let batch = RefCell::new(Batch::new(process));
            let body = |number, yielder: &Yielder<Ticket, Pause>, mut ticket| loop {
                let seat = Seat { run: RunNumber(number), batch: &batch, yielder };
                (jobs.work)(ticket, Lane(Some(&seat)));
                ticket = yielder.suspend(Pause::Finished);
            };
            let group = Group { count, stack_bytes: STACK_BYTES, body: &body };
            match group.drive(|lanes| scheduler.drive(lanes, &batch)) {
                Ending::Done => return self.idle().extend(batch.into_inner().into_process()),
                Ending::Retired => {}
                Ending::Failed if scheduler.finish_alone() => scheduler.allowance = 1,
                Ending::Failed => return,
            }
        }
        while scheduler.take_job().is_some() && scheduler.finish_alone() {}
    }
}

impl Scheduler<'_> {
    fn take_job(&mut self) -> Option<Ticket> {
        (self.jobs.take)().then(|| {
            self.open.push_back(false);
            self.delivered + self.open.len() - 1
        })
    }

    /// Makes runs in one process, until there is a reason to stop.
    fn drive(
        &mut self,
        lanes: &mut [Coroutine<'_, Ticket, Pause, ()>],
        batch: &RefCell<Batch>,
    ) -> Ending {
        let (mut free, mut has_jobs) = (Vec::from_iter((0..lanes.len()).rev()), true);
        let (mut asking, mut answered) = (Vec::<(usize, Ticket)>::new(), Vec::new());
        loop {
            while has_jobs
                && answered.len() < self.allowance
                && self.open.len() < MOST_OPEN_JOBS
                && !batch.borrow().is_retiring
                && let Some(&lane) = free.last()
            {
                let ticket = self.take_job();
                has_jobs = ticket.is_some();
                answered.extend(ticket.map(|ticket| (lane, ticket)));
                free.truncate(free.len() - usize::from(has_jobs));
            }
            if answered.is_empty() {
                return if has_jobs { Ending::Retired } else { Ending::Done };
            }
            for (lane, ticket) in answered.drain(..) {
                match lanes[lane].resume(ticket) {
                    CoroutineResult::Yield(Pause::Asked) => asking.push((lane, ticket)),
                    CoroutineResult::Yield(Pause::Finished) => {
                        self.open[ticket - self.delivered] = true;
                        free.push(lane);
                    }
                    _ => return Ending::Failed,
                }
            }
            if self.open.front() == Some(&true) {
                batch.borrow_mut().free_core();
                if !self.deliver_finished() {
                    return Ending::Done;
                }
            }
            if !batch.borrow_mut().exchange() {
                return Ending::Failed;
            }
            swap(&mut answered, &mut asking);
        }
    }

    /// Hands over the results that no longer wait for an earlier job, and returns whether to go on.
    fn deliver_finished(&mut self) -> bool {
        while self.open.pop_front_if(|is_finished| *is_finished).is_some() {
            self.delivered += 1;
            self.allowance += 1;
            if !(self.jobs.deliver)() {
                return false;
            }
        }
        true
    }

    /// Makes the unfinished jobs one at a time, and returns whether to go on.
    fn finish_alone(&mut self) -> bool {
        while let Some(is_finished) = self.open.front_mut() {
            if !replace(is_finished, true) {
                (self.jobs.work)(self.delivered, Lane::ALONE);
            }
            if !self.deliver_finished() {
                return false;
            }
        }
        true
    }
}
