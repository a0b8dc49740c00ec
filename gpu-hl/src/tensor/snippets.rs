//! Snippets as functions of tensors.

use std::fmt;
use std::sync::Arc;

use super::element::sealed::Sealed;
use super::graph::{Foreign, ForeignFunction, Graph, Untyped};
use super::operand::Input;
use super::{DataType, Known, Site, Tensor, Typed, graph_for};
use crate::generator::Literal;
use crate::generator::layout::{self, Extents};
use crate::runtime::{Shape, Span};
use crate::snippet::{Binary, Binding, Call, ElementFunction, Passed, Unary};
use crate::{DType, Result, Snippet, Stream};

impl Snippet<Unary> {
    /// The tensor `c`, of `a`'s shape and type.
    ///
    /// A snippet that touches its arrays only at `idx` fuses with the operations around it. Any
    /// other starts at once in a kernel of its own, and so does one with fast math.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let leaky = Snippet::unary("c[idx] = a[idx] > 0 ? a[idx] : a[idx] / 4;")?;
    /// let x = Tensor::from_slice(&stream, &[-1.0f32, 3.0]);
    /// let y = leaky.apply(&(&x * 2.0)) + 1.0;
    /// assert_eq!(y.plan()?.kernels().len(), 1);
    /// assert_eq!(y.to_vec()?, [0.5, 7.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn apply<A: DataType>(&self, a: &Tensor<A>) -> Tensor<A> {
        self.call_on_tensors()
            .with("a", a)
            .into_c(Site::here("apply"), a.graph())
    }

    /// As [`apply`](Self::apply), where `c` has the type `C`.
    #[track_caller]
    pub fn apply_as<C: Known>(&self, a: &Tensor<impl DataType>) -> Tensor<C> {
        self.call_on_tensors()
            .with("a", a)
            .into_c(Site::here("apply_as"), a.graph())
    }
}

impl Snippet<Binary> {
    /// The tensor `c`, of the shape that `a` and `b` broadcast to. It fuses as a snippet of one
    /// input does.
    #[track_caller]
    pub fn apply<T: DataType>(&self, a: &Tensor<T>, b: &Tensor<T>) -> Tensor<T> {
        let call = self.call_on_tensors().with("a", a).with("b", b);
        call.into_c(Site::here("apply"), a.graph())
    }

    /// As [`apply`](Self::apply), where the inputs may differ in type, and `c` has the type `C`.
    #[track_caller]
    pub fn apply_as<C: Known>(
        &self,
        a: &Tensor<impl DataType>,
        b: &Tensor<impl DataType>,
    ) -> Tensor<C> {
        let call = self.call_on_tensors().with("a", a).with("b", b);
        call.into_c(Site::here("apply_as"), a.graph())
    }
}

impl<Form> Snippet<Form> {
    /// Begins a run whose operands are tensors and numbers, which are given by name.
    #[track_caller]
    pub fn call_on_tensors(&self) -> SnippetCall<'_> {
        SnippetCall {
            snippet: self.general(),
            site: Site::here("call_on_tensors"),
            given: Vec::new(),
            shape: None,
        }
    }
}

/// One run of a snippet on tensors, being set up. It is as a [`Call`], whose outputs are tensors.
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let divide = Snippet::builder("quotient[idx] = x[idx] / by; rest[idx] = x[idx] % by;")
///     .input("x")
///     .scalar("by")
///     .output("quotient")
///     .output("rest")
///     .build()?;
///
/// let x = Tensor::from_slice(&stream, &[7, 12]);
/// let outputs = divide.call_on_tensors().with("x", &x).with("by", 5).run(&stream);
/// let digit_sums = outputs.get::<i32>("quotient") + outputs.get::<i32>("rest");
/// assert_eq!(digit_sums.to_vec()?, [3, 4]);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[must_use = "nothing happens until `run`"]
pub struct SnippetCall<'a> {
    snippet: Snippet,
    site: Site,
    given: Vec<(&'a str, Result<Given>)>,
    shape: Option<&'a [usize]>,
}

/// What a call says of one operand.
enum Given {
    Tensor(Untyped),
    Number(Literal),
    New(DType),
}

/// All the outputs of a [`SnippetCall`], or its mistake.
#[must_use = "a mistake in the call is reported only by its outputs"]
pub struct SnippetOutputs {
    graph: Arc<Graph>,
    tensors: Result<Named>,
}

type Named = Vec<(String, Untyped)>;

