//! Tensors to and from NumPy's `.npy` and `.npz` files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use super::graph::{Graph, Untyped, check_shape};
use super::operand::Input;
use super::{AnyTensor, DataType, Evaluate, MAX_RANK, Site, Tensor, graph_for};
use crate::npy::archive::{self, Archive};
use crate::npy::{Contents, Reader, check_rank};
use crate::{DType, Error, Order, Result, Stream, View};

impl Stream {
    /// The array in a `.npy` file, which must hold `T`. [`Unknown`](super::Unknown) takes any type.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    /// use gpu_hl::tensor::AnyTensor;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("x.npy");
    /// let stream = Device::best()?.stream()?;
    /// Tensor::from_slice(&stream, &[1.0f32, 2.0]).save_npy(&path)?;
    ///
    /// assert_eq!(stream.load_npy::<f32>(&path)?.to_vec()?, [1.0, 2.0]);
    /// let any: AnyTensor = stream.load_npy(&path)?;
    /// assert_eq!(any.cast::<i32>().to_vec()?, [1, 2]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the file cannot be read, is damaged, or holds what no tensor can.
    /// [`Error::InvalidArgument`] if it holds another type. The header is checked against the
    /// file's length before any memory is allocated.
    #[track_caller]
    #[doc(alias = "load")]
    pub fn load_npy<T: DataType>(&self, path: impl AsRef<Path>) -> Result<Tensor<T>> {
        let site = Site::here("load_npy");
        let tensor = load_npy(self, site, path.as_ref(), T::IF_KNOWN)?;
        Ok(Tensor::new(&tensor.graph().clone(), site, Ok(tensor)))
    }

    /// The arrays in a `.npz` file by their names, from `numpy.savez` or `numpy.savez_compressed`.
    ///
    /// An array that no tensor can hold, such as one of strings, gives a tensor that carries that
    /// error. Members that are not named `.npy` are left out. See [`save_npz`] for an example.
    ///
    /// # Errors
    /// [`Error::Io`] if the file cannot be read, or a size or a checksum in it is wrong.
    #[track_caller]
    pub fn load_npz(&self, path: impl AsRef<Path>) -> Result<BTreeMap<String, AnyTensor>> {
        load_npz(self, Site::here("load_npz"), path.as_ref())
    }
}

impl<T: DataType> Tensor<T> {
    /// Computes it, and writes it as a `.npy` file, under exactly that name.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), or [`Error::Io`], which is also for `bf16`, since the format
    /// has no name for it. An existing file is then as it was.
    #[doc(alias = "save")]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        save_npy(self.untyped()?, path.as_ref())
    }
}

/// Computes some tensors together, and writes them as an uncompressed `.npz` file.
///
/// ```
/// use gpu_hl::prelude::*;
/// use gpu_hl::tensor::save_npz;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("x.npz");
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[-1.0f32, 2.0]);
/// save_npz(&path, &[("x", &x), ("positive", &x.gt(0.0))])?;
///
/// let arrays = stream.load_npz(&path)?;
/// assert_eq!(arrays["positive"].typed::<bool>()?.to_vec()?, [false, true]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
///
/// # Errors
/// As [`Tensor::save_npy`], and if a name comes twice or is no relative path.
#[track_caller]
#[doc(alias = "savez")]
pub fn save_npz(path: impl AsRef<Path>, tensors: &[(&str, &dyn Evaluate)]) -> Result<()> {
    save_archive(Site::here("save_npz"), path.as_ref(), tensors)
}

fn load_npy(stream: &Stream, site: Site, path: &Path, wanted: Option<DType>) -> Result<Untyped> {
    let (graph, admission) = graph_for(stream, site);
    admission?;
    let unreadable = |cause| file_error("read", path, cause);
    let mut reader = Reader::open(path).map_err(unreadable)?;
    if let Some(wanted) = wanted.filter(|&wanted| wanted != reader.dtype()) {
        return Err(site.refuse(format_args!(
            "`{}` holds {}, not {wanted}; load it as an `AnyTensor`, and `cast` that",
            path.display(),
            reader.dtype()
        )));
    }
    upload(&graph, site, &mut reader).map_err(unreadable)
}

