//! Operators in the kernel language or in C, as element-wise functions of tensors.

use super::basic::broadcast_shapes;
use super::graph::{ForeignFunction, Untyped, check_shape};
use super::{Known, Site, Tensor};
use crate::generator::{
    BufferInfo, Callee, Expr, Index, Launcher, Operands, Program, ProgramBuilder, Routine, layout,
};
use crate::ir::Builder;
use crate::lang::fragment::Fragment;
use crate::lang::trace::TypeShape;
use crate::lang::{Data, Op};
use crate::runtime::{Mode, profile};
use crate::{Arg, AsView, DType, Order, Result};

impl<T: Known + Data> Tensor<T> {
    /// What `function` makes of each element. It is an [`op!`](crate::lang::op), which may call
    /// `#[device]` functions, or an expression [in C](Op::c).
    ///
    /// It fuses with the operations around it, as a built-in function does. One that captures a
    /// buffer cannot outlive that, so it starts at once, in a kernel of its own.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// #[device]
    /// fn collatz(n: u32) -> u32 {
    ///     if n % 2 == 0 { n / 2 } else { 3 * n + 1 }
    /// }
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[4u32, 5, 6]);
    /// let total = (&x + 1).map(op!(|n| collatz(n))).sum(..);
    /// assert_eq!(total.plan()?.kernels().len(), 1);
    /// assert_eq!(total.item()?, 16 + 3 + 22);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "vectorize", alias = "ElementwiseKernel")]
    pub fn map<U: Known + Data>(&self, function: Op<'_, T, U>) -> Tensor<U> {
        self.derive(Site::here("map"), |x, site| {
            Operator::new(&function).apply(site, &[x])
        })
    }

    /// As [`map`](Self::map), for the pairs of elements of two tensors, which are broadcast.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let lengths = Tensor::from_slice(&stream, &[1.5f32, 2.0]).reshape([2, 1]);
    /// let counts = Tensor::from_slice(&stream, &[1u8, 4]);
    /// let fits = lengths.zip_map(&counts, op!(|(length, count)| length * count as f32 <= 6.0));
    /// assert_eq!(fits.to_vec()?, [true, true, true, false]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_map<B: Known + Data, U: Known + Data>(
        &self,
        second: &Tensor<B>,
        function: Op<'_, (T, B), U>,
    ) -> Tensor<U> {
        self.derive(Site::here("zip_map"), |first, site| {
            Operator::new(&function).apply(site, &[first, second.untyped()?])
        })
    }

    /// As [`zip_map`](Self::zip_map), for three tensors.
    #[track_caller]
    pub fn zip_map3<B: Known + Data, C: Known + Data, U: Known + Data>(
        &self,
        second: &Tensor<B>,
        third: &Tensor<C>,
        function: Op<'_, (T, B, C), U>,
    ) -> Tensor<U> {
        self.derive(Site::here("zip_map3"), |first, site| {
            Operator::new(&function).apply(site, &[first, second.untyped()?, third.untyped()?])
        })
    }
}

/// An operator whose types are values.
struct Operator<'a> {
    fragment: &'a Fragment<'a>,
    input: TypeShape,
    output: TypeShape,
    dtype: DType,
}

impl<'a> Operator<'a> {
    fn new<In: Data, Out: Known + Data>(op: &'a Op<'a, In, Out>) -> Self {
        Self {
            fragment: &op.fragment,
            input: In::SHAPE,
            output: Out::SHAPE,
            dtype: Out::DATA_TYPE,
        }
    }

    fn apply(&self, site: Site, operands: &[&Untyped]) -> Result<Untyped> {
        match self.function(site, self.fragment)? {
            Some(function) => Untyped::call(site, &function, operands, self.dtype, 0, None),
            None => self.run_at_once(site, operands),
        }
    }

    fn function(&self, site: Site, fragment: &Fragment<'_>) -> Result<Option<ForeignFunction>> {
        ForeignFunction::of_fragment(fragment, self.input, self.output)
            .map_err(|error| site.locate(error))
    }

    /// Starts a kernel that does nothing else, while what the operator has captured is still there.
    fn run_at_once(&self, site: Site, operands: &[&Untyped]) -> Result<Untyped> {
        let graph = operands[0].graph();
        let stream = &graph.stream;
        let shape = broadcast_shapes(site, operands.iter().map(|operand| operand.shape()))?;
        let count = check_shape(site, &shape)?;
        graph.evaluate_own(site, operands)?;
        let result = stream.zeros::<u8>(count * self.dtype.size())?;
        if count == 0 {
            return Untyped::from_bytes(graph, site, result, self.dtype, &shape);
        }

        let code = Fragment::without_arguments(self.fragment.code.clone());
        let function = self
            .function(site, &code)?
            .expect("the code alone captures nothing");
        let launcher = Launcher::new(self.program(&function, operands, &shape), stream.device());
        let mut spans = Vec::new();
        for operand in operands {
            spans.push(operand.storage()?.span());
        }
        spans.push(result.view().span);

        let callee = WithCaptures {
            function,
            captures: &self.fragment.args,
        };
        let passed = Operands {
            buffers: &spans,
            scalars: &[],
            callees: &[&callee],
        };
        let name = || format!("tensor at {}:{}", site.place.file(), site.place.line());
        // SAFETY: the result has one element for each point, which the point stores.
        let launch = || unsafe { launcher.launch(stream, "tensor", &passed) };
        profile::naming_launches(&name, launch).map_err(|error| site.locate(error))?;
        Untyped::from_bytes(graph, site, result, self.dtype, &shape)
    }

    /// The program that has a buffer for each of `operands`, and then one for the result.
    fn program(
        &self,
        function: &ForeignFunction,
        operands: &[&Untyped],
        shape: &[usize],
    ) -> Program {
        let mut builder = ProgramBuilder::new();
        builder.program.callees.push(function.0.info.clone());
        let coordinates: Vec<_> = shape
            .iter()
            .map(|&extent| builder.axis(extent, false))
            .collect();

        let mut elements = Vec::new();
        for operand in operands {
            let name = format!("input{}", elements.len());
            let buffer = builder.buffer(BufferInfo {
                name,
                dtype: operand.dtype(),
                len: operand.count(),
                mode: Mode::Read,
            });
            let strides = layout::broadcast_strides(operand.shape(), Order::RowMajor, shape.len());
            elements.push(builder.load(buffer, Index::strided(&coordinates, &strides)));
        }
        let call = Expr::Call {
            callee: 0,
            operands: elements.into(),
            guard: None,
        };
        let call = builder.add(call, self.dtype);
        let value = builder.returned(call, 0, self.dtype);

        let buffer = builder.buffer(BufferInfo {
            name: "output".into(),
            dtype: self.dtype,
            len: layout::count(shape),
            mode: Mode::Overwrite,
        });
        let address = builder.position(&coordinates, shape);
        builder.store(buffer, address, value);
        builder.program
    }
}

/// A function, with the borrowed arguments for its parameters.
struct WithCaptures<'a> {
    function: ForeignFunction,
    captures: &'a [Arg<'a>],
}

impl Callee for WithCaptures<'_> {
    fn identify(&self, key: &mut Vec<u64>) {
        self.function.0.identify(key);
    }

    fn declare(&self, builder: &mut Builder) -> Routine<'_> {
        self.function.0.declare(builder)
    }

    fn pass<'a>(&'a self, arguments: &mut dyn FnMut(Arg<'a>)) {
        self.captures.iter().map(Arg::again).for_each(arguments);
    }
}
