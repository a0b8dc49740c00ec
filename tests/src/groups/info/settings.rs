//! Limits, the cache preference and the wait policy. They last as long as the process, so a child
//! changes them.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{CachePreference, Error, Limit, WaitPolicy};

use crate::harness::{Context, Selector, child, same};

pub(super) fn settings_hold_or_are_refused(context: &Context) -> Result<()> {
    child(context, "info::change_settings").run().map(drop)
}

pub(super) fn change_settings(selector: &Selector) -> Result<()> {
    let device = selector.open()?;
    let (stream, double) = (device.stream()?, Snippet::unary("c[idx] = 2 * a[idx];")?);
    let works = || {
        same(
            &stream.download(&double.run(&stream, &stream.upload(&[1, 2, 3])?)?)?,
            &[2, 4, 6],
        )
    };
    limits(&device)?;
    works()?;

    if device.supports(Feature::CachePreference) {
        for preference in [
            CachePreference::Shared,
            CachePreference::Cache,
            CachePreference::Equal,
            CachePreference::None,
        ] {
            device
                .set_cache_preference(preference)
                .with_context(|| format!("{preference:?}"))?;
            same(&[device.cache_preference()?], &[preference])?;
            works()?;
        }
    } else {
        unsupported(device.cache_preference())?;
        unsupported(device.set_cache_preference(CachePreference::Shared))?;
    }

    if device.supports(Feature::WaitPolicy) {
        for policy in [
            WaitPolicy::Block,
            WaitPolicy::Spin,
            WaitPolicy::Yield,
            WaitPolicy::Auto,
        ] {
            device
                .set_wait_policy(policy)
                .with_context(|| format!("{policy:?}"))?;
            same(&[device.wait_policy()?], &[policy])?;
            works()?;
            device.wait()?;
        }
        Ok(())
    } else {
        unsupported(device.wait_policy())?;
        unsupported(device.set_wait_policy(WaitPolicy::Block))
    }
}

fn limits(device: &Device) -> Result<()> {
    if !device.supports(Feature::Limits) {
        unsupported(device.limit(Limit::StackBytes))?;
        return unsupported(device.set_limit(Limit::StackBytes, 2048));
    }
    for limit in [Limit::StackBytes, Limit::PrintfBytes, Limit::HeapBytes] {
        let wanted = 2 * device.limit(limit)?;
        let set = device
            .set_limit(limit, wanted)
            .with_context(|| format!("{limit:?} of {wanted}"))?;
        ensure!(
            wanted > 0 && set >= wanted && device.limit(limit)? == set,
            "{limit:?} is {set}, not {wanted}"
        );
    }
    for limit in [
        Limit::SyncDepth,
        Limit::PendingLaunches,
        Limit::CacheFetchBytes,
        Limit::PersistingCacheBytes,
    ] {
        match device.limit(limit) {
            Ok(value) => println!("{limit:?} is {value}"),
            error => unsupported(error).with_context(|| format!("{limit:?}"))?,
        }
    }
    let before = device.limit(Limit::StackBytes)?;
    let huge = device.set_limit(Limit::StackBytes, 1 << 30);
    ensure!(
        huge.is_err() && device.limit(Limit::StackBytes)? == before,
        "a stack of 1 GiB gave {huge:?}"
    );
    Ok(())
}

#[track_caller]
fn unsupported<T: std::fmt::Debug>(result: gpu_hl::Result<T>) -> Result<()> {
    ensure!(
        matches!(result, Err(Error::Unsupported { .. })),
        "{}: {result:?}",
        std::panic::Location::caller()
    );
    Ok(())
}
