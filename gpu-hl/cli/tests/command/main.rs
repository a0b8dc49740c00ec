//! The `gpu-hl` command, run as a user runs it. Only the host device is in reach, so every machine
//! gives the same.

mod cache;
mod completions;
mod devices;
mod emit;
mod errors;
mod formats;
mod losses;
mod manual;
mod npy;
mod output;
mod sandbox;
mod snippets;
mod tune;
