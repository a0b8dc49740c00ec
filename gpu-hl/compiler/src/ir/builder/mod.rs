//! Assembles a kernel statement by statement.

mod arithmetic;
mod assembly;
mod control;
mod debug;
mod flow;
mod image;
mod memory;
mod staging;
mod storage;
mod subroutine;

use rustc_hash::FxHashMap;

pub use self::flow::{Flow, Holder};
use super::{
    Arena, Array, Block, Constant, Expr, Kernel, KernelData, Label, Layout, Line, Param, Routine,
    Scalar, ScalarParamInfo, Stmt, Subroutine, Value, ValueInfo, Var, VarInfo, with_deep_stack,
};
use crate::{Error, Result};

/// Builds a [`Kernel`]. No method fails: mistakes are reported by [`finish`](Self::finish).
#[derive(Debug)]
pub struct Builder {
    /// Its body is the innermost block that is open.
    kernel: KernelData,
    /// The constructs around that block, outermost first, each with the statements before it.
    open: Vec<(Open, Block)>,
    definitions: Arena<Value, Option<Expr>>,
    /// What a call needs to know of each subroutine, once it is finished.
    subroutines: Arena<Subroutine, Option<subroutine::Callee>>,
    /// The subroutines in the longest chain of calls that starts with each.
    call_depths: Arena<Routine, u32>,
    /// The constant arrays, by their names and contents.
    tables: FxHashMap<(String, Layout, Vec<Constant>), Array>,
    /// The first misuse that the kernel itself would not show.
    mistake: Option<String>,
    line: Option<Line>,
}

#[derive(Debug)]
enum Open {
    Then(Value),
    Else(Value, Block),
    Block(Label),
    Loop(Label),
    Subroutine(Subroutine, Box<str>),
    For {
        label: Label,
        counter: Value,
        start: Value,
        end: Value,
    },
}

impl Builder {
    /// Starts an empty kernel.
    pub fn new(name: &str) -> Self {
        Self {
            kernel: KernelData::empty(name),
            open: Vec::new(),
            definitions: Arena::default(),
            subroutines: Arena::default(),
            call_depths: Arena::default(),
            tables: FxHashMap::default(),
            mistake: None,
            line: None,
        }
    }

    /// Validates the kernel.
    ///
    /// # Errors
    /// [`Error::InvalidKernel`] if types do not match, something is used outside its scope, a limit
    /// is passed, or lanes could disagree on whether they reach a barrier or a subgroup operation.
    pub fn finish(mut self) -> Result<Kernel> {
        if !self.open.is_empty() {
            self.complain("a block was begun and never ended");
        }
        let data = self.kernel;
        with_deep_stack(move || match self.mistake {
            Some(reason) => Err(Error::invalid_kernel(data.name, reason)),
            None => Kernel::new(data),
        })
    }

    /// Fixes the size of the kernel's groups, which lets more checks be proved needless.
    pub fn group_size(&mut self, size: [u32; 3]) {
        self.kernel.group_size = Some(size);
    }

    /// Makes a device refuse to compile the kernel unless its subgroups have `lanes` lanes.
    pub fn require_subgroup_width(&mut self, lanes: u32) {
        if let Some(other) = self
            .kernel
            .subgroup_width
            .replace(lanes)
            .filter(|&other| other != lanes)
        {
            self.complain(format!(
                "it requires subgroups of both {other} and {lanes} lanes"
            ));
        }
    }

    /// Asks CUDA's compiler to use so few registers that `groups` groups fit on a compute unit at
    /// once. It changes speed only, and needs a [`group_size`](Self::group_size).
    pub fn groups_per_unit(&mut self, groups: u32) {
        self.kernel.groups_per_unit = Some(groups);
    }

    /// Allows float operations to be fused and approximated, so that devices may differ in the last
    /// bits.
    pub fn fast_math(&mut self, allowed: bool) {
        self.kernel.fast_math = allowed;
    }

    /// Marks what follows as coming from `line` of a source that is no file, such as a snippet, for
    /// errors.
    pub fn at_line(&mut self, line: u32) {
        self.mark(Line {
            file: None,
            number: line,
        });
    }

