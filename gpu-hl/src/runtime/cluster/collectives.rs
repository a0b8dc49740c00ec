//! The typed calls, which check all that one rank can know.

use super::totals::Totals;
use super::{Communicator, Reduction};
use crate::backend::{Combine, Region, Transfer};
use crate::runtime::{AsView, AsViewMut, Mode, Span, Stream};
use crate::{DType, Element, Error, Number, Order, Result};

impl Communicator {
    /// Replaces each rank's `items` with the reduction of all ranks' items.
    ///
    /// # Errors
    /// As [all calls](Self#errors). Complex numbers have only sums and means, and 16-bit integers
    /// only [`Reduction::Sum`] and [`Reduction::Mean`].
    pub fn all_reduce<T: Number>(
        &mut self,
        stream: &Stream,
        items: &mut impl AsViewMut<Item = T>,
        reduction: Reduction,
    ) -> Result<()> {
        let items = span_of(items)?;
        self.reduce_in_place::<T>(stream, "an all-reduce", items, reduction, None)
    }

    /// As [`all_reduce`](Self::all_reduce), but only the items of rank `root` change.
    ///
    /// # Errors
    /// As there.
    pub fn reduce<T: Number>(
        &mut self,
        stream: &Stream,
        items: &mut impl AsViewMut<Item = T>,
        reduction: Reduction,
        root: usize,
    ) -> Result<()> {
        let items = span_of(items)?;
        self.reduce_in_place::<T>(
            stream,
            "a reduce",
            items,
            reduction,
            Some(self.member(root)?),
        )
    }

