//! Joins the result folders of a sweep that was run in parts, and gives what a single sweep would
//! have written. A part may cover some of the seeds (a shard), or a bug that was built separately.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use engine::input::{read_text, typed};
use engine::run::{CONTROL, Harness};
use engine::sweep::{Campaign, Cell, SeedRow, Shard};

use super::seeds_file;
use crate::folder::{Folder, ensure_finished};

pub fn read_campaign(folder: &Path) -> Result<Campaign> {
    let path = Folder::current(folder, "campaign.json");
    let parse = |text: String| -> Result<Campaign> {
        let value: serde_json::Value = serde_json::from_str(&text)?;
        ensure!(
            (1..=Campaign::FORMAT).any(|format| value["format"] == format),
            "its format is {}, and this version reads up to {}",
            value["format"],
            Campaign::FORMAT
        );
        let campaign: Campaign = typed::from_json(&value)?;
        let (worlds, seeds) =
            (&campaign.settings.world_names, campaign.settings.seeds.count(campaign.shard));
        let whole = |row: &[Cell]| {
            row.iter().map(|cell| &cell.world).eq(worlds)
                && row.iter().all(|cell| {
                    cell.tally.seeds == seeds
                        && cell.tally.failed() <= seeds
                        && cell.tally.known_failures() <= seeds
                })
        };
        ensure!(
            campaign.cells.first().is_some_and(Cell::is_control) && campaign.rows().all(whole),
            "its cells do not match its settings"
        );
        Ok(campaign)
    };
    read_text(&path)
        .and_then(parse)
        .with_context(|| format!("{} is not a finished result folder", folder.display()))
}

/// Checks that the results in `folders` together make exactly one whole sweep, and returns their
/// sum. `records` is called with each row of the merged `seeds.csv`, in order.
pub fn merge(
    harness: &Harness,
    folders: &[PathBuf],
    records: &mut dyn FnMut(SeedRow) -> Result<()>,
) -> Result<Campaign> {
    let parts = folders
        .iter()
        .map(|folder| ensure_finished(folder).and_then(|()| read_campaign(folder)))
        .collect::<Result<Vec<_>>>()?;
    let first = parts.first().context("name at least one folder to merge")?;
    let rank = |variant: &str| {
        (
            variant != CONTROL,
            harness.about.variants.iter().position(|known| known.name == variant),
            variant.to_owned(),
        )
    };
    let mut pieces = BTreeMap::<_, BTreeMap<u32, (&Path, &[Cell])>>::new();
    let mut bug_samples = BTreeMap::new();
    for (folder, part) in folders.iter().zip(&parts) {
        if let Some(difference) = difference(first, part)? {
            bail!(
                "{} and {} are not parts of one sweep: they differ in `{difference}`",
                folders[0].display(),
                folder.display()
            );
        }
        ensure!(
            part.sample == first.sample,
            "{} and {} are not parts of one sweep: they ran other code, since the same seeds went otherwise",
            folders[0].display(),
            folder.display()
        );
        for (bug, sample) in &part.bug_samples {
            let (other, earlier) = *bug_samples.entry(bug).or_insert((folder, sample));
            ensure!(
                earlier == sample,
                "{} and {} are not parts of one sweep: they ran other code for {bug}, since the same seeds went otherwise",
                other.display(),
                folder.display()
            );
        }
        for row in part.rows() {
            let Some((other, earlier)) = pieces
                .entry(rank(&row[0].variant))
                .or_default()
                .insert(part.shard.index, (folder, row))
            else {
                continue;
            };
            let (a, b) = (other.display(), folder.display());
            // Two parts hold the same variant and shard. That is allowed only for the correct Raft,
            // which runs beside every separately built bug, and then the copies must agree.
            ensure!(
                row[0].is_control() && part.rows().count() > 1,
                "{a} and {b} overlap: both hold shard {} of {}",
                part.shard,
                row[0].variant
            );
            ensure!(
                earlier == row,
                "{a} and {b} are not parts of one sweep: their controls differ"
            );
        }
    }

    let mut merged = Campaign {
        shard: Shard::WHOLE,
        sample: None,
        bug_samples: BTreeMap::new(),
        cells: Vec::new(),
        ..first.clone()
    };
    for ((.., variant), shards) in &pieces {
        if let Some(index) = (0..first.shard.count).find(|index| !shards.contains_key(index)) {
            bail!("shard {index}/{} of {variant} is missing", first.shard.count);
        }
        let mut rows = shards.values().map(|(_, row)| *row);
        let mut sum = rows.next().unwrap_or_default().to_vec();
        rows.for_each(|row| {
            sum.iter_mut().zip(row).for_each(|(sum, cell)| sum.tally.add(&cell.tally))
        });
        merged.cells.extend(sum);
    }
    merge_records(&merged, folders, &parts, records)?;
    Ok(merged)
}

