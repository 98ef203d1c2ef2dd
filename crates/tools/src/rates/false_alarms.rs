//! Tests that the gate raises false alarms no more often than it promises. They draw pairs of
//! imaginary sweeps from the same true catch rates, and count how often the gate reports a fall.

use std::path::Path;

use contract::subject::Random;
use engine::run::CONTROL;
use engine::stats::Proportion;
use simulator::oracle::Level;

use super::alarms::{Alarms, FALSE_ALARMS};
use super::{Comparison, matrix};

const SIZES: [u64; 4] = [500, 2000, 5000, 20_000];

/// An imaginary bug whose true catch rates are known.
struct ModelBug {
    name: String,
    /// The share of seeds whose fault strategy is able to catch the bug. These are the same seeds
    /// in every world, which makes the worlds' counts correlated.
    apt: f64,
    /// Three probabilities for each world. The first is that the bug is caught, on a seed that is
    /// able to show it. The second is that a catch comes with damage, which is wrong data or a
    /// failed client. The third is that a client sees that damage.
    worlds: Vec<[f64; 3]>,
}

/// Draws how many of `trials` succeed, when each does so with the given `chance`. For speed, it
/// draws the gap from one success to the next, and not each trial.
fn successes(random: &mut Random, trials: u64, chance: f64) -> u64 {
    if chance > 0.5 {
        return trials - successes(random, trials, 1.0 - chance);
    }
    if chance == 0.0 {
        return 0;
    }
    let (mut count, mut used) = (0, 0.0);
    loop {
        let uniform = f64::from(random.between([1, 1 << 30])) / f64::from(1 << 30);
        used += (uniform.ln() / (-chance).ln_1p()).floor() + 1.0;
        if used > trials as f64 {
            return count;
        }
        count += 1;
    }
}

/// Draws the result of one imaginary sweep of a bug: for each world, the number of seeds that reach
/// each level of severity.
fn sweep(random: &mut Random, bug: &ModelBug, seeds: u64) -> Vec<(Level, Proportion)> {
    let apt = successes(random, seeds, bug.apt);
    let mut counts = Vec::new();
    for shares in &bug.worlds {
        let mut hits = apt;
        for (level, &share) in Level::ALL.into_iter().zip(shares) {
            hits = successes(random, hits, share);
            counts.push((level, Proportion { hits, trials: seeds }));
        }
    }
    counts
}

fn alarm_rate(
    then: &[ModelBug],
    now: &[ModelBug],
    [baseline, seeds]: [u64; 2],
    trials: u64,
) -> Proportion {
    let random = &mut Random::stream(baseline, "false alarms", seeds);
    let mut hits = 0;
    for _ in 0..trials {
        let mut comparisons = Vec::new();
        for (then, now) in then.iter().zip(now) {
            let cells = sweep(random, then, baseline).into_iter().zip(sweep(random, now, seeds));
            comparisons.extend(cells.map(|((level, old), (_, new))| {
                Comparison::new(&then.name, "", level, [old, new])
            }));
        }
        hits += u64::from(!Alarms::raised_by(&comparisons, &[]).is_empty());
    }
    Proportion { hits, trials }
}

/// Thirteen imaginary bugs in four worlds. The rarest is caught on 1 seed in 50,000, and the most
/// common on 1 seed in 100.
fn rare_bugs() -> Vec<ModelBug> {
    let bug = |step| ModelBug {
        name: format!("bug {step}"),
        apt: 0.1,
        worlds: vec![[0.0002 * 1.68_f64.powi(step), 0.5, 0.5]; 4],
    };
    (0..13).map(bug).collect()
}

/// Builds imaginary bugs from a released baseline, by taking its measured rates as the true rates.
fn measured_bugs(suite: &str) -> Vec<ModelBug> {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frozen/format-1/baselines");
    let rows = matrix::read(&folder.join(format!("{suite}.csv"))).unwrap();
    let shares = |row: &matrix::MatrixRow| {
        let [caught, damage, visible] = row.counts;
        [(caught, row.seeds), (damage, caught), (visible, damage)]
            .map(|(hits, trials)| Proportion { hits, trials }.rate())
    };
    rows.chunk_by(|a, b| a.variant == b.variant)
        .filter(|cells| cells[0].variant != CONTROL)
        .map(|cells| ModelBug {
            name: cells[0].variant.clone(),
            apt: 1.0,
            worlds: cells.iter().map(shares).collect(),
        })
        .collect()
}

/// Prints the rate of false alarms for each pair of baseline size and sweep size. Asserts that no
/// rate is significantly above `FALSE_ALARMS`, and that the overall rate is not above it at all.
fn assert_promise_holds(name: &str, bugs: &[ModelBug], trials: u64) {
    let mut all = Proportion { hits: 0, trials: 0 };
    for baseline in SIZES {
        for seeds in SIZES {
            let alarms = alarm_rate(bugs, bugs, [baseline, seeds], trials);
            println!("{name}, baseline {baseline}, sweep {seeds}: {} of {trials}", alarms.hits);
            assert!(alarms.interval()[0] <= FALSE_ALARMS);
            all.hits += alarms.hits;
            all.trials += trials;
        }
    }
    println!("{name}: {:.2}% in all", all.rate() * 100.0);
    assert!(all.rate() <= FALSE_ALARMS);
}

#[test]
fn rare_bugs_raise_few_false_alarms() {
    assert_promise_holds("rare", &rare_bugs(), 200);
}

#[test]
fn the_simulation_sees_a_true_fall() {
    let mut blunted = rare_bugs();
    blunted[8].apt = 0.0;
    let alarms = alarm_rate(&rare_bugs(), &blunted, [20_000, 5000], 100);
    assert!(alarms.rate() > 0.95, "{alarms:?}");
}

#[test]
#[ignore = "takes minutes"]
fn false_alarms_stay_within_the_promise_at_length() {
    assert_promise_holds("rare", &rare_bugs(), 5000);
    assert_promise_holds("core", &measured_bugs("core"), 1000);
    assert_promise_holds("field", &measured_bugs("field"), 1000);
}
