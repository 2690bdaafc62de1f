//! Phase barriers, and the bulk loads that they wait for.
//!
//! A load lands as late as it may: when its phase is first waited for. Until then its bytes count as unwritten.

use std::vec::Vec;

use super::{SharedMemory, WORD};
use crate::emulator::fault::{Checked, FaultKind, check_alignment};
use crate::emulator::shadow::{Access, History, Horizon};

#[derive(Default)]
pub(super) struct Barrier {
    address: u32,
    arrivals: u32,
    phase: u32,
    current: Phase,
    last: Phase,
}

#[derive(Default)]
struct Phase {
    arrived: u32,
    horizon: Horizon,
    loads: Vec<Load>,
}

struct Load {
    start: usize,
    bytes: Vec<u8>,
    history: History,
}

impl SharedMemory {
    pub fn begin_phases(&mut self, thread: u32, address: u32, arrivals: u32) -> Checked {
        self.store(thread, address, 0u64)?;
        self.barriers.retain(|barrier| barrier.address != address);
        self.barriers.push(Barrier { address, arrivals, ..Barrier::default() });
        Ok(())
    }

    fn find_barrier(&mut self, thread: u32, address: u32) -> Checked<usize> {
        self.load::<u64>(thread, address, Access::Read)?;
        let number = self.barriers.iter().position(|barrier| barrier.address == address);
        number.ok_or_else(|| FaultKind::Uninitialised.because(format_args!("no barrier was begun at {address:#x}")))
    }

    pub fn arrive(&mut self, thread: u32, address: u32) -> Checked {
        let number = self.find_barrier(thread, address)?;
        let barrier = &mut self.barriers[number];
        self.clock.release(thread, &mut barrier.current.horizon);
        barrier.current.arrived += 1;
        if barrier.current.arrived == barrier.arrivals {
            (barrier.last, barrier.phase) = (core::mem::take(&mut barrier.current), barrier.phase + 1);
        }
        Ok(())
    }

    /// Whether `phase` has ended. If so, the thread's warp may rely on it from now on.
    pub fn has_ended(&mut self, thread: u32, address: u32, phase: u32) -> Checked<bool> {
        let number = self.find_barrier(thread, address)?;
        let barrier = &mut self.barriers[number];
        match barrier.phase.wrapping_sub(phase) {
            0 => return Ok(false),
            1 => self.clock.acquire(thread, &barrier.last.horizon),
            // The hardware tells phases apart by one bit.
            _ => {
                return Err(
                    FaultKind::Race.because(format_args!("a wait for phase {phase} in phase {}", barrier.phase))
                );
            }
        }
        for Load { start, bytes, history } in barrier.last.loads.drain(..) {
            self.bytes[start..][..bytes.len()].copy_from_slice(&bytes);
            self.words[start / WORD..][..bytes.len() / WORD].fill(history);
        }
        Ok(true)
    }

    pub fn start_load(&mut self, thread: u32, address: u32, source: &[u8], barrier: u32) -> Checked {
        check_alignment("bulk copy length", source.len() as u64, 16)?;
        let (number, start) = (self.find_barrier(thread, barrier)?, self.locate(address, source.len(), 16)?.start);
        self.record(thread, start, source.len(), Access::Write, source)?;
        self.words[start / WORD..][..source.len() / WORD].fill(History::default());
        let history = History::written(&self.clock, thread);
        self.barriers[number].current.loads.push(Load { start, bytes: source.to_vec(), history });
        Ok(())
    }
}
