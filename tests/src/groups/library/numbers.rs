//! The methods of numbers.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::Context;

twins! {
    |x, data, scratch|
    ;

    bytes {
        let word = x.wrapping_mul(0x9e37_79b1);
        let [a, b, c, d] = word.to_le_bytes();
        let float = f32::from_be_bytes([0x40, d, b, c]);
        let hash = mix(u32::from_le_bytes([b, a, d, c]), float.to_be_bytes()[x as usize % 4] as u32);
        mix(mix(hash, i16::from_be_bytes([a, b]) as u32), (word as u64).to_ne_bytes()[2] as u32 ^ word.to_be())
    }
    ascii {
        let mut hash = 0;
        for byte in (x as u8..=255).step_by(24) {
            let classes = [
                byte.is_ascii(), byte.is_ascii_alphabetic(), byte.is_ascii_alphanumeric(), byte.is_ascii_control(),
                byte.is_ascii_digit(), byte.is_ascii_graphic(), byte.is_ascii_hexdigit(), byte.is_ascii_lowercase(),
                byte.is_ascii_punctuation(), byte.is_ascii_uppercase(), byte.is_ascii_whitespace(),
                byte.eq_ignore_ascii_case(&b'q'), byte == b',',
            ];
            hash = mix(hash, classes.iter().fold(0, |bits, &class| bits * 2 + class as u32));
            hash = mix(mix(hash, byte.to_ascii_lowercase() as u32), byte.to_ascii_uppercase() as u32);
        }
        hash
    }
    logarithms { mix((x * x * x + 1).ilog10(), (x * 43 + 1).ilog(x % 5 + 2)) }
}

/// Defines `$name`, which holds every pair of some edge values of `$type` to Rust's results.
macro_rules! edges {
    ($name:ident $type:ident $(, $signed:ident)*) => {
        edges!(@ $name $type |x, y, divisor, count| [
            x.overflowing_add(y), x.overflowing_sub(y), x.overflowing_mul(y), x.overflowing_div(divisor),
            x.overflowing_rem(divisor), x.overflowing_neg(), x.overflowing_shl(count), x.overflowing_shr(count),
            x.overflowing_pow(count), (x.saturating_mul(y), false), (x.saturating_div(divisor), false),
            (x.saturating_pow(count), false), (x.midpoint(y), false), (x.max(0).isqrt(), false),
            $((x.$signed(), x.overflowing_abs().1),)*
        ]);
    };
    (@ $name:ident $type:ident |$x:ident, $y:ident, $divisor:ident, $count:ident| $results:expr) => {
        #[allow(clippy::unnecessary_min_or_max, reason = "the type may be signed")]
        fn $name(context: &Context) -> Result<()> {
            #[kernel]
            fn all(edges: &[$type], results: &mut [[u64; 32]]) {
                let $x = edges[group_id()];
                let $y = edges[local_id()];
                let $divisor = if $y == 0 { 1 } else { $y };
                let $count = $y as u32 % 67;
                for (i, &(value, flag)) in $results.iter().enumerate() {
                    results[global_id()][2 * i] = value as u64;
                    results[global_id()][2 * i + 1] = flag as u64;
                }
            }

            let root = $type::MAX.isqrt();
            let edges = [0, 1, 2, 3, 7, 8, 63, 64, root, root + 1, $type::MAX / 2 + 1, $type::MAX];
            let edges: Vec<_> = edges.into_iter().flat_map(|edge| [edge, !edge]).collect();
            let stream = context.device.stream()?;
            let mut results = stream.zeros(edges.len().pow(2))?;
            let config = LaunchConfig::grid(edges.len()).group(edges.len());
            all::launch(&stream, config, (&stream.upload(&edges)?, &mut results))?;
            let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));
            for (($x, $y), found) in pairs.zip(stream.download(&results)?) {
                let $divisor = if $y == 0 { 1 } else { $y };
                let $count = $y as u32 % 67;
                let expected = $results.map(|(value, flag)| [value as u64, flag as u64]).concat();
                ensure!(found.starts_with(&expected), "{:?} gives {found:?}, and in Rust {expected:?}", ($x, $y));
            }
            Ok(())
        }
    };
}
edges!(edges_of_u8 u8);
edges!(edges_of_i8 i8, saturating_abs, saturating_neg);
edges!(edges_of_i32 i32, saturating_abs, saturating_neg);
edges!(edges_of_u64 u64);
edges!(edges_of_i64 i64, saturating_abs, saturating_neg);

pub(super) fn overflow_at_the_ends_of_each_type(context: &Context) -> Result<()> {
    [
        edges_of_u8,
        edges_of_i8,
        edges_of_i32,
        edges_of_u64,
        edges_of_i64,
    ]
    .iter()
    .try_for_each(|check| check(context))
}
