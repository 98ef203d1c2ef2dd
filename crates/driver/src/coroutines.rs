//! Makes a group of coroutines that may borrow from the caller's stack. A coroutine is a function with
//! a stack of its own, which can pause at any depth and be resumed later on the same thread.

use corosensei::stack::DefaultStack;
use corosensei::{ScopedCoroutine, ScopedCoroutineRef, Yielder};

/// The most runs that share one child process. With more, the time saved on system calls is lost again
/// because the runs no longer fit in the processor's cache.
pub(crate) const MOST_RUNS_AT_ONCE: u8 = 16;

/// A coroutine that is resumed with an `I`, pauses with an `O`, and ends with an `R`.
pub(crate) type Coroutine<'a, I, O, R> = ScopedCoroutineRef<'a, I, O, R, DefaultStack>;

/// What each coroutine runs. It is given its number, its means of pausing, and its first input.
type Body<'a, I, O, R> = dyn Fn(u8, &Yielder<I, O>, I) -> R + 'a;

pub(crate) struct Group<'a, I, O, R> {
    pub(crate) count: u8,
    pub(crate) stack_bytes: usize,
    pub(crate) body: &'a Body<'a, I, O, R>,
}

impl<I, O, R> Group<'_, I, O, R> {
    /// Calls `drive` with the coroutines. Any that are still paused when it returns are unwound.
    pub(crate) fn drive<T>(&self, drive: impl FnOnce(&mut [Coroutine<'_, I, O, R>]) -> T) -> T {
        self.add_to(Vec::new(), drive)
    }

    /// A coroutine that borrows exists only inside a closure, so each one takes a level of recursion.
    fn add_to<T>(
        &self,
        mut made: Vec<Coroutine<'_, I, O, R>>,
        drive: impl FnOnce(&mut [Coroutine<'_, I, O, R>]) -> T,
    ) -> T {
        let number = made.len() as u8;
        if number == self.count {
            return drive(&mut made);
        }
        let stack = DefaultStack::new(self.stack_bytes).expect("there is memory for a stack");
        let body = move |yielder: &_, input| (self.body)(number, yielder, input);
        ScopedCoroutine::with_stack(stack, body).scope(|coroutine| {
            let mut made: Vec<Coroutine<'_, I, O, R>> = made;
            made.push(coroutine);
            self.add_to(made, drive)
        })
    }
}
