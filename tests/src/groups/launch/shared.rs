//! Dynamic shared memory.

use anyhow::{Result, ensure};
use gpu_hl::native::Kernel;
use gpu_hl::prelude::*;

use super::census;
use crate::groups::native::kit::{beyond_il, common, declare, one};
use crate::harness::{Context, refused, same};

type Reverse = (&'static mut [u32], u32);

/// Has each of two groups reverse `words` elements.
fn reverse(
    context: &Context,
    kernel: &Kernel<Reverse>,
    config: LaunchConfig,
    words: u32,
) -> Result<()> {
    let stream = context.device.stream()?;
    let mut expected: Vec<u32> = (0..2 * words).collect();
    let mut x = stream.upload(&expected)?;
    kernel.launch(&stream, config, (&mut x, words))?;
    expected
        .chunks_mut(words as usize)
        .for_each(<[u32]>::reverse);
    same(&stream.download(&x)?, &expected)
}

fn reverser(context: &Context) -> Result<Kernel<Reverse>> {
    beyond_il(&context.device, "shared memory that is sized at launch")?;
    Ok(declare(&common(context)?, "reverse")?)
}

/// On CUDA, that is far beyond the 48 KiB that a kernel has without asking.
pub(super) fn up_to_all_of_it(context: &Context) -> Result<()> {
    let (kernel, config) = (reverser(context)?, LaunchConfig::grid(2).group(4));
    let most = kernel.attributes()?.max_dynamic_shared_bytes;
    ensure!(most >= 16 << 10, "it has {most} bytes");
    for words in [4, most / 16 * 4, 8] {
        reverse(
            context,
            &kernel,
            config.shared_bytes(4 * words as usize),
            words,
        )?;
    }
    ensure!(kernel.attributes()?.max_dynamic_shared_bytes == most);
    let words = ["`reverse`", &(most + 1).to_string(), &most.to_string()];
    refused(kernel.shape(config.shared_bytes(most as usize + 1)), &words).map(drop)
}

pub(super) fn per_lane(context: &Context) -> Result<()> {
    let kernel = reverser(context)?;
    let most = kernel.attributes()?.max_dynamic_shared_bytes as usize;
    // The larger leaves room for 100 lanes or fewer.
    for per_lane in [4, most / 400 * 4] {
        for config in [LaunchConfig::grid(2), LaunchConfig::grid(2).best_group()] {
            let config = config.shared_bytes_per_lane(per_lane).shared_bytes(16);
            let shape = kernel.shape(config)?;
            let lanes = shape.group[0];
            ensure!(
                lanes >= 32 && shape.shared_bytes == 16 + lanes * per_lane as u32,
                "{shape:?}"
            );
            reverse(context, &kernel, config, lanes)?;
        }
    }
    Ok(())
}

pub(super) fn needs_a_taker(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut out = stream.zeros::<u32>(7)?;
    let launched = census(context)?.launch(&stream, one().shared_bytes(4), (&mut out,));
    refused(
        launched,
        &["`census`", "4 bytes of dynamic shared memory", "can have 0"],
    )?;
    if context.device.supports(Feature::OpenClPrograms) {
        let module = common(context)?;
        refused(
            declare::<()>(&module, "nothing")?.launch(&stream, one().shared_bytes(4), ()),
            &["can have 0"],
        )?;
        let launched =
            declare::<Reverse>(&module, "reverse")?.launch(&stream, one(), (&mut out, 1));
        refused(launched, &["`tile`", "shared_bytes"])?;
    }
    Ok(())
}
