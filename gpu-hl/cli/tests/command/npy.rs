//! Makes `.npy` files, with none of the command's code.

/// A file of version 1.0 with any text for its header.
pub(crate) fn with_header(text: &str, data: &[u8]) -> Vec<u8> {
    let padded = format!("{text:<0$}\n", (text.len() + 11).next_multiple_of(64) - 11);
    [
        b"\x93NUMPY\x01\x00",
        &(padded.len() as u16).to_le_bytes()[..],
        padded.as_bytes(),
        data,
    ]
    .concat()
}

/// A row-major file. `shape` is what stands between the tuple's brackets.
pub(crate) fn file(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(
        &format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}"),
        data,
    )
}

pub(crate) fn fortran_file(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(
        &format!("{{'descr': '{descr}', 'fortran_order': True, 'shape': ({shape}), }}"),
        data,
    )
}

pub(crate) fn floats(values: &[f32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

#[test]
fn these_files_are_as_numpy_writes_them() {
    use crate::sandbox::fixture;
    assert_eq!(
        file("<f4", "2, 3", &floats(&[1., 2., 3., 4., 5., 6.])),
        fixture("float32")
    );
    assert_eq!(
        fortran_file("|u1", "2, 3", &[1, 4, 2, 5, 3, 6]),
        fixture("uint8-big-fortran")
    );
}
