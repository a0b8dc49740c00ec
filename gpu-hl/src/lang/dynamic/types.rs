//! Types as values, and which of them the type variables stand for.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

use crate::ir::{Layout, Scalar};

use crate::lang::trace::TypeShape;
use crate::lang::{Data, Storable};

/// A type of the kernel language, as a value. It has no type variable among its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub shape: TypeShape,
    /// How a buffer holds it.
    pub layout: Layout,
}

impl Type {
    /// The type of a value that need not be an element of a buffer.
    pub(crate) fn of<T: Data>() -> Self {
        Self::of_shape(T::SHAPE)
    }

    /// The type of the elements of a `Buffer<T>`.
    pub(crate) fn of_element<T: Storable>() -> Self {
        Self {
            shape: T::SHAPE,
            layout: T::LAYOUT,
        }
    }

    pub(crate) fn of_shape(shape: TypeShape) -> Self {
        Self {
            shape,
            layout: shape.layout(),
        }
    }

    /// The tuple `(first, second)`.
    pub(crate) fn pair(first: Self, second: Self) -> Self {
        Self::of_shape(TypeShape::of_fields(&[first.shape, second.shape]))
    }

    /// Its size in a kernel's memory, where it has no padding.
    pub(crate) fn bytes(self) -> usize {
        self.shape.bytes() as usize
    }

    /// Whether it is a single float.
    pub(crate) fn is_float(self) -> bool {
        matches!(
            self.shape,
            TypeShape::F16 | TypeShape::BF16 | TypeShape::Scalar(Scalar::F32 | Scalar::F64)
        )
    }

    /// The least and the greatest value, if it is a single integer.
    pub(crate) fn integer_range(self) -> Option<(i128, i128)> {
        match self.shape {
            TypeShape::Scalar(scalar) if scalar.is_integer() => Some(scalar.bounds()),
            _ => None,
        }
    }
}

/// The type of no bytes.
impl Default for Type {
    fn default() -> Self {
        Self {
            shape: TypeShape::Struct(&[]),
            layout: Layout::new(Scalar::U8, 1),
        }
    }
}

/// The number of type variables.
const VARIABLES: usize = 5;

/// The type that each type variable stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Types([Option<Type>; VARIABLES]);

thread_local! {
    /// The types of the kernel or operator that this thread is building.
    static BOUND: Cell<Types> = const { Cell::new(Types::NONE) };
}

impl Types {
    /// No variable stands for anything.
    pub(crate) const NONE: Self = Self([None; VARIABLES]);

    pub(super) fn one(variable: u8, ty: Type) -> Self {
        let mut types = Self::NONE;
        types.0[usize::from(variable)] = Some(ty);
        types
    }

    /// These, and those of `others` for other variables.
    pub(crate) fn and(self, others: Self) -> Self {
        Self(std::array::from_fn(|variable| {
            self.0[variable].or(others.0[variable])
        }))
    }

    /// Makes the variables stand for these types until the result is dropped.
    #[must_use]
    pub(crate) fn bind(self) -> Binding {
        Binding {
            outer: BOUND.replace(self),
        }
    }

    /// Those that are bound now.
    pub(super) fn current() -> Self {
        BOUND.get()
    }

    /// The type that `variable` stands for now.
    pub(super) fn bound(variable: u8) -> Type {
        BOUND.get().0[usize::from(variable)].expect("code that uses a type variable binds it")
    }
}

/// Every launch hashes its types, so the variables that stand for nothing are left out.
impl Hash for Types {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.0.iter().flatten().count());
        for (variable, ty) in self.0.iter().enumerate() {
            if let Some(ty) = ty {
                (variable, ty).hash(state);
            }
        }
    }
}

/// The time for which some [`Types`] are bound.
pub(crate) struct Binding {
    outer: Types,
}

impl Drop for Binding {
    fn drop(&mut self) {
        BOUND.set(self.outer);
    }
}

impl TypeShape {
    /// The same, with the type that each variable stands for now in its place.
    pub(crate) fn resolved(self) -> Self {
        if !self.has_variable() {
            return self;
        }
        self.with_leaves(&|leaf| match leaf {
            Self::Variable(variable) => Types::bound(variable).shape,
            other => other,
        })
    }

    /// The same arrays and structs, of what `replace` makes of each of their innermost parts.
    pub(crate) fn with_leaves(self, replace: &dyn Fn(Self) -> Self) -> Self {
        match self {
            Self::Array(item, len) => Self::Array(&intern(&[item.with_leaves(replace)])[0], len),
            Self::Struct(fields) => {
                let fields = fields.iter().map(|field| field.with_leaves(replace));
                Self::of_fields(&Vec::from_iter(fields))
            }
            leaf => replace(leaf),
        }
    }

    fn of_fields(fields: &[Self]) -> Self {
        Self::Struct(intern(fields))
    }

    fn has_variable(self) -> bool {
        match self {
            Self::Variable(_) => true,
            Self::Array(item, _) => item.has_variable(),
            Self::Struct(fields) => fields.iter().any(|field| field.has_variable()),
            _ => false,
        }
    }
}

/// A copy of `shapes` that lasts as long as the program, as the parts of a shape must.
///
/// Equal lists share one copy. They are kept in a hash table that only grows, so every launch can
/// find one without taking a lock.
fn intern(shapes: &[TypeShape]) -> &'static [TypeShape] {
    struct Entry {
        shapes: Vec<TypeShape>,
        next: OnceLock<Box<Entry>>,
    }
    const BUCKETS: usize = 64;
    static TABLE: [OnceLock<Box<Entry>>; BUCKETS] = [const { OnceLock::new() }; BUCKETS];

    let mut link = &TABLE[FxBuildHasher.hash_one(shapes) as usize % BUCKETS];
    loop {
        let entry = link.get_or_init(|| {
            Box::new(Entry {
                shapes: shapes.to_vec(),
                next: OnceLock::new(),
            })
        });
        if entry.shapes == shapes {
            return &entry.shapes;
        }
        link = &entry.next;
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Item, Value};
    use super::*;

    #[test]
    fn a_variable_stands_for_the_innermost_binding() {
        let shape = <(bool, [Item; 2], Value)>::SHAPE;
        let _outer = Item::is(Type::of::<f32>())
            .and(Value::is(Type::of::<u8>()))
            .bind();
        {
            let _inner = Item::is(Type::of::<(i8, u64)>())
                .and(Value::is(Type::of::<bool>()))
                .bind();
            assert_eq!(shape.resolved(), <(bool, [(i8, u64); 2], bool)>::SHAPE);
        }
        assert_eq!(shape.resolved(), <(bool, [f32; 2], u8)>::SHAPE);
    }

    #[test]
    fn a_type_that_is_made_again_takes_no_more_memory() {
        let fields = || match Type::pair(Type::of::<u16>(), Type::of::<f64>()).shape {
            TypeShape::Struct(fields) => fields,
            other => panic!("a pair is {other:?}"),
        };
        assert!(std::ptr::eq(fields(), fields()));
        assert_eq!(TypeShape::Struct(fields()), <(u16, f64)>::SHAPE);
    }
}
