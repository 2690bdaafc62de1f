//! Instantiated CUDA graphs.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUgraphExec, CUstreamCaptureMode};

use super::{Context, Stream};
use crate::Result;

pub(crate) struct Executable {
    raw: CUgraphExec,
    context: Arc<Context>,
}

// SAFETY: the handle may be used from any thread, one at a time.
unsafe impl Send for Executable {}
// SAFETY: `launch`, the only use through a shared reference, requires one thread at a time.
unsafe impl Sync for Executable {}

impl Executable {
    /// Captures what `queue` puts on `stream`, which nothing else may be using.
    pub fn capture(stream: &Stream, queue: impl FnOnce() -> Result<()>) -> Result<Self> {
        let _current = stream.context().enter()?;
        let (mut graph, mut raw) = (ptr::null_mut(), ptr::null_mut());
        // Relaxed, so that no other thread's calls are restricted meanwhile.
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is alive.
        unsafe { driver!(cuStreamBeginCapture_v2(stream.raw(), mode)) }?;
        let queued = queue();
        // SAFETY: the capture was begun above, and the pointers are to locals. An executable does not need the graph
        // that it was made from.
        unsafe {
            let ended = driver!(cuStreamEndCapture(stream.raw(), &mut graph));
            let made = queued.and(ended).and_then(|()| driver!(cuGraphInstantiateWithFlags(&mut raw, graph, 0)));
            if !graph.is_null() {
                sys::cuGraphDestroy(graph);
            }
            made?;
        }
        Ok(Self { raw, context: stream.context().clone() })
    }

    /// # Safety
    /// The memory that the graph names is its to use, and no other thread is launching it.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { driver!(cuGraphLaunch(self.raw, stream.raw())) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: it is ours, and the driver lets a launch in flight finish.
            unsafe { sys::cuGraphExecDestroy(self.raw) };
        }
    }
}
