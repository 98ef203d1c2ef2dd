//! Safety checks on what the nodes report, for the stateright and turmoil testers. They cover the
//! five properties of Figure 3 in the Raft paper, the rules of Figure 2 that can be seen in a
//! node's state, and the rules of membership changes and client sessions.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use raft_mutants::node::{DiskRecord, MutantNode, NodeConfig, NodeOutput, PeerMessage};
use raft_mutants::subject::{
    Answer, Change, ClientId, Command, Entry, Index, Input, Membership, NodeId, NodeSet,
    Observation, Payload, Role, Slot, Term, Time,
};

use crate::common::{Order, Plan};

/// The result of a check. An error holds the name of the property that was violated.
pub type Verdict = Result<(), &'static str>;
/// A node's current term, and the candidate that it has voted for in that term.
type Ballot = (Term, Option<NodeId>);

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Properties {
    all: NodeSet,
    first_voters: NodeSet,
    nodes: Vec<Mirror>,
    leaders: BTreeMap<Term, NodeId>,
    /// Every vote that has been cast, as (term, candidate, voter).
    votes: BTreeSet<(Term, NodeId, NodeId)>,
    /// Every entry that any log has held, with the term of the entry before it. This is for
    /// checking Log Matching.
    created: BTreeMap<(Index, Term), (Entry, Option<Term>)>,
    /// Each committed entry, and the term in which it was committed.
    committed: Vec<(Entry, Term)>,
    /// The hash of the state machine after each index, as first reported by any node.
    digests: BTreeMap<Index, u64>,
    executed: BTreeMap<(ClientId, u32), Index>,
    /// For each client, the sequence number of its latest command, and the index of the last
    /// command of any client that was committed when that command was invoked. A read must reflect
    /// the log at least up to that index.
    called: BTreeMap<ClientId, (u32, usize)>,
}

/// The checker's copy of one node's state. Its log always begins at index 1, even if the node has
/// compacted its own log.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
struct Mirror {
    leads: bool,
    ballot: Ballot,
    /// For each unfinished sync, oldest first, the node's term and vote and the length of its log
    /// when that sync began.
    syncing: VecDeque<(Ballot, usize)>,
    durable: Ballot,
    /// How many entries of the log are synced to disk.
    stored: usize,
    /// Whether the node has written anything since it started. Until it has, its whole log was
    /// recovered from disk, and so counts as synced.
    has_written: bool,
    log: Vec<Entry>,
    commit: usize,
    applied: usize,
}

impl Mirror {
    fn has_stored(&self, length: usize) -> bool {
        !self.has_written || self.stored >= length
    }
}

fn require(holds: bool, property: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(property) }
}

impl Order {
    pub fn input(self) -> Input<PeerMessage> {
        match self {
            Self::Add(node) => Input::Reconfigure(Change::Add(node)),
            Self::Remove(node) => Input::Reconfigure(Change::Remove(node)),
            Self::Reshape { voters, learners } => {
                Input::Reconfigure(Change::To { voters, learners })
            }
            Self::Transfer(node) => Input::Transfer(node),
        }
    }
}

/// Starts a node from its disk.
///
/// If `corrupts` is true, the node is first offered a copy of the disk whose first record is
/// damaged, as after a bad read. A correct node refuses that copy, and is then started from the
/// intact disk. A node that accepts the copy runs on with whatever it recovered.
pub fn start(
    config: &NodeConfig,
    id: NodeId,
    disk: Vec<Slot<DiskRecord>>,
    corrupts: bool,
    now: Time,
) -> Result<(MutantNode, Vec<NodeOutput>), String> {
    let damaged = [Slot::Torn].into_iter().chain(disk.iter().skip(1).cloned());
    let fooled = corrupts.then(|| MutantNode::start(config, id, damaged, now).ok()).flatten();
    fooled.map_or_else(|| MutantNode::start(config, id, disk, now), Ok)
}

