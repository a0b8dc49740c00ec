//! Where the time goes.
//!
//! A [`Hook`] is told of every launch, copy, allocation and compile in the process, with the
//! devices' own timestamps. [`Summary`] and [`Trace`] are two. With none installed, profiling costs
//! one load of a flag.
//!
//! ```
//! use std::sync::Arc;
//!
//! use gpu_hl::prelude::*;
//! use gpu_hl::profile::{self, Summary};
//!
//! let summary = Arc::new(Summary::default());
//! let installed = profile::install(summary.clone())?;
//!
//! let stream = Device::best()?.stream()?;
//! let negate = Snippet::builder("c[idx] = -a[idx];").name("negate").unary()?;
//! negate.run(&stream, &stream.zeros::<f32>(1000)?)?;
//!
//! drop(installed); // waits until the hook has heard of that work
//! assert!(summary.to_string().contains("negate"));
//! # Ok::<(), gpu_hl::Error>(())
//! ```

mod activity;
mod annotate;
mod clock;
mod dispatcher;
mod environment;
mod naming;
mod summary;
mod trace;

pub use activity::{Activity, ActivityKind, Hook, Track};
pub(super) use annotate::on_host;
pub use annotate::{Label, Range, mark, name_thread, range, start, stop};
pub use dispatcher::{Installed, install};
pub(super) use dispatcher::{Pending, is_on};
pub(super) use environment::from_environment;
pub(super) use naming::launch_name;
pub(crate) use naming::naming_launches;
pub use summary::{Summary, SummaryRow};
pub use trace::Trace;
