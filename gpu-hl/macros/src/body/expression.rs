//! Operators, calls, places and literals.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{BinOp, Error, Expr, Ident, Lit, Member, Result, UnOp};

use super::messages::{operation, typed};
use super::{Body, Use, at};
use crate::names::{is_in, standard_variant, twin_field, variant, variant_setter};
use crate::spans::stretch;

/// What is done with a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

/// The type that stands for the letters of `name`, if it is a swizzle.
pub(crate) fn swizzle(name: &Ident) -> Option<TokenStream> {
    let letters: Vec<_> = name
        .to_string()
        .chars()
        .map(|letter| "xyzw".find(letter))
        .collect::<Option<_>>()?;
    let count = letters.len();
    let code = letters.iter().rfold(0, |code, letter| code * 4 + letter);
    matches!(count, 2..=4).then(|| at!(name, rt => #rt::Pick::<#count, #code>))
}

pub(super) fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Group(inner) => is_place(&inner.expr),
        Expr::Paren(inner) => is_place(&inner.expr),
        Expr::Path(path) => variable(path).is_some(),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        _ => matches!(expr, Expr::Field(_) | Expr::Index(_)),
    }
}

/// Constants and types begin with a capital.
pub(super) fn variable(path: &syn::ExprPath) -> Option<&Ident> {
    path.path
        .get_ident()
        .filter(|name| !name.to_string().starts_with(char::is_uppercase))
}

/// Whether a method of this name changes its receiver, which then must be allowed to change.
pub(super) fn writes(method: &Ident) -> bool {
    let name = method.to_string();
    name.starts_with("fetch_")
        || name.starts_with("compare_exchange")
        || name.ends_with("_mut")
        || name.ends_with("_mut_checked")
        || name.ends_with("_slice") && name != "as_slice"
        || [
            "store",
            "swap",
            "compare_and_swap",
            "fill",
            "fill_with",
            "copy_within",
        ]
        .contains(&&*name)
}

/// Whether `op` is `+=` or one of its kin.
pub(super) fn assigns(op: &BinOp) -> bool {
    let compares = matches!(
        op,
        BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_)
    );
    !compares && quote!(#op).to_string().ends_with('=')
}

/// Whether numbers or vectors have a method of this name that takes arguments. Rust reads its
/// receiver before them, and they may change that place.
pub(super) fn computes(method: &Ident) -> bool {
    const NAMES: &str = "min max clamp pow powi powf log ldexp hypot atan2 copysign mul_add mul_high abs_diff div_ceil \
        div_euclid rem_euclid next_multiple_of is_multiple_of with_bit_field dot scale unscale zip_map midpoint ilog \
        eq_ignore_ascii_case cross perp_dot distance distance_squared lerp reflect cmp partial_cmp total_cmp";
    const FAMILIES: [&str; 9] = [
        "checked_",
        "wrapping_",
        "overflowing_",
        "saturating_",
        "rotate_",
        "funnel_",
        "unbounded_",
        "bit_",
        "fast_",
    ];
    let name = method.to_string();
    is_in(NAMES, method) || FAMILIES.iter().any(|family| name.starts_with(family))
}

/// Whether it is a variable or a field of one, so that naming it computes nothing.
pub(super) fn is_named(expr: &Expr) -> bool {
    match expr {
        Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Unary(syn::ExprUnary {
            op: UnOp::Deref(_),
            expr,
            ..
        })
        | Expr::Field(syn::ExprField { base: expr, .. }) => is_named(expr),
        _ => matches!(expr, Expr::Path(_)),
    }
}

/// Whether it is such as `x[a..b]` or `&x[..]`.
fn is_part_of_slice(expr: &Expr) -> bool {
    match expr {
        Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. }) => is_part_of_slice(expr),
        Expr::Index(indexing) => matches!(*indexing.index, Expr::Range(_)),
        _ => false,
    }
}

/// Whether it is a float literal with no suffix, or the negative of one.
fn is_bare_float(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Float(float),
            ..
        }) => float.suffix().is_empty(),
        Expr::Unary(syn::ExprUnary {
            op: UnOp::Neg(_),
            expr,
            ..
        }) => is_bare_float(expr),
        _ => false,
    }
}

/// Whether `tokens` have a word that leaves a function, a loop or a branch.
fn may_leave(tokens: TokenStream) -> bool {
    const WORDS: [&str; 8] = [
        "?",
        "return",
        "break",
        "continue",
        "panic",
        "unreachable",
        "todo",
        "unimplemented",
    ];
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => may_leave(group.stream()),
        other => WORDS.contains(&other.to_string().as_str()),
    })
}

