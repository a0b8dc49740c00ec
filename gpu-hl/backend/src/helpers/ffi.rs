//! Pointers and strings that cross to a driver's C interface.

use std::ffi::CString;

use crate::{Error, Result};

/// A driver's object, or an address that a driver gave.
#[derive(Debug)]
#[repr(transparent)]
pub(crate) struct Raw<T>(pub T);

// SAFETY: the drivers let any thread use any object. Using the pointer takes `unsafe` of its own.
unsafe impl<T> Send for Raw<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Raw<*mut T> {}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid("text for a driver must not contain a NUL"))
}

/// The text that a driver wrote into `bytes`.
pub(crate) fn from_c_string(bytes: &[u8]) -> String {
    let end = bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).trim().into()
}
