//! `std::cmp::Ordering` in a kernel, and the comparisons that give one.

use std::cmp::Ordering;

use super::data::Composite;
use super::expansion::{Bits, eq, ge, gt, le, lt, ne};
use super::trace::{Node, TypeShape};
use super::{AsValue, Data, Float, Integer, Real, Val, code, select};
use crate::ir::Constant;

/// What patterns see of an `Ordering`, under the names that `#[derive(Data)]` gives to any enum. It
/// is -1, 0 or 1.
#[derive(Clone, Copy, Debug)]
pub struct OrderingOnDevice(Val<i32>);

#[allow(non_snake_case)]
impl OrderingOnDevice {
    pub fn __is_Less(&self) -> Val<bool> {
        lt(self.0, 0.into())
    }

    pub fn __is_Equal(&self) -> Val<bool> {
        eq(self.0, 0.into())
    }

    pub fn __is_Greater(&self) -> Val<bool> {
        gt(self.0, 0.into())
    }
}

impl Composite for Ordering {}

impl Data for Ordering {
    type Parts = OrderingOnDevice;
    const SHAPE: TypeShape = i32::SHAPE;

    fn split(node: Node) -> OrderingOnDevice {
        OrderingOnDevice(Val::from_node(node))
    }

    fn join(parts: OrderingOnDevice) -> Node {
        parts.0.node()
    }

    fn scalars(&self, each: &mut dyn FnMut(Constant)) {
        (*self as i32).scalars(each);
    }

    fn sample(bits: Bits<'_>) -> Option<Self> {
        i32::sample(bits).map(|sign| sign.cmp(&0))
    }
}

macro_rules! tests {
    ($($method:ident $test:ident $sign:literal;)*) => {$(
        #[doc = concat!("Whether it stands for `", $sign, "`.")]
        pub fn $method(self) -> Val<bool> {
            $test(self.sign(), 0.into())
        }
    )*};
}

impl Val<Ordering> {
    tests! { is_lt lt "<"; is_le le "<="; is_eq eq "=="; is_ne ne "!="; is_ge ge ">="; is_gt gt ">"; }

    /// The opposite order.
    #[must_use]
    pub fn reverse(self) -> Self {
        Self::from_parts(OrderingOnDevice(-self.sign()))
    }

    /// This, or `other` if this is `Equal`.
    #[must_use]
    pub fn then(self, other: Self) -> Self {
        select(self.is_eq(), other, self)
    }

    /// This, or what `other` gives if this is `Equal`.
    #[must_use]
    pub fn then_with(self, other: impl FnOnce() -> Self) -> Self {
        code!(if self.is_eq() { other() } else { self })
    }

    fn of<T: Real>(x: Val<T>, y: Val<T>) -> Self {
        Self::from_parts(OrderingOnDevice(
            gt(x, y).cast::<i32>() - lt(x, y).cast::<i32>(),
        ))
    }

    fn sign(self) -> Val<i32> {
        self.0
    }
}

impl<T: Integer> Val<T> {
    /// How it compares with `other`.
    #[expect(
        clippy::should_implement_trait,
        reason = "`Ord` would have to answer on the host"
    )]
    pub fn cmp(self, other: impl AsValue<Data = T>) -> Val<Ordering> {
        Val::of(self.get(), other.value())
    }
}

impl<T: Real> Val<T> {
    /// How it compares with `other`, unless one is a NaN.
    pub fn partial_cmp(self, other: impl AsValue<Data = T>) -> Val<Option<Ordering>> {
        let x = self.get();
        let y = other.value();
        (eq(x, x) & eq(y, y)).then_some(Val::of(x, y))
    }
}

impl<T: Float> Val<T> {
    /// How it compares with `other` in IEEE 754's total order, where -0 is less than +0 and NaNs
    /// are at the two ends.
    pub fn total_cmp(self, other: impl AsValue<Data = T>) -> Val<Ordering> {
        // As unsigned integers, the positive floats must come last, and the negative ones in
        // reverse.
        let rank = |x: Self| {
            select(
                x.is_sign_negative(),
                !x.to_bits(),
                x.to_bits() | Self::sign_bit(),
            )
        };
        rank(self.get()).cmp(rank(other.value()))
    }
}
