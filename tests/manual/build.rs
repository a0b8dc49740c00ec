//! Lists the manual's pages, so that a new one is tested without being named anywhere.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()?;
    println!("cargo::rerun-if-changed=../../docs");
    let mut pages = vec![root.join("README.md")];
    add_pages(&root.join("docs"), &mut pages)?;
    pages.sort();

    let (mut modules, mut table) = (String::new(), String::new());
    for page in &pages {
        let name = page
            .strip_prefix(&root)
            .map_err(io::Error::other)?
            .to_string_lossy()
            .replace('\\', "/");
        let module = name
            .trim_end_matches(".md")
            .to_lowercase()
            .replace(['/', '-'], "_");
        modules +=
            &format!("#[cfg(doctest)]\n#[doc = include_str!({page:?})]\nmod {module} {{}}\n");
        table += &format!("({name:?}, include_str!({page:?})),");
    }
    let table = format!("#[cfg(test)]\nconst PAGES: &[(&str, &str)] = &[{table}];\n");
    fs::write(
        Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("pages.rs"),
        modules + &table,
    )
}

fn add_pages(folder: &Path, pages: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            add_pages(&path, pages)?;
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    Ok(())
}
