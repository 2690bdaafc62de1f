//! Histograms of each type, with weights of each type.

use lanewise_dynamic::DType::{self, *};
use lanewise_dynamic::{self as dynamic, Bins};

use crate::items::*;

fn totals(samples: &[f64], weights: &[f64], edges: &[f64]) -> Vec<f64> {
    let is_last = |sample, end| sample == end && Some(&end) == edges.last();
    let total = |bin: &[f64]| {
        let inside = samples.iter().zip(weights).filter(|&(&x, _)| bin[0] <= x && x < bin[1] || is_last(x, bin[1]));
        inside.fold(0.0, |total, (_, weight)| total + weight)
    };
    edges.windows(2).map(total).collect()
}

#[test]
fn each_type_is_a_sample_and_a_weight() {
    let types: Vec<DType> = ORDERED.into_iter().filter(|dtype| ![Bool, Time].contains(dtype)).collect();
    for device in &devices() {
        for (&dtype, &weight) in types.iter().zip(types.iter().filter(|dtype| dtype.size() <= 8).rev().cycle()) {
            let (samples, weights) = (awkward(dtype, 700, 1), small(weight, 700, 2));
            let (held, weighing) = (Held::of(device, dtype, &samples), Held::of(device, weight, &weights));
            let (edges, counts) = (Held::room(device, dtype, 3), Held::room(device, I64, 2));
            let even = Bins::Even { range: &encode(dtype, &[0.0, 2.0]), edges_out: edges.array };
            dynamic::histograms(device, held.array, None, None, &[(even, counts.array)]).unwrap();
            edges.check(&[0.0, 1.0, 2.0], "edges");
            counts.check(&totals(&samples, &[1.0; 700], &[0.0, 1.0, 2.0]), dtype);

            let given = [-2.5, 0.5, 3.0];
            let sum = if [F16, BF16, F32, F64].contains(&weight) { F64 } else { I64 };
            let (edges, sums) = (Held::of(device, F64, &given), Held::room(device, sum, 2));
            let histogram = (Bins::Edges(edges.array), sums.array);
            dynamic::histograms(device, held.array, Some(weighing.array), None, &[histogram]).unwrap();
            sums.check(&totals(&samples, &weights, &given), (dtype, weight));
        }
    }
}

#[test]
fn a_wrong_type_is_named() {
    for device in &devices() {
        let held = [I32, F32, ComplexF32, U128, I64].map(|dtype| Held::room(device, dtype, 4));
        let [integers, floats, complex, wide, counts] = held.each_ref().map(|held| held.array);
        let even = |bins| dynamic::histograms(device, integers, None, None, &[(bins, counts)]);
        let cases = [
            (dynamic::bincount(device, floats, None, counts), "`indices` cannot be used: it must hold integers"),
            (dynamic::bincount(device, integers, Some(complex), counts), "`weights` holds complex f32"),
            (dynamic::bincount(device, integers, Some(wide), counts), "at most 64 bits"),
            (dynamic::bincount(device, integers, Some(floats), counts), "`totals` holds i64, but the call needs f64"),
            (dynamic::bincount(device, integers, None, floats), "`totals` holds f32"),
            (even(Bins::Edges(floats)), "the type of the samples"),
            (even(Bins::Even { range: &[0; 4], edges_out: integers }), "its range"),
        ];
        for (outcome, text) in cases {
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains(text), "{message}");
        }
    }
}
