//! Items that a primitive changes where they are.

use std::cell::Cell;

use super::output::writing;
use super::sources::reading;
use super::{Arrangement, Lazy, Length, Sink};
use crate::lang::dynamic::{DynViewMut, Item};
use crate::lang::fragment::{Code, Fragment};
use crate::lang::{Slice, Storable, parameter};
use crate::{AsView, AsViewMut, ViewMut};

/// A mutable view whose length may be on the device.
#[derive(Debug)]
pub struct Limited<'a, T: Storable> {
    pub(crate) view: ViewMut<'a, T>,
    pub(crate) length: Length<'a>,
}

/// What a primitive works on in place: `&mut` of a buffer or an array, a mutable view, or a
/// [`Limited`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be changed in place",
    note = "pass `&mut buffer` or a mutable view"
)]
pub trait InPlace<'a>: Sized {
    /// The type of its items.
    type Item: Storable;

    /// The same items.
    fn limited(self) -> Limited<'a, Self::Item>;

    /// The first `count` items, or all if there are fewer. The count is one number on the device,
    /// such as a select's result, so nothing waits for it. The other items stay as they are.
    fn limit_mut(self, count: &'a impl AsView<Item = u64>) -> Limited<'a, Self::Item> {
        let mut limited = self.limited();
        limited.length.limit(count.view());
        limited
    }
}

impl<'a, T: Storable> InPlace<'a> for Limited<'a, T> {
    type Item = T;

    fn limited(self) -> Self {
        self
    }
}

impl<'a, T: Storable> InPlace<'a> for ViewMut<'a, T> {
    type Item = T;

    fn limited(self) -> Limited<'a, T> {
        Limited {
            length: Length::exactly(self.len()),
            view: self,
        }
    }
}

impl<'a, V: AsViewMut<Item: Storable>> InPlace<'a> for &'a mut V {
    type Item = V::Item;

    fn limited(self) -> Limited<'a, V::Item> {
        let arrangement = Arrangement::of(&*self);
        let mut limited = self.view_mut().limited();
        limited.length.arrangement = arrangement;
        limited
    }
}

/// As a [`Limited`], for a type that is known only at run time.
pub(crate) struct DynLimited<'a> {
    pub view: DynViewMut<'a>,
    pub length: Length<'a>,
}

impl<'a, T: Storable> Limited<'a, T> {
    pub(crate) fn erased(self) -> DynLimited<'a> {
        DynLimited {
            view: DynViewMut::of(self.view),
            length: self.length,
        }
    }
}

thread_local! {
    /// The buffer that the input of a pair declared, until its output takes it.
    static DECLARED: Cell<Option<Slice<Item>>> = const { Cell::new(None) };
}

impl<'a> DynLimited<'a> {
    /// All elements of `view`.
    pub(crate) fn whole(view: DynViewMut<'a>) -> Self {
        Self {
            length: Length::exactly(view.view().len()),
            view,
        }
    }

    /// An input and an output that are both these items.
    ///
    /// A kernel takes the input at most once, and the output only after the input, with no other
    /// such input between.
    pub(crate) fn both_ways(self) -> (Lazy<'a, Item>, Sink<'a, Item>) {
        let item = self.view.item();
        let input = Code::new(item, move |name| {
            let _binding = Item::is(item).bind();
            let buffer = parameter::<&mut [Item]>(name);
            DECLARED.set(Some(buffer));
            reading(buffer, item)
        });
        let output = Code::new(item, move |_| {
            writing(
                DECLARED.take().expect("the input of the pair comes first"),
                item,
            )
        });
        let room = Length {
            arrangement: self.length.arrangement.clone(),
            ..Length::exactly(self.length.capacity)
        };
        let input = Fragment {
            code: input,
            args: vec![self.view.into_arg()],
        };
        (
            Lazy::new(input, self.length),
            Sink::new(Fragment::without_arguments(output), room),
        )
    }
}
