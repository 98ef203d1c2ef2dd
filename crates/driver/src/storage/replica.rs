//! Turns a node's actions in one step into effects for the simulator and observations for the
//! checks.
//!
//! The node gives its role and commit index only at the end of the step, but the checks need every
//! change in the order in which it happened. So this module infers that order. A new role is
//! reported where the step last writes its term and vote. A leader that steps down is reported to
//! do so before it removes entries. A commit is reported after the writes of the entries that it
//! covers.

use std::collections::BTreeMap;

use contract::harness::{Commands, Effect, Handle, Output, Reply};
use contract::kv::Applied;
use contract::storage::{Snapshot, Status, Write};
use contract::subject::{
    Command, Entry, Index, NodeId, Observation, Operation, Payload, Role, Term,
};

use super::ahead::{Ahead, configurations, place_of_commit};
use super::machine::Machine;
use super::records::Journal;
use super::standing::Standing;
use super::{Act, Shared};

/// The state that the driver keeps for one node, from a start until the next crash.
pub(super) struct Replica {
    id: NodeId,
    journal: Journal,
    standing: Standing,
    /// The last entry that the node wrote at each index, even if the node has since removed it.
    written: BTreeMap<Index, Entry>,
    /// The node's last log index, as last reported to the checks.
    shown_last: Index,
    /// Whether the last write installed a snapshot whose last entry conflicts with the log.
    has_installed_over_conflict: bool,
    /// The commit index as last reported to the checks. `said_commit` is the one in the node's last
    /// status, which can be lower, because applying an entry also counts as committing it.
    commit: Index,
    said_commit: Index,
    machine: Machine,
    applied: Index,
    /// The unapplied indexes that an installed snapshot has covered. The node may already have
    /// queued those entries for applying, so requests to apply them are ignored.
    overtaken: std::ops::Range<Index>,
    /// Commands that the node has asked to answer, but whose results are unknown until they are
    /// applied.
    owed: Vec<Command>,
}

impl Replica {
    /// Creates the state of a node that is starting, and reports to the checks what it recovered.
    /// Entries that the node truncates while starting are left out of that report.
    pub(super) fn recovered(
        id: NodeId,
        journal: Journal,
        acts: &[Act],
        output: &mut Output,
    ) -> Self {
        let (disk, base) = (&journal.disk, journal.disk.base());
        let standing = Standing::recovered(id, disk.term, disk.vote, output);
        if let Some(Snapshot { index, term, .. }) = disk.snapshot {
            output.observe(Observation::Restored { index, term, digest: journal.image.digest() });
        }
        let is_cut = |index| {
            acts.iter()
                .flat_map(Act::writes)
                .any(|write| matches!(*write, Write::Cut(from) if from <= index))
        };
        let (entries, mut shown_last) = (disk.since(base.next()).iter().zip(base.0 + 1..), base);
        for (stored, _) in
            entries.take_while(|&(it, index)| it.index.0 == index && !is_cut(it.index))
        {
            shown_last = stored.index;
            output.observe(Observation::Appended(stored.index, stored.entry));
        }
        let mut replica = Self {
            id,
            standing,
            written: disk.entries.iter().map(|stored| (stored.index, stored.entry)).collect(),
            shown_last,
            has_installed_over_conflict: false,
            commit: Index(0),
            said_commit: Index(0),
            machine: journal.image.clone(),
            applied: base,
            overtaken: base..base,
            owed: Vec::new(),
            journal,
        };
        replica.raise_commit(base, output);
        replica
    }

