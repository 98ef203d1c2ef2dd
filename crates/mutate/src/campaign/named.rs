//! Reads the file of `--bugs`. Each *named bug* in it replaces one piece of code in one function, and
//! so works in any language.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use engine::input::typed::from_json;
use engine::input::{plain, read_text};
use path_clean::PathClean;
use serde::Deserialize;

use super::mutant::{Mutant, Mutator, SourceFile};
use super::sources::read_file;
use super::tree::Tree;

/// Words that can begin a line that calls a function, but not one that defines it.
const STATEMENTS: &[&str] =
    &["if", "else", "for", "while", "switch", "match", "case", "return", "let", "go", "defer"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BugsFile {
    bug: Vec<Bug>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bug {
    name: String,
    /// Why this Raft cannot have the bug. It then has none of the keys below.
    absent: Option<String>,
    file: Option<PathBuf>,
    function: Option<String>,
    replace: Option<String>,
    with: Option<String>,
    /// Which of several equal pieces of code to replace, counting from 1.
    occurrence: Option<usize>,
}

/// A row of the detection table.
pub(crate) struct ListedBug {
    pub(crate) name: String,
    /// Why the bug has no counterpart in this Raft, if it has none.
    pub(crate) absent: Option<String>,
}

/// Returns the source files that the bugs change, each with its bugs as mutants, and every bug in the
/// order of the file.
pub(super) fn read(path: &Path, tree: &Tree) -> Result<(Vec<SourceFile>, Vec<ListedBug>)> {
    parse(&read_text(path)?, tree).with_context(|| format!("in {}", path.display()))
}

fn parse(text: &str, tree: &Tree) -> Result<(Vec<SourceFile>, Vec<ListedBug>)> {
    let BugsFile { bug: bugs } = from_json(&serde_json::to_value(text.parse::<toml::Table>()?)?)
        .context("give each `[[bug]]` a `name`, a `file`, a `function`, the code to `replace`, and the code to replace it `with`")?;
    let (mut files, mut listed) = (Vec::new(), Vec::<ListedBug>::new());
    for mut bug in bugs {
        let name = plain(&bug.name);
        ensure!(
            !["", "none", "correct"].contains(&&*name)
                && name.chars().all(|it| it.is_alphanumeric() || it == '-'),
            "`{}` cannot name a bug: use letters, digits and dashes, but not `none` or `correct`",
            bug.name
        );
        ensure!(listed.iter().all(|it| it.name != name), "two bugs are named `{name}`: rename one");

        let absent = bug.absent.take();
        match absent {
            Some(_) if bug.replace.is_some() => {
                bail!("`{name}` has both `absent` and `replace`: keep one")
            }
            Some(_) => {}
            None => {
                plant(bug, &name, tree, &mut files).with_context(|| format!("the bug `{name}`"))?
            }
        }
        listed.push(ListedBug { name, absent });
    }
    ensure!(!files.is_empty(), "there is no bug to plant");
    files.iter_mut().for_each(SourceFile::sort_mutants);
    Ok((files, listed))
}

fn plant(bug: Bug, name: &str, tree: &Tree, files: &mut Vec<SourceFile>) -> Result<()> {
    let Bug { file: Some(file), replace: Some(old), with: Some(new), function, occurrence, .. } =
        bug
    else {
        bail!("it needs `file`, `replace` and `with`");
    };
    let path = tree.folder.join(file.to_string_lossy().trim()).clean();
    ensure!(
        tree.files.contains(&path),
        "{} is no file of the project or of its local dependencies: write it from {}",
        file.display(),
        tree.folder.display()
    );
    if files.iter().all(|file| file.path != path) {
        files.push(read_file(tree, &path)?);
    }
    let file = files.iter_mut().find(|file| file.path == path).expect("it has just been added");
    let function = function.unwrap_or_default().trim().to_owned();
    let bytes = locate(&file.text, &function, &old, occurrence)
        .with_context(|| format!("in {}", file.name))?;
    ensure!(
        file.text[bytes.clone()] != new,
        "`with` is the same as `replace`, so nothing would change"
    );
    file.mutants.push(Mutant {
        id: name.to_owned(),
        function,
        operator: Mutator::Named,
        function_bytes: bytes.clone(),
        bytes,
        replacement: new,
        around: Default::default(),
        deletes_jump: false,
    });
    Ok(())
}

/// Returns the place of `code` in the function with this name, or in the whole text if the name is
/// empty.
fn locate(
    text: &str,
    function: &str,
    code: &str,
    occurrence: Option<usize>,
) -> Result<Range<usize>> {
    let mut places = places_of(code, text);
    if !function.is_empty() {
        let bodies = bodies_of(function, text);
        ensure!(
            !bodies.is_empty(),
            "no function is named `{function}`: give its bare name, without a type"
        );
        places.retain(|place| bodies.iter().any(|body| body.contains(&place.start)));
    }
    let scope = if function.is_empty() { "the file".to_owned() } else { format!("`{function}`") };
    match (occurrence, places.len()) {
        (_, 0) => bail!("{scope} does not hold `{code}`"),
        (None, 1) => Ok(places.remove(0)),
        (Some(nth), count) if (1..=count).contains(&nth) => Ok(places.remove(nth - 1)),
        (_, count) => bail!(
            "{scope} holds `{code}` {count} times: choose one with `occurrence`, from 1 to {count}"
        ),
    }
}

/// Returns every place where `text` has `code` as whole words, however either is spaced or wrapped.
fn places_of(code: &str, text: &str) -> Vec<Range<usize>> {
    let wanted: Vec<_> = code.chars().filter(|it| !it.is_whitespace()).collect();
    let letters: Vec<_> = text.char_indices().filter(|(_, it)| !it.is_whitespace()).collect();
    let Some(last) = wanted.last() else { return Vec::new() };
    let splits_word =
        |byte: usize| text[..byte].ends_with(is_in_word) && text[byte..].starts_with(is_in_word);
    (letters.windows(wanted.len()))
        .filter(|window| window.iter().map(|(_, letter)| letter).eq(&wanted))
        .map(|window| window[0].0..window[window.len() - 1].0 + last.len_utf8())
        .filter(|place| !splits_word(place.start) && !splits_word(place.end))
        .collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Returns the bytes of each function with this name. A function is taken to begin at a line that
/// defines it, and to end before the next line of code that is not indented further.
fn bodies_of(name: &str, text: &str) -> Vec<Range<usize>> {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut bodies = Vec::new();
    for place in places_of(name, text) {
        let start = text[..place.start].rfind('\n').map_or(0, |end| end + 1);
        let (before, after) = (text[start..place.start].trim(), text[place.end..].trim_start());
        let first_word =
            before.split(|it| !is_in_word(it)).find(|word| !word.is_empty()).unwrap_or_default();
        // With nothing before the name, as in a method of JavaScript, only a body shows a definition.
        let has_body =
            after.split_once(')').is_some_and(|(_, rest)| rest.trim_start().starts_with('{'));
        let is_definition = after.starts_with(['(', '<', '['])
            && (before.ends_with(|last| is_in_word(last) || ")>*&:]".contains(last))
                || (before.is_empty() && has_body))
            && !before.contains('=')
            && !before.starts_with(['/', '#', '*'])
            && !STATEMENTS.contains(&first_word);
        if is_definition {
            let mut lines = text[start..].split_inclusive('\n');
            let header = lines.next().unwrap_or_default();
            let body = lines.take_while(|line| {
                indentation(line) > indentation(header) || stays_in_function(line.trim())
            });
            bodies.push(start..start + header.len() + body.map(str::len).sum::<usize>());
        }
    }
    bodies
}

/// Whether a line belongs to the function above it however it is indented: an empty line, a comment,
/// a label, or the rest of the function's header.
fn stays_in_function(line: &str) -> bool {
    let is_label = line.strip_suffix(':').is_some_and(|name| name.chars().all(is_in_word));
    line.is_empty() || line == "where" || line.starts_with([')', '{', '#', '/']) || is_label
}

#[cfg(test)]
mod tests {
    use super::*;

    const GO: &str = "func (r *raft) vote(term int) {\r\nAGAIN:\r\n\tif term >\r\n\t\tr.term {\r\n\t\tr.term = term\r\n\t}\r\n}\r\n\r\nfunc step() {\r\n\tif vote(1) {\r\n\t\tr.term = term\r\n\t}\r\n}\r\n";

    #[test]
    fn code_is_found_in_its_function_however_it_is_spaced() {
        assert_eq!(&GO[locate(GO, "vote", "term > r.term", None).unwrap()], "term >\r\n\t\tr.term");
        assert_eq!(
            locate(GO, "vote", "r.term=term", None).unwrap().start,
            GO.find("r.term = term").unwrap()
        );
        assert_eq!(
            locate(GO, "", "r.term=term", Some(2)).unwrap().start,
            GO.rfind("r.term = term").unwrap()
        );
        let script = "step(t) {\n  if (a) {\n  } else if vote(t) {\n    go();\n  }\n}\nvote(t) {\n  go();\n}\n";
        assert_eq!(
            locate(script, "vote", "go()", None).unwrap().start,
            script.rfind("go()").unwrap()
        );
        let python =
            "class A:\n    def a(self):\n        return 1\n    def b(self):\n        return 1\n";
        assert_eq!(locate(python, "b", "1", None).unwrap().start, python.rfind('1').unwrap());
    }

    #[test]
    fn code_that_is_missing_or_ambiguous_is_refused() {
        for (function, code, cause) in [
            ("raft.vote", "term", "no function is named"),
            ("step", "term > r.term", "does not hold"),
            ("vote", "erm", "does not hold"),
            ("vote", " ", "does not hold"),
            ("", "r.term = term", "2 times"),
        ] {
            let error = locate(GO, function, code, None).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
