//! Arguments that bring code with them: operators, lazy inputs and outputs.
//!
//! Such an argument is a [`Fragment`] of a kernel. Its [`Code`] declares parameters and gives a
//! *handle*, such as a function that the kernel then calls. Its values are passed at each launch.
//! Codes form a tree with an identity, by which a device finds the kernel that it has compiled.

use std::any::{Any, TypeId};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::dynamic::Types;
use super::operator::Function;
use crate::ir::{self, Kernel, Target};
use crate::{Arg, Error, Result};

/// The most buffers, operators and values that one argument is made of, each counted as often as it
/// is used.
///
/// Building a kernel recurses through a [`Code`], so this bounds the stack that it takes, and the
/// time of each launch.
pub(crate) const MAX_PARTS: usize = 1024;

/// Up to so many parts, recursion through a code takes too little stack to matter.
const FEW_PARTS: usize = 32;

/// The error for an input or an output that is past [`MAX_PARTS`].
#[cold]
pub(crate) fn too_many_parts() -> Error {
    Error::invalid(format!(
        "a lazy input or output has more than {MAX_PARTS} parts (buffers, operators and limits); `collect` some of it \
         first, or write the repetition as a loop in one operator"
    ))
}

/// All that some values hash, which tells them apart. It has room for `N` words in place.
pub(crate) struct LaunchKey<const N: usize>(pub SmallVec<[u64; N]>);

impl<const N: usize> LaunchKey<N> {
    #[inline]
    pub(crate) fn of(values: impl Hash) -> Self {
        let mut key = Self(SmallVec::new());
        values.hash(&mut key);
        key
    }

    /// Adds the identity of `code` and of all its parts.
    pub(crate) fn add_code(&mut self, mut code: &Code) {
        // A chain grows along its first part or its second, so recursing only into the smaller
        // keeps the stack shallow.
        loop {
            let Described { key, parts, .. } = &*code.0;
            let (form, smaller, larger) = match parts {
                [Some(first), Some(second)] if first.0.leaves < second.0.leaves => {
                    (0, Some(first), Some(second))
                }
                [Some(first), Some(second)] => (1, Some(second), Some(first)),
                [Some(only), None] | [None, Some(only)] => (2, None, Some(only)),
                [None, None] => (3, None, None),
            };
            self.0.push(4 * key.0.len() as u64 + form);
            key.0.iter().for_each(|&word| self.0.push(word));
            if let Some(smaller) = smaller {
                self.add_code(smaller);
            }
            let Some(larger) = larger else { return };
            code = larger;
        }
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

impl<const N: usize> Hasher for LaunchKey<N> {
    as_one_word!(write_u8 u8, write_u32 u32, write_u64 u64, write_usize usize);

    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        self.0.extend(bytes.chunks(8).map(|chunk| {
            chunk
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte))
        }));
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
    key: LaunchKey<8>,
    /// What it is made of, which is part of its identity.
    parts: [Option<Code>; 2],
    /// The number of codes without parts at the ends of that tree.
    leaves: usize,
    /// Why it cannot be launched, if it or one of its parts is a mistake.
    mistake: Option<&'static str>,
    declare: F,
}

impl Code {
    /// `declare` adds the parameters under a name, and gives a handle. It captures nothing but what
    /// `identity` tells.
    pub(crate) fn new<H: 'static, F>(identity: impl Hash, declare: F) -> Self
    where
        F: Fn(&str) -> H + Send + Sync + 'static,
    {
        let identity = (TypeId::of::<F>(), identity);
        Self::of_parts(identity, [None, None], move |_, name| declare(name))
    }

    /// The handle that `join`, which captures nothing, makes of this one's and `other`'s.
    pub(super) fn zip<A: 'static, B: 'static, H: 'static, F>(self, other: Self, join: F) -> Self
    where
        F: Fn(A, B) -> H + Send + Sync + 'static,
    {
        const { assert!(size_of::<F>() == 0) };
        let declare =
            move |parts: &[_; 2], name: &str| join(part(parts, 0, name), part(parts, 1, name));
        Self::of_parts(TypeId::of::<F>(), [Some(self), Some(other)], declare)
    }

    fn of_parts<H: 'static>(
        identity: impl Hash,
        parts: [Option<Self>; 2],
        declare: impl Fn(&[Option<Self>; 2], &str) -> H + Send + Sync + 'static,
    ) -> Self {
        let (leaves, mistake) = leaves_and_mistake(&parts);
        if leaves > MAX_PARTS {
            return Self::over_the_limit();
        }
        let declare =
            move |parts: &[_; 2], name: &str| -> Box<dyn Any> { Box::new(declare(parts, name)) };

        Self(Arc::new(Described {
            key: LaunchKey::of(identity),
            parts,
            leaves,
            mistake,
            declare,
        }))
    }

    /// Stands for a code that is refused for this reason, as is whatever is made of it.
    #[cold]
    pub(super) fn mistaken(reason: &'static str) -> Self {
        Self::never_built(1, Some(reason))
    }

    /// Stands for any code that is too large. It holds no parts, and whatever is made of it is too
    /// large as well.
    #[cold]
    fn over_the_limit() -> Self {
        Self::never_built(MAX_PARTS + 1, None)
    }

    fn never_built(leaves: usize, mistake: Option<&'static str>) -> Self {
        let declare = |_: &[_; 2], _: &str| -> Box<dyn Any> {
            unreachable!("no kernel is built with such a code")
        };
        Self(Arc::new(Described {
            key: LaunchKey::of(()),
            parts: [None, None],
            leaves,
            mistake,
            declare,
        }))
    }

    /// Fails if it is [mistaken](Self::mistaken), or past [`MAX_PARTS`].
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(reason) = self.0.mistake {
            return Err(Error::invalid(reason));
        }
        if self.is_too_large() {
            Err(too_many_parts())
        } else {
            Ok(())
        }
    }

    #[inline]
    fn is_too_large(&self) -> bool {
        self.0.leaves > MAX_PARTS
    }

    pub(crate) fn declare<H: 'static>(&self, name: &str) -> H {
        // The caller's type variables mean nothing to the code, which binds its own.
        let _binding = Types::NONE.bind();
        self.declare_as_bound(name)
    }

    /// As [`declare`](Self::declare), with the types that are bound now.
    fn declare_as_bound<H: 'static>(&self, name: &str) -> H {
        *(self.0.declare)(&self.0.parts, name)
            .downcast()
            .expect("the type of an argument says what its handle is")
    }
}

