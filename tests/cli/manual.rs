//! Runs the commands and programs in the manual as a reader would, in a copy of the checkout.
//!
//! A command must exit with 0, unless its comment says `exits N`. A code block that follows "Save
//! this as `FILE`:" or "Add this to `FILE`:" is first written to that file. Commands run as
//! printed, except that numbers of seeds and time limits are reduced to keep the tests quick.

use std::path::PathBuf;
use std::process::Command;

use crate::{Sandbox, repository};

/// The tools that a block of commands needs besides this program. This decides which test runs it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Needs {
    Nothing,
    GoOrPython,
    Cargo,
    /// The block runs `make matrix` and the like. It is not run here, because `.ci/run` runs it.
    TheCi,
}

pub(crate) fn pages() -> Vec<PathBuf> {
    let folders = ["docs", "docs/reference"].map(|folder| repository(folder).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(|file| file.unwrap().path());
    let pages = files.filter(|file| file.extension().is_some_and(|it| it == "md"));
    pages.chain(["README.md", "CONTRIBUTING.md"].map(repository)).collect()
}

fn needs(block: &str) -> Needs {
    let has =
        |words: &[&str]| block.split([' ', '\n', '"', '\'']).any(|word| words.contains(&word));
    match () {
        () if block.starts_with("make matrix") => Needs::TheCi,
        () if has(&["cargo"]) => Needs::Cargo,
        () if has(&["go", "python3", "make"]) => Needs::GoOrPython,
        () => Needs::Nothing,
    }
}

fn cut_down(command: &str) -> String {
    let mut words: Vec<_> = command.split(' ').collect();
    let stops_early = words.contains(&"--first");
    for place in 1..words.len() {
        match words[place - 1] {
            "--seeds" => words[place] = "30",
            "--for" if !stops_early => words[place] = "2s",
            "self-check" => words[place - 1] = "self-check --seeds 3",
            "--shard" => words[place - 1] = "--seeds 30 --shard",
            _ => {}
        }
    }
    words.join(" ")
}

fn checked(line: &str) -> String {
    match line.split_once("# exits ") {
        Some((command, code)) => {
            format!("code=0; {} || code=$?; test $code = {}\n", cut_down(command), &code[..1])
        }
        None => cut_down(line) + "\n",
    }
}

/// Joins into one shell script all code blocks of a Markdown `page` that need the tools `wanted`.
fn script(page: &str, wanted: Needs) -> String {
    let (parts, mut script, mut files) =
        (Vec::from_iter(page.split("```")), String::new(), String::new());
    for [prose, block] in parts.as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap();
        let file = |verb| Some(prose.rsplit_once(verb)?.1.split_once("`:")?.0);
        let heredoc = |command: String| format!("{command} <<'END_OF_FILE'\n{body}END_OF_FILE\n");
        match (language, file("Save this as `"), file("Add this to `")) {
            (_, Some(file), _) => files += &heredoc(format!("cat >{file}")),
            (_, _, Some(file)) => files += &heredoc(format!("cat >>{file}")),
            ("python", ..) if wanted == Needs::GoOrPython => script += &heredoc("python3".into()),
            ("sh", ..) => {
                let files = std::mem::take(&mut files);
                if needs(body) == wanted {
                    script += &body.lines().map(checked).fold(files, |script, line| script + &line);
                }
            }
            _ => assert!(["text", "json", "python"].contains(&language), "nothing runs:\n{body}"),
        }
    }
    assert_eq!(files, "", "no command uses this file");
    script
}

fn run_all(wanted: Needs) {
    let scripts = pages()
        .into_iter()
        .map(|page| (script(&std::fs::read_to_string(&page).unwrap(), wanted), page));
    let scripts: Vec<_> = scripts.filter(|(script, _)| !script.is_empty()).collect();
    assert!(!scripts.is_empty());
    for (script, page) in scripts {
        let sandbox = Sandbox::new();
        let prelude = r#"set -e
            mkdir bin raft-mutants && ln -s "$2" bin && PATH=$PWD/installed/bin:$PWD/bin:$PATH
            export CARGO_INSTALL_ROOT=$PWD/installed
            unset CARGO_TARGET_DIR MAKEFLAGS
            for entry in "$1"/*; do [[ $entry == */target ]] || cp -Rp "$entry" raft-mutants; done
            cd raft-mutants && set -x
        "#;
        let output = Command::new("bash")
            .args(["-c", &format!("{prelude}{script}"), "bash"])
            .args([env!("CARGO_MANIFEST_DIR"), env!("CARGO_BIN_EXE_raft-mutants")])
            .current_dir(sandbox.path(""))
            .output()
            .unwrap();
        let printed = [output.stdout, output.stderr].concat();
        assert!(
            output.status.success(),
            "{}:\n{}",
            page.display(),
            String::from_utf8_lossy(&printed)
        );
    }
}

