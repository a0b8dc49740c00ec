//! Prints a lowered kernel as a compute shader in AMD's Intermediate Language, for the Evergreen
//! family and Cayman.
//!
//! IL is an assembly language of 32-bit words. `word`, `long` and `double` are values whose
//! operators write instructions, so that all that the hardware lacks is spelt out as ordinary
//! arithmetic on them.

mod control;
mod convert;
mod double;
mod expr;
mod float;
mod image;
mod integer;
mod interface;
mod long;
mod memory;
mod report;
mod subgroup;
#[cfg(test)]
mod tests;
mod text;
mod transfer;
mod word;

pub use interface::{Binding, CONSTANT_BYTES, INPUTS, LOG_BYTES, Parameter, SAMPLERS, UAVS};
pub use report::Format;
use rustc_hash::FxHashMap;
pub use transfer::Transfer;

use crate::ir::{
    Arena, Array, Image, KernelData, LackingFunctions, Lowered, Stmt, Target, Value, Var,
};
use long::Long;
use text::Text;
use word::Word;

/// The local data share of a group.
const LDS_BYTES: u32 = 32 << 10;
/// A compute unit has the registers for this many lanes of any shader.
const MAX_GROUP_SIZE: u32 = 256;
const MAX_NESTING: usize = 256;

/// A chip with wavefronts of `wavefront` lanes, and perhaps with double precision.
pub const fn target(wavefront: u32, f64: bool) -> Target {
    Target {
        subgroup_width: wavefront,
        max_group_size: MAX_GROUP_SIZE,
        max_group_extent: [MAX_GROUP_SIZE; 3],
        // Shuffles and votes take a word for each lane.
        max_shared_bytes: LDS_BYTES - 4 * MAX_GROUP_SIZE,
        f64,
        atomics_64: false,
        // The formulas need a fused multiply-add, which only chips with double precision have.
        lacking_functions: if f64 {
            LackingFunctions {
                approximated: float::APPROXIMATED,
                ..LackingFunctions::ALL
            }
        } else {
            LackingFunctions::NONE
        },
        ..Target::PORTABLE
    }
}

/// A printed kernel, with all that is needed to launch it.
#[derive(Debug)]
pub struct Shader {
    pub text: String,
    /// The words of `cb0`, which is absent if there are none.
    pub parameters: Vec<Parameter>,
    /// Each of its other names.
    pub bindings: Vec<(String, Binding)>,
    pub formats: Vec<Format>,
    /// Something that the kernel needs and the hardware lacks. The text must then not be run.
    pub lack: Option<String>,
}

/// Prints `lowered`. It recurses over nested blocks, so it needs a deep stack.
pub fn print(lowered: &Lowered) -> Shader {
    let kernel = &lowered.kernel;
    let text = &Text::default();
    let mut printer = Printer {
        lowered,
        kernel,
        text,
        values: kernel.values.map(|_| None),
        vars: kernel.vars.map(|_| Vec::new()),
        homes: kernel.arrays.map(|_| None),
        images: kernel.images.map(|_| (0, None)),
        parameters: FxHashMap::default(),
        bindings: Vec::new(),
        formats: Vec::new(),
        record: None,
        log: None,
        fault: text.variables(5),
        leaving: text.literal(0).variable(),
        loops: Vec::new(),
        lack: None,
    };
    text.declare(format_args!(
        "; {}{}",
        text::plain(&kernel.name),
        if kernel.fast_math {
            ", with fast math"
        } else {
            ""
        }
    ));
    match kernel.group_size {
        Some([x, y, z]) => text.declare(format_args!("dcl_num_thread_per_group {x}, {y}, {z}")),
        None => text.declare(format_args!("dcl_max_thread_per_group {MAX_GROUP_SIZE}")),
    }
    let exchanges = kernel.statements().any(|stmt| {
        matches!(
            stmt,
            Stmt::Shuffle { .. } | Stmt::Vote { .. } | Stmt::Match { .. }
        )
    });
    let lanes = kernel
        .group_size
        .map_or(MAX_GROUP_SIZE, |size| size.iter().product());
    printer.declare_arguments();
    printer.declare_arrays(if exchanges { 4 * lanes } else { 0 });
    if lowered.has_checks() {
        printer.fault[0].set(0);
    }
    printer.statements(&kernel.body);
    printer.report_fault();
    printer.finish()
}

struct Printer<'a> {
    lowered: &'a Lowered,
    kernel: &'a KernelData,
    text: &'a Text,
    /// One of up to 32 bits is the low word alone.
    values: Arena<Value, Option<Long<'a>>>,
    vars: Arena<Var, Vec<Word<'a>>>,
    /// Where each array is, with the address of its first element.
    homes: Arena<Array, Option<(memory::Bank, Word<'a>)>>,
    /// The numbers of each image and, once it has been sampled, of its sampler.
    images: Arena<Image, (usize, Option<usize>)>,
    /// Each with its position in `cb0`.
    parameters: FxHashMap<Parameter, usize>,
    bindings: Vec<(String, Binding)>,
    formats: Vec<Format>,
    /// The UAVs for faults and for printing.
    record: Option<usize>,
    log: Option<usize>,
    /// The variables that hold the lane's first fault.
    fault: Vec<Word<'a>>,
    /// A variable: how many more loops the lane is breaking out of.
    leaving: Word<'a>,
    loops: Vec<control::Open>,
    lack: Option<String>,
}

impl<'a> Printer<'a> {
    fn define(&mut self, value: Value, held: impl Into<Long<'a>>) {
        let held = held.into();
        self.values[value] = Some(if self.kernel.scalar(value).size() == 8 {
            held
        } else {
            held.low.into()
        });
    }

    fn value(&self, value: Value) -> Long<'a> {
        self.values[value].expect("a value is defined before it is used")
    }

    fn word(&self, value: Value) -> Word<'a> {
        self.value(value).low
    }

    /// One word for each value, or two.
    fn words(&self, values: &[Value]) -> Vec<Word<'a>> {
        let own = |&value: &Value| {
            self.value(value)
                .words()
                .into_iter()
                .take(self.kernel.scalar(value).size().div_ceil(4))
        };
        values.iter().flat_map(own).collect()
    }

    fn lacks(&mut self, what: impl Into<String>) {
        self.lack.get_or_insert(what.into());
    }

    fn finish(mut self) -> Shader {
        let depth = self.text.deepest.get();
        let words = self.parameters.len();
        if depth > MAX_NESTING {
            self.lacks(format!(
                "branches and loops that nest {depth} deep (its stack holds {MAX_NESTING})"
            ));
        }
        if 4 * words > CONSTANT_BYTES {
            self.lacks(format!(
                "{} bytes of arguments (it takes {CONSTANT_BYTES})",
                4 * words
            ));
        }
        if self.text.is_too_long() {
            self.lacks(format!("room for over {} MiB of IL", text::MAX_BYTES >> 20));
        }
        if words > 0 {
            self.text.declare(format_args!(
                "dcl_cb cb0[{}] ; the arguments",
                words.div_ceil(4)
            ));
        }
        let mut parameters = vec![Parameter::Padding; words];
        self.parameters
            .into_iter()
            .for_each(|(parameter, position)| parameters[position] = parameter);
        Shader {
            text: self.text.finish(),
            parameters,
            bindings: self.bindings,
            formats: self.formats,
            lack: self.lack,
        }
    }
}
