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
