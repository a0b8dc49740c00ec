use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use gpu_hl::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::PAGES;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

fn page(name: &str) -> &'static str {
    PAGES.iter().find(|page| page.0 == name).unwrap().1
}

fn events(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// The text up to the end of the element that has just started.
fn text_until(events: &mut Parser<'_>, end: TagEnd) -> String {
    let within = events.take_while(|event| *event != Event::End(end));
    let texts = within.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

/// What GitHub makes of each heading.
fn anchors(text: &str) -> Vec<String> {
    let (mut events, mut anchors) = (events(text), Vec::new());
    while let Some(event) = events.next() {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            let mut anchor = text_until(&mut events, TagEnd::Heading(level))
                .to_lowercase()
                .replace(' ', "-");
            anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            anchors.push(anchor);
        }
    }
    anchors
}

fn links(text: &str) -> impl Iterator<Item = String> {
    events(text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    })
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (name, text) in PAGES {
        for link in links(text).filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let own = root().join(name);
            let target = if file.is_empty() {
                own
            } else {
                own.with_file_name(file)
            };
            let has_anchor = || {
                anchors(&fs::read_to_string(&target).unwrap())
                    .iter()
                    .any(|found| found == anchor)
            };
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let linked: BTreeSet<_> = links(page("README.md"))
        .chain(["README.md".into()])
        .collect();
    let missing: Vec<_> = PAGES
        .iter()
        .map(|page| page.0)
        .filter(|name| !linked.contains(*name))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_snippets_run() -> gpu_hl::Result<()> {
    let stream = Device::open("host")?.stream()?;
    let a = stream
        .upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?
        .shaped(&[2, 3])?;
    let (mut events, mut results) = (events(page("docs/snippet-language.md")), Vec::new());
    while let Some(event) = events.next() {
        if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("c".into()))) {
            let snippet = Snippet::unary(&text_until(&mut events, TagEnd::CodeBlock))?;
            results.push(stream.download(&snippet.run(&stream, &a)?)?);
        }
    }
    assert_eq!(
        results,
        [
            [1.25 * 1.25, 4.0, 9.0, 16.0, 25.0, 5.75 * 5.75],
            [3.0, 2.0, 1.0, 6.0, 5.0, 4.0],
            [0.25, 0.5, 0.75, 4.0, 5.0, 6.0],
            [1.5, 2.0, 2.5, 3.0, 3.5, 4.0],
            [0.0, 0.0, 1.0, 1.0, 1.0, 1.0],
            [4.0, 6.0, 0.0, 0.0, 0.0, 0.0]
        ]
    );
    Ok(())
}

/// Adds each string that starts with `GPU_HL_` in the Rust files under `path`.
fn add_variables(path: &Path, found: &mut BTreeSet<String>) {
    if path.is_dir() {
        fs::read_dir(path)
            .unwrap()
            .for_each(|entry| add_variables(&entry.unwrap().path(), found));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        found.extend(variables(&fs::read_to_string(path).unwrap(), '"'));
    }
}

fn variables(text: &str, quote: char) -> impl Iterator<Item = String> {
    let is_name = |word: &&str| {
        word.bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    };
    text.split(quote)
        .filter(|word| word.starts_with("GPU_HL_"))
        .filter(is_name)
        .map(str::to_owned)
}

#[test]
fn the_table_of_environment_variables_agrees_with_the_code() {
    let mut read = BTreeSet::new();
    for folder in [
        "cal-sys",
        "cuda-sys",
        "gpu-hl",
        "opencl-sys",
        "sys-support",
        "tests/src",
    ] {
        add_variables(&root().join(folder), &mut read);
    }
    // With these, a test talks to its own child process.
    read.retain(|name| !name.starts_with("GPU_HL_TEST_"));
    assert_eq!(
        variables(page("docs/devices.md"), '`').collect::<BTreeSet<_>>(),
        read
    );
}
