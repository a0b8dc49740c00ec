//! Which lane holds which items of a tile.
//!
//! It is the layout in which NVIDIA's matrix units keep their sums, and every device uses it. Each
//! 32 lanes hold 16 rows, and the group's rows repeat downwards in *bands*. Four adjacent lanes, a
//! *quad*, share two of those rows, which are 8 apart. Each holds 2 adjacent items of every 8
//! columns.
//!
//! Along an axis with an extent of 1, every lane has the item.

use super::memory::{self, Layout, Region, publish};
use super::pipeline::Loaded;
use super::{WARP, in_turns, lane, lanes, stored};
use crate::ir::Shuffle;
use crate::lang::expansion::{eq, record};
use crate::lang::staged::{constant, when};
use crate::lang::trace::{self, Node, TypeShape};
use crate::lang::{self, Format, Val, refuse, value_of};

const QUAD: usize = 4;

/// A lane's items of a tile, which are values or variables.
#[derive(Clone)]
pub(crate) struct Grid {
    pub(super) format: Format,
    /// Row by row.
    pub(super) items: Vec<Vec<Node>>,
}

/// Combines two items, in either order.
pub(super) type Combine<'a> = &'a dyn Fn(Node, Node) -> Node;

/// The rows in a band.
pub(super) fn band_rows() -> usize {
    lanes() / 2
}

/// The row and the column of the lane's first item.
pub(super) fn first_item() -> [Val<u32>; 2] {
    let lane = lane();
    let within_warp = lane % constant(WARP) / constant(QUAD);
    [
        lane / constant(WARP) * constant(16) + within_warp,
        lane % constant(QUAD) * constant(2),
    ]
}

/// How far the lane's row with this number lies below its first.
pub(super) fn row_offset(row: usize) -> usize {
    row / 2 * band_rows() + row % 2 * 8
}

/// The same for its columns.
pub(super) fn column_offset(column: usize) -> usize {
    column / 2 * 8 + column % 2
}

/// How many rows and columns of a tile of `shape` a lane holds. Refuses a shape that has no layout.
#[track_caller]
fn lane_shape([rows, columns]: [usize; 2]) -> [usize; 2] {
    /// More would not fit the registers, and take long to compile.
    const MAX_ITEMS: usize = 512;

    let band = band_rows();
    if rows != 1 && !rows.is_multiple_of(band) || columns != 1 && !columns.is_multiple_of(8) {
        refuse(format_args!(
            "a group of {} lanes cannot hold a tile of {rows} by {columns}: the rows must be 1 or a multiple of {band}, and the columns 1 or a multiple of 8",
            lanes()
        ));
        return [1, 1];
    }
    let held = [(2 * rows / band).max(1), (columns / QUAD).max(1)];
    if held[0] * held[1] > MAX_ITEMS {
        refuse(format_args!(
            "a tile of {rows} by {columns} has more than {MAX_ITEMS} items for each of {} lanes",
            lanes()
        ));
        return [1, 1];
    }
    held
}

impl Grid {
    /// The tile of `shape` whose items `item` gives, for each of the lane's rows and columns.
    #[track_caller]
    pub(super) fn from_fn(
        format: Format,
        shape: [usize; 2],
        item: &mut dyn FnMut(usize, usize) -> Node,
    ) -> Self {
        let [rows, columns] = lane_shape(shape);
        let row = |row: usize| (0..columns).map(|column| item(row, column)).collect();
        let items = (0..rows).map(row).collect();
        Self { format, items }
    }

    /// New variables that hold zeros.
    pub(crate) fn zeros(format: Format, shape: [usize; 2]) -> Self {
        let zero = Node::zeros(TypeShape::Scalar(stored(format)));
        Self::from_fn(format, shape, &mut |_, _| zero).variable("sum")
    }

    pub(super) fn from_node(format: Format, node: Node) -> Self {
        let items = trace::with(|trace| {
            let rows = trace.parts(node).into_iter();
            rows.map(|row| trace.parts(row)).collect()
        });
        Self { format, items }
    }

    pub(super) fn node(&self) -> Node {
        record(&Vec::from_iter(self.items.iter().map(|row| record(row))))
    }

