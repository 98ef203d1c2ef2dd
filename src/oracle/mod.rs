//! The checks: what must hold in every run, judged as it goes.
//!
//! Each check is a file of `checks`, with state of its own. It reads the
//! [`Cluster`](crate::cluster::Cluster) at the [`hooks`] that it cares about. The [`Referee`] keeps
//! the cluster up to date and calls the hooks. A violation is recorded and the run goes on, so
//! every check must survive nonsense.

mod check;
mod checks;
pub(crate) mod debt;
mod duties;
mod findings;
pub(crate) mod history;
mod hooks;
pub(crate) mod linearizability;
mod log_order;
mod referee;
#[cfg(test)]
mod tests;
mod violation;

pub(crate) use check::{CheckSet, Level};
pub(crate) use checks::Check;
#[cfg(test)]
pub(crate) use duties::Duty;
pub(crate) use duties::Misreport;
pub(crate) use findings::{Doom, Findings};
pub(crate) use referee::Referee;
pub(crate) use violation::Violation;

/// The checks that count a quorum by the latest configuration in a log.
pub(crate) const NEED_CONFIG_ON_APPEND: CheckSet = enumset::enum_set!(
    Check::Electability
        | Check::DurableCommit
        | Check::ElectedByQuorum
        | Check::ConfigOverlap
        | Check::AcknowledgedCommit
        | Check::BackedLeases
        | Check::PreVote
        | Check::CheckQuorum
        | Check::VotersStand
);
