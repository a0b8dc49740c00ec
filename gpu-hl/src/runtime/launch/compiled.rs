//! One variant of a kernel, as a device runs it.

use std::sync::Arc;

use super::config::GroupRules;
use super::fit::Answers;
use crate::backend::{self, RawFault};
use crate::ir::{
    self, Coverage, Kernel, KernelData, Lowered, Param, Scalar, SiteInfo, SiteKind, Stmt, Variant,
};
use crate::runtime::Device;
use crate::runtime::order::Unread;
use crate::{Fault, FaultKind, Result};

#[derive(Debug)]
pub(in crate::runtime) struct Compiled {
    pub raw: Box<dyn backend::Program>,
    /// Its buffers and images that it never reads, whose taint therefore reaches nothing that it
    /// writes.
    pub unread: Unread,
    /// For each parameter, its name if it is a buffer that the kernel may read.
    pub(super) reads: Vec<Option<String>>,
    /// The buffers that a large enough launch writes all of, which rids them of their taint.
    pub(super) coverage: Vec<Coverage>,
    pub(super) groups: GroupRules,
    pub(super) answers: Answers,
    /// The bytes of its arrays, for each group and for each lane.
    pub(super) shared_bytes: u32,
    pub(super) private_bytes: u64,
    pub name: String,
    sites: Vec<SiteInfo>,
    /// Whether the device looks for races in it.
    watched: bool,
    /// Lets its native module, if it has one, tell that it is in use.
    _module: Option<Arc<()>>,
}

impl Compiled {
    pub(super) fn new(device: &Device, kernel: &Kernel, variant: Variant) -> Result<Self> {
        ir::with_deep_stack(|| Self::compile(device, kernel, variant))
    }

    fn compile(device: &Device, unlowered: &Kernel, variant: Variant) -> Result<Self> {
        let target = device.target();
        let backend = &device.0.raw;

        // Give the kernel its checks.
        let lower = if backend.finds_races() {
            Lowered::watched
        } else if backend.checks_everything() {
            Lowered::distrusting
        } else {
            Lowered::new
        };
        let lowered = lower(unlowered, target, variant);
        let kernel = &lowered.kernel;
        let watched = !kernel.watched.is_empty();
        // A load that is kept only to be watched must not make a write-only buffer unfit.
        let reads = if watched {
            reads(&Lowered::distrusting(unlowered, target, variant).kernel)
        } else {
            reads(kernel)
        };

        // Refuse what the device cannot run, and compile the rest.
        if let Some(missing) = missing_capability(&lowered) {
            let name = &kernel.name;
            return Err(device.unsupported(format!("{missing}, which the kernel `{name}` needs")));
        }
        device.check_images(kernel)?;
        if kernel
            .statements()
            .any(|stmt| matches!(stmt, Stmt::Print(..)))
        {
            backend::stdout::expect_prints();
        }
        backend.compile_as_emulated(&|emulated| Lowered::new(unlowered, emulated, variant))?;
        let raw = backend.compile(&lowered)?;

        Ok(Self {
            groups: group_rules(&lowered, &*raw),
            raw,
            unread: unread(kernel, &reads),
            reads,
            coverage: Coverage::of(unlowered),
            answers: Answers::default(),
            shared_bytes: kernel.shared_bytes() as u32,
            private_bytes: kernel.private_bytes(),
            name: kernel.name.clone(),
            sites: kernel.sites.iter().map(|(_, site)| site.clone()).collect(),
            watched,
            _module: None,
        })
    }

    /// A native kernel, which has no checks and of which only the driver knows more.
    pub(in crate::runtime) fn native(
        name: &str,
        raw: Box<dyn backend::Program>,
        groups: GroupRules,
        module: Arc<()>,
    ) -> Self {
        Self {
            raw,
            unread: Unread::default(),
            reads: Vec::new(),
            coverage: Vec::new(),
            groups,
            answers: Answers::default(),
            shared_bytes: 0,
            private_bytes: 0,
            name: name.into(),
            sites: Vec::new(),
            watched: false,
            _module: Some(module),
        }
    }

    pub(in crate::runtime) fn has_checks(&self) -> bool {
        !self.sites.is_empty() || self.watched
    }

    /// What a fault that this kernel recorded means.
    pub(in crate::runtime) fn explain(&self, raw: RawFault) -> Option<Fault> {
        let site = self.sites.get(raw.site as usize)?;
        let index_as = |signed: bool| {
            if signed {
                i128::from(raw.index as i64)
            } else {
                i128::from(raw.index)
            }
        };
        let kind = match site.kind {
            SiteKind::Overflow(scalar) => FaultKind::overflow(scalar.to_string()),
            SiteKind::DivisionByZero => FaultKind::DivisionByZero,
            SiteKind::Slice { ref array, signed } => {
                let index = index_as(signed);
                FaultKind::out_of_slice(array.to_string(), index)
            }
            SiteKind::Assertion(ref message) => FaultKind::assertion(message.to_string()),
            SiteKind::Matrix(ref defect) => FaultKind::matrix(raw.index, defect.to_string()),
            SiteKind::Index {
                ref array,
                signed,
                stride,
                width,
                ..
            } => {
                let index = index_as(signed);
                // Rows of whole elements are told as elements; anything else in the kernel's own
                // steps.
                let (index, length) = match stride.is_multiple_of(width) {
                    true => (index * i128::from(stride / width), raw.length),
                    false => (
                        index,
                        raw.length.saturating_mul(width.into()) / u64::from(stride),
                    ),
                };
                FaultKind::out_of_range(array.to_string(), index, length)
            }
        };
        let (file, line) = ir::Line::parts(site.line.as_ref());
        Some(Fault::new(self.name.clone(), file, line, kind))
    }
}

