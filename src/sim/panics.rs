//! Turns a node's panic into a value, without silencing any other panic of the process.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IN_NODE: Cell<bool> = const { Cell::new(false) };
}

/// Installs a hook that stays quiet while this thread runs a node.
pub(super) fn silence_nodes() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IN_NODE.get() {
                previous(info);
            }
        }));
    });
}

/// Runs a node's code. The error is its panic message.
#[inline(always)]
pub(super) fn guarded<T>(node_code: impl FnOnce() -> T) -> Result<T, String> {
    IN_NODE.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(node_code));
    IN_NODE.set(false);
    result.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => {
            payload.downcast_ref::<&str>().map_or("(no message)", |message| message).to_owned()
        }
    })
}
