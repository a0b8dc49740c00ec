//! Recognises the indices that mean a lane's own element: `idx`, or `2 * idx` and `2 * idx + 1` for
//! interleaved parts.

use crate::ir::{BinaryOp, Builder, Expr, Value};

/// How far into an expression is looked.
const MAX_DEPTH: u32 = 12;

/// `times * idx + plus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Linear {
    pub times: i128,
    pub plus: i128,
}

pub(super) struct Recogniser<'a> {
    pub b: &'a Builder,
    pub idx: Value,
    /// The least size of an integer that holds each of the indices.
    pub bytes: usize,
    /// 2 if the snippet is interleaved, else 1.
    pub most_times: i128,
}

impl Recogniser<'_> {
    pub(super) fn linear(&self, value: Value) -> Option<Linear> {
        self.within(value, MAX_DEPTH)
    }

    /// Every step must itself be a small constant or such an index, so that none can have wrapped.
    fn within(&self, value: Value, depth: u32) -> Option<Linear> {
        if value == self.idx {
            return Some(Linear { times: 1, plus: 0 });
        }
        let part = |value| self.within(value, depth.checked_sub(1)?);
        let (times, plus) = match *self.b.definition(value)? {
            Expr::Const(constant) => (0, constant.to_int()?),
            Expr::Cast(x) => part(x).map(|x| (x.times, x.plus))?,
            Expr::Binary(op, x, y) => match (op, part(x)?, part(y)?) {
                (BinaryOp::Add, x, y) => (x.times + y.times, x.plus + y.plus),
                (BinaryOp::Sub, x, y) => (x.times - y.times, x.plus - y.plus),
                (BinaryOp::Mul, x, Linear { times: 0, plus: by })
                | (BinaryOp::Mul, Linear { times: 0, plus: by }, x) => (x.times * by, x.plus * by),
                (BinaryOp::Shl, x, Linear { times: 0, plus: by }) => (x.times << by, x.plus << by),
                _ => return None,
            },
            _ => return None,
        };
        let scalar = self.b.scalar(value);
        let fits = match times {
            0 => (0..=2).contains(&plus),
            _ => {
                (1..=self.most_times).contains(&times)
                    && (0..times).contains(&plus)
                    && scalar.size() >= self.bytes
            }
        };
        (fits && scalar.is_integer()).then_some(Linear { times, plus })
    }
}
