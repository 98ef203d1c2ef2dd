//! Tests that the simulator honours two assumptions that a Raft can declare. With `ordered_links`,
//! a connection never reorders or duplicates messages. With `fresh_ids`, a removed server is never
//! added again.

use engine::run::Harness;
use simulator::oracle::Check;

use super::{in_world, runs};
use crate::subject::*;

/// A test node that sends numbered messages to each peer. It panics if a message arrives out of
/// order or twice. It also panics if a message is missing although the sender was not told that the
/// connection broke.
struct Counter {
    id: NodeId,
    life: u64,
    next: Time,
    /// For each peer, the number of the current connection, and how many messages have been sent to
    /// that peer in all.
    sent: [(u32, u32); 5],
    heard: [Option<Numbered>; 5],
}

/// A message. Its parts are a number that changes whenever the sender restarts, the number of the
/// connection, and the message's serial number.
type Numbered = (u64, u32, u32);

impl Subject for Counter {
    type Message = Numbered;
    type Record = ();

    fn about() -> About {
        let about = About::new("counter", ConfigRule::OnAppend).level(Level::Clients);
        about.assumes(&[Assumption::OrderedLinks]).hears_breaks()
    }

    fn boot(
        setup: &Setup<'_>,
        _: &[Slot<()>],
        now: Time,
        _: &mut Io<Self>,
    ) -> Result<Self, String> {
        let (id, life) = (setup.id, setup.seed);
        Ok(Self { id, life, next: now, sent: [(0, 0); 5], heard: [None; 5] })
    }

    fn step(&mut self, input: Input<Numbered>, now: Time, io: &mut Io<Self>) {
        match input {
            Input::Timer => {
                self.next = now + 20;
                for peer in NodeSet::first(5).without(self.id).iter() {
                    let (connection, count) = &mut self.sent[peer.0 as usize];
                    *count += 1;
                    io.send(peer, (self.life, *connection, *count));
                }
            }
            Input::Disconnected(peer) => self.sent[peer.0 as usize].0 += 1,
            Input::Message(from, new @ (life, connection, place)) => {
                let last = self.heard[from.0 as usize].replace(new);
                if let Some(last) = last.filter(|last| last.0 == life) {
                    assert!(new > last, "late or repeated");
                    assert!(connection > last.1 || place == last.2 + 1, "lost in silence");
                }
            }
            _ => {}
        }
    }

    fn deadline(&self) -> Time {
        self.next
    }
}

#[test]
fn a_connection_loses_only_its_tail_and_its_sender_hears_of_that() {
    let harness = Harness::of::<Counter>();
    let panics = |assume| {
        let mut runs = runs(&harness, in_world("hostile", assume), None, 30);
        runs.any(|run| run.violation(Check::NodePanic).is_some())
    };
    assert!(!panics(&[]) && panics(&["-ordered_links"]));
}

#[test]
#[cfg(feature = "bug-rejoiner-replays-removal")]
fn a_bug_that_needs_a_server_to_return_cannot_show_with_fresh_ids() {
    let harness = crate::own_harness();
    let bug = "rejoiner-replays-removal";
    let catches = |assume| {
        let runs = runs(&harness, in_world("rolling", assume), Some(bug), 300);
        runs.filter(|run| !run.violations.is_empty()).count()
    };
    assert!(catches(&[]) > 0 && catches(&["fresh_ids"]) == 0);
}
