//! Arguments that bring code with them: operators, lazy inputs and outputs.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::launch::Passed;
use super::{Data, Val, parameter};
use crate::Arg;

/// All that some values hash, which tells them apart. It has room for `N` words in place.
pub(super) struct Key<const N: usize>(pub SmallVec<[u64; N]>);

impl<const N: usize> Key<N> {
    #[inline]
    pub(super) fn of(values: impl Hash) -> Self {
        let mut key = Self(SmallVec::new());
        values.hash(&mut key);
        key
    }
}

macro_rules! as_one_word {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(&mut self, number: $type) {
            self.0.push(number as u64);
        }
    )*};
}

impl<const N: usize> Hasher for Key<N> {
    as_one_word!(write_u8 u8, write_u32 u32, write_u64 u64, write_usize usize);

    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        self.0.extend(bytes.chunks(8).map(|chunk| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))));
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared whole")
    }
}

/// What an argument does, apart from its values.
#[derive(Clone)]
pub struct Code(Arc<Described<Declare>>);

type Declare = dyn Fn(&[Option<Code>; 2], &str) -> Box<dyn Any> + Send + Sync;

struct Described<F: ?Sized> {
    key: Key<4>,
    /// What it is made of, which is part of its identity.
    parts: [Option<Code>; 2],
    declare: F,
}

impl Code {
    /// `declare` adds the parameters under a name, and gives a handle. Codes with one `identity` must do the same.
    pub(crate) fn new<H: 'static>(identity: impl Hash, declare: impl Fn(&str) -> H + Send + Sync + 'static) -> Self {
        Self::of_parts(identity, [None, None], move |_, name| declare(name))
    }

    /// The handle that `join`, which captures nothing, makes of this one's and `other`'s.
    pub(super) fn zip<A: 'static, B: 'static, H: 'static, F>(self, other: Self, join: F) -> Self
    where
        F: Fn(A, B) -> H + Send + Sync + 'static,
    {
        const { assert!(size_of::<F>() == 0) };
        let declare = move |parts: &[_; 2], name: &str| join(part(parts, 0, name), part(parts, 1, name));
        Self::of_parts(std::any::TypeId::of::<F>(), [Some(self), Some(other)], declare)
    }

    fn of_parts<H: 'static>(
        identity: impl Hash,
        parts: [Option<Self>; 2],
        declare: impl Fn(&[Option<Self>; 2], &str) -> H + Send + Sync + 'static,
    ) -> Self {
        let declare = move |parts: &[_; 2], name: &str| -> Box<dyn Any> { Box::new(declare(parts, name)) };
        Self(Arc::new(Described { key: Key::of(identity), parts, declare }))
    }

    pub(crate) fn declare<H: 'static>(&self, name: &str) -> H {
        *(self.0.declare)(&self.0.parts, name).downcast().expect("the type of an argument says what its handle is")
    }
}

fn part<H: 'static>(parts: &[Option<Code>; 2], index: usize, name: &str) -> H {
    parts[index].as_ref().expect("a code declares only the parts that it has").declare(name)
}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Described { key, parts, .. } = &*self.0;
        state.write_usize(3 * key.0.len() + parts.iter().flatten().count());
        key.0.iter().for_each(|&word| state.write_u64(word));
        parts.iter().flatten().for_each(|part| part.hash(state));
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Code")
    }
}

/// Code, and the arguments for the parameters that it adds.
#[derive(Debug)]
pub(crate) struct Late<'a> {
    pub code: Code,
    pub args: Vec<Arg<'a>>,
}

impl<'a> Late<'a> {
    /// Its handle is a `Val<T>`.
    pub(crate) fn value<T: Data>(value: T) -> Self {
        let mut passed = Passed::default();
        passed.value(&value);
        let declare: fn(&str) -> Val<T> = parameter::<T>;
        Self { code: Code::new(std::any::TypeId::of::<Val<T>>(), declare), args: passed.args.into_vec() }
    }

    /// The handle that `join` makes of this one's. `join` captures nothing but what `identity` tells.
    pub(crate) fn map<A: 'static, H: 'static, F>(self, identity: impl Hash, join: F) -> Self
    where
        F: Fn(A) -> H + Send + Sync + 'static,
    {
        let (key, parts) = ((std::any::TypeId::of::<F>(), identity), [Some(self.code), None]);
        Self { code: Code::of_parts(key, parts, move |parts, name| join(part(parts, 0, name))), args: self.args }
    }

    /// The handle that `join`, which captures nothing, makes of this one's and `other`'s.
    pub(crate) fn zip<A: 'static, B: 'static, H: 'static, F>(mut self, other: Self, join: F) -> Self
    where
        F: Fn(A, B) -> H + Send + Sync + 'static,
    {
        self.args.extend(other.args);
        Self { code: self.code.zip(other.code, join), args: self.args }
    }

    /// As [`Arg::again`].
    pub(crate) fn again(&self) -> Self {
        Self { code: self.code.clone(), args: self.args.iter().map(Arg::again).collect() }
    }
}
