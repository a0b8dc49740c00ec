//! Filtering, and what lies beyond a texture's edges.

use cal_sys::{
    CALsamplerParamMagFilter as Mag, CALsamplerParamMinFilter as Min,
    CALsamplerParamWrapMode as Wrap,
};

use crate::il::Sampling;
use crate::surface::Surface;

/// The weights of a linear filter have eight bits.
const STEPS: f64 = 256.0;

#[derive(Clone, Copy)]
pub(crate) struct Sampler {
    /// Only kept for the asking: with one level, and no slopes to choose by, all sampling
    /// magnifies.
    pub(crate) min: Min,
    pub(crate) mag: Mag,
    pub(crate) wrap: [Wrap; 3],
    pub(crate) border: [f32; 4],
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            min: Min::CAL_SAMPLER_MIN_NEAREST,
            mag: Mag::CAL_SAMPLER_MAG_NEAREST,
            wrap: [Wrap::CAL_SAMPLER_WRAP_CLAMP_TO_EDGE; 3],
            border: [0.0; 4],
        }
    }
}

/// Applies the part of a mode that acts on a coordinate, in elements.
fn fold(at: f64, size: u32, wrap: Wrap) -> f64 {
    match wrap {
        Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_EDGE_EXT
        | Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_BORDER_EXT => at.abs(),
        Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_EXT => at.abs().min(size.into()),
        Wrap::CAL_SAMPLER_WRAP_CLAMP => at.clamp(0.0, size.into()),
        _ => at,
    }
}

/// The element that stands for `index`. It is out of bounds if that is the border.
fn element(index: i64, size: u32, wrap: Wrap, is_linear: bool) -> u32 {
    let size = i64::from(size);
    let inside = match wrap {
        _ if (0..size).contains(&index) => index,
        Wrap::CAL_SAMPLER_WRAP_REPEAT => index.rem_euclid(size),
        Wrap::CAL_SAMPLER_WRAP_MIRRORED_REPEAT => index
            .rem_euclid(2 * size)
            .min((!index).rem_euclid(2 * size)),
        Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_BORDER_EXT
        | Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_EXT
            if index < 0 =>
        {
            0
        }
        Wrap::CAL_SAMPLER_WRAP_CLAMP_TO_BORDER
        | Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_BORDER_EXT => size,
        Wrap::CAL_SAMPLER_WRAP_CLAMP | Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_EXT if is_linear => size,
        _ => index.clamp(0, size - 1),
    };
    inside as u32
}

/// Rounds down, without a call on processors that have no instruction for it. NaN gives 0.
fn floor(value: f64) -> i64 {
    let whole = value as i64;
    whole.saturating_sub((value < whole as f64).into())
}

impl Sampler {
    #[inline(always)]
    pub(super) fn sample(&self, surface: &Surface, how: Sampling, at: [f32; 2]) -> [u32; 4] {
        // Most programs use textures as plain arrays.
        let x = f64::from(at[0]) + f64::from(how.offset[0]);
        let y = f64::from(at[1]) + f64::from(how.offset[1]);
        let is_plain =
            self.mag == Mag::CAL_SAMPLER_MAG_NEAREST && !how.normalized && x >= 0.0 && y >= 0.0;
        match if is_plain {
            surface.read(x as u32, y as u32)
        } else {
            None
        } {
            Some(components) => components,
            None => self.filter(surface, how, at),
        }
    }

    fn filter(&self, surface: &Surface, how: Sampling, at: [f32; 2]) -> [u32; 4] {
        let size = [surface.layout.width, surface.layout.height];
        let at = [0, 1].map(|axis| {
            let scaled = if how.normalized {
                at[axis] * size[axis] as f32
            } else {
                at[axis]
            };
            fold(
                f64::from(scaled) + f64::from(how.offset[axis]),
                size[axis],
                self.wrap[axis],
            )
        });
        let is_linear = self.mag == Mag::CAL_SAMPLER_MAG_LINEAR && surface.layout.format.is_float();
        let read = |index: [i64; 2]| {
            let [x, y] =
                [0, 1].map(|axis| element(index[axis], size[axis], self.wrap[axis], is_linear));
            surface.read(x, y).unwrap_or(self.border.map(f32::to_bits))
        };
        if !is_linear {
            return read(at.map(floor));
        }
        let steps = at.map(|at| floor((at - 0.5) * STEPS + 0.5));
        let mut sum = [-0.0; 4];
        for corner in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let [u, v] = [0, 1].map(|axis| {
                if corner[axis] == 1 {
                    steps[axis] & 255
                } else {
                    256 - (steps[axis] & 255)
                }
            });
            // An element with no weight must not bring in its NaN or infinity.
            if u * v != 0 {
                let components = read([0, 1].map(|axis| (steps[axis] >> 8) + corner[axis]));
                for (sum, component) in sum.iter_mut().zip(components) {
                    *sum += f64::from(f32::from_bits(component)) * (u * v) as f64 / (STEPS * STEPS);
                }
            }
        }
        sum.map(|sum| (sum as f32).to_bits())
    }
}
