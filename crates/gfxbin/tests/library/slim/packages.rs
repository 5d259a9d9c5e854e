//! Tar files, Debian and conda packages, and container images.

use std::collections::BTreeMap;
use std::fs;

use gfxbin::Walk;
use gfxbin::edit::slim::WriteMode;
use gfxbin_testkit::TarEntry::{File, Folder, HardLink, Pax, Symlink};
use gfxbin_testkit::*;
use serde_json::{Value, json};

use super::{keep, left, refusal, slim};
use crate::images::{listed, several_platforms};
use crate::support::{images, outcome};

type Files = BTreeMap<String, Vec<u8>>;

fn fat() -> Vec<u8> {
    Bundle::hip("k", &["gfx906", "gfx942"]).binary()
}

fn thin() -> Vec<u8> {
    slim(&keep("gfx942"), &fat()).0
}

fn names(files: &Files) -> Vec<&str> {
    files.keys().map(String::as_str).collect()
}

fn json_in(files: &Files, path: &str) -> Value {
    serde_json::from_slice(&files[path]).unwrap()
}

/// A library, and a store with a folder for each GPU.
fn contents(more: &[TarEntry]) -> Vec<u8> {
    let fat = fat();
    let old = code_object("gfx906", "k");
    let new = code_object("gfx942", "k");
    let entries = [
        File("lib/fat", &fat),
        Folder("k/gfx906"),
        File("k/gfx906/a.co", &old),
        File("k/gfx942/a.co", &new),
    ];
    tar_of(&[&entries, more].concat())
}

#[test]
fn a_tar_file_keeps_every_header_but_the_size() {
    let long_name = "n".repeat(150);
    let archive = |library: &[u8], records: &[(&str, &[u8])]| {
        tar_of(&[Pax(records), File(&long_name, library), HardLink("again", &long_name)])
    };
    let attribute = ("SCHILY.xattr.user.note", &b"two\nlines"[..]);
    let size = fat().len().to_string();
    let before = archive(&fat(), &[("size", size.as_bytes()), attribute]);
    for pack in [<[u8]>::to_vec, gzip, zstd_frame] {
        let (after, _) = slim(&keep("gfx942"), &pack(&before));
        assert_eq!(after[..2], pack(&before)[..2]);
        assert!(inflated(&after) == archive(&thin(), &[attribute]));
    }
}

#[test]
fn what_goes_takes_its_links_its_folder_and_its_row_along() {
    let record = b"lib/fat,sha256=old,1\nk/gfx906/a.co,sha256=old,1\nother,sha256=old,1\n";
    let more = [Symlink("k/gfx906/b.co", "a.co"), File("a-1.dist-info/RECORD", record)];
    let files = untar(&slim(&keep("gfx942"), &gzip(&contents(&more))).0);
    assert_eq!(names(&files), ["a-1.dist-info/RECORD", "k/gfx942/a.co", "lib/fat"]);
    let record = str::from_utf8(&files["a-1.dist-info/RECORD"]).unwrap();
    assert!(record.ends_with(&format!(",{}\nother,sha256=old,1\n", thin().len())), "{record}");
    assert_eq!(record.matches("=old").count(), 1);
}

#[test]
fn a_name_that_is_stored_twice_goes_altogether_or_stays() {
    let again = [HardLink("k/gfx906/a.co", "k/gfx906/a.co"), Symlink("k/gfx906/b.co", "a.co")];
    let files = untar(&slim(&keep("gfx942"), &contents(&again)).0);
    assert_eq!(names(&files), ["k/gfx942/a.co", "lib/fat"]);

    let appended = code_object("gfx906", "k");
    let archive = contents(&[File("k/a.co", b"replaced by the next"), File("k/a.co", &appended)]);
    assert_eq!(untar(&slim(&keep("gfx942"), &archive).0)["k/a.co"], appended);
}

