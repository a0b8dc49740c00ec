//! Indivisible accesses, and the order between lanes that are not waiting for each other.

use super::{Integer, Ordering, Real, Scope, Val, trace};
use crate::ir::AtomicOp;

/// A number of 32 or 64 bits.
#[diagnostic::on_unimplemented(message = "there are no atomics of `{Self}`, only of 32- and 64-bit numbers")]
pub trait Atomic: Real {}

macro_rules! atomic {
    ($($rust:ty)*) => { $(impl Atomic for $rust {})* };
}
atomic!(i32 u32 i64 u64 isize usize f32 f64);

macro_rules! updates {
    ($($(#[$doc:meta])* $method:ident $op:ident)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&mut self, value: Self, ordering: Ordering) -> Self {
            self.atomic(AtomicOp::$op, [value], ordering)
        }
    )*};
}

/// These work on an item of a `&mut` buffer or of shared memory, as in `counts[bin].fetch_add(1, Ordering::Relaxed)`, and
/// give what was there before.
impl<T: Atomic> Val<T> {
    /// Reads it.
    #[track_caller]
    pub fn load(&self, ordering: Ordering) -> Self {
        self.atomic(AtomicOp::Load, [], ordering)
    }

    /// Writes it.
    #[track_caller]
    pub fn store(&mut self, value: Self, ordering: Ordering) {
        self.atomic(AtomicOp::Store, [value], ordering);
    }

    /// Writes `new` if it has the bits of `current`.
    #[doc(alias = "compare_exchange")]
    #[track_caller]
    pub fn compare_and_swap(&mut self, current: Self, new: Self, ordering: Ordering) -> Self {
        self.atomic(AtomicOp::CompareExchange, [current, new], ordering)
    }

    updates! {
        /// Writes it.
        swap Exchange
        /// Adds to it.
        fetch_add Add
    }

    #[track_caller]
    fn atomic<const N: usize>(self, op: AtomicOp, operands: [Self; N], ordering: Ordering) -> Self {
        let (place, operands) = (self.node(), operands.map(Val::node));
        Self::from_node(trace::here(|trace| trace.atomic(place, op, &operands, ordering)))
    }
}

impl<T: Atomic + Integer> Val<T> {
    updates! {
        /// Subtracts from it.
        fetch_sub Sub
        /// Keeps the lesser.
        fetch_min Min
        /// Keeps the greater.
        fetch_max Max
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
