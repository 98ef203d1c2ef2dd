//! Records which mutants' code a run or a test executes. Only those mutants can change its result.
//!
//! The mutated program writes the record to a *reach file*. That file has eight bytes for the fuel
//! that was used, and then two bytes for each mutant. The first is set once its code has been reached.
//! The second is for a mutant that forces a condition, and is set once the condition has had the other
//! value.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reach {
    /// The number of loop iterations and visits to mutants. Only Rust programs count them.
    pub(crate) fuel: u64,
    /// The bytes of the mutants, as one bit each.
    bits: Vec<u64>,
}

impl Reach {
    /// Reads a reach file, and clears it for the next run.
    pub(crate) fn take(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        // The file is overwritten and not truncated, because a Go program has it mapped in memory.
        File::options().write(true).open(path)?.write_all(&vec![0; bytes.len()])?;
        let (fuel, flags) = bytes.split_first_chunk().context("the reach file is too short")?;
        let word = |flags: &[u8]| flags.iter().rfold(0, |word, &flag| word << 1 | u64::from(flag));
        Ok(Self { fuel: u64::from_le_bytes(*fuel), bits: flags.chunks(64).map(word).collect() })
    }
}

#[cfg(feature = "campaign")]
impl Reach {
    /// Makes an empty reach file for a program with this many mutants.
    pub(crate) fn new_file(mutants: usize) -> Result<tempfile::NamedTempFile> {
        let file = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        fs::write(&file, vec![0; size_of::<u64>() + 2 * mutants])?;
        Ok(file)
    }

    pub(crate) fn has(&self, switch: usize) -> bool {
        self.bit(2 * switch)
    }

    /// Whether the condition that this mutant forces has ever had the other value.
    pub(crate) fn would_turn(&self, switch: usize) -> bool {
        self.bit(2 * switch + 1)
    }

    fn bit(&self, place: usize) -> bool {
        self.bits.get(place / 64).is_some_and(|word| word >> (place % 64) & 1 == 1)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bits.iter().all(|&word| word == 0)
    }
}
