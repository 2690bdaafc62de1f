//! What is timed, and the targets.

use lanewise::samples::Shape;

const LARGE: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Sort,
    /// With `u32` values.
    Pairs,
    /// To `u64` indices, as wide as NumPy's.
    Argsort,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    NumPy,
    Voracious,
    VoraciousOneThread,
    Rdst,
    Std,
}

pub struct Case {
    pub call: Call,
    pub len: usize,
    pub shape: Shape,
    pub peers: &'static [Peer],
    /// The least ratio of the fastest peer's time to ours.
    pub target: f64,
}

impl Call {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sort => "sort",
            Self::Pairs => "pairs",
            Self::Argsort => "argsort",
        }
    }
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::NumPy => "NumPy",
            Self::Voracious => "voracious",
            Self::VoraciousOneThread => "voracious (1 thread)",
            Self::Rdst => "rdst",
            Self::Std => "std",
        }
    }
}

pub fn all() -> Vec<Case> {
    use Peer::*;
    let uniform = |call, len, peers, target| Case { call, len, shape: Shape::Uniform, peers, target };
    let mut cases = vec![
        uniform(Call::Sort, LARGE, &[NumPy, Voracious, VoraciousOneThread, Rdst, Std], 2.0),
        uniform(Call::Argsort, LARGE, &[NumPy], 4.0),
        uniform(Call::Pairs, LARGE, &[Std], 1.0),
    ];
    // The peers disagree on where NaNs go.
    let shapes = || Shape::ALL.iter().copied().filter(|&shape| shape != Shape::SpecialValues);
    for len in [100, 1000, 10_000, 100_000, 1 << 20, LARGE] {
        let shapes = shapes().filter(|&shape| (len, shape) != (LARGE, Shape::Uniform));
        cases.extend(shapes.map(|shape| Case { call: Call::Sort, len, shape, peers: &[Std], target: 1.0 }));
    }
    cases.extend(shapes().map(|shape| Case { call: Call::Pairs, len: 1 << 20, shape, peers: &[Std], target: 1.0 }));
    cases
}
