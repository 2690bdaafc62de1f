//! Measures one row: makes its input, times the peer and each variant, and compares their outputs.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::thread;

use anyhow::Result;
use lanewise::samples::Shape;
use lanewise::{Buffer, Device, Error};

use crate::calls;
use crate::peer::{Columns, Difference, Peer};
use crate::report::{Outcome, Timing};
use crate::rows::{Call, Number, Row};

/// Long enough to need the kernels of any longer sort, and short enough for every type to hold scratch at once.
const MAX_REHEARSED_LEN: usize = 1 << 26;

/// Memory for the keys and values of the largest row.
struct Table {
    keys: Buffer<u8>,
    values: Buffer<u8>,
}

impl Table {
    fn new(device: &Device, rows: &[Row]) -> Result<Self> {
        let most = |bytes: fn(&Row) -> usize| device.zeroed(rows.iter().map(bytes).max().unwrap_or(0));
        Ok(Self { keys: most(Row::key_bytes)?, values: most(Row::value_bytes)? })
    }

    fn columns(&self) -> Columns {
        Columns { keys: self.keys.address(), values: self.values.address() }
    }
}

/// The devices and the memory that all rows share. Each step waits for its stream, so steps never overlap.
pub struct Bench<'a> {
    /// One device for each tuning. The first owns the memory and runs the peer.
    variants: &'a [Device],
    peer: Option<&'a Peer>,
    input: Table,
    ours: Table,
    peers: Table,
    peer_scratch: Buffer<u8>,
    runs: Option<NonZeroUsize>,
    profile: bool,
}

impl<'a> Bench<'a> {
    pub fn new(
        variants: &'a [Device],
        peer: Option<&'a Peer>,
        rows: &[Row],
        runs: Option<NonZeroUsize>,
        profile: bool,
    ) -> Result<Self> {
        let device = &variants[0];
        let (input, ours, peers) = (Table::new(device, rows)?, Table::new(device, rows)?, Table::new(device, rows)?);
        let mut scratch_bytes = 0;
        if let Some(peer) = peer {
            for row in rows {
                scratch_bytes = peer.plan(row, input.columns(), peers.columns())?.scratch_bytes().max(scratch_bytes);
            }
        }
        Ok(Self { variants, peer, input, ours, peers, peer_scratch: device.zeroed(scratch_bytes)?, runs, profile })
    }

    /// Has the driver compile the rows' kernels on many cores, by recording each sort and running none.
    pub fn load_kernels(&self, rows: &[Row]) {
        let mut by_call = HashMap::<Call, Vec<Row>>::new();
        for row in rows {
            by_call.entry(row.call).or_default().push(Row { len: row.len.min(MAX_REHEARSED_LEN), ..*row });
        }
        let (device, from, to) = (&self.variants[0], self.input.columns(), self.ours.columns());
        let rehearse = |row: &Row| {
            device.new_stream()?.capture(|recorder| {
                // SAFETY: the recording is abandoned, so the columns are never touched.
                unsafe { calls::sort(recorder, row, from, to) }?;
                Err(Error::Capture { what: "a rehearsal" })
            })
        };
        thread::scope(|scope| {
            let rehearse_all = |rows: &Vec<Row>| rows.iter().for_each(|row| drop(rehearse(row)));
            let threads: Vec<_> = by_call.values().map(|rows| scope.spawn(move || rehearse_all(rows))).collect();
            // A sort that fails or panics here does so again, and is reported, when its row is measured.
            threads.into_iter().for_each(|thread| drop(thread.join()));
        });
    }

    pub fn measure(&self, row: &Row, seed: u64) -> Outcome {
        let outcome = self.time_all(row, seed).unwrap_or_else(|error| Outcome::failed(&error));
        Outcome { is_fatal: self.variants.iter().any(|device| device.synchronize().is_err()), ..outcome }
    }

