//! Each instruction on the values where its meaning could be mistaken.

use crate::harness::run;

/// An instruction, its sources and its result.
type Case<'a, T> = (&'a str, &'a [[T; 4]], [T; 4]);

/// Runs code on `r1` to `r4`, and gives `r0`, which starts as 7s.
fn evaluate(code: &str, sources: &[[u32; 4]]) -> [u32; 4] {
    let loads: String = (0..sources.len())
        .map(|n| format!("mov r{}, g[{n}]\n", n + 1))
        .collect();
    let result = run(
        1,
        1,
        &format!("{loads}mov r0, l7\n{code}\nmov g[0], r0"),
        &[("g[]", &sources.concat())],
    );
    result.unwrap_or_else(|error| panic!("{error}"))[..4]
        .try_into()
        .unwrap()
}

fn apply(name: &str, sources: &[[u32; 4]]) -> [u32; 4] {
    let operands: String = (1..=sources.len()).map(|n| format!(", r{n}")).collect();
    evaluate(&format!("{name} r0{operands}"), sources)
}

fn floats(values: [f32; 4]) -> [u32; 4] {
    values.map(f32::to_bits)
}

fn pair(value: f64) -> [u32; 4] {
    [value.to_bits() as u32, (value.to_bits() >> 32) as u32, 7, 7]
}

#[test]
fn integers() {
    const MIN: i32 = i32::MIN;
    let (a, b) = ([7, -1, MIN, 5], [2, 33, -1, 0]);
    let cases: &[Case<i32>] = &[
        ("iadd", &[a, b], [9, 32, i32::MAX, 5]),
        ("inegate", &[a], [-7, 1, MIN, -5]),
        ("icarry", &[a, b], [0, 1, 1, 0]),
        ("iborrow", &[a, b], [0, 0, 1, 0]),
        ("imad", &[a, b, a], [21, -34, 0, 5]),
        ("umul", &[a, b], [14, -33, MIN, 0]),
        ("imul_high", &[a, b], [0, -1, 0, 0]),
        ("umul_high", &[a, b], [0, 32, i32::MAX, 0]),
        ("umul24", &[a, b], [14, 0xFF_FFFF * 33, 0, 0]),
        ("umul24_high", &[b, b], [0, 0, 0xFFFF, 0]),
        ("umad24", &[a, b, b], [16, 33 << 24, -1, 0]),
        ("imad24", &[a, b, b], [16, 0, -1, 0]),
        ("udiv", &[a, b], [3, 130_150_524, 0, -1]),
        ("umod", &[a, b], [1, 3, MIN, -1]),
        ("imin", &[a, b], [2, -1, MIN, 0]),
        ("imax", &[a, b], [7, 33, -1, 5]),
        ("umin", &[a, b], [2, 33, MIN, 0]),
        ("umax", &[a, b], [7, -1, -1, 5]),
        ("ilt", &[a, b], [0, -1, -1, 0]),
        ("ige", &[a, b], [-1, 0, 0, -1]),
        ("ult", &[a, b], [0, 0, -1, 0]),
        ("uge", &[a, b], [-1, -1, 0, -1]),
        ("ishl", &[a, b], [28, -2, 0, 5]),
        ("ishr", &[a, b], [1, -1, -1, 5]),
        ("ushr", &[a, b], [1, i32::MAX, 1, 5]),
        ("icbits", &[a], [3, 32, 1, 2]),
        ("ffb_hi", &[b], [30, 26, 0, -1]),
        ("ffb_lo", &[b], [1, 0, 0, -1]),
        ("ffb_shi", &[a], [29, -1, 1, 29]),
        ("ubit_reverse", &[a], [-1 << 29, -1, 1, 5 << 29]),
        (
            "ubit_extract",
            &[[4, 0, 8, 32], [4, 3, 28, 0], [0xABC, -1, -1, -1]],
            [0xB, 0, 0xF, 0],
        ),
        (
            "ibit_extract",
            &[[4, 0, 8, 4], [4, 3, 28, 0], [0xABC, -1, MIN, 0x17]],
            [-5, 0, -8, 7],
        ),
        (
            "ubit_insert",
            &[
                [4, 0, 8, 8],
                [4, 3, 28, 0],
                [0x1F, 1, 0x18, 0],
                [0xA0C, 9, 1, -1],
            ],
            [0xAFC, 9, MIN + 1, -256],
        ),
        (
            "bfm",
            &[[4, 0, 8, 31], [4, 3, 28, 0]],
            [0xF0, 0, -1 << 28, i32::MAX],
        ),
        ("bfi", &[[0xF0; 4], [0x123; 4], [0x456; 4]], [0x426; 4]),
        (
            "bitalign",
            &[[0x12; 4], [0x3400; 4], [8, 0, 40, 16]],
            [0x1200_0034, 0x3400, 0x1200_0034, 0x12_0000],
        ),
        (
            "bytealign",
            &[[0x12; 4], [0x3400; 4], [1, 0, 5, 2]],
            [0x1200_0034, 0x3400, 0x1200_0034, 0x12_0000],
        ),
        ("cmov_logical", &[[0, 1, MIN, 0], a, b], [2, -1, MIN, 0]),
    ];
    for (name, sources, expected) in cases {
        let sources: Vec<_> = sources
            .iter()
            .map(|source| source.map(i32::cast_unsigned))
            .collect();
        assert_eq!(
            apply(name, &sources).map(u32::cast_signed),
            *expected,
            "{name}"
        );
    }
}

