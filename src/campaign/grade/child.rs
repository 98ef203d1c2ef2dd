//! Runs a command once, measures it, and leaves none of its processes behind.

use std::io::{self, PipeReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wait4::Wait4;

use super::Ending;
use crate::driver::ProcessGroup;

/// How much of the end of its output is kept.
const KEPT_BYTES: usize = 1 << 16;

pub(super) struct Ended {
    pub(super) outcome: Ending,
    pub(super) exit_code: Option<i32>,
    /// User and system time, with that of every descendant that was waited for.
    pub(super) cpu: Duration,
    pub(super) wall: Duration,
    pub(super) printed: String,
}

pub(super) fn run(
    words: &[String],
    variables: [(&str, &str); 2],
    timeout: Duration,
) -> Result<Ended> {
    let (mut group, (reader, writer)) = (ProcessGroup::new()?, io::pipe()?);
    let started = Instant::now();
    let mut child = group
        .spawn(
            Command::new(&words[0])
                .args(&words[1..])
                .envs(variables)
                .stdin(Stdio::null())
                .stdout(writer.try_clone()?)
                .stderr(writer),
        )
        .with_context(|| format!("cannot start `{}`", words[0]))?;
    let (sender, printed) = mpsc::channel();
    thread::spawn(move || sender.send(tail(reader)));

    let in_time = end_within(&mut child, timeout);
    let wall = started.elapsed();
    group.kill();
    let ended = child.wait4()?;
    let outcome = match (in_time, ended.status.success()) {
        (false, _) => Ending::Timeout,
        (true, true) => Ending::Missed,
        (true, false) => Ending::Caught,
    };
    // A daemon that has left the group may keep the pipe open for ever.
    let printed = printed.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
    let cpu = ended.rusage.utime + ended.rusage.stime;
    Ok(Ended { outcome, exit_code: ended.status.code(), cpu, wall, printed })
}

fn tail(mut output: PipeReader) -> String {
    let mut kept = Vec::new();
    while let Ok(1..) = output.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut kept) {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// Whether the child ended by itself; otherwise it is killed. It is not reaped, so its number
/// cannot pass to another process meanwhile.
#[cfg(unix)]
fn end_within(child: &mut Child, timeout: Duration) -> bool {
    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

    let (pid, (sender, exit)) = (Pid::from_child(child), mpsc::channel());
    thread::scope(|scope| {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        scope.spawn(move || sender.send(waitid(WaitId::Pid(pid), options).is_ok()));
        let in_time = exit.recv_timeout(timeout).is_ok();
        // It may have made a group of its own, as `timeout` does.
        _ = kill_process_group(pid, Signal::KILL);
        _ = child.kill();
        in_time
    })
}

#[cfg(not(unix))]
fn end_within(_: &mut Child, _: Duration) -> bool {
    unreachable!("only Unix has process groups")
}
