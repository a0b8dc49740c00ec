//! Finds clusters of points with Lloyd's k-means algorithm.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;

const POINTS: i64 = 6000;
const CLUSTERS: i64 = 4;

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    let mut random = Random::new(&stream, 1);

    // The points lie around the corners of a square, which they take in turn.
    let corners = [0.0f32, 0.0, 0.0, 8.0, 8.0, 0.0, 8.0, 8.0];
    let corners = Tensor::from_slice(&stream, &corners).reshape([CLUSTERS, 2]);
    let homes = Tensor::<i64>::arange(&stream, 0..POINTS) % CLUSTERS;
    let points = corners.at(&homes) + random.normal::<f32>([POINTS, 2]);

    let clusters = Tensor::<i64>::arange(&stream, 0..CLUSTERS);
    let mut centres = points.at(s![..CLUSTERS]);
    for _ in 0..10 {
        // The differences of all pairs are never stored: they are fused into the search.
        let distances = (points.at(s![.., NewAxis]) - &centres).square().sum(2);
        let members = clusters
            .at(s![.., NewAxis])
            .eq(distances.argmin(1))
            .cast::<f32>();
        centres = members.matmul(&points) / members.sum(KeepDims(1));
    }

    let error = (&centres - corners).abs().max(..).item()?;
    ensure!(error < 0.15, "a centre is {error} from its corner");
    println!("ok: the centres are\n{centres}");
    Ok(())
}
