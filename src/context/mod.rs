//! The limits that an engine works within, and the threads that it works on.

mod workers;

use std::sync::LazyLock;

pub use workers::{Abort, Progress, Stage, Workers, checkpoint, guarded};

/// How hard to try for a narrow enclosure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Usual,
    /// A claim hangs on the answer, so slower proofs are worth their time.
    Thorough,
}

#[derive(Clone, Copy, Debug)]
pub struct Context {
    /// `None` leaves the limit to the machine's memory.
    pub max_states: Option<usize>,
    pub effort: Effort,
    /// For a simulation that names none.
    pub seed: u64,
}

/// The relative width at which an enclosure is narrow enough.
pub const TARGET_WIDTH: f64 = 1e-9;

/// Any machine holds a chain of this many bytes, so smaller ones never ask about memory.
const SURELY_AVAILABLE: usize = 256 << 20;

const DEFAULT_MAX_STATES: usize = 20_000_000;

impl Default for Context {
    fn default() -> Self {
        Context { max_states: None, effort: Effort::Usual, seed: 0 }
    }
}

impl Context {
    pub fn state_limit(&self) -> usize {
        self.max_states.unwrap_or(DEFAULT_MAX_STATES).min(i32::MAX as usize)
    }

    /// Whether a job may use this much memory. A user who sets `--max-states` has answered that.
    pub fn allows(&self, bytes: usize) -> bool {
        self.max_states.is_some() || fits_in_memory(bytes)
    }
}

pub fn fits_in_memory(bytes: usize) -> bool {
    static MEMORY: LazyLock<usize> = LazyLock::new(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let installed = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        // Stacks count against a limit on addresses, although they are hardly used, and so does what the allocator
        // holds in reserve.
        let stacks = (rayon::current_num_threads() + 1) * workers::STACK_BYTES;
        (installed as usize).min(address_limit().saturating_sub(stacks) / 3 * 2)
    });
    bytes <= SURELY_AVAILABLE || bytes <= *MEMORY / 4 * 3
}

/// What `ulimit -v` allows.
fn address_limit() -> usize {
    #[cfg(target_os = "linux")]
    if let Ok(limit) = rlimit::Resource::AS.get_soft() {
        return limit.try_into().unwrap_or(usize::MAX);
    }
    usize::MAX
}
