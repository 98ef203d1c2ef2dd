//! One `mutate` command, from the build to the scorecard. It sets up the two judges for `pipeline`, and
//! keeps whatever has been judged when the time of `--for` is up.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use engine::meter::Meter;
use engine::run::Choices;
use engine::sweep::{Seeds, Shard};

use super::accepted::Accepted;
use super::journal::{Entry, Journal};
use super::mutant::Site;
use super::named::ListedBug;
use super::pipeline::{Pipeline, program_path};
use super::program::Program;
use super::shell::TimeIsUp;
use super::simulation::{Launcher, MAX_RUNS, Simulator};
use super::suite::Suite;
use super::verdict::{Goal, MutantVerdict, Record, Scorecard, Simulation};
use super::workshop::Workshop;
use crate::MutateFlags;
use crate::worker::RunSummary;

pub(super) struct Session<'s> {
    flags: &'s MutateFlags,
    workshop: &'s Workshop<'s>,
    sites: &'s [Site<'s>],
    out: &'s Path,
    journal: Journal,
    mutants: Vec<(Site<'s>, Record)>,
    /// The unmutated runs in the journal, until the simulator takes them over.
    earlier_runs: Vec<RunSummary>,
    simulator: Option<Simulator>,
}

impl MutateFlags {
    fn goal(&self) -> Goal {
        match (&self.bugs, &self.test) {
            (Some(_), _) => Goal::Rates,
            (None, Some(_)) => Goal::Gaps,
            (None, None) => Goal::FirstCatch,
        }
    }

    fn choices(&self) -> Choices {
        let mut choices = self.setting.clone().choices(&[], "mixed");
        if self.goal() != Goal::FirstCatch && choices.oracles == "all" {
            // A conformance check shows that a Raft has changed, but not that it does harm.
            choices.oracles = "invariants".to_owned();
        }
        choices
    }

    fn seeds(&self) -> Seeds {
        let last = match self.goal() {
            _ if self.time.is_some() => MAX_RUNS.into(),
            Goal::FirstCatch => 1000,
            Goal::Gaps | Goal::Rates => 100,
        };
        self.seeds.unwrap_or(Seeds { first: 1, last })
    }

    /// A hash of the flags that affect the build.
    fn build_settings(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.bin, &self.example, &self.features, self.all_features, self.no_default_features)
            .hash(&mut hasher);
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        hasher.finish()
    }

    /// A hash of all that the results depend on, but not of how many of them are wanted.
    fn fingerprint(&self, workshop: &Workshop<'_>, sites: &[Site<'_>], out: &Path) -> Result<u64> {
        let (mut hasher, choices) = (DefaultHasher::new(), self.choices());
        // The command's own output is often sent to such a file in the project.
        workshop
            .bench
            .tree
            .hash(&mut hasher, |extension| !["log", "out", "err"].contains(&extension));
        sites.iter().for_each(|site| {
            (&site.mutant.id, &site.mutant.bytes, &site.mutant.replacement).hash(&mut hasher)
        });
        (self.build_settings(), &workshop.subject, &self.test, self.seeds().first, out)
            .hash(&mut hasher);
        (serde_json::to_string(&choices)?, self.memory_mb, self.timeout_seconds).hash(&mut hasher);
        std::env::current_exe()?.metadata()?.len().hash(&mut hasher);
        // Any of these words may name a file outside the project, such as a script or a world.
        let words = self.test.iter().flat_map(|command| shlex::split(command)).flatten();
        for word in words.chain(choices.worlds).chain([choices.nemesis]) {
            Path::new(&word).is_file().then(|| std::fs::read(word).ok()).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }
}

impl<'s> Session<'s> {
    pub(super) fn open(
        flags: &'s MutateFlags,
        workshop: &'s Workshop<'s>,
        sites: &'s [Site<'s>],
        chosen: &[Site<'s>],
        out: &'s Path,
    ) -> Result<Self> {
        let (journal, mut earlier) = Journal::open(out, flags.fingerprint(workshop, sites, out)?)?;
        let mutants = chosen
            .iter()
            .map(|&site| (site, earlier.records.remove(&site.mutant.id).unwrap_or_default()));
        let mutants = mutants.collect();
        Ok(Self {
            flags,
            workshop,
            sites,
            out,
            journal,
            mutants,
            earlier_runs: earlier.unmutated,
            simulator: None,
        })
    }

