//! Where a kernel's arrays and arguments are, for both the interpreter and native code.

use super::launch::OwnedLaunch;
use super::memory::Allocation;
use crate::ir::{
    Arena, Array, Expr, Extent, Image, ImageFact, KernelData, Param, Site, SiteKind, Space, Stmt,
};

pub(super) struct Layout {
    pub places: Arena<Array, Place>,
    pub has_shared: bool,
    /// Those of the fixed arrays. The dynamic one follows.
    pub shared_bytes: usize,
    /// For each lane.
    pub private_bytes: usize,
    /// What the constant arrays hold.
    pub constants: Allocation,
}

/// Where an array is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Buffer {
        argument: usize,
        writable: bool,
    },
    /// The dynamic array has `usize::MAX` bytes: it ends where the group's memory does.
    Shared {
        offset: usize,
        bytes: usize,
    },
    Constant {
        offset: usize,
        bytes: usize,
    },
    /// In bytes for each lane. The lanes' copies of a scalar lie side by side.
    Private {
        offset: usize,
        bytes: usize,
    },
}

impl Layout {
    pub(super) fn new(kernel: &KernelData) -> Self {
        let mut places = Arena::<Array, Place>::default();
        let mut constants = Vec::new();
        let mut shared_bytes = 0;
        let mut private_bytes = 0;
        for (array, info) in kernel.arrays.iter() {
            let reserve = |used: &mut usize, len: u32| {
                let offset = *used;
                let bytes = len as usize * info.layout.size();
                *used += bytes.next_multiple_of(size_of::<u64>());
                (offset, bytes)
            };
            places.push(match info.space {
                Space::Buffer { writable, .. } => Place::Buffer {
                    argument: argument(kernel, Param::Buffer(array)),
                    writable,
                },
                Space::Shared { .. } if info.view_of.is_some() => {
                    places[info.view_of.unwrap_or(array)]
                }
                Space::Dynamic => Place::Shared {
                    offset: shared_bytes,
                    bytes: usize::MAX,
                },
                Space::Constant { .. } => {
                    let offset = constants.len().next_multiple_of(size_of::<u64>());
                    constants.resize(offset, 0);
                    for constant in info.table.iter().flat_map(|table| &table.scalars) {
                        constants
                            .extend(&constant.bits().to_le_bytes()[..constant.scalar().size()]);
                    }
                    Place::Constant {
                        offset,
                        bytes: constants.len() - offset,
                    }
                }
                Space::Shared { len } => {
                    let (offset, bytes) = reserve(&mut shared_bytes, len);
                    Place::Shared { offset, bytes }
                }
                Space::Private { len } => {
                    let (offset, bytes) = reserve(&mut private_bytes, len);
                    Place::Private { offset, bytes }
                }
            });
        }

        if let Some(array) = kernel.dynamic_array() {
            places[array] = Place::Shared {
                offset: shared_bytes,
                bytes: usize::MAX,
            };
        }
        Self {
            places,
            has_shared: kernel.arrays.iter().any(|(_, info)| info.space.is_shared()),
            shared_bytes,
            private_bytes,
            constants: Allocation::holding(&constants),
        }
    }
}

/// The position of `param` among a launch's arguments.
pub(super) fn argument(kernel: &KernelData, param: Param) -> usize {
    kernel
        .params
        .iter()
        .position(|&other| other == param)
        .expect("a kernel lists each of its parameters")
}

/// A value that is the same throughout a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Uniform {
    Bits(u64),
    Argument(usize),
    Length {
        argument: usize,
        element_bytes: usize,
    },
    SharedLength {
        element_bytes: usize,
    },
    Image {
        argument: usize,
        fact: ImageFact,
    },
}

impl Uniform {
    pub(super) fn evaluate(self, launch: &OwnedLaunch) -> u64 {
        match self {
            Self::Bits(bits) => bits,
            Self::Argument(argument) => launch.scalar(argument),
            Self::Image { argument, fact } => {
                let image = launch.image(argument);
                image.shape.fact(fact, image.sampler).into()
            }
            Self::SharedLength { element_bytes } => (launch.dynamic_bytes / element_bytes) as u64,
            Self::Length {
                argument,
                element_bytes,
            } => (launch.buffer(argument).bytes() / element_bytes) as u64,
        }
    }
}

/// For an expression that is a constant, a parameter, a length or a fact of an image.
pub(super) fn uniform(kernel: &KernelData, expr: &Expr) -> Uniform {
    match *expr {
        Expr::Const(constant) => Uniform::Bits(constant.bits()),
        Expr::Param(param) => extent(kernel, Extent::Param(param)),
        Expr::Length(array) => extent(kernel, Extent::Length(array)),
        Expr::Image(image, fact) => image_fact(kernel, image, fact),
        _ => unreachable!("{expr:?} has operands"),
    }
}

/// The length that a fault at `site` names.
pub(super) fn reported_length(kernel: &KernelData, site: Site) -> Uniform {
    match kernel.sites[site].kind {
        SiteKind::Index { length, .. } => extent(kernel, length),
        SiteKind::DivisionByZero
        | SiteKind::Overflow(_)
        | SiteKind::Assertion(_)
        | SiteKind::Matrix(_)
        | SiteKind::Slice { .. } => Uniform::Bits(0),
    }
}

fn extent(kernel: &KernelData, extent: Extent) -> Uniform {
    match extent {
        Extent::Fixed(length) => Uniform::Bits(length),
        Extent::Param(param) => Uniform::Argument(argument(kernel, Param::Scalar(param))),
        Extent::Image(image, axis) => image_fact(kernel, image, ImageFact::Extent(axis)),
        Extent::Length(array) => {
            let element_bytes = kernel.arrays[array].layout.size();
            match kernel.arrays[array].space {
                Space::Dynamic => Uniform::SharedLength { element_bytes },
                _ => Uniform::Length {
                    argument: argument(kernel, Param::Buffer(array)),
                    element_bytes,
                },
            }
        }
    }
}

fn image_fact(kernel: &KernelData, image: Image, fact: ImageFact) -> Uniform {
    Uniform::Image {
        argument: argument(kernel, Param::Image(image)),
        fact,
    }
}

/// Whether this is a loop that only another lane's doing may end.
pub(super) fn may_wait(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Loop { body, .. } if Stmt::walk(body).any(synchronises))
}

pub(super) fn synchronises(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Atomic { .. } | Stmt::Fence(_) | Stmt::Sleep(_))
}
