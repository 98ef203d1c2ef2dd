//! Code shared by the three rival testers, which raft-mutants is compared with: a black-box tester,
//! and testers built on stateright and turmoil. It has their CPU budget, their random cluster
//! settings, their client commands, and the specification of the key-value store.
//!
//! No rival knows which planted bug is switched on. Each run chooses its own random settings, as in
//! swarm testing.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use cpu_time::ProcessTime;
use fastrand::Rng;
use raft_mutants::node::NodeConfig;
use raft_mutants::subject::{
    Answer, ClientId, Command, Key, NodeId, NodeSet, Operation, ReadPath, Value,
};
use serde::{Deserialize, Serialize};

#[derive(Args)]
pub struct Budget {
    /// Start no run once this much CPU time is spent
    #[arg(long = "for", value_name = "DURATION", default_value = "10s", value_parser = humantime::parse_duration)]
    pub cpu: Duration,
    /// Stop after this many runs
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    #[arg(skip)]
    pub has_children: bool,
}

/// How much work was done by a run that found no violation.
#[derive(Default)]
pub struct Work {
    /// How many client operations were answered and checked.
    pub operations: usize,
    /// The CPU time of the run's child processes.
    pub children: Duration,
}

/// The randomly chosen size and settings of the cluster in one run.
#[derive(Clone)]
pub struct Plan {
    pub config: NodeConfig,
    pub nodes: u8,
    /// Whether the run has a simulated operator, who requests membership changes and leadership
    /// transfers.
    pub has_operator: bool,
    /// The node, if any, whose first disk record is made to look corrupt when it restarts. This
    /// happens only once a later record proves that the first was synced. Without that proof, the
    /// node could not tell corruption from a write that a crash left incomplete.
    #[allow(dead_code, reason = "the black-box tester leaves files alone")]
    pub corrupted: Option<NodeId>,
}

/// A membership change or a leadership transfer that the simulated operator requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Order {
    Add(NodeId),
    Remove(NodeId),
    Reshape { voters: NodeSet, learners: NodeSet },
    Transfer(NodeId),
}

impl Budget {
    /// Calls `run` with new random settings until it finds a violation (exit code 1), or until the
    /// budget of CPU time or runs is spent (exit code 0).
    pub fn spend(&self, mut run: impl FnMut(Plan, &mut Rng) -> Result<Work, String>) -> ExitCode {
        let config = NodeConfig::from_env(3).unwrap_or_else(|error| panic!("{error}"));
        let mut random = Rng::with_seed(config.seed);
        let (mut runs, mut total) = (0, Work::default());
        let began = ProcessTime::now();
        while Some(runs) != self.runs && began.elapsed() + total.children < self.cpu {
            runs += 1;
            match run(Plan::draw(&config, &mut random), &mut random.fork()) {
                Ok(work) => {
                    total.operations += work.operations;
                    total.children += work.children;
                }
                Err(violation) => {
                    let spent = began.elapsed();
                    println!("Run {runs}: {violation}");
                    // `raft-mutants grade` reads this line. A failed run does not report the CPU
                    // time of its child processes, so a tester that has any omits the line, and
                    // `grade` measures the time itself.
                    if !self.has_children {
                        println!("CPU seconds of search: {:.6}", spent.as_secs_f64());
                    }
                    return ExitCode::FAILURE;
                }
            }
        }
        println!("No violation in {runs} runs, with {} operations judged.", total.operations);
        ExitCode::SUCCESS
    }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Plan {
    fn draw(usual: &NodeConfig, random: &mut Rng) -> Self {
        let (nodes, has_operator) = (pick(random, &[3, 3, 4, 5]), random.u8(..3) == 0);
        let mut config = usual.clone();
        config.seed = random.u64(..);
        config.voters = (0..if has_operator { 3 } else { nodes }).map(NodeId).collect();
        let raft = &mut config.raft;
        raft.max_batch = pick(random, &[1, 2, 8]);
        raft.snapshot_every = pick(random, &[0, 2, 4, 16]);
        raft.reads = pick(random, &[ReadPath::Log, ReadPath::ReadIndex, ReadPath::Lease]);
        raft.window = pick(random, &[0, 0, 4]);
        raft.apply_ms = pick(random, &[0, 0, 0, 20]);
        raft.noop = random.u8(..4) > 0;
        raft.chunks = pick(random, &[0, 3]);
        raft.pre_vote = random.bool();
        raft.check_quorum = random.bool();
        raft.follower_reads = random.bool();
        // Stickiness makes a node ignore RequestVote while it hears from a leader. Lease reads are
        // unsafe without it, and servers that the operator has removed could disrupt the cluster.
        raft.stickiness = random.bool() || raft.reads == ReadPath::Lease || has_operator;
        raft.corruption = random.u8(..4) == 0;
        let corrupted = raft.corruption.then(|| NodeId(random.u8(..3)));
        Self { config, nodes, has_operator, corrupted }
    }

    pub fn all(&self) -> NodeSet {
        (0..self.nodes).map(NodeId).collect()
    }

    pub fn any_node(&self, random: &mut Rng) -> NodeId {
        NodeId(random.u8(..self.nodes))
    }

    pub fn some_nodes(&self, random: &mut Rng) -> NodeSet {
        self.all().filter(|_| random.bool())
    }

    pub fn any_order(&self, random: &mut Rng) -> Order {
        let node = self.any_node(random);
        match random.u8(..8) {
            0..3 => Order::Add(node),
            3..6 => Order::Remove(node),
            6 => Order::Transfer(node),
            _ => {
                let voters = self.some_nodes(random).with(node);
                Order::Reshape { voters, learners: self.some_nodes(random) - voters }
            }
        }
    }
}

/// Builds a client's next command. The value that it writes is unique to this client and sequence
/// number. A compare-and-swap expects the value `seen`.
pub fn command(client: u8, sequence: u32, key: u8, operation: Operation, seen: Value) -> Command {
    let value = Value(sequence * 16 + u32::from(client));
    Command { client: ClientId(client), sequence, key: Key(key), operation, value, expected: seen }
}

/// The sequential specification of one key. Returns the key's value after `command` is applied to
/// the value `held`, or `None` if the command could not have given `answer`. An `answer` of `None`
/// fits every outcome, and the answers of puts and appends are not checked.
pub fn effect(held: Value, command: &Command, answer: Option<Answer>) -> Option<Value> {
    let swaps = held == command.expected;
    let (after, fits) = match command.operation {
        Operation::Get => (held, answer == Some(Answer::Read(held))),
        Operation::Put => (command.value, true),
        Operation::Append => (held.appended(command.value), true),
        Operation::Cas if swaps => (command.value, answer == Some(Answer::Swapped(true))),
        Operation::Cas => (held, answer == Some(Answer::Swapped(false))),
    };
    (fits || answer.is_none()).then_some(after)
}

/// The value that a client believes the key to hold after it gets this answer, or `None` if the
/// answer tells it nothing. The client's next compare-and-swap expects that value.
pub fn learnt(command: &Command, answer: Answer) -> Option<Value> {
    match answer {
        Answer::Read(value) => Some(value),
        Answer::Replaced(_) | Answer::Swapped(true) => Some(command.value),
        Answer::Swapped(false) => None,
    }
}
