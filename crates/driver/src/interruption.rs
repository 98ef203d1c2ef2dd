//! Whether the user has asked the work to stop, and to keep what is done.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

/// A command that can stop early has its signal handlers set this.
pub static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn is_requested() -> bool {
    FLAG.load(Ordering::Relaxed)
}
