//! A matrix in a slice, and the copies of its tiles to and from shared memory.
//!
//! A tile is copied in *chunks* of up to 16 adjacent bytes, which the lanes take in turns.

use super::memory::Region;
use super::{WIDE, in_turns, ptx, run_within};
use crate::ir::{Array, Scalar};
use crate::lang::expansion::{assert, eq, le, lt, record};
use crate::lang::staged::{constant, either};
use crate::lang::trace::{self, Node, TypeShape};
use crate::lang::{Format, Val, refuse, select, value_of};

/// A matrix as it is stored, so that the items of a row are expected to be adjacent.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    /// A slice whose indices are not checked.
    items: Node,
    item: TypeShape,
    /// Where its first item is.
    start: Val<usize>,
    /// Zeros if it does not fit the slice. So each item within these is within that.
    pub(super) extents: [Val<usize>; 2],
    pub(super) strides: [Val<usize>; 2],
    /// Whether its user sees its rows as columns.
    pub is_transposed: bool,
    /// Whether products may round its `f32`s to TF32.
    pub allows_tf32: bool,
}

/// How a tile is cut into chunks.
#[derive(Clone, Copy)]
pub(super) struct Chunks {
    /// The items in one.
    pub len: usize,
    pub in_row: usize,
    pub count: usize,
}

impl Chunks {
    pub(super) fn of(region: &Region) -> Self {
        let [rows, columns] = region.layout.shape;
        let len = run_within(columns, WIDE / region.layout.item_bytes());
        Self {
            len,
            in_row: columns / len,
            count: rows * columns / len,
        }
    }

    /// The row and the column at which the chunk with this `number` starts.
    pub(super) fn start(self, number: Val<u32>) -> [Val<u32>; 2] {
        let in_row = constant(self.in_row);
        [number / in_row, number % in_row * constant(self.len)]
    }

    /// Runs `body` with the start of each of the lane's chunks, in a loop.
    pub(super) fn for_each(self, body: &dyn Fn([Val<u32>; 2])) {
        in_turns(self.count, &|number| body(self.start(number)));
    }
}

fn size(value: usize) -> Val<usize> {
    value.into()
}

impl Matrix {
    /// The matrix whose item at `[i, j]` is `items[start + i * strides[0] + j * strides[1]]`. If
    /// one is beyond the slice, that is a fault and the matrix is empty.
    #[track_caller]
    pub(crate) fn new(
        items: Node,
        item: TypeShape,
        start: Val<usize>,
        extents: [Val<usize>; 2],
        strides: [Val<usize>; 2],
    ) -> Self {
        let len = Val::<usize>::from_node(trace::with(|trace| trace.len(items))).get();
        let mut last = start;
        for (extent, stride) in extents.into_iter().zip(strides) {
            last = last.saturating_add(extent.saturating_sub(size(1)).saturating_mul(stride));
        }
        let is_empty = eq(extents[0], size(0)) | eq(extents[1], size(0));
        let fits = lt(last, len);
        assert(fits | is_empty, "a matrix must lie within its slice");

        let (items, is_in_range) = trace::here(|trace| {
            let mut run = trace.in_memory(items, item);
            trace.settle(&mut run.base);
            run.base.trusted = true;
            (trace.add_run(run), run.base.guard)
        });
        let fits = is_in_range.map_or(fits, |guard| fits & Val::<bool>::from_node(guard));
        Self {
            items,
            item,
            start,
            extents: extents.map(|extent| select(fits & !is_empty, extent, size(0))),
            strides,
            is_transposed: false,
            allows_tf32: false,
        }
    }

    /// The arrays that it may be in, and the numbers that say where.
    fn location(&self) -> (Vec<Array>, Vec<Node>) {
        trace::with(|trace| {
            let base = trace.in_memory(self.items, self.item).base;
            let (arrays, selector) = trace.arrays_of(&base);
            (arrays, selector.into_iter().chain(base.row).collect())
        })
    }

    /// Refuses the kernel unless all lanes of a group mean the same tile at `origin`. Each lane
    /// moves only a part of it.
    #[track_caller]
    pub(super) fn require_common(&self, origin: [Val<usize>; 2]) {
        let (arrays, mut numbers) = self.location();
        if trace::with(|trace| arrays.iter().any(|&array| trace.builder.is_private(array))) {
            refuse(
                "a matrix must be in a buffer or in shared memory, and not in a lane's own array",
            );
        }
        let pairs = [origin, self.extents, self.strides];
        numbers.extend(pairs.as_flattened().iter().map(|number| number.node()));
        let values = Vec::from_iter(numbers.into_iter().map(value_of));
        trace::here(|trace| trace.builder.require_uniform(&values));
    }

