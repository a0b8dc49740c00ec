//! What the macros' output calls. It is no part of the API.

#![allow(missing_docs, missing_debug_implementations)]

mod callee;
mod comparisons;
mod control;
mod conversions;
mod equality;
mod guards;
mod identity;
mod messages;
pub mod ops;
mod output;
mod patterns;
mod signature;
mod twins;
mod values;

pub use callee::*;
pub use comparisons::*;
pub use control::*;
pub use conversions::*;
pub use equality::*;
pub use gpu_hl_macros::macro_body;
pub use guards::*;
pub use identity::*;
pub use messages::*;
pub use output::*;
pub use patterns::*;
pub use signature::*;
pub use twins::*;
pub use values::*;

pub use super::data::{Composite, fields, record};
pub use super::fragment::{Code, build_with_codes};
pub use super::launch::Passed;
pub use super::operator::operator;
pub use super::option::some;
pub use super::packed::packed_words;
pub use super::result::{err, ok};
pub use super::sequence::generators;
pub use super::trace::{Node, TypeShape};
pub use super::vector::geometry::ByComponent;
