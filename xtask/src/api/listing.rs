//! A crate's public items as text, short enough to read in a review.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use anyhow::{Context, Result};
use public_api::PublicItem;
use public_api::tokens::Token;
use serde_json::Value;

/// Auto traits that are unstable, so that no program can rely on them.
const UNSTABLE: [&str; 3] = ["Freeze", "UnsafeUnpin", "StructuralPartialEq"];

/// One line for each item in rustdoc's `json`, but for raw bindings, which their snapshots list.
///
/// `parts` describe the crates from which it re-exports items as its own.
pub(super) fn of(json: &Path, parts: &[PathBuf]) -> Result<String> {
    let mut crate_ = read(json)?;
    for part in parts {
        super::merge::add(&mut crate_, read(part)?);
    }
    let prelude = take_prelude(&mut crate_);
    let trimmed = json.with_extension("trimmed");
    fs::write(&trimmed, crate_.to_string())?;
    let api = public_api::Builder::from_rustdoc_json(trimmed)
        .omit_blanket_impls(true)
        .build();
    let api = api.context(
        "this version of Rust describes crates in a format that `public-api` does not read",
    )?;
    let described = |id: u32| &crate_["index"][id.to_string()];
    let is_of_trait = |id: u32| described(id)["inner"]["impl"]["trait"].is_object();

    let mut generated = HashSet::new();
    let mut lines = Lines::default();
    // Parents come before what they hold.
    for item in api.items() {
        let id = item.id().0;
        let parent = item.parent_id().map(|parent| parent.0);
        let file = described(id)["span"]["filename"]
            .as_str()
            .unwrap_or_default();
        if Path::new(file).iter().any(|part| part == "out")
            || parent.is_some_and(|parent| generated.contains(&parent))
        {
            generated.insert(id);
        } else if is_of_trait(id) {
            lines.add_impl(&text(item));
        } else if !parent.is_some_and(is_of_trait)
            || described(id)["inner"]["assoc_type"].is_object()
        {
            lines.add(text(item));
        }
    }
    prelude
        .into_iter()
        .for_each(|name| lines.add(format!("pub use prelude::{name}")));
    Ok(lines.finish())
}

fn read(json: &Path) -> Result<Value> {
    Ok(serde_json::from_str(&fs::read_to_string(json)?)?)
}

/// Empties the prelude, which would list its items a second time, and gives their names.
fn take_prelude(crate_: &mut Value) -> BTreeSet<String> {
    let index = &mut crate_["index"];
    let prelude = index
        .as_object_mut()
        .and_then(|items| items.values_mut().find(|item| item["name"] == "prelude"));
    let ids = prelude
        .and_then(|item| item["inner"]["module"]["items"].as_array_mut())
        .map(mem::take);
    let name = |id: &Value| {
        Some(
            index[id.to_string()]["inner"]["use"]["name"]
                .as_str()?
                .to_owned(),
        )
    };
    ids.iter().flatten().filter_map(name).collect()
}

/// The item, without the standard library's paths, which change between its versions.
fn text(item: &PublicItem) -> String {
    let mut text = String::new();
    let mut in_path = false;
    for token in item.tokens() {
        in_path = match token {
            Token::Identifier(name) => in_path || ["core", "alloc", "std"].contains(&name.as_str()),
            Token::Symbol(symbol) => in_path && symbol == "::",
            _ => false,
        };
        if !in_path {
            text.push_str(token.text());
        }
    }
    text
}

/// Lines without repeats, in which the plain traits of one type stand together.
#[derive(Default)]
struct Lines {
    lines: Vec<String>,
    seen: HashSet<String>,
    /// For what follows `for`, with the generics: its line, and where that line's traits end.
    impls: HashMap<String, (usize, usize)>,
}

impl Lines {
    fn add(&mut self, line: String) {
        if self.seen.insert(line.clone()) {
            self.lines.push(line);
        }
    }

    fn add_impl(&mut self, line: &str) {
        let parts = line
            .split_once(" for ")
            .and_then(|(head, target)| Some((head.rsplit_once(' ')?, target)));
        let is_plain = |name: &str| {
            name.chars()
                .all(|letter| letter.is_alphanumeric() || "_:!".contains(letter))
        };
        let Some(((generics, name), target)) = parts.filter(|((_, name), _)| is_plain(name)) else {
            return self.add(line.into());
        };
        if UNSTABLE.contains(&name.trim_start_matches('!')) || !self.seen.insert(line.into()) {
            return;
        }
        let key = format!("{generics} {target}");
        if let Some((line, end)) = self.impls.get_mut(&key) {
            self.lines[*line].insert_str(*end, &format!(" + {name}"));
            *end += " + ".len() + name.len();
        } else {
            self.impls
                .insert(key, (self.lines.len(), generics.len() + 1 + name.len()));
            self.lines.push(line.into());
        }
    }

    fn finish(self) -> String {
        self.lines.join("\n") + "\n"
    }
}
