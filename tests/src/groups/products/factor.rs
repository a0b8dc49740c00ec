//! Factors in every layout, with their elements on the host too.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::numbers::{Number, upload};

/// How the matrices of a factor lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    ByRows,
    Transposed,
    /// By rows, from element 1 of a buffer, so that no row is aligned as usual.
    FromElementOne,
    /// The top left of a wider and taller matrix, whose rows are aligned.
    Corner,
    /// All but the border of a larger matrix.
    Interior,
    /// Every second row and every third column.
    Strided,
    /// Both axes run backwards.
    Reversed,
    /// One row, which is broadcast.
    SameRows,
    /// One column, which is broadcast.
    SameColumns,
}

impl Layout {
    /// Those that are more than a transpose.
    pub(super) const VIEWS: [Self; 7] = [
        Self::FromElementOne,
        Self::Corner,
        Self::Interior,
        Self::Strided,
        Self::Reversed,
        Self::SameRows,
        Self::SameColumns,
    ];

    /// The rows and columns of the matrix in memory.
    fn stored_sizes(self, [rows, columns]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::ByRows | Self::FromElementOne | Self::Reversed => [rows, columns],
            Self::Transposed => [columns, rows],
            Self::Corner => [rows + 1, (columns + 1).next_multiple_of(16)],
            Self::Interior => [rows + 2, columns + 2],
            Self::Strided => [2 * rows, 3 * columns],
            Self::SameRows => [1, columns],
            Self::SameColumns => [rows, 1],
        }
    }

    /// Where that matrix has an element.
    fn place(self, [rows, columns]: [usize; 2], row: usize, column: usize) -> [usize; 2] {
        match self {
            Self::ByRows | Self::FromElementOne | Self::Corner => [row, column],
            Self::Transposed => [column, row],
            Self::Interior => [row + 1, column + 1],
            Self::Strided => [2 * row, 3 * column],
            Self::Reversed => [rows - 1 - row, columns - 1 - column],
            Self::SameRows => [0, column],
            Self::SameColumns => [row, 0],
        }
    }

    fn view(self, stored: AnyTensor, shape: &[usize], [rows, columns]: [usize; 2]) -> AnyTensor {
        match self {
            Self::ByRows | Self::FromElementOne => stored,
            Self::Transposed => stored.matrix_transpose(),
            Self::Corner => stored.at(s![..., ..rows, ..columns]),
            Self::Interior => stored.at(s![..., 1..=rows, 1..=columns]),
            Self::Strided => stored.at(s![..., ..;2, ..;3]),
            Self::Reversed => stored.flip([-2, -1]),
            Self::SameRows | Self::SameColumns => stored.broadcast_to(shape),
        }
    }
}

pub(super) struct Factor {
    pub tensor: AnyTensor,
    /// Row by row.
    pub elements: Vec<Number>,
}

impl Factor {
    /// `shape` has at least two axes, and `element` is given each position, counted row by row.
    pub(super) fn new(
        stream: &Stream,
        dtype: DType,
        shape: &[usize],
        layout: Layout,
        element: &mut dyn FnMut(usize) -> Number,
    ) -> Result<Self> {
        let (batch, &sizes @ [rows, columns]) = shape.split_last_chunk().expect("it is a matrix");
        let [height, width] = layout.stored_sizes(sizes);
        let first = usize::from(layout == Layout::FromElementOne);
        let position = |index: usize| {
            let [row, column] = layout.place(sizes, index / columns % rows, index % columns);
            first + (index / columns / rows * height + row) * width + column
        };
        let positions: Vec<_> = (0..shape.iter().product()).map(position).collect();

        // A NaN in a gap spoils a result even if it is only multiplied by a padding zero.
        let junk = if dtype.is_integer() { 99.0 } else { f64::NAN };
        let stored_shape = [batch, &[height, width]].concat();
        let len = first + stored_shape.iter().product::<usize>();
        let mut memory = vec![Number::new(junk, junk); len];
        for (index, &position) in positions.iter().enumerate() {
            memory[position] = element(index);
        }
        let stored = upload(stream, dtype, &memory)?.at(s![first..]);
        Ok(Self {
            tensor: layout.view(stored.reshape(&stored_shape), shape, sizes),
            elements: positions.iter().map(|&position| memory[position]).collect(),
        })
    }
}
