//! The `bench` command: sorts generated data, and checks each result against the standard library's.

use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use lanewise::samples::{self, Number, Shape};
use lanewise::{Buffer, Device, DeviceKind};

use crate::DeviceOption;

#[derive(Args)]
pub struct Options {
    /// Keys in each sort, such as 1000000 or 2^20 [default: 2^24 on a GPU, 2^22 on the CPU]
    #[arg(long, value_parser = parse_count)]
    items: Option<u32>,
    /// Timed runs of each sort; the median is shown
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Repeat the data of an earlier run [default: a fresh seed]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    device: DeviceOption,
}

fn parse_count(text: &str) -> Result<u32> {
    let (base, exponent) = text.split_once('^').unwrap_or((text, "1"));
    let count = base.parse::<u32>().ok().zip(exponent.parse().ok()).and_then(|(base, power)| base.checked_pow(power));
    count.filter(|&count| count > 0).context("give a count from 1 to 2^32 - 1, such as 1000000 or 2^20")
}

/// The time of our sort and of the standard library's, and whether they agree.
struct Outcome {
    ours: Duration,
    standard: Duration,
    agree: bool,
}

type Measure = fn(&Bench, Shape) -> Result<Outcome>;

const ROWS: [(&str, &str, Shape, Measure); 14] = [
    ("sort", "u8", Shape::Uniform, Bench::sort::<u8>),
    ("sort", "i16", Shape::Uniform, Bench::sort::<i16>),
    ("sort", "u32", Shape::Uniform, Bench::sort::<u32>),
    ("sort", "u32", Shape::LowEntropy, Bench::sort::<u32>),
    ("sort", "i64", Shape::Uniform, Bench::sort::<i64>),
    ("sort", "i64", Shape::ThousandDistinct, Bench::sort::<i64>),
    ("sort", "i64", Shape::NearlySorted, Bench::sort::<i64>),
    ("sort", "i64", Shape::IdAndTime, Bench::sort::<i64>),
    ("sort", "i128", Shape::Uniform, Bench::sort::<i128>),
    ("sort", "f32", Shape::Normal, Bench::sort::<f32>),
    ("sort", "f64", Shape::Normal, Bench::sort::<f64>),
    ("sort_pairs", "u32,u32", Shape::Uniform, Bench::sort_pairs::<u32>),
    ("sort_pairs", "u64,u32", Shape::Zipf, Bench::sort_pairs::<u64>),
    ("argsort", "f32", Shape::Normal, Bench::argsort::<f32>),
];

pub fn run(options: &Options) -> Result<()> {
    let device = options.device.open()?;
    let len = options.items.unwrap_or(match device.kind() {
        DeviceKind::Cuda(_) => 1 << 24,
        DeviceKind::Cpu => 1 << 22,
        _ => 1 << 14,
    });
    let seed = options.seed.unwrap_or_else(|| RandomState::new().hash_one(0));
    let bench = Bench { device, len: len as usize, runs: options.runs.get(), seed };

    let mut stdout = io::stdout();
    writeln!(stdout, "Device: {} ({})", bench.device, bench.device.description())?;
    writeln!(stdout, "{len} items in its memory, median of {} runs, seed {seed}.", bench.runs)?;
    writeln!(stdout, "\"std\" is one run of Rust's own sort on one core, which each result is checked against.\n")?;
    writeln!(stdout, "call        type     input                 ms   M items/s     std ms  speed-up  result")?;
    let mut wrong = 0;
    for (call, types, shape, measure) in ROWS {
        let Outcome { ours, standard, agree } = measure(&bench, shape)?;
        let (ms, standard_ms) = (ours.as_secs_f64() * 1e3, standard.as_secs_f64() * 1e3);
        let (rate, speed_up, result) =
            (f64::from(len) / ms / 1e3, standard_ms / ms, if agree { "ok" } else { "WRONG" });
        writeln!(
            stdout,
            "{call:11} {types:8} {shape:14} {ms:9.3} {rate:11.0} {standard_ms:10.3} {speed_up:8.1}x  {result}"
        )?;
        wrong += usize::from(!agree);
    }
    ensure!(wrong == 0, "{wrong} results are wrong; `--items {len} --seed {seed}` repeats them");
    Ok(())
}

struct Bench {
    device: Device,
    len: usize,
    runs: usize,
    seed: u64,
}

impl Bench {
    fn sort<K: Number + PartialOrd>(&self, shape: Shape) -> Result<Outcome> {
        let (keys, mut sorted) = (self.sample::<K>(shape)?, self.device.zeroed(self.len)?);
        let ours = self.median(|| self.device.sort_into(&keys, &mut sorted))?;
        let (expected, standard) = timed(keys.to_vec()?, |keys| keys.sort_unstable_by(compare));
        Ok(Outcome { ours, standard, agree: sorted.to_vec()? == expected })
    }

    fn sort_pairs<K: Number + PartialOrd>(&self, shape: Shape) -> Result<Outcome> {
        let (keys, values) = (self.sample::<K>(shape)?, self.device.upload(&Vec::from_iter(0..self.len as u32))?);
        let (mut sorted, mut moved) = (self.device.zeroed(self.len)?, self.device.zeroed(self.len)?);
        let ours = self.median(|| self.device.sort_pairs_into(&keys, &values, &mut sorted, &mut moved))?;
        let (expected, standard) = sorted_with_indices(&keys)?;
        Ok(Outcome { ours, standard, agree: sorted.to_vec()?.into_iter().zip(moved.to_vec()?).eq(expected) })
    }

    fn argsort<K: Number + PartialOrd>(&self, shape: Shape) -> Result<Outcome> {
        let (keys, mut indices) = (self.sample::<K>(shape)?, self.device.zeroed::<u32>(self.len)?);
        let ours = self.median(|| self.device.argsort_into(&keys, &mut indices))?;
        let (expected, standard) = sorted_with_indices(&keys)?;
        Ok(Outcome { ours, standard, agree: expected.into_iter().map(|(_, index)| index).eq(indices.to_vec()?) })
    }

    fn sample<K: Number>(&self, shape: Shape) -> Result<Buffer<K>> {
        let mut keys = self.device.zeroed(self.len)?;
        samples::fill(&self.device, &mut keys, shape, self.seed)?;
        Ok(keys)
    }

    /// The first run, which loads kernels and fills the scratch pool, is left out.
    fn median(&self, mut call: impl FnMut() -> lanewise::Result<()>) -> Result<Duration> {
        call()?;
        let mut times = (0..self.runs).map(|_| self.device.time(&mut call)).collect::<Result<Vec<_>, _>>()?;
        times.sort_unstable();
        Ok(times[self.runs / 2])
    }
}

fn sorted_with_indices<K: Number + PartialOrd>(keys: &Buffer<K>) -> Result<(Vec<(K, u32)>, Duration)> {
    let pairs = keys.to_vec()?.into_iter().zip(0..).collect();
    Ok(timed(pairs, |pairs| pairs.sort_by(|a, b| compare(&a.0, &b.0))))
}

fn timed<T>(mut items: Vec<T>, sort: impl FnOnce(&mut [T])) -> (Vec<T>, Duration) {
    let start = Instant::now();
    sort(&mut items);
    (items, start.elapsed())
}

/// The samples used here hold no NaN.
fn compare<K: PartialOrd>(a: &K, b: &K) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}
