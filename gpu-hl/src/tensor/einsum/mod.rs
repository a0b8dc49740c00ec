//! Sums of products in Einstein's notation, as a sequence of matrix products.

mod subscripts;

use std::borrow::Borrow;

use self::subscripts::{LABELS, Label, Subscripts, name};
use super::arguments::AxisList;
use super::element::Class;
use super::graph::{IndexMap, Move, Untyped, check_shape};
use super::products::matmul;
use super::{Numeric, Site, Tensor};
use crate::Result;
use crate::generator::Reducer;
use crate::generator::layout::{self, Extents};
use crate::ir::BinaryOp;

impl<T: Numeric> Tensor<T> {
    /// The sums of products that `subscripts` describe, as in NumPy.
    ///
    /// They have a letter for each axis of each operand, and after `->` those of the result. Axes
    /// of one letter move together, and are summed over if the result lacks the letter. Without
    /// `->`, the result has the letters that occur once, in alphabetical order with capitals first.
    /// `...` stands for any other axes. An axis of one element is broadcast.
    ///
    /// Operands are multiplied two at a time, and the cheapest product comes first. Integers wrap.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[1, 2, 3, 4]).reshape([2, 2]);
    /// let x = Tensor::from_slice(&stream, &[10, 1]);
    /// assert_eq!(Tensor::einsum("ii", &[&a]).item()?, 5);
    /// assert_eq!(Tensor::einsum("ij,j->i", &[&a, &x]).to_vec()?, [12, 34]);
    /// assert_eq!(Tensor::einsum("i,...ij,j", &[&x, &a, &x]).item()?, 154);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(
        alias = "contract",
        alias = "trace",
        alias = "outer",
        alias = "multi_dot"
    )]
    pub fn einsum(subscripts: &str, operands: &[impl Borrow<Self>]) -> Self {
        Self::join(Site::here("einsum"), operands, |operands, site| {
            einsum(operands, site, subscripts)
        })
    }
}

/// A bit for each label.
type LabelSet = u128;

