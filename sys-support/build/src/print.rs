//! Rewrites bindgen's output in the compact form that snapshots have.
//!
//! An item starts in the first column, and its fields, variants or functions take one indented
//! line each. Comparing with a snapshot rests on that. A construct that this form cannot hold is
//! an error, never a guess.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use quote::ToTokens;
use syn::{Attribute, Expr, Fields, FieldsNamed, FnArg, ForeignItem, Ident, ImplItem, Item};

use crate::Bindings;

/// Everything that a library's headers declare.
#[derive(Default)]
pub(crate) struct Declarations {
    items: Vec<String>,
    /// The functions of each table, by symbol.
    tables: BTreeMap<&'static str, BTreeMap<String, String>>,
}

impl Declarations {
    pub(crate) fn new(
        file: &syn::File,
        bindings: &Bindings,
        constant_types: &HashMap<String, String>,
    ) -> Result<Self, String> {
        let mut variants = enum_variants(file);
        let aliases: HashMap<_, _> = (file.items.iter())
            .filter_map(|item| match item {
                Item::Type(alias) => Some((alias.ident.to_string(), text(&alias.ty))),
                _ => None,
            })
            .collect();
        let mut all = Self::default();
        for item in &file.items {
            match item {
                Item::Const(constant) => {
                    let name = constant.ident.to_string();
                    let chosen = constant_types
                        .get(&name)
                        .filter(|ty| is_integer(ty, &aliases));
                    let ty = chosen.cloned().unwrap_or_else(|| text(&constant.ty));
                    all.items.push(format!(
                        "pub const {name}: {ty} = {};",
                        text(&constant.expr)
                    ));
                }
                Item::Type(_) | Item::Use(_) => all.items.push(text(item)),
                Item::Struct(item) => all.items.push(match &item.fields {
                    Fields::Named(fields) if item.generics.params.is_empty() => {
                        record("struct", &item.ident, &item.attrs, fields)?
                    }
                    Fields::Unnamed(fields) if item.generics.params.is_empty() => {
                        let name = item.ident.to_string();
                        let integer = text(&fields.unnamed[0].ty);
                        let variants = variants.remove(&name).unwrap_or_default();
                        format!("c_enum!({name}: {integer} {{\n{variants}}});")
                    }
                    _ => return Err(format!("cannot bind the type `{}`", item.ident)),
                }),
                Item::Union(item) => {
                    all.items
                        .push(record("union", &item.ident, &item.attrs, &item.fields)?);
                }
                Item::ForeignMod(block) => {
                    block
                        .items
                        .iter()
                        .try_for_each(|item| all.add_function(item, bindings))?;
                }
                Item::Impl(_) => {}
                _ => return Err(format!("cannot bind `{}`", text(item))),
            }
        }
        Ok(all)
    }

    fn add_function(&mut self, item: &ForeignItem, bindings: &Bindings) -> Result<(), String> {
        let signature = match item {
            ForeignItem::Fn(function) if function.sig.variadic.is_none() => &function.sig,
            _ => return Err(format!("cannot bind `{}`", text(item))),
        };
        if let Some((table, symbol)) = (bindings.function)(&signature.ident.to_string()) {
            let arguments: Vec<_> = signature.inputs.iter().map(text::<FnArg>).collect();
            let output = match &signature.output {
                syn::ReturnType::Default => "()".into(),
                syn::ReturnType::Type(_, ty) => text(ty),
            };
            let line = format!("    fn {symbol}({}) -> {output};", arguments.join(", "));
            self.tables
                .entry(table)
                .or_default()
                .entry(symbol.into())
                .or_insert(line);
        }
        Ok(())
    }

    /// The text of those declarations that `snapshot` has, if that is all of the snapshot's.
    pub(crate) fn limited_to(mut self, snapshot: &str) -> Result<String, String> {
        let wanted: HashSet<_> = entries(snapshot).collect();
        self.items.retain(|item| wanted.contains(item.as_str()));
        for functions in self.tables.values_mut() {
            functions.retain(|_, line| wanted.contains(line.as_str()));
        }
        let text = self.to_string();
        let found: HashSet<_> = entries(&text).collect();
        if let Some(absent) = entries(snapshot).find(|entry| !found.contains(entry)) {
            let start = absent.lines().next().unwrap_or_default().trim();
            return Err(format!(
                "the headers are of another version: they differ at `{start}`"
            ));
        }
        Ok(text)
    }
}

impl fmt::Display for Declarations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// @generated by `cargo xtask headers`. Do not edit.")?;
        self.items
            .iter()
            .try_for_each(|item| writeln!(f, "{item}"))?;
        for (table, functions) in &self.tables {
            writeln!(f, "functions!({table} {{")?;
            functions
                .values()
                .try_for_each(|line| writeln!(f, "{line}"))?;
            writeln!(f, "}});")?;
        }
        Ok(())
    }
}

/// Splits printed declarations into whole items and single functions.
fn entries(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_block = text.starts_with("c_enum!") || text.starts_with("c_record!");
        let end = if is_block {
            text.find("\n});")? + 4
        } else {
            text.find('\n')?
        };
        let entry = &text[..end];
        text = text.get(end + 1..)?;
        Some(entry)
    })
}

