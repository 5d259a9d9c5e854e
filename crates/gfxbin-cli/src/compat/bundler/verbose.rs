//! `-verbose`: LLVM's account of a compressed bundle.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use gfxbin::bundle::compressed::{self, Compression, Header};
use gfxbin::bundle::{Form, Unbundler};

/// Describes a bundle that was just made, if it is compressed.
pub fn written(bundle: &[u8], compression: Compression, time: Duration) -> Result<()> {
    let Ok(header) = Header::parse(bundle) else { return Ok(()) };
    let (ratios, speed) = (ratios(&header), speed(&header, time));
    Ok(write!(
        io::stderr(),
        "Compressed bundle format version: {}\n\
         Total file size (including headers): {} bytes\n\
         Compression method used: {}\n\
         Compression level: {}\n\
         Binary size before compression: {} bytes\n\
         Binary size after compression: {} bytes\n\
         {ratios}\n\
         Compression speed: {speed}\n\
         Truncated MD5 hash: {:#016x}\n",
        header.version,
        grouped(header.payload.end()),
        method(&header),
        compression.level.unwrap_or(3),
        grouped(header.inflated_size),
        grouped(header.payload.size),
        u64::from_le_bytes(header.hash),
    )?)
}

/// Describes each compressed bundle of an input, and fails if its hash is wrong.
pub fn read(input: &Unbundler) -> Result<()> {
    for bundle in input.bundles() {
        let Form::Compressed(header) = bundle.form else { continue };
        let here = |error: gfxbin::Error| error.within(&bundle.location);
        let (stored, start) =
            (bundle.location.span().of(input.data(), "the bundle")?, Instant::now());
        let inflated = header.inflate_unhashed(stored).map_err(here)?;
        let (speed, hash) = (speed(&header, start.elapsed()), compressed::hash(&inflated));

        let mut out = io::stderr().lock();
        writeln!(out, "Compressed bundle format version: {}", header.version)?;
        if header.version > 1 {
            writeln!(
                out,
                "Total file size (from header): {} bytes",
                grouped(header.payload.end())
            )?;
        }
        write!(
            out,
            "Decompression method: {}\n\
             Size before decompression: {} bytes\n\
             Size after decompression: {} bytes\n\
             {}\n\
             Decompression speed: {speed}\n\
             Stored hash: {:#016x}\n\
             Recalculated hash: {:#016x}\n\
             Hashes match: {}\n",
            method(&header),
            grouped(header.payload.size),
            grouped(header.inflated_size),
            ratios(&header),
            u64::from_le_bytes(header.hash),
            u64::from_le_bytes(hash),
            if hash == header.hash { "Yes" } else { "No" },
        )?;
        if hash != header.hash {
            header.check_hash(&inflated).map_err(here)?;
        }
    }
    Ok(())
}

fn method(header: &Header) -> String {
    format!("{:?}", header.method).to_lowercase()
}

fn ratios(header: &Header) -> String {
    let rate = header.inflated_size as f64 / header.payload.size as f64;
    format!("Compression rate: {rate:.2}\nCompression ratio: {:.2}%", 100.0 / rate)
}

fn speed(header: &Header, time: Duration) -> String {
    format!("{:.2} MB/s", header.inflated_size as f64 / f64::from(1 << 20) / time.as_secs_f64())
}

/// `1,234,567`.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
