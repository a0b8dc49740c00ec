//! The syntax of operands: a register, an index, then a swizzle and modifiers or a write mask.

use super::statement::number;
use super::{Result, ensure};

pub(super) const ONE: u32 = 1f32.to_bits();

/// `cb1[r0.x+2].yx_abs` has the file `cb`, the number 1, an index, and the rest `.yx_abs`.
pub(super) struct Operand<'a> {
    pub(super) file: &'a str,
    pub(super) number: u32,
    pub(super) index: Option<&'a str>,
    rest: &'a str,
}

/// What a source gives in one position.
#[derive(Clone, Copy)]
pub(super) enum Select {
    Component(u32),
    Value(u32),
}

/// What happens to one component of a destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Write {
    Nothing,
    Result,
    Value(u32),
}

/// They apply in this order, after the swizzle.
#[derive(Default)]
pub(super) struct Modifiers {
    pub(super) invert: bool,
    pub(super) bias: bool,
    pub(super) double: bool,
    pub(super) sign: bool,
    pub(super) abs: bool,
    pub(super) negate: [bool; 4],
    pub(super) saturate: bool,
}

fn component(letter: char) -> Option<usize> {
    "xyzw".find(letter).or_else(|| "rgba".find(letter))
}

fn span(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

impl<'a> Operand<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self> {
        let (file, rest) = span(text, |c| c.is_ascii_lowercase());
        ensure!(!file.is_empty(), "expected a register, not `{text}`");
        let (digits, rest) = span(rest, |c| c.is_ascii_digit());
        ensure!(
            !digits.is_empty() || !["r", "l", "cb", "x", "o"].contains(&file),
            "`{text}` needs a number"
        );
        let number = if digits.is_empty() {
            0
        } else {
            number(digits)?
        };
        let (index, rest) = match rest.strip_prefix('[') {
            Some(inside) => inside
                .rsplit_once(']')
                .map(|(index, rest)| (Some(index), rest))
                .ok_or("a `[` is not closed")?,
            None => (None, rest),
        };
        Ok(Self {
            file,
            number,
            index,
            rest,
        })
    }

    /// A short swizzle repeats its last letter.
    pub(super) fn swizzle(&self) -> Result<([Select; 4], Modifiers)> {
        let (letters, rest) = self
            .rest
            .strip_prefix('.')
            .map_or(("xyzw", self.rest), |rest| span(rest, |c| c != '_'));
        ensure!(
            (1..=4).contains(&letters.len()),
            "a swizzle has one to four letters"
        );
        let mut swizzle = [Select::Value(0); 4];
        for (position, letter) in letters.chars().enumerate() {
            swizzle[position..].fill(match (letter, component(letter)) {
                (_, Some(component)) => Select::Component(component as u32),
                ('0', _) => Select::Value(0),
                ('1', _) => Select::Value(ONE),
                _ => return Err(format!("`{letter}` is not a component")),
            });
        }
        let mut modifiers = Modifiers::default();
        let mut words = rest.split('_');
        ensure!(
            words.next() == Some(""),
            "`{rest}` cannot follow a register"
        );
        for word in words {
            match word {
                "invert" => modifiers.invert = true,
                "bias" => modifiers.bias = true,
                "x2" => modifiers.double = true,
                "bx2" => (modifiers.bias, modifiers.double) = (true, true),
                "sign" => modifiers.sign = true,
                "abs" => modifiers.abs = true,
                "sat" => modifiers.saturate = true,
                _ => {
                    let unknown = || format!("unknown modifier `_{word}`");
                    let letters = word
                        .strip_prefix("neg(")
                        .and_then(|rest| rest.strip_suffix(')'));
                    for letter in letters.ok_or_else(unknown)?.chars() {
                        modifiers.negate[component(letter).ok_or_else(unknown)?] = true;
                    }
                }
            }
        }
        Ok((swizzle, modifiers))
    }

    /// Reads both styles of mask: by position, as `._y_w`, and by name alone, as `.yw`.
    pub(super) fn mask(&self) -> Result<[Write; 4]> {
        if self.rest.is_empty() {
            return Ok([Write::Result; 4]);
        }
        let wrong = || format!("`{}` is not a write mask", self.rest);
        let letters = self
            .rest
            .strip_prefix('.')
            .filter(|letters| (1..=4).contains(&letters.len()))
            .ok_or_else(wrong)?;
        let by_position = letters.contains(['_', '0', '1']);
        let mut mask = [Write::Nothing; 4];
        let mut next = 0;
        for letter in letters.chars() {
            let (position, write) = match letter {
                '_' => (next, Write::Nothing),
                '0' => (next, Write::Value(0)),
                '1' => (next, Write::Value(ONE)),
                _ => (component(letter).ok_or_else(wrong)?, Write::Result),
            };
            if position < next || by_position && position != next {
                return Err(wrong());
            }
            (mask[position], next) = (write, position + 1);
        }
        Ok(mask)
    }
}

/// Splits an index into its register, if it has one, and the sum of its numbers.
pub(super) fn index(text: &str) -> Result<(Option<&str>, u32)> {
    let integer = |text: &str| text.parse::<i32>().map(i32::cast_unsigned).ok();
    if let Some(offset) = integer(text) {
        return Ok((None, offset));
    }
    let after = text
        .rfind(['+', '-'])
        .and_then(|sign| Some((&text[..sign], integer(&text[sign..])?)));
    let before = || {
        text.split_once('+')
            .and_then(|(offset, register)| Some((register, integer(offset)?)))
    };
    let (register, offset) = after.or_else(before).unwrap_or((text, 0));
    ensure!(
        register.matches('[').count() <= 1,
        "indices nest too deeply"
    );
    Ok((Some(register), offset))
}
