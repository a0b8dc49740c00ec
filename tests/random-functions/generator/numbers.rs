//! Expressions of numbers and of `bool`. Floats use only the operations that are exact.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use crate::printing::{macro_argument, operand};
use crate::scope::Generator;
use crate::types::{Integer, Type, U32, U64};

impl Generator {
    /// Mostly a small number, and otherwise one at an end of the type or anywhere in it.
    pub(crate) fn integer_value(&mut self, integer: Integer) -> i128 {
        match self.rng.u32(0..10) {
            0 => integer.min(),
            1 => integer.max(),
            2 => self.rng.i128(integer.min()..=integer.max()),
            _ => self.rng.i128(integer.min().max(-3)..10),
        }
    }

    /// A literal of a number. Without a suffix, the context must give it its type.
    pub(crate) fn literal(&mut self, ty: &Type, suffixed: bool) -> TokenStream {
        let digits = match ty.as_integer() {
            Some(integer) => self.integer_value(integer).to_string(),
            None => self
                .pick(&[
                    "0.0",
                    "-0.0",
                    "1.0",
                    "0.1",
                    "-2.5",
                    "3.0",
                    "1e-40",
                    "1e30",
                    "16777217.0",
                ])
                .into(),
        };
        let suffix = if suffixed {
            ty.to_token_stream().to_string()
        } else {
            String::new()
        };
        operand(
            format!("{digits}{suffix}")
                .parse()
                .expect("a literal is a Rust token"),
        )
    }

