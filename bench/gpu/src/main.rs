//! Times lanewise's sorts beside CUB's, in one process and on the same buffers. See docs/speed.md.

mod calls;
mod measure;
mod peer;
mod report;
mod rows;

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lanewise::Device;
use measure::Bench;
use peer::Peer;
use report::Report;

/// The most items in a row off the GPU, where the benchmark runs only to test itself.
const MAX_HOST_LEN: usize = 1 << 14;

/// Times lanewise's sorts beside CUB's, and compares every output.
#[derive(Parser)]
struct Options {
    /// Run the rows that match any of these. A word is a group (sort-table, sort, cliffs, sizes), a whole column, or
    /// part of a name; `+` means and, `/` means or: cliffs+i32/f32+2^28
    filters: Vec<String>,
    /// Print the chosen rows and stop
    #[arg(long)]
    list: bool,
    /// The library that bench/gpu/build-peer made
    #[arg(long, value_name = "FILE", default_value = "target/libcub_peer.so")]
    peer: PathBuf,
    /// With cpu or emulator, rows are cut short and nothing is compared
    #[arg(long, default_value = "cuda", value_parser = ["cuda", "cpu", "emulator"])]
    device: String,
    /// Timed runs of each sort [default: 5, or 31 up to 2^24 items]
    #[arg(long)]
    runs: Option<NonZeroUsize>,
    /// Repeat the inputs of an earlier run [default: a fresh seed]
    #[arg(long)]
    seed: Option<u64>,
    /// Record the untuned results, tab-separated
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// After each row, print the milliseconds of each of our kernels
    #[arg(long)]
    profile: bool,
    /// Also time a variant with these thresholds changed; may be repeated
    #[arg(long, value_name = "NAME=VALUE,...")]
    tune: Vec<String>,
    /// Use at most this much shared memory a block
    #[arg(long, value_name = "BYTES")]
    shared_cap: Option<u32>,
    /// Use only the sm_75 kernels
    #[arg(long)]
    baseline: bool,
}

impl Options {
    fn open(&self, tuning: &str) -> Result<Device> {
        let mut builder = Device::builder().baseline_kernels_only(self.baseline);
        if let Some(bytes) = self.shared_cap {
            builder = builder.shared_memory_cap(bytes);
        }
        for setting in tuning.split_terminator(',') {
            let parsed = setting.split_once('=').and_then(|(name, value)| Some((name, value.parse().ok()?)));
            let (name, value) = parsed.with_context(|| format!("--tune takes NAME=NUMBER, not {setting:?}"))?;
            builder = builder.tune(name, value);
        }
        Ok(builder.named(&self.device)?)
    }
}

fn main() -> Result<ExitCode> {
    let (options, start) = (Options::parse(), Instant::now());
    let rows = rows::select(&options.filters, if options.device == "cuda" { usize::MAX } else { MAX_HOST_LEN })?;
    if options.list {
        rows.iter().for_each(|row| println!("{}\t{}", row.group, row.columns().join("\t")));
        return Ok(ExitCode::SUCCESS);
    }

    let tunings = [""].into_iter().chain(options.tune.iter().map(String::as_str));
    let variants = tunings.map(|tuning| options.open(tuning)).collect::<Result<Vec<_>>>()?;
    let device = &variants[0];
    // SAFETY: the user names the library, and the device, which is GPU 0, outlives the peer.
    let peer = device.raw_stream().map(|stream| unsafe { Peer::load(&options.peer, stream.cast()) }).transpose()?;
    ensure!(peer.is_some() || options.output.is_none(), "--output needs a GPU, since only checked rows are recorded");
    let peer_name = peer.as_ref().map_or("no peer", |peer| &peer.name);
    let seed = options.seed.unwrap_or_else(|| RandomState::new().hash_one(0));
    let bench = Bench::new(&variants, peer.as_ref(), &rows, options.runs, options.profile)?;
    let mut report = Report::new(peer_name, options.output.as_deref())?;

    println!("{}; seed {seed}", device.description());
    let tuned: String = options.tune.iter().map(|tuning| format!(" | with {tuning}")).collect();
    println!("row: ms of {peer_name} | our ms, speed-up, s(cratch over input){tuned}");
    for row in &rows {
        let (peer_ms, timings) = bench.measure(row, seed).with_context(|| row.label())?;
        report.add(row, peer_ms, &timings)?;
    }
    let all_right = report.finish();
    println!("{} rows in {:.1} s", rows.len(), start.elapsed().as_secs_f64());
    Ok(if all_right { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
