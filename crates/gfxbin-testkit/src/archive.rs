//! Archives and packages.

use std::io::Write;

use crate::Put;

const GZIP_HEADER_SIZE: usize = 10;

const ZIP_STORED: usize = 0;
const ZIP_DEFLATED: usize = 8;
/// Version 2.0, which brought deflate.
const ZIP_VERSION: usize = 20;
const ZIP_MADE_ON_UNIX: usize = 3 << 8;
/// 1 January 1980, the first MS-DOS date.
const ZIP_DATE: usize = 0x21;
/// A regular file with mode 644.
const UNIX_MODE: usize = 0o100644;

/// The name and the contents of each.
type Members<'a> = &'a [(&'a str, &'a [u8])];

fn ar_header(name: &str, size: usize) -> Vec<u8> {
    let [date, user, group] = [0; 3];
    let mode = 644;
    format!("{name:<16}{date:<12}{user:<6}{group:<6}{mode:<8}{size:<10}`\n").into_bytes()
}

/// An `ar` archive. A name that ends in `/` is stored as GNU does it, any other as BSD does.
pub fn ar(members: Members) -> Vec<u8> {
    let mut out = b"!<arch>\n".to_vec();
    for &(name, data) in members {
        if name.ends_with('/') {
            out.extend(ar_header(name, data.len()));
        } else {
            out.extend(ar_header(&format!("#1/{}", name.len()), name.len() + data.len()));
            out.extend(name.bytes());
        }
        out.extend(data);
        out.resize(out.len().next_multiple_of(2), b'\n');
    }
    out
}

/// A thin archive that refers to one file.
pub fn thin_ar(path: &str) -> Vec<u8> {
    let mut names = format!("{path}/\n").into_bytes();
    names.resize(names.len().next_multiple_of(2), b'\n');
    [b"!<thin>\n".to_vec(), ar_header("//", names.len()), names, ar_header("/0", 0)].concat()
}

/// A tar file.
pub fn tar(members: Members) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, data) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(data.len() as u64);
        header.set_mode(0o644);
        builder.append_data(&mut header, name, data).unwrap();
    }
    builder.into_inner().unwrap()
}

/// A cpio archive in the "new ASCII" form, as an RPM package holds it. An empty member is a hard
/// link to the next that has contents.
pub fn cpio(members: Members) -> Vec<u8> {
    let mut out = Vec::new();
    let mut inode = 0;
    let mut earlier_links = 0;
    for &(name, data) in members.iter().chain([&("TRAILER!!!", &[][..])]) {
        let links = 1 + earlier_links + usize::from(data.is_empty());
        let fields = [inode, UNIX_MODE, 0, 0, links, 0, data.len(), 0, 0, 0, 0, name.len() + 1, 0];
        earlier_links = if data.is_empty() { earlier_links + 1 } else { 0 };
        inode += usize::from(!data.is_empty());
        out.extend(b"070701");
        out.extend(fields.map(|field| format!("{field:08x}")).concat().bytes());
        for part in [format!("{name}\0").as_bytes(), data] {
            out.extend(part);
            crate::pad(&mut out, 4);
        }
    }
    out
}

/// A gzip file.
pub fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// A zip file whose members are all deflated, or all stored.
pub fn zip(deflate: bool, members: Members) -> Vec<u8> {
    let mut out = Vec::new();
    let mut directory = Vec::new();
    for &(name, data) in members {
        // A gzip file is a header, the deflate stream, the CRC-32 and the size.
        let gzipped = gzip(data);
        let (stream, trailer) = gzipped[GZIP_HEADER_SIZE..].split_last_chunk::<8>().unwrap();
        let crc32 = &trailer[..4];
        let stored = if deflate { stream } else { data };

        // What the local header and the central header have in common.
        let mut common = Vec::new();
        common.put_u16(ZIP_VERSION);
        common.put_u16(0); // flags
        common.put_u16(if deflate { ZIP_DEFLATED } else { ZIP_STORED });
        common.put_u16(0); // time
        common.put_u16(ZIP_DATE);
        common.extend(crc32);
        common.put_u32(stored.len());
        common.put_u32(data.len());
        common.put_u16(name.len());
        common.put_u16(0); // extra field length

        directory.extend(b"PK\x01\x02");
        directory.put_u16(ZIP_MADE_ON_UNIX | ZIP_VERSION);
        directory.extend(&common);
        directory.put_u16(0); // comment length
        directory.put_u16(0); // disk number
        directory.put_u16(0); // internal attributes
        directory.put_u32(UNIX_MODE << 16);
        directory.put_u32(out.len());
        directory.extend(name.bytes());

        out.extend([b"PK\x03\x04", &common[..], name.as_bytes(), stored].concat());
    }

    let mut end = b"PK\x05\x06".to_vec();
    end.put_u16(0); // this disk
    end.put_u16(0); // the disk with the directory
    end.put_u16(members.len()); // on this disk
    end.put_u16(members.len());
    end.put_u32(directory.len());
    end.put_u32(out.len());
    end.put_u16(0); // comment length
    [out, directory, end].concat()
}

/// `data` as one zstd frame, with no container around it.
pub fn zstd_frame(data: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(data, 3).unwrap()
}
