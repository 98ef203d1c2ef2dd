//! The repro file, which saves a failure as JSON. It holds the scenario that replays the run, the
//! violation that occurred, and a digest (hash) of the run that shows whether a replay is
//! identical.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use contract::subject::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use simulator::oracle::{Check, Level, Violation};
use simulator::sim::{FaultKind, Outcome};

use super::cause::Causes;
use super::{CONTROL, Harness, Scenario};
use crate::input::unknown_keys::refuse_unknown_keys;
use crate::input::{read_text, resolve, typed};

#[derive(Clone, Debug, Serialize)]
pub struct Repro {
    format: u32,
    subject: String,
    pub version: String,
    pub variant: String,
    pub violation: Claim,
    /// The causes of this failure. If the file is in the `--known` folder, failures with one of
    /// these causes can be excused.
    #[serde(skip_serializing_if = "Causes::is_empty")]
    pub causes: Causes,
    pub digest: String,
    #[serde(flatten)]
    pub scenario: Scenario,
}

/// The keys of a repro file other than those of its `Scenario`.
#[derive(Deserialize)]
struct Header {
    format: u32,
    subject: String,
    version: String,
    variant: String,
    violation: Claim,
    #[serde(default)]
    causes: Causes,
    digest: String,
}

/// The violation that is recorded in a repro file, and that a replay should reproduce.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub invariant: Check,
    pub level: Level,
    at_ms: Time,
    pub message: String,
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

    pub fn new(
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
            causes: Causes::new(),
            digest: format!("{digest:016x}"),
            scenario,
        }
    }

    /// Whether `outcome` is from exactly the run that was saved, judging by its digest.
    pub fn is_recorded_in(&self, outcome: &Outcome) -> bool {
        format!("{:016x}", outcome.digest) == self.digest
    }

    pub fn read(harness: &Harness, file: &Path) -> Result<Self> {
        Self::parse(harness, &read_text(file)?)
            .with_context(|| format!("cannot replay {}", file.display()))
    }

    /// Like [`Self::read`], for a known defect. That may be a repro of the library under the application.
    pub(crate) fn read_known(harness: &Harness, file: &Path) -> Result<Self> {
        Self::parse_known(harness, &read_text(file)?)
            .with_context(|| format!("cannot replay {}", file.display()))
    }

    pub(crate) fn parse_known(harness: &Harness, text: &str) -> Result<Self> {
        let mut repro = Self::from_json(text)?;
        if harness.about.library.as_ref().is_some_and(|library| library.name == repro.subject) {
            repro.subject.clone_from(&harness.about.name);
        }
        repro.fitted_to(harness)
    }

    pub fn parse(harness: &Harness, text: &str) -> Result<Self> {
        Self::from_json(text)?.fitted_to(harness)
    }

    fn fitted_to(self, harness: &Harness) -> Result<Self> {
        let mut repro = self;
        let (claimed, forced) = (repro.violation.invariant, &mut repro.scenario.forced);
        if !harness.owed_checks().contains(claimed) && !forced.contains(&claimed) {
            forced.push(claimed);
        }
        ensure!(
            repro.subject == harness.about.name,
            "it is a repro of {}, and this program tests {}: use the program or the --subject that saved it",
            repro.subject,
            harness.about.name
        );
        let options = || harness.about.options.keys().map(String::as_str);
        for written in repro.scenario.world.options.keys() {
            let meant = resolve("key", written, options()).context("`world.options`")?;
            ensure!(
                meant == written,
                "`world.options`: unknown key `{written}`: did you mean `{meant}`?"
            );
        }
        Ok(repro)
    }

    fn from_json(text: &str) -> Result<Self> {
        let value: Value = text.parse().context("it is not whole JSON")?;
        ensure!(
            ["faults", "violation"].iter().any(|key| value.get(key).is_some())
                && value.get("violations").is_none(),
            "it is not a repro: `shrink --out FILE` makes one"
        );
        // A file in a newer format is still tried, with unknown keys allowed, because the format
        // may only have gained keys.
        let repro = match value["format"].as_u64().filter(|&format| format > Self::FORMAT.into()) {
            Some(format) => Self::from_value(&value).with_context(|| {
                format!("its format is {format}, and this version reads {}", Self::FORMAT)
            })?,
            None => {
                let repro = Self::from_value(&value)?;
                refuse_unknown_keys(&value, &repro, |value| Self::from_value(value).is_ok())?;
                repro
            }
        };
        repro.scenario.validate()?;
        Ok(repro)
    }

    /// Deserializes a repro in parts: the scenario, and then the header. Reading it all at once
    /// would give worse errors, since serde cannot name the bad key inside a flattened field. For
    /// the same reason, the faults of a bad scenario are read again, one key at a time.
    fn from_value(value: &Value) -> Result<Self> {
        let scenario = typed::from_json(value).or_else(|error| {
            for (place, fault) in value["faults"].as_array().into_iter().flatten().enumerate() {
                check_values_of_fault(place, fault)?;
            }
            Err(error)
        })?;
        let Header { format, subject, version, variant, violation, causes, digest } =
            typed::from_json(value)?;
        Ok(Self { format, subject, version, variant, violation, causes, digest, scenario })
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

/// Checks the values of one fault. Each key is deserialized separately, together with only the
/// fault's `kind`, so that an error can name the key that is wrong.
fn check_values_of_fault(place: usize, fault: &Value) -> Result<()> {
    let (Some(fields), Some(kind)) = (fault.as_object(), fault.get("kind")) else { return Ok(()) };
    let others = fields.iter().map(|(key, value)| (key.as_str(), value));
    for (key, value) in [("kind", kind)].into_iter().chain(others) {
        let alone = typed::read::<FaultKind>(&json!({ "kind": kind, key: value }));
        if let Err(message) = alone.map_err(|error| error.inner().to_string())
            && typed::missing_key(&message).is_none()
        {
            bail!(typed::at_key(&format!("faults[{place}].{key}"), &message));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: &str = include_str!("../../../../tests/frozen/format-1/repro.json");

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

    /// The JSON pointer of every value within `value`.
    fn pointers(value: &Value, at: &str) -> Vec<String> {
        let inner: Vec<_> = match value {
            Value::Object(fields) => fields.keys().cloned().collect(),
            Value::Array(items) => (0..items.len()).map(|place| place.to_string()).collect(),
            _ => Vec::new(),
        };
        let mut all = Vec::new();
        for step in inner {
            let pointer = format!("{at}/{step}");
            all.extend(pointers(value.pointer(&format!("/{step}")).unwrap(), &pointer));
            all.push(pointer);
        }
        all
    }

    #[test]
    fn any_misspelt_key_is_refused_with_the_right_one() {
        let saved: Value = serde_json::from_str(SAVED).unwrap();
        for pointer in pointers(&saved, "") {
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            let mut edited = saved.clone();
            let Some(Value::Object(fields)) = edited.pointer_mut(parent) else { continue };
            let value = fields.remove(key).unwrap();
            fields.insert(format!("{key}x"), value);
            assert_refused(&edited.to_string(), &format!("`{key}x`: did you mean `{key}`?"));
        }
    }

    #[test]
    fn any_value_of_the_wrong_kind_is_refused_with_its_key_and_no_rust_type() {
        let saved: Value = serde_json::from_str(SAVED).unwrap();
        for pointer in pointers(&saved, "") {
            let key = pointer.rsplit('/').find(|step| step.parse::<u32>().is_err()).unwrap();
            for wrong in [json!(-1), json!([[[1.5]]]), json!({ "a": [], "b": [] })] {
                let mut edited = saved.clone();
                *edited.pointer_mut(&pointer).unwrap() = wrong;
                let error = format!("{:#}", Repro::from_json(&edited.to_string()).unwrap_err());
                let jargon = ["expected", "invalid", "u8", "u32", "struct", "enum", "sequence"];
                assert!(error.contains(key), "{pointer}: {error}");
                assert!(!jargon.iter().any(|word| error.contains(word)), "{pointer}: {error}");
            }
        }
    }

    #[test]
    fn a_note_may_stay_but_no_other_new_key() {
        let with = |field: &str| SAVED.replacen('{', &format!("{{{field},"), 1);
        assert!(Repro::from_json(&with(r#""comment": "from the nightly run""#)).is_ok());
        assert_refused(&with(r#""end_ms": 100"#), "unknown key `end_ms`");
    }

    #[test]
    fn another_kind_of_file_is_refused() {
        assert_refused(&SAVED[..SAVED.len() / 2], "not whole JSON");
        assert_refused(r#"{"format": 1}"#, "not a repro");
        assert_refused(r#"{"format": 9, "faults": []}"#, "its format is 9");
    }
}
