//! The command `lab`, which tests a solution of the Raft lab of MIT's 6.5840 (once 6.824).
//!
//! `workshop` builds a copy of the solution as a subject, with the adapter in `kits/lab`. The rest is a
//! hunt that stops at its first failure, which `paper` explains.

mod kits;
mod paper;
mod workshop;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use engine::run::{Exit, Harness};
use engine::warn;

use self::workshop::Workshop;
use crate::cli::Cli;
use crate::hunt::HuntFlags;

#[derive(Args)]
#[command(
    mut_arg("budget", |flag| flag.required(false).default_value("2m")),
    mut_arg("out", |flag| flag.required(false).help("The folder for the repros [default: one in your cache folder]")),
    mut_arg("first", |flag| flag.hide(true))
)]
#[command(mut_arg("name", |bug| bug.hide(true)))]
pub(crate) struct LabFlags {
    /// The folder that has the solution's go.mod. Nothing in it is changed
    dir: PathBuf,
    /// Name a field that was not found, or was guessed wrongly: term, vote, log, commit or offset, as in term=currentTerm
    #[arg(long, value_name = "NAME=FIELD", value_parser = field)]
    field: Vec<String>,
    #[command(flatten)]
    hunt: HuntFlags,
}

fn field(text: &str) -> Result<String> {
    let (name, field) = text.split_once('=').unwrap_or_default();
    let (name, field) = (name.trim().to_lowercase(), field.trim());
    ensure!(
        ["term", "vote", "log", "commit", "offset"].contains(&&*name) && !field.is_empty(),
        "write NAME=FIELD, where NAME is term, vote, log, commit or offset"
    );
    Ok(format!("{name}={}", field.strip_prefix("rf.").unwrap_or(field)))
}

impl Cli<'_> {
    pub(crate) fn lab(&self, LabFlags { dir, field, mut hunt }: LabFlags) -> Result<Exit> {
        let workshop = Workshop::open(&dir, hunt.out.as_deref())?;
        warn(&format!("Building a copy of the solution in {}.", workshop.package().display()));
        workshop.build()?;
        let study = workshop.study(&field)?;
        study.description.iter().for_each(|line| warn(line));
        if !study.persists {
            warn("It saves nothing in its persister yet, so no peer is crashed or paused.");
            hunt.setting.leave_out("-process,-disk");
        }
        hunt.first = true;
        hunt.out.get_or_insert_with(|| workshop.finds());
        let harness = Harness::of_child(&workshop.subject()?, false)?;
        Cli { harness: &harness, ..*self }.hunt(hunt, Some(paper::explain))
    }
}
