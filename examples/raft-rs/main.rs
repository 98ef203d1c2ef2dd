//! TiKV's `raft` crate under the harness, through the public API alone.
//!
//! `cargo run --release --package raft-mutants-raft-rs -- --world all`

mod async_loop;
mod codec;
mod membership;
mod node;
mod ready;
mod storage;
mod sync_loop;
mod variety;

use raft_mutants::storage::AtStorage;

fn main() -> std::process::ExitCode {
    raft_mutants::main::<AtStorage<node::Node>>()
}

#[test]
fn the_defaults_are_clean() {
    raft_mutants::assert_clean::<AtStorage<node::Node>>(&[
        "--seeds",
        "30",
        "--world",
        "all,rolling",
    ]);
}

#[test]
fn false_alarms_stay_fixed() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fixed");
    raft_mutants::assert_replays_clean::<AtStorage<node::Node>>(folder);
}
