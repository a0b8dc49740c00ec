//! The ranges of lengths, ids and sizes.

use super::Variant;
use super::range::Range;
use super::rewrite::Rewriter;
use crate::ir::{Array, Builtin, Expr, Scalar, Space, Value};

impl Rewriter<'_> {
    /// An array's number of elements, as `U64`.
    pub(super) fn length(&mut self, array: Array) -> Value {
        let info = &self.old.arrays[array];
        match info.space {
            Space::Shared { len } | Space::Private { len } | Space::Constant { len } => {
                self.int(Scalar::U64, len.into())
            }
            Space::Dynamic => {
                let most = self.target.max_shared_bytes as usize / info.layout.size();
                self.address(Expr::Length(array), Range::new(0, most as i128))
            }
            Space::Buffer {
                same_length: Some(owner),
                ..
            } => self.length(owner),
            Space::Buffer { .. } => {
                let most = match self.variant.narrow {
                    true => Variant::NARROW_SCALARS / u64::from(info.layout.width),
                    false => i64::MAX as u64 / info.layout.size() as u64,
                };
                self.address(Expr::Length(array), Range::new(0, most.into()))
            }
        }
    }

    /// A `U64` that the device provides in 32 bits when the launch is narrow.
    fn address(&mut self, expr: Expr, range: Range) -> Value {
        let value = self.emit(
            if self.variant.narrow {
                Scalar::U32
            } else {
                Scalar::U64
            },
            expr,
            range,
        );
        self.cast(value, Scalar::U64)
    }

    pub(super) fn builtin(&mut self, builtin: Builtin) -> Value {
        let axis = usize::from(builtin.axis().unwrap_or(0));
        let up_to = |most: u32| Range::new(1, most.into());
        let (extent, lanes) = match self.old.group_size {
            Some(size) => (Range::only(size[axis].into()), size.iter().product()),
            None => (
                up_to(self.target.max_group_extent[axis]),
                self.target.max_group_size,
            ),
        };
        let groups = up_to(self.target.max_grid[axis]);
        let limit = if self.variant.narrow {
            Variant::NARROW_LANES
        } else {
            u64::MAX
        };
        let global = Range::new(
            extent.low,
            (extent.high * groups.high)
                .min(limit.into())
                .max(extent.low),
        );
        let below = |size: Range| Range::new(0, size.high - 1);
        let width = self.target.subgroup_width;
        let range = match builtin {
            Builtin::GlobalId(_) => return self.address(Expr::Builtin(builtin), below(global)),
            Builtin::GlobalSize(_) => return self.address(Expr::Builtin(builtin), global),
            Builtin::LocalId(_) => below(extent),
            Builtin::GroupSize(_) => extent,
            Builtin::GroupId(_) => Range::new(0, groups.high.min(global.high / extent.low) - 1),
            Builtin::GroupCount(_) => groups,
            Builtin::LocalIndex => below(up_to(lanes)),
            Builtin::SubgroupWidth => Range::only(width.into()),
            Builtin::SubgroupId => below(up_to(lanes.div_ceil(width))),
            Builtin::Lane => below(up_to(width)),
        };
        self.emit(Scalar::U32, Expr::Builtin(builtin), range)
    }
}
