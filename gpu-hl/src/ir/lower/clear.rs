//! Gives shared arrays their first contents.

use super::Trust;
use crate::ir::{Access, Array, BinaryOp, Builder, Builtin, Constant, Kernel, Layout, Scalar, Scope, Target, Value};

/// Far from zero as any integer or float.
const JUNK: u64 = 0xcdcd_cdcd_cdcd_cdcd;

/// An array, and the bits that each of its scalars starts as.
pub(super) struct Fill {
    array: Array,
    layout: Layout,
    bits: u64,
}

pub(super) fn fills(kernel: &Kernel, trust: Trust) -> Vec<Fill> {
    let owners = kernel.arrays.iter().filter(|(_, info)| info.space.is_shared() && info.view_of.is_none());
    let fills = owners.filter_map(|(array, info)| {
        let bits = if info.skips_clearing { (trust == Trust::Withheld).then_some(JUNK)? } else { 0 };
        Some(Fill { array, layout: info.layout, bits })
    });
    fills.collect()
}

pub(super) fn fill_all(b: &mut Builder, fills: &[Fill], target: &Target) {
    for &Fill { array, layout, bits } in fills {
        let value = b.constant(Constant::from_bits(layout.scalar, bits));
        let length = b.length(array);
        let length = b.cast(length, Scalar::U32);
        let scalars = b.with_int(BinaryOp::Mul, length, layout.width.into());
        let stride = (target.vector_bytes / layout.scalar.size() as u32).max(1);
        let (zero, rows) = (b.constant(0u32), b.with_int(BinaryOp::Div, scalars, stride.into()));
        fill_rows(b, array, stride, [zero, rows], value);
        let done = b.with_int(BinaryOp::Mul, rows, stride.into());
        if stride > 1 {
            fill_rows(b, array, 1, [done, scalars], value);
        }
    }
    if !fills.is_empty() {
        b.barrier(Scope::Group);
    }
}

/// Has the lanes of the group write `value` all over the rows `start..end`.
fn fill_rows(b: &mut Builder, array: Array, stride: u32, [start, end]: [Value; 2], value: Value) {
    let [x, y, z] = [0, 1, 2].map(|axis| b.builtin(Builtin::GroupSize(axis)));
    let plane = b.mul(x, y);
    let lanes = b.mul(plane, z);
    // No group has no lanes, but the division below must be proved safe.
    let lanes = b.with_int(BinaryOp::Max, lanes, 1);
    let (count, spare) = (b.sub(end, start), b.with_int(BinaryOp::Sub, lanes, 1));
    let padded = b.add(count, spare);
    let (zero, rounds) = (b.constant(0u32), b.div(padded, lanes));
    let (_, round) = b.begin_for(zero, rounds);
    let (done, lane) = (b.mul(round, lanes), b.builtin(Builtin::LocalIndex));
    let first = b.add(start, done);
    let row = b.add(first, lane);
    let inside = b.lt(row, end);
    // The condition is the check.
    let access = Access { unchecked: true, ..Access::new(array, row, stride) };
    b.when(inside, |b| b.store_many(access, &vec![value; stride as usize]));
    b.end();
}
