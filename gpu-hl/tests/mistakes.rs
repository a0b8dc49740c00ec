//! Each likely mistake in or around a kernel is one error that says what is wrong, at the user's
//! own tokens.

mod compiler;

use cargo_metadata::diagnostic::Diagnostic;

/// The twenty likeliest, as items, with `«»` around what the error underlines, and words that it
/// has.
const LIKELIEST: [(&str, &str); 20] = [
    // A mark or a derive is missing.
    (
        "#[kernel] fn k(y: &mut [f32]) { y[0] = «plain»(y[1]); }",
        "put `#[device]` on the function",
    ),
    (
        "impl Point { fn length(self) -> f32 { self.x } } #[kernel] fn k(p: Point, y: &mut [f32]) { y[0] = p.«length»(); }",
        "put `#[device]` on the `impl` block",
    ),
    (
        "impl Point { fn new(x: f32) -> Self { Self { x } } } #[kernel] fn k(y: &mut [Point]) { y[0] = Point::«new»(1.0); }",
        "put `#[device]` on the function, or on its `impl` block",
    ),
    (
        "impl std::ops::Add for Point { type Output = Self; fn add(self, _: Self) -> Self { self } } \
         #[kernel] fn k(y: &mut [Point]) { y[0] = «y[1] + y[2]»; }",
        "an `impl` of an operator needs `#[device]`",
    ),
    (
        "struct P { a: f32 } #[kernel] fn k(x: &mut [f32], p: «P») { x[0] = p.a; }",
        "needs `#[derive(Element)]`",
    ),
    (
        "#[derive(Default)] struct Rng(u32); #[kernel] fn k() { let mut «rng» = Rng::default(); }",
        "give the type `#[derive(Clone, Copy, Data)]`",
    ),
    (
        "#[derive(Clone, Copy, Data)] enum E { A } #[kernel] fn k(x: «&[E]») { let e = x[0]; }",
        "`Packed<E>`",
    ),
    // Numbers of different types meet.
    (
        "#[kernel] fn k(y: &mut [f32]) { y[0] = y[1] «*» 2; }",
        "write a float as `2.0`",
    ),
    (
        "#[kernel] fn k(y: &mut [f32], n: u32) { y[global_id() «+» n] = 1.0; }",
        "convert one with `as`",
    ),
    (
        "#[kernel] fn k(y: &mut [f32], n: u32) { «y[0] +»= n; }",
        "cannot add `u32` to `f32`",
    ),
    (
        "#[kernel] fn k(n: u32) { if global_id() < «n» {} }",
        "expected `usize`, found `u32`",
    ),
    (
        "#[kernel] fn k(y: &mut [f32], wide: f64) { y[0] = «wide.sqrt()»; }",
        "expected `f32`, found `f64`",
    ),
    (
        "#[device] fn hash(n: u32) -> u32 { n } #[kernel] fn k() { hash(«global_id()»); }",
        "expected `u32`, found `usize`",
    ),
    (
        "#[kernel] fn k(n: u32) { if «n» {} }",
        "expected `bool`, found `u32`",
    ),
    // What is written is not mutable.
    (
        "#[kernel] fn k(x: &[f32]) { «x[0]» = 1.0; }",
        "`x` is read-only; to write to it, make its type `&mut [..]`",
    ),
    (
        "#[kernel] fn k(x: &[f32]) { let sum = 0.0; «sum +»= x[0]; }",
        "consider changing this to be mutable",
    ),
    // Kernels have no such thing.
    (
        "#[kernel] fn k(x: &[f32]) { let mut all = «Vec::new()»; all.push(x[0]); }",
        "kernels cannot allocate; use an array",
    ),
    (
        "#[device] fn f(n: u32) -> u32 { n * «f(n - 1)» } #[kernel] fn k() { f(3); }",
        "no recursion; use a loop",
    ),
    // A launch does not fit.
    (
        "fn f(s: &Stream, c: LaunchConfig, [x, mut y]: [Buffer<f32>; 2]) { saxpy::launch(s, c, («2.0f64», &x, &mut y)); }",
        "the kernel takes `f32` here, and is given `f64`",
    ),
    (
        "fn f(s: &Stream, c: LaunchConfig, [x, y]: [Buffer<f32>; 2]) { saxpy::launch(s, c, (2.0, &x, «&y»)); }",
        "`&mut [T]` takes `&mut`",
    ),
];

