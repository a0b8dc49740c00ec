//! Where a user's files go.

use std::path::PathBuf;

/// The default folder of the kernel cache.
pub fn cache() -> Option<PathBuf> {
    within(dirs::cache_dir()?)
}

/// The folder of the user's tuning file.
pub fn settings() -> Option<PathBuf> {
    within(dirs::config_dir()?)
}

fn within(base: PathBuf) -> Option<PathBuf> {
    // A relative `HOME` would make the current folder a place to load code from.
    base.is_absolute().then(|| base.join("gpu-hl"))
}

#[test]
#[cfg(target_os = "linux")]
fn the_folders_follow_the_environment_and_are_never_relative() {
    use std::{env, process::Command};

    // Other tests share this process's environment, so each case runs this test in a child.
    const IS_CHILD: &str = "GPU_HL_TEST_PRINT_FOLDERS";
    if env::var_os(IS_CHILD).is_some() {
        println!("{:?}", [cache(), settings()]);
        return;
    }
    let in_home = Some(["/home/.cache/gpu-hl", "/home/.config/gpu-hl"]);
    for (home, xdg, expected) in [
        ("/home", "", in_home),
        ("/home", "relative", in_home),
        ("/home", "/xdg", Some(["/xdg/gpu-hl"; 2])),
        ("relative", "/xdg", Some(["/xdg/gpu-hl"; 2])),
        ("relative", "relative", None),
    ] {
        let child = Command::new(env::current_exe().unwrap())
            .args(["--nocapture", "the_folders_follow_the_environment"])
            .envs([(IS_CHILD, "1"), ("HOME", home)])
            .envs([("XDG_CACHE_HOME", xdg), ("XDG_CONFIG_HOME", xdg)])
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&child.stdout);
        let expected = expected.map_or([None; 2], |folders| folders.map(Some));
        assert!(
            printed.contains(&format!("{expected:?}")),
            "{home}, {xdg}: {printed}"
        );
    }
}
