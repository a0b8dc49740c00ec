//! A kernel's side of [lazy inputs and outputs](crate::lazy).

use std::fmt;
use std::rc::Rc;

use super::late::Code;
use super::{CacheHint, Data, Integer, Items, Slice, Val};

/// The `len` items from `index * len`, and how to get at them.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub index: Val<usize>,
    pub len: Val<usize>,
    pub manner: Manner,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Manner {
    hint: CacheHint,
    unchecked: bool,
}

impl Request {
    pub(crate) fn one(index: Val<usize>) -> Self {
        Self {
            index,
            len: 1.into(),
            manner: Manner::default(),
        }
    }

    /// The position of each item.
    pub(crate) fn positions(self) -> Items<usize> {
        Items::from_fn(self.len, |i| self.index * self.len + i)
    }

    /// That part of a buffer, which has at least the items of the input or output.
    pub(crate) fn of<T: Data>(self, buffer: Slice<T>) -> Slice<T> {
        let buffer = if self.manner.unchecked {
            // SAFETY: whoever called `unchecked` has promised that the items are within the length.
            unsafe { buffer.unchecked() }
        } else {
            buffer
        };
        buffer.hint(self.manner.hint).chunk(self.index, self.len)
    }
}

/// What reads or writes items.
pub(crate) struct Port<F: ?Sized> {
    pub access: Rc<F>,
    /// The size of the narrowest element among its buffers.
    pub bytes: Option<usize>,
}

impl<F: ?Sized> Clone for Port<F> {
    fn clone(&self) -> Self {
        Self {
            access: self.access.clone(),
            bytes: self.bytes,
        }
    }
}

pub(crate) type Source<T> = Port<dyn Fn(Request) -> Items<T>>;
pub(crate) type Drain<T> = Port<dyn Fn(Request, Slice<T>)>;

macro_rules! ports {
    ($($(#[$doc:meta])* $name:ident $port:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name<T: Data> {
            pub(crate) port: $port<T>,
            len: Val<usize>,
            manner: Manner,
        }

        impl<T: Data> $name<T> {
            #[doc(hidden)]
            pub fn declare(code: &Code, name: &str) -> Self {
                let (port, len) = code.declare(name);
                Self { port, len, manner: Manner::default() }
            }

            /// The number of items. It is the same in every lane, even if an earlier kernel
            /// computed it.
            pub fn len(&self) -> Val<usize> {
                self.len
            }

            /// How many items make a chunk that this target moves best, a power of two that is
            /// known when building.
            pub fn chunk_len(&self) -> Val<usize> {
                let bytes = self.port.bytes.unwrap_or(size_of::<T>()).max(1);
                (super::target().vector_bytes as usize / bytes.next_power_of_two()).max(1).into()
            }

            /// The same, with `hint` for its buffers.
            #[must_use]
            pub fn hint(&self, hint: CacheHint) -> Self {
                Self { manner: Manner { hint, ..self.manner }, ..self.clone() }
            }

            /// The same, with no checks of the position of an item.
            ///
            /// # Safety
            /// In every launch, each item that is accessed through the result is below
            /// [`len`](Self::len).
            #[must_use]
            pub unsafe fn unchecked(&self) -> Self {
                Self { manner: Manner { unchecked: true, ..self.manner }, ..self.clone() }
            }
        }

        impl<T: Data> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}<{}>", stringify!($name), std::any::type_name::<T>())
            }
        }
    )*};
}
ports! {
    /// A kernel's parameter that takes any [`Input`](crate::lazy::Input), whose code becomes part
    /// of the kernel.
    ///
    /// An item beyond the length is unspecified, and reported if it is also beyond a buffer.
    Reader Source;
    /// A kernel's parameter that takes any [`Output`](crate::lazy::Output), whose code becomes part
    /// of the kernel.
    Writer Drain;
}

impl<T: Data> Reader<T> {
    /// What `reader[index]` is.
    pub fn at<I: Integer>(&self, index: Val<I>) -> Val<T> {
        self.chunk(index, 1.into()).at(Val::from(0))
    }

    /// The `len` items from `index * len`, where `len` is known when building. Buffers are read up
    /// to 16 bytes at a time.
    pub fn chunk<I: Integer>(&self, index: Val<I>, len: Val<usize>) -> Items<T> {
        (self.port.access)(Request {
            index: index.cast(),
            len,
            manner: self.manner,
        })
    }
}

impl<T: Data> Writer<T> {
    /// Writes one item.
    pub fn set<I: Integer>(&self, index: Val<I>, item: Val<T>) {
        self.set_chunk(index, &Items::from_fn(1.into(), |_| item));
    }

    /// Writes the items from `index * items.len()`. Buffers are written up to 16 bytes at a time.
    pub fn set_chunk<I: Integer>(&self, index: Val<I>, items: &Slice<T>) {
        (self.port.access)(
            Request {
                index: index.cast(),
                len: items.len(),
                manner: self.manner,
            },
            *items.to_items(),
        );
    }
}