fn load_npz(stream: &Stream, site: Site, path: &Path) -> Result<BTreeMap<String, AnyTensor>> {
    let (graph, admission) = graph_for(stream, site);
    admission?;
    let unreadable = |cause| file_error("read", path, cause);
    let archive = Archive::open(path).map_err(unreadable)?;
    let mut tensors = BTreeMap::new();
    for member in archive.members() {
        let outcome = archive.read(member, |reader| upload(&graph, site, reader));
        let outcome = match outcome.map_err(|cause| member.blame(cause)) {
            Err(cause) if cause.kind() != ErrorKind::Unsupported => return Err(unreadable(cause)),
            // A title or a date beside the numbers must not keep them from being read.
            outcome => outcome.map_err(unreadable),
        };
        tensors.insert(member.name.clone(), Tensor::new(&graph, site, outcome));
    }
    Ok(tensors)
}

fn upload(graph: &Arc<Graph>, site: Site, reader: &mut Reader<'_>) -> io::Result<Untyped> {
    let rank = reader.shape().len();
    check_rank(rank, MAX_RANK)?;
    check_shape(site, reader.shape()).map_err(io::Error::other)?;
    let bytes = reader.upload_bytes(&graph.stream)?;

    // An array in Fortran order is the transpose of one in C order.
    let axes: Vec<_> = match reader.order() {
        Order::RowMajor => (0..rank).collect(),
        Order::ColumnMajor => (0..rank).rev().collect(),
    };
    let stored_shape: Vec<_> = axes.iter().map(|&axis| reader.shape()[axis]).collect();
    let stored = Untyped::from_bytes(graph, site, bytes, reader.dtype(), &stored_shape);
    stored
        .and_then(|stored| stored.permuted(site, &axes))
        .map_err(io::Error::other)
}

fn save_npy(tensor: &Untyped, path: &Path) -> Result<()> {
    let contents = contents_of(tensor)?;
    write_whole(path, &|file| contents.write(file))
        .map_err(|cause| file_error("write", path, cause))
}

fn save_archive(site: Site, path: &Path, tensors: &[(&str, &dyn Evaluate)]) -> Result<()> {
    let mut names = BTreeSet::new();
    for &(name, _) in tensors {
        if !archive::is_valid_name(name) {
            return Err(site.refuse(format_args!("{name:?} cannot be a name in an archive")));
        }
        if !names.insert(name) {
            return Err(site.refuse(format_args!("the name {name:?} comes twice")));
        }
    }
    super::evaluate(&Vec::from_iter(tensors.iter().map(|&(_, tensor)| tensor)))?;

    let mut arrays = Vec::new();
    for &(name, tensor) in tensors {
        let Input::Tensor(tensor) = tensor.as_input()? else {
            unreachable!("only tensors are evaluated");
        };
        arrays.push((name, contents_of(tensor)?));
    }
    write_whole(path, &|file| archive::write(&arrays, file))
        .map_err(|cause| file_error("write", path, cause))
}

fn contents_of(tensor: &Untyped) -> Result<Contents<'_>> {
    Ok(Contents {
        stream: &tensor.graph().stream,
        dtype: tensor.dtype(),
        shape: tensor.shape(),
        order: Order::RowMajor,
        bytes: View::new(tensor.storage()?.span()),
    })
}

/// Has `fill` write a temporary file, and renames that to `path`. After an error the temporary file
/// is gone, and an old file is as it was.
fn write_whole(path: &Path, fill: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A symbolic link stays, and the file that it points to is replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    // A rename would get past the old file's permissions, so it is opened first.
    let old = match File::options().write(true).open(&path) {
        Ok(mut special) if !special.metadata()?.is_file() => return fill(&mut special),
        Ok(old) => Some(old.metadata()?),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };

    // Made by `File`, it has the permissions of any new file, where tempfile's own would be
    // private.
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new()
        .prefix(".gpu-hl-")
        .make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = &old {
        new.as_file().set_permissions(old.permissions())?;
    }
    fill(new.as_file_mut())?;
    if old.is_some() {
        // Otherwise a power cut could lose both the old contents and the new.
        new.as_file().sync_data()?;
    }
    new.persist(&path)
        .map(drop)
        .map_err(|failure| failure.error)
}

/// The device's own error if `cause` holds one, and otherwise one that names the file.
fn file_error(action: &'static str, path: &Path, cause: io::Error) -> Error {
    cause
        .downcast()
        .unwrap_or_else(|cause| Error::io(action, path, cause))
}