    /// The rows and the columns that the lane holds.
    pub(super) fn held(&self) -> [usize; 2] {
        [self.items.len(), self.items[0].len()]
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        let [rows, columns] = self.held();
        [
            if rows == 1 { 1 } else { rows / 2 * band_rows() },
            if columns == 1 { 1 } else { columns * QUAD },
        ]
    }

    pub(super) fn map(&self, format: Format, item: &dyn Fn(Node) -> Node) -> Self {
        let row = |row: &Vec<Node>| row.iter().map(|&own| item(own)).collect();
        let items = self.items.iter().map(row).collect();
        Self { format, items }
    }

    /// What its variables hold now.
    pub(super) fn now(&self) -> Self {
        self.map(self.format, &Node::now)
    }

    pub(super) fn variable(&self, name: &str) -> Self {
        let shape = TypeShape::Scalar(stored(self.format));
        self.map(self.format, &|item| item.to_variable(shape, name))
    }

    pub(super) fn assign(&self, values: &Self) {
        self.node().assign(values.node());
    }

    pub(crate) fn cast(&self, format: Format) -> Self {
        self.map(format, &|item| self.format.cast(item, format))
    }

    /// The lane's item there, in a tile that this is broadcast to.
    pub(super) fn broadcast(&self, row: usize, column: usize) -> Node {
        let [rows, columns] = self.held();
        self.items[row.min(rows - 1)][column.min(columns - 1)]
    }

    /// The row and the column of the lane's first item of a tile of `shape`.
    pub(super) fn start(shape: [usize; 2]) -> [Val<u32>; 2] {
        let first = first_item();
        [0, 1].map(|axis| {
            if shape[axis] == 1 {
                constant(0)
            } else {
                first[axis]
            }
        })
    }

    /// Takes the items of a tile in shared memory.
    #[track_caller]
    pub(super) fn read(tile: &Loaded) -> Self {
        let region = &tile.region;
        let shape = tile.shape();
        let [row, column] = Self::start(shape);
        let mut second = None;
        Self::from_fn(region.layout.format, shape, &mut |own_row, own_column| {
            let further = [row_offset(own_row), column_offset(own_column)];
            // SAFETY: the lane's items are within the tile, and a pair starts in an even column.
            unsafe {
                if tile.is_transposed {
                    return region.read(region.place([column, row], [further[1], further[0]]), 1)
                        [0];
                }
                second.take().unwrap_or_else(|| {
                    let pair = region.read(region.place([row, column], further), shape[1].min(2));
                    second = pair.get(1).copied();
                    pair[0]
                })
            }
        })
    }

    /// Puts it in new shared memory, for all lanes to read.
    pub(super) fn written(&self, layout: Layout) -> Loaded {
        self.written_as(layout, false)
    }

    /// The same, for a `layout` that may be that of its transpose.
    pub(super) fn written_as(&self, layout: Layout, is_transposed: bool) -> Loaded {
        let region = Region::new(layout, 1);
        let shape = self.shape();
        let start = Self::start(shape);
        // Of the lanes that have the same items, the first writes them.
        let first = first_item();
        let repeated = (0..2).filter(|&axis| shape[axis] == 1);
        let is_first = repeated.map(|axis| eq(first[axis], constant(0)));
        // The memory may have been another tile's.
        lang::barrier();
        when(is_first.reduce(|x, y| x & y), &|| {
            for (row, items) in self.items.iter().enumerate() {
                let run = if is_transposed { 1 } else { 2 };
                for (number, items) in items.chunks(run).enumerate() {
                    let [down, across] = [row_offset(row), column_offset(run * number)];
                    let place = match is_transposed {
                        true => region.place([start[1], start[0]], [across, down]),
                        false => region.place(start, [down, across]),
                    };
                    // SAFETY: the lane's items are within the tile, and a pair starts in an even
                    // column.
                    unsafe { region.write(place, items) };
                }
            }
        });
        publish();
        Loaded {
            region,
            is_transposed,
            allows_tf32: false,
        }
    }

    /// The same, in memory that stays taken, and row by row.
    pub(crate) fn shared(&self) -> Region {
        self.written(Layout::padded(self.format, self.shape()))
            .region
    }

