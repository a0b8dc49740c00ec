//! For build scripts: chooses between a vendor's headers and the committed snapshot.
//!
//! Headers are used only when they declare every item of the snapshot exactly as it does, and what
//! else they declare is left out. So the crate has the same items on every machine, and a missing,
//! older, newer or damaged toolkit never breaks a build. `GPU_HL_BINDINGS=all` lifts both rules;
//! `GPU_HL_BINDINGS=snapshot` does not look for headers.
//!
//! This is a crate of its own so that it is only ever a build dependency. Cargo turns a feature of
//! a dependency on wherever that dependency is listed. As a feature of `gpu-hl-sys-support`,
//! bindgen would therefore be compiled a second time, for the target, where nothing calls it.

#[cfg(feature = "bindgen")]
mod generate;
#[cfg(feature = "bindgen")]
mod print;
mod probe;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use sys_support::BindingsSource;

/// One library's declarations, which `include_bindings!` brings into a module.
#[derive(Clone, Copy, Debug)]
pub struct Bindings {
    /// The stem of the file in the crate's `snapshot` folder.
    pub name: &'static str,
    /// C text that defines what the headers need and includes them.
    pub wrapper: &'static str,
    /// Finds the folders that the wrapper's includes are in.
    pub include_folders: fn() -> Option<Vec<PathBuf>>,
    /// The environment variables that `include_folders` reads.
    pub variables: &'static [&'static str],
    /// A regular expression for the names of the items to bind.
    pub items: &'static str,
    /// For a function that the headers declare: the table it belongs in and the symbol to look up,
    /// or `None` to leave it out. Of several declarations of one symbol, the first is kept.
    pub function: fn(&str) -> Option<(&'static str, &str)>,
    /// Given the include folders, the types of those macro constants that are not to be the
    /// smallest 32- or 64-bit integer that fits. A name that is not an integer type is ignored.
    pub constant_types: fn(&[PathBuf]) -> HashMap<String, String>,
}

impl Bindings {
    /// Writes the declarations, a note of their source, and a layout probe for tests to `OUT_DIR`.
    ///
    /// # Errors
    /// The snapshot cannot be read, or `OUT_DIR` cannot be written. Trouble with headers or
    /// libclang is not an error.
    pub fn write(&self) -> io::Result<()> {
        let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
        let name = self.name;
        let path = format!("snapshot/{name}.rs");
        println!("cargo::rerun-if-changed={path}");
        println!("cargo::rerun-if-env-changed=GPU_HL_BINDINGS");
        // Git may have checked the file out with Windows line ends.
        let snapshot = fs::read_to_string(path)?.replace('\r', "");

        let request = env::var("GPU_HL_BINDINGS").unwrap_or_default();
        let generated = match request.as_str() {
            "" => self
                .generate(&out, Some(&snapshot))
                .map(|text| (text, BindingsSource::Headers)),
            "all" => self
                .generate(&out, None)
                .map(|text| (text, BindingsSource::AllHeaders)),
            "snapshot" => Ok((snapshot.clone(), BindingsSource::Snapshot)),
            other => Err(format!(
                "GPU_HL_BINDINGS is `{other}`, not `all` or `snapshot`"
            )),
        };
        let (text, source) = generated.unwrap_or_else(|reason| {
            // Most machines have no headers, which is worth a warning only if they were asked for.
            let level = if request.is_empty() {
                ""
            } else {
                "cargo::warning="
            };
            println!(
                "{level}using the {name} snapshot: {}",
                reason.replace('\n', " ")
            );
            (snapshot, BindingsSource::Snapshot)
        });
        let target = env::var("TARGET").unwrap_or_default();
        let probe = probe::expression(&text, self.wrapper, &target);
        fs::write(out.join(format!("{name}.probe")), probe)?;
        fs::write(out.join(format!("{name}.source")), format!("{source:?}"))?;
        fs::write(out.join(format!("{name}.rs")), text)
    }

    #[cfg(feature = "bindgen")]
    fn generate(&self, out: &Path, snapshot: Option<&str>) -> Result<String, String> {
        for variable in self.variables.iter().chain(&["LIBCLANG_PATH"]) {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let folders = (self.include_folders)().ok_or("the headers were not found")?;
        let declarations = std::panic::catch_unwind(|| generate::declarations(self, &folders, out))
            .map_err(|_| "bindgen panicked")??;
        match snapshot {
            Some(snapshot) => declarations.limited_to(snapshot),
            None => Ok(declarations.to_string()),
        }
    }

    #[cfg(not(feature = "bindgen"))]
    fn generate(&self, _out: &Path, _snapshot: Option<&str>) -> Result<String, String> {
        Err("the `bindgen` feature is off".into())
    }
}
