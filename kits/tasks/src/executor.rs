//! A deterministic executor for the async tasks of one node. The node's seed decides which ready
//! task runs next.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use contract::storage::{Random, Time};

use crate::time::Clock;

/// If a node's tasks are polled this often for a single input and are still not all waiting, the
/// executor assumes an endless loop and panics.
const MOST_POLLS: u32 = 1_000_000;

pub(crate) struct Executor(Rc<RefCell<State>>);

pub(crate) struct State {
    pub(crate) clock: Clock,
    random: Random,
    /// The tasks, each in a numbered slot. A slot is `None` if it is vacant, or while its task is
    /// being polled.
    tasks: Vec<Option<Task>>,
    vacant: Vec<usize>,
    woken: Woken,
    /// Set while the simulator is injecting the fault "stall", which delays some tasks as a busy
    /// machine would. With `(one_in, longest_ms)`, each poll has a chance of one in `one_in` of
    /// being delayed, by up to `longest_ms`.
    stalls: Option<(u32, u32)>,
}

struct Task {
    future: Pin<Box<dyn Future<Output = ()>>>,
    waker: Waker,
    held_until: Option<Duration>,
}

/// The slot numbers of the tasks that are ready to be polled. The list is kept sorted, because the
/// order in which tasks are woken may not be repeatable: tokio's `watch` channel, for example,
/// randomises it.
#[derive(Clone, Default)]
struct Woken(Arc<Mutex<Vec<usize>>>);

struct Wakeup(usize, Woken);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut woken = self.1.0.lock().expect("nothing panics under this lock");
        if let Err(place) = woken.binary_search(&self.0) {
            woken.insert(place, self.0);
        }
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<RefCell<State>>>> = const { RefCell::new(None) };
}

pub(crate) fn with<T>(change: impl FnOnce(&mut State) -> T) -> T {
    CURRENT
        .with_borrow(|state| change(&mut state.as_ref().expect("a node is running").borrow_mut()))
}

/// Starts a task on the node whose code is currently running.
pub fn spawn(future: impl Future<Output = ()> + 'static) {
    let future = Box::pin(future);
    with(|state| {
        let place = state.vacant.pop().unwrap_or_else(|| {
            state.tasks.push(None);
            state.tasks.len() - 1
        });
        let waker = Waker::from(Arc::new(Wakeup(place, state.woken.clone())));
        waker.wake_by_ref();
        state.tasks[place] = Some(Task { future, waker, held_until: None });
    });
}

/// Returns a random number from the generator of the node whose code is currently running. The seed
/// of the run determines it.
pub fn random() -> u64 {
    with(|state| state.random.word())
}

/// Starts the fault "stall": each poll of a task now has a chance of one in `one_in` of being
/// delayed, by up to `longest_ms`. If `one_in` is 0, this ends the fault and wakes every delayed
/// task.
pub(crate) fn stall(one_in: u32, longest_ms: u32) {
    with(|state| {
        state.stalls = (one_in > 0).then_some((one_in, longest_ms));
        for task in state.tasks.iter_mut().flatten().filter(|_| one_in == 0) {
            if task.held_until.take().is_some() {
                task.waker.wake_by_ref();
            }
        }
    });
}

impl State {
    /// Picks a ready task at random, and takes it out of its slot. Returns `None` if every task is
    /// waiting or stalled.
    fn take_next(&mut self) -> Option<(usize, Task)> {
        loop {
            let mut woken = self.woken.0.lock().expect("nothing panics under this lock");
            let drawn = self.random.between([0, woken.len().checked_sub(1)? as u32]);
            let place = woken.remove(drawn as usize);
            drop(woken);
            if self.may_go_on(place) {
                return Some((place, self.tasks[place].take()?));
            }
        }
    }

    /// Whether the task in this slot may be polled now. While the fault "stall" is active, this is
    /// also where a task is chosen to be delayed. A timer wakes that task when its delay is over.
    fn may_go_on(&mut self, place: usize) -> bool {
        let Self { tasks, clock, random, stalls, .. } = self;
        let Some(task) = &mut tasks[place] else { return false };
        if task.held_until.is_none()
            && let Some((one_in, longest_ms)) = *stalls
            && random.between([1, one_in]) == 1
        {
            let until = clock.now + clock.duration_of(random.between([0, longest_ms]));
            clock.wake_at(until, &task.waker);
            task.held_until = Some(until);
        }
        task.held_until.take_if(|until| *until <= clock.now);
        task.held_until.is_none()
    }
}

impl Executor {
    pub(crate) fn new(random: Random, start: Time) -> Self {
        let (clock, tasks, vacant) = (Clock::new(start), Vec::new(), Vec::new());
        let state = State { clock, random, tasks, vacant, woken: Woken::default(), stalls: None };
        Self(Rc::new(RefCell::new(state)))
    }

    /// Advances the clock to `now`, calls `begin`, and then polls tasks until all of them are
    /// waiting.
    pub(crate) fn run<T>(&self, now: Time, begin: impl FnOnce() -> T) -> T {
        CURRENT.set(Some(self.0.clone()));
        self.0.borrow_mut().clock.advance(now);
        let result = begin();
        self.settle();
        result
    }

    fn settle(&self) {
        for _ in 0..MOST_POLLS {
            let Some((place, mut task)) = self.0.borrow_mut().take_next() else { return };
            if task.future.as_mut().poll(&mut Context::from_waker(&task.waker)).is_pending() {
                self.0.borrow_mut().tasks[place] = Some(task);
            } else {
                drop(task);
                self.0.borrow_mut().vacant.push(place);
            }
        }
        panic!("its tasks never come to rest");
    }

    pub(crate) fn deadline(&self) -> Time {
        self.0.borrow().clock.deadline()
    }
}

/// Dropping the executor is how a node crashes. The destructors of its tasks may read the clock or
/// spawn more tasks, so this executor is made the current one while they are dropped.
impl Drop for Executor {
    fn drop(&mut self) {
        CURRENT.set(Some(self.0.clone()));
        with(|state| state.vacant.clear());
        while let Some(task) = with(|state| state.tasks.pop()) {
            drop(task);
        }
    }
}
