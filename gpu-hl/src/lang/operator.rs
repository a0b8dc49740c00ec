//! Closures that kernels call.

use std::any::TypeId;
use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::rc::Rc;

use super::dynamic::Types;
use super::fragment::{Code, Fragment};
use super::launch::{Argument, Passed};
use super::trace::{self, Node, TypeShape};
use super::{Data, Format, Parameter, Storable, Texel, Val};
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
    pub(crate) fragment: Fragment<'a>,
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
        F: Fn(<C::Parameters as Parameters>::Handles, Val<In>) -> Val<Out>
            + Copy
            + Send
            + Sync
            + 'static,
    {
        const {
            assert!(
                size_of::<F>() == 0,
                "`op!` captures only variables with lower-case names, and calls only functions"
            )
        };
        let mut passed = Passed::default();
        captures.pass(&mut passed);
        let declare = declarer::<C::Parameters, In, Out>(body);
        let id = TypeId::of::<(F, C::Parameters)>();
        Self {
            fragment: closure_fragment(id, names, declare, passed),
            types,
        }
    }

    /// `fragment` has a [`Function`] from `In` to `Out` for its handle, and only reads its
    /// arguments.
    pub(crate) fn from_fragment(fragment: Fragment<'a>) -> Self {
        Self {
            fragment,
            types: PhantomData,
        }
    }

    /// The operator that does `function` to nodes. That captures nothing but what `identity` tells.
    pub(crate) fn of_nodes(
        identity: impl Hash,
        function: impl Fn(Node) -> Node + Copy + Send + Sync + 'static,
    ) -> Self {
        let code = Code::new(identity, move |_| -> Function { Rc::new(function) });
        Self::from_fragment(Fragment::without_arguments(code))
    }

    /// What `as` does to a number of the format `from`.
    pub(crate) fn conversion(from: Format, to: Format) -> Self {
        Self::of_nodes((from, to), move |number| from.cast(number, to))
    }

    /// The same operator, with type variables in place of types that they stand for, or the
    /// reverse.
    pub(crate) fn retyped<A: Data, B: Data>(self) -> Op<'a, A, B> {
        Op::from_fragment(self.fragment)
    }

    /// The same operator, within which the type variables stand for `types`.
    ///
    /// One that only passes their values on does not need it.
    pub(crate) fn with_types(self, types: Types) -> Self {
        Self::from_fragment(self.fragment.with_types(types))
    }

    /// What `next` makes of this operator's result.
    pub(crate) fn then<U: Data>(self, next: Op<'a, Out, U>) -> Op<'a, In, U> {
        Op::from_fragment(self.fragment.zip(next.fragment, composed))
    }

    /// Whether a graph may hold a buffer that it captures.
    pub(crate) fn is_in_a_graph(&self) -> bool {
        self.fragment.args.iter().any(Arg::is_in_a_graph)
    }

    /// The operator `outer`, which captures nothing and is given this one to call.
    pub(crate) fn within<A: Data, B: Data>(
        self,
        outer: impl Fn(&dyn Fn(Val<In>) -> Val<Out>, Val<A>) -> Val<B> + Copy + Send + Sync + 'static,
    ) -> Op<'a, A, B> {
        debug_assert_eq!(size_of_val(&outer), 0);
        Op::from_fragment(self.fragment.map((), move |inner: Function| -> Function {
            let inner = move |input: Val<In>| Val::from_node(call(&inner, input.node()));
            Rc::new(move |input| outer(&inner, Val::from_node(input)).node())
        }))
    }
}

/// Declares an operator's captures under their names, and gives the operator.
type Declarer = Box<dyn Fn(&[&str]) -> Function + Send + Sync>;

/// This is all of an `op!` that a user's crate compiles, besides its body.
fn declarer<P: Parameters, In: Data, Out: Data>(
    body: impl Fn(P::Handles, Val<In>) -> Val<Out> + Copy + Send + Sync + 'static,
) -> Declarer {
    Box::new(move |names| {
        let handles = P::declare(names);
        Rc::new(move |input| body(handles, Val::from_node(input)).node())
    })
}

/// The fragment of the closure that has the type `id`, and has captured what is `passed`.
fn closure_fragment<'a>(
    id: TypeId,
    names: &'static [&'static str],
    declare: Declarer,
    passed: Passed<'a>,
) -> Fragment<'a> {
    let code = match passed.args.iter().any(Arg::is_column_major) {
        true => Code::mistaken(COLUMN_MAJOR),
        false => Code::new(id, move |_| declare(names)),
    };
    Fragment {
        code,
        args: passed.args.into_vec(),
    }
}

/// Calls an operator with what `input` holds now. The result is a value too, and no place.
pub(crate) fn call(function: &Function, input: Node) -> Node {
    // The caller's type variables mean nothing to the operator, which binds its own.
    let _binding = Types::NONE.bind();
    let result = function(trace::with(|trace| trace.read(input)));
    trace::with(|trace| trace.read(result))
}

/// As [`call`], from all the scalars of an input of that `shape` to those of the result.
pub(crate) fn call_on_scalars(
    function: &Function,
    shape: TypeShape,
    scalars: &[Value],
) -> Vec<Value> {
    let input = trace::with(|trace| trace.with_values(shape, scalars.to_vec()));
    let result = call(function, input);
    trace::with(|trace| trace.values(result))
}

fn composed(first: Function, second: Function) -> Function {
    Rc::new(move |input| call(&second, call(&first, input)))
}

/// Lets `body` write IR itself, from all the scalars of `inputs` to those of a value of the shape
/// `result`.
pub(crate) fn emit(
    inputs: &[Node],
    result: TypeShape,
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
    move |input| Val::from_node(call(&function, input.node()))
}

impl<In, Out> Clone for Op<'_, In, Out> {
    fn clone(&self) -> Self {
        Self {
            fragment: self.fragment.again(),
            types: PhantomData,
        }
    }
}

#[diagnostic::do_not_recommend]
impl<'a, In: Data, Out: Data> Argument<'a, Op<'static, In, Out>> for &Op<'a, In, Out> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.fragment(&self.fragment);
    }
}

#[diagnostic::do_not_recommend]
impl<'a, In: Data, Out: Data> Argument<'a, Op<'static, In, Out>> for Op<'a, In, Out> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.fragment(&self.fragment);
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
    type Parameters: Parameters;
    fn pass(self, passed: &mut Passed<'a>);
}

impl Captures<'_> for () {
    type Parameters = ();

    fn pass(self, _: &mut Passed<'_>) {}
}

impl<'a, C: Capture<'a>, Rest: Captures<'a>> Captures<'a> for (C, Rest) {
    type Parameters = (C::Parameter, Rest::Parameters);

    fn pass(self, passed: &mut Passed<'a>) {
        self.0.capture(passed);
        self.1.pass(passed);
    }
}

/// The parameters that an operator's captures become, as nested pairs.
pub trait Parameters: 'static {
    type Handles: Copy + 'static;
    fn declare(names: &[&str]) -> Self::Handles;
}

impl Parameters for () {
    type Handles = ();

    fn declare(_: &[&str]) {}
}

impl<P: Parameter<Handle: Copy> + 'static, Rest: Parameters> Parameters for (P, Rest) {
    type Handles = (P::Handle, Rest::Handles);

    fn declare(names: &[&str]) -> Self::Handles {
        (P::declare(names[0]), Rest::declare(&names[1..]))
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
