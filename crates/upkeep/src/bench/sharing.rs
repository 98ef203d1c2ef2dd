//! The part of `bench` that measures what it costs to run the Raft in a child process, with a process
//! for each run and with several runs sharing one.

use std::time::Instant;

use anyhow::Result;
use driver::{Lane, Pace};
use engine::run::{Harness, Settings};
use engine::sweep::{Seeds, Shard};

use crate::program::Program;

/// Times our Raft on every tenth seed. The times are by the wall clock, because two processes share the
/// work and only one of them runs at a time.
pub(super) fn measure(program: &Program, native: &Settings<'_>, seeds: Seeds) -> Result<()> {
    let command = shlex::try_join([&*program.binary.to_string_lossy(), "as-subject"])?;
    let harness = Harness::of_child(&command, false)?;
    let child = Settings::new(&harness, native.choices.clone())?;
    let seconds = |settings: &Settings<'_>, shares: bool| {
        let run = |seed, lane: Lane<'_>| {
            let lane = if shares { lane } else { Lane::ALONE };
            settings.trial(&settings.worlds[0], seed).run_in(lane, None)
        };
        let start = Instant::now();
        settings.harness.run_each(
            seeds.iter(Shard { index: 0, count: 10 }),
            Pace::Eager,
            run,
            |_| true,
        );
        start.elapsed().as_secs_f64()
    };
    let compiled_in = seconds(native, false);
    println!(
        "In a child process our Raft takes {:.0} times as long as when it is compiled in, or {:.0} times if runs do not share a process.",
        seconds(&child, true) / compiled_in,
        seconds(&child, false) / compiled_in
    );
    Ok(())
}