#[test]
fn a_sparse_file_is_reported_as_left() {
    for key in ["GNU.sparse.size", "GNU.sparse.realsize"] {
        let sparse = [Pax(&[(key, b"1000000")]), File("lib/holes", &fat())];
        let (after, report) = slim(&keep("gfx942"), &contents(&sparse));
        assert_eq!(untar(&after)["lib/holes"], fat());
        let skipped = report.files.iter().find_map(|file| file.skipped.as_ref()).unwrap();
        assert!(skipped.contains("lib/holes") && skipped.contains("sparse"), "{skipped}");
    }
}

#[test]
fn a_compressed_file_is_compressed_again() {
    assert_eq!(inflated(&slim(&keep("gfx942"), &gzip(&fat())).0), thin());
}

#[test]
fn a_debian_package_has_true_sums_and_is_refused_if_signed() {
    let old_sum = "0".repeat(32);
    let sums = format!("{old_sum}  lib/fat\n{old_sum}  k/gfx906/a.co\n{old_sum}  k/gfx942/a.co\n");
    let control = tar(&[
        ("control", b"Package: a\nInstalled-Size: 100\n"),
        ("md5sums", sums.as_bytes()),
        ("conffiles", b"/k/gfx906/a.co\n/k/gfx942/a.co\n"),
    ]);
    let data = zstd_frame(&contents(&[]));
    let members =
        [("debian-binary/", &b"2.0\n"[..]), ("control.tar/", &control), ("data.tar.zst/", &data)];
    let (package, _) = slim(&keep("gfx942"), &ar(&members));
    assert_eq!(left(&keep("gfx942"), &package), "gfx942 gfx942");

    let control = untar(&package[b"!<arch>\n2.0\n".len() + 2 * 60..]);
    let saved = |file: Vec<u8>| file.len().div_ceil(1024);
    let size = 100 - saved(fat()) + saved(thin()) - saved(code_object("gfx906", "k")) - 1;
    assert_eq!(control["control"], format!("Package: a\nInstalled-Size: {size}\n").as_bytes());
    let sums = str::from_utf8(&control["md5sums"]).unwrap();
    assert_eq!(&sums[32..], format!("  lib/fat\n{old_sum}  k/gfx942/a.co\n"));
    assert_ne!(sums[..32], old_sum);
    assert_eq!(control["conffiles"], b"/k/gfx942/a.co\n");

    refusal(&keep("gfx942"), &ar(&[&members[..], &[("_gpgorigin/", b"")]].concat()), "signs it");
}

#[test]
fn both_forms_of_conda_package_have_true_lists() {
    let paths = json!({"paths": [{"_path": "lib/fat", "sha256": ""}, {"_path": "k/gfx906/a.co"}]})
        .to_string();
    let info = [
        File("info/paths.json", paths.as_bytes()),
        File("info/files", b"k/gfx906/a.co\nlib/fat\n"),
    ];
    let assert_true = |files: Files| {
        let library =
            json!({"_path": "lib/fat", "sha256": sha256(&thin()), "size_in_bytes": thin().len()});
        assert_eq!(json_in(&files, "info/paths.json"), json!({"paths": [library]}));
        assert_eq!(files["info/files"], b"lib/fat\n");
    };
    assert_true(untar(&slim(&keep("gfx942"), &gzip(&contents(&info))).0));

    let info = zstd_frame(&tar_of(&info));
    let pkg = zstd_frame(&contents(&[]));
    let (package, _) =
        slim(&keep("gfx942"), &zip(false, &[("info-a.tar.zst", &info), ("pkg-a.tar.zst", &pkg)]));
    assert_eq!(left(&keep("gfx942"), &package), "gfx942 gfx942");
    // The first member's size is in its local header, and its contents follow its name.
    let size = u32::from_le_bytes(package[18..22].try_into().unwrap()) as usize;
    assert_true(untar(&package[30 + "info-a.tar.zst".len()..][..size]));
}

