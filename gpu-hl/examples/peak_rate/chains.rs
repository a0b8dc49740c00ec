//! Nothing but multiply-adds.

use gpu_hl::prelude::*;

/// So many results are in flight in a lane that no instruction waits for another.
pub(crate) const CHAINS: usize = 8;
/// The steps of each chain in a round, which make the loop's own instructions rare.
pub(crate) const STEPS: usize = 32;

#[kernel]
pub(crate) fn chains(rounds: u32, factor: f32, addend: f32, x: &mut [f32]) {
    let start = x[global_id()];
    let mut values = Items::from_fn(CHAINS, |chain| start + chain as f32);
    for _ in 0..rounds {
        #[unroll]
        for _ in 0..STEPS {
            #[unroll]
            for value in values.iter_mut() {
                *value = value.mul_add(factor, addend);
            }
        }
    }
    let mut sum = 0.0;
    #[unroll]
    for value in values {
        sum += value;
    }
    x[global_id()] = sum;
}

/// What a lane makes of `start`.
pub(crate) fn on_cpu(rounds: u32, factor: f32, addend: f32, start: f32) -> f32 {
    let run = |value: f32| {
        (0..rounds as usize * STEPS).fold(value, |value, _| value.mul_add(factor, addend))
    };
    (0..CHAINS).map(|chain| run(start + chain as f32)).sum()
}
