//! The header of NumPy's .npy format, versions 1.0, 2.0 and 3.0.

mod literal;

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use literal::Literal;

use crate::dtype::Dtype;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Far more than a header for plain numbers needs, however it is padded.
const MAX_HEADER_BYTES: u32 = 1 << 20;

/// NumPy's own limit.
const MAX_AXES: usize = 64;

/// What NumPy starts the items at a multiple of.
const ALIGNMENT: usize = 64;

/// What a file says of the array in it.
#[derive(Debug)]
pub struct Header {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
}

impl Header {
    /// Reads the header that follows [`MAGIC`]. The limit of `file` is the bytes left in it.
    pub fn read(file: &mut io::Take<impl Read>) -> Result<Self> {
        let version = read_part(file, 2)?;
        let length_bytes = match version[..] {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            _ => bail!(".npy version {}.{} is unknown; 1.0, 2.0 and 3.0 can be read", version[0], version[1]),
        };
        let length = read_part(file, length_bytes)?.iter().rfold(0, |length, &byte| (length << 8) | u32::from(byte));
        ensure!(length <= MAX_HEADER_BYTES, "the .npy header is damaged: it claims to be {length} bytes long");
        // Versions differ in their encoding, but only the field names of records can be other than ASCII.
        Self::parse(&String::from_utf8_lossy(&read_part(file, length as usize)?))
    }

    fn parse(text: &str) -> Result<Self> {
        let Literal::Dictionary(entries) = literal::parse(text).context("the .npy header is damaged")? else {
            bail!("the .npy header is damaged: it is not a dictionary");
        };
        let entry = |name| {
            let found = entries.iter().rfind(|(key, _)| *key == Literal::Text(name));
            found.map(|(_, value)| value).with_context(|| format!("the .npy header is damaged: it has no '{name}'"))
        };
        let Literal::Text(descr) = entry("descr")? else {
            bail!("records (a structured dtype) cannot be sorted; save the field to sort by as an array of its own");
        };
        let &Literal::Bool(fortran_order) = entry("fortran_order")? else {
            bail!("the .npy header is damaged: 'fortran_order' is not True or False");
        };
        let shape =
            lengths(entry("shape")?).context("the .npy header is damaged: 'shape' is not a tuple of lengths")?;
        ensure!(shape.len() <= MAX_AXES, "the .npy header is damaged: it claims {} axes", shape.len());
        Ok(Self { dtype: Dtype::from_descr(descr)?, shape, fortran_order })
    }
}

fn lengths(shape: &Literal) -> Option<Vec<usize>> {
    let Literal::Sequence(axes) = shape else { return None };
    axes.iter().map(|axis| if let &Literal::Number(length) = axis { length.try_into().ok() } else { None }).collect()
}

fn read_part(file: &mut io::Take<impl Read>, bytes: usize) -> Result<Vec<u8>> {
    ensure!(bytes as u64 <= file.limit(), "the file is cut short: it ends inside the .npy header");
    let mut part = vec![0; bytes];
    file.read_exact(&mut part)?;
    Ok(part)
}

/// All that comes before the items of a C-order array. Version 1.0 has room for any shape.
pub fn preamble(dtype: &Dtype, shape: &[usize]) -> Result<Vec<u8>> {
    let axes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({axes}{comma}), }}", dtype.descr()?);
    let before_text = MAGIC.len() + 4;
    let length = (before_text + text.len() + 1).next_multiple_of(ALIGNMENT) - before_text;
    let padded = format!("{text:<0$}\n", length - 1);
    Ok([MAGIC, &[1, 0], &u16::try_from(length)?.to_le_bytes(), padded.as_bytes()].concat())
}
