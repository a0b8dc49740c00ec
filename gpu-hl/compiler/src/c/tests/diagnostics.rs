//! What is refused, with which words, and where the caret goes.

use super::{accept, lower_as, refuse};
use crate::DType;
use crate::c::check_name;

/// `@` marks where the caret belongs.
#[track_caller]
fn refused_at(marked: &str, words: &str) {
    let (before, after) = marked.split_once('@').expect("a mark");
    let error = refuse(&format!("{before}{after}"));
    assert!(error.message().contains(words), "{marked}\n{error}");
    let column = before
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .chars()
        .count()
        + 1;
    let line = before.matches('\n').count() + 1;
    assert_eq!(
        (error.line(), error.column()),
        (line, column),
        "{marked}\n{error}"
    );
}

#[test]
fn an_error_shows_the_line_and_a_caret() {
    let expected = "\
error: unknown name `sqr`; did you mean `sqrt`?
 --> test:2:10
  |
2 | c[idx] = sqr(x);
  |          ^^^";
    assert_eq!(
        refuse("float x = a[idx];\nc[idx] = sqr(x);").to_string(),
        expected
    );
}

#[test]
fn syntax_errors() {
    refused_at("c[idx] = 1 + @;", "expected an expression, found `;`");
    refused_at("c[idx] = a[idx@]\nc[0] = 1;", "expected `;` after this");
    refused_at("c[idx] = (@1", "expected `)` after this");
    refused_at("if (idx) @{ c[idx] = 1;", "never closed");
    refused_at("c[idx] = 1; @/* note", "never closed");
    refused_at("c[idx] = @09;", "not a valid number");
    refused_at("c[idx] = @1f;", "not a valid number");
    refused_at("c[idx] = @0x1.8;", "not a valid number");
    refused_at("c[idx] = @18446744073709551616;", "64 bits");
    refused_at("c[idx] = @'ab';", "one ASCII character");
    refused_at("/* é */ c[idx] = 1 @− 2;", "U+2212");
    refused_at("@unsigned float x;", "do not make a type");
    refused_at("@break;", "must be in a loop");
    refused_at("switch (idx) { case 1: @continue; }", "must be in a loop");
    refused_at("switch (idx) { case 1: @case 2 - 1: ; }", "already");
    refused_at("switch (idx) { case @N: ; }", "integer constant");
    refused_at("switch (idx) { case 0: if (N) { @case 1: ; } }", "directly");
    refused_at("@return 1;", "returns no value");
}

