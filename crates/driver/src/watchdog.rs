//! Watches the runs in real time. It ends the process if a node's code never returns, and it
//! abandons the runs that are still going when a command's time limit is reached.
//!
//! A thread cannot be stopped from outside, so a hang ends the whole process instead of being
//! reported as a violation. This is the only part of a run that uses real time, and it never
//! changes the result of a run that finishes.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::time::Duration;

use simulator::driver::Progress;

use crate::process::Transcript;

/// The environment variable that sets how many seconds without progress count as a hang. A value of
/// 0 removes the limit, which is useful under a debugger.
const LIMIT_VARIABLE: &str = "RAFT_MUTANTS_WATCHDOG";
const USUAL_LIMIT_S: u32 = 10;
/// The limit for a process that several runs share. It is short because a false alarm costs only time.
const SHARED_LIMIT_S: u32 = 2;

static RUNS: Mutex<Vec<Watched>> = Mutex::new(Vec::new());
static TIME_IS_UP: AtomicBool = AtomicBool::new(false);

struct Watched {
    progress: Weak<Progress>,
    /// Identifies the run in an error message, as in "on seed 3 in churn". It is `None` for a child
    /// process that several runs share.
    occasion: Option<String>,
    /// The child's last request and error output, if the Raft runs in a child process.
    transcript: Option<Transcript>,
    count: Option<u64>,
    silent_s: u32,
}

/// Starts to watch a run for hangs. The run reports its progress through the returned value, and is
/// watched until that value is dropped.
pub(crate) fn watch(occasion: &str, transcript: Option<Transcript>) -> Arc<Progress> {
    start_watching(Some(occasion.to_owned()), transcript)
}

/// Starts to watch a child process that several runs share. If it hangs, it is only killed, since its
/// runs are then made again one at a time.
pub(crate) fn watch_shared(transcript: Transcript) -> Arc<Progress> {
    start_watching(None, Some(transcript))
}

fn start_watching(occasion: Option<String>, transcript: Option<Transcript>) -> Arc<Progress> {
    static START: Once = Once::new();
    START.call_once(|| _ = std::thread::spawn(patrol));
    let progress = Arc::default();
    let mut runs = RUNS.lock().unwrap_or_else(PoisonError::into_inner);
    runs.retain(|run| run.progress.strong_count() > 0);
    let run = Watched {
        progress: Arc::downgrade(&progress),
        occasion,
        transcript,
        count: Some(0),
        silent_s: 0,
    };
    if time_is_up() {
        run.abandon();
    }
    runs.push(run);
    progress
}

/// Once this much time has passed, every run is abandoned: those under way, and any that start later.
pub fn abandon_runs_after(time: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(time);
        TIME_IS_UP.store(true, Ordering::SeqCst);
        RUNS.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(Watched::abandon);
    });
}

pub fn time_is_up() -> bool {
    TIME_IS_UP.load(Ordering::SeqCst)
}

/// Checks once a second that every run has made progress, and ends the process if one has hung. It
/// counts its own sleeps instead of reading the clock, so that time for which the whole process was
/// suspended does not look like a hang.
fn patrol() {
    let limit_s = std::env::var(LIMIT_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let limit_s = limit_s.unwrap_or(USUAL_LIMIT_S);
    if limit_s == 0 {
        return;
    }
    loop {
        std::thread::sleep(Duration::from_secs(1));
        for run in RUNS.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
            let count = run.progress.upgrade().and_then(|progress| progress.count());
            run.silent_s = if count.is_some() && count == run.count { run.silent_s + 1 } else { 0 };
            run.count = count;
            match &run.occasion {
                Some(occasion) if run.silent_s > limit_s => {
                    give_up(&run.complaint(occasion, limit_s))
                }
                None if run.silent_s > limit_s.min(SHARED_LIMIT_S) => run.abandon(),
                _ => {}
            }
        }
    }
}

impl Watched {
    /// Tells the run to stop. Its child process, if it has one, is killed, because the child may be
    /// in the middle of a very long step.
    fn abandon(&self) {
        if let Some(progress) = self.progress.upgrade() {
            progress.abandon();
            self.transcript.iter().for_each(|transcript| transcript.killer.kill());
        }
    }

    fn complaint(&self, occasion: &str, limit_s: u32) -> String {
        let remedy = format!("{LIMIT_VARIABLE} sets the limit in seconds, and 0 lifts it.");
        match self.transcript.as_ref().map(Transcript::last_words) {
            None => format!(
                "a node has not returned from `boot` or `step` in {limit_s} s, {occasion}.\n{remedy}"
            ),
            Some(last_words) => format!(
                "the subject hangs: it has not answered in {limit_s} s, {occasion}. Does it end each line, and flush it?\n{remedy}{last_words}"
            ),
        }
    }
}

/// Prints an error and ends the process with exit code 2, the code for bad input. It is used when
/// no run can give a meaningful result any more.
pub(crate) fn give_up(complaint: &str) -> ! {
    // Hold the lock on standard error until the exit, so that no other thread prints after this.
    let mut errors = std::io::stderr().lock();
    _ = writeln!(errors, "error: {complaint}");
    std::process::exit(2)
}
