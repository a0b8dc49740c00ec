//! Where the items that lanes hold lie in the whole.

use crate::lang::{
    self, Data, Slice, Subgroup, Val, device, group_lanes, local_index, packed_size, subgroup,
};

/// The items that a group holds together: how many a lane has, in what arrangement, and how many
/// are valid.
///
/// With four lanes in subgroups of two, and four items a lane, the lane that holds each position
/// is:
///
/// | Arrangement | Lanes |
/// |---|---|
/// | `blocked(4)` | `0000 1111 2222 3333` |
/// | `striped(4)` | `0123 0123 0123 0123` |
/// | `subgroup_striped(4)` | `0101 0101 2323 2323` |
/// | `subgroup_striped(4).in_chunks(2)` | `0011 0011 2233 2233` |
///
/// It exists only while the kernel is built, so a device function takes it as `#[host] tile: Tile`.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub(super) items: usize,
    /// How many of a lane's items lie side by side.
    pub(super) chunk: usize,
    /// Whether a row of chunks spans the group, and not a subgroup.
    pub(super) spans_group: bool,
    part: Option<Subgroup>,
    /// Nothing if all are.
    valid: Option<Val<usize>>,
}

/// A count that must be known when the kernel is built, and not be zero.
#[track_caller]
pub(super) fn known(count: Val<usize>, what: &str) -> usize {
    count.known().filter(|&count| count > 0).unwrap_or_else(|| {
        lang::refuse(format_args!(
            "{what} must be known when the kernel is built, and be at least 1"
        ));
        1
    })
}

/// The number of lanes in the group.
pub(super) fn known_lanes() -> usize {
    known(
        group_lanes(),
        "for a collective, the size of a group (`#[kernel(group = ..)]`)",
    )
}

/// The number of lanes in `part`.
pub(super) fn width(part: Subgroup) -> usize {
    known(part.width(), "a subgroup's width")
}

impl Tile {
    /// Each lane has `items` that lie side by side.
    #[track_caller]
    pub fn blocked(items: Val<usize>) -> Self {
        let items = known(items, "the number of items a lane");
        Self {
            items,
            chunk: items,
            spans_group: false,
            part: None,
            valid: None,
        }
    }

    /// The lanes of the group take turns, `items` times.
    #[track_caller]
    pub fn striped(items: Val<usize>) -> Self {
        Self {
            chunk: 1,
            spans_group: true,
            ..Self::blocked(items)
        }
    }

    /// Each subgroup has a stretch, in which its lanes take turns, `items` times.
    #[track_caller]
    pub fn subgroup_striped(items: Val<usize>) -> Self {
        Self {
            chunk: 1,
            ..Self::blocked(items)
        }
    }

    /// Subgroup-striped, in the widest chunks of `T`s that the device moves at once and that divide
    /// `items`.
    ///
    /// Its loads and stores are wide and coalesced, and it is scanned with no exchange.
    #[track_caller]
    pub fn vectorized<T: Data>(items: Val<usize>) -> Self {
        let tile = Self::blocked(items);
        let most = (lang::target().vector_bytes as usize / packed_size::<T>().max(1)).max(1);
        Self {
            chunk: 1 << most.ilog2().min(tile.items.trailing_zeros()),
            ..tile
        }
    }

    /// The same, with `len` items at each turn. That must divide the number of items a lane.
    #[track_caller]
    #[must_use]
    pub fn in_chunks(self, len: Val<usize>) -> Self {
        let chunk = known(len, "the length of a chunk");
        if !self.items.is_multiple_of(chunk) {
            lang::refuse(format_args!(
                "chunks of {chunk} do not divide {} items a lane",
                self.items
            ));
            return self;
        }
        Self { chunk, ..self }
    }

    /// The same, with only the first `count` positions valid; the rest is padding. All its lanes
    /// give the same count.
    ///
    /// A count beyond the tile's length means all. If that is known when the kernel is built, it
    /// costs nothing.
    #[must_use]
    pub fn valid(self, count: Val<usize>) -> Self {
        Self {
            valid: Some(count.get()),
            ..self
        }
    }

    /// The same, with all positions valid.
    #[must_use]
    pub fn whole(self) -> Self {
        Self {
            valid: None,
            ..self
        }
    }

    /// The same arrangement for `part` alone, so that each subgroup or part of one has a tile of
    /// its own.
    #[must_use]
    pub fn within(self, part: Subgroup) -> Self {
        Self {
            part: Some(part),
            spans_group: false,
            ..self
        }
    }

    /// The number of items that a lane holds.
    pub fn items(self) -> Val<usize> {
        self.items.into()
    }

    /// The number of positions, valid or not.
    pub fn size(self) -> Val<usize> {
        self.len().into()
    }

    /// The number of valid positions.
    pub fn count(self) -> Val<usize> {
        self.valid
            .map_or(self.size(), |valid| valid.min(self.size()))
    }

    /// The position of this lane's item number `item`.
    #[device]
    pub fn position(self, item: usize) -> usize {
        self.first_chunk() * self.chunk + self.offset(item)
    }

    /// Whether this lane's item number `item` is valid.
    #[device]
    pub fn has(self, item: usize) -> bool {
        self.has_offset(self.offset(item))
    }

    /// Whether the position is valid that lies `offset` after this lane's first.
    #[device]
    pub(super) fn has_offset(self, offset: usize) -> bool {
        // The difference is computed once, and the offset is mostly a constant.
        self.is_whole() || (offset as i32) < self.count() as i32 - self.position(0) as i32
    }

