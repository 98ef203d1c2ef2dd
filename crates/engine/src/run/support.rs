//! Rejects a world that explicitly sets an option which the Raft under test does not support.
//!
//! Otherwise the Raft would ignore the setting, while the checks and the user assumed it was in
//! force.

use std::fmt;

use anyhow::{Result, ensure};
use contract::harness::MAX_NODES;
use contract::subject::{About, ClientOperation, Knob, ReadPath};
use serde_json::json;
use strum::VariantArray;

use super::Harness;
use crate::input::world::WorldSpec;

/// The error for an unsupported option. Its message names the setting, and what the Raft would have
/// to declare in order to use it.
#[derive(Debug)]
pub struct LackedOption(String);

impl fmt::Display for LackedOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for LackedOption {}

pub(super) fn ensure_supported(harness: &Harness, spec: &WorldSpec) -> Result<(), LackedOption> {
    let (about, WorldSpec { world, pinned, changed, .. }) = (&harness.about, spec);
    let lacks = |setting: &str, what: &str| {
        Err(LackedOption(format!(
            "`{setting}` needs {what}, which {} does not declare",
            about.name
        )))
    };
    for (feature, key) in world.features() {
        if pinned.contains(key) && !about.features.contains(&feature) {
            return lacks(key, &format!("the feature `{}`", harness.spell(feature)));
        }
    }
    for &knob in Knob::VARIANTS.iter().filter(|&&knob| !about.varies(knob)) {
        let key = format!("raft.{knob}");
        if changed.contains(&key) {
            let value = &json!(world.raft)[knob.to_string()];
            let setting = format!("{key}={value}").replace('"', "");
            return lacks(&setting, &format!("the knob `{}`", harness.spell(knob)));
        }
    }
    if world.raft.reads == ReadPath::Lease && !about.leases {
        return lacks("raft.reads=lease", "`leases`");
    }
    if about.fixed_membership
        && world.changes_membership()
        && pinned.contains("membership.changes_per_s")
    {
        return Err(LackedOption(format!(
            "`membership.changes_per_s` must be 0, because {} has a fixed membership",
            about.name
        )));
    }
    let sizes = [
        ("nodes", world.nodes),
        ("members", world.members),
        ("membership.size", world.membership.size[0]),
    ];
    match sizes
        .iter()
        .find(|(key, size)| pinned.contains(*key) && *size < about.least_members.into())
    {
        Some((key, _)) => Err(LackedOption(format!(
            "`{key}` must be at least {}, the least size of a cluster of {}",
            about.least_members, about.name
        ))),
        None if about.fixed_membership
            && pinned.contains("nodes")
            && world.members < world.nodes =>
        {
            Err(LackedOption(format!(
                "`members` must equal `nodes`, because {} has a fixed membership",
                about.name
            )))
        }
        None => Ok(()),
    }
}

/// Keeps the clients to the operations that the Raft declares, if it declares any.
pub(super) fn fit_workload(
    about: &About,
    WorldSpec { world, pinned, .. }: &mut WorldSpec,
) -> Result<()> {
    use ClientOperation::{Append, Cas, Delete, Get, Put};
    const USUAL_DELETES: u32 = 15;
    ensure!(
        usize::from(about.least_members) <= MAX_NODES,
        "`least_members` is past the limit of {MAX_NODES} nodes"
    );
    let Some(operations) = &about.operations else { return Ok(()) };
    ensure!(
        operations.contains(&Get) && operations.contains(&Put),
        "the `operations` of {} must include `get` and `put`",
        about.name
    );
    let clients = &mut world.clients;
    if !pinned.contains("clients.delete") {
        clients.delete = USUAL_DELETES;
    }
    for (operation, weight) in
        [(Cas, &mut clients.cas), (Append, &mut clients.append), (Delete, &mut clients.delete)]
    {
        if !operations.contains(&operation) {
            let key = format!("clients.{operation}");
            ensure!(
                *weight == 0 || !pinned.contains(&key),
                "`{key}` must be 0, because {} does not declare that operation",
                about.name
            );
            *weight = 0;
        }
    }
    Ok(())
}
