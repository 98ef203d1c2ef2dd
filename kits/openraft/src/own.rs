//! The user's state machine, with what the binding keeps beside it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use raft_mutants::storage::{Answer, Command, Index, Random};
use raft_mutants::subject::ClientId;
use tasks::Io;

use crate::node::Boxed;
use crate::types::{Proposal, Wire};
use crate::{Machine, Raft};

/// The sequence number and the answer of each client's latest command.
type Sessions = BTreeMap<ClientId, (u32, Answer)>;

/// The data of a snapshot.
#[derive(Clone, Debug, Default)]
pub struct Image {
    own: Rc<[u8]>,
    sessions: Sessions,
}

pub(crate) struct Own {
    machine: RefCell<Box<dyn Machine>>,
    sessions: RefCell<Sessions>,
    random: RefCell<Random>,
    /// Whether the machine is a store of keys and values, which answers the clients itself.
    pub(crate) is_store: bool,
    before_get: fn(&Raft) -> Boxed<'_, bool>,
}

impl Own {
    pub(crate) fn new(
        machine: Box<dyn Machine>,
        is_store: bool,
        before_get: fn(&Raft) -> Boxed<'_, bool>,
        random: Random,
    ) -> Rc<Self> {
        Rc::new(Self {
            machine: machine.into(),
            sessions: RefCell::default(),
            random: random.into(),
            is_store,
            before_get,
        })
    }

    pub(crate) fn draw(&self) -> Option<Rc<[u8]>> {
        self.machine.borrow().draw(&mut self.random.borrow_mut()).map(Rc::from)
    }

    /// Applies a command. For a store, it returns the client's answer, unless the client has moved on.
    pub(crate) fn apply(&self, Proposal { command, drawn }: &Proposal) -> Option<Answer> {
        let (mut machine, mut sessions) = (self.machine.borrow_mut(), self.sessions.borrow_mut());
        drawn.iter().for_each(|drawn| machine.apply_drawn(drawn));
        if !self.is_store {
            machine.apply(command);
            return None;
        }
        if sessions.get(&command.client).is_none_or(|&(latest, _)| latest < command.sequence) {
            sessions.insert(command.client, (command.sequence, machine.execute(command)));
        }
        let (latest, answer) = sessions[&command.client];
        (latest == command.sequence).then_some(answer)
    }

    /// Serves a get as the application does. Returns `None` if this node cannot serve it.
    pub(crate) async fn get(&self, raft: &Raft, command: &Command) -> Option<Answer> {
        (self.before_get)(raft).await.then(|| Answer::Read(self.machine.borrow().get(command.key)))
    }

    /// Tells the harness the machine's digest, and any of its rules that is broken.
    pub(crate) fn review(&self, index: Index, io: &Io<Wire>) {
        let machine = self.machine.borrow();
        io.digested(index, machine.digest());
        machine.check(&mut |rule, detail| io.broken(rule, detail));
    }

    pub(crate) fn snapshot(&self) -> Image {
        Image {
            own: self.machine.borrow().snapshot().into(),
            sessions: self.sessions.borrow().clone(),
        }
    }

    pub(crate) fn restore(&self, image: &Image) {
        self.machine.borrow_mut().restore(&image.own);
        self.sessions.replace(image.sessions.clone());
    }
}
