//! What gives an `Option`, a `Result` or an `Ordering`.

use std::cmp::Ordering;

use anyhow::Result;
use gpu_hl::lang::Ordering::{AcqRel, Acquire, Relaxed};
use gpu_hl::prelude::*;

use crate::harness::{Context, same};

twins! {
    |x, data, scratch|
    fn code(value: Option<u32>) -> u32 {
        value.map_or(0, |value| value.wrapping_add(1))
    }
    fn place(position: Option<usize>) -> u32 {
        position.map_or(0, |position| position as u32 + 1)
    }
    fn second(items: &[u32]) -> Option<&u32> {
        let (_, rest) = items.split_first()?;
        rest.first()
    };

    getting {
        let Some(item) = data.get(x as usize) else { return 999 };
        let own = [x, 5, 6];
        let part = data.get(x as usize..x as usize * 2).map_or(77, |part| part.len() as u32);
        let hash = mix(mix(*item, part), code(own.get(x as usize % 5).copied()));
        mix(hash, *data.get(x as usize + 9).unwrap_or(&1000) + data.get(..=x as usize + 5).is_some() as u32)
    }
    ends {
        let items = &data[..x as usize % 4];
        let mut hash = mix(code(items.first().copied()), code(items.last().map(|v| v * 2)));
        if let Some(&v) = second(items) {
            hash = mix(hash, v);
        }
        if let Some((last, rest)) = items.split_last() {
            hash = mix(hash, last + rest.len() as u32);
        }
        hash + (items.last() == data.get(3)) as u32 + 2 * (items.first() == Some(&7)) as u32
    }
    writing_through_options {
        if let Some(item) = scratch.get_mut(x as usize) {
            *item += 100;
        }
        if let Some((head, tail)) = scratch.split_at_mut_checked(x as usize) {
            head.fill(1);
            tail.reverse();
        }
        *scratch.last_mut().unwrap() += x;
        if let Some(item) = scratch.iter_mut().find(|v| **v > x) {
            *item = 0;
        }
        0
    }
    peeling {
        let mut rest = &data[..x as usize % 9];
        let mut hash = 0;
        while let Some((first, others)) = rest.split_first() {
            hash = mix(hash, *first);
            rest = others;
        }
        hash
    }
    stepping {
        let mut items = data.iter().copied().filter(|&v| v != x).enumerate();
        let mut hash = 0;
        while let Some((i, v)) = items.next() {
            if v % 2 == 0 {
                hash = mix(hash, code(items.nth(1).map(|(j, w)| (i + j) as u32 * w)));
            }
        }
        let mut range = 0..x;
        hash = mix(mix(hash, code(range.next())), code(range.next_back()));
        hash = mix(hash, code(range.nth(x as usize / 2)));
        mix(mix(hash, code(range.nth_back(3))), code(range.last()))
    }
    both_ends_of_adapters {
        let mut items = (0..x).map(|v| v * 3).skip(1).step_by(2).take(7).zip(data.iter().rev().copied()).enumerate();
        let mut hash = 0;
        for turn in 0..9 {
            let item = if (x + turn) % 3 == 0 { items.next() } else { items.next_back() };
            hash = mix(hash, code(item.map(|(i, (v, w))| i as u32 * 10_000 + v * 100 + w)));
        }
        hash
    }
    finding {
        let mut hash = code(data.iter().find(|&&v| v > x + 20).copied());
        hash = mix(hash, place(data.iter().position(|&v| v == x)));
        hash = mix(hash, place(data.iter().rposition(|&v| v == x)));
        hash = mix(hash, code((x..).find(|v| v % 7 == 3)) + code((0..x).rfind(|v| v % 4 == 1)));
        mix(hash, code(data.iter().find_map(|v| v.checked_sub(x * 2))))
    }
    extremes {
        let items = &data[..x as usize % 21];
        let mut hash = mix(code(items.iter().min().copied()), code(items.iter().copied().max()));
        hash = mix(hash, place(items.iter().enumerate().max_by_key(|&(_, v)| *v).map(|(i, _)| i)));
        hash = mix(hash, place((0..items.len()).min_by_key(|&i| items[i] % 4)));
        let floats = items.iter().map(|&v| 9.0 - v as f32).enumerate();
        hash = mix(hash, place(floats.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(i, _)| i)));
        hash = mix(hash, code(items.iter().max_by(|a, b| (**a % 8).cmp(&(**b % 8))).copied()));
        hash = mix(hash, code([x % 5, 3, x % 7].iter().max().copied()));
        mix(hash, code(items.iter().copied().reduce(mix)))
    }
    optional_adapters {
        let mut hash = data.iter().filter_map(|v| v.checked_sub(x)).fold(0, mix);
        hash = data.iter().map_while(|&v| (x * 100).checked_div(v)).fold(hash, mix);
        let sums = data.iter().scan(x, |sum, &v| {
            *sum += v;
            if *sum < 90 { Some(*sum) } else { None }
        });
        sums.fold(hash, mix)
    }
    orderings {
        let float = if x == 3 { f32::NAN } else { (x as f32 - 5.0) * 0.0 };
        let first = match x.cmp(&7).then((x % 2).cmp(&0)).reverse() {
            Ordering::Less => 1,
            Ordering::Equal => 2,
            Ordering::Greater => 3,
        };
        let partial = float.partial_cmp(&0.0);
        first + 4 * (partial == Some(Ordering::Equal)) as u32 + 8 * (x != 3 && float.total_cmp(&0.0).is_lt()) as u32
    }
    sorted {
        scratch.sort_unstable_by(|a, b| b.cmp(a));
        let squares = [0, 1, 4, 9, 16];
        match squares.binary_search(&x) {
            Ok(i) => i as u32,
            Err(i) => 100 + i as u32,
        }
    }
    checked {
        let byte = (x * 11) as u8;
        let signed = (x as i32 * 16 - 128) as i8;
        let divisor = (x % 3) as i8 - 1;
        let bytes = [
            byte.checked_add(100), byte.checked_sub(100), byte.checked_mul(3), byte.checked_neg(), byte.checked_shl(x),
            3u8.checked_pow(x), byte.checked_next_power_of_two(),
        ];
        let others = [
            signed.checked_div(divisor), signed.checked_rem(divisor), signed.checked_abs(), signed.checked_shr(x),
            signed.checked_div_euclid(divisor * 3), signed.checked_rem_euclid(divisor),
        ];
        let hash = bytes.iter().fold(code(x.checked_ilog2()), |h, v| mix(h, code(v.map(|v| v as u32))));
        others.iter().fold(hash + code(signed.checked_ilog10()), |h, v| mix(h, code(v.map(|v| v as u32))))
    }
}

#[kernel]
fn claim(words: &mut [u32], float: &mut [f32]) {
    match words[0].compare_exchange(0, 7, AcqRel, Acquire) {
        Ok(old) => words[1].fetch_add(1 + old, Relaxed),
        Err(found) => words[2].fetch_add(found, Relaxed),
    };
    if words[3]
        .fetch_update(Relaxed, Relaxed, |count| (count < 10).then_some(count + 1))
        .is_err()
    {
        words[4].fetch_add(1, Relaxed);
    }
    // Floats are compared by their bits.
    if float[0]
        .compare_exchange_weak(0.0, 1.0, Relaxed, Relaxed)
        .is_ok()
    {
        words[5].fetch_add(1, Relaxed);
    }
}

pub(super) fn compare_exchange(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut words = stream.zeros(6)?;
    claim::launch(
        &stream,
        LaunchConfig::grid(2).group(32),
        (&mut words, &mut stream.upload(&[-0.0f32])?),
    )?;
    same(&stream.download(&words)?, &[7, 1, 63 * 7, 10, 54, 0])
}
