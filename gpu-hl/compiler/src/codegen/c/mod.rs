//! Prints a lowered kernel as CUDA C or OpenCL C.
//!
//! A [`PrintPlan`] first decides which values get a local and which labels a `goto`. The
//! [`Printer`] then walks the kernel once; each file here adds its methods for one kind of
//! statement.
//!
//! Printing cannot fail, and takes time and space linear in the kernel. The text includes no
//! header, and has the IR's meaning without resting on anything that C leaves undefined, given a
//! compiler that does not fuse float operations unless [`PrintedKernel::fast_math`] is set.

mod arithmetic;
mod assembly;
mod atomic;
pub(super) mod code;
mod control;
mod convert;
mod debug;
mod expr;
mod fault;
pub(super) mod image;
mod memory;
mod names;
mod plan;
pub(super) mod prelude;
mod signature;
mod storage;
mod subgroup;
mod subroutine;
#[cfg(test)]
mod tests;

pub use signature::Slot;

use super::OpenClCompiler;
use crate::ir::{
    Arena, Array, Image, KernelData, Label, Lowered, Routine, ScalarParam, Value, Var,
};
use image::ImageNames;
use names::Names;
use plan::PrintPlan;
use prelude::Prelude;

/// The language to print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// CUDA C, for compute capability 7.0 and later.
    Cuda,
    /// OpenCL C 1.2, unless [`PrintedKernel::needs_opencl_2`] is set.
    OpenCl(OpenClCompiler),
}

impl Dialect {
    pub(super) fn has_ptx(self) -> bool {
        self.opencl().is_none_or(|compiler| compiler.inline_ptx)
    }

    pub(super) fn opencl(self) -> Option<OpenClCompiler> {
        match self {
            Self::Cuda => None,
            Self::OpenCl(compiler) => Some(compiler),
        }
    }

    /// The one of two spellings that is this language's.
    pub(super) fn pick<T>(self, cuda: T, opencl: T) -> T {
        if self == Self::Cuda { cuda } else { opencl }
    }
}

/// A printed kernel, with all that is needed to compile and launch it.
#[derive(Clone, Debug)]
pub struct PrintedKernel {
    pub text: String,
    /// The name of the kernel's function.
    pub entry: String,
    /// That function's parameters, in order.
    pub slots: Vec<Slot>,
    /// The shared memory that each launch must ask for. Only CUDA has any.
    pub dynamic_shared_bytes: u32,
    /// The most that a launch may come to, with what it asks for itself.
    pub max_dynamic_shared_bytes: u32,
    pub fast_math: bool,
    /// OpenCL only: whether a launch must put each group in one row, and give the size of a group
    /// as its global offset.
    pub in_rows: bool,
    /// Whether it has a [`DeviceFence::Standard`](super::DeviceFence::Standard), which OpenCL C 1.2
    /// lacks.
    pub needs_opencl_2: bool,
    /// CUDA only: whether it has instructions that only compute capability 9.0 has.
    pub is_for_hopper: bool,
}

/// Prints `lowered`. It recurses over nested blocks, so it needs a deep stack.
pub fn print(lowered: &Lowered, dialect: Dialect) -> PrintedKernel {
    let kernel = &lowered.kernel;
    let mut names = Names::default();
    let in_rows = !dialect.has_ptx() && kernel.uses_subgroups();
    let mut printer = Printer {
        in_rows,
        lowered,
        kernel,
        dialect,
        plan: PrintPlan::new(lowered, dialect),
        arrays: kernel.arrays.map(|array| names.user(&array.name)),
        scalars: kernel.scalars.map(|param| names.user(&param.name)),
        lengths: kernel.arrays.map(|_| String::new()),
        images: kernel.images.map(|_| ImageNames::default()),
        vars: kernel.vars.map(|_| String::new()),
        values: kernel.values.map(|_| String::new()),
        routines: kernel.routines.map(|_| String::new()),
        routine: None,
        flat_labels: kernel.labels.map(|()| false),
        names,
        prelude: Prelude::default(),
        out: String::new(),
        depth: 1,
        innermost_loop: None,
        hoisted: None,
        any_offset: None,
        next_stop: String::new(),
        passed_ifs: 0,
        needs_opencl_2: false,
    };
    let entry = names::entry(&kernel.name);
    let (heading, slots) = printer.signature(&entry);
    let dynamic_shared_bytes = printer.declare_shared();
    let max_dynamic_shared_bytes = kernel
        .dynamic_array()
        .map_or(dynamic_shared_bytes, |_| lowered.target.max_shared_bytes);
    printer.declare_constants();
    let subroutines = printer.subroutines();
    printer.declare_fault();
    printer.kernel_body(&kernel.body);
    printer.report_fault();
    let attribute = printer.vectoriser_attribute();
    let function = format!("{subroutines}{attribute}{heading} {{\n{}}}\n", printer.out);
    let text = printer.prelude.before(&function, dialect, kernel);
    PrintedKernel {
        text,
        entry,
        slots,
        dynamic_shared_bytes,
        max_dynamic_shared_bytes,
        fast_math: kernel.fast_math,
        in_rows,
        needs_opencl_2: printer.needs_opencl_2,
        is_for_hopper: kernel.assembly().any(|assembly| assembly.is_for_hopper),
    }
}

