//! What is accepted lowers to valid IR, with the values and types that C gives its constants.

use super::{accept, lower_as, try_parse};
use crate::DType;
use crate::c::builtins::{self, Builtin};
use crate::c::literal::{Literal, number};
use crate::c::types::Scalar;
use crate::c::{Diagnostic, ParsedSnippet};
use crate::ir::{Constant, Stmt};

const FOR_ANY_TYPE: &[&str] = &[
    "",
    "c[idx] = -a[idxA] * b[idxB] / gain + table[0] - (a[idx] == 2) + !b[idx] + sizeof a[0];",
    "c[idx] = c[0] = 0.1; c[idx] += N; c[idx]++; c[idx] = a[idx] ? 1 : b[idx] ? 2u : a[idx];",
    "CoordsNDFromIdx(idx,sSize) pos.s[1] = sSize.s[1]-1-pos.s[1]; int idd;IdxNDFromCoords(pos,sSize,idd) c[idd]=a[idx];",
    "CoordsNDFromIdx(idx + 1, sSize, p); for (int d = 0; d < 8; ++d) p[d] += sSize.s[d] / 2;
     if (N) IdxNDFromCoords(p, sSize, idx); else N = 0; c[idx] = N;",
    "switch (idx) { int seen; case 0: case 'a': seen = 1; const int k = 2; bool flags[2] = {true}; float complex z;
     CoordsNDFromIdx(idx, sSize) default: c[idx] = k + flags[1] + pos[0] + z; break; case -1: return; case 9: }",
    "for (int i = 0, j = 9; ; i++, j--) { switch (i) { case 1: continue; default: break; } if (i > j) break; }
     do { if (idx) continue; } while (0); while (1) return;",
    "typedef unsigned char uint8_t; typedef const float real; real m[][3] = {{1, 2}, 3, 4, 5, {6},};
     double complex z[2] = {I}; z[1].im = m[idx][1]; c[idx] = z[1] / (2 - z[0]) + (1 / z[1]).re + float(sizeof m);",
    "static inline __device__ float twice(float); const int k[] = {1, 2};
     void put(long i, double complex v) { if (i < 0) return; c[i] = v; }
     int sign(float x) { for (;;) { if (x < 0) return -1; x--; } }
     float twice(float x) { return k[1] * x * gain; }
     idx ? put(idx, twice(twice(a[idx]))) : put(0, sign(1)), (void) 0;",
    "#define AT(array, i) (array)[i]\n#pragma unroll\nAT(c, idx) = abs(conj(AT(a, idx))) + sqrt(b[idx]);",
    "struct P { float2 at; bool v[2][2]; complex<double> z; } p{{1, 2}, 1, {}}, q[] = {p, {}}; typedef decltype(a[0]) T;
     P f(const P &r, T *t) { t[0] = r.v[idx][1]; return idx ? r : P{}; } auto t = T(1), &u = c[idx];
     q[idx] = f(q[1], &t); sincosf(p.at.y, &p.at.x, &(q + 1)->z.im); u = std::norm(f({}, c + 1).z) + atomicAdd(&p.at.x, 1)",
];

#[test]
fn every_construct_lowers_for_every_element_type() {
    for source in FOR_ANY_TYPE {
        let program = accept(source);
        for &dtype in DType::ALL {
            let (kernel, _) = lower_as(&program, dtype).unwrap();
            assert_eq!(kernel.private_bytes(), program.private_bytes(), "{source}");
        }
    }
}

#[test]
fn every_builtin_function_lowers_for_the_types_that_it_takes() {
    for name in builtins::names() {
        let Some(Builtin::Function(function)) = builtins::find(name) else {
            continue;
        };
        let arguments = ["a[idx]", "2", "0.5f", "N"][..function.arity()].join(", ");
        let program = accept(&format!("c[idx] = idx ? {name}({arguments}) : 0;"));
        for dtype in [
            DType::U8,
            DType::I64,
            DType::F32,
            DType::F64,
            DType::ComplexF32,
            DType::ComplexF64,
        ] {
            let taken = dtype.layout().width() == 1 || function.takes_complex();
            assert_eq!(
                lower_as(&program, dtype).is_ok(),
                taken,
                "{name} of {dtype}"
            );
        }
    }
}

/// Any text gives a diagnostic or valid IR, never a panic.
#[test]
fn damaged_snippets_are_refused_or_lower() {
    let mut lowered = 0;
    for source in FOR_ANY_TYPE {
        for at in 0..source.len() {
            let (before, after) = source.split_at(at);
            for damaged in [
                before.to_owned(),
                format!("{before}{}", &after[1..]),
                format!("{before}é{after}"),
            ] {
                let outcome =
                    try_parse(&damaged).and_then(|program| lower_as(&program, DType::ComplexF32));
                lowered += usize::from(outcome.is_ok());
            }
        }
    }
    assert!(lowered > 100);
}

