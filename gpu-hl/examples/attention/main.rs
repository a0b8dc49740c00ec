//! Fused attention from tiles, checked against the same in tensors.

mod fused;

use std::time::Instant;

use anyhow::ensure;
use gpu_hl::DeviceKind;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;

fn main() -> anyhow::Result<()> {
    let device = Device::best()?;
    let stream = device.stream()?;
    let is_gpu = device.info().kind == DeviceKind::Gpu;
    let shape @ [batch, heads, tokens, width] = if is_gpu {
        [2, 8, 2000, 128]
    } else {
        [1, 2, 70, 32]
    };
    let mut random = Random::new(&stream, 1);
    let [q, k, v] = [(); 3].map(|()| random.normal::<f32>(shape).cast::<bf16>());
    let inputs = [q.view()?, k.view()?, v.view()?];
    let inputs = inputs.each_ref().map(AsView::view);

    for is_causal in [false, true] {
        let mut out = stream.zeros(batch * heads * tokens * width)?;
        // The first call compiles the kernel.
        fused::attend(&stream, inputs, shape, is_causal, &mut out)?;
        stream.wait()?;
        let start = Instant::now();
        fused::attend(&stream, inputs, shape, is_causal, &mut out)?;
        stream.wait()?;
        let time = start.elapsed();

        let out = Tensor::from_buffer(&stream, out)
            .reshape(shape)
            .cast::<f32>();
        let error = (out - plain(&q, &k, &v, is_causal)).abs().max(..).item()?;
        println!("causal: {is_causal}, {shape:?} in {time:.2?} on {device}, off by {error:.1e}");
        ensure!(error < 0.03, "the fused kernel is wrong");
    }
    Ok(())
}

/// It stores a score for every pair of tokens.
fn plain(q: &Tensor<bf16>, k: &Tensor<bf16>, v: &Tensor<bf16>, is_causal: bool) -> Tensor<f32> {
    let [tokens, width] = [q.shape()[2], q.shape()[3]];
    let mut scores =
        q.cast::<f32>().matmul(k.cast::<f32>().matrix_transpose()) / (width as f32).sqrt();
    if is_causal {
        let is_seen = Tensor::<bool>::ones(q.stream(), [tokens, tokens]).tril(0);
        scores = is_seen.select(scores, f32::NEG_INFINITY);
    }
    let weights = (&scores - scores.max(KeepDims(-1))).exp();
    (&weights / weights.sum(KeepDims(-1))).matmul(v.cast::<f32>())
}
