//! Launches whose arguments Rust's compiler holds against the kernel's signature.

use std::any::TypeId;
use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::expansion::Identity;
use super::fragment::{Code, Fragment, LaunchKey};
use super::{Data, Storable, Texel};
use crate::ir::{Constant, Kernel, Scalar, with_deep_stack};
use crate::runtime::launchable::{Sealed, Setting, Usual};
use crate::{
    Arg, AsView, AsViewMut, CompiledKernel, Device, Error, Image, LaunchConfig, Launchable, Result,
    Stream, Texture, View, ViewMut,
};

/// The type that [`kernel`](super::kernel) makes of a function, if it has `compile`. Only that
/// macro implements it.
pub trait Signature {
    /// A tuple of the parameters' types. The lifetime is always inferred to be `'static`, which
    /// errors then do not show.
    #[doc(hidden)]
    type Parameters<'kernel>;
}

/// The [`kernel`](super::kernel) `K` on one device, such as `TypedKernel<saxpy>`.
pub struct TypedKernel<K>(CompiledKernel, PhantomData<fn(K)>);

impl<K> TypedKernel<K> {
    #[doc(hidden)]
    pub fn new(device: &Device, kernel: &Kernel) -> Result<Self> {
        Ok(Self(device.compile(kernel)?, PhantomData))
    }
}

impl<K: Signature> TypedKernel<K> {
    /// Starts the kernel after the stream's earlier work. `arguments` is a tuple with one for each
    /// parameter.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`], with nothing done, if `config` breaks a limit or an argument is
    /// on another device. A fault in the kernel comes from a later wait or download.
    pub fn launch<'a, 'kernel>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl Arguments<'a, K::Parameters<'kernel>>,
    ) -> Result<()> {
        self.0
            .launch_args(stream, config, &Passed::of(arguments)?.args)
    }
}

impl<K> Clone for TypedKernel<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<K> Launchable for TypedKernel<K> {}

impl<K> Sealed for TypedKernel<K> {
    fn usual(&self) -> Result<Usual<'_>> {
        self.0.usual()
    }

    fn apply(&self, setting: Setting) -> Result<()> {
        self.0.apply(setting)
    }
}

impl<K> fmt::Debug for TypedKernel<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The arguments of a launch, so far.
#[allow(missing_docs, reason = "only the macros can name it")]
#[derive(Debug, Default)]
pub struct Passed<'a> {
    pub(crate) args: SmallVec<[Arg<'a>; 16]>,
    pub codes: SmallVec<[Code; 8]>,
    pub(crate) error: Option<Error>,
}

#[allow(missing_docs, reason = "only the macros can name it")]
impl<'a> Passed<'a> {
    pub fn of<P>(arguments: impl Arguments<'a, P>) -> Result<Self> {
        let mut passed = Self::default();
        arguments.pass(&mut passed);
        passed.check()?;
        Ok(passed)
    }

    /// Fails if an argument was put together wrongly.
    #[inline(never)]
    fn check(&mut self) -> Result<()> {
        self.codes.iter().try_for_each(Code::check)?;
        self.error.take().map_or(Ok(()), Err)
    }

    /// Launches the kernel that `identity` and these arguments' code stand for, which the device
    /// keeps.
    pub fn launch(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        identity: impl Hash,
        build: &dyn Fn() -> Result<Kernel>,
    ) -> Result<()> {
        self.launch_by_key(stream, config, &mut LaunchKey::of(identity), build)
    }

    #[inline(never)]
    fn launch_by_key(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        key: &mut LaunchKey<128>,
        build: &dyn Fn() -> Result<Kernel>,
    ) -> Result<()> {
        key.0.push(self.codes.len() as u64);
        self.codes.iter().for_each(|code| key.add_code(code));
        stream
            .device()
            .kept_program(&key.0, build)?
            .launch_args(stream, config, &self.args)
    }

    /// As `launch`, if each `#[host]` value has an identity. Otherwise the kernel is built, and is
    /// its own identity.
    pub fn launch_specialized<const N: usize>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        kernel: TypeId,
        host_values: [Option<Identity<'_>>; N],
        build: &dyn Fn() -> Result<Kernel>,
    ) -> Result<()> {
        if host_values.iter().all(Option::is_some) {
            return self.launch(stream, config, (kernel, host_values), build);
        }
        let built = build()?;
        let text = with_deep_stack(|| format!("{built:?}"));
        let digest = blake3::hash(text.as_bytes());
        self.launch(stream, config, (kernel, digest.as_bytes()), &|| {
            Ok(with_deep_stack(|| built.clone()))
        })
    }

    #[inline(never)]
    pub(crate) fn fragment(&mut self, fragment: &Fragment<'a>) {
        self.args.extend(fragment.args.iter().map(Arg::again));
        self.codes.push(fragment.code.clone());
    }

