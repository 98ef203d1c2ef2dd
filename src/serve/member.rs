//! One node of a real cluster: it turns lines into inputs, and outputs into lines and syncs.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::journal::Journal;
use super::names::Names;
use super::protocol::{Caller, Complaint, Init, Inquiry, Outbox, Response};
use super::proxy::{self, Proxy, Wish};
use crate::node::{DiskRecord, MutantNode, NodeConfig, NodeOutput, PeerMessage};
use crate::subject::{Change, Command, Input, NodeId, Operation, Time};

pub(super) struct Member {
    init: Init,
    names: Names,
    node: MutantNode,
    proxy: Proxy,
    /// Without one, a sync completes at once and keeps nothing.
    journal: Option<Journal>,
    started: Instant,
    unsynced: Vec<DiskRecord>,
    /// Whether `unsynced` takes the place of all that the journal holds.
    replaces: bool,
    /// The syncs that the node is waiting for.
    syncs: usize,
}

impl Member {
    pub(super) fn start(
        init: Init,
        config: &NodeConfig,
        data: Option<&Path>,
    ) -> Result<Self, Complaint> {
        let names = Names::of(&init)?;
        let config = names.configure(config, &init)?;
        let (journal, disk) = match data.map(|data| data.join(&init.node_id)) {
            None => (None, Vec::new()),
            Some(folder) => {
                let (journal, disk) = Journal::open(&folder, &names.describe(config.voters))
                    .map_err(|error| format!("cannot use {}: {error:#}", folder.display()))
                    .map_err(Complaint::crash)?;
                (Some(journal), disk)
            }
        };
        let (node, outputs) = MutantNode::start(&config, names.own, disk, Time(0))
            .map_err(|reason| Complaint::crash(format!("the node refuses to start: {reason}")))?;
        let mut member = Self {
            proxy: Proxy::new(
                names.own,
                &config.raft,
                journal.as_ref().map_or(0, Journal::reserved),
            ),
            init,
            names,
            node,
            journal,
            started: Instant::now(),
            unsynced: Vec::new(),
            replaces: false,
            syncs: 0,
        };
        // A start only writes.
        member.carry_out(outputs, &mut Outbox::default());
        Ok(member)
    }

    /// `None` if the reply comes later, or none is due.
    pub(super) fn handle(
        &mut self,
        caller: &Caller,
        inquiry: Inquiry,
        outbox: &mut Outbox,
    ) -> Result<Option<Response>, Complaint> {
        let (names, now) = (&self.names, self.now());
        let mut accept = |wish| self.proxy.accept(caller, wish, now).map(|()| None);
        let (input, response) = match inquiry {
            Inquiry::Init(init) if init == self.init => return Ok(Some(Response::InitOk)),
            Inquiry::Init(_) => return Err(Complaint::malformed("it has had another `init`")),
            Inquiry::Read { key } => return accept(Wish::new(Operation::Get, &key, None, None)?),
            Inquiry::Write { key, value } => {
                return accept(Wish::new(Operation::Put, &key, None, Some(&value))?);
            }
            Inquiry::Cas { create_if_not_exists: Some(true), .. } => {
                return Err(Complaint::unsupported("`create_if_not_exists` is not supported"));
            }
            Inquiry::Cas { key, from, to, .. } => {
                return accept(Wish::new(Operation::Cas, &key, Some(&from), Some(&to))?);
            }
            Inquiry::Add { node } => {
                (Input::Reconfigure(Change::Add(names.id(&node)?)), Some(Response::AddOk))
            }
            Inquiry::Remove { node } => {
                (Input::Reconfigure(Change::Remove(names.id(&node)?)), Some(Response::RemoveOk))
            }
            Inquiry::Reshape { voters, learners } => {
                let change = names.reshape(&voters, &learners.unwrap_or_default())?;
                (Input::Reconfigure(change), Some(Response::ReshapeOk))
            }
            Inquiry::Transfer { node } => {
                (Input::Transfer(names.id(&node)?), Some(Response::TransferOk))
            }
            Inquiry::Raft { message } => (Input::Message(names.id(&caller.name)?, message), None),
            Inquiry::Forward { command } => {
                names.id(&caller.name)?;
                (Input::Request(command), None)
            }
            Inquiry::Answer { client, sequence, answer } => {
                names.id(&caller.name)?;
                self.proxy.on_answer(client, sequence, answer, outbox);
                return Ok(None);
            }
        };
        self.step(input, outbox);
        Ok(response)
    }

