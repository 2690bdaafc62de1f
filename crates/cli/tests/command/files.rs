//! Where input comes from and output goes.

use crate::{Folder, npy};

fn unsorted() -> Vec<u8> {
    npy("<i4", &[3, 1, 2])
}

fn sorted() -> Vec<u8> {
    npy("<i4", &[1, 2, 3])
}

#[test]
fn the_output_may_be_the_input() {
    let folder = Folder::with_input(&unsorted());
    folder.run("sort in -o in");
    assert_eq!(folder.read("in"), sorted());
    assert_eq!(folder.file_count(), 1);
}

#[test]
fn unusable_paths_are_named() {
    let folder = Folder::with_input(&unsorted());
    folder.fail("sort absent.npy -o out", 1, "cannot read absent.npy");
    folder.fail("sort . -o out", 1, "folder");
    folder.fail("sort in -o .", 1, "folder");
    folder.fail("sort in -o absent/out", 1, "does not exist");
    assert_eq!(folder.file_count(), 1);
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::io::Write;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn modes_and_links_are_kept() {
        let folder = Folder::with_input(&unsorted());
        let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
        folder.run("sort in -o new");
        assert_eq!(mode("new"), mode("in"));

        fs::set_permissions(folder.path("in"), Permissions::from_mode(0o640)).unwrap();
        symlink("in", folder.path("link")).unwrap();
        folder.run("sort in -o link");
        assert_eq!((folder.read("in"), mode("in")), (sorted(), 0o640));
        assert!(folder.path("link").is_symlink());

        fs::set_permissions(folder.path("in"), Permissions::from_mode(0o440)).unwrap();
        folder.fail("sort in -o in", 1, "read-only");
    }

    #[test]
    fn a_link_to_a_missing_file_is_followed() {
        let folder = Folder::with_input(&unsorted());
        symlink("target", folder.path("link")).unwrap();
        folder.run("sort in -o link");
        assert_eq!(folder.read("target"), sorted());
    }

    #[test]
    fn standard_output_is_appended_to_when_it_is_a_file() {
        let folder = Folder::with_input(&unsorted());
        fs::write(folder.path("log"), "kept").unwrap();
        symlink("/dev/fd/1", folder.path("link")).unwrap();
        let log = fs::File::options().append(true).open(folder.path("log")).unwrap();
        assert!(folder.command("sort in -o link").stdout(log).status().unwrap().success());
        assert_eq!(folder.read("log"), [b"kept".to_vec(), sorted()].concat());
    }

    #[test]
    fn pipes_are_read_and_written() {
        let folder = Folder::new();
        let mut command = folder.command("sort /dev/fd/0 -o /dev/fd/1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&unsorted()).unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, sorted());
    }

    #[test]
    fn a_write_that_fails_part_way_leaves_the_old_file() {
        let input = npy("<u4", &Vec::from_iter((0..100_000u32).rev()));
        let folder = Folder::with_input(&input);
        let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" sort in -o in";
        let mut shell = Command::new("sh");
        let output =
            shell.current_dir(&folder.0).args(["-c", script, env!("CARGO_BIN_EXE_lanewise")]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write in"));
        assert!(folder.read("in") == input);
        assert_eq!(folder.file_count(), 1);
    }
}
