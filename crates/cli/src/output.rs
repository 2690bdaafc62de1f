//! Writes an array so that a failure leaves the old file as it was.

use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use tempfile::NamedTempFile;

use crate::dtype::Dtype;
use crate::items::{CHUNK_BYTES, swap_bytes};
use crate::npy;
use crate::progress::Progress;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A place that an array can be written to.
pub struct Output {
    path: PathBuf,
    existing: Option<Metadata>,
    preamble: Vec<u8>,
    swapped: bool,
}

impl Output {
    /// Checks what can be checked before the sort. The file is .npy if a shape is given, else raw.
    pub fn prepare(path: &Path, dtype: &Dtype, npy_shape: Option<&[usize]>) -> Result<Self> {
        let preamble = npy_shape.map(|shape| npy::preamble(dtype, shape)).transpose()?.unwrap_or_default();
        ensure!(path != "-", "for standard output, give /dev/stdout");
        ensure!(!path.to_string_lossy().ends_with(std::path::is_separator), "this is a folder, not a file");
        let path = follow_links(path)?;
        let existing = fs::metadata(&path).ok();
        if let Some(existing) = &existing {
            ensure!(!existing.is_dir(), "this is a folder, not a file");
            ensure!(!existing.permissions().readonly(), "the file is read-only");
        }
        let output = Self { path, existing, preamble, swapped: dtype.is_swapped() };
        if !output.is_stream() {
            // Dropped at once, so that an interrupted sort leaves nothing behind.
            output.temporary_file()?;
        }
        Ok(output)
    }

    pub fn write<T: Pod>(&self, items: Vec<T>, progress: &Progress) -> Result<()> {
        if self.is_stream() {
            return self.write_to(&mut File::options().append(true).open(&self.path)?, items, progress);
        }
        let mut temporary = self.temporary_file()?;
        self.write_to(temporary.as_file_mut(), items, progress)?;
        if let Some(existing) = &self.existing {
            temporary.as_file().set_permissions(existing.permissions())?;
            // The old file may be the only copy of the input, so it goes only once the new one is on the disk.
            temporary.as_file().sync_all()?;
        }
        temporary.persist(&self.path).map_err(|failure| failure.error)?;
        Ok(())
    }

    /// Whether the path is a pipe, a device or an open descriptor, which a rename would replace or bypass.
    fn is_stream(&self) -> bool {
        is_descriptor(&self.path) || self.existing.as_ref().is_some_and(|existing| !existing.is_file())
    }

    fn temporary_file(&self) -> Result<NamedTempFile> {
        let folder = self.path.parent().context("this is not a file name")?;
        ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
        let mut builder = tempfile::Builder::new();
        builder.prefix(".lanewise-");
        // A new file gets the usual mode. One that replaces another stays private until it has that one's mode.
        #[cfg(unix)]
        if self.existing.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        Ok(builder.tempfile_in(folder)?)
    }

    fn write_to<T: Pod>(&self, file: &mut File, mut items: Vec<T>, progress: &Progress) -> Result<()> {
        progress.begin("writing", items.len());
        file.write_all(&self.preamble)?;
        for chunk in items.chunks_mut(CHUNK_BYTES / size_of::<T>()) {
            if self.swapped {
                swap_bytes(chunk);
            }
            file.write_all(bytemuck::cast_slice(chunk))?;
            progress.advance(chunk.len());
        }
        Ok(())
    }
}

/// Where a plain write would go, even through a link to a file that does not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !is_descriptor(&path) => path = path.with_file_name("").join(target),
            _ => return Ok(path),
        }
    }
    bail!("its links form a loop")
}

fn is_descriptor(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder
        .is_some_and(|folder| folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd")))
}
