//! Closures that kernels call.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::late::{Code, Late};
use super::launch::{Argument, Passed};
use super::trace::{self, Node, Shape};
use super::{Data, Parameter, Storable, Texel, Val};
use crate::ir::{Builder, Value};
use crate::{Arg, Array, AsView, Buffer, Image, Texture, View};

/// A function from `In` to `Out` that a kernel can call, made by [`op!`](super::op) or [from
/// C](Self::c).
///
/// Several arguments are one tuple. What it captures is passed at each launch, so a new value
/// compiles nothing. A kernel takes one as an `impl Fn`.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// #[kernel]
/// fn apply(function: impl Fn(f32) -> f32, x: &mut [f32]) {
///     let i = global_id();
///     if i < x.len() {
///         x[i] = function(x[i]);
///     }
/// }
///
/// let stream = Device::best()?.stream()?;
/// let mut x = stream.upload(&[1.0, 5.0])?;
/// for limit in [4.0, 3.0] {
///     apply::launch(&stream, LaunchConfig::linear(2), (op!(|x: f32| x.min(limit)), &mut x))?;
/// }
/// assert_eq!(stream.download(&x)?, [1.0, 3.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
///
/// As a closure does, it captures only the fields of a struct that it names. A
/// [result](crate::lazy::OnDevice) that it captures is read on the device, so nothing waits for it.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// struct Settings {
///     unit: String,
///     scale: f32,
/// }
///
/// let settings = Settings { unit: "per cent".into(), scale: 100.0 };
/// let stream = Device::best()?.stream()?;
/// let x = stream.upload(&[1.0f32, 3.0])?;
/// let total = stream.sum(&x)?;
/// let shares = stream.collect((&x).map(op!(|v| v / total * settings.scale)))?;
/// assert_eq!(stream.download(&shares)?, [25.0, 75.0], "in {}", settings.unit);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
pub struct Op<'a, In, Out> {
    /// Its handle is a [`Function`], and its arguments are only read.
    pub(crate) late: Late<'a>,
    types: PhantomData<fn(In) -> Out>,
}

/// An operator sees an array as a slice, whose index could count by rows or by columns.
const COLUMN_MAJOR: &str = "an operator captures a column-major array, and an index into it could be meant by rows or by \
    columns; capture its `view()` for the order in which it is stored, or `zip` the array with the input";

/// An operator within a kernel.
pub(crate) type Function = Rc<dyn Fn(Node) -> Node>;

impl<'a, In: Data, Out: Data> Op<'a, In, Out> {
    /// `body` captures nothing, so its type says all that it does. `types` brings what the caller
    /// expects to it.
    #[doc(hidden)]
    pub fn new<C: Captures<'a>, F>(
        types: PhantomData<fn(In) -> Out>,
        captures: C,
        names: &'static [&'static str],
        body: F,
    ) -> Self
    where
        F: Fn(C::Handles, Val<In>) -> Val<Out> + Copy + Send + Sync + 'static,
    {
        const {
            assert!(
                size_of::<F>() == 0,
                "`op!` captures only variables with lower-case names, and calls only functions"
            )
        };
        let mut passed = Passed::default();
        captures.pass(&mut passed);
        let declare: fn(&[&str]) -> C::Handles = C::declare;
        let code = match passed.args.iter().any(Arg::is_column_major) {
            true => Code::mistaken(COLUMN_MAJOR),
            false => Code::new(
                TypeId::of::<(F, C::Parameters)>(),
                erase(declare, names, body),
            ),
        };
        Self {
            late: Late {
                code,
                args: passed.args.into_vec(),
            },
            types,
        }
    }

    /// `late` has a [`Function`] from `In` to `Out` for its handle, and only reads its arguments.
    pub(crate) fn from_late(late: Late<'a>) -> Self {
        Self {
            late,
            types: PhantomData,
        }
    }

    /// Whether a graph may hold a buffer that it captures.
    pub(crate) fn is_in_a_graph(&self) -> bool {
        self.late.args.iter().any(Arg::is_in_a_graph)
    }

    /// The operator `outer`, which captures nothing and is given this one to call.
    pub(crate) fn within<A: Data, B: Data>(
        self,
        outer: impl Fn(&dyn Fn(Val<In>) -> Val<Out>, Val<A>) -> Val<B> + Copy + Send + Sync + 'static,
    ) -> Op<'a, A, B> {
        debug_assert_eq!(size_of_val(&outer), 0);
        Op::from_late(self.late.map((), move |inner: Function| -> Function {
            let inner = move |input: Val<In>| Val::from_node(inner(input.get().node()));
            Rc::new(move |input| outer(&inner, Val::from_node(input)).node())
        }))
    }
}

