//! `gpu-hl run`: a snippet from one or two `.npy` files to a third.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use gpu_hl::npy::{self, Reader};
use gpu_hl::{AnyArray, DType, Snippet, Stream};

use super::Misuse;
use crate::interrupt::Interruptible;
use crate::output::Output;
use crate::profile::Profile;
use crate::snippet::{self, INPUTS, OUTPUT};
use crate::{files, interrupt};

#[derive(clap::Args)]
#[command(
    override_usage = "gpu-hl run [OPTIONS] <SNIPPET> <A.npy> [B.npy] -o <C.npy>\n       \
                            gpu-hl run [OPTIONS] -f <FILE> <A.npy> [B.npy] -o <C.npy>"
)]
pub(crate) struct Args {
    /// The snippet, unless -f gives it; then the file for `a`, and perhaps one for `b`. `-` is
    /// standard input.
    #[arg(value_name = "SNIPPET A.npy B.npy")]
    operands: Vec<OsString>,

    /// The file for `c`, which is replaced only on success. `-` is standard output.
    #[arg(short, long, value_name = "C.npy")]
    output: PathBuf,

    /// A selector from `gpu-hl devices`, or `cuda`, `opencl`, `cal`, `opencl:<part of a name>`
    /// [default: $GPU_HL_DEVICE, or the best device]
    #[arg(long)]
    device: Option<String>,

    /// The type of `c`, such as float32 [default: NumPy's promotion of the inputs' types]
    #[arg(long, value_name = "TYPE")]
    dtype: Option<DType>,

    /// Write a trace for Perfetto to FILE, and print a table of times to standard error.
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,

    #[command(flatten)]
    options: snippet::Options,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    // All that is quick to check comes before the device is opened and the data is read.
    let (inline, paths) = args.split()?;
    let text = args.options.text(inline)?;
    let snippet = args.snippet(&text, inline, paths.len())?;
    let unwritable = || format!("cannot write `{}`", args.output.display());
    ensure!(
        args.dtype != Some(DType::BF16),
        "{}: the .npy format has no bfloat16; ask for another --dtype, such as float32",
        unwritable()
    );
    if let Some(file) = &args.options.file {
        let is_replaced = !files::is_standard(&args.output) && files::is_same(file, &args.output);
        ensure!(
            !is_replaced,
            "{}: it is the snippet's own file",
            unwritable()
        );
    }
    interrupt::install()?;
    let output = Output::prepare(&args.output).with_context(unwritable)?;
    args.protect_unread_inputs(&text, &paths, &output)
        .with_context(unwritable)?;
    let mut inputs = Vec::new();
    for path in &paths {
        inputs.push(Input::check(path, &output)?);
    }
    let mut profile = None;
    if let Some(path) = &args.profile {
        let mut other_files = paths.clone();
        other_files.push(&args.output);
        other_files.extend(args.options.file.as_deref());
        profile = Some(Profile::begin(path, &other_files)?);
    }

    let stream = super::open_device(args.device.as_deref())?.stream()?;
    let mut arrays = Vec::new();
    for input in inputs {
        arrays.push(input.upload(&stream)?);
    }
    let mut call = snippet.call();
    for (name, array) in INPUTS.iter().zip(&arrays) {
        call = call.with(name, array);
    }
    if let Some(dtype) = args.dtype {
        call = call.dtype(OUTPUT, dtype);
    }
    let result = call.run(&stream)?.take_any(OUTPUT)?;
    // A fault must show before the first byte goes into a pipe, where it cannot be taken back.
    stream.wait()?;
    // A trace that cannot be written is an error too, and so leaves the old output.
    let write = |file: &mut dyn io::Write| {
        npy::write(&stream, &result, Interruptible(file))?;
        profile.map_or(Ok(()), Profile::end)
    };
    output.write(write).with_context(unwritable)
}

impl Args {
    /// The snippet, if it is on the command line, and the inputs.
    fn split(&self) -> Result<(Option<&OsStr>, Vec<&Path>), Misuse> {
        let mut operands = self.operands.iter().map(OsString::as_os_str);
        let inline = if self.options.file.is_some() {
            None
        } else {
            operands.next()
        };
        let paths: Vec<_> = operands.map(Path::new).collect();
        match (paths.len(), &self.options.file) {
            (1, None) if inline.is_some_and(is_array_file) => {
                Err(Misuse("the snippet is missing before the input files"))
            }
            (2, Some(_)) if is_snippet(paths[0]) => Err(Misuse(
                "-f takes the snippet's place, so give only one of them",
            )),
            (1 | 2, _) => Ok((inline, paths)),
            (0, None) => Err(Misuse("a snippet and an input file are needed")),
            (0, Some(_)) => Err(Misuse("an input file is needed")),
            (_, None) => Err(Misuse(
                "there can be at most two input files; is the snippet in quotes?",
            )),
            (_, Some(_)) => Err(Misuse(
                "there can be at most two input files, and -f takes the snippet's place",
            )),
        }
    }

