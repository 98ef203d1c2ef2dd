//! Lets raft-mutants, the harness, test a Raft that is written as async tasks. The Raft reports
//! what it writes, sends and applies, and the harness runs the state machine. Of the three ways to
//! connect a Raft to the harness, this is the one that the manual calls the level `storage`.
//!
//! Implement [`Server`], and test `AtStorage<Tasks<YourServer>>`. Each node has its own
//! single-threaded executor, with a simulated clock. The seed of the run decides the order in which
//! tasks are polled, and a crash drops every task.
//!
//! Use [`spawn`], [`sleep`], [`now`] and [`random`] instead of the functions of a runtime such as
//! tokio. You may use channels and locks from any crate. Use `tokio::select!` only with `biased`,
//! because it otherwise chooses a branch by a random number that the seed does not control.
#![warn(missing_docs)]

mod executor;
mod io;
#[cfg(test)]
mod tests;
mod time;

use std::convert::Infallible;
use std::fmt::Debug;
use std::rc::Rc;

use contract::storage::{
    self, About, Disk, Index, Input, NodeId, Promise, Raft, Role, Setup, Status, Time,
};

use self::executor::Executor;
pub use self::executor::{random, spawn};
pub use self::io::{Io, Packet};
pub use self::time::{
    Elapsed, Sleep, Timeout, duration_of, hurry, now, sleep, sleep_until, timeout,
};

/// A client's command, a membership change or a leadership transfer. [`Server::handle`] gets only
/// these kinds of [`Input`], and never a message, a timer or a completed sync.
pub type Order = Input<Infallible>;

/// The types of a Raft's RPCs and stored data. The harness carries these values without looking
/// inside them.
pub trait Protocol: 'static {
    /// A request to another node. Traces show its `Debug` form, whose first word must name the kind
    /// of request.
    type Request: Clone + Debug;
    /// The reply to a request.
    type Reply: Clone + Debug;
    /// Data of your own that is stored with an entry or a snapshot, or by itself as the node's note
    /// (one extra value on its disk). It is given back at a restart. See [`Raft::Data`].
    type Data: Clone;
}

/// One running Raft node. Your code implements this trait.
pub trait Server: Sized + 'static {
    /// The types of the node's RPCs and stored data.
    type Protocol: Protocol;

    /// Describes the Raft to the harness: its name, what it assumes and what it supports. See
    /// [`Raft::about`].
    fn about() -> About;

    /// Starts a node from its disk. It may spawn tasks.
    ///
    /// # Errors
    ///
    /// An error means that the node refuses to start, and gives the reason. The node then stays
    /// down.
    fn start(
        setup: &Setup<'_>,
        disk: Disk<<Self::Protocol as Protocol>::Data>,
        io: Io<Self::Protocol>,
    ) -> Result<Self, String>;

    /// Handles a request that another node sent with [`Io::call`]. Returns the reply and its
    /// [`Promise`], or `None` to send no reply. The `Promise` tells the harness what the reply
    /// commits this node to: a term, a vote, or having stored an entry. Each request is served in a
    /// new task.
    fn serve(
        &self,
        from: NodeId,
        request: <Self::Protocol as Protocol>::Request,
    ) -> impl Future<Output = Option<(<Self::Protocol as Protocol>::Reply, Promise)>>;

    /// Handles a client's command, a membership change or a leadership transfer. Each is handled in
    /// a new task.
    fn handle(&self, order: Order) -> impl Future<Output = ()>;

    /// Returns the node's role and commit index. It is called only while all the node's tasks are
    /// waiting.
    fn status(&self) -> (Role, Index);
}

/// Wraps an async [`Server`] and its executor as a [`Raft`], the synchronous interface that the
/// harness drives.
pub struct Tasks<S: Server> {
    // This field must come first, so that it is dropped first. Dropping it makes this node's clock
    // the current one, which the destructors of the other fields may need.
    executor: Executor,
    server: Rc<S>,
    io: Io<S::Protocol>,
}

impl<S: Server> Raft for Tasks<S> {
    type Message = Packet<S::Protocol>;
    type Data = <S::Protocol as Protocol>::Data;

    fn about() -> About {
        S::about().has_tasks()
    }

    fn boot(
        setup: &Setup<'_>,
        disk: Disk<Self::Data>,
        now: Time,
        out: &mut storage::Io<Self>,
    ) -> Result<Self, String> {
        let (executor, io) = (Executor::new(setup.random.clone(), now), Io::new());
        io.set_storage_errors(setup.storage_errors);
        let _hand_over = HandOver { io: io.clone(), out };
        let server = Rc::new(executor.run(now, || S::start(setup, disk, io.clone()))?);
        Ok(Self { executor, server, io })
    }

    fn step(&mut self, input: Input<Self::Message>, now: Time, out: &mut storage::Io<Self>) {
        let _hand_over = HandOver { io: self.io.clone(), out };
        let carry_out = |order| {
            let server = self.server.clone();
            spawn(async move { server.handle(order).await });
        };
        self.executor.run(now, || match input {
            Input::Message(from, packet) => {
                let Some((request, replier)) = packet.open() else { return };
                let (server, io) = (self.server.clone(), self.io.clone());
                spawn(async move {
                    if let Some((reply, promise)) = server.serve(from, request).await {
                        io.reply(from, replier, reply, promise);
                    }
                });
            }
            Input::Synced => self.io.synced(),
            Input::StorageErrors(errors) => self.io.set_storage_errors(errors),
            Input::Stall { one_in, longest_ms } => executor::stall(one_in, longest_ms),
            Input::Request(command) => carry_out(Input::Request(command)),
            Input::Reconfigure(change) => carry_out(Input::Reconfigure(change)),
            Input::Transfer(server) => carry_out(Input::Transfer(server)),
            _ => {}
        });
    }

    fn status(&self) -> Status {
        let (role, commit) = self.server.status();
        Status { role, commit, deadline: self.executor.deadline() }
    }
}

/// Passes a node's actions to the harness when it is dropped. That also happens if the node panics, so
/// the harness still learns of a rule that the node has reported broken.
struct HandOver<'a, S: Server> {
    io: Io<S::Protocol>,
    out: &'a mut storage::Io<Tasks<S>>,
}

impl<S: Server> Drop for HandOver<'_, S> {
    fn drop(&mut self) {
        self.io.hand_over(&mut self.out.0);
    }
}
