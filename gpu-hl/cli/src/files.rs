//! What a file's name and identity tell, for refusing an output that would destroy something.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gpu_hl::npy;
use same_file::Handle;

/// The extensions of formats that hold data, pictures, text or code, and that are not `.npy`.
const OTHER_FORMATS: &str = "7z arrow avif avro bin bmp bz2 c cc cl cpp csv cu dcm doc docx exr feather fit fits gif gz \
    h h5 hdf hdf5 htm html ipynb jld2 joblib jpeg jpg json jsonl m mat md mp3 mp4 mtx nc nii npz nrrd ods onnx orc parquet \
    pbm pdf pgm pickle pkl ply png ppm pt pth py raw rda rdata rds rs safetensors sav sh sqlite svg tar tgz tif tiff toml \
    tsv txt vtk wav webp xls xlsx xml xz yaml yml zarr zip zst";

/// Whether it stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn is_named_npy(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// Whether the file begins as a `.npy` file does.
pub(crate) fn starts_as_npy(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?
        .take(npy::MAGIC.len() as u64)
        .read_to_end(&mut start)?;
    Ok(start == npy::MAGIC)
}

/// Whether opening or reading `path` may wait for another process.
pub(crate) fn is_pipe(path: &Path) -> bool {
    is_standard(path)
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The format other than `.npy` that the name says, if it says one.
pub(crate) fn other_format(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    OTHER_FORMATS
        .split_whitespace()
        .find(|format| extension.eq_ignore_ascii_case(format))
}

/// Whether `other`, which may be `-` for standard input, is the regular file at `path` under any
/// name.
pub(crate) fn is_same(path: &Path, other: &Path) -> bool {
    // Only regular files are opened, since opening a pipe waits for its other end.
    let open = |path: &Path| {
        path.is_file()
            .then(|| Handle::from_path(path).ok())
            .flatten()
    };
    let other = if is_standard(other) {
        Handle::stdin().ok()
    } else {
        open(other)
    };
    other.is_some() && open(path) == other
}
