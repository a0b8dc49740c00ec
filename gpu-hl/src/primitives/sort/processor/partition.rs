//! A stable partition of all rows into buckets of rising keys, and of about equal size.
//!
//! A leading digit would put most floats into a few buckets. So the range of a sample of the keys
//! is cut into many equal *cells*, and a table gives each cell its bucket, by how much of the
//! sample lies below it. Each group then counts the buckets in its *piece* of the rows, a prefix
//! sum tells where they go, and each group scatters its piece.
//!
//! There are always [`BUCKETS`], of which evenly spaced ones are used. If the sample has no more
//! possible keys than that, each gets a bucket, and nothing is left to sort.

use super::super::order::{SortKey, Words, require_same_keys};
use super::super::table::{Columns, ReadOnlyRows};
use super::Config;
use super::lane::scatter;
use crate::Result;
use crate::collective::Rows;
use crate::lang::Reader;
use crate::lang::dynamic::{Key, Value};
use crate::lazy::Lazy;
use crate::prelude::*;

/// The most rows that a bucket should have.
const BUCKET_LEN: usize = 1 << 13;
/// A scatter to more places than this keeps missing the caches.
const BUCKETS: usize = 1 << 10;
const SAMPLES_PER_BUCKET: usize = 16;
/// The table of so many cells fits the second-level cache.
const MOST_CELLS: usize = 1 << 16;
/// One lane fills the table, so it must be small beside the rows.
const ROWS_PER_CELL: usize = 32;
/// The fewest rows that are worth a piece of their own.
const PIECE_LEN: usize = 1 << 13;
/// More pieces than cores let a core that starts late take fewer.
const PIECES_PER_CORE: usize = 4;

/// Where the buckets lie.
pub(super) struct Buckets {
    /// How many are used, if the keys are many.
    pub groups: usize,
    pieces: usize,
    /// For each bucket, where the rows of each piece start. The end of all comes last.
    starts: Buffer<u64>,
}

impl Buckets {
    pub(super) fn ranges(&self) -> Lazy<'_, (u64, u64)> {
        let Self { starts, pieces, .. } = self;
        let pieces = *pieces;
        counting(0..BUCKETS).map(op!(move |bucket: usize| (
            starts[bucket * pieces],
            starts[(bucket + 1) * pieces]
        )))
    }
}

/// Moves the `rows` of `home` into buckets in `spare`.
pub(super) fn launch(
    stream: &Stream,
    config: Config,
    key: &SortKey<'_>,
    rows: &Lazy<'_, usize>,
    home: &Columns<'_>,
    spare: &mut Columns<'_>,
) -> Result<Buckets> {
    let capacity = rows.capacity()?;
    let cores = stream.device().info().compute_units.max(1) as usize;
    let pieces = capacity.div_ceil(PIECE_LEN).min(PIECES_PER_CORE * cores);
    let used = capacity
        .div_ceil(BUCKET_LEN)
        .next_power_of_two()
        .min(BUCKETS);
    let mut cells = (capacity / ROWS_PER_CELL)
        .next_power_of_two()
        .min(MOST_CELLS);
    if key.is_float && key.bits > 32 {
        // The exponent has three more bits, and few of its values occur.
        cells <<= 3;
    }
    let words = &key.words;
    let keys = home.keys();

    let mut scale = stream.zeros::<Scale>(1)?;
    let mut table = stream.zeros::<u16>(cells)?;
    let arguments = (words, rows, keys, used, &mut scale, &mut table);
    choose_buckets::launch(stream, LaunchConfig::grid(1), config, arguments)?;

    let grid = LaunchConfig::grid(pieces);
    let mut counts = stream.zeros::<u64>(BUCKETS * pieces + 1)?;
    let arguments = (words, rows, keys, &scale, &table, &mut counts);
    count_buckets::launch(stream, grid, config, arguments)?;

    let mut starts = stream.zeros::<u64>(counts.len())?;
    stream.exclusive_sum(&counts, &mut starts)?;
    let arguments = (words, rows, home, &scale, &table, &starts, spare);
    scatter_buckets::launch(stream, grid, config, arguments)?;
    Ok(Buckets {
        groups: used,
        pieces,
        starts,
    })
}

