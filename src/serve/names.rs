//! The cluster that `init` describes: its nodes' names and numbers, and its settings.

use serde_json::json;

use super::protocol::{Complaint, Init};
use crate::input::resolve;
use crate::node::NodeConfig;
use crate::subject::{Change, MAX_NODES, NodeId, NodeSet, RaftOptions};

pub(super) struct Names {
    /// Sorted, so that the order of `node_ids` does not matter. A node's number is its place.
    all: Vec<String>,
    pub(super) own: NodeId,
}

impl Names {
    pub(super) fn of(init: &Init) -> Result<Self, Complaint> {
        let mut all = init.node_ids.clone();
        all.sort();
        all.dedup();
        if all.len() > MAX_NODES {
            return Err(Complaint::malformed(format!("a cluster has at most {MAX_NODES} nodes")));
        }
        // A name is also that of a folder.
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.:".contains(letter);
        if !init.node_id.starts_with(char::is_alphanumeric) || !init.node_id.chars().all(is_plain) {
            return Err(Complaint::malformed("`node_id` must be a plain name, such as n0"));
        }
        let names = Self { all, own: NodeId(0) };
        Ok(Self { own: names.id(&init.node_id)?, ..names })
    }

    pub(super) fn id(&self, name: &str) -> Result<NodeId, Complaint> {
        let place = self.all.iter().position(|known| known == name);
        let unknown = || Complaint::malformed(format!("`{name}` is not among `node_ids`"));
        place.map(|place| NodeId(place as u8)).ok_or_else(unknown)
    }

    pub(super) fn name(&self, id: NodeId) -> Option<&str> {
        self.all.get(id.slot()).map(String::as_str)
    }

    fn set(&self, names: &[String]) -> Result<NodeSet, Complaint> {
        names.iter().map(|name| self.id(name)).collect()
    }

    pub(super) fn reshape(
        &self,
        voters: &[String],
        learners: &[String],
    ) -> Result<Change, Complaint> {
        let (voters, learners) = (self.set(voters)?, self.set(learners)?);
        if voters.is_empty() || !(voters & learners).is_empty() {
            return Err(Complaint::malformed("name at least one voter, and no voter as a learner"));
        }
        Ok(Change::To { voters, learners })
    }

    /// What must be the same each time that a node starts from one folder.
    pub(super) fn describe(&self, voters: NodeSet) -> String {
        let voters: Vec<_> = voters.iter().filter_map(|voter| self.name(voter)).collect();
        format!("nodes {}, first voters {}\n", json!(self.all), json!(voters))
    }

    /// `config`, with the voters and the options that `init` gives.
    pub(super) fn configure(
        &self,
        config: &NodeConfig,
        init: &Init,
    ) -> Result<NodeConfig, Complaint> {
        let mut config = config.clone();
        config.voters = self.set(init.voters.as_ref().unwrap_or(&self.all))?;
        let mut options = json!(config.raft);
        let keys: Vec<_> =
            options.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();
        for (key, value) in &init.raft {
            let key = resolve("option", key, keys.iter().map(String::as_str));
            options[key.map_err(Complaint::malformed)?] = value.clone();
        }
        config.raft = serde_path_to_error::deserialize::<_, RaftOptions>(options)
            .map_err(Complaint::malformed)?;
        if config.raft.heartbeat_ms == 0 || config.raft.election_ms[0] == 0 {
            return Err(Complaint::malformed("`heartbeat_ms` and `election_ms` must be above 0"));
        }
        config.validate().map_err(Complaint::malformed)?;
        Ok(config)
    }
}
