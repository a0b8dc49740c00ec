//! Where tiles lie in shared memory.
//!
//! All of a kernel's tiles share one array, which is used as a stack. A tile that the user loads
//! stays for the rest of the kernel, or of the loop over tiles that it is in. What an operation
//! needs only while it runs is given back, so the result of a product can leave through the memory
//! that its factors came through.

use super::{WARP, WIDE, lanes, ptx, stored};
use crate::ir::{Access, Array, Scalar};
use crate::lang::staged::constant;
use crate::lang::trace::{self, Node};
use crate::lang::{self, Format, Val, value_of};

/// The bytes of a row of the pattern in which Hopper's matrix units read shared memory.
pub(super) const SWIZZLE_BYTES: usize = 128;

/// The bytes of the whole pattern, which starts on a multiple of that.
pub(super) const PATTERN_BYTES: usize = 8 * SWIZZLE_BYTES;

/// What the driver keeps of a compute unit's shared memory for each group.
const RESERVED_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub(in crate::lang) struct Pool {
    array: Array,
    /// The bytes that are in use.
    top: usize,
    /// The most that have been.
    peak: usize,
}

/// How a tile's rows lie in memory.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub format: Format,
    pub shape: [usize; 2],
    /// Whether it is in blocks of [`SWIZZLE_BYTES`] of each row, whose pieces of 16 bytes are in
    /// another order in each of 8 rows. Otherwise its rows are padded. Either way a column is
    /// spread over the banks.
    pub is_swizzled: bool,
}

/// A tile in shared memory, row by row.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub(super) layout: Layout,
    array: Array,
    /// In bytes from the start of the array, and a multiple of 16.
    start: Val<u32>,
}

/// A place in a [`Region`], in bytes. Places that differ only by the constant share their
/// arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Place {
    variable: Val<u32>,
    constant: usize,
}

/// Whether the kernel's groups drive Hopper's matrix units.
pub(super) fn has_warpgroups() -> bool {
    lang::target().has_warpgroups() && lanes().is_multiple_of(4 * WARP)
}

fn alignment() -> usize {
    if has_warpgroups() {
        PATTERN_BYTES
    } else {
        WIDE
    }
}

fn pool() -> Pool {
    trace::with(|trace| {
        *trace.tile_memory.get_or_insert_with(|| {
            let array = trace.builder.shared("tiles", Scalar::U32, 1);
            // SAFETY: each operation writes all of a tile before any of it is read.
            unsafe { trace.builder.skip_clearing(array) };
            Pool {
                array,
                top: 0,
                peak: 0,
            }
        })
    })
}

/// Runs `work`, and gives back the memory that it takes.
pub(super) fn temporarily<R>(work: impl FnOnce() -> R) -> R {
    let top = pool().top;
    let result = work();
    let pool = Pool { top, ..pool() };
    trace::with(|trace| trace.tile_memory = Some(pool));
    result
}

/// The bytes that tiles can still take, if as many groups as the kernel wants are to fit a unit.
pub(super) fn free_bytes() -> usize {
    let Pool { top, peak, .. } = pool();
    let slack = alignment();
    trace::with(|trace| {
        let groups = trace.builder.wanted_groups_per_unit().unwrap_or(1).max(1) as usize;
        let whole = trace.target.max_shared_bytes as usize + RESERVED_BYTES;
        let others = (trace.builder.shared_bytes() as usize).saturating_sub(peak);
        (whole / groups)
            .saturating_sub(RESERVED_BYTES + others + top + slack + trace.later_shared_bytes)
    })
}

impl Layout {
    /// For a tile that may be a factor of a product.
    pub(super) fn of_factor(format: Format, shape: [usize; 2]) -> Self {
        let has_whole_blocks =
            shape[0].is_multiple_of(8) && (2 * shape[1]).is_multiple_of(SWIZZLE_BYTES);
        Self {
            format,
            shape,
            is_swizzled: format.is_half() && has_whole_blocks && has_warpgroups(),
        }
    }

    pub(super) fn padded(format: Format, shape: [usize; 2]) -> Self {
        Self {
            format,
            shape,
            is_swizzled: false,
        }
    }

    pub(super) fn item_bytes(self) -> usize {
        stored(self.format).size()
    }

    /// The bytes from a row to the next.
    fn pitch(self) -> usize {
        let row_bytes = self.shape[1] * self.item_bytes();
        // Four lanes read adjacent items of each row.
        let padding = WIDE.max(4 * self.item_bytes());
        match row_bytes {
            _ if self.is_swizzled => SWIZZLE_BYTES,
            _ if row_bytes.is_multiple_of(2 * padding) => row_bytes + padding,
            _ => row_bytes,
        }
    }

    /// The bytes from a block of a swizzled tile to the next.
    pub(super) fn block_bytes(self) -> usize {
        self.shape[0] * self.pitch()
    }

