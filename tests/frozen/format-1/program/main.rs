//! An outside program written against the first release. It uses every public item of that
//! release, so it stops compiling if one is removed or changed. Never edit it.
//!
//! With `SOLO_AS_COMMAND` set, it is the subject's command line. Otherwise it tests itself.

#![allow(clippy::all, deprecated)]

use std::collections::VecDeque;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::process::{Command as Process, ExitCode};

use raft_mutants::kv::{Applied, Store};
use raft_mutants::subject::{
    About, Answer, Change, ClientId, Command, ConfigRule, Entry, Held, Index, Input, Io, Key, Knob,
    NodeId, NodeSet, Observation, Operation, Payload, Promise, RaftOptions, Random, ReadPath, Role,
    Setup, Slot, Subject, Term, Time, Value, Variant,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A cluster of one, which elects itself at each start.
struct Solo {
    term: Term,
    log: Vec<Entry>,
    applied: usize,
    syncing: VecDeque<usize>,
    store: Store,
    forgetful: bool,
}

impl Solo {
    fn append(&mut self, payload: Payload, io: &mut Io<Self>) {
        let entry = Entry { term: self.term, payload };
        self.log.push(entry);
        io.observe(Observation::Appended(Index(self.log.len() as u32), entry));
        io.replace(self.log.clone());
        io.sync();
        self.syncing.push_back(self.log.len());
    }

    fn commit(&mut self, length: usize, io: &mut Io<Self>) {
        io.observe(Observation::Committed(Index(length as u32)));
        for &entry in &self.log[self.applied..length] {
            self.applied += 1;
            let mut executed = None;
            if let Payload::Command(command) = entry.payload {
                if self.forgetful {
                    self.store = self.store.without_sessions();
                }
                let applied = self.store.apply(&command);
                executed = applied.executed();
                applied.answer().into_iter().for_each(|answer| io.answer(&command, answer));
            }
            let (index, digest) = (Index(self.applied as u32), self.store.digest());
            io.observe(Observation::Applied { index, entry, executed, digest });
        }
    }
}

impl Subject for Solo {
    type Message = ();
    type Record = Vec<Entry>;

    fn about() -> About {
        About::new("solo", ConfigRule::OnAppend)
            .option("unused", true)
            .variant(Variant::new("forgetful", "Client sessions are dropped."))
    }

    fn boot(
        setup: &Setup<'_>,
        disk: &[Slot<Vec<Entry>>],
        _: Time,
        io: &mut Io<Self>,
    ) -> Result<Self, String> {
        assert!(setup.option("unused") && setup.first_members.contains(setup.id));
        let whole = disk.iter().rev().find_map(|slot| match slot {
            Slot::Whole(log) => Some(log.clone()),
            Slot::Torn | Slot::Lost => None,
            _ => None,
        });
        let log = whole.unwrap_or_default();
        let term = log.last().map_or(Term(1), |entry| entry.term.next());
        io.observe(Observation::State { role: Role::Follower, term, vote: None });
        for (index, &entry) in (1..).zip(&log) {
            io.observe(Observation::Appended(Index(index), entry));
        }
        let forgetful = setup.variant == Some("forgetful");
        Ok(Self { term, log, applied: 0, syncing: [].into(), store: Store::default(), forgetful })
    }

    fn step(&mut self, input: Input<()>, _: Time, io: &mut Io<Self>) {
        match input {
            Input::Timer => {
                io.observe(Observation::State { role: Role::Leader, term: self.term, vote: None });
                self.append(Payload::Noop, io);
            }
            Input::Request(command) if self.applied > 0 => {
                self.append(Payload::Command(command), io)
            }
            Input::Request(command) => io.redirect(&command, None),
            Input::Synced => {
                let length = self.syncing.pop_front().expect("a sync was under way");
                self.commit(length, io);
            }
            Input::Message(NodeId(_), ()) | Input::Reconfigure(_) => {}
            _ => panic!("an input that this subject never declared"),
        }
    }

    fn deadline(&self) -> Time {
        let elected = self.log.last().is_some_and(|entry| entry.term == self.term);
        if elected { Time::NEVER } else { Time(0) }
    }

    fn promise(_: &()) -> Promise {
        Promise::None
    }

    fn contents(log: &Vec<Entry>, visit: impl FnMut(Held)) {
        (1..).zip(log).map(|(index, entry)| Held::Entry(Index(index), entry.term)).for_each(visit);
    }
}

macro_rules! implement {
    ($bounds:tt: $($type:ty),*) => { $(implement!(@one $type, $bounds);)* };
    (@one $type:ty, ($($bounds:tt)*)) => {{
        fn check<T: $($bounds)* + Send + Sync + Unpin>() {}
        check::<$type>();
    }};
}

fn traits_and_signatures() {
    implement!((Copy + Debug + Eq): Answer, Applied, Change, ClientId, Command, ConfigRule, Entry);
    implement!((Copy + Debug + Eq): Held, Key, Knob, Observation, Operation, Payload, Promise);
    implement!((Copy + Debug + Eq): NodeSet, ReadPath, Role, Value);
    implement!((Copy + Debug + Ord + Display): Index, NodeId, Term, Time);
    implement!((Copy + Debug + PartialEq): RaftOptions);
    implement!((Clone + Debug): About, Random, Store, Variant);
    implement!((Debug + Eq): Slot<u8>);
    implement!((Debug): Input<u8>);
    implement!((Hash): Term, Value);
    implement!((Default): Index, NodeSet, Store, Term, Time, Value);
    implement!((Display): Command, Entry, NodeSet, Operation, Payload, ReadPath);
    implement!((Serialize + DeserializeOwned): Answer, ClientId, Command, Key, NodeId, NodeSet);
    implement!((Serialize + DeserializeOwned): Operation, RaftOptions, ReadPath, Store, Time, Value);
    implement!((Sized): Io<Solo>, Setup<'static>);

    let _: fn(&mut Io<Solo>, NodeId, ()) = Io::send;
    let _: fn(&mut Io<Solo>, Vec<Entry>) = Io::write;
    let _: fn(&mut Random, [u32; 2]) -> u32 = Random::between;
    let _: fn() -> ExitCode = raft_mutants::main_of_binary;
    let _ = |setup: &Setup<'_>| -> (Random, [u32; 2], [u32; 3], [bool; 4], ReadPath) {
        let raft: RaftOptions = setup.raft;
        (
            setup.random.clone(),
            raft.election_ms,
            [raft.heartbeat_ms, raft.max_batch, raft.snapshot_every],
            [raft.pre_vote, raft.stickiness, raft.check_quorum, raft.noop],
            raft.reads,
        )
    };
    let _ = |operation: Operation, answer: Answer| {
        let (Operation::Get | Operation::Put | Operation::Cas | Operation::Append) = operation;
        let (Answer::Read(Value(_)) | Answer::Replaced(Value(_)) | Answer::Swapped(_)) = answer;
    };
}

fn values() {
    let (a, b, term, index) = (NodeId(0), NodeId::try_from(1_u8).unwrap(), Term(1), Index(2));
    let _ = About::new("name", ConfigRule::OnApply)
        .knobs(&[Knob::MaxBatch, Knob::SnapshotEvery, Knob::Reads])
        .knobs(&[Knob::PreVote, Knob::Stickiness, Knob::CheckQuorum])
        .leases()
        .variant(Variant::new("a", "b").suite("c").fact("d", "e").feature("f", true).witness("g"));
    let _ = [ReadPath::Log, ReadPath::ReadIndex, ReadPath::Lease];
    let _ = [Promise::Term(term), Promise::Vote(term, a), Promise::Ack(term, index)];
    let _ = [Held::Ballot(term, Some(a)), Held::Cut(index), Held::Snapshot(index)];
    let _ = [
        Observation::State { role: Role::Candidate, term, vote: Some(a) },
        Observation::Truncated(index),
        Observation::Compacted(index),
        Observation::Restored { index, term, digest: 0_u64 },
        Observation::Lease(Time(1)),
    ];

    let both: NodeSet = [a, b].into_iter().collect();
    assert_eq!(Change::Add(b).applied_to(NodeSet::EMPTY.with(a)), both);
    assert_eq!(Change::Remove(b).applied_to(both), both.without(b));
    assert_eq!((both.len(), both.majority(), both.bits(), both.is_empty()), (2, 2, 3_u64, false));
    assert!(both.has_quorum(both) && !both.has_quorum(both.filter(|node| node == a)));
    assert_eq!((both | both) & both, both - NodeSet::EMPTY);
    assert_eq!(Vec::from(NodeSet::from(vec![b, a])), both.iter().clone().collect::<Vec<_>>());
    assert_eq!(Payload::Config(both).to_string(), "config {n0 n1}");
    assert_eq!((index.next(), index.previous()), (Index(3), Index(1)));
    assert_eq!((Time(5) + 2_u32).since(Time(3)), 4_u32);
    assert_eq!([Operation::Get, Operation::Put, Operation::Cas].map(|op| op as u8), [0, 1, 2]);

    let append = |sequence: u32| Command {
        sequence,
        value: Value(7),
        expected: Value::ABSENT,
        client: ClientId(0_u8),
        key: Key(0_u8),
        operation: Operation::Append,
    };
    let (mut store, first) = (Store::default(), Answer::Replaced(Value::ABSENT));
    assert_eq!(store.apply(&append(2)), Applied::Executed(first));
    assert_eq!(store.apply(&append(2)), Applied::Repeated(first));
    assert_eq!(store.apply(&append(1)), Applied::Outdated);
    assert_eq!(store.execute(&append(2)), Answer::Replaced(Value(7)));
    assert_eq!(Store::restore(&store).read(Key(0)), Value(7).appended(Value(7)));
    assert_eq!(Store::restore(&store).digest(), store.digest());
}

fn main() -> ExitCode {
    if std::env::var_os("SOLO_AS_COMMAND").is_some() {
        return raft_mutants::main::<Solo>();
    }
    traits_and_signatures();
    values();
    raft_mutants::assert_clean::<Solo>(&["--set", "nodes=1", "--seeds", "20"]);

    let repro = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen/format-1/program/repro.json");
    let commands: [(&[&str], i32, &str); 4] = [
        (&["matrix", "--set", "nodes=1", "--seeds", "20"], 0, "forgetful"),
        (&["self-check", "--set", "nodes=1", "--seeds", "2"], 0, "Deterministic"),
        (&["replay", repro], 0, "with the recorded digest"),
        (&["replay", repro, "--bug", "none"], 1, "No check fired"),
    ];
    for (arguments, code, expected) in commands {
        let mut process = Process::new(std::env::current_exe().unwrap());
        let output = process.args(arguments).env("SOLO_AS_COMMAND", "1").output().unwrap();
        let passed = output.status.code() == Some(code)
            && String::from_utf8_lossy(&output.stdout).contains(expected);
        assert!(passed, "{arguments:?} gave {output:?}");
    }
    ExitCode::SUCCESS
}