/// Statements of the host.
const ON_THE_HOST: &[(&str, &str)] = &[
    (
        "saxpy::launch(stream, config, («2», &x, &mut y));",
        "the kernel takes `f32` here, and is given `{integer}`",
    ),
    (
        "saxpy::launch(stream, config, (2.0, «&counts», &mut y));",
        "the kernel takes `&[f32]` here",
    ),
    (
        "saxpy::launch(stream, config, (2.0, &«vec![1.0f32]», &mut y));",
        "takes `&` of a buffer or a view",
    ),
    (
        "saxpy::launch(stream, config, «(2.0, &x)»);",
        "the kernel takes the arguments `(f32, &[f32], &mut [f32])`",
    ),
    (
        "saxpy::compile(stream.device()).unwrap().launch(stream, config, (2.0, &x, «&y»));",
        "takes `&mut [f32]`",
    ),
    (
        "«saxpy(2.0, &x, &mut y)»;",
        "a kernel is launched, not called",
    ),
];

/// Statements of a kernel with `x: &[f32], y: &mut [f32], n: u32, wide: f64`.
const IN_A_KERNEL: &[(&str, &str)] = &[
    ("y[0] = x[0] «*» wide;", "cannot multiply `f32` by `f64`"),
    ("let half: f64 = «x[0]»;", "expected `f64`, found `f32`"),
    (
        "y[0] = if n > 0 { x[0] } else { «wide» };",
        "expected `f32`, found `f64`",
    ),
    (
        "let point = Point { x: «wide» };",
        "expected `f32`, found `f64`",
    ),
    (
        "y[0] = (n as «u128» >> 64) as f32;",
        "no 128-bit integers; `mul_high`",
    ),
    (
        "y[0] = «square»!(x[0]);",
        "move its `macro_rules!` into this function",
    ),
    (
        "macro_rules! leave { () => { «return» }; } leave!();",
        "a guard or a macro cannot be left",
    ),
    (
        "macro_rules! zero { ($x:ident) => { «let $x = 0;» }; } zero!(n);",
        "cannot declare variables for its caller",
    ),
    (
        "y«[x[0]]» = 1.0;",
        "a slice is indexed by an integer or a range, not by `Val<f32>`",
    ),
    ("«x[0]» += 1.0;", "`x` is read-only"),
    (
        "let sum = 0.0; «sum» = x[0];",
        "consider changing this to be mutable",
    ),
    ("«n» = 1;", "consider changing this to be mutable"),
    ("y[0] = x[0].«sigmoid»();", "no method named `sigmoid`"),
    ("y[0] = n.«sqrt»();", "`u32: gpu_hl::lang::Float`"),
    (
        "«saxpy»(1.0, x, y);",
        "for a function that kernels can call, use `#[device]`",
    ),
    ("let all = «vec![1.0]»;", "kernels cannot allocate"),
    ("let text = «String::new()»;", "kernels cannot allocate"),
    ("let text = «\"text\"»;", "kernels have no strings"),
    (
        "y[0] = match «(n > 0).then_some(1.0)» { Some(v) => v };",
        "`None` not covered",
    ),
    ("let «Some»(v) = (n > 0).then_some(n);", "refutable pattern"),
    (
        "assert!(n > 0, «\"it is {n}\"»);",
        "an assertion's message cannot show values",
    ),
    ("#«[cfg(test)]» { y[0] = 1.0; }", "kernels have no `#[cfg]`"),
    ("«dbg»!(n);", "kernels have only the macros `print!`"),
    ("while «x[0]» {}", "expected `bool`, found `f32`"),
    ("for i in «n» {}", "a kernel cannot loop over `Val<u32>`"),
    (
        "y[0] = match «n.min(2)» { 0 => 1.0, 1 => 2.0 };",
        "`2_u32..=u32::MAX` not covered",
    ),
    ("y[0] = «x.unchecked()»[0];", "call to unsafe function"),
    ("«x[0]»", "expected `()`, found `Val<f32>`"),
];

