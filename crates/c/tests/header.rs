//! Keeps `include/lanewise.h` current. The calls are tested from C, by `.ci/c-example`.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_was_made_from_these_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut fresh = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut fresh);

    let path = root.join("include/lanewise.h");
    if env::var_os("LANEWISE_WRITE_HEADER").is_some() {
        fs::write(&path, &fresh).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().lines().eq(str::from_utf8(&fresh).unwrap().lines());
    assert!(is_current, "the header is stale: run `LANEWISE_WRITE_HEADER=1 cargo test -p lanewise-c`");
}
