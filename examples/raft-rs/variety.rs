//! Each time that a node starts, it draws its Ready loop and some settings of the library. These
//! are local to a node, so a cluster may mix them, as it does while an operator rolls out new
//! settings.
//!
//! A new run lists every option. A repro that lacks the option `ready_loop` was saved when nothing
//! was drawn, and must replay in the same way.

use raft::{Config, NO_LIMIT};
use raft_mutants::storage::{Random, Setup};

use crate::node::ENTRY_BYTES;

/// The library's two documented ways to handle its output.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadyLoop {
    Synchronous,
    Asynchronous,
}

impl ReadyLoop {
    /// Reads the option `ready_loop`. Its default, which draws a loop, has to be 0, because
    /// `--known` takes an option that is 0 to match a repro that lacks the option.
    pub fn choose(setup: &Setup<'_>, random: &mut Random) -> Result<Self, String> {
        match setup.number("ready_loop") {
            Some(0) => Ok(if random.percent(50) { Self::Synchronous } else { Self::Asynchronous }),
            Some(1) => Ok(Self::Synchronous),
            Some(2) | None => Ok(Self::Asynchronous),
            Some(other) => Err(format!(
                "options.ready_loop must be 0 (either), 1 (synchronous) or 2 (asynchronous), not {other}"
            )),
        }
    }
}

pub fn varies(setup: &Setup<'_>) -> bool {
    !setup.option("fixed_config") && setup.number("ready_loop").is_some()
}

/// Draws settings that should affect only the library's speed, unless `fixed_config` is on.
pub fn vary(config: &mut Config, setup: &Setup<'_>, random: &mut Random) {
    if !varies(setup) {
        return;
    }
    config.skip_bcast_commit = random.percent(25);
    config.max_committed_size_per_ready = draw_limit(random);
    // The library refuses a limit that is smaller than one message.
    config.max_uncommitted_size = draw_limit(random).max(config.max_size_per_msg);
}

/// Half of the time there is no limit. Otherwise the limit is the size of a few entries.
fn draw_limit(random: &mut Random) -> u64 {
    if random.percent(50) { NO_LIMIT } else { u64::from(random.between([4, 16])) * ENTRY_BYTES }
}
