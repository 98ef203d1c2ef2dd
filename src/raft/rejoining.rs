//! Servers that are added again after a removal, perhaps with an empty disk.
//!
//! All that a leader knew of such a server is void, and so is any reply that is still on its way
//! from the server's earlier membership. The server in turn meets its own removal in the log as it
//! catches up, and must take no notice: only the latest configuration counts.

use super::message::Stamp;
use super::progress::Progress;
use super::{Leader, Server};
use crate::subject::NodeSet;

impl Leader {
    pub(super) fn admit(&mut self, server: &Server, newcomers: NodeSet) {
        for newcomer in newcomers.iter() {
            let fresh = Progress::new(server.log.last_index().next());
            self.followers.replace(newcomer, Progress { admitted_after: self.serial, ..fresh });
        }
    }
}

impl Progress {
    /// Whether a reply answers a message from before the follower was last added.
    pub(super) fn predates(&self, stamp: Stamp) -> bool {
        stamp.serial <= self.admitted_after
    }
}
