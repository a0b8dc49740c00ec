//! Atomics and fences.
//!
//! An ordered atomic is a relaxed one between fences, except where PTX has a load or a store with
//! that ordering.

use super::code::{Code, ptx_register, type_name};
use super::prelude::function;
use super::{Dialect, Printer};
use crate::codegen::DeviceFence;
use crate::codegen::cuda::atomic::ordered_access;
use crate::ir::{Access, AtomicOp, Ordering, Scalar, Scope, Space, Value};

impl Printer<'_> {
    pub(super) fn fence(&mut self, scope: Scope) {
        const ALL_MEMORY: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
        let ptx = |instruction: &str| format!(r#"asm volatile("{instruction};" ::: "memory");"#);
        let without_ptx = self
            .dialect
            .opencl()
            .filter(|compiler| !compiler.inline_ptx);
        let statement = match (scope, without_ptx.map(|compiler| compiler.device_fence)) {
            (Scope::Device, None) => ptx("fence.acq_rel.gpu"),
            (Scope::Group | Scope::Subgroup, None) => ptx("fence.acq_rel.cta"),
            (Scope::Device, Some(DeviceFence::Membar)) => ptx("membar.gl"),
            (Scope::Device, Some(DeviceFence::Standard)) => {
                self.needs_opencl_2 = true;
                format!(
                    "atomic_work_item_fence({ALL_MEMORY}, memory_order_acq_rel, memory_scope_device);"
                )
            }
            (_, Some(_)) => format!("mem_fence({ALL_MEMORY});"),
        };
        self.line(statement);
    }

    pub(super) fn sleep(&mut self, nanoseconds: Value) {
        if self.dialect.has_ptx() {
            let time = self.value(nanoseconds);
            self.line(format!(
                r#"asm volatile("nanosleep.u32 %0;" :: "r"({time}));"#
            ));
        }
    }

    pub(super) fn atomic(
        &mut self,
        result: Value,
        op: AtomicOp,
        access: &Access,
        operands: &[Value],
        order: Ordering,
    ) {
        if self.is_never_made(access) {
            return self.define(result, 0);
        }
        let scalar = self.kernel.scalar(result);
        let global = matches!(self.kernel.arrays[access.array].space, Space::Buffer { .. });
        let (scope, space) = if global {
            (Scope::Device, "global")
        } else {
            (Scope::Group, "shared")
        };
        let self_ordering =
            global && self.dialect.has_ptx() && matches!(op, AtomicOp::Load | AtomicOp::Store);
        let qualifiers = self.qualifiers(access.array);

        let (stem, body) = if self_ordering {
            (
                format!("{op:?}_{order:?}"),
                ordered_access(op, scalar, order),
            )
        } else if op == AtomicOp::Add
            && scalar == Scalar::F32
            && global
            && self.must_avoid_flushing()
        {
            let statements = [
                self.add_tiny(qualifiers),
                self.relaxed(op, scalar, qualifiers, global),
            ];
            ("add_global".into(), statements.concat())
        } else {
            (
                format!("{op:?}_{space}"),
                self.relaxed(op, scalar, qualifiers, global),
            )
        };
        let params = ["", ", $T x", ", $T x, $T y"][op.arity()];
        let body: Vec<_> = body.iter().map(String::as_str).collect();
        let definition = function(&format!("$T $NAME({qualifiers}$T* p{params})"), &body);
        let mut args = vec![self.scalar_place(access).prefix("&")];
        args.extend(operands.iter().map(|&operand| self.value(operand)));
        let call = self.helper(
            &format!("atomic_{}", stem.to_lowercase()),
            scalar,
            &definition,
            args,
        );

        if !self_ordering && matches!(order, Ordering::Release | Ordering::AcqRel) {
            self.fence(scope);
        }
        match (
            access.guard.map(|guard| self.value(guard)),
            self.plan.is_used(result),
        ) {
            (Some(guard), true) => {
                self.define(result, guard.choose(call, self.dialect.int(scalar, 0)))
            }
            (None, true) => self.define(result, call),
            (Some(guard), false) => self.line(format!("if ({guard}) {call};")),
            (None, false) => self.line(format!("{call};")),
        }
        if !self_ordering && matches!(order, Ordering::Acquire | Ordering::AcqRel) {
            self.fence(scope);
        }
    }

    /// The statements of a function that applies `op` at `p`, with the operands `x` and `y`.
    fn relaxed(&self, op: AtomicOp, scalar: Scalar, qualifiers: &str, global: bool) -> Vec<String> {
        let dialect = self.dialect;
        if scalar.size() == 2 {
            return compare_exchange_half_word(
                dialect.pick("atomicCAS", "atomic_cmpxchg"),
                qualifiers,
            );
        }
        let float_add = op == AtomicOp::Add && scalar.is_float();
        // All but these work on bits, and every language has them for unsigned integers.
        let typed =
            matches!(op, AtomicOp::Min | AtomicOp::Max) || (float_add && dialect == Dialect::Cuda);
        let word = if typed { scalar } else { scalar.unsigned() };
        let pointer = Code::atom("p");
        let pointer = if word == scalar {
            pointer
        } else {
            pointer.prefix(&format!("({qualifiers}{}*)", type_name(word)))
        };
        let [x, y] = ["x", "y"].map(|name| dialect.bit_cast(Code::atom(name), scalar, word));
        let call = |cuda: &str, opencl: &str, operands: Vec<Code>| {
            let prefix = if scalar.size() == 8 { "atom" } else { "atomic" };
            let name = dialect.pick(format!("atomic{cuda}"), format!("{prefix}_{opencl}"));
            Code::call(&name, [pointer.clone()].into_iter().chain(operands))
        };
        let old = match op {
            // In PTX a volatile access is a relaxed atomic one.
            AtomicOp::Load if dialect.has_ptx() => {
                return vec![format!("return *(volatile {qualifiers}$T*)p;")];
            }
            AtomicOp::Store if dialect.has_ptx() => {
                return vec![
                    format!("*(volatile {qualifiers}$T*)p = x;"),
                    "return 0;".into(),
                ];
            }
            AtomicOp::Store => {
                return vec![
                    format!("{};", call("Exch", "xchg", vec![x])),
                    "return 0;".into(),
                ];
            }
            AtomicOp::Add if float_add && !typed && global && dialect.has_ptx() => {
                let r = ptx_register(scalar);
                let operands = format!(r#": "+{r}"(x) : "l"(p) : "memory""#);
                return vec![
                    format!(
                        r#"asm volatile("atom.global.add.{scalar} %0, [%1], %0;" {operands});"#
                    ),
                    "return x;".into(),
                ];
            }
            AtomicOp::Add if float_add && !typed => {
                let value = dialect.bit_cast(Code::atom("seen"), word, scalar);
                let sum = dialect.bit_cast(value.clone().infix("+", Code::atom("x")), scalar, word);
                return vec![
                    "for ($U seen = 0;;) {".into(),
                    format!(
                        "    $U found = {};",
                        call("CAS", "cmpxchg", vec![Code::atom("seen"), sum])
                    ),
                    format!("    if (found == seen) return {value};"),
                    "    seen = found;".into(),
                    "}".into(),
                ];
            }
            AtomicOp::Load => call("Add", "add", vec![dialect.int(word, 0)]),
            AtomicOp::Exchange => call("Exch", "xchg", vec![x]),
            AtomicOp::CompareExchange => call("CAS", "cmpxchg", vec![x, y]),
            AtomicOp::Add => call("Add", "add", vec![x]),
            AtomicOp::Sub => call("Add", "add", vec![x.prefix("-")]),
            AtomicOp::Min => call("Min", "min", vec![x]),
            AtomicOp::Max => call("Max", "max", vec![x]),
            AtomicOp::And => call("And", "and", vec![x]),
            AtomicOp::Or => call("Or", "or", vec![x]),
            AtomicOp::Xor => call("Xor", "xor", vec![x]),
        };
        vec![format!("return {};", dialect.bit_cast(old, word, scalar))]
    }
}

/// The statements of a function that exchanges the 16 bits at `p`, by way of the aligned word that
/// they are half of.
fn compare_exchange_half_word(exchange_word: &str, qualifiers: &str) -> Vec<String> {
    vec![
        "u32 upper = (u32)((size_t)p >> 1) & 1u;".into(),
        "u32 shift = upper * 16u;".into(),
        "for (u32 seen = (u32)x << shift;;) {".into(),
        format!(
            "    u32 found = {exchange_word}(({qualifiers}u32*)(p - upper), seen, seen ^ (u32)(x ^ y) << shift);"
        ),
        "    if (found == seen || ($T)(found >> shift) != x) return ($T)(found >> shift);".into(),
        "    seen = found;".into(),
        "}".into(),
    ]
}
