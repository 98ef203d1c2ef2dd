//! Confidence intervals and significance tests, for comparing failure rates and running times.

use libm::{erfc, lgamma};

/// The z-score for 95% confidence: a standard normal value is this close to 0 with probability
/// 0.95.
const Z_95: f64 = 1.959_963_984_540_054;

/// An observed rate: `hits` successes in `trials` attempts.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Proportion {
    pub hits: u64,
    pub trials: u64,
}

impl Proportion {
    pub fn rate(self) -> f64 {
        self.hits as f64 / self.trials.max(1) as f64
    }

    /// Returns the 95% confidence interval for the rate, as Wilson's score interval.
    pub fn interval(self) -> [f64; 2] {
        if self.trials == 0 {
            return [0.0, 1.0];
        }
        let (z, n, p) = (Z_95, self.trials as f64, self.rate());
        let centre = p + z * z / (2.0 * n);
        let half = z * (p * (1.0 - p) / n + z * z / (4.0 * n * n)).sqrt();
        [centre - half, centre + half].map(|bound| (bound / (1.0 + z * z / n)).clamp(0.0, 1.0))
    }

    /// Returns how many new trials give a 99% chance of at least one hit, if the true rate is as low
    /// as the bottom of its interval. Returns `None` if there has been no hit.
    pub fn trials_for_99(self) -> Option<u64> {
        let [low, _] = self.interval();
        (self.hits > 0).then(|| (0.01_f64.ln() / (-low).ln_1p()).ceil().max(1.0) as u64)
    }

    /// Returns the p-value of Fisher's exact test, one-sided: the probability of `self` having this
    /// few hits or fewer, if `self` and `other` had the same true rate.
    pub fn p_below(self, other: Self) -> f64 {
        let (trials, hits) = (self.trials + other.trials, self.hits + other.hits);
        let ln_choose = |n: u64, k: u64| {
            lgamma(n as f64 + 1.0) - lgamma(k as f64 + 1.0) - lgamma((n - k) as f64 + 1.0)
        };
        let chance = |own: u64| {
            (ln_choose(self.trials, own) + ln_choose(other.trials, hits - own)
                - ln_choose(trials, hits))
            .exp()
        };
        // Sum only the terms that matter. The standard deviation is at most the square root of the
        // mean, and terms more than ten deviations further out are negligible.
        let mean = Self { hits, trials }.rate() * self.trials as f64;
        let (mean, reach) = (mean as u64, (10.0 * mean.sqrt()) as u64 + 30);
        let least =
            self.hits.min(mean).saturating_sub(reach).max(hits.saturating_sub(other.trials));
        (least..=self.hits.min(mean + reach)).map(chance).sum::<f64>().min(1.0)
    }
}

/// Returns which `p_values` are significant by Holm's method, which keeps the probability of any
/// false positive among them at or below `alpha`.
pub fn holm(p_values: &[f64], alpha: f64) -> Vec<bool> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut significant = vec![false; p_values.len()];
    for (rank, place) in order.into_iter().enumerate() {
        if p_values[place] > alpha / (p_values.len() - rank) as f64 {
            break;
        }
        significant[place] = true;
    }
    significant
}

/// Counts the p-values that are significant, allowing a 5% probability of any false positive.
pub fn count_significant(p_values: impl Iterator<Item = f64>) -> usize {
    holm(&Vec::from_iter(p_values), 0.05).into_iter().filter(|&stands| stands).count()
}

/// Returns a 95% confidence interval for the median of `sorted`, from its order statistics. With
/// fewer than six values no such interval exists, and the result is the minimum and the maximum.
pub fn median_interval(sorted: &[f64]) -> [f64; 2] {
    let count = sorted.len() as f64;
    let chance = |below: usize| {
        let below = below as f64;
        (lgamma(count + 1.0)
            - lgamma(below + 1.0)
            - lgamma(count - below + 1.0)
            - count * 2_f64.ln())
        .exp()
    };
    let tails = (0..sorted.len()).scan(0.0, |sum, below| {
        *sum += chance(below);
        Some(*sum)
    });
    let outside = tails.take_while(|&tail| tail <= 0.025).count().saturating_sub(1);
    [sorted.get(outside), sorted.iter().rev().nth(outside)]
        .map(|end| end.copied().unwrap_or(f64::INFINITY))
}

