//! Starts the programs that `mutate` depends on, and stops them when the time of `--for` is up.

use std::fmt;
use std::fs;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use driver::interruption;
use driver::supervisor::{Child, Ended, Streams};

/// The error that ends all work once the time of `--for` is up. The results so far are then reported.
#[derive(Debug)]
pub(super) struct TimeIsUp;

impl fmt::Display for TimeIsUp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the time of --for is up")
    }
}

/// Once this much time has passed, every child process is killed, and [`ensure_time_left`] fails.
pub(super) fn stop_after(time: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(time);
        interruption::FLAG.store(true, Ordering::Relaxed);
    });
}

pub(super) fn ensure_time_left() -> Result<()> {
    ensure!(!interruption::is_requested(), TimeIsUp);
    Ok(())
}

/// Returns a command that runs the program and arguments that are added to it, with at most this
/// much memory. It goes through a shell, because setting the limit directly needs unsafe code.
pub(super) fn with_memory(megabytes: u32) -> Command {
    let script = format!(r#"ulimit -c 0; ulimit -d {}; exec "$@""#, u64::from(megabytes) * 1024);
    let mut command = Command::new("sh");
    command.args(["-c", &script, "sh"]);
    command
}

/// Runs a command for at most `limit`, and keeps the end of what it prints.
pub(super) fn run(command: Command, limit: Duration) -> Result<Ended> {
    ensure_time_left()?;
    let ended =
        Child::start(command, Streams::Kept).context("cannot run `sh`")?.wait(limit, || false)?;
    ensure_time_left()?;
    Ok(ended)
}

pub(super) struct Output {
    pub(super) is_success: bool,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

/// Runs a tool, such as a compiler, to its end, and returns all that it prints.
pub(super) fn output(tool: &Command) -> Result<Output> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut command = Command::new("sh");
    command.args(["-c", r#"exec "$@" >"$0/stdout" 2>"$0/stderr""#]).arg(scratch.path());
    command.arg(tool.get_program()).args(tool.get_args());
    command.envs(tool.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(tool.get_current_dir().unwrap_or(".".as_ref()));
    let code = run(command, Duration::MAX)?.status.and_then(|status| status.code());
    // A shell exits with 127 if it cannot find the program.
    ensure!(
        code != Some(127),
        "cannot run {:?}, which `mutate` needs: put it on the PATH",
        tool.get_program()
    );
    let read = |name| {
        fs::read(scratch.path().join(name)).map(|it| String::from_utf8_lossy(&it).into_owned())
    };
    Ok(Output { is_success: code == Some(0), stdout: read("stdout")?, stderr: read("stderr")? })
}

impl Output {
    /// Returns the standard output, or the standard error as an error if the tool failed.
    pub(super) fn success(self) -> Result<String> {
        ensure!(self.is_success, "{}", self.stderr.trim_end());
        Ok(self.stdout)
    }
}

/// Quotes a path for a shell.
pub(super) fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).expect("a path has no zero byte").into_owned()
}
