//! Linux, macOS and their kin.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
#[cfg(feature = "edit")]
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::{fs, io};

use memmap2::{Mmap, MmapMut, UncheckedAdvice};

/// The environment variable that says where temporary files go.
pub(crate) const TEMP_VARIABLE: &str = "TMPDIR";

/// The same for every name that leads to one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId(u64, u64);

pub(crate) fn file_id(path: &Path) -> io::Result<FileId> {
    file_id_from(path, &fs::metadata(path)?)
}

/// Like [`file_id`], for a caller that has the file's metadata.
pub(crate) fn file_id_from(_: &Path, metadata: &fs::Metadata) -> io::Result<FileId> {
    Ok(FileId(metadata.dev(), metadata.ino()))
}

/// The ID that a directory's listing gives for a file, on the device of its `neighbour`. It costs
/// no system call, but not every file system lists the true one.
#[cfg(feature = "packages")]
pub(crate) fn listed_file_id(entry: &walkdir::DirEntry, neighbour: &FileId) -> Option<FileId> {
    Some(FileId(neighbour.0, walkdir::os::unix::DirEntryExt::ino(entry)))
}

/// The file that standard input was redirected from.
pub(crate) fn stdin_id() -> Option<FileId> {
    let stdin = fs::File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    stdin.metadata().ok().map(|metadata| FileId(metadata.dev(), metadata.ino()))
}

pub(crate) fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    path.as_os_str().as_bytes().into()
}

pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// A path as answers and errors name it, with `/` between its parts.
pub(crate) fn path_text(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}

/// The usual spelling of a canonical path.
pub(crate) fn plain_path(path: &Path) -> Cow<'_, Path> {
    path.into()
}

pub(crate) fn open(path: &Path) -> io::Result<fs::File> {
    fs::File::open(path)
}

/// Whether `path` is a device although it has no metadata that says so.
pub(crate) fn is_device_name(_: &Path) -> bool {
    false
}

/// The standard output or error, if `path` names it. Opened by that name, a file that the shell has
/// redirected it to would be written from its start.
#[cfg(feature = "files")]
pub(crate) fn standard_stream(path: &Path) -> Option<io::Result<fs::File>> {
    use std::os::fd::AsFd;

    let copy = match path.to_str()? {
        "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1" => {
            io::stdout().as_fd().try_clone_to_owned()
        }
        "/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2" => {
            io::stderr().as_fd().try_clone_to_owned()
        }
        _ => return None,
    };
    Some(copy.map(fs::File::from))
}

/// Gives `new` the name `destination`. Whoever reads the file that had it can go on reading.
#[cfg(feature = "files")]
pub(crate) fn rename_over(new: &Path, destination: &Path) -> io::Result<()> {
    fs::rename(new, destination)
}

/// Gives a copy the mode of its original and, as far as we may, its owner, group and extended
/// attributes. Returns the names of the attributes that it did not get.
#[cfg(feature = "edit")]
pub(crate) fn copy_properties(
    original: &Path,
    metadata: &fs::Metadata,
    copy: &Path,
) -> io::Result<Vec<String>> {
    const SET_USER_ID: u32 = 0o4000;
    const SET_GROUP_ID: u32 = 0o2000;
    // Under another owner or group it would run with other rights.
    let mut mode = metadata.mode() & 0o7777;
    if chown(copy, None, Some(metadata.gid())).is_err() {
        mode &= !SET_GROUP_ID;
    }
    if chown(copy, Some(metadata.uid()), None).is_err() {
        mode &= !SET_USER_ID;
    }
    // After the owner, whose change clears capabilities, and before a mode that forbids writing.
    let lost = copy_attributes(original, copy);
    fs::set_permissions(copy, fs::Permissions::from_mode(mode))?;
    Ok(lost)
}

#[cfg(feature = "edit")]
fn copy_attributes(original: &Path, copy: &Path) -> Vec<String> {
    const ACCESS_LIST: &str = "system.posix_acl_access";
    /// These vouch for the old bytes, and the kernel would refuse the new ones by them.
    const SEALS: [&str; 2] = ["security.ima", "security.evm"];

    let mut names: Vec<_> = xattr::list_deref(original).into_iter().flatten().collect();
    // A new file inherits its directory's default list, which the original may not have.
    let _ = xattr::remove(copy, ACCESS_LIST);
    if !names.is_empty() {
        let _ = fs::set_permissions(copy, fs::Permissions::from_mode(0o700));
    }
    // An access list sets the mode too, so it goes last.
    names.sort_by_key(|name| name == ACCESS_LIST);
    names.retain(|name| {
        SEALS.iter().any(|seal| name == seal) || !copy_attribute(original, copy, name)
    });
    names.iter().map(|name| name.to_string_lossy().into_owned()).collect()
}

/// Whether the copy has the attribute afterwards.
#[cfg(feature = "edit")]
fn copy_attribute(original: &Path, copy: &Path, name: &OsString) -> bool {
    let Ok(Some(value)) = xattr::get_deref(original, name) else { return false };
    xattr::set(copy, name, &value).is_ok()
        || xattr::get(copy, name).is_ok_and(|own| own == Some(value))
}

/// How many names the file has.
pub(crate) fn link_count(path: &Path) -> u64 {
    fs::metadata(path).map_or(1, |metadata| metadata.nlink())
}

/// Puts the renames in a directory on the disk, if it can be opened and its file system can.
pub(crate) fn sync_directory(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match fs::File::open(path).and_then(|directory| directory.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

pub(crate) fn copy_link(original: &Path, copy: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(fs::read_link(original)?, copy)
}

#[allow(unsafe_code)]
pub(crate) fn release_pages(map: &Mmap, offset: usize, len: usize) {
    // SAFETY: the mapping is a read-only view of a file, so the pages come back unchanged.
    let _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, len) };
}

/// Maps pages in one call. A `write` that faults on them one by one is twice as slow.
pub(crate) fn populate_pages(_map: &Mmap, _offset: usize, _len: usize) {
    #[cfg(target_os = "linux")]
    let _ = _map.advise_range(memmap2::Advice::PopulateRead, _offset, _len);
}

/// Allocates a new file's blocks in one go, which is quicker than block by block.
#[cfg(feature = "files")]
pub(crate) fn reserve(_file: &fs::File, _len: u64) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(_file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, _len);
}

pub(crate) fn prefer_huge_pages(_map: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = _map.advise(memmap2::Advice::HugePage);
}
