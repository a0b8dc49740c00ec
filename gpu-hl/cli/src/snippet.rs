//! From a command line to a snippet.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpu_hl::{Order, Snippet};

pub(crate) const INPUTS: [&str; 2] = ["a", "b"];
pub(crate) const OUTPUT: &str = "c";

/// More than the largest snippet takes in any encoding. It keeps an endless file from being read
/// for ever.
const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Read the snippet from a file.
    #[arg(short, long)]
    pub file: Option<PathBuf>,

    /// How `idx` runs and shapes are aligned, whatever the files' layout.
    #[arg(long, ignore_case = true, default_value = "C")]
    order: IndexOrder,

    /// Show complex arrays as pairs of reals, at `2*idx` and `2*idx+1`.
    #[arg(long)]
    interleaved: bool,

    /// Let the device fuse and approximate float operations.
    #[arg(long)]
    fast_math: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum IndexOrder {
    /// The last axis is fastest, as in NumPy.
    C,
    /// The first axis is fastest, as in MATLAB.
    F,
}

impl Options {
    /// The text in the file if one was named, and otherwise `inline`.
    pub(crate) fn text(&self, inline: Option<&OsStr>) -> Result<String> {
        match &self.file {
            Some(path) => read(path).with_context(|| format!("cannot read `{}`", path.display())),
            None => Ok(inline.unwrap_or_default().to_string_lossy().into_owned()),
        }
    }

    /// The snippet from the first `inputs` of [`INPUTS`] to [`OUTPUT`].
    pub(crate) fn build(&self, text: &str, inputs: usize) -> gpu_hl::Result<Snippet> {
        self.build_with(text, &INPUTS[..inputs])
    }

    /// Whether a snippet that builds with its first `inputs` names the one at `position`.
    pub(crate) fn reads(&self, text: &str, inputs: usize, position: usize) -> bool {
        let mut others = INPUTS[..inputs].to_vec();
        others.remove(position);
        self.build_with(text, &others).is_err()
    }

    fn build_with(&self, text: &str, inputs: &[&str]) -> gpu_hl::Result<Snippet> {
        let order = match self.order {
            IndexOrder::C => Order::RowMajor,
            IndexOrder::F => Order::ColumnMajor,
        };
        let mut builder = Snippet::builder(text)
            .order(order)
            .interleaved(self.interleaved)
            .fast_math(self.fast_math);
        if let Some(name) = self.file.as_deref().and_then(Path::file_name) {
            builder = builder.name(&name.to_string_lossy());
        }
        for input in inputs {
            builder = builder.input(input);
        }
        builder.output(OUTPUT).build()
    }
}

/// Only comments can hold more than ASCII, so what is not valid Unicode may be replaced.
fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "the snippet is over 1 MiB"
    );
    // A byte order mark, if there is one, chooses between UTF-8 and UTF-16, and is left out.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    // A tool that ends every file with a newline byte leaves half a character at the end of UTF-16.
    let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
    // The error for a snippet that writes nothing would have no line to show.
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text.to_owned())
}
