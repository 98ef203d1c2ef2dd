//! Ends the process when a node's code never returns, and names the run.
//!
//! A thread cannot be stopped from outside, so a hang cannot become a verdict. This is the only
//! part of the simulator that knows real time, and it changes no run that ends.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::time::Duration;

/// Seconds without a beat after which a run has hung. With 0 there is no limit, as for a debugger.
const LIMIT_VARIABLE: &str = "RAFT_MUTANTS_WATCHDOG";
const USUAL_LIMIT_S: u32 = 10;

static RUNS: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

/// A run's sign of life. The run is watched until this is dropped.
pub(super) struct Pulse(Arc<Heart>);

struct Heart {
    beats: AtomicU64,
    world: String,
    seed: u64,
    /// Which build of the subject it is, for the message alone.
    label: Option<String>,
}

struct Watched {
    heart: Weak<Heart>,
    beats: u64,
    silent_s: u32,
}

impl Pulse {
    pub(super) fn begin(world: &str, seed: u64, label: Option<&str>) -> Self {
        static START: Once = Once::new();
        START.call_once(|| _ = std::thread::spawn(watch));
        let (world, label) = (world.to_owned(), label.map(str::to_owned));
        let heart = Arc::new(Heart { beats: AtomicU64::new(0), world, seed, label });
        let mut runs = RUNS.lock().unwrap_or_else(PoisonError::into_inner);
        runs.retain(|run| run.heart.strong_count() > 0);
        runs.push(Watched { heart: Arc::downgrade(&heart), beats: 0, silent_s: 0 });
        Self(heart)
    }

    pub(super) fn beat(&self) {
        self.0.beats.fetch_add(1, Relaxed);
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
            run.silent_s = if beats == run.beats { run.silent_s + 1 } else { 0 };
            run.beats = beats;
            if run.silent_s > limit_s {
                give_up(&heart, limit_s);
            }
        }
    }
}

fn give_up(Heart { world, seed, label, .. }: &Heart, limit_s: u32) -> ! {
    use std::io::Write;
    let bug = label.as_deref().unwrap_or("none");
    _ = writeln!(
        std::io::stderr(),
        "error: a node has not returned from `boot` or `step` in {limit_s} s, on seed {seed} in {world} with --bug {bug}.\n\
         {LIMIT_VARIABLE} sets the limit in seconds, and 0 lifts it."
    );
    std::process::exit(2)
}
