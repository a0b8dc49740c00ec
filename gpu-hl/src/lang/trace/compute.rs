//! Operations on scalars. What is known is computed now, so that it can choose code and count
//! unrolled turns.

use super::{Node, Trace};
use crate::ir::{BinaryOp, Constant, Scalar, UnaryOp};

impl Trace {
    pub(in crate::lang) fn unary(&mut self, op: UnaryOp, x: Node) -> Node {
        let x = self.read(x);
        if let Some(result) = x.constant().and_then(|x| x.unary(op)) {
            return result.into();
        }
        let x = self.value(x);
        self.builder.unary(op, x).into()
    }

    pub(in crate::lang) fn binary(&mut self, op: BinaryOp, x: Node, y: Node) -> Node {
        let x = self.read(x);
        let y = self.read(y);
        if let Some(result) = x
            .constant()
            .zip(y.constant())
            .and_then(|(x, y)| x.binary(op, y))
        {
            return result.into();
        }
        let x = self.value(x);
        let y = self.value(y);
        self.builder.binary(op, x, y).into()
    }

    /// `x op constant`, with the constant in `x`'s type.
    pub(in crate::lang) fn with_int(&mut self, op: BinaryOp, x: Node, constant: u64) -> Node {
        match (op, constant) {
            (BinaryOp::Add | BinaryOp::Shl | BinaryOp::Shr, 0)
            | (BinaryOp::Mul | BinaryOp::Div, 1) => x,
            _ => self.binary(op, x, Node::of(self.scalar(x), constant.into())),
        }
    }

    pub(in crate::lang) fn cast(&mut self, x: Node, to: Scalar) -> Node {
        let x = self.read(x);
        if let Some(constant) = x.constant() {
            return constant.cast(to).into();
        }
        let x = self.value(x);
        self.builder.cast(x, to).into()
    }

    /// The same bits as a type of the same size. A `Bool` is a byte that is true unless it is zero.
    pub(in crate::lang) fn bit_cast(&mut self, x: Node, to: Scalar) -> Node {
        let x = self.read(x);
        match x.constant() {
            _ if to == Scalar::Bool || self.scalar(x) == Scalar::Bool => self.cast(x, to),
            Some(constant) => Constant::from_bits(to, constant.bits()).into(),
            None => {
                let x = self.value(x);
                self.builder.bit_cast(x, to).into()
            }
        }
    }

    /// Chooses between two trees of one shape.
    pub(in crate::lang) fn select(&mut self, condition: Node, x: Node, y: Node) -> Node {
        let condition = self.read(condition);
        let x = self.read(x);
        let y = self.read(y);
        if let Some(truth) = condition.int() {
            return if truth == 1 { x } else { y };
        }
        let condition = self.value(condition);
        let mut others = self.values(y).into_iter();
        self.map(x, &mut |trace, leaf| {
            let x = trace.value(leaf);
            trace
                .builder
                .select(condition, x, others.next().unwrap_or(x))
                .into()
        })
    }

    /// The `to` whose bits start `offset` bytes into `pieces`, which lie one after another. Missing
    /// bytes are zero.
    pub(in crate::lang) fn extract(&mut self, pieces: &[Node], offset: u64, to: Scalar) -> Node {
        let mut start = 0;
        let end = offset + to.size() as u64;
        let mut bits = None;
        for &piece in pieces {
            let scalar = self.scalar(piece);
            if start == offset && scalar.size() == to.size() {
                return self.bit_cast(piece, to);
            }
            if start < end && offset < start + scalar.size() as u64 {
                let piece = self.bit_cast(piece, scalar.unsigned());
                let high = self.with_int(BinaryOp::Shr, piece, 8 * offset.saturating_sub(start));
                let resized = self.cast(high, to.unsigned());
                let placed =
                    self.with_int(BinaryOp::Shl, resized, 8 * start.saturating_sub(offset));
                bits = Some(bits.map_or(placed, |bits| self.binary(BinaryOp::Or, bits, placed)));
            }
            start += scalar.size() as u64;
        }
        self.bit_cast(bits.unwrap_or(Node::of(to.unsigned(), 0)), to)
    }

    /// The bytes of `pieces`, as scalars of the types `into`.
    pub(in crate::lang) fn repack(&mut self, mut pieces: &[Node], into: &[Scalar]) -> Vec<Node> {
        // The bytes at the start of `pieces` that have been used.
        let mut skip = 0;
        let mut packed = Vec::with_capacity(into.len());
        for &scalar in into {
            while let Some(size) = pieces
                .first()
                .map(|&first| self.scalar(first).size() as u64)
                && size <= skip
            {
                (pieces, skip) = (&pieces[1..], skip - size);
            }
            packed.push(self.extract(&pieces[..pieces.len().min(scalar.size() + 1)], skip, scalar));
            skip += scalar.size() as u64;
        }
        packed
    }
}