    pub(super) fn follow(
        &mut self,
        acts: Vec<Act>,
        status: Status,
        shared: &mut Shared,
        output: &mut Output,
    ) {
        if !self.standing.leads()
            && !(Ahead { batch: &[], acts: &acts, role: status.role }).has_ballot()
        {
            self.show(status.role, output);
        }
        let settled = place_of_commit(&acts, status.commit);
        let mut rest = acts.into_iter();
        while let Some(act) = rest.next() {
            match act {
                Act::Send { to, promise, message } => output.send(to, promise, message),
                Act::Write(writes) => {
                    for (place, write) in writes.iter().enumerate() {
                        let ahead = Ahead {
                            batch: &writes[place + 1..],
                            acts: rest.as_slice(),
                            role: status.role,
                        };
                        self.write(write, &ahead, shared, output);
                    }
                    shared.records.write(&mut self.journal, writes, output);
                }
                Act::Sync => output.effect(Effect::Sync),
                Act::Apply(index) => {
                    if index > status.commit {
                        output.early_apply = Some((self.id, index, status.commit));
                    }
                    let known = if rest.len() < settled { status.commit } else { index };
                    if known > self.commit {
                        // If the node goes on to report a new configuration in this step, pass
                        // that on before the commit. Applying a membership change can shrink the
                        // quorum, and the node may have used the smaller quorum for this commit.
                        configurations(rest.as_slice()).for_each(|seen| output.observe(seen));
                    }
                    self.raise_commit(known.max(index), output);
                    self.apply(index, shared, output);
                }
                Act::Answer(client, sequence) => {
                    match shared.commands.get(Commands::number(client, sequence)) {
                        Ok(command) => self.answer(command, output),
                        Err(_) => self.slip("answered a command that no client has sent", output),
                    }
                }
                Act::Redirect(client, sequence, leader) => {
                    output.reply(client, sequence, Reply::Redirect(leader))
                }
                Act::Reply(client, sequence, answer) => {
                    output.reply(client, sequence, Reply::Answer(answer))
                }
                Act::Broken(broken) => output.report(broken),
                Act::Observe(observation) => output.observe(observation),
            }
        }
        if status.commit < std::mem::replace(&mut self.said_commit, status.commit) {
            self.commit = status.commit;
            output.observe(Observation::Committed(status.commit));
        }
        self.raise_commit(status.commit, output);
        self.show(status.role, output);
    }

    fn show(&mut self, role: Role, output: &mut Output) {
        self.standing.show(role, self.journal.disk.term, self.journal.disk.vote, output);
    }

    fn slip(&self, what: &str, output: &mut Output) {
        output.slip.get_or_insert_with(|| format!("{} {what}.", self.id));
    }

    fn raise_commit(&mut self, index: Index, output: &mut Output) {
        if index > self.commit {
            self.commit = index;
            output.observe(Observation::Committed(index));
        }
    }

    fn write(
        &mut self,
        write: &Write<Handle>,
        ahead: &Ahead<'_>,
        shared: &mut Shared,
        output: &mut Output,
    ) {
        let last = self.journal.disk.last_index();
        let removes = matches!(*write, Write::Entry(from, ..) | Write::Cut(from) if from <= last);
        let lost = removes
            .then(|| match *write {
                // These entries conflict with the snapshot, even if a later one will cover them.
                Write::Cut(from) if self.has_installed_over_conflict => from,
                _ => ahead.first_lost(&self.journal.disk, write),
            })
            .filter(|&lost| lost <= last);
        self.has_installed_over_conflict = matches!(write, Write::Install(snapshot)
            if self.journal.disk.get(snapshot.index).is_some_and(|old| old.entry.term != snapshot.term));
        if (lost.is_some() || matches!(write, Write::Install(_)))
            && (ahead.role != Role::Leader || ahead.has_ballot())
        {
            self.standing.step_down(output);
        }
        if let Some(lost) = lost {
            self.shown_last = self.shown_last.min(lost.previous());
            output.observe(Observation::Truncated(lost));
        }
        self.journal.disk.write(write.clone());
        match *write {
            Write::Ballot(term, _) => {
                // One batch of writes may hold a later term together with entries from the leader
                // of an earlier term, which overwrite the log. Report that earlier term first,
                // since the node was following that leader when it accepted them.
                let passed = ahead
                    .term_of_overwrite(&self.journal.disk)
                    .filter(|it| (self.standing.term()..term).contains(it));
                match passed {
                    Some(passed) => self.standing.show(Role::Follower, passed, None, output),
                    None if ahead.has_ballot() => self.show(self.standing.role_in(term), output),
                    None => self.show(ahead.role, output),
                }
            }
            Write::Entry(index, entry, _) => {
                if self.standing.leads() && self.standing.term() == Term(0) && entry.term > Term(0)
                {
                    self.slip("leads a term for which it has written no ballot", output);
                }
                self.written.insert(index, entry);
                if index > self.shown_last {
                    self.shown_last = index;
                    output.observe(Observation::Appended(index, entry));
                }
            }

            Write::Snapshot(ref snapshot) => self.take_snapshot(snapshot, shared, output),
            Write::Install(ref snapshot) => self.install(snapshot, shared, output),
            _ => {}
        }
    }

