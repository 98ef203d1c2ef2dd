//! The command-line flags that choose which runs to make. The commands share them with
//! `assert_clean`, which takes the same flags in a `#[test]`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Seeds, Shard};
use crate::run::Choices;

#[derive(Args)]
pub struct BugFlag {
    /// The variant, several joined by `+`, or `none` [default: the build's bug, if it has exactly one]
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
        "normal, hostile, slow, churn, all (those four), rolling, swarm, or a .toml file; several with commas [default: {default}]"
    )
}

#[derive(Args, Clone)]
pub struct Setting {
    #[arg(long, value_delimiter = ',', help = world_help("all, and rolling for a Raft with extensions"))]
    world: Vec<String>,
    /// mixed, classic, another strategy, or a .toml file [default: mixed; classic in studies]
    #[arg(long)]
    nemesis: Option<String>,
    /// Vary legal settings from seed to seed [default: on, except under classic]
    #[arg(long, ignore_case = true)]
    knobs: Option<Switch>,
    /// The checks to report, which never changes a run: all, invariants, conformance, strict, classic, or levels and checks with commas; -NAME leaves one out
    #[arg(long, default_value = "all", allow_hyphen_values = true)]
    oracles: String,
    /// The faults to use: all, or some of network, messages, process, clock, disk, tasks and operator with commas; -NAME leaves one out
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    faults: Option<String>,
    /// Set and pin a key of the world, such as raft.noop=false
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Add what the subject takes for granted, such as ordered_links; -NAME lifts one; several with commas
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
    /// A hunt's folder. A failure with the cause of one of its repros fails nothing, unless it does more harm or has become more frequent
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
    /// N for 1..=N, A..B or A..=B
    #[arg(long, default_value = "2000")]
    pub seeds: Seeds,
    /// Run only every Nth seed, starting with the Kth (from 0)
    #[arg(long, value_name = "K/N", default_value = "0/1")]
    pub shard: Shard,
}