    /// Fails if the output would overwrite data that the snippet never sees. That is an input which
    /// it does not read, or whatever follows the array in a file that may be piped to an input.
    fn protect_unread_inputs(&self, text: &str, paths: &[&Path], output: &Output) -> Result<()> {
        let replaced = Vec::from_iter(
            (0..paths.len()).filter(|&input| output.replaces(paths[input]).is_some()),
        );
        if let Some(&first) = replaced.first() {
            let is_read = replaced
                .iter()
                .any(|&input| self.options.reads(text, paths.len(), input));
            let name = INPUTS[first];
            ensure!(
                is_read,
                "it is the input `{name}`, which the snippet never reads; `{OUTPUT}` starts as zeros"
            );
        }
        // Nobody can tell where a pipe comes from, so it may be the output's own file.
        let reads_a_pipe = paths.iter().any(|path| files::is_pipe(path));
        if reads_a_pipe && let Some(old_bytes) = output.replaces(&self.output) {
            let array_bytes =
                Reader::open(&self.output).map_or(old_bytes, |reader| reader.array_bytes());
            let rest = old_bytes.saturating_sub(array_bytes);
            ensure!(
                rest == 0,
                "it holds {rest} bytes besides the array, and may feed the input; name another output"
            );
        }
        Ok(())
    }

    /// Builds the snippet. If that fails through a likely slip on the command line, the error says
    /// so.
    fn snippet(&self, text: &str, inline: Option<&OsStr>, inputs: usize) -> Result<Snippet> {
        self.options.build(text, inputs).map_err(|error| {
            if self.options.build(text, INPUTS.len()).is_ok() {
                anyhow!("{error}\nhelp: the snippet reads `b`, so give a second input file")
            } else if inline.is_some_and(|inline| Path::new(inline).is_file()) {
                anyhow!("{error}\nhelp: the first argument is the snippet itself; to read it from a file, use -f")
            } else {
                error.into()
            }
        })
    }
}

fn is_array_file(operand: &OsStr) -> bool {
    let path = Path::new(operand);
    path.extension().is_some_and(|extension| extension == "npy") && path.exists()
}

fn is_snippet(operand: &Path) -> bool {
    operand.to_string_lossy().contains(';') && !operand.exists()
}

struct Input<'a> {
    path: &'a Path,
    /// A pipe is not opened until its turn: whoever feeds it may be waiting for the input before it
    /// to be read.
    reader: Option<Reader<'static>>,
    /// The length of its file, if the output will replace that.
    replaced_bytes: Option<u64>,
}

impl<'a> Input<'a> {
    fn check(path: &'a Path, output: &Output) -> Result<Self> {
        let mut input = Self {
            path,
            reader: None,
            replaced_bytes: output.replaces(path),
        };
        if !files::is_pipe(path) {
            input.reader = Some(input.open()?);
        }
        Ok(input)
    }

    /// Reads the header, and fails if the output would replace more than the array that it
    /// describes.
    fn open(&self) -> Result<Reader<'static>> {
        let reader = if files::is_standard(self.path) {
            Reader::new(io::stdin())
        } else {
            Reader::open(self.path)
        };
        let reader = reader.with_context(|| unreadable(self.path))?;
        let array_bytes = reader.array_bytes();
        let unread = self.replaced_bytes.unwrap_or(0).saturating_sub(array_bytes);
        ensure!(
            unread == 0,
            "the output would replace `{}`, which holds {unread} bytes besides the array that is read; name another output",
            self.path.display()
        );
        Ok(reader)
    }

    fn upload(mut self, stream: &Stream) -> Result<AnyArray> {
        let reader = self.reader.take().map_or_else(|| self.open(), Ok)?;
        reader.upload(stream).with_context(|| unreadable(self.path))
    }
}

fn unreadable(path: &Path) -> String {
    format!("cannot read `{}`", path.display())
}
