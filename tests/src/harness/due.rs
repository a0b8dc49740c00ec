//! The faults that cases expect.

use gpu_hl::FaultKind;

/// What a [`FaultKind`] is compared with, since only the library can make one.
#[derive(Clone, Debug)]
pub(crate) enum Due {
    OutOfRange {
        array: String,
        index: i128,
        length: u64,
    },
    Unwritten {
        array: String,
        index: u64,
    },
    Assertion {
        message: String,
    },
    DivisionByZero,
}

impl PartialEq<Due> for FaultKind {
    fn eq(&self, due: &Due) -> bool {
        match (self, due) {
            (
                Self::OutOfRange {
                    array,
                    index,
                    length,
                    ..
                },
                Due::OutOfRange {
                    array: a,
                    index: i,
                    length: l,
                },
            ) => (array, index, length) == (a, i, l),
            (Self::Unwritten { array, index, .. }, Due::Unwritten { array: a, index: i }) => {
                (array, index) == (a, i)
            }
            (Self::Assertion { message, .. }, Due::Assertion { message: m }) => message == m,
            (Self::DivisionByZero, Due::DivisionByZero) => true,
            _ => false,
        }
    }
}
