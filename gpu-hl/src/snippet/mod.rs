//! Kernels from a few lines of C.
//!
//! Start at [`Snippet`]. The other types here are its forms, and the parts of a call with any
//! number of operands.

// `c` turns the text into IR for one element. A `Call` gathers the `operands`, whose types make a
// `signature` and whose shapes a `geometry`. For those, the `body` is the C as a function,
// `program` has the generator call it for each element, and `run` launches that.
mod binding;
mod body;
mod call;
mod definition;
mod expression;
mod forms;
mod function;
mod geometry;
mod operands;
mod program;
mod run;
mod signature;

use gpu_hl_compiler::c::{self, environment};

pub use binding::Binding;
pub use c::Diagnostic;
pub use call::{Call, Outputs};
pub use definition::{Snippet, SnippetBuilder};
pub use forms::{Binary, General, Unary};

pub(crate) use body::Passed;
pub(crate) use expression::Expression;
pub(crate) use function::ElementFunction;