    pub(super) fn judge(
        mut self,
        accepted: Accepted,
        named_bugs: Vec<ListedBug>,
    ) -> Result<(Scorecard<'s>, Journal)> {
        let is_cut_short = match self.work() {
            Ok(()) => false,
            Err(error) if error.is::<TimeIsUp>() => true,
            Err(error) => return Err(error),
        };
        let (flags, goal, home) = (self.flags, self.flags.goal(), &self.workshop.bench.home);
        let most_runs =
            self.mutants.iter().map(|(_, record)| record.hunted_runs).max().unwrap_or(0);
        let simulation = self.simulator.map(|Simulator { plan, unmutated, .. }| {
            let (first, count) =
                (flags.seeds().first, u64::from(most_runs) / plan.world_names.len() as u64);
            Simulation { seeds: Seeds { first, last: first + count.max(1) - 1 }, plan, unmutated }
        });
        let verdict = |(site, record)| MutantVerdict::new(site, record, goal, simulation.is_some());
        let card = Scorecard {
            goal,
            language: self.workshop.language.name(),
            title: match &simulation {
                Some(simulation) => simulation.plan.subject.clone(),
                None => home.file_name().unwrap_or_default().display().to_string(),
            },
            test_command: flags.test.as_deref(),
            verdicts: self.mutants.into_iter().map(verdict).collect(),
            simulation,
            is_cut_short,
            shard: flags.shard,
            home: home.clone(),
            sites: self.sites,
            named_bugs,
            accepted,
        };
        Ok((card, self.journal))
    }

    fn work(&mut self) -> Result<()> {
        let goal = self.flags.goal();
        let switches = if goal == Goal::Rates { 0 } else { self.sites.len() };
        if let Some(program) = self.build()? {
            self.start_simulator(&program, switches)?;
        }
        let suite = self
            .flags
            .test
            .as_deref()
            .map(|command| Suite::new(command, self.workshop, switches))
            .transpose()?;
        if goal == Goal::Rates {
            self.plant_each_bug(suite.as_ref())?;
        }
        let (out, journal) = (self.out, &self.journal);
        let seeds = self.flags.seeds().count(Shard::WHOLE).min(MAX_RUNS.into()) as u32;
        let simulator = self.simulator.as_mut();
        let result = Pipeline { goal, out, journal, suite: suite.as_ref(), simulator }
            .judge(&mut self.mutants, seeds);
        if let Some(cpu) = suite.map(|suite| suite.cpu_for_mutants().as_secs_f64()) {
            engine::warn(&format!("Running the tests on the mutants took {cpu:.2} CPU seconds."));
        }
        result
    }

    /// Builds the copy with every switch in it or, for named bugs, with no change.
    fn build(&mut self) -> Result<Option<Program>> {
        if self.flags.goal() == Goal::Rates {
            return self.workshop.build_with_bug(None);
        }
        let (program, mut rejections) =
            self.workshop.build_with_switches(self.sites, self.flags.build_settings())?;
        for (site, record) in &mut self.mutants {
            record.rejection = rejections.remove(&site.switch);
        }
        Ok(program)
    }

    fn start_simulator(&mut self, program: &Program, switches: usize) -> Result<()> {
        let (flags, path) = (self.flags, program_path(self.out, (switches == 0).then_some("none")));
        program.install(&path)?;
        let launcher = Launcher {
            choices: flags.choices(),
            first_seed: flags.seeds().first,
            memory_mb: flags.memory_mb,
            timeout: Duration::from_secs(flags.timeout_seconds),
            runs_at_once: None,
        };
        let simulator =
            Simulator::new(launcher, path, switches, std::mem::take(&mut self.earlier_runs))?;
        let runs = flags.seeds.map_or(0, |seeds| seeds.count(Shard::WHOLE))
            * simulator.plan.world_names.len() as u64;
        ensure!(
            runs <= MAX_RUNS.into(),
            "past the limit of a million runs for a mutant: lower --seeds"
        );
        self.simulator = Some(simulator);
        Ok(())
    }

    /// Builds and tests one named bug after another, since they share one copy of the project.
    fn plant_each_bug(&mut self, suite: Option<&Suite<'_>>) -> Result<()> {
        let (meter, count) = (Meter::open_ended(), self.mutants.len());
        for (number, (site, record)) in (1..).zip(&mut self.mutants) {
            let name = &site.mutant.id;
            meter.describe(format!("planting bug {number} of {count}, {name}"));
            if let Some(program) = self.workshop.build_with_bug(Some(*site))? {
                program.install(&program_path(self.out, Some(name)))?;
            }
            if let Some(suite) = suite.filter(|_| record.tests.is_none()) {
                record.tests = Some(suite.judge(*site)?);
                self.journal.add(&Entry::Mutant(name.clone(), Box::new(record.clone())))?;
            }
        }
        if let Some(suite) = suite {
            self.workshop.build_with_bug(None)?;
            self.journal.forget_if_fails(suite.ensure_still_passing())?;
        }
        Ok(())
    }
}
