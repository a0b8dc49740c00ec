//! The pull of all bodies on each other.

use gpu_hl::prelude::*;

pub(crate) const TILE: usize = 256;

/// A body's position is `x`, `y` and `z`, and its mass `w`. `softening` is added to each squared
/// distance.
#[kernel(group = TILE)]
pub(crate) fn accelerate<T: Float>(
    softening: T,
    bodies: &[Vec4<T>],
    accelerations: &mut [Vec4<T>],
) {
    let mut tile = Shared::<[Vec4<T>; TILE]>::new();
    let body = |i: usize| {
        if i < bodies.len() {
            bodies[i]
        } else {
            Vec4::ZERO
        }
    };
    let me = body(global_id());
    let mut sum = Vec4::<T>::ZERO;
    for first in (0..bodies.len()).step_by(TILE) {
        tile[local_index()] = body(first + local_index());
        barrier();
        // Added straight to the whole sum, the pulls of far bodies would be rounded away in `f32`.
        let mut part = Vec4::<T>::ZERO;
        for other in tile.iter() {
            let d = *other - me;
            let inverse =
                d.x.mul_add(d.x, d.y.mul_add(d.y, d.z.mul_add(d.z, softening)))
                    .fast_rsqrt();
            let pull = other.w * inverse * (inverse * inverse);
            part = vec4(
                d.x.mul_add(pull, part.x),
                d.y.mul_add(pull, part.y),
                d.z.mul_add(pull, part.z),
                T::ZERO,
            );
        }
        sum += part;
        barrier();
    }
    if global_id() < accelerations.len() {
        accelerations[global_id()] = sum;
    }
}