/// The printed variants of each enum, which bindgen gives as constants in an `impl` block.
fn enum_variants(file: &syn::File) -> HashMap<String, String> {
    let mut variants = HashMap::<_, String>::new();
    for item in &file.items {
        let Item::Impl(block) = item else { continue };
        for item in &block.items {
            if let ImplItem::Const(constant) = item
                && let Expr::Call(value) = &constant.expr
            {
                let line = format!("    {} = {},\n", constant.ident, text(&value.args));
                variants
                    .entry(text(&block.self_ty))
                    .or_default()
                    .push_str(&line);
            }
        }
    }
    variants
}

fn record(
    kind: &str,
    name: &Ident,
    attributes: &[Attribute],
    fields: &FieldsNamed,
) -> Result<String, String> {
    let mut kept = String::new();
    for attribute in attributes.iter().map(text) {
        if attribute.contains("Debug") {
            kept += "#[derive(Debug)] ";
        } else if attribute.starts_with("#[repr") && attribute != "#[repr(C)]" {
            kept += &format!("{attribute} ");
        }
    }
    let mut lines = String::new();
    for field in &fields.named {
        match text(&field.ident).as_str() {
            "_unused" => {
                return Ok(format!(
                    "#[repr(C)] pub struct {name} {{ _opaque: [u8; 0] }}"
                ));
            }
            field if field.starts_with("_bitfield") => {
                return Err(format!("cannot bind the bit fields of `{name}`"));
            }
            field_name => lines += &format!("    {field_name}: {},\n", text(&field.ty)),
        }
    }
    Ok(format!("c_record!({kept}{kind} {name} {{\n{lines}}});"))
}

fn is_integer<'a>(mut name: &'a str, aliases: &'a HashMap<String, String>) -> bool {
    while let Some(target) = aliases.get(name) {
        name = target;
    }
    [
        "i32", "u32", "i64", "u64", "isize", "usize", "c_int", "c_uint",
    ]
    .contains(&name)
}

/// Prints tokens on one line, with the spacing of ordinary Rust and without paths.
fn text<T: ToTokens>(tokens: &T) -> String {
    const TIDY: [(&str, &str); 20] = [
        (":: core :: ffi :: ", ""),
        (":: core :: option :: ", ""),
        // stdcall on 32-bit Windows, as the vendors declare it, and the C convention elsewhere.
        ("extern \"C\" fn (", "extern \"system\" fn("),
        (" :: ", "::"),
        (" : ", ": "),
        (" ;", ";"),
        (" ,", ","),
        (",)", ")"),
        (", >", " >"),
        (" < ", "<"),
        (" >", ">"),
        ("* mut", "*mut"),
        ("* const", "*const"),
        ("& ", "&"),
        ("- ", "-"),
        ("usize]", "]"),
        ("# [", "#["),
        ("repr (", "repr("),
        ("align (", "align("),
        ("packed (", "packed("),
    ];
    let text = tokens.to_token_stream().to_string();
    // A string literal is printed as it is.
    if text.ends_with('"') {
        return text;
    }
    TIDY.iter()
        .fold(text, |text, (from, to)| text.replace(from, to))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = r#"
        pub const LIMIT: u32 = 4;
        #[repr(C)] pub struct Pair { pub a: ::core::ffi::c_long, pub b: [u8; 2usize] }
        unsafe extern "C" { pub fn first(done: ::core::option::Option<unsafe extern "C" fn()>); }
    "#;

    fn declarations(rust: &str) -> Result<Declarations, String> {
        let bindings = Bindings {
            name: "",
            wrapper: "",
            include_folders: || None,
            variables: &[],
            items: "",
            function: |name| Some(("Table", name)),
            constant_types: |_| HashMap::new(),
        };
        Declarations::new(&syn::parse_file(rust).unwrap(), &bindings, &HashMap::new())
    }

    fn limited(rust: &str) -> Result<String, String> {
        declarations(rust)?.limited_to(&declarations(OLD)?.to_string())
    }

    #[test]
    fn what_differs_between_targets_stays_symbolic() {
        let text = limited(OLD).unwrap();
        assert!(text.contains("    a: c_long,\n    b: [u8; 2],\n"), "{text}");
        assert!(text.contains(r#"fn first(done: Option<unsafe extern "system" fn()>) -> ();"#));
    }

    #[test]
    fn newer_headers_give_the_snapshots_items() {
        let newer =
            format!(r#"{OLD} pub const MORE: u32 = 1; unsafe extern "C" {{ fn second(); }}"#);
        assert_eq!(
            limited(&newer).unwrap(),
            declarations(OLD).unwrap().to_string()
        );
    }

    #[test]
    fn headers_that_change_or_lack_an_item_are_refused() {
        for (from, to, item) in [
            ("= 4", "= 5", "LIMIT"),
            ("2usize", "3usize", "Pair"),
            ("first", "other", "first"),
        ] {
            let error = limited(&OLD.replace(from, to)).unwrap_err();
            assert!(error.contains(item), "{error}");
        }
    }

    #[test]
    fn what_the_form_cannot_hold_is_refused() {
        assert!(declarations(r#"unsafe extern "C" { pub fn log(format: u8, ...); }"#).is_err());
        assert!(declarations("pub struct Bits { pub _bitfield_1: u8 }").is_err());
    }
}
