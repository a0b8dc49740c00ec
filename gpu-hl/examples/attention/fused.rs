//! Attention in one kernel: `softmax(q kᵀ / √width) v`, without ever storing the scores.
//!
//! A group takes a tile of queries, and goes through the keys a tile at a time. For each query it
//! keeps the greatest score so far, and sums that are relative to that. When a greater score turns
//! up, it scales the sums down. That is the "online" softmax of FlashAttention.

use gpu_hl::prelude::*;

/// How the work is cut up.
#[derive(Clone, Copy, Debug, Data)]
pub(crate) struct Tiles {
    pub lanes: usize,
    pub queries: usize,
    pub keys: usize,
    /// The items of each query, key and value: a multiple of 16.
    pub width: usize,
    /// How many groups should fit on a compute unit.
    pub resident: usize,
}

impl Tiles {
    /// Large tiles need matrix units, and the shared memory that comes with them.
    pub(crate) fn fitting(device: &Device, width: usize) -> Self {
        let (lanes, keys, resident) = match device.target() {
            target if !target.matrix_units => (64, 32, 1),
            target if target.max_shared_bytes < 200 << 10 => (128, 64, 1),
            // While one group multiplies, the other takes its powers.
            _ => (256, 64, 2),
        };
        let queries = lanes / 2;
        Self {
            lanes,
            queries,
            keys,
            width,
            resident,
        }
    }
}

/// Each buffer has the shape `[batch, heads, tokens, width]`. With `is_causal`, a token attends only
/// to itself and those before it.
pub(crate) fn attend(
    stream: &Stream,
    [q, k, v]: [View<'_, bf16>; 3],
    [batch, heads, tokens, width]: [usize; 4],
    is_causal: bool,
    out: &mut Buffer<bf16>,
) -> gpu_hl::Result<()> {
    let tiles = Tiles::fitting(stream.device(), width);
    let config = LaunchConfig::grid([tokens.div_ceil(tiles.queries), batch * heads]);
    attention::launch(stream, config, tiles, (tokens, is_causal, &q, &k, &v, out))
}

#[kernel(group = tiles.lanes, groups_per_unit = tiles.resident, fast_math)]
pub(crate) fn attention(
    #[host] tiles: Tiles,
    tokens: usize,
    is_causal: bool,
    q: &[bf16],
    k: &[bf16],
    v: &[bf16],
    out: &mut [bf16],
) {
    let width = tiles.width;
    let head = group_id_along(1) * tokens * width;
    // The last queries have the most keys to see, so they start first.
    let first_query = (group_count() - 1 - group_id()) * tiles.queries;
    let seen = if is_causal {
        first_query + tiles.queries
    } else {
        tokens
    };

    let shape = [tokens, width];
    let queries = q[head..]
        .as_matrix(shape)
        .load([first_query, 0], [tiles.queries, width]);
    let keys = k[head..]
        .as_matrix(shape)
        .tiles_down([0, 0], [tiles.keys, width]);
    let values = v[head..]
        .as_matrix(shape)
        .tiles_down([0, 0], [tiles.keys, width]);

    // Powers of two are the cheapest.
    let scale = std::f32::consts::LOG2_E / (width as f32).sqrt();
    let mut greatest = matrix_tile([tiles.queries, 1], f32::NEG_INFINITY);
    let mut total = matrix_tile([tiles.queries, 1], 0.0f32);
    let mut sums = matrix_tile([tiles.queries, width], 0.0f32);

    let keys = keys.take(seen.div_ceil(tiles.keys));
    keys.for_each_with(values, |step, keys, values| {
        let mut scores = matrix_tile([tiles.queries, tiles.keys], 0.0f32);
        scores.add_product(queries, keys.t());

        // Only a tile at the diagonal or at the end has keys that must not count.
        let first_key = step * tiles.keys;
        let end = first_key + tiles.keys;
        if end > tokens || is_causal && end > first_query {
            scores = scores.map_indexed(|row, column, score| {
                let last_key = if is_causal { first_query + row } else { tokens };
                let counts = first_key + column <= last_key.min(tokens - 1);
                select(counts, score, f32::NEG_INFINITY)
            });
        }

        let in_tile = scores.reduce_rows(|x, y| x.max(y)) * scale;
        let new_greatest = greatest.zip_map(in_tile, |x, y| x.max(y));
        let weights = scores.zip_map(new_greatest, |score, most| {
            score.mul_add(scale, -most).exp2()
        });
        let shrinkage = (greatest - new_greatest).map(|difference| difference.exp2());
        greatest = new_greatest;
        total = total * shrinkage + weights.reduce_rows(|x, y| x + y);
        sums = sums * shrinkage;
        sums.add_product(weights.cast::<bf16>(), values);
    });

    let means = (sums / total).cast::<bf16>();
    out[head..].as_matrix(shape).store([first_query, 0], means);
}
