//! Reads what users write: text files, names on the command line, world files (which describe the
//! cluster, its network and its workload) and strategy files (which say what faults to inject).

pub mod strategy;
pub mod typed;
pub(crate) mod unknown_keys;
pub mod world;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Opens a text file for reading as UTF-8. A file that starts with a UTF-16 byte-order mark is
/// converted, and any other file is assumed to be UTF-8 already.
pub fn open_text(path: &Path) -> Result<impl Read + use<>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

pub fn read_text(path: &Path) -> Result<String> {
    let (mut bytes, name) = (Vec::new(), path.display());
    let read = open_text(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    let length = read.with_context(|| format!("cannot read {name}"))?;
    ensure!(length as u64 <= MAX_FILE_BYTES, "{name} is past the limit of 64 MiB for one file");
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.with_context(|| format!("{name} is not UTF-8 text: save it as UTF-8"))
}

/// Normalises a name for comparison: trims it, lowers its case, and turns underscores and spaces
/// into dashes.
pub fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-")
}

/// Returns the valid name that is spelt most like `name`, preferring names that contain `name`.
fn nearest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted: String = plain(name).chars().take(100).collect();
    valid.into_iter().min_by_key(|candidate| {
        let candidate = plain(candidate);
        (!candidate.contains(&wanted), strsim::damerau_levenshtein(&candidate, &wanted))
    })
}

/// Whether `name` is close enough to `meant` to be a typing mistake for it.
pub fn is_slip_for(name: &str, meant: &str) -> bool {
    let typed: String = plain(name).chars().take(100).collect();
    strsim::damerau_levenshtein(&typed, &plain(meant)) <= meant.len().div_ceil(4)
}

/// Finds `name` among the `valid` names, ignoring the differences that [`plain`] removes. If there
/// is no match, the error suggests the nearest name. `what` is the kind of name, such as "world".
pub fn resolve<'a>(
    what: &str,
    name: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> Result<&'a str> {
    let wanted = plain(name);
    let valid: Vec<_> = valid.into_iter().collect();
    let exact = valid.iter().find(|&&candidate| candidate == name);
    if let Some(found) = exact.or_else(|| valid.iter().find(|it| plain(it) == wanted)) {
        return Ok(found);
    }
    ensure!(
        !name.contains('+')
            || !name.split('+').all(|part| valid.iter().any(|it| plain(it) == plain(part))),
        "`{name}` joins several names with `+`, which this command does not take: give one at a time"
    );
    match nearest(name, valid.iter().copied()) {
        Some(nearest) if valid.len() <= 8 => bail!(
            "unknown {what} `{name}`: did you mean `{nearest}`? The choices are {}",
            valid.join(", ")
        ),
        Some(nearest) => bail!("unknown {what} `{name}`: did you mean `{nearest}`?"),
        None => bail!("unknown {what} `{name}`: there are none"),
    }
}

/// Whether a flag's value is the path of a `.toml` file, rather than a built-in name.
pub fn is_toml_path(argument: &str) -> bool {
    Path::new(argument).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Returns the name under which reports show a world file or a strategy file. That is `given`, the
/// value of the file's `name` key, or the file name without its extension if `given` is empty.
fn name_of(given: &str, path: &str) -> Result<String> {
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    let name = if given.trim().is_empty() { stem.trim() } else { given.trim() };
    ensure!(
        !name.contains(char::is_control) && name.chars().count() <= 80,
        "`name` must be one line of at most 80 characters"
    );
    Ok(name.to_owned())
}
