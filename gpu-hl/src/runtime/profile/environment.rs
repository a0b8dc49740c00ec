//! `GPU_HL_PROFILE`, which profiles a program that does not ask for it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{Installed, Summary, Trace, install};
use crate::{Error, Result, fork};

const VARIABLE: &str = "GPU_HL_PROFILE";

/// How long work that is still in flight may hold up the program's exit.
const EXIT_WAIT: Duration = Duration::from_secs(5);

enum Output {
    Summary(Arc<Summary>),
    Trace(Arc<Trace>),
}

static PROFILE: OnceLock<Result<Option<(Installed, Output)>>> = OnceLock::new();

/// Called as each device has been opened.
pub(in crate::runtime) fn from_environment() -> Result<()> {
    if PROFILE
        .get_or_init(begin)
        .as_ref()
        .map_err(Error::clone)?
        .is_some()
    {
        // Exit handlers run newest first, so this one runs while the device's driver is still
        // whole.
        // SAFETY: the handler does not unwind, and may run any number of times.
        unsafe { libc::atexit(finish) };
    }
    Ok(())
}

fn begin() -> Result<Option<(Installed, Output)>> {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    if value == "-" {
        let summary = Arc::new(Summary::default());
        return Ok(Some((install(summary.clone())?, Output::Summary(summary))));
    }
    let path = value.to_str().map_or(value.clone(), |text| {
        text.replace("%p", &std::process::id().to_string()).into()
    });
    let trace = Arc::new(
        Trace::create(path).map_err(|error| Error::invalid(format!("{VARIABLE}: {error}")))?,
    );
    Ok(Some((install(trace.clone())?, Output::Trace(trace))))
}

extern "C" fn finish() {
    static FINISHED: std::sync::Once = std::sync::Once::new();
    let Some(Ok(Some((installed, output)))) = PROFILE.get().filter(|_| !fork::happened()) else {
        return;
    };
    let finish = move || {
        installed.flush_within(EXIT_WAIT);
        match output {
            Output::Summary(summary) => eprint!("{summary}"),
            Output::Trace(trace) => trace
                .finish()
                .unwrap_or_else(|error| eprintln!("{VARIABLE}: {error}")),
        }
    };
    // The exiting thread's thread-locals are gone, so another does the work.
    FINISHED.call_once(|| {
        _ = std::thread::Builder::new()
            .spawn(finish)
            .map(std::thread::JoinHandle::join)
    });
}