    fn take_snapshot(
        &mut self,
        snapshot: &Snapshot<Handle>,
        shared: &mut Shared,
        output: &mut Output,
    ) {
        if snapshot.index > self.applied && self.is_idle_through(snapshot.index) {
            self.raise_commit(snapshot.index, output);
            self.apply(snapshot.index, shared, output);
        }
        if snapshot.index >= self.applied {
            shared.images.note_taken(snapshot.index, self.machine.clone());
        }
        self.keep_image(snapshot, shared);
        output.observe(Observation::Compacted(snapshot.index));
    }

    fn install(&mut self, snapshot: &Snapshot<Handle>, shared: &Shared, output: &mut Output) {
        let Snapshot { index, term, .. } = *snapshot;
        self.keep_image(snapshot, shared);
        self.machine.clone_from(&self.journal.image);
        let first =
            if self.overtaken.is_empty() { self.applied.next() } else { self.overtaken.start };
        (self.overtaken, self.applied) = (first..index.next(), index);
        self.shown_last = self.journal.disk.last_index();
        output.observe(Observation::Restored { index, term, digest: self.machine.digest() });
        self.raise_commit(index, output);
    }

    fn keep_image(&mut self, snapshot: &Snapshot<Handle>, shared: &Shared) {
        let image = &mut self.journal.image;
        *image = shared.images.at(snapshot.index);
        image.members = snapshot.members.unwrap_or(image.members);
    }

    /// Whether all the unapplied entries up to `index` have been written, and none has a client
    /// command. A node may skip applying such entries.
    fn is_idle_through(&self, index: Index) -> bool {
        (self.applied.0 + 1..=index.0).all(|index| {
            self.written
                .get(&Index(index))
                .is_some_and(|entry| !matches!(entry.payload, Payload::Command(_)))
        })
    }

    /// Applies the entry at `index`. If the node has skipped only entries that have no command,
    /// those are applied first.
    fn apply(&mut self, index: Index, shared: &mut Shared, output: &mut Output) {
        if self.overtaken.contains(&index) {
            self.overtaken.start = index.next();
            return;
        }
        self.overtaken = index..index;
        let first = if self.is_idle_through(index.previous()) {
            index.min(self.applied.next())
        } else {
            index
        };
        for index in (first.0..=index.0).map(Index) {
            let Some(&entry) = self.written.get(&index) else {
                return self
                    .slip(&format!("applied entry {index}, which it has not written"), output);
            };
            let executed = self.machine.apply(entry.payload);
            self.applied = index;
            shared.images.note_applied(index, entry.payload);
            output.observe(Observation::Applied {
                index,
                entry,
                executed,
                digest: self.machine.digest(),
            });
        }
        for command in std::mem::take(&mut self.owed) {
            self.answer(command, output);
        }
    }

    /// Answers a client from the state machine. A node may answer a put or an append before
    /// applying it. The answer to a compare-and-swap waits until the command is applied, because
    /// its result is unknown until then.
    fn answer(&mut self, command: Command, output: &mut Output) {
        let answer = match (command.operation, self.machine.try_out(&command)) {
            (Operation::Cas, Applied::Executed(_)) => return self.owed.push(command),
            (Operation::Get, Applied::Outdated) => Some(self.machine.read(command.key)),
            (_, applied) => applied.answer(),
        };
        if let Some(answer) = answer {
            output.reply(command.client, command.sequence, Reply::Answer(answer));
        }
    }
}
