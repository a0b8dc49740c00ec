//! Reading, binding, building and comparing values.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use num_complex::Complex;

use super::super::number::Primitive;
use super::super::shared::Content;
use super::super::trace::{self, Node, TypeShape};
use super::super::{Data, Items, Real, Ref, Shared, Slice, Val};
use super::{le, lt};
use crate::ir::BinaryOp;

/// What can be a variable, and the result of an `if`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be chosen or assigned on the device",
    label = "this gives something that is no value of the kernel language",
    note = "a struct or an enum needs `#[derive(Data)]`",
    note = "to choose anything else while the kernel is built, mark the `if` with `#[specialize]`"
)]
pub trait Held: Copy {
    fn to_node(self) -> Option<Node>;
    /// Gives zeros for nothing.
    fn from_node(node: Option<Node>) -> Self;
    #[track_caller]
    fn variable(self, name: &str) -> Self;
}

#[diagnostic::do_not_recommend]
impl Held for () {
    fn to_node(self) -> Option<Node> {
        None
    }

    fn from_node(_: Option<Node>) {}

    fn variable(self, _: &str) {}
}

#[diagnostic::do_not_recommend]
impl<T: Data> Held for Val<T> {
    fn to_node(self) -> Option<Node> {
        Some(self.node())
    }

    fn from_node(node: Option<Node>) -> Self {
        Val::from_node(or_zeros(node, T::SHAPE))
    }