/// How keys are cut into cells.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Scale {
    /// The first key of the first cell.
    least: u64,
    /// A cell has `2^shift` keys.
    shift: u64,
}

/// The first cell and the last also take the keys beyond them.
#[device]
fn cell_of(key: u64, scale: Scale, cells: usize) -> usize {
    let cell = (key.max(scale.least) - scale.least) >> scale.shift;
    (cell as usize).min(cells - 1)
}

/// The start and the end of this group's piece of `len` rows.
#[device]
fn own_piece(len: usize) -> (usize, usize) {
    let share = len.div_ceil(group_count());
    let start = len.min(group_id() * share);
    (start, len.min(start + share))
}

/// Writes the `scale`, and each cell's bucket to the `table`, which holds a power of two of zeros.
#[kernel(types = config.row.types(), group = 1)]
fn choose_buckets(
    #[host] config: Config,
    words: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    keys: &[Key],
    used: usize,
    scale: &mut [Scale],
    table: &mut [u16],
) {
    let samples = rows.len().min(used * SAMPLES_PER_BUCKET);
    if samples == 0 {
        return;
    }
    let stride = rows.len() / samples;
    let sample = |number: usize| {
        // Multiples of the golden ratio keep the samples out of step with any period of the keys.
        let fraction = (number as u32 * 0x9e37_79b9) as usize >> 16;
        config.part(words(keys[number * stride + ((fraction * stride) >> 16)]))
    };

    let mut least = u64::MAX;
    let mut greatest = 0u64;
    for number in 0..samples {
        let key = sample(number);
        least = least.min(key);
        greatest = greatest.max(key);
    }
    let varying_bits = 64 - (greatest - least).leading_zeros();
    let shift = varying_bits.saturating_sub(table.len().trailing_zeros()) as u64;
    let own_scale = Scale { least, shift };
    scale[0] = own_scale;

    if greatest - least < BUCKETS as u64 {
        let spacing = BUCKETS / (greatest - least + 1) as usize;
        for cell in 0..table.len() {
            table[cell] = (cell * spacing).min(BUCKETS - 1) as u16;
        }
        return;
    }
    for number in 0..samples {
        table[cell_of(sample(number), own_scale, table.len())] += 1;
    }
    // Going by the middle of a cell's samples gives a crowded cell a bucket to itself.
    let spacing = BUCKETS / used;
    let mut below = 0usize;
    for cell in 0..table.len() {
        let count = table[cell] as usize;
        let number = ((below + count / 2) / SAMPLES_PER_BUCKET).min(used - 1);
        table[cell] = (number * spacing) as u16;
        below += count;
    }
}

/// Writes, for each bucket and each piece, how many rows it has.
#[kernel(types = config.row.types(), group = 1)]
fn count_buckets(
    #[host] config: Config,
    words: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    keys: &[Key],
    scale: &[Scale],
    table: &[u16],
    counts: &mut [u64],
) {
    let scale = scale[0];
    let mut counters = Shared::<[u64]>::with_len(BUCKETS);
    let (start, end) = own_piece(rows.len());
    for position in start..end {
        let key = config.part(words(keys[position]));
        counters[table[cell_of(key, scale, table.len())]] += 1;
    }
    for bucket in 0..BUCKETS {
        counts[bucket * group_count() + group_id()] = counters[bucket];
    }
}

#[kernel(types = config.row.types(), group = 1)]
fn scatter_buckets(
    #[host] config: Config,
    words: impl Fn(Key) -> Words,
    rows: Reader<usize>,
    home: ReadOnlyRows,
    scale: &[Scale],
    table: &[u16],
    starts: &[u64],
    mut spare: Rows<'_, Key, Value>,
) {
    let scale = scale[0];
    let entry = |bucket: usize| bucket * group_count() + group_id();
    let mut cursors = Shared::<[usize]>::with_len(BUCKETS);
    for bucket in 0..BUCKETS {
        cursors[bucket] = starts[entry(bucket)] as usize;
    }
    let (start, end) = own_piece(rows.len());
    scatter(home, start, end, &mut spare, &mut cursors, &|item| {
        table[cell_of(config.part(words(item)), scale, table.len())] as usize
    });
    if !config.is_trusted {
        for bucket in 0..BUCKETS {
            require_same_keys(cursors[bucket] as u64 == starts[entry(bucket) + 1]);
        }
    }
}
