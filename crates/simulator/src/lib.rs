//! One simulated run: the event loop, the checks that judge it, and the faults that it meets.
//!
//! This crate is blind. It reaches the nodes only through a [`driver::Driver`], and is never told
//! which Raft runs, nor which bug is in it. All that is hot in a run is here, and is compiled once.

pub mod cluster;
pub mod driver;
pub mod nemesis;
pub mod oracle;
pub mod sim;
