//! Refuses `NCCL_COMM_BLOCKING`, wherever NCCL would find it.
//!
//! That setting makes every communicator block, even one that asks not to. A blocking communicator
//! cannot be given up while it connects, so one missing rank would hang all the others.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Error, Result};

const BLOCKING: &str = "NCCL_COMM_BLOCKING";

pub(super) fn refuse() -> Result<()> {
    let own_file = env::var_os("NCCL_CONF_FILE")
        .filter(|name| !name.is_empty())
        .map(PathBuf::from);
    let homes = [account_home(), env::var_os("HOME").map(PathBuf::from)];
    refuse_for_homes(
        env::var_os(BLOCKING),
        own_file,
        homes,
        "/etc/nccl.conf".as_ref(),
    )
}

/// NCCL 2.30 finds the user's file by `HOME`, and earlier versions by the user's account. So each
/// of `homes` is tried alone, since a 0 in one does not undo a 1 in the other.
fn refuse_for_homes(
    in_environment: Option<OsString>,
    own_file: Option<PathBuf>,
    homes: [Option<PathBuf>; 2],
    system_file: &Path,
) -> Result<()> {
    homes.into_iter().try_for_each(|home| {
        let own_file = own_file.clone().or_else(|| Some(home?.join(".nccl.conf")));
        refuse_in(
            in_environment.clone(),
            own_file.into_iter().chain([system_file.into()]),
        )
    })
}

/// The home in the account's entry of the user database, whatever `HOME` says.
#[cfg(unix)]
fn account_home() -> Option<PathBuf> {
    use uzers::os::unix::UserExt;

    let account = uzers::get_user_by_uid(uzers::get_current_uid())?;
    Some(account.home_dir().into())
}

#[cfg(not(unix))]
fn account_home() -> Option<PathBuf> {
    env::home_dir()
}

/// NCCL takes a setting from the environment, or else from the first line of its `files` that has
/// it.
fn refuse_in(
    in_environment: Option<OsString>,
    mut files: impl Iterator<Item = PathBuf>,
) -> Result<()> {
    let in_file = |file: PathBuf| {
        let text = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(BLOCKING)?.strip_prefix('='))?;
        Some((value.to_owned(), format!("`{}`", file.display())))
    };
    let in_environment = in_environment.map(|value| {
        (
            value.to_string_lossy().into_owned(),
            "the environment".into(),
        )
    });
    match in_environment.or_else(|| files.find_map(in_file)) {
        // It reads a number as C does, so there are many ways to write 1.
        Some((value, place)) if !matches!(value.trim(), "" | "0") => Err(Error::invalid(format!(
            "with {BLOCKING}={} in {place}, a missing rank would hang the others; set it to 0",
            value.trim().escape_debug()
        ))),
        _ => Ok(()),
    }
}

#[test]
fn blocking_is_refused_wherever_it_is_set() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |in_environment: Option<&str>, texts: [&str; 2]| {
        let files = ["absent", "own", "system"].map(|name| folder.path().join(name));
        files[1..]
            .iter()
            .zip(texts)
            .for_each(|(file, text)| fs::write(file, text).unwrap());
        let checked = refuse_in(in_environment.map(Into::into), files.into_iter());
        checked
            .err()
            .map_or(String::new(), |error| error.to_string())
    };
    let on = "NCCL_DEBUG=WARN\nNCCL_COMM_BLOCKING=1\n";
    let off = "NCCL_COMM_BLOCKING=0\nNCCL_COMM_BLOCKING=1";
    assert!(refusal(Some("0x1"), [off, off]).contains("NCCL_COMM_BLOCKING=0x1 in the environment"));
    assert!(refusal(None, [on, off]).contains("own`"));
    assert!(refusal(None, ["#NCCL_COMM_BLOCKING=0", on]).contains("system`"));
    assert_eq!(
        [
            refusal(None, [off, on]),
            refusal(Some("0"), [on, on]),
            refusal(None, ["", ""])
        ],
        ["", "", ""]
    );
}

#[test]
fn blocking_is_refused_in_either_home() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let is_refused = |values: [u32; 2], own_file: Option<PathBuf>| {
        let homes = folders
            .each_ref()
            .map(|folder| Some(folder.path().to_owned()));
        for (folder, value) in folders.iter().zip(values) {
            fs::write(
                folder.path().join(".nccl.conf"),
                format!("{BLOCKING}={value}"),
            )
            .unwrap();
        }
        refuse_for_homes(None, own_file, homes, &folders[0].path().join("system")).is_err()
    };
    assert!(is_refused([1, 0], None));
    assert!(is_refused([0, 1], None));
    assert!(!is_refused([0, 0], None));
    assert!(!is_refused([1, 1], Some(folders[0].path().join("named"))));
}

#[test]
#[cfg(target_os = "linux")]
fn the_home_is_that_of_the_account() {
    let listed = std::process::Command::new("sh")
        .args(["-c", "getent passwd $(id -ru)"])
        .output()
        .unwrap()
        .stdout;
    assert_eq!(
        account_home(),
        String::from_utf8_lossy(&listed)
            .split(':')
            .nth(5)
            .map(PathBuf::from)
    );
}
