//! The self-check: runs a seed twice, and finds the first event at which the runs differ.

use super::Trial;
use super::trace::Trace;

/// A sentence that names the first difference, if there is one.
pub(crate) fn first_difference(trial: &Trial<'_>, variant: Option<&str>) -> Option<String> {
    let traced = || {
        let mut lines = Vec::new();
        let digest = trial.run(variant, Some(&mut Trace(|line| lines.push(line)))).digest;
        lines.push(format!("the end, with digest {digest:016x}"));
        lines
    };
    let (first, second) = (traced(), traced());
    let (event, (a, b)) = (1..).zip(first.iter().zip(&second)).find(|(_, (a, b))| a != b)?;
    Some(format!(
        "Seed {} in {} is not deterministic. Two runs first differ at event {event}:\n  first:  {}\n  second: {}\nLook for a clock, a global, a hash-ordered collection or randomness not drawn from `Setup::random`.",
        trial.seed,
        trial.world.name,
        a.trim(),
        b.trim()
    ))
}