const ITEMS: &[(&str, &str)] = &[
    (
        "#[derive(Clone, Copy, Data)] struct S { «#[host] n: u32» }",
        "`#[host]` goes on a function's parameter",
    ),
    (
        "#[kernel] fn k(x: &[f32]) -> «f32» { x[0] } fn f(d: &Device) { k::compile(d); }",
        "a kernel returns nothing",
    ),
    (
        "#[kernel] fn k<T>(x: «&mut [T]») { x[0] = x[1]; }",
        "a type parameter a bound such as `Storable`",
    ),
    (
        "#[kernel] fn k<T: Storable>(x: &mut [T]) { x[0] = «x[1] + x[2]»; }",
        "a type parameter a bound such as `Real`",
    ),
    (
        "#[kernel] fn k<T: Real + Storable>(x: &mut [T]) { x[0] = x[1].«exp»(); }",
        "T: gpu_hl::lang::Float",
    ),
    (
        "#[kernel] fn k(x: «&mut [usize]») { x[0] = 1; }",
        "a slice holds no `usize`",
    ),
    (
        "#[kernel] fn k(total: «&mut u32») { *total = 1; }",
        "it takes values, `&[T]`, `&mut [T]`",
    ),
    (
        "#[kernel] fn k(x: «Vec<f32>») {}",
        "kernels cannot allocate",
    ),
    (
        "#[kernel] fn k(x: &«Buffer<f32>») {}",
        "a buffer is a `&[T]` or a `&mut [T]`",
    ),
    (
        "#[kernel] fn k(x: «[f32]») {}",
        "write `&` or `&mut` before this",
    ),
    (
        "#[device] fn f(x: &[f32]) { «x[0]» = 1.0; }",
        "`x` is read-only",
    ),
    (
        "#[device] fn f(n: u32) -> «impl Iterator<Item = u32>» { 0..n }",
        "take a slice or a closure",
    ),
    (
        "#[derive(Clone, Copy, Element)] enum «E» { A }",
        "keep a `Packed` of it in buffers",
    ),
    // Its result would stay in the kernel, whatever later calls would give.
    (
        "fn limit() -> u32 { 9 } fn f() -> Op<'static, u32, bool> { op!(|x| x < «limit»()) }",
        "write `host!(..)` around the call",
    ),
    (
        "#[kernel] fn k(y: &mut [u32]) { let count = «std::cell::Cell::new(0)»; }",
        "use `let mut`, or `host!`",
    ),
    (
        "#[device] trait Tone { fn gamma(self) -> f32; } #[device] impl Tone for f32 { fn «gamma»(self) -> f32 { self } }",
        "a number of a kernel has a method `gamma` of its own",
    ),
    (
        "mod cmp { pub fn max(x: u32, _: u32) -> u32 { x } } #[kernel] fn k(n: u32) { «cmp»::max(n, 1); }",
        "takes a module of this name for the standard library's",
    ),
    (
        "#[derive(Clone, Data)] struct Part<'a>(&'a [u32]); #[kernel] fn k(x: &[u32]) { Part(x).«clone»(); }",
        "only if it is `Copy`",
    ),
    (
        "#[kernel] fn k(mut n: u32) { let next = move || n += 1; let copy = next; let other = «next»; }",
        "use of moved value",
    ),
    (
        "#[device] fn run(mut f: impl FnMut()) { f() } \
         #[kernel] fn k(mut n: u32) { let next = move || n += 1; for _ in 0..n { run(«next»); } }",
        "use of moved value",
    ),
    (
        "#[kernel(«block» = 64)] fn k() {}",
        "a kernel's options are `group`",
    ),
];

/// Items that are right but for what is marked.
const WARNED: &[(&str, &str)] = &[
    (
        "#[kernel] fn k(«spare»: u32) {}",
        "unused variable: `spare`",
    ),
    (
        "#[kernel] fn k(y: &mut [u32]) { let «spare» = y[0]; }",
        "unused variable: `spare`",
    ),
    (
        "#[kernel] fn k(y: &mut [u32]) { for «i» in 0..4 { y[0] += 1; } }",
        "unused variable: `i`",
    ),
    (
        "#[kernel] fn k(n: u32) { match n { 0 => { let «spare» = n; } _ => {} } }",
        "unused variable: `spare`",
    ),
    (
        "#[kernel] fn k(n: u32) { match n { 0 => {} «other» => {} } }",
        "unused variable: `other`",
    ),
    (
        "#[device] pub fn f(n: u32, «spare»: u32) -> u32 { n }",
        "unused variable: `spare`",
    ),
    (
        "pub fn f() -> Op<'static, (u32, u32), u32> { op!(|a, «b»| a) }",
        "unused variable: `b`",
    ),
];

const PRELUDE: &str = "use gpu_hl::prelude::*; fn plain(x: f32) -> f32 { x } \
    macro_rules! square { ($x:expr) => { $x * $x }; } \
    #[derive(Clone, Copy, Element)] #[repr(C)] struct Point { x: f32 } \
    #[kernel] fn saxpy(alpha: f32, x: &[f32], y: &mut [f32]) { y[0] += alpha * x[0]; }";

/// An error or a warning of the compiler.
struct Message {
    line_index: usize,
    /// The line that it is about, with `«»` around what it underlines.
    marked_line: String,
    /// The message as the user sees it.
    rendered: String,
}

