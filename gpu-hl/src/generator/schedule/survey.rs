//! What a program does to memory along each axis, and how much work it is.

use super::Hardware;
use crate::generator::program::AxisSet;
use crate::generator::spec::MAX_FIXED;
use crate::generator::{Expr, ExprId, Index, Program, Reducer};

pub(super) struct Survey<'a> {
    pub program: &'a Program,
    hardware: Hardware<'a>,
    dependences: Vec<AxisSet>,
    pub accesses: Vec<Access<'a>>,
    /// About the instructions for one point.
    pub cost: usize,
}

/// A load or a store.
pub(super) struct Access<'a> {
    pub buffer: usize,
    pub address: &'a Index,
    pub is_store: bool,
    /// The size of an element.
    pub bytes: usize,
    /// The axes along which it moves.
    pub axes: AxisSet,
}

impl Access<'_> {
    pub(super) fn moves_along(&self, axis: usize) -> bool {
        self.axes >> axis & 1 == 1
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(program: &'a Program, hardware: Hardware<'a>) -> Self {
        let dependences = program.dependences();
        let access = |buffer: usize, address: &'a Index, is_store| Access {
            buffer,
            address,
            is_store,
            bytes: program.buffers[buffer].dtype.size(),
            axes: address
                .exprs()
                .fold(0, |set, term| set | dependences[term.position()]),
        };
        let loads = program.exprs.iter().filter_map(|(expr, _)| match expr {
            Expr::Load {
                buffer, address, ..
            } => Some(access(*buffer, address, false)),
            _ => None,
        });
        let stores = program
            .stores
            .iter()
            .map(|store| access(store.buffer, &store.address, true));
        let accesses = loads.chain(stores).collect();
        let cost = program.ids().map(|id| program.cost(id)).sum::<usize>() + program.stores.len();
        Self {
            program,
            hardware,
            dependences,
            accesses,
            cost: cost.max(1),
        }
    }

    pub(super) fn has_dot_product(&self) -> bool {
        let is_dot = |expr: &Expr| {
            matches!(
                expr,
                Expr::Reduce {
                    reducer: Reducer::Dot,
                    ..
                }
            )
        };
        self.program.exprs.iter().any(|(expr, _)| is_dot(expr))
    }

    pub(super) fn extent(&self, axis: usize) -> usize {
        self.program.axes[axis].extent as usize
    }

    /// Whether the device gains from lanes that take several points, as GPUs do.
    pub(super) fn likes_tiles(&self) -> bool {
        self.hardware.target.vector_bytes > 1
    }

    pub(super) fn is_processor(&self) -> bool {
        self.hardware.target.is_processor()
    }

    /// How many lanes keep the device busy.
    pub(super) fn busy_lanes(&self) -> usize {
        self.hardware.compute_units * 1024
    }

    /// The largest group of at most `lanes` that is a power of two.
    pub(super) fn fit_group(&self, lanes: usize) -> usize {
        self.hardware.fit_group(lanes)
    }

    /// The part of the cost that differs from point to point along `axis`.
    pub(super) fn cost_along(&self, axis: usize) -> usize {
        self.cost_along_any(1 << axis)
    }

    /// The same for several axes.
    pub(super) fn cost_along_any(&self, axes: AxisSet) -> usize {
        let varies = |&id: &ExprId| {
            let own = self.dependences[id.position()];
            own & axes != 0
                || matches!(self.program.expr(id), Expr::Reduce { .. })
                    && axes & self.program.reduced_axes() != 0
        };
        let exprs = self
            .program
            .ids()
            .filter(varies)
            .map(|id| self.program.cost(id));
        let stores = self
            .accesses
            .iter()
            .filter(|access| access.is_store && access.axes & axes != 0);
        exprs.sum::<usize>() + stores.count()
    }

    /// How many elements apart an access is at neighbouring points. Nothing if that varies.
    pub(super) fn stride(&self, access: &Access<'_>, axis: usize) -> Option<i64> {
        let mut stride = 0;
        for &(term, coefficient) in &access.address.terms {
            match *self.program.expr(term) {
                Expr::Coordinate { axis: own, .. } if own == axis => stride += coefficient,
                _ if self.dependences[term.position()] >> axis & 1 == 1 => return None,
                _ => {}
            }
        }
        Some(stride)
    }

    /// How far an index moves between most neighbours along `axis`, which are those that lie
    /// between the same ends of its remainders and clamps. Nothing if that varies.
    pub(super) fn usual_stride(&self, index: &Index, axis: usize) -> Option<i64> {
        let mut stride = 0i64;
        for &(term, coefficient) in &index.terms {
            let of_term = match *self.program.expr(term) {
                _ if self.dependences[term.position()] >> axis & 1 == 0 => 0,
                Expr::Coordinate { .. } => 1,
                Expr::Remainder(ref inner, _) | Expr::Clamp(ref inner, _) => {
                    self.usual_stride(inner, axis)?
                }
                _ => return None,
            };
            stride = stride.checked_add(of_term.checked_mul(coefficient)?)?;
        }
        Some(stride)
    }

    /// Whether an expression differs from point to point.
    pub(super) fn varies(&self, id: ExprId) -> bool {
        self.dependences[id.position()] != 0
    }

    /// Whether neighbouring points along `axis` touch elements that are next to each other, or
    /// nearly.
    pub(super) fn is_dense(&self, access: &Access<'_>, axis: usize) -> bool {
        let stride = self.stride(access, axis);
        stride.is_some_and(|stride| (1..=MAX_FIXED).contains(&stride.abs()))
    }

    /// The points along all of `axes`.
    pub(super) fn points(&self, axes: AxisSet) -> usize {
        let members = (0..self.program.axes.len()).filter(|axis| axes >> axis & 1 == 1);
        members.fold(1, |points, axis| self.extent(axis).saturating_mul(points))
    }

    /// The one of `axes` along which the most bytes are dense, and of equals the first.
    pub(super) fn densest(&self, axes: &[usize]) -> Option<usize> {
        let dense_bytes = |&axis: &usize| {
            let dense = self
                .accesses
                .iter()
                .filter(|access| self.is_dense(access, axis));
            // A scattered store costs more than a scattered load, which the cache makes up for.
            let weight = |access: &Access<'_>| {
                let bytes = self.points(access.axes) as u128 * access.bytes as u128;
                if access.is_store { 4 * bytes } else { bytes }
            };
            dense.map(weight).sum::<u128>()
        };
        axes.iter().copied().rev().max_by_key(dense_bytes)
    }

    /// How many adjacent points along `axis` make the accesses as wide as the device likes.
    pub(super) fn vector_along(&self, axis: usize) -> usize {
        let moving = self
            .accesses
            .iter()
            .filter(|access| access.moves_along(axis));
        let widest = moving.map(|access| access.bytes).max().unwrap_or(4);
        let transfer = self.program.transfer;
        transfer.map_or(self.hardware.vector(widest), |transfer| transfer.items)
    }

    /// Whether runs of `items` along `axis` start on multiples of `items`, and are dense.
    pub(super) fn is_aligned(&self, access: &Access<'_>, axis: usize, items: usize) -> bool {
        let is_multiple = |number: i64| number % items as i64 == 0;
        let is_term_aligned = |&(term, coefficient): &(_, i64)| match *self.program.expr(term) {
            Expr::Coordinate { axis: own, .. } if own == axis => true,
            _ => is_multiple(coefficient),
        };
        self.is_dense(access, axis)
            && is_multiple(access.address.offset)
            && access.address.terms.iter().all(is_term_aligned)
    }

    /// How many buffers are loaded at several shifts along `axis`, and the widest span of those
    /// shifts.
    pub(super) fn stencil_along(&self, axis: usize) -> (usize, usize) {
        let mut buffers = 0;
        let mut widest = 0;
        for buffer in 0..self.program.buffers.len() {
            let loads = self
                .accesses
                .iter()
                .filter(|access| access.buffer == buffer);
            let terms = loads.flat_map(|access| access.address.exprs());
            let shifts = terms.filter_map(|term| match *self.program.expr(term) {
                Expr::Coordinate {
                    axis: own, shift, ..
                } if own == axis => Some(shift),
                _ => None,
            });
            let span = shifts.clone().max().unwrap_or(0) - shifts.min().unwrap_or(0);
            buffers += usize::from(span > 0);
            widest = widest.max(span as usize);
        }
        (buffers, widest)
    }
}
