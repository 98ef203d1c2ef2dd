//! Says in which keys, sessions or configuration two state machines differ, when the check
//! `replica-digest` has fired.
//!
//! A node reports only a hash of its state. The state itself is rebuilt here from the entries that
//! the node applied or, after a faulty snapshot, by trying what the snapshot may have lost. A rebuilt
//! state is shown only if it has the very hash that the node reported.

use std::collections::BTreeMap;

use contract::kv::{Part, Store};
use contract::subject::{Index, Membership, NodeId, NodeSet, Observation, Payload, Time, Value};
use rustc_hash::FxHashMap;
use simulator::cluster::PerNode;
use simulator::oracle::{Check, Violation};
use simulator::sim::log::Logged;

use super::Record;

/// The most differing parts to name.
const NAMED: usize = 8;
/// For a state of up to this many keys and sessions, every way of losing some of them is tried.
const SEARCHED_PARTS: usize = 14;

/// What a node reported of its state at one index.
#[derive(Clone)]
struct Report {
    at: Time,
    node: NodeId,
    digest: u64,
    /// The data and the sessions, if they could be rebuilt.
    store: Option<Store>,
}

/// Returns the configuration that, together with `store`, has the hash `digest`, if there is one.
/// The hash of a state is the XOR of the store's hash and the configuration's bits.
fn configuration(store: &Store, digest: u64, nodes: NodeSet) -> Option<Membership> {
    let bits = store.digest() ^ digest;
    let [voters, outgoing, learners] =
        [0, 16, 32].map(|shift| nodes.filter(|node| bits >> (shift + node.0) & 1 == 1));
    Some(Membership { voters, outgoing, learners }).filter(|it| it.bits() == bits)
}

/// The states that result if a snapshot of `whole` loses some of its keys or sessions.
fn losses(whole: &Store) -> impl Iterator<Item = Store> {
    let parts = whole.parts();
    let (values, sessions): (Vec<_>, Vec<_>) =
        parts.iter().copied().partition(|part| matches!(part, Part::Value(..)));
    let subsets = if parts.len() <= SEARCHED_PARTS { 1_u32 << parts.len() } else { 1 };
    let subset = move |kept: u32| {
        let places = parts.iter().zip(0..SEARCHED_PARTS);
        Vec::from_iter(places.filter(|(_, place)| kept >> place & 1 == 1).map(|(part, _)| *part))
    };
    [values, sessions].into_iter().chain((0..subsets).map(subset)).map(|it| Store::from_parts(&it))
}

impl Record {
    /// Returns sentences on how the two states differ, if `replica-digest` fired no later than the
    /// violation that is being explained.
    pub(super) fn differing_states(&self) -> Option<String> {
        let violation = self.outcome.violation(Check::ReplicaDigest);
        let violation = violation.filter(|it| it.at <= self.climax())?;
        let index = violation.breach.index()?;
        let [first, second] = self.reports(violation, index)?;
        let [one, other] = [&first, &second].map(|it| match first.node == second.node {
            true => format!("{} at {}", it.node, it.at),
            false => it.node.to_string(),
        });
        let [Some(expected), Some(found)] = [&first, &second].map(|it| self.contents(it)) else {
            return Some(format!(
                "The state at index {index} has the hash {:016x} on {one} and {:016x} on {other}. The nodes report only these hashes, so the contents cannot be compared.",
                first.digest, second.digest
            ));
        };
        let names = expected.keys().chain(found.keys().filter(|it| !expected.contains_key(*it)));
        let differences =
            names.filter(|name| expected.get(*name) != found.get(*name)).map(|name| {
                let [a, b] = [&expected, &found].map(|it| it.get(name).map_or("missing", |it| it));
                format!("{name} is {a} on {one}, but {b} on {other}")
            });
        let mut differences = Vec::from_iter(differences);
        let more = differences.len().saturating_sub(NAMED);
        differences.truncate(NAMED);
        differences.extend((more > 0).then(|| format!("and {more} more parts differ")));
        Some(format!("In the state at index {index}, {}.", differences.join("; ")))
    }

    /// Returns the first report of the state at `index`, and the one that contradicts it.
    fn reports(&self, violation: &Violation, index: Index) -> Option<[Report; 2]> {
        let is_applications = violation.breach.aspect().is_some();
        let (mut stores, mut by_digest) = (PerNode::<Store>::default(), FxHashMap::default());
        let (mut first, mut second) = (None::<Report>, None);
        self.replay(|_, event, observation, cluster| {
            let (&Logged::Observed(node, _), Some(&observation), None) =
                (event, observation, &second)
            else {
                return;
            };
            let fits =
                |store: &Store, digest| configuration(store, digest, cluster.nodes).is_some();
            let (reached, digest, store) = match observation {
                Observation::Digested { index, digest } if is_applications => (index, digest, None),
                _ if is_applications => return,
                Observation::Applied { index, entry, executed, digest } => {
                    // After a restart, a node may go on from its old state or from an empty one.
                    let bases = [std::mem::take(&mut stores[node]), Store::default()];
                    let mut results = bases.into_iter().map(|mut store| {
                        if let (Payload::Command(command), Some(_)) = (entry.payload, executed) {
                            store.execute(&command);
                        }
                        store
                    });
                    (index, digest, results.find(|store| fits(store, digest)))
                }
                Observation::Restored { index, digest, .. } => {
                    (index, digest, by_digest.get(&digest).cloned())
                }
                _ => return,
            };
            if let Some(store) = &store {
                stores[node] = store.clone();
                by_digest.entry(digest).or_insert_with(|| store.clone());
            }
            let is_restore = matches!(observation, Observation::Restored { .. });
            match &first {
                _ if reached != index => {}
                None if !is_restore => {
                    first = Some(Report { at: cluster.now, node, digest, store })
                }
                Some(first) if first.digest != digest => {
                    let mut guesses =
                        first.store.iter().flat_map(losses).chain(by_digest.values().cloned());
                    let store = store.or_else(|| guesses.find(|store| fits(store, digest)));
                    second = Some(Report { at: cluster.now, node, digest, store });
                }
                _ => {}
            }
        });
        Some([first?, second?])
    }

    /// Names each part of a state, and describes what it holds.
    fn contents(&self, report: &Report) -> Option<BTreeMap<String, String>> {
        let (store, nodes) =
            (report.store.as_ref()?, NodeSet::first(self.scenario.world.nodes as u8));
        let members = configuration(store, report.digest, nodes)?;
        let parts = store.parts().into_iter().filter_map(|part| match part {
            Part::Value(key, value) if value != Value::ABSENT => {
                Some((format!("the key k{}", key.0), self.values.brief(value)))
            }
            Part::Session(client, sequence, answer) => Some((
                format!("the session of c{}", client.0),
                format!("at request {sequence} ({})", self.values.outcome(answer)),
            )),
            _ => None,
        });
        Some(parts.chain([("the configuration".to_owned(), members.to_string())]).collect())
    }
}
