//! `gpu-hl cache`.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, failed, succeeded};

fn with_two_entries() -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    fs::create_dir(sandbox.path("cache")).unwrap();
    for digit in ["0", "f"] {
        sandbox.write(&format!("cache/{}.kernel", digit.repeat(64)), [0; 1536]);
    }
    sandbox.write("cache/my.kernel", "precious");
    sandbox
}

#[test]
fn looking_makes_no_folder() {
    let sandbox = Sandbox::new(&[]);
    let folder = sandbox.path("cache");
    let expected = format!(
        "cache   on\nfolder  {}\nholds   0 kernels, 0 B\nlimit   512 MiB\n",
        folder.display()
    );
    assert_eq!(sandbox.print(&["cache"]), expected);
    assert!(
        sandbox
            .print(&["cache", "clear"])
            .contains("removed  0 kernels")
    );
    assert!(!folder.exists());
}

#[test]
fn it_shows_the_settings_and_the_entries() {
    let sandbox = with_two_entries();
    assert!(
        sandbox
            .print(&["cache", "show"])
            .contains("2 kernels, 3 KiB")
    );
    let mut command = sandbox.command(&["cache", "--json"]);
    let output = succeeded(
        command
            .env("GPU_HL_CACHE", "off")
            .env("GPU_HL_CACHE_LIMIT", "2G")
            .output()
            .unwrap(),
    );
    let folder = sandbox.path("cache");
    let expected = json!({ "enabled": false, "folder": folder, "limit": 2u64 << 30, "entries": 2, "bytes": 3072 });
    assert_eq!(serde_json::from_slice::<Value>(&output).unwrap(), expected);
}

#[test]
fn clearing_removes_the_entries_and_nothing_else() {
    let sandbox = with_two_entries();
    failed(
        sandbox.command(&["cache", "clean"]).output().unwrap(),
        2,
        "clear",
    );
    assert!(
        sandbox
            .print(&["cache", "clear"])
            .contains("removed  2 kernels, 3 KiB")
    );
    assert_eq!(fs::read_dir(sandbox.path("cache")).unwrap().count(), 1);
    assert_eq!(sandbox.read("cache/my.kernel"), b"precious");
}
