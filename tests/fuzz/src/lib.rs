//! soft-cal's reader of IL. It is private there, so its files are compiled again here.

#![allow(dead_code, unused_imports, reason = "what runs a shader is left out")]

#[path = "../../soft-cal/src/alu/mod.rs"]
mod alu;
#[path = "../../soft-cal/src/format.rs"]
mod format;
#[path = "../../soft-cal/src/il/mod.rs"]
mod il;

const LANES: usize = 64;

/// Reads `text`, and gives the error if it is refused.
pub fn read_il(text: &str) -> Result<(), String> {
    il::compile(text).map(drop)
}
