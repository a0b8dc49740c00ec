//! `.npz`: a zip archive whose members are `.npy` files, stored or deflated.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use flate2::read::DeflateDecoder;
use rawzip::path::EntryPath;
use rawzip::{
    CompressionMethod, FileReader, RECOMMENDED_BUFFER_SIZE, ZipArchive, ZipArchiveEntryWayfinder,
    ZipArchiveWriter,
};

use super::{Contents, Reader, damaged, unsupported};

const EXTENSION: &str = ".npy";

/// Deflate needs at least two bits for a match, which is at most 258 bytes long.
const MAX_INFLATION: u64 = 258 * 4;

/// An archive whose directory has been read and found good.
pub(crate) struct Archive {
    zip: ZipArchive<FileReader>,
    members: Vec<Member>,
}

/// One array of an archive.
pub(crate) struct Member {
    /// Without the extension.
    pub name: String,
    method: CompressionMethod,
    entry: ZipArchiveEntryWayfinder,
}

impl Archive {
    /// Refuses sizes that the file cannot hold, so that none of them is ever allocated.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut unclaimed_bytes = file.metadata()?.len();
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let zip = ZipArchive::from_file(file, &mut buffer).map_err(zip_error)?;

        let mut members = Vec::new();
        let mut entries = zip.entries(&mut buffer);
        while let Some(record) = entries.next_entry().map_err(zip_error)? {
            let file_name = String::from_utf8_lossy(record.file_path().as_bytes());
            let Some(name) = file_name.strip_suffix(EXTENSION) else {
                continue;
            };
            // Members that overlap could make a small file inflate without bound.
            unclaimed_bytes = unclaimed_bytes
                .checked_sub(record.compressed_size_hint())
                .ok_or_else(|| damaged("its members claim more bytes than it has"))?;
            let member = Member {
                name: name.into(),
                method: record.compression_method(),
                entry: record.wayfinder(),
            };
            member.check_size().map_err(|error| member.blame(error))?;
            members.push(member);
        }
        Ok(Self { zip, members })
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    /// Has `load` read the whole array of `member`, and then checks its size and its checksum.
    pub(crate) fn read<T>(
        &self,
        member: &Member,
        load: impl FnOnce(&mut Reader<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        let entry = self.zip.get_entry(member.entry).map_err(zip_error)?;
        let inflated: Box<dyn Read> = match member.method {
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.reader())),
            _ => Box::new(entry.reader()),
        };
        let mut reader = Reader::new(entry.verifying_reader(inflated))?;
        let stated_bytes = member.entry.uncompressed_size_hint();
        reader.check_length(stated_bytes)?;
        if stated_bytes > reader.array_bytes() {
            let rest = stated_bytes - reader.array_bytes();
            return Err(damaged(format!("it holds {rest} bytes besides its array")));
        }

        let loaded = load(&mut reader)?;
        // The verifying reader fails at the first byte past the stated size.
        match reader.data.read(&mut [0]) {
            Ok(0) => Ok(loaded),
            _ => Err(damaged(format!(
                "it does not end after its stated {stated_bytes} bytes"
            ))),
        }
    }
}

impl Member {
    fn check_size(&self) -> io::Result<()> {
        let packed = self.entry.compressed_size_hint();
        let stated = self.entry.uncompressed_size_hint();
        let most = match self.method {
            CompressionMethod::STORE => packed,
            CompressionMethod::DEFLATE => packed.saturating_mul(MAX_INFLATION),
            other => {
                return Err(unsupported(format!(
                    "its compression, {other}, is not deflate"
                )));
            }
        };
        if stated > most {
            return Err(damaged(format!(
                "it claims {stated} bytes, which its {packed} cannot hold"
            )));
        }
        Ok(())
    }

    /// Puts this member's name into an error, unless that is the device's.
    pub(crate) fn blame(&self, error: io::Error) -> io::Error {
        if error
            .get_ref()
            .is_some_and(|inner| inner.is::<crate::Error>())
        {
            return error;
        }
        io::Error::new(
            error.kind(),
            format!("in `{}`: {error}", self.name.escape_debug()),
        )
    }
}

/// Writes the arrays without compression, as `numpy.savez` does.
pub(crate) fn write(arrays: &[(&str, Contents<'_>)], to: &mut dyn Write) -> io::Result<()> {
    let mut zip = ZipArchiveWriter::new(BufWriter::new(to));
    for (name, contents) in arrays {
        let path = EntryPath::conformant(format!("{name}{EXTENSION}"));
        let (mut entry, config) = zip.new_file(path).start().map_err(zip_error)?;
        let mut member = config.wrap(&mut entry);
        contents.write(&mut member)?;
        let (_, descriptor) = member.finish().map_err(zip_error)?;
        entry.finish(descriptor).map_err(zip_error)?;
    }
    zip.finish().map_err(zip_error)?.flush()
}

/// Whether a member can have this name. Zip's names are relative paths, and others are rewritten.
pub(crate) fn is_valid_name(name: &str) -> bool {
    let is_plain = |part| !matches!(part, "" | "." | "..");
    !name.contains(['\\', ':', '\0']) && name.split('/').all(is_plain)
}

fn zip_error(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(cause) => cause,
        other => damaged(format!("it is not a valid zip archive: {other}")),
    }
}
