//! Tests the manual. Each page's Rust is a doctest, and `PAGES` holds each one's path and text for
//! the other checks.

include!(concat!(env!("OUT_DIR"), "/pages.rs"));

#[cfg(test)]
mod tests;
