//! Indivisible accesses, and the order between lanes that are not waiting for each other.

use half::{bf16, f16};

use super::expansion::eq;
use super::val::reinterpret;
use super::{Data, Integer, Ordering, Real, Scope, Val, code, is_integer, trace};
use crate::ir::AtomicOp;

/// An integer of 32 or 64 bits, or any float.
#[diagnostic::on_unimplemented(
    message = "there are no atomics of `{Self}`, only of floats and of 32- and 64-bit integers"
)]
pub trait Atomic: Real {}

macro_rules! atomic {
    ($($rust:ty)*) => { $(impl Atomic for $rust {})* };
}
atomic!(i32 u32 i64 u64 isize usize f16 bf16 f32 f64);

/// These work on an item of a `&mut` buffer or of shared memory, as in `counts[bin].fetch_add(1, Ordering::Relaxed)`, and
/// give what was there before.
impl<T: Atomic> Val<T> {
    /// Whether devices have no atomic of this size but compare-and-swap.
    const IS_NARROW: bool = size_of::<T>() < 4;

    /// Reads it.
    #[track_caller]
    pub fn load(&self, ordering: Ordering) -> Self {
        if Self::IS_NARROW {
            return self.atomic(AtomicOp::CompareExchange, [Self::zeroed(); 2], ordering);
        }
        self.atomic(AtomicOp::Load, [], ordering)
    }

    /// Writes it.
    #[track_caller]
    pub fn store(&mut self, value: Self, ordering: Ordering) {
        self.update(AtomicOp::Store, value, ordering, |_, value| value);
    }

    /// Writes `new` if it has the bits of `current`.
    #[track_caller]
    pub fn compare_and_swap(&mut self, current: Self, new: Self, ordering: Ordering) -> Self {
        self.atomic(AtomicOp::CompareExchange, [current, new], ordering)
    }

    /// Writes it.
    #[track_caller]
    pub fn swap(&mut self, value: Self, ordering: Ordering) -> Self {
        self.update(AtomicOp::Exchange, value, ordering, |_, value| value)
    }

    /// Adds to it.
    #[track_caller]
    pub fn fetch_add(&mut self, value: Self, ordering: Ordering) -> Self {
        self.update(AtomicOp::Add, value, ordering, |old, value| old + value)
    }

    /// Subtracts from it.
    #[track_caller]
    pub fn fetch_sub(&mut self, value: Self, ordering: Ordering) -> Self {
        if is_integer::<T>() { self.atomic(AtomicOp::Sub, [value], ordering) } else { self.fetch_add(-value, ordering) }
    }

    /// Keeps the lesser, as [`min`](Self::min) chooses it.
    #[track_caller]
    pub fn fetch_min(&mut self, value: Self, ordering: Ordering) -> Self {
        self.update(AtomicOp::Min, value, ordering, Self::min)
    }

    /// Keeps the greater, as [`max`](Self::max) chooses it.
    #[track_caller]
    pub fn fetch_max(&mut self, value: Self, ordering: Ordering) -> Self {
        self.update(AtomicOp::Max, value, ordering, Self::max)
    }

    /// Applies `op`. Where devices lack that, a loop of compare-and-swap applies `combine`, which means the same.
    #[track_caller]
    fn update(mut self, op: AtomicOp, value: Self, ordering: Ordering, combine: fn(Self, Self) -> Self) -> Self {
        let is_float_extreme = !is_integer::<T>() && matches!(op, AtomicOp::Min | AtomicOp::Max);
        if !Self::IS_NARROW && !is_float_extreme {
            return self.atomic(op, [value], ordering);
        }
        let value = value.get();
        let first = self.load(Ordering::Relaxed);
        // Most candidates for an extreme change nothing, and then need no write unless it orders other accesses.
        let may_skip = ordering == Ordering::Relaxed;
        code! {
            let mut seen = first;
            loop {
                let new = combine(seen, value);
                if may_skip && new.has_bits_of(seen) {
                    break seen;
                }
                let found = self.compare_and_swap(seen, new, ordering);
                if found.has_bits_of(seen) {
                    break seen;
                }
                seen = found;
            }
        }
    }

    fn has_bits_of(self, other: Self) -> Val<bool> {
        fn same<Bits: Data>(sides: [trace::Node; 2]) -> Val<bool> {
            let [left, right] = sides.map(|side| Val::<Bits>::from_node(reinterpret(side, Bits::SHAPE)));
            eq(left, right)
        }
        let sides = [self.node(), other.node()];
        if size_of::<T>() == 8 { same::<u64>(sides) } else { same::<u32>(sides) }
    }

    #[track_caller]
    fn atomic<const N: usize>(self, op: AtomicOp, operands: [Self; N], ordering: Ordering) -> Self {
        let (place, operands) = (self.node(), operands.map(Val::node));
        Self::from_node(trace::here(|trace| trace.atomic(place, op, &operands, ordering)))
    }
}

macro_rules! bitwise {
    ($($(#[$doc:meta])* $method:ident $op:ident)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&mut self, value: Self, ordering: Ordering) -> Self {
            self.atomic(AtomicOp::$op, [value], ordering)
        }
    )*};
}

impl<T: Atomic + Integer> Val<T> {
    bitwise! {
        /// Keeps the bits that both have.
        fetch_and And
        /// Keeps the bits that either has.
        fetch_or Or
        /// Keeps the bits that only one has.
        fetch_xor Xor
    }
}

/// Keeps this lane's earlier accesses before its later ones, for the lanes in `scope`.
///
/// [`Scope::Device`] needs [`Feature::DeviceFences`](crate::Feature::DeviceFences), and so does an atomic in a buffer with
/// any ordering but `Relaxed`.
#[track_caller]
pub fn fence(scope: Scope) {
    trace::here(|trace| trace.builder.fence(scope));
}

/// Lets other lanes run for up to twice `nanoseconds`, on NVIDIA's GPUs. Elsewhere it takes no time.
pub fn sleep(nanoseconds: Val<u32>) {
    trace::with(|trace| {
        let nanoseconds = trace.value(nanoseconds.node());
        trace.builder.sleep(nanoseconds);
    });
}
