//! Checks, and the faults that they note in the frame's header.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, types};

use super::form::{Form, Proof};
use super::{ACCESS, Emitter};
use crate::host::native::frame::Header;
use crate::ir::{Handle, Site, Value};

/// A `Stmt::Check`.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub ok: Value,
    pub site: Site,
    pub index: Value,
}

impl Emitter<'_, '_> {
    /// That a `Bool` is true in all lanes.
    pub(super) fn proof_of_all(&mut self, flag: &Form) -> Proof {
        self.truth(flag, true).unwrap_or_else(|| {
            let vectors = self.vectors(flag).into_iter();
            let all = vectors.reduce(|x, y| self.b.ins().band(x, y));
            let bits = self
                .b
                .ins()
                .vhigh_bits(types::I32, all.expect("a gang has lanes"));
            smallvec::smallvec![self.b.ins().icmp_imm(IntCC::Equal, bits, 0b1111)]
        })
    }

    /// Makes the check that no access has taken over.
    pub(super) fn finish_check(&mut self) {
        let Some(check) = self.check.take() else {
            return;
        };
        let [doubtful, done] = self.new_blocks();
        let ok = self.get(check.ok);
        let proof = self.proof_of_all(&ok);
        if let Some(retreat) = self.retreat() {
            return self.require(&proof, retreat);
        }
        self.require(&proof, doubtful);
        self.b.ins().jump(done, &[]);
        self.b.set_cold_block(doubtful);
        self.enter(doubtful);
        self.report(check, ok.as_uniform().is_some());
        self.merge(done);
    }

    /// Notes in the header the first active lane that fails `check`, unless it has a fault already.
    /// If all lanes are known to have failed, the condition need not be kept in a register.
    pub(super) fn report(&mut self, check: Check, has_failed: bool) {
        let fields = [
            offset_of!(Header, fault_site),
            offset_of!(Header, fault_index),
        ];
        let mut failed = self.active_bits();
        if !has_failed {
            let ok = self.get(check.ok);
            let passed = self.lane_bits(&ok);
            failed = self.b.ins().band_not(failed, passed);
        }
        let earlier = self
            .b
            .ins()
            .load(types::I32, ACCESS, self.frame, fields[0] as i32);
        let none = self.int(types::I32, 0);
        let failed = self.b.ins().select(earlier, none, failed);

        let [faulty, done] = self.new_blocks();
        self.inherit_coldness([faulty, done]);
        self.b.ins().brif(failed, faulty, &[], done, &[]);
        self.enter(faulty);
        let index = self.get(check.index);
        let value = self.lowest_lane(&index, failed);
        let index = self.resize(value, index.scalar.is_signed(), types::I64);
        let site = self.int(types::I32, check.site.index() as i64 + 1);
        for (value, field) in [site, index].into_iter().zip(fields) {
            self.b.ins().store(ACCESS, value, self.frame, field as i32);
        }
        self.merge(done);
    }
}
