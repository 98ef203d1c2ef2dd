//! openraft's state machine. It reports each applied entry to the harness, which runs a key-value
//! store for the node, and also applies the entry to the user's state machine. Only snapshots are
//! stored, so a restarted node begins from its latest snapshot.

use std::io::Result;
use std::rc::Rc;

use futures_util::{Stream, StreamExt};
use openraft::storage::{EntryResponder, RaftSnapshotBuilder, RaftStateMachine};
use openraft::type_config::alias::{SnapshotMetaOf, StoredMembershipOf};
use openraft::{EntryPayload, OptionalSend};
use raft_mutants::storage::{self, StorageCall, Write};

use crate::log::Store;
use crate::own::{Image, Own};
use crate::types::{Data, LogId, Snapshot, Types, index, term_of};

#[doc(hidden)]
pub struct Machines {
    store: Store,
    own: Option<Rc<Own>>,
    /// The id of the last applied entry, and the last applied configuration.
    applied: SnapshotMetaOf<Types>,
    /// The longest random delay before a batch of entries is applied, in simulated milliseconds.
    apply_ms: u32,
}

impl Machines {
    pub(crate) fn recover(store: Store, own: Option<Rc<Own>>, apply_ms: u32) -> Self {
        let snapshot = store.snapshot();
        let mut machines = Self { store, own, applied: Default::default(), apply_ms };
        snapshot.iter().for_each(|snapshot| machines.restore(snapshot));
        machines
    }

    fn restore(&mut self, snapshot: &Snapshot) {
        self.applied = snapshot.meta.clone();
        self.own.iter().for_each(|own| own.restore(&snapshot.snapshot));
        self.review();
    }

    fn review(&self) {
        if let (Some(own), Some(last)) = (&self.own, &self.applied.last_log_id) {
            own.review(index(last), &self.store.io);
        }
    }
}

impl Store {
    fn snapshot(&self) -> Option<Snapshot> {
        match &self.disk.borrow().snapshot.as_ref()?.data {
            Data::Snapshot(snapshot) => Some(snapshot.clone()),
            _ => unreachable!("only snapshots are stored as such"),
        }
    }
}

fn stored(snapshot: Snapshot) -> Option<storage::Snapshot<Data>> {
    let last = snapshot.meta.last_log_id?;
    Some(
        storage::Snapshot::new(index(&last), term_of(&last), Data::Snapshot(snapshot))
            .keeping_log(),
    )
}

impl RaftStateMachine<Types> for Machines {
    type SnapshotData = Image;
    type SnapshotBuilder = Builder;

    async fn applied_state(&mut self) -> Result<(Option<LogId>, StoredMembershipOf<Types>)> {
        Ok((self.applied.last_log_id, self.applied.last_membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> Result<()>
    where
        S: Stream<Item = Result<EntryResponder<Types>>> + Unpin + OptionalSend,
    {
        if self.apply_ms > 0 {
            tasks::sleep(tasks::duration_of(tasks::random() as u32 % (self.apply_ms + 1))).await;
        }
        while let Some((entry, responder)) = entries.next().await.transpose()? {
            self.applied.last_log_id = Some(entry.log_id);
            self.store.io.apply(index(&entry.log_id));
            let mut answer = None;
            match (entry.payload, &self.own) {
                (EntryPayload::Normal(proposal), Some(own)) => answer = own.apply(&proposal),
                (EntryPayload::Membership(config), _) => {
                    self.applied.last_membership =
                        StoredMembershipOf::<Types>::new(Some(entry.log_id), config);
                }
                _ => {}
            }
            self.review();
            responder.into_iter().for_each(|responder| responder.send(answer));
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Builder {
        let image = self.own.as_ref().map(|own| own.snapshot()).unwrap_or_default();
        Builder(self.store.clone(), Snapshot { meta: self.applied.clone(), snapshot: image })
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMetaOf<Types>, image: Image) -> Result<()> {
        self.store.begin(&[StorageCall::SaveSnapshot])?;
        let snapshot = Snapshot { meta: meta.clone(), snapshot: image };
        self.store.write(stored(snapshot.clone()).map(Write::Install));
        self.restore(&snapshot);
        self.store.io.sync().await;
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> Result<Option<Snapshot>> {
        self.store.begin(&[StorageCall::LoadSnapshot])?;
        Ok(self.store.snapshot())
    }
}

pub struct Builder(Store, Snapshot);

impl RaftSnapshotBuilder<Types> for Builder {
    type SnapshotData = Image;

    /// Stores the snapshot that was captured when this builder was made, and returns it. If the
    /// disk has since got a snapshot that is at least as new, such as one from the leader, that one
    /// is kept.
    async fn build_snapshot(&mut self) -> Result<Snapshot> {
        let Self(store, snapshot) = self;
        store.begin(&[StorageCall::SaveSnapshot])?;
        if snapshot.meta.last_log_id > store.snapshot().and_then(|it| it.meta.last_log_id) {
            store.write(stored(snapshot.clone()).map(Write::Snapshot));
        }
        store.io.sync().await;
        Ok(snapshot.clone())
    }
}
