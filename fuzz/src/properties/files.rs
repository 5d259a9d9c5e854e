//! Containers and bundles.

use std::num::NonZero;

use gfxbin::analysis::{self, verify};
use gfxbin::bundle::Compression;
use gfxbin::bundle::{Archive, BundleId, Bundler, FileType, Unbundler};
use gfxbin::edit::slim::{self, SlimOptions, WriteMode};
use gfxbin::runtime;
use gfxbin::{Bytes, Image, Input, KernelFilter, Result, Walk};

use super::{input, walk};

/// An image has the size that is listed for it, and a plain one is the bytes at its place.
pub fn walker(data: &[u8]) {
    let walk = walk(data);
    let all = KernelFilter::default();
    for result in walk.images() {
        // An error must be printable.
        let Ok(image) = result.map_err(|error| error.to_string()) else { continue };
        let Ok(bytes) = image.data() else { continue };
        let place = image.location();
        assert_eq!(bytes.len() as u64, image.size(), "{place}");
        if !place.is_inflated() {
            assert!(place.span().of(data, "the image").unwrap() == &*bytes, "{place}");
        }
    }
    analysis::images(&walk, all.clone()).for_each(drop);
    runtime::runs_on(&walk, runtime::parse_gpu("gfx906").unwrap());
    verify::verify(&walk, all).for_each(drop);
}

/// Under each name that a Tensile index can have, any bytes are checked without a panic.
pub fn tensile(data: &[u8]) {
    for name in ["TensileLibrary.dat", "TensileLibrary.dat.zlib", "TensileLibrary.yaml"] {
        let index =
            Walk::new(Input::Memory(name.into(), data.to_vec().into())).threads(NonZero::new(1));
        verify::verify(&index, KernelFilter::default()).for_each(drop);
    }
}

/// Whatever can be unbundled comes back unchanged from a new bundle of each form.
pub fn bundles(data: &[u8]) {
    walker(data);
    let bytes = Bytes::from(data.to_vec());
    if let Ok(archive) = Archive::new("input", bytes.clone()) {
        let _ = archive.conflict();
        let _ = archive.unbundle(&[BundleId::hip(&"gfx906".parse().unwrap())]);
    }
    let Ok(unbundler) = Unbundler::new("input", bytes) else { return };
    let mut entries = Vec::new();
    for id in unbundler.ids().take(8) {
        let Ok(id) = id.parse::<BundleId>() else { continue };
        let Ok(payload) = unbundler.get(&id) else { continue };
        entries.push((id, payload.to_bytes()));
    }

    let plain = Bundler { align: 8, ..Bundler::default() };
    for bundler in [
        plain,
        Bundler { compression: Some(Compression::default()), ..plain },
        Bundler { file_type: FileType::Text("//"), ..plain },
        Bundler { file_type: FileType::Object, ..plain },
    ] {
        assert_round_trip(&bundler, &entries);
    }
}

fn assert_round_trip(bundler: &Bundler, entries: &[(BundleId, Bytes)]) {
    let Ok(bundle) = bundler.bundle(entries) else { return };
    // An object's host entry is laid out anew, and is only as sound as it was.
    let is_object = bundler.file_type == FileType::Object;
    let again = match Unbundler::new("again", bundle.to_bytes()) {
        Err(_) if is_object || entries.is_empty() => return,
        again => again.unwrap(),
    };
    for (id, payload) in entries {
        let is_host_object = is_object && id.parts().is_host();
        if !is_host_object {
            assert!(again.get(id).unwrap().to_vec() == **payload, "{id} in {bundler:?}");
        }
    }
}

/// Slimming fails and leaves nothing, or keeps every wanted image and is done after one pass.
pub fn slim(data: &[u8]) {
    let compresses = data.len() % 2 == 1;
    let strips = data.len() % 3 == 1;
    let settings = SlimOptions {
        keep: "gfx1100".parse().unwrap(),
        threads: NonZero::new(1),
        compress: compresses,
        strip_debug: strips,
        ..SlimOptions::default()
    };
    let Some(output) = slimmed(&settings, data) else { return };

    if let Ok(before) = wanted_images(data) {
        let after = wanted_images(&output).unwrap();
        assert_eq!(before.len(), after.len());
        assert!(strips || before == after);
    }
    if let Some(again) = slimmed(&settings, &output) {
        assert!(again == output, "a second pass");
    }
}

fn slimmed(settings: &SlimOptions, data: &[u8]) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("output");
    let report = slim::slim(input(data), &WriteMode::CopyTo(path.clone()), settings);
    let files_left = folder.path().read_dir().unwrap().count();
    assert_eq!(files_left, usize::from(report.is_ok()));
    let report = report.ok()?;
    let output = std::fs::read(path).unwrap();
    assert_eq!(report.size_after, output.len() as u64);
    Some(output)
}

fn wanted_images(data: &[u8]) -> Result<Vec<Vec<u8>>> {
    let walk = walk(data).targets("gfx1100".parse()?);
    walk.stream_images(|image: &Image| Ok(image.data()?.to_vec())).collect()
}