/// Returns the p-value of the one-sided Mann-Whitney test, by the normal approximation: the
/// probability that `own` would rank this low against `other` if both came from the same
/// distribution. Infinite values count as equal to each other.
pub fn p_lower(own: &[f64], other: &[f64]) -> f64 {
    let (m, n, all) = (own.len() as f64, other.len() as f64, [own, other].concat());
    let count = |values: &[f64], keep: &dyn Fn(f64) -> bool| {
        values.iter().filter(|&&it| keep(it)).count() as f64
    };
    let above: f64 =
        own.iter().map(|&x| count(other, &|y| y < x) + count(other, &|y| y == x) / 2.0).sum();
    let ties: f64 = all.iter().map(|&x| count(&all, &|y| y == x).powi(2) - 1.0).sum();
    let variance = m * n / 12.0 * (m + n + 1.0 - ties / ((m + n) * (m + n - 1.0)));
    if variance > 0.0 {
        erfc((m * n / 2.0 - above - 0.5) / (2.0 * variance).sqrt()) / 2.0
    } else {
        1.0
    }
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(hits: u64, trials: u64) -> Proportion {
        Proportion { hits, trials }
    }

    /// The expected values are SciPy's `fisher_exact(.., alternative="less")`.
    #[test]
    fn p_values_match_scipy() {
        let cases = [
            (count(1, 10), count(11, 14), 1.379728093e-03),
            (count(500, 5000), count(4000, 20000), 6.588085700e-68),
            (count(950, 5000), count(4000, 20000), 5.810722277e-02),
            (count(0, 5000), count(40, 20000), 1.318888141e-04),
            (count(4990, 5000), count(20000, 20000), 1.016648110e-07),
            (count(30, 2000), count(250, 20000), 8.540233758e-01),
        ];
        for (ours, theirs, expected) in cases {
            let p = ours.p_below(theirs);
            assert!(
                (p / expected - 1.0).abs() < 1e-6,
                "{ours:?} against {theirs:?}: {p}, not {expected}"
            );
        }
    }

    #[test]
    fn p_values_match_the_whole_sum() {
        use statrs::distribution::{DiscreteCDF, Hypergeometric};
        for (trials, others) in [(1, 1), (1, 2000), (60, 500), (2000, 500)] {
            let elevenths = |trials| (0..=11).map(move |step| count(trials * step / 11, trials));
            for (ours, theirs) in elevenths(trials)
                .flat_map(|ours| elevenths(others).map(move |theirs| (ours, theirs)))
            {
                let draws = Hypergeometric::new(trials + others, ours.hits + theirs.hits, trials);
                let (p, whole) = (ours.p_below(theirs), draws.unwrap().cdf(ours.hits));
                assert!((p - whole).abs() <= 1e-9 * whole + 1e-300, "{ours:?} against {theirs:?}");
            }
        }
    }

    /// The expected values are SciPy's `binomtest(..).proportion_ci(method="wilson")`.
    #[test]
    fn intervals_match_scipy() {
        for (count, expected) in [
            (count(0, 2000), [0.0000000000, 0.0019170473]),
            (count(37, 2000), [0.0134513498, 0.0253947667]),
            (count(5, 10), [0.2365930905, 0.7634069095]),
        ] {
            let interval = count.interval();
            assert!(
                (0..2).all(|end| f64::abs(interval[end] - expected[end]) < 1e-8),
                "{count:?}: {interval:?}"
            );
        }
    }

    /// The expected value is SciPy's `mannwhitneyu(.., alternative="less", method="asymptotic")`.
    #[test]
    fn the_rank_test_matches_scipy_and_ties_the_misses() {
        let miss = f64::INFINITY;
        let p = p_lower(&[1.0, 2.0, 3.0, 5.0, miss], &[4.0, 5.0, 7.0, miss, miss, miss]);
        assert!((p - 0.0556703494).abs() < 1e-8, "{p}");
        assert_eq!(p_lower(&[miss; 20], &[miss; 20]), 1.0);
    }

    #[test]
    fn the_median_of_twenty_lies_between_the_sixth_and_the_fifteenth() {
        let values: Vec<_> = (1..=20).map(f64::from).collect();
        assert_eq!(
            [median_interval(&values), median_interval(&values[..3])],
            [[6.0, 15.0], [1.0, 3.0]]
        );
    }

    #[test]
    fn the_trials_for_a_99_percent_chance_come_from_the_low_end_of_the_interval() {
        // The low end is 0.01345, and 0.98655 to the power of 341 is the first below 0.01.
        assert_eq!(count(37, 2000).trials_for_99(), Some(341));
        assert_eq!(count(2000, 2000).trials_for_99(), Some(1));
        assert_eq!(count(0, 2000).trials_for_99(), None);
    }

    #[test]
    fn holm_loosens_with_each_rejection_and_stops_at_the_first_failure() {
        assert_eq!(holm(&[0.004, 0.003, 0.5], 0.01), [true, true, false]);
        assert_eq!(holm(&[0.004, 0.004, 0.004], 0.01), [false, false, false]);
    }
}
