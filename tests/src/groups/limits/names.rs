//! No name or comment is ever taken for code, by a compiler or by the reader of a trace.

use std::sync::Arc;

use anyhow::{Result, ensure};
use gpu_hl::ir::BinaryOp::{Add, Lt, Rem};
use gpu_hl::ir::{Builder, Builtin, Channel, ImageType, Kernel, Scalar, Scope};
use gpu_hl::prelude::*;
use gpu_hl::profile::{self, Trace};
use gpu_hl::{Arg, Language};
use serde_json::Value;

use crate::groups::ir::kit::Shorthand;
use crate::harness::{Context, Due, Selector, child, same};

/// What would end a comment, a string or a line, and words that the languages or their printers
/// have a use for.
const TEXTS: [&str; 20] = [
    "*/ #error /*",
    "joins \\\n#error\\",
    "??/\n#error ??= ??/",
    "\"); #error \\\" '",
    "\0#error\rend\u{2028}\u{85}\x0c\x1a\x1b\x7f",
    "100% %s %n %v4d {}",
    "größe 名前 \u{feff}\u{202e}\u{10ffff}",
    "\nendmain\nend\n",
    "\"},{\"ph\":\"X\"}]",
    "",
    "9",
    "__global__",
    "double",
    "printf",
    "hl",
    "hl_shared",
    "fault_site",
    "leaving",
    "atom_add",
    "I",
];

/// Gives each of `texts` to everything that can have a name. Each buffer's first element grows by
/// twice the scalar after it.
fn named(texts: &[&str], with_images: bool) -> gpu_hl::Result<Kernel> {
    let mut b = Builder::new(texts[0]);
    b.group_size([1; 3]);
    let lane = b.builtin(Builtin::GroupId(0));
    for &text in texts {
        b.at(text, 1);
        b.comment(text);
        let (buffer, scalar) = (b.buffer_mut(text, Scalar::U32), b.param(text, Scalar::U32));
        let (subroutine, params) = b.begin_subroutine(text, &[Scalar::U32]);
        b.name(params[0], text);
        let table = b.constant_array(text, Scalar::U32, &[0u32.into(), 1u32.into()]);
        let odd = b.with(Rem, params[0], 2);
        let odd = b.load(table, odd);
        let even = b.sub(params[0], odd);
        b.end_subroutine(&[even, odd]);

        let (mut value, var) = (b.load(buffer, lane), b.var(text, scalar));
        for array in [
            b.private(text, Scalar::U32, 2),
            b.shared(text, Scalar::U32, 2),
        ] {
            b.store(array, lane, value);
            b.barrier(Scope::Group);
            value = b.load(array, lane);
            b.name(value, text);
        }
        let small = b.with(Lt, scalar, 100);
        b.assert(small, text);
        b.when(small, |b| {
            let twice = b.add(scalar, scalar);
            b.assign(var, twice);
        });
        let more = b.read(var);
        for part in b.call(subroutine, &[more]) {
            value = b.binary(Add, value, part);
        }
        b.store(buffer, lane, value);
        if with_images {
            let (texture, x) = (
                b.texture(
                    text,
                    ImageType::new(Channel::U32, 1, 1).expect("it is a type"),
                ),
                b.cast(value, Scalar::F32),
            );
            let sample = b.sample(texture, &[x])[0];
            b.store(buffer, value, sample);
        }
    }
    b.finish()
}

