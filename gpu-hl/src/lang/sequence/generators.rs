//! The functions of `std::iter`, which the macros put in place of those.

use super::Iter;
use super::adapters::require_forwards;
use super::flow::{ON, leave_if, when};
use crate::lang::expansion::Exit;
use crate::lang::{Data, Val};

pub fn once<T: Data>(item: Val<T>) -> Iter<'static, Val<T>> {
    repeat_n(item, 1.into())
}

pub fn repeat<T: Data>(item: Val<T>) -> Iter<'static, Val<T>> {
    repeat_n(item, usize::MAX.into())
}

pub fn repeat_n<T: Data>(item: Val<T>, count: Val<usize>) -> Iter<'static, Val<T>> {
    let item = item.get();
    Iter::indexed(count, move |_| item)
}

pub fn repeat_with<'a, T: Data>(mut item: impl FnMut() -> Val<T> + 'a) -> Iter<'a, Val<T>> {
    repeat(Val::from(false)).mapped(move |_| item().get())
}

pub fn from_fn<'a, T: Data>(mut next: impl FnMut() -> Val<Option<T>> + 'a) -> Iter<'a, Val<T>> {
    Iter::streamed(None, move |walk, body| {
        require_forwards(walk, "from_fn");
        if walk.unrolled {
            walk.refuse("a loop over `from_fn` or `successors` cannot be unrolled");
        }
        let exit = Exit::endless();
        let item = next().get();
        if leave_if(item.is_none(), exit).is_some() {
            body(item.value());
        }
        exit.end()
    })
}

pub fn successors<'a, T: Data>(
    first: Val<Option<T>>,
    mut successor: impl FnMut(&Val<T>) -> Val<Option<T>> + 'a,
) -> Iter<'a, Val<T>> {
    let mut next = first.variable("next");
    from_fn(move || {
        let item = next.get();
        // As in Rust, an item's successor is computed before the item is given.
        when(item.is_some(), || {
            next.assign(successor(&item.value()));
            ON
        });
        item
    })
}
