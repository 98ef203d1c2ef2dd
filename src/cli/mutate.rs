//! The `mutate` command. Its flags are in every build, so that `--help` can say how to get it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::arguments::Setting;
use super::{Cli, Exit};
use crate::campaign::mutate::worker;
use crate::campaign::{Seeds, Shard};

#[derive(Args)]
pub(super) struct MutateFlags {
    /// The folder of a crate whose program calls `raft_mutants::main`
    #[arg(long, value_name = "CRATE", default_value = ".")]
    dir: PathBuf,
    /// The files to mutate, from the crate's folder; they may be in a path dependency
    #[arg(long, value_name = "GLOB", num_args = 1.., required = true)]
    files: Vec<String>,
    /// Leave these functions and their calls alone, as tests, logging and `observe` always are
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    skip_calls: Vec<String>,
    /// Calls that are true only for a planted bug; the code behind them is left alone
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "bug.is")]
    planted_calls: Vec<String>,
    /// The binary to build, if the crate has several
    #[arg(long, value_name = "NAME", conflicts_with = "example")]
    bin: Option<String>,
    /// Build this example instead of a binary
    #[arg(long, value_name = "NAME")]
    example: Option<String>,
    /// The crate's features to build with
    #[arg(long, value_name = "LIST")]
    features: Vec<String>,
    /// Keep the copy and its build in here [default: the crate's target folder]
    #[arg(long, value_name = "DIR")]
    build_dir: Option<PathBuf>,

    /// The accepted survivors, each with its reason
    #[arg(long, value_name = "FILE")]
    survivors: Option<PathBuf>,
    /// Run only these mutants; `*` stands for any part of an id
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Run only the mutants that an earlier mutants.csv left alive
    #[arg(long, value_name = "FILE")]
    alive_in: Option<PathBuf>,
    /// Do not run the accepted survivors
    #[arg(long, requires = "survivors")]
    skip_accepted: bool,
    /// Run only every Nth mutant, starting with the Kth (from 0)
    #[arg(long, value_name = "K/N", default_value = "0/1")]
    shard: Shard,
    /// Only list the mutants
    #[arg(long)]
    list: bool,

    #[command(flatten)]
    setting: Setting,
    /// N for 1..=N, A..B or A..=B
    #[arg(long, default_value = "1250")]
    seeds: Seeds,
    /// A mutant that needs more memory hangs
    #[arg(long, value_name = "N", default_value = "400", value_parser = clap::value_parser!(u32).range(32..))]
    memory_mb: u32,
    /// So does one that takes longer for one run, in a loop outside the mutated files
    #[arg(long, value_name = "N", default_value = "30", value_parser = clap::value_parser!(u64).range(1..))]
    timeout_seconds: u64,
    /// Write the result files here
    #[arg(long, value_name = "DIR", required_unless_present = "list")]
    out: Option<PathBuf>,
}

impl Cli<'_> {
    pub(super) fn mutate_worker(&self, assignment: &Path) -> Result<Exit> {
        worker::work(self.harness, assignment).map(|()| Exit::Success)
    }
}

#[cfg(not(feature = "mutate"))]
impl Cli<'_> {
    pub(super) fn mutate(&self, _: MutateFlags) -> Result<Exit> {
        anyhow::bail!("this build lacks `mutate`: build raft-mutants with `--features mutate`")
    }
}

#[cfg(feature = "mutate")]
mod built {
    use std::fs::{self, File};
    use std::time::Duration;

    use anyhow::{Context, ensure};

    use super::{Cli, Exit, MutateFlags, Result};
    use crate::campaign::folder::Folder;
    use crate::campaign::mutate::accepted::Accepted;
    use crate::campaign::mutate::child::Launcher;
    use crate::campaign::mutate::compile::compile;
    use crate::campaign::mutate::judge::Judge;
    use crate::campaign::mutate::mutant::Site;
    use crate::campaign::mutate::skips::Skips;
    use crate::campaign::mutate::tree::Tree;
    use crate::campaign::mutate::verdict::Scorecard;
    use crate::campaign::mutate::{selection, sources};
    use crate::report::mutation::{self, MutantRow, text};

