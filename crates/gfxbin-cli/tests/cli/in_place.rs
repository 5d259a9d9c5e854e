//! What `slim` keeps true around the files that it rewrites.

use std::fs;

use gfxbin_testkit::{Bundle, code_object, zip};

use crate::harness::Sandbox;

const RECORD: &str = "env/lib/python3.12/site-packages/demo-1.0.dist-info/RECORD";
/// The hash and size of the bundle that is left of [`installed`]'s, from Python's `hashlib`.
const SLIMMED: &str = "sha256=w_0-8qt-_low1hAP1Oiwk7Os-ytjbvZ--5RHtB8IybA,94";

fn bundle() -> Vec<u8> {
    let entry = |bundle: Bundle, gpu: &str| bundle.entry(&gfxbin_testkit::hip_id(gpu), gpu);
    ["gfx906", "gfx942"].into_iter().fold(Bundle::default(), entry).binary()
}

/// A `RECORD` as pip writes it, with these hashes for a library in the package and one outside it.
fn record(inner: &str, outer: &str) -> String {
    format!(
        "\u{feff}\"demo/lib/a,b.so\",{inner}\r\n\"demo/same.py\",sha256=x,0\r\n\r\n\
         ../../../bin/tool,{outer}\r\ndemo-1.0.dist-info/RECORD,,\r\n"
    )
}

fn installed() -> Sandbox {
    Sandbox::new()
        .with("env/lib/python3.12/site-packages/demo/lib/a,b.so", bundle())
        .with("env/bin/tool", bundle())
        .with(RECORD, record("old,1", "old,2"))
}

#[test]
fn an_installed_record_stays_true_whatever_part_is_slimmed() {
    for (path, inner, outer) in [
        ("env", SLIMMED, SLIMMED),
        ("env/lib/python3.12/site-packages", SLIMMED, "old,2"),
        ("env/lib/python3.12/site-packages/demo/lib", SLIMMED, "old,2"),
        ("env/lib/python3.12/site-packages/demo/lib/a,b.so", SLIMMED, "old,2"),
        ("env/bin/tool", "old,1", SLIMMED),
    ] {
        let sandbox = installed();
        sandbox.run(&format!("slim {path} --keep gfx942 --in-place")).ok();
        assert_eq!(
            String::from_utf8(sandbox.read(RECORD)).unwrap(),
            record(inner, outer),
            "{path}"
        );
    }
}

#[test]
fn a_copy_gets_a_true_record_and_the_original_keeps_its_own() {
    let sandbox = installed();
    sandbox.run("slim env --keep gfx942 -o copy/env").ok();
    sandbox.run("slim env/bin --keep gfx942 -o bin").ok();
    assert_eq!(sandbox.read(&format!("copy/{RECORD}")), record(SLIMMED, SLIMMED).as_bytes());
    assert_eq!(sandbox.read(RECORD), record("old,1", "old,2").as_bytes());
}

/// Windows replaces no file that is mapped, as a large input is, nor one that is read-only.
#[test]
fn a_large_or_read_only_file_is_replaced_and_nothing_stays_behind() {
    let wheel = zip(false, &[("lib.so", &bundle()), ("filler", &[7; 200_000])]);
    for is_read_only in [false, true] {
        let sandbox = Sandbox::new().with("d/in.whl", &wheel).with("d/out.whl", &wheel);
        for name in ["d/in.whl", "d/out.whl"].into_iter().filter(|_| is_read_only) {
            let mut permissions = sandbox.path(name).metadata().unwrap().permissions();
            permissions.set_readonly(true);
            fs::set_permissions(sandbox.path(name), permissions).unwrap();
        }
        sandbox.run("slim d/in.whl --keep gfx942 -o d/out.whl").ok();
        sandbox.run("slim d/in.whl --keep gfx942 --in-place").ok();
        assert_eq!(sandbox.run("ls d --json").ok().column("target"), ["gfx942", "gfx942"]);
        assert_eq!(sandbox.names("d"), ["in.whl", "out.whl"]);
        let permissions = sandbox.path("d/in.whl").metadata().unwrap().permissions();
        assert_eq!(permissions.readonly(), is_read_only);
    }
}

