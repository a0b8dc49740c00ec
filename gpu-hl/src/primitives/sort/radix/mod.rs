//! Radix sort from the lowest digit, of all rows or of long segments.
//!
//! Where groups can wait for each other it is Adinets and Merrill's "Onesweep": one histogram of
//! all digits, and then one sweep for each, whose tiles look back. Elsewhere each digit has a
//! count, and a scatter that adds up the counts.

mod counts;
mod kernels;
mod leading;
mod pieces;
mod tile;

pub(super) use pieces::{Piece, Pieces};

use super::merge;
use super::order::{Key, WORDS};
use super::policy::{MergePolicy, RadixPolicy};
use super::rows::Table;
use crate::lang::{Storable, Target};
use crate::primitives::scratch::Scratch;
use crate::{AsView, AsViewMut, Buffer, LaunchConfig, Result, Stream};

/// The words before the first count. They hold the mask of the digits that vary, or a ticket
/// counter for each pass.
const HEADER: usize = 32;

/// A second copy of a table's rows, once a sort has needed it. A graph keeps all that it allocates,
/// so its sorts share one.
pub(super) type Spare<K, V> = Option<(Buffer<K>, Buffer<V>)>;

/// What shapes the kernels.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Plan {
    policy: RadixPolicy,
    /// The digits of a key.
    digits: usize,
    pairs: bool,
    is_segmented: bool,
    /// Whether rows with equal keys cannot be told apart, unless they are NaNs.
    is_anonymous: bool,
    is_float: bool,
    /// Whether all kernels agree on the keys.
    is_trusted: bool,
    /// Whether the lowest digits may be left unsorted.
    may_cut: bool,
}

impl Plan {
    pub(super) fn new<K: Storable, V: Storable>(
        stream: &Stream,
        table: &Table<'_, K, V>,
        key: &Key<'_, K>,
        is_segmented: bool,
    ) -> Self {
        let policy = RadixPolicy::new(stream, table.bytes(), key, table.keys.len(), is_segmented);
        let digits = key.bits.div_ceil(policy.digit_bits) as usize;
        let pairs = table.pairs;
        Self {
            policy,
            digits,
            pairs,
            is_segmented,
            is_anonymous: key.is_whole_item && !pairs,
            is_float: key.is_float,
            is_trusted: key.is_trusted,
            may_cut: false,
        }
    }

    /// The most rows in a [`Piece`].
    pub(super) fn piece_len(&self, target: &Target, capacity: usize) -> usize {
        // Without look-back each group adds up the counts of all, so the groups must be few.
        let least = if target.forward_progress {
            1
        } else {
            (capacity / 1024).max(capacity.isqrt() * 8).max(1)
        };
        least.next_multiple_of(self.policy.tile())
    }

    /// The scratch memory of a segment's counts, and of those of its first piece.
    pub(super) fn bytes_per_segment(&self) -> usize {
        (self.digits + 1) * self.policy.radix() * self.words() * size_of::<u32>()
    }

    /// The words of a key.
    fn key_words(&self) -> usize {
        (self.digits * self.policy.digit_bits as usize)
            .div_ceil(32)
            .min(WORDS)
    }

    /// The words of a count.
    fn words(&self) -> usize {
        1 + usize::from(self.policy.wide)
    }

    /// The keys that a lane reads before it counts any, which divides its items.
    fn histogram_batch(&self) -> usize {
        (1..=16)
            .rev()
            .find(|&batch| self.policy.items.is_multiple_of(batch))
            .unwrap_or(1)
    }

    /// The copies that a group keeps of the histogram: a power of two.
    fn copies(&self) -> usize {
        1 << (self.policy.histogram_bytes / (self.digits * self.policy.radix() * 4))
            .clamp(1, 32)
            .ilog2()
    }
}

pub(super) fn sort<K: Storable, V: Storable>(
    stream: &Stream,
    table: &mut Table<'_, K, V>,
    key: &Key<'_, K>,
) -> Result<()> {
    if key.bits == 0 {
        return Ok(());
    }
    if table.positions.capacity()? <= MergePolicy::tiny(stream, table.bytes()).tile() {
        return merge::sort(stream, table, &key.less(), key.is_trusted);
    }
    sort_rows(stream, table, key, &mut None, None)
}

