//! Binds the crate's own headers, and sorts their functions into tables.

use std::collections::HashMap;
use std::env;
use std::path::Path;

use sys_build::Bindings;

fn function(name: &str) -> Option<(&'static str, &str)> {
    const EXTENSIONS: [&str; 4] = [
        "calResCreate",
        "SamplerParams",
        "WaitForEvents",
        "calSoftware",
    ];
    let table = match name {
        _ if name.starts_with("calcl") => "Compiler",
        _ if EXTENSIONS.iter().any(|part| name.contains(part)) => "Extensions",
        _ => "Runtime",
    };
    Some((table, name))
}

fn main() -> std::io::Result<()> {
    Bindings {
        name: "cal",
        wrapper: "#include <cal_types.h>\n#include <cal_functions.h>\n",
        include_folders: || {
            Some(vec![
                Path::new(&env::var_os("CARGO_MANIFEST_DIR")?).join("include"),
            ])
        },
        variables: &[],
        items: "cal.*|CAL.*",
        function,
        constant_types: |_| HashMap::new(),
    }
    .write()
}
