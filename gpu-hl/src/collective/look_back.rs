//! Prefixes between groups in one pass, after Merrill and Garland, "Single-pass Parallel Prefix
//! Scan with Decoupled Look-back".

use std::marker::PhantomData;

use crate::lang::Ordering::{Acquire, Relaxed, Release};
use crate::lang::dynamic::Combined;
use crate::lang::{
    self, Data, Items, Slice, Val, broadcast, device, local_index, packed_size, select, sleep,
    subgroup,
};

/// A tile's status until it has published anything.
const EMPTY: u32 = 0;
/// It has published the total of its own items.
const OWN: u32 = 1;
/// It has published the total of all items up to its end.
const WHOLE: u32 = 2;

/// A word's status is its highest byte.
const STATUS_SHIFT: u32 = 56;
/// The words before the first tile's. The ticket counter has a cache line to itself.
const HEADER: usize = 16;

/// How a [`LookBack`] waits, and what it promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct LookBackOptions {
    first_delay: u32,
    poll_delay: u32,
    repeatable: bool,
    orders_memory: bool,
}

impl Default for LookBackOptions {
    fn default() -> Self {
        Self {
            first_delay: 0,
            poll_delay: 128,
            repeatable: false,
            orders_memory: false,
        }
    }
}

impl LookBackOptions {
    /// Sets the time from publishing a tile's total to the first look at the others'.
    pub const fn first_delay(self, nanoseconds: u32) -> Self {
        Self {
            first_delay: nanoseconds,
            ..self
        }
    }

    /// Sets the time between two looks at tiles that are not ready.
    pub const fn poll_delay(self, nanoseconds: u32) -> Self {
        Self {
            poll_delay: nanoseconds,
            ..self
        }
    }

    /// Combines the totals strictly from left to right, so that floats give the same bits however
    /// groups are scheduled.
    pub const fn repeatable(self, repeatable: bool) -> Self {
        Self { repeatable, ..self }
    }

    /// Orders other memory too: what the groups of earlier tiles did before their last barrier
    /// happens before what follows this group's next. Compacting in place needs that.
    pub const fn orders_memory(self, orders_memory: bool) -> Self {
        Self {
            orders_memory,
            ..self
        }
    }
}

/// Gives each tile the total of all tiles before it, within one launch.
///
/// A group takes a [`ticket`](Self::ticket) to learn which tile is its own, and asks for the
/// [`prefix`](Self::prefix) from the closure of
/// [`inclusive_scan_with`](super::group::inclusive_scan_with). Every tile must do so once, or later
/// ones hang.
#[derive(Clone, Copy, Debug)]
pub struct LookBack<T> {
    state: Slice<u64>,
    options: LookBackOptions,
    total: PhantomData<T>,
}

impl<T: Data> LookBack<T> {
    /// The length of the state for so many tiles.
    pub fn state_len(tiles: usize) -> usize {
        look_back_state_len(packed_size::<T>(), tiles)
    }

    /// `state` has [`state_len`](Self::state_len) words, and is zeros when the launch starts.
    ///
    /// A device without [`Feature::ForwardProgress`](crate::Feature::ForwardProgress) refuses the
    /// kernel.
    pub fn new(state: &mut Slice<u64>, options: LookBackOptions) -> Self {
        if !lang::target().forward_progress {
            lang::unsupported("`Feature::ForwardProgress`, which look-back needs");
        }
        Self {
            state: *state,
            options,
            total: PhantomData,
        }
    }

    /// The next tile's number, from 0. The whole group calls it: it is a barrier, and barriers may
    /// depend on its result.
    ///
    /// Tiles are given out in the order of these calls, so a group waits only for groups that are
    /// running.
    #[device]
    pub fn ticket(self) -> usize {
        self.ticket_after(|| {})
    }

    /// As [`ticket`](Self::ticket), and does `work` while the number is on its way. The barrier
    /// follows that.
    #[device]
    pub fn ticket_after(self, work: impl FnOnce()) -> usize {
        let mut state = self.state;
        let ticket = if local_index() == 0 {
            state[0].fetch_add(1, Relaxed) as u32
        } else {
            0
        };
        work();
        broadcast(ticket) as usize
    }

    /// Publishes the `total` of the tile number `tile`, and returns that of all before it, and
    /// whether there are any.
    ///
    /// One whole subgroup calls it, and all its lanes give and get the same. The first tile gets
    /// zeros.
    #[device]
    #[track_caller]
    pub fn prefix(self, tile: usize, total: T, op: impl Fn(T, T) -> T) -> (T, bool) {
        self.announce(tile, total);
        if self.options.first_delay > 0 && tile > 0 {
            sleep(self.options.first_delay);
        }
        self.resolve(tile, total, &op)
    }

