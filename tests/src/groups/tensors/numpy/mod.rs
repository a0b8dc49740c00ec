//! Every function of tensors, against NumPy's. `GPU_HL_SEED` chooses other operands.
//!
//! The tables pair each call with an expression in Python. A Python process makes the operands, and
//! compares the results with those of the expression: their types, shapes and elements.

mod algebra;
mod arithmetic;
mod arranging;
mod family;
mod fourier;
pub(super) mod oracle;
mod statistics;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::AnyTensor;
use gpu_hl::{Backend, Feature};
use serde_json::{Value, json};

use self::family::{Arguments, Family, Function, Values};
use self::oracle::Oracle;
use super::dice::Dice;
use crate::harness::{Context, seed, skip_without_scipy};

/// One call of a function.
#[derive(Clone, Copy)]
struct Trial {
    family: &'static Family,
    function: &'static Function,
    dtype: DType,
    shapes: &'static [&'static [usize]],
    values: [Values; 2],
}

type Entry = (&'static Family, &'static Function);

fn functions() -> impl Iterator<Item = Entry> {
    let families = [
        algebra::FAMILIES,
        arithmetic::FAMILIES,
        arranging::FAMILIES,
        fourier::FAMILIES,
        statistics::FAMILIES,
    ];
    families.into_iter().flat_map(functions_of)
}

fn functions_of(families: &'static [Family]) -> impl Iterator<Item = Entry> {
    families.iter().flat_map(|family| {
        family
            .functions
            .iter()
            .map(move |function| (family, function))
    })
}

/// For each function and each type, a trial with every choice of shapes and of values.
fn trials(functions: impl Iterator<Item = Entry>) -> Vec<Vec<Trial>> {
    let mut all = Vec::new();
    for (family, function) in functions {
        for dtype in family.types.members() {
            let trial = |shapes, values| Trial {
                family,
                function,
                dtype,
                shapes,
                values,
            };
            let of_shapes = |&shapes| {
                family
                    .values
                    .iter()
                    .map(move |&values| trial(shapes, values))
            };
            all.push(family.shapes.iter().flat_map(of_shapes).collect());
        }
    }
    all
}

pub(super) fn each_function_and_type(context: &Context) -> Result<()> {
    check_one_of_each(context, &trials(functions()))
}

pub(super) fn transforms_of_scipy(context: &Context) -> Result<()> {
    skip_without_scipy()?;
    check_one_of_each(context, &trials(functions_of(fourier::OF_SCIPY)))
}

fn check_one_of_each(context: &Context, groups: &[Vec<Trial>]) -> Result<()> {
    let mut dice = Dice(seed()?);
    let chosen: Vec<_> = groups.iter().map(|trials| dice.pick(trials)).collect();
    check(context, &chosen, dice)
}

pub(super) fn every_combination(context: &Context) -> Result<()> {
    check(context, &trials(functions()).concat(), Dice(seed()?))
}

pub(super) fn a_sample(context: &Context) -> Result<()> {
    let usual = if context.device.info().backend == Backend::OpenCl {
        25
    } else {
        100
    };
    let count = if context.full { 20 * usual } else { usual };
    let all = trials(functions()).concat();
    let mut dice = Dice(seed()?);
    let chosen: Vec<_> = (0..count).map(|_| dice.pick(&all)).collect();
    check(context, &chosen, dice)
}

/// Fails with the first difference of each function that has one.
fn check(context: &Context, trials: &[Trial], dice: Dice) -> Result<()> {
    let mut tester = Tester {
        oracle: Oracle::start()?,
        stream: context.device.stream()?,
        dice,
    };
    let mut failed = Vec::new();
    for trial in trials {
        let Function { rust, numpy, .. } = trial.function;
        if failed.contains(&rust) {
            continue;
        }
        if let Some(difference) = tester.difference(trial).context(*rust)? {
            println!("`{rust}` is not `{numpy}` for {difference}\n");
            failed.push(rust);
        }
    }
    ensure!(
        failed.is_empty(),
        "{} functions differ from NumPy's",
        failed.len()
    );
    Ok(())
}

struct Tester {
    oracle: Oracle,
    stream: Stream,
    dice: Dice,
}

impl Tester {
    fn difference(&mut self, trial: &Trial) -> Result<Option<String>> {
        let Trial {
            family, function, ..
        } = trial;
        let mut arguments = self.choose_axes(trial.shapes[0].len());
        let mut messages = Vec::new();
        for (position, shape) in trial.shapes.iter().enumerate() {
            let is_mixed = position > 0 && family.mixes_types && self.dice.one_in(2);
            let dtype = if is_mixed {
                self.dice.pick(&family.types.members())
            } else {
                trial.dtype
            };
            let (operand, message) = self.operand(dtype, shape, trial.values[position.min(1)])?;
            arguments.operands.push(operand);
            messages.push(message);
        }
        let mut request = json!({
            "expression": function.numpy,
            "operands": messages,
            "axis": arguments.axis,
            "axes": arguments.axes,
            "ulps": family.ulps,
            "scale": family.scale,
        });

        let results = (function.call)(&arguments).map_err(anyhow::Error::from);
        match results.and_then(|results| results.iter().map(oracle::encode).collect()) {
            Ok(results) => request["results"] = Value::Array(results),
            Err(error) if self.lacks_a_feature(&error) => return Ok(None),
            Err(error) => request["error"] = error.to_string().into(),
        }
        let answer = self.oracle.ask(&request)?;
        let difference = answer["difference"]
            .as_str()
            .context("the answer has no difference")?;
        let Arguments {
            operands,
            axis,
            axes,
        } = arguments;
        let types: Vec<_> = operands.iter().map(Tensor::dtype).collect();
        let inputs = format!("{types:?} {:?}, axis {axis}, axes {axes:?}", trial.shapes);
        Ok((!difference.is_empty()).then(|| format!("{inputs}: {difference}")))
    }

