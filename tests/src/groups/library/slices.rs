//! The methods of slices.

use gpu_hl::prelude::*;

twins! {
    |x, data, scratch|
    fn subtract_least(row: &mut [u32]) {
        let least = row.iter().fold(u32::MAX, |least, &v| least.min(v));
        row.iter_mut().for_each(|v| *v -= least);
    };

    parts_are_passed_as_slices {
        for row in scratch.chunks_mut(x as usize % 4 + 1) {
            subtract_least(row);
        }
        scratch.rchunks_mut(3).for_each(|row| row[0] += x);
        let (_, tail) = scratch.split_at_mut(6);
        subtract_least(tail);
        0
    }
    arrays_from_functions {
        let items: [u32; 4] = std::array::from_fn(|i| data[i] + x);
        items[x as usize % 4] + (3..9).contains(&x) as u32 + 2 * (..=0.5).contains(&(x as f32 / 8.0)) as u32
    }
    filling {
        scratch[..x as usize % 11].fill(x);
        let mut own = [0u32; 5];
        let mut next = x;
        own.fill_with(|| { next += 3; next });
        own.iter().copied().fold(0, mix)
    }
    splitting {
        let (head, tail) = scratch.split_at_mut(x as usize % 9 + 1);
        head[0] = tail[0];
        tail.fill(head.len() as u32);
        let (first, second) = data.split_at(x as usize % 20);
        first.len() as u32 + second[0] * 100
    }
    copying {
        let len = x as usize % 6;
        scratch[..len].copy_from_slice(&data[12..][..len]);
        let (head, tail) = scratch.split_at_mut(5);
        head[5 - len..].swap_with_slice(&mut tail[..len]);
        0
    }
    copying_within {
        scratch.copy_within(2..6, x as usize % 7);
        scratch.copy_within(..=x as usize % 3, 1);
        0
    }
    reversing_and_rotating {
        scratch[..x as usize % 11].reverse();
        scratch.rotate_left(x as usize % 11);
        let mut own = [1, 2, x, 4];
        own.rotate_right(x as usize % 5);
        own.reverse();
        own.iter().copied().fold(0, mix)
    }
    searching {
        let len = x as usize % 12;
        let tests = [
            data.contains(&x),
            data[..4].starts_with(&scratch[..len % 7]),
            data[..10].ends_with(&scratch[len % 11..]),
            data[..4].ends_with(&data[1..len % 3 + 1]),
            data[len..][..3].is_sorted(),
        ];
        tests.iter().fold(0, |hash, &test| hash * 2 + test as u32)
    }
    sorting {
        let len = x as usize % 11;
        scratch[..len].sort_unstable();
        let mut own = [5, x, 17, 2, 11, 30];
        own.sort_unstable_by_key(|v| v ^ 9);
        own.iter().copied().fold(scratch[..len].partition_point(|&v| v < x / 2) as u32, mix)
    }
}
