//! Tells the crate how far it is optimised, which `cfg!` cannot.

fn main() {
    let level = std::env::var("OPT_LEVEL").expect("Cargo sets it");
    println!("cargo::rustc-env=BACKEND_OPT_LEVEL={level}");
    println!("cargo::rerun-if-changed=build.rs");
}
