//! Prints one line a row, and records the rows whose output was right.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::rows::Row;

/// A profile sums the kernels that take less than this share of the call.
const LEAST_SHARE_LISTED: f64 = 0.01;

/// A profile sums the launches of a kernel that has more than this many.
const MOST_LAUNCHES_LISTED: usize = 4;

/// How one row went.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub peer_ms: Option<f64>,
    /// The first is the untuned one, and the only one recorded.
    pub variants: Vec<Result<Timing, String>>,
    /// Whether the process that measured it can use the device no longer.
    pub is_fatal: bool,
}

impl Outcome {
    pub fn failed(error: &anyhow::Error) -> Self {
        Self { peer_ms: None, variants: vec![Err(format!("{error:#}"))], is_fatal: true }
    }
}

/// How one variant of our sort did on one row.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub ms: f64,
    /// Peak scratch, as a multiple of the keys and values.
    pub scratch: f64,
    /// Each kernel's name and milliseconds, in launch order, if asked for.
    pub kernels: Vec<(String, f64)>,
    /// How the output differs from the peer's, if it does.
    pub mismatch: Option<String>,
}

/// The results so far.
pub struct Report {
    peer: String,
    file: Option<File>,
    /// The peer's time over ours, for each row recorded.
    ratios: Vec<(Row, f64)>,
    failed: Vec<String>,
}

impl Report {
    pub fn new(peer: &str, path: Option<&Path>) -> Result<Self> {
        let create = |path: &Path| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        let mut file = path.map(create).transpose()?;
        if let Some(file) = &mut file {
            writeln!(file, "algorithm\ttype\titems\tinput\tms\tpeer\tpeer_ms\tscratch")?;
        }
        Ok(Self { peer: peer.into(), file, ratios: Vec::new(), failed: Vec::new() })
    }

    pub fn add(&mut self, row: &Row, &Outcome { peer_ms, ref variants, .. }: &Outcome) -> Result<()> {
        let peer = peer_ms.map(digits).unwrap_or_default();
        let ours: Vec<String> = variants.iter().map(|variant| describe(variant, peer_ms)).collect();
        println!("{}: {} | {}", row.label(), if peer.is_empty() { "-" } else { &peer }, ours.join(" | "));
        for timing in variants.iter().flatten().filter(|timing| !timing.kernels.is_empty()) {
            println!("  {}", profile(&timing.kernels));
        }
        if variants.iter().any(|variant| right(variant).is_none()) {
            self.failed.push(row.label());
        }
        if let Some(timing) = variants.first().and_then(right) {
            self.ratios.extend(peer_ms.map(|peer_ms| (*row, peer_ms / timing.ms)));
            if let Some(file) = &mut self.file {
                let name = row.columns().join("\t");
                writeln!(file, "{name}\t{}\t{}\t{peer}\t{:.2}", digits(timing.ms), self.peer, timing.scratch)?;
            }
        }
        Ok(())
    }

    /// Prints each group's summary, and returns whether every row ran and matched.
    pub fn finish(self) -> bool {
        for group in self.ratios.chunk_by(|a, b| a.0.group == b.0.group) {
            let mean = (group.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / group.len() as f64).exp();
            let behind = group.iter().filter(|(_, ratio)| *ratio < 1.0).count();
            if let Some((row, worst)) = group.iter().min_by(|a, b| a.1.total_cmp(&b.1)) {
                let (name, rows, label) = (row.group, group.len(), row.label());
                println!("{name}: geometric mean {mean:.2}x, {behind} of {rows} behind, worst {worst:.2}x ({label})");
            }
        }
        if let Some(first) = self.failed.first() {
            println!("{} rows WRONG or FAILED, the first {first}", self.failed.len());
        }
        self.failed.is_empty()
    }
}

fn right(variant: &Result<Timing, String>) -> Option<&Timing> {
    variant.as_ref().ok().filter(|timing| timing.mismatch.is_none())
}

fn describe(variant: &Result<Timing, String>, peer_ms: Option<f64>) -> String {
    match variant {
        Err(error) => format!("FAILED {error}"),
        Ok(Timing { ms, mismatch: Some(mismatch), .. }) => format!("{} WRONG {mismatch}", digits(*ms)),
        Ok(Timing { ms, scratch, .. }) => {
            let ratio = peer_ms.map(|peer_ms| format!(" {:.2}x", peer_ms / ms)).unwrap_or_default();
            format!("{}{ratio} s{scratch:.2}", digits(*ms))
        }
    }
}

/// Each kernel once, in the order of its first launch.
fn profile(launches: &[(String, f64)]) -> String {
    let mut kernels: Vec<(&str, Vec<f64>)> = Vec::new();
    for (name, ms) in launches {
        match kernels.iter_mut().find(|(other, _)| other == name) {
            Some((_, times)) => times.push(*ms),
            None => kernels.push((name, vec![*ms])),
        }
    }
    let least = LEAST_SHARE_LISTED * launches.iter().map(|(_, ms)| ms).sum::<f64>();
    let (mut listed, rest): (Vec<_>, Vec<_>) =
        kernels.into_iter().partition(|(_, times)| times.iter().sum::<f64>() >= least);
    if !rest.is_empty() {
        listed.push(("rest", rest.into_iter().flat_map(|(_, times)| times).collect()));
    }
    let entries = listed.iter().map(|(name, times)| match times.len() {
        ..=MOST_LAUNCHES_LISTED => {
            format!("{name} {}", times.iter().map(|ms| format!("{ms:.3}")).collect::<Vec<_>>().join("+"))
        }
        launches => format!("{name} {:.3} in {launches}", times.iter().sum::<f64>()),
    });
    entries.collect::<Vec<_>>().join(", ")
}

/// Four significant digits, but none below the 0.1 us that events resolve.
fn digits(ms: f64) -> String {
    format!("{ms:.*}", (3.0 - ms.log10().floor()).clamp(0.0, 4.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_names_each_kernel_once() {
        let launches = [("fill", 0.002), ("Count", 0.4), ("Scatter", 0.7), ("Count", 0.35), ("Plan", 0.004)];
        let launches = launches.into_iter().chain([("Merge", 0.1); 5]).map(|(name, ms)| (name.to_owned(), ms));
        let expected = "Count 0.400+0.350, Scatter 0.700, Merge 0.500 in 5, rest 0.002+0.004";
        assert_eq!(profile(&launches.collect::<Vec<_>>()), expected);
    }

    #[test]
    fn only_right_rows_are_recorded() -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let rows = crate::rows::select(&["i8".into()], usize::MAX)?;
        let outcome = |mismatch| {
            let timing = Timing { ms: 0.25, scratch: 1.0, kernels: Vec::new(), mismatch };
            Outcome { peer_ms: Some(1.5), variants: vec![Ok(timing)], is_fatal: false }
        };
        let mut report = Report::new("CUB 3.6", Some(file.path()))?;
        report.add(&rows[0], &outcome(Some("keys".into())))?;
        report.add(&rows[1], &outcome(None))?;
        report.add(&rows[2], &Outcome::failed(&anyhow::anyhow!("out of memory")))?;
        assert!(!report.finish());
        let text = std::fs::read_to_string(file.path())?;
        let recorded: Vec<&str> = text.lines().skip(1).collect();
        assert_eq!(recorded, ["radix sort keys\ti8\t2^28\tentropy 0.544\t0.2500\tCUB 3.6\t1.500\t1.00"]);
        Ok(())
    }
}
