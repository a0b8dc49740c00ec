//! Kernels from a few lines of C.
//!
//! Start at [`Snippet`]. The other types here are its forms, and the parts of a call with any
//! number of operands.

// `c` turns the text into IR for one element. A `Call` gathers the operands, `geometry` works out
// how their elements correspond, `spec` keeps what of that shapes the code, `kernel` builds the
// code, and `run` launches it.
mod binding;
mod call;
mod definition;
mod expression;
mod forms;
mod geometry;
mod kernel;
mod run;
mod spec;

use gpu_hl_compiler::c::{self, environment};

pub use binding::Binding;
pub use c::Diagnostic;
pub use call::{Call, Outputs};
pub use definition::{Snippet, SnippetBuilder};
pub use forms::{Binary, General, Unary};

pub(crate) use expression::Expression;
