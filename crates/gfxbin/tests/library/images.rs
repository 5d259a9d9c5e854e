//! Container images, which are read as their merged file systems.

use gfxbin::{ErrorKind, Image, Input, Walk};
use gfxbin_testkit::TarEntry::{File, Folder, HardLink, Symlink};
use gfxbin_testkit::*;
use serde_json::json;

use crate::support::{images, outcome, payloads, walk};

/// `PATH TARGET` for each image, sorted.
pub fn listed(images: &[Image]) -> Vec<String> {
    let mut rows = Vec::new();
    for image in images {
        let path = Vec::from_iter(image.location().members()).join("!");
        rows.push(format!("{path} {}", image.target().unwrap()));
    }
    rows.sort();
    rows
}

/// Every way to save these layers must show the same.
#[track_caller]
fn merged(layers: &[&[TarEntry]]) -> Vec<String> {
    let layers = Vec::from_iter(layers.iter().map(|entries| tar_of(entries)));
    let layers = Vec::from_iter(layers.iter().map(Vec::as_slice));
    let new = OciLayout::of(&layers).tar();
    let old = legacy_docker_archive(&layers);
    let shown = listed(&images(&*new));
    for other in [gzip(&new), zstd_frame(&old), old] {
        assert_eq!(listed(&images(other)), shown);
    }
    shown
}

#[test]
fn higher_layers_replace_and_hide_what_lower_ones_have() {
    let old = &code_object("gfx906", "k");
    let new = &code_object("gfx942", "k");
    let base =
        [File("a", old), File("b", old), File("c/x", old), File("d/x/y", old), File("e/x", old)];
    let top = [
        File("./a", new),
        File(".wh.b", b""),
        File(".wh.c", b""),
        File("d/x/z", new),
        File("d/.wh..wh..opq", b""),
        File("e", b"no longer a folder"),
        File("f", new),
        File(".wh.f", b""),
    ];
    assert_eq!(merged(&[&base, &top]), ["a gfx942", "d/x/z gfx942", "f gfx942"]);
    assert_eq!(merged(&[&base[..1], &top[..1], &[], &base[..1]]), ["a gfx906"]);
}

#[test]
fn links_give_files_their_real_paths() {
    let old = &code_object("gfx906", "k");
    let new = &code_object("gfx942", "k");
    let base = [
        File("usr/lib/a", old),
        Symlink("lib", "/usr/../usr/lib"),
        Symlink("loop", "loop"),
        File("first", old),
        HardLink("second", "first"),
    ];
    let through_link = [File("lib/a", new), File("loop/b", new), File(".wh.first", b"")];
    assert_eq!(merged(&[&base, &through_link]), ["second gfx906", "usr/lib/a gfx942"]);
    let over_link = [Folder("lib"), File("lib/.wh..wh..opq", b""), File("lib/a", new)];
    assert_eq!(merged(&[&base, &over_link]), ["first gfx906", "lib/a gfx942", "usr/lib/a gfx906"]);
}

/// Two platforms with a common base, an attestation, and a platform that was not pulled.
pub fn several_platforms(base: &[u8], amd64: &[u8], arm64: &[u8]) -> OciLayout {
    let mut layout = OciLayout::default();
    let mut manifests = Vec::new();
    for (architecture, top) in [("amd64", amd64), ("arm64", arm64)] {
        let mut image = layout.image(&[base, top]);
        image["platform"] = json!({"os": "linux", "architecture": architecture});
        manifests.extend([layout.attestation(&image), image]);
    }
    manifests.push(OciLayout::default().image(&[]));
    let index = layout.index(&manifests);
    layout.with_top(&[index])
}

#[test]
fn each_platform_is_a_file_system_of_its_own() {
    let base = tar(&[("a", &code_object("gfx906", "k"))]);
    let layout = several_platforms(&base, &tar(&[]), &tar(&[("a", &code_object("gfx942", "k"))]));
    assert_eq!(listed(&images(layout.tar())), ["linux/amd64!a gfx906", "linux/arm64!a gfx942"]);
}

#[test]
fn uris_lead_back_into_a_folder_or_a_file() {
    let library = Bundle::hip("k", &["gfx906", "gfx942"]).compressed();
    let mut layout = OciLayout::of(&[&tar(&[("opt/a", &library)])]);
    layout.blob("left.over", gzip(&tar(&[("opt/stale", &library)])));
    let root = tempfile::tempdir().unwrap();
    layout.write_to(&root.path().join("app"));
    std::fs::write(root.path().join("app.tar.gz"), gzip(&layout.tar())).unwrap();

    let (found, errors) = outcome(&Walk::new(root.path()));
    assert_eq!((found.len(), errors), (4, vec![]));
    for image in found {
        let file = image.location().file();
        assert!(file.ends_with("app!opt/a") || file.ends_with("app.tar.gz!opt/a"), "{file}");
        let (again, _) = outcome(&Walk::new(Input::Uri(image.location().uri().unwrap())));
        assert_eq!(payloads(&again), payloads(&[image]));
    }
}

#[test]
fn a_sidecar_is_found_in_another_layer() {
    let base = tar(&[("k.hsaco", &code_object("gfx942", "k")), ("k.json", b"old")]);
    let found = images(OciLayout::of(&[&base, &tar(&[("k.json", b"new")])]).tar());
    assert_eq!(*found[0].sidecar().unwrap(), *b"new");
}

#[test]
fn damage_is_named_and_hides_no_layer() {
    let layer = tar(&[("a", &code_object("gfx906", "k"))]);
    let layer_path = format!("blobs/sha256/{}", sha256(&gzip(&layer)));
    let error_after = |path: &str, contents: Option<Vec<u8>>| {
        let mut layout = OciLayout::of(&[&layer, &tar(&[("b", &code_object("gfx942", "k"))])]);
        layout.files.remove(path);
        layout.files.extend(contents.map(|contents| (path.to_owned(), contents)));
        let (found, mut errors) = outcome(&walk(layout.tar()));
        assert_eq!((found.len(), errors.len()), (0, 1), "{errors:?}");
        errors.remove(0)
    };
    assert!(error_after(&layer_path, None).cause().contains(&layer_path));
    assert_eq!(
        error_after(&layer_path, Some(gzip(&layer)[..20].into())).kind(),
        ErrorKind::Truncated
    );
    let garbled = error_after(&layer_path, Some(patched(gzip(&layer), 40, b"??")));
    assert_eq!(garbled.location().unwrap().file(), format!("input!{layer_path}"));
    assert!(
        error_after("index.json", Some(b"{".into())).to_string().starts_with("input!index.json: ")
    );
    assert!(error_after("index.json", None).cause().contains("no index.json"));
    let outside = json!({"manifests": [{"digest": "sha256:../../x"}]}).to_string();
    assert!(error_after("index.json", Some(outside.into())).cause().contains("for its digest"));
    let too_many = json!([{"Config": "", "Layers": vec![&layer_path; 2000]}]).to_string();
    assert_eq!(error_after("manifest.json", Some(too_many.into())).kind(), ErrorKind::Limit);
}

#[test]
fn another_programs_manifest_makes_no_image() {
    let archive =
        tar(&[("manifest.json", br#"{"name": "x"}"#), ("a", &code_object("gfx906", "k"))]);
    assert_eq!(listed(&images(archive)), ["a gfx906"]);
}
