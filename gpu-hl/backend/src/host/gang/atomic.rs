//! Atomic operations, one lane after another.

use std::sync::atomic::{self, AtomicU16, AtomicU32, AtomicU64};

use super::Gang;
use super::access::view;
use super::parts::Parts;
use crate::host::code::{Address, Reg};
use crate::host::launch::OwnedLaunch;
use crate::host::layout::Place;
use crate::host::memory::Allocation;
use crate::host::word::Slot;
use crate::ir::{AtomicOp, Ordering, Scalar};

impl Gang {
    pub(super) fn atomic(
        &mut self,
        launch: &OwnedLaunch,
        shared: &Allocation,
        address: Address,
        how: (AtomicOp, Ordering),
        (index, operands): (Reg, &[Reg]),
        result: Reg,
    ) {
        assert!(
            !matches!(
                address.place,
                Place::Buffer {
                    writable: false,
                    ..
                } | Place::Constant { .. }
            ),
            "a read-only array is written"
        );
        let positions = self.positions(address, index);
        let view = view(launch, shared, &self.private, self.capacity, address.place);
        macro_rules! each_lane {
            ($apply:expr) => {{
                let (results, sources) = self.registers.write(result);
                let operands = [0, 1].map(|n| operands.get(n).map(|&operand| sources.get(operand)));
                positions.for_each(&self.active, sources, |lane, at| {
                    let operands = operands.map(|operand| operand.map_or(0, |values| values[lane]));
                    results[lane] = $apply(at, operands);
                });
            }};
        }
        macro_rules! each_part {
            ($whole:ty, $part:ty, $atomic:ty) => {{
                // SAFETY: only this launch touches the buffer, and always through atomics of its
                // scalar's size.
                let parts = unsafe { Parts::<$whole, $part>::new(view) };
                each_lane!(|at, operands| {
                    let mut result = 0;
                    parts.update(at, order_for(how.1), |old| {
                        let copy = <$atomic>::new(old);
                        result = copy.apply(how, address.scalar, operands);
                        copy.into_inner()
                    });
                    result
                })
            }};
        }
        if address.is_partial() {
            match (address.array_scalar.size(), address.scalar.size()) {
                (4, _) => each_part!(u32, u16, AtomicU16),
                (_, 2) => each_part!(u64, u16, AtomicU16),
                _ => each_part!(u64, u32, AtomicU32),
            }
        } else if address.scalar.size() == 2 {
            // SAFETY: a writable buffer is only touched by this launch, through atomics of its
            // scalar's size, and a shared array only by this thread.
            let slots = unsafe { view.slots::<AtomicU16>() };
            each_lane!(|at: usize, operands| slots[at].apply(how, address.scalar, operands))
        } else if address.scalar.size() == 4 {
            // SAFETY: as above.
            let slots = unsafe { view.slots::<AtomicU32>() };
            each_lane!(|at: usize, operands| slots[at].apply(how, address.scalar, operands))
        } else {
            // SAFETY: as above.
            let slots = unsafe { view.slots::<AtomicU64>() };
            each_lane!(|at: usize, operands| slots[at].apply(how, address.scalar, operands))
        }
    }
}

/// The strongest ordering suits every operation, and serves for the weaker ones.
fn order_for(ordering: Ordering) -> atomic::Ordering {
    if ordering == Ordering::Relaxed {
        atomic::Ordering::Relaxed
    } else {
        atomic::Ordering::SeqCst
    }
}

trait Atomic: Slot {
    fn apply(
        &self,
        how: (AtomicOp, Ordering),
        scalar: Scalar,
        operands: [Self::Word; 2],
    ) -> Self::Word;
}

macro_rules! atomics {
    ($($atomic:ty: $signed:ty, $float:ty;)*) => {$(
        impl Atomic for $atomic {
            fn apply(&self, how: (AtomicOp, Ordering), scalar: Scalar, [x, y]: [Self::Word; 2]) -> Self::Word {
                let (op, ordering) = how;
                let order = order_for(ordering);
                let update = |new: fn(Self::Word, Self::Word) -> Self::Word| {
                    self.fetch_update(order, order, |old| Some(new(old, x))).unwrap_or_else(|old| old)
                };
                match op {
                    AtomicOp::Load => self.load(order),
                    AtomicOp::Store => {
                        self.store(x, order);
                        0
                    }
                    AtomicOp::Exchange => self.swap(x, order),
                    AtomicOp::CompareExchange => self.compare_exchange(x, y, order, order).unwrap_or_else(|old| old),
                    AtomicOp::Add if scalar.is_float() => {
                        update(|old, x| (<$float>::from_bits(old) + <$float>::from_bits(x)).to_bits())
                    }
                    AtomicOp::Add => self.fetch_add(x, order),
                    AtomicOp::Sub => self.fetch_sub(x, order),
                    AtomicOp::Min if scalar.is_signed() => update(|old, x| (old as $signed).min(x as $signed) as _),
                    AtomicOp::Max if scalar.is_signed() => update(|old, x| (old as $signed).max(x as $signed) as _),
                    AtomicOp::Min => self.fetch_min(x, order),
                    AtomicOp::Max => self.fetch_max(x, order),
                    AtomicOp::And => self.fetch_and(x, order),
                    AtomicOp::Or => self.fetch_or(x, order),
                    AtomicOp::Xor => self.fetch_xor(x, order),
                    _ => unreachable!("the host lacks {op:?}"),
                }
            }
        }
    )*};
}
atomics! {
    AtomicU16: i16, half::f16;
    AtomicU32: i32, f32;
    AtomicU64: i64, f64;
}
