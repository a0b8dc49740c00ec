//! Decides whether a kernel is well formed, once, so that passes, printers and the host device need
//! not.

mod image;
mod structure;
#[cfg(test)]
mod tests;
mod uniformity;

use super::{KernelData, MAX_CONSTANT_BYTES, MAX_PRIVATE_BYTES, Scalar, Space, Target};

/// The reason why a kernel is refused.
type Checked = Result<(), String>;

/// The most of an array's own scalars in an element or in a row of an access. It keeps sizes far
/// from overflow.
const MAX_ROW: u32 = 1 << 16;

macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($reason)*));
        }
    }};
}
use require;

pub(super) fn validate(kernel: &KernelData) -> Checked {
    declarations(kernel)?;
    structure::check(kernel)?;
    uniformity::check(kernel)
}

fn declarations(kernel: &KernelData) -> Checked {
    if let Some(size) = kernel.group_size {
        let lanes = size
            .iter()
            .try_fold(1u32, |lanes, &extent| lanes.checked_mul(extent));
        require!(
            lanes.is_some_and(|lanes| lanes > 0),
            "a group cannot have the size {size:?}"
        );
    }
    if let Some(width) = kernel.subgroup_width {
        require!(
            Target::is_subgroup_width(width),
            "a subgroup has 1, 2, 4, 8, 16, 32 or 64 lanes, not {width}"
        );
    }
    if let Some(groups) = kernel.groups_per_unit {
        require!(
            (1..=1024).contains(&groups),
            "a compute unit cannot hold {groups} groups"
        );
        require!(
            kernel.group_size.is_some(),
            "it sets the groups on a compute unit, which needs a fixed group size"
        );
    }
    for (_, param) in kernel.scalars.iter() {
        let name = &param.name;
        require!(
            param.scalar != Scalar::Bool,
            "the parameter `{name}` is a bool; pass an integer"
        );
        if let Some((low, high)) = param.range {
            let (least, greatest) = param.scalar.bounds();
            let fits = param.scalar.is_integer() && least <= low && low <= high && high <= greatest;
            require!(
                fits,
                "{low}..={high} is no range for the {} parameter `{name}`",
                param.scalar
            );
        }
    }
    for (array, info) in kernel.arrays.iter() {
        let name = &info.name;
        require!(
            info.layout.scalar != Scalar::Bool,
            "the array `{name}` holds bools; use u8"
        );
        require!(
            (1..=MAX_ROW).contains(&info.layout.width),
            "an element of `{name}` must be 1 to {MAX_ROW} scalars"
        );
        require!(
            info.fixed_len() != Some(0),
            "the array `{name}` has no elements"
        );
        if let Space::Buffer {
            same_length: Some(owner),
            ..
        } = info.space
        {
            let owns = owner < array
                && matches!(
                    kernel.arrays[owner].space,
                    Space::Buffer {
                        same_length: None,
                        ..
                    }
                );
            require!(
                owns,
                "`{name}` can only take its length from an earlier buffer that has its own"
            );
        }
    }
    let constant = kernel.constant_bytes();
    require!(
        constant <= MAX_CONSTANT_BYTES as u64,
        "its constant arrays take {constant} bytes, and the limit is {MAX_CONSTANT_BYTES}; pass a buffer instead"
    );
    let private = kernel.private_bytes();
    require!(
        private <= MAX_PRIVATE_BYTES as u64,
        "its private arrays take {private} bytes, and the limit is {MAX_PRIVATE_BYTES}"
    );
    Ok(())
}