#[test]
fn an_index_that_is_never_assigned_stays_the_same_value() {
    let source = "float at(long i) { return b[i]; } const long i = idx; long j = i; c[j] = a[idxA] + at(idx);";
    let (kernel, vector) = lower_as(&accept(source), DType::F32).unwrap();
    assert_eq!(vector.accessed, [vector.index; 3]);
    assert_eq!(kernel.vars.iter().count(), 0);

    let (_, vector) = lower_as(&accept("c[idx] = 1; idxB++;"), DType::F32).unwrap();
    assert_ne!(vector.accessed, [vector.index]);
}

#[test]
fn accesses_and_divisions_name_their_lines() {
    let (kernel, _) = lower_as(
        &accept("int x = 1;\nc[idx] =\n  a[idx]\n  / x;"),
        DType::I32,
    )
    .unwrap();
    let lines = Stmt::walk(&kernel.body).filter_map(|stmt| {
        if let Stmt::Line(line) = stmt {
            Some(line.number)
        } else {
            None
        }
    });
    assert_eq!(lines.collect::<Vec<_>>(), [3, 4, 2]);
}

#[test]
fn the_shape_is_only_needed_where_it_occurs() {
    assert!(!accept("int sSize = N; c[idx] = sSize;").uses_shape());
    assert!(accept("c[idx] = sSize[0];").uses_shape());
    assert!(accept("CoordsNDFromIdx(idx, sSize)").uses_shape());
}

#[test]
fn constants_and_macros_have_the_values_of_c() {
    for (prelude, expression, expected) in [
        ("", "1 + 2 * 3 - 8 / 2 % 3 << 1 | 1", 13),
        ("", "-7 / 2 * 10 + -7 % 2", -31),
        ("", "(-1 < 0u) + 2 * (-1 < 0l) + 4 * (-1l < 0u)", 6),
        ("", "2147483647 + 1", -(1 << 31)),
        ("", "-2147483648 + -0x80000000", 0),
        ("", "1 << 33", 2),
        ("", "0 ? 1l : 1 ? -1 : 0u", 0xffff_ffff),
        (
            "",
            "'\\377' + '\\n' + '\\x41' + 010 + 0b11 + (char) 200 + (int) 2.9",
            31,
        ),
        (
            "",
            "sizeof(long) + sizeof 1.0f + sizeof('a' < 1l) + sizeof(I * 1.0)",
            32,
        ),
        (
            "",
            "sizeof(pow(1.0f, 2)) + sizeof(powf(1.0, 2)) + sizeof(min(1.0f, 2))",
            16,
        ),
        (
            "const int k = 2; short v[][k + 1] = {1, 2, 3, 4};",
            "sizeof v + sizeof v[0]",
            18,
        ),
        (
            "#define F(x, ...) x + G(__VA_ARGS__)\n#define G(x, y) x * y",
            "F(1, 2, (3))",
            7,
        ),
        (
            "#define CAT(x, y, z) x ## y ## z\n#define K 7\n#define K2 30",
            "CAT(K, , 2) + CAT(, , K)",
            37,
        ),
        (
            "#define F G\n#define G(x) (x + 1)\n#define P (2)",
            "F(F(P))",
            4,
        ),
        (
            "const int k = 1;\n#define k (k + 1)\n#define ID(x) x",
            "ID(ID(k))",
            2,
        ),
        (
            "#if defined X && 1 / X\n' \n#elif 1 << 40 > INT_MAX\n#define K 1\n#else\n#define K 2\n#endif",
            "K",
            1,
        ),
        (
            "#ifdef X\n#if 1 / 0\n#else\n#error no\n#endif\n#endif\n#ifndef M_PI\n#error no\n#endif",
            "1\\\n2",
            12,
        ),
    ] {
        let (_, vector) = lower_as(
            &accept(&format!("{prelude}\nc[0] = {expression};")),
            DType::I64,
        )
        .unwrap();
        assert_eq!(
            vector.stored,
            [Some(Constant::from_int(crate::ir::Scalar::I64, expected))],
            "{expression}"
        );
    }
}

#[test]
fn float_literals_round_once() {
    for (text, expected, scalar) in [
        ("1.", 1.0, Scalar::F64),
        (".5e1L", 5.0, Scalar::F64),
        // Just above a tie of `float`, and exactly on it as a `double`.
        (
            "1.00000005960464477539062500001f",
            1.0 + f64::from(f32::EPSILON),
            Scalar::F32,
        ),
        (
            "0x1.000001000000000000000001p0f",
            1.0 + f64::from(f32::EPSILON),
            Scalar::F32,
        ),
        ("0x1.000001p0f", 1.0, Scalar::F32),
        ("0x.8P+2", 2.0, Scalar::F64),
        ("0x1.8p-1074", f64::from_bits(2), Scalar::F64),
        ("0x1p-1075", 0.0, Scalar::F64),
        ("0x1p128f", f64::INFINITY, Scalar::F32),
    ] {
        assert_eq!(number(text), Ok(Literal::Float(expected, scalar)), "{text}");
    }
}

const _: fn() = || {
    fn shared_between_threads<T: Send + Sync>() {}
    shared_between_threads::<(ParsedSnippet, Diagnostic)>();
};
