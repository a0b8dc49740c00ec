//! A tuning file, a saved program or a `.npy` header is refused, or is written back as what reads
//! the same.

#![no_main]

#[allow(dead_code, reason = "no data is read")]
#[path = "../../../gpu-hl/cli/src/npy/element.rs"]
mod element;
#[path = "../../../gpu-hl/cli/src/npy/header.rs"]
mod header;
#[path = "../../../gpu-hl/cli/src/npy/literal.rs"]
mod literal;

use gpu_hl::native::Binary;
use gpu_hl::tuning::TuningFile;

use self::header::Header;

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

fn npy(mut bytes: &[u8]) {
    if let Ok((header, _)) = Header::read(&mut bytes) {
        let (again, _) = Header::read(&mut &header.to_bytes().unwrap()[..]).unwrap();
        assert_eq!(
            (again.data_bytes().ok(), again.shape),
            (header.data_bytes().ok(), header.shape)
        );
    }
}
