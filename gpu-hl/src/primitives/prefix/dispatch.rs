//! The launches of a job.

use super::policy::{Demand, MOST_SPANS, Pass, Policy};
use crate::collective::LookBack;
use crate::lang::{Data, packed_size};
use crate::{Buffer, LaunchConfig, Result, Stream};

/// How a job is spread over a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    policy: Policy,
    groups: usize,
    state_len: usize,
}

/// Launches a job's kernel with that state.
type Launch<'a> = dyn FnMut(LaunchConfig, Policy, &mut Buffer<u64>) -> Result<()> + 'a;

impl Plan {
    /// For up to `len` items of a job whose totals are `S`s.
    pub(crate) fn new<S: Data>(stream: &Stream, demand: Demand, len: usize) -> Self {
        let policy = Policy::choose(stream.device().target(), demand, packed_size::<S>(), len);
        let tiles = len.div_ceil(policy.tile_len());
        let groups = if policy.pass == Pass::Spans { tiles.min(MOST_SPANS) } else { tiles };
        let state_len = match policy.pass {
            Pass::LookBack => LookBack::<S>::state_len(tiles),
            Pass::Recount => 0,
            Pass::Totals | Pass::Spans => groups.saturating_sub(1) * packed_size::<S>().div_ceil(8),
        };
        Self { policy, groups, state_len }
    }

    /// Whether the first launch is the one that writes the outputs.
    pub(crate) fn is_one_launch(self) -> bool {
        self.policy.pass != Pass::Spans || self.groups <= 1
    }

    pub(crate) fn launch(self, stream: &Stream, launch: &mut Launch<'_>) -> Result<()> {
        let (config, mut state) = (LaunchConfig::grid(self.groups), stream.zeros(self.state_len)?);
        if !self.is_one_launch() {
            launch(config, Policy { pass: Pass::Totals, ..self.policy }, &mut state)?;
        }
        launch(config, self.policy, &mut state)
    }
}
