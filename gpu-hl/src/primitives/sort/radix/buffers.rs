//! The two buffers that a radix sort's passes move the rows between.

use super::super::policy::TEAM;
use super::RadixConfig;
use super::pieces::RowRange;
use crate::collective::Rows;
use crate::lang::Val;
use crate::lang::dynamic::{Key, Value};
use crate::prelude::*;

/// The rows that a lane reads before it writes any, when it only copies them.
const COPIED_AT_ONCE: usize = 8;

/// The input and the output of a pass.
///
/// Which is which is known only on the device, so the code that uses one is built for both.
#[derive(Data)]
pub(super) struct Buffers<'a> {
    #[host]
    pub config: RadixConfig,
    /// The caller's rows.
    pub home: Rows<'a, Key, Value>,
    pub spare: Rows<'a, Key, Value>,
    pub reads_from_spare: bool,
}

impl RadixConfig {
    /// The rows of the tile at the start of `range`. Only a segment's last tile is not full.
    #[device]
    pub(super) fn tile_len(self, range: RowRange) -> u32 {
        (range.end - range.start).min(self.policy.tile()) as u32
    }

    /// Where this lane's item number `item` lies in a tile. Each team has a stretch of the tile,
    /// and its lanes take turns within that.
    #[device]
    pub(super) fn slot(self, item: usize) -> u32 {
        let ranking = self.ranking();
        ((ranking.team() * self.policy.items + item) * TEAM + ranking.team_lane()) as u32
    }
}

#[device(only)]
impl Buffers<'_> {
    pub(super) fn with_input(&self, work: &mut dyn FnMut(Rows<'_, Key, Value>)) {
        if self.reads_from_spare {
            work(self.spare)
        } else {
            work(self.home)
        }
    }

    pub(super) fn with_output(&self, work: &mut dyn FnMut(Rows<'_, Key, Value>)) {
        if !self.reads_from_spare {
            work(self.spare)
        } else {
            work(self.home)
        }
    }

    /// What `read` gives for `count` of this lane's items of `tile`, from its item number `first`.
    ///
    /// A tile that is not full is padded with its last row. With `has_fast_path`, a full tile gets
    /// code of its own, which is faster and takes longer to compile.
    pub(super) fn load<T: Data>(
        &self,
        tile: RowRange,
        has_fast_path: bool,
        (first, count): (usize, usize),
        read: &dyn Fn(Rows<'_, Key, Value>, usize) -> T,
    ) -> Items<T> {
        let config = self.config;
        let start = tile.start;
        let len = config.tile_len(tile);
        let full_len = config.policy.tile();
        let mut items = items![Val::<T>::zeroed(); count];
        self.with_input(&mut |rows| {
            if has_fast_path
                && len as usize == full_len
                && start < rows.len()
                && rows.len() - start >= full_len
            {
                // SAFETY: a slot is below the size of a tile, and a whole tile lies within the
                // rows.
                let rows = unsafe { rows.unchecked() };
                let own = start + config.slot(0) as usize;
                items = Items::from_fn(count, |i| read(rows, own + (first + i) * TEAM));
            } else if len > 0 && start < rows.len() {
                let last = (len as usize - 1).min(rows.len() - 1 - start) as u32;
                // SAFETY: `start + last` is within the rows.
                let rows = unsafe { rows.unchecked() };
                let position = |i: usize| start + config.slot(first + i).min(last) as usize;
                items = Items::from_fn(count, |i| read(rows, position(i)));
            }
        });
        items
    }

    /// Moves the rows of `range` from the input to the output as they are.
    pub(super) fn copy_range(&self, range: RowRange) {
        let group = self.config.policy.group;
        let at_once = self.config.policy.items.min(COPIED_AT_ONCE);
        let mut first = range.start + local_index();
        while first < range.end {
            let position = |item: usize| first + item * group;
            let exists = |item: usize| position(item) < range.end;
            let mut rows = items![Val::<(Key, Value)>::zeroed(); at_once];
            self.with_input(&mut |input| {
                rows = Items::from_fn(at_once, |item| input.row_if(exists(item), position(item)));
            });
            self.with_output(&mut |mut output| {
                #[unroll]
                for item in 0..at_once {
                    output.set_if(exists(item), position(item), rows[item]);
                }
            });
            first += at_once * group;
        }
    }
}