fn set_of(labels: &[Label]) -> LabelSet {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// An operand or a partial result. Its labels are distinct, and no axis has just one element.
struct Factor {
    tensor: Untyped,
    labels: Vec<Label>,
    set: LabelSet,
}

/// What all the steps of one call need.
struct Contraction {
    site: Site,
    /// The extent of each label.
    extents: [usize; LABELS],
}

/// There is at least one operand.
fn einsum(operands: &[Untyped], site: Site, text: &str) -> Result<Untyped> {
    let shapes: Vec<_> = operands.iter().map(Untyped::shape).collect();
    let subscripts = Subscripts::parse(site, text, &shapes)?;
    let contraction = Contraction::new(site, &subscripts, &shapes)?;
    let common = operands
        .iter()
        .map(Untyped::dtype)
        .reduce(|x, y| x.promote(y));
    let dtype = Class::Numeric.admit(site, common.expect("there is an operand"))?;
    let result = set_of(&subscripts.result);

    let mut factors = Vec::new();
    for (operand, labels) in operands.iter().zip(&subscripts.operands) {
        operands[0].check_stream(site, operand)?;
        factors.push(contraction.factor(&operand.cast(site, dtype)?, labels)?);
    }
    let [_, shared, _] = occurrences(&factors);
    for factor in &mut factors {
        *factor = contraction.summed(factor, result | shared)?;
    }

    while let Some(([first, second], kept)) = contraction.cheapest_pair(&factors, result) {
        let right = factors.remove(second);
        factors[first] = contraction.product(&factors[first], &right, kept)?;
    }
    let last = &factors[0];
    last.arranged(site, &last.among(&subscripts.result))?
        .reshaped(site, &contraction.shape(&subscripts.result))
}

/// The labels that at least one, two and three of `factors` have.
fn occurrences(factors: &[Factor]) -> [LabelSet; 3] {
    factors
        .iter()
        .fold([0; 3], |[once, twice, thrice], factor| {
            let set = factor.set;
            [once | set, twice | once & set, thrice | twice & set]
        })
}

impl Factor {
    fn new(tensor: Untyped, labels: Vec<Label>) -> Self {
        Self {
            tensor,
            set: set_of(&labels),
            labels,
        }
    }

    /// Its labels that are in `set`, in the order of its axes.
    fn within(&self, set: LabelSet) -> Vec<Label> {
        let labels = self.labels.iter().copied();
        labels.filter(|label| set >> label & 1 == 1).collect()
    }

    /// Those of `labels` that it has.
    fn among(&self, labels: &[Label]) -> Vec<Label> {
        let labels = labels.iter().copied();
        labels.filter(|label| self.labels.contains(label)).collect()
    }

    /// The view that has its axes in the order of `labels`, which are its own.
    fn arranged(&self, site: Site, labels: &[Label]) -> Result<Untyped> {
        let mut order: Extents = (0..labels.len()).collect();
        order.sort_by_key(|&axis| labels.iter().position(|&label| label == self.labels[axis]));
        self.tensor.permuted(site, &order)
    }
}

impl Contraction {
    fn new(site: Site, subscripts: &Subscripts, shapes: &[&[usize]]) -> Result<Self> {
        let mut extents = [1; LABELS];
        for (labels, shape) in subscripts.operands.iter().zip(shapes) {
            let mut own = [None; LABELS];
            for (&label, &extent) in labels.iter().zip(*shape) {
                // Within one operand, nothing is broadcast.
                let expected = match *own[label].get_or_insert(extent) {
                    earlier if earlier != extent => earlier,
                    _ if extent == 1 || extents[label] == 1 => extent,
                    _ => extents[label],
                };
                if extent != expected {
                    return Err(site.refuse(format_args!(
                        "`{}` has the extents {expected} and {extent} in the shapes {shapes:?}",
                        name(label)
                    )));
                }
                if extent != 1 {
                    extents[label] = extent;
                }
            }
        }
        Ok(Self { site, extents })
    }

    fn shape(&self, labels: &[Label]) -> Extents {
        labels.iter().map(|&label| self.extents[label]).collect()
    }

    /// The product of the extents of a set, as an estimate that does not overflow.
    fn volume(&self, set: LabelSet) -> u128 {
        let labels = (0..LABELS).filter(|label| set >> label & 1 == 1);
        labels.fold(1, |volume, label| {
            volume.saturating_mul(self.extents[label] as u128)
        })
    }

    /// The view of `operand` along the diagonals of its repeated labels.
    fn factor(&self, operand: &Untyped, labels: &[Label]) -> Result<Factor> {
        let mut distinct = Vec::new();
        let mut strides = [0; LABELS];
        for (axis, stride) in layout::row_major_strides(operand.shape())
            .into_iter()
            .enumerate()
        {
            let label = labels[axis];
            if operand.shape()[axis] != 1 {
                strides[label] += stride;
                if !distinct.contains(&label) {
                    distinct.push(label);
                }
            }
        }
        let shape = self.shape(&distinct);
        let tensor = if layout::count(&shape) == operand.count() {
            operand.reshaped(self.site, &shape)?
        } else {
            let along = |&label: &Label| Move::along(0, strides[label], self.extents[label]);
            let map = IndexMap::from_start(distinct.iter().map(along), 1);
            operand
                .flattened(self.site)?
                .viewed(self.site, map, &shape)?
        };
        Ok(Factor::new(tensor, distinct))
    }

    /// The sums of `factor` over its labels that are not `kept`.
    fn summed(&self, factor: &Factor, kept: LabelSet) -> Result<Factor> {
        let is_summed = |&axis: &usize| kept >> factor.labels[axis] & 1 == 0;
        let axes = (0..factor.labels.len()).filter(is_summed);
        let axes = AxisList {
            axes: Some(axes.map(|axis| axis as i64).collect()),
            keeps_dims: false,
        };
        let mut tensor = factor.tensor.clone();
        if factor.set & !kept != 0 {
            let sums = tensor.plain_sum(self.site, &axes, Reducer::Sum)?;
            tensor = sums.cast(self.site, tensor.dtype())?;
        }
        Ok(Factor::new(tensor, factor.within(kept)))
    }

    /// The positions of the two factors to multiply next, in order, and the labels that the other
    /// factors or the `result` still need. Outer products come last, since they sum over nothing.
    fn cheapest_pair(
        &self,
        factors: &[Factor],
        result: LabelSet,
    ) -> Option<([usize; 2], LabelSet)> {
        let [once, twice, thrice] = occurrences(factors);
        let pairs =
            (0..factors.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let choices = pairs.map(|pair| {
            let [left, right] = pair.map(|position| factors[position].set);
            let elsewhere = thrice | twice & !(left & right) | once & !(left | right);
            let kept = (left | right) & (result | elsewhere);
            let is_outer = left & right == 0 && left != 0 && right != 0;
            (
                (is_outer, self.volume(left | right), self.volume(kept)),
                pair,
                kept,
            )
        });
        choices.min().map(|(_, pair, kept)| (pair, kept))
    }

    /// The products of two factors, summed over the labels that are not `kept`. Both have those.
    fn product(&self, left: &Factor, right: &Factor, kept: LabelSet) -> Result<Factor> {
        let site = self.site;
        let batch = left.within(right.set & kept);
        let inner = left.within(!kept);
        let rows = left.within(!right.set);
        let columns = right.within(!left.set);
        let labels = [&batch[..], &rows, &columns].concat();
        let shape = self.shape(&labels);
        check_shape(site, &shape)?;

        if inner.is_empty() {
            let broadcastable = |factor: &Factor| {
                let extent = |label: &Label| match factor.labels.contains(label) {
                    true => self.extents[*label],
                    false => 1,
                };
                let shape: Extents = labels.iter().map(extent).collect();
                factor
                    .arranged(site, &factor.among(&labels))?
                    .reshaped(site, &shape)
            };
            let product =
                broadcastable(left)?.binary(site, BinaryOp::Mul, &broadcastable(right)?)?;
            return Ok(Factor::new(product, labels));
        }

        let matrices = |factor: &Factor, rows: &[Label], columns: &[Label]| {
            let mut shape = self.shape(&batch);
            shape.extend([rows, columns].map(|labels| layout::count(&self.shape(labels))));
            factor
                .arranged(site, &[&batch[..], rows, columns].concat())?
                .reshaped(site, &shape)
        };
        let left = matrices(left, &rows, &inner)?;
        let right = matrices(right, &inner, &columns)?;
        let product = matmul(&left, site, (&right).into())?;
        Ok(Factor::new(product.reshaped(site, &shape)?, labels))
    }
}
