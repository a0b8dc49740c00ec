//! A kernel's parameters: how they are printed, and what a launch passes for each.

use super::code::{stored, type_name};
use super::storage::DYNAMIC_SHARED;
use super::{Dialect, Printer};
use crate::ir::{Array, ImageFact, Param, Scalar, Space};

/// One parameter of the printed function. `argument` is a position in the launch's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// In CUDA, the address of a buffer's first element. In OpenCL, the memory object that holds
    /// it.
    Buffer { argument: usize },
    /// OpenCL only: the bytes of that memory object before the first element, as a `u64`.
    Offset { argument: usize },
    /// A buffer's size divided by `element_bytes`, as an unsigned integer of `bytes`. Absent if
    /// nothing needs it.
    Length {
        argument: usize,
        element_bytes: usize,
        bytes: usize,
    },
    /// OpenCL only: local memory for the dynamic shared array, of at least the launch's bytes.
    Shared,
    /// The launch's dynamic shared memory divided by `element_bytes`, otherwise as `Length`.
    SharedLength { element_bytes: usize, bytes: usize },
    /// The low `bytes` of a scalar.
    Scalar { argument: usize, bytes: usize },
    /// In CUDA, an image's surface object. In OpenCL, its memory object.
    Image { argument: usize },
    /// In CUDA, a texture's texture object. In OpenCL, its sampler.
    Sampler { argument: usize },
    /// Absent if nothing needs it.
    ImageFact { argument: usize, fact: ImageFact },
    /// Where faults go: see [`Report`](crate::codegen::Report). Absent, as is the tag, if the
    /// kernel has no checks.
    Record,
    /// The launch's [`Tag`](crate::codegen::Tag), as a `u32`.
    Tag,
}

impl Printer<'_> {
    pub(super) fn length_type(&self) -> Scalar {
        if self.lowered.variant.narrow {
            Scalar::U32
        } else {
            Scalar::U64
        }
    }

    /// Returns the function's heading and its slots, and prints what turns the parameters into
    /// arrays.
    pub(super) fn signature(&mut self, entry: &str) -> (String, Vec<Slot>) {
        let mut params = Vec::new();
        for (argument, &param) in self.kernel.params.iter().enumerate() {
            match param {
                Param::Buffer(array) => self.buffer_params(array, argument, &mut params),
                Param::Image(image) => self.image_params(image, argument, &mut params),
                Param::Scalar(param) => {
                    let scalar = stored(self.kernel.scalars[param].scalar);
                    let slot = Slot::Scalar {
                        argument,
                        bytes: scalar.size(),
                    };
                    params.push((
                        format!("{} {}", type_name(scalar), self.scalars[param]),
                        slot,
                    ));
                }
            }
        }
        if let Some(array) = self.kernel.dynamic_array() {
            if self.dialect != Dialect::Cuda {
                // The driver aligns it to its type.
                params.push((format!("__local uint4* {DYNAMIC_SHARED}"), Slot::Shared));
            }
            self.length_param(
                array,
                |element_bytes, bytes| Slot::SharedLength {
                    element_bytes,
                    bytes,
                },
                &mut params,
            );
        }
        if self.lowered.has_checks() {
            params.push((
                format!("{}u32* fault_record", self.dialect.pick("", "__global ")),
                Slot::Record,
            ));
            params.push(("u32 fault_tag".into(), Slot::Tag));
        }
        let bounds = self
            .kernel
            .group_size
            .map_or(String::new(), |[x, y, z]| match self.dialect {
                Dialect::Cuda => {
                    let groups = self
                        .kernel
                        .groups_per_unit
                        .map(|groups| format!(", {groups}"))
                        .unwrap_or_default();
                    format!("__launch_bounds__({}{groups}) ", x * y * z)
                }
                Dialect::OpenCl { .. } => {
                    format!("__attribute__((reqd_work_group_size({x}, {y}, {z}))) ")
                }
            });
        let bounds = if self.in_rows {
            self.row_attributes()
        } else {
            bounds
        };
        let start = self.dialect.pick(
            format!("extern \"C\" __global__ void {bounds}"),
            format!("__kernel {bounds}void "),
        );
        let (texts, slots): (Vec<_>, _) = params
            .into_iter()
            .map(|(text, slot)| (format!("\n    {text}"), slot))
            .unzip();
        (format!("{start}{entry}({}\n)", texts.join(",")), slots)
    }

    fn buffer_params(&mut self, array: Array, argument: usize, params: &mut Vec<(String, Slot)>) {
        let info = &self.kernel.arrays[array];
        let usage = self.plan.arrays[array];
        let name = self.arrays[array].clone();
        // `restrict` lets a compiler keep an element in a register across a barrier, which other
        // lanes' writes forbid.
        let others_write =
            matches!(info.space, Space::Buffer { writable: true, .. }) && self.plan.synchronises;
        let restrict = if others_write || usage.atomic {
            ""
        } else {
            self.dialect.pick("__restrict__ ", "restrict ")
        };
        let qualifiers = self.qualifiers(array);
        let pointer = format!("{qualifiers}{}*", type_name(stored(info.layout.scalar)));
        if self.dialect == Dialect::Cuda {
            params.push((
                format!("{pointer} {restrict}{name}"),
                Slot::Buffer { argument },
            ));
        } else {
            let [memory, offset] =
                ["memory", "offset"].map(|part| self.names.user(&format!("{name}_{part}")));
            params.push((
                format!("{qualifiers}u8* {restrict}{memory}"),
                Slot::Buffer { argument },
            ));
            params.push((format!("u64 {offset}"), Slot::Offset { argument }));
            self.line(format!(
                "{pointer} {name} = ({pointer})({memory} + {offset});"
            ));
            self.any_offset.get_or_insert(offset);
        }
        self.length_param(
            array,
            |element_bytes, bytes| Slot::Length {
                argument,
                element_bytes,
                bytes,
            },
            params,
        );
    }

    /// `slot` is given the sizes of an element and of the length.
    fn length_param(
        &mut self,
        array: Array,
        slot: impl Fn(usize, usize) -> Slot,
        params: &mut Vec<(String, Slot)>,
    ) {
        if self.plan.arrays[array].length {
            let scalar = self.length_type();
            let length = self.names.user(&format!("{}_len", self.arrays[array]));
            let slot = slot(self.kernel.arrays[array].layout.size(), scalar.size());
            params.push((format!("{} {length}", type_name(scalar)), slot));
            self.lengths[array] = length;
        }
    }
}
