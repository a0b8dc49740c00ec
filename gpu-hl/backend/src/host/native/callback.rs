//! Work that native code leaves to Rust, one lane at a time: images, printing, and functions that
//! the processor has no instruction for. The interpreter runs the same Rust.

use crate::helpers::queue_thread::without_panic;
use crate::host::functions::Function;
use crate::host::launch::OwnedLaunch;
use crate::host::print;
use crate::ir::{Constant, ImageUse, Scalar};
use std::sync::Arc;

/// The fewest words that a callback is given.
const MIN_WORDS: usize = 8;

pub(super) enum Callback {
    Function(Box<dyn Function>),
    Image { argument: usize, usage: ImageUse },
    Print(Arc<[Box<str>]>, Vec<Scalar>),
}

impl Callback {
    /// How many words it is given.
    pub(super) fn words(&self) -> usize {
        match self {
            Self::Print(_, scalars) => scalars.len().max(MIN_WORDS),
            _ => MIN_WORDS,
        }
    }

    /// Replaces the operands at the start of `words` with the results.
    fn run(&self, launch: &OwnedLaunch, words: &mut [u64]) {
        match self {
            Self::Function(function) => words[0] = function.one([words[0], words[1], words[2]]),
            Self::Image { argument, usage } => {
                let pixel = launch.image(*argument).access(*usage, words);
                words[..pixel.len()].copy_from_slice(&pixel);
            }
            Self::Print(pieces, scalars) => {
                let values = scalars.iter().zip(words);
                let values = values.map(|(&scalar, bits)| Constant::from_bits(scalar, *bits));
                print::write(&print::format(pieces, values));
            }
        }
    }
}

/// What native code calls.
///
/// # Safety
/// `words` has as many initialised words as `callback` asks for, and nothing else uses them.
pub(super) unsafe extern "C" fn call(
    callback: &Callback,
    launch: &OwnedLaunch,
    words: *mut u64,
) -> u32 {
    // SAFETY: the caller vouches for the words.
    let words = unsafe { std::slice::from_raw_parts_mut(words, callback.words()) };
    // A panic cannot unwind through native code.
    let outcome = without_panic(|| {
        callback.run(launch, words);
        Ok(())
    });
    if let Err(error) = outcome {
        launch.fail(error);
    }
    0
}
