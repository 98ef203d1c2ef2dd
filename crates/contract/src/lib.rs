//! The contract between a Raft and the harness that tests it.
//!
//! A Raft uses [`subject`], and may use [`kv`]. The other two modules are the harness's side.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod harness;
pub mod kv;
pub mod subject;
#[doc(hidden)]
pub mod wire;
