//! The CSV files of a sweep. They hold no timings, so equal settings give equal bytes.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use crate::campaign::stats::Count;
use crate::campaign::{Campaign, Shard};
use crate::oracle::Check;
use crate::run::Trial;
use crate::sim::Outcome;

pub(crate) const SEEDS_HEADER: &str = "variant,world,seed,strategy,knobs,first_invariant,first_time_ms,level,fired,diverged,ops,events,digest\n";
const MATRIX_HEADER: &str = "variant,world,nemesis,seeds,caught,damage,client_visible,diverged,unknown,panicked,rate,ci_low,ci_high,first_seed,first_invariant,top_invariant,ops_per_run,ops_under_faults,seed_range,settings\n";
const INVARIANTS_HEADER: &str = "variant,world,invariant,fired,first,only\n";

/// Keeps a spreadsheet from taking a name for a formula.
pub(crate) fn as_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Shows `None` as an empty field.
pub(crate) fn or_empty(value: Option<impl Display>) -> impl Display {
    std::fmt::from_fn(move |f| value.as_ref().map_or(Ok(()), |value| value.fmt(f)))
}

/// CSV rows in memory.
pub(crate) struct Rows {
    writer: csv::Writer<Vec<u8>>,
    field: String,
}

impl Rows {
    pub(crate) fn new() -> Self {
        Self::under("")
    }

    pub(crate) fn under(header: &str) -> Self {
        Self {
            writer: csv::WriterBuilder::new().buffer_capacity(512).from_writer(header.into()),
            field: String::new(),
        }
    }

    pub(crate) fn push(&mut self, fields: &[&dyn Display]) {
        // Writing to memory cannot fail.
        for field in fields {
            self.field.clear();
            _ = write!(self.field, "{field}");
            _ = self.writer.write_field(&*as_text(&self.field));
        }
        _ = self.writer.write_record(None::<&[u8]>);
    }

    pub(crate) fn finish(self) -> String {
        String::from_utf8(self.writer.into_inner().unwrap_or_default()).unwrap_or_default()
    }

    /// A row of `seeds.csv`.
    pub(crate) fn seed(
        &mut self,
        variant: &str,
        trial: &Trial<'_>,
        outcome: &Outcome,
        diverged: bool,
    ) {
        let first = outcome.violations.first();
        self.push(&[
            &variant,
            &trial.world.name,
            &trial.seed,
            &trial.strategy.name,
            &trial.knobs,
            &or_empty(first.map(|violation| violation.check)),
            &or_empty(first.map(|violation| violation.at.0)),
            &or_empty(outcome.worst_level()),
            &outcome.fired_names(" "),
            &diverged,
            &outcome.history.answer_times().count(),
            &outcome.events,
            &format_args!("{:016x}", outcome.digest),
        ]);
    }
}

/// The seeds of a campaign, and its shard if it is one.
pub(crate) fn seed_range(campaign: &Campaign) -> String {
    let seeds = campaign.settings.seeds;
    if campaign.shard == Shard::WHOLE {
        seeds.to_string()
    } else {
        format!("{seeds} shard {}", campaign.shard)
    }
}

/// The settings other than the nemesis, on one line.
pub(crate) fn settings(campaign: &Campaign) -> String {
    let choices = &campaign.settings.choices;
    let knobs = if choices.knobs == Some(true) { "on" } else { "off" };
    let sets: String = choices
        .set
        .iter()
        .flat_map(|set| [" ".to_owned(), set.replace(char::is_whitespace, "")])
        .collect();
    format!("knobs={knobs} oracles={}{sets}", choices.oracles)
}

pub(crate) fn matrix(campaign: &Campaign) -> String {
    let mut rows = Rows::under(MATRIX_HEADER);
    for cell in &campaign.cells {
        let tally = &cell.tally;
        let [low, high] = Count { hits: tally.caught, trials: tally.seeds }.interval();
        rows.push(&[
            &cell.variant,
            &cell.world,
            &campaign.settings.nemesis_name,
            &tally.seeds,
            &tally.caught,
            &tally.damage,
            &tally.client_visible,
            &tally.diverged,
            &tally.unknown,
            &tally.counts(Check::NodePanic).fired,
            &format_args!("{:.6}", tally.per_seed(tally.caught)),
            &format_args!("{low:.6}"),
            &format_args!("{high:.6}"),
            &or_empty(tally.first.map(|(seed, _)| seed)),
            &or_empty(tally.first.map(|(_, check)| check)),
            &or_empty(tally.top_check()),
            &format_args!("{:.1}", tally.per_seed(tally.ops)),
            &format_args!("{:.1}", tally.per_seed(tally.ops_under_faults)),
            &seed_range(campaign),
            &settings(campaign),
        ]);
    }
    rows.finish()
}

pub(crate) fn invariants(campaign: &Campaign) -> String {
    let mut rows = Rows::under(INVARIANTS_HEADER);
    for cell in &campaign.cells {
        for (check, counts) in &cell.tally.checks {
            rows.push(&[
                &cell.variant,
                &cell.world,
                check,
                &counts.fired,
                &counts.first,
                &counts.only,
            ]);
        }
    }
    rows.finish()
}