fn assigning_function(operator: &str) -> &'static str {
    match operator {
        "+=" => "add_assign",
        "-=" => "sub_assign",
        "*=" => "mul_assign",
        "/=" => "div_assign",
        "%=" => "rem_assign",
        "&=" => "bitand_assign",
        "|=" => "bitor_assign",
        "^=" => "bitxor_assign",
        "<<=" => "shl_assign",
        _ => "shr_assign",
    }
}

/// The function that stands for `Some`, `Ok` or `Err`.
fn constructor(path: &syn::Path) -> Option<TokenStream> {
    let name = standard_variant(path).filter(|&name| name != "None")?;
    let function = Ident::new(&name.to_lowercase(), syn::spanned::Spanned::span(path));
    Some(at!(path, rt => #rt::#function))
}

fn unsupported(expr: &Expr, what: &str) -> Result<TokenStream> {
    Err(Error::new_spanned(expr, format!("kernels have no {what}")))
}

impl Body {
    /// Translates an expression, whether or not it is [held](Self::holding).
    pub(super) fn unheld(&mut self, expr: &Expr, usage: Use) -> Result<TokenStream> {
        let code = match expr {
            Expr::Group(inner) => self.expression(&inner.expr, usage)?,
            Expr::Paren(inner) => self.expression(&inner.expr, usage)?,
            Expr::Lit(literal) => match literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => {
                    at!(expr, rt => #rt::literal(#literal))
                }
                _ => {
                    return unsupported(
                        expr,
                        "strings or characters, except in `println!` and `assert!`",
                    );
                }
            },
            Expr::Const(_) => at!(expr, rt => #rt::Any(#expr).__read()),
            Expr::Path(path) if constructor(&path.path).is_some() => {
                constructor(&path.path).unwrap_or_default()
            }
            Expr::Path(path) if self.is_function(path) => {
                let function = self.function_path(path);
                at!(expr, rt => #rt::Any(#function).__read())
            }
            Expr::Path(path) if variable(path).is_none() => {
                at!(expr, rt => #rt::Any(#path).__constant())
            }
            Expr::Unary(unary) if !is_place(expr) => match (&unary.op, &*unary.expr) {
                (UnOp::Neg(_), Expr::Lit(_)) => at!(expr, rt => #rt::literal(#expr)),
                (op, operand) => self
                    .value(operand)
                    .map(|operand| at!(expr => (#op #operand)))?,
            },
            Expr::Path(_) | Expr::Field(_) | Expr::Unary(_) => {
                let place = self.place(expr, Access::Read)?;
                self.any(expr, place, "__read")
            }
            Expr::Index(_) | Expr::Call(_) | Expr::MethodCall(_) => {
                let place = self.place(expr, Access::Read)?;
                if usage == Use::Effect {
                    place
                } else {
                    at!(expr, rt => #rt::Any(#place).__read())
                }
            }
            Expr::Reference(syn::ExprReference {
                mutability: None,
                expr: inner,
                ..
            }) => self
                .place(inner, Access::Read)
                .map(|place| at!(expr => (&#place)))?,
            Expr::Reference(syn::ExprReference { expr: inner, .. }) => {
                let place = self.place(inner, Access::Write)?;
                self.reborrows = true;
                // Rust infers a closure's parameters only if nothing stands between it and the
                // call.
                match is_place(inner) || matches!(**inner, Expr::MethodCall(_) | Expr::Closure(_)) {
                    true => at!(expr => (&mut #place)),
                    false if self.admits_host_state => {
                        at!(expr, rt => (&mut #rt::Any(#place).__mutable("temporary")))
                    }
                    false => {
                        at!(expr, rt => (&mut #rt::Any(#rt::Any(#place).__mutable("temporary")).__changeable()))
                    }
                }
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Assign(assign) => {
                let (value, name) = (
                    self.assigned(&assign.left, &assign.right)?,
                    self.temporary("value"),
                );
                let named = stretch(at!(assign.right, rt => #rt::Any(#name).0), &assign.right);
                let assignment = self.assignment(&assign.left, typed(&assign.right, named))?;
                quote!({ let #name = #value; #assignment })
            }
            Expr::Cast(syn::ExprCast {
                expr: inner, ty, ..
            }) => {
                crate::types::refuse_foreign(ty)?;
                let mut inner = &**inner;
                while let Expr::Paren(syn::ExprParen { expr, .. })
                | Expr::Group(syn::ExprGroup { expr, .. }) = inner
                {
                    inner = expr;
                }
                let value = match inner {
                    // Rust gives such a literal the type that it is cast to, which holds it.
                    Expr::Lit(syn::ExprLit {
                        lit: Lit::Int(int), ..
                    }) if int.suffix().is_empty() => {
                        at!(inner, rt => #rt::literal::<u64>(#int))
                    }
                    _ if is_bare_float(inner) && quote!(#ty).to_string() == "f32" => {
                        at!(inner, rt => #rt::literal::<f32>(#inner))
                    }
                    _ => self.value(inner)?,
                };
                at!(expr, rt => #rt::cast::<#ty>(#value))
            }
            Expr::Tuple(tuple) if tuple.elems.is_empty() => quote!(#tuple),
            Expr::Tuple(tuple) => self
                .values(&tuple.elems)
                .map(|fields| at!(expr, rt => #rt::tuple((#(#fields,)*))))?,
            Expr::Array(array) => self
                .values(&array.elems)
                .map(|items| at!(expr, rt => #rt::array([#(#items),*])))?,
            Expr::Repeat(syn::ExprRepeat {
                expr: item, len, ..
            }) => self
                .value(item)
                .map(|item| at!(expr, rt => #rt::array([#item; #len])))?,
            Expr::Struct(syn::ExprStruct {
                path, fields, rest, ..
            }) => {
                let fields: Vec<_> = fields
                    .iter()
                    .map(|field| (field.member.clone(), &field.expr))
                    .collect();
                self.structure(expr, path, &fields, rest.as_deref())?
            }
            Expr::Range(syn::ExprRange {
                start, limits, end, ..
            }) => {
                let start = self.values(start.as_deref())?;
                let end = self.values(end.as_deref())?;
                at!(expr => (#(#start)* #limits #(#end)*))
            }
            Expr::Macro(call) => self.macro_call(&call.mac)?,
            Expr::Try(question) => return self.question_mark(question),
            Expr::RawAddr(_) => return unsupported(expr, "pointers"),
            _ => return self.control(expr, usage),
        };
        Ok(stretch(code, expr))
    }

    /// An expression that is not read: what is assigned to or borrowed, or has a method called.
    pub(super) fn place(&mut self, expr: &Expr, access: Access) -> Result<TokenStream> {
        if let Some(captured) = self.capture(expr) {
            return Ok(quote!(#captured));
        }
        Ok(match expr {
            Expr::Group(inner) => self.place(&inner.expr, access)?,
            Expr::Paren(inner) => self.place(&inner.expr, access)?,
            Expr::Path(path) if is_place(expr) => quote!(#path),
            Expr::Unary(unary) if is_place(expr) => self
                .place(&unary.expr, access)
                .map(|inner| at!(expr => (*#inner)))?,
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let base = match &**base {
                    // The rest of a constant need not be of the language.
                    Expr::Path(path) if variable(path).is_none() => {
                        return Ok(at!(expr, rt => #rt::Any(#expr).__read()));
                    }
                    base => self.place(base, access)?,
                };
                match member {
                    Member::Named(name) => {
                        swizzle(name).map(|pick| at!(name => #base.swizzle(#pick)))
                    }
                    Member::Unnamed(_) => None,
                }
                .unwrap_or_else(|| at!(expr => #base.#member))
            }
            Expr::Index(syn::ExprIndex {
                expr: base,
                index,
                bracket_token: brackets,
                ..
            }) => {
                if let Expr::Path(path) = &**base
                    && let Some(name) = variable(path)
                        .filter(|name| access == Access::Write && self.is_read_only(name))
                {
                    let reason =
                        format!("`{name}` is read-only; to write to it, make its type `&mut [..]`");
                    return Err(Error::new_spanned(expr, reason));
                }
                let is_variable = is_named(base) && is_place(base);
                let base = match &**base {
                    Expr::Path(path) if variable(path).is_none() => self
                        .place(base, access)
                        .map(|constant| at!(path, rt => #rt::Any(#constant).__table()))?,
                    base => self.place(base, access)?,
                };
                let index = self.index(index)?;
                let name = self.temporary("index");
                let method = Ident::new(
                    if access == Access::Read {
                        "at"
                    } else {
                        "at_mut"
                    },
                    brackets.span.join(),
                );
                match access {
                    // The index may use the array, which is borrowed only after it.
                    _ if is_variable => stretch(
                        at!(expr => ({ let #name = #index; #base.#method(#name) })),
                        expr,
                    ),
                    Access::Read => stretch(at!(expr => #base.#method(#index)), expr),
                    Access::Write => {
                        let array = self.temporary("array");
                        at!(expr => (match (#base, #index) { (mut #array, #name) => #array.#method(#name) }))
                    }
                }
            }
            Expr::Call(call) => self.call(call)?,
            Expr::MethodCall(call) if call.method == "into" && call.args.is_empty() => self
                .operand(&call.receiver)
                .map(|source| stretch(at!(call.method, rt => #rt::Any(#source).__into()), expr))?,
            Expr::MethodCall(call) => self.method_call(call, access)?,
            _ => self.value(expr).map(|value| at!(expr => (#value)))?,
        })
    }

    /// An index, or a range or an array of them.
    pub(super) fn index(&mut self, index: &Expr) -> Result<TokenStream> {
        let mut each = |indices: &mut dyn Iterator<Item = &Expr>| {
            indices.map(|i| self.index(i)).collect::<Result<Vec<_>>>()
        };
        Ok(match index {
            _ if crate::is_in_library() => self.value(index)?,
            Expr::Range(syn::ExprRange {
                start, limits, end, ..
            }) => {
                let start = each(&mut start.as_deref().into_iter())?;
                let end = each(&mut end.as_deref().into_iter())?;
                at!(index => (#(#start)* #limits #(#end)*))
            }
            Expr::Array(array) => each(&mut array.elems.iter())
                .map(|axes| at!(index, rt => #rt::array([#(#axes),*])))?,
            // It fits whatever the other end of its range is.
            Expr::Lit(syn::ExprLit {
                lit: Lit::Int(int), ..
            }) if int.base10_parse::<i32>().is_ok() => self.value(index)?,
            _ => self
                .value(index)
                .map(|value| stretch(at!(index, rt => #rt::Any(#value).__index()), index))?,
        })
    }

    /// As `value`, but a variable that is a reference to a value gives that value, as it does to
    /// Rust's operators.
    fn operand(&mut self, expr: &Expr) -> Result<TokenStream> {
        match expr {
            Expr::Path(path) if variable(path).is_some() && self.reborrows => self
                .place(expr, Access::Read)
                .map(|place| stretch(self.any(expr, place, "__receiver"), expr)),
            _ => self.value(expr),
        }
    }

    pub(super) fn is_variable(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(path) if variable(path).is_some())
    }

    /// Calls a method of `Any` on `place`, the translation of `expr`.
    pub(super) fn any(&self, expr: &Expr, place: TokenStream, method: &str) -> TokenStream {
        let method = Ident::new(method, syn::spanned::Spanned::span(expr));
        let is_untyped =
            |path| variable(path).is_some_and(|name| self.untyped_values.contains(name));
        match self.reborrows
            && is_place(expr)
            && !matches!(expr, Expr::Path(path) if is_untyped(path))
        {
            true => at!(expr => #place.__reborrow().#method()),
            false => at!(expr, rt => #rt::Any(#place).#method()),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Result<TokenStream> {
        let op = &binary.op;
        let left = &binary.left;
        let right = &binary.right;
        let text = quote!(#op).to_string();
        let function = match op {
            // The right side is otherwise built within a closure, which cannot be left.
            BinOp::And(_) if may_leave(quote!(#right)) => {
                return self
                    .value(&syn::parse_quote!(if (#left) { (#right) } else { false }))
                    .map(|code| quote!((#code)));
            }
            BinOp::Or(_) if may_leave(quote!(#right)) => {
                return self
                    .value(&syn::parse_quote!(if (#left) { true } else { (#right) }))
                    .map(|code| quote!((#code)));
            }
            BinOp::And(_) | BinOp::Or(_) => {
                let left = self.expected(left)?;
                let right = self.apart(|body| body.expected(right))?;
                let function = if matches!(op, BinOp::And(_)) {
                    quote!(and)
                } else {
                    quote!(or)
                };
                return Ok(at!(op, rt => #rt::#function(#left, || #right)));
            }
            BinOp::Eq(_) | BinOp::Ne(_) if is_part_of_slice(left) || is_part_of_slice(right) => {
                let left = self.place(left, Access::Read)?;
                let right = self.place(right, Access::Read)?;
                let negation = matches!(op, BinOp::Ne(_)).then(|| quote!(!));
                return Ok(at!(op, rt => (#negation #rt::slices_are_equal(&#left, &#right))));
            }
            BinOp::Eq(_) => "eq",
            BinOp::Ne(_) => "ne",
            BinOp::Lt(_) => "lt",
            BinOp::Le(_) => "le",
            BinOp::Gt(_) => "gt",
            BinOp::Ge(_) => "ge",
            _ if assigns(op) => {
                let value = self.operand(right)?;
                let place = self.place(left, Access::Write)?;
                let operand = self.temporary("operand");
                let function =
                    Ident::new(assigning_function(&text), syn::spanned::Spanned::span(op));
                let contested = self.contested(left, right);
                let watches: Vec<_> = contested.iter().map(|_| self.temporary("watch")).collect();
                let target = self.temporary("target");
                let target = match contested.is_empty() {
                    true => at!(op => &mut #place),
                    false => {
                        at!(op => &mut { let #target = #place; #(#watches.require_any_order(&#target);)* #target })
                    }
                };
                return Ok(at!(op, rt => {
                    #(let #watches = #rt::Any(#contested.__alias()).__watch();)*
                    let #operand = #value;
                    #rt::ops::#function(#target, #operand)
                }));
            }
            _ => {
                let left = self.operand(left)?;
                let right = self.operand(right)?;
                return Ok(operation(binary, &left, &right));
            }
        };
        let left = self.operand(left)?;
        let right = typed(right, self.operand(right)?);
        let function = Ident::new(function, syn::spanned::Spanned::span(op));
        Ok(at!(op, rt => #rt::#function(#left, #right)))
    }

    fn assignment(&mut self, left: &Expr, value: TokenStream) -> Result<TokenStream> {
        match left {
            Expr::Infer(_) => Ok(quote!()),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let names: Vec<_> = elems.iter().map(|_| self.temporary("field")).collect();
                let each = elems
                    .iter()
                    .zip(&names)
                    .map(|(left, name)| self.assignment(left, quote!(#name)));
                let each = each.collect::<Result<TokenStream>>()?;
                Ok(match left {
                    Expr::Tuple(_) => {
                        at!(left, rt => let (#(#names,)*) = #rt::Any(#value).__parts(); #each)
                    }
                    _ => at!(left, rt => let [#(#names),*] = #rt::array_items(#value); #each),
                })
            }
            _ => self
                .place(left, Access::Write)
                .map(|place| at!(left, rt => #rt::assign(&mut #place, #value);)),
        }
    }

    /// A call that makes a tuple struct or a variant.
    pub(super) fn construct(
        &mut self,
        call: &syn::ExprCall,
        path: &syn::Path,
    ) -> Result<TokenStream> {
        let Some(function) = constructor(path) else {
            let fields: Vec<_> = (0..).map(Member::from).zip(&call.args).collect();
            return self
                .structure(call, path, &fields, None)
                .map(|value| at!(call => (#value)));
        };
        let (value, owner) = match (standard_variant(path), &self.kept(&call.args)?[..]) {
            (Some("Some"), [value]) => (
                at!(call, rt => #rt::Any(#value).__some()),
                quote!(::core::option::Option),
            ),
            (_, values) => (
                at!(call => #function(#(#values),*)),
                quote!(::core::result::Result),
            ),
        };
        // As in `Ok::<_, Error>(x)`.
        let Some(arguments) = path
            .segments
            .iter()
            .map(|segment| &segment.arguments)
            .find(|given| !given.is_empty())
        else {
            return Ok(value);
        };
        let handle = self.types.handle(&syn::parse_quote!(#owner #arguments))?;
        Ok(at!(call => ::core::convert::identity::<#handle>(#value)))
    }

    /// A struct or a variant. A closure that never runs has Rust check the literal and infer its
    /// type.
    fn structure(
        &mut self,
        source: &impl quote::ToTokens,
        path: &syn::Path,
        fields: &[(Member, &Expr)],
        rest: Option<&Expr>,
    ) -> Result<TokenStream> {
        let members: Vec<_> = fields.iter().map(|(member, _)| member).collect();
        let values = self.values(fields.iter().map(|&(_, value)| value))?;
        let names: Vec<_> = values.iter().map(|_| self.temporary("field")).collect();
        let checked = fields
            .iter()
            .zip(&names)
            .map(|((_, value), name)| typed(value, quote!(#name)));
        let result = self.temporary("result");
        let start = match rest {
            Some(rest) => {
                let rest = self.value(rest)?;
                at!(source, rt => #rt::rest(|| #path { #(#members: #rt::unknown(),)* ..#rt::unknown() }, #rest))
            }
            None => at!(source, rt => #rt::blank(|| #path { #(#members: #rt::unknown()),* })),
        };
        let tag = variant(path)
            .map(variant_setter)
            .map(|setter| quote!(#result.#setter();));
        let twin_fields = members
            .iter()
            .map(|member| twin_field(variant(path), member));
        Ok(at!(source, rt => {
            #(let #names = #values;)*
            let mut #result = #start;
            #tag
            #(#rt::Slot(&mut #result.#twin_fields).__set(#checked);)*
            #result
        }))
    }
}