/// The layers of the image that Docker's manifest names, which must all be as its configuration says.
#[track_caller]
fn checked_layers(image: &Files) -> Vec<Files> {
    for (path, contents) in image.iter().filter(|(path, _)| path.starts_with("blobs/")) {
        assert!(path.ends_with(&sha256(contents)), "{path}");
    }
    let manifest = &json_in(image, "manifest.json")[0];
    let config_path = manifest["Config"].as_str().unwrap();
    assert!(config_path.contains(&sha256(&image[config_path])));
    let config = json_in(image, config_path);
    let mut layers = Vec::new();
    for (index, path) in manifest["Layers"].as_array().unwrap().iter().enumerate() {
        let layer = inflated(&image[path.as_str().unwrap()]);
        assert_eq!(config["rootfs"]["diff_ids"][index], format!("sha256:{}", sha256(&layer)));
        layers.push(untar(&layer));
    }
    layers
}

#[test]
fn an_image_loses_hidden_files_and_uncovers_none() {
    let old = code_object("gfx906", "k");
    let base = tar_of(&[
        File("cache", b"deleted later"),
        File("first", b"lives on under another name"),
        HardLink("second", "first"),
        Symlink("m/old.co", "elsewhere"),
    ]);
    let top = contents(&[
        File(".wh.cache", b""),
        File(".wh.first", b""),
        File("m/old.co", &old),
        File("m/new.co", &code_object("gfx942", "k")),
    ]);
    let untouched = tar(&[("etc/motd", b"hello")]);
    let layers = [&base[..], &top, &untouched];
    let new_form = OciLayout::of(&layers).tar();
    for image in [gzip(&new_form), new_form, legacy_docker_archive(&layers)] {
        let (after, _) = slim(&keep("gfx942"), &image);
        assert_eq!(
            listed(&images(&*after)),
            ["k/gfx942/a.co gfx942", "lib/fat gfx942", "m/new.co gfx942"]
        );
        let files = untar(&after);
        assert_eq!(files.len(), untar(&image).len());
        let layers = checked_layers(&files);
        assert_eq!(names(&layers[0]), ["first", "m/old.co", "second"]);
        assert_eq!(
            names(&layers[1]),
            [".wh.cache", ".wh.first", "k/gfx942/a.co", "lib/fat", "m/.wh.old.co", "m/new.co"]
        );
        assert!(files.values().any(|file| inflated(file) == untouched));
    }
}

#[test]
fn a_link_goes_with_a_file_that_had_replaced_a_folder() {
    let base = tar(&[("k/a/.wh..wh..opq", b"")]);
    let old = code_object("gfx906", "k");
    let new = code_object("gfx942", "k");
    let top = tar_of(&[File("k/a", &old), File("k/b", &new), Symlink("k/c", "a")]);
    let (after, _) = slim(&keep("gfx942"), &OciLayout::of(&[&base, &top]).tar());
    assert_eq!(names(&checked_layers(&untar(&after))[1]), ["k/.wh.a", "k/b"]);
}

#[test]
fn a_repeated_layer_keeps_what_its_higher_place_shows() {
    let layer = tar(&[("lib/fat", &fat())]);
    let layers = [&layer[..], &tar(&[("lib/.wh.fat", b"")]), &layer];
    for image in [OciLayout::of(&layers).tar(), legacy_docker_archive(&layers)] {
        assert_eq!(left(&keep("gfx942"), &image), "gfx942");
    }
}

#[test]
fn every_platform_is_slimmed_and_false_attestations_go() {
    let base = tar(&[("shared", &thin())]);
    let layout = several_platforms(&base, &tar(&[("own", &fat())]), &tar(&[]));
    let (after, _) = slim(&keep("gfx942"), &layout.tar());
    let shown =
        ["linux/amd64!own gfx942", "linux/amd64!shared gfx942", "linux/arm64!shared gfx942"];
    assert_eq!(listed(&images(&*after)), shown);

    let files = untar(&after);
    let index = json_in(&files, &blob_path(&json_in(&files, "index.json")["manifests"][0]));
    // amd64's attestation has gone, with its manifest and its statement.
    assert_eq!(index["manifests"].as_array().unwrap().len(), 4);
    assert_eq!(files.len(), layout.files.len() - 2);
}

