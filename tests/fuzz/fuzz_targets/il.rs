//! Any text is a shader, or is refused in a few lines.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = gpu_hl_fuzz::read_il(&String::from_utf8_lossy(bytes)) {
        assert!(error.chars().count() < 500, "{error}");
    }
});
