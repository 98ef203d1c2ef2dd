//! `validity`: every committed command was sent by a client, and every committed configuration was
//! asked for by the operator. A correct Raft neither invents nor alters entries.
//!
//! A Raft may commit its current configuration again, and may take several entries to reach the
//! requested one. It may also drop the fields of a command that the operation does not use.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    rule: "Only commands that a client sent, and changes that the operator asked for, are committed.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct Validity {
    /// Every command that has reached a node, indexed by client and then by sequence number.
    commands: Vec<Vec<Option<Command>>>,
    /// The servers that the operator has ever asked to add, and to remove.
    added: NodeSet,
    removed: NodeSet,
    /// The voters and the learners of every whole configuration that the operator has asked for.
    targets: Vec<[NodeSet; 2]>,
    judged: Index,
}

impl Oracle for Validity {
    fn requested(&mut self, _: &mut Scene<'_>, command: &Command, _: Time) {
        let client = usize::from(command.client.0);
        self.commands.resize_with(self.commands.len().max(client + 1), Vec::new);
        let (commands, sequence) = (&mut self.commands[client], command.sequence as usize);
        if commands.len() <= sequence {
            commands.resize(sequence + 64, None);
        }
        commands[sequence] = Some(essence(command));
    }

    fn asked(&mut self, _: &mut Scene<'_>, change: Change) {
        match change {
            Change::Add(server) => self.added = self.added.with(server),
            Change::Remove(server) => self.removed = self.removed.with(server),
            Change::To { voters, learners } => self.targets.push([voters, learners]),
            _ => {}
        }
    }

    fn ledger_grew(&mut self, scene: &mut Scene<'_>) {
        let (node, ledger) = (scene.node, &scene.cluster.ledger);
        while let Some(&(entry, _)) = ledger.get(self.judged.next()) {
            let index = self.judged.next();
            let is_valid = match (entry.payload, Roster::set_by(entry.payload)) {
                (Payload::Command(command), _) => self.was_sent(&command),
                (_, Some(roster)) => {
                    is_founding(scene.cluster, roster, self.judged)
                        || self.was_asked_for(ledger.roster_at(self.judged), roster)
                }
                _ => true,
            };
            scene.require(Check::Validity, is_valid, || {
                breach!("{node} committed entry {index}, {entry}, which nobody asked for.")
                    .at_index(index)
            });
            self.judged = index;
        }
    }
}

impl Validity {
    fn was_sent(&self, command: &Command) -> bool {
        let commands = self.commands.get(usize::from(command.client.0));
        commands.and_then(|commands| commands.get(command.sequence as usize))
            == Some(&Some(essence(command)))
    }

    fn was_asked_for(&self, before: Roster, after: Roster) -> bool {
        if after.voters().is_empty() {
            return false;
        }
        if before == after || self.targets.iter().any(|&target| approaches(before, after, target)) {
            return true;
        }
        let (before, after) = (before.members(), after.members());
        (after - before - self.added).is_empty() && (before - after - self.removed).is_empty()
    }
}

/// Whether going from `before` to `after` is a step towards the requested voters and learners. Each
/// server must keep its status or take the requested one, though it may be a learner on the way.
fn approaches(before: Roster, after: Roster, [voters, learners]: [NodeSet; 2]) -> bool {
    let (old, new, wanted) = (before.0.voters, after.0.voters, voters | learners);
    let strays = [
        new - old - voters,
        (old & voters) - new,
        after.members() - before.members() - wanted,
        (before.members() & wanted) - after.members(),
    ];
    strays.iter().all(|servers| servers.is_empty())
}

/// Whether `roster` is part of setting up the cluster: its voters are all initial voters, and no
/// command is committed up to the index `after`. Some Rafts begin their log by adding the initial
/// members one at a time.
fn is_founding(cluster: &Cluster, roster: Roster, after: Index) -> bool {
    !roster.voters().is_empty()
        && (roster.voters() - cluster.first_roster.voters()).is_empty()
        && !cluster.ledger.has_command_between(Index(0), after)
}

/// The command without the fields that its operation does not use.
fn essence(command: &Command) -> Command {
    match command.operation {
        Operation::Get => Command { value: Value::ABSENT, expected: Value::ABSENT, ..*command },
        Operation::Put | Operation::Append => Command { expected: Value::ABSENT, ..*command },
        Operation::Cas => *command,
    }
}
