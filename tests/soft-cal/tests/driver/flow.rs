//! Control flow: random programs, run a wavefront at a time there and a thread at a time here.

use crate::harness::{Random, run};

/// A thread's state is a hash, in `r0.x`, of the path that it took. A condition is one of its bits.
enum Step {
    Mix(u32),
    If(u32, Vec<Step>, Vec<Step>),
    /// At most three rounds.
    Loop(Vec<Step>),
    /// Two bits choose among the labels `case 2`, `default` and `case 0`, which fall through.
    Switch([Vec<Step>; 3]),
    Call(u32, Vec<Step>),
    Leave(&'static str, u32),
}

fn generate(random: &mut Random, depth: u32, exits: &[&'static str]) -> Vec<Step> {
    let step = |random: &mut Random| {
        let (bit, choice) = (
            1 << (16 + random.below(8)),
            random.below(if depth == 0 { 3 } else { 8 }),
        );
        let mut inner = |exits: &[_]| generate(random, depth - 1, exits);
        match choice {
            0 | 1 => Step::Mix(random.below(17) as u32),
            2 => Step::Leave(exits[random.below(exits.len())], bit),
            3 | 4 => Step::If(bit, inner(exits), inner(exits)),
            5 => Step::Loop(inner(&["ret", "break", "continue"])),
            6 => Step::Switch([(); 3].map(|()| inner(&[exits, &["break"]].concat()))),
            _ => Step::Call(bit, inner(&["ret"])),
        }
    };
    (0..random.below(5)).map(|_| step(random)).collect()
}

/// `next` numbers registers and functions.
fn print(steps: &[Step], next: &mut u32, functions: &mut String) -> String {
    let mut text = String::new();
    for step in steps {
        *next += 1;
        let n = *next;
        let test = |bits| format!("dcl_literal l{n}, {bits}, 0, 0, 0\niand r{n}.x, r0.x, l{n}.x\n");
        let mut inner = |steps| print(steps, next, functions);
        text += &match step {
            Step::Mix(value) => {
                format!("ixor r{n}.x, r0.x, l{value}\nimad r0.x, r{n}.x, l20, l1\n")
            }
            Step::If(bit, a, b) => format!(
                "{}if_logicalnz r{n}.x\n{}else\n{}endif\n",
                test(*bit),
                inner(a),
                inner(b)
            ),
            Step::Loop(body) => {
                let count = format!("iadd r{n}.x, r{n}.x, l1_neg(x)\nbreak_logicalz r{n}.x");
                format!(
                    "mov r{n}.x, l4\nwhileloop\n{count}\n{}endloop\n",
                    inner(body)
                )
            }
            Step::Switch([a, b, c]) => {
                let cases = format!(
                    "case 0x20000\n{}default\n{}case 0\n{}",
                    inner(a),
                    inner(b),
                    inner(c)
                );
                format!("{}switch r{n}.x\n{cases}endswitch\n", test(0x30000))
            }
            Step::Call(bit, body) => {
                let function = format!("func {n}\n{}ret\nendfunc\n", inner(body));
                *functions += &function;
                format!("{}call_logicalz r{n}.x, {n}\n", test(*bit))
            }
            Step::Leave(how, bit) if bit & 0x55_0000 == 0 => {
                format!("{}{how}_logicalnz r{n}.x\n", test(*bit))
            }
            Step::Leave(how, bit) => format!("{}if_logicalnz r{n}.x\n{how}\nendif\n", test(*bit)),
        };
    }
    text
}

/// The error is how the steps were left.
fn follow(steps: &[Step], hash: &mut u32) -> Result<(), &'static str> {
    for step in steps {
        match step {
            Step::Mix(value) => *hash = (*hash ^ value).wrapping_mul(0x9E37_79B1).wrapping_add(1),
            Step::If(bit, a, b) => follow(if *hash & bit != 0 { a } else { b }, hash)?,
            Step::Loop(body) => {
                for _ in 0..3 {
                    match follow(body, hash) {
                        Err("break") => break,
                        Err("continue") => {}
                        other => other?,
                    }
                }
            }
            Step::Switch(cases) => {
                let first = [2, 1, 0, 1][(*hash >> 16 & 3) as usize];
                match cases[first..]
                    .iter()
                    .try_for_each(|case| follow(case, hash))
                {
                    Err("break") => {}
                    other => other?,
                }
            }
            Step::Call(bit, body) if *hash & bit == 0 => drop(follow(body, hash)),
            Step::Leave(how, bit) if *hash & bit != 0 => return Err(how),
            Step::Call(..) | Step::Leave(..) => {}
        }
    }
    Ok(())
}

#[test]
fn lanes_part_and_join_as_single_threads_would() {
    for seed in 0..150 {
        let (steps, mut functions) = (generate(&mut Random(seed), 4, &["ret"]), String::new());
        let body = print(&steps, &mut 100, &mut functions);
        let source = format!(
            "dcl_literal l20, 0x9E3779B1, 0, 0, 0\nimul r0.x, vAbsTidFlat, l20\ncall 1\nmov g[vAbsTidFlat.x], r0.x\n\
             endmain\nfunc 1\n{body}ret\nendfunc\n{functions}"
        );
        let found = run(70, 1, &source, &[("g[]", &[0; 280])]).unwrap();
        for thread in 0..70 {
            let mut hash = (thread as u32).wrapping_mul(0x9E37_79B1);
            let _ = follow(&steps, &mut hash);
            assert_eq!(found[thread * 4], hash, "thread {thread} of:\n{source}");
        }
    }
}

#[test]
fn float_conditions_and_early_returns() {
    let body = "utof r0, vAbsTidFlat\nutof r1, l2\nifc_relop(gt) r0.x, r1.x\nret_dyn\nendif\nmov r2, l0\n\
                whileloop\nbreakc_relop(le) r0.x, l0.x\nsub r0, r0, r0.1\niadd r2, r2, l5\nendloop\n\
                ifnz r1.x\nmov g[vAbsTidFlat.x].x, r2\nendif";
    let found = run(4, 1, body, &[("g[]", &[9; 16])]).unwrap();
    assert_eq!([found[0], found[4], found[8], found[12]], [0, 5, 10, 9]);
}
