//! What a launch passes to a kernel, and the check that it fits the parameters.

use smallvec::SmallVec;

use super::LaunchShape;
use crate::ir::{Constant, Coverage, Kernel, Layout, Param, Space, Variant};
use crate::runtime::command::{Operand, Operands};
use crate::runtime::memory::Orders;
use crate::runtime::{AsView, AsViewMut, BoundImage, Mode, Span, View, ViewMut};
use crate::{Element, Order};

/// One argument of a launch, made from a number, a texture, `&` of a buffer, array, view or image
/// to be read, or `&mut` of one to be written.
#[derive(Debug)]
pub struct Arg<'a>(Kind<'a>);

#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    Scalar(Constant),
    /// It has an `order` if it is an array that the other order would store differently.
    Buffer {
        span: Span<'a>,
        layout: Layout,
        mode: Mode,
        order: Option<Order>,
    },
    Image(BoundImage<'a>),
}

impl<'a> Arg<'a> {
    /// For any mode but `Read`, the caller has borrowed the span mutably. It starts and ends on
    /// elements.
    pub(crate) fn span(span: Span<'a>, layout: Layout, mode: Mode) -> Self {
        Self(Kind::Buffer {
            span,
            layout,
            mode,
            order: None,
        })
    }

    /// For any mode but `Read`, the caller has borrowed the elements mutably.
    fn elements<V: AsView>(elements: &'a V, mode: Mode) -> Self {
        let order = elements.significant_order();
        Self(Kind::Buffer {
            span: elements.view().span,
            layout: V::Item::LAYOUT,
            mode,
            order,
        })
    }

    /// All that a launch depends on of it, unless it is an image.
    #[inline(always)]
    pub(super) fn key(&self) -> Option<[u64; 4]> {
        match self.0 {
            Kind::Scalar(value) => Some([0, value.bits(), 0, value.scalar() as u64]),
            Kind::Buffer {
                span,
                layout,
                mode,
                order,
            } => {
                let order = order.map_or(2, |order| order as u64);
                let manner = u64::from(layout.width()) << 16
                    | (layout.scalar() as u64) << 8
                    | order << 4
                    | mode as u64;
                Some([span.serial(), span.offset as u64, span.bytes as u64, manner])
            }
            Kind::Image(_) => None,
        }
    }

    /// The scalar that it is, if it is one.
    pub(crate) fn constant(&self) -> Option<Constant> {
        match self.0 {
            Kind::Scalar(value) => Some(value),
            _ => None,
        }
    }

    /// Whether it is no buffer, or one that starts on a multiple of 16 bytes.
    pub(crate) fn is_aligned(&self) -> bool {
        !matches!(self.0, Kind::Buffer { span, .. } if !span.offset.is_multiple_of(16))
    }

    /// Whether it is an array that is stored by columns, and would be stored differently by rows.
    pub(crate) fn is_column_major(&self) -> bool {
        matches!(
            self.0,
            Kind::Buffer {
                order: Some(Order::ColumnMajor),
                ..
            }
        )
    }

    /// Whether it is a buffer that a graph may hold, and so write without a borrow.
    pub(crate) fn is_in_a_graph(&self) -> bool {
        matches!(self.0, Kind::Buffer { span, .. } if span.owners() > 1)
    }

    /// The same again. If it can be written, the two must not go to one launch, nor the copy
    /// outlive a borrow of this.
    pub(crate) fn again(&self) -> Self {
        Self(self.0)
    }

    /// Spares a writable buffer its clearing if it has at most `len` elements.
    ///
    /// # Safety
    /// The launch writes each of its first `len` elements before it reads that one.
    pub(crate) unsafe fn overwrite(&mut self, len: usize) {
        self.promote(len, Mode::Overwrite);
    }

    /// Rids a writable buffer of its taint if it has at most `len` elements, all of which the
    /// caller is about to write.
    pub(crate) fn rewrite(&mut self, len: usize) {
        self.promote(len, Mode::Rewrite);
    }

    fn promote(&mut self, len: usize, to: Mode) {
        let fits = self.0.len() <= len;
        if let Kind::Buffer {
            mode: mode @ Mode::Write,
            ..
        } = &mut self.0
            && fits
        {
            *mode = to;
        }
    }