    pub(super) fn bytes(self) -> usize {
        let blocks = match self.is_swizzled {
            true => self.shape[1] * self.item_bytes() / SWIZZLE_BYTES,
            false => 1,
        };
        (blocks * self.block_bytes()).next_multiple_of(alignment())
    }
}

impl Region {
    /// Takes the memory for so many `copies`, and gives the first.
    pub(super) fn new(layout: Layout, copies: usize) -> Self {
        let Pool { array, top, peak } = pool();
        let end = top.saturating_add(copies.saturating_mul(layout.bytes()));
        let slack = alignment() - WIDE;
        let words = (end.saturating_add(slack) / 4)
            .try_into()
            .unwrap_or(u32::MAX);
        trace::with(|trace| {
            // SAFETY: no access to the pool is checked or proved by its length.
            unsafe { trace.builder.grow_shared(array, words) };
            trace.tile_memory = Some(Pool {
                array,
                top: end,
                peak: peak.max(end.saturating_add(slack)),
            });
        });
        // The array itself is only known to start on a multiple of 16.
        let gap = match slack {
            0 => constant(0),
            _ => (constant(0) - ptx::shared_address(array)) & constant(slack),
        };
        Self {
            layout,
            array,
            start: gap + constant(top),
        }
    }

    /// The copy with this `number`, which is below the count that [`new`](Self::new) was given.
    pub(super) fn copy(self, number: Val<u32>) -> Self {
        Self {
            start: self.start + number * constant(self.layout.bytes()),
            ..self
        }
    }

    /// The place of the item that lies `further` from the row and the column `at`.
    pub(super) fn place(&self, at: [Val<u32>; 2], further: [usize; 2]) -> Place {
        let size = self.layout.item_bytes();
        let pitch = self.layout.pitch();
        let [down, across] = [further[0], further[1] * size];
        if !self.layout.is_swizzled {
            return Place {
                variable: self.start + at[0] * constant(pitch) + at[1] * constant(size),
                constant: down * pitch + across,
            };
        }
        let block_bytes = self.layout.block_bytes();
        let row = at[0] + constant(down % 8);
        let byte = at[1] * constant(size) + constant(across % SWIZZLE_BYTES);
        let block = byte / constant(SWIZZLE_BYTES) * constant(block_bytes);
        let within_row = (byte % constant(SWIZZLE_BYTES)) ^ (row % constant(8) * constant(WIDE));
        Place {
            variable: self.start + block + row * constant(pitch) + within_row,
            constant: down / 8 * PATTERN_BYTES + across / SWIZZLE_BYTES * block_bytes,
        }
    }

    /// The address of a place, for PTX.
    pub(super) fn address(&self, place: Place) -> Val<u32> {
        ptx::shared_address(self.array) + place.variable + constant(place.constant)
    }

    /// # Safety
    /// So many scalars from `place` on are within the tile. Their bytes are a power of two, of
    /// which the place is a multiple.
    unsafe fn access(&self, place: Place, scalar: Scalar, count: usize) -> Access {
        let bytes = count * scalar.size();
        let index = place.variable / constant(bytes) + constant(place.constant / bytes);
        let access = Access::new(self.array, value_of(index.node()), count as u32).scalar(scalar);
        // SAFETY: the tile is within the pool, and the caller promises the rest.
        unsafe { access.unchecked() }
    }

    /// Reads `count` adjacent items.
    ///
    /// # Safety
    /// They are within a row. The count is a power of two that divides the first one's column, and
    /// their bytes are at most 16.
    pub(super) unsafe fn read(&self, place: Place, count: usize) -> Vec<Node> {
        // SAFETY: the caller promises it.
        unsafe { self.read_as(place, stored(self.layout.format), count) }
    }

    /// The same, for `count` scalars that those items make.
    pub(super) unsafe fn read_as(&self, place: Place, scalar: Scalar, count: usize) -> Vec<Node> {
        // SAFETY: the caller promises it.
        let access = unsafe { self.access(place, scalar, count) };
        let values = trace::with(|trace| trace.builder.load_many(access, count as u32));
        values.into_iter().map(Node::from).collect()
    }

    /// # Safety
    /// As for [`read`](Self::read).
    pub(super) unsafe fn write(&self, place: Place, items: &[Node]) {
        // SAFETY: the caller promises it.
        let access = unsafe { self.access(place, stored(self.layout.format), items.len()) };
        let values = Vec::from_iter(items.iter().map(|&item| value_of(item)));
        trace::with(|trace| trace.builder.store_many(access, &values));
    }

    /// Reads `count` adjacent items from the row and the column `at` on.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    pub(crate) unsafe fn read_at(&self, at: [Val<u32>; 2], count: usize) -> Vec<Node> {
        // SAFETY: the caller promises it.
        unsafe { self.read(self.place(at, [0, 0]), count) }
    }
}

/// Waits until all lanes have written their items of some tiles, for any reader.
pub(super) fn publish() {
    if has_warpgroups() {
        ptx::fence_for_warpgroups();
    }
    lang::barrier();
}