#[test]
fn single_precision() {
    let (inf, nan, tiny, close) = (
        f32::INFINITY,
        f32::NAN,
        f32::MIN_POSITIVE,
        1.0 + f32::EPSILON,
    );
    let (halves, excess) = ([0.5, 1.5, -2.5, -0.25], -1.0 - 2.0 * f32::EPSILON);
    let cases: &[Case<f32>] = &[
        (
            "add",
            &[[1.0, tiny / 2.0, -1.5 * tiny, inf], [2.0, tiny, tiny, -inf]],
            [3.0, tiny, -0.0, nan],
        ),
        (
            "mul",
            &[[0.0, -0.0, 2.0, nan], [inf, 3.0, 3.0, 0.0]],
            [0.0, 0.0, 6.0, 0.0],
        ),
        (
            "mul_ieee",
            &[[0.0, -0.0, tiny, nan], [inf, 3.0, 0.5, 0.0]],
            [nan, -0.0, 0.0, nan],
        ),
        ("mad_ieee", &[[close; 4], [close; 4], [excess; 4]], [0.0; 4]),
        (
            "fma",
            &[[close; 4], [close; 4], [excess; 4]],
            [f32::EPSILON * f32::EPSILON; 4],
        ),
        (
            "div",
            &[[6.0, 1.0, 0.0, 41.0], [2.0, -0.0, 0.0, 41.0]],
            [3.0, -inf, nan, 0.999_999_94],
        ),
        (
            "div_zeroop(fltmax)",
            &[[6.0, 1.0, 0.0, -1.0], [2.0, 0.0, 0.0, 0.0]],
            [3.0, f32::MAX, 0.0, f32::MIN],
        ),
        (
            "min",
            &[[1.0, nan, 1.0, 3.0], [2.0, 1.0, nan, 2.0]],
            [1.0, 1.0, nan, 2.0],
        ),
        (
            "min_ieee",
            &[[1.0, nan, 1.0, 3.0], [2.0, 1.0, nan, 2.0]],
            [1.0, 1.0, 1.0, 2.0],
        ),
        (
            "max_ieee",
            &[[1.0, nan, 1.0, 3.0], [2.0, 1.0, nan, 2.0]],
            [2.0, 1.0, 1.0, 3.0],
        ),
        ("round_nearest", &[halves], [0.0, 2.0, -2.0, -0.0]),
        ("round_neginf", &[halves], [0.0, 1.0, -3.0, -1.0]),
        ("round_plusinf", &[halves], [1.0, 2.0, -2.0, -0.0]),
        ("round_z", &[halves], [0.0, 1.0, -2.0, -0.0]),
        ("frc", &[halves], [0.5, 0.5, 0.5, 0.75]),
        (
            "mod",
            &[[7.0, -7.0, 1.0, 6.0], [3.0; 4]],
            [1.0, -1.0, 1.0, 0.0],
        ),
        ("sqrt", &[[1.0, 4.0, 9.0, 16.0]], [4.0; 4]),
        ("sqrt_vec", &[[1.0, 4.0, -1.0, 16.0]], [1.0, 2.0, nan, 4.0]),
        ("rsq_vec", &[[1.0, 4.0, 0.0, 16.0]], [1.0, 0.5, inf, 0.25]),
        ("rcp_zeroop(zero)", &[[1.0, 1.0, 1.0, 0.0]], [0.0; 4]),
        ("exp_vec", &[[0.0, 3.0, -inf, -130.0]], [1.0, 8.0, 0.0, 0.0]),
        ("log_vec", &[[1.0, 8.0, 0.0, -1.0]], [0.0, 3.0, -inf, nan]),
        (
            "sin_vec",
            &[[0.0, 1e-10, std::f32::consts::FRAC_PI_2, inf]],
            [0.0, 0.0, 1.0, nan],
        ),
        (
            "dp3_ieee",
            &[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]],
            [38.0; 4],
        ),
        (
            "mov_x2_sat",
            &[[0.25, 3.0, -1.0, nan]],
            [0.5, 1.0, 0.0, 0.0],
        ),
        (
            "set_relop(le)",
            &[[1.0, 2.0, 3.0, nan], [2.0; 4]],
            [1.0, 1.0, 0.0, 0.0],
        ),
        (
            "cmp_relop(gt)_cmpval(0.5)",
            &[halves, [1.0; 4], [2.0; 4]],
            [2.0, 1.0, 2.0, 2.0],
        ),
    ];
    for (name, sources, expected) in cases {
        let found = apply(
            name,
            &sources.iter().copied().map(floats).collect::<Vec<_>>(),
        )
        .map(f32::from_bits);
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{name}");
    }
    let sources = [
        floats([nan, tiny / 2.0, 1.0, -0.0]),
        floats([nan, 0.0, 2.0, 0.0]),
    ];
    assert_eq!(
        [apply("ne", &sources), apply("ge", &sources)],
        [[!0, 0, !0, 0], [0, !0, 0, !0]]
    );
}

