//! Container images that are made of this machine's programs, and need no registry.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use super::run;

/// Makes an image with nothing but `programs`, each at the root under its name, their libraries, and what `add` puts there.
pub(crate) fn import(image: &str, programs: &[(&Path, &str)], add: impl FnOnce(&Path)) {
    let root = tempfile::tempdir().unwrap();
    for (program, name) in programs {
        fs::copy(program, root.path().join(name)).unwrap();
        let libraries = run(Command::new("ldd").arg(program).env_remove("LD_LIBRARY_PATH")).stdout;
        for library in libraries.split_whitespace().filter_map(|word| word.strip_prefix('/')) {
            fs::create_dir_all(root.path().join(library).parent().unwrap()).unwrap();
            fs::copy(Path::new("/").join(library), root.path().join(library)).unwrap();
        }
    }
    add(root.path());
    fs::set_permissions(root.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let script = "tar -C \"$0\" -c . | docker import - \"$1\"";
    let output = run(Command::new("sh").args(["-c", script]).arg(root.path()).arg(image));
    assert_eq!(output.code, Some(0), "{}", output.stderr);
}
