//! Counts the words of a text file on the device: `word_frequencies [FILE]`. Without a file, it
//! reads its own source.
//!
//! It selects where words start, hashes each, sorts the hashes, and reduces by key. Nothing waits
//! until the end.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::primitives::SortOrder;

/// Bytes beyond ASCII count as letters, so that no character is cut. Setting bit 5 makes a letter
/// lower case.
#[device]
fn is_letter(text: &[u8], at: usize) -> bool {
    at < text.len() && (text[at] >= 0x80 || (text[at] | 0x20) - b'a' < 26)
}

/// The FNV-1a hash of the word at `at`, in lower case. Two words share one once in about 2^64
/// pairs.
#[device]
fn hash(text: &[u8], mut at: usize) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325u64;
    while is_letter(text, at) {
        hash = (hash ^ select(text[at] < 0x80, text[at] | 0x20, text[at]) as u64) * 0x100_0000_01b3;
        at += 1;
    }
    hash
}

/// For each word, its count and where it first starts, from the most frequent.
fn frequencies(stream: &Stream, text: &Buffer<u8>) -> Result<Vec<[u64; 2]>> {
    let most = text.len().div_ceil(2);
    let (mut starts, mut totals) = (stream.zeros::<u64>(most)?, stream.zeros::<[u64; 2]>(most)?);
    let begins_word =
        op!(|at: u64| is_letter(&text, at as usize) && !is_letter(&text, at as usize - 1));
    let words = stream.select(counting(0..text.len() as u64), begins_word, &mut starts)?;

    let mut hashes = stream.collect(
        (&starts)
            .limit(&words)
            .map(op!(|at: u64| hash(&text, at as usize))),
    )?;
    stream.sort_pairs((&mut hashes).limit_mut(&words), &mut starts)?;

    let ones = (&starts).map(op!(|at: u64| [1, at]));
    let join = op!(|earlier: [u64; 2], later: [u64; 2]| [earlier[0] + later[0], earlier[1]]);
    let different =
        stream.reduce_by_key((&hashes).limit(&words), ones, join, discard(), &mut totals)?;
    let by_count = SortOrder::by_key(op!(|total: [u64; 2]| total[0])).reversed();
    stream.sort_with((&mut totals).limit_mut(&different), by_count)?;
    Ok(stream.download(&totals.slice(..different.read()?)?)?)
}

fn words(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    words
        .filter(|word| !word.is_empty())
        .map(<[u8]>::to_ascii_lowercase)
}

fn main() -> Result<()> {
    let text = match std::env::args_os().nth(1) {
        Some(path) => {
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?
        }
        None => include_bytes!("word_frequencies.rs").to_vec(),
    };
    let stream = Device::best()?.stream()?;
    let named = |[count, at]: [u64; 2]| {
        (
            words(&text[at as usize..]).next().unwrap_or_default(),
            count,
        )
    };
    let found = Vec::from_iter(
        frequencies(&stream, &stream.upload(&text)?)?
            .into_iter()
            .map(named),
    );

    let mut expected = HashMap::new();
    words(&text).for_each(|word| *expected.entry(word).or_insert(0) += 1);
    ensure!(
        found.len() == expected.len() && HashMap::from_iter(found.clone()) == expected,
        "the counts are wrong"
    );
    ensure!(found.is_sorted_by(|x, y| x.1 >= y.1), "the order is wrong");
    println!(
        "{} different words, counted on {}",
        found.len(),
        stream.device()
    );
    found
        .iter()
        .take(10)
        .for_each(|(word, count)| println!("{count:8} {}", String::from_utf8_lossy(word)));
    Ok(())
}
