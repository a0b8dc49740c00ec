//! Starting threads, and what they panic with.

use std::any::Any;
use std::thread::{Builder, JoinHandle};

use crate::Result;
use crate::error::unavailable;

/// Starts the thread `gpu-hl ROLE`.
pub fn spawn(role: &str, body: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let spawned = Builder::new().name(format!("gpu-hl {role}")).spawn(body);
    spawned.map_err(|error| unavailable(format_args!("a thread for a {role}"), error))
}

/// The message of a panic, if it has one.
pub fn panic_text(payload: &(dyn Any + Send)) -> Option<&str> {
    payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| payload.downcast_ref().copied())
}
