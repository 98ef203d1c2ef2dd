//! `serve`: the Raft as a real process, with a real clock and real files.
//!
//! - `protocol`: Maelstrom's lines;
//! - `names`: the cluster that `init` describes;
//! - `member`: one node, between those lines and its disk;
//! - `proxy`: the clients' requests, until a leader has answered them;
//! - `journal`: the files.
//!
//! A thread reads standard input. The other handles all the lines that have arrived, sends what
//! may leave at once, and then syncs, so that one sync serves many writes.

mod journal;
mod member;
mod names;
mod protocol;
mod proxy;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, ErrorKind, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Error, Result};

use self::member::Member;
use self::protocol::{Complaint, Incoming, Inquiry, MAX_LINE_BYTES, Outbox, Response};
use crate::node::NodeConfig;

/// The most lines that are read ahead, and so the most between two syncs.
const READ_AHEAD: usize = 64;

/// A process: before `init`, and after it.
struct Service<'a> {
    config: NodeConfig,
    data: Option<&'a Path>,
    member: Option<Member>,
    outbox: Outbox,
}

/// Serves until standard input has ended and every request has had its reply.
pub(crate) fn run(bug: Option<&str>, data: Option<&Path>) -> Result<()> {
    let config = bug.map_or_else(|| NodeConfig::from_env(1), |bug| NodeConfig::new(bug, 1));
    let mut config = config.map_err(Error::msg)?;
    config.seed = RandomState::new().hash_one(());
    let mut service = Service { config, data, member: None, outbox: Outbox::default() };
    match service.serve(&lines_of_stdin()) {
        // Whoever was listening has left.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            Ok(())
        }
        other => other,
    }
}

/// A line past the limit is cut just after it.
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
                    _ => return Ok(()),
                },
            }
            if let Some(member) = &mut self.member {
                member.catch_up(&mut self.outbox)?;
            }
            self.outbox.flush()?;
        }
    }

    fn read(&mut self, line: &[u8]) {
        let Some(Incoming { caller, inquiry }) = protocol::parse(line) else { return };
        let response = inquiry.and_then(|inquiry| match (inquiry, &mut self.member) {
            (Inquiry::Init(init), None) => {
                self.member = Some(Member::start(init, &self.config, self.data)?);
                Ok(Some(Response::InitOk))
            }
            (_, None) => Err(Complaint::unavailable("send `init` first")),
            (inquiry, Some(member)) => member.handle(&caller, inquiry, &mut self.outbox),
        });
        match response {
            Ok(Some(response)) => self.outbox.reply(&caller, response),
            Ok(None) => {}
            Err(complaint) => {
                protocol::log(&complaint.text);
                self.outbox.reply(&caller, Response::Error(complaint));
            }
        }
    }
}
