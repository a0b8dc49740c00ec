//! Holds the source to those rules of docs/architecture.md that the split into crates cannot keep:
//! imports between this crate's modules point one way, and only back ends name back ends.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

/// From the top. A module uses only those of later rows.
const LAYERS: &[&[&str]] = &[
    &["tensor"],
    &["primitives"],
    &["prelude"],
    &["lazy", "collective", "random"],
    &["snippet", "npy"],
    &["generator"],
    &["fourier"],
    &["lang"],
    &["runtime"],
    &["tuning"],
    &["cache", "element"],
    &["ir", "lru"],
];

/// Each is a file and the back end that it may name all the same. The page gives the reasons.
const BACK_ENDS_NAMED: &[(&str, &str)] = &[
    ("backend/host/mod.rs", "cuda"),
    ("backend/native/code.rs", "cuda"),
    ("backend/helpers/nvtx.rs", "cuda"),
    ("runtime/discovery.rs", "host"),
    ("runtime/memory/foreign.rs", "cuda"),
    ("runtime/memory/foreign.rs", "host"),
    ("tensor/dlpack/mod.rs", "cuda"),
    ("tensor/dlpack/mod.rs", "host"),
];

const BACK_ENDS: [&str; 4] = ["cuda", "opencl", "cal", "host"];

struct SourceFile {
    /// From `src`. Those of the back ends' crate start with `backend/`.
    name: String,
    /// Every path in it that has a `::`, with groups multiplied out, and `super` resolved.
    paths: Vec<Vec<String>>,
}

impl SourceFile {
    /// Comments and tests are left out.
    fn new(name: &str, text: &str) -> Self {
        let end = ["\n#[test]", "\n#[cfg(test)]\nmod tests {"]
            .iter()
            .filter_map(|start| text.find(start))
            .min();
        let code = text[..end.unwrap_or(text.len())]
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let code = Vec::from_iter(code).join("\n");
        let mut paths = paths(&code);
        let module = name.trim_end_matches(".rs").trim_end_matches("/mod");
        let module = Vec::from_iter(
            ["crate"]
                .into_iter()
                .chain(module.split('/'))
                .map(String::from),
        );
        for path in &mut paths {
            match path.iter().take_while(|part| *part == "super").count() {
                0 if path[0] == "gpu_hl" => path[0] = "crate".into(),
                0 if path[0] == "crate" && name.starts_with("backend/") => {
                    path.insert(1, "backend".into());
                }
                0 => {}
                up => {
                    _ = path.splice(
                        ..up,
                        module[..module.len().saturating_sub(up).max(1)]
                            .iter()
                            .cloned(),
                    )
                }
            }
        }
        Self {
            name: name.into(),
            paths,
        }
    }

    fn folder(&self, depth: usize) -> &str {
        self.name
            .trim_end_matches(".rs")
            .split('/')
            .nth(depth)
            .unwrap_or_default()
    }
}

fn paths(code: &str) -> Vec<Vec<String>> {
    let (mut all, mut path, mut groups) = (Vec::new(), Vec::<String>::new(), Vec::new());
    let mut is_open = false;
    for piece in code
        .replace("::", "§")
        .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
    {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        if !word.is_empty() {
            if !is_open {
                path = groups.last().cloned().unwrap_or_default();
            }
            path.push(word.into());
        }
        let mark = &piece[word.len()..];
        match mark {
            "§" => {}
            "{" if is_open && word.is_empty() => groups.push(path.clone()),
            _ if path.len() > 1 && (is_open || !word.is_empty()) => all.push(path.clone()),
            _ => {}
        }
        groups.truncate(groups.len().saturating_sub(usize::from(mark == "}")));
        is_open = mark == "§";
    }
    all
}

/// The files under `place`, a path from this package, with names that start with `prefix`.
fn sources(place: &str, prefix: &str) -> Vec<SourceFile> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(place);
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if name == "tests" || name == "tests.rs" {
            continue;
        }
        if path.is_dir() {
            found.extend(sources(
                &format!("{place}/{name}"),
                &format!("{prefix}{name}/"),
            ));
        } else if name.ends_with(".rs") {
            let text = fs::read_to_string(&path).unwrap();
            found.push(SourceFile::new(&format!("{prefix}{name}"), &text));
        }
    }
    found
}

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&module))
}

#[test]
fn imports_point_down() {
    let (roots, sources): (Vec<_>, Vec<_>) = sources("src", "")
        .into_iter()
        .partition(|source| source.name == "lib.rs");
    // What `lib.rs` exports counts as the module that it comes from.
    let exports = roots[0]
        .paths
        .iter()
        .filter(|path| layer(&path[0]).is_some());
    let homes: HashMap<_, _> = exports
        .map(|path| (&path[path.len() - 1], &path[0]))
        .collect();
    let mut upward = BTreeSet::new();
    for source in &sources {
        let own =
            layer(source.folder(0)).unwrap_or_else(|| panic!("`{}` is in no layer", source.name));
        for path in source
            .paths
            .iter()
            .filter(|path| path[0] == "crate" && path.len() > 1)
        {
            let used = homes.get(&path[1]).map_or(&path[1], |home| home);
            if used != source.folder(0) && layer(used).is_some_and(|theirs| theirs <= own) {
                upward.insert((source.name.as_str(), used.as_str()));
            }
        }
    }
    assert_eq!(upward, BTreeSet::new());
}

#[test]
fn only_a_back_end_names_itself() {
    let mut files = sources("src", "");
    files.extend(sources("backend/src", "backend/"));
    // One exports the host's options, and the other lists the back ends.
    files.retain(|file| !["lib.rs", "backend/discovery.rs"].contains(&file.name.as_str()));
    let mut named = BTreeSet::new();
    for source in &files {
        let is_above = source.folder(0) != "backend";
        for (path, back_end) in source
            .paths
            .iter()
            .flat_map(|path| BACK_ENDS.map(|back_end| (path, back_end)))
        {
            let is_module = path.windows(2).any(|pair| pair == ["backend", back_end]);
            let is_variant = path.windows(2).any(|pair| {
                ["Backend", "Handle", "Attribute"].contains(&pair[0].as_str())
                    && pair[1].to_lowercase().starts_with(back_end)
            });
            let is_own = !is_above && source.folder(1) == back_end;
            if !is_own
                && (is_module
                    || path[0].strip_suffix("_sys") == Some(back_end)
                    || is_above && is_variant)
            {
                named.insert((source.name.as_str(), back_end));
            }
        }
    }
    assert_eq!(named, BTreeSet::from_iter(BACK_ENDS_NAMED.iter().copied()));
}

#[test]
fn every_form_of_a_path_is_read() {
    let text = "use crate::{a::{B, c::*},\n d};\n// crate::e\nfn f() { super::super::g::h::<i::J>(k); gpu_hl::l }\n#[test]\nm::n";
    let paths = Vec::from_iter(
        SourceFile::new("x/y.rs", text)
            .paths
            .iter()
            .map(|path| path.join("::")),
    );
    assert_eq!(
        paths,
        [
            "crate::a::B",
            "crate::a::c",
            "crate::d",
            "crate::g::h",
            "i::J",
            "crate::l"
        ]
    );
}