/// The sizes of group that a kernel can be launched with, once it is compiled to `program`.
fn group_rules(
    Lowered { kernel, target, .. }: &Lowered,
    program: &dyn backend::Program,
) -> GroupRules {
    // The private arrays of all the lanes in a group must fit too.
    let lanes_that_fit = target.max_group_private_bytes / kernel.private_bytes().max(1);
    let most = program
        .max_group_size()
        .min(target.max_group_size)
        .min(lanes_that_fit.try_into().unwrap_or(u32::MAX));
    let step = if kernel.uses_subgroups() {
        target.subgroup_width
    } else {
        1
    };
    let spare_shared_bytes = target.max_shared_bytes - kernel.shared_bytes() as u32;
    let shared_room = match kernel.dynamic_array() {
        Some(_) => spare_shared_bytes / 16 * 16,
        None => 0,
    };
    GroupRules {
        fixed: kernel.group_size,
        most,
        step,
        shared_room,
    }
}

/// For each parameter, its name if it is a buffer that the kernel may read.
fn reads(kernel: &KernelData) -> Vec<Option<String>> {
    let read = |stmt: &Stmt| match stmt {
        Stmt::Store(..)
        | Stmt::Atomic {
            op: ir::AtomicOp::Store,
            ..
        } => None,
        Stmt::Assembly(assembly) => assembly.array,
        _ => stmt.access().map(|(access, _)| access.array),
    };
    let read: rustc_hash::FxHashSet<_> = Stmt::walk(&kernel.body).filter_map(read).collect();
    let name = |param: &Param| match *param {
        Param::Buffer(array) if read.contains(&array) => Some(kernel.arrays[array].name.clone()),
        _ => None,
    };
    kernel.params.iter().map(name).collect()
}

/// `reads` is what [`reads`] gave. A launch has a use for each parameter that is no scalar.
fn unread(kernel: &KernelData, reads: &[Option<String>]) -> Unread {
    let uses = kernel
        .params
        .iter()
        .zip(reads)
        .filter_map(|(param, read)| match *param {
            Param::Scalar(_) => None,
            Param::Buffer(_) => Some(read.is_none()),
            Param::Image(image) => Some(kernel.images[image].usage == ir::ImageUse::Store),
        });
    Unread(
        uses.zip(0..64)
            .map(|(is_unread, position)| u64::from(is_unread) << position)
            .sum(),
    )
}

/// Something that the kernel needs and its target lacks.
fn missing_capability(Lowered { kernel, target, .. }: &Lowered) -> Option<String> {
    let statements = || kernel.statements();
    let is_f64 = |&value: &ir::Value| kernel.scalar(value) == Scalar::F64;
    let is_wide_atomic = |stmt: &Stmt| match *stmt {
        Stmt::Atomic { result, .. } => kernel.scalar(result).size() == 8,
        _ => false,
    };
    let is_foreign = |assembly: &ir::Assembly| {
        !target.matrix_units || assembly.is_for_hopper && !target.has_warpgroups()
    };
    let group = kernel.group_size.unwrap_or([1; 3]);
    let too_long = group
        .iter()
        .zip(target.max_group_extent)
        .any(|(&extent, most)| extent > most);
    // OpenCL has no empty array.
    let shared_bytes = kernel
        .shared_bytes()
        .saturating_add(kernel.dynamic_array().map_or(0, |_| 16));
    if let Some(width) = kernel
        .subgroup_width
        .filter(|&width| width != target.subgroup_width)
    {
        Some(format!(
            "subgroups of {width} lanes (it has {})",
            target.subgroup_width
        ))
    } else if !target.f64 && statements().any(|stmt| stmt.results().iter().any(is_f64)) {
        Some("f64 (in C, a literal such as 2.0 is a double; 2.0f is not)".into())
    } else if kernel.assembly().any(is_foreign) {
        Some("the matrix units of the target that it was built for".into())
    } else if !target.atomics_64 && statements().any(is_wide_atomic) {
        Some("64-bit atomics".into())
    } else if !target.device_fences && kernel.orders_groups() {
        Some(
            "order between groups (a fence of `Scope::Device`, or acquire or release in a buffer)"
                .into(),
        )
    } else if shared_bytes > target.max_shared_bytes.into() {
        Some(format!(
            "{shared_bytes} bytes of shared arrays (it has {})",
            target.max_shared_bytes
        ))
    } else if too_long || group.iter().product::<u32>() > target.max_group_size {
        Some(format!(
            "groups of {group:?} (it has {} lanes, within {:?})",
            target.max_group_size, target.max_group_extent
        ))
    } else {
        None
    }
}
