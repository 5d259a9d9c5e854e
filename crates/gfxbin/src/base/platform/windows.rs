//! Windows. Each function does what its namesake in `unix.rs` describes.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

use memmap2::{Mmap, MmapMut};
use winapi_util::Handle;
use winapi_util::file::Information;

pub(crate) const TEMP_VARIABLE: &str = "TMP";

/// Some network drives give one index to many files, so it is used only where a path cannot serve.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileId {
    OnlyName(PathBuf),
    Linked { volume: u64, index: u64 },
}

pub(crate) fn file_id(path: &Path) -> io::Result<FileId> {
    match information(path) {
        Ok(file) if file.number_of_links() > 1 => {
            Ok(FileId::Linked { volume: file.volume_serial_number(), index: file.file_index() })
        }
        _ => path.canonicalize().map(FileId::OnlyName),
    }
}

fn information(path: &Path) -> io::Result<Information> {
    winapi_util::file::information(Handle::from_path_any(path)?)
}

pub(crate) fn file_id_from(path: &Path, _: &fs::Metadata) -> io::Result<FileId> {
    file_id(path)
}

#[cfg(feature = "packages")]
pub(crate) fn listed_file_id(_: &walkdir::DirEntry, _: &FileId) -> Option<FileId> {
    None
}

/// None is needed: `cmd` opens the file so that nobody can replace it, and PowerShell has no `<`.
pub(crate) fn stdin_id() -> Option<FileId> {
    None
}

/// `C:\x` is `/C:/x` in a URI, and `\\server\share` is `//server/share`.
pub(crate) fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    let text = path_text(path);
    let root = if path.is_absolute() && !text.starts_with('/') { "/" } else { "" };
    format!("{root}{text}").into_bytes().into()
}

pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    let start = usize::from(matches!(bytes[..], [b'/', _, b':', ..]));
    String::from_utf8_lossy(&bytes[start..]).into_owned().into()
}

/// Windows takes either separator, and with `/` a baseline is the same on every system.
pub(crate) fn path_text(path: &Path) -> Cow<'_, str> {
    plain_path(path).to_string_lossy().replace('\\', "/").into()
}

/// A canonical path starts with `\\?\`, which is neither for people nor for a glob.
pub(crate) fn plain_path(path: &Path) -> Cow<'_, Path> {
    let mut parts = path.components();
    let Some(Component::Prefix(prefix)) = parts.next() else { return path.into() };
    let mut plain = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => PathBuf::from(format!("{}:", char::from(letter))),
        Prefix::VerbatimUNC(server, share) => {
            PathBuf::from(format!(r"\\{}\{}", server.display(), share.display()))
        }
        _ => return path.into(),
    };
    plain.extend(parts);
    plain.into()
}

/// A name that Windows forbids is most often a pattern that found nothing.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidFilename => {
            io::Error::new(io::ErrorKind::NotFound, "no file matches this name")
        }
        _ => error,
    })
}

/// Such as `NUL`, `CON` and `\\.\pipe\name`.
pub(crate) fn is_device_name(path: &Path) -> bool {
    let Ok(path) = std::path::absolute(path) else { return false };
    let Some(Component::Prefix(prefix)) = path.components().next() else { return false };
    matches!(prefix.kind(), Prefix::DeviceNS(_))
}

/// No path names one here.
#[cfg(feature = "files")]
pub(crate) fn standard_stream(_: &Path) -> Option<io::Result<fs::File>> {
    None
}

/// Windows does not replace a file that is mapped, as an input is, or one that is read-only. But it
/// lets such a file be renamed, and deletes it when its last reader is done.
#[cfg(feature = "files")]
pub(crate) fn rename_over(new: &Path, destination: &Path) -> io::Result<()> {
    match fs::rename(new, destination) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && destination.is_file() => {}
        renamed => return renamed,
    }
    let aside = new.with_extension("old");
    fs::rename(destination, &aside)?;
    let replaced = fs::rename(new, destination).and_then(|()| {
        delete_after_last_use(&aside).or_else(|error| fs::rename(destination, new).and(Err(error)))
    });
    replaced.or_else(|error| fs::rename(&aside, destination).and(Err(error)))
}

#[cfg(feature = "files")]
fn delete_after_last_use(path: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;

    const DELETE: u32 = 0x0001_0000;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;

    let permissions = fs::metadata(path)?.permissions();
    let mut writable = permissions.clone();
    #[allow(clippy::permissions_set_readonly_false, reason = "it is only a flag on Windows")]
    writable.set_readonly(false);
    fs::set_permissions(path, writable)?;
    match File::options().access_mode(DELETE).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path) {
        Ok(_) => Ok(()),
        Err(error) => {
            fs::set_permissions(path, permissions)?;
            let cause = format!("it cannot be replaced while a program has it loaded: {error}");
            Err(io::Error::new(error.kind(), cause))
        }
    }
}

/// Only the attributes carry over, such as read-only and hidden.
#[cfg(feature = "edit")]
pub(crate) fn copy_properties(
    _: &Path,
    metadata: &fs::Metadata,
    copy: &Path,
) -> io::Result<Vec<String>> {
    fs::set_permissions(copy, metadata.permissions()).map(|()| Vec::new())
}

pub(crate) fn link_count(path: &Path) -> u64 {
    information(path).map_or(1, |file| file.number_of_links())
}

pub(crate) fn sync_directory(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Making a link needs a privilege here, so the file that it leads to is copied.
pub(crate) fn copy_link(original: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(original, copy).map(drop)
}

pub(crate) fn release_pages(_: &Mmap, _: usize, _: usize) {}

pub(crate) fn populate_pages(_: &Mmap, _: usize, _: usize) {}

#[cfg(feature = "files")]
pub(crate) fn reserve(_: &File, _: u64) {}

pub(crate) fn prefer_huge_pages(_: &MmapMut) {}
