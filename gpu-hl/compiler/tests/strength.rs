//! Every reduced form against Rust's own arithmetic, on the host device.

use gpu_hl::{Device, HostOptions, Language, LaunchConfig};
use gpu_hl_compiler::ir::BinaryOp::{self, Div, Max, Min, Mul, Rem, RemEuclid};
use gpu_hl_compiler::ir::{
    Access, Builder, Builtin, Constant, Expr, Kernel, Lowered, Scalar, Stmt, Target, Value, Variant,
};

const OPS: [BinaryOp; 4] = [Mul, Div, Rem, RemEuclid];

/// A kernel that gives a row of results for each `U64` of its input.
fn kernel(build: impl FnOnce(&mut Builder, Value) -> Vec<Value>) -> Kernel {
    let mut b = Builder::new("reduced");
    let input = b.buffer("input", Scalar::U64);
    let output = b.buffer_mut("output", Scalar::U64);
    let i = b.builtin(Builtin::GlobalId(0));
    let x = b.load(input, i);
    let row: Vec<_> = build(&mut b, x)
        .into_iter()
        .map(|value| b.cast(value, Scalar::U64))
        .collect();
    b.store_many(Access::new(output, i, row.len() as u32), &row);
    b.finish().unwrap()
}

fn run(kernel: &Kernel, inputs: &[u64], columns: usize) -> Vec<u64> {
    let device = Device::host(HostOptions::default()).unwrap();
    let stream = device.stream().unwrap();
    let input = stream.upload(inputs).unwrap();
    let mut output = stream.zeros::<u64>(inputs.len() * columns).unwrap();
    let config = LaunchConfig::grid(1).group(inputs.len());
    device
        .compile(kernel)
        .unwrap()
        .launch(&stream, config, (&input, &mut output))
        .unwrap();
    stream.download(&output).unwrap()
}

fn divisions(kernel: &Kernel) -> usize {
    let lowered = Lowered::new(kernel, &Target::NVIDIA, Variant::COMMON);
    let divides =
        |stmt: &&Stmt| matches!(stmt, Stmt::Let(_, Expr::Binary(op, ..)) if op.is_division());
    Stmt::walk(&lowered.kernel.body).filter(divides).count()
}

/// Tries each constant on each of `xs`, which lowering knows to be from `low` to `high`.
fn check(scalar: Scalar, (low, high): (i128, i128), constants: &[i128], xs: &[i128]) {
    let pairs: Vec<_> = constants
        .iter()
        .filter(|&&y| y != 0)
        .flat_map(|&y| OPS.map(|op| (op, y)))
        .collect();
    let kernel = kernel(|b, x| {
        let x = b.cast(x, scalar);
        let x = b.with_int(Max, x, low);
        let x = b.with_int(Min, x, high);
        pairs.iter().map(|&(op, y)| b.with_int(op, x, y)).collect()
    });
    let left = pairs
        .iter()
        .filter(|&&(op, _)| op == Rem && scalar.size() < 4 && low < 0)
        .count();
    assert!(divisions(&kernel) <= left);
    let xs: Vec<_> = xs.iter().map(|&x| x.clamp(low, high)).collect();
    let found = run(
        &kernel,
        &xs.iter().map(|&x| x as u64).collect::<Vec<_>>(),
        pairs.len(),
    );
    for (&x, row) in xs.iter().zip(found.chunks(pairs.len())) {
        for (&(op, y), &found) in pairs.iter().zip(row) {
            let exact = match op {
                Mul => x.wrapping_mul(y),
                Div => x / y,
                Rem => x % y,
                _ => x.rem_euclid(y),
            };
            let wrapped = Constant::from_int(scalar, exact).to_int().unwrap();
            assert_eq!(
                found, wrapped as u64,
                "{x} {op:?} {y} in {scalar}, within {low}..={high}"
            );
        }
    }
}

#[test]
fn every_byte_by_every_constant() {
    for scalar in [Scalar::U8, Scalar::I8] {
        let (least, greatest) = scalar.bounds();
        let all: Vec<_> = (least..=greatest).collect();
        for range in [(least, greatest), (0, 127), (least / 2, 40)] {
            check(scalar, range, &all, &all);
        }
    }
}

