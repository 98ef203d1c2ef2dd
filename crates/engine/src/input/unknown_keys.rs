//! Finds the keys of a JSON file that deserialization ignored, so that a misspelt key is reported
//! instead of silently having no effect.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::typed::{at_key, is_near, spoiled};

/// Returns an error if `written` has a key that was ignored when `parsed` was deserialized from it.
///
/// The valid keys are found by serializing `parsed` again, so there is no list of them to keep up
/// to date. An unknown key is allowed if its value is a string and its name resembles no valid key:
/// it is taken to be a note that the user added.
pub(crate) fn refuse_unknown_keys(
    written: &Value,
    parsed: &impl Serialize,
    parses: fn(&Value) -> bool,
) -> Result<()> {
    let mut audit = KeyAudit { whole: written, parses, optional: BTreeSet::new() };
    audit.compare(written, &serde_json::to_value(parsed)?, "")
}

struct KeyAudit<'a> {
    whole: &'a Value,
    parses: fn(&Value) -> bool,
    /// The keys found to be valid although serialization omitted them. Each is stored with the
    /// known keys of its object, which identify the kind of object, so that it is tested only once.
    optional: BTreeSet<(String, Vec<String>)>,
}

impl KeyAudit<'_> {
    /// Checks the keys of `written`, a part of the user's file, against `known`, the same part as
    /// serialized again. `pointer` is the JSON pointer of that part within the file.
    fn compare(&mut self, written: &Value, known: &Value, pointer: &str) -> Result<()> {
        match (written, known) {
            _ if written == known => {}
            (Value::Array(written), Value::Array(known)) => {
                for (place, (written, known)) in written.iter().zip(known).enumerate() {
                    self.compare(written, known, &format!("{pointer}/{place}"))?;
                }
            }
            (Value::Object(written), Value::Object(known)) => {
                for (key, value) in written {
                    match known.get(key) {
                        Some(known) => self.compare(value, known, &format!("{pointer}/{key}"))?,
                        None => self.judge(pointer, key, value, known.keys().cloned().collect())?,
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn judge(&mut self, pointer: &str, key: &str, value: &Value, valid: Vec<String>) -> Result<()> {
        let is_note = value.is_string() && !valid.iter().any(|valid| is_near(key, valid));
        let case = (key.to_owned(), valid);
        if is_note || self.optional.contains(&case) {
            return Ok(());
        }
        // The key may be a valid one that serialization omits at its default value. If an
        // impossible value for the key makes parsing fail, the key is read, and so is valid.
        if !(self.parses)(&spoiled(self.whole, pointer, key)) {
            self.optional.insert(case);
            return Ok(());
        }
        let nearest = super::nearest(key, case.1.iter().map(String::as_str)).unwrap_or_default();
        let message = format!("unknown key `{key}`: did you mean `{nearest}`?");
        Err(at_key(&dotted(pointer), &message))
    }
}

/// Converts a JSON pointer such as `/faults/2/node` to the form `faults[2].node`.
fn dotted(pointer: &str) -> String {
    let step = |step: &str| match step.parse::<usize>() {
        Ok(place) => format!("[{place}]"),
        Err(_) => format!(".{step}"),
    };
    let path: String = pointer.split('/').skip(1).map(step).collect();
    path.trim_start_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::input::typed::from_json;

    #[derive(Debug, Serialize, Deserialize)]
    struct Sample {
        node: u8,
        nodes: u8,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        added_later: bool,
    }

    fn read(written: Value) -> Result<(), String> {
        let parsed = from_json::<Vec<Sample>>(&written);
        parsed
            .and_then(|samples| {
                refuse_unknown_keys(&written, &samples, |value| {
                    from_json::<Vec<Sample>>(value).is_ok()
                })
            })
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_key_that_is_left_out_at_its_default_is_still_known() {
        assert_eq!(read(json!([{ "node": 1, "nodes": 2, "added_later": false }])), Ok(()));
        assert!(read(json!([{ "node": 1, "nodes": 2, "added_latr": false }])).is_err());
    }

    #[test]
    fn a_valid_key_is_not_taken_for_a_slip() {
        assert_eq!(read(json!([{ "nodes": 2 }])), Err("`[0]`: the key `node` is missing".into()));
        assert_eq!(
            read(json!([{ "nodes": 2, "noed": 1 }])),
            Err("`[0]`: unknown key `noed`: did you mean `node`?".into())
        );
    }
}
