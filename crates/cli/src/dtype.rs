//! The types of items in files, by their Rust and NumPy names.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

/// How an item is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    /// A datetime64 or timedelta64: a signed count whose least value, NaT, sorts last.
    Time,
}

/// The type and byte order of the items in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dtype {
    pub kind: Kind,
    pub bytes: usize,
    big_endian: bool,
    /// NumPy's code without the byte order, such as `f4` or `M8[ns]`.
    code: String,
}

/// Rust's name, NumPy's name, NumPy's code, kind and bytes. The code is empty where .npy has no such type.
const NUMBERS: [(&str, &str, &str, Kind, usize); 15] = [
    ("bool", "bool", "b1", Kind::Bool, 1),
    ("u8", "uint8", "u1", Kind::Unsigned, 1),
    ("u16", "uint16", "u2", Kind::Unsigned, 2),
    ("u32", "uint32", "u4", Kind::Unsigned, 4),
    ("u64", "uint64", "u8", Kind::Unsigned, 8),
    ("u128", "uint128", "", Kind::Unsigned, 16),
    ("i8", "int8", "i1", Kind::Signed, 1),
    ("i16", "int16", "i2", Kind::Signed, 2),
    ("i32", "int32", "i4", Kind::Signed, 4),
    ("i64", "int64", "i8", Kind::Signed, 8),
    ("i128", "int128", "", Kind::Signed, 16),
    ("f16", "float16", "f2", Kind::Float, 2),
    ("bf16", "bfloat16", "", Kind::BrainFloat, 2),
    ("f32", "float32", "f4", Kind::Float, 4),
    ("f64", "float64", "f8", Kind::Float, 8),
];

/// NumPy's name and code for each kind of time. A unit in brackets may follow either.
const TIMES: [(&str, &str); 2] = [("datetime64", "M8"), ("timedelta64", "m8")];

const TIME_UNITS: [&str; 13] = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"];

const BYTE_ORDERS: [char; 4] = ['<', '>', '=', '|'];

impl Dtype {
    /// The type that the `descr` of an .npy header names, such as `<f4`.
    pub fn from_descr(descr: &str) -> Result<Self> {
        let big_endian = descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'));
        let code = descr.strip_prefix(BYTE_ORDERS).unwrap_or(descr);
        let code = if code == "?" { "b1" } else { code };
        let number = NUMBERS.iter().find(|number| !code.is_empty() && number.2 == code);
        let (kind, bytes) = match (number, code.chars().next()) {
            (Some(&(.., kind, bytes)), _) => (kind, bytes),
            _ if TIMES.iter().any(|time| code.strip_prefix(time.1).is_some_and(is_time_unit)) => (Kind::Time, 8),
            (_, Some('c')) => bail!("complex numbers ({descr:?}) have no order"),
            (_, Some('U' | 'S' | 'a')) => bail!("strings ({descr:?}) cannot be sorted, only numbers and times"),
            (_, Some('O')) => bail!("pickled Python objects cannot be sorted, only numbers and times"),
            (_, Some('V')) => bail!("untyped bytes ({descr:?}) cannot be sorted; write them raw and give --dtype"),
            _ if matches!(code, "f12" | "f16") => {
                bail!("long doubles ({descr:?}) cannot be sorted; convert to float64")
            }
            _ => bail!("{descr:?} is not a known dtype"),
        };
        Ok(Self { kind, bytes, big_endian, code: code.to_owned() })
    }

    /// The `descr` for an .npy header.
    pub fn descr(&self) -> Result<String> {
        if self.code.is_empty() {
            bail!("the .npy format has no {self} type; choose an output name that does not end in .npy");
        }
        let order = match (self.bytes, self.big_endian) {
            (1, _) => '|',
            (_, true) => '>',
            (_, false) => '<',
        };
        Ok(format!("{order}{}", self.code))
    }

    /// Whether the bytes of an item are in the opposite order to this machine's.
    pub fn is_swapped(&self) -> bool {
        self.bytes > 1 && self.big_endian != cfg!(target_endian = "big")
    }
}

fn is_time_unit(unit: &str) -> bool {
    let inside = unit.strip_prefix('[').and_then(|unit| unit.strip_suffix(']'));
    let is_known = |inside: &str| {
        inside.len() < 12 && TIME_UNITS.contains(&inside.trim_start_matches(|c: char| c.is_ascii_digit()))
    };
    unit.is_empty() || inside.is_some_and(is_known)
}

/// Parses `--dtype`. A NumPy code must have its byte order, since `u8` is 8 bits to Rust and 8 bytes to NumPy.
impl FromStr for Dtype {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        if name.starts_with(BYTE_ORDERS) {
            return Self::from_descr(name);
        }
        if let Some((code, unit)) = TIMES.iter().find_map(|time| Some((time.1, name.strip_prefix(time.0)?))) {
            return Self::from_descr(&format!("<{code}{unit}"));
        }
        let &(_, _, code, kind, bytes) =
            NUMBERS.iter().find(|number| name == number.0 || name == number.1).with_context(|| {
                let names = NUMBERS.map(|number| number.0).join(", ");
                format!(
                    "use one of {names}; a NumPy name such as float32; or a code with its byte order, such as '>f4'"
                )
            })?;
        Ok(Self { kind, bytes, big_endian: false, code: code.to_owned() })
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, unit)) = TIMES.iter().find_map(|time| Some((time.0, self.code.strip_prefix(time.1)?))) {
            return write!(formatter, "{name}{unit}");
        }
        let number = NUMBERS.iter().find(|number| (number.3, number.4) == (self.kind, self.bytes));
        formatter.write_str(number.map_or(&self.code, |number| number.1))
    }
}
