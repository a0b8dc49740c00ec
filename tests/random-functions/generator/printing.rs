//! From tokens to text that a person can read, with parentheses only where precedence needs them.

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, File};

/// Makes one operand of `code`, by invisible parentheses.
pub(crate) fn operand(code: TokenStream) -> TokenStream {
    Group::new(Delimiter::None, code).into_token_stream()
}

pub(crate) fn print(code: TokenStream) -> syn::Result<String> {
    let mut file: File = syn::parse2(code)?;
    Ungroup.visit_file_mut(&mut file);
    Ok(prettyplease::unparse(&file))
}

/// Gives an expression the parentheses that it needs at once, since `print` does not parse a
/// macro's arguments.
pub(crate) fn macro_argument(code: TokenStream) -> TokenStream {
    let mut expression: Expr = syn::parse2(code).expect("a generated expression parses");
    Ungroup.visit_expr_mut(&mut expression);
    expression.into_token_stream()
}

/// Removes the invisible parentheses from a parsed tree. The printers then add those that its shape
/// needs.
struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        while let Expr::Group(group) = expression {
            *expression = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}
