//! Branches and blocks for code that is written in plain Rust, which must stop building where
//! control cannot go on.

use crate::lang::Val;
use crate::lang::expansion::Exit;

/// Whether control gets past what was just built. After `None`, nothing may be built until a
/// construct ends.
pub(in crate::lang) type Flow = Option<()>;

/// Control goes on.
pub(in crate::lang) const ON: Flow = Some(());

/// Builds `if condition { then } else { otherwise }`.
pub(in crate::lang) fn branch(
    condition: Val<bool>,
    then: impl FnOnce() -> Flow,
    otherwise: impl FnOnce() -> Flow,
) -> Flow {
    let exit = Exit::<()>::branch(condition);
    if exit.then() && then().is_some() {
        exit.fall(());
    }
    if exit.otherwise() && otherwise().is_some() {
        exit.fall(());
    }
    exit.end()
}

/// Builds `if condition { then }`.
pub(in crate::lang) fn when(condition: Val<bool>, then: impl FnOnce() -> Flow) -> Flow {
    branch(condition, then, || ON)
}

/// Builds a block, which `body` may [`leave`].
pub(in crate::lang) fn block(body: impl FnOnce(Exit<()>) -> Flow) -> Flow {
    let exit = Exit::block();
    if body(exit).is_some() {
        exit.fall(());
    }
    exit.end()
}

/// Builds a jump to the end of a block or a loop.
pub(in crate::lang) fn leave(exit: Exit<()>) -> Flow {
    exit.leave(());
    None
}

/// Builds a jump to the end of a block or a loop, which is taken where `condition` holds.
pub(in crate::lang) fn leave_if(condition: Val<bool>, exit: Exit<()>) -> Flow {
    when(condition, || leave(exit))
}
