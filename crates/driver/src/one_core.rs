//! Pins a thread and its child process to one CPU core, since only one of them runs at a time.
//!
//! Otherwise Linux wakes each of them on an idle core, and waking a core costs several times as
//! much as a node's step. The scheduler still chooses the core: we use the one on which the thread
//! is running.

#[cfg(target_os = "linux")]
mod system {
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    /// Keeps the thread pinned to one core. Dropping it restores the thread's previous set of
    /// cores.
    pub(crate) struct OneCore(Option<CpuSet>);

    impl OneCore {
        /// Pins this thread, and every thread of the process `child`, to the current core. Errors
        /// are ignored, because pinning only affects speed.
        pub(crate) fn share_with(child: u32) -> Self {
            let (allowed, mut here) = (sched_getaffinity(None).ok(), CpuSet::new());
            if allowed.is_some() {
                here.set(sched_getcpu());
                for thread in threads_of(child).map(Some).chain([None]) {
                    _ = sched_setaffinity(thread, &here);
                }
            }
            Self(allowed)
        }
    }

    impl Drop for OneCore {
        fn drop(&mut self) {
            _ = self.0.map(|allowed| sched_setaffinity(None, &allowed));
        }
    }

    fn threads_of(process: u32) -> impl Iterator<Item = Pid> {
        let folders = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten();
        folders.filter_map(|folder| Pid::from_raw(folder.ok()?.file_name().to_str()?.parse().ok()?))
    }

    #[test]
    fn a_child_and_its_thread_share_a_core_until_the_thread_is_freed() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let cores = |process| sched_getaffinity(process).unwrap();
        let (before, shared) = (cores(None), OneCore::share_with(child.id()));
        let (own, childs) = (cores(None), cores(Some(Pid::from_child(&child))));
        drop(shared);
        _ = (child.kill(), child.wait());
        assert_eq!((own.count(), childs, cores(None)), (1, own, before));
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(crate) struct OneCore;

    impl OneCore {
        pub(crate) fn share_with(_: u32) -> Self {
            Self
        }
    }
}

pub(crate) use system::OneCore;
