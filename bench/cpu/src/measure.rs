//! Times one case. The contenders take turns, so that a busy moment hits them alike, and every output is checked.

use std::time::{Duration, Instant};

use lanewise::{Device, samples};
use lanewise_cpu::Level;

use crate::Result;
use crate::cases::{Call, Case, Peer};
use crate::number::Number;
use crate::numpy::NumPy;

/// Short sorts are timed over different arrays with this many keys in all, more than a branch predictor can learn.
const BATCH_KEYS: usize = 1 << 17;
/// Rounds go on for this long, within the counts below.
const PATIENCE: Duration = Duration::from_millis(100);
const FEWEST_ROUNDS: usize = 5;
const MOST_ROUNDS: usize = 41;

#[derive(Clone, Copy)]
pub enum Contender {
    Lanewise(Level),
    Peer(Peer),
}

pub struct Bench {
    pub device: Device,
    pub numpy: NumPy,
    pub threads: usize,
    pub seed: u64,
}

/// The arrays of a case, end to end. A call leaves those that it does not use empty.
#[derive(Clone, PartialEq)]
struct Arrays<K> {
    keys: Vec<K>,
    values: Vec<u32>,
    indices: Vec<u64>,
}

impl Bench {
    /// The median milliseconds of a call by each contender.
    pub fn measure<K: Number>(&mut self, case: &Case, contenders: &[Contender]) -> Result<Vec<f64>> {
        let calls = if case.call == Call::Sort { (BATCH_KEYS / case.len).max(1) } else { 1 };
        let keys = (0..calls as u64).flat_map(|call| samples::vector::<K>(case.len, case.shape, self.seed ^ call));
        let input = Arrays {
            keys: keys.collect(),
            values: if case.call == Call::Pairs { (0..case.len as u32).collect() } else { Vec::new() },
            indices: if case.call == Call::Argsort { vec![0; case.len] } else { Vec::new() },
        };
        let (mut work, mut expected) = (input.clone(), None);
        let mut times = vec![Vec::new(); contenders.len()];
        let start = Instant::now();
        while times[0].len() < FEWEST_ROUNDS || (times[0].len() < MOST_ROUNDS && start.elapsed() < PATIENCE) {
            // The peers are last in the list, so one of them sets what is expected.
            for (&contender, times) in contenders.iter().zip(&mut times).rev() {
                work.keys.copy_from_slice(&input.keys);
                work.values.copy_from_slice(&input.values);
                work.indices.copy_from_slice(&input.indices);
                times.push(match contender {
                    Contender::Lanewise(level) => self.time_ours(case, level, &mut work)?,
                    Contender::Peer(peer) => self.time_peer(case, peer, &input.keys, &mut work)?,
                });
                if work != *expected.get_or_insert_with(|| work.clone()) {
                    return Err(format!("the output of {} differs from the last peer's", contender.name()).into());
                }
            }
        }
        Ok(times.into_iter().map(|times| median(times).as_secs_f64() * 1e3 / calls as f64).collect())
    }

    fn time_ours<K: Number>(&self, case: &Case, level: Level, work: &mut Arrays<K>) -> Result<Duration> {
        level.prefer();
        let start = Instant::now();
        match case.call {
            Call::Sort => work.keys.chunks_mut(case.len).try_for_each(|keys| self.device.sort(keys))?,
            Call::Pairs => self.device.sort_pairs(&mut work.keys, &mut work.values)?,
            Call::Argsort => self.device.argsort_into(&work.keys, &mut work.indices)?,
        }
        Ok(start.elapsed())
    }

    fn time_peer<K: Number>(&mut self, case: &Case, peer: Peer, keys: &[K], work: &mut Arrays<K>) -> Result<Duration> {
        let arrays = work.keys.chunks_mut(case.len);
        let start = Instant::now();
        match (peer, case.call) {
            (Peer::NumPy, Call::Sort) => return self.numpy.time("sort", keys, &mut work.keys),
            (Peer::NumPy, Call::Argsort) => return self.numpy.time("argsort", keys, &mut work.indices),
            (Peer::Std, Call::Pairs) => return Ok(time_std_pairs(work)),
            (Peer::Std, Call::Sort) => arrays.for_each(K::std_sort),
            (Peer::Rdst, Call::Sort) => arrays.for_each(K::rdst_sort),
            (Peer::Voracious, Call::Sort) => arrays.for_each(|keys| K::voracious_sort(keys, self.threads)),
            (Peer::VoraciousOneThread, Call::Sort) => arrays.for_each(|keys| K::voracious_sort(keys, 1)),
            _ => return Err(format!("{} has no {}", peer.name(), case.call.name()).into()),
        }
        Ok(start.elapsed())
    }
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lanewise(level) => level.name(),
            Self::Peer(peer) => peer.name(),
        }
    }
}

/// The stable sort of tuples. Making them and taking them apart is not timed.
fn time_std_pairs<K: Number>(work: &mut Arrays<K>) -> Duration {
    let mut pairs: Vec<(K, u32)> = work.keys.iter().copied().zip(work.values.iter().copied()).collect();
    let start = Instant::now();
    pairs.sort_by(|a, b| a.0.compare(&b.0));
    let time = start.elapsed();
    for (pair, (key, value)) in pairs.into_iter().zip(work.keys.iter_mut().zip(&mut work.values)) {
        (*key, *value) = pair;
    }
    time
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
