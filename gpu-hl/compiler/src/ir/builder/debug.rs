//! The builder's aids to finding mistakes.

use super::Builder;
use crate::ir::{Scalar, SiteInfo, SiteKind, Stmt, Value};

/// CUDA prints no more at once.
const MAX_PRINTED: usize = 32;

impl Builder {
    /// Reports [`FaultKind::Assertion`](crate::FaultKind::Assertion) where the `Bool` `ok` is
    /// false. The lane goes on, so no later check rests on it.
    pub fn assert(&mut self, ok: Value, message: &str) {
        self.check_that(ok, SiteKind::Assertion(message.into()));
    }

    /// Reports that a sum does not fit in `scalar`, where the `Bool` `fits` is false.
    #[doc(hidden)]
    pub fn check_sum(&mut self, fits: Value, scalar: Scalar) {
        self.check_that(fits, SiteKind::Overflow(scalar));
    }

    /// Reports that the matrix at the `U64` `index` of a batch has a `defect`, where the `Bool`
    /// `ok` is false.
    #[doc(hidden)]
    pub fn check_matrix(&mut self, ok: Value, index: Value, defect: &str) {
        let kind = SiteKind::Matrix(defect.into());
        let site = self.kernel.sites.push(SiteInfo { kind, line: None });
        self.push(Stmt::Check { ok, site, index });
    }

    fn check_that(&mut self, ok: Value, kind: SiteKind) {
        let site = self.kernel.sites.push(SiteInfo { kind, line: None });
        let index = self.constant(0u32);
        self.push(Stmt::Check { ok, site, index });
    }

    /// Writes `pieces` to the process's standard output, with one of up to 32 `values` between each
    /// piece and the next.
    ///
    /// It is there by the time that a later wait returns. Lanes print in any order, and a driver
    /// drops what its buffer has no room for, commonly beyond 1 MiB. Floats are written as by C's
    /// `%.9g` and `%.17g`.
    pub fn print(&mut self, pieces: &[&str], values: &[Value]) {
        if pieces.len() != values.len() + 1 || values.len() > MAX_PRINTED {
            self.complain(format!(
                "a print takes up to {MAX_PRINTED} values, and one more piece of text than values"
            ));
        }
        let pieces = pieces
            .iter()
            .map(|piece| piece.replace('\0', "\\0").into())
            .collect();
        self.push(Stmt::Print(pieces, values.into()));
    }

    /// Puts any text into generated source, as a comment.
    pub fn comment(&mut self, text: &str) {
        self.push(Stmt::Comment(text.into()));
    }
}