pub(super) fn in_kernels(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    // CAL has only so many buffers.
    for texts in TEXTS.chunks(10) {
        let program = context.device.compile(&named(texts, false)?)?;
        let mut buffers = texts
            .iter()
            .map(|_| stream.upload(&[7u32]))
            .collect::<gpu_hl::Result<Vec<_>>>()?;
        let mut launch = |step: u32| {
            let pairs = buffers
                .iter_mut()
                .zip(0..)
                .flat_map(|(buffer, n)| [buffer.into(), (n * step).into()]);
            program.launch(
                &stream,
                LaunchConfig::grid(1),
                pairs.collect::<Vec<Arg<'_>>>(),
            )?;
            stream.wait()
        };
        launch(1)?;
        let Err(gpu_hl::Error::Fault(fault)) = launch(100) else {
            anyhow::bail!("no assertion failed")
        };
        ensure!(
            fault.kernel == texts[0]
                && fault.kind
                    == Due::Assertion {
                        message: texts[1].into()
                    },
            "{fault:?}"
        );
        let found = buffers
            .iter()
            .map(|buffer| stream.download_ignoring_faults(buffer));
        same(
            &found.collect::<gpu_hl::Result<Vec<_>>>()?.concat(),
            &(0..10).map(|n| 7 + 2 * n + 100 * n).collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

/// Without its comments, and with its identifiers numbered, the source is that of a kernel with a
/// plain name.
pub(super) fn in_source(_: &Context) -> Result<()> {
    for language in super::shapes::LANGUAGES {
        let skeleton = |text: &str| -> Result<Vec<String>> {
            let source = named(&[text], true)?.source(language);
            ensure!(
                source
                    .bytes()
                    .all(|byte| matches!(byte, b' '..=b'~' | b'\n')),
                "{source}"
            );
            // IL has no preprocessor.
            let joins_lines =
                source.contains("??") || source.lines().any(|line| line.trim_end().ends_with('\\'));
            ensure!(!joins_lines || language == Language::Il, "{source}");
            let marker = if language == Language::Il { ";" } else { "//" };
            let code = source
                .lines()
                .filter_map(|line| line.split(marker).next())
                .collect::<Vec<_>>()
                .join(" ");
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let mut seen = Vec::new();
            let mut number = |word| {
                seen.iter()
                    .position(|&known| known == word)
                    .unwrap_or_else(|| {
                        seen.push(word);
                        seen.len() - 1
                    })
            };
            let mut tokens = Vec::new();
            for piece in code.split_inclusive(|c| !is_word(c)) {
                let word = piece.trim_end_matches(|c| !is_word(c));
                tokens.extend((!word.is_empty()).then(|| number(word).to_string()));
                tokens.extend(piece[word.len()..].split_whitespace().map(Into::into));
            }
            Ok(tokens)
        };
        let plain = skeleton("plain")?;
        for text in TEXTS {
            same(&skeleton(text)?, &plain)
                .map_err(|error| error.context(format!("{text:?} in {language:?}")))?;
        }
    }
    Ok(())
}

pub(super) fn in_print(context: &Context) -> Result<()> {
    let printed = child(context, "limits::print_texts").run()?;
    let expected: String = TEXTS
        .iter()
        .map(|text| format!("<{}>", text.replace('\0', "\\0")))
        .collect();
    same(
        &printed.lines().collect::<Vec<_>>(),
        &expected.lines().collect::<Vec<_>>(),
    )
}

pub(super) fn print_texts(selector: &Selector) -> Result<()> {
    let (device, mut b) = (selector.open()?, Builder::new("texts"));
    TEXTS
        .iter()
        .for_each(|text| b.print(&[&format!("<{text}>")], &[]));
    b.print(&["\n"], &[]);
    let stream = device.stream()?;
    device.compile(&b.finish()?)?.launch(
        &stream,
        LaunchConfig::grid(1).group(1),
        Vec::<Arg<'_>>::new(),
    )?;
    Ok(stream.wait()?)
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Awkward {
    r#struct: u32,
    größe: u32,
    int: u32,
}

#[kernel]
fn r#switch(register: u32, constant: &mut [Awkward]) {
    let Awkward {
        r#struct,
        größe,
        int,
    } = constant[0];
    comment!("*/ ??/\n#error \0\\");
    let mut unsigned = Awkward {
        r#struct: int,
        größe: r#struct,
        int: größe,
    };
    if register > 0 {
        unsigned.größe += register;
    }
    constant[0] = unsigned;
}

pub(super) fn in_rust(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut items = stream.upload(&[Awkward {
        r#struct: 1,
        größe: 2,
        int: 3,
    }])?;
    r#switch::launch(&stream, LaunchConfig::grid(1).group(1), (10, &mut items))?;
    same(
        &stream.download(&items)?,
        &[Awkward {
            r#struct: 3,
            größe: 11,
            int: 2,
        }],
    )
}

pub(super) fn in_a_trace(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace.json");
    let trace = Arc::new(Trace::create(&path)?);
    let installed = profile::install(trace.clone())?;
    for text in TEXTS {
        let work = || -> gpu_hl::Result<()> {
            profile::name_thread(text);
            let (_range, stream) = (profile::range(text), context.device.stream()?);
            profile::mark(text);
            stream.set_name(text);
            let program = context.device.compile(&Builder::new(text).finish()?)?;
            program.launch(
                &stream,
                LaunchConfig::grid(1).group(1),
                Vec::<Arg<'_>>::new(),
            )?;
            stream.wait()
        };
        std::thread::scope(|scope| scope.spawn(work).join()).expect("it does not panic")?;
    }
    installed.flush();
    trace.finish()?;
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(path)?)?;
    let track = |event: &Value| {
        let named = events
            .iter()
            .rfind(|name| name["name"] == "thread_name" && name["tid"] == event["tid"]);
        named.map(|name| name["args"]["name"].clone())
    };
    for (text, kind) in TEXTS
        .into_iter()
        .flat_map(|text| ["range", "mark", "launch"].map(|kind| (text, kind)))
    {
        let own = events
            .iter()
            .filter(|event| event["cat"] == kind && event["name"] == text);
        same(&own.map(track).collect::<Vec<_>>(), &[Some(text.into())])?;
    }
    Ok(())
}