#[test]
fn wider_integers_on_both_sides_of_their_last_steps() {
    for scalar in [
        Scalar::U16,
        Scalar::I16,
        Scalar::U32,
        Scalar::I32,
        Scalar::U64,
        Scalar::I64,
    ] {
        let (least, greatest) = scalar.bounds();
        let powers = [4, 8, 15, 16, 30, 31, 32, 33, 62, 63, 64].map(|power| 1i128 << power);
        let near_powers = powers
            .into_iter()
            .flat_map(|power| [power - 2, power - 1, power, power + 1]);
        let magnitudes = (1..15)
            .chain([19, 21, 28, 100, 641, 1000, 1_000_003, 1_000_000_007])
            .chain(near_powers);
        let constants: Vec<_> = magnitudes
            .flat_map(|y| [y, -y])
            .filter(|y| (least..=greatest).contains(y))
            .collect();
        let narrow = (least.max(i32::MIN.into()), greatest.min(i32::MAX.into()));
        for (low, high) in [
            (least, greatest),
            (0, greatest),
            (0, greatest / 3),
            narrow,
            (least.max(-999), 30_000),
        ] {
            let steps = constants
                .iter()
                .flat_map(|&y| [y, low / y * y, high / y * y])
                .chain([0, low, high]);
            let mut xs: Vec<_> = steps.flat_map(|x| [x - 1, x, x + 1]).collect();
            xs.sort_unstable();
            xs.dedup();
            check(scalar, (low, high), &constants, &xs);
        }
    }
}

#[test]
fn floats_are_multiplied_only_where_that_is_exact() {
    for (scalar, least, greatest) in [(Scalar::F32, -126, 127), (Scalar::F64, -1022, 1023)] {
        let constant = |x: f64| {
            if scalar == Scalar::F32 {
                Constant::from(x as f32)
            } else {
                x.into()
            }
        };
        let [tiny, huge] = [least, greatest].map(|power| libm::ldexp(1.0, power));
        let reduced = [2.0, -0.25, 1.0, tiny, huge / 2.0];
        let kept = [3.0, 0.1, huge, tiny / 2.0, 0.0, f64::INFINITY];
        let divisors: Vec<_> = reduced.into_iter().chain(kept).map(constant).collect();
        let kernel = kernel(|b, x| {
            let x = b.cast(x, scalar.unsigned());
            let x = b.bit_cast(x, scalar);
            let quotients = divisors.iter().map(|&y| {
                let y = b.constant(y);
                let quotient = b.div(x, y);
                b.bit_cast(quotient, scalar.unsigned())
            });
            quotients.collect()
        });
        assert_eq!(divisions(&kernel), kept.len());
        let xs = [1.0, -0.1, 5.0, tiny * 1.1, -tiny / 3.0, huge * 1.9].map(constant);
        let quotient =
            |x: Constant, y: Constant| match (x.to_float().unwrap(), y.to_float().unwrap()) {
                (x, y) if scalar == Scalar::F32 => (x as f32 / y as f32).to_bits().into(),
                (x, y) => (x / y).to_bits(),
            };
        let expected: Vec<u64> = xs
            .iter()
            .flat_map(|&x| divisors.iter().map(move |&y| quotient(x, y)))
            .collect();
        assert_eq!(
            run(&kernel, &xs.map(Constant::bits), divisors.len()),
            expected
        );
    }
}

#[test]
fn a_remainder_needs_no_check_and_a_power_of_two_reads_as_a_shift() {
    let mut b = Builder::new("readable");
    let x = b.param("x", Scalar::U32);
    let out = b.buffer_mut("out", Scalar::U32);
    let week = b.private("week", Scalar::U32, 7);
    let day = b.with_int(Rem, x, 7);
    let row = b.with_int(Div, x, 32);
    let seen = b.load(week, day);
    b.store(out, row, seen);
    let kernel = b.finish().unwrap();
    assert_eq!(
        Lowered::new(&kernel, &Target::NVIDIA, Variant::COMMON)
            .kernel
            .sites
            .len(),
        1
    );
    assert!(
        kernel.source(Language::Cuda).contains("x >> 5"),
        "{}",
        kernel.source(Language::Cuda)
    );
}
