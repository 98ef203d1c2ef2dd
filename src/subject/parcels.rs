//! Messages on their way. Each is written once and read once, and effects and events only name it:
//! moving the messages themselves would make a run a tenth slower.

use super::Input;

/// Names a message in [`Parcels`].
#[derive(Clone, Copy)]
pub(crate) struct Parcel(u32);

pub(crate) struct Parcels<M> {
    places: Vec<Option<M>>,
    free: Vec<Parcel>,
}

impl<M> Parcels<M> {
    pub(crate) fn new() -> Self {
        Self { places: Vec::with_capacity(64), free: Vec::with_capacity(64) }
    }

    #[inline(always)]
    pub(crate) fn put(&mut self, message: M) -> Parcel {
        if let Some(parcel) = self.free.pop() {
            self.places[parcel.0 as usize] = Some(message);
            return parcel;
        }
        self.places.push(Some(message));
        Parcel(self.places.len() as u32 - 1)
    }

    pub(crate) fn get(&self, parcel: Parcel) -> &M {
        self.places[parcel.0 as usize].as_ref().expect("a parcel is taken once")
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, parcel: Parcel) -> M {
        self.free.push(parcel);
        self.places[parcel.0 as usize].take().expect("a parcel is taken once")
    }

    /// The same input, with its message taken out of the parcel.
    #[inline(always)]
    pub(crate) fn open(&mut self, input: Input<Parcel>) -> Input<M> {
        match input {
            Input::Message(from, parcel) => Input::Message(from, self.take(parcel)),
            Input::Request(command) => Input::Request(command),
            Input::Reconfigure(change) => Input::Reconfigure(change),
            Input::Transfer(successor) => Input::Transfer(successor),
            Input::Timer => Input::Timer,
            Input::Synced => Input::Synced,
        }
    }

    #[cold]
    pub(crate) fn copy(&mut self, parcel: Parcel) -> Parcel
    where
        M: Clone,
    {
        self.put(self.get(parcel).clone())
    }

    /// The message will never arrive.
    #[inline(never)]
    pub(crate) fn discard(&mut self, parcel: Parcel) {
        self.take(parcel);
    }
}
