//! What comes before the data: a magic string, a version, a length, and that many bytes of a Python
//! dictionary.

use std::io::{Read, Result};

use super::element::Element;
use super::literal::Cursor;
use super::{MAGIC, damaged, unsupported};
use crate::Order;
use crate::runtime::Shape;

/// The data starts on a multiple of this.
const ALIGNMENT: usize = 64;
/// Only a structured type needs more than a few hundred bytes.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// As in NumPy.
const MAX_RANK: usize = 64;

pub(super) struct Header {
    pub element: Element,
    pub order: Order,
    pub shape: Vec<usize>,
}

impl Header {
    /// Reads a header and no further, and tells how many bytes it took.
    pub(super) fn read(from: &mut impl Read) -> Result<(Self, u64)> {
        let magic = read_up_to(from, MAGIC.len())?;
        if magic.is_empty() {
            return Err(damaged("it is empty"));
        }
        if magic.starts_with(b"PK") {
            return Err(damaged(
                "it is a zip archive such as .npz, not one array from `numpy.save`",
            ));
        }
        if !MAGIC.starts_with(&magic) {
            return Err(damaged("it is not a .npy file"));
        }

        let mut next = |count: usize| {
            let bytes = read_up_to(from, count)?;
            if bytes.len() < count {
                return Err(damaged("it is truncated within its header"));
            }
            Ok(bytes)
        };
        let version = next(2)?;
        let length_bytes = match (version[0], version[1]) {
            (1, 0) => 2,
            (2 | 3, 0) => 4,
            (major, minor) => {
                return Err(unsupported(format!(
                    "it has version {major}.{minor} of the format; 1.0, 2.0 and 3.0 are known"
                )));
            }
        };
        let length = next(length_bytes)?
            .iter()
            .rfold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > MAX_TEXT_BYTES {
            return Err(damaged(format!(
                "its header claims {length} bytes, and the limit is {MAX_TEXT_BYTES}"
            )));
        }
        let header = Self::parse(&String::from_utf8_lossy(&next(length)?))?;
        Ok((
            header,
            (MAGIC.len() + version.len() + length_bytes + length) as u64,
        ))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut element = None;
        let mut fortran = None;
        let mut shape = None;
        let mut cursor = Cursor::new(text);
        cursor.list("{", "}", |cursor| {
            let key = cursor.string()?;
            cursor.expect(":")?;
            match key {
                "descr" if cursor.eat("[") => {
                    return Err(unsupported(
                        "it holds a structured type; save each field as its own array",
                    ));
                }
                "descr" => element = Some(Element::parse(cursor.string()?)?),
                "fortran_order" => fortran = Some(cursor.boolean()?),
                "shape" => shape = Some(cursor.list("(", ")", Cursor::size)?),
                _ => {
                    return Err(damaged(
                        "its header has a key other than `descr`, `fortran_order` and `shape`",
                    ));
                }
            }
            Ok(())
        })?;
        cursor.end()?;

        let missing = |key| damaged(format!("its header has no `{key}`"));
        let element = element.ok_or_else(|| missing("descr"))?;
        let fortran = fortran.ok_or_else(|| missing("fortran_order"))?;
        let shape = shape.ok_or_else(|| missing("shape"))?;
        check_rank(shape.len(), MAX_RANK)?;
        Ok(Self {
            element,
            order: if fortran {
                Order::ColumnMajor
            } else {
                Order::RowMajor
            },
            shape,
        })
    }

    pub(super) fn data_bytes(&self) -> Result<usize> {
        let count = Shape::count(&self.shape).ok();
        let bytes = count.and_then(|count| count.checked_mul(self.element.dtype.size()));
        bytes.ok_or_else(|| {
            damaged(format!(
                "its shape {:?} is too large to address",
                self.shape
            ))
        })
    }

    /// The header in version 1.0, which every reader knows.
    pub(super) fn to_bytes(&self) -> Result<Vec<u8>> {
        check_rank(self.shape.len(), MAX_RANK)?;
        // Where both orders are the same, NumPy says row-major, and some other readers take nothing
        // else.
        let order_matters = Shape::order_matters(&self.shape);
        let fortran = if self.order == Order::ColumnMajor && order_matters {
            "True"
        } else {
            "False"
        };
        let extents: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
        let text = format!(
            "{{'descr': '{}', 'fortran_order': {fortran}, 'shape': ({shape}), }}",
            self.element
        );

        let start = MAGIC.len() + 4;
        let length = (start + text.len() + 1).next_multiple_of(ALIGNMENT) - start;
        let padded = format!("{text:<0$}\n", length - 1);
        let length = u16::try_from(length).expect("64 extents take under 2 KiB");
        Ok([MAGIC, &[1, 0], &length.to_le_bytes(), padded.as_bytes()].concat())
    }
}

pub(crate) fn check_rank(rank: usize, limit: usize) -> Result<()> {
    if rank > limit {
        return Err(unsupported(format!(
            "it has {rank} axes, and the limit is {limit}"
        )));
    }
    Ok(())
}

fn read_up_to(from: &mut impl Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
