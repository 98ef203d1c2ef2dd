//! The command `serve`, which runs one Raft node as a real process, with a real clock and real
//! files. It speaks the protocol of Maelstrom, Jepsen's workbench for distributed systems, on
//! standard input and output.
//!
//! - `protocol` parses and writes Maelstrom's messages.
//! - `names` holds the node names and the settings from the `init` message.
//! - `member` connects the Raft node to those messages and to its disk.
//! - `proxy` keeps each client request, and retries it until a leader answers.
//! - `journal` manages the node's files.
//! - `raft` has the traits that the served Raft implements.
//!
//! One thread reads standard input. The main thread handles all the lines that have arrived, sends
//! the messages that need not wait for the disk, and then syncs. So one sync covers many writes.

mod journal;
mod member;
mod names;
mod protocol;
mod proxy;
mod raft;

use std::io::{self, BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Error, Result, bail, ensure};
use clap::{ArgMatches, Args, FromArgMatches};

use self::member::Member;
use self::protocol::{MAX_LINE_BYTES, Outbox, Refusal, Request, Response};
pub use self::raft::{Choose, Node, Output, Raft};

/// How many input lines may be queued for the main thread. This also limits how many lines the main
/// thread handles between two syncs.
const READ_AHEAD: usize = 64;

/// The state of the process. `member` is `None` until an `init` message has started the node.
struct Service<'a> {
    raft: Box<dyn Raft>,
    data: Option<&'a Path>,
    member: Option<Member>,
    /// Why the last `init` failed, if it failed because the node could not start from its data
    /// folder.
    failure: Option<String>,
    outbox: Outbox,
}

#[derive(Args)]
struct ServeFlags {
    /// The bug, or `none` [default: the variable RAFT_MUTANT, or else none]
    #[arg(long, value_name = "NAME")]
    bug: Option<String>,
    /// Sync to files in DIR/<node_id>, and recover from them
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Keep nothing, so that a restart loses acknowledged writes
    #[arg(long, conflicts_with = "data")]
    in_memory: bool,
}

/// The command's name, flags and help.
pub fn grammar() -> clap::Command {
    let about = "Be one real node, which speaks Maelstrom's protocol on standard input and output";
    ServeFlags::augment_args(clap::Command::new("serve").about(about))
}

/// Serves until standard input has ended and every request has had its reply.
pub fn run(choose: Choose, matches: &ArgMatches) -> Result<()> {
    let flags = ServeFlags::from_arg_matches(matches)?;
    ensure!(
        flags.data.is_some() || flags.in_memory,
        "choose where to keep the log: --data DIR, or --in-memory if the node is never restarted"
    );
    let (raft, data) = (choose(flags.bug.as_deref()).map_err(Error::msg)?, flags.data.as_deref());
    let mut service =
        Service { raft, data, member: None, failure: None, outbox: Outbox::default() };
    match service.serve(&lines_of_stdin()) {
        // Standard output was closed by its reader, which is a normal way to end.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            Ok(())
        }
        other => other,
    }
}

/// Starts a thread that reads standard input, and returns a channel of its lines. A line longer
/// than `MAX_LINE_BYTES` is truncated to one byte more than that, so the parser can still see that
/// it was too long.
fn lines_of_stdin() -> Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::sync_channel(READ_AHEAD);
    thread::spawn(move || -> io::Result<()> {
        let mut stdin = io::stdin().lock();
        loop {
            let mut line = Vec::new();
            stdin.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
                stdin.skip_until(b'\n')?;
            }
            if line.is_empty() || sender.send(line).is_err() {
                return Ok(());
            }
        }
    });
    lines
}

impl Service<'_> {
    fn serve(&mut self, lines: &Receiver<Vec<u8>>) -> Result<()> {
        loop {
            let patience = self.member.as_ref().map_or(Duration::MAX, Member::until_deadline);
            match lines.recv_timeout(patience) {
                Ok(first) => {
                    for line in [first].into_iter().chain(lines.try_iter().take(READ_AHEAD)) {
                        self.read(&line);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match &self.member {
                    Some(member) if member.owes_replies() => thread::sleep(patience),
                    Some(_) => return Ok(()),
                    None => match &self.failure {
                        Some(why) => bail!("it never started: {why}"),
                        None => return Ok(()),
                    },
                },
            }
            if let Some(member) = &mut self.member {
                member.catch_up(&mut self.outbox)?;
            }
            self.outbox.flush()?;
        }
    }

    fn read(&mut self, line: &[u8]) {
        let Some((caller, request)) = protocol::parse(line) else { return };
        let response = request.and_then(|request| match (request, &mut self.member) {
            (Request::Init(init), None) => {
                let started = Member::start(init, &mut *self.raft, self.data);
                self.failure =
                    started.as_ref().err().filter(|it| it.is_crash()).map(|it| it.text.clone());
                self.member = Some(started?);
                Ok(Some(Response::InitOk))
            }
            (_, None) => Err(Refusal::unavailable("send `init` first")),
            (request, Some(member)) => member.handle(&caller, request, &mut self.outbox),
        });
        match response {
            Ok(Some(response)) => self.outbox.reply(&caller, response),
            Ok(None) => {}
            Err(refusal) => {
                protocol::log(&refusal.text);
                self.outbox.reply(&caller, Response::Error(refusal));
            }
        }
    }
}