    fn time_all(&self, row: &Row, seed: u64) -> Result<Outcome> {
        assert!(row.key_bytes() <= self.input.keys.len() && row.value_bytes() <= self.input.values.len());
        self.fill(&self.input, row, row.shape, seed)?;
        let peer_ms = self.peer.map(|peer| self.time_peer(peer, row)).transpose()?;
        let time = |device| self.time_ours(device, row, seed).map_err(|error| format!("{error:#}"));
        Ok(Outcome { peer_ms, variants: self.variants.iter().map(time).collect(), is_fatal: false })
    }

    /// Values are random, so that an unstable sort shows.
    fn fill(&self, table: &Table, row: &Row, shape: Shape, seed: u64) -> lanewise::Result<()> {
        let (device, Columns { keys, values }) = (&self.variants[0], table.columns());
        // SAFETY: `time_all` checked that the row fits.
        unsafe {
            calls::fill(device, keys, row.call.key(), row.len, shape, seed)?;
            if let Some(value) = row.call.value() {
                calls::fill(device, values, value, row.len, Shape::Uniform, !seed)?;
            }
        }
        device.synchronize()
    }

    fn time_peer(&self, peer: &Peer, row: &Row) -> Result<f64> {
        if let Call::Argsort(_) = row.call {
            // CUB has no argsort. It sorts pairs, and is not charged for making the indices.
            // SAFETY: the row fits.
            unsafe { peer.count_up(self.input.values.address(), row.len) }?;
        }
        let sort = peer.plan(row, self.input.columns(), self.peers.columns())?;
        assert!(sort.scratch_bytes() <= self.peer_scratch.len());
        // SAFETY: the row and its scratch fit.
        self.median_ms(&self.variants[0], row, || unsafe { sort.run(self.peer_scratch.address()) })
    }

    fn time_ours(&self, device: &Device, row: &Row, seed: u64) -> Result<Timing> {
        // An earlier variant's output must not pass for this one's.
        self.fill(&self.ours, row, Shape::Uniform, seed.wrapping_add(1))?;
        // SAFETY: the row fits.
        let sort = || unsafe { calls::sort(device, row, self.input.columns(), self.ours.columns()) };
        device.reset_scratch_peak();
        let ms = self.median_ms(device, row, || Ok(sort()?))?;
        let scratch = device.scratch_usage().peak as f64 / (row.key_bytes() + row.value_bytes()) as f64;
        let mismatch = self.mismatch(row)?;
        let kernels = if self.profile { device.profile(sort)? } else { Vec::new() };
        let kernels = kernels.into_iter().map(|(name, ms)| (name.to_owned(), ms)).collect();
        if self.variants.len() > 1 {
            // Each variant has a pool of its own, and together they could fill the card.
            device.trim()?;
        }
        Ok(Timing { ms, scratch, kernels, mismatch })
    }

    /// The first run, which loads kernels and fills the scratch pool, is left out.
    fn median_ms(&self, device: &Device, row: &Row, call: impl Fn() -> Result<()>) -> Result<f64> {
        let runs = self.runs.map_or(if row.len > 1 << 24 { 5 } else { 31 }, NonZeroUsize::get);
        call()?;
        device.synchronize()?;
        let mut times = Vec::new();
        for _ in 0..runs {
            let mut outcome = Ok(());
            times.push(device.time(|| {
                outcome = call();
                Ok(())
            })?);
            outcome?;
        }
        times.sort_unstable();
        Ok(times[runs / 2].as_secs_f64() * 1e3)
    }

    fn mismatch(&self, row: &Row) -> Result<Option<String>> {
        let Some(peer) = self.peer else { return Ok(None) };
        let (ours, peers) = (self.ours.columns(), self.peers.columns());
        let keys: Option<Number> = (!matches!(row.call, Call::Argsort(_))).then_some(row.call.key());
        let outputs = [("keys", keys, ours.keys, peers.keys), ("values", row.call.value(), ours.values, peers.values)];
        for (name, number, ours, peers) in outputs {
            let Some(number) = number else { continue };
            // SAFETY: the row fits.
            if let Some(Difference { first, count }) = unsafe { peer.compare(ours, peers, row.len, number) }? {
                return Ok(Some(format!("{count} {name} from index {first}")));
            }
        }
        Ok(None)
    }
}
