//! What lanes do together: barriers, shuffles and votes. A subgroup is one of NVIDIA's warps, all
//! 32 lanes of it, unless it comes from `intel_subgroups`.

use super::code::Code;
use super::prelude::function;
use super::{Dialect, Printer};
use crate::codegen::opencl::intel_subgroups;
use crate::ir::{Scalar, Scope, Shuffle, Value, Vote};

const ALL_LANES: &str = "0xffffffff";

impl Printer<'_> {
    pub(crate) fn barrier(&mut self, scope: Scope) {
        self.line(match (scope, self.dialect) {
            (Scope::Subgroup, Dialect::Cuda) => "__syncwarp();",
            (Scope::Subgroup, _) if self.in_rows => intel_subgroups::BARRIER,
            (Scope::Subgroup, _) => r#"asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");"#,
            (_, Dialect::Cuda) => "__syncthreads();",
            _ => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        });
    }

    /// The hardware takes the operand modulo 32, and leaves a lane that has no source its own
    /// value.
    pub(super) fn shuffle(&mut self, result: Value, mode: Shuffle, value: Value, operand: Value) {
        let scalar = self.kernel.scalar(value);
        let (cuda, ptx, limit) = match mode {
            Shuffle::Index => ("", "idx", 31),
            Shuffle::Up => ("_up", "up", 0),
            Shuffle::Down => ("_down", "down", 31),
            Shuffle::Xor => ("_xor", "bfly", 31),
        };
        let exchange = |word: &str| match self.dialect {
            Dialect::Cuda => format!("{word} = __shfl{cuda}_sync({ALL_LANES}, {word}, lane);"),
            Dialect::OpenCl { .. } if self.in_rows => self.row_exchange(mode, word),
            Dialect::OpenCl { .. } => {
                format!(
                    r#"asm volatile("shfl.sync.{ptx}.b32 %0, %0, %1, {limit}, {ALL_LANES};" : "+r"({word}) : "r"(lane));"#
                )
            }
        };
        let bits = self
            .dialect
            .bit_cast(Code::atom("x"), scalar, scalar.unsigned());
        let back = |bits| {
            format!(
                "return {};",
                self.dialect.bit_cast(bits, scalar.unsigned(), scalar)
            )
        };
        let heading = "$T $NAME($T x, u32 lane)";
        let definition = if scalar.size() == 8 {
            let split = format!("u32 low = (u32){bits}, high = (u32)({bits} >> 32);");
            let high = Code::atom("high")
                .cast(Scalar::U64)
                .infix("<<", Code::atom("32"));
            function(
                heading,
                &[
                    &split,
                    &exchange("low"),
                    &exchange("high"),
                    &back(high.infix("|", Code::atom("low"))),
                ],
            )
        } else {
            function(
                heading,
                &[
                    &format!("u32 bits = {bits};"),
                    &exchange("bits"),
                    &back(Code::atom("bits")),
                ],
            )
        };
        let call = self.apply(&format!("shuffle{cuda}"), &definition, &[value, operand]);
        self.define(result, call);
    }

    pub(super) fn match_any(&mut self, result: Value, value: Value) {
        let (word, constraint) = if self.kernel.scalar(value).size() == 8 {
            (Scalar::U64, 'l')
        } else {
            (Scalar::U32, 'r')
        };
        let bits = self.value(value).cast(word);
        let call = if self.kernel.scalar(value).size() == 1 && self.dialect.has_ptx() {
            self.match_byte(bits)
        } else if self.dialect == Dialect::Cuda {
            Code::call("__match_any_sync", [Code::atom(ALL_LANES), bits])
        } else if self.in_rows {
            self.row_match(word, bits)
        } else {
            let ptx = format!("match.any.sync.b{} %0, %1, {ALL_LANES};", word.bits());
            let ask = format!(r#"asm volatile("{ptx}" : "=r"(peers) : "{constraint}"(x));"#);
            self.helper(
                "match_any",
                word,
                &function("u32 $NAME($T x)", &["u32 peers;", &ask, "return peers;"]),
                [bits],
            )
        };
        self.define(result, call);
    }

    /// A ballot for each bit, as NVIDIA's own radix sort takes. From C, its compiler makes up to
    /// twice the instructions.
    ///
    /// It would test seven bits at once, and then fail for want of predicates. The product hides
    /// the high four from it.
    fn match_byte(&mut self, byte: Code) -> Code {
        let vote = format!("vote.sync.ballot.b32 %0, p, {ALL_LANES};");
        let ptx = format!(
            "{{ .reg .pred p; and.b32 %0, %1, %2; setp.eq.u32 p, %0, 0; {vote} @p not.b32 %0, %0; }}"
        );
        let ask = format!(
            r#"    asm volatile("{ptx}" : "=r"(differ) : "r"(bit < 4 ? x : high), "r"(1u << bit % 4));"#
        );
        let high = r#"asm volatile("mul.hi.u32 %0, %1, 0x10000001;" : "=r"(high) : "r"(x));"#;
        let each = [
            "#pragma unroll",
            "for (u32 bit = 0; bit < 8; bit++) {",
            &ask,
            "    peers &= ~differ;",
            "}",
        ];
        let statements = [
            &["u32 peers = ~0u, differ = 0, high = 0;", high][..],
            &each,
            &["return peers;"],
        ]
        .concat();
        self.helper(
            "match_byte",
            Scalar::U32,
            &function("u32 $NAME($T x)", &statements),
            [byte],
        )
    }

    pub(super) fn vote(&mut self, result: Value, vote: Vote, predicate: Value) {
        let call = if self.dialect == Dialect::Cuda {
            let name = format!("__{vote:?}_sync").to_lowercase();
            Code::call(&name, [Code::atom(ALL_LANES), self.value(predicate)])
        } else if self.in_rows {
            self.row_vote(vote, predicate)
        } else {
            let ptx = format!(
                "{{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, {ALL_LANES}; }}"
            );
            let statements = [
                "u32 bits = x;",
                &format!(r#"asm volatile("{ptx}" : "+r"(bits));"#),
                "return bits;",
            ];
            let ballot = self.apply(
                "ballot",
                &function("u32 $NAME(bool x)", &statements),
                &[predicate],
            );
            match vote {
                Vote::Any => ballot.infix("!=", Code::atom("0")),
                Vote::All => ballot.infix("==", Code::atom(ALL_LANES)),
                Vote::Ballot => ballot,
            }
        };
        self.define(result, call);
    }
}
