//! Options, commands and their order.

use std::sync::{Arc, OnceLock};

use super::{HostOptions, Rig, adapter, kernel, line};
use crate::Result;
use crate::ir::{Target, Variant};
use crate::{Region, Signal};

/// A signal that the test completes.
#[derive(Debug, Default)]
struct Gate(OnceLock<()>);

impl Signal for Gate {
    fn seconds_since(&self, _: &dyn Signal) -> Result<f64> {
        unreachable!("a gate is not a timestamp")
    }

    fn is_complete(&self) -> Result<bool> {
        Ok(self.0.get().is_some())
    }

    fn wait(&self) -> Result<()> {
        self.0.wait();
        Ok(())
    }
}

#[test]
fn options_shape_the_target_and_bad_ones_are_refused() {
    let target = |options| {
        adapter(options)
            .open()
            .map(|device| device.target().clone())
    };
    let default = target(HostOptions::default()).unwrap();
    assert_eq!((default.subgroup_width, default.vector_bytes), (32, 1));
    // The host has no maths functions of its own, whatever it poses as.
    let mut h100 = Target::NVIDIA;
    h100.lacking_functions = default.lacking_functions;
    assert_eq!(
        target(HostOptions::default().subgroup_width(4).like_h100()).unwrap(),
        h100
    );
    for width in [0, 3, 128] {
        let error = target(HostOptions::default().subgroup_width(width))
            .unwrap_err()
            .to_string();
        assert!(
            error.ends_with(&format!("from 1 to 64, not {width}")),
            "{error}"
        );
    }
}

#[test]
fn commands_return_at_once_and_run_in_order() {
    let rig = Rig::new(HostOptions::default());
    let other = rig.device.queue(0).unwrap();
    let gate = Arc::new(Gate::default());
    rig.queue
        .wait_for(&(gate.clone() as Arc<dyn Signal>))
        .unwrap();
    let from = rig.buffer(&[9; 4]);
    let to = rig.buffer(&[8; 6]);
    let lowered = rig.lower(&kernel(|b, out, i| b.store(out, i, i)), Variant::COMMON);
    let launched = rig.start(&lowered, line(1, 3), &[&from]);
    // SAFETY: the regions lie in their buffers, and signals order the two queues.
    let copied = unsafe {
        other.wait_for(&rig.queue.signal(None).unwrap()).unwrap();
        other
            .copy(
                from.region(),
                Region {
                    offset: 4,
                    bytes: 16,
                    ..to.region()
                },
            )
            .unwrap();
        other
            .fill(
                Region {
                    offset: 20,
                    bytes: 4,
                    ..to.region()
                },
                &[7, 7],
            )
            .unwrap();
        other.signal(None).unwrap()
    };
    drop((other, from));
    assert!(!copied.is_complete().unwrap());
    gate.0.set(()).unwrap();
    rig.queue.wait_for(&copied).unwrap();
    assert_eq!(rig.read(&to), [8, 0, 1, 2, 9, 0x0707_0707]);
    assert!(copied.is_complete().unwrap());
    assert_eq!(launched().unwrap(), None);
}

#[test]
fn a_large_upload_follows_earlier_commands() {
    let rig = Rig::new(HostOptions::default());
    let buffer = rig.buffer(&vec![0; 1 << 18]);
    let lowered = rig.lower(&kernel(|b, out, i| b.store(out, i, i)), Variant::COMMON);
    let launched = rig.start(&lowered, line(1 << 10, 256), &[&buffer]);
    // SAFETY: only this queue touches the buffer.
    unsafe { rig.queue.upload(&vec![0xff; buffer.bytes], buffer.region()) }.unwrap();
    assert!(rig.read(&buffer).iter().all(|&x| x == u32::MAX));
    assert_eq!(launched().unwrap(), None);
}
