//! Writes the results in the `mutation-testing-report` JSON schema of the Stryker project, so that
//! its report viewers can show them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{command, text};
use crate::campaign::mutant::SourceFile;
use crate::campaign::verdict::{Fate, MutantVerdict, Scorecard};

pub(crate) fn report(card: &Scorecard<'_>) -> Result<String> {
    let mut files = BTreeMap::new();
    for verdicts in card.verdicts.chunk_by(|a, b| a.site.file.name == b.site.file.name) {
        let file = verdicts[0].site.file;
        let mutants: Vec<_> = verdicts.iter().map(|it| mutant(card, it)).collect();
        files.insert(
            &file.name,
            json!({ "language": card.language.to_lowercase(), "source": file.text, "mutants": mutants }),
        );
    }
    let report = json!({
        "schemaVersion": "2",
        // The schema requires thresholds, by which viewers colour the score. These are Stryker's
        // defaults.
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "raft-mutants", "version": env!("CARGO_PKG_VERSION") },
        "files": files,
    });
    Ok(serde_json::to_string_pretty(&report)? + "\n")
}

fn mutant(card: &Scorecard<'_>, verdict: &MutantVerdict<'_>) -> Value {
    let (file, mutant) = (verdict.site.file, verdict.site.mutant);
    // If the user's tests have judged, the status is theirs, as it is in other tools.
    let status = verdict.record.test_outcome().map_or(verdict.status, Fate::from);
    let status = match status {
        Fate::Survived | Fate::Unchanged => "Survived",
        Fate::Unreached => "NoCoverage",
        Fate::Undecided => "Pending",
        Fate::Caught => "Killed",
        Fate::Hang => "Timeout",
        Fate::Unbuildable => "CompileError",
    };
    let mut reason = text::outcome_line(verdict);
    reason.extend(verdict.failure().map(|failure| format!("\n{}", command(failure))));
    reason.extend(card.reason(verdict).map(|accepted| format!("\naccepted: {accepted}")));
    json!({
        "id": mutant.id,
        "mutatorName": mutant.operator.to_string(),
        "description": mutant.function,
        "replacement": mutant.replacement,
        "location": {
            "start": position(file, mutant.bytes.start),
            "end": position(file, mutant.bytes.end),
        },
        "status": status,
        "statusReason": reason,
        "testsCompleted": verdict.record.trials.runs,
    })
}

/// Converts a byte offset to a line and a column. Columns count UTF-16 code units, because the
/// viewers are written in JavaScript.
fn position(file: &SourceFile, byte: usize) -> Value {
    json!({ "line": file.line(byte), "column": file.line_before(byte).encode_utf16().count() + 1 })
}
