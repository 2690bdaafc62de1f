//! Installs the C library. Nothing in the installed files names the prefix, so it can be moved.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::process::{build, capture, cargo, run};
use crate::{EMULATOR, Result, root};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The releases that are compatible with each other. `crates/c/build.rs` gives the library this name.
const SERIES: &str = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

/// Each text file of `crates/c`, and the folder that it goes to.
const TEXTS: [(&str, &str); 4] = [
    ("include/lanewise.h", "include"),
    ("packaging/lanewise.pc", "lib/pkgconfig"),
    ("packaging/lanewise-config.cmake", "lib/cmake/lanewise"),
    ("packaging/lanewise-config-version.cmake", "lib/cmake/lanewise"),
];

pub fn release(prefix: &Path) -> Result {
    install(prefix, cargo().args(["build", "--release", "--package=lanewise-c", "--features=emulator"]))
}

/// After `cargo xtask test`, it compiles nothing.
pub fn from_tests(prefix: &Path) -> Result {
    install(prefix, cargo().args(["test", "--no-run", "--workspace", EMULATOR]))
}

fn install(prefix: &Path, cargo: &mut Command) -> Result {
    if !cfg!(target_os = "linux") {
        return Err("this installs only on Linux; elsewhere, `cargo build --release -p lanewise-c` and copy".into());
    }
    // Before the build, so that a prefix that cannot be written fails at once.
    for (_, folder) in TEXTS {
        fs::create_dir_all(prefix.join(folder)).map_err(|cause| format!("{}: {cause}", prefix.display()))?;
    }
    let (messages, lib) = (build(cargo)?, prefix.join("lib"));
    let (shared, versioned) = (built(&messages, "liblanewise_c.so")?, format!("liblanewise.so.{SERIES}"));
    replace(&lib.join(&versioned), |path| run(Command::new("strip").arg("-o").arg(path).arg(&shared)))?;
    replace(&lib.join("liblanewise.so"), |path| run(Command::new("ln").args(["-s", &versioned]).arg(path)))?;
    replace(&lib.join("liblanewise.a"), |path| seal(&built(&messages, "liblanewise_c.a")?, &shared, path))?;
    for (source, folder) in TEXTS {
        let source = root().join("crates/c").join(source);
        let text = fs::read_to_string(&source)?.replace("@VERSION@", VERSION).replace("@SERIES@", SERIES);
        replace(&prefix.join(folder).join(source.file_name().unwrap_or_default()), |path| Ok(fs::write(path, text)?))?;
    }
    println!("installed lanewise {VERSION} in {}", prefix.display());
    Ok(())
}

fn built(messages: &[Value], name: &str) -> Result<PathBuf> {
    let files = messages.iter().filter_map(|message| message["filenames"].as_array()).flatten();
    let file = files.filter_map(Value::as_str).map(PathBuf::from).find(|file| file.ends_with(name));
    Ok(file.ok_or_else(|| format!("cargo built no {name}"))?)
}

/// Makes a file under another name first, so that a program that is using the old one is not disturbed.
fn replace(path: &Path, make: impl FnOnce(&Path) -> Result) -> Result {
    let partial = path.with_file_name(".lanewise-partial");
    let _ = fs::remove_file(&partial);
    make(&partial)?;
    Ok(fs::rename(partial, path)?)
}

/// Makes an archive that exports only what the shared library does, and so can be linked beside other Rust libraries.
fn seal(archive: &Path, shared: &Path, sealed: &Path) -> Result {
    let exported =
        capture(Command::new("nm").args(["--dynamic", "--defined-only", "--format=just-symbols"]).arg(shared))?;
    let exported = String::from_utf8(exported.stdout)?;
    let each = |option: &'static str| exported.lines().map(move |symbol| format!("{option}={symbol}"));
    let object = archive.with_file_name("lanewise.o");
    let link = ["--relocatable", "--gc-sections", "--force-group-allocation", "--strip-debug", "-o"];
    run(Command::new("ld").args(link).arg(&object).args(each("--undefined")).arg(archive))?;
    let strip = ["--strip-unneeded", "--remove-section=.llvm*"];
    run(Command::new("objcopy").args(strip).args(each("--keep-global-symbol")).arg(&object))?;
    run(Command::new("ar").arg("rcs").arg(sealed).arg(&object))
}