/// The tables of strings hold what each thing is called in the text, once it has been declared.
pub(super) struct Printer<'a> {
    pub lowered: &'a Lowered,
    pub kernel: &'a KernelData,
    pub dialect: Dialect,
    pub plan: PrintPlan<'a>,
    /// Whether it has subgroups through `intel_subgroups`.
    in_rows: bool,
    pub names: Names,
    arrays: Arena<Array, String>,
    lengths: Arena<Array, String>,
    scalars: Arena<ScalarParam, String>,
    pub images: Arena<Image, ImageNames>,
    vars: Arena<Var, String>,
    values: Arena<Value, String>,
    routines: Arena<Routine, String>,
    /// The subroutine that is being printed.
    routine: Option<Routine>,
    /// Whether a label's statement is printed with `goto`s alone.
    flat_labels: Arena<Label, bool>,
    pub prelude: Prelude,
    /// The function's body so far.
    out: String,
    /// The number of braces that are open.
    depth: usize,
    innermost_loop: Option<Label>,
    /// Within code that is printed flat, the declarations that go before it: C++ lets no `goto`
    /// pass one.
    hoisted: Option<Vec<String>>,
    /// In OpenCL, the parameter with some buffer's offset. Its top byte is zero, which no compiler
    /// can know.
    pub any_offset: Option<String>,
    /// For `pocl_barriers`: the label that ends the code between two barriers, and how many `if`s
    /// have a number so far.
    pub next_stop: String,
    pub passed_ifs: usize,
    needs_opencl_2: bool,
}

impl Printer<'_> {
    #[inline(never)]
    pub(super) fn line(&mut self, text: impl AsRef<str>) {
        const MAX_INDENT: usize = 16;
        self.out
            .extend(std::iter::repeat_n("    ", self.depth.min(MAX_INDENT)));
        self.out.push_str(text.as_ref());
        self.out.push('\n');
    }

    /// Prints `heading {`, what `body` prints, and `}`.
    fn braces(&mut self, heading: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{heading} {{").trim_start());
        self.indented(body);
        self.line("}");
    }

    pub(super) fn indented(&mut self, body: impl FnOnce(&mut Self)) {
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    /// Declares a local that starts as `value`.
    fn declare(&mut self, ty: &str, name: &str, value: impl std::fmt::Display) {
        if let Some(hoisted) = &mut self.hoisted {
            hoisted.push(format!("{ty} {name} = {};", self.dialect.pick("{}", "0")));
            self.line(format!("{name} = {value};"));
        } else {
            self.line(format!("{ty} {name} = {value};"));
        }
    }

    /// Declares a local that holds `value`.
    fn define(&mut self, value: Value, code: impl std::fmt::Display) {
        let name = self.name_value(value);
        self.declare(code::type_name(self.kernel.scalar(value)), &name, code);
    }

    pub(super) fn name_value(&mut self, value: Value) -> String {
        self.values[value] = match &self.kernel.values[value].name {
            Some(name) => self.names.user(name),
            None => self.names.temporary("t"),
        };
        self.values[value].clone()
    }
}
