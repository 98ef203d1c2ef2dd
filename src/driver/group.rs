//! Child processes that cannot outlive this one, however it ends.

use std::io;
use std::process::{Child, Command, Stdio};

/// A process group. Dropping it kills every member, and whatever those have started.
///
/// Its first member is a shell that waits for the end of a pipe from this process, and then kills
/// the group. The pipe closes even if this process is killed, when no destructor would run.
pub(crate) struct ProcessGroup(Child);

impl ProcessGroup {
    pub(crate) fn new() -> io::Result<Self> {
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", "read -r _; kill -9 0"]);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        spawn_in(&mut keeper, 0).map(Self)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        spawn_in(command, self.0.id())
    }

    /// Kills every member now.
    pub(crate) fn kill(&mut self) {
        // Waiting closes the pipe first.
        _ = self.0.wait();
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(unix)]
fn spawn_in(command: &mut Command, group: u32) -> io::Result<Child> {
    std::os::unix::process::CommandExt::process_group(command, group as i32).spawn()
}

#[cfg(not(unix))]
fn spawn_in(_: &mut Command, _: u32) -> io::Result<Child> {
    Err(io::Error::other("running other programs needs Linux, macOS or another Unix"))
}
