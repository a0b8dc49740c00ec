//! Where the checkout and its build folder are, whichever folder a task is started in, and how to
//! run cargo on it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::Message;
use xshell::Cmd;

pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub(crate) fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The cargo that started this task, so that children use the same toolchain.
pub(crate) fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

/// The option with which cargo tells what it builds, for [`cargo_messages`]. Errors still go to
/// stderr as text.
pub(crate) const JSON_MESSAGES: &str = "--message-format=json-render-diagnostics";

/// Runs a cargo command that has the option [`JSON_MESSAGES`], and gives what it reported.
pub(crate) fn cargo_messages(command: Cmd<'_>) -> Result<Vec<Message>> {
    let output = command.read()?;
    let messages = Message::parse_stream(output.as_bytes());
    Ok(messages.collect::<Result<_, _>>()?)
}
