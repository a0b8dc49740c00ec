//! Declares shared, private and constant arrays.

use super::code::{Code, stored, type_name};
use super::{Dialect, Printer};
use crate::ir::{Array, Constant, Space};

/// CUDA refuses more shared memory than this in arrays of a fixed size.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
const CONSTANTS_IN_A_LINE: usize = 8;

/// The memory that a launch provides: in CUDA, a variable, and in OpenCL, a parameter.
pub(super) const DYNAMIC_SHARED: &str = "hl_shared";

impl Printer<'_> {
    /// Declares the shared arrays, and returns the bytes that a launch must provide for the fixed
    /// ones.
    pub(super) fn declare_shared(&mut self) -> u32 {
        let kernel = self.kernel;
        let dynamic = self.kernel.dynamic_array();
        let large = kernel.shared_bytes() > MAX_STATIC_SHARED_BYTES;
        let all_dynamic = self.dialect == Dialect::Cuda && (large || dynamic.is_some());
        if all_dynamic {
            self.line(format!(
                "extern __shared__ __attribute__((aligned(16))) u8 {DYNAMIC_SHARED}[];"
            ));
        }
        let mut is_viewed = kernel.arrays.map(|_| false);
        kernel
            .arrays
            .iter()
            .filter_map(|(_, info)| info.view_of)
            .for_each(|owner| is_viewed[owner] = true);
        let mut bytes = 0u64;
        for (array, info) in kernel.arrays.iter() {
            let Space::Shared { len } = info.space else {
                continue;
            };
            // C lets a compiler assume that accesses of different types touch different bytes.
            let ty = match is_viewed[info.view_of.unwrap_or(array)] {
                true => self.aliasing_type(info.layout.scalar, 1),
                false => type_name(info.layout.scalar).into(),
            };
            if let Some(owner) = info.view_of {
                self.point(array, &ty, &self.arrays[owner].clone());
            } else if all_dynamic {
                self.point(array, &ty, &format!("({DYNAMIC_SHARED} + {bytes})"));
                bytes = bytes.saturating_add(info.fixed_bytes().next_multiple_of(16));
            } else {
                let space = self.dialect.pick("__shared__", "__local");
                let name = &self.arrays[array];
                let scalars = u64::from(len) * u64::from(info.layout.width);
                // An atomic of 16 bits touches the whole word.
                let has_halves = info.layout.scalar.size() == 2 && self.plan.arrays[array].atomic;
                let scalars = if has_halves {
                    scalars.next_multiple_of(2)
                } else {
                    scalars
                };
                self.line(format!(
                    "{space} __attribute__((aligned(16))) {ty} {name}[{scalars}];"
                ));
            }
        }
        if let Some(array) = dynamic {
            let start = if bytes == 0 {
                DYNAMIC_SHARED.into()
            } else {
                format!("({DYNAMIC_SHARED} + {bytes})")
            };
            self.point(array, type_name(kernel.arrays[array].layout.scalar), &start);
        }
        bytes.try_into().unwrap_or(u32::MAX)
    }

    fn point(&mut self, array: Array, ty: &str, start: &str) {
        let pointer = format!("{}{ty}*", self.qualifiers(array));
        self.line(format!(
            "{pointer} {} = ({pointer}){start};",
            self.arrays[array]
        ));
    }

    pub(super) fn declare_private(&mut self, array: Array) {
        let info = &self.kernel.arrays[array];
        let name = &self.arrays[array];
        let scalars = info.fixed_len().unwrap_or(0) * info.layout.width;
        if scalars == 0 {
            return;
        }
        let declaration = format!(
            "{} {name}[{scalars}] = {{0}};",
            type_name(stored(info.layout.scalar))
        );
        if let Some(hoisted) = &mut self.hoisted {
            hoisted.push(declaration);
            self.line(format!(
                "for (int hl_i = 0; hl_i < {scalars}; hl_i++) {name}[hl_i] = 0;"
            ));
        } else {
            self.line(declaration);
        }
    }

    /// Declares the constant arrays that are read.
    pub(super) fn declare_constants(&mut self) {
        for (array, info) in self.kernel.arrays.iter() {
            let usage = self.plan.arrays[array];
            let Some(table) = info.table.as_ref().filter(|_| usage.accessed) else {
                continue;
            };
            let literal = |scalar, constant: &Constant| {
                self.dialect
                    .literal(Constant::from_bits(scalar, constant.bits()))
            };
            // An initialiser cannot call the function that makes a NaN or a subnormal from its
            // bits.
            let scalar = info.layout.scalar;
            let as_bits = scalar.is_float()
                && table
                    .scalars
                    .iter()
                    .any(|x| literal(scalar, x).to_string().ends_with(')'));
            let scalar = if as_bits { scalar.unsigned() } else { scalar };
            let lines = table.scalars.chunks(CONSTANTS_IN_A_LINE).map(|line| {
                format!(
                    "    {},\n",
                    Code::list(line.iter().map(|constant| literal(scalar, constant)))
                )
            });
            // NVIDIA's constant cache serves the lanes of a subgroup one address at a time.
            let cuda = if usage.scattered {
                "static __device__ const"
            } else {
                "static __constant__ const"
            };
            let space = self.dialect.pick(cuda, "__constant");
            let ty = type_name(scalar);
            let name = &self.arrays[array];
            let definition = format!(
                "{space} {ty} {name}[{}] = {{\n{}}};",
                table.scalars.len(),
                lines.collect::<String>()
            );
            self.prelude.add_type(name, &definition);
            self.plan.arrays[array].as_bits = as_bits;
        }
    }
}