impl<'a> SnippetCall<'a> {
    /// Gives the operand `name` its value: a number for a scalar, and else a tensor. An output that
    /// is given one starts with its elements, and leaves the tensor as it is.
    pub fn with<V: Typed>(mut self, name: &'a str, value: V) -> Self {
        let given = value
            .as_input()
            .and_then(|input| Given::new(self.site, input, V::Item::IF_KNOWN));
        self.given.push((name, given));
        self
    }

    /// As [`Call::dtype`].
    pub fn dtype(mut self, name: &'a str, dtype: DType) -> Self {
        self.given.push((name, Ok(Given::New(dtype))));
        self
    }

    /// As [`Call::shape`].
    pub fn shape(self, shape: &'a [usize]) -> Self {
        Self {
            shape: Some(shape),
            ..self
        }
    }

    /// The outputs on `stream`, which the call's tensors must be on. They fuse with other
    /// operations if the snippet has no table and no fast math, and touches its arrays only at
    /// `idx`. Otherwise it starts now.
    pub fn run(self, stream: &Stream) -> SnippetOutputs {
        let (graph, admission) = graph_for(stream, self.site);
        let tensors = admission.and_then(|()| self.outputs(&graph));
        SnippetOutputs { graph, tensors }
    }

    /// The one output of a snippet of one or two inputs.
    fn into_c<C: DataType>(mut self, site: Site, graph: &Arc<Graph>) -> Tensor<C> {
        self.site = site;
        self.given
            .extend(C::IF_KNOWN.map(|dtype| ("c", Ok(Given::New(dtype)))));
        Tensor::new(
            graph,
            site,
            self.outputs(graph).map(|mut outputs| outputs.remove(0).1),
        )
    }

    fn outputs(&self, graph: &Arc<Graph>) -> Result<Named> {
        let unstored = self.bind(&|_| None)?;
        match unstored
            .into_function()
            .map_err(|error| self.site.locate(error))?
        {
            Some(function) => self.fuse(graph, function),
            None => self.run_at_once(graph),
        }
    }

    /// The snippet's own call, in which the tensor at each position of `given` has that `span`.
    fn bind<'b>(&'b self, span: &dyn Fn(usize) -> Option<Span<'b>>) -> Result<Call<'b>> {
        let mut call = self.snippet.call();
        for (position, (name, given)) in self.given.iter().enumerate() {
            call = match given.as_ref().map_err(Clone::clone)? {
                Given::Number(literal) => call.with(name, Binding::literal(*literal)),
                Given::New(dtype) => call.dtype(name, *dtype),
                Given::Tensor(tensor) => {
                    let shape = Shape {
                        extents: tensor.shape().into(),
                        order: self.snippet.order(),
                    };
                    let writable = self.is_written(name);
                    call.with(
                        name,
                        Binding::elements(span(position), tensor.dtype(), shape, writable),
                    )
                }
            };
        }
        Ok(self.shape.into_iter().fold(call, Call::shape))
    }

    fn is_written(&self, name: &str) -> bool {
        let mut operands = self.snippet.operands().iter();
        operands.any(|operand| operand.name == name && operand.role.is_written())
    }

    /// The tensors that were given, each with its position in `given`.
    fn tensors(&self) -> impl Iterator<Item = (usize, &Untyped)> {
        self.given
            .iter()
            .enumerate()
            .filter_map(|(position, (_, given))| match given {
                Ok(Given::Tensor(tensor)) => Some((position, tensor)),
                _ => None,
            })
    }

    /// The view in which the snippet's `idx` runs row by row. Doing it again undoes it.
    fn in_snippet_order(&self, tensor: &Untyped) -> Result<Untyped> {
        let axes = Extents::from_iter(0..tensor.rank());
        tensor.permuted(
            self.site,
            &layout::fastest_last(&axes, self.snippet.order()),
        )
    }

