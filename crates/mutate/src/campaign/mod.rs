//! Mutation testing of a Raft's source code. A *mutant* is one small change, such as a deleted
//! statement. Two judges can try it: the user's own tests, and the simulator. A mutant that passes the
//! tests, and yet does harm in the simulator, is a *gap* in the tests.
//!
//! 1. `tree` lists the files of the user's project. `sources` finds the mechanical mutants in them, or
//!    `named` reads the user's own bugs. `language` holds what is particular to Rust and to Go.
//! 2. `workshop` builds a changed copy of the project. `rewrite` puts each mechanical mutant behind a
//!    run-time switch, so that one build serves them all.
//! 3. `pipeline` gives each mutant to the tests (`suite`) and then to the simulator (`simulation`), and
//!    keeps the results in a `journal` as they come.
//! 4. `verdict` sums them up, and `report` writes them.

mod accepted;
mod journal;
mod language;
mod mutant;
mod named;
mod pipeline;
mod program;
mod report;
mod rewrite;
mod selection;
mod session;
mod shell;
mod simulation;
mod sources;
mod suite;
#[cfg(test)]
mod tests;
mod tree;
mod verdict;
mod workshop;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use engine::run::Exit;
use reports::folder::Folder;
use serde_json::json;

use self::accepted::Accepted;
use self::mutant::Site;
use self::report::{MutantRow, text};
use self::session::Session;
use self::shell::TimeIsUp;
use self::tree::Tree;
use self::verdict::{FailsUnmutated, Scorecard};
use self::workshop::{SubjectSource, Workshop};
use crate::{Answer, MutateFlags};

impl MutateFlags {
    fn choose<'s>(&self, sites: &[Site<'s>], accepted: &Accepted) -> Result<Vec<Site<'s>>> {
        let mut chosen = sites.to_vec();
        if !self.only.is_empty() {
            selection::keep_named(&mut chosen, &self.only)?;
        }
        if let Some(earlier) = &self.alive_in {
            selection::keep_alive(&mut chosen, earlier)?;
        }
        if self.skip_accepted {
            chosen.retain(|site| accepted.reason(&site.mutant.id).is_none());
        }
        selection::keep_shard(&mut chosen, self.shard);
        ensure!(!chosen.is_empty(), "these flags choose none of the {} mutants", sites.len());
        Ok(chosen)
    }
}

/// Runs the command. `subject` is the value of the global flag `--subject`.
pub fn run(flags: MutateFlags, subject: Option<String>) -> Result<Answer> {
    ensure!(
        flags.test.as_ref().is_none_or(|it| !it.trim().is_empty()),
        "--test needs a command, such as 'cargo test'"
    );
    ensure!(
        flags.bugs.is_none() || flags.files.is_empty(),
        "--bugs names its own files: leave out --files"
    );
    let start = Instant::now();
    let accepted = flags.survivors.as_deref().map(Accepted::read).transpose()?.unwrap_or_default();
    let own_files: Vec<_> = flags.out.iter().chain(&flags.survivors).collect();
    let mut tree = Tree::new(&flags.dir, &own_files)?;
    let language = language::of(&tree.folder, &flags)?;
    language.survey(&mut tree)?;
    let (files, named_bugs) = match &flags.bugs {
        Some(path) => named::read(path, &tree)?,
        None => (sources::read(&tree, &flags.files, &*language)?, Vec::new()),
    };
    let sites = Site::all(&files);
    let chosen = flags.choose(&sites, &accepted)?;
    let Some(out) = flags.out.as_deref().filter(|_| !flags.list) else {
        let rows: Vec<_> = chosen.iter().copied().map(MutantRow::listed).collect();
        return Ok(Answer {
            text: text::listing(&chosen),
            json: json!(rows),
            exit: Exit::Success,
            saved: Ok(()),
        });
    };

    let subject = match subject {
        Some(command) => SubjectSource::Command(command),
        None if flags.test.is_none() || language.has_subject()? => SubjectSource::Project,
        None => SubjectSource::Nowhere,
    };
    ensure!(
        out.canonicalize().ok().is_none_or(|out| tree.folder != out || flags.test.is_none()),
        "--out {} holds the project itself: choose a folder of its own",
        out.display()
    );
    let folder = Folder::open(out)?;
    flags.time.into_iter().for_each(|time| shell::stop_after(time.saturating_sub(start.elapsed())));
    let target_folder = language.target_folder()?;
    let build_folder = flags.build_dir.as_deref().or(target_folder.as_deref()).unwrap_or(out);
    let workshop = match Workshop::open(
        &*language,
        &tree,
        &files,
        subject,
        flags.test.is_some(),
        build_folder,
    ) {
        Err(error) if error.is::<TimeIsUp>() => {
            return Ok(plain_answer(
                "The time of --for is up, and nothing has been judged.\n".to_owned(),
                Exit::Inconclusive,
            ));
        }
        workshop => workshop?,
    };
    let session = Session::open(&flags, &workshop, &sites, &chosen, out)?;
    match session.judge(accepted, named_bugs) {
        Ok((card, journal)) => {
            let answer = publish(folder, &card);
            if answer.saved.is_ok() && !card.is_cut_short {
                journal.remove();
            }
            Ok(answer)
        }
        Err(error) => {
            let FailsUnmutated(text) = error.downcast()?;
            Ok(plain_answer(text, Exit::Failure))
        }
    }
}

fn plain_answer(text: String, exit: Exit) -> Answer {
    Answer { json: json!({ "text": text }), text, exit, saved: Ok(()) }
}

fn publish(folder: Folder, card: &Scorecard<'_>) -> Answer {
    let out = folder.path().to_owned();
    let saved =
        report::write(folder, card).with_context(|| format!("cannot write to {}", out.display()));
    let exit = if card.unexplained().is_empty() { Exit::Success } else { Exit::Inconclusive };
    Answer { text: text::summary(card, &out), json: json!(report::rows(card)), exit, saved }
}
