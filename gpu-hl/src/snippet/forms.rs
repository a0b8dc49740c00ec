//! Typed calls for snippets of one and two inputs.

use super::{Call, Snippet};
use crate::{Array, AsView, AsViewMut, Number, Promote, Result, Stream};

/// The form of a [`Snippet`] from `a` to `c`.
#[derive(Clone, Copy, Debug)]
pub enum Unary {}

/// The form of a [`Snippet`] from `a` and `b` to `c`.
#[derive(Clone, Copy, Debug)]
pub enum Binary {}

/// The form of a [`Snippet`] with operands of its own, which runs through [`Snippet::call`].
#[derive(Clone, Copy, Debug)]
pub enum General {}

impl Snippet<Unary> {
    /// Gives a new array of `a`'s shape and type.
    ///
    /// # Errors
    /// As [`Call::run`], which all these methods are short for.
    pub fn run<A: Number>(&self, stream: &Stream, a: &impl AsView<Item = A>) -> Result<Array<A>> {
        self.run_as(stream, a)
    }

    /// Gives a new array of `C`.
    pub fn run_as<C: Number>(
        &self,
        stream: &Stream,
        a: &impl AsView<Item: Number>,
    ) -> Result<Array<C>> {
        new_c(self.call().with("a", a), stream)
    }

    /// Writes to `c`, whose elements are kept where the snippet writes none.
    pub fn run_into(
        &self,
        stream: &Stream,
        a: &impl AsView<Item: Number>,
        c: &mut impl AsViewMut<Item: Number>,
    ) -> Result<()> {
        self.call().with("a", a).with("c", c).run(stream).map(drop)
    }

    /// Uses one array as both `a` and `c`. `a` reads as it was before.
    pub fn run_in_place(
        &self,
        stream: &Stream,
        a: &mut impl AsViewMut<Item: Number>,
    ) -> Result<()> {
        self.call().in_place("a", "c", a).run(stream).map(drop)
    }
}

impl Snippet<Binary> {
    /// Gives a new array of the shape that `a` and `b` broadcast to, and of the type that they
    /// promote to.
    ///
    /// # Errors
    /// As [`Call::run`], which all these methods are short for.
    pub fn run<A: Promote<B>, B: Number>(
        &self,
        stream: &Stream,
        a: &impl AsView<Item = A>,
        b: &impl AsView<Item = B>,
    ) -> Result<Array<A::Output>> {
        self.run_as(stream, a, b)
    }

    /// Gives a new array of `C`.
    pub fn run_as<C: Number>(
        &self,
        stream: &Stream,
        a: &impl AsView<Item: Number>,
        b: &impl AsView<Item: Number>,
    ) -> Result<Array<C>> {
        new_c(self.call().with("a", a).with("b", b), stream)
    }

    /// Writes to `c`, whose elements are kept where the snippet writes none.
    pub fn run_into(
        &self,
        stream: &Stream,
        a: &impl AsView<Item: Number>,
        b: &impl AsView<Item: Number>,
        c: &mut impl AsViewMut<Item: Number>,
    ) -> Result<()> {
        self.call()
            .with("a", a)
            .with("b", b)
            .with("c", c)
            .run(stream)
            .map(drop)
    }

    /// Uses one array as both `a` and `c`. `a` reads as it was before.
    pub fn run_in_place(
        &self,
        stream: &Stream,
        a: &mut impl AsViewMut<Item: Number>,
        b: &impl AsView<Item: Number>,
    ) -> Result<()> {
        self.call()
            .in_place("a", "c", a)
            .with("b", b)
            .run(stream)
            .map(drop)
    }
}

fn new_c<C: Number>(call: Call<'_>, stream: &Stream) -> Result<Array<C>> {
    call.dtype("c", C::DTYPE).run(stream)?.take("c")
}
