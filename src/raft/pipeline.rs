//! Pipelined appends (dissertation 10.2.2).
//!
//! Once a follower has accepted a batch, the leader knows where its log ends, and sends further
//! batches without waiting for replies, up to a window. At a rejection or a silence it goes back to
//! one batch at a time, until the follower accepts again. As in TCP, a large window opens only as
//! batches are accepted, or a slow link would be sent all of it again at each heartbeat.

use std::collections::VecDeque;

use super::message::{Fit, Stamp};
use super::progress::Progress;
use super::{Io, Leader, Server};
use crate::bug::Bug;
use crate::subject::{Index, NodeId, Time};

/// The batches that may be in flight before any has been accepted.
const FIRST_WINDOW: u32 = 6;

/// The batches on their way to one follower.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Pipeline {
    /// The serial number after which it began to stream; `None` while it does not.
    streaming_after: Option<u32>,
    batches: VecDeque<Batch>,
    /// How much of the window they use.
    entries: u32,
    /// The batches accepted since it began to stream, as far as they open the window.
    accepted: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Batch {
    last: Index,
    entries: u32,
    sent: Time,
}

impl Pipeline {
    /// `serial` is that of the leader's latest message.
    pub(super) fn learn(&mut self, server: &Server, fit: Fit, stamp: Stamp, serial: u32) {
        match (fit, self.streaming_after) {
            (Fit::Matched(index), _) => {
                self.streaming_after.get_or_insert(serial);
                while let Some(batch) = self.batches.pop_front_if(|batch| batch.last <= index) {
                    self.entries -= batch.entries;
                    self.accepted +=
                        u32::from(FIRST_WINDOW + self.accepted < server.options.window);
                }
            }
            // One lost batch makes the follower reject all that follow it. The first is enough.
            (Fit::RetryFrom(_), Some(start)) if stamp.serial > start => self.reset(server),
            (Fit::RetryFrom(_), _) => {}
        }
    }

    /// Gives the batches up for lost if the oldest has waited for a whole heartbeat.
    pub(super) fn expire(&mut self, server: &Server) {
        let waited_ms = self.batches.front().map(|oldest| server.now.since(oldest.sent));
        if waited_ms >= Some(server.options.heartbeat_ms) {
            self.reset(server);
        }
    }

    fn reset(&mut self, server: &Server) {
        (self.streaming_after, self.accepted) = (None, 0);
        self.batches.clear();
        if !server.bug.is(Bug::WindowLeak) {
            self.entries = 0;
        }
    }
}

impl Progress {
    /// Whether the leader knows where the follower's log ends, and still has what comes next.
    pub(super) fn can_stream(&self, server: &Server) -> bool {
        self.pipeline.streaming_after.is_some()
            && self.next == self.matched.next()
            && self.next > server.log.base().index
    }
}

impl Leader {
    /// Sends a follower the entries that are not yet on their way, as far as the window allows.
    pub(super) fn stream(&mut self, server: &Server, peer: NodeId, io: &mut Io) {
        let window = server.options.window * server.options.max_batch;
        while let Some(progress) = self.followers.get_mut(peer) {
            let pipeline = &mut progress.pipeline;
            let sent = pipeline.batches.back().map_or(progress.matched, |batch| batch.last);
            let unsent = server.log.last_index().0.saturating_sub(sent.0);
            let entries = unsent.min(server.options.max_batch).min(window - pipeline.entries);
            let open = server.options.window.min(FIRST_WINDOW + pipeline.accepted);
            if entries == 0 || pipeline.batches.len() >= open as usize {
                return;
            }
            pipeline.batches.push_back(Batch {
                last: Index(sent.0 + entries),
                entries,
                sent: server.now,
            });
            pipeline.entries += entries;
            self.send_entries(server, peer, sent, entries, io);
        }
    }
}
