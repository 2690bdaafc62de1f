//! Runs small kernels in the emulator: right ones against serial references, and wrong ones to see them reported.

mod collectives;
mod faults;
mod memory;
mod phases;
mod schedule;

use bytemuck::Pod;
use lanewise_simt::emulator::{Emulator, Fault};
use lanewise_simt::{Global, Kernel, kernels};

const THREADS: u32 = 128;
const SHARED_BYTES: u32 = 4096;

/// A test's kernel travels as its argument, so that each test can write its own in place.
#[derive(Clone, Copy)]
struct Args {
    body: fn(Global<u32>),
    data: Global<u32>,
}

fn call_body(args: Args) {
    (args.body)(args.data)
}

kernels! {
    struct Trial = call_body(Args), threads = THREADS;
}

/// Words aligned for the widest access.
struct Memory(Vec<u128>);

impl Memory {
    fn zeroed(words: u32) -> Self {
        Self(vec![0; words as usize / 4])
    }

    fn address(&mut self) -> u64 {
        self.0.as_mut_ptr() as u64
    }

    fn items<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }

    fn launch(&mut self, emulator: &Emulator, blocks: u32, body: fn(Global<u32>)) -> Result<(), Fault> {
        // SAFETY: the array is this vector, which is borrowed until the launch has ended.
        unsafe {
            let data = Global::new(self.address(), self.0.len() as u64 * 4);
            emulator.launch(Trial::ENTRY, blocks, SHARED_BYTES, Args { body, data })
        }
    }
}

/// Runs `body` on 1,024 zeroed words.
fn run(seed: u64, blocks: u32, body: fn(Global<u32>)) -> Result<Memory, Fault> {
    let mut memory = Memory::zeroed(1024);
    memory.launch(&Emulator::new(seed), blocks, body).map(|()| memory)
}

/// Checks, under several schedules, that one block leaves `expected(i)` in item `i` for each thread `i`.
#[track_caller]
fn assert_gives<T: Pod + PartialEq + std::fmt::Debug>(body: fn(Global<u32>), expected: impl Fn(u32) -> T) {
    let expected: Vec<T> = (0..THREADS).map(expected).collect();
    for seed in 0..8 {
        let memory = run(seed, 1, body).unwrap_or_else(|fault| panic!("{fault}"));
        assert_eq!(memory.items::<T>()[..THREADS as usize], expected);
    }
}
