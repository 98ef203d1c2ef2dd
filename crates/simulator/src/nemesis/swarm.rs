//! `swarm`: a whole world drawn for each seed, within the timing that Raft needs.

use contract::subject::Random;

use super::Draws;
use crate::sim::{Chance, Milli, World};

/// Redraws the keys below, unless the user has pinned them.
pub fn draw_world(world: &mut World, draws: &Draws<'_>) {
    let mut random = Random::stream(draws.seed, "swarm", 0);
    let mut draw = |low, high| random.between([low, high]);
    macro_rules! set {
        ($($first:ident $(.$rest:ident)? = $value:expr;)*) => {$(
            let value = $value;
            if draws.is_free(concat!(stringify!($first) $(, ".", stringify!($rest))?)) {
                world.$first$(.$rest)? = value;
            }
        )*};
    }
    let churns = draw(0, 2) == 0;
    let least_nodes = if draws.is_free("members") { 3 } else { world.members };
    let least_election =
        if draws.is_free("raft.heartbeat_ms") { 2 } else { 3 * world.raft.heartbeat_ms };
    set! {
        nodes = draw(3, 7).max(least_nodes);
        membership.changes_per_s = Milli(draw(200, 1200) * u32::from(churns));
        members = if world.changes_membership() { draw(world.nodes.min(3), world.nodes) } else { world.nodes };
        membership.size = [world.nodes.min(3), world.nodes];
        network.latency_ms = [draw(1, 5), draw(15, 80)];
        network.loss = Chance(draw(0, 80_000));
        network.duplication = Chance(draw(0, 50_000));
        // Both ends stay within 4 to 10 longest latencies, and 3 to 6 heartbeats.
        raft.election_ms = {
            let shortest = (world.network.latency_ms[1] * draw(40, 60) / 10).max(least_election);
            [shortest, shortest * draw(130, 166) / 100]
        };
        raft.heartbeat_ms = (world.raft.election_ms[0] * 10 / draw(30, 36)).max(1);
        faults.partitions_per_s = Milli(draw(100, 800));
        faults.outages_per_s = Milli(draw(200, 1400));
        faults.longest_outage_ms = draw(500, 4000);
        faults.pause_share = Chance(draw(0, 700_000));
        clients.count = draw(2, 6);
        clients.keys = draw(1, 4);
        clients.timeout_ms = world.raft.election_ms[1] * draw(15, 25) / 10;
        membership.joint = world.changes_membership() && draw(0, 1) == 0;
        membership.learners = world.changes_membership() && draw(0, 1) == 0;
        membership.wipes = world.changes_membership() && draw(0, 1) == 0;
        membership.transfers = draw(0, 2) == 0;
        raft.window = draw(0, 1) * draw(2, 6);
        raft.follower_reads = draw(0, 2) == 0;
        raft.apply_ms = draw(0, 1) * draw(1, world.raft.heartbeat_ms);
    }
}