    /// As [`prefix`](Self::prefix), with `start` before the first tile.
    #[device]
    #[track_caller]
    pub fn prefix_from(self, tile: usize, total: T, start: T, op: impl Fn(T, T) -> T) -> T {
        let total = if tile == 0 { op(start, total) } else { total };
        select(tile == 0, start, self.prefix(tile, total, &op).0)
    }

    /// The first half of [`prefix`](Self::prefix), which never waits. A group that has other work
    /// to do before it calls [`resolve`](Self::resolve), such as loading its next tile, seldom
    /// waits there either.
    #[track_caller]
    pub fn announce(self, tile: Val<usize>, total: Val<T>) {
        let _binding = Combined::also_bind(T::SHAPE);
        self.erased().announce_erased(tile, total.retyped());
    }

    /// The second half of [`prefix`](Self::prefix), for the same subgroup and the same `total`.
    #[track_caller]
    pub fn resolve(
        self,
        tile: Val<usize>,
        total: Val<T>,
        op: impl Fn(Val<T>, Val<T>) -> Val<T>,
    ) -> Val<(T, bool)> {
        let _binding = Combined::also_bind(T::SHAPE);
        let op = |x: Val<Combined>, y: Val<Combined>| op(x.retyped(), y.retyped()).retyped();
        self.erased()
            .resolve_erased(tile, total.retyped(), &op)
            .retyped()
    }

    fn erased(self) -> LookBack<Combined> {
        LookBack {
            state: self.state,
            options: self.options,
            total: PhantomData,
        }
    }
}

/// The algorithm, which Rust compiles once for all types.
impl LookBack<Combined> {
    #[device]
    #[track_caller]
    fn announce_erased(self, tile: usize, total: Combined) {
        assert!(
            tile < self.room(),
            "the state of a look-back is too short for this tile"
        );
        if tile < self.room() {
            self.gather_subgroup();
            // SAFETY: the tile's slot lies within the state.
            unsafe { self.unchecked() }.publish(tile as u32, select(tile == 0, WHOLE, OWN), total);
        }
    }

    #[device]
    #[track_caller]
    fn resolve_erased(
        self,
        tile: usize,
        total: Combined,
        op: &dyn Fn(Combined, Combined) -> Combined,
    ) -> (Combined, bool) {
        let mut prefix = Val::<Combined>::zeroed();
        // A tile that has no room was reported when it was announced, and does not wait.
        if (tile > 0) & (tile < self.room()) {
            // SAFETY: only the slots of this tile and of earlier ones are used, and they lie within
            // the state.
            let board = unsafe { self.unchecked() };
            let tile = tile as u32;
            prefix = if self.options.repeatable {
                board.left_to_right(tile, op)
            } else {
                board.by_windows(tile, op)
            };
            board.gather_subgroup();
            board.publish(tile, WHOLE, op(prefix, total));
        }
        (prefix, tile > 0)
    }

    /// The number of tiles that the state has slots for.
    #[device]
    fn room(self) -> usize {
        ((self.state.len().max(HEADER) - HEADER) / Self::slot_len()).min(u32::MAX as usize)
    }

    /// # Safety
    /// Only the slots of tiles that it has [`room`](Self::room) for are used.
    unsafe fn unchecked(self) -> Self {
        Self {
            // SAFETY: the caller promises it.
            state: unsafe { self.state.unchecked() },
            ..self
        }
    }

    /// Makes what each lane has done or acquired the first lane's to release.
    fn gather_subgroup(self) {
        if self.options.orders_memory {
            subgroup().barrier();
        }
    }

    /// Goes back a window at a time, and combines each as a tree.
    #[device]
    fn by_windows(self, tile: u32, op: &dyn Fn(Combined, Combined) -> Combined) -> Combined {
        let part = subgroup();
        let lane = part.lane() as u32;
        let width = part.width() as u32;
        let mut end = tile;
        let mut prefix = Val::<Combined>::zeroed();
        loop {
            let (mut sum, nearest) = self.window(tile, end);
            let farthest = nearest.min(width - 1);
            let mut distance = 1;
            #[unroll]
            while distance < width {
                let earlier = part.shuffle_down(sum, distance);
                if lane + distance <= farthest {
                    sum = op(earlier, sum);
                }
                distance *= 2;
            }
            if lane == 0 {
                prefix = if end == tile { sum } else { op(sum, prefix) };
            }
            if nearest < width {
                break part.broadcast(prefix);
            }
            end -= width;
        }
    }

    /// Goes back to a whole total, and then forward a tile at a time. So all whole totals are those
    /// of one serial scan.
    #[device]
    fn left_to_right(self, tile: u32, op: &dyn Fn(Combined, Combined) -> Combined) -> Combined {
        let part = subgroup();
        let width = part.width() as u32;
        let mut end = tile;
        let mut prefix = Val::<Combined>::zeroed();
        let mut has_begun = false;
        loop {
            let (total, nearest) = self.window(tile, end);
            if nearest < width {
                (prefix, has_begun) = (part.shuffle(total, nearest), true);
            }
            if !has_begun {
                end -= width;
                continue;
            }
            for lane in (0..nearest.min(width)).rev() {
                prefix = op(prefix, part.shuffle(total, lane));
            }
            if end == tile {
                break prefix;
            }
            end += width;
        }
    }

