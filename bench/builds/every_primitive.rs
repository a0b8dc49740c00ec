//! A program that calls every primitive on three element types, whose rebuild
//! `cargo xtask bench --builds` times.

use std::fmt::Debug;

use gpu_hl::Result;
use gpu_hl::prelude::*;
use gpu_hl::primitives::Level;

/// What the calls below need of an element type.
trait Number: Real + Storable + Level + From<u8> + Debug {}

impl<T: Real + Storable + Level + From<u8> + Debug> Number for T {}

const ITEMS: [u8; 8] = [3, 1, 4, 4, 5, 9, 2, 6];
const SORTED: [u8; 8] = [1, 2, 3, 4, 4, 5, 6, 9];
/// Cuts eight items into three segments.
const OFFSETS: [u32; 4] = [0, 3, 5, 8];

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;
    call_all::<u32>(&stream)?;
    call_all::<f32>(&stream)?;
    call_all::<f64>(&stream)?;

    // The one primitive that takes only integers.
    let unsigned = stream.upload(&[u32::MAX, 2])?;
    let signed = stream.upload(&[i32::MAX, 2])?;
    let wide = stream.upload(&[u64::MAX, 2])?;
    println!("{}", stream.wrapping_sum(&unsigned)?.read()?);
    println!("{}", stream.wrapping_sum(&signed)?.read()?);
    println!("{}", stream.wrapping_sum(&wide)?.read()?);
    Ok(())
}

fn call_all<T: Number>(stream: &Stream) -> Result<()> {
    element_wise::<T>(stream)?;
    reductions::<T>(stream)?;
    scans::<T>(stream)?;
    selections::<T>(stream)?;
    runs::<T>(stream)?;
    segments::<T>(stream)?;
    axes::<T>(stream)?;
    sorts::<T>(stream)?;
    searches::<T>(stream)?;
    histograms::<T>(stream)
}

fn element_wise<T: Number>(stream: &Stream) -> Result<()> {
    let items = stream.upload(&SORTED.map(T::from))?;
    let mut output = stream.collect(&items)?;
    stream.collect_into(&items, &mut output)?;
    stream.for_each(&mut output, op!(|x: T| x * x))?;
    stream.adjacent_difference_left(&items, op!(|x: T, y: T| x - y), &mut output)?;
    stream.adjacent_difference_right(&items, op!(|x: T, y: T| y - x), &mut output)?;
    println!("{:?}", stream.download(&output)?);
    Ok(())
}

fn reductions<T: Number>(stream: &Stream) -> Result<()> {
    let items = stream.upload(&ITEMS.map(T::from))?;
    let limit = T::from(5);
    let is_small = || op!(|x: T| x < limit);
    let product = stream.reduce(&items, T::from(1), op!(|x: T, y: T| x * y))?;
    println!("{:?}", product.read()?);
    println!("{:?}", stream.sum(&items)?.read()?);
    println!("{:?}", stream.min(&items)?.read()?);
    println!("{:?}", stream.max(&items)?.read()?);
    println!("{:?}", stream.argmin(&items)?.read()?);
    println!("{:?}", stream.argmax(&items)?.read()?);
    println!("{}", stream.all(&items, is_small())?.read()?);
    println!("{}", stream.any(&items, is_small())?.read()?);
    println!("{}", stream.count(&items, is_small())?.read()?);
    Ok(())
}

fn scans<T: Number>(stream: &Stream) -> Result<()> {
    let items = stream.upload(&ITEMS.map(T::from))?;
    let mut output = stream.zeros::<T>(items.len())?;
    let add = || op!(|x: T, y: T| x + y);
    stream.inclusive_sum(&items, &mut output)?;
    stream.exclusive_sum(&items, &mut output)?;
    stream.inclusive_scan(&items, add(), &mut output)?;
    stream.exclusive_scan(&items, T::from(0), add(), &mut output)?;
    stream.scan(&items, Scan::inclusive(add()), &mut output)?;
    stream.scan_in_place(&mut output, Scan::inclusive(add()))?;
    println!("{:?}", stream.download(&output)?);
    Ok(())
}

fn selections<T: Number>(stream: &Stream) -> Result<()> {
    let items = stream.upload(&ITEMS.map(T::from))?;
    let flags = stream.upload(&[1u8, 0, 0, 1, 1, 0, 1, 0])?;
    let mut first = stream.zeros::<T>(items.len())?;
    let mut second = stream.zeros::<T>(items.len())?;
    let mut rest = stream.zeros::<T>(items.len())?;
    let below = |limit: T| op!(|x: T| x < limit);
    let low = T::from(3);
    let high = T::from(6);
    stream.select(&items, below(low), &mut first)?;
    stream.select_flagged(&items, &flags, &mut first)?;
    stream.unique(&items, &mut first)?;
    stream.unique_by_key(&items, &items, &mut first, &mut second)?;
    stream.partition(&items, below(low), &mut first, &mut rest)?;
    stream.partition_flagged(&items, &flags, &mut first, &mut rest)?;
    stream.partition_three_ways(
        &items,
        below(low),
        below(high),
        &mut first,
        &mut second,
        &mut rest,
    )?;
    println!("{:?}", stream.download(&second)?);
    Ok(())
}

