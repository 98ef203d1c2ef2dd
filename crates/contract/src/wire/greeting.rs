//! A child process's answer to the request `hello`. It is an [`About`], which describes the Raft.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::PROTOCOL;
use crate::subject::{About, Library, Variant};

/// The protocol version. A wrong version is rejected as soon as it is parsed, so that the error
/// names the version, and not some later key that this version does not know.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub(crate) struct Version(u32);

impl Version {
    pub(crate) const CURRENT: Self = Self(PROTOCOL);
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let refusal = || format!("it speaks version {version}, and this program speaks {PROTOCOL}");
        (version == PROTOCOL).then_some(Self(version)).ok_or_else(refusal)
    }
}

/// A [`Variant`] as a child process may write it, with any key but the first two left out or `null`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WireVariant {
    name: String,
    mistake: String,
    suite: Option<String>,
    #[serde(default)]
    facts: Vec<(String, String)>,
    feature: Option<String>,
    built: Option<bool>,
    witness: Option<String>,
    diff: Option<String>,
}

impl From<WireVariant> for Variant {
    fn from(wire: WireVariant) -> Self {
        let usual = Self::new(&wire.name, &wire.mistake);
        Self {
            suite: wire.suite.unwrap_or(usual.suite),
            built: wire.built.unwrap_or(usual.built),
            facts: wire.facts,
            feature: wire.feature,
            witness: wire.witness,
            diff: wire.diff,
            ..usual
        }
    }
}

impl About {
    /// Refuses names that could not be shown in a table or typed on a command line.
    #[doc(hidden)]
    pub fn validate_names(&self) -> Result<(), String> {
        if !(1..=80).contains(&self.name.trim().len()) || self.name.contains(char::is_control) {
            return Err("its `name` must be one line of 1 to 80 characters".into());
        }
        // Names of variants and options are used in flags and in file names, so allow only
        // characters that are safe there.
        let is_plain = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
        };
        let mut taken = BTreeSet::from(["none", "correct"]);
        if let Some(Variant { name, .. }) = self.variants.iter().find(|it| !taken.insert(&it.name))
        {
            return Err(format!("the name `{name}` is taken: give the variant another"));
        }
        let options = self.options.keys().map(String::as_str);
        if let Some(name) = taken.into_iter().chain(options).find(|name| !is_plain(name)) {
            return Err(format!("write {name:?} in small letters, digits, `-` and `_` alone"));
        }
        // Without these switches, every failure would seem to follow the library.
        let switches = [Library::WITHOUT_MACHINE, Library::WITHOUT_SETTINGS];
        if self.library.is_some() && !switches.iter().all(|&it| self.options.contains_key(it)) {
            return Err(format!("`library` needs the options `{}`", switches.join("` and `")));
        }
        Ok(())
    }
}
