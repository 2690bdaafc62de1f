//! One pool of coroutine stacks for the whole process.

use std::io;
use std::sync::{Condvar, Mutex, PoisonError};
use std::vec::Vec;

use corosensei::stack::{DefaultStack, StackPointer};

/// An unoptimised kernel needs hundreds of KB. Only the pages that it touches take memory.
const STACK_BYTES: usize = 1 << 20;

/// A stack and its guard page are two mappings, and Linux allows a process about 65,000.
const MOST_STACKS: usize = 16_384;

/// The tops of stacks are spread over a page. At one offset they would all compete for the same few cache sets.
const CACHE_LINE: usize = 64;
const OFFSETS: usize = 64;

static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), lent: 0 });
static RETURNED: Condvar = Condvar::new();

struct Pool {
    free: Vec<Stack>,
    lent: usize,
}

pub struct Stack {
    memory: DefaultStack,
    unused_top: usize,
}

// SAFETY: this is a `DefaultStack`, guard page included, less an aligned part of its top page.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.memory.base().get() - self.unused_top).expect("a stack lies above its guard page")
    }

    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.memory.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.memory.update_teb_fields(stack_limit, guaranteed_stack_bytes)
    }
}

/// All the stacks that a launch can need. Taking them at once means that no two launches wait for each other's.
pub struct Stacks {
    free: Vec<Stack>,
    reserved: usize,
}

impl Stacks {
    pub fn reserve(count: usize) -> io::Result<Self> {
        let pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        let mut pool =
            RETURNED.wait_while(pool, |pool| pool.lent + count > MOST_STACKS).unwrap_or_else(PoisonError::into_inner);
        while pool.free.len() < count {
            let unused_top = pool.free.len() * 5 % OFFSETS * CACHE_LINE;
            pool.free.push(Stack { memory: DefaultStack::new(STACK_BYTES)?, unused_top });
        }
        pool.lent += count;
        let kept = pool.free.len() - count;
        Ok(Self { free: pool.free.split_off(kept), reserved: count })
    }

    /// The stack that was given back last, so threads that never wait all run on one that is in the cache.
    #[inline]
    pub fn take(&mut self) -> Stack {
        self.free.pop().expect("a stack is reserved for each resident thread")
    }

    #[inline]
    pub fn give_back(&mut self, stack: Stack) {
        self.free.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        pool.free.append(&mut self.free);
        pool.lent -= self.reserved;
        RETURNED.notify_all();
    }
}
