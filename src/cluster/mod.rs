//! What is known of the cluster.

mod ledger;
mod replica;

pub(crate) use ledger::Ledger;
pub(crate) use replica::Replica;
