//! A tile in the registers of a group's lanes.

use std::cell::RefCell;
use std::marker::PhantomData;

use half::{bf16, f16};

use super::product::{self, Operand, Source};
use super::registers::{Grid, column_offset, row_offset};
use super::view::{SharedTile, TileSequence, known_shape};
use crate::lang::expansion::{self, Held, Lendable, array};
use crate::lang::staged::constant;
use crate::lang::trace::{Node, Stamped};
use crate::lang::{Format, Real, Val, refuse};

/// A small matrix whose items the lanes of a group hold together.
///
/// It is a value, as an array is, but its shape is chosen when the kernel is built. Its rows are a
/// multiple of half the group's lanes, and its columns of 8. Either may be 1 instead, and is then
/// broadcast as in NumPy. `+`, `-`, `*` and `/` work item by item, with another tile or a number.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// /// Divides each row of a matrix of up to 32 by 16 by its sum.
/// #[kernel(group = 64)]
/// fn normalise(shape: [usize; 2], x: &mut [f32]) {
///     let mut matrix = x.as_matrix(shape);
///     let tile = matrix.load([0, 0], [32, 16]).read();
///     matrix.store([0, 0], tile / tile.reduce_rows(|x, y| x + y));
/// }
///
/// let stream = Device::best()?.stream()?;
/// let mut x = stream.upload(&[1.0, 3.0, 2.0, 2.0])?;
/// normalise::launch(&stream, LaunchConfig::grid(1), ([2, 2], &mut x))?;
/// assert_eq!(stream.download(&x)?, [0.25, 0.75, 0.5, 0.5]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct MatrixTile<T>(Stamped<Node>, PhantomData<*const T>);

/// A type whose tiles can be multiplied: `f16`, `bf16`, `f32`, `f64` or `i8`.
pub trait MatrixItem: Real + sealed::Item {
    /// What the products are added up in: `f64` for `f64`, `i32` for `i8`, and otherwise `f32`.
    type Sum: Real;
}

/// A tile that can be a factor of a product: a [`SharedTile`] or a [`MatrixTile`].
pub trait Factor: sealed::Factor {
    /// The type of its items.
    type Item: MatrixItem;
}

mod sealed {
    pub trait Item {}

    pub trait Factor {
        fn operand(&self) -> super::Operand;
    }
}

macro_rules! items {
    ($($item:ty: $sum:ty),*) => {$(
        impl sealed::Item for $item {}

        impl MatrixItem for $item {
            type Sum = $sum;
        }
    )*};
}
items!(f16: f32, bf16: f32, f32: f32, f64: f64, i8: i32);

impl<T: MatrixItem> sealed::Factor for SharedTile<T> {
    fn operand(&self) -> Operand {
        Operand(Source::Shared(self.loaded()))
    }
}

impl<T: MatrixItem> Factor for SharedTile<T> {
    type Item = T;
}

impl<T: MatrixItem> sealed::Factor for MatrixTile<T> {
    fn operand(&self) -> Operand {
        Operand(Source::Registers(self.grid().now()))
    }
}

impl<T: MatrixItem> Factor for MatrixTile<T> {
    type Item = T;
}

/// The tile of `shape` that is `value` everywhere.
#[track_caller]
pub fn matrix_tile<T: Real>(shape: Val<[usize; 2]>, value: Val<T>) -> MatrixTile<T> {
    let value = value.get().node();
    let shape = known_shape(shape);
    MatrixTile::of(&Grid::from_fn(Format::of::<T>(), shape, &mut |_, _| value))
}

impl<T: Real> MatrixTile<T> {
    pub(super) fn of(grid: &Grid) -> Self {
        Self(Stamped::new(grid.node()), PhantomData)
    }

    pub(super) fn grid(&self) -> Grid {
        Grid::from_node(Format::of::<T>(), self.0.get())
    }

    /// Its rows and its columns.
    pub fn shape(&self) -> Val<[usize; 2]> {
        array(self.grid().shape().map(Val::from))
    }

    /// What `function` gives for each item.
    ///
    /// Several lanes hold each item of a single row or column, and each of them calls `function`.
    /// So here and in the other maps, it should have no effect but its result.
    pub fn map<U: Real>(&self, mut function: impl FnMut(Val<T>) -> Val<U>) -> MatrixTile<U> {
        self.map_indexed(|_, _, item| function(item))
    }

    /// What `function` gives for the row, the column and the value of each item.
    pub fn map_indexed<U: Real>(
        &self,
        mut function: impl FnMut(Val<usize>, Val<usize>, Val<T>) -> Val<U>,
    ) -> MatrixTile<U> {
        let item = &mut |[row, column]: [Val<usize>; 2], item| {
            function(row, column, Val::from_node(item)).get().node()
        };
        MatrixTile::of(&map_indexed(&self.grid(), Format::of::<U>(), item))
    }

    /// What `function` gives for each item and that of `other`. The two are broadcast.
    #[track_caller]
    pub fn zip_map<U: Real, V: Real>(
        &self,
        other: MatrixTile<U>,
        mut function: impl FnMut(Val<T>, Val<U>) -> Val<V>,
    ) -> MatrixTile<V> {
        let item = &mut |x, y| function(Val::from_node(x), Val::from_node(y)).get().node();
        MatrixTile::of(&zip_map(
            [&self.grid(), &other.grid()],
            Format::of::<V>(),
            item,
        ))
    }

