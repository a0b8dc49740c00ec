//! About how long each method takes. The unit is the planner's: one instruction of one lane, on a
//! device whose lanes are all at work.

use super::window::{Reach, Weights, Window};
use super::{Method, spectral};
use crate::Device;
use crate::tensor::graph::Untyped;

/// The transform of a longer line takes about as long as this many passes over memory.
const LONG_LINE: usize = 1 << 14;
const PASSES_OF_LONG_LINE: f64 = 4.0;

/// What the steps of the methods cost on a device.
struct Rates {
    /// To read or write a byte.
    byte: f64,
    launch: f64,
    /// To read the weights, and to start again after the wait.
    wait: f64,
    /// For the host to check that one weight is a product.
    check: f64,
    /// A product of two `f32`s in the direct method, with its share of the loads.
    product: f64,
    /// How many times more that costs near the ends of a row.
    edge: f64,
    /// One of the log₂ n steps of a Fourier transform, for each `f32` of its input.
    butterfly: f64,
    /// With fewer outputs, the direct method leaves lanes idle and is no quicker.
    least_outputs: f64,
}

impl Rates {
    fn of(device: &Device) -> Self {
        if device.target().is_processor() {
            // The choice must not depend on the number of cores, since it changes the last bits.
            return Self {
                byte: 2.0,
                launch: 3e4,
                wait: 3e4,
                check: 1e3,
                product: 1.0,
                edge: 12.0,
                butterfly: 3.0,
                least_outputs: 32.0,
            };
        }
        // These are fitted to `gpu-hl-bench --against-scipy` on an H200.
        let units = f64::from(device.info().compute_units);
        let microsecond = 2e5 * units;
        Self {
            byte: 12.0,
            launch: 4.0 * microsecond,
            wait: 40.0 * microsecond,
            check: 0.035 * microsecond,
            product: 2.2,
            edge: 0.0,
            butterfly: 2.0,
            least_outputs: 4096.0 * units,
        }
    }
}

/// The cost of one correlation by each method.
pub(super) struct Costs {
    direct: f64,
    fft: f64,
    separable: f64,
    /// That of finding out whether the weights are separable.
    reading_weights: f64,
}

impl Costs {
    pub(super) fn new(x: &Untyped, weights: &Weights, window: &Window) -> Self {
        let rates = Rates::of(x.stream().device());
        let count = |shape: &[usize]| shape.iter().map(|&extent| extent as f64).product::<f64>();
        let bytes = x.dtype().size() as f64;
        let words = bytes / 4.0;
        let pass = |points: f64, arithmetic: f64| {
            rates.launch + points * arithmetic.max(2.0 * bytes * rates.byte)
        };

        let outputs = count(&window.output_shape());
        let parts_of_weight = if weights.tensor.dtype().is_complex() {
            2.0
        } else {
            1.0
        };
        let direct_pass = |taps: usize, across: Reach| {
            // An end slows down a whole vector of outputs.
            let near_ends = ((across.taps + 16) as f64 / across.outputs as f64).min(1.0);
            let products = taps as f64 * words * parts_of_weight * (1.0 + near_ends * rates.edge);
            pass(outputs.max(rates.least_outputs), products * rates.product)
        };
        let axes = window.axes(x.shape());
        let reaches = axes.iter().map(|&axis| window.reaches[axis]);
        let across = reaches.clone().next_back().unwrap_or(Reach::none(1));

        let lengths = spectral::padded_shape(x, window);
        let points = count(&lengths);
        let weight_points: f64 = axes.iter().map(|&axis| lengths[axis] as f64).product();
        let transforms = axes.iter().map(|&axis| {
            let arithmetic = (lengths[axis] as f64).log2() * words * rates.butterfly;
            let arithmetic = match lengths[axis] > LONG_LINE {
                true => arithmetic.max(PASSES_OF_LONG_LINE * 2.0 * bytes * rates.byte),
                false => arithmetic,
            };
            // The input goes forward and back, and the weights forward.
            2.0 * pass(points, arithmetic) + pass(weight_points, arithmetic)
        });
        Self {
            direct: direct_pass(weights.tensor.count(), across),
            fft: transforms.sum(),
            separable: reaches.map(|reach| direct_pass(reach.taps, reach)).sum(),
            reading_weights: rates.wait + rates.check * weights.tensor.count() as f64,
        }
    }

    pub(super) fn best_for_any_weights(&self) -> Method {
        if self.direct <= self.fft {
            Method::Direct
        } else {
            Method::Fft
        }
    }

    /// Whether separable weights would save so much that the reading hardly counts if they are not.
    pub(super) fn is_worth_reading_weights(&self) -> bool {
        self.direct.min(self.fft) - self.separable > 3.0 * self.reading_weights
    }
}

/// The longest box that is quicker to add up tap by tap than from running sums.
pub(super) fn longest_direct_box(device: &Device) -> usize {
    if device.target().is_processor() {
        64
    } else {
        256
    }
}
