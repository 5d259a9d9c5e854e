//! Compressed tar files, which are read while they are inflated.

use gfxbin::{ErrorKind, Monitor};
use gfxbin_testkit::*;

use crate::images::listed;
use crate::support::{images, outcome, payloads, walk};

/// More than is kept in memory.
const LARGE: usize = 33 << 20;

#[test]
fn code_is_found_anywhere_in_a_large_member() {
    let object = code_object("gfx942", "k");
    let filler = vec![0; LARGE];
    let early = [b"data", &object[..], &filler].concat();
    // Its header straddles two of the pieces that are searched.
    let late = [b"data", &filler[10..], &object].concat();
    let archive = tar(&[("early", &early), ("late", &late), ("small", &object)]);
    let found = images(zstd_frame(&archive));
    assert_eq!(listed(&found), ["early gfx942", "late gfx942", "small gfx942"]);
    assert!(payloads(&found).iter().all(|payload| *payload == object));
}

#[test]
fn a_sidecar_is_found_before_or_after_its_code_object() {
    let object = code_object("gfx942", "k");
    let members = [
        ("a.json", &b"1"[..]),
        ("a.co", &object),
        ("b.co", &object),
        ("c.co", &object),
        ("b.Json", b"2"),
    ];
    let found = images(gzip(&tar(&members)));
    let sidecars = Vec::from_iter(found.iter().map(|image| Some(image.sidecar()?.to_vec())));
    assert_eq!(sidecars, [Some(b"1".to_vec()), Some(b"2".to_vec()), None]);
}

#[test]
fn the_checksum_after_the_last_member_is_checked() {
    let archive = gzip(&tar(&[("a", &code_object("gfx942", "k"))]));
    let crc = archive.len() - 8;
    let (_, errors) = outcome(&walk(patched(archive, crc, b"????")));
    assert_eq!(Vec::from_iter(errors.iter().map(|error| error.kind())), [ErrorKind::Checksum]);
}

#[test]
fn progress_moves_within_one_stream() {
    let object = code_object("gfx942", "k");
    let filler = Vec::from_iter((0..1_u32 << 19).flat_map(u32::to_le_bytes));
    let archive =
        tar(&[("1", &filler), ("a", &object), ("2", &filler), ("b", &object), ("3", &filler)]);
    let monitor = Monitor::default();
    let walk = walk(zstd_frame(&archive)).threads(1.try_into().ok()).monitor(monitor.clone());
    let seen = Vec::from_iter(walk.images().map(|_| monitor.fraction()));
    assert!(0.2 < seen[0] && seen[0] < seen[1] && seen[0] < 0.9, "{seen:?}");
    assert!(monitor.fraction() > 0.999);
}

#[test]
fn an_endless_name_is_refused() {
    let archive = tar(&[(&"a".repeat(20_000), b"")]);
    assert_eq!(outcome(&walk(gzip(&archive))).1[0].kind(), ErrorKind::Limit);
}
