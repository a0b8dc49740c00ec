//! Moving data between the GPUs of many processes and machines, through NCCL.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use gpu_hl::cluster::{Communicator, Placement, Reduction};
//! use gpu_hl::prelude::*;
//!
//! let placement = Placement::from_environment()?;
//! let device = Device::open(&format!("cuda:{}", placement.local_rank().unwrap_or(0)))?;
//! let mut ranks = Communicator::through_file(&device, "meeting", placement, Duration::from_secs(300))?;
//!
//! let stream = device.stream()?;
//! let mut count = stream.upload(&[1u64])?;
//! ranks.all_reduce(&stream, &mut count, Reduction::Sum)?;
//! assert_eq!(stream.get(&count, 0)?, ranks.size() as u64);
//! # Ok::<(), gpu_hl::Error>(())
//! ```

mod collectives;
mod communicator;
mod placement;
mod rendezvous;
#[cfg(test)]
mod tests;
mod totals;
mod watchdog;

pub use communicator::{Communicator, CommunicatorId};
pub use placement::Placement;

pub use crate::backend::Reduction;
