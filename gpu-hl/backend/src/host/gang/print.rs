//! Printing, for all of a gang's lanes at once.

use super::Gang;
use crate::host::code::Reg;
use crate::host::print;
use crate::ir::Constant;

impl Gang {
    pub(super) fn print(&mut self, pieces: &[Box<str>], values: &[Reg]) {
        let mut text = String::new();
        for lane in self.active.runs().flatten() {
            let own =
                |&value: &Reg| Constant::from_bits(value.scalar, self.registers.lane(value, lane));
            text += &print::format(pieces, values.iter().map(own));
        }
        print::write(&text);
    }
}
