//! What a shader tells the host: its first fault, and what it prints.

use std::sync::Arc;

use super::Printer;
use super::convert::cast;
use super::interface::{LOG_BYTES, Parameter};
use super::long::Long;
use super::memory::Bank;
use super::text::assign;
use crate::codegen::{Report, Tag};
use crate::ir::{Extent, Handle, ImageFact, Scalar, Site, SiteKind, Value};

/// The texts of a `print`, and the types of the values between them.
#[derive(Clone, Debug)]
pub struct Format {
    pub pieces: Arc<[Box<str>]>,
    pub scalars: Vec<Scalar>,
}

impl<'a> Printer<'a> {
    /// Notes the lane's first fault: its site, and two words each of index and length.
    pub(super) fn check(&mut self, ok: Value, site: Site, index: Value) {
        let text = self.text;
        text.open(format!("if_logicalz {}", self.word(ok) | self.fault[0]));
        let length = match self.kernel.sites[site].kind {
            SiteKind::Index {
                length: Extent::Fixed(length),
                ..
            } => Long::from(text.literal(0)).peer(length),
            SiteKind::Index {
                length: Extent::Length(array),
                ..
            } => self.length(array).into(),
            SiteKind::Index {
                length: Extent::Param(param),
                ..
            } => cast(
                self.scalar_param(param),
                self.kernel.scalars[param].scalar,
                Scalar::U64,
            ),
            SiteKind::Index {
                length: Extent::Image(image, axis),
                ..
            } => self.image_fact(image, ImageFact::Extent(axis)).into(),
            _ => text.literal(0).into(),
        };
        let index = cast(self.value(index), self.kernel.scalar(index), Scalar::U64);
        assign(
            &self.fault,
            &[
                text.literal(site.index() as u32 + 1),
                index.low,
                index.high,
                length.low,
                length.high,
            ],
        );
        text.close("endif");
    }

    /// A lane with a fault tries to claim its launch's [`Report`], and the one that succeeds fills
    /// it in.
    pub(super) fn report_fault(&mut self) {
        let Some(record) = self.record.map(Bank::Uav) else {
            return;
        };
        let tag = self.parameter(Parameter::Tag);
        let zero = self.text.literal(0);
        self.fault[0].then(|| {
            let report = (tag & (Tag::REPORTS - 1)) << size_of::<Report>().ilog2();
            let is_first = record.atomic("xchg", report, tag).eq(0);
            is_first.then(|| {
                record.store(
                    report + 4,
                    &[&[tag, self.fault[0], zero], &self.fault[1..]].concat(),
                )
            });
        });
    }

    pub(super) fn print(&mut self, pieces: &Arc<[Box<str>]>, values: &[Value]) {
        let log = Bank::Uav(self.log.expect("a kernel that prints has a log"));
        let zero = self.text.literal(0);
        let scalars = values
            .iter()
            .map(|&value| self.kernel.scalar(value))
            .collect();
        self.formats.push(Format {
            pieces: pieces.clone(),
            scalars,
        });
        let mut entry = vec![zero + self.formats.len() as u32];
        entry.extend(values.iter().flat_map(|&value| self.value(value).words()));
        let bytes = 4 * entry.len() as u32;
        // Once the log is full nothing more is claimed, so the count cannot wrap.
        log.atomic("or", zero, zero).lt(LOG_BYTES, false).then(|| {
            let start = log.atomic("add", zero, zero + bytes) + 4;
            (start + bytes)
                .lt(LOG_BYTES + 1, false)
                .then(|| log.store(start, &entry));
        });
    }
}
