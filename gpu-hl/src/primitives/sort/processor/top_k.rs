//! The first positions of an order, in one pass over the keys.
//!
//! Each lane reads a piece of the keys, and collects *candidates*: those below its bound. When it
//! has no room for more, it sorts them, keeps as many as are wanted, and takes the last of those as
//! its new bound. Few keys pass that. The candidates of all lanes are then sorted together.

use super::super::order::{DynOrder, Words};
use super::super::table::{RowType, Spare, Table};
use super::Config;
use super::lane::LaneSorter;
use crate::Result;
use crate::collective::Rows;
use crate::lang::Reader;
use crate::lang::dynamic::{DynBuffer, DynViewMut, Key, Type, Value};
use crate::lazy::{DynLimited, Lazy};
use crate::prelude::*;
use crate::primitives::each;
use crate::primitives::index_type::IndexType;

/// With fewer keys than this for each that is wanted, it is as quick to sort them all.
pub(in super::super) const KEYS_PER_WANTED: usize = 32;
/// The fewest keys that are worth a piece of their own.
const PIECE_LEN: usize = 1 << 14;

/// The positions of the `count` least `keys`, which have at most 64 bits. `count` is not zero.
pub(in super::super) fn positions(
    stream: &Stream,
    keys: Lazy<'_, Words>,
    count: usize,
    index: IndexType,
) -> Result<DynBuffer> {
    let capacity = keys.capacity()?;
    let cores = stream.device().info().compute_units as usize;
    let most_pieces = capacity / PIECE_LEN.max(count * KEYS_PER_WANTED);
    let pieces = most_pieces.min(cores).max(1);
    let piece_len = capacity.div_ceil(pieces);

    // A candidate is its key and its position.
    let word = Type::of::<u64>();
    let row = RowType {
        key: word,
        value: word,
    };
    let config = Config {
        row,
        low_word: 0,
        is_trusted: true,
    };
    let mut candidates = Spare::new(stream, row, 2 * count * pieces)?;
    let mut spare = Spare::new(stream, row, 2 * count * pieces)?;
    let mut kept_keys = stream.zeros::<u64>(count * pieces)?;
    let mut kept_positions = stream.zeros::<u64>(count * pieces)?;
    let mut kept_len = stream.zeros::<u64>(1)?;
    let arguments = (
        keys,
        (piece_len, count),
        &mut candidates.columns(),
        &mut spare.columns(),
        &mut kept_keys,
        &mut kept_positions,
        &mut kept_len,
    );
    keep_least::launch(stream, LaunchConfig::grid(pieces), config, arguments)?;

    if pieces > 1 {
        let mut keys = DynLimited::whole(DynViewMut::of(kept_keys.view_mut()));
        keys.length.limit(kept_len.view());
        let values = DynLimited::whole(DynViewMut::of(kept_positions.view_mut()));
        let order = DynOrder::ascending(word).key()?;
        super::sort(stream, &mut Table::new(keys, Some(values)), &order)?;
    }
    let first = kept_positions.slice(..count)?.cast();
    each::to_buffer(stream, index.ty, first.map(index.conversion()))
}

/// Each group writes the `count` least keys of its piece in order, with their positions. Only the
/// last piece that has any keys can have fewer, so there are no gaps among the first `kept_len`.
#[kernel(types = config.row.types(), group = 1)]
fn keep_least(
    #[host] config: Config,
    keys: Reader<Words>,
    sizes: (usize, usize),
    mut candidates: Rows<'_, Key, Value>,
    spare: Rows<'_, Key, Value>,
    kept_keys: &mut [u64],
    kept_positions: &mut [u64],
    kept_len: &mut [u64],
) {
    let (piece_len, count) = sizes;
    let mut sorter = LaneSorter::new(config, candidates, spare);
    let start = keys.len().min(group_id() * piece_len);
    let end = keys.len().min(start + piece_len);
    let first = group_id() * 2 * count;

    let mut len = 0usize;
    let mut bound = 0u64;
    let mut admits_all = true;
    let mut position = start;
    while position < end {
        while position < end {
            let key = config.part(keys[position]);
            position += 1;
            if (key < bound) | admits_all {
                let row = (key.retyped(), (position as u64 - 1).retyped());
                candidates.set(first + len, row);
                len += 1;
                if len == 2 * count {
                    break;
                }
            }
        }
        sorter.sort(first, first + len, first, &|key| key.retyped());
        len = len.min(count);
        // A later key that equals the last one kept comes after it.
        bound = candidates.key(first + len.max(1) - 1).retyped::<u64>();
        admits_all = false;
    }

    let before = group_id() * count;
    for number in 0..len {
        let (key, position) = candidates.row(first + number);
        kept_keys[before + number] = key.retyped();
        kept_positions[before + number] = position.retyped();
    }
    if start < end && end == keys.len() {
        kept_len[0] = (before + len) as u64;
    }
}