    pub(super) fn is_read_only(&self) -> bool {
        let (arrays, _) = self.location();
        trace::with(|trace| {
            arrays
                .iter()
                .all(|&array| trace.builder.is_read_only(array))
        })
    }

    pub(super) fn format(&self) -> Format {
        Format::of_shape(self.item)
    }

    /// A pair for the user's rows and columns as one for those that are stored, or the other way.
    pub(super) fn oriented<T>(&self, [first, second]: [T; 2]) -> [T; 2] {
        match self.is_transposed {
            true => [second, first],
            false => [first, second],
        }
    }

    /// How many rows and columns of a tile of `shape` at `origin` are within it.
    pub(super) fn overlap(&self, origin: [Val<usize>; 2], shape: [usize; 2]) -> [Val<u32>; 2] {
        [0, 1].map(|axis| {
            let rest = self.extents[axis].saturating_sub(origin[axis]);
            rest.min(size(shape[axis])).cast()
        })
    }

    /// The index in the slice of the item that is at `at` in the tile at `origin`.
    pub(super) fn index(&self, origin: [Val<usize>; 2], at: [Val<u32>; 2]) -> Val<usize> {
        let along = |axis: usize| (origin[axis] + at[axis].cast::<usize>()) * self.strides[axis];
        self.start + along(0) + along(1)
    }

    /// Calls `reach` with the places of the items of the chunk at `at`, which are one stretch of
    /// memory where they can be. A place beyond the matrix reads as zero, and is not written.
    fn reach_chunk(
        &self,
        origin: [Val<usize>; 2],
        overlap: [Val<u32>; 2],
        at: [Val<u32>; 2],
        len: usize,
        reach: &dyn Fn(Node),
    ) {
        let first = self.index(origin, at);
        let has_row = lt(at[0], overlap[0]);
        let place = |item: usize| {
            let index = first + size(item) * self.strides[1];
            let exists = (has_row & lt(at[1] + constant(item), overlap[1])).node();
            let items = trace::with(|trace| {
                let mut run = trace.in_memory(self.items, self.item);
                trace.guard(&mut run.base, exists);
                trace.add_run(run)
            });
            items.item(self.item, index.node())
        };
        let one_by_one = || reach(record(&Vec::from_iter((0..len).map(place))));
        if len == 1 {
            return one_by_one();
        }
        let is_whole = has_row
            & le(at[1] + constant(len), overlap[1])
            & eq(self.strides[1], size(1))
            & eq(first % size(len), size(0));
        let at_once = || {
            let number = (first / size(len)).node();
            reach(trace::with(|trace| {
                trace.chunk(self.items, self.item, number, len as u32)
            }));
        };
        either(is_whole, &at_once, &one_by_one);
    }

    /// That of the slice, if it is part of one buffer and the target can copy in the background.
    pub(super) fn address(&self) -> Option<Val<u64>> {
        let run = trace::with(|trace| {
            let run = trace.as_run(self.items)?;
            let is_plain = !run.base.is_chosen() && trace.builder.is_buffer(run.base.array);
            (is_plain && trace.target.matrix_units).then_some(run)
        })?;
        let row = run.base.row.map_or(0.into(), |row| {
            Val::<u64>::from_node(trace::with(|trace| trace.cast(row, Scalar::U64)))
        });
        let offset = row * Val::from(run.base.stride) + Val::from(run.offset);
        Some(ptx::buffer_address(run.base.array) + offset)
    }

    /// Fills `region` with the tile at `origin`, and with zeros beyond the matrix. It goes through
    /// the lanes' registers, whatever the strides and the alignment.
    pub(super) fn load(&self, origin: [Val<usize>; 2], region: &Region) {
        let overlap = self.overlap(origin, region.layout.shape);
        let chunks = Chunks::of(region);
        chunks.for_each(&|at| {
            self.reach_chunk(origin, overlap, at, chunks.len, &|places| {
                let loaded = places.now();
                let items = trace::with(|trace| trace.leaves(loaded));
                // SAFETY: it is a chunk of the tile.
                unsafe { region.write(region.place(at, [0, 0]), &items) };
            });
        });
    }

    /// Copies `region` to the tile at `origin`, as far as that is within the matrix.
    pub(super) fn store(&self, origin: [Val<usize>; 2], region: &Region) {
        let chunks = Chunks::of(region);
        let overlap = self.overlap(origin, region.layout.shape);
        chunks.for_each(&|at| {
            // SAFETY: it is a chunk of the tile.
            let items = unsafe { region.read_at(at, chunks.len) };
            self.reach_chunk(origin, overlap, at, chunks.len, &|places| {
                places.assign(record(&items))
            });
        });
    }
}
