//! The same text, run as Rust and as a kernel.

use anyhow::Result;
use gpu_hl::prelude::*;

use super::twins::twins;
use crate::harness::{Context, same};

#[derive(Clone, Copy, PartialEq, Data)]
struct Pair<T> {
    low: T,
    odd: bool,
    xy: [T; 2],
}

const SQUARES: [u32; 12] = [0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121];
const LIMIT: u32 = 7;

twins! {
    fn sign(x: i32) -> i32 {
        if x < 0 {
            return -1;
        }
        if x == 0 { return 0 } else { 1 }
    }
    fn bump(total: &mut u32, by: u32) {
        if by % 2 == 0 {
            return;
        }
        *total += by;
    }
    fn first_above(items: &[u32], limit: u32) -> usize {
        let mut i = 0;
        loop {
            if i == items.len() || items[i] > limit {
                return i;
            }
            i += 1;
        }
    }
    fn twice(function: impl Fn(u32) -> u32, x: u32) -> u32 {
        function(function(x))
    }
    fn next(state: &mut u32) -> u32 {
        *state = (*state * 5 + 3) % 1009;
        *state
    }
    fn mix(state: &mut u32) -> u32 {
        state.wrapping_sub(next(state)) % 100
    }
    fn take(x: u32) -> u32 {
        x + 1
    }
    #[inline(never)]
    fn gcd(mut a: u32, mut b: u32) -> u32 {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    }
    #[inline(never)]
    fn both(pair: (u32, u32), scale: f32) -> (u32, f32) {
        (gcd(pair.0, pair.1) + SQUARES[pair.0 as usize % 12], scale * 2.0)
    };

    if_as_a_value |x| { if x < 3 { 1 } else if x < 9 { x * 2 } else { x - LIMIT } }
    early_returns |x| { (sign(x as i32 - 5) + 1) as u32 }
    a_copy_does_not_follow |x| {
        let mut a = x;
        let b = a;
        a += 5;
        let mut c = b;
        c <<= 1;
        a * 10_000 + b * 100 + c
    }
    given_later |x| {
        let y;
        if x > 4 { y = 2 } else { y = x }
        y
    }
    a_constant_changes_in_a_loop |x| {
        let (mut a, mut b) = (0, 1);
        for _ in 0..x % 20 {
            (a, b) = (b, a + b);
        }
        a
    }
    a_constant_changes_in_a_branch |x| {
        let mut a = 1;
        let mut b = 0;
        if x % 2 == 0 { a = 2 } else { b = a }
        a * 10 + b
    }
    breaks_and_continues |x| {
        let mut sum = 0;
        'outer: for i in 0..x {
            for j in 0..=i {
                if j == 2 { continue }
                if j > 4 { continue 'outer }
                if i + j > 20 { break 'outer }
                sum += i ^ j;
            }
            sum += 1000;
        }
        sum
    }
    loops_and_blocks_have_values |x| {
        let mut n = x + 1;
        let mut steps = 0;
        let length = loop {
            if n == 1 { break steps }
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        };
        length + 'found: {
            if x > 10 { break 'found 1000 }
            2000
        }
    }
    adapters |x| {
        let mut sum = 0;
        for (i, k) in (2..x).step_by(3).rev().enumerate() {
            sum += (i as u32 + 1) * k;
        }
        for k in (-3..x as i32 - 20).rev() {
            sum = sum * 3 % 1001 + (k + 3) as u32;
        }
        for k in 250..=255u8 {
            sum += k as u32;
        }
        sum
    }
    matching |x| {
        let first = match x {
            0 => 5,
            1 | 2 => 6,
            LIMIT => 7,
            n @ 3..=9 => n * 10,
            n if n % 2 == 0 => n + 1,
            30.. => 8,
            _ => 9,
        };
        first + match (x % 3, x > 10) {
            (0, true) => 100,
            (n, false) => n * 200,
            _ => 700,
        }
    }
    short_circuits |x| {
        let items = [3, 0, 5];
        let i = x as usize;
        (i < 3 && items[i] > 0) as u32 + 2 * (x == 0 || 12 / x > 2) as u32 + 4 * (x > 3 && !(x > 9)) as u32
    }
    casts |x| {
        let float = x as f32 * -7.5 + 100.0;
        (float as u8) as u32 + (float as i8 as i64 + 128) as u32 + (300 as u64 as u8) as u32 + u32::from(x as u8)
    }
    arrays_by_a_computed_index |x| {
        let mut counts = [0u32; 20];
        for i in 0..x {
            counts[(i * i % 20) as usize] += i;
        }
        counts.swap(1, x as usize % 20);
        let mut grid = [[1u32; 3]; 4];
        grid[x as usize % 4][x as usize % 3] = 9;
        grid[2][1] += 1;
        let mut sum = 0;
        for (i, count) in counts.iter().enumerate() {
            sum += *count * i as u32 + grid[i % 4][i % 3];
        }
        sum
    }
    arrays_as_values |x| {
        let mut a = [x, 2, 3];
        let b = a;
        for item in a.iter_mut() {
            *item *= 2;
        }
        let [first, _, last] = if x > 5 { a } else { b };
        let mut sum = 0;
        for (&p, &q) in a.iter().zip(&b[1..]) {
            sum += p * q;
        }
        first + last * 100 + sum * 1000 + (a == b) as u32
    }
    constant_tables |x| { SQUARES[x as usize % 12] + first_above(&SQUARES, x) as u32 * 1000 }
    structs_and_references |x| {
        let mut pair = Pair { low: x, odd: x % 2 == 1, xy: [1, 2] };
        let other = Pair { low: 3, ..pair };
        bump(&mut pair.low, x);
        bump(&mut pair.xy[x as usize % 2], 7);
        let Pair { low, odd, xy: [first, second] } = pair;
        low + odd as u32 * 100 + first * 1000 + second * 10_000 + (other != pair) as u32 * 100_000
    }
    closures |x| {
        let step = x % 5;
        let mut calls = 0;
        let mut count = |by: u32| calls += by;
        count(1);
        if x > 9 {
            count(2);
        }
        twice(|y| { if y > 20 { return y } y + step }, x) + calls * 1000
    }
    a_receiver_is_read_before_its_arguments |x| {
        let mut state = [x];
        let first = state[0].wrapping_add(next(&mut state[0]));
        let mut other = x;
        first + other.min(next(&mut other)) * 2000 + mix(&mut other) * 1_000_000
    }
    indices_go_from_left_to_right |x| {
        let (mut state, mut grid) = (x, [[0; 3]; 3]);
        grid[next(&mut state) as usize % 3][next(&mut state) as usize % 3] = 1;
        grid[grid[0][0] as usize][grid[1][1] as usize] += 2;
        grid[0][1] + grid[0][2] * 10 + grid[1][2] * 100 + grid[0][0] * 1000
    }
    swapping_and_replacing |x| {
        let (mut a, mut b, mut items) = (x, 20, [1, 2, 3]);
        if a > b {
            std::mem::swap(&mut a, &mut b);
        }
        for i in 0..x as usize % 4 {
            std::mem::swap(&mut a, &mut items[i]);
        }
        let old = if x % 2 == 0 { std::mem::replace(&mut b, 7) } else { std::mem::take(&mut items[1]) };
        take(a) + b * 100 + old * 10_000 + items[1] * 1_000_000
    }
    a_move_closure_has_copies |x| {
        let mut a = x;
        let mut count = move || { a += 1; a };
        a += 100;
        count() + count() * 100 + a * 10_000
    }
    an_array_starts_anew_in_each_turn |x| {
        let mut sum = 0;
        for i in 0..x as usize {
            let mut seen = [0; 12];
            seen[i % 12] += 1;
            sum += seen[x as usize % 12] + seen[0];
        }
        sum
    }
    assertions_compare_whole_sides |x| {
        assert_ne!(x < 99 || x == 0, false);
        debug_assert_eq!(x > 99 && x.is_power_of_two(), false, "{{never}}");
        x
    }
    subroutines |x| {
        let (whole, float) = both((x, 12), x as f32);
        gcd(x, 18) + if x > 3 { gcd(35, x) * 100 } else { 0 } + whole * 10_000 + float as u32
    }
}

pub(super) fn means_what_rust_means(context: &Context) -> Result<()> {
    compare(context)
}

#[kernel]
fn shuffle_components(
    v: &mut [Vec4<f32>],
    z: &mut [Complex<f32>],
    h: &mut [Vec2<f16>],
    shift: Vec2<f32>,
) {
    let mut a = v[0];
    a.xy = a.yx;
    a.wz += shift;
    v[1] = 2.0 * a.wzyx - a / 2.0;
    v[2].zx = vec2(a.dot(v[0]), -a.xxxx.w);
    v[3] = a.zip_map(v[0], |p, q| select(p > q, p, 0.0));
    z[2] = z[0] * z[1] - z[0] / z[1] + Complex::new(1.0, z[0].re);
    h[1] = h[0].yx * h[0] + 0.5 as f16 * h[0];
}

pub(super) fn vectors_and_complex_numbers(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (p, q) = (Complex::new(1.5f32, -2.0), Complex::new(0.3, 7.0));
    let halves = |x: [f32; 2]| Vec2::from(x.map(f16::from_f32));
    let mut v = stream.upload(&[[1.0, 2.0, 3.0, 4.0].into(); 4])?;
    let (mut z, mut h) = (
        stream.upload(&[p, q, p])?,
        stream.upload(&[halves([3.0, 0.25]); 2])?,
    );
    let arguments = (&mut v, &mut z, &mut h, Vec2 { x: 10.0, y: 20.0 });
    shuffle_components::compile(&context.device)?.launch(
        &stream,
        LaunchConfig::grid(1).group(1),
        arguments,
    )?;
    let expected = [
        [1.0, 2.0, 3.0, 4.0],
        [27.0, 45.5, -9.5, -3.0],
        [-2.0, 2.0, 129.0, 4.0],
        [2.0, 0.0, 23.0, 14.0],
    ];
    same(&stream.download(&v)?, &expected.map(Vec4::from))?;
    same(
        &stream.download(&z)?,
        &[p, q, p * q - p / q + Complex::new(1.0, p.re)],
    )?;
    same(&stream.download(&h)?[1..], &[halves([2.25, 0.875])])
}