#[test]
fn unsupported_c_is_named() {
    for (source, words) in [
        ("float *@p;", "must be set where it is declared"),
        ("float x, *@*p;", "pointers to pointers"),
        ("c[idx] = a[idx@, 0];", "compute one index"),
        (
            "float x, y; const float &r = N @? x : y;",
            "a reference cannot follow this",
        ),
        (
            "float x, y; const auto &r = std::@max(x, y);",
            "a reference cannot follow this",
        ),
        (
            "void f(const int &r, int &w) { w = 1; w += r; } int x, y; f(N @? x : y, x);",
            "a reference cannot follow this",
        ),
        (
            "void f(const float &r) { c[0] = 1; c[1] = r; } f(N @? c[0] : c[1]);",
            "a reference cannot follow this",
        ),
        (
            "float x; float &r = x; @decltype(r) s = x;",
            "`decltype` of a reference",
        ),
        (
            "float x; auto p = &x; @p = &x;",
            "a pointer cannot be changed",
        ),
        ("c[idx] = a[@i];", "the element's index is `idx`"),
        ("c[idx] = a.@size();", "the number of elements is `N`"),
        ("int x; c[idx] = @&x;", "this is an address"),
        ("c[idx] = @a + 1;", "this is an address"),
        ("c[idx] = @a * 2;", "needs an index"),
        ("c[idx] = *(int @*) &a[0];", "casts of pointers"),
        ("c[idx] = @a[idx]->re;", "an address is needed"),
        (
            "float f(float v@[3][3]) { return 0; }",
            "pointers to arrays",
        ),
        ("void f(float *p) { @p++; }", "cannot be changed"),
        ("float *@f() {}", "cannot return"),
        ("int x; switch (N) { case 0: int &r = x; @}", "could skip"),
        ("struct s { int @*p; };", "cannot be a pointer"),
        ("struct s { int x @: 3; };", "bit-fields"),
        ("struct s { int x @= 3; };", "default values"),
        ("struct s { int @f() { return 1; } };", "member functions"),
        ("struct s { int x; @__device__ s(int) {} };", "constructors"),
        ("struct s { struct @s next; };", "not defined"),
        ("struct s @: t {};", "inheritance"),
        ("float2 v = {@.x = 1};", "designated"),
        (
            "float2 @operator+(float2 p, float2 q) { return p; }",
            "overloaded operators",
        ),
        ("float2 v; v = @v + v;", "`float2` is a struct"),
        ("float2 v; c[idx] = @v;", "`float2` cannot be converted"),
        ("float2 v; c[idx] = v.@z;", "no member `z`"),
        ("@union u { int x; };", "`union`"),
        (
            "@template <typename T> T f(T x) { return x; }",
            "`template`",
        ),
        ("@class K {};", "`class`"),
        ("auto f = @[](int x) { return x; };", "lambdas"),
        ("int v[2]; for (auto x @: v) {}", "over a range"),
        ("int f(@auto x) { return x; }", "`auto`"),
        ("int f(int x @= 1) { return x; }", "default arguments"),
        (
            "c[idx] = @reinterpret_cast<int &>(a[idx]);",
            "`reinterpret_cast`",
        ),
        ("@boost::complex<float> w(0, 1);", "the namespace `boost`"),
        ("@complex<int> w;", "`complex<float>`"),
        ("c[idx] = @threadIdx.x;", "`threadIdx`"),
        ("c[idx] = @__fadd_rz(1, 2);", "`__fadd_rz`"),
        ("@half h;", "16-bit float"),
    ] {
        refused_at(source, words);
    }
    refused_at("@goto end;", "`goto`");
    refused_at("@end: ;", "`goto`");
    refused_at("@enum { A };", "`enum`");
    refused_at("char s[] = @\"text\";", "strings");
    refused_at("#@include <math.h>", "`#include`");
    refused_at("static int @n;", "`static`");
    refused_at("float v[@N];", "integer constant");
    refused_at("int f(int n) { return n ? @f(n - 1) : 0; }", "recursion");
    refused_at(
        "int g(int); int f(int n) { return @g(n); } int g(int n) { return f(n); }",
        "recursion",
    );
}

#[test]
fn names_and_writes() {
    refused_at("float total = 0; c[idx] = @totla;", "did you mean `total`?");
    refused_at("c[idx] = @ssize.s[0];", "did you mean `sSize`?");
    refused_at("@flaot x;", "did you mean `float`?");
    refused_at("{ int inner; } c[idx] = @inner;", "unknown name `inner`");
    refused_at("int x; float @x;", "already declared");
    refused_at("float a = @a[idx];", "its own initialiser");
    refused_at("@a[idx] = 1;", "`a` is an input");
    refused_at("@a[idx].re++;", "`a` is an input");
    refused_at("@table[0] += 1;", "`table` is a table");
    refused_at("--@gain;", "`gain` is a scalar");
    refused_at("const int k[] = {1}; @k[0] = 2;", "`k` is `const`");
    refused_at("@sSize.s[0] = 1;", "cannot be written");
    refused_at(
        "void f(float *p) { *p = 1; } f(&@a[idx]);",
        "`a` is an input",
    );
    refused_at("void f(float *p); f(@table);", "`table` is a table");
    refused_at("void f(const float *p) { @p[0] = 1; }", "`p` is `const`");
    refused_at("auto &r = a[idx]; @r = 1;", "`a` is an input");
    refused_at("atomicAdd(@a, 1);", "`a` is an input");
    refused_at("float s; sincosf(1, &s, @s);", "an address is needed");
    refused_at("void f(int &r) {} f(@1);", "has an address");
    refused_at(
        "void f(int *p) {} long x; f(&@x);",
        "`p` must lead to `int`, and this is `long`",
    );
    refused_at("float2 v = {1, 2, @3};", "too many initialisers");
    refused_at("@1 = 2;", "only a variable");
    refused_at("c[idx] = sSize.s[@8];", "no axis 8");
    refused_at("int v[2] = {1, 2, @3};", "too many initialisers");
    refused_at("CoordsNDFromIdx(idx, @N)", "`sSize`");
}

