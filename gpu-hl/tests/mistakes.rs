//! Each likely mistake in or around a kernel is one error that says what is wrong, at the user's own tokens.

mod compiler;

use serde_json::Value;

/// Statements of the host, with `«»` around what the error underlines, and words that it has.
const ON_THE_HOST: &[(&str, &str)] = &[
    ("saxpy::launch(stream, config, («2.0f64», &x, &mut y));", "the kernel takes `f32` here, and is given `f64`"),
    ("saxpy::launch(stream, config, («2», &x, &mut y));", "the kernel takes `f32` here, and is given `{integer}`"),
    ("saxpy::launch(stream, config, (2.0, &x, «&y»));", "the kernel takes `&mut [f32]` here, and is given `&"),
    ("saxpy::launch(stream, config, (2.0, «&counts», &mut y));", "the kernel takes `&[f32]` here"),
    ("saxpy::launch(stream, config, (2.0, &«vec![1.0f32]», &mut y));", "takes `&` of a buffer or a view"),
    ("saxpy::launch(stream, config, «(2.0, &x)»);", "the kernel takes the arguments `(f32, &[f32], &mut [f32])`"),
    ("saxpy::compile(stream.device()).unwrap().launch(stream, config, (2.0, &x, «&y»));", "takes `&mut [f32]`"),
    ("«saxpy(2.0, &x, &mut y)»;", "a kernel is launched, not called"),
];

/// Statements of a kernel with `x: &[f32], y: &mut [f32], n: u32, wide: f64`.
const IN_A_KERNEL: &[(&str, &str)] = &[
    ("y[0] = x[0] «*» wide;", "cannot multiply `Val<f32>` by `Val<f64>`"),
    ("y[0] = x[0] «*» 2;", "cannot multiply `Val<f32>` by `Val<{integer}>`"),
    ("y[0] = «wide.sqrt()»;", "expected `Val<f32>`, found `Val<f64>`"),
    ("y[0] «+»= n;", "cannot add `Val<u32>` to `Val<f32>`"),
    ("let half: f64 = «x[0]»;", "expected `Val<f64>`, found `Val<f32>`"),
    ("y[global_id() «+» n] = 1.0;", "cannot add `Val<u32>` to `Val<usize>`"),
    ("if global_id() < «n» {}", "expected `Val<usize>`, found `Val<u32>`"),
    ("y«[x[0]]» = 1.0;", "a slice is indexed by an integer or a range, not by `Val<f32>`"),
    ("«x[0]» = 1.0;", "`x` is read-only; to write to it, make its type `&mut [..]`"),
    ("«x[0]» += 1.0;", "`x` is read-only"),
    ("let sum = 0.0; «sum» = x[0];", "consider changing this to be mutable"),
    ("let sum = 0.0; «sum +»= x[0];", "consider changing this to be mutable"),
    ("«n» = 1;", "consider changing this to be mutable"),
    ("y[0] = plain(«x[0]»);", "expected `f32`, found `Val<f32>`"),
    ("y[0] = x[0].«sigmoid»();", "no method named `sigmoid`"),
    ("y[0] = n.«sqrt»();", "`u32: gpu_hl::lang::Float`"),
    ("«saxpy(1.0, x, y)»;", "for a function that kernels can call, use `#[device]`"),
    ("let mut all = «Vec::new()»; all.push(x[0]); y[0] = all[0];", "kernels cannot allocate; use an array"),
    ("let all = «vec![1.0]»;", "kernels cannot allocate"),
    ("let text = «String::new()»;", "kernels cannot allocate"),
    ("let text = «\"text\"»;", "kernels have no strings"),
    ("y[0] = match «(n > 0).then_some(1.0)» { Some(v) => v };", "`None` not covered"),
    ("let «Some»(v) = (n > 0).then_some(n);", "refutable pattern"),
    ("assert!(n > 0, «\"it is {n}\"»);", "an assertion's message cannot show values"),
    ("#«[cfg(test)]» { y[0] = 1.0; }", "kernels have no `#[cfg]`"),
    ("«dbg»!(n);", "kernels have only the macros `print!`"),
    ("if «n» {}", "expected `Val<bool>`, found `Val<u32>`"),
    ("while «x[0]» {}", "expected `Val<bool>`, found `Val<f32>`"),
    ("for i in «n» {}", "a kernel cannot loop over `Val<u32>`"),
    ("y[0] = match «n.min(2)» { 0 => 1.0, 1 => 2.0 };", "`2_u32..=u32::MAX` not covered"),
    ("y[0] = «x.unchecked()»[0];", "call to unsafe function"),
    ("«x[0]»", "expected `()`, found `Val<f32>`"),
];