impl Properties {
    pub fn new(plan: &Plan) -> Self {
        Self {
            all: plan.all(),
            first_voters: plan.config.voters,
            nodes: vec![Mirror::default(); plan.nodes.into()],
            ..Self::default()
        }
    }

    /// The leader of the latest term that has had one.
    pub fn leader(&self) -> Option<NodeId> {
        self.leaders.values().next_back().copied()
    }

    /// The nodes that have a sync in progress, and so could lose writes if they crashed now.
    #[allow(dead_code, reason = "stateright tries a crash at every step")]
    pub fn syncing(&self) -> NodeSet {
        self.all.filter(|id| !self.nodes[usize::from(id.0)].syncing.is_empty())
    }

    /// Notes that a client has invoked a command, and how much of the log was committed at that
    /// moment.
    pub fn invoked(&mut self, command: &Command) {
        let last = self
            .committed
            .iter()
            .rposition(|(entry, _)| matches!(entry.payload, Payload::Command(_)));
        self.called.insert(command.client, (command.sequence, last.map_or(0, |place| place + 1)));
    }

    /// Notes that a node has started or restarted, and forgets its volatile state. Call this before
    /// passing the outputs of that start to `see`.
    pub fn started(&mut self, id: NodeId) {
        let node = &mut self.nodes[usize::from(id.0)];
        *node = Mirror { ballot: node.durable, durable: node.durable, ..Mirror::default() };
    }

    pub fn synced(&mut self, id: NodeId) {
        let node = &mut self.nodes[usize::from(id.0)];
        let (ballot, length) = node.syncing.pop_front().expect("a sync was asked for");
        (node.durable, node.stored) = (ballot, length.max(node.stored));
    }

