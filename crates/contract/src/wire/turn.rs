//! A child process's answers to the requests `begin`, `boot` and `step`.

use serde::{Deserialize, Serialize};

use super::values::WireRole;
use crate::harness::Broken;
use crate::storage::Status;
use crate::subject::{Index, Role, Time};

/// The answer to `begin`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    Ready {
        /// Whether the child wants to be replaced by a new process once its present runs have ended.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        retire: bool,
    },
}

/// The answer to `boot` or `step`: all that the node did, and its next deadline. `I` is an
/// [`Item`](super::Item) or, at the reporting level `storage`, a [`WireAct`](super::WireAct).
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn<I> {
    pub out: Vec<I>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<WireRole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<Index>,
    pub deadline: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panic: Option<String>,
    /// A broken rule may be reported here as well as in `out`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<Box<Broken>>,
}

impl<I> Turn<I> {
    pub fn new(out: Vec<I>) -> Self {
        Self {
            out,
            role: None,
            commit: None,
            deadline: None,
            refused: None,
            panic: None,
            broken: None,
        }
    }

    pub fn set_status(&mut self, Status { role, commit, deadline }: Status) {
        (self.role, self.commit, self.deadline) = (Some(role.into()), Some(commit), Some(deadline));
    }

    /// Takes out the node's status. Returns `None` if the answer lacks the role or the commit
    /// index.
    pub fn take_status(&mut self) -> Option<Status> {
        let (role, commit) = (Role::from(self.role.take()?), self.commit?);
        Some(Status { role, commit, deadline: self.deadline.unwrap_or(Time::NEVER) })
    }
}
