//! The part of `bench` that measures what one step of a node costs when the Raft runs in a child
//! process. For comparison, it also times a bare round trip over pipes.

use std::time::Instant;

use anyhow::{Context, Result};
use driver::Process;
use driver::supervisor::Streams;
use engine::run::{Engine, Harness, Settings};
use engine::sweep::{Seeds, Shard};

use crate::program::Program;

/// Times our Raft as a child process, on every thirtieth seed. The times are by the wall clock,
/// because two processes share the work and only one of them runs at a time.
pub(super) fn measure(program: &Program, settings: &Settings<'_>, seeds: Seeds) -> Result<()> {
    let command = shlex::try_join([&*program.binary.to_string_lossy(), "as-subject"])?;
    let harness = Harness::of_child(&command, false)?;
    let Engine::Child { pool, .. } = &harness.engine else { unreachable!("it was made as one") };
    let settings = Settings::new(&harness, settings.choices.clone())?;
    let mut echo = Process::start("cat", &[], Streams::Piped)?;
    let _: String = echo.ask(&"x".repeat(100)).context("`cat` does not echo")?;
    let (mut child, mut bare) = (0.0, 0.0);
    for seed in seeds.iter(Shard { index: 0, count: 30 }) {
        let (start, before) = (Instant::now(), pool.exchanges());
        settings.trial(&settings.worlds[0], seed).run(None, None);
        child += start.elapsed().as_secs_f64();
        let _close = echo.keep_close();
        let start = Instant::now();
        (before..pool.exchanges()).try_for_each(|_| echo.repeat_question())?;
        bare += start.elapsed().as_secs_f64();
    }
    println!(
        "In a child process a step takes {:.1} times a bare round trip over pipes ({:.1} µs).",
        child / bare,
        bare * 1e6 / pool.exchanges() as f64
    );
    Ok(())
}
