//! The run-time support of a mutated program. It decides which mutant is switched on, records which
//! mutants each thread reaches, and detects hangs by counting steps against a limit, the *fuel*.
//!
//! `mutate` turns this file into a crate on which the mutated packages depend, so it may use only
//! `std`. Environment variables control it, so any command of the program can run with a mutant on.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, process};

/// The environment variable that holds the id of the mutant to switch on.
pub const MUTANT_VARIABLE: &str = "RAFT_MUTANTS_ON";
/// The environment variable that limits each thread's fuel. Each loop iteration in a mutated file
/// uses one unit, and so does each visit to the active mutant.
pub const FUEL_VARIABLE: &str = "RAFT_MUTANTS_FUEL";
/// The environment variable that names the reach file, which `reach.rs` describes.
pub const REACH_VARIABLE: &str = "RAFT_MUTANTS_REACH";
/// The exit code of a program that has used up its fuel, and is therefore taken to hang.
pub const OUT_OF_FUEL: i32 = 86;

/// The id of each mutant, indexed by switch number. `mutate` fills in the list by replacing text
/// in a copy of this file.
const IDS: &[&str] = &[];

const EVERY_SWITCH: usize = usize::MAX;
const NO_SWITCH: usize = usize::MAX - 1;
/// The switch for which `on` must take its slow path, which is normally that of the active mutant.
/// It is `EVERY_SWITCH` until the environment has been read, and while coverage is being recorded.
static WATCHED: AtomicUsize = AtomicUsize::new(EVERY_SWITCH);

struct Environment {
    mutant: usize,
    fuel: u64,
    reach_file: Option<fs::File>,
}

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mutant = env::var(MUTANT_VARIABLE).map_or(NO_SWITCH, |id| switch_of(&id));
    let fuel = env::var(FUEL_VARIABLE).map(|fuel| fuel.parse().expect("fuel is a whole number"));
    let reach_file = env::var_os(REACH_VARIABLE).map(|path| {
        fs::OpenOptions::new().write(true).open(path).expect("the reach file can be written")
    });
    if reach_file.is_none() {
        WATCHED.store(mutant, Relaxed);
    }
    Environment { mutant, fuel: fuel.unwrap_or(u64::MAX), reach_file }
});

fn switch_of(id: &str) -> usize {
    IDS.iter().position(|known| *known == id).unwrap_or_else(|| {
        eprintln!("error: this program has no mutant `{id}`: take an id from its mutants.csv");
        process::exit(2)
    })
}

/// The fuel that one thread has used, and the mutants that it has reached.
struct Meter {
    burnt: u64,
    fuel: u64,
    /// For each of the mutants' bytes in the reach file, whether this thread has set it.
    marked: Vec<bool>,
}

thread_local! {
    static METER: RefCell<Meter> = RefCell::new(Meter {

        burnt: 0,
        fuel: ENVIRONMENT.fuel,
        marked: vec![false; 2 * IDS.len()],
    });
}

impl Meter {
    fn mark(&mut self, place: usize) {
        if !std::mem::replace(&mut self.marked[place], true) {
            record(size_of::<u64>() + place, &[1]);
        }
    }

    #[inline]
    fn burn(&mut self) {
        self.burnt += 1;
        if self.burnt > self.fuel {
            eprintln!("error: the run hangs: it is out of fuel after {} steps", self.fuel);
            process::exit(OUT_OF_FUEL);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        record(0, &self.burnt.to_le_bytes());
    }
}

/// Writes to the reach file, if there is one. A test program may exit at any moment, so nothing is
/// buffered.
fn record(offset: usize, bytes: &[u8]) {
    #[cfg(unix)]
    if let Some(file) = &ENVIRONMENT.reach_file {
        std::os::unix::fs::FileExt::write_all_at(file, bytes, offset as u64)
            .expect("the reach file can be written");
    }
}

/// Whether the mutant with this switch number is on. The rewritten code calls this at every mutant.
#[inline]
pub fn on(switch: usize) -> bool {
    let watched = WATCHED.load(Relaxed);
    (watched == switch || watched == EVERY_SWITCH) && reach(switch)
}

#[cold]
fn reach(switch: usize) -> bool {
    // The meter is gone if this is called while the thread's other locals are being dropped.
    _ = METER.try_with(|meter| {
        let mut meter = meter.borrow_mut();
        meter.mark(2 * switch);
        meter.burn();
    });
    switch == ENVIRONMENT.mutant
}

/// Returns the `value` of a condition whose mutant is off, and records if it is not the `forced` one.
#[inline]
pub fn unforced(switch: usize, forced: bool, value: bool) -> bool {
    if value != forced && WATCHED.load(Relaxed) == EVERY_SWITCH {
        _ = METER.try_with(|meter| meter.borrow_mut().mark(2 * switch + 1));
    }
    value
}

/// Uses one unit of fuel, and exits the process if none is left. The rewritten code calls this in
/// every iteration of a loop.
#[inline]
pub fn burn() {
    _ = METER.try_with(|meter| meter.borrow_mut().burn());
}
