//! Reads IL, and turns it into a [`Shader`].
//!
//! Nothing here recurses on the input without a limit, and the work is linear in its length: a
//! macro is compiled once, as a function with registers of its own.

mod allocate;
mod arithmetic;
mod builder;
mod declare;
mod flow;
mod memory;
mod operand;
mod shader;
mod statement;

use builder::Builder;
pub(crate) use shader::*;
use statement::Statement;

type Result<T = ()> = std::result::Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use ensure;

/// The error names the line, and quotes it.
pub(crate) fn compile(source: &str) -> Result<Shader> {
    let lower = source.trim_start_matches('\u{FEFF}').to_ascii_lowercase();
    let mut builder = Builder::default();
    read(&lower, &mut builder)
        .and_then(|()| builder.link())
        .map_err(|reason| {
            let text = source
                .lines()
                .nth(builder.line.saturating_sub(1))
                .unwrap_or_default();
            let [reason, text] =
                [&reason, text.trim()].map(|text| text.chars().take(200).collect::<String>());
            format!("line {}: {reason}\n    {text}", builder.line.max(1))
        })?;
    allocate::allocate(builder.shader, builder.slots)
}

/// A declaration holds for the whole text, wherever it stands, so they are all read first.
fn read(source: &str, builder: &mut Builder) -> Result {
    let mut instructions = Vec::new();
    let mut ended = false;
    for (index, text) in source.lines().enumerate() {
        builder.line = index + 1;
        let Some(mut statement) = Statement::new(text)? else {
            continue;
        };
        if ended {
            ensure!(statement.name == "end", "this follows `end`");
        } else if builder.declare(&mut statement)? {
            statement.finish()?;
        } else {
            ended = statement.name == "end";
            instructions.push((builder.line, builder.scope, statement));
        }
    }
    builder.check_declarations()?;
    ensure!(ended, "the text does not finish with `end`");
    for (line, scope, mut statement) in instructions {
        (builder.line, builder.scope) = (line, scope);
        builder.enter_main(&statement)?;
        let known = builder.flow(&mut statement)?
            || builder.memory(&mut statement)?
            || builder.arithmetic(&mut statement)?;
        ensure!(known, "unknown instruction `{}`", statement.name);
        statement.finish()?;
    }
    Ok(())
}
