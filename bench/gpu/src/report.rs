//! Prints one line a row, and records the rows whose output was right.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::rows::Row;

/// How one variant of our sort did on one row.
pub struct Timing {
    pub ms: f64,
    /// Peak scratch, as a multiple of the keys and values.
    pub scratch: f64,
    /// Each kernel's name and milliseconds, in launch order, if asked for.
    pub kernels: Vec<(&'static str, f64)>,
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

    /// Adds a row's variants. The first is the untuned one, and the only one recorded.
    pub fn add(&mut self, row: &Row, peer_ms: Option<f64>, variants: &[Result<Timing>]) -> Result<()> {
        let peer = peer_ms.map(digits).unwrap_or_default();
        let ours: Vec<String> = variants.iter().map(|variant| describe(variant, peer_ms)).collect();
        println!("{}: {} | {}", row.label(), if peer.is_empty() { "-" } else { &peer }, ours.join(" | "));
        for timing in variants.iter().flatten().filter(|timing| !timing.kernels.is_empty()) {
            let kernels: Vec<String> = timing.kernels.iter().map(|(name, ms)| format!("{name} {ms:.3}")).collect();
            println!("  {}", kernels.join(", "));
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

fn right(variant: &Result<Timing>) -> Option<&Timing> {
    variant.as_ref().ok().filter(|timing| timing.mismatch.is_none())
}

fn describe(variant: &Result<Timing>, peer_ms: Option<f64>) -> String {
    match variant {
        Err(error) => format!("FAILED {error:#}"),
        Ok(Timing { ms, mismatch: Some(mismatch), .. }) => format!("{} WRONG {mismatch}", digits(*ms)),
        Ok(Timing { ms, scratch, .. }) => {
            let ratio = peer_ms.map(|peer_ms| format!(" {:.2}x", peer_ms / ms)).unwrap_or_default();
            format!("{}{ratio} s{scratch:.2}", digits(*ms))
        }
    }
}

/// Four significant digits, but none below the 0.1 us that events resolve.
fn digits(ms: f64) -> String {
    format!("{ms:.*}", (3.0 - ms.log10().floor()).clamp(0.0, 4.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_right_rows_are_recorded() -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let rows = crate::rows::select(&["i8".into()], usize::MAX)?;
        let timing = |mismatch| Ok(Timing { ms: 0.25, scratch: 1.0, kernels: Vec::new(), mismatch });
        let mut report = Report::new("CUB 3.6", Some(file.path()))?;
        report.add(&rows[0], Some(1.5), &[timing(Some("keys".into()))])?;
        report.add(&rows[1], Some(1.5), &[timing(None)])?;
        report.add(&rows[2], Some(1.5), &[Err(anyhow::anyhow!("out of memory"))])?;
        assert!(!report.finish());
        let text = std::fs::read_to_string(file.path())?;
        let recorded: Vec<&str> = text.lines().skip(1).collect();
        assert_eq!(recorded, ["radix sort keys\ti8\t2^28\tentropy 0.544\t0.2500\tCUB 3.6\t1.500\t1.00"]);
        Ok(())
    }
}