    /// The caller has borrowed `items` mutably. Without a `root`, every rank gets the result.
    fn reduce_in_place<T: Number>(
        &mut self,
        stream: &Stream,
        name: &'static str,
        items: Span<'_>,
        reduction: Reduction,
        root: Option<usize>,
    ) -> Result<()> {
        self.check(stream, name, [items])?;
        let gets_result = root.is_none_or(|root| root == self.rank());
        let exchange = |this: &mut Self, span: Span<'_>, combine| {
            let transfer = match root {
                None => Transfer::AllReduce(span.region(), combine),
                Some(root) => Transfer::Reduce(span.region(), combine, root),
            };
            // SAFETY: the span is the borrowed items or a new buffer.
            unsafe { this.run(stream, name, &[(span, Mode::Write)], &[transfer]) }
        };
        let Some(totals) = Totals::new(T::DTYPE, reduction, self.size()) else {
            let combine = self.combine::<T>(reduction)?;
            return exchange(self, items, combine);
        };
        let wide = totals.widen(stream, items)?;
        exchange(self, wide.view().span, totals.combine())?;
        if gets_result {
            totals.narrow(stream, wide.view().span, items)
        } else {
            Ok(())
        }
    }

    /// Replaces each rank's `items` with those of rank `root`.
    ///
    /// # Errors
    /// As [all calls](Self#errors).
    pub fn broadcast(
        &mut self,
        stream: &Stream,
        items: &mut impl AsViewMut,
        root: usize,
    ) -> Result<()> {
        let items = span_of(items)?;
        let transfer = Transfer::Broadcast(items.region(), self.member(root)?);
        let mode = if root == self.rank() {
            Mode::Write
        } else {
            Mode::Rewrite
        };
        // SAFETY: the items are borrowed mutably.
        unsafe { self.run(stream, "a broadcast", &[(items, mode)], &[transfer]) }
    }

    /// Fills `to` with each rank's `from`, in the order of the ranks.
    ///
    /// # Errors
    /// As [all calls](Self#errors). `to` must be [`size`](Self::size) times as long as `from`.
    pub fn all_gather<T: Element>(
        &mut self,
        stream: &Stream,
        from: &impl AsView<Item = T>,
        to: &mut impl AsViewMut<Item = T>,
    ) -> Result<()> {
        self.require_shares(to.len(), from.len())?;
        let from = span_of(from)?;
        let to = span_of(to)?;
        let transfer = Transfer::AllGather {
            from: from.region(),
            to: to.region(),
        };
        // SAFETY: the lengths fit, and `to` is borrowed mutably.
        unsafe {
            self.run(
                stream,
                "an all-gather",
                &[(from, Mode::Read), (to, Mode::Rewrite)],
                &[transfer],
            )
        }
    }

    /// Reduces the ranks' `from`, cuts the result into equal shares, and gives each rank its own in
    /// `to`.
    ///
    /// # Errors
    /// As [`all_reduce`](Self::all_reduce). `from` must be [`size`](Self::size) times as long as
    /// `to`.
    pub fn reduce_scatter<T: Number>(
        &mut self,
        stream: &Stream,
        from: &impl AsView<Item = T>,
        to: &mut impl AsViewMut<Item = T>,
        reduction: Reduction,
    ) -> Result<()> {
        self.require_shares(from.len(), to.len())?;
        let name = "a reduce-scatter";
        let from = span_of(from)?;
        let to = span_of(to)?;
        self.check(stream, name, [from, to])?;
        let exchange = |this: &mut Self, from: Span<'_>, to: Span<'_>, combine| {
            let transfer = Transfer::ReduceScatter {
                from: from.region(),
                to: to.region(),
                combine,
            };
            // SAFETY: the lengths fit, and `to` is borrowed mutably or is a new buffer.
            unsafe {
                this.run(
                    stream,
                    name,
                    &[(from, Mode::Read), (to, Mode::Rewrite)],
                    &[transfer],
                )
            }
        };
        let Some(totals) = Totals::new(T::DTYPE, reduction, self.size()) else {
            let combine = self.combine::<T>(reduction)?;
            return exchange(self, from, to, combine);
        };
        let wide = totals.widen(stream, from)?;
        let share = stream.zeros::<u8>(wide.len() / self.size())?;
        exchange(self, wide.view().span, share.view().span, totals.combine())?;
        totals.narrow(stream, share.view().span, to)
    }

    /// Sends `items` to rank `peer`, which [receives](Self::receive) as many. It may not end before
    /// that, so ranks that both send and receive use [`send_receive`](Self::send_receive).
    ///
    /// # Errors
    /// As [all calls](Self#errors), and if `peer` is this rank.
    pub fn send(&mut self, stream: &Stream, items: &impl AsView, peer: usize) -> Result<()> {
        let items = span_of(items)?;
        let transfer = Transfer::Send(items.region(), self.other(peer)?);
        // SAFETY: the items are only read, and the peer is another rank.
        unsafe { self.run(stream, "a send", &[(items, Mode::Read)], &[transfer]) }
    }

    /// Fills `items` with what rank `peer` sends.
    ///
    /// # Errors
    /// As [`send`](Self::send).
    pub fn receive(
        &mut self,
        stream: &Stream,
        items: &mut impl AsViewMut,
        peer: usize,
    ) -> Result<()> {
        let items = span_of(items)?;
        let transfer = Transfer::Receive(items.region(), self.other(peer)?);
        // SAFETY: the items are borrowed mutably, and the peer is another rank.
        unsafe { self.run(stream, "a receive", &[(items, Mode::Rewrite)], &[transfer]) }
    }

    /// Sends `from` to rank `target` while it receives `to` from rank `source`, as each rank of a
    /// ring does.
    ///
    /// # Errors
    /// As [all calls](Self#errors). If one of the two is this rank, both must be, with equal
    /// lengths.
    pub fn send_receive<T: Element>(
        &mut self,
        stream: &Stream,
        from: &impl AsView<Item = T>,
        target: usize,
        to: &mut impl AsViewMut<Item = T>,
        source: usize,
    ) -> Result<()> {
        if [target, source] == [self.rank(); 2] {
            self.require_own(from.len(), to.len())?;
        } else {
            self.other(target).and(self.other(source))?;
        }
        let from = span_of(from)?;
        let to = span_of(to)?;
        let transfers = [
            Transfer::Send(from.region(), target),
            Transfer::Receive(to.region(), source),
        ];
        // SAFETY: `to` is borrowed mutably, and this rank receives what it sends itself.
        unsafe {
            self.run(
                stream,
                "a send-receive",
                &[(from, Mode::Read), (to, Mode::Rewrite)],
                &transfers,
            )
        }
    }

    /// Sends the first `send_counts[0]` elements of `from` to rank 0, the next `send_counts[1]` to
    /// rank 1, and so on, and fills `to` in the same way with `receive_counts[r]` elements from
    /// each rank `r`.
    ///
    /// # Errors
    /// As [all calls](Self#errors). Each list must have a count for each rank, and add up to its
    /// elements.
    pub fn all_to_all<T: Element>(
        &mut self,
        stream: &Stream,
        from: &impl AsView<Item = T>,
        send_counts: &[usize],
        to: &mut impl AsViewMut<Item = T>,
        receive_counts: &[usize],
    ) -> Result<()> {
        let sent = self.cut(from, send_counts, "send")?;
        let received = self.cut(&*to, receive_counts, "receive")?;
        self.require_own(send_counts[self.rank()], receive_counts[self.rank()])?;
        let pairs = sent.into_iter().zip(received).enumerate();
        let transfers = pairs.flat_map(|(peer, (from, to))| {
            [Transfer::Send(from, peer), Transfer::Receive(to, peer)]
        });
        let uses = [
            (from.view().span, Mode::Read),
            (to.view().span, Mode::Rewrite),
        ];
        // SAFETY: the parts lie within the two, `to` is borrowed mutably, and this rank receives
        // what it sends itself.
        unsafe { self.run(stream, "an all-to-all", &uses, &Vec::from_iter(transfers)) }
    }

    /// A part of `items` for each rank.
    fn cut<'a, T: Element>(
        &self,
        items: &'a impl AsView<Item = T>,
        counts: &[usize],
        verb: &str,
    ) -> Result<Vec<Region<'a>>> {
        let total = counts.iter().map(|&count| count as u128).sum::<u128>();
        let len = items.len();
        if counts.len() != self.size() {
            return Err(Error::invalid(format!(
                "there are {} {verb} counts for {} ranks",
                counts.len(),
                self.size()
            )));
        }
        if total != len as u128 {
            return Err(Error::invalid(format!(
                "the {verb} counts add up to {total}, and there are {len} elements"
            )));
        }
        let span = span_of(items)?;
        let mut end = 0;
        let part = |count: &usize| {
            let start = end;
            let bytes = count * size_of::<T>();
            end += bytes;
            span.part(start, bytes).region()
        };
        Ok(counts.iter().map(part).collect())
    }

    fn combine<T: Number>(&self, reduction: Reduction) -> Result<Combine> {
        let is_linear = matches!(
            reduction,
            Reduction::Sum | Reduction::NativeSum | Reduction::Mean
        );
        match matches!(T::DTYPE, DType::I16 | DType::U16) || T::DTYPE.is_complex() && !is_linear {
            true => Err(self.device.unsupported(format!(
                "the reduction `{reduction:?}` of {} across ranks",
                T::DTYPE
            ))),
            false => Ok((reduction, T::DTYPE.real())),
        }
    }

    fn member(&self, rank: usize) -> Result<usize> {
        super::Placement::new(rank, self.size()).map(|_| rank)
    }

    fn other(&self, rank: usize) -> Result<usize> {
        match rank == self.rank() {
            true => Err(Error::invalid(format!(
                "rank {rank} can send to itself only while it receives from itself"
            ))),
            false => self.member(rank),
        }
    }

    fn require_own(&self, sent: usize, received: usize) -> Result<()> {
        let rank = self.rank();
        match sent == received {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "rank {rank} sends itself {sent} elements, and expects {received}"
            ))),
        }
    }

    fn require_shares(&self, whole: usize, share: usize) -> Result<()> {
        let size = self.size();
        match share.checked_mul(size) == Some(whole) {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "{whole} elements are not {share} for each of {size} ranks"
            ))),
        }
    }
}

/// The bytes of `items`. Another rank cannot learn their order, so all ranks take a matrix to be
/// row-major.
fn span_of(items: &impl AsView) -> Result<Span<'_>> {
    match items.significant_order() {
        Some(Order::ColumnMajor) => Err(Error::invalid(
            "another rank cannot tell that an array is column-major; if all ranks store theirs so, pass its `view()` or \
             `view_mut()`",
        )),
        _ => Ok(items.view().span),
    }
}