/// The compiler's messages, without its closing remarks, which are about no line.
fn messages(program: &str, options: &[&str]) -> Vec<Message> {
    let options = [options, &["--error-format=json"]].concat();
    let mut messages = Vec::new();
    for json in compiler::complaints(program, &options).lines() {
        let diagnostic: Diagnostic = serde_json::from_str(json).expect(json);
        if diagnostic.spans.is_empty() {
            continue;
        }
        let span = diagnostic
            .spans
            .iter()
            .find(|span| span.is_primary)
            .unwrap();
        let line = span.text.first().map_or("", |line| &line.text);
        // The compiler counts lines and columns from 1.
        let start = span.column_start - 1;
        let end = span.column_end - 1;
        messages.push(Message {
            line_index: span.line_start - 1,
            marked_line: format!("{}«{}»{}", &line[..start], &line[start..end], &line[end..]),
            rendered: diagnostic.rendered.unwrap(),
        });
    }
    messages
}

/// Requires that each case gives exactly one message, which underlines what the case marks and has
/// the case's words. Returns the messages.
///
/// All cases are compiled at once. The prelude is the program's first line, and each case is a
/// module on a line of its own, so a message's line tells which case it belongs to.
fn check(prelude: &str, cases: &[(String, &str)], options: &[&str]) -> Vec<String> {
    let mut lines = vec![prelude.to_owned()];
    for (n, (code, _)) in cases.iter().enumerate() {
        lines.push(format!("pub mod case{n} {{ use super::*; {code} }}"));
    }
    let program = lines.join("\n").replace(['«', '»'], "");
    let messages = messages(&program, options);
    let mut by_line = vec![Vec::new(); lines.len()];
    for message in &messages {
        by_line[message.line_index].push(message);
    }

    // The prelude must give no message at all.
    let mut failures: Vec<_> = by_line[0]
        .iter()
        .map(|message| message.rendered.clone())
        .collect();
    for (n, (_, words)) in cases.iter().enumerate() {
        let line = &lines[n + 1];
        let given = &by_line[n + 1];
        let is_expected = match given[..] {
            [only] => only.marked_line == *line && only.rendered.contains(words),
            _ => false,
        };
        if !is_expected {
            let all: String = given
                .iter()
                .map(|message| message.rendered.as_str())
                .collect();
            failures.push(format!(
                "{line}\nshould give one message there, with \"{words}\", and gave:\n{all}"
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    messages
        .into_iter()
        .map(|message| message.rendered)
        .collect()
}

fn wrapped(
    cases: &[(&str, &'static str)],
    before: &str,
    after: &str,
) -> Vec<(String, &'static str)> {
    cases
        .iter()
        .map(|&(code, words)| (format!("{before} {code} {after}"), words))
        .collect()
}

#[test]
fn the_likeliest_mistakes_do_not_speak_of_handles() {
    for message in check(
        PRELUDE,
        &wrapped(&LIKELIEST, "", ""),
        &["--cap-lints=allow"],
    ) {
        let mut words = message.split(|letter: char| !letter.is_alphanumeric());
        assert!(words.all(|word| word != "Val"), "{message}");
    }
}

#[test]
fn each_mistake_is_one_readable_error() {
    let host = "fn f(stream: &Stream, config: LaunchConfig, [x, mut y]: [Buffer<f32>; 2], counts: Buffer<u32>) {";
    let kernel = "#[kernel] fn k(x: &[f32], y: &mut [f32], n: u32, wide: f64) {";
    let cases = [
        wrapped(ON_THE_HOST, host, "}"),
        wrapped(IN_A_KERNEL, kernel, "}"),
        wrapped(ITEMS, "", ""),
    ];
    check(PRELUDE, &cases.concat(), &["--cap-lints=allow"]);
}

#[test]
fn what_is_unused_is_warned_of() {
    check("use gpu_hl::prelude::*;", &wrapped(WARNED, "", ""), &[]);
}

/// Clippy sees the same file, as part of this test.
pub mod correct {
    include!("compiler/correct.rs");
}

#[test]
fn correct_kernels_give_no_warnings() {
    let lints = [
        "-Wunused",
        "-Wrust-2018-idioms",
        "-Wmissing-docs",
        "-Wunreachable-pub",
        "-Wmissing-debug-implementations",
    ];
    let program = format!(
        "//! Kernels.\n#![forbid(unsafe_code)]\n{}",
        include_str!("compiler/correct.rs")
    );
    assert_eq!(compiler::complaints(&program, &lints), "");
}
