//! Runs rustc on a kernel crate, once for each tier.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::split::Assembly;
use crate::toolchain::Toolchain;
use crate::{Error, Filter, Module, PINNED_RUSTC, Result, Tier};

pub(crate) const PROFILE: &[&str] = &[
    "inherits='release'",
    "opt-level=3",
    "lto='fat'",
    "codegen-units=1",
    "debug=false",
    "debug-assertions=false",
    "overflow-checks=false",
    "incremental=false",
];

pub(crate) const FLAGS: &[&str] = &["-Zunstable-options", "-Cpanic=immediate-abort"];

/// Flags for the kernel crate alone. ptxas does not inline, so LLVM must inline everything.
pub(crate) const KERNEL_FLAGS: &[&str] = &[
    "-Zcrate-attr=feature(abi_gpu_kernel)",
    "-Cllvm-args=-inline-threshold=1000000",
    "-Cllvm-args=-inline-cold-callsite-threshold=1000000",
    "-Cllvm-args=-inlinecold-threshold=1000000",
];

/// Without both, rustc clones barriers and shuffles into the arms of a branch: its own jump threading knows nothing
/// of convergence, and it does not tell LLVM that a function that holds a barrier is convergent.
pub(crate) const CONVERGENCE_FLAGS: &[&str] =
    &["-Zmir-enable-passes=-JumpThreading", "-Cllvm-args=-force-attribute=convergent"];

/// Compiles kernel crates to PTX.
pub struct Generator {
    toolchain: Toolchain,
    pub(crate) build_folder: PathBuf,
}

impl Generator {
    /// A generator that keeps its intermediate files in `build_folder`. It insists on [`PINNED_RUSTC`].
    pub fn new(build_folder: impl AsRef<Path>) -> Result<Self> {
        let generator = Self::unchecked(build_folder.as_ref())?;
        if generator.toolchain.version != PINNED_RUSTC {
            return Err(Error::WrongRustc(generator.toolchain.version));
        }
        Ok(generator)
    }

    /// Like [`new`](Self::new), but it accepts another rustc if that passes [`check_probes`](Self::check_probes).
    pub fn with_any_rustc(build_folder: impl AsRef<Path>) -> Result<Self> {
        let generator = Self::unchecked(build_folder.as_ref())?;
        if generator.toolchain.version != PINNED_RUSTC {
            generator.check_probes()?;
        }
        Ok(generator)
    }

    fn unchecked(build_folder: &Path) -> Result<Self> {
        let build_folder = std::path::absolute(build_folder).map_err(Error::io(build_folder))?;
        Ok(Self { toolchain: Toolchain::find()?, build_folder })
    }

    /// The modules of the selected instances of the crate with this `Cargo.toml`, sorted by name and tier.
    ///
    /// LLVM sees only the selected instances, each only for the tiers that it asks for.
    pub fn compile(&self, manifest: impl AsRef<Path>, filter: &Filter) -> Result<Vec<Module>> {
        self.compile_with(manifest.as_ref(), filter, CONVERGENCE_FLAGS)
    }

    pub(crate) fn compile_with(&self, manifest: &Path, filter: &Filter, extra_flags: &[&str]) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        // The first pass also tells which other tiers are wanted.
        let mut wanted = Tier::Sm75.bit();
        for tier in Tier::ALL {
            if wanted & tier.bit() != 0 {
                let text = self.run_rustc(manifest, filter, tier, extra_flags)?;
                let assembly = Assembly::parse(&text);
                wanted |= assembly.tiers();
                modules.extend(assembly.modules(tier)?);
            }
        }
        modules.sort_by(|a, b| (&a.name, a.tier).cmp(&(&b.name, b.tier)));
        Ok(modules)
    }

    fn run_rustc(&self, manifest: &Path, filter: &Filter, tier: Tier, extra_flags: &[&str]) -> Result<String> {
        let manifest = manifest.canonicalize().map_err(Error::io(manifest))?;
        let tier_flags = [format!("-Ctarget-cpu={tier}"), format!("--cfg=lanewise_{tier}")];
        let flags = [FLAGS, extra_flags, &tier_flags.each_ref().map(String::as_str)].concat().join("\x1f");

        // Cargo leaves the output alone when nothing changed, so each crate and set of flags has a file of its own.
        let identity = crate::sources::hash([manifest.as_os_str().as_encoded_bytes(), flags.as_bytes()]);
        let output = self.build_folder.join(format!("{identity:016x}.ptx"));
        let mut emit = OsString::from("--emit=asm=");
        emit.push(&output);

        let mut cargo = self.toolchain.cargo();
        cargo.args(["rustc", "--quiet", "--lib", "--crate-type=staticlib", "--profile=ptx"]);
        cargo.args(["--target=nvptx64-nvidia-cuda", "-Zbuild-std=core"]);
        cargo.args(PROFILE.iter().map(|setting| format!("--config=profile.ptx.{setting}")));
        cargo.arg("--manifest-path").arg(&manifest).arg("--target-dir").arg(&self.build_folder);
        cargo.arg("--").args(KERNEL_FLAGS).arg(emit);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags).env("LANEWISE_KERNEL_FILTER", &filter.0);
        if !cargo.status().map_err(Error::io("cargo"))?.success() {
            return Err(Error::Compile(manifest));
        }
        fs::read_to_string(&output).map_err(Error::io(&output))
    }
}
