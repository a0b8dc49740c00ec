//! Matrices in memory, and their tiles in shared memory.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

use super::matrix::Matrix;
use super::memory::{self, Layout};
use super::pipeline::{self, Loaded, Sequence, Stages, Work};
use super::registers::Grid;
use super::tile::MatrixTile;
use crate::ir::Value;
use crate::lang::expansion::{array, array_items};
use crate::lang::trace::{self, Stamped};
use crate::lang::{NdSlice, Real, Slice, Val, barrier, refuse};

/// A slice seen as a matrix, whose tiles a whole group loads and stores.
///
/// A tile may reach beyond the matrix. It is loaded with zeros there, and is stored only within.
/// All lanes of the group make the same calls with the same arguments, and the group has a fixed
/// multiple of 32 lanes.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// /// `c = a b`, where each group does a tile of 64 by 64.
/// #[kernel(group = 128)]
/// fn product(a: &NdSlice<f32, 2>, b: &NdSlice<f32, 2>, c: &mut NdSlice<f32, 2>) {
///     let [row, column] = [64 * group_id_along(1), 64 * group_id()];
///     let left = a.as_matrix().tiles_across([row, 0], [64, 16]);
///     let right = b.as_matrix().tiles_down([0, column], [16, 64]);
///     let mut sums = matrix_tile([64, 64], 0.0);
///     sums.add_products(left, right);
///     c.as_matrix().store([row, column], sums);
/// }
///
/// let stream = Device::best()?.stream()?;
/// let a = Array::new(stream.upload(&[1.0, 2.0, 3.0, 4.0])?, &[2, 2], Order::RowMajor)?;
/// let mut c = Array::new(stream.zeros(4)?, &[2, 2], Order::RowMajor)?;
/// product::launch(&stream, LaunchConfig::grid([1, 1]), (&a, &a, &mut c))?;
/// assert_eq!(stream.download(&c)?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct MatrixView<T>(Stamped<Matrix>, PhantomData<*const T>);

/// A tile that has been loaded into shared memory, where a product reads it.
///
/// It can be used until the block that loaded it ends.
pub struct SharedTile<T> {
    /// The value is in scope for as long as the memory is the tile's.
    tile: Stamped<(Loaded, Value)>,
    item: PhantomData<*const T>,
}

/// Tiles that follow one another in a matrix. While one is worked on, the next are on their way.
pub struct TileSequence<T>(pub(super) Stamped<Sequence>, PhantomData<*const T>);

/// The shape of a tile, which is known when the kernel is built.
#[track_caller]
pub(super) fn known_shape(shape: Val<[usize; 2]>) -> [usize; 2] {
    /// No device has the memory for more.
    const MAX_EXTENT: usize = 1 << 12;

    let extents = array_items(shape.get()).map(|extent| extent.known());
    match extents {
        [Some(rows @ 1..=MAX_EXTENT), Some(columns @ 1..=MAX_EXTENT)] => [rows, columns],
        _ => {
            refuse(format_args!(
                "a tile's extents must be known when the kernel is built, and be from 1 to {MAX_EXTENT}"
            ));
            [1, 1]
        }
    }
}

impl<T: Real> Slice<T> {
    /// Its first items as a matrix of `shape`, row by row. Too few are a fault.
    #[track_caller]
    pub fn as_matrix(&self, shape: Val<[usize; 2]>) -> MatrixView<T> {
        let [_, columns] = array_items(shape.get());
        self.as_strided_matrix(shape, array([columns, 1.into()]))
    }

    /// The matrix whose item `[i, j]` is `self[i * strides[0] + j * strides[1]]`. One beyond the
    /// slice is a fault.
    ///
    /// Tiles move fastest if the last stride is 1, and each row starts on a multiple of 16 bytes.
    /// For a matrix that is stored by columns, describe its transpose and take
    /// [`t`](MatrixView::t).
    #[track_caller]
    pub fn as_strided_matrix(
        &self,
        shape: Val<[usize; 2]>,
        strides: Val<[usize; 2]>,
    ) -> MatrixView<T> {
        let [shape, strides] = [shape, strides].map(|pair| array_items(pair.get()));
        MatrixView::of(Matrix::new(self.node(), T::SHAPE, 0.into(), shape, strides))
    }
}

impl<T: Real> NdSlice<T, 2> {
    /// The same items, for their tiles. Those move fastest if it is stored by rows.
    #[track_caller]
    pub fn as_matrix(&self) -> MatrixView<T> {
        self.items
            .as_strided_matrix(array(self.limits), array(self.strides))
    }
}

impl<T: Real> MatrixView<T> {
    fn of(matrix: Matrix) -> Self {
        Self(Stamped::new(matrix), PhantomData)
    }

    /// Its rows and its columns.
    pub fn shape(&self) -> Val<[usize; 2]> {
        let matrix = self.0.get();
        array(matrix.oriented(matrix.extents))
    }

    /// Its transpose, which moves nothing.
    #[must_use]
    pub fn t(&self) -> Self {
        let mut matrix = self.0.get();
        matrix.is_transposed ^= true;
        Self::of(matrix)
    }

    /// The tile of `shape` whose first item is at `origin`.
    #[track_caller]
    pub fn load(&self, origin: Val<[usize; 2]>, shape: Val<[usize; 2]>) -> SharedTile<T> {
        let origin = array_items(origin.get());
        self.0.get().require_common(origin);
        SharedTile::of(Loaded::of(&self.0.get(), origin, known_shape(shape)))
    }

