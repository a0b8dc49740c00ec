//! Contexts, their handles for memory, copies and events.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use cal_sys::*;

use super::module::Module;
use super::queue::{Queue, Work};
use super::{
    Driver, Handles, Library, Out, Result, cleared, ensure, failure, list, runtime, with_driver,
};

/// Programs poll in a tight loop, which would take a processor from the shader that they wait for.
const POLL: Duration = Duration::from_micros(200);

pub(super) struct Context {
    pub(super) queue: Arc<Queue>,
    thread: Option<JoinHandle<()>>,
    pub(super) memories: Handles<CALresource>,
    pub(super) modules: Handles<Module>,
    /// Each name's module, and its index there.
    pub(super) names: Handles<(CALmodule, usize)>,
    pub(super) functions: Handles<CALmodule>,
}

impl Context {
    pub(super) fn holds(&self, resource: CALresource) -> bool {
        self.memories.items.values().any(|held| *held == resource)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.queue.close();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Driver {
    /// Queues work, which uses `resources`.
    pub(super) fn submit(
        &mut self,
        context: CALcontext,
        resources: &[CALresource],
        work: Work,
    ) -> Result<CALevent> {
        let event = self.contexts.get(context)?.queue.push(work);
        for resource in resources {
            self.resources.get(*resource)?.uses.insert(context, event);
        }
        Ok(event)
    }
}

fn queue(context: CALcontext) -> Result<Arc<Queue>> {
    with_driver(|driver| Ok(driver.contexts.get(context)?.queue.clone()))
}

#[unsafe(no_mangle)]
extern "system" fn calCtxCreate(out: Out<CALcontext>, device: CALdevice) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        driver.check_device(device)?;
        let queue = Arc::<Queue>::default();
        let served = queue.clone();
        let thread = thread::Builder::new()
            .name("soft-cal".into())
            .spawn(move || served.serve());
        *out =
            driver.contexts.add(Context {
                queue,
                thread: Some(thread.map_err(|error| {
                    failure!(CAL_RESULT_ERROR, "cannot start a thread: {error}")
                })?),
                memories: Handles::new("memory of this context"),
                modules: Handles::new("module of this context"),
                names: Handles::new("name of this context"),
                functions: Handles::new("function of this context"),
            });
        Ok(())
    })
}

/// Finishes the context's work first.
#[unsafe(no_mangle)]
extern "system" fn calCtxDestroy(context: CALcontext) -> CALresult {
    Library::Runtime.call(|| with_driver(|driver| driver.contexts.remove(context)).map(drop))
}

#[unsafe(no_mangle)]
extern "system" fn calCtxGetMem(
    out: Out<CALmem>,
    context: CALcontext,
    resource: CALresource,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        driver.resources.get(resource)?;
        *out = driver.contexts.get(context)?.memories.add(resource);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calCtxReleaseMem(context: CALcontext, memory: CALmem) -> CALresult {
    runtime(|driver| {
        driver
            .contexts
            .get(context)?
            .memories
            .remove(memory)
            .map(drop)
    })
}

#[unsafe(no_mangle)]
extern "system" fn calMemCopy(
    out: Out<CALevent>,
    context: CALcontext,
    from: CALmem,
    to: CALmem,
    flags: u32,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        ensure!(
            flags == 0,
            CAL_RESULT_INVALID_PARAMETER,
            "calMemCopy has no flags"
        );
        let memories = &mut driver.contexts.get(context)?.memories;
        let resources = [*memories.get(from)?, *memories.get(to)?];
        let [from, to] = resources.map(|handle| {
            let resource = driver.resources.get(handle)?;
            ensure!(
                !resource.is_mapped,
                CAL_RESULT_ERROR,
                "a mapped resource cannot be copied"
            );
            Ok(resource.surface.clone())
        });
        let from = from?;
        let to = to?;
        let a = from.layout;
        let b = to.layout;
        ensure!(
            a.format.id == b.format.id,
            CAL_RESULT_ERROR,
            "cannot copy {:?} to {:?}",
            a.format.id,
            b.format.id
        );
        let fits = a.width <= b.width && a.height <= b.height;
        ensure!(
            fits,
            CAL_RESULT_ERROR,
            "cannot copy {} by {} elements to {} by {}",
            a.width,
            a.height,
            b.width,
            b.height
        );
        let copy = move || {
            from.copy_to(&to);
            Ok(())
        };
        *out = driver.submit(context, &resources, Box::new(copy))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn calCtxFlush(context: CALcontext) -> CALresult {
    Library::Runtime.call(|| queue(context).map(|queue| queue.flush()))
}

#[unsafe(no_mangle)]
extern "system" fn calCtxIsEventDone(context: CALcontext, event: CALevent) -> CALresult {
    Library::Runtime.call(|| queue(context)?.outcome(event, Some(POLL)))
}

/// The flags choose between polling and sleeping, which makes no difference here.
pub(super) unsafe extern "system" fn calCtxWaitForEvents(
    context: CALcontext,
    events: *const CALevent,
    count: u32,
    _flags: u32,
) -> CALresult {
    Library::Runtime.call(|| {
        // SAFETY: the caller vouches for the list.
        let (queue, events) = (queue(context)?, unsafe { list(events, count) }?);
        let outcomes: Vec<_> = events
            .iter()
            .map(|event| queue.outcome(*event, None))
            .collect();
        outcomes.into_iter().collect()
    })
}
