//! A software driver for AMD's CAL: one shared library with the C ABI of both `libaticalrt` and
//! `libaticalcl`, which behaves as a Radeon HD 5870 does. `docs/soft-cal.md` is its manual.
//!
//! It exists to judge programs that write IL, so it shares no code with gpu-hl's compiler. Where
//! the hardware's behaviour is undefined it reports an error, and where that is approximate, so is
//! this.
//!
//! `il` turns text into operations on single components, `machine` runs those a wavefront at a
//! time with the arithmetic of `alu`, and `driver` is the C interface.

mod alu;
mod driver;
mod format;
mod il;
mod machine;
mod surface;

/// The threads of a wavefront.
const LANES: usize = 64;

/// What memory and registers hold before they are written. It is far from zero as any type.
const JUNK: u32 = 0xCDCD_CDCD;
