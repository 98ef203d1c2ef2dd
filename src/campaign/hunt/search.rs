//! What a hunt tries next. It sees states and costs, and never which variant runs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::nemesis::Sighting;
use crate::sim::{Fault, Outcome};
use crate::subject::Random;

pub(super) fn knob(name: &str, default: u32) -> u32 {
    static K: std::sync::LazyLock<std::collections::BTreeMap<String, u32>> = std::sync::LazyLock::new(|| std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?))).collect());
    K.get(name).copied().unwrap_or(default)
}

const LEADS: usize = 2000;

/// One run to make.
#[derive(Clone)]
pub(super) struct Sortie {
    pub(super) world: usize,
    pub(super) seed: u64,
    /// The faults of an earlier run of that seed, and the point at which to leave them.
    pub(super) branch: Option<(Arc<[Fault]>, Sighting)>,
}

pub(super) struct Search {
    /// How many runs have reached each state.
    visits: FxHashMap<u64, u32>,
    /// For each world: lately, the rarity of what it reached, and the events that this took.
    yields: Vec<[f64; 2]>,
    leads: Vec<Sortie>,
}

impl Search {
    pub(super) fn new(worlds: usize) -> Self {
        Self { visits: FxHashMap::default(), yields: vec![[20.0, 1000.0]; worlds], leads: Vec::new() }
    }

    pub(super) fn states(&self) -> usize {
        self.visits.len()
    }

    pub(super) fn choose(&mut self, seed: u64) -> Sortie {
        let mut random = Random::stream(seed, "search", 0);
        if random.percent(knob("BRANCH", 0)) {
            let visits = |lead: &&Sortie| lead.branch.as_ref().map(|(_, from)| self.visits[&from.state]);
            let drawn = (0..knob("DRAWS", 8)).filter_map(|_| random.pick(&self.leads));
            if let Some(lead) = drawn.min_by_key(visits).cloned() {
                if let Some((_, from)) = &lead.branch {
                    *self.visits.entry(from.state).or_default() += 1;
                }
                return lead;
            }
        }
        let rate = |[rarity, events]: &[f64; 2]| (rarity / events).powi(knob("POW", 1) as i32);
        let best = self.yields.iter().map(rate).fold(f64::MIN_POSITIVE, f64::max);
        let world = random.weighted(self.yields.iter().map(|sums| 50 + (1000.0 * rate(sums) / best) as u32));
        Sortie { world, seed, branch: None }
    }

    pub(super) fn learn(&mut self, sortie: &Sortie, mut sightings: Vec<Sighting>, outcome: &Outcome) {
        sightings.sort_by_key(|sighting| sighting.state);
        sightings.dedup_by_key(|sighting| sighting.state);
        let mut rarity = 0.0;
        for sighting in &sightings {
            let visits = self.visits.entry(sighting.state).or_default();
            *visits = visits.saturating_add(1);
            rarity += 1.0 / f64::from(*visits);
        }
        if sortie.branch.is_none() {
            let [rarities, events] = &mut self.yields[sortie.world];
            (*rarities, *events) = (*rarities * 0.99 + rarity, *events * 0.99 + outcome.events as f64);
        }
        let rarest = sightings.iter().min_by_key(|sighting| (self.visits[&sighting.state], sighting.at));
        if let Some(&from) = rarest.filter(|_| outcome.violations.is_empty()) {
            let lead = Sortie { branch: Some((outcome.faults[..].into(), from)), ..*sortie };
            if self.leads.len() < LEADS {
                self.leads.push(lead);
            } else {
                self.leads[outcome.digest as usize % LEADS] = lead;
            }
        }
    }
}