#[test]
fn the_commands_of_the_program_alone_work() {
    run_all(Needs::Nothing);
}

#[test]
#[ignore = "needs Go and Python"]
fn the_commands_in_other_languages_work() {
    run_all(Needs::GoOrPython);
}

#[test]
#[ignore = "builds six crates from nothing"]
fn the_commands_that_build_work() {
    run_all(Needs::Cargo);
}

#[test]
fn each_target_exists_and_the_ci_runs_those_of_the_first_screen() {
    let read = |file: PathBuf| std::fs::read_to_string(file).unwrap();
    let (makefile, ci) = (read(repository("Makefile")), read(repository(".ci/run")));
    for page in pages().into_iter().map(read) {
        for rest in page.split("`make ").skip(1) {
            let target = rest.split([' ', '`']).next().unwrap();
            assert!(makefile.contains(&format!("\n{target}:")), "no target `{target}`");
        }
        for line in script(&page, Needs::TheCi).lines() {
            let command = line.split('#').next().unwrap().trim();
            assert!(ci.lines().any(|line| line.trim().starts_with(command)), "{line}");
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let is_named = |heading: &str| {
                let words = heading.trim_start_matches('#').trim().to_lowercase();
                words.replace(['`', '\'', ',', '/'], "").replace(' ', "-") == anchor
            };
            let has_it = || std::fs::read_to_string(&target).unwrap().lines().any(is_named);
            assert!(anchor.is_empty() || has_it(), "{}: {link}", page.display());
        }
    }
}

#[test]
fn completions_name_each_command_and_flag() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new().run(0, &format!("completions {shell}"));
        assert!(
            ["check-history", "as-subject", "nemesis"].iter().all(|word| script.contains(word))
        );
    }
}

#[test]
fn bash_completes_the_flags_of_a_command() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run(0, "completions bash"));
    let tab = r#"source ./script
        function=$(complete -p raft-mutants | sed -E 's/.*-F ([^ ]+).*/\1/')
        COMP_WORDS=(raft-mutants "$1" "$2") COMP_CWORD=2
        "$function" raft-mutants "$2" "$1" && echo "${COMPREPLY[@]}""#;
    for (command, typed, completed) in
        [("hunt", "--kn", "--knobs --known"), ("check-history", "--i", "--initial")]
    {
        let mut bash = Command::new("bash");
        bash.args(["-c", tab, "bash", command, typed]).current_dir(sandbox.path(""));
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap().trim(), completed);
    }
}

#[test]
fn the_help_of_each_command_is_true_of_that_command() {
    let sandbox = Sandbox::new();
    let help = |command: &str| {
        Vec::from_iter(sandbox.run(0, &format!("{command} --help")).split_whitespace()).join(" ")
    };
    let hunted = sandbox.run(0, "hunt --bug none --for 1h --seeds 1 --out finds");
    assert!(
        hunted.contains("churn, rolling, swarm")
            && help("hunt").contains("[default: all and swarm, and rolling")
    );
    assert!(help("run").contains("[default: normal]") && help("run").contains("--subject"));
    assert!(help("mutate").contains("--subject") && !help("mutate").contains("--contract"));
    for command in ["grade", "serve"] {
        assert!(!help(command).contains("--subject") && !help(command).contains("--contract"));
    }
    sandbox.says(2, "grade --subject x -- true", "takes no --subject");
    sandbox.says(2, "explain figure8-commit+no-persist-vote", "one at a time");
}

#[test]
fn each_package_has_the_licence_files() {
    let folders = ["crates", "kits"].into_iter().flat_map(|it| repository(it).read_dir().unwrap());
    for folder in folders.map(|entry| entry.unwrap().path()) {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
        let is_published = !manifest.is_empty() && !manifest.contains("publish = false");
        let has_both = ["LICENSE-MIT", "LICENSE-APACHE"].iter().all(|it| folder.join(it).is_file());
        assert!(has_both || !is_published, "{}", folder.display());
    }
}
