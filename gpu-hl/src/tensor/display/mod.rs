//! Prints tensors as NumPy's `str` prints arrays, with its default options.

mod floats;

use std::fmt;

use self::floats::{Style, complex_scalar, real_scalar};
use super::graph::{IndexMap, Move, Untyped};
use super::{DataType, Site, Tensor};
use crate::generator::layout::Extents;
use crate::{DType, Element, Result, View, bf16, f16};

/// A tensor with more elements than this is summarised.
const THRESHOLD: usize = 1000;
/// How many items a summary shows at each end of an axis.
const EDGE_ITEMS: usize = 3;
const LINE_WIDTH: usize = 75;

/// Prints the values as NumPy does, and waits for them. `{:.3}` shows at most three decimals.
///
/// Of more than 1,000 elements, only the three at each end of each axis are computed and
/// downloaded. A tensor that carries an error, or whose kernel faults, prints the error.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let x = Tensor::from_slice(&stream, &[1.0f32, 2.5, -3.0, 4.0]).reshape([2, 2]);
/// assert_eq!(x.to_string(), "[[ 1.   2.5]\n [-3.   4. ]]");
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> fmt::Display for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self
            .untyped()
            .and_then(|tensor| text_of(tensor, f.precision(), 0))
        {
            // So that a single value can stand in a column, as a number can.
            Ok(text) if self.rank() == 0 => {
                let digits = text.strip_prefix('-');
                f.pad_integral(digits.is_none(), "", digits.unwrap_or(&text))
            }
            Ok(text) => f.write_str(&text),
            Err(error) => write!(f, "error: {error}"),
        }
    }
}

/// Prints the values as [`Display`](fmt::Display) does, and then the shape, the type and the
/// device.
impl<T: DataType> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug(self.untyped(), f)
    }
}

fn debug(tensor: Result<&Untyped>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    const OPENING: &str = "Tensor(";

    let tensor = match tensor {
        Ok(tensor) => tensor,
        Err(error) => return write!(f, "{OPENING}error: {error})"),
    };
    let values = text_of(tensor, f.precision(), OPENING.len())
        .unwrap_or_else(|error| format!("error: {error}"));
    let device = tensor.graph().stream.device();
    write!(
        f,
        "{OPENING}{values}, shape={:?}, dtype={}, device={device})",
        tensor.shape(),
        tensor.dtype()
    )
}

/// The values, for a first line that starts at the column `indent`.
fn text_of(tensor: &Untyped, precision: Option<usize>, indent: usize) -> Result<String> {
    if tensor.count() == 0 {
        return Ok("[]".into());
    }
    let is_summary = tensor.count() > THRESHOLD;
    let shown = if is_summary {
        edges_of(tensor)?
    } else {
        tensor.clone()
    };
    let mut printer = Printer {
        words: words_of(&shown, precision)?.into_iter(),
        is_summary,
        text: String::new(),
    };
    printer.block(tensor.shape(), indent, LINE_WIDTH);
    Ok(printer.text)
}

/// The elements that a summary shows, in their order.
fn edges_of(tensor: &Untyped) -> Result<Untyped> {
    let mut shape = Extents::new();
    let mut moves = Vec::new();
    for (axis, &extent) in tensor.shape().iter().enumerate() {
        if extent > 2 * EDGE_ITEMS {
            // A long axis becomes two: which end, and the place within that end.
            shape.extend([2, EDGE_ITEMS]);
            moves.push(Move::along(axis, (extent - EDGE_ITEMS) as i64, 2));
            moves.push(Move::along(axis, 1, EDGE_ITEMS));
        } else {
            shape.push(extent);
            moves.push(Move::along(axis, 1, extent));
        }
    }
    tensor.viewed(
        Site::here("print"),
        IndexMap::from_start(moves, tensor.rank()),
        &shape,
    )
}