    /// Each lane reads a tile before `tile`, from the one before `end` backwards. Returns its
    /// total, and the first lane whose total is whole, or 64. Only the lanes up to that one are
    /// waited for.
    #[device]
    fn window(self, tile: u32, end: u32) -> (Combined, u32) {
        let part = subgroup();
        let lane = part.lane() as u32;
        // The first tile's total is whole, so the lanes that read it again do not count.
        let earlier = end.min(tile).max(lane + 1) - (lane + 1);
        loop {
            let (status, total) = self.read(earlier);
            let nearest = part.ballot(status == WHOLE).trailing_zeros();
            if !part.any((status == EMPTY) & (lane < nearest)) {
                break (total, nearest);
            }
            sleep(self.options.poll_delay);
        }
    }

    #[device]
    fn publish(self, tile: u32, status: u32, total: Combined) {
        let mut state = self.state;
        let slot = HEADER + tile as usize * Self::slot_len();
        let tag = (status as u64) << STATUS_SHIFT;
        let ordering = host!(if self.options.orders_memory {
            Release
        } else {
            Relaxed
        });
        if subgroup().lane() == 0 {
            #[specialize]
            match Self::packing() {
                Packing::OneWord => {
                    state[slot].store(u64::from_words(&total.to_words::<u64>()) | tag, ordering)
                }
                Packing::TaggedWords => {
                    #[unroll]
                    for (i, word) in total.to_words::<u32>().iter().enumerate() {
                        state[slot + i].store(*word as u64 | tag, ordering);
                    }
                }
                Packing::Apart => {
                    let words = total.to_words::<u64>();
                    let first = slot + 1 + (status - OWN) as usize * words.len();
                    #[unroll]
                    for i in 0..words.len() {
                        state[first + i].store(words[i], Relaxed);
                    }
                    state[slot].store(tag, Release);
                }
            }
        }
    }

    /// A tile's status, and the total that goes with it.
    #[device]
    fn read(self, tile: u32) -> (u32, Combined) {
        let slot = HEADER + tile as usize * Self::slot_len();
        let ordering = host!(if self.options.orders_memory {
            Acquire
        } else {
            Relaxed
        });
        let status_of = |word: u64| (word >> STATUS_SHIFT) as u32;
        #[specialize]
        match Self::packing() {
            Packing::OneWord => {
                let word = self.state[slot].load(ordering);
                (status_of(word), Val::<Combined>::from_words(&[word]))
            }
            Packing::TaggedWords => {
                let words =
                    Items::from_fn(Self::slot_len(), |i| self.state[slot + i].load(ordering));
                // Each status is published once, so words that agree on it belong together.
                let mut status = WHOLE | OWN;
                #[unroll]
                for &word in words.iter() {
                    status &= status_of(word);
                }
                (
                    status,
                    Val::<Combined>::from_words(&Items::from_fn(words.len(), |i| words[i] as u32)),
                )
            }
            Packing::Apart => {
                let status = status_of(self.state[slot].load(Acquire));
                let len = Self::slot_len() / 2;
                let first = slot + 1 + (status == WHOLE) as usize * len;
                (
                    status,
                    Val::<Combined>::from_words(&Items::from_fn(len, |i| {
                        self.state[first + i].load(Relaxed)
                    })),
                )
            }
        }
    }

    fn packing() -> Packing {
        Packing::of(packed_size::<Combined>())
    }

    fn slot_len() -> usize {
        slot_len(packed_size::<Combined>())
    }
}

/// As [`LookBack::state_len`], for totals of so many `bytes`.
pub(crate) fn look_back_state_len(bytes: usize, tiles: usize) -> usize {
    tiles.saturating_mul(slot_len(bytes)).saturating_add(HEADER)
}

/// The number of words for each tile, whose total has so many `bytes`.
fn slot_len(bytes: usize) -> usize {
    match Packing::of(bytes) {
        Packing::OneWord => 1,
        Packing::TaggedWords => bytes.div_ceil(4),
        Packing::Apart => 1 + 2 * bytes.div_ceil(8),
    }
}

/// How a tile's total lies in the state.
enum Packing {
    /// Below the status, in one word.
    OneWord,
    /// Four bytes to a word, each with the status, so that it needs no fence.
    TaggedWords,
    /// After a status that is released and acquired, with room for both totals.
    Apart,
}

impl Packing {
    fn of(bytes: usize) -> Self {
        match bytes {
            0..8 => Self::OneWord,
            8..=16 => Self::TaggedWords,
            _ => Self::Apart,
        }
    }
}
