//! Times lanewise's CPU sorts beside other libraries. `docs/cpu.md` gives the method.

mod cases;
mod measure;
mod number;
mod numpy;

use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::{env, fs, thread};

use lanewise::Device;
use lanewise_cpu::Level;

use crate::cases::Case;
use crate::measure::{Bench, Contender};
use crate::number::Number;
use crate::numpy::NumPy;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const RESULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../results/cpu.tsv");
const USAGE: &str = "\
usage: lanewise-bench-cpu [FILTER...]

Runs the rows that pass every filter. A filter lists calls, types, lengths, inputs or vector levels, with commas:

  lanewise-bench-cpu sort u32,f32 100,1000 'sorted,zipf 1.1' avx2

With no filter, or only a level, it runs every row and writes bench/results/cpu.tsv. PYTHON names a Python that has NumPy.";

struct Run {
    bench: Bench,
    filters: Vec<String>,
    table: String,
    rows: usize,
    misses: usize,
}

fn main() -> ExitCode {
    let filters: Vec<String> = env::args().skip(1).collect();
    if filters.iter().any(|filter| filter.starts_with('-')) {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    match run(filters) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(filters: Vec<String>) -> Result {
    let (threads, seed) = (thread::available_parallelism()?.get(), RandomState::new().hash_one(()));
    let bench = Bench { device: Device::cpu(), numpy: NumPy::start()?, threads, seed };
    println!("{threads} threads, NumPy {}, seed {seed}", bench.numpy.version);
    println!("Each level's speed is relative to the fastest peer; * marks one under its target.");
    let table = "algorithm\ttype\titems\tinput\tms\tpeer\tpeer_ms\tvectors\n".into();
    let mut run = Run { bench, filters, table, rows: 0, misses: 0 };
    for case in cases::all() {
        run.case::<u32>(&case)?;
        run.case::<u64>(&case)?;
        run.case::<f32>(&case)?;
    }
    if run.rows == 0 {
        return Err(format!("no row passes the filters\n\n{USAGE}").into());
    }
    println!("{} of {} figures are under their target", run.misses, run.rows);
    if run.filters.iter().all(|filter| Level::all().any(|level| level.name() == filter)) {
        fs::write(RESULTS, run.table).map_err(|error| format!("{RESULTS}: {error}"))?;
    }
    Ok(())
}

impl Run {
    fn case<K: Number>(&mut self, case: &Case) -> Result {
        let (call, key, len, input) = (case.call.name(), K::NAME, case.len.to_string(), case.shape.name());
        let passes = |level: &Level| {
            let words = [call, key, &len, input, level.name()];
            self.filters.iter().all(|filter| filter.split(',').any(|word| words.contains(&word)))
        };
        let mut contenders: Vec<_> = Level::all().filter(passes).map(Contender::Lanewise).collect();
        let levels = contenders.len();
        if levels == 0 {
            return Ok(());
        }
        contenders.extend(case.peers.iter().copied().map(Contender::Peer));
        let mut line = format!("{call:7} {key} {len:>8} {input:16}");
        let times = self.bench.measure::<K>(case, &contenders).map_err(|error| format!("{line}: {error}"))?;
        let results: Vec<_> = contenders.iter().map(|contender| contender.name()).zip(times).collect();
        let (ours, peers) = results.split_at(levels);
        let fastest = peers.iter().map(|&(_, ms)| ms).fold(f64::INFINITY, f64::min);
        for &(level, ms) in ours {
            let is_miss = fastest / ms < case.target;
            (self.rows, self.misses) = (self.rows + 1, self.misses + usize::from(is_miss));
            write!(line, " {level} {} {:5.2}x{}", readable(ms), fastest / ms, if is_miss { '*' } else { ' ' })?;
            for (peer, peer_ms) in peers {
                writeln!(self.table, "{call}\t{key}\t{len}\t{input}\t{ms:.6}\t{peer}\t{peer_ms:.6}\t{level}")?;
            }
        }
        peers.iter().try_for_each(|&(peer, ms)| write!(line, " {peer} {}", readable(ms)))?;
        println!("{line}");
        Ok(())
    }
}

fn readable(ms: f64) -> String {
    match ms {
        ..1e-3 => format!("{:5.1} ns", ms * 1e6),
        ..1.0 => format!("{:5.1} us", ms * 1e3),
        _ => format!("{ms:5.1} ms"),
    }
}
