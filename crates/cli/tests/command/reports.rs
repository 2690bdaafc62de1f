//! The commands that need no file.

use crate::Folder;

#[test]
fn devices_lists_the_cpu_and_accounts_for_cuda() {
    let text = Folder::new().run("devices");
    assert!(text.lines().any(|line| line.starts_with("cpu")), "{text}");
    assert!(text.lines().any(|line| line.starts_with("cuda")), "{text}");
}

#[test]
fn bench_checks_every_row() {
    let text = Folder::new().run("bench --items 5000 --runs 1");
    let rows: Vec<&str> = text.lines().filter(|line| line.starts_with("sort") || line.starts_with("argsort")).collect();
    assert!(rows.len() >= 10 && rows.iter().all(|row| row.ends_with(" ok")), "{text}");
}

#[test]
fn bench_refuses_sizes_it_cannot_run() {
    Folder::new().fail("bench --items 0", 2, "--items");
    Folder::new().fail("bench --items 2^64", 2, "--items");
}