    /// That tile and those to its right, as far as the matrix goes.
    #[track_caller]
    pub fn tiles_across(&self, origin: Val<[usize; 2]>, shape: Val<[usize; 2]>) -> TileSequence<T> {
        self.tiles_along(1, origin, shape)
    }

    /// That tile and those below it, as far as the matrix goes.
    #[track_caller]
    pub fn tiles_down(&self, origin: Val<[usize; 2]>, shape: Val<[usize; 2]>) -> TileSequence<T> {
        self.tiles_along(0, origin, shape)
    }

    #[track_caller]
    fn tiles_along(
        &self,
        axis: usize,
        origin: Val<[usize; 2]>,
        shape: Val<[usize; 2]>,
    ) -> TileSequence<T> {
        let origin = array_items(origin.get());
        self.0.get().require_common(origin);
        let sequence = Sequence::new(self.0.get(), origin, known_shape(shape), axis);
        TileSequence(Stamped::new(sequence), PhantomData)
    }

    /// Writes `tile`, with its first item at `origin`.
    #[track_caller]
    pub fn store(&mut self, origin: Val<[usize; 2]>, tile: MatrixTile<T>) {
        store(&self.0.get(), array_items(origin.get()), &tile.grid().now());
    }
}

/// It goes through shared memory, from where lanes take wide, adjacent chunks.
#[track_caller]
fn store(matrix: &Matrix, origin: [Val<usize>; 2], grid: &Grid) {
    matrix.require_common(origin);
    memory::temporarily(|| {
        let layout = Layout::padded(grid.format, matrix.oriented(grid.shape()));
        let tile = grid.written_as(layout, matrix.is_transposed);
        matrix.store(matrix.oriented(origin), &tile.region);
    });
    // Each lane can then read or change any item, whichever lane wrote it.
    barrier();
}

impl MatrixView<f32> {
    /// Lets matrix units round its items to TF32, which has 11 significant bits, and so multiply
    /// them several times as fast. Both factors of a product must be
    /// [`SharedTile`]s of such views.
    #[must_use]
    pub fn allowing_tf32(&self) -> Self {
        let mut matrix = self.0.get();
        matrix.allows_tf32 = true;
        Self::of(matrix)
    }
}

impl<T: Real> SharedTile<T> {
    fn of(tile: Loaded) -> Self {
        let marker = trace::with(|trace| trace.builder.scope_marker());
        Self {
            tile: Stamped::new((tile, marker)),
            item: PhantomData,
        }
    }

    /// Refuses the kernel if its memory may by now be another's.
    pub(super) fn loaded(&self) -> Loaded {
        let (tile, marker) = self.tile.get();
        trace::with(|trace| trace.builder.require_uniform(&[marker]));
        tile
    }

    /// Its transpose, which moves nothing.
    #[must_use]
    pub fn t(&self) -> Self {
        let (mut tile, marker) = self.tile.get();
        tile.is_transposed ^= true;
        Self {
            tile: Stamped::new((tile, marker)),
            item: PhantomData,
        }
    }

    /// Its items in the lanes' registers, for any other work than a product.
    #[track_caller]
    pub fn read(&self) -> MatrixTile<T> {
        MatrixTile::of(&Grid::read(&self.loaded()))
    }
}

impl<T: Real> TileSequence<T> {
    /// At most its first `count` tiles.
    #[must_use]
    pub fn take(self, count: Val<usize>) -> Self {
        let mut sequence = self.0.get();
        sequence.count = sequence.count.min(count.get());
        Self(Stamped::new(sequence), PhantomData)
    }

    /// Calls `body` with the number of each tile, and the tile.
    #[track_caller]
    pub fn for_each(self, mut body: impl FnMut(Val<usize>, SharedTile<T>)) {
        for_each(&[self.0.get()], &mut |step, tiles| {
            body(step, SharedTile::of(tiles[0]));
        });
    }

    /// The same, with a tile of `other` beside each, until either ends.
    #[track_caller]
    pub fn for_each_with<U: Real>(
        self,
        other: TileSequence<U>,
        mut body: impl FnMut(Val<usize>, SharedTile<T>, SharedTile<U>),
    ) {
        for_each(&[self.0.get(), other.0.get()], &mut |step, tiles| {
            body(step, SharedTile::of(tiles[0]), SharedTile::of(tiles[1]));
        });
    }
}

#[track_caller]
fn for_each(sequences: &[Sequence], body: &mut dyn FnMut(Val<usize>, &[Loaded])) {
    let body = RefCell::new(body);
    let work = Work {
        early: &|_, _| {},
        late: &|step, tiles| body.borrow_mut()(step.cast(), tiles),
    };
    // A tile that the body may write to is not loaded ahead. With two stages, the rest of the
    // memory is left to the body's own tiles.
    let count = match sequences.iter().all(Sequence::is_read_only) {
        true => pipeline::room_for_stages(sequences).min(2),
        false => 1,
    };
    pipeline::for_each_step(sequences, Stages { count, lag: 0 }, &work);
}

macro_rules! handles {
    ($($handle:ident),*) => {$(
        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $handle<T> {}

        impl<T> fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}<{}>", stringify!($handle), std::any::type_name::<T>())
            }
        }
    )*};
}
handles!(MatrixView, SharedTile, TileSequence, MatrixTile);