    /// Marks what follows as coming from `line` of `file`, for errors. The generated source does
    /// not depend on either.
    pub fn at(&mut self, file: &str, line: u32) {
        let current = self
            .line
            .as_ref()
            .and_then(|line| line.file.clone())
            .filter(|current| **current == *file);
        self.mark(Line {
            file: Some(current.unwrap_or_else(|| file.into())),
            number: line,
        });
    }

    fn mark(&mut self, line: Line) {
        if self.line.as_ref() != Some(&line) {
            self.line = Some(line.clone());
            self.push(Stmt::Line(line));
        }
    }

    /// Adds a scalar parameter. Call it outside any block.
    pub fn param(&mut self, name: &str, scalar: Scalar) -> Value {
        self.add_param(name, scalar, None)
    }

    /// Adds an integer parameter for which a launch refuses anything outside `range`.
    pub fn param_in(
        &mut self,
        name: &str,
        scalar: Scalar,
        range: std::ops::RangeInclusive<i128>,
    ) -> Value {
        self.add_param(name, scalar, Some(range.into_inner()))
    }

    fn add_param(&mut self, name: &str, scalar: Scalar, range: Option<(i128, i128)>) -> Value {
        let param = self.kernel.scalars.push(ScalarParamInfo {
            name: name.into(),
            scalar,
            range,
        });
        self.kernel.params.push(Param::Scalar(param));
        self.define(scalar, Expr::Param(param))
    }

    /// A value's type.
    pub fn scalar(&self, value: Value) -> Scalar {
        // The validator reports a value from another builder.
        self.kernel
            .values
            .get(value)
            .map_or(Scalar::Bool, |info| info.scalar)
    }

    /// The constant that `value` was made from, if it was.
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.definition(value) {
            Some(&Expr::Const(constant)) => Some(constant),
            _ => None,
        }
    }

    /// The expression that defines `value`, unless a statement such as a load does.
    #[doc(hidden)]
    pub fn definition(&self, value: Value) -> Option<&Expr> {
        self.definitions.get(value)?.as_ref()
    }

    /// Names `value` in generated source, unless it has a name, and returns it.
    pub fn name(&mut self, value: Value, name: &str) -> Value {
        if let Some(info) = self.kernel.values.get_mut(value) {
            info.name.get_or_insert_with(|| name.into());
        }
        value
    }

    /// Declares a variable that starts as `value`.
    pub fn var(&mut self, name: &str, value: Value) -> Var {
        let var = self.kernel.vars.push(VarInfo {
            scalar: self.scalar(value),
            name: name.into(),
        });
        self.push(Stmt::Declare(var, value));
        var
    }

    /// What `var` holds now.
    pub fn read(&mut self, var: Var) -> Value {
        let result = self.fresh(
            self.kernel
                .vars
                .get(var)
                .map_or(Scalar::Bool, |info| info.scalar),
        );
        self.push(Stmt::Read(result, var));
        result
    }

    /// Sets `var`.
    pub fn assign(&mut self, var: Var, value: Value) {
        self.push(Stmt::Assign(var, value));
    }

    /// Goes on with a finished kernel, for a pass that adds to it.
    pub(super) fn reopen(kernel: KernelData) -> Self {
        Self {
            definitions: kernel.values.map(|_| None),
            kernel,
            ..Self::new("")
        }
    }

    /// Ends what `reopen` began, without validating.
    pub(super) fn close(self) -> KernelData {
        self.kernel
    }

    /// The statements that `build` adds, kept apart from the current block.
    pub(super) fn aside(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let before = std::mem::take(&mut self.kernel.body);
        build(self);
        std::mem::replace(&mut self.kernel.body, before)
    }

    pub(super) fn push(&mut self, stmt: Stmt) {
        self.kernel.body.push(stmt);
    }

    fn fresh(&mut self, scalar: Scalar) -> Value {
        self.definitions.push(None);
        self.kernel.values.push(ValueInfo {
            scalar,
            name: None,
            exact: false,
        })
    }

    fn define(&mut self, scalar: Scalar, expr: Expr) -> Value {
        let value = self.fresh(scalar);
        self.definitions[value] = Some(expr.clone());
        self.push(Stmt::Let(value, expr));
        value
    }

    #[doc(hidden)]
    pub fn complain(&mut self, mistake: impl Into<String>) {
        self.mistake
            .get_or_insert_with(|| Line::before(self.line.as_ref(), mistake.into()));
    }
}