    fn variable(self, name: &str) -> Self {
        self.variable(name)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Data> Held for Items<T> {
    fn to_node(self) -> Option<Node> {
        Some(self.node())
    }

    fn from_node(node: Option<Node>) -> Self {
        Items::from_node(or_zeros(node, <[u8; 0]>::SHAPE))
    }

    fn variable(self, name: &str) -> Self {
        self.variable(name)
    }
}

fn or_zeros(node: Option<Node>, shape: TypeShape) -> Node {
    node.unwrap_or_else(|| Node::zeros(shape))
}

/// What is read, or made a constant, where an expression uses it.
pub trait Operand: Sized {
    type Read;
    fn read(self) -> Self::Read;

    /// As `read`, for a method's receiver. An array's `rotate_left` changes it, so an array is left
    /// in its place.
    fn receiver(self) -> Self::Read {
        self.read()
    }

    /// As `receiver`, for a method that is named as one of numbers. A user's own may take
    /// `&mut self`, and needs the place.
    fn computing(self) -> Self::Read {
        self.receiver()
    }
}

impl<T: Data> Operand for T {
    type Read = Val<T>;

    fn read(self) -> Val<T> {
        self.into()
    }
}

impl<T: Data> Operand for Val<T> {
    type Read = Self;

    fn read(self) -> Self {
        self.get()
    }

    fn receiver(self) -> Self {
        if let TypeShape::Array(..) = T::SHAPE {
            self
        } else {
            self.get()
        }
    }

    fn computing(self) -> Self {
        if T::IS_DERIVED { self } else { self.receiver() }
    }
}

impl<T: Data> Operand for Ref<T> {
    type Read = Val<T>;

    fn read(self) -> Val<T> {
        self.get()
    }

    fn receiver(self) -> Val<T> {
        self.0.receiver()
    }
}

/// What `Complex::new` gives.
impl<T: Data> Operand for Complex<Val<T>> {
    type Read = Val<Complex<T>>;

    fn read(self) -> Self::Read {
        Self::Read::from_parts(self).get()
    }
}

impl<T: Data> Operand for Items<T> {
    type Read = Self;

    fn read(self) -> Self {
        self.to_items()
    }

    fn receiver(self) -> Self {
        self
    }
}

/// An `Option` of the host that is not made a constant, since it may be meant for `host!` or a
/// `#[host]` parameter.
pub struct HostOption<T>(Option<T>);

impl<T> Any<Option<T>> {
    pub fn __stays(self) -> HostOption<T> {
        HostOption(self.0)
    }
}

impl<T> Operand for HostOption<T> {
    type Read = Option<T>;

    fn read(self) -> Option<T> {
        self.0
    }
}

/// What a `let` does more with than bind it.
pub trait Bound {
    fn name(&self, name: &str);
    #[track_caller]
    fn mutable(self, name: &str) -> Self;
}

impl<T: Held> Bound for T {
    #[inline(never)]
    fn name(&self, name: &str) {
        if let Some(node) = self.to_node() {
            node.set_name(name);
        }
    }

    fn mutable(self, name: &str) -> Self {
        self.variable(name)
    }
}

impl<T: Content + ?Sized> Bound for Shared<T> {
    #[inline(never)]
    fn name(&self, name: &str) {
        self.name(name);
    }

    fn mutable(self, name: &str) -> Self {
        self.name(name);
        self
    }
}

/// An expression of a type that the macros cannot see. Its own methods apply where their bounds
/// hold, and those of [`Untouched`] elsewhere, so plain Rust values pass through a kernel as they
/// are.
pub struct Any<T>(pub T);

impl<T: Operand> Any<T> {
    pub fn __read(self) -> T::Read {
        self.0.read()
    }

    /// As `__read`, for the receiver of a method that takes a value.
    pub fn __receiver(self) -> T::Read {
        self.0.receiver()
    }

    pub fn __computing(self) -> T::Read {
        self.0.computing()
    }
}

impl<T: Data> Any<T> {
    /// As `__read`, for a named constant. That holds no `Val`, so the result's type is known even
    /// for `Vec4::ZERO`.
    pub fn __constant(self) -> Val<T> {
        self.0.into()
    }
}

impl<T: Data> Any<&[T]> {
    /// A `const` slice that is indexed.
    pub fn __table(self) -> Slice<T> {
        Slice::constant(self.0)
    }
}

impl<T: Data> Any<Val<T>> {
    /// What the pattern `&name` binds. A reference to a reference stays one.
    pub fn __pointee(self) -> Val<T> {
        self.0.get()
    }
}

macro_rules! receivers {
    ($($reference:ty),*) => {$(
        impl<T: Data> Any<$reference> {
            pub fn __receiver(self) -> Val<T> {
                Operand::receiver(*self.0)
            }

            pub fn __computing(self) -> Val<T> {
                Operand::computing(*self.0)
            }
        }
    )*};
}
receivers!(&Val<T>, &mut Val<T>, Ref<T, true>);

impl<T: Bound> Any<T> {
    pub fn __named(self, name: &str) -> T {
        self.0.name(name);
        self.0
    }

    #[track_caller]
    pub fn __mutable(self, name: &str) -> T {
        self.0.mutable(name)
    }

    /// What `clone` gave, which is another handle of the same place until it has a variable of its
    /// own.
    #[track_caller]
    pub fn __cloned(self) -> T {
        self.0.mutable("clone")
    }

    /// What `__mutable` gave, unless that is a value of the host.
    pub fn __changeable(self) -> T {
        self.0
    }
}

impl<T: super::Composite> Any<Val<T>> {
    /// What a pattern takes apart.
    pub fn __parts(self) -> T::Parts {
        *self.0
    }
}

impl<T: Primitive> Any<Val<T>> {
    #[track_caller]
    pub fn __known(self) -> T {
        let node = self.0.node();
        trace::here(|trace| {
            trace.require_known(node, "what `#[specialize]` and `#[unroll]` decide by")
        });
        self.0.known().unwrap_or(T::from_constant(0u64.into()))
    }
}

pub trait Untouched: Sized {
    type Inner;
    fn __read(self) -> Self::Inner;

    fn __receiver(self) -> Self::Inner {
        self.__read()
    }

    fn __computing(self) -> Self::Inner {
        self.__read()
    }

    fn __cloned(self) -> Self::Inner {
        self.__read()
    }

    fn __constant(self) -> Self::Inner {
        self.__read()
    }

    fn __typed(self, _: fn(())) -> Self::Inner {
        self.__read()
    }

    fn __operands(self) -> Self {
        self
    }

    fn __iterated(self) -> Self::Inner {
        self.__read()
    }

    fn __table(self) -> Self::Inner {
        self.__read()
    }

    fn __passed(self) -> Self::Inner {
        self.__read()
    }

    fn __pointee(self) -> Self::Inner {
        self.__read()
    }

    fn __lend(self, _: &mut Option<()>) -> Self::Inner {
        self.__read()
    }

    fn __held(self) -> Self::Inner {
        self.__read()
    }

    fn __follow(self, _: &mut Option<()>) -> Self::Inner {
        self.__read()
    }

    fn __indexed(self) -> Self::Inner {
        self.__read()
    }

    fn __named(self, _: &str) -> Self::Inner {
        self.__read()
    }

    fn __mutable(self, _: &str) -> Self::Inner {
        self.__read()
    }

    fn __parts(self) -> Self::Inner {
        self.__read()
    }

    fn __known(self) -> Self::Inner {
        self.__read()
    }

    fn __stays(self) -> Self::Inner {
        self.__read()
    }

    fn __changeable(self) -> Self::Inner
    where
        super::Kernel: super::Changes<Self::Inner>,
    {
        self.__read()
    }

    fn __temporary(self) -> Self::Inner {
        self.__read()
    }

    fn __index(self) -> Self::Inner {
        self.__read()
    }

    fn __watch(self) -> super::Watched {
        super::Watched::NOTHING
    }

    fn __unread(self) -> Self::Inner {
        self.__read()
    }

    fn __borrow(self, _: &mut Option<()>) -> Self::Inner {
        self.__read()
    }

    fn __into<U: From<Self::Inner>>(self) -> U {
        self.__read().into()
    }

    fn __matched(self) -> Self::Inner {
        self.__read()
    }

    fn __part<F>(self, field: F) -> F {
        field
    }

    fn __some(self) -> Option<Self::Inner> {
        Some(self.__read())
    }
}

impl<T> Untouched for Any<T> {
    type Inner = T;

    fn __read(self) -> T {
        self.0
    }
}

/// As a method's receiver, a `&mut` is borrowed anew and not moved.
pub trait Reborrow: Sized {
    fn __reborrow(self) -> Any<Self> {
        Any(self)
    }
}

impl<T> Reborrow for T {}

/// The argument of a swizzle: two bits for each of `N` letters.
pub struct Pick<const N: usize, const CODE: usize>;

pub trait Swizzle<P> {
    type Output;
    fn swizzle(&self, pick: P) -> Self::Output;
}

pub fn literal<T: Data>(value: T) -> Val<T> {
    value.into()
}

#[track_caller]
#[inline(never)]
pub fn assign<T: Held>(place: &mut T, value: T) {
    if let (Some(place), Some(value)) = (place.to_node(), value.to_node()) {
        place.assign(value);
    }
}

/// `std::mem`'s own would exchange the handles, once, whatever branch or loop they are called in.
#[track_caller]
pub fn swap<T: Held>(first: &mut T, second: &mut T) {
    let old = replace(first, held_now(*second));
    assign(second, old);
}

#[track_caller]
pub fn replace<T: Held>(place: &mut T, value: T) -> T {
    let old = held_now(*place);
    assign(place, value);
    old
}

#[track_caller]
pub fn take<T: Data + Default>(place: &mut Val<T>) -> Val<T> {
    replace(place, T::default().into())
}

fn held_now<T: Held>(place: T) -> T {
    T::from_node(
        place
            .to_node()
            .map(|node| trace::with(|trace| trace.read(node))),
    )
}

/// A function that is called by one of those three names alone, which may be the user's own.
#[track_caller]
pub fn not_of_mem<F>(function: F) -> F {
    if std::any::type_name::<F>().starts_with("core::mem::") {
        super::super::refuse(
            "a kernel calls `swap`, `replace` and `take` by a path, as in `mem::swap`",
        );
    }
    function
}

/// Tuples of values.
#[diagnostic::on_unimplemented(
    message = "a tuple in a kernel holds up to eight values, and this is `{Self}`"
)]
pub trait Tuple {
    type Data: Data<Parts = Self>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Data, $($rest: Data),*> Tuple for (Val<$first>, $(Val<$rest>),*) {
            type Data = ($first, $($rest),*);
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H);

#[inline(never)]
pub fn tuple<T: Tuple>(fields: T) -> Val<T::Data> {
    Val::from_parts(fields)
}

pub fn array<T: Data, const N: usize>(items: [Val<T>; N]) -> Val<[T; N]> {
    Val::from_node(Items::of(items.into_iter()).node())
}

pub fn min<T: Real>(first: Val<T>, second: Val<T>) -> Val<T> {
    first.min(second)
}

pub fn max<T: Real>(first: Val<T>, second: Val<T>) -> Val<T> {
    first.max(second)
}

pub fn array_from_fn<T: Data, const N: usize>(
    mut item: impl FnMut(Val<usize>) -> Val<T>,
) -> Val<[T; N]> {
    array(std::array::from_fn(|i| item(i.into()).get()))
}

/// The `contains` of ranges, whose own needs `PartialOrd`.
pub trait Contains<T: Real>: RangeBounds<Val<T>> {
    fn contains(&self, value: &Val<T>) -> Val<bool> {
        let value = value.get();
        let after_start = match self.start_bound() {
            Included(&start) => le(start, value),
            Excluded(&start) => lt(start, value),
            Unbounded => true.into(),
        };
        let before_end = match self.end_bound() {
            Included(&end) => le(value, end),
            Excluded(&end) => lt(value, end),
            Unbounded => true.into(),
        };
        after_start & before_end
    }
}

impl<T: Real, R: RangeBounds<Val<T>>> Contains<T> for R {}

pub fn array_items<T: Data, const N: usize>(array: Val<[T; N]>) -> [Val<T>; N] {
    super::fields(array.node()).map(Val::from_node)
}

#[track_caller]
pub fn eq<T: Data>(left: Val<T>, right: Val<T>) -> Val<bool> {
    T::equal(left, right)
}

#[track_caller]
pub fn ne<T: Data>(left: Val<T>, right: Val<T>) -> Val<bool> {
    match T::SHAPE.resolved() {
        TypeShape::Array(..) | TypeShape::Struct(_) => !T::equal(left, right),
        _ => Val::from_node(compare(
            BinaryOp::Ne,
            BinaryOp::Or,
            T::SHAPE,
            [left.node(), right.node()],
        )),
    }
}

/// Compares each pair of scalars by `op`, and combines the results by `join`.
pub(in crate::lang) fn compare(
    op: BinaryOp,
    join: BinaryOp,
    shape: TypeShape,
    sides: [Node; 2],
) -> Node {
    trace::with(|trace| {
        let [left, right] = sides.map(|side| super::super::number::widened(trace, side, shape));
        let pairs = trace.leaves(left).into_iter().zip(trace.leaves(right));
        let results: Vec<_> = pairs.map(|(x, y)| trace.binary(op, x, y)).collect();
        let all = results.into_iter().reduce(|x, y| trace.binary(join, x, y));
        all.unwrap_or(crate::ir::Constant::from(op == BinaryOp::Eq).into())
    })
}
