//! Times sum, scan, select and argmax on the CPU beside NumPy, plain rayon and the memory's bandwidth.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use lanewise::samples::{Shape, vector};
use lanewise::{Device, ops};
use rayon::prelude::*;

const LEN: usize = 1 << 26;
const CHUNK: usize = 1 << 16;

/// The median milliseconds, and the last result.
fn time<R>(mut call: impl FnMut() -> R) -> (f64, R) {
    let timed = |_| {
        let start = Instant::now();
        let result = black_box(call());
        (start.elapsed().as_secs_f64() * 1e3, result)
    };
    let mut runs: Vec<_> = (0..9).map(timed).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    runs.swap_remove(4)
}

fn rayon_scan(items: &[f32], out: &mut [f32]) {
    let totals: Vec<f32> = items.par_chunks(CHUNK).map(|chunk| chunk.iter().sum()).collect();
    let starts: Vec<f32> = totals.iter().scan(0.0, |sum, total| Some(std::mem::replace(sum, *sum + total))).collect();
    out.par_chunks_mut(CHUNK).zip(items.par_chunks(CHUNK)).zip(starts).for_each(|((out, items), mut sum)| {
        for (out, item) in out.iter_mut().zip(items) {
            sum += item;
            *out = sum;
        }
    });
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    let printed = Command::new(python).args(["-c", include_str!("passes_peer.py"), &LEN.to_string()]).output()?;
    let numpy = String::from_utf8(printed.stdout)?.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let numpy: [f64; 4] = numpy.try_into().map_err(|_| "NumPy did not run: `pip install numpy`, or set PYTHON")?;

    let (device, items) = (Device::cpu(), vector::<f32>(LEN, Shape::Normal, std::process::id().into()));
    let (mut ours, mut theirs) = (vec![1.0f32; LEN], vec![1.0f32; LEN]);
    let or = |chunk: &[f32]| chunk.iter().fold(0, |all, item| all | item.to_bits());
    let (read, _) = time(|| items.par_chunks(CHUNK).map(or).reduce(|| 0, |a, b| a | b));
    let (copy, ()) = time(|| {
        ours.par_chunks_mut(CHUNK).zip(items.par_chunks(CHUNK)).for_each(|(to, from)| to.copy_from_slice(from))
    });

    let sum = (time(|| device.sum(&items)?.get()), time(|| items.par_iter().sum::<f32>()));
    assert!((f64::from(sum.0.1?) - items.iter().map(|&item| f64::from(item)).sum::<f64>()).abs() < 1.0);
    let scan = (time(|| device.inclusive_sum(&items, &mut ours)), time(|| rayon_scan(&items, &mut theirs)));
    assert!(scan.0.1.is_ok() && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1.0));
    let select = (
        time(|| device.select_if(&items, ops::Below(0.0), &mut ours)?.get()),
        time(|| items.par_iter().copied().filter(|&item| item < 0.0).collect::<Vec<_>>()),
    );
    assert!(ours[..select.0.1? as usize] == select.1.1);
    let argmax = (
        time(|| device.argmax(&items)?.get()),
        time(|| items.par_iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))),
    );
    assert_eq!(items.get(argmax.0.1? as usize), argmax.1.1.map(|found| found.1));

    println!("call\tms\tNumPy\trayon\ttimes the faster\tshare of bandwidth");
    let rows = [
        ("sum", sum.0.0, sum.1.0, read),
        ("scan", scan.0.0, scan.1.0, copy),
        ("select", select.0.0, select.1.0, (read + copy) / 2.0),
        ("argmax", argmax.0.0, argmax.1.0, read),
    ];
    for ((name, ms, rayon, limit), numpy) in rows.into_iter().zip(numpy) {
        println!("{name}\t{ms:.1}\t{numpy:.1}\t{rayon:.1}\t{:.2}\t{:.2}", numpy.min(rayon) / ms, limit / ms);
    }
    Ok(())
}
