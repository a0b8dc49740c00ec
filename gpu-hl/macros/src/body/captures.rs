//! What an operator captures: each variable from around it, or as in Rust's closures, only the
//! fields that it names.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Member};

use super::Body;
use super::expression::{swizzle, variable};

/// A place outside an operator.
pub(crate) struct Capture {
    pub place: Expr,
    /// The variable that stands for it within the operator.
    pub name: Ident,
    /// Its name in generated source.
    pub label: String,
    /// The names of the variable and of its fields.
    path: Vec<String>,
}

impl Body {
    /// The variable that stands for `place`, if this is an operator that captures that.
    pub(super) fn capture(&mut self, place: &Expr) -> Option<Ident> {
        let path = self.captures.as_ref().and(self.outer_path(place))?;
        let captures = self.captures.as_mut()?;
        let position = captures
            .iter()
            .position(|earlier| earlier.path == path)
            .unwrap_or_else(|| {
                let label = path.join("_");
                let name = match place {
                    // It keeps its name, which `host!` and the like may use.
                    Expr::Path(plain) if label != "self" => plain.path.segments[0].ident.clone(),
                    _ => Ident::new(
                        &format!("__captured{}", captures.len()),
                        Span::mixed_site().located_at(place.span()),
                    ),
                };
                captures.push(Capture {
                    place: place.clone(),
                    name,
                    label,
                    path,
                });
                captures.len() - 1
            });
        let mut name = captures[position].name.clone();
        name.set_span(name.span().located_at(place.span()));
        Some(name)
    }

    /// The names in `place`, if it is a variable that is not bound here, or a field of one.
    fn outer_path(&self, place: &Expr) -> Option<Vec<String>> {
        match place {
            Expr::Path(path) => variable(path)
                .filter(|name| !self.bound.contains(name))
                .map(|name| vec![name.to_string()]),
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let field = match member {
                    Member::Named(name) if swizzle(name).is_some() => return None,
                    Member::Named(name) => name.to_string(),
                    Member::Unnamed(position) => position.index.to_string(),
                };
                let mut path = self.outer_path(base)?;
                path.push(field);
                Some(path)
            }
            _ => None,
        }
    }
}
