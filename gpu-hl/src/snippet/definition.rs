//! A snippet's text, operands and options.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::body::{Body, Footprint};
use super::environment::{MAX_RANK, Operand, Role};
use super::geometry::Geometry;
use super::program::{self, Invocation};
use super::run::{Prepared, RunKey};
use super::signature::{self, Signature};
use super::{Binary, Call, General, Unary, c};
use crate::generator::{self, layout};
use crate::lru::Lru;
use crate::runtime::Shape;
use crate::{DType, Error, Language, Order, Result, ir};

/// A few lines of C that compute one element, and so a kernel for any shapes, element types and
/// device.
///
/// It is compiled when it first meets a device and a mix of types, and the device keeps the
/// kernel. `docs/snippets.md` tells what a snippet can do, and
/// `docs/snippet-language.md` what C it takes.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let column = stream.upload(&[3.0f32, 0.0])?.shaped(&[2, 1])?;
/// let row = stream.upload(&[4.0f32, 0.0])?;
///
/// let hypot = Snippet::binary("c[idx] = sqrt(a[idx] * a[idx] + b[idx] * b[idx]);")?;
/// let c = hypot.run(&stream, &column, &row)?;
/// assert_eq!(c.shape(), [2, 2]);
/// assert_eq!(stream.download(&c)?, [5.0, 3.0, 4.0, 0.0]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone)]
pub struct Snippet<Form = General> {
    definition: Arc<Definition>,
    form: PhantomData<Form>,
}

pub(super) struct Definition {
    pub name: String,
    pub operands: Vec<Operand>,
    pub order: Order,
    pub interleaved: bool,
    pub fast_math: bool,
    pub program: c::ParsedSnippet,
    /// Of the text, the operands and the options. Snippets that agree in those share their kernels.
    pub digest: [u8; 32],
    /// They spare a run of a new shape the lowering of the text.
    pub footprints: Mutex<Lru<Signature, Arc<Footprint>>>,
    /// They spare a run that is like an earlier one all planning.
    pub prepared: Mutex<Lru<RunKey, Arc<Prepared>>>,
}

/// Names a snippet's operands and sets its options. [`Snippet::builder`] makes one.
#[derive(Clone, Debug)]
#[must_use]
pub struct SnippetBuilder<'a> {
    source: &'a str,
    name: String,
    operands: Vec<Operand>,
    order: Order,
    interleaved: bool,
    fast_math: bool,
}

impl Snippet {
    /// A snippet from the input `a` to the output `c`.
    ///
    /// # Errors
    /// [`Error::Snippet`], which points at the cause in the text.
    pub fn unary(source: &str) -> Result<Snippet<Unary>> {
        Self::builder(source).unary()
    }

    /// A snippet from the inputs `a` and `b` to the output `c`.
    ///
    /// # Errors
    /// [`Error::Snippet`], which points at the cause in the text.
    pub fn binary(source: &str) -> Result<Snippet<Binary>> {
        Self::builder(source).binary()
    }

    /// Begins a snippet with options, or with operands of your own.
    pub fn builder(source: &str) -> SnippetBuilder<'_> {
        let name = "snippet".into();
        let order = Order::RowMajor;
        SnippetBuilder {
            source,
            name,
            operands: Vec::new(),
            order,
            interleaved: false,
            fast_math: false,
        }
    }
}