    fn fuse(&self, graph: &Arc<Graph>, function: ElementFunction) -> Result<Named> {
        let ElementFunction {
            extents,
            operands,
            outputs,
            identity,
            info,
            arguments,
            declare,
        } = function;
        let site = self.site;
        let name_of = |operand: usize| &self.snippet.operands()[operand].name;
        let positions = |shape: &[usize]| {
            Untyped::positions(graph, site, layout::count(shape))?.reshaped(site, shape)
        };

        let mut inputs = Vec::new();
        for passed in operands {
            inputs.push(match passed {
                Passed::Position => positions(&extents)?,
                Passed::Coordinate(axis) => {
                    let mut line = Extents::from_elem(1, extents.len());
                    line[axis] = extents[axis];
                    positions(&line)?
                }
                Passed::Element(operand) => {
                    let found = self
                        .tensors()
                        .find(|&(position, _)| self.given[position].0 == name_of(operand));
                    self.in_snippet_order(
                        found.expect("an element that is passed is a tensor's").1,
                    )?
                }
            });
        }

        let function = ForeignFunction(Arc::new(Foreign {
            identity,
            info,
            arguments,
            declare,
        }));
        let inputs: Vec<_> = inputs.iter().collect();
        let mut named = Named::new();
        for (output, dtype, first) in outputs {
            let tensor = Untyped::call(site, &function, &inputs, dtype, first, None)?;
            named.push((name_of(output).clone(), self.in_snippet_order(&tensor)?));
        }
        // An output that was given and is never touched stays as it is.
        for (position, tensor) in self.tensors() {
            let name = self.given[position].0;
            if self.is_written(name) && named.iter().all(|(other, _)| other != name) {
                named.push((name.into(), tensor.clone()));
            }
        }
        Ok(named)
    }

    fn run_at_once(&self, graph: &Arc<Graph>) -> Result<Named> {
        let stream = &graph.stream;
        let mut stored: Vec<Option<Untyped>> = vec![None; self.given.len()];
        for (position, tensor) in self.tensors() {
            stored[position] = Some(self.in_snippet_order(tensor)?);
        }
        graph.evaluate_own(self.site, &Vec::from_iter(stored.iter().flatten()))?;

        // A tensor is a value, so the snippet writes to a copy.
        let mut storages = Vec::new();
        for (tensor, (name, _)) in stored.iter().zip(&self.given) {
            storages.push(match tensor {
                Some(tensor) if self.is_written(name) => Some(tensor.storage()?.copy(stream)?),
                Some(tensor) => Some(tensor.storage()?.clone()),
                None => None,
            });
        }
        let span = |position: usize| storages[position].as_ref().map(|storage| storage.span());
        let new_outputs = self
            .bind(&span)?
            .run(stream)
            .map_err(|error| self.site.locate(error))?;

        let mut named = Named::new();
        for (name, array) in new_outputs.0 {
            let extents = layout::fastest_last(array.shape(), array.order());
            let dtype = array.dtype();
            let tensor =
                Untyped::from_bytes(graph, self.site, array.into_bytes(), dtype, &extents)?;
            named.push((name, self.in_snippet_order(&tensor)?));
        }
        for ((storage, original), &(name, _)) in storages.into_iter().zip(&stored).zip(&self.given)
        {
            if let Some((copy, original)) = storage.zip(original.as_ref())
                && self.is_written(name)
            {
                let tensor = graph.stored(self.site, copy, original.dtype(), original.shape())?;
                named.push((name.into(), self.in_snippet_order(&tensor)?));
            }
        }
        Ok(named)
    }
}

impl Given {
    /// A scalar has the type `dtype`.
    fn new(site: Site, input: Input<'_>, dtype: Option<DType>) -> Result<Self> {
        Ok(match input {
            Input::Tensor(tensor) => Self::Tensor(tensor.clone()),
            Input::Scalar(scalar) => {
                Self::Number(scalar.literal(site, dtype.expect("a scalar's type is known"))?)
            }
        })
    }
}

impl SnippetOutputs {
    /// The output `name`, which holds `T`. With [`Unknown`](super::Unknown) it may hold anything.
    #[track_caller]
    pub fn get<T: DataType>(&self, name: &str) -> Tensor<T> {
        let site = Site::here("get");
        Tensor::new(&self.graph, site, self.find(site, name, T::IF_KNOWN))
    }

    fn find(&self, site: Site, name: &str, wanted: Option<DType>) -> Result<Untyped> {
        let tensors = self.tensors.as_ref().map_err(Clone::clone)?;
        let Some((_, tensor)) = tensors.iter().find(|(own, _)| own == name) else {
            return Err(site.refuse(format_args!("the snippet has no output `{name}`")));
        };
        match wanted.filter(|&wanted| wanted != tensor.dtype()) {
            Some(wanted) => Err(site.refuse(format_args!(
                "`{name}` holds {}, not {wanted}",
                tensor.dtype()
            ))),
            None => Ok(tensor.clone()),
        }
    }
}

impl fmt::Debug for SnippetCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SnippetCall(`{}`)", self.snippet.name())
    }
}

impl fmt::Debug for SnippetOutputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self
            .tensors
            .as_ref()
            .map(|tensors| Vec::from_iter(tensors.iter().map(|(name, _)| name)));
        write!(f, "SnippetOutputs({names:?})")
    }
}
