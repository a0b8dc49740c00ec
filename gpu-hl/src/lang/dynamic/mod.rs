//! Types that are known only at run time.
//!
//! Code that is generic over an element type is compiled anew in every crate that uses it, for each
//! type. The code that builds a sort's kernels takes many seconds to compile, so the primitives are
//! not generic. They are written for *type variables*, such as [`Item`], and compiled once.
//!
//! A [`Type`] is a type as a value. [`Types`] says which one each variable stands for, and holds
//! while a kernel or an operator is built:
//!
//! ```text
//! #[kernel(types = types)]
//! fn reverse(#[host] types: Types, from: &[Item], to: &mut [Item]) { .. }
//!
//! reverse::launch(stream, config, Item::is(Type::of_element::<T>()), (from, &mut to))
//! ```
//!
//! A variable has no size in Rust, so what the host holds of it has a type of its own: a
//! [`DynValue`], a [`DynBuffer`], a [`DynView`] or a [`DynViewMut`].

mod memory;
mod types;
mod value;
mod variable;

pub(crate) use memory::{DynBuffer, DynView, DynViewMut};
use types::Binding;
pub(crate) use types::{Type, Types};
pub(crate) use value::DynValue;
pub(crate) use variable::{Carry, Combined, Dyn, Item, Key, Value};