/// The text of each element. All have the same width.
fn words_of(tensor: &Untyped, precision: Option<usize>) -> Result<Vec<String>> {
    let dtype = tensor.dtype();
    let parts = match dtype.real() {
        DType::Bool => {
            let truth = if tensor.rank() == 0 { "True" } else { " True" };
            return download(tensor, |byte: u8| {
                if byte == 0 { "False" } else { truth }.into()
            });
        }
        DType::F16 => download(tensor, f16::to_f64)?,
        DType::BF16 => download(tensor, bf16::to_f64)?,
        DType::F32 => download::<f32, _>(tensor, f64::from)?,
        DType::F64 => download::<f64, _>(tensor, f64::from)?,
        _ => return integer_words(tensor),
    };
    Ok(match (tensor.rank(), dtype.is_complex()) {
        (0, false) => vec![real_scalar(parts[0], dtype, precision)],
        (0, true) => vec![complex_scalar(parts[0], parts[1], dtype.real(), precision)],
        (_, false) => Style::new(dtype, precision).column(&parts),
        (_, true) => Style::new(dtype.real(), precision).complex_column(&parts),
    })
}

fn integer_words(tensor: &Untyped) -> Result<Vec<String>> {
    let values: Vec<i128> = match tensor.dtype() {
        DType::I8 => download::<i8, _>(tensor, i128::from),
        DType::U8 => download::<u8, _>(tensor, i128::from),
        DType::I16 => download::<i16, _>(tensor, i128::from),
        DType::U16 => download::<u16, _>(tensor, i128::from),
        DType::I32 => download::<i32, _>(tensor, i128::from),
        DType::U32 => download::<u32, _>(tensor, i128::from),
        DType::I64 => download::<i64, _>(tensor, i128::from),
        _ => download::<u64, _>(tensor, i128::from),
    }?;
    let width = values
        .iter()
        .map(|value| value.to_string().len())
        .max()
        .unwrap_or(0);
    Ok(values
        .iter()
        .map(|value| format!("{value:>width$}"))
        .collect())
}

/// Reads the tensor's bytes as `Stored`s, and converts each.
fn download<Stored: Element, Value>(
    tensor: &Untyped,
    convert: impl Fn(Stored) -> Value,
) -> Result<Vec<Value>> {
    let elements = View::<Stored>::new(tensor.storage()?.span());
    let stored = tensor.graph().stream.download(&elements)?;
    Ok(stored.into_iter().map(convert).collect())
}

/// Arranges words in nested brackets.
struct Printer {
    words: std::vec::IntoIter<String>,
    is_summary: bool,
    text: String,
}

impl Printer {
    /// Prints the next block of `shape`, which starts at the column `indent` and must end within
    /// `width`.
    fn block(&mut self, shape: &[usize], indent: usize, width: usize) {
        let Some((&extent, inner_shape)) = shape.split_first() else {
            return self.text.extend(self.words.next());
        };
        // The brackets take a column at each side.
        let indent = indent + 1;
        let width = width - 1;
        let is_cut = self.is_summary && extent > 2 * EDGE_ITEMS;
        let items = if is_cut { 2 * EDGE_ITEMS + 1 } else { extent };
        let mut column = indent;

        self.text.push('[');
        for item in 0..items {
            let is_gap = is_cut && item == EDGE_ITEMS;
            if inner_shape.is_empty() {
                let word = if is_gap {
                    "...".into()
                } else {
                    self.words.next().expect("each shown element has a word")
                };
                if item > 0 && column + word.len() > width {
                    self.break_line(1, indent);
                    column = indent;
                } else if item > 0 {
                    self.text.push(' ');
                }
                self.text += &word;
                column += word.len() + 1;
                continue;
            }
            if item > 0 {
                self.break_line(inner_shape.len(), indent);
            }
            if is_gap {
                self.text += "...";
            } else {
                self.block(inner_shape, indent, width);
            }
        }
        self.text.push(']');
    }

    fn break_line(&mut self, breaks: usize, indent: usize) {
        self.text.truncate(self.text.trim_end().len());
        self.text += &"\n".repeat(breaks);
        self.text += &" ".repeat(indent);
    }
}
