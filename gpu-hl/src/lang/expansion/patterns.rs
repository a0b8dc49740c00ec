//! Matching, and the enums that it takes apart.

use super::super::number::Primitive;
use super::super::trace::TypeShape;
use super::super::{Data, Real, Ref, Val, select};
use super::{Any, Composite, eq};
use crate::ir::Constant;

/// What can be matched on the device.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot match a `{Self}` on the device",
    note = "a struct or an enum needs `#[derive(Data)]`",
    note = "to match a value of the host while the kernel is built, mark this with `#[specialize]`"
)]
pub trait Subject {
    /// What it stands for in plain Rust, against which the patterns are checked.
    type Plain;
    /// What the patterns take apart. A value is read first, since an arm may assign to its place.
    type Open: Subject + Copy;
    fn open(self) -> Self::Open;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Subject for Val<T> {
    type Plain = T;
    type Open = Self;

    fn open(self) -> Self {
        self.get()
    }
}

macro_rules! references {
    ($($reference:ty, $mutable:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Data> Subject for $reference {
            type Plain = &'static T;
            type Open = Ref<T, $mutable>;

            fn open(self) -> Self::Open {
                Ref(*self)
            }
        }

        impl<T: Data> Any<&$reference> {
            /// A pattern that looks through a reference binds references.
            pub fn __part<F: Data>(self, field: Val<F>) -> Ref<F, $mutable> {
                Ref(field)
            }
        }
    )*};
}
references!(Ref<T>, false; Ref<T, true>, true; &Val<T>, false; &mut Val<T>, true;);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$first: Subject, $($rest: Subject),*> Subject for ($first, $($rest),*) {
            type Plain = ($first::Plain, $($rest::Plain),*);
            type Open = ($first::Open, $($rest::Open),*);

            #[allow(non_snake_case, reason = "the types' names serve as the values'")]
            fn open(self) -> Self::Open {
                let ($first, $($rest),*) = self;
                ($first.open(), $($rest.open()),*)
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H);

impl<T: Data> Any<T> {
    /// A value of the host that is matched on the device becomes a constant.
    pub fn __matched(self) -> Val<T> {
        self.0.into()
    }
}

impl<T: Composite, const MUTABLE: bool> Any<Ref<T, MUTABLE>> {
    pub fn __parts(self) -> T::Parts {
        **self.0
    }
}

/// A Rust value of the type that `_subject` stands for, in code that is only type-checked.
pub fn plain<S: Subject>(_subject: &S) -> S::Plain {
    unreachable!("it is called only in closures that never run")
}

/// Whether `value` matches a pattern in capitals. That may name a variant, for which a type's own
/// `==` does not count.
#[track_caller]
pub fn is_constant<T: Data>(value: Val<T>, constant: Val<T>) -> Val<bool> {
    let TypeShape::Struct([TypeShape::Tag(_), ..]) = T::SHAPE else {
        return eq(value, constant);
    };
    let tags = [value.node(), constant.node()]
        .map(|node| Val::<u32>::traced(|trace| trace.parts(node)[0]));
    both(eq(tags[0], tags[1]), eq(value, constant))
}

/// `left & right`, which builds nothing if one of them is known.
pub fn both(left: Val<bool>, right: Val<bool>) -> Val<bool> {
    match (left.known(), right.known()) {
        (Some(true), _) | (_, Some(false)) => right,
        (Some(false), _) | (_, Some(true)) => left,
        (None, None) => left & right,
    }
}

/// Gives `each` the scalars of a variant's field, or zeros if the enum is another variant.
pub fn scalars_or_zeros<T: Data>(field: Option<&T>, each: &mut dyn FnMut(Constant)) {
    match field {
        Some(field) => field.scalars(each),
        None => zeros(T::SHAPE, each),
    }
}

pub(in crate::lang) fn zeros(shape: TypeShape, each: &mut dyn FnMut(Constant)) {
    match shape {
        TypeShape::Scalar(scalar) => each(Constant::from_bits(scalar, 0)),
        TypeShape::Variable(_) => zeros(shape.resolved(), each),
        TypeShape::F16 | TypeShape::BF16 => each(0u16.into()),
        TypeShape::Selector(_) | TypeShape::Tag(_) => each(0u32.into()),
        TypeShape::Array(item, len) => (0..len).for_each(|_| zeros(*item, each)),
        TypeShape::Struct(fields) => fields.iter().for_each(|&field| zeros(field, each)),
    }
}

/// What can stand before `as`.
#[diagnostic::on_unimplemented(
    message = "`as` takes a number, a `bool` or an enum without fields, and not `{Self}`"
)]
pub trait Castable: Data {
    fn cast_to<U: Real>(value: Val<Self>) -> Val<U>;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Castable for T {
    fn cast_to<U: Real>(value: Val<T>) -> Val<U> {
        value.cast()
    }
}

pub fn cast<U: Real>(value: Val<impl Castable>) -> Val<U> {
    Castable::cast_to(value)
}

/// The one of `discriminants` whose position is `tag`.
pub fn discriminant<U: Real>(tag: Val<u32>, discriminants: &[i64]) -> Val<U> {
    let tag = tag.get();
    let chosen = (0..)
        .zip(discriminants)
        .filter(|&(position, &discriminant)| i64::from(position) != discriminant);
    chosen.fold(tag.cast(), |others, (position, &discriminant): (u32, _)| {
        select(
            eq(tag, position.into()),
            Val::from(discriminant).cast(),
            others,
        )
    })
}

/// What can stand before `?`.
#[diagnostic::on_unimplemented(message = "`?` takes an `Option` or a `Result`")]
pub trait Tried: Copy {
    type Success;
    type Failure;
    fn succeeding(success: Self::Success) -> Self;
    fn fails(self) -> Val<bool>;
    fn success(self) -> Self::Success;
    fn failure(self) -> Self::Failure;
}

/// What a function can return where `?` meets the failure `F`.
#[diagnostic::on_unimplemented(
    message = "this `?` returns a failure that the function's result cannot hold",
    note = "`?` on an `Option` needs a function that returns one, and on a `Result` one with the same type of error"
)]
pub trait Fails<F> {
    fn with(failure: F) -> Self;
}

/// The failure of an `Option`.
pub struct Missing;
