//! Where a user's files go.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Cache,
    Settings,
}

/// The folder `gpu-hl` within the system's place for `purpose`.
pub(crate) fn of_user(
    purpose: Purpose,
    environment: impl Fn(&str) -> Option<OsString>,
) -> Option<PathBuf> {
    let (on_windows, on_macos, variable, elsewhere) = match purpose {
        Purpose::Cache => ("LOCALAPPDATA", "Library/Caches", "XDG_CACHE_HOME", ".cache"),
        Purpose::Settings => (
            "APPDATA",
            "Library/Application Support",
            "XDG_CONFIG_HOME",
            ".config",
        ),
    };
    // A relative path here would make the current folder a place to load code from.
    let standard = |name| {
        environment(name)
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute())
    };
    let place = match env::consts::OS {
        "windows" => standard(on_windows)?,
        "macos" => standard("HOME")?.join(on_macos),
        _ => standard(variable).or_else(|| Some(standard("HOME")?.join(elsewhere)))?,
    };
    Some(place.join("gpu-hl"))
}