    /// Whether `error` is for a feature that the device says it does not have.
    fn lacks_a_feature(&self, error: &anyhow::Error) -> bool {
        let message = error.to_string();
        let features = [
            (Feature::F64, "f64"),
            (Feature::Atomics64, "64-bit atomics"),
        ];
        features.into_iter().any(|(feature, name)| {
            !self.stream.device().supports(feature)
                && message.contains(&format!("does not support {name}"))
        })
    }

    fn choose_axes(&mut self, rank: usize) -> Arguments {
        let order = self.dice.permutation(rank);
        let mut axes: Vec<_> = order
            .iter()
            .map(|&axis| axis as i64 - self.dice.pick(&[0, rank as i64]))
            .collect();
        axes.truncate(1 + self.dice.below(rank.max(1)));
        Arguments {
            operands: Vec::new(),
            axis: axes.first().copied().unwrap_or(0),
            axes,
        }
    }

    /// A tensor that lies in memory in one of several ways, and the same for the oracle.
    fn operand(
        &mut self,
        dtype: DType,
        shape: &[usize],
        values: Values,
    ) -> Result<(AnyTensor, Value)> {
        // Extreme values lead to subnormal numbers, which such a device may take for zero.
        let may_flush = !self.stream.device().info().exact_floats;
        let values = match values {
            Values::Extreme if may_flush && !dtype.is_integer() => Values::Special,
            _ => values,
        };
        let mut stored = shape.to_vec();
        let layout = if shape.is_empty() {
            0
        } else {
            self.dice.below(5)
        };
        let (view, in_numpy): (fn(&AnyTensor) -> AnyTensor, _) = match layout {
            1 => {
                stored.reverse();
                (|x| x.t(), "x.T")
            }
            2 => {
                stored[shape.len() - 1] *= 2;
                (|x| x.at(s![..., ..;-2]), "x[..., ::-2]")
            }
            3 => {
                stored[0] += 1;
                (|x| x.at(1..), "x[1:]")
            }
            _ => (Tensor::clone, "x"),
        };
        let array = self.oracle.ask(&json!({
            "dtype": oracle::type_name(dtype),
            "shape": stored,
            "values": format!("{values:?}"),
            "seed": self.dice.bits(),
        }))?;
        let operand = view(&oracle::decode(&self.stream, dtype, &array)?.reshape(stored));
        Ok((operand, json!({"array": array, "view": in_numpy})))
    }
}

/// The functions that compute nothing that NumPy does. Other cases test them.
const WITHOUT_COUNTERPART: &str = "\
    convolve correlate gaussian_filter shift shift_by_fft uniform_filter \
    apply apply_as dtype evaluate from_any_array from_array from_buffer from_dlpack \
    from_ndarray from_slice from_vec into_any into_any_array into_array into_dlpack is_empty \
    item len map next_fast_len next_fast_real_len plan rank save_npy save_npz shape stream to \
    to_ndarray to_vec typed view view_mut zip_map zip_map3";

/// The functions that the tables call through helpers.
const CALLED_BY_HELPERS: &[&str] = &["add_at", "set", "unique_all"];

pub(super) fn no_function_is_left_out(_: &Context) -> Result<()> {
    let listing = include_str!("../../../../../docs/api/gpu-hl.txt");
    let paths = listing
        .lines()
        .filter_map(|line| line.strip_prefix("pub fn gpu_hl::"));
    let names: Vec<_> = paths.filter_map(name_of_tensor_function).collect();
    ensure!(
        names.contains(&"matmul"),
        "the API's listing has no tensors; run `cargo xtask api`"
    );

    let is_called = |name: &str| {
        let calls =
            ['.', ':'].map(|before| ["(", "::<"].map(|after| format!("{before}{name}{after}")));
        functions().any(|(_, function)| {
            calls
                .as_flattened()
                .iter()
                .any(|call| function.rust.contains(call))
        })
    };
    let exempt: Vec<_> = WITHOUT_COUNTERPART.split_whitespace().collect();
    let is_missing = |name: &&str| {
        !is_called(name) && !CALLED_BY_HELPERS.contains(name) && !exempt.contains(name)
    };
    let missing: Vec<_> = names.into_iter().filter(is_missing).collect();
    ensure!(missing.is_empty(), "no table calls {missing:?}");
    Ok(())
}

/// For a path within the crate, if it is that of a method of tensors or of a function in their
/// module.
fn name_of_tensor_function(path: &str) -> Option<&str> {
    let in_module = path.strip_prefix("tensor::");
    let item = in_module.unwrap_or(path);
    let signature = match item.strip_prefix("Tensor<") {
        Some(rest) => rest.split_once(">::")?.1,
        None => item.strip_prefix("AnyTensor::").or(in_module)?,
    };
    let name = signature.split(['(', '<']).next()?;
    // What is left of a path is an item of a module below, such as `dlpack`.
    (name.starts_with(char::is_lowercase) && !name.contains("::")).then_some(name)
}
