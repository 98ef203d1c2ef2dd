//! The order of the layers, the harness's blindness, and one name for one type.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::repository;

/// The folders of `src`, lowest first. Each may import only those before it.
const LAYERS: [&str; 16] = [
    "subject", "kv", "bug", "raft", "driver", "cluster", "oracle", "sim", "nemesis", "input",
    "run", "campaign", "report", "cli", "node", "serve",
];
/// The harness may not import these: it tests a subject that it cannot see.
const HIDDEN: [&str; 3] = ["kv", "bug", "raft"];
/// These hand our Raft to other harnesses. They come last, so that ours cannot import them.
const EXPORTERS: [&str; 2] = ["node", "serve"];
/// These never learn which variant runs.
const BLIND: [&str; 4] = ["cluster", "oracle", "sim", "nemesis"];
/// These only hand the variant's name on to the subject.
const COURIERS: [&str; 2] = ["sim/mod.rs", "sim/host.rs"];

/// What a source file says, macros included and comments left out.
#[derive(Default)]
struct Source {
    /// The first name of each path from the crate's root.
    imports: Vec<String>,
    words: Vec<String>,
    types: Vec<String>,
}

impl Source {
    /// `depth` counts the modules between the crate's root and these tokens.
    fn read(&mut self, tokens: TokenStream, depth: usize) {
        let is_path_separator = |token: &TokenTree| token.to_string() == ":";
        let tokens: Vec<_> = tokens.into_iter().filter(|token| !is_path_separator(token)).collect();
        let word = |place: usize| match tokens.get(place) {
            Some(TokenTree::Ident(word)) => word.to_string(),
            _ => String::new(),
        };
        for (place, token) in tokens.iter().enumerate() {
            let climbed = (0..place).rev().take_while(|&earlier| word(earlier) == "super").count();
            if climbed >= depth || (place > 0 && word(place - 1) == "crate") {
                self.imports.extend(first_names(token));
            }
            if let TokenTree::Group(group) = token {
                let is_module = place >= 2 && word(place - 2) == "mod";
                self.read(group.stream(), depth + usize::from(is_module));
            }
            if ["struct", "enum", "trait"].contains(&word(place).as_str()) {
                self.types.push(word(place + 1));
            }
            // A Cargo feature is named in `feature = ".."`; the extensions of Raft share the word.
            let is_assigned = tokens.get(place + 1).is_some_and(|next| next.to_string() == "=");
            if word(place) != "feature" || is_assigned {
                self.words.push(word(place));
            }
        }
    }
}

/// `a` for the name `a`; `a` and `b` for `{a::X, b}`.
fn first_names(token: &TokenTree) -> Vec<String> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let tokens: Vec<_> = group.stream().into_iter().collect();
            let paths = tokens.split(|token| token.to_string() == ",");
            paths.filter_map(<[_]>::first).flat_map(first_names).collect()
        }
        other => vec![other.to_string()],
    }
}

fn parse(name: &str, text: &str) -> Source {
    let mut source = Source::default();
    source.read(text.parse().unwrap(), name.trim_end_matches("/mod.rs").split('/').count());
    source
}

/// What is wrong with the file `name` of `src`.
fn offences(name: &str, text: &str) -> Vec<String> {
    let rank = |layer: &str| LAYERS.iter().position(|known| *known == layer);
    let (layer, source) = (name.split('/').next().unwrap(), parse(name, text));
    let own = rank(layer).unwrap_or_else(|| panic!("list `{layer}` in LAYERS"));
    let is_harness = Some(own) >= rank("driver") && !EXPORTERS.contains(&layer);
    let forbidden = |import: &&String| {
        rank(import).is_none_or(|rank| rank > own)
            || (is_harness && HIDDEN.contains(&import.as_str()))
    };
    let mut offences: Vec<_> = source
        .imports
        .iter()
        .filter(forbidden)
        .map(|import| format!("{name} imports {import}"))
        .collect();
    if BLIND.contains(&layer) {
        let banned: &[&str] = if COURIERS.contains(&name) {
            &["feature"]
        } else {
            &["feature", "variant", "variants"]
        };
        let used = source.words.iter().filter(|word| banned.contains(&word.as_str()));
        offences.extend(used.map(|word| format!("{name} mentions {word}")));
    }
    offences
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The name and the text of each Rust file in a folder of `src`.
fn sources() -> Vec<(String, String)> {
    let root = repository("src");
    let is_in_a_layer = |path: &PathBuf| {
        path.parent() != Some(&root)
            && !path.starts_with(root.join("tests"))
            && path.extension().is_some_and(|end| end == "rs")
    };
    let named = |path: PathBuf| {
        (
            path.strip_prefix(&root).unwrap().display().to_string(),
            std::fs::read_to_string(path).unwrap(),
        )
    };
    files(&root).into_iter().filter(is_in_a_layer).map(named).collect()
}

#[test]
fn each_layer_imports_only_lower_ones_and_the_harness_is_blind() {
    let sources = sources();
    assert!(sources.len() > 100);
    let offences: Vec<_> = sources.iter().flat_map(|(name, text)| offences(name, text)).collect();
    assert!(offences.is_empty(), "{offences:#?}");
}

#[test]
fn each_way_of_breaking_the_order_is_seen() {
    for (text, expected) in [
        ("use crate::report::Table;", "imports report"),
        ("use crate::{subject::Time, raft::{Node, Other}};", "imports raft"),
        ("use super::super::kv::Store;", "imports kv"),
        ("use crate::node::MutantNode;", "imports node"),
        ("use crate::*;", "imports *"),
        ("fn f() { assert!(crate::bug::is_in()) }", "imports bug"),
        ("mod inner { use super::super::super::cli; }", "imports cli"),
        ("fn f() -> bool { cfg!(feature = \"x\") }", "mentions feature"),
        ("fn f(plan: Plan) { plan.variant; }", "mentions variant"),
    ] {
        assert_eq!(offences("sim/file.rs", text), [format!("sim/file.rs {expected}")]);
    }
    let innocent =
        "use crate::oracle; pub(crate) mod inner { use super::super::World; } // crate::cli";
    assert!(offences("sim/file.rs", innocent).is_empty());
}

#[test]
fn no_two_types_share_a_name() {
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for (name, text) in sources() {
        for defined in parse(&name, &text).types.into_iter().filter(|defined| !defined.is_empty()) {
            homes.entry(defined).or_default().push(name.clone());
        }
    }
    homes.retain(|_, files| files.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
