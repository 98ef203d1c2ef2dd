//! The duties of an adapter: the code that reports a Raft to the harness.
//!
//! The harness takes a node's word for its log, its applies, its promises and its disk. If that
//! word is wrong, the checks either judge nothing or accuse a correct Raft. So a node that says too
//! little, or contradicts itself, is told which of its reports to mend. Each test here must be one
//! that a wrong Raft, truly reported, passes.

mod contradictions;
mod omissions;

use super::hooks::Scene;
use super::violation::Breach;

pub(super) use contradictions::Contradictions;
pub(super) use omissions::Omissions;

/// Something that an adapter must report. An earlier one may be the cause of a later one's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    Applied,
    State,
    Appended,
    Committed,
    Compacted,
    Order,
    Digest,
    Executed,
    Vote,
    Term,
    Ack,
    Contents,
}

/// A mistake of the adapter, with the evidence for it.
#[derive(Clone, Debug)]
pub struct Misreport {
    pub duty: Duty,
    evidence: Breach,
}

impl Duty {
    /// What to mend: in a `Subject`, and in a program that speaks the protocol.
    fn advice(self) -> [&'static str; 2] {
        match self {
            Self::Applied => [
                "In `step`, observe `Observation::Applied` for each entry that any node gives to its state machine.",
                "Put an `applied` in `out` for each entry that any node gives to its state machine.",
            ],
            Self::State => [
                "Observe `Observation::State` first in `boot`, and in `step` whenever the role, the term or the vote changes.",
                "Put a `state` first in the answer to `boot`, and in `out` whenever the role, the term or the vote changes.",
            ],
            Self::Appended => [
                "Observe `Observation::Appended`, with its payload and an index from 1, for each entry stored in `step` or recovered in `boot`. Observe `Observation::Restored` first where a snapshot stands in for earlier ones.",
                "Put an `appended` in `out`, with its payload and an index from 1, for each entry stored in a `step` or recovered at `boot`. Put a `restored` first where a snapshot stands in for earlier ones.",
            ],
            Self::Committed => [
                "In `step`, observe `Observation::Committed` whenever the commit index moves.",
                "Put a `committed` in `out` whenever the commit index moves.",
            ],
            Self::Compacted => [
                "In `step`, observe `Observation::Compacted` when the node takes a snapshot.",
                "Put a `compacted` in `out` when the node takes a snapshot.",
            ],
            Self::Order => [
                "In `step`, observe changes in the order in which they happen: `State` before what the new role does, and `Committed` before `Applied`.",
                "List changes in `out` in the order in which they happen: `state` before what the new role does, and `committed` before `applied`.",
            ],
            Self::Digest => [
                "The `digest` of `Observation::Applied` must cover the replicated state and nothing else, as `kv::Store::digest` does.",
                "The `digest` of an `applied` must cover the replicated state and nothing else.",
            ],
            Self::Executed => [
                "The `executed` of `Observation::Applied` must be `Some` for a command that was executed, and `None` for a recognised retry, as `kv::Applied::executed` gives it.",
                "The `executed` of an `applied` must be the result for a command that was executed, and `null` for a recognised retry.",
            ],
            Self::Vote => [
                "`Subject::promise` must give `Promise::Vote(term, candidate)` for a granted vote, and for no refusal or pre-vote. If the message does not name the candidate, send it with `Io::send_promising`.",
                "The `promise` of a `send` must be a `vote` for a granted vote, and for no refusal or pre-vote.",
            ],
            Self::Term => [
                "`Subject::promise` must give `Promise::None` for a pre-vote and its reply; and `step` must observe `Observation::State` whenever the term changes.",
                "The `promise` of a `send` must be `nothing` for a pre-vote and its reply; and `out` needs a `state` whenever the term changes.",
            ],
            Self::Ack => [
                "`Subject::promise` must give `Promise::Ack(term, index)` for a reply that accepts entries.",
                "The `promise` of a `send` must be an `ack` for a reply that accepts entries.",
            ],
            Self::Contents => [
                "`Subject::contents` must list each entry of a record as `Held::Entry`, with its index and term, and each snapshot as `Held::Snapshot`.",
                "The `holds` of a `write` or a `replace` must list each `entry` of the record, with its index and term, and each `snapshot`.",
            ],
        }
    }
}

impl Scene<'_> {
    #[cold]
    fn blame(&mut self, duty: Duty, evidence: impl FnOnce() -> Breach) {
        let findings = &mut *self.findings;
        let is_owed =
            findings.enabled.iter().any(|check| check.property().relies_on.contains(&duty));
        if is_owed && findings.misreport.as_ref().is_none_or(|known| duty < known.duty) {
            findings.misreport = Some(Misreport { duty, evidence: evidence() });
        }
    }
}

impl Misreport {
    /// The evidence, and what to mend, in the words of the subject's own interface.
    pub fn explain(&self, speaks_protocol: bool) -> String {
        format!("{}\n{}", self.evidence, self.duty.advice()[usize::from(speaks_protocol)])
    }
}
