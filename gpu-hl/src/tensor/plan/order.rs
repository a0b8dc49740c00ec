//! Puts each kernel just before the first that needs it.
//!
//! Stage by stage, the first kernels of all the steps of a loop would run together, and all their
//! temporaries would be in memory at once.

use super::{Binding, Step};

/// `steps` are in an order in which they can run, and so is the result. Call it on a deep stack.
pub(super) fn by_need(steps: Vec<Step>, tasks: usize) -> Vec<Step> {
    let needs = find_needs(&steps, tasks);
    let mut is_needed = vec![false; steps.len()];
    needs
        .iter()
        .flatten()
        .for_each(|&step| is_needed[step] = true);

    let mut waiting: Vec<_> = steps.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    for last in (0..waiting.len()).filter(|&step| !is_needed[step]) {
        take(last, &needs, &mut waiting, &mut ordered);
    }
    ordered
}

/// For each step, the earlier ones that it must follow, the latest first.
fn find_needs(steps: &[Step], tasks: usize) -> Vec<Vec<usize>> {
    let mut writers = vec![None; tasks];
    let mut readers = vec![Vec::new(); tasks];
    let mut all = Vec::new();
    for (number, step) in steps.iter().enumerate() {
        let mut needs = Vec::new();
        for &binding in &step.buffers {
            match binding {
                Binding::Read(task) => {
                    needs.extend(writers[task]);
                    readers[task].push(number);
                }
                Binding::New { task, .. } => writers[task] = Some(number),
                // It can overwrite its base only after the others have read that.
                Binding::Updated { task, base } => {
                    needs.extend(writers[base]);
                    needs.extend(readers[base].iter().filter(|&&reader| reader != number));
                    writers[task] = Some(number);
                }
            }
        }
        needs.sort_unstable_by_key(|&step| std::cmp::Reverse(step));
        all.push(needs);
    }
    all
}

/// The longest chain goes first, so that nothing else waits in memory while it runs.
fn take(
    number: usize,
    needs: &[Vec<usize>],
    waiting: &mut [Option<Step>],
    ordered: &mut Vec<Step>,
) {
    let Some(step) = waiting[number].take() else {
        return;
    };
    for &need in &needs[number] {
        take(need, needs, waiting, ordered);
    }
    ordered.push(step);
}