fn erase<H: Copy + 'static, In: Data, Out: Data>(
    declare: fn(&[&str]) -> H,
    names: &'static [&'static str],
    body: impl Fn(H, Val<In>) -> Val<Out> + Copy + Send + Sync + 'static,
) -> impl Fn(&str) -> Function + Send + Sync + 'static {
    move |_| {
        let handles = declare(names);
        Rc::new(move |input| body(handles, Val::from_node(input)).node())
    }
}

/// Lets `body` write IR itself, from all the scalars of `inputs` to those of a value of the shape
/// `result`.
pub(crate) fn emit(
    inputs: &[Node],
    result: Shape,
    body: impl FnOnce(&mut Builder, Vec<Value>) -> Vec<Value>,
) -> Node {
    trace::with(|trace| {
        let inputs = inputs
            .iter()
            .flat_map(|&input| trace.values(input))
            .collect();
        let values = body(&mut trace.builder, inputs);
        trace.with_values(result, values)
    })
}

/// The operator that a kernel's `impl Fn` stands for.
pub fn operator<In: Data, Out: Data>(
    code: &Code,
) -> impl Fn(Val<In>) -> Val<Out> + Clone + use<In, Out> {
    let function: Function = code.declare("");
    move |input| Val::from_node(function(input.get().node()))
}

impl<In, Out> Clone for Op<'_, In, Out> {
    fn clone(&self) -> Self {
        Self {
            late: self.late.again(),
            types: PhantomData,
        }
    }
}

#[diagnostic::do_not_recommend]
impl<'a, In: Data, Out: Data> Argument<'a, Op<'static, In, Out>> for &Op<'a, In, Out> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.late(&self.late);
    }
}

#[diagnostic::do_not_recommend]
impl<'a, In: Data, Out: Data> Argument<'a, Op<'static, In, Out>> for Op<'a, In, Out> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.late(&self.late);
    }
}

/// A reference to what an operator can capture: a value, a result on the device, or a buffer, image
/// or texture, which it can read.
#[diagnostic::on_unimplemented(
    message = "an operator cannot capture this, which it sees as `{Self}`",
    note = "it captures values that kernels can hold, results on the device, buffers, views, images and textures; of any other `AsView`, capture its `view()`"
)]
pub trait Capture<'a> {
    /// The parameter that it becomes.
    type Parameter: Parameter<Handle: Copy> + 'static;
    #[doc(hidden)]
    fn capture(self, passed: &mut Passed<'a>);
}

#[diagnostic::do_not_recommend]
impl<'a, T: Data> Capture<'a> for &T {
    type Parameter = T;

    fn capture(self, passed: &mut Passed<'a>) {
        passed.value(self);
    }
}

macro_rules! captures {
    ($([$($generics:tt)*] $type:ty => $parameter:ty, |$it:ident| $argument:expr;)*) => {$(
        impl<'a, $($generics)*> Capture<'a> for $type {
            type Parameter = $parameter;

            fn capture(self, passed: &mut Passed<'a>) {
                let $it = self;
                passed.args.push($argument.into());
            }
        }
    )*};
}
captures! {
    [T: Storable] &'a Buffer<T> => &'static [T], |it| it.view();
    [T: Storable] &&'a Buffer<T> => &'static [T], |it| *it;
    [T: Storable] &'a Array<T> => &'static [T], |it| it;
    [T: Storable] &&'a Array<T> => &'static [T], |it| *it;
    [T: Storable] &View<'a, T> => &'static [T], |it| *it;
    [P: Texel, const N: usize] &'a Image<P, N> => &'static Image<P, N>, |it| it;
    [P: Texel, const N: usize] &&'a Image<P, N> => &'static Image<P, N>, |it| *it;
    [P: Texel, const N: usize] &Texture<'a, P, N> => Texture<'static, P, N>, |it| *it;
}

/// All that an operator captures, as nested pairs.
pub trait Captures<'a> {
    type Parameters: 'static;
    type Handles: Copy + 'static;
    fn pass(self, passed: &mut Passed<'a>);
    fn declare(names: &[&str]) -> Self::Handles;
}

impl Captures<'_> for () {
    type Parameters = ();
    type Handles = ();

    fn pass(self, _: &mut Passed<'_>) {}

    fn declare(_: &[&str]) {}
}

impl<'a, C: Capture<'a>, Rest: Captures<'a>> Captures<'a> for (C, Rest) {
    type Parameters = (C::Parameter, Rest::Parameters);
    type Handles = (<C::Parameter as Parameter>::Handle, Rest::Handles);

    fn pass(self, passed: &mut Passed<'a>) {
        self.0.capture(passed);
        self.1.pass(passed);
    }

    fn declare(names: &[&str]) -> Self::Handles {
        (C::Parameter::declare(names[0]), Rest::declare(&names[1..]))
    }
}

impl<In, Out> fmt::Debug for Op<'_, In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Op({} -> {})",
            std::any::type_name::<In>(),
            std::any::type_name::<Out>()
        )
    }
}
