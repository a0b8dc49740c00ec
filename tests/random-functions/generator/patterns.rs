//! Patterns, and `match`. Writing a pattern declares its variables.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::printing::macro_argument;
use crate::scope::{Generator, Kind};
use crate::types::{I8, I32, I64, Integer, Type, U8, U16};

/// Whether a parameter or the variables of a pattern are values, `&`s or `&mut`s.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binding {
    Value,
    Shared,
    Mutable,
}

/// Writes the pattern for one field.
type Subpattern = fn(&mut Generator, &Type, Binding) -> TokenStream;

fn variant_count(ty: &Type) -> Option<usize> {
    match ty {
        Type::Option(_) | Type::Result(_) => Some(2),
        Type::Shape => Some(4),
        _ => None,
    }
}

impl Generator {
    /// A pattern that every value matches.
    pub(crate) fn irrefutable(&mut self, ty: &Type, binding: Binding) -> TokenStream {
        if matches!(ty, Type::Pair(..) | Type::Array(_) | Type::Point) && self.one_in(2) {
            return self.destructure(ty, 0, binding, Self::irrefutable);
        }
        match binding {
            _ if self.one_in(10) => quote!(_),
            Binding::Value => {
                let writable = self.one_in(3);
                let name = self.declare_fresh(Kind::Value(ty.clone()), writable);
                if writable {
                    quote!(mut #name)
                } else {
                    quote!(#name)
                }
            }
            Binding::Shared | Binding::Mutable => {
                let name =
                    self.declare_fresh(Kind::Reference(ty.clone()), binding == Binding::Mutable);
                quote!(#name)
            }
        }
    }

    /// A pattern that some values may fail to match.
    pub(crate) fn refutable(&mut self, ty: &Type, binding: Binding) -> TokenStream {
        match ty {
            Type::Integer(integer) => self.integer_pattern(*integer),
            Type::Bool => self.pick_word("true false"),
            Type::Float(_) => quote!(-1e9..=1.0),
            _ => {
                let variant = self.rng.usize(0..variant_count(ty).unwrap_or(1));
                self.destructure(ty, variant, binding, |this, field, binding| {
                    if this.one_in(3) {
                        this.refutable(field, binding)
                    } else {
                        this.irrefutable(field, binding)
                    }
                })
            }
        }
    }

    /// A refutable pattern, which may have a guard.
    pub(crate) fn guarded_pattern(&mut self, ty: &Type) -> TokenStream {
        let pattern = self.refutable(ty, Binding::Value);
        if !self.one_in(3) {
            return pattern;
        }
        // Kernels refuse an early exit from a guard. With no fuel, the operands are leaves, which
        // have none.
        let fuel = std::mem::take(&mut self.fuel);
        let guard = self.frozen(Self::test);
        self.fuel = fuel;
        // The pattern may be that of a `matches!`.
        let guard = macro_argument(guard);
        quote!(#pattern if #guard)
    }

    fn integer_pattern(&mut self, integer: Integer) -> TokenStream {
        let mut values = [self.integer_value(integer), self.integer_value(integer)];
        values.sort_unstable();
        let [low, high] = values.map(Literal::i128_unsuffixed);
        // Within an array's pattern, a range that is open at one end needs its parentheses.
        self.pick(&[
            quote!(#low),
            quote!((#low | #high)),
            quote!(#low..=#high),
            quote!((..=#high)),
            quote!((#low..)),
        ])
    }

    /// The pattern of one variant of an enum, or of the fields of another type.
    fn destructure(
        &mut self,
        ty: &Type,
        variant: usize,
        binding: Binding,
        subpattern: Subpattern,
    ) -> TokenStream {
        let mut field = |ty: &Type| subpattern(self, ty, binding);
        let mut tuple = |path: TokenStream, types: &[&Type]| {
            let fields = types.iter().map(|ty| field(ty));
            quote!(#path(#(#fields),*))
        };
        match (ty, variant) {
            (Type::Option(inner), 0) => tuple(quote!(Some), &[inner]),
            (Type::Option(_), _) => quote!(None),
            (Type::Result(inner), 0) => tuple(quote!(Ok), &[inner]),
            (Type::Result(_), _) => tuple(quote!(Err), &[&U8]),
            (Type::Pair(first, second), _) => tuple(quote!(), &[first, second]),
            (Type::Shape, 0) => tuple(quote!(Shape::Disc), &[&U16]),
            (Type::Shape, 1) => tuple(quote!(Shape::Tagged), &[&I8.option(), &I64]),
            (Type::Shape, 2) => {
                let corner = field(&Type::Point);
                let filled = field(&Type::Bool);
                quote!(Shape::Square { corner: #corner, filled: #filled })
            }
            (Type::Shape, _) => quote!(Shape::Empty),
            (Type::Point, _) => {
                let x = field(&I32);
                quote!(Point { x: #x, .. })
            }
            (Type::Array(item), _) => {
                let first = field(item);
                let last = field(item);
                quote!([#first, .., #last])
            }
            (Type::Integer(_) | Type::Float(_) | Type::Bool, _) => {
                unreachable!("a primitive has no fields")
            }
        }
    }

    /// A `match` of a random value, whose arms `arm` writes.
    pub(crate) fn match_with(&mut self, arm: impl Fn(&mut Self) -> TokenStream) -> TokenStream {
        let ty = if self.one_in(2) {
            self.enum_type()
        } else {
            self.any_type()
        };
        let scrutinee = self.expression(&ty);
        let mut arms = Vec::new();
        let mut add_arm = |this: &mut Self, write_pattern: &dyn Fn(&mut Self) -> TokenStream| {
            this.scoped(|this| {
                let pattern = write_pattern(this);
                let body = arm(this);
                arms.push(quote!(#pattern => #body,));
            });
        };
        add_arm(self, &|this| this.guarded_pattern(&ty));
        match variant_count(&ty) {
            Some(count) if self.one_in(2) => {
                for variant in 0..count {
                    add_arm(self, &|this| {
                        this.destructure(&ty, variant, Binding::Value, Self::irrefutable)
                    });
                }
            }
            _ => add_arm(self, &|this| this.irrefutable(&ty, Binding::Value)),
        }
        quote!(match #scrutinee { #(#arms)* })
    }

    /// The condition of an `if`, which may be a `let` or a chain. Its variables stay in scope.
    pub(crate) fn if_condition(&mut self) -> TokenStream {
        if !self.one_in(3) {
            return self.expression(&Type::Bool);
        }
        let ty = self.enum_type();
        let value = self.expression(&ty);
        let pattern = self.refutable(&ty, Binding::Value);
        if !self.one_in(3) {
            return quote!(let #pattern = #value);
        }
        let further = self.expression(&Type::Bool);
        quote!(let #pattern = #value && #further)
    }
}
