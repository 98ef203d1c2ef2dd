//! The buffers in which a leader's appends carry entries, reused so that sending allocates nothing.

use std::rc::Rc;

use crate::subject::{Entry, Index};

/// Bounds the search for a free buffer. With more in flight, the rest are allocated and dropped.
const MAX_BUFFERS: usize = 64;

pub(super) struct Batches {
    /// Each is free again once the network has let go of it.
    buffers: Vec<Rc<Vec<Entry>>>,
    /// The place in `buffers` of the latest batch.
    latest: usize,
    /// The index that the latest batch follows.
    latest_previous: Index,
}

impl Batches {
    pub(super) fn new() -> Self {
        Self { buffers: Vec::with_capacity(MAX_BUFFERS), latest: 0, latest_previous: Index(0) }
    }

    /// A buffer that holds `entries`, which follow `previous`. A leader never rewrites its log, so
    /// followers that lack the same entries share one.
    #[inline(always)]
    pub(super) fn of(&mut self, previous: Index, entries: &[Entry]) -> Rc<Vec<Entry>> {
        if let Some(batch) = self.buffers.get(self.latest)
            && (previous, entries.len()) == (self.latest_previous, batch.len())
        {
            return Rc::clone(batch);
        }
        for (place, batch) in self.buffers.iter_mut().enumerate() {
            if let Some(buffer) = Rc::get_mut(batch) {
                buffer.clear();
                buffer.extend_from_slice(entries);
                (self.latest, self.latest_previous) = (place, previous);
                return Rc::clone(batch);
            }
        }
        let mut buffer = Vec::with_capacity(entries.len().max(8));
        buffer.extend_from_slice(entries);
        let batch = Rc::new(buffer);
        if self.buffers.len() < MAX_BUFFERS {
            (self.latest, self.latest_previous) = (self.buffers.len(), previous);
            self.buffers.push(Rc::clone(&batch));
        }
        batch
    }
}
