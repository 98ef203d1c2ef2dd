//! Tests how the harness diagnoses a faulty adapter, which is the code that reports a Raft's
//! actions to it. Each test makes our correct Raft misreport one thing. The harness must notice,
//! and must name the right `Duty`: the kind of report that is missing or wrong.

use contract::harness::{Effect, Outbox};
use engine::run::Harness;
use simulator::oracle::Duty;

use super::{MEDDLING, Meddled, Meddling, Message, Record, first_in_sweep, in_world, runs};
use crate::raft::Node;
use crate::subject::Observation::{self, Appended, Applied, Committed, Compacted, Restored, State};
use crate::subject::{Answer, Feature, Held, Io, NodeId, Payload, Promise, Term};

type Out = Outbox<Message, Record>;

fn omit(outbox: &mut Out, unreported: impl Fn(&Observation) -> bool) {
    outbox.output.observations.retain(|observation| !unreported(observation));
}

fn delay(outbox: &mut Out, is_late: impl Fn(&Observation) -> bool) {
    outbox.output.observations.sort_by_key(is_late);
}

fn edit(outbox: &mut Out, change: impl Fn(&mut Observation)) {
    outbox.output.observations.iter_mut().for_each(change);
}

/// With each outgoing message, a node tells the harness what that message commits it to: a term, a
/// vote, or having stored an entry. This report is called a promise, and this function falsifies
/// it. `change` is given the message's recipient, its debug text and its correct promise, and
/// returns the promise to report instead.
fn promise(outbox: &mut Out, change: impl Fn(NodeId, &str, Promise) -> Promise) {
    for effect in &mut outbox.output.effects {
        if let Effect::Send { to, message, promise } = effect {
            *promise = change(*to, &format!("{:?}", outbox.messages[*message]), *promise);
        }
    }
}

fn term_of(text: &str) -> Term {
    Term(text.split([' ', ':']).nth(1).unwrap().parse().unwrap())
}

#[track_caller]
fn blames(duty: Duty, meddling: Meddling) {
    MEDDLING.set(meddling);
    let misreport = first_in_sweep(&Harness::of::<Meddled>(), None, 100, |run| run.misreport);
    assert_eq!(misreport.as_ref().map(|misreport| misreport.duty), Some(duty), "{misreport:?}");
}

macro_rules! mistakes {
    ($($name:ident: $duty:ident, $part:ident = $meddling:expr;)*) => {$(
        #[test]
        fn $name() {
            blames(Duty::$duty, Meddling { $part: $meddling, ..Meddling::NONE });
        }
    )*};
}

mistakes! {
    nothing_is_reported: Applied, output = |out, _| omit(out, |_| true);
    applies_are_not_reported: Applied, output = |out, _| omit(out, |seen| matches!(seen, Applied { .. }));
    commits_are_not_reported: Committed, output = |out, _| omit(out, |seen| matches!(seen, Committed(_)));
    states_are_not_reported: State, output = |out, _| omit(out, |seen| matches!(seen, State { .. }));
    appends_are_not_reported: Appended, output = |out, _| omit(out, |seen| matches!(seen, Appended(..)));
    installs_are_not_reported: Appended, output = |out, _| omit(out, |seen| matches!(seen, Restored { .. }));
    compactions_are_not_reported: Compacted, output = |out, _| omit(out, |seen| matches!(seen, Compacted(_)));
    the_recovered_state_is_not_reported: State, output = |out, boots| omit(out, |seen| boots && matches!(seen, State { .. }));
    the_recovered_log_is_not_reported: Appended, output = |out, boots| omit(out, |seen| boots && matches!(seen, Appended(..)));
    the_commit_is_reported_after_the_apply: Order, output = |out, _| delay(out, |seen| matches!(seen, Committed(_)));
    the_state_is_reported_last: Order, output = |out, boots| delay(out, |seen| !boots && matches!(seen, State { .. }));
        appends_name_the_previous_index: Contents, output = |out, _| edit(out, |seen| if let Appended(index, _) = seen { *index = index.previous() });
    every_payload_is_a_no_op: Appended, output = |out, _| edit(out, |seen| if let Appended(_, entry) = seen { entry.payload = Payload::Noop });
    the_digest_is_constant: Digest, output = |out, _| edit(out, |seen| if let Applied { digest, .. } | Restored { digest, .. } = seen { *digest = 7 });
    nothing_is_said_to_be_executed: Executed, output = |out, _| edit(out, |seen| if let Applied { executed, .. } = seen { *executed = None });
    retries_are_said_to_be_executed: Executed, output = |out, _| edit(out, |seen| if let Applied { executed, .. } = seen { *executed = Some(Answer::Swapped(true)) });
    a_granted_vote_promises_nothing: Vote, output = |out, _| promise(out, |_, text, true_one| if text.contains(": vote granted") { Promise::None } else { true_one });
    a_pre_vote_promises_a_vote: Term, output = |out, _| promise(out, |to, text, true_one| if text.contains("pre-vote granted") { Promise::Vote(term_of(text), to) } else { true_one });
    a_pre_vote_promises_its_term: Term, output = |out, _| promise(out, |_, text, true_one| if text.contains("pre-vote") { Promise::Term(term_of(text)) } else { true_one });
    an_acknowledgement_promises_only_its_term: Ack, output = |out, _| promise(out, |_, _, true_one| if let Promise::Ack(term, _) = true_one { Promise::Term(term) } else { true_one });
    records_list_nothing: Contents, contents = |_| None;
    records_list_the_next_index: Contents, contents = |held| Some(if let Held::Entry(index, term) = held { Held::Entry(index.next(), term) } else { held });
    records_list_no_snapshots: Contents, contents = |held| Some(held).filter(|held| !matches!(held, Held::Snapshot(_)));
}

#[test]
fn a_slow_state_machine_counts_as_used_only_if_it_was_slow() {
    let harness = Harness::of::<Meddled>();
    let is_used = |options| {
        MEDDLING.set(Meddling { options, ..Meddling::NONE });
        let mut runs = runs(&harness, in_world("rolling", &[]), None, 20);
        runs.any(|run| run.features.contains(&Feature::SlowApply))
    };
    assert!(is_used(|options| options.apply_ms = 5) && !is_used(|options| options.apply_ms = 0));
}

#[test]
fn no_planted_bug_is_blamed_on_the_adapter() {
    let harness = Harness::of::<Node>();
    let built = harness.about.variants.iter().filter(|variant| variant.built);
    for variant in built.map(|variant| Some(variant.name.as_str())).chain([None]) {
        let misreport = first_in_sweep(&harness, variant, 100, |run| run.misreport);
        assert!(misreport.is_none(), "{variant:?}: {misreport:?}");
    }
}

#[test]
fn a_promise_that_is_given_with_a_message_replaces_its_own() {
    let (mut io, vote) = (Io::<Node>(Outbox::with_capacity(0)), Promise::Vote(Term(3), NodeId(1)));
    let promises_nothing = serde_json::from_str(r#"{"term":3,"body":"PreVoteGranted"}"#).unwrap();
    io.send_promising(NodeId(1), promises_nothing, vote);
    assert!(matches!(io.0.output.effects[..], [Effect::Send { promise, .. }] if promise == vote));
}
