//! Joins the descriptions of a library and of the crates whose items it re-exports.
//!
//! Rustdoc's JSON only names an item of another crate, where its HTML shows the whole item. With
//! that crate's items added, and each such name pointed at the item itself, a listing follows
//! re-exports as it would within one crate.

use std::collections::HashMap;

use serde_json::{Map, Value};

/// Adds the items of `part` to `library`.
pub(super) fn add(library: &mut Value, mut part: Value) {
    // An item keeps the id by which `library` already names it, and others get ids that are free.
    let known: HashMap<String, u64> = entries(&library["paths"])
        .map(|(id, summary)| (identity(summary), id))
        .collect();
    let shared: HashMap<u64, u64> = entries(&part["paths"])
        .filter_map(|(id, summary)| Some((id, *known.get(&identity(summary))?)))
        .collect();
    let used = entries(&library["index"]).chain(entries(&library["paths"]));
    let first_free = used.map(|(id, _)| id + 1).max().unwrap_or(0);
    let new_id = |id: u64| shared.get(&id).copied().unwrap_or(first_free + id);

    for (id, item) in entries(&part["index"].take()) {
        let mut item = item.clone();
        renumber(&mut item["id"], &new_id);
        renumber(&mut item["inner"], &new_id);
        insert_new(&mut library["index"], new_id(id), item);
    }
    for (id, summary) in entries(&part["paths"]) {
        insert_new(&mut library["paths"], new_id(id), summary.clone());
    }
}

/// The entries of a table whose keys are ids.
fn entries(table: &Value) -> impl Iterator<Item = (u64, &Value)> {
    let entries = table.as_object().into_iter().flat_map(Map::iter);
    entries.filter_map(|(id, value)| Some((id.parse().ok()?, value)))
}

/// What tells an item from all others, in any crate's description: its kind, and the path of its
/// definition.
fn identity(summary: &Value) -> String {
    format!("{} {}", summary["kind"], summary["path"])
}

fn insert_new(table: &mut Value, id: u64, value: Value) {
    let entry = &mut table[id.to_string()];
    if entry.is_null() {
        *entry = value;
    }
}

/// Changes every id in `value`. In the body of an item, all numbers are ids.
fn renumber(value: &mut Value, new_id: &dyn Fn(u64) -> u64) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| renumber(item, new_id)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| renumber(field, new_id)),
        _ => {
            if let Some(id) = value.as_u64() {
                *value = new_id(id).into();
            }
        }
    }
}
