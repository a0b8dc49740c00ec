//! Adapters and consumers. Closures note their calls, so that laziness is compared too.

use gpu_hl::prelude::*;

twins! {
    |x, data, scratch|
    fn noted(calls: &mut u32, item: u32) -> u32 {
        *calls = mix(*calls, item);
        item
    };

    map_and_sum { data[..x as usize % 21].iter().map(|v| v * v).sum::<u32>() + (1..=x % 8).product::<u32>() }
    float_sums {
        let sum: f32 = data[..x as usize % 5].iter().map(|&v| v as f32 / 7.0).sum();
        let half = |v: u32| f16::from_bits((0x5800 + v * x) as u16);
        // Kernels add in `f32` everywhere. So does `half`, but on Arm it rounds each step.
        let narrow: f16 = if cfg!(target_arch = "aarch64") {
            f16::from_f32(data.iter().map(|&v| half(v).to_f32()).sum::<f32>())
        } else {
            data.iter().map(|&v| half(v)).sum::<f16>()
        };
        mix(sum.to_bits(), narrow.to_bits() as u32)
    }
    folding { data.iter().skip(x as usize).step_by(3).take(4).fold(x, |hash, v| mix(hash, *v)) }
    filters {
        let count = data.iter().filter(|&&v| v > x).count() + data.iter().filter(|v| **v == x).count() * 100;
        let odd = (0..x).filter(|v| v % 2 == 1).filter(|&v| v != 5).fold(0, mix);
        mix(odd, count as u32) + data.iter().filter(|&v| *v < x).copied().sum::<u32>()
    }
    counters_after_a_filter {
        let mut hash = 0;
        for (i, v) in data.iter().filter(|&&v| v != x).skip(2).step_by(2).enumerate().take(x as usize) {
            if *v == 8 { continue }
            if i > 5 && *v > 20 { break }
            hash = mix(mix(hash, i as u32), *v);
        }
        hash
    }
    closures_run_when_rust_runs_them {
        let mut calls = 0;
        let hash = (0..x).map(|v| noted(&mut calls, v)).skip(2).step_by(3).take(4).fold(0, mix);
        let count = (0..x).inspect(|v| calls = mix(calls, *v)).count();
        mix(mix(hash, calls), count as u32)
    }
    backwards {
        let mut calls = 0;
        let mut hash = (0..x).map(|v| noted(&mut calls, v)).enumerate().rev().fold(0, |h, (i, v)| mix(h, i as u32 * v));
        hash = (0..x).map(|v| v + 1).skip(3).rev().fold(hash, mix);
        hash = (0..x).map(|v| v + 1).take(7).rev().fold(hash, mix);
        hash = (0..x).map(|v| v + 1).step_by(4).rev().fold(hash, mix);
        hash = (0..x).filter(|v| v % 3 != 0).rev().fold(hash, mix);
        hash = (0..x).map(|v| v + 1).zip((5..14).map(|v: u32| v * 2)).rev().fold(hash, |h, (p, q)| mix(mix(h, p), q));
        mix(hash, calls)
    }
    zips {
        let evens = data.iter().filter(|&&v| v % 2 == 0);
        let mut hash = (x..).zip(evens).fold(0, |h, (p, q)| mix(h, p * q));
        for (p, q) in (0..x).filter(|v| v % 3 == 0).zip(&data[..5]) {
            hash = mix(hash, p + q);
        }
        hash
    }
    chains {
        let mut hash = 0;
        for (i, v) in data[..x as usize % 4].iter().chain(scratch.iter()).enumerate() {
            if *v == x { break }
            hash = mix(hash, i as u32 + v);
        }
        (0..x % 3).chain(10..13).rev().skip(1).fold(hash, mix)
    }
    chains_of_pairs {
        let pairs_first = (0..x % 3).zip(5u32..9).chain([(x, 1), (2, x)]);
        let tuples_first = [(7, x)].into_iter().chain(data[..3].iter().copied().enumerate());
        let hash = pairs_first.fold(0, |hash, (p, q)| mix(mix(hash, p), q));
        tuples_first.fold(hash, |hash, (i, v)| mix(mix(hash, i as u32), v))
    }
    whiles {
        let mut calls = 0;
        let items = data.iter().copied().skip_while(|&v| noted(&mut calls, v) < x);
        let hash = items.take_while(|&v| v != 2).fold(0, mix);
        mix(hash, calls)
    }
    nested {
        let mut hash = 0;
        'pairs: for (i, j) in (0..x % 6).flat_map(|i| (0..i).map(move |j| (i, j))).skip(1) {
            for k in 0..j {
                if i + j + k == 9 { break 'pairs }
            }
            hash = mix(hash, i * 10 + j);
        }
        data.chunks(3).rev().flatten().take(x as usize).fold(hash, |h, &v| mix(h, v))
    }
    any_and_all {
        let mut calls = 0;
        let found = data.iter().any(|&v| noted(&mut calls, v) == x);
        let small = (0..x).all(|v| noted(&mut calls, v) < 9);
        mix(calls, found as u32 + 2 * small as u32 + 4 * (0..x).eq(0..3) as u32 + 8 * data[..2].iter().eq(&scratch[..2]) as u32)
    }
    resuming {
        let mut items = data.iter().map(|v| v + 1).enumerate();
        let mut hash = 0;
        for _ in 0..x % 4 {
            hash = mix(hash, items.any(|(_, v)| v > x) as u32);
            hash = items.by_ref().take(2).fold(hash, |h, (i, v)| mix(h, i as u32 * v));
        }
        let mut range = 0..x;
        while range.any(|v| v % 5 == 3) {
            hash = mix(hash, range.len() as u32);
        }
        mix(hash, items.len() as u32)
    }
    writing {
        scratch.iter_mut().filter(|v| **v > x).for_each(|v| *v -= x);
        for (to, from) in scratch.iter_mut().rev().zip(data.iter().skip(x as usize)) {
            *to += from;
        }
        0
    }
    parts {
        let len = x as usize % 7 + 1;
        let mut hash = data.windows(2).filter(|pair| pair[0] + x < pair[1]).count() as u32;
        hash = data[..5].windows(len).map(|part| part.iter().sum::<u32>()).fold(hash, mix);
        hash = data.chunks(len).map(|part| part[0] * part.len() as u32).fold(hash, mix);
        hash = data.rchunks(len).map(|part| part[0] * part.len() as u32).fold(hash, mix);
        let whole = data.chunks_exact(len);
        hash = whole.remainder().iter().copied().fold(hash, mix);
        for part in scratch.chunks_mut(len) {
            part[0] = x;
        }
        whole.map(|part| part[len - 1]).fold(hash, mix)
    }
    arrays {
        let mut items = [x, 2, 3];
        let before = items.into_iter();
        items[1] = 9;
        let doubled = items.map(|v| v * 2);
        before.chain(doubled.iter().copied()).fold(0, mix)
    }
}
