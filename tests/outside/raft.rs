//! Our Raft, compiled outside the crate. This builds only while it keeps to the public contract.

#![allow(dead_code)]

#[path = "../../src/bug/mod.rs"]
mod bug;
#[path = "../../src/raft/mod.rs"]
mod raft;

use raft_mutants::{kv, subject};
