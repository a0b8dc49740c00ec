//! Lists what a C compiler and rustc must agree on, for `testing::Probe` to compare.
//!
//! The list covers every type, field and integer constant of the declarations in use. It pairs a C
//! expression with a Rust one, and holds no numbers: each compiler works out its own.

use std::collections::HashMap;

/// The text of a `Probe` expression for `declarations`, which are in the form of a snapshot.
pub(crate) fn expression(declarations: &str, wrapper: &str, target: &str) -> String {
    let mut facts = Facts::default();
    let mut records = HashMap::<_, Vec<_>>::new();
    let mut aliases = Vec::new();
    let mut lines = declarations.lines();
    while let Some(line) = lines.next() {
        let body = lines
            .by_ref()
            .map_while(|line| line.strip_prefix("    ")?.strip_suffix(','));
        let words: Vec<_> = line
            .split([' ', ':', ';', '('])
            .filter(|w| !w.is_empty())
            .collect();
        match words[..] {
            ["pub", "const", _, "f64" | "&CStr", ..] => {}
            // `0xAA << 24` is a negative `int` in C until it is passed as the mask that it is.
            ["pub", "const", name, "cl_uint", ..] => facts.add(&format!("(cl_uint){name}"), name),
            ["pub", "const", name, ..] => facts.add(name, name),
            ["pub", "type", name, "=", target, ..] | ["pub", "use", "self", target, "as", name] => {
                aliases.push((name, target));
            }
            ["c_enum!", name, ..] => {
                for (variant, _) in body.filter_map(|line| line.split_once(" = ")) {
                    // An enum is signed for some compilers and unsigned for others.
                    let rust = format!("{name}::{variant}.0 as u32");
                    facts.add(&format!("(unsigned){variant}"), &rust);
                }
            }
            ["c_record!", .., name, "{"] => {
                records.insert(
                    name,
                    body.filter_map(|line| line.split_once(": ")).collect(),
                );
            }
            _ => {}
        }
    }
    // C can name a record by its typedef or, if it has no tag, by the name that it has in Rust.
    let mut untagged: Vec<_> = records
        .keys()
        .filter(|name| !name.contains("__bindgen"))
        .collect();
    untagged.retain(|name| !aliases.iter().any(|(_, target)| target == *name));
    untagged.retain(|name| {
        !records
            .keys()
            .any(|outer| name.starts_with(&format!("{outer}_")))
    });
    untagged.sort();
    aliases.extend(untagged.into_iter().map(|name| (*name, *name)));
    for (name, target) in aliases {
        facts.add(&format!("sizeof({name})"), &format!("size_of::<{name}>()"));
        facts.add(
            &format!("_Alignof({name})"),
            &format!("align_of::<{name}>()"),
        );
        facts.add_fields(&records, name, target, "", "");
    }
    format!(
        "sys_support::testing::Probe {{ target: {target:?}, wrapper: {wrapper:?}, facts: &[\n{}] }}",
        facts.0
    )
}

#[derive(Default)]
struct Facts(String);

impl Facts {
    fn add(&mut self, c: &str, rust: &str) {
        self.0 += &format!("({c:?}, {rust} as u64),\n");
    }

    /// Adds the fields of `record`, which the two paths reach from the type `outer`.
    fn add_fields(
        &mut self,
        records: &HashMap<&str, Vec<(&str, &str)>>,
        outer: &str,
        record: &str,
        c_path: &str,
        rust_path: &str,
    ) {
        for (field, ty) in records.get(record).into_iter().flatten() {
            let rust = format!("{rust_path}{field}");
            let mut c = c_path.to_owned();
            // bindgen names C's anonymous members and its padding, and renames Rust's keywords.
            if !field.starts_with("__bindgen") {
                c += field
                    .strip_suffix('_')
                    .filter(|name| KEYWORDS.contains(name))
                    .unwrap_or(field);
                let offset = format!("::core::mem::offset_of!({outer}, {rust})");
                self.add(&format!("offsetof({outer}, {c})"), &offset);
                self.add(
                    &format!("sizeof((({outer} *)0)->{c})"),
                    &format!("size_of::<{ty}>()"),
                );
                c += ".";
            }
            self.add_fields(records, outer, ty, &c, &format!("{rust}."));
        }
    }
}

/// Rust's keywords that are plausible names for a C field.
const KEYWORDS: [&str; 8] = ["fn", "impl", "in", "match", "mod", "ref", "type", "use"];