    /// Does all that is due: the timer, the clients' commands, and the syncs.
    pub(super) fn catch_up(&mut self, outbox: &mut Outbox) -> Result<()> {
        ensure!(self.now() < Time::NEVER, "it has run for 49 days, which is its limit: restart it");
        if self.node.deadline() <= self.now() {
            self.step(Input::Timer, outbox);
        }
        loop {
            let commands = self.proxy.due(self.now(), outbox);
            if commands.is_empty() && self.syncs == 0 {
                return Ok(());
            }
            ensure!(self.proxy.sequence < u32::MAX, "it has used up its 2^32 sequence numbers");
            if let Some(journal) = &mut self.journal {
                journal.reserve(self.proxy.sequence)?;
            }
            commands.into_iter().for_each(|command| self.submit(command, outbox));
            outbox.flush()?;
            self.sync(outbox)?;
        }
    }

    pub(super) fn until_deadline(&self) -> Duration {
        let deadline = self.node.deadline().min(self.proxy.deadline());
        Duration::from_millis(deadline.0.into()).saturating_sub(self.started.elapsed())
    }

    pub(super) fn owes_replies(&self) -> bool {
        self.proxy.is_busy()
    }

    fn now(&self) -> Time {
        Time(self.started.elapsed().as_millis().try_into().unwrap_or(u32::MAX))
    }

    /// Offers a command of its own clients to the node, and forwards it if the node does not lead.
    fn submit(&mut self, command: Command, outbox: &mut Outbox) {
        let outputs = self.node.step(Input::Request(command), self.now());
        for output in &outputs {
            match *output {
                NodeOutput::Redirect { leader: Some(leader), .. } => {
                    self.send(leader, Inquiry::Forward { command }, outbox);
                }
                NodeOutput::Redirect { client, .. } => self.proxy.on_refused(client, self.now()),
                _ => {}
            }
        }
        self.carry_out(outputs, outbox);
    }

    fn sync(&mut self, outbox: &mut Outbox) -> Result<()> {
        let (records, replaces) =
            (std::mem::take(&mut self.unsynced), std::mem::take(&mut self.replaces));
        if let Some(journal) = self.journal.as_mut().filter(|_| !records.is_empty()) {
            journal.sync(&records, replaces)?;
        }
        for _ in 0..std::mem::take(&mut self.syncs) {
            self.step(Input::Synced, outbox);
        }
        Ok(())
    }

    fn step(&mut self, input: Input<PeerMessage>, outbox: &mut Outbox) {
        let outputs = self.node.step(input, self.now());
        self.carry_out(outputs, outbox);
    }

    fn carry_out(&mut self, outputs: Vec<NodeOutput>, outbox: &mut Outbox) {
        for output in outputs {
            match output {
                NodeOutput::Send(to, message) => self.send(to, Inquiry::Raft { message }, outbox),
                NodeOutput::Write { record, replaces } => {
                    if replaces {
                        self.unsynced.clear();
                        self.replaces = true;
                    }
                    self.unsynced.push(record);
                }
                NodeOutput::Sync => self.syncs += 1,
                NodeOutput::Answer { client, sequence, answer } => match proxy::owner(client) {
                    own if own == self.names.own => {
                        self.proxy.on_answer(client, sequence, answer, outbox);
                    }
                    owner => self.send(owner, Inquiry::Answer { client, sequence, answer }, outbox),
                },
                // A forwarded command goes no further: its owner will try again.
                NodeOutput::Redirect { .. } | NodeOutput::Observed(_) => {}
            }
        }
    }

    fn send(&self, to: NodeId, body: Inquiry, outbox: &mut Outbox) {
        if let Some(name) = self.names.name(to) {
            outbox.send(&self.init.node_id, name, body);
        }
    }
}
