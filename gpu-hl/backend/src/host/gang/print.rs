//! Printing, in the form that C's `printf` gives on other devices.

use std::io::Write;

use super::Gang;
use crate::host::code::Reg;
use crate::ir::Constant;
use crate::stdout::format_value;

impl Gang {
    pub(super) fn print(&mut self, pieces: &[Box<str>], values: &[Reg]) {
        let mut text = String::new();
        for lane in self.active.runs().flatten() {
            text += &pieces[0];
            for (&value, piece) in values.iter().zip(&pieces[1..]) {
                text += &format_value(Constant::from_bits(
                    value.scalar,
                    self.registers.lane(value, lane),
                ));
                text += piece;
            }
        }
        // As with a driver's `printf`, a closed output is no failure of the kernel.
        let mut out = std::io::stdout().lock();
        _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    }
}