impl<Form> Snippet<Form> {
    /// The name that errors and profiles show.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Begins a run whose operands are given by name.
    pub fn call(&self) -> Call<'_> {
        Call::new(&self.definition)
    }

    /// The source that a device would compile, for reading. It needs no device.
    ///
    /// `dtypes` has the type of each operand, in the order in which they were named. The arrays all
    /// have one shape, of `rank` axes. A texture has four channels: of `u32` or `i32` if its type
    /// is that, and else of `f32`.
    ///
    /// # Errors
    /// If the number of types is wrong, the snippet makes no sense for them, or it uses the shape
    /// and `rank` is over 8.
    pub fn source(&self, language: Language, dtypes: &[DType], rank: usize) -> Result<String> {
        let definition = &self.definition;
        if dtypes.len() != definition.operands.len() {
            let wanted = definition.operands.len();
            let given = dtypes.len();
            return Err(definition.refusal(format!(
                "it has {wanted} operands, and {given} types were given"
            )));
        }
        definition.check_rank(rank)?;
        for (operand, &dtype) in dtypes.iter().enumerate() {
            definition.check_dtype(operand, dtype)?;
        }

        let shape = typical_shape(if definition.program.uses_shape() {
            rank
        } else {
            1
        });
        let arrays = dtypes.iter().map(|_| None);
        let geometry = Geometry::new(&shape, layout::count(&shape), Order::RowMajor, arrays);
        let types = signature::typical_operands(definition, dtypes);
        let signature = Signature::new(definition, types, &geometry);
        let body = Arc::new(Body::new(definition, signature, &geometry)?);

        let (program, _) = program::build(definition, &body, &geometry);
        let invocation = Invocation {
            definition,
            body: &body,
            arguments: &[],
        };
        let kernel = generator::kernel(
            program,
            &language.target(),
            &definition.name,
            &[&invocation],
        )?;
        Ok(kernel.source(language))
    }

    /// The same snippet, without the methods of its form.
    pub(crate) fn general(&self) -> Snippet {
        Snippet {
            definition: self.definition.clone(),
            form: PhantomData,
        }
    }

    /// Its operands, in the order in which they were named.
    pub(crate) fn operands(&self) -> &[Operand] {
        &self.definition.operands
    }

    pub(crate) fn order(&self) -> Order {
        self.definition.order
    }
}

/// A shape of up to 8 axes that gets the usual kernel: none is short, and rows hold whole accesses.
fn typical_shape(rank: usize) -> Vec<usize> {
    let mut shape = vec![8; rank];
    if let Some(row) = shape.last_mut() {
        *row = 256;
    }
    shape
}

impl Definition {
    pub(super) fn check_dtype(&self, operand: usize, dtype: DType) -> Result<()> {
        if dtype != DType::Bool {
            return Ok(());
        }
        let name = &self.operands[operand].name;
        Err(self.refusal(format!(
            "`{name}` is bool, which a snippet does not take; use u8"
        )))
    }

    pub(super) fn refusal(&self, why: impl fmt::Display) -> Error {
        Error::invalid(format!("cannot run `{}`: {why}", self.name))
    }

    /// A table is indexed as it is stored, so it must be stored in the order in which the snippet
    /// counts.
    pub(super) fn check_table(&self, name: &str, table: &Shape) -> Result<()> {
        match table.order != self.order && Shape::order_matters(&table.extents) {
            true => Err(self.refusal(format!(
                "the table `{name}` is stored in {:?} order, and the snippet counts in {:?} order; \
                 to index it as it is stored, pass its `view()`",
                table.order, self.order
            ))),
            false => Ok(()),
        }
    }

    pub(super) fn check_rank(&self, rank: usize) -> Result<()> {
        match rank > MAX_RANK && self.program.uses_shape() {
            true => Err(self.refusal(format!(
                "`sSize` holds up to {MAX_RANK} axes, and the shape has {rank}"
            ))),
            false => Ok(()),
        }
    }
}

