//! Threads whose work can be watched and interrupted from outside.
//!
//! An interruption unwinds from the next [`checkpoint`] to [`guarded`], so no engine has a path for giving up, and none
//! can mistake half an answer for a whole one.

use std::cell::OnceCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crate::cache::lock;

/// Expressions may be nested thousands deep. Pages of a stack cost nothing until they are used.
pub const STACK_BYTES: usize = 256 << 20;

pub struct Workers {
    pub pool: rayon::ThreadPool,
    watch: Arc<Watch>,
}

#[derive(Default)]
struct Watch {
    is_interrupted: Arc<AtomicBool>,
    /// In the order in which they began.
    stages: Mutex<Vec<Weak<Stage>>>,
}

thread_local! {
    static WATCH: OnceCell<Arc<Watch>> = const { OnceCell::new() };
}

/// A long part of the work.
pub struct Stage {
    pub doing: &'static str,
    /// `None` if the end is not known in advance.
    pub total: Option<u64>,
    done: AtomicU64,
}

/// A stage is under way for as long as this lives.
pub struct Progress(Arc<Stage>);

/// Why some work did not come to its end.
pub enum Abort {
    Interrupted,
    /// A panic, with its message.
    Bug(String),
}

impl Workers {
    /// `None` is one thread for each core.
    pub fn new(n_threads: Option<usize>) -> io::Result<Workers> {
        let watch = Arc::<Watch>::default();
        let shared = Arc::clone(&watch);
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(n_threads.unwrap_or(0))
            .stack_size(STACK_BYTES)
            .start_handler(move |_| WATCH.with(|own| _ = own.set(Arc::clone(&shared))));
        Ok(Workers { pool: builder.build().map_err(io::Error::other)?, watch })
    }

    /// While this is set, all work stops at its next checkpoint.
    pub fn interruption(&self) -> &Arc<AtomicBool> {
        &self.watch.is_interrupted
    }

    /// The outermost stage that is under way.
    pub fn stage(&self) -> Option<Arc<Stage>> {
        lock(&self.watch.stages).iter().find_map(Weak::upgrade)
    }
}

impl Stage {
    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }
}

impl Progress {
    pub fn start(doing: &'static str, total: Option<u64>) -> Progress {
        let stage = Arc::new(Stage { doing, total, done: AtomicU64::new(0) });
        WATCH.with(|own| {
            if let Some(watch) = own.get() {
                let mut stages = lock(&watch.stages);
                stages.retain(|earlier| earlier.strong_count() > 0);
                stages.push(Arc::downgrade(&stage));
            }
        });
        Progress(stage)
    }

    /// This is a checkpoint too.
    pub fn advance(&self, amount: u64) {
        self.0.done.fetch_add(amount, Ordering::Relaxed);
        checkpoint();
    }
}

/// Any loop that can run for long calls this. It costs about a nanosecond.
#[inline]
pub fn checkpoint() {
    if WATCH.with(|own| own.get().is_some_and(|watch| watch.is_interrupted.load(Ordering::Relaxed))) {
        resume_unwind(Box::new(Abort::Interrupted));
    }
}

/// `work` must leave nothing half changed where it stops. Caches do not, as they keep only finished values.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Abort> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast::<Abort>() {
        Ok(abort) => *abort,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Abort::Bug(text.unwrap_or_default().to_owned())
        }
    })
}
