//! The Go kit and the lab's adapter, which are built into this program so that `lab` works wherever it
//! is installed. The folders `go` and `lab` beside this file are links into `kits/`.

macro_rules! files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path below `kits/`, and its text.
pub(super) const FILES: &[(&str, &str)] = files![
    "go/boot.go",
    "go/cmd/deterministic/main.go",
    "go/deterministic/_runtime/process.go",
    "go/deterministic/deterministic.go",
    "go/deterministic/patches.go",
    "go/disk.go",
    "go/go.mod",
    "go/input.go",
    "go/kit.go",
    "go/line.go",
    "go/members.go",
    "go/pipe_linux.go",
    "go/pipe_other.go",
    "go/promise.go",
    "go/result.go",
    "go/scan.go",
    "go/serve.go",
    "go/storage_errors.go",
    "go/tasks/calls.go",
    "go/tasks/rehearse.go",
    "go/tasks/renewal.go",
    "go/tasks/scheduler.go",
    "go/tasks/scheduler_missing.go",
    "go/tasks/stalls.go",
    "go/tasks/tasks.go",
    "go/tasks/test.go",
    "go/turn.go",
    "lab/elections.go",
    "lab/fields.go",
    "lab/go.mod",
    "lab/lab.go",
    "lab/layout.go",
    "lab/mirror.go",
    "lab/node.go",
    "lab/rehearsal.go",
    "lab/rpc.go",
    "lab/service.go",
    "lab/solution.go",
    "lab/study.go",
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    fn sources(root: &Path, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(root.join(folder)).unwrap();
        let paths = entries.map(|it| format!("{folder}/{}", it.unwrap().file_name().display()));
        let is_source = |path: &str| {
            path.ends_with("/go.mod") || (path.ends_with(".go") && !path.ends_with("_test.go"))
        };
        Vec::from_iter(paths.flat_map(|path| match root.join(&path).is_dir() {
            // Only tests import that package.
            true if path == "go/kittest" => Vec::new(),
            true => sources(root, &path),
            false => Vec::from_iter(is_source(&path).then_some(path)),
        }))
    }

    #[test]
    fn every_source_file_of_the_two_kits_is_built_in() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lab");
        let on_disk = BTreeSet::from_iter([sources(&root, "go"), sources(&root, "lab")].concat());
        assert_eq!(BTreeSet::from_iter(super::FILES.iter().map(|it| it.0.to_owned())), on_disk);
    }
}
