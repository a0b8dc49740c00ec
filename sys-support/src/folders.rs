//! The folders where package managers put libraries and headers.
//!
//! These come from the environment and the file system alone: no program is run to find them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The path in an environment variable. An empty variable counts as unset.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The entries of `folder` whose names begin with `prefix`, the highest version first.
pub fn entries(folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = listing
        .filter_map(|entry| {
            let name = entry.file_name();
            let numbers = name
                .to_str()?
                .strip_prefix(prefix)?
                .split(|c: char| !c.is_ascii_digit());
            let version: Vec<u64> = numbers.filter_map(|number| number.parse().ok()).collect();
            Some((version, entry.path()))
        })
        .collect();
    found.sort_by(|a, b| b.cmp(a));
    found.into_iter().map(|(_, path)| path).collect()
}

/// Each of `subfolders` in each of `roots`, where it exists, without repeats.
pub fn existing(roots: impl IntoIterator<Item = PathBuf>, subfolders: &[&str]) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    roots
        .into_iter()
        .flat_map(|root| subfolders.iter().map(move |subfolder| root.join(subfolder)))
        .filter(|folder| folder.is_dir() && folder.canonicalize().is_ok_and(|f| seen.insert(f)))
        .collect()
}

/// The folders that hold the active conda environment's `lib`, `bin` and `include`.
pub fn conda_roots() -> Vec<PathBuf> {
    existing(variable("CONDA_PREFIX"), &["", "Library"])
}

/// The folders of installed Python packages: the active environment's, the user's, the system's.
pub fn python_packages() -> Vec<PathBuf> {
    let list = |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
    let mut prefixes = Vec::from_iter(
        ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(variable),
    );
    prefixes.extend(variable("HOME").map(|home| home.join(".local")));
    for folder in list("PATH") {
        if folder.join("python3").exists() {
            prefixes.extend(folder.parent().map(Path::to_owned));
        } else if folder.join("python.exe").exists() {
            prefixes.push(folder);
        }
    }
    prefixes.push("/usr/local".into());

    let libraries = prefixes.into_iter().flat_map(|prefix| {
        entries(prefix.join("lib"), "python3")
            .into_iter()
            .chain([prefix.join("Lib")])
    });
    let mut packages = list("PYTHONPATH");
    packages.extend(existing(libraries, &["site-packages", "dist-packages"]));
    // A relative entry would make the current folder a place to load code from.
    packages.retain(|folder| folder.is_absolute());
    packages
}
