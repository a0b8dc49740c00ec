//! `.npy` and `.npz` files, good and bad.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use gpu_hl::Error;
use gpu_hl::prelude::*;
use gpu_hl::tensor::{AnyTensor, Unknown, save_npz};

use crate::harness::{Context, python_with_numpy, refused, same, skip};

/// Runs one function of `peer.py` on `folder`.
fn numpy(function: &str, folder: &Path) -> Result<()> {
    let mut python = python_with_numpy().map_err(skip)?;
    let output = python
        .args(["-c", include_str!("peer.py"), function])
        .arg(folder)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// NumPy writes files, we load and save each, and NumPy compares.
pub(super) fn with_numpy(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    numpy("write_good_files", folder)?;
    for entry in fs::read_dir(folder.join("theirs"))? {
        let theirs = entry?.path();
        let ours = folder
            .join("ours")
            .join(theirs.strip_prefix(folder.join("theirs"))?);
        if theirs
            .extension()
            .is_some_and(|extension| extension == "npy")
        {
            stream.load_npy::<Unknown>(theirs)?.save_npy(ours)?;
        } else {
            let arrays = stream.load_npz(theirs)?;
            let list = Vec::from_iter(
                arrays
                    .iter()
                    .map(|(name, array)| (name.as_str(), array as _)),
            );
            save_npz(ours, &list)?;
        }
    }
    numpy("compare", folder)
}

pub(super) fn bad_files(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let folder = tempfile::tempdir()?;
    numpy("write_bad_files", folder.path())?;
    let path = |name: &str| folder.path().join(name);

    for (name, reason) in [
        ("absent.npy", "cannot read"),
        ("petabyte.npy", "takes 1125899906842624 bytes, and it has 0"),
        ("many-axes.npy", "it has 17 axes"),
        ("mixed.npz", "zip archive"),
    ] {
        let error = refused(stream.load_npy::<Unknown>(path(name)), &[name, reason])?;
        ensure!(matches!(error, Error::Io { .. }));
    }
    for (name, reason) in [
        ("petabyte.npy", "not a valid zip archive"),
        ("petabyte.npz", "takes 1125899906842624 bytes"),
        ("overstated.npz", "cannot hold"),
        ("understated.npz", "Invalid checksum"),
        ("cut-short.npz", "does not end after its stated 132 bytes"),
        ("padded.npz", "besides its array"),
        ("overlapping.npz", "more bytes than it has"),
        ("flipped.npz", "Invalid checksum"),
    ] {
        refused(stream.load_npz(path(name)), &[name, reason])?;
    }

    let mixed = stream.load_npz(path("mixed.npz"))?;
    same(
        &Vec::from_iter(mixed.keys()),
        &[&"title".to_string(), &"x".to_string()],
    )?;
    same(&mixed["x"].typed::<u8>()?.to_vec()?, &[0, 1, 2])?;
    refused(mixed["title"].evaluate(), &["`title`", "strings"]).map(drop)
}

pub(super) fn whole_or_not_at_all(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("x.npy");
    let x = Tensor::from_slice(&stream, &[6, 0, 2]);
    x.save_npy(&path)?;
    let before = fs::read(&path)?;

    // The fault shows only after the header has been written.
    let faulty = (&x + 1) / &x;
    ensure!(matches!(faulty.save_npy(&path), Err(Error::Fault(_))));
    ensure!(matches!(
        save_npz(&path, &[("x", &x), ("y", &faulty)]),
        Err(Error::Fault(_))
    ));
    refused(
        Tensor::from_slice(&stream, &[bf16::ONE]).save_npy(&path),
        &["x.npy", "bfloat16"],
    )?;
    refused(save_npz(&path, &[("x", &x), ("x", &x)]), &["twice"])?;
    refused(save_npz(&path, &[("../x", &x)]), &["cannot be a name"])?;
    refused(
        x.save_npy(folder.path().join("absent/x.npy")),
        &["cannot write"],
    )?;
    same(&fs::read(&path)?, &before)?;
    ensure!(
        fs::read_dir(folder.path())?.count() == 1,
        "a temporary file is left"
    );

    same(&stream.load_npy::<i32>(&path)?.to_vec()?, &[6, 0, 2])?;
    refused(
        stream.load_npy::<f32>(&path),
        &["holds int32, not float32", file!()],
    )?;

    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let link = folder.path().join("link.npy");
        symlink(&path, &link)?;
        fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;
        Tensor::from_slice(&stream, &[true]).save_npy(&link)?;
        let replaced: AnyTensor = stream.load_npy(&path)?;
        ensure!(replaced.dtype() == DType::Bool && link.is_symlink());
        ensure!(path.metadata()?.permissions().mode() & 0o777 == 0o600);
    }
    Ok(())
}
