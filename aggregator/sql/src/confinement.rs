//! Keeping a statement from harming the machine that ingest runs on.

use std::io;

/// Under this, the process gets about a tenth of a core that ingest wants too.
#[cfg(unix)]
const NICENESS: i32 = 10;

/// Lets everything else go first, for the processor and for memory. Threads inherit it, so it comes before any is started.
pub(crate) fn step_back() {
    // Either fails only where it is not allowed, or where the process is that far back already.
    #[cfg(unix)]
    let _ = rustix::process::nice(NICENESS);
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// DataFusion counts the memory of its sorts, joins and groups, but not that of one expression or of planning. Past this
/// limit an allocation fails and the process aborts, which the aggregator reports as the limit that it is.
pub(crate) fn limit_memory(max_bytes: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        for (resource, wanted) in [(Resource::Data, max_bytes), (Resource::Core, 0)] {
            let limit = Some(getrlimit(resource).current.map_or(wanted, |inherited| inherited.min(wanted)));
            setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = max_bytes;
    Ok(())
}
