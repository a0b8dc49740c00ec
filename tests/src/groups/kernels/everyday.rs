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
