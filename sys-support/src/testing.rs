//! For the `-sys` crates' tests: a C compiler, to check layouts and to make libraries.
//!
//! A test that needs something which is not installed is reported as ignored, never as passed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};

/// What a test returns.
pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A test's name, whether what it needs is installed, and its body.
pub type Test = (&'static str, bool, fn() -> Outcome);

/// The `main` of a test binary. In a process that [`in_child`] started, it prints what `child`
/// makes of the request instead.
pub fn main(tests: fn() -> Vec<Test>, child: fn(&str) -> String) -> ExitCode {
    if let Ok(request) = env::var(REQUEST) {
        print!("{}", child(&request));
        return ExitCode::SUCCESS;
    }
    let trials = tests().into_iter().map(|(name, can_run, body)| {
        Trial::test(name, move || Ok(body()?)).with_ignored_flag(!can_run)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

const REQUEST: &str = "GPU_HL_TEST_CHILD";

/// Answers `request` in a new process, whose environment has `variables` and none of gpu-hl's own.
///
/// # Errors
/// The process failed.
pub fn in_child(request: &str, variables: &[(&str, &Path)]) -> Outcome<String> {
    let mut child = Command::new(env::current_exe()?);
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GPU_HL"))
    {
        child.env_remove(name);
    }
    output(child.env(REQUEST, request).envs(variables.iter().copied()))
}

/// The [`Probe`] for the module whose bindings are called `$name`. Its items must be in scope.
#[macro_export]
macro_rules! probe {
    ($name:literal) => {{
        use ::core::ffi::*;
        #[allow(clippy::unnecessary_cast)]
        const PROBE: $crate::testing::Probe =
            include!(concat!(env!("OUT_DIR"), "/", $name, ".probe"));
        PROBE
    }};
}

/// The sizes, alignments, offsets and constants of one library's bindings, as Rust has them.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The target that the tests were built for.
    pub target: &'static str,
    /// C text that includes the headers.
    pub wrapper: &'static str,
    /// C expressions, each with the value that it must have.
    pub facts: &'static [(&'static str, u64)],
}

impl Probe {
    /// Compiles and runs a C program that evaluates the facts, and those in `more`.
    ///
    /// # Errors
    /// The program does not compile, or a value differs. The error lists every difference.
    pub fn check(&self, include_folders: &[PathBuf], more: &[(&str, u64)]) -> Outcome {
        let facts = [self.facts, more].concat();
        let mut source = format!("{}#include <stddef.h>\n#include <stdio.h>\n", self.wrapper);
        source +=
            "#define SHOW(x) printf(\"%llu\\n\", (unsigned long long)(x))\nint main(void) {\n";
        source.extend(
            facts
                .iter()
                .map(|(expression, _)| format!("SHOW({expression});\n")),
        );
        source += "return 0;\n}\n";

        let folder = tempfile::tempdir()?;
        let program = folder
            .path()
            .join("probe")
            .with_extension(env::consts::EXE_EXTENSION);
        self.compile(&source, include_folders, &program, false)?;
        let values = output(&mut Command::new(program))?;
        let mut values = values.lines();
        let mut differences = String::new();
        for (expression, rust) in facts {
            let c = values.next().unwrap_or("missing");
            if c != rust.to_string() {
                differences += &format!("{expression} is {c} in C and {rust} in Rust\n");
            }
        }
        if differences.is_empty() {
            Ok(())
        } else {
            Err(differences.into())
        }
    }

    /// The names that begin with `prefix` and are declared as functions once `source` is
    /// preprocessed.
    ///
    /// # Errors
    /// The preprocessor failed.
    pub fn functions(
        &self,
        source: &str,
        folders: &[PathBuf],
        prefix: &str,
    ) -> Outcome<Vec<String>> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("source.c");
        fs::write(&file, source)?;
        let text = output(self.compiler(folders)?.to_command().arg("-E").arg(file))?;
        let before_parentheses = text.split('(').filter_map(|piece| {
            piece
                .trim_end()
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        });
        let is_function = |name: &&str| {
            name.strip_prefix(prefix)
                .is_some_and(|rest| rest.starts_with(char::is_uppercase))
        };
        Ok(before_parentheses
            .filter(is_function)
            .map(String::from)
            .collect())
    }

    /// Compiles `source` into a shared library at `path`. It exports what is marked `EXPORT`.
    ///
    /// # Errors
    /// The compiler failed.
    pub fn library(&self, path: &Path, source: &str) -> Outcome {
        let export = if cfg!(windows) {
            "__declspec(dllexport)"
        } else {
            ""
        };
        self.compile(
            &format!("#define EXPORT {export}\n{source}"),
            &[],
            path,
            true,
        )
    }

    fn compile(&self, source: &str, folders: &[PathBuf], path: &Path, shared: bool) -> Outcome {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(format!("{} is not a file's path", path.display()).into());
        };
        fs::create_dir_all(folder)?;
        let work = tempfile::tempdir()?;
        fs::write(work.path().join("source.c"), source)?;
        let compiler = self.compiler(folders)?;
        let mut command = compiler.to_command();
        command.current_dir(work.path()).arg("source.c");
        if compiler.is_like_msvc() {
            command
                .args(shared.then_some("/LD"))
                .arg(format!("/Fe{}", path.display()));
        } else {
            command
                .args(shared.then_some("-shared"))
                .arg("-o")
                .arg(path);
            if shared && cfg!(target_os = "linux") {
                command
                    .arg(format!("-Wl,-soname,{}", name.display()))
                    .arg("-ldl");
            }
        }
        output(&mut command).map(drop)
    }

    fn compiler(&self, include_folders: &[PathBuf]) -> Outcome<cc::Tool> {
        let mut build = cc::Build::new();
        build
            .target(self.target)
            .host(self.target)
            .opt_level(0)
            .debug(false)
            .std("c11");
        Ok(build
            .cargo_metadata(false)
            .warnings(false)
            .includes(include_folders)
            .try_get_compiler()?)
    }
}

fn output(command: &mut Command) -> Outcome<String> {
    let output = command
        .output()
        .map_err(|error| format!("{command:?}: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("{command:?}: {}\n{}", output.status, text(&output.stderr)).into())
    }
}