    /// Spares a writable buffer its clearing.
    ///
    /// # Safety
    /// Nothing reads an element of it before a kernel has written that element.
    pub(crate) unsafe fn make_scratch(&mut self) {
        self.promote(usize::MAX, Mode::Scratch);
    }

    pub(crate) fn image(image: BoundImage<'a>) -> Self {
        Self(Kind::Image(image))
    }
}

impl From<Constant> for Arg<'_> {
    fn from(constant: Constant) -> Self {
        Self(Kind::Scalar(constant))
    }
}

macro_rules! scalar_args {
    ($($rust:ty)*) => {$(
        impl From<$rust> for Arg<'_> {
            fn from(value: $rust) -> Self {
                Constant::from(value).into()
            }
        }
    )*};
}
scalar_args!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

impl<'a, T: Element> From<View<'a, T>> for Arg<'a> {
    fn from(view: View<'a, T>) -> Self {
        Self::span(view.span, T::LAYOUT, Mode::Read)
    }
}

impl<'a, T: Element> From<ViewMut<'a, T>> for Arg<'a> {
    fn from(view: ViewMut<'a, T>) -> Self {
        Self::span(view.0.span, T::LAYOUT, Mode::Write)
    }
}

impl<'a, V: AsView> From<&'a V> for Arg<'a> {
    fn from(elements: &'a V) -> Self {
        Self::elements(elements, Mode::Read)
    }
}

impl<'a, V: AsViewMut> From<&'a mut V> for Arg<'a> {
    fn from(elements: &'a mut V) -> Self {
        Self::elements(&*elements, Mode::Write)
    }
}

/// All the arguments of a launch: a tuple of up to sixteen things that make an [`Arg`], or a `Vec`
/// of them.
pub trait Arguments<'a>: sealed::Sealed {
    #[doc(hidden)]
    fn into_args(self) -> impl AsRef<[Arg<'a>]>;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Vec<Arg<'_>> {}

impl<'a> Arguments<'a> for Vec<Arg<'a>> {
    fn into_args(self) -> impl AsRef<[Arg<'a>]> {
        self
    }
}

