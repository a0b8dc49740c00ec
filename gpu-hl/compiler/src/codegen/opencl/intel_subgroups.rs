//! Subgroups through `cl_intel_subgroups`, for OpenCL devices whose width
//! `cl_intel_required_subgroup_size` fixes.
//!
//! OpenCL does not say which lanes make a subgroup, and Intel's driver for processors ends one with
//! each row of a group. So a kernel that uses subgroups is launched with each group in one row, and
//! its ids are worked out from its subgroup's. The size that its groups seem to have comes as the
//! launch's global offset, which nothing else reads.

use crate::codegen::c::Printer;
use crate::codegen::c::code::Code;
use crate::codegen::c::prelude::function;
use crate::ir::{Builtin, Scalar, Shuffle, Value, Vote};

pub(crate) const BARRIER: &str = "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
const OWN_LANE: &str = "get_sub_group_local_id()";

impl Printer<'_> {
    fn width(&self) -> u32 {
        self.lowered.target.subgroup_width
    }

    /// What goes before the kernel's name.
    pub(crate) fn row_attributes(&self) -> String {
        let row = self
            .kernel
            .group_size
            .map(|[x, y, z]| format!("reqd_work_group_size({}, 1, 1), ", x * y * z));
        format!(
            "__attribute__(({}intel_reqd_sub_group_size({}))) ",
            row.unwrap_or_default(),
            self.width()
        )
    }

    /// A builtin that is not printed as in other kernels.
    pub(crate) fn row_builtin(&self, builtin: Builtin) -> Option<Code> {
        let part = |builtin| self.builtin(builtin, Scalar::U32);
        Some(match builtin {
            Builtin::Lane => Code::atom(OWN_LANE),
            Builtin::SubgroupId => Code::atom("get_sub_group_id()"),
            Builtin::LocalIndex => part(Builtin::SubgroupId)
                .infix("*", part(Builtin::SubgroupWidth))
                .infix("+", part(Builtin::Lane)),
            Builtin::LocalId(0) if matches!(self.kernel.group_size, Some([_, 1, 1])) => {
                part(Builtin::LocalIndex)
            }
            Builtin::LocalId(axis) => {
                let rows = (0..axis).fold(part(Builtin::LocalIndex), |rows, n| {
                    rows.infix("/", part(Builtin::GroupSize(n)))
                });
                rows.infix("%", part(Builtin::GroupSize(axis)))
            }
            Builtin::GroupSize(axis) if self.kernel.group_size.is_none() => {
                Code::atom(format!("get_global_offset({axis})")).cast(Scalar::U32)
            }
            _ => return None,
        })
    }

    /// A statement that shuffles the `u32` variable `word` by the operand `lane`.
    pub(crate) fn row_exchange(&self, mode: Shuffle, word: &str) -> String {
        let width = self.width();
        let operand = format!("lane % {}", self.width());
        let source = match mode {
            Shuffle::Index => operand,
            Shuffle::Up => format!("{OWN_LANE} - ({operand} <= {OWN_LANE} ? {operand} : 0)"),
            Shuffle::Down => {
                format!("{OWN_LANE} + ({OWN_LANE} + {operand} < {width} ? {operand} : 0)")
            }
            Shuffle::Xor => format!("{OWN_LANE} ^ {operand}"),
        };
        format!("{word} = intel_sub_group_shuffle({word}, {source});")
    }

    pub(crate) fn row_vote(&mut self, vote: Vote, predicate: Value) -> Code {
        let flag = self.value(predicate);
        match vote {
            Vote::Any => Code::call("sub_group_any", [flag.cast(Scalar::I32)]),
            Vote::All => Code::call("sub_group_all", [flag.cast(Scalar::I32)]),
            // A subgroup has at most 32 lanes.
            Vote::Ballot => Code::call(
                "sub_group_reduce_add",
                [flag.cast(Scalar::U32).infix("<<", Code::atom(OWN_LANE))],
            ),
        }
    }

    /// `bits` is a `word`.
    pub(crate) fn row_match(&mut self, word: Scalar, bits: Code) -> Code {
        let each = format!(
            "for (u32 n = 0; n < {}; n++) peers |= (u32)(sub_group_broadcast(x, n) == x) << n;",
            self.width()
        );
        self.helper(
            "match_any",
            word,
            &function(
                "u32 $NAME($T x)",
                &["u32 peers = 0;", &each, "return peers;"],
            ),
            [bits],
        )
    }
}
