//! The processes, and the network between them, which is this program.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use raft_mutants::subject::{NodeId, NodeSet};
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use wait4::Wait4;

use crate::common::{Plan, pick};

/// The longest that a message usually takes, in microseconds.
const LATENCY_US: u64 = 2000;

#[derive(Deserialize)]
struct Address<'a> {
    dest: &'a str,
}

pub struct Cluster<'a> {
    binary: &'a Path,
    plan: &'a Plan,
    random: Rng,
    data: TempDir,
    running: BTreeMap<NodeId, Child>,
    paused: NodeSet,
    /// A line that a process has printed, or its end, with the process's number.
    printed: Receiver<(NodeId, u32, Option<String>)>,
    printer: Sender<(NodeId, u32, Option<String>)>,
    /// Lines on their way, by when they arrive.
    wire: BTreeMap<(Instant, u64), (NodeId, String)>,
    /// The links that lose everything, each from one node to another.
    pub cut: Vec<(NodeId, NodeId)>,
    /// The shares of the nodes' messages that are lost, doubled, and delayed for long.
    pub mishaps: [f32; 3],
    /// How many messages each node has lately sent to others.
    sent: BTreeMap<NodeId, u32>,
    cpu: Duration,
}

impl<'a> Cluster<'a> {
    pub fn start(binary: &'a Path, plan: &'a Plan, mut random: Rng) -> Result<Self> {
        let (printer, printed) = mpsc::channel();
        let mut cluster = Self {
            binary,
            plan,
            mishaps: [(); 3].map(|()| pick(&mut random, &[0.0, 0.01, 0.05])),
            random,
            data: TempDir::new()?,
            running: BTreeMap::new(),
            paused: NodeSet::EMPTY,
            printed,
            printer,
            wire: BTreeMap::new(),
            cut: Vec::new(),
            sent: BTreeMap::new(),
            cpu: Duration::ZERO,
        };
        cluster.revive()?;
        Ok(cluster)
    }

    /// Starts each node that is down, and resumes each that is paused.
    pub fn revive(&mut self) -> Result<()> {
        let paused = std::mem::take(&mut self.paused);
        paused.iter().try_for_each(|node| self.signal(node, Signal::CONT))?;
        let down = self.plan.all().filter(|node| !self.running.contains_key(&node));
        down.iter().try_for_each(|node| self.spawn(node))
    }

    fn spawn(&mut self, node: NodeId) -> Result<()> {
        let mut command = Command::new(self.binary);
        command.args(["serve", "--data"]).arg(self.data.path());
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start {}", self.binary.display()))?;
        let (output, pid) = (BufReader::new(child.stdout.take().expect("it is piped")), child.id());
        let printer = self.printer.clone();
        thread::spawn(move || {
            let lines = output.lines().map_while(Result::ok).map(Some).chain([None]);
            lines.map(|line| (node, pid, line)).try_for_each(|line| printer.send(line))
        });
        self.running.insert(node, child);
        let init = json!({
            "type": "init",
            "node_id": node.to_string(),
            "node_ids": names(self.plan.all()),
            "voters": names(self.plan.config.voters),
            "raft": self.plan.config.raft,
        });
        self.write(
            node,
            json!({ "src": "init", "dest": node.to_string(), "body": init }).to_string(),
        );
        Ok(())
    }

    /// The node that has sent most since the last call, which is most likely the leader.
    pub fn take_busiest(&mut self) -> Option<NodeId> {
        let busiest = std::mem::take(&mut self.sent).into_iter().max_by_key(|&(_, count)| count);
        busiest.map(|(node, _)| node)
    }

    /// `kill -9`.
    pub fn kill(&mut self, node: NodeId) {
        if let Some(mut child) = self.running.remove(&node) {
            _ = child.kill();
            self.cpu +=
                child.wait4().map_or(Duration::ZERO, |end| end.rusage.utime + end.rusage.stime);
        }
    }

    pub fn pause(&mut self, node: NodeId) -> Result<()> {
        self.paused = self.paused.with(node);
        self.signal(node, Signal::STOP)
    }

    fn signal(&self, node: NodeId, signal: Signal) -> Result<()> {
        let child = self.running.get(&node);
        Ok(child.map_or(Ok(()), |child| kill_process(Pid::from_child(child), signal))?)
    }

    /// Kills every node, and returns the CPU time of all the processes that there have been.
    pub fn stop(&mut self) -> Duration {
        self.plan.all().iter().for_each(|node| self.kill(node));
        self.cpu
    }

    /// Sends a client's request, which is never lost or doubled on its way.
    pub fn request(&mut self, node: NodeId, body: &Json) {
        let line = json!({ "src": "c1", "dest": node.to_string(), "body": body });
        self.post(node, line.to_string(), LATENCY_US);
    }

    fn post(&mut self, to: NodeId, line: String, longest_us: u64) {
        let arrives = Instant::now() + Duration::from_micros(self.random.u64(..longest_us));
        self.wire.insert((arrives, self.random.u64(..)), (to, line));
    }

    fn write(&mut self, to: NodeId, line: String) {
        if self.paused.contains(to) {
            self.post(to, line, 10 * LATENCY_US);
        } else if let Some(input) = self.running.get_mut(&to).and_then(|child| child.stdin.as_mut())
        {
            // If the node has died, the end of its output will say so.
            _ = input.write_all((line + "\n").as_bytes());
        }
    }

    /// Carries messages for a moment, and returns the body of any reply to a client.
    pub fn carry(&mut self) -> Result<Option<Json>> {
        let now = Instant::now();
        while let Some(first) = self.wire.first_entry().filter(|first| first.key().0 <= now) {
            let (to, line) = first.remove();
            self.write(to, line);
        }
        let Ok((from, pid, line)) = self.printed.recv_timeout(Duration::from_millis(2)) else {
            return Ok(None);
        };
        let is_current = self.running.get(&from).is_some_and(|child| child.id() == pid);
        let Some(line) = line else {
            ensure!(!is_current, "{from} has exited");
            return Ok(None);
        };
        let to = match serde_json::from_str(&line) {
            Ok(Address { dest: "c1" }) => {
                return Ok(Some(serde_json::from_str::<Json>(&line)?["body"].take()));
            }
            Ok(Address { dest: "init" }) if line.contains("init_ok") => return Ok(None),
            Ok(Address { dest: "init" }) => bail!("{from} does not start: {line}"),
            Ok(Address { dest }) => NodeId(dest.trim_start_matches('n').parse()?),
            // A kill can cut a line short.
            Err(_) if !is_current => return Ok(None),
            Err(error) => bail!("{from} printed nonsense: {error}"),
        };
        *self.sent.entry(from).or_default() += 1;
        let [lost, doubled, delayed] = self.mishaps.map(|share| self.random.f32() < share);
        if !lost && !self.cut.contains(&(from, to)) {
            if doubled {
                self.post(to, line.clone(), 20 * LATENCY_US);
            }
            self.post(to, line, if delayed { 100 * LATENCY_US } else { LATENCY_US });
        }
        Ok(None)
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn names(nodes: NodeSet) -> Vec<String> {
    nodes.iter().map(|node| node.to_string()).collect()
}
