//! Buffers, shared memory and images.

use anyhow::Result;
use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::lang::{CacheHint, broadcast};
use gpu_hl::prelude::*;
use gpu_hl::{Image, Texture};

use crate::harness::{Context, same, skip};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Mixed {
    id: u64,
    weight: f32,
    small: i16,
    bytes: [u8; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, packed)]
struct Packed(u8, u32, i16, u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Body {
    position: [f32; 3],
    id: u32,
}

#[kernel]
fn edit_structs(
    mixed: &mut [Mixed],
    packed: &mut [Packed],
    bodies: &mut [Body],
    extra: Mixed,
    flag: bool,
) {
    let i = global_id();
    let before = mixed[i];
    mixed[i].small -= extra.small;
    mixed[i].bytes[1] = before.bytes[0] + flag as u8;
    mixed[i].id = before.id + before.weight as u64 + extra.id;
    packed[i].1 += packed[i].2 as u32;
    packed[i].3 = 9;
    bodies[i].position[i % 3] += 1.0;
    bodies[i].id = before.bit_cast::<[u32; 4]>()[2];
}

pub(super) fn structs_in_buffers(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let make = |i: u8| Mixed {
        id: u64::from(i) << 33,
        weight: f32::from(i) + 0.5,
        small: -3,
        bytes: [i, 200],
    };
    let mut mixed = stream.upload(&[0, 1, 2, 3].map(make))?;
    let (mut packed, mut bodies) = (
        stream.upload(&[Packed(1, 0x0102_0304, -5, 2); 4])?,
        stream.zeros(4)?,
    );
    let arguments = (
        &mut mixed,
        &mut packed,
        &mut bodies,
        Mixed {
            id: 7,
            small: 4,
            ..Mixed::default()
        },
        true,
    );
    edit_structs::compile(&context.device)?.launch(
        &stream,
        LaunchConfig::grid(1).group(4),
        arguments,
    )?;
    let edited = |i: u8| Mixed {
        id: make(i).id + u64::from(i) + 7,
        small: -7,
        bytes: [i, i + 1],
        ..make(i)
    };
    same(&stream.download(&mixed)?, &[0, 1, 2, 3].map(edited))?;
    same(
        &stream.download(&packed)?,
        &[Packed(1, 0x0102_02ff, -5, 9); 4],
    )?;
    let moved = |i: u8| Body {
        position: [0, 1, 2].map(|axis| f32::from(axis == i % 3)),
        id: make(i).weight.to_bits(),
    };
    same(&stream.download(&bodies)?, &[0, 1, 2, 3].map(moved))
}

#[kernel]
fn cut_up(x: &[u16], reversed: &mut [u16], sums: &mut [u32]) {
    let i = global_id();
    let items = x.hint(CacheHint::Streaming).chunk(i, 8).to_items();
    reversed
        .chunk(i, 8)
        .copy_from_slice(&Items::from_fn(8, |k| items[7 - k]));
    let mut sum = 0;
    for item in &x[i..2 * i + 1] {
        sum += *item as u32;
    }
    for pair in x[3..].chunks_exact(2) {
        sum += (pair[0] * pair[1]) as u32;
    }
    let [a, b] = x[i + 1..][..2].to_array();
    // SAFETY: there are four lanes, and 32 items.
    sums[i] = sum + (a + b + x[..=5][4..6][1] + unsafe { x.unchecked() }[i]) as u32;
}

pub(super) fn slices_and_chunks(context: &Context) -> Result<()> {
    let (stream, program) = (context.device.stream()?, cut_up::compile(&context.device)?);
    let all: Vec<u16> = (0..34).map(|i| i * 3 + 1).collect();
    let buffer = stream.upload(&all)?;
    // The second view is misaligned, and has a length that no chunk divides.
    for range in [0..32, 1..34] {
        let (x, mut reversed, mut sums) =
            (&all[range.clone()], stream.zeros(32)?, stream.zeros(4)?);
        program.launch(
            &stream,
            LaunchConfig::grid(1).group(4),
            (buffer.slice(range)?, &mut reversed, &mut sums),
        )?;
        let expected: Vec<_> = x
            .chunks_exact(8)
            .flat_map(|chunk| chunk.iter().rev().copied())
            .collect();
        same(&stream.download(&reversed)?, &expected)?;
        let products: u32 = x[3..]
            .chunks_exact(2)
            .map(|pair| u32::from(pair[0] * pair[1]))
            .sum();
        let rest = |i: usize| x[i..=2 * i].iter().sum::<u16>() + x[i + 1] + x[i + 2] + x[5] + x[i];
        same(
            &stream.download(&sums)?,
            &[0, 1, 2, 3].map(|i| products + u32::from(rest(i))),
        )?;
    }
    Ok(())
}

/// Reverses the order of chunks of 1, 2, 4 and 8 items, and rotates each. The first result is read
/// backwards, and the second written backwards.
#[kernel(group = 16)]
fn mirror_chunks<T: Integer + Storable>(x: &[T], first: &mut [T], second: &mut [T]) {
    let own = global_id();
    let opposite = global_size() - 1 - own;
    #[unroll]
    for level in 0..4usize {
        let len = 1usize << level;
        let rotated = |index: usize| {
            let items = x.chunk(index, len).to_items();
            Items::from_fn(len, |k| items[(k + 1) % len])
        };
        let start = level * x.len() / len;
        first
            .chunk(start + own, len)
            .copy_from_slice(&rotated(opposite));
        second
            .chunk(start + opposite, len)
            .copy_from_slice(&rotated(own));
    }
}

/// A processor moves these as vectors, and shuffles them.
pub(super) fn chunks_of_adjacent_lanes(context: &Context) -> Result<()> {
    const LANES: usize = 32;

    fn check<T>(stream: &Stream, x: &[T]) -> Result<()>
    where
        T: Integer + Storable + Default + PartialEq + std::fmt::Debug,
    {
        let mut expected = vec![T::default(); 4 * x.len()];
        for (level, results) in expected.chunks_mut(x.len()).enumerate() {
            let mirrored = x.chunks(1 << level).take(LANES).rev();
            for (result, chunk) in results.chunks_mut(1 << level).zip(mirrored) {
                result.copy_from_slice(chunk);
                result.rotate_left(1);
            }
        }
        let mut first = stream.zeros(expected.len())?;
        let mut second = stream.zeros(expected.len())?;
        let arguments = (&stream.upload(x)?, &mut first, &mut second);
        mirror_chunks::<T>::launch(stream, LaunchConfig::linear(LANES), arguments)?;
        same(&stream.download(&first)?, &expected)?;
        same(&stream.download(&second)?, &expected)
    }

    let stream = context.device.stream()?;
    let scrambled = |i: usize| (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let words: [u64; 8 * LANES] = std::array::from_fn(scrambled);
    check(&stream, &words.map(|word| word as i8))?;
    check(&stream, &words.map(|word| word as u32))?;
    check(&stream, &words)
}

#[kernel(group = [4, 4])]
fn share(results: &mut [[u64; 6]]) {
    let (x, y, lane) = (local_id_along(0), local_id_along(1), local_index());
    let mut tile = Shared::<[[u32; 5]; 4]>::new();
    let mut pairs = Shared::<[(bool, u64)]>::with_len(group_lanes());
    let mut spare = Shared::<[u16]>::sized_at_launch();
    let mut total = Shared::<u32>::new();
    tile[y][x] = lane as u32;
    pairs[lane] = (lane % 2 == 0, (lane as u64) << 40);
    spare[2 * lane] = 7;
    total.fetch_add(2, Relaxed);
    barrier();
    let (even, high) = pairs[15 - lane];
    let words = tile.view_as::<u64>();
    results[lane] = [
        (tile[x][y] + tile[y][4]) as u64,
        high + even as u64,
        (spare[lane] as usize + spare.len()) as u64,
        *total as u64,
        words[0] + words.len() as u64,
        broadcast((lane + 3, 1.5)).0 as u64,
    ];
}

pub(super) fn shared_memory(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut results = stream.zeros(16)?;
    share::compile(&context.device)?.launch(
        &stream,
        LaunchConfig::grid(1).shared_bytes(80),
        (&mut results,),
    )?;
    let row = |i: u64| {
        [
            i % 4 * 4 + i / 4,
            ((15 - i) << 40) + i % 2,
            47 - i % 2 * 7,
            32,
            (1 << 32) + 10,
            3,
        ]
    };
    same(
        &stream.download(&results)?,
        &(0..16).map(row).collect::<Vec<_>>(),
    )
}

#[kernel]
fn update<T: Integer + Storable + gpu_hl::lang::Atomic>(cells: &mut [T], floats: &mut [Vec2<f32>]) {
    let i = global_id() as T;
    cells[0].fetch_add(i, Relaxed);
    cells[1].fetch_sub(i, Relaxed);
    cells[2].fetch_min(i + 3 as T, Relaxed);
    cells[3].fetch_max(i, Relaxed);
    cells[4].fetch_and(!(T::ONE << (i & 3 as T)), Relaxed);
    cells[5].fetch_or(i, Relaxed);
    cells[6].fetch_xor(i, Relaxed);
    let taken = cells[7].swap(T::ZERO, Relaxed);
    cells[8].fetch_add(taken, Relaxed);
    if cells[9].compare_and_swap(20 as T, 21 as T, Relaxed) == 20 as T {
        let seen = cells[9].load(Relaxed);
        cells[10].store(seen, Relaxed);
    }
    floats[0].y.fetch_add(0.5, Relaxed);
}

pub(super) fn atomics(context: &Context) -> Result<()> {
    fn check<
        T: Integer + Storable + gpu_hl::lang::Atomic + From<i32> + PartialEq + std::fmt::Debug,
    >(
        device: &Device,
    ) -> Result<()> {
        let stream = device.stream()?;
        let (mut cells, mut floats) = (stream.upload(&[T::from(20); 11])?, stream.zeros(1)?);
        update::<T>::compile(device)?.launch(
            &stream,
            LaunchConfig::grid(3).group(33),
            (&mut cells, &mut floats),
        )?;
        same(
            &stream.download(&cells)?,
            &[4871, -4831, 3, 98, 16, 127, 20 ^ 99, 0, 40, 21, 21].map(T::from),
        )?;
        same(&stream.download(&floats)?, &[Vec2 { x: 0.0, y: 49.5 }])
    }
    check::<i32>(&context.device)?;
    if !context.device.supports(Feature::Atomics64) {
        return Err(skip("it lacks 64-bit atomics; the others passed"));
    }
    check::<i64>(&context.device)
}

#[kernel]
fn mix_images(texture: Texture<f32>, numbers: &Image<[u8; 4], 1>, result: &mut Image<[f32; 4]>) {
    let (x, y) = (global_id_along(0), global_id_along(1));
    let centre = [x as f32 + 0.5, y as f32 + 0.5];
    let last = numbers.load([numbers.size()[0] - 1]).w + result.size()[1] as u32;
    let loaded = texture.load_offset([1, 1], [-1, y as i32 - 1]);
    result.store(
        [x, y],
        vec4(
            texture.sample(centre),
            texture.sample_offset(centre, [1, 0]),
            loaded,
            last as f32,
        ),
    );
}

pub(super) fn images(context: &Context) -> Result<()> {
    if !context
        .device
        .supports(Feature::Image(Image::<[u8; 4], 1>::TYPE))
    {
        return Err(skip("the device has no images"));
    }
    let stream = context.device.stream()?;
    let (mut source, mut numbers, mut result) = (
        stream.image([2, 2])?,
        stream.image([3])?,
        stream.image([2, 2])?,
    );
    stream.copy(&[1.0, 2.0, 3.0, 4.0], &mut source)?;
    stream.copy(&[[0; 4], [0; 4], [1, 2, 3, 40]], &mut numbers)?;
    let arguments = (
        source.texture(Sampler::nearest().address(AddressMode::Clamp))?,
        &numbers,
        &mut result,
    );
    mix_images::compile(&context.device)?.launch(
        &stream,
        LaunchConfig::grid(1).group([2, 2]),
        arguments,
    )?;
    let expected = [
        [1.0, 2.0, 1.0, 42.0],
        [2.0, 2.0, 1.0, 42.0],
        [3.0, 4.0, 3.0, 42.0],
        [4.0, 4.0, 3.0, 42.0],
    ];
    same(&stream.download(&result)?, &expected)
}