#[test]
fn a_folder_is_slimmed_as_a_whole_or_not_at_all() {
    let root = tempfile::tempdir().unwrap();
    let image = root.path().join("images/app");
    let copy = root.path().join("copy");
    let mut layout = OciLayout::of(&[&contents(&[])]);
    let layer = image.join(format!("blobs/sha256/{}", sha256(&gzip(&contents(&[])))));
    layout.blob("artifact", fat());
    layout.write_to(&image);
    let run = |path, mode| gfxbin::edit::slim::slim(path, &mode, &keep("gfx942"));
    let blobs =
        |folder: &std::path::Path| fs::read_dir(folder.join("blobs/sha256")).unwrap().count();

    let report = run(root.path().join("images"), WriteMode::InPlace).unwrap();
    assert_eq!(report.files.iter().filter(|file| file.skipped.is_some()).count(), 2);
    assert!(run(layer, WriteMode::InPlace).unwrap_err().to_string().contains("only as a whole"));
    assert!(
        layout
            .files
            .iter()
            .all(|(path, contents)| fs::read(image.join(path)).unwrap() == *contents)
    );

    run(image.clone(), WriteMode::CopyTo(copy.clone())).unwrap();
    run(image.clone(), WriteMode::InPlace).unwrap();
    for folder in [image, copy] {
        let (found, errors) = outcome(&Walk::new(&folder));
        assert_eq!(listed(&found), ["k/gfx942/a.co gfx942", "lib/fat gfx942"]);
        assert_eq!((errors, blobs(&folder)), (vec![], 4));
    }
}

#[test]
fn skopeos_folder_is_an_image_too() {
    for has_index in [false, true] {
        let mut layout = OciLayout::default();
        let lower = tar(&[("lib/hidden", &fat()), ("lib/fat", &fat())]);
        let manifest = layout.image(&[&lower, &tar(&[("lib/.wh.hidden", b"")])]);
        let top = if has_index {
            layout.index(std::slice::from_ref(&manifest))
        } else {
            manifest.clone()
        };

        let root = tempfile::tempdir().unwrap();
        let folder = root.path();
        fs::write(folder.join("version"), "Directory Transport Version: 1.1\n").unwrap();
        fs::write(folder.join("signature-1"), "of the old manifest").unwrap();
        for (path, contents) in &layout.files {
            let name = match sha256(contents) {
                _ if *path == blob_path(&top) => "manifest.json".to_owned(),
                hash if *path == blob_path(&manifest) => hash + ".manifest.json",
                hash => hash,
            };
            fs::write(folder.join(name), contents).unwrap();
        }
        let found = || {
            let (found, errors) = outcome(&Walk::new(folder));
            assert_eq!(errors, []);
            listed(&found)
        };
        let run = |path| gfxbin::edit::slim::slim(path, &WriteMode::InPlace, &keep("gfx942"));
        assert_eq!(found(), ["lib/fat gfx906", "lib/fat gfx942"]);

        let refusal = run(folder.join(sha256(&gzip(&lower)))).unwrap_err();
        assert!(refusal.to_string().contains("only as a whole"), "{refusal}");
        run(folder.to_owned()).unwrap();
        assert_eq!(found(), ["lib/fat gfx942"]);
        assert_eq!(fs::read_dir(folder).unwrap().count(), layout.files.len() + 1);
        assert!(!folder.join("signature-1").exists());
    }
}

#[test]
fn a_layer_that_does_not_match_its_digest_gets_no_new_one() {
    let layer = tar(&[("lib/fat", &fat())]);
    let mut layout = OciLayout::of(&[&layer]);
    let path = format!("blobs/sha256/{}", sha256(&gzip(&layer)));
    let modification_time = 4;
    layout.files.insert(path, patched(gzip(&layer), modification_time, b"?"));
    refusal(&keep("gfx942"), &layout.tar(), "does not match its digest");
}