#[test]
fn a_large_file_has_its_code_replaced_in_place() {
    let old = code_object("gfx942", "k");
    let new = [&old[..], &[0; 100]].concat();
    let wheel = zip(false, &[("k.co", &old), ("filler", &[7; 200_000])]);
    let sandbox = Sandbox::new().with("d/a.whl", wheel).with("new.co", &new);
    sandbox.run("replace d/a.whl new.co --in-place").ok();
    assert_eq!(sandbox.run("extract d/a.whl -o -").ok().bytes, new);
    assert_eq!(sandbox.names("d"), ["a.whl"]);
}

#[test]
fn another_hard_link_keeps_its_bytes_and_its_row() {
    let sandbox = installed();
    let library = "env/lib/python3.12/site-packages/demo/lib/a,b.so";
    fs::remove_file(sandbox.path("env/bin/tool")).unwrap();
    fs::hard_link(sandbox.path(library), sandbox.path("env/bin/tool")).unwrap();
    sandbox.run(&format!("slim {library} --keep gfx942 --in-place")).says(0, "other hard links");
    assert_eq!(sandbox.read("env/bin/tool"), bundle());
    assert_eq!(sandbox.read(RECORD), record(SLIMMED, "old,2").as_bytes());
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_directory_is_named_and_not_followed() {
    let sandbox = Sandbox::new().with("store/a", bundle()).with("d/text", "");
    std::os::unix::fs::symlink("../store", sandbox.path("d/lib")).unwrap();
    let output = sandbox.run("slim d --keep gfx942 --in-place").says(0, "d/lib: a link out of");
    assert!(!output.stderr.contains("no GPU code"));
    assert_eq!(sandbox.read("store/a"), bundle());
}

#[cfg(unix)]
#[test]
fn a_read_only_file_keeps_its_mode_and_extended_attributes() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    let path = sandbox.path("libdemo.so");
    xattr::set(&path, "user.origin", b"vendor").expect("the temporary directory takes attributes");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o550)).unwrap();
    assert_eq!(sandbox.run("slim libdemo.so --keep gfx942 --in-place").ok().stderr, "");
    assert_eq!(xattr::get(&path, "user.origin").unwrap().unwrap(), b"vendor");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o7777, 0o550);
}

#[test]
fn a_directory_goes_to_a_deep_new_path_or_into_an_empty_one() {
    let sandbox = Sandbox::new().with("d/sub/a", bundle());
    sandbox.run("slim d --keep gfx1100 -o new/deep").says(1, "no code for gfx1100");
    sandbox.run("slim d --keep gfx942 -o new/../d/inner").says(2, "inside the input");
    assert_eq!(sandbox.names("."), ["d", "libdemo.so"]);
    sandbox.run("slim d --keep gfx942 -o new/deep").ok();

    fs::create_dir(sandbox.path("empty")).unwrap();
    let mut command = sandbox.command("slim ../d --keep gfx942 -o .");
    crate::harness::Output::of(command.current_dir(sandbox.path("empty")), b"").ok();
    assert_eq!(sandbox.names("empty"), ["sub"]);
    assert_eq!(sandbox.read("empty/sub/a"), sandbox.read("new/deep/sub/a"));
}

#[test]
fn a_library_that_loses_all_its_code_is_named() {
    let only = Bundle::hip("k", &["gfx906"]).binary();
    let wheel = zip(false, &[("both", &bundle()), ("only", &only)]);
    let sandbox = Sandbox::new().with("d/both", bundle()).with("d/only", only).with("w", wheel);
    for input in ["d", "w"] {
        for (index, choice) in ["--drop gfx906", "--keep gfx942"].iter().enumerate() {
            let flags = format!("{choice} --keep-files -o {input}{index} --json");
            let output = sandbox
                .run(&format!("slim {input} {flags}"))
                .says(0, "only: no GPU code is left; it had only gfx906");
            assert_eq!(output.column("emptied"), ["false", "true"]);
        }
    }
}

#[test]
fn the_code_that_an_override_loads_is_not_dropped_by_mistake() {
    let sandbox = Sandbox::new();
    let slim = |flags: &str| {
        let mut slim = sandbox.command(&format!("slim libdemo.so --in-place {flags}"));
        crate::harness::Output::of(slim.env("HSA_OVERRIDE_GFX_VERSION_1", "9.0.10"), b"")
    };
    slim("--keep gfx942").says(2, "gfx90a");
    slim("--keep gfx942,gfx90a:xnack-").ok();
    slim("--keep gfx942 --drop gfx90a").ok();
}
