//! The handle through which a node's tasks use its simulated disk and network.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use contract::harness::{Act, Broken};
use contract::storage::{
    Answer, Command, Index, Membership, NodeId, Promise, StorageCall, StorageErrors, Write,
};
use contract::subject::Observation;

use crate::{Elapsed, Protocol, sleep, timeout};

/// A node's handle to its disk, its network and its clients. It is like
/// [`storage::Io`](contract::storage::Io), but tasks can clone it and keep it, and can await syncs
/// and calls.
pub struct Io<P: Protocol>(Rc<Shared<P>>);

struct Shared<P: Protocol> {
    acts: RefCell<Vec<Act<Packet<P>, P::Data>>>,
    /// One callback for each unfinished sync, oldest first. It is called when that sync completes.
    syncs: RefCell<VecDeque<Box<dyn FnOnce()>>>,
    storage_errors: RefCell<StorageErrors>,
}

/// A request or a reply, on the network.
pub struct Packet<P: Protocol>(Body<P::Request, P::Reply>, Rc<Mailbox<P::Reply>>);

#[derive(Clone)]
enum Body<Q, A> {
    Request(Q),
    Reply(A),
}

/// A slot in which one task waits for one value. A request carries its caller's mailbox, and the
/// reply carries that mailbox back, so a reply can never reach a different call.
pub(crate) struct Mailbox<T> {
    value: Cell<Option<T>>,
    waiter: Cell<Option<Waker>>,
}

impl<T> Mailbox<T> {
    fn new() -> Rc<Self> {
        Rc::new(Self { value: Cell::new(None), waiter: Cell::new(None) })
    }

    fn put(&self, value: T) {
        self.value.set(Some(value));
        self.waiter.take().into_iter().for_each(Waker::wake);
    }

    fn get(&self) -> impl Future<Output = T> {
        poll_fn(|context| {
            let value = self.value.take();
            self.waiter.set(value.is_none().then(|| context.waker().clone()));
            value.map_or(Poll::Pending, Poll::Ready)
        })
    }
}

/// A request, and the mailbox in which its caller waits for the reply.
type Opened<P> = (<P as Protocol>::Request, Rc<Mailbox<<P as Protocol>::Reply>>);

impl<P: Protocol> Packet<P> {
    /// Handles a packet that has arrived. A request is returned, for the node to serve. A reply is
    /// put in the mailbox of the waiting caller, and the result is `None`.
    pub(crate) fn open(self) -> Option<Opened<P>> {
        match self.0 {
            Body::Request(request) => return Some((request, self.1)),
            Body::Reply(reply) => self.1.put(reply),
        }
        None
    }
}

impl<P: Protocol> Clone for Packet<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<P: Protocol> fmt::Debug for Packet<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Body::Request(request) => request.fmt(f),
            Body::Reply(reply) => reply.fmt(f),
        }
    }
}

impl<P: Protocol> Clone for Io<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P: Protocol> Io<P> {
    /// Sends a request, and waits for its reply. Either may be lost, delayed or duplicated.
    /// `promise` tells the harness what the request commits this node to: a term, a vote, or having
    /// stored an entry.
    ///
    /// # Errors
    ///
    /// If no reply has come within `limit`.
    pub async fn call(
        &self,
        to: NodeId,
        request: P::Request,
        promise: Promise,
        limit: Duration,
    ) -> Result<P::Reply, Elapsed> {
        let mailbox = Mailbox::new();
        self.act(Act::Send {
            to,
            promise,
            message: Packet(Body::Request(request), mailbox.clone()),
        });
        timeout(sleep(limit), mailbox.get()).await
    }

    /// Writes to the disk. The writes of one call are atomic: a crash keeps all of them or none.
    /// They are certain to survive only once a later sync has completed.
    pub fn write(&self, writes: impl IntoIterator<Item = Write<P::Data>>) {
        self.act(Act::Write(writes.into_iter().collect()));
    }

    /// Makes all earlier writes durable, and waits until that is complete.
    pub async fn sync(&self) {
        let mailbox = Mailbox::new();
        let done = mailbox.clone();
        self.sync_then(move || done.put(()));
        mailbox.get().await;
    }

    /// Starts to sync every write so far, and calls `then` once that is complete.
    pub fn sync_then(&self, then: impl FnOnce() + 'static) {
        self.act(Act::Sync);
        self.0.syncs.borrow_mut().push_back(Box::new(then));
    }

    /// Applies the entry at this index to the node's state machine, which the harness runs. See
    /// [`storage::Io::apply`](contract::storage::Io::apply).
    pub fn apply(&self, index: Index) {
        self.act(Act::Apply(index));
    }

    /// Replies to a client's command, with the result from the node's state machine. See
    /// [`storage::Io::answer`](contract::storage::Io::answer).
    pub fn answer(&self, command: &Command) {
        self.act(Act::Answer(command.client, command.sequence));
    }

    /// Replies to a client's command with the result from your own state machine. See
    /// [`storage::Io::reply`](contract::storage::Io::reply).
    pub fn answer_with(&self, command: &Command, answer: Answer) {
        self.act(Act::Reply(command.client, command.sequence, answer));
    }

    /// Reports that a rule of your own is broken. See
    /// [`storage::Io::broken`](contract::storage::Io::broken).
    pub fn broken(&self, rule: &str, detail: &str) {
        self.act(Act::Broken(Broken::new(rule, detail)));
    }

    /// Whether the call on the node's storage that is beginning must fail. See [`StorageErrors`].
    pub fn fails(&self, call: StorageCall) -> bool {
        self.0.storage_errors.borrow_mut().fails(call)
    }

    pub(crate) fn set_storage_errors(&self, errors: StorageErrors) {
        self.0.storage_errors.replace(errors);
    }

    /// Tells a client to try elsewhere, at `leader` if one is known.
    pub fn redirect(&self, command: &Command, leader: Option<NodeId>) {
        self.act(Act::Redirect(command.client, command.sequence, leader));
    }

    /// Reports the configuration that the node now uses to count quorums. See
    /// [`Observation::Configured`].
    pub fn configured(&self, members: Membership) {
        self.act(Act::Observe(Observation::Configured(members)));
    }

    /// Reports a hash of your own state machine after the entry at this index. All nodes must
    /// report the same hash. See [`Observation::Digested`].
    pub fn digested(&self, index: Index, digest: u64) {
        self.act(Act::Observe(Observation::Digested { index, digest }));
    }

    pub(crate) fn new() -> Self {
        Self(Rc::new(Shared {
            acts: RefCell::default(),
            syncs: RefCell::default(),
            storage_errors: RefCell::default(),
        }))
    }

    pub(crate) fn reply(
        &self,
        to: NodeId,
        mailbox: Rc<Mailbox<P::Reply>>,
        reply: P::Reply,
        promise: Promise,
    ) {
        self.act(Act::Send { to, promise, message: Packet(Body::Reply(reply), mailbox) });
    }

    pub(crate) fn synced(&self) {
        let then = self.0.syncs.borrow_mut().pop_front();
        then.expect("a sync was under way")();
    }

    pub(crate) fn hand_over(&self, acts: &mut Vec<Act<Packet<P>, P::Data>>) {
        acts.append(&mut self.0.acts.borrow_mut());
    }

    fn act(&self, act: Act<Packet<P>, P::Data>) {
        self.0.acts.borrow_mut().push(act);
    }
}
