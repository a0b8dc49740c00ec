//! A fixed set of snippets gives what the same C gives when the system's compiler builds it.
//!
//! Each file in `programs` has definitions, the line `// For each row:`, and statements. Those see
//! the `int`s `m` and `n` and the `float`s `x` and `y` of one of [`ROWS`], and note values with
//! these macros, which note the size too:
//!
//! | Macro | The value must be |
//! |---|---|
//! | `INTEGER` | the same |
//! | `EXACT` | the same bits, a NaN's aside |
//! | `NEAR` | within 16 units in the last place: the most that OpenCL allows any function |
//! | `PARTS` | a complex number whose parts are as near, measured by the larger of 1 and the part |

mod native;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use crate::harness::{Case, Context, skip};

macro_rules! cases {
    ($($name:literal $needs:ident,)*) => {
        &[$(Case::new($name, |context| {
            agrees(context, include_str!(concat!("programs/", $name, ".c")), Needs::$needs)
        })),*]
    };
}

pub(crate) const CASES: &[Case] = cases![
    "operators" Nothing,
    "types" Nothing,
    "statements" Nothing,
    "arrays" Nothing,
    "helpers" Nothing,
    "preprocessor" Nothing,
    "constants" Nothing,
    "floats" ExactFloats,
    "functions" Nothing,
    "complex" Nothing,
    "elementary" Nothing,
    "structs" Nothing,
    "pointers" Nothing,
];

#[derive(PartialEq)]
enum Needs {
    Nothing,
    ExactFloats,
}

/// `m`, `n`, `x` and `y`. No `n` is 0 or -1, and no float is 0, so that C defines every division.
const ROWS: [(i32, i32, f32, f32); 10] = [
    (0, 1, 0.5, 1.25),
    (1, 2, -0.5, 3.0),
    (-1, 3, 1.5, -0.3),
    (7, -2, 2.5, 0.7),
    (-7, 5, -2.5, -1.75),
    (200, 200, 0.1, 0.1),
    (-129, 31, 3.7, 2.2),
    (65_537, -32_769, -1.3, 0.011),
    (i32::MAX, i32::MAX, 0.003, -4.1),
    (i32::MIN, 6, 4.9, 0.9),
];

/// The most values that a row may note.
const SLOTS: usize = 400;

/// What one use of a macro gave.
#[derive(Clone, Copy, Debug)]
struct Noted {
    /// 0 if nothing was noted.
    size: i64,
    integer: i64,
    real: f64,
}

const PRELUDE: &str = "
#define NOTE(array, ...) \
    do { array[idx * SLOTS + slot] = (__VA_ARGS__); sizes[idx * SLOTS + slot++] = sizeof(__VA_ARGS__); } while (0)
#define INTEGER(...) NOTE(integers, __VA_ARGS__)
#define EXACT(...) NOTE(reals, __VA_ARGS__)
#define NEAR EXACT
#define PARTS(z) do { EXACT(creal(z)); EXACT(cimag(z)); } while (0)
";

/// The definitions and the statements.
fn split(program: &str) -> (&str, &str) {
    program
        .split_once("// For each row:")
        .expect("a program marks its statements")
}

fn agrees(context: &Context, program: &str, needs: Needs) -> Result<()> {
    if !context.device.supports(Feature::F64) {
        return Err(skip("the device has no f64"));
    }
    if needs == Needs::ExactFloats && !context.device.info().exact_floats {
        return Err(skip(
            "its f32 lacks IEEE 754's subnormal numbers or rounding",
        ));
    }
    let wanted = native::run(program)?;
    let got = on_device(&context.device.stream()?, program)?;
    let mut differences = Vec::new();
    for ((row, wanted), got) in ROWS.iter().zip(wanted).zip(got.chunks(SLOTS)) {
        let count = got.iter().filter(|noted| noted.size != 0).count();
        ensure!(
            count > 0 && count == wanted.len(),
            "{row:?} notes {count} values, and in C {}",
            wanted.len()
        );
        for (wanted, got) in wanted
            .iter()
            .zip(got)
            .filter(|(wanted, got)| !wanted.admits(got))
        {
            differences.push(format!(
                "`{}` with {row:?} is {got:?}, and in C {:?}",
                wanted.text, wanted.noted
            ));
        }
    }
    ensure!(differences.is_empty(), differences.join("\n"));
    Ok(())
}

/// [`SLOTS`] values for each row.
fn on_device(stream: &Stream, program: &str) -> Result<Vec<Noted>> {
    let ((definitions, statements), rows) = (split(program), ROWS.len());
    let text = format!(
        "#define SLOTS {SLOTS}{PRELUDE}{definitions}
         if (idx >= {rows}) return;
         // Every output needs a write, and a program may note values of one kind only.
         integers[idx * SLOTS] = 0; reals[idx * SLOTS] = 0;
         int slot = 0, m = ints[2 * idx], n = ints[2 * idx + 1];
         float x = floats[2 * idx], y = floats[2 * idx + 1];{statements}"
    );
    let builder = Snippet::builder(&text).table("ints").table("floats");
    let snippet = builder
        .output("sizes")
        .output("integers")
        .output("reals")
        .build()?;
    let ints = stream.upload(ROWS.map(|(m, n, ..)| [m, n]).as_flattened())?;
    let floats = stream.upload(ROWS.map(|(.., x, y)| [x, y]).as_flattened())?;
    let (mut sizes, mut integers) = (stream.zeros(rows * SLOTS)?, stream.zeros(rows * SLOTS)?);
    let mut reals = stream.zeros(rows * SLOTS)?;
    let call = snippet.call().with("ints", &ints).with("floats", &floats);
    call.with("sizes", &mut sizes)
        .with("integers", &mut integers)
        .with("reals", &mut reals)
        .run(stream)?;
    let all = stream
        .download(&sizes)?
        .into_iter()
        .zip(stream.download(&integers)?)
        .zip(stream.download(&reals)?);
    Ok(all
        .map(|((size, integer), real)| Noted {
            size,
            integer,
            real,
        })
        .collect())
}
