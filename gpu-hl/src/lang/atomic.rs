//! Indivisible accesses, and the order between lanes that are not waiting for each other.

use half::{bf16, f16};

use super::expansion::{eq, err, ok};
use super::val::reinterpret;
use super::{Data, Integer, Ordering, Real, Scope, Val, code, is_integer, select, trace};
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

/// These work on an item of a `&mut` buffer or of shared memory, as in
/// `counts[bin].fetch_add(1, Ordering::Relaxed)`, and give what was there before.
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

    /// As [`compare_and_swap`](Self::compare_and_swap), with `Ok` if it wrote. Both outcomes have
    /// both orderings.
    #[track_caller]
    pub fn compare_exchange(
        &mut self,
        current: Self,
        new: Self,
        success: Ordering,
        failure: Ordering,
    ) -> Val<Result<T, T>> {
        let found = self.compare_and_swap(current, new, both(success, failure));
        select(found.has_bits_of(current), ok(found), err(found))
    }

    /// The same as [`compare_exchange`](Self::compare_exchange), which never fails without cause.
    #[track_caller]
    pub fn compare_exchange_weak(
        &mut self,
        current: Self,
        new: Self,
        success: Ordering,
        failure: Ordering,
    ) -> Val<Result<T, T>> {
        self.compare_exchange(current, new, success, failure)
    }

    /// Writes what `function` makes of it, with `Ok`, unless that is `None`. `function` runs again
    /// if another lane wrote first.
    #[track_caller]
    pub fn fetch_update(
        &mut self,
        success: Ordering,
        failure: Ordering,
        mut function: impl FnMut(Self) -> Val<Option<T>>,
    ) -> Val<Result<T, T>> {
        let first = self.load(failure);
        let ordering = both(success, failure);
        code! {
            let mut seen = first;
            loop {
                let Some(new) = function(seen) else { break Err(seen) };
                let found = self.compare_and_swap(seen, new, ordering);
                if found.has_bits_of(seen) {
                    break Ok(seen);
                }
                seen = found;
            }
        }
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
        if is_integer::<T>() {
            self.atomic(AtomicOp::Sub, [value], ordering)
        } else {
            self.fetch_add(-value, ordering)
        }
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

    /// Applies `op`. Where devices lack that, a loop of compare-and-swap applies `combine`, which
    /// means the same.
    #[track_caller]
    fn update(
        mut self,
        op: AtomicOp,
        value: Self,
        ordering: Ordering,
        combine: fn(Self, Self) -> Self,
    ) -> Self {
        let is_float_extreme = !is_integer::<T>() && matches!(op, AtomicOp::Min | AtomicOp::Max);
        if !Self::IS_NARROW && !is_float_extreme {
            return self.atomic(op, [value], ordering);
        }
        let value = value.get();
        // Most candidates for an extreme change nothing, and then need no write unless it orders
        // other accesses.
        let must_write = Val::from(ordering != Ordering::Relaxed);
        let result = self.fetch_update(ordering, Ordering::Relaxed, |old| {
            let new = combine(old, value);
            (must_write | !new.has_bits_of(old)).then_some(new)
        });
        result.unwrap_or_else(|old| old)
    }

    fn has_bits_of(self, other: Self) -> Val<bool> {
        fn same<Bits: Data>(sides: [trace::Node; 2]) -> Val<bool> {
            let [left, right] =
                sides.map(|side| Val::<Bits>::from_node(reinterpret(side, Bits::SHAPE)));
            eq(left, right)
        }
        let sides = [self.node(), other.node()];
        if size_of::<T>() == 8 {
            same::<u64>(sides)
        } else {
            same::<u32>(sides)
        }
    }

    #[track_caller]
    fn atomic<const N: usize>(self, op: AtomicOp, operands: [Self; N], ordering: Ordering) -> Self {
        let place = self.node();
        let operands = operands.map(Val::node);
        Self::from_node(trace::here(|trace| {
            trace.atomic(place, op, &operands, ordering)
        }))
    }
}

/// The weakest ordering that promises all that the two do.
fn both(first: Ordering, second: Ordering) -> Ordering {
    match (first, second) {
        (Ordering::Relaxed, other) | (other, Ordering::Relaxed) => other,
        _ if first == second => first,
        _ => Ordering::AcqRel,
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
/// [`Scope::Device`] needs [`Feature::DeviceFences`](crate::Feature::DeviceFences), and so does an
/// atomic in a buffer with any ordering but `Relaxed`.
#[track_caller]
pub fn fence(scope: Scope) {
    trace::here(|trace| trace.builder.fence(scope));
}

/// Lets other lanes run for up to twice `nanoseconds`, on NVIDIA's GPUs. Elsewhere it takes no
/// time.
pub fn sleep(nanoseconds: Val<u32>) {
    trace::with(|trace| {
        let nanoseconds = trace.value(nanoseconds.node());
        trace.builder.sleep(nanoseconds);
    });
}
