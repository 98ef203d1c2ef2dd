//! Tests of `--subject`, with which the Raft under test runs as a child process. They cover both
//! our own Raft and shell scripts that break the protocol.

use std::io::Read;
use std::process::Stdio;

use crate::{Sandbox, repository};

/// Returns the command line that runs the built-in Raft as a child process.
pub(crate) fn ours() -> String {
    format!("{} as-subject", shlex::try_quote(env!("CARGO_BIN_EXE_raft-mutants")).unwrap())
}

/// Runs the built-in Raft as a child process, with one client and these further settings. Returns
/// each of the harness's calls with its answer, as `docs/protocol.md` shows them.
pub(crate) fn conversation(settings: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("tapped.sh", format!("tee calls | {} --level storage | tee answers", ours()));
    let client = "--set clients.count=1 --set clients.backoff_ms=[250,250]";
    let world = format!("--nemesis classic --set faults.outages_per_s=0 {client} {settings}");
    sandbox.run(0, &format!("--subject 'sh tapped.sh' run --bug none --seed 1 {world}"));
    let (calls, answers) = (sandbox.read("calls"), sandbox.read("answers"));
    let pairs = calls.lines().zip(answers.lines());
    pairs.map(|(call, answer)| format!("> {call}\n  {answer}\n")).collect()
}

fn subject(command: &str) -> String {
    format!("--subject {}", shlex::try_quote(command).unwrap())
}

const GREETING: &str = r#"{"protocol":1,"name":"fake","config_rule":"on_append"}"#;

