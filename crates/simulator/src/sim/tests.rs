//! Tests of the simulated clients, against stub nodes that reply as each test tells them to.

use std::collections::BTreeSet;

use contract::harness::{Handle, Output, Reply};
use contract::subject::{
    Answer, Command, ConfigRule, Input, Level, NodeId, Operation, Setup, Slot, Time, Value,
};

use super::{Chance, Fault, Outcome, Plan, World, run};
use crate::driver::{BootFailure, Driver, Messages, Panic, Progress};
use crate::oracle::CheckSet;

struct Stub {
    reply: fn(NodeId) -> Option<Reply>,
    requests: Vec<(Time, NodeId, Command)>,
}

impl Driver for Stub {
    fn boot(
        &mut self,
        _: Setup<'_>,
        _: &[Slot<Handle>],
        _: Time,
        _: &mut Box<Output>,
    ) -> Result<Time, BootFailure> {
        Ok(Time::NEVER)
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, Panic> {
        if let Input::Request(command) = input {
            self.requests.push((now, node, command));
            (self.reply)(node)
                .inspect(|&reply| output.reply(command.client, command.sequence, reply));
        }
        Ok(Time::NEVER)
    }

    fn messages(&mut self) -> &mut dyn Messages {
        unreachable!("it sends none")
    }

    fn message_kind(&self, _: Handle) -> Option<&str> {
        None
    }

    fn stop(&mut self, _: NodeId) {}

    fn discard_records(&mut self, _: &[Slot<Handle>]) {}
}

/// Runs `clients` clients for four seconds, with no lost messages and a timeout of 100 ms. Each
/// node responds as `reply` says. Returns the requests that arrived, and the run's outcome.
fn serve(
    clients: u32,
    reply: fn(NodeId) -> Option<Reply>,
) -> (Vec<(Time, NodeId, Command)>, Outcome) {
    let mut world = World::for_tests();
    (world.network.loss, world.network.duplication) = (Chance::NEVER, Chance::NEVER);
    (world.clocks.drift, world.clocks.offset_ms) = (Chance::NEVER, 0);
    (world.clients.count, world.clients.timeout_ms, world.clients.latency_ms) =
        (clients, 100, [1, 1]);
    let plan = Plan {
        world: &world,
        seed: 1,
        config_rule: ConfigRule::OnAppend,
        obeys_stickiness: true,
        level: Level::Full,
        hears_breaks: false,
        checks: CheckSet::empty(),
        stop: Some(Time(4000)),
        hasty: false,
        halts: false,
    };
    let (mut stub, mut faults) = (Stub { reply, requests: Vec::new() }, &[] as &[Fault]);
    let outcome = run(&mut stub, plan, &mut faults, &Progress::default(), None);
    (stub.requests, outcome)
}

const DONE: Reply = Reply::Answer(Answer::Replaced(Value::ABSENT));

#[test]
fn an_unanswered_client_repeats_one_request_to_each_node_in_turn() {
    let (requests, outcome) = serve(1, |_| None);
    assert_eq!(
        (requests.len(), outcome.history.calls.len(), outcome.history.answers()),
        (40, 1, 0)
    );
    for pair in requests.windows(2) {
        let [(before, first, command), (after, second, again)] = [pair[0], pair[1]];
        assert_eq!((after.since(before), second.0, again), (100, (first.0 + 1) % 5, command));
    }
}

#[test]
fn a_client_follows_a_redirect_and_stays_with_the_node_that_answers() {
    let (requests, outcome) = serve(5, |node| {
        Some(if node == NodeId(3) { DONE } else { Reply::Redirect(Some(NodeId(3))) })
    });
    let astray: Vec<_> = requests.iter().filter(|(_, node, _)| *node != NodeId(3)).collect();
    assert!((1..=5).contains(&astray.len()) && astray.iter().all(|(.., it)| it.sequence == 1));
    assert!(outcome.history.answers() > 100);
}

#[test]
fn nodes_that_point_at_each_other_do_not_keep_a_client_from_the_leader() {
    let reply = |node: NodeId| {
        Some(if node == NodeId(4) { DONE } else { Reply::Redirect(Some(NodeId(node.0 ^ 1))) })
    };
    let (_, outcome) = serve(5, reply);
    let served = outcome.history.calls.iter().filter(|call| call.answered.is_some());
    assert_eq!(served.map(|call| call.command.client).collect::<BTreeSet<_>>().len(), 5);
}

#[test]
fn no_two_writes_store_one_value_and_every_operation_occurs() {
    let (requests, _) = serve(5, |_| Some(DONE));
    let values: BTreeSet<_> = requests.iter().map(|(.., command)| command.value).collect();
    let operations: BTreeSet<Operation> =
        requests.iter().map(|(.., command)| command.operation).collect();
    assert_eq!((values.len(), operations.len()), (requests.len(), 4));
}