    /// Passes what [`Fragment::zip`] would give, without gathering the arguments twice.
    pub(crate) fn zipped<A: 'static, B: 'static, H: 'static>(
        &mut self,
        first: Fragment<'a>,
        second: Fragment<'a>,
        join: impl Fn(A, B) -> H + Send + Sync + 'static,
    ) {
        self.args.extend(first.args);
        self.args.extend(second.args);
        self.codes.push(first.code.zip(second.code, join));
    }

    pub(crate) fn value(&mut self, value: &impl Data) {
        value.scalars(&mut |scalar| self.scalar(scalar));
    }

    #[inline(never)]
    pub(crate) fn scalar(&mut self, scalar: Constant) {
        // No driver takes a `bool`.
        let is_bool = scalar.scalar() == Scalar::Bool;
        let passed = if is_bool {
            scalar.cast(Scalar::U8)
        } else {
            scalar
        };
        self.args.push(passed.into());
    }
}

/// What can be passed for a parameter of the type `P`.
#[diagnostic::on_unimplemented(
    message = "the kernel takes `{P}` here, and is given `{Self}`",
    label = "an argument does not fit the kernel's signature",
    note = "a value needs exactly its parameter's type; `&[T]` takes `&` of a buffer or a view, and `&mut [T]` takes `&mut`"
)]
pub trait Argument<'a, P> {
    #[doc(hidden)]
    fn pass(self, passed: &mut Passed<'a>);
}

#[diagnostic::do_not_recommend]
impl<'a, T: Data> Argument<'a, T> for T {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.value(&self);
    }
}

macro_rules! arguments {
    ($($(#[$mark:meta])? [$($generics:tt)*] $argument:ty => $parameter:ty;)*) => {$(
        $(#[$mark])?
        impl<'a, $($generics)*> Argument<'a, $parameter> for $argument {
            fn pass(self, passed: &mut Passed<'a>) {
                passed.args.push(self.into());
            }
        }
    )*};
}
// If an error had none of these to list, it would list every tuple that is `Arguments`.
arguments! {
    #[diagnostic::do_not_recommend] [T: Storable, V: AsView<Item = T>] &'a V => &'static [T];
    #[diagnostic::do_not_recommend] [T: Storable, V: AsViewMut<Item = T>] &'a mut V => &'static [T];
    [T: Storable] View<'a, T> => &'static [T];
    #[diagnostic::do_not_recommend] [T: Storable, V: AsViewMut<Item = T>] &'a mut V => &'static mut [T];
    [T: Storable] ViewMut<'a, T> => &'static mut [T];
    #[diagnostic::do_not_recommend] [V: AsView<Item = u8>] &'a V => &'static [bool];
    #[diagnostic::do_not_recommend] [V: AsViewMut<Item = u8>] &'a mut V => &'static [bool];
    #[diagnostic::do_not_recommend] [] View<'a, u8> => &'static [bool];
    #[diagnostic::do_not_recommend] [V: AsViewMut<Item = u8>] &'a mut V => &'static mut [bool];
    #[diagnostic::do_not_recommend] [] ViewMut<'a, u8> => &'static mut [bool];
    #[diagnostic::do_not_recommend] [P: Texel, const N: usize] &'a Image<P, N> => &'static Image<P, N>;
    #[diagnostic::do_not_recommend] [P: Texel, const N: usize] &'a mut Image<P, N> => &'static mut Image<P, N>;
    #[diagnostic::do_not_recommend] [P: Texel, const N: usize] Texture<'a, P, N> => Texture<'static, P, N>;
}

/// A tuple with an [`Argument`] for each of the up to sixteen parameters in `P`.
#[diagnostic::on_unimplemented(
    message = "the kernel takes the arguments `{P}`, and is given `{Self}`",
    label = "this needs to be a tuple with one for each parameter",
    note = "a tuple of one is written `(x,)`"
)]
pub trait Arguments<'a, P> {
    #[doc(hidden)]
    fn pass(self, passed: &mut Passed<'a>);
}

macro_rules! signatures {
    () => {
        impl Arguments<'_, ()> for () {
            fn pass(self, _: &mut Passed<'_>) {}
        }
    };
    ($first:ident $for:ident $($argument:ident $parameter:ident)*) => {
        impl<'a, $for, $first: Argument<'a, $for>, $($parameter, $argument: Argument<'a, $parameter>),*>
            Arguments<'a, ($for, $($parameter),*)> for ($first, $($argument),*)
        {
            #[allow(non_snake_case, reason = "the types' names serve as the values'")]
            fn pass(self, passed: &mut Passed<'a>) {
                let ($first, $($argument),*) = self;
                $first.pass(passed);
                $($argument.pass(passed);)*
            }
        }
        signatures!($($argument $parameter)*);
    };
}
signatures!(A PA B PB C PC D PD E PE F PF G PG H PH I PI J PJ K PK L PL M PM N PN O PO Q PQ);
