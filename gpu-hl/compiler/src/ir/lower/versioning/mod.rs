//! Loop versioning: checks a loop's indices once, before it starts.
//!
//! An index often grows with the loop's counter, as in `x[row * n + k]`, and nothing proves it in
//! range while the kernel is built. But its greatest value can be computed before the loop. If that
//! is in range, a copy of the loop runs without the check. Otherwise the loop runs as it was, and
//! so reports the same fault as ever.

mod copy;
mod precheck;

use self::precheck::{Constants, Precheck};
use crate::ir::{Block, Expr, KernelData, Stmt};

pub(super) fn version_loops(kernel: &mut KernelData) {
    let constant = |stmt: &Stmt| match *stmt {
        Stmt::Let(value, Expr::Const(constant)) => {
            Some((value, constant.to_int()?.try_into().ok()?))
        }
        _ => None,
    };
    let constants: Constants = kernel.statements().filter_map(constant).collect();
    let mut bodies: Vec<_> = kernel.bodies_mut().map(std::mem::take).collect();
    bodies
        .iter_mut()
        .for_each(|body| version_within(kernel, &constants, body));
    kernel
        .bodies_mut()
        .zip(bodies)
        .for_each(|(place, body)| *place = body);
}

fn version_within(kernel: &mut KernelData, constants: &Constants, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        let Some(precheck) = Precheck::of(kernel, constants, &stmt) else {
            stmt.blocks_mut()
                .for_each(|nested| version_within(kernel, constants, nested));
            block.push(stmt);
            continue;
        };
        let Precheck {
            statements,
            condition,
            proved,
        } = precheck;
        let unchecked = copy::without_checks(kernel, &stmt, proved);
        block.extend(statements);
        block.push(Stmt::If {
            condition,
            then: unchecked,
            otherwise: vec![stmt],
        });
    }
}
