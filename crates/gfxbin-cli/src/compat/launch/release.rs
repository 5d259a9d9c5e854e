//! Which release of clang a compiler is, told without running it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The major version that names the resource directory of `program`, as in `lib/clang/19`.
pub fn of(program: &OsStr) -> Option<u32> {
    let real = locate(program)?.canonicalize().ok()?;
    let prefix = real.parent()?.parent()?;
    let entries = fs::read_dir(prefix.join("lib/clang")).ok()?;
    let majors = entries.filter_map(|entry| {
        let name = entry.ok()?.file_name();
        name.to_str()?.split('.').next()?.parse().ok()
    });
    majors.min()
}

fn locate(program: &OsStr) -> Option<PathBuf> {
    if Path::new(program).components().count() > 1 {
        return Some(program.into());
    }
    let directories = env::var_os("PATH")?;
    env::split_paths(&directories).map(|directory| directory.join(program)).find(|it| it.is_file())
}
