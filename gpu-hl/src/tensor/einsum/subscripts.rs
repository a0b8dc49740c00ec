//! The text that says which axes of `einsum`'s operands belong together.

use crate::Result;
use crate::tensor::{MAX_RANK, Site};

/// What an axis is called. The axes that `...` stands for come first, with the last of them at
/// `MAX_RANK - 1`, and then the letters in the order of ASCII.
pub(super) type Label = usize;

/// The number of labels.
pub(super) const LABELS: usize = MAX_RANK + (b'z' - b'A' + 1) as usize;

/// The label of each axis.
pub(super) struct Subscripts {
    pub operands: Vec<Vec<Label>>,
    pub result: Vec<Label>,
}

/// How an error speaks of `label`.
pub(super) fn name(label: Label) -> String {
    match label.checked_sub(MAX_RANK) {
        Some(letter) => char::from(b'A' + letter as u8).into(),
        None => "...".into(),
    }
}

/// The letters of one operand or of the result.
struct Term {
    letters: Vec<Label>,
    /// How many of them come before the `...`, if there is one.
    ellipsis: Option<usize>,
}

impl Term {
    fn parse(site: Site, text: &str) -> Result<Self> {
        let (before, after) = text.split_once("...").unwrap_or((text, ""));
        let letters = before.chars().chain(after.chars()).map(|letter| {
            if !letter.is_ascii_alphabetic() {
                return Err(site.refuse(format_args!(
                    "the subscripts `{text}` have a `{letter}`, which is no letter"
                )));
            }
            Ok(MAX_RANK + usize::from(letter as u8 - b'A'))
        });
        Ok(Self {
            letters: letters.collect::<Result<_>>()?,
            ellipsis: (before.len() < text.len()).then_some(before.len()),
        })
    }

    /// Its labels, where the `...` stands for so many `unnamed` axes.
    fn labels(mut self, unnamed: usize) -> Vec<Label> {
        let position = self.ellipsis.unwrap_or(0);
        self.letters
            .splice(position..position, MAX_RANK - unnamed..MAX_RANK);
        self.letters
    }
}

impl Subscripts {
    /// For operands of these `shapes`.
    pub(super) fn parse(site: Site, text: &str, shapes: &[&[usize]]) -> Result<Self> {
        let text = text.replace(' ', "");
        let (inputs, output) = match text.split_once("->") {
            Some((inputs, output)) => (inputs, Some(output)),
            None => (&text[..], None),
        };
        let terms: Vec<_> = inputs.split(',').collect();
        if terms.len() != shapes.len() {
            return Err(site.refuse(format_args!(
                "the subscripts `{text}` are for {} tensors, not for {}",
                terms.len(),
                shapes.len()
            )));
        }

        let mut operands = Vec::new();
        let mut most_unnamed = 0;
        for (text, shape) in terms.into_iter().zip(shapes) {
            let term = Term::parse(site, text)?;
            let unnamed = shape.len().checked_sub(term.letters.len());
            let Some(unnamed) = unnamed.filter(|&axes| axes == 0 || term.ellipsis.is_some()) else {
                return Err(site.refuse(format_args!(
                    "the subscripts `{text}` do not fit the shape {shape:?}"
                )));
            };
            most_unnamed = most_unnamed.max(unnamed);
            operands.push(term.labels(unnamed));
        }

        let mut uses = [0usize; LABELS];
        operands
            .iter()
            .flatten()
            .for_each(|&label| uses[label] += 1);
        let result = match output {
            Some(text) => explicit_result(site, text, &uses, most_unnamed)?,
            None => Term {
                letters: (MAX_RANK..LABELS)
                    .filter(|&label| uses[label] == 1)
                    .collect(),
                ellipsis: Some(0),
            },
        };
        Ok(Self {
            operands,
            result: result.labels(most_unnamed),
        })
    }
}

/// The term after `->`. `uses` tells how often the operands have each label.
fn explicit_result(site: Site, text: &str, uses: &[usize], unnamed: usize) -> Result<Term> {
    let term = Term::parse(site, text)?;
    let refuse = |why: &str| Err(site.refuse(format_args!("the result `{text}` {why}")));
    if unnamed > 0 && term.ellipsis.is_none() {
        return refuse("needs a `...` for the axes that the operands have there");
    }
    for (position, &label) in term.letters.iter().enumerate() {
        if uses[label] == 0 {
            return refuse(&format!("has `{}`, which no operand has", name(label)));
        }
        if term.letters[..position].contains(&label) {
            return refuse(&format!("has `{}` twice", name(label)));
        }
    }
    Ok(term)
}
