//! Enums, `Option`, `Result`, and the patterns that take them apart.

use gpu_hl::prelude::*;

use super::twins::twins;
use crate::harness::{Context, refused, same};

#[derive(Clone, Copy, Debug, PartialEq, Data)]
enum Kind {
    A,
    Second = 7,
    Third,
}

#[derive(Clone, Copy, PartialEq, Data)]
enum Shape {
    Dot,
    Disc(u32),
    Box { width: u32, height: u32 },
    Tagged(Kind, Option<u8>),
}

#[derive(Clone, Copy, Data)]
enum Either<L, R> {
    Left(L),
    Right(R),
}

#[derive(Clone, Copy, Data)]
struct Meters(u32, bool);

const SHAPES: [Shape; 3] = [
    Shape::Disc(3),
    Shape::Dot,
    Shape::Box {
        width: 2,
        height: 5,
    },
];

twins! {
    fn kind(x: u32) -> Kind {
        match x % 3 { 0 => Kind::A, 1 => Kind::Second, _ => Kind::Third }
    }
    fn shape(x: u32) -> Shape {
        match x % 5 {
            0 => Shape::Dot,
            1 => Shape::Disc(x),
            2 | 3 => Shape::Box { height: x % 4, width: x },
            4 => Shape::Tagged(kind(x), (x > 10).then_some(x as u8)),
            _ => unreachable!(),
        }
    }
    fn area(shape: &Shape) -> u32 {
        match shape {
            Shape::Dot | Shape::Tagged(_, None) => 1,
            Shape::Box { height: 0, .. } => 2,
            Shape::Box { width, height } if *width > 9 => *width * *height,
            Shape::Disc(size) | Shape::Box { width: size, .. } => size * 3,
            Shape::Tagged(Kind::A, Some(n @ 0..30)) => *n as u32,
            &Shape::Tagged(kind, ..) => kind as u32,
        }
    }
    fn grow(shape: &mut Shape) {
        if let Shape::Disc(radius) = shape {
            *radius += 100;
        } else if *shape == Shape::Dot {
            *shape = Shape::Disc(1);
        }
    }
    fn halve(x: u32) -> Option<u32> {
        if x % 2 == 1 {
            return None;
        }
        Some(x / 2)
    }
    fn eighth(x: u32) -> Option<u32> {
        halve(halve(halve(x)?)?)
    }
    fn check(x: u32) -> Result<(), Kind> {
        if x % 7 < 2 { Err(kind(x)) } else { Ok(()) }
    }
    fn checked_half(x: u32) -> Result<u32, Kind> {
        check(x)?;
        let half = halve(x).ok_or(Kind::Third)?;
        Ok(half + 1)
    }
    fn pop(stack: &mut u32) -> Option<u32> {
        let top = (*stack > 0).then(|| *stack % 3);
        *stack /= 3;
        top
    };

    discriminants |x| { kind(x) as u32 + (kind(x) == Kind::Second) as u32 * 100 + Kind::Third as u32 * 1000 }
    variants_with_fields |x| { area(&shape(x)) }
    equality |x| { (shape(x) == shape(x % 10)) as u32 + 2 * (halve(x) != Some(3)) as u32 + 4 * (halve(x) == None) as u32 }
    changing_through_a_pattern |x| {
        let mut shape = shape(x);
        grow(&mut shape);
        area(&shape)
    }
    an_arm_may_assign_the_subject |x| {
        let mut shape = shape(x);
        match shape {
            Shape::Disc(radius) => { shape = Shape::Dot; radius + area(&shape) }
            _ => 0,
        }
    }
    arrays_of_enums |x| {
        let mut shapes = [Shape::Dot; 10];
        shapes[x as usize % 10] = SHAPES[x as usize % 3];
        let mut sum = 0;
        for shape in shapes.iter() {
            sum = sum * 2 + if let Shape::Box { height, .. } = shape { *height } else { 1 };
        }
        sum
    }
    generic_enums |x| {
        let either = if x > 5 { Either::Left(x as f32) } else { Either::Right((x, true)) };
        match either { Either::Left(float) => (float * 1.5) as u32, Either::Right((n, flag)) => n + flag as u32 }
    }
    tuple_structs |x| {
        let mut length = Meters(x, x > 3);
        length.0 += 2;
        let Meters(n, long) = length;
        n * 2 + long as u32
    }
    pairs_and_arrays_in_patterns |x| {
        let first = match (halve(x), &shape(x)) { (Some(n), Shape::Disc(r)) => n + *r, (None, _) => 1, _ => 2 };
        first + match [x % 2, x % 3, x] { [0, 0, _] => 100, [1, .., last] => last * 1000, _ => 0 }
    }
    question_marks |x| { eighth(x).unwrap_or(99) + checked_half(x).unwrap_or_else(|kind| kind as u32 + 50) * 100 }
    let_else |x| {
        let Some(n) = halve(x) else { return 77 };
        let Shape::Box { width, .. } = shape(n) else { return n };
        width * 100
    }
    let_chains |x| {
        if let Some(n) = halve(x) && n > 2 && let Some(m) = halve(n) { n + m } else if let Ok(n) = checked_half(x) { n } else { 0 }
    }
    while_let |x| {
        let mut stack = x * 7;
        let mut sum = 0;
        while let Some(digit) = pop(&mut stack) {
            if digit == 1 { continue }
            sum = sum * 5 + digit + 1;
        }
        sum
    }
    matches |x| { matches!(x, 1 | 2 | 5..=9) as u32 + 2 * matches!(shape(x), Shape::Disc(r) if r > 6,) as u32 }
    methods_of_option |x| {
        let mut calls = 0;
        let even = halve(x);
        let third = (x % 3 == 0).then_some(x / 3);
        even.map(|n| { calls += 1; n + 1 }).filter(|n| *n > 3).or(third).unwrap_or_default()
            + even.and_then(halve).map_or(7, |n| n) * 100
            + even.xor(third).is_some() as u32 * 10_000
            + even.zip(third).is_some_and(|(a, b)| a > b + 1) as u32 * 20_000
            + even.map(halve).flatten().or_else(|| { calls += 2; None }).is_none_or(|n| n > 3) as u32 * 40_000
            + calls * 100_000
    }
    options_that_change |x| {
        let mut kept = Some(x);
        let mut hit = None;
        if x > 20 { kept.take(); }
        for i in 0..x % 6 {
            if i % 2 == 1 { hit.replace(i); }
        }
        let before = hit.is_some();
        *hit.get_or_insert(9) += 1;
        kept.unwrap_or(0) + hit.expect("it was inserted") * 100 + before as u32 * 10_000
    }
    methods_of_result |x| {
        let result = checked_half(x);
        result.map(|n| n * 2).map_err(|kind| kind as u32).unwrap_or_else(|n| n)
            + result.and_then(checked_half).ok().unwrap_or(1) * 100
            + result.is_err_and(|kind| kind == Kind::A) as u32 * 10_000
            + result.err().is_some() as u32 * 20_000
    }
}