/// Returns the name of a setting in which two parts of a sweep differ, if there is one.
fn difference(a: &Campaign, b: &Campaign) -> Result<Option<String>> {
    if a.format != b.format {
        return Ok(Some("format".to_owned()));
    }
    if a.shard.count != b.shard.count {
        return Ok(Some("the number of shards".to_owned()));
    }
    let (a, b) = (serde_json::to_value(&a.settings)?, serde_json::to_value(&b.settings)?);
    // A setting that was not given is absent from the JSON, so look at the keys of both parts.
    let keys = [&a, &b].into_iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
    let differing = keys.filter(|&key| a[key] != b[key]).cloned();
    // `engine` and `definitions` are derived from the other settings. Name one of them only if no
    // other setting differs.
    Ok(differing.min_by_key(|key| key == "engine" || key == "definitions"))
}

/// Merges the `seeds.csv` files of the parts, and passes each row to `out`. Every part lists its
/// runs in the same order as a whole sweep does, so one pass over the files is enough.
fn merge_records(
    merged: &Campaign,
    folders: &[PathBuf],
    parts: &[Campaign],
    out: &mut dyn FnMut(SeedRow) -> Result<()>,
) -> Result<()> {
    let unusable = |folder: &Path| {
        format!("the seeds.csv of {} is missing, truncated or edited", folder.display())
    };
    let open = |folder: &PathBuf| seeds_file::read(folder).with_context(|| unusable(folder));
    let mut readers = folders.iter().map(open).collect::<Result<Vec<_>>>()?;
    let holders = |variant: &str| -> Vec<usize> {
        (0..parts.len())
            .filter(|&part| parts[part].cells.iter().any(|cell| cell.variant == variant))
            .collect()
    };
    let variants: Vec<_> =
        merged.rows().map(|row| (&row[0].variant, holders(&row[0].variant))).collect();

    for (shard, seed) in
        (0..parts[0].shard.count).cycle().zip(merged.settings.seeds.iter(Shard::WHOLE))
    {
        for world in &merged.settings.world_names {
            for (variant, holders) in &variants {
                let mut agreed = None;
                for &part in holders.iter().filter(|&&part| parts[part].shard.index == shard) {
                    let record = readers[part]
                        .next()
                        .transpose()
                        .with_context(|| unusable(&folders[part]))?;
                    let record = record
                        .filter(|it| (&it.variant, &it.world, it.seed) == (*variant, world, seed));
                    let folder = folders[part].display();
                    let record = record.with_context(|| format!("seeds.csv in {folder} is truncated or edited: it lacks seed {seed} of {variant} in {world}"))?;
                    ensure!(
                        agreed.as_ref().is_none_or(|other| *other == record),
                        "the control in {folder} differs from another part's on seed {seed}"
                    );
                    agreed = Some(record);
                }
                agreed.map_or(Ok(()), &mut *out)?;
            }
        }
    }
    Ok(())
}
