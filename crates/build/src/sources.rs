//! A hash of everything that decides the PTX, so that stale modules are noticed without compiling.

use std::fs;
use std::path::Path;

use crate::generator::{CONVERGENCE_FLAGS, FLAGS, KERNEL_FLAGS, PROFILE};
use crate::split::PTX_VERSION;
use crate::{Error, PINNED_RUSTC, Result};

/// A hash of the generator's settings and of the `.rs` files in `sources`, whatever their line ends.
///
/// `sources` and `except` are files or folders under `root`, written with `/`.
pub fn source_hash(root: &Path, sources: &[&str], except: &[&str]) -> Result<u64> {
    let settings = [&[PINNED_RUSTC, PTX_VERSION], PROFILE, FLAGS, KERNEL_FLAGS, CONVERGENCE_FLAGS].concat();
    let mut parts: Vec<String> = settings.into_iter().map(str::to_owned).collect();
    let mut pending: Vec<String> = sources.iter().map(|&source| source.to_owned()).collect();
    while let Some(name) = pending.pop() {
        let path = root.join(&name);
        if except.contains(&name.as_str()) {
            continue;
        } else if path.metadata().map_err(Error::io(&path))?.is_dir() {
            pending.extend(file_names(&path)?.iter().map(|child| format!("{name}/{child}")));
        } else if name.ends_with(".rs") {
            parts.extend([name, fs::read_to_string(&path).map_err(Error::io(&path))?.replace("\r\n", "\n")]);
        }
    }
    Ok(hash(parts.iter().map(String::as_bytes)))
}

/// The names in a folder, sorted.
pub(crate) fn file_names(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).map_err(Error::io(folder))?;
    let names = entries.map(|entry| Ok(entry.map_err(Error::io(folder))?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// FNV-1a, with a zero after each part. The standard library's hasher may change between releases.
pub(crate) fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.iter().chain(&[0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
