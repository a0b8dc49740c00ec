//! Runs the same text as Rust and as a kernel.

use anyhow::{Result, ensure};

/// Each lane has one input, from 0 up.
pub(super) const INPUTS: usize = 24;
/// The length of the slice that each function may write.
pub(super) const SCRATCH: usize = 10;
/// What each function may read.
pub(super) const DATA: [u32; 20] = [
    7, 3, 12, 3, 0, 41, 8, 8, 19, 2, 30, 5, 41, 16, 1, 22, 9, 0, 14, 6,
];

/// A function of the input, of `DATA`, and of a slice that starts as the first items of `DATA`.
pub(super) type Twin = fn(u32, &[u32], &mut [u32]) -> u32;

/// Defines each function twice, and a case `compare` that holds the results and the written slices
/// of the second list to be the same. `mix` folds a number into a hash.
macro_rules! twins {
    (
        |$x:ident, $data:ident, $scratch:ident|
        $(fn $helper:ident $parameters:tt $(-> $result:ty)? $code:block)*;
        $($name:ident $body:block)*
    ) => {
        #[allow(unused_variables, clippy::all, reason = "it tries out each way to write a thing")]
        mod rust {
            #[allow(unused_imports, reason = "some use only the standard library")]
            use super::*;

            fn mix(hash: u32, x: u32) -> u32 {
                hash.wrapping_mul(31).wrapping_add(x).wrapping_add(1)
            }
            $(fn $helper $parameters $(-> $result)? $code)*
            pub(super) const ALL: &[(&str, super::super::twins::Twin)] =
                &[$((stringify!($name), |$x, $data, $scratch| $body)),*];
        }

        #[allow(unused_variables, clippy::all, reason = "it tries out each way to write a thing")]
        mod kernels {
            use super::super::twins::SCRATCH;
            use super::*;

            #[device]
            fn mix(hash: u32, x: u32) -> u32 {
                hash.wrapping_mul(31).wrapping_add(x).wrapping_add(1)
            }
            $(#[device] pub(super) fn $helper $parameters $(-> $result)? $code)*
            $(#[device] fn $name($x: u32, $data: &[u32], $scratch: &mut [u32]) -> u32 $body)*

            #[kernel]
            pub(super) fn all(data: &[u32], scratch: &mut [u32], results: &mut [u32]) {
                let mut place = global_id() * host!(rust::ALL.len());
                $(
                    results[place] = $name(global_id() as u32, data, &mut scratch[place * SCRATCH..][..SCRATCH]);
                    place += 1;
                )*
            }
        }

        pub(super) fn compare(context: &crate::harness::Context) -> anyhow::Result<()> {
            use super::twins::{DATA, INPUTS, SCRATCH, check};

            let stream = context.device.stream()?;
            let data = stream.upload(&DATA)?;
            let mut scratch = stream.upload(&DATA[..SCRATCH].repeat(INPUTS * rust::ALL.len()))?;
            let mut results = stream.zeros(INPUTS * rust::ALL.len())?;
            kernels::all::launch(&stream, LaunchConfig::grid(1).group(INPUTS), (&data, &mut scratch, &mut results))?;
            check(rust::ALL, &stream.download(&results)?, &stream.download(&scratch)?)
        }
    };
}

/// Compares what the kernel gave and wrote with what `twins` do.
pub(super) fn check(twins: &[(&str, Twin)], results: &[u32], scratch: &[u32]) -> Result<()> {
    let calls = (0..).flat_map(|x| twins.iter().map(move |&(name, twin)| (x, name, twin)));
    for ((x, name, twin), (&found, written)) in
        calls.zip(results.iter().zip(scratch.chunks(SCRATCH)))
    {
        let mut own = DATA[..SCRATCH].to_vec();
        let expected = twin(x, &DATA, &mut own);
        ensure!(
            found == expected,
            "`{name}` of {x} is {found}, and in Rust {expected}"
        );
        ensure!(
            written == own,
            "`{name}` of {x} writes {written:?}, and in Rust {own:?}"
        );
    }
    Ok(())
}
