//! Works out why the user's harness missed a planted bug (a survivor), and what it would need in
//! order to catch it. The bug's line may never have run, it may have changed nothing, or it may
//! have changed a node's behaviour without any check noticing.

use std::collections::BTreeSet;

use anyhow::Result;
use driver::interruption;
use engine::run::{Harness, Repro};
use engine::table::Table;
use rayon::prelude::*;
use serde::Serialize;

use super::trials::{Grading, Reach, Trials};

/// The most trials to repeat with twins, for each missed bug. A twin is a correct node that runs
/// beside a buggy node, to show whether the bug changed what that node did.
const TWIN_TRIALS: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Why {
    NeverRan,
    NeverMattered,
    NotNoticed,
    #[default]
    Unknown,
}

/// A row of `survivors.csv`.
#[derive(Default, Serialize)]
pub(super) struct Survivor {
    variant: String,
    why: Why,
    /// The Raft options that must be switched on for the bug's line to run.
    options: String,
    /// The kinds of fault in the bug's witness, which is a stored run that shows the bug. The next
    /// field is the check that fires in that run.
    faults: String,
    check: String,
}

impl Why {
    fn meaning(self) -> &'static str {
        match self {
            Self::NeverRan => {
                "the bug's line never ran. Switch on the options that it needs, and inject the faults listed"
            }
            Self::NeverMattered => {
                "the bug's line ran, but in the trials that were examined every node behaved like a correct one. Inject the faults listed. If none is listed, try more trials in which messages are delayed, lost and duplicated"
            }
            Self::NotNoticed => {
                "a node behaved differently from a correct one, but your harness passed. That does not show that any rule was broken, because the harm may need further faults. If your harness has a check like the last one in the row, inject the faults listed and run longer. Otherwise add such a check first"
            }
            Self::Unknown => {
                "no node was seen to start. The command must use `raft_mutants::node` or `serve`, and pass its environment on"
            }
        }
    }

    fn of(grading: &Grading<'_>, bug: &Trials) -> Result<Self> {
        let ran = bug.trials.iter().filter(|timing| timing.reach == Reach::Ran);
        for timing in ran.take(TWIN_TRIALS).take_while(|_| !interruption::is_requested()) {
            if grading.time(&bug.variant, timing.trial, true)?.reach == Reach::Mattered {
                return Ok(Self::NotNoticed);
            }
        }
        Ok(match bug.trials.iter().map(|timing| timing.reach).max() {
            Some(Reach::Started) => Self::NeverRan,
            Some(Reach::Ran) if !interruption::is_requested() => Self::NeverMattered,
            _ => Self::Unknown,
        })
    }
}

/// Explains each of `bugs` that no trial caught.
///
/// This may repeat trials with a correct twin beside each node, to see whether the bug changed any
/// behaviour. Twins slow a harness down, so they are left out of the timed trials.
pub(super) fn examine(
    harness: &Harness,
    grading: &Grading<'_>,
    bugs: &[Trials],
) -> Result<Vec<Survivor>> {
    let examine = |bug: &Trials| {
        let known = harness.describe(&bug.variant);
        let options =
            known.and_then(|known| known.facts.iter().find(|(label, _)| label == "Options"));
        let witness = known.and_then(|known| Repro::parse(harness, known.witness.as_ref()?).ok());
        let faults = witness.iter().flat_map(|witness| &witness.scenario.faults);
        let kinds: BTreeSet<&str> = faults.map(|fault| (&fault.kind).into()).collect();
        Ok(Survivor {
            variant: bug.variant.clone(),
            why: Why::of(grading, bug)?,
            options: options.map(|(_, options)| options.clone()).unwrap_or_default(),
            faults: Vec::from_iter(kinds).join(", "),
            check: witness
                .as_ref()
                .map(|witness| witness.violation.invariant.to_string())
                .unwrap_or_default(),
        })
    };
    bugs.par_iter().with_max_len(1).filter(|bug| bug.caught() == 0).map(examine).collect()
}

/// Formats a table of the missed bugs with `render`, followed by a legend that explains each
/// reason. Returns an empty text if no bug was missed.
pub(super) fn text(survivors: &[Survivor], render: fn(&Table) -> String) -> String {
    if survivors.is_empty() {
        return String::new();
    }
    let mut table = Table::new(
        [
            "missed bug",
            "why",
            "options that it needs",
            "faults that expose it",
            "check that then fires",
        ],
        0..0,
    );
    for Survivor { variant, why, options, faults, check } in survivors {
        table.push([variant, &why.to_string(), options, faults, check]);
    }
    let reasons: BTreeSet<_> = survivors.iter().map(|survivor| survivor.why).collect();
    let legend: String =
        reasons.iter().map(|why| format!("- {why}: {}.\n", why.meaning())).collect();
    format!("\n{}\n{legend}", render(&table))
}