/// Given a `cut` that holds zero, it may sort only by the bits from some one up, and then writes
/// that one's number there.
pub(super) fn sort_rows<K: Storable, V: Storable>(
    stream: &Stream,
    table: &mut Table<'_, K, V>,
    key: &Key<'_, K>,
    spare: &mut Spare<K, V>,
    cut: Option<&mut Buffer<u32>>,
) -> Result<()> {
    let target = stream.device().target();
    let capacity = table.positions.capacity()?;
    let plan = Plan {
        may_cut: cut.is_some(),
        ..Plan::new(stream, table, key, false)
    };
    let len = plan.piece_len(target, capacity);
    let no_list = stream.zeros(0)?;
    let no_count = stream.zeros(0)?;
    let pieces = Pieces {
        len,
        most: capacity.div_ceil(len),
        segments: 1,
        list: no_list.view(),
        count: no_count.view(),
    };
    sort_pieces(stream, table, key, plan, pieces, spare, cut)
}

pub(super) fn sort_pieces<K: Storable, V: Storable>(
    stream: &Stream,
    table: &mut Table<'_, K, V>,
    key: &Key<'_, K>,
    plan: Plan,
    pieces: Pieces<'_>,
    spare: &mut Spare<K, V>,
    cut: Option<&mut Buffer<u32>>,
) -> Result<()> {
    let device = stream.device();
    let capacity = table.keys.len();
    let (spare_keys, spare_values) = match spare {
        Some(rows) => rows,
        None => spare.insert(table.spare(stream, capacity)?),
    };
    let Table {
        keys,
        values,
        positions,
        ..
    } = table;
    let Pieces {
        len, list, count, ..
    } = pieces;
    let rows = &*positions;
    let words = &key.words;
    // An even number of passes ends in the caller's rows.
    let passes = plan.digits.next_multiple_of(2) as u32;

    if device.target().forward_progress {
        let resident = device.info().compute_units.max(1) as usize * plan.policy.groups_per_unit;
        // A group counts in 32 bits.
        let grid = LaunchConfig::grid(resident.max(capacity >> 30).min(pieces.most));
        let per_piece = plan.policy.radix() * plan.words();
        let per_segment = plan.digits * plan.policy.radix() * plan.words();
        let totals_len = HEADER + pieces.segments * per_segment;
        let mut state = stream.zeros::<u32>(totals_len + HEADER + pieces.most * per_piece)?;
        if plan.is_segmented {
            // SAFETY: the kernel clears the words of the pieces and segments that there are, and no
            // others are read.
            let arguments = (count, per_segment, per_piece, totals_len, unsafe {
                Scratch::new(&mut state, true)
            });
            kernels::clear::launch(stream, grid.group(plan.policy.group), arguments)?;
        } else {
            // One buffer is cleared at once.
            stream.fill(&mut state, 0)?;
        }
        let (mut totals, mut chain) = state.split_at_mut(totals_len)?;
        kernels::histogram::<K>::launch(
            stream,
            grid,
            plan,
            (words, rows, list, count, &*keys, &mut totals),
        )?;
        if let Some(cut) = cut {
            let arguments = (words, rows, &*keys, &mut totals, cut);
            leading::choose_digits::<K>::launch(stream, LaunchConfig::grid(1), plan, arguments)?;
        }
        for pass in 0..passes {
            // SAFETY: if all kernels agree on the keys, a pass writes each row of each piece, and
            // no other row is read.
            let spare = unsafe { Scratch::both(spare_keys, spare_values, key.is_trusted) };
            let arguments = (
                words,
                rows,
                list,
                count,
                pass,
                &totals,
                &mut chain,
                &mut *keys,
                &mut *values,
                spare.0,
                spare.1,
            );
            kernels::sweep::<K, V>::launch(stream, grid, plan, arguments)?;
        }
        return Ok(());
    }

    let grid = LaunchConfig::grid(pieces.most);
    let mut counts = stream.zeros::<u32>(pieces.most * plan.policy.radix())?;
    for pass in 0..passes {
        if (pass as usize) < plan.digits {
            let source = if pass % 2 == 0 {
                keys.view()
            } else {
                spare_keys.view()
            };
            kernels::count_digit::<K>::launch(
                stream,
                grid,
                plan,
                (words, rows, list, count, len, pass, source, &mut counts),
            )?;
        }
        // SAFETY: as above.
        let spare = unsafe { Scratch::both(spare_keys, spare_values, key.is_trusted) };
        let arguments = (
            words,
            rows,
            list,
            count,
            len,
            pass,
            &counts,
            &mut *keys,
            &mut *values,
            spare.0,
            spare.1,
        );
        kernels::scatter::<K, V>::launch(stream, grid, plan, arguments)?;
    }
    Ok(())
}
