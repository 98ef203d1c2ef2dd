//! Reads and edits the parts of a `Cargo.toml` that matter when a crate is copied: mainly its paths
//! to other packages.

use std::path::{Path, PathBuf};

use path_clean::PathClean;
use toml::{Table, Value};

pub(crate) const MANIFEST: &str = "Cargo.toml";

pub(super) struct CargoManifest {
    folder: PathBuf,
    table: Table,
}

impl CargoManifest {
    /// Reads the `Cargo.toml` in `folder`, or returns `None` if it is missing or invalid. That is
    /// not an error here, because Cargo will report it if the build needs the file.
    pub(super) fn of(folder: &Path) -> Option<Self> {
        let table = engine::input::read_text(&folder.join(MANIFEST)).ok()?.parse().ok()?;
        Some(Self { folder: folder.to_owned(), table })
    }

    pub(super) fn has(&self, section: &str) -> bool {
        self.table.contains_key(section)
    }

    /// Returns the folders of the packages that this manifest names by `path`, as dependencies or
    /// patches.
    pub(super) fn dependency_folders(mut self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        each_path(&mut self.table, false, &mut |path| folders.push(self.folder.join(path).clean()));
        folders
    }

    /// Points each absolute dependency path at the copy of that dependency. Relative paths need no
    /// change, because the copy keeps the layout of the folders.
    pub(super) fn redirect(&mut self, copy_of: impl Fn(&Path) -> PathBuf) {
        each_path(&mut self.table, false, &mut |path| {
            if Path::new(path).is_absolute() {
                *path = copy_of(&Path::new(path).clean()).display().to_string();
            }
        });
    }

    pub(super) fn add_dependency(&mut self, name: &str, folder: &Path) {
        let dependency = Table::from_iter([("path".into(), folder.display().to_string().into())]);
        let section = self.table.entry("dependencies").or_insert_with(|| Table::new().into());
        if let Some(dependencies) = section.as_table_mut() {
            dependencies.insert(name.to_owned(), dependency.into());
        }
    }

    /// Makes this package the root of a workspace, so that Cargo does not look for one in the
    /// folders around the copy.
    pub(super) fn make_workspace(&mut self) {
        self.table.insert("workspace".to_owned(), Table::new().into());
    }

    pub(super) fn text(&self) -> String {
        self.table.to_string()
    }
}

/// Calls `visit` on each `path` value in a table of dependencies or patches, at any depth.
fn each_path(table: &mut Table, in_dependencies: bool, visit: &mut impl FnMut(&mut String)) {
    for (key, value) in table {
        let lists_packages = key.ends_with("dependencies") || key == "patch" || key == "replace";
        match value {
            Value::String(path) if in_dependencies && key == "path" => visit(path),
            Value::Table(inner) => each_path(inner, in_dependencies || lists_packages, visit),
            _ => {}
        }
    }
}
