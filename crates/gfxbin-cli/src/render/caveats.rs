//! Notes on what an edit could not do to the file system.

use gfxbin::edit::slim::Caveat;

use super::text::and_others;
use crate::run::note;

pub fn note_all(caveats: &[Caveat]) {
    let mut shared = Vec::new();
    let mut outward = Vec::new();
    for caveat in caveats {
        match caveat {
            Caveat::HardLinks { file, .. } => shared.push(file),
            Caveat::LinkNotFollowed { file } => outward.push(file),
            Caveat::LostAttributes { file, names } => {
                note(format_args!("{file}: cannot keep the attributes {}", names.join(", ")));
            }
            Caveat::StaleRecord { file } => {
                note(format_args!("{file}: it is a symbolic link, so it keeps the old hashes"));
            }
        }
    }
    if let Some(first) = shared.first() {
        let files = and_others(first, shared.len());
        note(format_args!(
            "{files}: other hard links keep the old bytes, so the space is not free until they go"
        ));
    }
    if let Some(first) = outward.first() {
        let links = and_others(first, outward.len());
        note(format_args!(
            "{links}: a link out of the directory is not followed; slim what it leads to as well"
        ));
    }
}