impl SnippetBuilder<'_> {
    /// Sets the name that errors and profiles show.
    pub fn name(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Sets the order in which `idx` runs and new outputs are stored. Shapes are aligned from the
    /// axis that runs fastest: the last in row-major order, as in NumPy, and the first in
    /// column-major order, as in MATLAB.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Shows complex arrays as reals, with an element's parts at `2 * idx` and `2 * idx + 1`.
    pub fn interleaved(self, interleaved: bool) -> Self {
        Self {
            interleaved,
            ..self
        }
    }

    /// Lets the device fuse and approximate float operations, as `--use_fast_math` does in CUDA.
    /// Devices may then differ in the last bits. `docs/numerics.md` tells what changes on each.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let sigmoid = Snippet::builder("c[idx] = 1 / (1 + expf(-a[idx]));").fast_math(true).unary()?;
    /// let c: Array<f32> = sigmoid.run(&stream, &stream.upload(&[0.0f32])?)?;
    /// assert!((stream.download(&c)?[0] - 0.5).abs() < 1e-6);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { fast_math, ..self }
    }

    /// Adds an array that is read, and broadcast to the shape of the run.
    pub fn input(self, name: &str) -> Self {
        self.operand(name, Role::Input)
    }

    /// Adds an array that is written, and has the shape of the run.
    pub fn output(self, name: &str) -> Self {
        self.operand(name, Role::Output)
    }

    /// Adds an array that is read as it is stored, and takes no part in broadcasting. A matrix must
    /// be stored in the snippet's [order](Self::order).
    pub fn table(self, name: &str) -> Self {
        self.operand(name, Role::Table)
    }

    /// Adds a [table](Self::table) that is written, such as the bins of a histogram. Each run must
    /// be given it.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let count = Snippet::builder("atomicAdd(&bins[x[idx] % 2], 1);").input("x").output_table("bins").build()?;
    /// let x = stream.upload(&[1, 2, 3, 5, 8])?;
    /// let mut bins = stream.zeros::<u32>(2)?;
    /// count.call().with("x", &x).with("bins", &mut bins).run(&stream)?;
    /// assert_eq!(stream.download(&bins)?, [2, 3]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    pub fn output_table(self, name: &str) -> Self {
        self.operand(name, Role::OutputTable)
    }

    /// Adds a number. A new value does not compile a new kernel.
    pub fn scalar(self, name: &str) -> Self {
        self.operand(name, Role::Scalar)
    }

    /// Adds a [`Texture`](crate::Texture), which `tex1D`, `tex2D` or `tex3D` samples. It takes no
    /// part in broadcasting.
    pub fn texture(self, name: &str) -> Self {
        self.operand(name, Role::Texture)
    }

    fn operand(mut self, name: &str, role: Role) -> Self {
        self.operands.push(Operand {
            name: name.into(),
            role,
        });
        self
    }

    /// Ends a snippet that has the operands named so far.
    ///
    /// # Errors
    /// [`Error::Snippet`] for its text, which must write to each output, and
    /// [`Error::InvalidArgument`] for a name that is bad or used twice, or if it has no output.
    pub fn build(self) -> Result<Snippet> {
        self.finish()
    }

    /// Ends a snippet whose only operands are the input `a` and the output `c`.
    ///
    /// # Errors
    /// As [`build`](Self::build), and if other operands were named.
    pub fn unary(self) -> Result<Snippet<Unary>> {
        self.without_operands()?.input("a").output("c").finish()
    }

    /// Ends a snippet whose only operands are the inputs `a` and `b` and the output `c`.
    ///
    /// # Errors
    /// As [`build`](Self::build), and if other operands were named.
    pub fn binary(self) -> Result<Snippet<Binary>> {
        self.without_operands()?
            .input("a")
            .input("b")
            .output("c")
            .finish()
    }

    fn without_operands(self) -> Result<Self> {
        match self.operands.first() {
            Some(Operand { name, .. }) => {
                Err(self.refusal(format!("it names `{name}`, so end it with `build`")))
            }
            None => Ok(self),
        }
    }

    fn refusal(&self, why: String) -> Error {
        Error::invalid(format!("cannot make `{}`: {why}", self.name))
    }

    fn finish<Form>(self) -> Result<Snippet<Form>> {
        let mut seen = rustc_hash::FxHashSet::default();
        for Operand { name, .. } in &self.operands {
            c::check_name(name).map_err(|why| self.refusal(why))?;
            if !seen.insert(name) {
                return Err(self.refusal(format!("two operands are named `{name}`")));
            }
        }
        if !self
            .operands
            .iter()
            .any(|operand| operand.role.is_written())
        {
            return Err(self.refusal("it has no output".into()));
        }
        // Hashing a long text recurses, with large frames in a debug build.
        let digest = ir::with_deep_stack(|| blake3::hash(format!("{self:?}").as_bytes())).into();
        let Self {
            source,
            name,
            operands,
            order,
            interleaved,
            fast_math,
        } = self;
        let program = c::parse(source, &name, &operands)?;
        program.check_outputs()?;
        let definition = Definition {
            name,
            operands,
            order,
            interleaved,
            fast_math,
            program,
            digest,
            footprints: Mutex::default(),
            prepared: Mutex::default(),
        };
        Ok(Snippet {
            definition: Arc::new(definition),
            form: PhantomData,
        })
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snippet")
            .field("name", &self.name)
            .field("operands", &self.operands)
            .finish_non_exhaustive()
    }
}

impl<Form> fmt::Debug for Snippet<Form> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.definition.fmt(f)
    }
}