macro_rules! tuple_arguments {
    () => {
        impl sealed::Sealed for () {}
        impl<'a> Arguments<'a> for () {
            fn into_args(self) -> impl AsRef<[Arg<'a>]> {
                []
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> sealed::Sealed for ($first, $($rest),*) {}
        impl<'a, $first: Into<Arg<'a>>, $($rest: Into<Arg<'a>>),*> Arguments<'a> for ($first, $($rest),*) {
            #[allow(non_snake_case, reason = "the types' names serve as the values'")]
            fn into_args(self) -> impl AsRef<[Arg<'a>]> {
                let ($first, $($rest),*) = self;
                [$first.into(), $($rest.into()),*]
            }
        }
        tuple_arguments!($($rest)*);
    };
}
tuple_arguments!(A B C D E F G H I J K L M N O P);

/// Arguments that fit a kernel.
#[derive(Default)]
pub(super) struct Bound<'a> {
    pub operands: Operands,
    /// The positions of those that the kernel must not read.
    pub write_only: Vec<usize>,
    pub uses: SmallVec<[(Span<'a>, Mode); 8]>,
}

impl<'a> Bound<'a> {
    /// Takes `args`, and returns the variant that they need or why they do not fit.
    #[inline(always)]
    pub(super) fn bind(&mut self, kernel: &Kernel, args: &[Arg<'a>]) -> Result<Variant, String> {
        if args.len() != kernel.params.len() {
            return Err(format!(
                "it takes {} arguments, and was given {}",
                kernel.params.len(),
                args.len()
            ));
        }
        let mut variant = Variant::COMMON;
        let mut orders = Orders::default();
        for (position, (&param, Arg(arg))) in kernel.params.iter().zip(args).enumerate() {
            match (param, arg) {
                (Param::Scalar(param), &Kind::Scalar(value))
                    if kernel.scalars[param].scalar == value.scalar() =>
                {
                    let info = &kernel.scalars[param];
                    if let Some(((low, high), int)) = info.range.zip(value.to_int())
                        && !(low..=high).contains(&int)
                    {
                        return Err(format!(
                            "`{}` must be in {low}..={high}, and is {int}",
                            info.name
                        ));
                    }
                    self.operands.push(Operand::Scalar(value.bits()));
                }
                (
                    Param::Buffer(array),
                    &Kind::Buffer {
                        span,
                        layout,
                        mode,
                        order,
                    },
                ) if kernel.arrays[array].layout == layout => {
                    let info = &kernel.arrays[array];
                    let Space::Buffer {
                        writable,
                        same_length,
                    } = info.space
                    else {
                        unreachable!("it is a parameter")
                    };
                    if writable && mode == Mode::Read {
                        return Err(format!(
                            "it writes `{}`, so pass that with `&mut`",
                            info.name
                        ));
                    }
                    if !span.kind().suits_kernels() {
                        let name = &info.name;
                        let kind = span.kind();
                        return Err(format!(
                            "`{name}` is {kind} memory, which is for copies; use mapped memory"
                        ));
                    }
                    if let Some(owner) = same_length {
                        let owned = kernel
                            .params
                            .iter()
                            .position(|&param| param == Param::Buffer(owner));
                        let own = arg.len();
                        let other = owned.map_or(0, |position| args[position].0.len());
                        if own != other {
                            let name = &info.name;
                            let owner = &kernel.arrays[owner].name;
                            return Err(format!(
                                "`{name}` has {own} elements, and must have the {other} of `{owner}`"
                            ));
                        }
                    }
                    orders.add(order);
                    variant.narrow &=
                        span.bytes as u64 <= Variant::NARROW_SCALARS * layout.scalar.size() as u64;
                    variant.misaligned |= u64::from(span.offset % 16 != 0) << (position % 64);
                    if span.is_write_only() {
                        self.write_only.push(position);
                    }
                    self.operands.push(Operand::Buffer(self.uses.len()));
                    self.uses
                        .push((span, if writable { mode } else { Mode::Read }));
                }
                (Param::Image(param), &Kind::Image(image))
                    if kernel.images[param].ty == image.ty =>
                {
                    self.operands
                        .push(Operand::Image(self.uses.len(), image.sampler));
                    self.uses.push(
                        image.use_as(&kernel.images[param].name, kernel.images[param].usage)?,
                    );
                }
                _ => return Err(mismatch(kernel, param, arg)),
            }
        }
        orders.require_one()?;
        Ok(variant)
    }

    /// Notes that the launch writes all of a buffer, if `coverage` shows that for these `args`,
    /// which it has taken.
    pub(super) fn cover(&mut self, coverage: &Coverage, args: &[Arg<'a>], shape: &LaunchShape) {
        let len = args[coverage.buffer].0.len() as u64;
        let lanes = u64::from(shape.grid[0]) * u64::from(shape.group[0]);
        let bound = |&position: &usize| match args[position].0 {
            // A negative number has its top bit set, and so is too great.
            Kind::Scalar(value) => value.bits(),
            ref buffer => buffer.len() as u64,
        };
        let mut bounds = coverage.bounds.iter().map(bound).chain([len]);
        if len <= lanes
            && bounds.all(|bound| (len..=Coverage::MAX_BOUND).contains(&bound))
            && let Operand::Buffer(position) = self.operands[coverage.buffer]
            && let mode @ Mode::Write = &mut self.uses[position].1
        {
            *mode = Mode::Rewrite;
        }
    }
}

impl Kind<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Scalar(_) | Self::Image(_) => 1,
            Self::Buffer { span, layout, .. } => span.bytes / layout.size(),
        }
    }
}

#[cold]
fn mismatch(kernel: &Kernel, param: Param, arg: &Kind<'_>) -> String {
    let (name, wanted) = match param {
        Param::Scalar(param) => (
            &kernel.scalars[param].name,
            kernel.scalars[param].scalar.to_string(),
        ),
        Param::Buffer(array) => (
            &kernel.arrays[array].name,
            format!("a buffer of {}", kernel.arrays[array].layout),
        ),
        Param::Image(image) => (
            &kernel.images[image].name,
            format!("a {} image", kernel.images[image].ty),
        ),
    };
    let given = match arg {
        Kind::Scalar(value) => value.scalar().to_string(),
        Kind::Image(image) => format!("a {} image", image.ty),
        Kind::Buffer { layout, .. } => format!("a buffer of {layout}"),
    };
    format!("`{name}` must be {wanted}, and is {given}")
}
