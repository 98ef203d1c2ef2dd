//! The record of a violation: which check failed, when, on which node, and why.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use contract::subject::{ClientId, Index, Key, NodeId, Time};

use super::Check;

#[derive(Clone, Debug)]
pub struct Violation {
    pub check: Check,
    pub at: Time,
    /// The node that was acting, or for a stall, the one that is behind.
    pub node: NodeId,
    pub breach: Breach,
}

/// The details of a violation. Its message is formatted only when it is shown, because most are
/// never shown.
#[derive(Clone)]
pub struct Breach {
    sentence: Arc<dyn fmt::Display + Send + Sync>,
    aspect: Option<Cow<'static, str>>,
    index: Option<Index>,
    key: Option<Key>,
    unanswered: Option<(ClientId, Time)>,
}

/// Builds a [`Breach`] from arguments like those of `format!`. It captures the values, and formats
/// them later.
macro_rules! breach {
    ($($sentence:tt)*) => {
        $crate::oracle::violation::Breach::new(std::fmt::from_fn(move |f| write!(f, $($sentence)*)))
    };
}
pub(super) use breach;

impl Breach {
    pub(super) fn new(sentence: impl fmt::Display + Send + Sync + 'static) -> Self {
        Self {
            sentence: Arc::new(sentence),
            aspect: None,
            index: None,
            key: None,
            unanswered: None,
        }
    }

    pub(super) fn at_index(self, index: Index) -> Self {
        Self { index: Some(index), ..self }
    }

    /// Adds a second sentence, with a fact that points to the likely cause, if there is such a fact.
    pub(super) fn and(self, clue: Option<Self>) -> Self {
        let Some(clue) = clue else { return self };
        let first = self.sentence;
        Self { sentence: breach!("{first} {clue}").sentence, ..self }
    }

    pub(super) fn on_key(self, key: Key) -> Self {
        Self { key: Some(key), ..self }
    }

    pub(super) fn awaited_by(self, client: ClientId, since: Time) -> Self {
        Self { unanswered: Some((client, since)), ..self }
    }

    /// For a stall, the client that is still waiting for an answer, and the time of its call.
    pub fn unanswered(&self) -> Option<(ClientId, Time)> {
        self.unanswered
    }

    /// Labels which part of a check's rule was broken, for a rule with several parts. Saved
    /// descriptions of failures include the label, so it must not change.
    pub(super) fn by(self, aspect: impl Into<Cow<'static, str>>) -> Self {
        Self { aspect: Some(aspect.into()), ..self }
    }

    pub fn aspect(&self) -> Option<&str> {
        self.aspect.as_deref()
    }

    /// The log index at which the violation happened, if there is one.
    pub fn index(&self) -> Option<Index> {
        self.index
    }

    /// The key on which the violation happened, if there is one.
    pub fn key(&self) -> Option<Key> {
        self.key
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sentence.fmt(f)
    }
}

impl fmt::Debug for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sentence.fmt(f)
    }
}