    pub(crate) fn arithmetic(&mut self, ty: &Type) -> Option<TokenStream> {
        let operator = match ty {
            Type::Integer(_) => self.pick_word("+ + - * & | ^"),
            Type::Float(_) => self.pick_word("+ - * /"),
            _ => return None,
        };
        if self.one_in(8) {
            let left = self.literal(ty, false);
            let right = self.expression(ty);
            // Rust knows the type of this only once it has settled the literal's, which is too late
            // for a method call.
            return Some(quote!({ let result: #ty = #left #operator #right; result }));
        }
        let left = self.expression(ty);
        let right = self.inferred(ty);
        Some(quote!(#left #operator #right))
    }

    pub(crate) fn division(&mut self, ty: &Type) -> Option<TokenStream> {
        ty.as_integer()?;
        let dividend = self.expression(ty);
        // A positive divisor rules out both of the divisions that panic: by zero, and of the least
        // number by -1.
        let divisor = if self.one_in(2) {
            Literal::u8_unsuffixed(self.rng.u8(1..10)).into_token_stream()
        } else {
            let number = self.expression(ty);
            operand(quote!(#number.max(1)))
        };
        Some(self.pick(&[
            quote!(#dividend / #divisor),
            quote!(#dividend % #divisor),
            quote!(#dividend.div_euclid(#divisor)),
            quote!(#dividend.rem_euclid(#divisor)),
        ]))
    }

    pub(crate) fn shift(&mut self, ty: &Type) -> Option<TokenStream> {
        let integer = ty.as_integer()?;
        let number = self.expression(ty);
        let operator = self.pick_word("<< >>");
        let count = if self.one_in(2) {
            Literal::u32_unsuffixed(self.rng.u32(0..integer.bits)).into_token_stream()
        } else {
            let count_type = self.integer_type();
            self.expression(&count_type)
        };
        Some(quote!(#number #operator #count))
    }

    pub(crate) fn unary(&mut self, ty: &Type) -> Option<TokenStream> {
        let operator = match ty {
            Type::Integer(Integer { signed: true, .. }) => self.pick_word("- !"),
            Type::Integer(_) | Type::Bool => quote!(!),
            Type::Float(_) | Type::Point => quote!(-),
            _ => return None,
        };
        let value = self.expression(ty);
        Some(quote!(#operator #value))
    }

    pub(crate) fn cast(&mut self, ty: &Type) -> Option<TokenStream> {
        if !ty.is_number() {
            return None;
        }
        let from = if ty.is_integer() && self.one_in(6) {
            Type::Bool
        } else {
            self.number_type()
        };
        let value = self.expression(&from);
        Some(quote!(#value as #ty))
    }

    pub(crate) fn integer_method(&mut self, ty: &Type) -> Option<TokenStream> {
        let integer = ty.as_integer()?;
        let receiver = self.expression(ty);
        Some(match self.rng.u32(0..6) {
            0 => {
                let signed_only = if integer.signed {
                    "wrapping_abs signum"
                } else {
                    ""
                };
                let method = self.pick_word(&format!(
                    "reverse_bits swap_bytes wrapping_neg {signed_only}"
                ));
                quote!(#receiver.#method())
            }
            1 => {
                let method = self.pick_word("count_ones leading_zeros trailing_zeros leading_ones");
                quote!(#receiver.#method() as #ty)
            }
            2 => {
                let method = self.pick_word("rotate_left rotate_right wrapping_shl unbounded_shr");
                let count = self.inferred(&U32);
                quote!(#receiver.#method(#count))
            }
            _ => {
                let method = self.pick_word(
                    "min max midpoint wrapping_mul saturating_add saturating_sub saturating_mul",
                );
                let other = self.inferred(ty);
                quote!(#receiver.#method(#other))
            }
        })
    }

    pub(crate) fn float_method(&mut self, ty: &Type) -> Option<TokenStream> {
        let Type::Float(_) = ty else { return None };
        let receiver = self.expression(ty);
        Some(match self.rng.u32(0..4) {
            0 => {
                let method = self.pick_word("min max");
                let other = self.inferred(ty);
                // Rust may give either of two zeros. Adding zero makes both positive.
                quote!(#receiver.#method(#other) + 0.0)
            }
            1 => {
                let factor = self.inferred(ty);
                let addend = self.inferred(ty);
                quote!(#receiver.mul_add(#factor, #addend))
            }
            _ => {
                let method =
                    self.pick_word("abs sqrt floor ceil trunc round round_ties_even fract recip");
                quote!(#receiver.#method())
            }
        })
    }

    /// Arithmetic that tells whether it overflowed.
    pub(crate) fn checked_arithmetic(&mut self, ty: &Type) -> Option<TokenStream> {
        let (number, methods) = match ty {
            Type::Option(number) => (
                number,
                "checked_add checked_sub checked_mul checked_div checked_rem",
            ),
            Type::Pair(number, flag) if **flag == Type::Bool => {
                (number, "overflowing_add overflowing_mul")
            }
            _ => return None,
        };
        number.as_integer()?;
        let left = self.expression(number);
        let method = self.pick_word(methods);
        let right = self.inferred(number);
        Some(quote!(#left.#method(#right)))
    }

    pub(crate) fn condition(&mut self, ty: &Type) -> Option<TokenStream> {
        (*ty == Type::Bool).then(|| self.test())
    }

    /// A comparison, a logical operator or a `matches!`.
    pub(crate) fn test(&mut self) -> TokenStream {
        match self.rng.u32(0..9) {
            0 | 1 => {
                let left = self.expression(&Type::Bool);
                let operator = self.pick_word("&& && || || & ^");
                let right = self.expression(&Type::Bool);
                quote!(#left #operator #right)
            }
            2 => {
                // `==` borrows its operands, unless they are primitive.
                let compared = self.any_type();
                let left = self.expression(&compared);
                let operator = self.pick_word("== !=");
                let right = self.frozen(|this| this.expression(&compared));
                quote!(#left #operator #right)
            }
            3 => {
                let measured = self.pick(&[Type::Point, Type::Shape]);
                let receiver = self.expression(&measured);
                let limit = self.frozen(|this| this.inferred(&U64));
                quote!(#receiver.exceeds(#limit))
            }
            4 => {
                let matched = self.enum_type();
                let value = macro_argument(self.expression(&matched));
                let pattern = self.scoped(|this| this.guarded_pattern(&matched));
                quote!(matches!(#value, #pattern))
            }
            _ => {
                let compared = self.number_type();
                let left = self.expression(&compared);
                let operator = self.pick_word("< <= > >= != ==");
                let right = self.inferred(&compared);
                quote!(#left #operator #right)
            }
        }
    }
}
