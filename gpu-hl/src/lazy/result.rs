//! A result that stays on the device until it is asked for.

use std::fmt;

use super::{Output, Sink, unzip};
use crate::lang::dynamic::Item;
use crate::lang::expansion::Passed;
use crate::lang::{Capture, Parameter, Storable, Val, code, parameter};
use crate::runtime::ViewSealed;
use crate::{AsView, AsViewMut, Buffer, Element, Result, Stream, View};

/// One `T` on a device, which [reads](Self::read) as an `R`.
///
/// Nothing waits for it until then. It is also a view of that one element, so later work can take
/// it where it is. An [operator](crate::lang::Op) that captures it sees the `R`.
pub struct OnDevice<T, R = T> {
    value: Buffer<T>,
    /// For a least or greatest item, its position, or `u64::MAX` if there are no items.
    position: Option<Buffer<u64>>,
    decode: fn(T, u64) -> R,
}

/// A number of items, which can be the [limit](super::Input::limit) of a later primitive's input.
pub type Count = OnDevice<u64, usize>;

impl<T: Element, R> OnDevice<T, R> {
    /// One that is zero until it is written. `decode` also gets the position, if it has one.
    pub(crate) fn new(stream: &Stream, decode: fn(T, u64) -> R) -> Result<Self> {
        Ok(Self {
            value: stream.zeros(1)?,
            position: None,
            decode,
        })
    }

    /// As [`new`](Self::new), with a position.
    pub(crate) fn with_position(stream: &Stream, decode: fn(T, u64) -> R) -> Result<Self> {
        let mut result = Self::new(stream, decode)?;
        result.position = Some(stream.zeros(1)?);
        Ok(result)
    }

    /// Waits for the work that computes it. In a graph, that is the latest replay.
    ///
    /// # Errors
    /// [`Error::Fault`](crate::Error::Fault), every time, if a check failed in that work or in work
    /// that its inputs came from. The stream that did the work still reports the fault at its next
    /// wait.
    pub fn read(&self) -> Result<R> {
        let stream = self.device().stream()?;
        let position = self
            .position
            .as_ref()
            .map_or(Ok(0), |position| stream.get(position, 0))?;
        Ok((self.decode)(stream.get(&self.value, 0)?, position))
    }
}

impl<T: Storable, R> OnDevice<T, R> {
    /// Where a kernel writes it.
    pub(crate) fn output(&mut self) -> Sink<'_, T> {
        self.value.view_mut().sink()
    }

    /// Where a kernel writes its position and itself.
    pub(crate) fn placed_output(&mut self) -> Sink<'_, (u64, Item)> {
        let position = self.position.as_mut().expect("it was made with a position");
        unzip(position.view_mut(), self.value.view_mut().sink().erased())
    }
}

impl OnDevice<u32, bool> {
    pub(crate) fn flag(stream: &Stream) -> Result<Self> {
        Self::new(stream, |flag, _| flag != 0)
    }
}

impl Count {
    pub(crate) fn count(stream: &Stream) -> Result<Self> {
        Self::new(stream, |count, _| count as usize)
    }
}

impl<T: Element> OnDevice<T, Option<(usize, T)>> {
    /// A view of the position, which is `u64::MAX` if there were no items.
    pub fn position(&self) -> View<'_, u64> {
        self.position
            .as_ref()
            .expect("a result with a position has one")
            .view()
    }
}

impl<T, R> ViewSealed for OnDevice<T, R> {}

impl<T: Element, R> AsView for OnDevice<T, R> {
    type Item = T;

    fn view(&self) -> View<'_, T> {
        self.value.view()
    }
}

/// Declares a buffer of one item, and reads that.
fn only_item<T: Storable>(name: &str) -> Val<T> {
    parameter::<&[T]>(name).at(Val::from(0usize)).get()
}

/// What an operator sees of each kind of result: `decode`, in the kernel language.
macro_rules! captured {
    ($([$($generics:tt)*] $stored:ty => $read:ty, |$value:ident $(, $position:ident)?| $decode:expr;)*) => {$(
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Parameter for &OnDevice<$stored, $read> {
            type Handle = Val<$read>;

            fn declare(name: &str) -> Val<$read> {
                let $value = only_item::<$stored>(name);
                $(let $position = only_item::<u64>(&format!("{name}_position"));)?
                code!($decode)
            }
        }

        impl<'a, $($generics)*> Capture<'a> for &'a OnDevice<$stored, $read> {
            type Parameter = &'static OnDevice<$stored, $read>;

            fn capture(self, passed: &mut Passed<'a>) {
                passed.args.push(self.value.view().into());
                passed.args.extend(self.position.as_ref().map(|position| position.view().into()));
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*> Capture<'a> for &&'a OnDevice<$stored, $read> {
            type Parameter = &'static OnDevice<$stored, $read>;

            fn capture(self, passed: &mut Passed<'a>) {
                Capture::capture(*self, passed);
            }
        }
    )*};
}
captured! {
    [T: Storable] T => T, |value| value;
    [] u64 => usize, |count| count as usize;
    [] u32 => bool, |flag| flag != 0;
    [T: Storable] T => Option<T>, |value, position| (position != u64::MAX).then_some(value);
    [T: Storable] T => Option<(usize, T)>, |value, at| (at != u64::MAX).then_some((at as usize, value));
}

impl<T: Element, R> fmt::Debug for OnDevice<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "OnDevice({} on {})",
            std::any::type_name::<R>(),
            self.device()
        )
    }
}
