//! Checks, and how a failed one reaches the host.
//!
//! A check only notes the lane's first fault in two locals, so it neither branches nor touches memory. The kernel has one
//! exit, where a lane with a fault tries to claim the record, and the one that succeeds fills it in.

use std::collections::BTreeMap;

use super::code::Code;
use super::{Dialect, Printer};
use crate::ir::{Extent, Handle, ImageFact, Scalar, Site, SiteKind, Value};

/// Set in `fault_site` if `fault_index` has 32 bits and a sign.
const SIGNED: u32 = 1 << 31;

/// What a kernel writes about a fault.
///
/// In OpenCL the record is a report, claimed through its `site`. In CUDA the report is in host memory, where not every
/// bus has atomics, so the record is two 64-bit words of device memory: a claim that starts as zero, then the report's
/// address.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Report {
    /// One more than the site's position; zero if there was no fault.
    pub site: u32,
    pub tag: u32,
    pub index: u64,
    pub length: u64,
}

impl Printer<'_> {
    pub(super) fn declare_fault(&mut self) {
        if self.lowered.has_checks() {
            self.fault_variables().iter().for_each(|variable| self.line(format!("{variable} = 0;")));
        }
    }

    pub(super) fn fault_variables(&self) -> [&'static str; 2] {
        ["u32 fault_site", if self.plan.wide_faults { "u64 fault_index" } else { "u32 fault_index" }]
    }

    fn marks_signs(&self) -> bool {
        self.plan.signed_faults && !self.plan.wide_faults
    }

    pub(super) fn check(&mut self, ok: Value, site: Site, index: Value) {
        let sign = if self.marks_signs() && self.kernel.scalar(index).is_signed() { SIGNED } else { 0 };
        let site = self.dialect.literal(((site.index() as u32 + 1) | sign).into());
        let first = self.condition(ok, false).infix("&&", Code::atom("!fault_site"));
        let index = self.value(index);
        self.line(format!("if ({first}) {{ fault_site = {site}; fault_index = {index}; }}"));
    }

    pub(super) fn report_fault(&mut self) {
        if !self.lowered.has_checks() {
            return;
        }
        let (site, index) = if self.marks_signs() {
            ("fault_site & 0x7fffffffu", "fault_site >> 31 ? (u64)(int)fault_index : fault_index")
        } else {
            ("fault_site", "fault_index")
        };
        let (claim, report) = match self.dialect {
            // The plain read keeps a grid full of faults from queueing for one atomic.
            Dialect::Cuda => (
                "!*(volatile u32*)fault_record && !atomicExch(fault_record, 1u)".into(),
                "u64* fault_report = ((u64**)fault_record)[1];",
            ),
            Dialect::OpenCl { .. } => (
                format!("!atomic_cmpxchg(fault_record, 0u, {site})"),
                "__global u64* fault_report = (__global u64*)fault_record;",
            ),
        };
        self.braces(&format!("if (fault_site && {claim})"), |printer| {
            printer.line(report);
            printer.line(printer.dialect.pick(
                format!("fault_report[0] = (u64)fault_tag << 32 | ({site});"),
                "fault_record[1] = fault_tag;".into(),
            ));
            printer.line(format!("fault_report[1] = {index};"));
            printer.braces(&format!("switch ({site})"), Self::report_lengths);
        });
    }

    fn report_lengths(&mut self) {
        let mut cases = BTreeMap::<String, String>::new();
        for (site, info) in self.kernel.sites.iter() {
            let SiteKind::Index { length, .. } = info.kind else { continue };
            let length = match length {
                Extent::Fixed(length) => self.dialect.int(Scalar::U64, length.into()).to_string(),
                Extent::Length(array) => self.lengths[array].clone(),
                Extent::Param(param) => self.scalars[param].clone(),
                Extent::Image(image, axis) => self.image_fact(image, ImageFact::Extent(axis)).to_string(),
            };
            *cases.entry(length).or_default() += &format!("case {}: ", site.index() + 1);
        }
        for (length, labels) in cases {
            self.line(format!("{labels}fault_report[2] = {length}; break;"));
        }
        self.line("default: fault_report[2] = 0;");
    }
}
