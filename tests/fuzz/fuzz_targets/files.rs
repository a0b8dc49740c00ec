//! A tuning file, a saved program or a `.npy` file is refused, or is written back as what reads
//! the same.

#![no_main]

use std::sync::LazyLock;

use gpu_hl::native::Binary;
use gpu_hl::npy::{self, Reader};
use gpu_hl::tuning::TuningFile;
use gpu_hl::{Device, Stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tuning(bytes);
    program(bytes);
    npy(bytes);
});

fn tuning(bytes: &[u8]) {
    if let Ok(file) = String::from_utf8_lossy(bytes).parse::<TuningFile>() {
        assert_eq!(file.to_string().parse::<TuningFile>().unwrap(), file);
    }
}

/// The checksum is mended, or nothing would get past it.
fn program(bytes: &[u8]) {
    const CHECKSUM: std::ops::Range<usize> = 20..52;
    let mut mended = bytes.to_vec();
    if let Some(body) = bytes.get(CHECKSUM.end..) {
        mended[CHECKSUM].copy_from_slice(blake3::hash(body).as_bytes());
    }
    if let Ok(binary) = Binary::from_bytes(&mended) {
        assert_eq!(Binary::from_bytes(&binary.to_bytes()).unwrap(), binary);
    }
}

fn npy(bytes: &[u8]) {
    static STREAM: LazyLock<Stream> =
        LazyLock::new(|| Device::open("host").unwrap().stream().unwrap());

    let rewrite = |reader: Reader<'_>| {
        let mut file = Vec::new();
        npy::write(&STREAM, &reader.upload(&STREAM).unwrap(), &mut file).unwrap();
        file
    };
    if let Ok(reader) = Reader::new(bytes)
        && reader.array_bytes() <= bytes.len() as u64
    {
        let shape = reader.shape().to_vec();
        let written = rewrite(reader);
        let again = Reader::new(&written[..]).unwrap();
        assert_eq!(again.shape(), shape);
        assert_eq!(rewrite(again), written);
    }
}
