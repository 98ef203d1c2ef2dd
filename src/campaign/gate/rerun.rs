//! The arguments that sweep part of a matrix again.
//!
//! A matrix names its worlds and its nemesis, but flags need the files of those that are not
//! built in. Newer matrices record them. For older ones they are looked for nearby.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::campaign::merge::read_campaign;
use crate::campaign::results::Provenance;
use crate::input::matrix::MatrixRow;
use crate::input::{is_toml_path, plain, strategy, world};
use crate::run::Harness;

pub(crate) struct Rerun {
    /// What `--world` takes for each world, by its name.
    worlds: BTreeMap<String, String>,
    /// The flags other than `--bug` and `--world`.
    flags: Vec<String>,
    /// Whether the matrix is of an outside harness, which `grade` runs in no world of ours.
    is_graded: bool,
    /// Files that the arguments name, and that were not found.
    pub(crate) missing: Vec<String>,
}

/// Finds the files of worlds and strategies.
struct Finder<'a> {
    /// The working folder, and that of the matrix with the one above it.
    folders: Vec<&'a Path>,
    missing: Vec<String>,
}

impl Finder<'_> {
    /// The argument for `name`. `name_of` loads an argument, and gives the name that it stands for.
    fn argument(
        &mut self,
        name: &str,
        recorded: Option<&str>,
        name_of: impl Fn(&str) -> Option<String>,
    ) -> String {
        let given = recorded.unwrap_or(name);
        // A built-in name that the sweep itself recorded needs no proof.
        if recorded.is_some() && !is_toml_path(given) {
            return given.to_owned();
        }
        let as_given = self.folders.iter().map(|folder| folder.join(given));
        let nearby = self.folders.iter().flat_map(|folder| toml_files(folder));
        let found = as_given
            .chain(nearby)
            .map(|path| path.display().to_string())
            .find(|argument| name_of(argument).is_some_and(|loaded| plain(&loaded) == plain(name)));
        found.unwrap_or_else(|| {
            let file = recorded.map_or_else(|| format!("{name}.toml"), str::to_owned);
            if !Path::new(&file).exists() {
                self.missing.push(file.clone());
            }
            file
        })
    }
}

fn toml_files(folder: &Path) -> Vec<PathBuf> {
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter(|entry| {
            is_toml_path(&entry.file_name().to_string_lossy()) && entry.path().is_file()
        })
        .map(|entry| folder.join(entry.file_name()))
        .collect();
    files.sort();
    files
}

impl Provenance {
    /// What `--world` was given for the world of this name.
    pub(crate) fn world_argument(&self, name: &str) -> Option<&str> {
        let place = self.world_names.iter().position(|known| known == name)?;
        self.choices.worlds.get(place).map(String::as_str)
    }
}

impl Rerun {
    /// `matrix` was read from `path`.
    pub(crate) fn new(harness: &Harness, matrix: &[MatrixRow], path: &Path) -> Self {
        if let Some(flags) = grade_flags(&matrix[0]) {
            return Self { worlds: BTreeMap::new(), flags, is_graded: true, missing: Vec::new() };
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let folders = [Path::new("")].into_iter().chain(folder.ancestors().take(2)).collect();
        let mut finder = Finder { folders, missing: Vec::new() };
        let first = &matrix[0];
        // A result folder knows the arguments even if its matrix does not.
        let sweep = read_campaign(folder).ok().map(|campaign| campaign.settings);

        let mut worlds = BTreeMap::new();
        for row in matrix.iter().filter(|row| row.variant == first.variant) {
            let of_sweep = sweep.as_ref().and_then(|sweep| sweep.world_argument(&row.world));
            let name_of = |argument: &str| {
                let specs = world::load_all(&[argument.to_owned()], &[], &harness.about).ok()?;
                Some(specs.into_iter().next()?.world.name)
            };
            let recorded = row.world_argument.as_deref().or(of_sweep);
            worlds.insert(plain(&row.world), finder.argument(&row.world, recorded, name_of));
        }
        let of_sweep = sweep.as_ref().filter(|sweep| sweep.nemesis_name == first.nemesis);
        let recorded =
            first.nemesis_argument.as_ref().or(of_sweep.map(|sweep| &sweep.choices.nemesis));
        let nemesis = finder.argument(&first.nemesis, recorded.map(String::as_str), |argument| {
            Some(strategy::load(argument).ok()?.name)
        });
        Self { worlds, flags: flags(first, &nemesis), is_graded: false, missing: finder.missing }
    }

    /// The arguments that sweep a variant in one world of the matrix, or in all of them.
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

/// The rest of the `grade` command that wrote this row, if one did.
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
            Some(("oracles", "all")) => {}
            Some(("knobs", value)) if (value == "off") == (nemesis == "classic") => {}
            Some(("oracles", value)) => flags.extend(["--oracles", value]),
            Some(("knobs", value)) => flags.extend(["--knobs", value]),
            _ => flags.extend(["--set", setting]),
        }
    }
    flags.into_iter().map(str::to_owned).collect()
}
