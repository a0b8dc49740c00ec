//! Any text is refused at a place in it, or becomes source in every language. soft-cal must accept
//! the IL.
//!
//! The bytes after the first 0xFF, which no text has, choose the element types and the options.

#![no_main]

use gpu_hl::{DType, Error, Language, Order, Snippet};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == 0xff);
    let text = String::from_utf8_lossy(parts.next().unwrap_or_default());
    match generate(&text, parts.next().unwrap_or_default()) {
        Ok(()) => {}
        Err(Error::Snippet(diagnostic)) => {
            assert!(
                diagnostic.line() <= text.split(['\n', '\r']).count(),
                "{diagnostic}"
            );
            assert!(diagnostic.to_string().len() < 8192, "{diagnostic}");
        }
        Err(other) => panic!("{other}"),
    }
});

fn generate(text: &str, choices: &[u8]) -> gpu_hl::Result<()> {
    let choice = |n: usize| choices.get(n).copied().map(usize::from);
    let options = choice(0).unwrap_or(0);
    let builder = Snippet::builder(text)
        .input("a")
        .input("b")
        .output("c")
        .table("table")
        .scalar("gain")
        .texture("t");
    let order = if options & 1 == 1 {
        Order::ColumnMajor
    } else {
        Order::RowMajor
    };
    let snippet = builder.order(order).interleaved(options & 2 == 2).build()?;

    let dtypes = [1, 2, 3, 4, 5, 6]
        .map(|n| choice(n).map_or(DType::I32, |n| DType::ALL[n % DType::ALL.len()]));
    let source = |language| snippet.source(language, &dtypes, (options / 4 + 2) % 9);
    for language in [Language::Cuda, Language::OpenCl] {
        assert!(source(language)?.is_ascii());
    }
    let il = source(Language::Il)?;
    if !il.starts_with("; The hardware lacks") {
        // Only a device's compiler can tell whether it has enough registers.
        if let Some(error) = gpu_hl_fuzz::read_il(&il)
            .err()
            .filter(|error| !error.contains("registers at once"))
        {
            panic!("{error}");
        }
    }
    Ok(())
}
