//! The builder's aids to finding mistakes.

use super::Builder;
use crate::ir::{SiteInfo, SiteKind, Stmt, Value};

impl Builder {
    /// Reports [`FaultKind::Assertion`](crate::FaultKind::Assertion) where the `Bool` `ok` is false. The lane goes on, so
    /// no later check rests on it.
    pub fn assert(&mut self, ok: Value, message: &str) {
        let site = self.kernel.sites.push(SiteInfo { kind: SiteKind::Assertion(message.into()), line: None });
        let index = self.constant(0u32);
        self.push(Stmt::Check { ok, site, index });
    }

    /// Puts any text into generated source, as a comment.
    pub fn comment(&mut self, text: &str) {
        self.push(Stmt::Comment(text.into()));
    }
}
