//! Names the shared library as it is installed.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let version = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
        // It is never unloaded, since its helper threads outlive every handle.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,liblanewise.so.{version},-z,nodelete");
    }
}
