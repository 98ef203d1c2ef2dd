//! Ends the process when a node's code never returns, and names the run.
//!
//! A thread cannot be stopped from outside, so a hang cannot become a verdict. This is the only
//! part of a run that knows real time, and it changes no run that ends.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::time::Duration;

use super::LastWords;

/// Seconds without a beat after which a run has hung. With 0 there is no limit, as for a debugger.
const LIMIT_VARIABLE: &str = "RAFT_MUTANTS_WATCHDOG";
const USUAL_LIMIT_S: u32 = 10;

static RUNS: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

/// A run's sign of life. The run is watched until this is dropped.
pub(crate) struct Pulse(Arc<Heart>);

struct Heart {
    beats: AtomicU64,
    is_excused: AtomicBool,
    /// Such as "on seed 3 in churn".
    occasion: String,
    /// What the subject has said, if it is a child process.
    last_words: Option<LastWords>,
}

struct Watched {
    heart: Weak<Heart>,
    beats: u64,
    silent_s: u32,
}

impl Pulse {
    pub(crate) fn begin(occasion: String, last_words: Option<LastWords>) -> Self {
        static START: Once = Once::new();
        START.call_once(|| _ = std::thread::spawn(watch));
        let heart = Heart { beats: 0.into(), is_excused: false.into(), occasion, last_words };
        let heart = Arc::new(heart);
        let mut runs = RUNS.lock().unwrap_or_else(PoisonError::into_inner);
        runs.retain(|run| run.heart.strong_count() > 0);
        runs.push(Watched { heart: Arc::downgrade(&heart), beats: 0, silent_s: 0 });
        Self(heart)
    }

    pub(crate) fn beat(&self) {
        self.0.beats.fetch_add(1, Relaxed);
    }

    /// Does work that is not the node's, and may take as long as it likes.
    pub(crate) fn excusing(&self, work: impl FnOnce()) {
        self.0.is_excused.store(true, Relaxed);
        work();
        self.beat();
        self.0.is_excused.store(false, Relaxed);
    }
}

/// Counts its own naps and not the clock, so that a suspended process has not hung.
fn watch() {
    let limit_s = std::env::var(LIMIT_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let limit_s = limit_s.unwrap_or(USUAL_LIMIT_S);
    if limit_s == 0 {
        return;
    }
    loop {
        std::thread::sleep(Duration::from_secs(1));
        for run in RUNS.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
            let Some(heart) = run.heart.upgrade() else { continue };
            let beats = heart.beats.load(Relaxed);
            let is_silent = beats == run.beats && !heart.is_excused.load(Relaxed);
            run.silent_s = if is_silent { run.silent_s + 1 } else { 0 };
            run.beats = beats;
            if run.silent_s > limit_s {
                give_up(&heart.complaint(limit_s));
            }
        }
    }
}

impl Heart {
    fn complaint(&self, limit_s: u32) -> String {
        let occasion = &self.occasion;
        let remedy = format!("{LIMIT_VARIABLE} sets the limit in seconds, and 0 lifts it.");
        match &self.last_words {
            None => format!(
                "a node has not returned from `boot` or `step` in {limit_s} s, {occasion}.\n{remedy}"
            ),
            Some(last_words) => format!(
                "the subject hangs: it has not answered in {limit_s} s, {occasion}. Does it end each line, and flush it?\n{remedy}{last_words}"
            ),
        }
    }
}

/// Ends the process with the exit code for bad input. No verdict can follow.
pub(super) fn give_up(complaint: &str) -> ! {
    // The lock is never released, so other threads add nothing.
    let mut errors = std::io::stderr().lock();
    _ = writeln!(errors, "error: {complaint}");
    std::process::exit(2)
}