/// Those of a code that is made of `parts`.
fn leaves_and_mistake(parts: &[Option<Code>; 2]) -> (usize, Option<&'static str>) {
    let parts = parts.iter().flatten();
    let leaves: usize = parts.clone().map(|part| part.0.leaves).sum();
    (leaves.max(1), parts.clone().find_map(|part| part.0.mistake))
}

fn part<H: 'static>(parts: &[Option<Code>; 2], index: usize, name: &str) -> H {
    parts[index]
        .as_ref()
        .expect("a code declares only the parts that it has")
        .declare(name)
}

impl<F: ?Sized> Drop for Described<F> {
    #[inline]
    fn drop(&mut self) {
        if self.leaves > FEW_PARTS {
            drop_in_a_loop(&mut self.parts);
        }
    }
}

/// Takes a long chain apart, where the fields' own drops would recurse.
#[cold]
fn drop_in_a_loop(parts: &mut [Option<Code>; 2]) {
    let mut pending = Vec::from_iter(parts.iter_mut().filter_map(Option::take));
    while let Some(mut code) = pending.pop() {
        if let Some(unshared) = Arc::get_mut(&mut code.0) {
            pending.extend(unshared.parts.iter_mut().filter_map(Option::take));
        }
    }
}

/// As [`build`](super::build), for a `body` that declares `codes`. A long chain gets a stack with
/// room for it.
#[track_caller]
pub fn build_with_codes(
    name: &str,
    target: &Target,
    codes: &[Code],
    body: &dyn Fn(),
) -> Result<Kernel> {
    if codes.iter().all(|code| code.0.leaves <= FEW_PARTS) {
        return super::build(name, target, body);
    }
    ir::with_deep_stack(|| super::build(name, target, body))
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Code")
    }
}

/// Code, and the arguments for the parameters that it adds.
#[derive(Debug)]
pub(crate) struct Fragment<'a> {
    pub code: Code,
    pub args: Vec<Arg<'a>>,
}

impl<'a> Fragment<'a> {
    /// Code that has no parameters.
    pub(crate) fn without_arguments(code: Code) -> Self {
        Self {
            code,
            args: Vec::new(),
        }
    }

    /// The handle that `join` makes of this one's. `join` captures nothing but what `identity`
    /// tells.
    pub(crate) fn map<A: 'static, H: 'static, F>(self, identity: impl Hash, join: F) -> Self
    where
        F: Fn(A) -> H + Send + Sync + 'static,
    {
        let key = (TypeId::of::<F>(), identity);
        let parts = [Some(self.code), None];
        Self {
            code: Code::of_parts(key, parts, move |parts, name| join(part(parts, 0, name))),
            args: self.args,
        }
    }

    /// The handle that `join`, which captures nothing, makes of this one's and `other`'s.
    pub(crate) fn zip<A: 'static, B: 'static, H: 'static, F>(mut self, other: Self, join: F) -> Self
    where
        F: Fn(A, B) -> H + Send + Sync + 'static,
    {
        let code = self.code.zip(other.code, join);
        if code.is_too_large() {
            // It is never launched, and an input that is zipped with itself would double its
            // arguments each time.
            return Self {
                code,
                args: Vec::new(),
            };
        }
        self.args.extend(other.args);
        Self {
            code,
            args: self.args,
        }
    }

    /// The same operator, with `types` bound while it declares its parameters and whenever it is
    /// called.
    pub(super) fn with_types(self, types: Types) -> Self {
        let declare = move |parts: &[Option<Code>; 2], name: &str| -> Function {
            let inner = parts[0].as_ref().expect("it has the operator as its part");
            let _binding = types.bind();
            let function: Function = inner.declare_as_bound(name);
            Rc::new(move |input| {
                let _binding = types.bind();
                function(input)
            })
        };
        let code = Code::of_parts(
            (TypeId::of::<Types>(), types),
            [Some(self.code), None],
            declare,
        );
        Self {
            code,
            args: self.args,
        }
    }

    /// As [`Arg::again`].
    pub(crate) fn again(&self) -> Self {
        Self {
            code: self.code.clone(),
            args: self.args.iter().map(Arg::again).collect(),
        }
    }
}
