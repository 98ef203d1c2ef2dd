//! Carries out a step piece by piece, for a Raft whose syncs block, or that assumes that every
//! write survives a crash.
//!
//! What such a node does after a sync or a write may depend on that sync or write being durable. So
//! its step is split into pieces at those points. The checks see a piece's observations, and its
//! effects are carried out, only when the piece before it is complete.

use std::collections::VecDeque;
use std::mem::{replace, take};

use contract::harness::{Effect, Written};
use contract::subject::{Assumption, Held, Input, NodeId, Observation, Role, Term};

use super::Simulation;
use super::event::Envelope;

/// The part of a node's step that has yet to be carried out, because the node is blocked on a sync.
#[derive(Default)]
pub(super) struct Unfinished {
    pieces: VecDeque<Piece>,
    /// The number of syncs that have completed, but for which the node has not yet got
    /// `Input::Synced`.
    unreported_syncs: u32,
    /// The message that caused the step, if any, and the node's term before that message.
    pub(super) message: Option<(Envelope, Term)>,
}

#[derive(Default)]
struct Piece {
    observations: Vec<Observation>,
    effects: Vec<Effect>,
    held: Vec<Held>,
}

impl Simulation<'_> {
    /// Tells the checks what a starting node has recovered from its disk.
    ///
    /// Usually that is all of its observations. But if its steps are split into pieces, and it has
    /// already started an election, the observations from the election onwards are kept back. They
    /// are passed on later, in order with the step's effects.
    pub(super) fn pass_on_recovery(&mut self, id: NodeId) {
        let Some(places) = &mut self.output.interleaving else {
            return self.pass_on_observations(id);
        };
        let has_started_election = |seen: &Observation| matches!(seen, Observation::State { role, .. } if *role != Role::Follower);
        let observations = &mut self.output.observations;
        let count =
            observations.iter().position(has_started_election).unwrap_or(observations.len());
        let later = observations.split_off(count);
        places.iter_mut().for_each(|place| *place = place.saturating_sub(count));
        self.pass_on_observations(id);
        self.output.observations = later;
    }

    /// Splits the node's last step into pieces, each ending at a write or sync on which the rest
    /// may depend, and starts to carry them out. Returns the number of syncs begun that take no
    /// simulated time.
    #[cold]
    pub(super) fn take_output_in_order(&mut self, id: NodeId) -> u32 {
        let output = &mut *self.output;
        let places = output.interleaving.iter_mut().flat_map(|places| places.drain(..));
        let pieces = &mut self.hosts[id].unfinished.pieces;
        let (mut piece, mut observations) = (Piece::default(), output.observations.drain(..));
        let (mut observed, mut held_start) = (0, 0);
        for (mut effect, place) in output.effects.drain(..).zip(places) {
            piece
                .observations
                .extend(observations.by_ref().take(place - replace(&mut observed, place)));
            let ends_piece = match &mut effect {
                Effect::Write(Written { held_end, .. }) => {
                    let start = replace(&mut held_start, *held_end as usize);
                    piece.held.extend(&output.held[start..held_start]);
                    *held_end = piece.held.len() as u32;
                    self.world.assumes(Assumption::ProcessCrashes)
                }
                Effect::Sync => self.world.assumes(Assumption::BlockingSync),
                Effect::Send { .. } | Effect::Reply { .. } => false,
            };
            piece.effects.push(effect);
            if ends_piece {
                pieces.push_back(take(&mut piece));
            }
        }
        piece.observations.extend(observations);
        pieces.push_back(piece);
        output.held.clear();
        self.carry_out_pieces(id)
    }

    /// Carries out the pieces of the node's step until it blocks on a sync, crashes or has none
    /// left. Returns the number of syncs begun that take no simulated time.
    fn carry_out_pieces(&mut self, id: NodeId) -> u32 {
        let mut instant_syncs = 0;
        while !self.blocked_on_sync.contains(id)
            && let Some(piece) = self.hosts[id].unfinished.pieces.pop_front()
        {
            if matches!(piece.effects.last(), Some(Effect::Sync))
                && self.world.assumes(Assumption::BlockingSync)
            {
                self.blocked_on_sync = self.blocked_on_sync.with(id);
            }
            let output = &mut *self.output;
            (output.observations, output.effects, output.held) =
                (piece.observations, piece.effects, piece.held);
            instant_syncs += self.take_at_once(id);
            if !self.hosts[id].is_running {
                return 0;
            }
            self.flush_if_only_processes_crash(id);
        }
        instant_syncs
    }

    /// Resumes a node when the sync that blocked it has completed. The node finishes its step, is
    /// told of the completed syncs, and then gets the events that arrived meanwhile. It may block
    /// again at any of these stages.
    #[cold]
    pub(super) fn unblock(&mut self, id: NodeId) {
        self.blocked_on_sync = self.blocked_on_sync.without(id);
        self.referee.cluster.conditions.resumed[id] = self.queue.now();
        self.hosts[id].unfinished.unreported_syncs += 1;
        self.carry_out_pieces(id);
        if !self.blocked_on_sync.contains(id)
            && let Some((envelope, term)) = self.hosts[id].unfinished.message.take()
        {
            self.note_handled(&envelope, term);
        }
        while !self.blocked_on_sync.contains(id) && self.hosts[id].unfinished.unreported_syncs > 0 {
            self.hosts[id].unfinished.unreported_syncs -= 1;
            self.step(id, Input::Synced);
        }
        if !self.blocked_on_sync.contains(id) {
            self.empty_inbox(id);
        }
    }

    pub(super) fn flush_if_only_processes_crash(&mut self, id: NodeId) {
        if self.world.assumes(Assumption::ProcessCrashes) {
            self.hosts[id].disk.begin_sync_first();
            self.finish_sync(id);
        }
    }

    /// Discards the rest of a step that a crash has interrupted.
    pub(super) fn abandon_step(&mut self, id: NodeId) {
        self.blocked_on_sync = self.blocked_on_sync.without(id);
        for piece in take(&mut self.hosts[id].unfinished).pieces {
            self.output.effects = piece.effects;
            self.keep_effects(0);
        }
    }
}
