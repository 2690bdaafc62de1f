//! A moving average as a scan, and a sum over structs, each in one pass.

mod ops;

use lanewise::{Device, Source, mapped};
use ops::{Particle, averaging, energy, from_zero, then};

fn main() -> lanewise::Result<()> {
    let device = Device::auto()?;

    let signal: Vec<f64> = (0..1_000_000).map(|i| (f64::from(i) / 1000.0).sin()).collect();
    let (samples, mut averages) = (device.upload(&signal)?, device.zeroed::<f64>(signal.len())?);
    device.scan(samples.map(averaging(0.01)), then, mapped(from_zero, &mut averages))?;
    let mut expected = 0.0;
    for (sample, average) in signal.iter().zip(averages.to_vec()?) {
        expected += 0.01 * (sample - expected);
        assert!((average - expected).abs() < 1e-12);
    }
    println!("last moving average on {device}: {expected:.6}");

    let particles = device.upload(&vec![Particle { velocity: [1.0, 2.0, 2.0], mass: 2.0 }; 1_000_000])?;
    let total = device.sum(particles.map(energy))?.get()?;
    assert_eq!(total, 9e6);
    println!("kinetic energy: {total}");
    Ok(())
}
