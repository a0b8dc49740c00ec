//! Vectors, which give the same bits in plain Rust and in a kernel; and the conversions of `half`.

use anyhow::Result;
use gpu_hl::prelude::*;

use crate::harness::{Context, same, skip};

twins! {
    |x, data, scratch|
    fn point(x: u32, data: &[u32]) -> Vec3<f32> {
        vec3(x as f32 - 7.3, data[x as usize % 20] as f32 / 3.0, 1.1)
    }
    fn bits(hash: u32, vector: Vec3<f32>) -> u32 {
        mix(mix(mix(hash, vector.x.to_bits()), vector.y.to_bits()), vector.z.to_bits())
    };

    operators {
        let mut v = 2.0 * point(x, data) - point(x + 1, data) / 3.0 + Vec3::splat(0.1);
        v *= -Vec3::new(0.7, 0.3, x as f32);
        v += 1.5;
        bits(0, 1.0 / v + (0..3).map(|i| point(x + i, data)).sum::<Vec3<f32>>())
    }
    geometry {
        let p = point(x, data);
        let q = point(x + 5, data);
        let hash = bits(bits(bits(0, p.cross(q)), p.reflect(q.normalize())), p.lerp(q, 0.3).abs());
        bits(hash, vec3(p.dot(q), p.length(), p.distance(q)))
    }
    extremes {
        let p = point(x, data);
        let special = vec3(0.0, f32::NAN, -0.0);
        let hash = bits(bits(0, special.min(p * -0.0)), special.max(p * 0.0));
        bits(hash, vec3(p.min_element(), p.max_element(), p.element_sum()))
    }
    other_sizes {
        let p = point(x, data);
        let crossed = p.extend(9.0).cross(vec4(1.0, 2.0, 3.0, 4.0)).normalize();
        let area = p.truncate().perp_dot(vec2(0.5, 3.0)) + crossed.w;
        bits(area.to_bits(), crossed.truncate()) ^ vec3(x as i32, -2, 3).cross(vec3(4, 5, 6)).length_squared() as u32
    }
    halves {
        let wide = x as f32 * 0.37;
        let sum = f16::from_f32(wide).to_f32() + bf16::from_f32(wide).to_f32();
        mix(sum.to_bits(), vec2(f16::from_f32(wide), f16::from_f32(3.0)).length().to_bits() as u32)
    }
}

pub(super) fn give_the_bits_of_plain_rust(context: &Context) -> Result<()> {
    if !context.device.info().exact_floats {
        return Err(skip("the device does not round as IEEE 754 says"));
    }
    same(&[kernels::point(9, &[6; 20])], &[vec3(9.0 - 7.3, 2.0, 1.1)])?;
    compare(context)
}

#[kernel]
fn swizzle(points: &mut [Vec3<i32>], wide: Vec4<i32>) {
    let i = global_id();
    points[i].zx += wide.wy;
    points[i] = points[i].yzx + wide.xyz;
}

pub(super) fn of_three_in_a_buffer(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut points = stream.upload(&[vec3(1, 2, 3); 4])?;
    let arguments = (points.slice_mut(1..3)?, vec4(10, 20, 30, 40));
    swizzle::launch(&stream, LaunchConfig::grid(1).group(2), arguments)?;
    same(
        &stream.download(&points)?,
        &[
            vec3(1, 2, 3),
            vec3(12, 63, 51),
            vec3(12, 63, 51),
            vec3(1, 2, 3),
        ],
    )
}
