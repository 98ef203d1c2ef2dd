//! Tests that the checks accept Rafts that are correct but designed differently from ours, such as
//! one whose log begins at index 0. Each design is also run with a small mistake, which the checks
//! must catch. All these Rafts are clusters of one node.

use engine::run::{Choices, Harness, Settings};
use simulator::oracle::{Check, CheckSet};

use super::{in_world, runs};
use crate::storage::*;

/// A Raft for a cluster of one node. Its options select a legal design. It can also be run with one
/// of three planted bugs, whose name is then in `mistake`.
struct Solo {
    disk: Disk<()>,
    applied: Index,
    keeps_log: bool,
    mistake: String,
}

impl Solo {
    fn store(&mut self, write: Write<()>, io: &mut Io<Self>) {
        self.disk.write(write.clone());
        io.write([write]);
        if self.mistake != "never-syncs" {
            io.sync();
        }
    }

    fn compact(&mut self, io: &mut Io<Self>) {
        let snapshot = Snapshot::new(self.applied, self.disk.term, ());
        let trim = Write::Trim(Index(self.applied.0 - 3));
        if self.mistake == "trims-first" {
            self.store(trim.clone(), io);
        }
        self.store(Write::Snapshot(snapshot.keeping_log()), io);
        self.store(trim, io);
    }
}

impl Raft for Solo {
    type Message = ();
    type Data = ();

    fn about() -> About {
        let about = About::new("solo", ConfigRule::OnAppend).assumes(&[Assumption::BlockingSync]);
        let about = about.knobs(&[Knob::MaxBatch]).range(Knob::MaxBatch, 2..=3);
        let shapes = ["entry_0", "entry_1", "snapshot_5", "keeps_log"];
        let about = shapes.into_iter().fold(about, |about, shape| about.option(shape, false));
        ["never-syncs", "trims-first", "skips-entry-2"]
            .into_iter()
            .fold(about, |about, name| about.variant(Variant::new(name, "")))
    }

    fn boot(setup: &Setup<'_>, disk: Disk<()>, _: Time, io: &mut Io<Self>) -> Result<Self, String> {
        let (keeps_log, mistake) = (setup.option("keeps_log"), setup.variant.unwrap_or("").into());
        let mut solo = Self { applied: disk.base(), disk, keeps_log, mistake };
        let first =
            |index| Write::Entry(Index(index), Entry { term: Term(0), payload: Payload::Noop }, ());
        let snapshot = Write::Install(Snapshot::new(Index(5), Term(0), ()));
        for (shape, write) in
            [("entry_0", first(0)), ("entry_1", first(1)), ("snapshot_5", snapshot)]
        {
            if setup.option(shape) && solo.disk.last_index() == Index(0) {
                solo.store(write, io);
                solo.applied = solo.disk.base();
            }
        }
        solo.store(Write::Ballot(solo.disk.term.next(), Some(setup.id)), io);
        Ok(solo)
    }

    fn step(&mut self, input: Input<()>, _: Time, io: &mut Io<Self>) {
        let Input::Request(command) = input else { return };
        let entry = Entry { term: self.disk.term, payload: Payload::Command(command) };
        self.store(Write::Entry(self.disk.last_index().next(), entry, ()), io);
        for stored in self.disk.since(self.applied.next()) {
            if stored.index != Index(2) || self.mistake != "skips-entry-2" {
                io.apply(stored.index);
            }
        }
        self.applied = self.disk.last_index();
        io.answer(&command);
        if self.keeps_log && self.applied.0 >= self.disk.base().0 + 8 {
            self.compact(io);
        }
    }

    fn status(&self) -> Status {
        Status { role: Role::Leader, commit: self.applied, deadline: Time::NEVER }
    }
}

/// Simulates `Solo` 100 times with the option `shape` switched on, and returns the checks that
/// failed. Without a `mistake`, it also asserts that every run answered a client, and that the
/// harness found nothing wrong with the node's reports.
fn fired(shape: &str, mistake: Option<&str>, assume: &[&str]) -> CheckSet {
    let harness = Harness::of::<AtStorage<Solo>>();
    let set = vec!["nodes=1".into(), format!("options.{shape}=true")];
    let runs = runs(&harness, Choices { set, ..in_world("hostile", assume) }, mistake, 100);
    runs.flat_map(|run| {
        assert!(mistake.is_some() || (run.misreport.is_none() && run.history.answers() > 0));
        run.violations.into_iter().map(|violation| violation.check)
    })
    .collect()
}

#[test]
fn a_log_may_begin_at_0_or_with_what_every_node_is_born_with() {
    for shape in ["entry_0", "entry_1", "snapshot_5"] {
        assert_eq!(fired(shape, None, &[]), CheckSet::empty(), "{shape}");
        assert!(fired(shape, Some("never-syncs"), &[]).contains(Check::DurableCommit), "{shape}");
    }
    assert!(fired("entry_1", Some("skips-entry-2"), &[]).contains(Check::ApplyOrder));
}

#[test]
fn a_log_may_be_kept_behind_a_snapshot_but_not_trimmed_before_it() {
    assert_eq!(fired("keeps_log", None, &[]), CheckSet::empty());
    assert_ne!(fired("keeps_log", Some("trims-first"), &[]), CheckSet::empty());
}

#[test]
fn lifting_an_assumption_shows_what_relies_on_it() {
    assert!(fired("entry_1", None, &["-blocking_sync"]).contains(Check::DurableCommit));
    assert_eq!(fired("entry_1", Some("never-syncs"), &["process_crashes"]), CheckSet::empty());
}

#[test]
fn a_knob_stays_in_its_range_until_that_is_lifted() {
    let harness = Harness::of::<AtStorage<Solo>>();
    let largest = |assume: &[&str]| {
        let assume = assume.iter().map(|&word| word.into()).collect();
        let settings = Settings::new(&harness, Choices { assume, ..Choices::default() }).unwrap();
        (1..100).map(|seed| settings.trial(&settings.worlds[0], seed).world.raft.max_batch).max()
    };
    assert!(largest(&[]) == Some(3) && largest(&["-max_batch"]) > Some(3));
}
