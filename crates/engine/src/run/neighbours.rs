//! The runs near a repro's.
//!
//! A repro is timed to the millisecond. After any change to the subject's timing its faults may
//! miss, though the defect is still there. Its neighbours aim the same faults a little differently.

use contract::subject::{Random, Time};
use simulator::sim::Outcome;

use super::{Harness, Scenario};

const MOST_NEIGHBOURS: u64 = 2000;
/// What all the neighbours of one repro may cost together.
const BUDGET: u64 = 2_000_000;

pub(super) struct Neighbourhood {
    pub(super) runs: u64,
    /// The last of them, if it failed.
    pub(super) failure: Option<(Scenario, Outcome)>,
    /// Whether a client was answered in any.
    pub(super) is_alive: bool,
}

pub(super) fn explore(harness: &Harness, variant: Option<&str>, repro: &Scenario) -> Neighbourhood {
    let mut found = Neighbourhood { runs: 0, failure: None, is_alive: false };
    // If nothing else shows that the subject works, the same world without faults can.
    let mut calm =
        Scenario { faults: Vec::new(), stop: Some(Time(repro.world.window_ms())), ..repro.clone() };
    calm.world.clients.count = calm.world.clients.count.max(1);
    calm.world.healing.quiet = false;
    let neighbours = (1..MOST_NEIGHBOURS).map(|number| neighbour(repro, number));
    let mut spent = 0;
    for scenario in [calm].into_iter().chain(neighbours).filter(|it| it.validate().is_ok()) {
        let outcome = scenario.run(harness, variant, None);
        found.runs += 1;
        found.is_alive |= outcome.history.answers() > 0;
        spent += harness.cost_of(&outcome);
        if !outcome.violations.is_empty() {
            return Neighbourhood { failure: Some((scenario, outcome)), ..found };
        } else if spent > BUDGET {
            break;
        }
    }
    found
}

fn neighbour(repro: &Scenario, number: u64) -> Scenario {
    let mut random = Random::stream(repro.seed, "neighbour", number);
    let (mut scenario, timeout_ms) = (repro.clone(), repro.world.raft.election_ms[1]);
    if repro.faults.is_empty() || random.percent(50) {
        scenario.seed = random.between([1, 1_000_000]).into();
    }
    // From a millisecond or two, up to a whole election timeout.
    let reach = (timeout_ms >> random.between([0, 7])).max(1);
    for place in 0..repro.faults.len() {
        if place == 0 || random.percent(30) {
            scenario.shift(place, random.between([0, 2 * reach]) as i32 - reach as i32);
        }
    }
    scenario.stop = repro.stop.map(|stop| stop + 2 * timeout_ms);
    scenario
}
