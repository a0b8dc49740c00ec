//! Finds the files that a compiler may read for some code, so that a change in one misses the
//! cache.
//!
//! It is no preprocessor. It follows every `#include`, in comments and dead branches too, to every
//! folder where the file could be. So it may find more files than the compiler reads, and gives up
//! where it might find fewer.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Code, Form};
use crate::cache::Key;

/// The beginnings of options that read files in other ways than `-I` and `#include`.
const OPAQUE_OPTIONS: [&str; 11] = [
    "-i",
    "@",
    "--pre-include",
    "--include",
    "--options-file",
    "-optf",
    "-pch",
    "--pch",
    "-use-pch",
    "--use-pch",
    "-Xclang",
];

/// `key` with the path and the contents of each such file, unless they cannot be told.
pub(super) fn add_files(mut key: Key, code: &Code, text: &str) -> Option<Key> {
    let folders = folders(code)?;
    let given = code
        .headers
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()));
    let texts = [(code.name.as_str(), text)].into_iter().chain(given);
    // The texts to scan, each with its path and whether it came from disk.
    let mut pending: Vec<_> = texts
        .map(|(name, text)| (PathBuf::from(name), text.to_owned(), false))
        .collect();
    // The files that have been read. This also ends a cycle of includes.
    let mut seen = HashSet::new();
    while let Some((path, text, from_disk)) = pending.pop() {
        let own_folder = path.parent().unwrap_or(Path::new(""));
        for name in included(&text)? {
            let mut found = code
                .headers
                .iter()
                .any(|(given, _)| *given == name || own_folder.join(&name) == Path::new(given));
            for folder in [own_folder]
                .into_iter()
                .chain(folders.iter().map(PathBuf::as_path))
            {
                let file = folder.join(&name);
                let Some(real) = file.canonicalize().ok().filter(|real| real.is_file()) else {
                    continue;
                };
                found = true;
                key = key
                    .with(file.as_os_str().as_encoded_bytes())
                    .with(real.as_os_str().as_encoded_bytes());
                // Through a link, the same file can have other neighbours.
                if seen.insert((real, file.parent()?.join(".").canonicalize().ok()?)) {
                    let contents = fs::read(&file).ok()?;
                    key = key.with(&contents);
                    // Compilers take any bytes, such as Latin-1 in a comment. Only the directives
                    // matter here, and the key has the bytes as they are.
                    pending.push((file, String::from_utf8_lossy(&contents).into(), true));
                }
            }
            // CUDA's headers name the host's in branches that NVRTC skips, and it has no folders of
            // its own to look in.
            if !(found || from_disk && matches!(code.form, Form::Cuda(_))) {
                return None;
            }
        }
    }
    Some(key)
}

/// Where the compiler looks, apart from the folder of the file that it is reading.
fn folders(code: &Code) -> Option<Vec<PathBuf>> {
    let mut words = Vec::new();
    for option in &code.options {
        match code.form {
            Form::OpenCl(_) if option.contains(['"', '\'', '\\']) => return None,
            Form::OpenCl(_) => words.extend(option.split_whitespace()),
            _ => words.push(option.trim()),
        }
    }
    let mut words = words.into_iter();
    let mut folders = vec![PathBuf::from(".")];
    while let Some(word) = words.next() {
        match word
            .strip_prefix("--include-path")
            .or_else(|| word.strip_prefix("-I"))
        {
            Some("") => folders.push(words.next()?.into()),
            Some(folder) if folder.contains('"') => return None,
            Some(folder) => folders.push(folder.trim_start_matches(['=', ' ']).into()),
            None if OPAQUE_OPTIONS.iter().any(|start| word.starts_with(start)) => return None,
            None => {}
        }
    }
    Some(folders)
}

/// The names of the files that `text` includes or tests for, unless a macro or a comment hides one.
fn included(text: &str) -> Option<Vec<String>> {
    // Join continued lines and spell out the digraph for `#`, as a preprocessor first does.
    let text = text
        .replace("\\\r\n", "")
        .replace("\\\n", "")
        .replace("%:", "#");
    let literal = |rest: &str| {
        let rest = rest.trim_start();
        let end = if rest.starts_with('<') { '>' } else { '"' };
        Some(rest.strip_prefix(['<', '"'])?.split_once(end)?.0.to_owned())
    };
    let mut names = Vec::new();
    for directive in text
        .split('#')
        .skip(1)
        .map(|rest| rest.trim_start_matches([' ', '\t']))
    {
        if directive.starts_with("/*") {
            return None;
        }
        if let Some(rest) = ["include_next", "include", "import", "embed"]
            .iter()
            .find_map(|word| directive.strip_prefix(word))
        {
            names.push(literal(rest)?);
        }
    }
    for rest in text.split("__has_include").skip(1) {
        if let Some(operand) = rest
            .trim_start_matches("_next")
            .trim_start()
            .strip_prefix('(')
        {
            names.push(literal(operand)?);
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(code: &Code) -> Option<Key> {
        let (Form::Cuda(text) | Form::OpenCl(text)) = &code.form else {
            panic!("{code:?} is not source")
        };
        add_files(Key::new("test"), code, text)
    }

    #[test]
    fn a_change_in_any_file_that_may_be_read_changes_the_key() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| fs::write(path, text))
                .unwrap();
        };
        write(
            "second/lib/outer.h",
            "#include \"inner.h\"\n#include <stdio.h>\n#include \"../lib/outer.h\"",
        );
        write("second/lib/inner.h", "1");
        let code = Code::cuda("/* */ # inc\\\nlude \"given.h\"")
            .header("given.h", "#include <lib/outer.h>")
            .option(format!("-I{}/first", folder.path().display()))
            .option(format!("--include-path={}/second", folder.path().display()));
        let mut keys = vec![key(&code).unwrap()];
        assert_eq!(key(&code), Some(keys[0]));
        for name in ["second/lib/inner.h", "first/stdio.h", "first/lib/outer.h"] {
            write(name, "2");
            let new = key(&code).unwrap();
            assert!(!keys.contains(&new), "{name}");
            keys.push(new);
        }
    }

    #[test]
    fn what_cannot_be_followed_has_no_key() {
        for text in [
            "#include NAME",
            "#include <absent.h>",
            "#/**/include <a.h>",
            "#if __has_include(NAME)",
        ] {
            assert_eq!(key(&Code::opencl(text).header("a.h", "")), None, "{text}");
        }
        for option in ["-DX -include a.h", "-I \"a b\"", "-isystem a", "@options"] {
            assert_eq!(key(&Code::opencl("").option(option)), None, "{option}");
        }
        assert_eq!(key(&Code::cuda("").option("--pre-include=a.h")), None);
        assert!(
            key(&Code::opencl("#define A 1\n#include \"a.h\"")
                .header("a.h", "")
                .option("-DB=2 -w"))
            .is_some()
        );
    }
}
