//! Merging two sorted inputs, cut into tiles along the merge path.

mod kernels;
pub(super) mod processor;

use super::sort::DynOrder;
use crate::lang::dynamic::{Item, Type};
use crate::lang::{Data, Op, Real};
use crate::lazy::{Input, Lazy, Output, Sink};
use crate::runtime::with_fitting_groups;
use crate::{LaunchConfig, Result, Stream};

impl Stream {
    /// Writes the numbers of two inputs in the order that [`sort`](Self::sort) gives, which each is
    /// in already.
    ///
    /// # Errors
    /// If the output is shorter than both inputs' capacities together. An input that is out of
    /// order is a fault, unless the output holds each item once all the same, in an unspecified
    /// order.
    pub fn merge<'a, T: Real>(
        &self,
        first: impl Input<'a, Item = T>,
        second: impl Input<'a, Item = T>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let less = DynOrder::ascending(Type::of::<T>()).less()?;
        self.merge_by(first, second, less.retyped(), output)
    }

    /// As [`merge`](Self::merge), for inputs that are sorted by `less`. Among equal items, those of
    /// `first` come first.
    ///
    /// For keys with values, `zip` each input and `unzip` the output.
    ///
    /// # Errors
    /// As [`merge`](Self::merge). A comparison that contradicts itself is treated as an input that
    /// is out of order.
    pub fn merge_by<'a, T: Data>(
        &self,
        first: impl Input<'a, Item = T>,
        second: impl Input<'a, Item = T>,
        less: Op<'a, (T, T), bool>,
        output: impl Output<'a, Item = T>,
    ) -> Result<()> {
        let inputs = [first.lazy().erased(), second.lazy().erased()];
        merge(
            self,
            Type::of::<T>(),
            inputs,
            less.retyped(),
            output.sink().erased(),
        )
    }
}

fn merge<'a>(
    stream: &Stream,
    item: Type,
    [first, second]: [Lazy<'a, Item>; 2],
    less: Op<'a, (Item, Item), bool>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let is_in_a_graph = first.is_in_a_graph() || second.is_in_a_graph() || less.is_in_a_graph();
    stream.undisturbed(is_in_a_graph, |stream| {
        launch(stream, item, &first, &second, &less, output)
    })
}

fn launch<'a>(
    stream: &Stream,
    item: Type,
    first: &Lazy<'a, Item>,
    second: &Lazy<'a, Item>,
    less: &Op<'a, (Item, Item), bool>,
    output: Sink<'a, Item>,
) -> Result<()> {
    let len = first.capacity()?.saturating_add(second.capacity()?);
    output.require(len, "a merge")?;
    let mut output = if first.is_exact() && second.is_exact() {
        // SAFETY: whatever the comparison answers, the kernel writes as many items as the inputs
        // have.
        unsafe { output.overwritten(len) }
    } else {
        output
    };

    let target = stream.device().target();
    let bytes = item.bytes().max(1);
    let tuning = stream.tuning();
    let [group, items] = ["group", "items"].map(tuning.family("merge"));
    // An odd number keeps neighbouring lanes on different banks.
    let items = (items * 4 / bytes).min(items) | 1;
    let room = target.max_shared_bytes as usize / 2;
    with_fitting_groups(|| {
        let group = target.fit_group(group.min(room / (items * bytes)));
        let tile_len = if target.is_processor() {
            processor::TILE_LEN
        } else {
            group * items
        };
        let tiles = len.div_ceil(tile_len);
        let grid = |groups: usize| LaunchConfig::grid(groups.min(target.max_grid[0] as usize));

        let mut splits = stream.zeros::<u64>(tiles + 1)?;
        if tiles > 1 || !target.is_processor() {
            let config = grid((tiles + 1).div_ceil(group)).group(group);
            let arguments = (first, second, less, &mut splits);
            kernels::split::launch(stream, config, item, tile_len, arguments)?;
        }
        let arguments = (first, second, less, &splits, &mut output);
        if target.is_processor() {
            processor::merge::launch(stream, grid(tiles), item, arguments)
        } else {
            kernels::merge::launch(stream, grid(tiles), item, group, items, arguments)
        }
    })
}
