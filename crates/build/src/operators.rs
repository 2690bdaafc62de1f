//! Compiling a user's file of `#[op]` functions from a build script.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use crate::{Error, Filter, Generator, Result};

/// Compiles the `#[op]` functions of one file for the GPU. Call it once, from `build.rs`, with a path in the package.
///
/// The file is also a module of the package. It may use `core`, `bytemuck`, and what `lanewise` offers to operators.
/// A failure prints its cause and ends the build.
pub fn operators(file: impl AsRef<Path>) {
    if let Err(error) = for_build_script(file.as_ref()) {
        eprintln!("error: the operators in {} cannot be built for the GPU: {error}", file.as_ref().display());
        process::exit(1);
    }
}

fn for_build_script(file: &Path) -> Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("this is a build script")).join("lanewise");
    println!("cargo::rerun-if-env-changed=LANEWISE_RUST_SRC");
    // Its own modules lie beside it or below.
    println!("cargo::rerun-if-changed={}", file.parent().filter(|folder| folder.is_dir()).unwrap_or(file).display());
    let ptx = Generator::with_any_rustc(&folder)?.operators(file)?;
    let output = folder.join("operators.ptx");
    write_if_changed(&output, &ptx)?;
    println!("cargo::rustc-env=LANEWISE_OPERATORS={}", output.display());
    Ok(())
}

impl Generator {
    /// The PTX of the `#[op]` functions in `file`, which is built as the one module of a `no_std` crate.
    pub fn operators(&self, file: &Path) -> Result<String> {
        let file = std::path::absolute(file).map_err(Error::io(file))?;
        let folder = self.build_folder.join("operators");
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        let library = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("op");
        // Those of the package whose build script this is.
        let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
        let features: Vec<_> = features.split_terminator(',').filter(|&feature| feature != "default").collect();
        let declared: String = features.iter().map(|feature| format!("{feature:?} = []\n")).collect();
        let manifest = format!(
            "[package]\nname = 'operators'\nedition = '2024'\n[workspace]\n[lib]\npath = 'lib.rs'\n[dependencies]\n\
             lanewise = {{ package = 'lanewise-op', path = {library:?} }}\n\
             bytemuck = {{ version = '1', features = ['derive', 'min_const_generics'] }}\n\
             [features]\ndefault = {features:?}\n{declared}"
        );
        write_if_changed(&folder.join("Cargo.toml"), &manifest)?;
        let source = format!("#![no_std]\n#![allow(warnings)]\n#[path = {file:?}]\nmod operators;\n");
        write_if_changed(&folder.join("lib.rs"), &source)?;
        let modules = self.compile(folder.join("Cargo.toml"), &Filter::ALL).map_err(|error| match error {
            Error::Compile(_) => Error::Compile(file),
            other => other,
        })?;
        Ok(modules.into_iter().map(|module| module.ptx).collect())
    }
}

/// Leaves an unchanged file alone, so that cargo rebuilds nothing.
fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        Ok(())
    } else {
        fs::write(path, text).map_err(Error::io(path))
    }
}
