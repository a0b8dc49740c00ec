//! Input at the limits is taken, and input past them refused, on a test thread's small stack.

use super::{accept, lower_as, refuse};
use crate::DType;
use crate::c::limits::{MAX_NESTING, MAX_RECORD_DEPTH, MAX_RECORD_PARTS, MAX_SOURCE_BYTES};
use crate::ir::MAX_PRIVATE_BYTES;

#[track_caller]
fn lowers(source: &str) {
    lower_as(&accept(source), DType::I32).unwrap();
}

#[track_caller]
fn refused(source: &str, words: &str) {
    let error = refuse(source);
    assert!(error.message().contains(words), "{error}");
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n") + "\n"
}

#[test]
fn size() {
    let padded = |length: usize| format!("c[idx] = 1;{}", " ".repeat(length - 11));
    lowers(&padded(MAX_SOURCE_BYTES));
    refused(&padded(MAX_SOURCE_BYTES + 1), "1 MiB");
    refused(&"é".repeat(MAX_SOURCE_BYTES), "1 MiB");
}

#[test]
fn nesting_of_every_kind() {
    for [start, open, core, close, end] in [
        ["", "{", "x = 1;", "}", ""],
        ["", "if (x) {", "x = 1;", "}", ""],
        [
            "",
            "if (x) ; else if (x || N && x) ",
            "x = 1;",
            " else ;",
            "",
        ],
        ["", "for (; x || N && x; x++) {", "", "continue; }", ""],
        ["", "do ", "x = 1;", " while (x);", ""],
        [
            "",
            "switch (x) { case 1: ",
            "x = 1;",
            "default: break; }",
            "",
        ],
        ["x = ", "(", "x", ")", ";"],
        [
            "x = ",
            "x || x && x | x ^ x & x == x < x << x + x * (",
            "x",
            ")",
            ";",
        ],
        ["x = ", "a[", "x", "]", ";"],
        ["x = ", "abs(", "x", ")", ";"],
        ["x = ", "~", "x", "", ";"],
        ["x = ", "(int)", "x", "", ";"],
        ["x = ", "x = ", "1", "", ";"],
        ["x = ", "x ? x || x && N + ", "x", " : 0", ";"],
        ["int y = ", "{", "1", "}", ";"],
        ["x = ", "int{", "x", "}", ";"],
        ["x = ", "static_cast<int>(", "x", ")", ";"],
        ["x = ", "make_int2(1, ", "x", ").y", ";"],
        ["x = ", "atomicAdd(c, ", "x", ")", ";"],
        ["struct { int v[2]; } s; x = ", "s.v[", "x", "]", ";"],
        ["#define F(v) v\nx = ", "F(", "x", ")", ";"],
        ["\n", "#if 1\n", "x = 1;\n", "#endif\n", ""],
    ] {
        let nest = |depth| {
            format!(
                "int x = idx;\n{start}{}{core}{}{end}",
                open.repeat(depth),
                close.repeat(depth)
            )
        };
        lowers(&nest(MAX_NESTING));
        refused(&nest(MAX_NESTING + 1), "256 levels");
        refused(&nest(10_000), "256 levels");
    }
}

#[test]
fn long_chains_are_not_nesting() {
    lowers(&format!(
        "int x = a[idx]; c[idx] = x{};",
        "+x".repeat(200_000)
    ));
    for link in ["&&x", "||x", ",x", "?x:x"] {
        lowers(&format!(
            "int x = a[idx]; c[idx] = (x{});",
            link.repeat(10_000)
        ));
    }
    lowers(&(lines(10_000, |i| format!("if (idx == {i}) c[idx] = {i}; else")) + ";"));
    let cases = lines(10_000, |i| format!("case {i}: c[idx] += {i};"));
    lowers(&format!("switch (a[idx]) {{ {cases} }}"));
}

#[test]
fn macro_bombs() {
    for seed in ["1 +", "", &"x".repeat(10_000)] {
        let doubling = lines(60, |i| format!("#define M{} M{i} M{i}", i + 1));
        refused(&format!("#define M0 {seed}\n{doubling}M60"), "1 MiB");
    }
    let applied = format!("{}x{}", "F(".repeat(60), ")".repeat(60));
    refused(&format!("#define F(x) x x\n{applied}"), "1 MiB");
    refused(
        &format!("#define G(x) x##x\n#define F(x) G(x)\n{applied}"),
        "1 MiB",
    );
}

