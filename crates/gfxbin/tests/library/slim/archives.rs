//! Static libraries and wheels.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gfxbin_testkit::{ar, gzip, patched, thin_ar, zip};
use object::read::archive::ArchiveFile;
use sha2::{Digest, Sha256};

use super::{keep, refusal, slim};
use crate::linked::fixture;

#[test]
fn an_archive_has_its_members_slimmed_and_indexed() {
    let (object, settings) = (fixture("rdc.o"), keep("gfx906"));
    let (output, report) = slim(&settings, &ar(&[("odd.txt/", b"odd"), ("unit.o/", &object)]));
    assert_eq!(report.files[0].file, "input!unit.o");

    let archive = ArchiveFile::parse(&*output).unwrap();
    let members: Vec<_> = archive.members().map(|m| m.unwrap().data(&*output).unwrap()).collect();
    assert!(members == [&b"odd"[..], &slim(&settings, &object).0]);
    let symbol = archive.symbols().unwrap().unwrap().next().unwrap().unwrap();
    assert_eq!(archive.member(symbol.offset()).unwrap().name(), b"unit.o");
    refusal(&settings, &thin_ar("unit.o"), "thin archive");
}

#[test]
fn an_index_that_cannot_be_made_again_is_refused() {
    let index = b"\0\0\0\x01\0\0\0\x54from_lto";
    let index = [&index[..15], b"\0"].concat();
    let archive = ar(&[("/", &index), ("lto.o/", b"?"), ("unit.o/", &fixture("rdc.o"))]);
    refusal(&keep("gfx906"), &archive, "index would lose symbols");
}

pub(super) fn members(zip: &[u8]) -> Vec<Vec<u8>> {
    let archive = rawzip::ZipArchive::from_slice(zip).unwrap();
    let read = |record: rawzip::ZipFileHeaderRecord| {
        let (entry, mut data) = (archive.get_entry(record.wayfinder()).unwrap(), Vec::new());
        let reader: Box<dyn Read> = match record.compression_method() {
            rawzip::CompressionMethod::STORE => Box::new(entry.data()),
            _ => Box::new(flate2::read::DeflateDecoder::new(entry.data())),
        };
        entry.verifying_reader(reader).read_to_end(&mut data).unwrap();
        data
    };
    archive.entries().map(|record| read(record.unwrap())).collect()
}

#[test]
fn a_wheel_gets_a_true_record() {
    let (library, settings) = (fixture("linked/lld.so"), keep("gfx906"));
    let small = slim(&settings, &library).0;
    let record =
        |row: &str| format!("\"p/a,b.so\",{row}\np/x.py,sha256=same,4\np-1.dist-info/RECORD,,\n");
    let (old, hash) =
        (record("sha256=old,1"), BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&small)));
    let new = record(&format!("sha256={hash},{}", small.len()));
    for deflate in [false, true] {
        let files: [(&str, &[u8]); 4] = [
            ("p/a,b.so", &library),
            ("p/x.py", b"pass"),
            ("p/_vendor/q-1.dist-info/RECORD", old.as_bytes()),
            ("p-1.dist-info/RECORD", old.as_bytes()),
        ];
        let output = slim(&settings, &zip(deflate, &files)).0;
        assert!(members(&output) == [&small[..], b"pass", old.as_bytes(), new.as_bytes()]);
    }
}

#[test]
fn a_signed_or_damaged_wheel_is_refused() {
    let library = fixture("linked/lld.so");
    let signed = zip(true, &[("a.so", &library), ("p-1.dist-info/RECORD.jws", b"{}")]);
    refusal(&keep("gfx906"), &signed, "RECORD.jws signs it");
    let damaged = patched(zip(false, &[("a.so", &library)]), 200, b"oops");
    refusal(
        &keep("gfx906"),
        &damaged,
        "input!a.so: offset 0x22: the member does not match its CRC",
    );
}

#[test]
fn damaged_test_data_does_not_stop_a_wheel() {
    let (library, cut) = (fixture("linked/lld.so"), &gzip(b"some text")[..14]);
    let (output, report) =
        slim(&keep("gfx906"), &zip(true, &[("cut.gz", cut), ("a.so", &library)]));
    assert!(report.files[0].skipped.is_some() && report.files[1].images_removed == 2);
    assert_eq!(members(&output)[0], cut);
}