#[test]
fn calls() {
    refused_at("c[idx] = @pow(2);", "takes 2 arguments, not 1");
    refused_at(
        "int f(int x) { return x; } c[idx] = @f();",
        "takes 1 argument, not 0",
    );
    refused_at("int f(int); c[idx] = @f(1);", "never defined");
    refused_at("int f(int); int @f(long x) { return x; }", "other types");
    refused_at("void f() {} c[idx] = @f();", "`void`");
    refused_at("int x = 1; int f() { return @x; }", "cannot see `x`");
    refused_at(
        "int f(); const int k = @f(); int f() { return k; }",
        "no value yet",
    );
    refused_at("{ int @f() { return 1; } }", "top level");
}

#[test]
fn errors_in_macros_point_at_the_use() {
    refused_at(
        "#define TWICE(x) (2 * (x))\nc[idx] = TWICE(@oops);",
        "`oops`",
    );
    refused_at("#define IN oops\n#define OUT IN\nc[idx] = @OUT;", "`oops`");
    refused_at(
        "#define F(x, y) x\nc[idx] = @F(1);",
        "takes 2 arguments, not 1",
    );
    refused_at("#define F(x) x\nc[idx] = @F(1;", "no closing");
    refused_at("#define A B\n#define B A\nc[idx] = @A;", "unknown name `A`");
    refused_at(
        "#define K 1\n#undef K\nc[idx] = \\\n  @K;",
        "unknown name `K`",
    );
    refused_at("#@if 1\nc[idx] = 1;", "no `#endif`");
    refused_at("#if 1\n#else\n#@else\n#endif", "after `#else`");
    refused_at("#define F(x) @#x", "strings");
}

#[test]
fn type_errors_come_as_early_as_the_types_are_known() {
    refused_at("c[idx] = a[idx] @% 2.0;", "needs integers");
    refused_at("c[@0.5] = 1;", "an integer is needed here, not `double`");
    refused_at("c[idx] = I @< 1;", "order");
    for (source, good, bad, words) in [
        ("c[idx] = a[idx] % 2;", DType::I8, DType::F32, "not `float`"),
        (
            "c[idx] = table[a[idx]];",
            DType::U8,
            DType::F16,
            "not `float`",
        ),
        (
            "c[idx] = a[idx].im;",
            DType::ComplexF32,
            DType::F64,
            "not `double`",
        ),
        (
            "c[idx] = floor(a[idx]);",
            DType::F64,
            DType::ComplexF64,
            "not `double complex`",
        ),
    ] {
        let program = accept(source);
        lower_as(&program, good).unwrap();
        let error = lower_as(&program, bad).err().expect("an error");
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn the_encoding_of_the_file_changes_nothing() {
    let source = "// größe\n#define K \\\n 2\nc[idx] = K * oops;\n";
    let expected = refuse(source);
    assert_eq!((expected.line(), expected.column()), (4, 14));
    assert_eq!(refuse(&source.replace('\n', "\r\n")), expected);
    assert_eq!(refuse(&source.replace('\n', "\r")), expected);
    assert_eq!(refuse("\u{feff}oops;"), refuse("oops;"));
}

#[test]
fn long_lines_and_names_are_trimmed() {
    let filler = "/* ü */ 1 + ".repeat(20_000);
    let error = refuse(&format!(
        "c[idx] = {filler}{} + {filler}1;",
        "x".repeat(100_000)
    ));
    assert_eq!(error.column(), 10 + filler.chars().count());
    assert!(error.to_string().len() < 700, "{error}");
    assert!(
        error
            .to_string()
            .contains(&format!("test:1:{}", error.column())),
        "{error}"
    );
}

#[test]
fn operand_names() {
    for good in ["x", "_in2", "pos", "gamma", "norm", "y0", "half", "new"] {
        assert_eq!(check_name(good), Ok(()));
    }
    for bad in [
        "", "2x", "a b", "é", "int", "goto", "idx", "N", "sSize", "sinf", "I", "size_t",
    ] {
        assert!(check_name(bad).is_err(), "{bad}");
    }
}