fn runs<T: Number>(stream: &Stream) -> Result<()> {
    let items = stream.upload(&ITEMS.map(T::from))?;
    let mut keys = stream.zeros::<T>(items.len())?;
    let mut output = stream.zeros::<T>(items.len())?;
    let mut starts = stream.zeros::<u64>(items.len())?;
    let mut lengths = stream.zeros::<u64>(items.len())?;
    let add = || op!(|x: T, y: T| x + y);
    stream.run_length_encode(&items, &mut keys, &mut lengths)?;
    stream.run_length_decode(&keys, &lengths, &mut output)?;
    stream.non_trivial_runs(&items, &mut starts, &mut lengths)?;
    stream.reduce_by_key(&items, &items, add(), &mut keys, &mut output)?;
    stream.reduce_by_key_repeatable(&items, &items, add(), &mut keys, &mut output)?;
    println!("{:?}", stream.download(&output)?);
    Ok(())
}

fn segments<T: Number>(stream: &Stream) -> Result<()> {
    let items = stream.upload(&ITEMS.map(T::from))?;
    let offsets = stream.upload(&OFFSETS)?;
    let segments = || Segments::offsets(&offsets);

    let mut totals = stream.zeros::<T>(offsets.len() - 1)?;
    let multiply = op!(|x: T, y: T| x * y);
    stream.sum_segments(&items, segments(), &mut totals)?;
    stream.reduce_segments(&items, segments(), T::from(1), multiply, &mut totals)?;
    let columns = stream.upload(&[0u32, 2, 7, 1, 3, 4, 5, 6])?;
    stream.multiply_csr(&offsets, &columns, &items, &items, &mut totals)?;
    println!("{:?}", stream.download(&totals)?);

    let destinations = stream.upload(&[5u32, 3, 0])?;
    let mut copies = stream.zeros::<T>(items.len())?;
    stream.copy_ranges(&items, segments(), &destinations, &mut copies)?;
    println!("{:?}", stream.download(&copies)?);
    Ok(())
}

fn axes<T: Number>(stream: &Stream) -> Result<()> {
    let shape = [2, 4];
    let items = stream.upload(&ITEMS.map(T::from))?;
    let matrix = stream.upload(&ITEMS.map(T::from))?.shaped(&shape)?;
    let one = T::from(1);
    let multiply = || op!(|x: T, y: T| x * y);
    let results = [
        stream.sum_axes(&matrix, &[0])?,
        stream.reduce_axes(&matrix, &[0], one, multiply())?,
        stream.sum_shaped(&items, &shape, Order::RowMajor, &[1])?,
        stream.reduce_shaped(&items, &shape, Order::RowMajor, &[1], one, multiply())?,
    ];
    for result in results {
        println!("{:?}", stream.download(&result)?);
    }
    Ok(())
}

fn sorts<T: Number>(stream: &Stream) -> Result<()> {
    let mut keys = stream.upload(&ITEMS.map(T::from))?;
    let mut values = stream.upload(&ITEMS.map(T::from))?;
    let offsets = stream.upload(&OFFSETS)?;
    let segments = || Segments::offsets(&offsets);
    let less = || op!(|x: T, y: T| x < y);
    let descending = SortOrder::<T>::descending;

    let permutations = [
        stream.argsort::<u32, T>(&keys)?,
        stream.argsort_with(&keys, descending())?,
        stream.argsort_first(&keys, 3)?,
        stream.argsort_first_with(&keys, 3, descending())?,
    ];
    for permutation in permutations {
        println!("{:?}", stream.download(&permutation)?);
    }

    stream.sort_segments(&mut keys, segments())?;
    stream.sort_segments_with(&mut keys, segments(), descending())?;
    stream.sort_segment_pairs(&mut keys, &mut values, segments())?;
    stream.sort_segment_pairs_with(&mut keys, &mut values, segments(), descending())?;
    stream.sort(&mut keys)?;
    stream.sort_with(&mut keys, descending())?;
    stream.sort_by(&mut keys, less())?;
    stream.sort_pairs(&mut keys, &mut values)?;
    stream.sort_pairs_with(&mut keys, &mut values, descending())?;
    stream.sort_pairs_by(&mut keys, &mut values, less())?;
    println!("{:?}", stream.download(&keys)?);
    Ok(())
}

fn searches<T: Number>(stream: &Stream) -> Result<()> {
    let sorted = stream.upload(&SORTED.map(T::from))?;
    let wanted = stream.upload(&ITEMS.map(T::from))?;
    let less = || op!(|x: T, y: T| x < y);

    let mut positions = stream.zeros::<u32>(wanted.len())?;
    stream.lower_bounds(&sorted, &wanted, &mut positions)?;
    stream.upper_bounds(&sorted, &wanted, &mut positions)?;
    stream.lower_bounds_by(&sorted, &wanted, less(), &mut positions)?;
    stream.upper_bounds_by(&sorted, &wanted, less(), &mut positions)?;
    println!("{:?}", stream.download(&positions)?);

    let mut merged = stream.zeros::<T>(2 * sorted.len())?;
    stream.merge(&sorted, &sorted, &mut merged)?;
    stream.merge_by(&sorted, &sorted, less(), &mut merged)?;
    println!("{:?}", stream.download(&merged)?);
    Ok(())
}

fn histograms<T: Number>(stream: &Stream) -> Result<()> {
    let samples = stream.upload(&ITEMS.map(T::from))?;
    let bins = || Bins::even(5, T::from(0), T::from(10));
    let mut counts = stream.zeros::<u32>(5)?;
    stream.histogram(&samples, bins(), &mut counts)?;
    // The two middle columns of a picture that is four samples wide.
    stream.histogram_region(&samples, 4, [1..3, 0..2], bins(), &mut counts)?;
    println!("{:?}", stream.download(&counts)?);
    Ok(())
}
