//! Builds a program with the system's C compiler, and runs it.

use std::fs;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::{Noted, ROWS, split};
use crate::harness::{built_program, c_compiler, skip};

/// They settle what C leaves open as the snippet language does.
const FLAGS: [&str; 5] = [
    "-std=gnu11",
    "-fwrapv",
    "-fsigned-char",
    "-ffp-contract=off",
    "-w",
];

/// A value that C gave.
pub(super) struct Wanted {
    pub noted: Noted,
    /// The expression.
    pub text: String,
    /// The least magnitude by which an error is measured; nothing if there may be no error.
    floor: Option<f64>,
}

impl Wanted {
    pub(super) fn admits(&self, got: &Noted) -> bool {
        let Noted {
            size,
            integer,
            real,
        } = self.noted;
        let unit = if size == 4 {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        let is_near = |floor| {
            real.is_finite() && (got.real - real).abs() <= 16.0 * unit * real.abs().max(floor)
        };
        let is_same = got.real.to_bits() == real.to_bits() || (got.real.is_nan() && real.is_nan());
        (got.size, got.integer) == (size, integer) && (is_same || self.floor.is_some_and(is_near))
    }

    fn parse(line: &str) -> Result<(usize, Self)> {
        let [row, size, integer, bits, floor, text] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
        else {
            bail!("the program printed `{line}`");
        };
        let noted = Noted {
            size: size.parse()?,
            integer: integer.parse()?,
            real: f64::from_bits(bits.parse()?),
        };
        let floor = Some(floor.parse()?).filter(|&floor| floor >= 0.0);
        Ok((
            row.parse()?,
            Self {
                noted,
                text: text.into(),
                floor,
            },
        ))
    }
}

/// The values of each row.
pub(super) fn run(program: &str) -> Result<Vec<Vec<Wanted>>> {
    let mut compiler = c_compiler().map_err(|_| skip("there is no C compiler"))?;
    if size_of::<std::ffi::c_long>() != 8 {
        return Err(skip("the system's `long` does not have 64 bits"));
    }
    let (definitions, statements) = split(program);
    let calls = ROWS
        .iter()
        .enumerate()
        .map(|(row, (m, n, x, y))| format!("idx = {row}; row({m}, {n}, {x:?}f, {y:?}f);\n"));
    let source = format!(
        "{}{definitions}\nvoid row(int m, int n, float x, float y) {{{statements}}}\nint main(void) {{\n{}}}\n",
        include_str!("native.h"),
        calls.collect::<String>()
    );
    let folder = tempfile::tempdir()?;
    let (file, executable) = (
        folder.path().join("program.c"),
        folder.path().join("program"),
    );
    fs::write(&file, source)?;
    output(
        compiler
            .args(FLAGS)
            .arg(file)
            .arg("-o")
            .arg(&executable)
            .arg("-lm"),
    )?;

    let mut rows: Vec<_> = ROWS.iter().map(|_| Vec::new()).collect();
    for line in output(&mut built_program(executable))?.lines() {
        let (row, wanted) = Wanted::parse(line)?;
        rows[row].push(wanted);
    }
    Ok(rows)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?} ended with {}:\n{errors}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}
