//! NumPy's `.npy` files, to and from a device.
//!
//! The data moves through one small piece of host memory, so a file is never held twice, and
//! nothing that a header claims is allocated on the host.

mod element;
mod header;
mod literal;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use gpu_hl::{AnyArray, AsView, AsViewMut, DType, Stream};

use self::element::Element;
use self::header::{Header, MAGIC, read_up_to};
use crate::{files, interrupt};

/// A multiple of every element's size that hides the cost of a call, and still stays in the
/// processor's cache.
const PIECE_BYTES: usize = 1 << 20;

/// Whether opening or reading `path` may wait for another process.
pub(crate) fn is_pipe(path: &Path) -> bool {
    files::is_standard(path)
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Whether the file begins as a `.npy` file does.
pub(crate) fn starts_as_npy(path: &Path) -> Result<bool> {
    Ok(read_up_to(&mut File::open(path)?, MAGIC.len())? == MAGIC)
}

/// Refuses a type that the format has no name for.
pub(crate) fn check_type(dtype: DType) -> Result<()> {
    Element::native(dtype).map(drop)
}

/// A file whose header has been read and found good.
pub(crate) struct Reader {
    header: Header,
    header_bytes: u64,
    data: Box<dyn Read>,
}

impl Reader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if files::is_standard(path) {
            let (header, header_bytes) = Header::read(&mut io::stdin())?;
            return Ok(Self {
                header,
                header_bytes,
                data: Box::new(io::stdin()),
            });
        }
        let mut file = File::open(path)?;
        let (header, header_bytes) = Header::read(&mut file)?;
        let found = file.metadata()?;
        if found.is_file() {
            check_whole(&header, found.len().saturating_sub(header_bytes))?;
        }
        Ok(Self {
            header,
            header_bytes,
            data: Box::new(file),
        })
    }

    /// How many bytes of the file the array takes, with its header.
    pub(crate) fn array_bytes(&self) -> Result<u64> {
        Ok(self
            .header_bytes
            .saturating_add(self.header.data_bytes()? as u64))
    }

    /// Reads the array, and like NumPy leaves whatever follows it.
    pub(crate) fn upload(mut self, stream: &Stream) -> Result<AnyArray> {
        let Header {
            element,
            order,
            ref shape,
        } = self.header;
        let mut bytes = stream.zeros::<u8>(self.header.data_bytes()?)?;
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        for range in pieces(bytes.len()) {
            piece.clear();
            if self
                .data
                .by_ref()
                .take(range.len() as u64)
                .read_to_end(&mut piece)?
                < range.len()
            {
                check_whole(&self.header, (range.start + piece.len()) as u64)?;
            }
            element.make_native(&mut piece);
            stream.copy(&piece, &mut bytes.slice_mut(range)?)?;
        }
        Ok(AnyArray::new(bytes, element.dtype, shape, order)?)
    }
}

pub(crate) fn write(stream: &Stream, array: &AnyArray, to: &mut dyn Write) -> Result<()> {
    let header = Header {
        element: Element::native(array.dtype())?,
        order: array.order(),
        shape: array.shape().into(),
    };
    to.write_all(&header.to_bytes()?)?;
    let bytes = array.bytes();
    let mut piece = Vec::new();
    for range in pieces(bytes.len()) {
        interrupt::check()?;
        piece.resize(range.len(), 0);
        stream.copy(&bytes.slice(range)?, &mut piece)?;
        to.write_all(&piece)?;
    }
    Ok(())
}

fn pieces(bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..bytes)
        .step_by(PIECE_BYTES)
        .map(move |start| start..start + PIECE_BYTES.min(bytes - start))
}

fn check_whole(header: &Header, present: u64) -> Result<()> {
    let needed = header.data_bytes()?;
    let shape = &header.shape;
    let dtype = header.element.dtype;
    ensure!(
        present >= needed as u64,
        "it is truncated: {shape:?} of {dtype} takes {needed} bytes, and it has {present}"
    );
    Ok(())
}