/// Creates a sandbox with `fake.sh`, a child process that starts correctly with `greeting`. When it
/// is first asked to boot a node, it runs the shell command `misdeed` instead of answering.
fn faking(greeting: &str, misdeed: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let manners = format!(r#"read -r _; echo '{greeting}'; read -r _; echo '{{"ready":{{}}}}'"#);
    sandbox.write("fake.sh", format!("{manners}; read -r _; echo 'my last words' >&2; {misdeed}"));
    sandbox
}

const FAKE: &str = "--subject 'sh fake.sh' --seeds 1";

#[test]
fn our_raft_as_a_child_gives_the_same_results() {
    let sandbox = Sandbox::new();
    let bug = if cfg!(feature = "all-bugs") { "torn-tail-is-fatal" } else { "none" };
    let sweep = format!("--bug {bug} --world churn,rolling,swarm --seeds 16");
    let code = sandbox.command(&format!("{sweep} --out own")).output().unwrap().status.code();
    sandbox.run(code.unwrap(), &format!("{} {sweep} --out child", subject(&ours())));
    for file in ["seeds.csv", "matrix.csv"] {
        assert_eq!(sandbox.read(&format!("own/{file}")), sandbox.read(&format!("child/{file}")));
    }
    let trace = "run --bug none --seed 3 --trace";
    let named = sandbox.run(0, trace).replace("correct in normal", "raft-mutants in normal");
    assert!(named == sandbox.run(0, &format!("{trace} {}", subject(&ours()))));
}

#[cfg(feature = "all-bugs")]
#[test]
fn a_child_replays_a_repro_and_the_commands_shown_name_it() {
    let (sandbox, child) = (Sandbox::new(), subject(&ours()));
    let witness = repository("mutants/figure8-commit/witness.json");
    sandbox.says(0, &format!("{child} replay {witness:?} --html run.html"), "recorded digest");
    sandbox.says(0, &format!("{child} --bug blind-truncate --seeds 2"), "as-subject' run --bug");
}

#[test]
fn each_misdeed_of_a_child_is_named_with_its_last_words() {
    for (misdeed, complaint) in [
        ("exit 7", "crashed, or ended without answering (exit status: 7)"),
        ("echo starting up; sleep 60", "stray line"),
        (r#"echo '{"out":[],"dedline":5}'"#, "unknown field `dedline`"),
        (r#"echo '{"out":[{"lease":{"until":-1}}]}'"#, "does not follow the protocol"),
        ("yes | tr -d '\\n'", "past the limit of 16 MiB"),
    ] {
        let text = faking(GREETING, misdeed).run(2, FAKE);
        for part in [complaint, "on seed 1 in normal", r#"{"boot":"#, "my last words"] {
            assert!(text.contains(part), "{text}");
        }
    }
}

#[test]
fn a_child_that_hangs_is_named() {
    let sandbox = faking(GREETING, "sleep 60");
    let output = sandbox.command(FAKE).env("RAFT_MUTANTS_WATCHDOG", "1").output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    for part in ["the subject hangs", r#"{"boot":"#, "my last words"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn text_for_display_does_not_make_a_child_nondeterministic() {
    let sandbox = Sandbox::new();
    let send = r#"{\"out\":[{\"send\":{\"to\":0,\"promise\":{\"nothing\":{}},\"body\":1,\"text\":\"Ping@$$\"}}]}"#;
    let script = format!(
        r#"read -r _; echo '{GREETING}'
        while read -r line; do case $line in
            *begin*) echo '{{"ready":{{}}}}' ;; *boot*) echo "{send}" ;; *) echo '{{"out":[]}}' ;;
        esac; done"#
    );
    sandbox.write("fake.sh", script);
    sandbox.says(
        0,
        "--subject 'sh fake.sh' self-check --seeds 1 --set clients.count=0",
        "Deterministic",
    );
}

#[test]
fn a_childs_mistake_is_told_in_the_words_of_the_protocol() {
    let sandbox = Sandbox::new();
    sandbox.write("fake.sh", format!(r#"{} | sed -u 's/"digest":[0-9]*/"digest":7/g'"#, ours()));
    let text = sandbox.run(2, &format!("{FAKE} --bug none"));
    assert!(text.contains("The `digest` of an `applied`") && !text.contains("::"), "{text}");
}

#[test]
fn a_wrong_greeting_or_command_is_refused() {
    let with = |keys: &str| GREETING.replace('}', &format!(",{keys}}}"));
    for (greeting, complaint) in [
        (GREETING.replace('1', "2"), "it speaks version 2"),
        (with(r#""features":["joint"]"#), "`joint_consensus`"),
        (with(r#""variants":[{"name":"../up","mistake":""}]"#), "small letters"),
        (with(r#""variants":[{"name":"none","mistake":""}]"#), "is taken"),
    ] {
        faking(&greeting, "").says(2, FAKE, complaint);
    }
    Sandbox::new().says(2, "--subject ./missing list", "cannot start the subject `./missing`");
}

#[test]
fn a_child_that_draws_something_once_for_each_process_is_not_deterministic() {
    let sandbox = Sandbox::new();
    let turn = r#"{\"out\":[{\"state\":{\"role\":\"follower\",\"term\":$$}}]}"#;
    let script = format!(
        r#"read -r _; echo '{GREETING}'
        while read -r line; do
            case $line in *begin*) echo '{{"ready":{{}}}}' ;; *) echo "{turn}" ;; esac
        done"#
    );
    sandbox.write("fake.sh", script);
    sandbox.says(2, &format!("{FAKE} --set clients.count=0"), "is not deterministic");
}

#[test]
fn nothing_that_a_child_started_outlives_a_killed_harness() {
    let sandbox = faking(GREETING, "(echo up; sleep 600) >pipe & wait");
    let made = std::process::Command::new("mkfifo").arg(sandbox.path("pipe")).status();
    assert!(made.unwrap().success());
    let mut harness = sandbox.command(FAKE).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = std::fs::File::open(sandbox.path("pipe")).unwrap();
    pipe.read_exact(&mut [0; 3]).unwrap();
    harness.kill().and_then(|()| harness.wait()).unwrap();
    // A pipe reaches its end only when all writers have exited, so this shows that the child's own
    // child was killed too.
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
}

#[test]
fn the_page_s_join_is_the_contract_s() {
    use raft_mutants::subject::Value;
    let page = std::fs::read_to_string(repository("docs/protocol.md")).unwrap();
    assert!(page.contains(&format!("join(64, 129) == {}\n", Value(64).appended(Value(129)).0)));
}

#[test]
fn the_page_s_example_with_three_nodes_comes_from_a_real_run() {
    let page = std::fs::read_to_string(repository("docs/protocol.md")).unwrap();
    let section = page.split("\n## ").find(|text| text.starts_with("An example with three nodes"));
    let shown: Vec<_> = section.unwrap().split("\n> ").skip(1).collect();
    assert!(!shown.is_empty());
    let mut real = conversation(
        "--set nodes=3 --set raft.pre_vote=false --set raft.noop=false --set clocks.drift=0 \
         --set clocks.offset_ms=0 --set network.uneven_links=false",
    )
    .into_iter();
    for text in shown {
        let lines: Vec<_> = text.lines().take(2).collect();
        let step = format!("> {}\n", lines.join("\n"));
        assert!(real.any(|next| next == step), "The run does not go on to this step:\n{step}");
    }
}
