//! A value of a kernel.
//!
//! A kernel's function is a long run of calls of these methods. Where they are `#[inline(never)]`,
//! here and in the rest of the language, it is because optimising their copies would take a user's
//! build much longer than the calls take when the kernel is built.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::data::Composite;
use super::trace::{self, Node, Trace, TypeShape};
use super::{Data, Integer, Items, Slice, Storable, packed_size};

/// What a `T` is within a kernel: a constant, the result of an operation, or a place such as a
/// variable or `x[i]`.
///
/// Its fields are `T`'s, each a `Val`, and an array's methods are those of [`Slice`](super::Slice).
/// A copy made in plain Rust names the same place; [`get`](Self::get) takes what the place holds
/// now.
#[repr(transparent)]
pub struct Val<T: Data>(T::Parts, PhantomData<*const ()>);

impl<T: Data> Val<T> {
    /// The value whose scalars are all zero.
    #[inline(never)]
    pub fn zeroed() -> Self {
        Self::from_node(Node::zeros(T::SHAPE))
    }

    /// What it holds now.
    #[inline(never)]
    pub fn get(self) -> Self {
        Self::from_node(self.node().now())
    }

    /// A new variable that starts as this, which is what `let mut` makes.
    #[track_caller]
    #[inline(never)]
    pub fn variable(self, name: &str) -> Self {
        Self::from_node(self.node().to_variable(T::SHAPE, name))
    }

    /// Assigns to the place that this is.
    #[track_caller]
    #[inline(never)]
    pub fn assign(&mut self, value: Self) {
        self.node().assign(value.node());
    }

    /// What `clone_from` is in a kernel. `Clone`'s own would replace the handle, whatever branch it
    /// is called in.
    #[doc(hidden)]
    #[track_caller]
    pub fn clone_from(&mut self, source: &Self) {
        self.assign(*source);
    }

    /// The same bytes as another type. It does not compile unless the two have one size.
    pub fn bit_cast<U: Storable>(self) -> Val<U>
    where
        T: Storable,
    {
        const {
            assert!(
                size_of::<T>() == size_of::<U>(),
                "a bit cast is between types of one size"
            )
        };
        Val::from_node(reinterpret(self.node(), U::SHAPE.resolved()))
    }

    /// Its [packed](packed_size) bytes, from the lowest of the first word, filled up with zeros.
    pub fn to_words<W: Integer>(self) -> Items<W> {
        refuse_references(T::SHAPE.resolved());
        let len = packed_size::<T>().div_ceil(size_of::<W>());
        Items::from_node(reinterpret(
            self.node(),
            TypeShape::Array(const { &W::SHAPE }, len as u32),
        ))
    }

    /// The value whose [words](Self::to_words) these are. Bytes that are missing are zero, and
    /// spare ones are ignored.
    pub fn from_words<W: Integer>(words: &Slice<W>) -> Self {
        refuse_references(T::SHAPE.resolved());
        Self::from_node(reinterpret(words.node(), T::SHAPE.resolved()))
    }

    #[doc(hidden)]
    pub fn from_parts(parts: T::Parts) -> Self {
        Self(parts, PhantomData)
    }

    #[doc(hidden)]
    pub fn from_node(node: Node) -> Self {
        Self::from_parts(T::split(node))
    }

    #[doc(hidden)]
    pub fn node(self) -> Node {
        T::join(self.0)
    }

    /// Its parts, also where it does not deref to them.
    pub(super) fn own_parts(&self) -> &T::Parts {
        &self.0
    }

    pub(super) fn own_parts_mut(&mut self) -> &mut T::Parts {
        &mut self.0
    }

    pub(super) fn traced(make: impl FnOnce(&mut Trace) -> Node) -> Self {
        Self::from_node(trace::with(make))
    }
}

/// A reference that was made of any bits could reach any memory.
pub(super) fn refuse_references(shape: TypeShape) {
    if shape.has_reference() {
        trace::with(|trace| {
            trace.refuse("a reference has no bits that a kernel can see; keep an index instead")
        });
    }
}

/// The bytes of `node` in another shape, cut short or filled up with zeros.
pub(super) fn reinterpret(node: Node, shape: TypeShape) -> Node {
    trace::with(|trace| {
        let node = trace.read(node);
        let blank = trace.zeros(shape);
        let pieces = trace.leaves(node);
        let blanks = trace.leaves(blank);
        let scalars: Vec<_> = blanks.into_iter().map(|leaf| trace.scalar(leaf)).collect();
        let mut leaves = trace.repack(&pieces, &scalars).into_iter();
        trace.map(blank, &mut |_, blank| leaves.next().unwrap_or(blank))
    })
}

/// A constant.
impl<T: Data> From<T> for Val<T> {
    #[inline(never)]
    fn from(value: T) -> Self {
        Self::from_node(Node::of_constant(T::SHAPE, &|each| value.scalars(each)))
    }
}

/// `x` where `condition` holds, and `y` elsewhere. Unlike `if`, it computes both and never
/// branches.
#[inline(never)]
pub fn select<T: Data>(condition: Val<bool>, x: Val<T>, y: Val<T>) -> Val<T> {
    let condition = condition.node();
    let x = x.node();
    let y = y.node();
    Val::traced(|trace| trace.select(condition, x, y))
}

impl<T: Data> Clone for Val<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Data> Copy for Val<T> {}

impl<T: Composite> Deref for Val<T> {
    type Target = T::Parts;

    fn deref(&self) -> &T::Parts {
        &self.0
    }
}

impl<T: Composite> DerefMut for Val<T> {
    fn deref_mut(&mut self) -> &mut T::Parts {
        &mut self.0
    }
}

impl<T: Data> fmt::Debug for Val<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Val<{}>", std::any::type_name::<T>())
    }
}
