//! Keys, entries, settings and folders, with no driver. The suite's group `cache` has the rest.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::{Folder, Key, Settings, Usage, entry};

fn key(n: u32) -> Key {
    Key::new("test").with(n.to_le_bytes())
}

fn make_old(path: &Path, hours: u64) {
    let time = SystemTime::now() - Duration::from_secs(hours * 3600);
    File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_modified(time)
        .unwrap();
}

#[test]
fn keys_tell_where_their_parts_end() {
    let start = Key::new("a");
    let keys = [
        start,
        Key::new("ab"),
        start.with(""),
        start.with("b"),
        start.with("bc"),
        start.with("b").with("c"),
        start.with("c").with("b"),
        start.with_all(["b", "c"]),
        start.with_all(["b"]).with_all(["c"]),
        start.with_all(["b", "c"]).with_all([""; 0]),
    ];
    for (n, key) in keys.iter().enumerate() {
        assert!(!keys[..n].contains(key), "key {n}");
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_caught() {
    let whole = entry::encode(key(0), b"some binary");
    assert_eq!(
        entry::decode(key(0), whole.clone()).unwrap(),
        b"some binary"
    );
    assert!(entry::decode(key(1), whole.clone()).is_err());
    assert!(entry::decode(key(0), [&whole[..], &[0]].concat()).is_err());
    for bit in 0..whole.len() * 8 {
        let mut flipped = whole.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(entry::decode(key(0), flipped).is_err(), "bit {bit}");
        assert!(
            entry::decode(key(0), whole[..bit / 8].to_vec()).is_err(),
            "{} bytes",
            bit / 8
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn settings_come_from_the_environment() {
    let read = |pairs: &[(&str, &str)]| {
        Settings::read(|name| {
            pairs
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| value.into())
        })
    };
    assert_eq!(
        read(&[]),
        Settings {
            enabled: true,
            folder: crate::folders::cache(),
            limit: 512 << 20
        }
    );
    assert_eq!(
        ["", "/named"].map(|text| read(&[("GPU_HL_CACHE_DIR", text)]).folder),
        [crate::folders::cache(), Some("/named".into())]
    );
    assert_eq!(
        ["OFF", "0", "on", ""].map(|text| read(&[("GPU_HL_CACHE", text)]).enabled),
        [false, false, true, true]
    );
    let limits = ["100", "3k", "2 MiB", "1G", "lots", "-1", "99999999999G"];
    let expected = [
        100,
        3 << 10,
        2 << 20,
        1 << 30,
        512 << 20,
        512 << 20,
        512 << 20,
    ];
    assert_eq!(
        limits.map(|text| read(&[("GPU_HL_CACHE_LIMIT", text)]).limit),
        expected
    );
}

#[test]
fn the_limit_holds_after_every_write() {
    let temporary = TempDir::new().unwrap();
    let folder = Folder {
        path: temporary.path(),
        limit: 100_000,
    };
    for n in 0..200 {
        folder
            .write(key(n), &vec![0; n as usize * 37 % 5000])
            .unwrap();
        assert!(folder.usage().unwrap().bytes <= folder.limit, "after {n}");
    }
    assert!(folder.usage().unwrap().bytes > 80_000);
    let before = folder.usage().unwrap();
    assert!(folder.write(key(200), &[0; 100_000]).is_err());
    assert_eq!(folder.usage().unwrap(), before);
}

#[test]
fn what_was_used_longest_ago_goes_first() {
    let temporary = TempDir::new().unwrap();
    let folder = Folder {
        path: temporary.path(),
        limit: 4000,
    };
    for n in 0..3 {
        folder.write(key(n), &[0; 1000]).unwrap();
        make_old(&folder.path_of(key(n)), 10 - u64::from(n));
    }
    assert!(folder.read(key(0)).unwrap().is_some());
    folder.write(key(3), &[0; 1000]).unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|n| folder.path_of(key(n)).exists()),
        [true, false, true, true]
    );
}

#[test]
fn only_its_own_files_are_removed() {
    let temporary = TempDir::new().unwrap();
    let folder = Folder {
        path: temporary.path(),
        limit: 2000,
    };
    let [abandoned, in_progress] = [1, 2].map(|n| format!("{}.{n}.partial", key(9)));
    let paths = [
        "notes.kernel",
        &key(9).to_string(),
        &abandoned,
        &in_progress,
    ]
    .map(|name| folder.path.join(name));
    paths
        .iter()
        .for_each(|path| fs::write(path, [0; 5000]).unwrap());
    paths[..3].iter().for_each(|path| make_old(path, 2));
    folder.write(key(0), &[0; 1000]).unwrap();
    assert_eq!(
        paths.each_ref().map(|path| path.exists()),
        [true, true, false, true]
    );
    assert_eq!(
        folder.clear().unwrap(),
        Usage {
            entries: 1,
            bytes: 1048
        }
    );
    assert_eq!(
        paths.each_ref().map(|path| path.exists()),
        [true, true, false, false]
    );
    assert_eq!(fs::read_dir(folder.path).unwrap().count(), 2);
}

#[test]
fn a_reader_never_sees_part_of_an_entry() {
    let temporary = TempDir::new().unwrap();
    let folder = &Folder {
        path: &temporary.path().join("made/on/demand"),
        limit: 30_000,
    };
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                for n in (thread..thread + 100).map(|n| n % 5) {
                    folder.write(key(n), &[n as u8; 7000]).unwrap();
                    assert!(
                        folder
                            .read(key(n))
                            .unwrap()
                            .is_none_or(|binary| binary == [n as u8; 7000])
                    );
                }
            });
        }
    });
    assert!(folder.usage().unwrap().bytes <= folder.limit);
}

#[test]
#[cfg(unix)]
fn only_a_plain_file_that_others_cannot_write_is_read() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let temporary = TempDir::new().unwrap();
    let folder = Folder {
        path: temporary.path(),
        limit: 1 << 20,
    };
    let path = folder.path_of(key(0));
    let spoilers: [&dyn Fn(); 4] = [
        &|| fs::set_permissions(&path, PermissionsExt::from_mode(0o666)).unwrap(),
        &|| {
            File::options()
                .write(true)
                .open(&path)
                .unwrap()
                .set_len(1 << 30)
                .unwrap()
        },
        &|| {
            fs::rename(&path, folder.path.join("moved"))
                .and_then(|()| symlink("moved", &path))
                .unwrap()
        },
        &|| {
            fs::remove_file(&path).unwrap();
            assert!(
                std::process::Command::new("mkfifo")
                    .arg(&path)
                    .status()
                    .unwrap()
                    .success()
            );
        },
    ];
    for spoil in spoilers {
        folder.write(key(0), b"binary").unwrap();
        assert_eq!(folder.read(key(0)).unwrap().unwrap(), b"binary");
        spoil();
        assert!(folder.read(key(0)).is_err());
    }
}