pub(super) fn mean_what_rust_means(context: &Context) -> anyhow::Result<()> {
    compare(context)
}

#[kernel]
fn measure(#[host] scale: Option<u32>, shape: Shape, limit: Option<f32>, out: &mut [u32]) {
    out[0] = if let Shape::Box { width, height } = shape {
        width * height
    } else {
        0
    };
    out[1] = limit.map_or(1, |limit| limit as u32);
    #[specialize]
    if let Some(scale) = scale {
        out[0] *= scale;
    }
}

pub(super) fn as_arguments(context: &Context) -> anyhow::Result<()> {
    let stream = context.device.stream()?;
    let mut out = stream.zeros(2)?;
    for (shape, limit, expected) in [(SHAPES[2], Some(4.5), [30, 4]), (SHAPES[0], None, [0, 1])] {
        measure::launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            Some(3),
            (shape, limit, &mut out),
        )?;
        same(&stream.download(&out)?, &expected)?;
    }
    Ok(())
}

#[kernel]
fn give_up(which: u32, out: &mut [u32]) {
    let lane = local_id() as u32;
    let mut turns = 0;
    let value = match which + lane {
        0 => 5,
        1 => (lane > 0).then_some(6u32).unwrap(),
        // Only the panic ends this loop.
        10 => loop {
            turns += 1;
            if turns > 3 {
                panic!("the table is full");
            }
        },
        _ => unreachable!(),
    };
    barrier();
    out[0] = value;
}

pub(super) fn panics_are_faults(context: &Context) -> anyhow::Result<()> {
    let stream = context.device.stream()?;
    let run = |which| {
        let mut out = stream.zeros(1)?;
        give_up::launch(&stream, LaunchConfig::grid(1).group(1), (which, &mut out))?;
        stream.download(&out)
    };
    same(&run(0)?, &[5])?;
    refused(run(1), &["`unwrap` on a `None`", "enums.rs"])?;
    refused(run(10), &["panic: the table is full", "enums.rs"])?;
    refused(run(20), &["unreachable", "enums.rs"])?;
    Ok(())
}
