//! The command-line flags that choose which runs to make. The commands share them with
//! `assert_clean`, which takes the same flags in a `#[test]`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Seeds, Shard};
use crate::run::Choices;

#[derive(Args)]
pub struct BugFlag {
    /// The bug to plant, or `none`. Join several with `+` to plant them together [default: the build's bug, if it has exactly one]
    #[arg(long = "bug", value_name = "NAME")]
    pub name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

/// Returns the help text of `--world`. Each command passes its own `default`.
pub fn world_help(default: &str) -> String {
    format!(
        "The simulated setups, separated by commas: normal, hostile, slow, churn, all (those four), rolling, swarm, or a .toml file. `list` describes them [default: {default}]"
    )
}

#[derive(Args, Clone)]
pub struct Setting {
    #[arg(long, value_delimiter = ',', help = world_help("all, and rolling for a Raft with extensions"))]
    world: Vec<String>,
    /// The strategy that chooses the faults: mixed, classic, another that `list` names, or a .toml file [default: mixed, but classic for `recovery`, `reads` and `coverage`]
    #[arg(long)]
    nemesis: Option<String>,
    /// Whether each seed draws its own legal settings, such as the batch size [default: on, except with `--nemesis classic`]
    #[arg(long, ignore_case = true)]
    knobs: Option<Switch>,
    /// The checks that may fail a run, separated by commas: all, invariants, conformance, strict, classic, a severity (early, safety, client) or the name of a check. -NAME leaves one out. The choice does not change what the nodes do
    #[arg(long, default_value = "all", allow_hyphen_values = true)]
    oracles: String,
    /// The kinds of fault to inject, separated by commas: all, network, messages, process, clock, disk, tasks or operator. -NAME leaves one out
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    faults: Option<String>,
    /// Fix one setting of the world for every seed, such as raft.noop=false
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Assumptions of the Raft that the simulator must respect, such as ordered_links, separated by commas. -NAME drops one
    #[arg(long, value_name = "NAME", value_delimiter = ',', allow_hyphen_values = true)]
    assume: Vec<String>,
}

impl Setting {
    /// Converts the flags to `Choices`. `worlds` and `nemesis` are the calling command's defaults,
    /// used if the user did not give those flags.
    pub fn choices(self, worlds: &[&str], nemesis: &str) -> Choices {
        Choices {
            worlds: if self.world.is_empty() {
                worlds.iter().map(|&world| world.to_owned()).collect()
            } else {
                self.world
            },
            nemesis: self.nemesis.unwrap_or_else(|| nemesis.to_owned()),
            knobs: self.knobs.map(|knobs| knobs == Switch::On),
            oracles: self.oracles,
            faults: self.faults,
            set: self.set,
            assume: self.assume,
            ..Choices::default()
        }
    }
}

#[derive(Args)]
pub struct SettingWithKnown {
    #[command(flatten)]
    setting: Setting,
    /// Excuse the failures that `hunt` has saved in this folder, unless they now do more harm or happen more often
    #[arg(long, value_name = "DIR")]
    known: Option<PathBuf>,
}

impl SettingWithKnown {
    /// Adds `removals`, such as `-disk`, to the flag `--faults`.
    pub fn leave_out(&mut self, removals: &str) {
        let faults = self.setting.faults.get_or_insert_with(|| "all".to_owned());
        *faults += &format!(",{removals}");
    }

    pub fn choices(self, worlds: &[&str], nemesis: &str) -> Choices {
        Choices { known: self.known, ..self.setting.choices(worlds, nemesis) }
    }
}

#[derive(Args)]
pub struct Runs {
    #[command(flatten)]
    pub setting: SettingWithKnown,
    /// The seeds to run: N for the seeds 1 to N, or a range A..B or A..=B
    #[arg(long, default_value = "2000")]
    pub seeds: Seeds,
    /// Split the seeds into N parts, and run only part K, counted from 0
    #[arg(long, value_name = "K/N", default_value = "0/1")]
    pub shard: Shard,
}
