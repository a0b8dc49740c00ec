//! Whether there is a cache, where, and how large.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use crate::folders;
use crate::sync::lock;

const DEFAULT_LIMIT: u64 = 512 << 20;

/// How the cache is set up. It starts as the environment says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Whether entries are read and written. `GPU_HL_CACHE=off` turns it off.
    pub enabled: bool,
    /// `GPU_HL_CACHE_DIR`, or else `gpu-hl` in the user's cache folder. With none, nothing is
    /// cached.
    pub folder: Option<PathBuf>,
    /// The most bytes that the entries may take: `GPU_HL_CACHE_LIMIT`, or else 512 MiB.
    pub limit: u64,
}

static SETTINGS: LazyLock<Mutex<Settings>> = LazyLock::new(|| {
    let mut settings = Settings::read(|name| env::var_os(name));
    // Unit tests compile with made-up drivers.
    settings.enabled &= !cfg!(test);
    Mutex::new(settings)
});

/// The settings in force.
pub fn settings() -> Settings {
    lock(&SETTINGS).clone()
}

/// Replaces the settings, for all later compiles of this process.
pub fn configure(settings: Settings) {
    *lock(&SETTINGS) = settings;
}

impl Settings {
    pub(super) fn read(environment: impl Fn(&str) -> Option<OsString>) -> Self {
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let named =
            variable("GPU_HL_CACHE_DIR").and_then(|folder| std::path::absolute(folder).ok());
        Self {
            enabled: parse(&variable, "GPU_HL_CACHE", switch).unwrap_or(true),
            folder: named.or_else(folders::cache),
            limit: parse(&variable, "GPU_HL_CACHE_LIMIT", size).unwrap_or(DEFAULT_LIMIT),
        }
    }
}

fn parse<T>(
    variable: &impl Fn(&str) -> Option<OsString>,
    name: &str,
    meaning: fn(&str) -> Option<T>,
) -> Option<T> {
    let value = variable(name)?;
    let parsed = meaning(&value.to_string_lossy().trim().to_lowercase());
    if parsed.is_none() {
        tracing::warn!(
            name,
            ?value,
            "ignoring a variable whose value means nothing"
        );
    }
    parsed
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "on" | "1" | "true" | "yes" => Some(true),
        "off" | "0" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1 << shift)
}
