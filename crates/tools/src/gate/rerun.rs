//! Rebuilds, from the columns of a matrix, the arguments that run part of it again. The gate prints
//! these commands so that the user can look into a regression.

use std::collections::BTreeMap;
use std::path::Path;

use engine::input::{is_toml_path, plain};

use crate::rates::matrix::MatrixRow;
use reports::results::csv_files::{FILES, KNOWN};

pub(crate) struct Rerun {
    /// Maps the name of each world to the value of `--world` that selects it, which may be a path.
    worlds: BTreeMap<String, String>,
    /// The flags other than `--bug` and `--world`.
    flags: Vec<String>,
    /// Whether `grade` made the matrix from the user's own test harness. Such a harness does not
    /// run in our simulated worlds, so its command has no `--world`.
    is_graded: bool,
    /// The world and strategy files that the arguments name, but that could not be found.
    pub(crate) missing: Vec<String>,
}

impl Rerun {
    /// Collects the arguments from `matrix`. `path` is the file that the matrix was read from, and
    /// is used to look for the world and strategy files that it names.
    pub(crate) fn new(matrix: &[MatrixRow], path: &Path) -> Self {
        let (first, mut missing) = (&matrix[0], Vec::new());
        if let Some(flags) = grade_flags(first) {
            return Self { worlds: BTreeMap::new(), flags, is_graded: true, missing };
        }
        // A recorded path is relative to the folder in which the sweep ran, which is not known. Try
        // the working folder, then the folder of the matrix, and then that folder's parent.
        let mut argument = |name: &str, recorded: &Option<String>| {
            let given = recorded.clone().unwrap_or_else(|| name.to_owned());
            if !is_toml_path(&given) {
                return given;
            }
            let folders = [Path::new("")].into_iter().chain(path.ancestors().skip(1).take(2));
            let found = folders.map(|folder| folder.join(&given)).find(|file| file.exists());
            missing.extend(found.is_none().then(|| given.clone()));
            found.map_or(given, |file| file.display().to_string())
        };
        let cells = matrix.iter().filter(|row| row.variant == first.variant);
        let worlds = cells
            .map(|row| (plain(&row.world), argument(&row.world, &row.world_argument)))
            .collect();
        let nemesis = argument(&first.nemesis, &first.nemesis_argument);
        Self { worlds, flags: flags(first, &nemesis), is_graded: false, missing }
    }

    /// Returns the arguments that sweep `variant` again in `world`, or in all worlds of the matrix
    /// if `world` is `None`.
    pub(crate) fn arguments(&self, variant: &str, world: Option<&str>) -> Vec<String> {
        let worlds =
            self.worlds.iter().filter(|(name, _)| world.is_none_or(|world| plain(world) == **name));
        let worlds: Vec<_> = worlds.map(|(_, argument)| argument.as_str()).collect();
        let worlds = worlds.join(",");
        let start: &[&str] = if self.is_graded {
            &["grade", "--bug", variant]
        } else {
            &["--bug", variant, "--world", &worlds]
        };
        start.iter().map(|&word| word.to_owned()).chain(self.flags.iter().cloned()).collect()
    }
}

/// If `grade` wrote this row, returns the arguments of that command that follow `--bug NAME`.
fn grade_flags(row: &MatrixRow) -> Option<Vec<String>> {
    let timeout = row.settings.strip_prefix("timeout=")?;
    let flags = ["--trials", &row.seeds.to_string(), "--timeout", timeout, "--"].map(str::to_owned);
    Some([flags.to_vec(), shlex::split(row.command.as_ref()?)?].concat())
}

fn flags(row: &MatrixRow, nemesis: &str) -> Vec<String> {
    let count = row.seeds.to_string();
    let mut flags =
        vec!["--seeds", if row.seed_range.is_empty() { &count } else { &row.seed_range }];
    if nemesis != "mixed" {
        flags.extend(["--nemesis", nemesis]);
    }
    for setting in row.settings.split_whitespace() {
        match setting.split_once('=') {
            Some(("oracles", "all") | (FILES, _)) => {}
            Some(("knobs", value)) if (value == "off") == (nemesis == "classic") => {}
            Some(("oracles", value)) => flags.extend(["--oracles", value]),
            Some((KNOWN, _)) => {
                flags.extend(row.known_argument.iter().flat_map(|it| ["--known", it]))
            }
            Some(("faults", value)) => flags.extend(["--faults", value]),
            Some(("contract", value)) => flags.extend(["--contract", value]),
            Some(("assume", value)) => flags.extend(["--assume", value]),
            Some(("knobs", value)) => flags.extend(["--knobs", value]),
            _ => flags.extend(["--set", setting]),
        }
    }
    flags.into_iter().map(str::to_owned).collect()
}
