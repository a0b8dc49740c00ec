//! Branches and loops for the parts of the library that build kernels in plain Rust.

use super::{Val, code};

pub(crate) fn constant(value: usize) -> Val<u32> {
    Val::from(value as u32)
}

/// Runs `body` where `condition` holds, or always if there is none.
pub(crate) fn when(condition: Option<Val<bool>>, body: &dyn Fn()) {
    match condition {
        Some(condition) => either(condition, body, &|| {}),
        None => body(),
    }
}

pub(crate) fn either(condition: Val<bool>, then: &dyn Fn(), otherwise: &dyn Fn()) {
    code! {
        if condition {
            host!(then());
        } else {
            host!(otherwise());
        }
    }
}

/// Runs `body` for each number below `count`, in a loop unless there is one.
pub(crate) fn repeat(count: usize, body: &dyn Fn(Val<u32>)) {
    match count {
        0 => {}
        1 => body(constant(0)),
        _ => repeat_until(constant(count), body),
    }
}

pub(crate) fn repeat_until(end: Val<u32>, body: &dyn Fn(Val<u32>)) {
    code! {
        for number in 0..end {
            host!(body(number));
        }
    }
}
