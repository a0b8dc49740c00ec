//! A kernel's side of [lazy inputs and outputs](crate::lazy).
//!
//! A *port* is the code that reads or writes items. Ports pass items as nodes, which have no Rust
//! type, so the code that joins them is compiled once for all types.

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::dynamic::Types;
use super::fragment::Code;
use super::trace::{self, Node};
use super::{CacheHint, Data, Integer, Items, Slice, Val, packed_size};

/// The `len` items from `index * len`, and how to get at them.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub index: Val<usize>,
    pub len: usize,
    manner: Manner,
}

#[derive(Clone, Copy, Default)]
struct Manner {
    hint: CacheHint,
    unchecked: bool,
}

impl Request {
    /// For the `len` items from `index * len`, with checks.
    pub(crate) fn chunk(index: Val<usize>, len: usize) -> Self {
        Self {
            index,
            len,
            manner: Manner::default(),
        }
    }

    /// For the item at `position`, with checks.
    pub(crate) fn one(position: Val<usize>) -> Self {
        Self::chunk(position, 1)
    }

    /// For the item at `position`, in the same manner as this.
    pub(crate) fn only(self, position: Val<usize>) -> Self {
        Self {
            index: position,
            len: 1,
            ..self
        }
    }

    /// The position of each item.
    pub(crate) fn positions(self) -> Vec<Val<usize>> {
        let position = |i: usize| self.index * Val::from(self.len) + Val::from(i);
        (0..self.len).map(position).collect()
    }

    /// That part of a buffer, which has at least the items of the input or output.
    pub(crate) fn of<T: Data>(self, mut buffer: Slice<T>) -> Slice<T> {
        if self.manner.unchecked {
            // SAFETY: whoever called `unchecked` has promised that the items are within the length.
            buffer = unsafe { buffer.unchecked() };
        }
        buffer
            .hint(self.manner.hint)
            .chunk(self.index, self.len.into())
    }
}

/// What reads or writes items.
pub(crate) struct Port<F: ?Sized> {
    pub access: Rc<F>,
    /// The size of the narrowest element among its buffers.
    pub bytes: Option<usize>,
}

pub(crate) type ReadPort = Port<dyn Fn(Request) -> Vec<Node>>;
pub(crate) type WritePort = Port<dyn Fn(Request, &[Node])>;

impl ReadPort {
    /// `read` gives values, and no places.
    pub(crate) fn new(bytes: Option<usize>, read: impl Fn(Request) -> Vec<Node> + 'static) -> Self {
        Self {
            access: Rc::new(read),
            bytes,
        }
    }

    pub(crate) fn read(&self, request: Request) -> Vec<Node> {
        // The caller's type variables mean nothing to the port, which binds its own.
        let _binding = Types::NONE.bind();
        (self.access)(request)
    }
}

impl WritePort {
    pub(crate) fn new(bytes: Option<usize>, write: impl Fn(Request, &[Node]) + 'static) -> Self {
        Self {
            access: Rc::new(write),
            bytes,
        }
    }

    /// `items` are values, and no places.
    pub(crate) fn write(&self, request: Request, items: &[Node]) {
        // The caller's type variables mean nothing to the port, which binds its own.
        let _binding = Types::NONE.bind();
        (self.access)(request, items);
    }
}

impl<F: ?Sized> Clone for Port<F> {
    fn clone(&self) -> Self {
        Self {
            access: self.access.clone(),
            bytes: self.bytes,
        }
    }
}

macro_rules! ports {
    ($($(#[$doc:meta])* $name:ident $port:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name<T: Data> {
            port: $port,
            len: Val<usize>,
            manner: Manner,
            item: PhantomData<fn() -> T>,
        }

        impl<T: Data> $name<T> {
            #[doc(hidden)]
            pub fn declare(code: &Code, name: &str) -> Self {
                let (port, len) = code.declare(name);
                Self { port, len, manner: Manner::default(), item: PhantomData }
            }

            /// The number of items. It is the same in every lane, even if an earlier kernel
            /// computed it.
            pub fn len(&self) -> Val<usize> {
                self.len
            }

            /// How many items make a chunk that this target moves best, a power of two that is
            /// known when building.
            pub fn chunk_len(&self) -> Val<usize> {
                best_chunk_len(self.port.bytes.unwrap_or(packed_size::<T>()))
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
    Reader ReadPort;
    /// A kernel's parameter that takes any [`Output`](crate::lazy::Output), whose code becomes part
    /// of the kernel.
    Writer WritePort;
}

fn best_chunk_len(item_bytes: usize) -> Val<usize> {
    let vector_bytes = super::target().vector_bytes as usize;
    (vector_bytes / item_bytes.max(1).next_power_of_two())
        .max(1)
        .into()
}

impl<T: Data> Reader<T> {
    /// What `reader[index]` is.
    pub fn at<I: Integer>(&self, index: Val<I>) -> Val<T> {
        self.chunk(index, 1.into()).at(Val::from(0))
    }

    /// The `len` items from `index * len`, where `len` is known when building. Buffers are read up
    /// to 16 bytes at a time.
    pub fn chunk<I: Integer>(&self, index: Val<I>, len: Val<usize>) -> Items<T> {
        Items::from_node(read_chunk(&self.port, self.manner, index.cast(), len))
    }
}

fn read_chunk(port: &ReadPort, manner: Manner, index: Val<usize>, len: Val<usize>) -> Node {
    let len = trace::here(|trace| trace.require_count(len.node(), "a chunk's length")) as usize;
    super::data::record(&port.read(Request { index, len, manner }))
}

impl<T: Data> Writer<T> {
    /// Writes one item.
    pub fn set<I: Integer>(&self, index: Val<I>, item: Val<T>) {
        write_chunk(
            &self.port,
            self.manner,
            index.cast(),
            super::data::record(&[item.get().node()]),
        );
    }

    /// Writes the items from `index * items.len()`. Buffers are written up to 16 bytes at a time.
    pub fn set_chunk<I: Integer>(&self, index: Val<I>, items: &Slice<T>) {
        write_chunk(
            &self.port,
            self.manner,
            index.cast(),
            items.to_items().node(),
        );
    }
}

fn write_chunk(port: &WritePort, manner: Manner, index: Val<usize>, items: Node) {
    let items = super::parts(items);
    port.write(
        Request {
            index,
            len: items.len(),
            manner,
        },
        &items,
    );
}
