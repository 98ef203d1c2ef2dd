//! A failure as a file: a scenario, with the violation and the digest that it gave.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{CONTROL, Harness, Scenario};
use crate::oracle::{Check, Level, Violation};
use crate::subject::Time;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Repro {
    format: u32,
    subject: String,
    pub(crate) version: String,
    pub(crate) variant: String,
    pub(crate) violation: Claim,
    pub(crate) digest: String,
    #[serde(flatten)]
    pub(crate) scenario: Scenario,
}

/// The violation that a repro says it shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) invariant: Check,
    pub(crate) level: Level,
    at_ms: Time,
    message: String,
}

impl From<&Violation> for Claim {
    fn from(violation: &Violation) -> Self {
        Self {
            invariant: violation.check,
            level: violation.check.level(),
            at_ms: violation.at,
            message: violation.breach.to_string(),
        }
    }
}

impl Repro {
    const FORMAT: u32 = 1;

    pub(super) fn new(
        harness: &Harness,
        variant: Option<&str>,
        scenario: Scenario,
        violation: &Violation,
        digest: u64,
    ) -> Self {
        Self {
            format: Self::FORMAT,
            subject: harness.about.name.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            variant: variant.unwrap_or(CONTROL).to_owned(),
            violation: violation.into(),
            digest: format!("{digest:016x}"),
            scenario,
        }
    }

    pub(crate) fn parse(harness: &Harness, text: &str) -> Result<Self> {
        let repro = Self::from_json(text)?;
        ensure!(
            repro.subject == harness.about.name,
            "it is a repro of {}, and this program tests {}",
            repro.subject,
            harness.about.name
        );
        Ok(repro)
    }

    fn from_json(text: &str) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(text).context("it is not whole JSON")?;
        let format = value["format"]
            .as_u64()
            .filter(|_| value["faults"].is_array())
            .context("it is not a repro: `shrink --out FILE` makes one")?;
        let repro: Result<Self, _> = serde_path_to_error::deserialize(value);
        // A later format is tried all the same: it may only have gained fields.
        let repro = repro.with_context(|| {
            if format == u64::from(Self::FORMAT) {
                "it is damaged".to_owned()
            } else {
                format!("its format is {format}, and this version reads {}", Self::FORMAT)
            }
        })?;
        repro.scenario.validate()?;
        Ok(repro)
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: &str = include_str!("../../tests/frozen/format-1/repro.json");

    #[track_caller]
    fn assert_refused(text: &str, cause: &str) {
        let error = format!("{:#}", Repro::from_json(text).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }

    #[test]
    fn a_repro_survives_being_written_and_read() {
        let repro = Repro::from_json(SAVED).unwrap();
        let again = Repro::from_json(&repro.to_json().unwrap()).unwrap();
        assert!(!repro.scenario.faults.is_empty());
        assert_eq!((again.scenario, again.digest), (repro.scenario, repro.digest));
    }

    #[test]
    fn another_kind_of_file_is_refused() {
        assert_refused(&SAVED[..SAVED.len() / 2], "not whole JSON");
        assert_refused(r#"{"format": 1}"#, "not a repro");
        assert_refused(r#"{"format": 9, "faults": []}"#, "its format is 9");
    }
}
