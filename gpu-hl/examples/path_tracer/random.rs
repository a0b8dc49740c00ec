//! Random numbers, with a sequence for each pixel.

use gpu_hl::prelude::*;

/// A permuted congruential generator (PCG).
#[derive(Clone, Copy, Data)]
pub(crate) struct Rng {
    state: u64,
}

#[device]
impl Rng {
    const MULTIPLIER: u64 = 6_364_136_223_846_793_005;

    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Self { state: seed };
        // The first number is nearly the same for all small seeds.
        rng.next_u32();
        rng
    }

    fn next_u32(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(Self::MULTIPLIER).wrapping_add(1);
        let mixed = ((self.state >> 18) ^ self.state) >> 27;
        (mixed as u32).rotate_right((self.state >> 59) as u32)
    }

    /// A number from 0 up to 1.
    pub(crate) fn uniform(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1 << 24) as f32
    }

    /// A point within the unit ball, by rejection sampling.
    pub(crate) fn in_ball(&mut self) -> Vec3<f32> {
        loop {
            let point = vec3(self.uniform(), self.uniform(), self.uniform()) * 2.0 - Vec3::ONE;
            if point.length_squared() < 1.0 {
                return point;
            }
        }
    }
}
