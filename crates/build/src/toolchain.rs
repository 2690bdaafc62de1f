//! Finds rustc, cargo and the standard library's source.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::{Error, Result};

/// The rustc whose output is committed. Another version gives other PTX.
pub const PINNED_RUSTC: &str = "1.95.0";

pub(crate) struct Toolchain {
    pub version: String,
    /// The `library` folder of `rust-src`.
    pub library: PathBuf,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let version = ask_rustc("--version")?.split(' ').nth(1).unwrap_or_default().to_owned();
        let folder = match env::var_os("LANEWISE_RUST_SRC") {
            Some(path) => std::path::absolute(&path).map_err(Error::io("LANEWISE_RUST_SRC"))?,
            None => PathBuf::from(ask_rustc("--print=sysroot")?),
        };
        let candidates = [folder.join("lib/rustlib/src/rust/library"), folder.clone()];
        let library = candidates.into_iter().find(|library| library.join("core/src/lib.rs").is_file());
        let library = library.ok_or(Error::NoRustSrc(folder))?;
        Ok(Self { version, library })
    }

    /// A cargo that can build `core`, free of the settings of any build that called us.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", &self.library);
        for inherited in ["RUSTC_WORKSPACE_WRAPPER", "CARGO_PRIMARY_PACKAGE", "CARGO_INCREMENTAL"] {
            cargo.env_remove(inherited);
        }
        cargo
    }
}

fn ask_rustc(question: &str) -> Result<String> {
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    let output = Command::new(&rustc).arg(question).output().map_err(Error::io(&rustc))?;
    if !output.status.success() {
        let cause = std::io::Error::other(String::from_utf8_lossy(&output.stderr).trim());
        return Err(Error::Io(rustc.into(), cause));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
