//! One run: its settings, its recording, and the way from a failure to a small repro.

pub(crate) mod corpus;
pub(crate) mod determinism;
pub(crate) mod film;
mod harness;
pub(crate) mod recording;
mod repro;
mod scenario;
mod settings;
pub(crate) mod shrink;
pub(crate) mod steps;
pub(crate) mod story;
#[cfg(test)]
mod tests;
pub(crate) mod trace;
pub(crate) mod twins;
mod values;

pub(crate) use harness::{CONTROL, Engine, Harness};
pub(crate) use recording::Recording;
pub(crate) use repro::{Claim, Repro};
pub(crate) use scenario::Scenario;
pub(crate) use settings::{Choices, Settings, Trial};
pub(crate) use twins::Twins;
