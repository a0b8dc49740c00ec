//! Checks, and how a failed one reaches the host.
//!
//! A check only notes the lane's first fault in two locals, so it neither branches nor touches
//! memory. The kernel has one exit, where a lane with a fault tries to claim the launch's report,
//! and the one that succeeds fills it in.

use std::collections::BTreeMap;

use super::code::Code;
use super::{Dialect, Printer};
use crate::codegen::Tag;
use crate::ir::{Extent, Handle, ImageFact, Scalar, Site, SiteKind, Value};

/// Set in `fault_site` if `fault_index` has 32 bits and a sign.
const SIGNED: u32 = 1 << 31;

impl Printer<'_> {
    pub(super) fn declare_fault(&mut self) {
        if self.lowered.has_checks() {
            self.fault_variables()
                .iter()
                .for_each(|variable| self.line(format!("{variable} = 0;")));
        }
    }

    pub(super) fn fault_variables(&self) -> [&'static str; 2] {
        [
            "u32 fault_site",
            if self.plan.wide_faults {
                "u64 fault_index"
            } else {
                "u32 fault_index"
            },
        ]
    }

    fn marks_signs(&self) -> bool {
        self.plan.signed_faults && !self.plan.wide_faults
    }

    pub(super) fn check(&mut self, ok: Value, site: Site, index: Value) {
        let sign = if self.marks_signs() && self.kernel.scalar(index).is_signed() {
            SIGNED
        } else {
            0
        };
        let site = self
            .dialect
            .literal(((site.index() as u32 + 1) | sign).into());
        let first = self
            .condition(ok, false)
            .infix("&&", Code::atom("!fault_site"));
        let index = self.value(index);
        self.line(format!(
            "if ({first}) {{ fault_site = {site}; fault_index = {index}; }}"
        ));
    }

    pub(super) fn report_fault(&mut self) {
        if !self.lowered.has_checks() {
            return;
        }
        let (site, index) = if self.marks_signs() {
            (
                "fault_site & 0x7fffffffu",
                "fault_site >> 31 ? (u64)(int)fault_index : fault_index",
            )
        } else {
            ("fault_site", "fault_index")
        };
        let own = format!("(fault_tag & {}u)", Tag::REPORTS - 1);
        self.braces("if (fault_site)", |printer| {
            match printer.dialect {
                Dialect::Cuda => {
                    printer.line(format!("u32* fault_claim = fault_record + 4 * {own};"));
                    // The plain read keeps a grid full of faults from queueing for one atomic.
                    printer.line("u32 fault_earlier = *(volatile u32*)fault_claim;");
                    printer.line("if (fault_earlier != fault_tag) fault_earlier = atomicExch(fault_claim, fault_tag);");
                    printer.line("u32* fault_report = ((u32**)fault_claim)[1];");
                    printer.line("if (fault_earlier != fault_tag) fault_report[0] = fault_tag;");
                }
                Dialect::OpenCl { .. } => {
                    printer.line(format!("__global u32* fault_report = fault_record + 8 * {own};"));
                    printer.line("u32 fault_earlier = atomic_xchg(fault_report, fault_tag);");
                }
            }
            printer.braces("if (!fault_earlier)", |printer| {
                let wide = printer.dialect.pick("u64*", "__global u64*");
                printer.line("fault_report[1] = fault_tag;");
                printer.line(format!("fault_report[2] = {site};"));
                printer.line(format!("{wide} fault_numbers = ({wide})fault_report + 2;"));
                printer.line(format!("fault_numbers[0] = {index};"));
                printer.braces(&format!("switch ({site})"), Self::report_lengths);
            });
        });
    }

    fn report_lengths(&mut self) {
        let mut cases = BTreeMap::<String, String>::new();
        for (site, info) in self.kernel.sites.iter() {
            let SiteKind::Index { length, .. } = info.kind else {
                continue;
            };
            let length = match length {
                Extent::Fixed(length) => self.dialect.int(Scalar::U64, length.into()).to_string(),
                Extent::Length(array) => self.lengths[array].clone(),
                Extent::Param(param) => self.scalars[param].clone(),
                Extent::Image(image, axis) => {
                    self.image_fact(image, ImageFact::Extent(axis)).to_string()
                }
            };
            *cases.entry(length).or_default() += &format!("case {}: ", site.index() + 1);
        }
        for (length, labels) in cases {
            self.line(format!("{labels}fault_numbers[1] = {length}; break;"));
        }
        self.line("default: fault_numbers[1] = 0;");
    }
}