    #[track_caller]
    pub(super) fn transposed(&self) -> Self {
        memory::temporarily(|| {
            let tile = self.written(Layout::padded(self.format, self.shape()));
            Self::read(&Loaded {
                is_transposed: true,
                ..tile
            })
        })
    }

    /// One item for each row.
    pub(super) fn reduce_rows(&self, combine: Combine<'_>) -> Self {
        let total = |items: &Vec<Node>| tree(items, combine);
        let mut totals = Vec::from_iter(self.items.iter().map(total));
        if self.held()[1] > 1 {
            totals = match lang::target().subgroup_width as usize >= QUAD {
                true => totals
                    .iter()
                    .map(|&own| across_quad(own, combine))
                    .collect(),
                false => self.across_quads_in_memory(&totals, combine),
            };
        }
        Self {
            format: self.format,
            items: totals.into_iter().map(|total| vec![total]).collect(),
        }
    }

    /// For a device without shuffles.
    fn across_quads_in_memory(&self, own: &[Node], combine: Combine<'_>) -> Vec<Node> {
        memory::temporarily(|| {
            let region = Region::new(Layout::padded(self.format, [own.len(), lanes()]), 1);
            let place = |row, lane, further| region.place([constant(0), lane], [row, further]);
            lang::barrier();
            for (row, &item) in own.iter().enumerate() {
                // SAFETY: there is a column for each lane.
                unsafe { region.write(place(row, lane(), 0), &[item]) };
            }
            lang::barrier();
            let first = lane() / constant(QUAD) * constant(QUAD);
            let total = |row: usize| {
                // SAFETY: as above.
                let read = |other: usize| unsafe { region.read(place(row, first, other), 1)[0] };
                tree(&Vec::from_iter((0..QUAD).map(read)), combine)
            };
            (0..own.len()).map(total).collect()
        })
    }

    /// One item for each column.
    pub(super) fn reduce_columns(&self, combine: Combine<'_>) -> Self {
        let [rows, columns] = self.held();
        if rows == 1 {
            return self.clone();
        }
        let in_column = |column: usize| Vec::from_iter(self.items.iter().map(|row| row[column]));
        let own = Vec::from_iter((0..columns).map(|column| tree(&in_column(column), combine)));
        let width = self.shape()[1];
        let quads = lanes() / QUAD;
        memory::temporarily(|| {
            // Each quad has a row for its totals, and the first row then takes the group's.
            let region = Region::new(Layout::padded(self.format, [quads, width]), 1);
            let start = [lane() / constant(QUAD), Self::start([1, width])[1]];
            lang::barrier();
            when(
                (width == 1).then(|| eq(first_item()[1], constant(0))),
                &|| {
                    for (pair, items) in own.chunks(2).enumerate() {
                        // SAFETY: the lane's columns are the tile's, and a pair starts in an even
                        // one.
                        unsafe {
                            region.write(region.place(start, [0, column_offset(2 * pair)]), items)
                        };
                    }
                },
            );
            lang::barrier();
            in_turns(width, &|column| {
                let place = |quad: usize| region.place([constant(0), column], [quad, 0]);
                // SAFETY: the column is the tile's, and each quad has a row.
                unsafe {
                    let totals = (0..quads).map(|quad| region.read(place(quad), 1)[0]);
                    region.write(place(0), &[tree(&Vec::from_iter(totals), combine)]);
                }
            });
            lang::barrier();
            let mut first_row = region;
            first_row.layout.shape[0] = 1;
            Self::read(&Loaded {
                region: first_row,
                is_transposed: false,
                allows_tf32: false,
            })
        })
    }
}

/// Combines neighbours, then their totals, and so on, which keeps the error of a sum small.
fn tree(items: &[Node], combine: Combine<'_>) -> Node {
    match items {
        [only] => *only,
        _ => {
            let (low, high) = items.split_at(items.len() / 2);
            combine(tree(low, combine), tree(high, combine))
        }
    }
}

fn across_quad(mut total: Node, combine: Combine<'_>) -> Node {
    for distance in [1, 2] {
        let [own, distance] = [total, constant(distance).node()].map(value_of);
        let other = trace::with(|trace| trace.builder.shuffle(Shuffle::Xor, own, distance));
        total = combine(total, other.into());
    }
    total
}
