//! Prints a lowered kernel in a language that a driver compiles.
//!
//! | Folder | Prints |
//! |---|---|
//! | `c` | CUDA C and OpenCL C. They differ mostly in spelling, so one printer serves both. |
//! | `cuda`, `opencl` | The parts of that text which only one of the two has |
//! | `workarounds` | The parts that are there only because a vendor's compiler has a bug |
//! | [`il`] | AMD's Intermediate Language, with a printer of its own |

mod c;
mod cuda;
mod fault_record;
pub mod il;
#[warn(missing_docs)]
mod language;
mod opencl;
#[cfg(test)]
mod samples;
mod workarounds;

pub use c::{Dialect, PrintedKernel, Slot, print};
pub use fault_record::{NO_REPORTS, Report, Reports, Tag};
pub use language::Language;
pub use opencl::{DeviceFence, OpenClCompiler};
