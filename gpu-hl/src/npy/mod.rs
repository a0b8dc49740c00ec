//! NumPy's `.npy` format, from any reader to a device and from there to any writer.
//!
//! For a file and a tensor, [`Stream::load_npy`] and
//! [`Tensor::save_npy`](crate::tensor::Tensor::save_npy) are shorter. This level suits pipes, and
//! looking at a header before there is a device.
//!
//! ```
//! use gpu_hl::npy;
//! use gpu_hl::prelude::*;
//!
//! let stream = Device::best()?.stream()?;
//! let array = stream.upload(&[1i16, 2, 3, 4, 5, 6])?.shaped(&[2, 3])?;
//! let mut bytes = Vec::new();
//! npy::write(&stream, &array.into(), &mut bytes)?;
//!
//! let reader = npy::Reader::new(&bytes[..])?;
//! assert_eq!(reader.shape(), [2, 3]);
//! let again = reader.upload(&stream)?.into_typed::<i16>()?;
//! assert_eq!(stream.download(&again)?, [1, 2, 3, 4, 5, 6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The data moves through one small piece of host memory, so nothing that a header claims is
//! allocated on the host. A failure of the device comes as an [`io::Error`] around the
//! [`Error`](crate::Error).

// The header is parsed here, and not by npyz or ndarray-npy, because their parser of Python
// literals needs a C compiler to build.
pub(crate) mod archive;
mod element;
mod header;
mod literal;

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::path::Path;

use self::element::Element;
use self::header::Header;
pub(crate) use self::header::check_rank;
use crate::{AnyArray, AsView, AsViewMut, Buffer, DType, Order, Stream, View};

/// The bytes that every `.npy` file starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// A multiple of every element's size that hides the cost of a call, and still stays in the
/// processor's cache.
const PIECE_BYTES: usize = 1 << 20;

/// An array whose header has been read and found good.
pub struct Reader<'a> {
    header: Header,
    header_bytes: u64,
    data_bytes: usize,
    data: Box<dyn Read + 'a>,
}

impl<'a> Reader<'a> {
    /// Reads a header from `source`, and no further.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidData`] if it is no `.npy` header, and [`ErrorKind::Unsupported`] for
    /// such types as strings and objects.
    pub fn new(source: impl Read + 'a) -> io::Result<Self> {
        Self::from_boxed(Box::new(source))
    }

    fn from_boxed(mut data: Box<dyn Read + 'a>) -> io::Result<Self> {
        let (header, header_bytes) = Header::read(&mut data)?;
        let data_bytes = header.data_bytes()?;
        Ok(Self {
            header,
            header_bytes,
            data_bytes,
            data,
        })
    }

    /// Reads the header of a file.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if the file is shorter than its header claims.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let reader = Self::new(file)?;
        // A pipe has no length.
        if metadata.is_file() {
            reader.check_length(metadata.len())?;
        }
        Ok(reader)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.header.element.dtype
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// The order in which the elements are stored.
    pub fn order(&self) -> Order {
        self.header.order
    }

    /// How many bytes of the source the array takes, with its header.
    pub fn array_bytes(&self) -> u64 {
        self.header_bytes.saturating_add(self.data_bytes as u64)
    }

    /// Reads the array, and like NumPy leaves whatever follows it. `bool` becomes `u8`, as 0 or 1.
    ///
    /// # Errors
    /// If the source fails or ends early, or the device has no room.
    pub fn upload(mut self, stream: &Stream) -> io::Result<AnyArray> {
        let bytes = self.upload_bytes(stream)?;
        let dtype = match self.dtype() {
            DType::Bool => DType::U8,
            number => number,
        };
        AnyArray::new(bytes, dtype, self.shape(), self.order()).map_err(io::Error::other)
    }

    /// The elements in the file's order, and in the machine's byte order.
    pub(crate) fn upload_bytes(&mut self, stream: &Stream) -> io::Result<Buffer<u8>> {
        let mut bytes = stream
            .zeros::<u8>(self.data_bytes)
            .map_err(io::Error::other)?;
        let mut piece = Vec::with_capacity(PIECE_BYTES.min(self.data_bytes));
        for range in pieces(self.data_bytes) {
            piece.clear();
            self.data
                .by_ref()
                .take(range.len() as u64)
                .read_to_end(&mut piece)?;
            if piece.len() < range.len() {
                return Err(self.truncated((range.start + piece.len()) as u64));
            }
            self.header.element.make_native(&mut piece);
            let target = bytes.slice_mut(range);
            target
                .and_then(|mut target| stream.copy(&piece, &mut target))
                .map_err(io::Error::other)?;
        }
        Ok(bytes)
    }

    /// Fails if a source of `length` bytes cannot hold the array.
    fn check_length(&self, length: u64) -> io::Result<()> {
        if length < self.array_bytes() {
            return Err(self.truncated(length.saturating_sub(self.header_bytes)));
        }
        Ok(())
    }

    fn truncated(&self, present: u64) -> io::Error {
        damaged(format!(
            "it is truncated: {:?} of {} takes {} bytes, and it has {present}",
            self.shape(),
            self.dtype(),
            self.data_bytes
        ))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({}, {:?})", self.dtype(), self.shape())
    }
}

/// Writes `array` in version 1.0 of the format, in the machine's byte order. It waits for the
/// array.
///
/// # Errors
/// If `to` fails, the array came from a [fault](crate::Fault), or it holds `bf16`, which the format
/// has no name for. A part of it may have been written by then.
pub fn write(stream: &Stream, array: &AnyArray, mut to: impl Write) -> io::Result<()> {
    let contents = Contents {
        stream,
        dtype: array.dtype(),
        shape: array.shape(),
        order: array.order(),
        bytes: array.bytes(),
    };
    contents.write(&mut to)
}

/// An array on a device that is to be written.
pub(crate) struct Contents<'a> {
    pub stream: &'a Stream,
    pub dtype: DType,
    pub shape: &'a [usize],
    pub order: Order,
    pub bytes: View<'a, u8>,
}

impl Contents<'_> {
    pub(crate) fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let header = Header {
            element: Element::native(self.dtype)?,
            order: self.order,
            shape: self.shape.into(),
        };
        to.write_all(&header.to_bytes()?)?;
        let mut piece = Vec::new();
        for range in pieces(self.bytes.len()) {
            piece.resize(range.len(), 0);
            let source = self.bytes.slice(range);
            source
                .and_then(|source| self.stream.copy(&source, &mut piece))
                .map_err(io::Error::other)?;
            to.write_all(&piece)?;
        }
        Ok(())
    }
}

fn pieces(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let piece_at = move |start| start..start + PIECE_BYTES.min(bytes - start);
    (0..bytes).step_by(PIECE_BYTES).map(piece_at)
}

/// The error for bytes that break the format.
fn damaged(reason: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason.into())
}

/// The error for a sound array that cannot be taken.
fn unsupported(reason: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::Unsupported, reason.into())
}