const ITEMS: &[(&str, &str)] = &[
    ("#[kernel] fn k(x: &[f32]) -> «f32» { x[0] } fn f(d: &Device) { k::compile(d); }", "a kernel returns nothing"),
    ("#[device] fn f(n: u32) -> u32 { n * «f(n - 1)» } #[kernel] fn k() { f(3); }", "kernels have no recursion"),
    ("#[kernel] fn k<T>(x: «&mut [T]») { x[0] = x[1]; }", "a type parameter a bound such as `Storable`"),
    ("#[kernel] fn k<T: Storable>(x: &mut [T]) { x[0] = x[1] «+» x[2]; }", "with trait `Arithmetic`"),
    ("#[kernel] fn k<T: Real + Storable>(x: &mut [T]) { x[0] = x[1].«exp»(); }", "T: gpu_hl::lang::Float"),
    ("#[kernel] fn k(x: «&mut [usize]») { x[0] = 1; }", "a slice holds no `usize`"),
    ("struct P { a: f32 } #[kernel] fn k(x: &mut [f32], p: «P») { x[0] = p.a; }", "needs `#[derive(Element)]`"),
    ("#[kernel] fn k(total: «&mut u32») { *total = 1; }", "it takes values, `&[T]`, `&mut [T]`"),
    ("#[kernel] fn k(x: «Vec<f32>») {}", "kernels cannot allocate"),
    ("#[kernel] fn k(x: &«Buffer<f32>») {}", "a buffer is a `&[T]` or a `&mut [T]`"),
    ("#[kernel] fn k(x: «[f32]») {}", "write `&` or `&mut` before this"),
    ("#[device] fn f(x: &[f32]) { «x[0]» = 1.0; }", "`x` is read-only"),
    ("#[kernel(«block» = 64)] fn k() {}", "a kernel's options are `group`"),
];

/// Items that are right but for what is marked.
const WARNED: &[(&str, &str)] = &[
    ("#[kernel] fn k(«spare»: u32) {}", "unused variable: `spare`"),
    ("#[kernel] fn k(y: &mut [u32]) { let «spare» = y[0]; }", "unused variable: `spare`"),
    ("#[kernel] fn k(y: &mut [u32]) { for «i» in 0..4 { y[0] += 1; } }", "unused variable: `i`"),
    ("#[kernel] fn k(n: u32) { match n { 0 => { let «spare» = n; } _ => {} } }", "unused variable: `spare`"),
    ("#[kernel] fn k(n: u32) { match n { 0 => {} «other» => {} } }", "unused variable: `other`"),
    ("#[device] pub fn f(n: u32, «spare»: u32) -> u32 { n }", "unused variable: `spare`"),
    ("pub fn f() -> Op<'static, (u32, u32), u32> { op!(|a, «b»| a) }", "unused variable: `b`"),
];

const PRELUDE: &str = "use gpu_hl::prelude::*; fn plain(x: f32) -> f32 { x } \
    #[kernel] fn saxpy(alpha: f32, x: &[f32], y: &mut [f32]) { y[0] += alpha * x[0]; }";

/// The compiler's diagnostics, without its closing remarks.
fn diagnostics(program: &str, options: &[&str]) -> Vec<Value> {
    let output = compiler::complaints(program, &[options, &["--error-format=json"]].concat());
    let all = output.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    all.filter(|diagnostic| diagnostic["spans"][0].is_object()).collect()
}

/// Compiles all `cases` at once, each as a module on its own line.
fn check(prelude: &str, cases: &[(String, &str)], options: &[&str]) {
    let modules = cases.iter().enumerate().map(|(n, (code, _))| format!("pub mod case{n} {{ use super::*; {code} }}"));
    let lines: Vec<_> = std::iter::once(prelude.to_owned()).chain(modules).collect();
    let mut said = vec![Vec::new(); lines.len()];
    for diagnostic in diagnostics(&lines.join("\n").replace(['«', '»'], ""), options) {
        let span = diagnostic["spans"].as_array().unwrap().iter().find(|span| span["is_primary"] == true).unwrap();
        let [line, start, end] =
            ["line_start", "column_start", "column_end"].map(|key| span[key].as_u64().unwrap() as usize - 1);
        let text = span["text"][0]["text"].as_str().unwrap_or_default();
        let marked = format!("{}«{}»{}", &text[..start], &text[start..end], &text[end..]);
        said[line].push((marked, diagnostic["rendered"].as_str().unwrap().to_owned()));
    }
    let mut failures: Vec<_> = said[0].iter().map(|(_, rendered)| rendered.clone()).collect();
    for ((line, said), (_, words)) in lines[1..].iter().zip(&said[1..]).zip(cases) {
        if !matches!(&said[..], [(marked, rendered)] if marked == line && rendered.contains(words)) {
            let all: String = said.iter().map(|(_, rendered)| rendered.as_str()).collect();
            failures.push(format!("{line}\nshould give one message there, with \"{words}\", and gave:\n{all}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn wrapped(cases: &[(&str, &'static str)], before: &str, after: &str) -> Vec<(String, &'static str)> {
    cases.iter().map(|&(code, words)| (format!("{before} {code} {after}"), words)).collect()
}

#[test]
fn each_mistake_is_one_readable_error() {
    let host = "fn f(stream: &Stream, config: LaunchConfig, [x, mut y]: [Buffer<f32>; 2], counts: Buffer<u32>) {";
    let kernel = "#[kernel] fn k(x: &[f32], y: &mut [f32], n: u32, wide: f64) {";
    let cases = [wrapped(ON_THE_HOST, host, "}"), wrapped(IN_A_KERNEL, kernel, "}"), wrapped(ITEMS, "", "")];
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
    let lints =
        ["-Wunused", "-Wrust-2018-idioms", "-Wmissing-docs", "-Wunreachable-pub", "-Wmissing-debug-implementations"];
    let program = format!("//! Kernels.\n#![forbid(unsafe_code)]\n{}", include_str!("compiler/correct.rs"));
    assert_eq!(compiler::complaints(&program, &lints), "");
}
