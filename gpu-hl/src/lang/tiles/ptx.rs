//! NVIDIA's instructions for copies that go on beside other work, and a way to write any other.

use crate::ir::{Array, Assembly, Scalar, Value, Values};
use crate::lang::trace::{self, Node};
use crate::lang::{Val, value_of};

/// Some PTX, in which `%0`, `%1` and so on are the results and then the operands.
#[derive(Default)]
pub(super) struct Ptx<'a> {
    pub text: &'a str,
    /// What it changes. Their new values are its first results.
    pub changed: &'a [Node],
    /// The types of its other results.
    pub results: &'a [Scalar],
    pub operands: &'a [Node],
    pub is_for_hopper: bool,
}

impl Ptx<'_> {
    /// # Safety
    /// It touches memory only within the kernel's arrays. One that needs several lanes comes where
    /// the whole group does: it changes something, which the validator holds to that, or it is next
    /// to a barrier.
    pub(super) unsafe fn emit(self) -> Vec<Node> {
        let operands: Values = (self.changed.iter().chain(self.operands))
            .map(|&node| value_of(node))
            .collect();
        let tied = self.changed.len();
        trace::with(|trace| {
            let changed = operands[..tied].iter().map(|&x| trace.builder.scalar(x));
            let scalars = Vec::from_iter(changed.chain(self.results.iter().copied()));
            let assembly = Assembly {
                text: self.text.into(),
                results: Values::new(),
                operands,
                tied,
                array: None,
                is_pure: false,
                is_for_hopper: self.is_for_hopper,
            };
            // SAFETY: the caller promises it.
            let results = unsafe { trace.builder.assembly(assembly, &scalars) };
            results.into_iter().map(Node::from).collect()
        })
    }
}

/// `{%first, ..}`, with so many registers.
pub(super) fn vector(first: usize, count: usize) -> String {
    let registers = Vec::from_iter((first..first + count).map(|number| format!("%{number}")));
    format!("{{{}}}", registers.join(", "))
}

fn address_of(array: Array, text: &str, scalar: Scalar) -> Value {
    let assembly = Assembly {
        text: text.into(),
        results: Values::new(),
        operands: Values::new(),
        tied: 0,
        array: Some(array),
        is_pure: true,
        is_for_hopper: false,
    };
    // SAFETY: it touches no memory.
    trace::with(|trace| unsafe { trace.builder.assembly(assembly, &[scalar]) })[0]
}

pub(super) fn buffer_address(array: Array) -> Val<u64> {
    let address = address_of(array, "cvta.to.global.u64 %0, %1;", Scalar::U64);
    Val::from_node(address.into())
}

pub(super) fn shared_address(array: Array) -> Val<u32> {
    let text = "{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }";
    Val::from_node(address_of(array, text, Scalar::U32).into())
}

/// How much of a copy comes from its source. The rest is zeros.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    AllOrNothing(Val<bool>),
    /// It takes several more instructions.
    Bytes(Val<u32>),
}

/// Starts to fill 16 bytes of shared memory from a buffer.
///
/// # Safety
/// Both addresses are multiples of 16, and the bytes that move are within the kernel's arrays.
pub(super) unsafe fn start_copy(to: Val<u32>, from: Val<u64>, extent: Extent) {
    const COPY: &str = "cp.async.cg.shared.global [%0], [%1], 16";

    let (text, number) = match extent {
        Extent::Bytes(bytes) => (format!("{COPY}, %2;"), bytes),
        Extent::AllOrNothing(reads) => (
            format!("{{ .reg .pred skips; setp.eq.u32 skips, %2, 0; {COPY}, skips; }}"),
            reads.cast(),
        ),
    };
    let copy = Ptx {
        text: &text,
        operands: &[to.node(), from.node(), number.node()],
        ..Ptx::default()
    };
    // SAFETY: the caller promises it.
    unsafe { copy.emit() };
}

fn order(text: &str, is_for_hopper: bool) {
    let instruction = Ptx {
        text,
        is_for_hopper,
        ..Ptx::default()
    };
    // SAFETY: it only orders the lane's own work.
    unsafe { instruction.emit() };
}

/// Makes the copies that the lane has started since the last call one batch.
pub(super) fn end_batch() {
    order("cp.async.commit_group;", false);
}

/// Waits for all the lane's batches but so many of the latest.
pub(super) fn wait_for_batches(left: usize) {
    order(&format!("cp.async.wait_group {left};"), false);
}

/// Lets Hopper's matrix units see what the lane has written to shared memory.
pub(super) fn fence_for_warpgroups() {
    order("fence.proxy.async.shared::cta;", true);
}
