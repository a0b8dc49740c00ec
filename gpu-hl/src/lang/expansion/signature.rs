//! What makes a mistake in a kernel's signature, or in its use, one readable error.

use super::super::Parameter;

/// `P` is a [`Parameter`]. With one impl, Rust would take any type for a value, and complain again
/// at each use of it. With two that both fail, the handle's type stays unknown.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{P}`",
    label = "not a type of the kernel language",
    note = "it takes values, `&[T]`, `&mut [T]`, `&Image`, `&mut Image`, `Texture` and `impl Fn`",
    note = "a struct needs `#[derive(Element)]`, and a type parameter a bound such as `Storable`, `Real` or `Float`",
    note = "a slice holds no `usize` and no enum; use `u64`, and `Packed<E>` for an enum `E`",
    note = "mark a parameter `#[host]` to use any Rust value while the kernel is built"
)]
pub trait Takes<P, Which> {
    type Handle;
    fn declare(name: &str) -> Self::Handle;
}

#[diagnostic::do_not_recommend]
impl<P: Parameter> Takes<P, ()> for Kernel {
    type Handle = P::Handle;

    fn declare(name: &str) -> P::Handle {
        P::declare(name)
    }
}

#[diagnostic::do_not_recommend]
impl<P: Callable<'static>> Takes<P, Kernel> for Kernel {
    type Handle = ();

    fn declare(_: &str) {}
}

pub fn declare<P, Which>(name: &str) -> <Kernel as Takes<P, Which>>::Handle
where
    Kernel: Takes<P, Which>,
{
    Kernel::declare(name)
}

pub struct Kernel;

/// Nothing has it. A bound on it for every lifetime fails where a function is called, not where it
/// is defined.
#[diagnostic::on_unimplemented(
    message = "a kernel is launched, not called",
    label = "this is a `#[kernel]`",
    note = "from the host, write `name::launch(&stream, config, (arguments,))`",
    note = "for a function that kernels can call, use `#[device]`"
)]
pub trait Callable<'any> {}
