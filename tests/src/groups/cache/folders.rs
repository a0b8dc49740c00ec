//! No state of the folder costs more than a compile.

use std::fs::{self, File};
use std::thread;

use anyhow::{Result, anyhow, ensure};

use super::kit::{Cache, Counts, NONE};
use crate::harness::{Context, skip};

pub(super) fn a_damaged_entry_costs_a_compile(context: &Context) -> Result<()> {
    let (cache, steps) = (Cache::of(context)?, "1 2 3 4 5 6");
    cache.expect(steps, Counts { misses: 6, ..NONE })?;
    let files = cache.files("kernel")?;
    let whole = files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    let mut flipped = whole[2].clone();
    flipped[whole[2].len() / 2] ^= 1;
    // The last is a sound entry under another's name.
    let damaged = [
        &whole[0][..whole[0].len() / 2],
        &[],
        &flipped,
        &vec![0; whole[3].len()],
        &whole[5],
    ];
    files
        .iter()
        .zip(damaged)
        .try_for_each(|(file, bytes)| fs::write(file, bytes))?;
    cache.expect(
        steps,
        Counts {
            hits: 1,
            misses: 5,
            rejected: 5,
            ..NONE
        },
    )?;
    cache.expect(steps, Counts { hits: 6, ..NONE })
}

pub(super) fn a_folder_that_cannot_be_made(context: &Context) -> Result<()> {
    let cache = Cache::of(context)?;
    fs::write(&cache.folder, "in the way")?;
    cache.expect(
        "1",
        Counts {
            misses: 1,
            unsaved: 1,
            ..NONE
        },
    )?;
    ensure!(fs::read(&cache.folder)? == b"in the way");
    Ok(())
}

pub(super) fn a_read_only_folder(context: &Context) -> Result<()> {
    let cache = Cache::of(context)?;
    cache.expect("1", Counts { misses: 1, ..NONE })?;
    let writable = fs::metadata(&cache.folder)?.permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(&cache.folder, read_only)?;
    let outcome = match File::create(cache.folder.join("probe")) {
        Ok(_) => Err(skip("this user can write to a read-only folder")),
        Err(_) => cache.expect(
            "1 2",
            Counts {
                hits: 1,
                misses: 1,
                unsaved: 1,
                ..NONE
            },
        ),
    };
    fs::set_permissions(&cache.folder, writable)?;
    outcome
}

pub(super) fn eight_processes_share_a_folder(context: &Context) -> Result<()> {
    let (cache, orders) = (&Cache::of(context)?, ["1 2 3", "3 2 1"]);
    let all = thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|n| scope.spawn(move || cache.run(orders[n % 2], &[])))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| anyhow!("it panicked"))?)
            .collect::<Result<Vec<_>>>()
    })?;
    ensure!(
        all.iter()
            .all(|one| one.hits + one.misses == 3 && one.rejected + one.unsaved == 0),
        "{all:?}"
    );
    ensure!(cache.files("kernel")?.len() == 3 && cache.files("partial")?.is_empty());
    cache.expect("1 2 3", Counts { hits: 3, ..NONE })
}

pub(super) fn the_limit_holds(context: &Context) -> Result<()> {
    let cache = Cache::of(context)?;
    cache.expect_with(
        "1",
        &[("GPU_HL_CACHE_LIMIT", "100")],
        Counts {
            misses: 1,
            unsaved: 1,
            ..NONE
        },
    )?;
    cache.expect("1", Counts { misses: 1, ..NONE })?;
    let limit = cache.bytes()? * 3;
    let variables = [("GPU_HL_CACHE_LIMIT", &*limit.to_string())];
    cache.expect_with(
        "2 3 4 4",
        &variables,
        Counts {
            misses: 3,
            hits: 1,
            ..NONE
        },
    )?;
    ensure!(
        cache.bytes()? <= limit,
        "{} bytes are over the limit of {limit}",
        cache.bytes()?
    );
    cache.expect("1", Counts { misses: 1, ..NONE })
}

pub(super) fn it_can_be_turned_off(context: &Context) -> Result<()> {
    let cache = Cache::of(context)?;
    cache.expect_with("1", &[("GPU_HL_CACHE", "off")], NONE)?;
    ensure!(!cache.folder.exists(), "the folder was made");
    cache.expect("1 off 1 2", Counts { misses: 1, ..NONE })?;
    ensure!(cache.files("kernel")?.len() == 1);
    Ok(())
}

pub(super) fn the_suite_itself_has_none(_: &Context) -> Result<()> {
    ensure!(
        !gpu_hl::cache::settings().enabled,
        "the suite would write to the user's cache"
    );
    Ok(())
}