#[test]
fn inlining() {
    let chain = |count, body: fn(usize) -> String| {
        let helpers = lines(count, |i| {
            format!("int f{}(int x) {{ return {}; }}", i + 1, body(i))
        });
        format!("int f0(int x) {{ return x; }}\n{helpers}c[idx] = f{count}(a[idx]);")
    };
    lowers(&chain(10, |i| format!("f{i}(x) + f{i}(x)")));
    refused(&chain(100, |i| format!("f{i}(x) + f{i}(x)")), "operations");
    lowers(&chain(MAX_NESTING / 2 - 1, |i| {
        format!("x || x && f{i}(x)")
    }));
    refused(
        &chain(MAX_NESTING / 2, |i| format!("f{i}(x)")),
        "256 levels",
    );
    refused(&chain(10_000, |i| format!("f{i}(x)")), "256 levels");
}

#[test]
fn inlining_does_not_multiply_long_names() {
    let source = format!(
        "void f(int {}) {{}} {}",
        "x".repeat(100_000),
        "f(1);".repeat(100)
    );
    let (kernel, _) = lower_as(&accept(&source), DType::I32).unwrap();
    let longest = kernel
        .values
        .iter()
        .filter_map(|(_, value)| value.name.as_deref().map(str::len))
        .max();
    assert_eq!(longest, Some(64));
}

#[test]
fn local_arrays() {
    let all = format!("char v[{MAX_PRIVATE_BYTES}];");
    let helper = format!("int f(int i) {{ {all} v[i] = 1; return v[0]; }}");
    lowers(&format!("{helper} c[idx] = f(0);"));
    for source in [
        &format!("{helper} c[idx] = f(0) + f(1);"),
        "int v[][1024] = {{1}, {2}, {3}};",
        &format!("{all} char w[1];"),
        &format!("{all} c[idx] = sSize.s[idx];"),
        "double v[1ul << 63];",
        "int v[65536][65536][65536][65536][65536];",
        "int v[][65536][65536][65536][65536] = {{1}, {2}};",
    ] {
        refused(source, "local arrays take more than");
    }
    refused("int v[0];", "positive");
}

#[test]
fn structs() {
    let nested = |depth| {
        let outer = lines(depth - 1, |i| format!("struct s{} {{ s{i} m; }};", i + 1));
        format!(
            "struct s0 {{ int m; }};\n{outer}s{} v = {{1}}; c[idx] = v{};",
            depth - 1,
            ".m".repeat(depth)
        )
    };
    lowers(&nested(MAX_RECORD_DEPTH));
    refused(&nested(MAX_RECORD_DEPTH + 1), "16 levels");
    refused(&"struct { ".repeat(10_000), "256 levels");
    refused(&"complex<".repeat(10_000), "256 levels");
    refused(&"decltype(".repeat(10_000), "256 levels");

    let largest = format!("struct s {{ int v[{MAX_RECORD_PARTS}]; }} x, y;");
    lowers(&format!("{largest} x.v[idx] = 1; y = x; c[idx] = y.v[N];"));
    refused(
        &format!("{largest} {}", "x = y;".repeat(10_000)),
        "operations",
    );
    refused(
        &format!("{largest} struct {{ s inner; int more; }} z;"),
        "256 numbers",
    );
    refused(
        "struct { int v[65536][65536][65536][65536]; } x;",
        "256 numbers",
    );
    refused(
        &format!("{largest} s many[9];"),
        "local arrays take more than",
    );
}

#[test]
fn pointers_do_not_nest() {
    let chain = lines(10_000, |i| format!("int *p{} = p{i} + 0;", i + 1));
    lowers(&format!(
        "int x; int *p0 = &x;\n{chain}*p10000 = 1; c[idx] = x;"
    ));
    lowers(&format!("*(c{}) = 1;", " + 1 - 1".repeat(10_000)));
    refused(
        &format!("int x; c[idx] = {}x;", "*&".repeat(10_000)),
        "256 levels",
    );
}