    /// The mutated program's name among the results. There, no later build replaces it.
    const PROGRAM: &str = "mutated-program";

    impl MutateFlags {
        fn cargo_flags(&self) -> Vec<String> {
            let bin = self.bin.iter().map(|name| format!("--bin={name}"));
            let example = self.example.iter().map(|name| format!("--example={name}"));
            let features = self.features.iter().map(|list| format!("--features={list}"));
            bin.chain(example).chain(features).collect()
        }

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

    impl Cli<'_> {
        pub(in crate::cli) fn mutate(&self, flags: MutateFlags) -> Result<Exit> {
            let accepted = flags.survivors.as_deref().map(Accepted::read).transpose()?;
            let accepted = accepted.unwrap_or_default();
            let skips = Skips::new(&flags.skip_calls, &flags.planted_calls)?;
            let own_files: Vec<_> = flags.out.iter().chain(&flags.survivors).collect();
            let tree = Tree::survey(&flags.dir, &own_files)?;
            let files = sources::read(&tree, &flags.files, &skips)?;
            let sites = Site::all(&files);
            let chosen = flags.choose(&sites, &accepted)?;
            let Some(out) = flags.out.as_deref().filter(|_| !flags.list) else {
                let rows: Vec<_> = chosen.iter().copied().map(MutantRow::listed).collect();
                return self.answer(&text::listing(&chosen), &rows, Exit::Success);
            };

            let folder = Folder::open(out)?;
            let compiled =
                compile(&tree, &sites, &flags.cargo_flags(), flags.build_dir.as_deref())?;
            let launcher = Launcher {
                program: compiled.program.clone(),
                choices: flags.setting.choices(&["all"], "mixed"),
                first_seed: flags.seeds.first,
                memory_mb: flags.memory_mb,
                timeout: Duration::from_secs(flags.timeout_seconds),
            };
            let judge = match Judge::new(&launcher, flags.seeds)? {
                Ok(judge) => judge,
                Err(failure) => {
                    let program =
                        shlex::try_quote(&compiled.program.to_string_lossy())?.into_owned();
                    return self.tell(&text::unmutated_failure(&failure, &program), Exit::Failure);
                }
            };
            let card = Scorecard {
                verdicts: judge.verdicts(&chosen, &compiled)?,
                lineup: judge.lineup,
                seeds: flags.seeds,
                shard: flags.shard,
                sites: &sites,
                accepted,
            };
            self.publish_scorecard(folder, &card, &launcher)
        }

        fn publish_scorecard(
            &self,
            folder: Folder,
            card: &Scorecard<'_>,
            launcher: &Launcher,
        ) -> Result<Exit> {
            let (out, kept) = (folder.path().to_owned(), folder.path().join(PROGRAM));
            let program = shlex::try_quote(&kept.to_string_lossy())?.into_owned();
            let save = || -> Result<()> {
                let mut built = File::open(&launcher.program)?;
                folder.stream(PROGRAM, |file| Ok(std::io::copy(&mut built, file)?))?;
                folder.commit(&mutation::files(card, &program)?)?;
                Ok(fs::set_permissions(&kept, built.metadata()?.permissions())?)
            };
            let saved = save().with_context(|| format!("cannot write to {}", out.display()));

            // The summary is worth showing even if it could not be saved.
            let mut summary = text::summary(card, &program);
            let mut exit = Exit::Success;
            if !card.unexplained().is_empty() {
                exit = Exit::Inconclusive;
                summary += &format!(
                    "The exit code is 3, because a survivor has no reason. To accept one, move its \
                     line from {} to the file that --survivors names.\n",
                    out.join("unexplained.toml").display()
                );
            }
            saved.and(self.answer(&summary, &mutation::rows(card), exit))
        }
    }
}