    pub fn see(&mut self, id: NodeId, output: &NodeOutput) -> Verdict {
        let node = &mut self.nodes[usize::from(id.0)];
        if *output == NodeOutput::Sync {
            node.syncing.push_back((node.ballot, node.log.len()));
        }
        if !node.has_written {
            node.stored = node.log.len();
            node.has_written = matches!(output, NodeOutput::Write { .. });
        }
        if let NodeOutput::Answer { client, sequence, answer: Answer::Read(_) } = *output
            && let Some(&(_, committed)) =
                self.called.get(&client).filter(|(latest, _)| *latest == sequence)
        {
            require(node.applied >= committed, "a read sees every earlier commit")?;
        }
        let &NodeOutput::Observed(observation) = output else { return Ok(()) };
        match observation {
            Observation::State { role, term, vote } => self.on_state(id, role, (term, vote)),
            Observation::Appended(index, entry) => self.on_appended(id, index, entry),
            Observation::Truncated(from) => {
                node.log.truncate(from.previous().0 as usize);
                let lengths = node.syncing.iter_mut().map(|(_, length)| length);
                for length in lengths.chain([&mut node.stored]) {
                    *length = node.log.len().min(*length);
                }
                require(!node.leads, "Leader Append-Only")?;
                require(node.log.len() >= node.commit, "a committed entry stays")
            }
            Observation::Committed(index) => self.on_committed(id, index.0 as usize),
            Observation::Applied { index, entry, executed, digest } => {
                node.applied = index.0 as usize;
                require(index.0 as usize <= node.commit, "only committed entries are applied")?;
                require(self.committed[index.0 as usize - 1].0 == entry, "State Machine Safety")?;
                if let (Payload::Command(command), Some(_)) = (entry.payload, executed) {
                    let first = self.executed.entry((command.client, command.sequence));
                    require(*first.or_insert(index) == index, "a command is executed once")?;
                }
                require(*self.digests.entry(index).or_insert(digest) == digest, "replicas agree")
            }
            Observation::Restored { index, digest, .. } => {
                require(self.digests.get(&index) == Some(&digest), "a snapshot holds the state")?;
                node.applied = index.0 as usize;
                let covered = self.committed[..index.0 as usize].iter().map(|&(entry, _)| entry);
                node.log.splice(..node.log.len().min(index.0 as usize), covered);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn on_state(&mut self, id: NodeId, role: Role, (term, vote): Ballot) -> Verdict {
        let node = &mut self.nodes[usize::from(id.0)];
        let (term_before, vote_before) = std::mem::replace(&mut node.ballot, (term, vote));
        node.leads = role == Role::Leader;
        require(term >= term_before, "a term never falls")?;
        require(
            term > term_before || vote_before.is_none() || vote == vote_before,
            "a vote stands",
        )?;
        self.votes.extend(vote.map(|candidate| (term, candidate, id)));
        if !node.leads {
            return require(
                role != Role::Candidate || self.may_be_a_voter(id),
                "only voters stand",
            );
        }
        require(*self.leaders.entry(term).or_insert(id) == id, "Election Safety")?;
        for (place, &(entry, when)) in self.committed.iter().enumerate() {
            require(when > term || node.log.get(place) == Some(&entry), "Leader Completeness")?;
        }
        let voters = self.all.filter(|voter| self.votes.contains(&(term, id, voter)));
        require(self.configuration(id).1.has_quorum(voters), "a quorum elects a leader")
    }

    fn on_appended(&mut self, id: NodeId, index: Index, entry: Entry) -> Verdict {
        let node = &self.nodes[usize::from(id.0)];
        if node.leads && entry.payload.membership().is_some() {
            require(self.configuration(id).0 <= node.commit, "one membership change at a time")?;
        }
        let log = &mut self.nodes[usize::from(id.0)].log;
        require(log.len() == index.previous().0 as usize, "a log has no gaps")?;
        let link = (entry, log.last().map(|previous| previous.term));
        log.push(entry);
        require(*self.created.entry((index, entry.term)).or_insert(link) == link, "Log Matching")
    }

    fn on_committed(&mut self, id: NodeId, commit: usize) -> Verdict {
        require(
            !self.nodes[usize::from(id.0)].leads || self.may_be_a_voter(id),
            "only voters lead",
        )?;
        let node = &mut self.nodes[usize::from(id.0)];
        let before = std::mem::replace(&mut node.commit, commit);
        require(before <= commit, "a commit index never falls")?;
        require(commit <= node.log.len(), "a commit index is within the log")?;
        for (place, &entry) in node.log.iter().enumerate().take(commit).skip(before) {
            match self.committed.get(place) {
                Some(&(first, _)) => require(first == entry, "State Machine Safety")?,
                None => self.committed.push((entry, node.ballot.0)),
            }
        }
        let Some(&last) = node.log[..commit].last().filter(|_| node.leads) else { return Ok(()) };
        let log = |other: NodeId| &self.nodes[usize::from(other.0)].log;
        let holders = self.all.filter(|other| log(other).get(commit - 1) == Some(&last));
        let synced = holders.filter(|other| self.nodes[usize::from(other.0)].has_stored(commit));
        require(
            self.configuration(id).1.has_quorum(synced),
            "a quorum has synced what is committed",
        )?;
        let is_behind = |other| {
            log(other).last().is_none_or(|end| (end.term, log(other).len()) < (last.term, commit))
        };
        require((self.all - holders).iter().all(is_behind), "a log as recent holds it too")
    }

    fn may_be_a_voter(&self, id: NodeId) -> bool {
        let (index, members) = self.configuration(id);
        members.electors().contains(id) || index > self.nodes[usize::from(id.0)].commit
    }

    /// The latest configuration in a node's log, and the index of its entry. If the log has none,
    /// this is the initial configuration, with index 0.
    fn configuration(&self, id: NodeId) -> (usize, Membership) {
        let mut log = self.nodes[usize::from(id.0)].log.iter().enumerate().rev();
        log.find_map(|(place, entry)| Some((place + 1, entry.payload.membership()?)))
            .unwrap_or((0, Membership::of(self.first_voters)))
    }
}