    /// How far a lane's item lies after its first.
    #[device]
    pub(super) fn offset(self, item: usize) -> usize {
        item / self.chunk * (self.row_lanes() * self.chunk) + item % self.chunk
    }

    /// The position of this lane's first chunk, counted in chunks.
    #[device]
    pub(super) fn first_chunk(self) -> usize {
        if self.part.is_some() || self.spans_group || self.rows() == 1 {
            self.lane()
        } else {
            subgroup().id() * (self.row_lanes() * self.rows()) + subgroup().lane()
        }
    }

    /// The share of this lane's subgroup, as a tile of its own.
    #[device]
    pub(super) fn share(self) -> Self {
        #[specialize]
        if self.part.is_some() {
            self
        } else if self.is_whole() {
            self.whole().within(subgroup())
        } else {
            let start = subgroup().id() * self.share_size();
            self.valid(self.count().max(start) - start)
                .within(subgroup())
        }
    }

    /// How far the first items of two subgroups lie apart.
    pub(super) fn share_size(self) -> usize {
        width(subgroup())
            * if self.spans_group {
                self.chunk
            } else {
                self.items
            }
    }

    /// The subgroup that holds all of it, if one does.
    pub(super) fn part(self) -> Option<Subgroup> {
        self.part
            .or_else(|| Some(subgroup()).filter(|&part| width(part) >= known_lanes()))
    }

    /// The subgroup, or the part of one, in which this lane exchanges items without memory.
    pub(super) fn own_subgroup(self) -> Subgroup {
        self.part().unwrap_or_else(subgroup)
    }

    /// The same positions as one chunk a lane, if they are that.
    pub(super) fn simplified(self) -> Self {
        if self.row_lanes() == 1 || self.rows() == 1 {
            Self {
                chunk: self.items,
                spans_group: false,
                ..self
            }
        } else {
            self
        }
    }

    /// The same, for an algorithm that needs each subgroup's items to lie side by side.
    #[track_caller]
    pub(super) fn in_order(self, items: &Slice<impl Data>) -> Self {
        self.expect(items);
        let tile = self
            .part()
            .map_or(self, |part| self.within(part))
            .simplified();
        if tile.spans_group {
            lang::refuse(
                "this needs a tile that is blocked or subgroup-striped, and not striped over the group",
            );
        }
        tile
    }

    /// Refuses the kernel unless `items` are as many as a lane holds.
    #[track_caller]
    pub(super) fn expect(self, items: &Slice<impl Data>) {
        if items.len().known() != Some(self.items) {
            lang::refuse(format_args!(
                "the tile has {} items a lane, and is given another number",
                self.items
            ));
        }
    }

    /// The length of a group's scratch memory, if a tile needs `len` items of it.
    pub(super) fn scratch_len(self, len: usize) -> Val<usize> {
        (len * known_lanes().div_ceil(self.lanes())).into()
    }

    /// This tile's `len` items of the group's `scratch`.
    #[track_caller]
    pub(super) fn region<T: Data>(self, scratch: &Slice<T>, len: usize) -> Slice<T> {
        self.require_scratch(scratch.len(), len);
        scratch.chunk(self.part.map_or(0.into(), Subgroup::id), len.into())
    }

    /// What all tiles of the group need of `scratch` together, if each needs as many items as it
    /// has.
    #[track_caller]
    pub(super) fn all_regions<T: Data>(self, scratch: &Slice<T>) -> Slice<T> {
        self.require_scratch(scratch.len(), self.len());
        scratch.chunk(Val::from(0usize), self.scratch_len(self.len()))
    }

    /// Refuses the kernel if a scratch memory that `has` so many items is too short for tiles that
    /// need `len` each.
    #[track_caller]
    fn require_scratch(self, has: Val<usize>, len: usize) {
        if let Some((has, needs)) = has.known().zip(self.scratch_len(len).known())
            && has < needs
        {
            lang::refuse(format_args!(
                "this needs {needs} items of scratch memory, and is given {has}"
            ));
        }
    }

    /// Another arrangement of the same lanes and valid positions.
    pub(super) fn arranged_as(self, other: Self) -> Self {
        let Self {
            items,
            chunk,
            spans_group,
            ..
        } = other;
        Self {
            items,
            chunk,
            spans_group: spans_group && self.part.is_none(),
            ..self
        }
    }

    /// Whether each lane holds the same positions of both.
    pub(super) fn is_arranged_as(self, other: Self) -> bool {
        let [x, y] = [self, other]
            .map(Self::simplified)
            .map(|tile| (tile.items, tile.chunk, tile.row_lanes()));
        x == y
    }

    /// Whether it is [`within`](Self::within) a subgroup.
    pub(super) fn is_within(self) -> bool {
        self.part.is_some()
    }

    /// The number of positions.
    pub(super) fn len(self) -> usize {
        self.items * self.lanes()
    }

    /// Waits for its lanes.
    pub(super) fn barrier(self) {
        self.part.map_or_else(lang::barrier, Subgroup::barrier);
    }

    pub(super) fn is_whole(self) -> bool {
        self.count().known() == Some(self.len())
    }

    pub(super) fn lanes(self) -> usize {
        self.part.map_or_else(known_lanes, width)
    }

    pub(super) fn lane(self) -> Val<usize> {
        self.part.map_or_else(local_index, Subgroup::lane)
    }

    /// The number of chunks a lane.
    pub(super) fn rows(self) -> usize {
        self.items / self.chunk
    }

    /// The number of lanes that take turns.
    pub(super) fn row_lanes(self) -> usize {
        if self.part.is_some() || self.spans_group || self.rows() == 1 {
            self.lanes()
        } else {
            width(subgroup())
        }
    }
}
