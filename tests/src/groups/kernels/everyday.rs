//! Small pieces of everyday Rust, each held against what rustc makes of it.

use gpu_hl::prelude::*;

use super::twins::twins;
use crate::harness::Context;

#[derive(Clone, Copy, PartialEq, Data)]
enum Parity {
    Even,
    Odd,
}

#[derive(Clone, Copy, Data)]
struct Seed(u32);

/// It is not marked, and is given a kernel's values, so it only adds code to the kernel.
fn sum_and_first<T: Copy + std::ops::Add<Output = T>>(first: T, second: T) -> (T, T) {
    (first + second, first)
}

twins! {
    fn halve(x: u32) -> Option<u32> {
        (x % 2 == 0).then_some(x / 2)
    }
    fn is_large_half(x: u32) -> Option<bool> {
        Some(x > 30 || x > 10 && halve(x)? > 7)
    };

    arrays_from_closures |x| {
        let squares: [u32; 4] = std::array::from_fn(|i| x * i as u32);
        squares.map(|square| square as f32 + 0.5)[3] as u32
    }
    conversions |x| {
        let byte = x as u8;
        let wide: u32 = byte.into();
        wide + u32::from(byte) + bf16::from_f32(x as f32 * 7.3).to_f32() as u32 + (x << 12).to_le_bytes()[2] as u32
    }
    bytes_and_ranges |x| {
        let byte = x as u8 + 20;
        let is_listed = matches!(x, 1 | 2 | 5..=9);
        (byte == b',' || byte.is_ascii_digit()) as u32 + 2 * is_listed as u32 + 4 * (2.5..9.0).contains(&(x as f32)) as u32
    }
    functions_by_path |x| {
        fn square(x: u32) -> u32 { x * x }
        square(std::cmp::min(x, 9)) + f32::max(x as f32, 20.0) as u32
    }
    generic_functions_without_a_mark |x| {
        let (sum, first) = sum_and_first(x, 3);
        sum * std::convert::identity(first)
    }
    closures_take_their_types_from_a_call |x| {
        let scaled = |item, factor| item * factor + x;
        let larger = |first, second| if first > second { first } else { second };
        scaled(x, 3u32) + larger(x as f32, 9.5f32) as u32
    }
    a_constant_slice |x| {
        const PRIMES: &[u32] = &[2, 3, 5, 7];
        PRIMES[x as usize % PRIMES.len()]
    }
    tuples_arrays_and_slices_compare |x| {
        let mut digits = [x / 9, x / 3 % 3, x % 3, 1];
        [digits[0], digits[1]] = [digits[1], digits[0]];
        let odd = if x % 2 == 0 { 0.0 } else { f32::NAN };
        let results = [
            (x % 3, x / 9) < (1, 2),
            (x % 3, odd, x / 9) >= (1, 0.0, 2),
            digits <= [1, 2, 1, 1],
            digits[..2] == digits[2..],
            &digits[x as usize % 3..] != &[1, 1],
        ];
        results.iter().fold(0, |bits, &result| bits * 2 + result as u32)
    }
    conversions_that_can_fail |x| {
        let signed = (x as i32 - 20) * 15;
        let bytes = [x as u8, 1, 2];
        let pair: Result<[u8; 2], _> = bytes[x as usize % 3..].try_into();
        let narrow: Option<i8> = (x * 5).try_into().ok();
        let unsigned = u8::try_from(signed).unwrap_or(7) as u32 + u32::try_from(signed).is_ok() as u32;
        unsigned * 1000 + pair.map_or(3, u16::from_le_bytes) as u32 + narrow.map_or(1, |narrow| narrow as u32)
    }
    generators |x| {
        let mut halves = std::iter::successors(Some(x), |&n| (n > 1).then(|| n / 2));
        let first = halves.next().unwrap_or(0);
        let mut left = x % 5;
        let countdown = std::iter::from_fn(|| { left = left.checked_sub(1)?; Some(left) });
        let mut ticks = 0;
        let ticked: u32 = std::iter::repeat_with(|| { ticks += 1; ticks }).take(3).sum();
        let items = std::iter::once(first).chain(halves).chain(countdown).chain(std::iter::repeat_n(ticked, 2));
        items.chain(std::iter::repeat(4).take(x as usize % 3)).fold(ticks, |hash: u32, item| hash.wrapping_mul(31) ^ item)
    }
    consumers_that_stop |x| {
        let mut items = (0..x % 4).cycle().take(9);
        let sum = items.try_fold(250u8, |sum, item| sum.checked_add(item as u8));
        let outcome = items.try_for_each(|item| if item == 2 { Err(x) } else { Ok(()) });
        let mut digits = [x % 3, x / 3 % 3, x / 9];
        let was_sorted = digits.iter().is_sorted() as u32 + 2 * digits.iter().ne([1, 1, 1].iter()) as u32;
        digits.sort();
        let number = digits.iter().rfold(was_sorted, |number, digit| number * 10 + digit);
        number * 1000 + sum.unwrap_or(1) as u32 + outcome.err().unwrap_or(500) + items.count() as u32
    }
    an_exit_within_an_operand |x| {
        if x > 1 && if x > 20 { x } else { return 0 } >= 25 { 1 } else { 2 }
    }
    a_pair_from_an_adapter_changes |x| {
        let items = [x, 4, 9];
        let mut sum = items.iter().zip(1..).map(|mut pair| { pair.1 += x; pair.0 * pair.1 }).sum::<u32>();
        for mut pair in items.iter().copied().enumerate() {
            if pair.1 > 5 { pair.0 += 10; }
            sum += pair.0 as u32 * pair.1;
        }
        sum
    }
    small_types |x| {
        let parity = if x % 2 == 0 { Parity::Even } else { Parity::Odd };
        match parity { Parity::Even => Seed(x).0, Parity::Odd => 1 }
    }
    an_option_changes_in_branches |x| {
        let mut taken = Some(x);
        if x > 30 { taken.take(); }
        let mut hit = None;
        for i in 0..x { if i % 9 == 8 { hit.replace(i); } }
        taken.unwrap_or(99) * 100 + hit.unwrap_or(77)
    }
    vector_constants_take_their_type_from_their_use |x| {
        let mut sum = Vec3::ZERO;
        sum += if x > 9 { vec3(x, 2, 3) } else { Vec3::ONE };
        (sum * 2 - Vec3::ONE).dot(sum)
    }
    local_macros |x| {
        let step = 3;
        macro_rules! square { ($x:expr) => { $x * $x }; }
        macro_rules! add_squares {
            ($total:ident; $($x:expr),*) => {{ $(let item = square!($x) + step; $total += item;)* }};
        }
        let mut total = 0;
        // The macro has variables of its own with these names.
        let item = x + 1;
        let step = 50;
        for i in 0..x % 4 { add_squares!(total; i + 1, item); }
        total + square!(x + step)
    }
    a_condition_can_be_left |x| {
        let mut turns = 0;
        for i in 0..x {
            if i > 5 && { if i % 7 == 0 { break; } i % 2 == 0 } { turns += 10; }
            turns += 1;
        }
        turns * 10 + is_large_half(x).map_or(2, |is_large| is_large as u32)
    }
    variants_name_their_types |x| {
        let error = match Err::<u32, u8>(200) { Ok(_) => 0, Err(code) => code.wrapping_add(x as u8 * 3) as u32 };
        Ok::<_, u8>(x).unwrap_or(9) + error + Some::<u8>(1).unwrap().leading_zeros()
    }
    an_arm_binds_a_whole_tuple |x| {
        match (x % 3, x) { (0, _) => 1, mut pair => { pair.1 += 4; pair.0 * pair.1 } }
    }
    arrays_give_their_items_by_value |x| {
        let mut sum = (0..x % 4).chain([x; 2]).flat_map(|i| [i, 1]).sum::<u32>();
        let mut pair = [x, 5];
        for mut item in pair { item += 1; pair[1] = 0; sum += item; }
        let mut rows = [[x, 1], [2, 3]];
        for row in rows.iter_mut() { for item in row { *item *= 2; } }
        for row in rows.iter() { for item in row { sum += *item; } }
        sum + pair[0] + pair[1]
    }
}

pub(super) fn means_what_rust_means(context: &Context) -> anyhow::Result<()> {
    compare(context)
}