#[test]
fn conversions() {
    let values = floats([-2.9, 3e9, f32::NAN, 1e20]);
    assert_eq!(
        apply("ftoi", &[values]).map(u32::cast_signed),
        [-2, i32::MAX, 0, i32::MAX]
    );
    assert_eq!(apply("ftou", &[values]), [0, 3_000_000_000, 0, u32::MAX]);
    let integers = [(1 << 24) + 1, (1 << 24) + 3, u32::MAX, 0];
    assert_eq!(
        apply("itof", &[integers]),
        floats([16_777_216.0, 16_777_220.0, -1.0, 0.0])
    );
    assert_eq!(apply("utof", &[integers])[2], 4_294_967_296f32.to_bits());
    assert_eq!(
        apply("f2f16", &[floats([1.0009, -1e9, 6e-8, f32::INFINITY])]),
        [0x3C00, 0xFBFF, 1, 0x7C00]
    );
    assert_eq!(
        apply("f162f", &[[0x7_3C00, 0xFBFF, 1, 0x7C00]]),
        floats([1.0, -65504.0, 5.960_464_5e-8, f32::INFINITY])
    );
    assert_eq!(
        evaluate("d2f r0._y__, r1.xy", &[pair(0.1)]),
        [7, 0.1f32.to_bits(), 7, 7]
    );
    assert_eq!(
        evaluate("f2d r0.xy, r1.y", &[floats([0.0, 0.1, 0.0, 0.0])]),
        pair(0.1f32.into())
    );
}

#[test]
fn doubles_live_in_pairs() {
    let (close, least) = (1.0 + f64::EPSILON, f64::from_bits(1));
    let cases: &[(&str, &[f64], f64)] = &[
        (
            "dadd r0.xy__, r1.xyxy, r2.xyxy_neg(yw)",
            &[0.1, 0.3],
            0.1 - 0.3,
        ),
        ("dadd r0.xy, r1_abs, r2", &[-0.1, 0.0], 0.1),
        ("dmul r0.xy, r1, r2", &[least, 3.0], 3.0 * least),
        (
            "dmad r0.xy, r1, r1, r2",
            &[close, -1.0 - 2.0 * f64::EPSILON],
            f64::EPSILON * f64::EPSILON,
        ),
        (
            "ddiv r5.zw, r1, r2\nmov r0.xy, r5.zw",
            &[1.0, 3.0],
            1.0 / 3.0,
        ),
        ("dmin r0.xy, r1, r2", &[1.0, f64::NAN], 1.0),
        ("dfrac r0.xy, r1", &[-1.25], 0.75),
        ("dldexp r0.xy, r1, l3", &[least], 8.0 * least),
        ("dldexp r0.xy, r1, l1_neg(x)", &[3.0 * least], 2.0 * least),
        ("drcp r0.xy, r1", &[3.0], 11_184_810.0 / 33_554_432.0),
        ("dsqrt r0.xy, r1", &[6.25], 2.5),
    ];
    for (code, sources, expected) in cases {
        assert_eq!(
            evaluate(code, &sources.iter().copied().map(pair).collect::<Vec<_>>()),
            pair(*expected),
            "{code}"
        );
    }
    assert_eq!(
        evaluate(
            "dlt r0.x, r1, r2\ndge r0.zw, r1, r2",
            &[pair(1.0), pair(close)]
        ),
        [!0, 7, 0, 0]
    );
    assert_eq!(
        evaluate("dfrexp r0, r1", &[pair(-3.0 * least)]),
        [0, -1072i32 as u32, 0, pair(-0.75)[1]]
    );
}

#[test]
fn masks_swizzles_and_modifiers() {
    let (one, sign) = (1f32.to_bits(), 1 << 31);
    let cases = [
        ("mov r0._y_w, r1", [7, 2, 7, 4]),
        ("mov r0.yw, r1", [7, 2, 7, 4]),
        ("mov r0.x01_, r1.w", [4, 0, one, 7]),
        ("mov r0, r1.z10x", [3, one, 0, 1]),
        ("mov r0, r1.yx", [2, 1, 1, 1]),
        ("mov r0, r1\nmov r0, r0.yzwx", [2, 3, 4, 1]),
        ("mov r0, r1\niadd r0.xy, r0.yx, r0.x", [3, 2, 3, 4]),
        ("mov g[0], g[0].wzyx\nmov r0, g[0]", [4, 3, 2, 1]),
        ("mov r0, r1.wzyx_neg(xz)", [4 | sign, 3, 2 | sign, 1]),
        ("iadd r0, l4, r1_neg(xy)", [3, 2, 7, 8]),
        (
            "mov r0, r1.0101_bx2_abs_neg(w)",
            [one, one, one, one | sign],
        ),
        ("cmov r0, r1.1010, r1", [1, 7, 3, 7]),
    ];
    for (code, expected) in cases {
        assert_eq!(evaluate(code, &[[1, 2, 3, 4]]), expected, "{code}");
    }
}