    /// Each item converted, as by `as`.
    pub fn cast<U: Real>(&self) -> MatrixTile<U> {
        MatrixTile::of(&self.grid().now().cast(Format::of::<U>()))
    }

    /// Its transpose, whose shape must be one that a tile can have.
    #[track_caller]
    #[must_use]
    pub fn t(&self) -> Self {
        Self::of(&self.grid().now().transposed())
    }

    /// The tile of one column that has each row's items combined. `combine` must be associative,
    /// and give the same for either order of its operands.
    #[track_caller]
    #[must_use]
    pub fn reduce_rows(&self, combine: impl FnMut(Val<T>, Val<T>) -> Val<T>) -> Self {
        Self::of(&self.grid().now().reduce_rows(&on_nodes(combine)))
    }

    /// The tile of one row that has each column's items combined, in the same way.
    #[track_caller]
    #[must_use]
    pub fn reduce_columns(&self, combine: impl FnMut(Val<T>, Val<T>) -> Val<T>) -> Self {
        Self::of(&self.grid().now().reduce_columns(&on_nodes(combine)))
    }

    /// Adds the matrix product of `left` and `right`.
    #[track_caller]
    #[doc(alias = "mma", alias = "wgmma", alias = "dot")]
    pub fn add_product<U: MatrixItem<Sum = T>>(
        &mut self,
        left: impl Factor<Item = U>,
        right: impl Factor<Item = U>,
    ) {
        self.change(&|sums| product::add_product(sums, &left.operand().0, &right.operand().0));
    }

    /// Adds the product of each tile of `left` with the tile of `right` that has its number. This
    /// is the fastest way through a long inner axis.
    #[track_caller]
    pub fn add_products<U: MatrixItem<Sum = T>>(
        &mut self,
        left: TileSequence<U>,
        right: TileSequence<U>,
    ) {
        self.change(&|sums| product::add_products(sums, left.0.get(), right.0.get()));
    }

    /// Has `work` change variables of its own, which nothing else can read meanwhile.
    #[track_caller]
    fn change(&mut self, work: &dyn Fn(&Grid)) {
        let own = self.grid();
        let sums = own.now().variable("sum");
        work(&sums);
        own.assign(&sums.now());
    }
}

fn on_nodes<T: Real>(combine: impl FnMut(Val<T>, Val<T>) -> Val<T>) -> impl Fn(Node, Node) -> Node {
    let combine = RefCell::new(combine);
    move |x, y| {
        combine.borrow_mut()(Val::from_node(x), Val::from_node(y))
            .get()
            .node()
    }
}

fn map_indexed(
    grid: &Grid,
    format: Format,
    item: &mut dyn FnMut([Val<usize>; 2], Node) -> Node,
) -> Grid {
    let values = grid.now();
    let [first_row, first_column] = Grid::start(grid.shape());
    Grid::from_fn(format, grid.shape(), &mut |row, column| {
        let at = [
            first_row + constant(row_offset(row)),
            first_column + constant(column_offset(column)),
        ];
        item(at.map(Val::cast), values.items[row][column])
    })
}

#[track_caller]
fn zip_map(grids: [&Grid; 2], format: Format, item: &mut dyn FnMut(Node, Node) -> Node) -> Grid {
    let [first, second] = grids.map(Grid::shape);
    if std::iter::zip(first, second).any(|(x, y)| x != y && x != 1 && y != 1) {
        refuse(format_args!(
            "tiles of {first:?} and {second:?} do not broadcast"
        ));
    }
    let shape = [0, 1].map(|axis| first[axis].max(second[axis]));
    let [first, second] = grids.map(Grid::now);
    Grid::from_fn(format, shape, &mut |row, column| {
        item(first.broadcast(row, column), second.broadcast(row, column))
    })
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Real> std::ops::$trait for MatrixTile<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                self.zip_map(other, std::ops::$trait::$method)
            }
        }

        impl<T: Real> std::ops::$trait<Val<T>> for MatrixTile<T> {
            type Output = Self;

            fn $method(self, number: Val<T>) -> Self {
                let number = number.get();
                self.map(|item| std::ops::$trait::$method(item, number))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

#[diagnostic::do_not_recommend]
impl<T: Real> Held for MatrixTile<T> {
    fn to_node(self) -> Option<Node> {
        Some(self.0.get())
    }

    fn from_node(node: Option<Node>) -> Self {
        match node {
            Some(node) => Self(Stamped::new(node), PhantomData),
            None => matrix_tile([1, 1].into(), Val::zeroed()),
        }
    }

    fn variable(self, name: &str) -> Self {
        Self::of(&self.grid().now().variable(name))
    }
}

impl<T: Real> expansion::Operand for MatrixTile<T> {
    type Read = Self;

    fn read(self) -> Self {
        Self::of(&self.grid().now())
    }

    fn receiver(self) -> Self {
        self
    }
}

impl<T: Real> Lendable for MatrixTile<T> {
    fn duplicate(&self) -> Self {
        *self
    }

    fn place(&self) -> Node {
        self.0.get()
    }
}
