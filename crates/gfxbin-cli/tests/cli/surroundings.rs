//! Odd names and odd neighbours, and text as editors save it.

use gfxbin_testkit::{Bundle, hip_id};

use crate::harness::Sandbox;

#[cfg(target_os = "linux")]
#[test]
fn odd_names_are_found_among_loops_and_pipes_and_their_uris_lead_back() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};

    let sandbox = Sandbox::new().with("d/text", "");
    let object = gfxbin_testkit::code_object("gfx906", "k");
    let names: [&[u8]; 6] = [b"a b", b"a#size=1", b"a%20b", b"a?b", b"a\xffb", b"a\nb"];
    for name in names {
        std::fs::write(sandbox.path("d").join(std::ffi::OsStr::from_bytes(name)), &object).unwrap();
    }
    for (target, link) in [(".", "d/here"), ("two", "d/one"), ("one", "d/two"), ("no", "d/gone")] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    let mkfifo = std::process::Command::new("mkfifo").arg(sandbox.path("d/pipe")).status();
    assert!(mkfifo.unwrap().success());

    let uris = sandbox.run("ls d --json").ok().column("uri");
    assert_eq!(uris.len(), names.len());
    for uri in uris {
        assert_eq!(sandbox.run(&format!("extract {uri} -o -")).ok().bytes, object);
    }
    sandbox.run("extract d -o out").ok();
    assert_eq!(sandbox.names("out").len(), names.len());
}

#[cfg(target_os = "linux")]
#[test]
fn an_output_that_names_a_descriptor_goes_where_the_shell_has_sent_that() {
    let sandbox = Sandbox::new().with("k.s", "s_endpgm").with("log", "earlier\n");
    let log = std::fs::File::options().append(true).open(sandbox.path("log")).unwrap();
    let mut asm = sandbox.command("asm k.s --target gfx906 -o /dev/stdout");
    assert!(asm.stdout(log).status().unwrap().success());
    assert!(sandbox.read("log").starts_with(b"earlier\n\x7fELF"));

    let mut slim = sandbox.command("slim libdemo.so --keep gfx942 -o /dev/stdout");
    let empty = std::fs::File::create(sandbox.path("small.so")).unwrap();
    assert!(slim.stdout(empty).status().unwrap().success());
    assert_eq!(sandbox.run("ls small.so --json").ok().column("target"), ["gfx942"]);
}

#[test]
fn a_text_bundle_with_bare_carriage_returns_is_refused_by_name() {
    let text = Bundle::default().entry(&hip_id("gfx906"), "int a;\n").text("//");
    let sandbox = Sandbox::new().with("in", text.replace('\n', "\r"));
    sandbox.run("bundler -type=i -list -input=in").says(1, "lines end in CR alone");
}

#[test]
fn a_baseline_that_became_an_array_is_not_taken_for_an_empty_build() {
    let sandbox = Sandbox::new().with("old", r#"[{"target": "gfx942", "name": "k"}]"#);
    assert!(sandbox.run("diff old libdemo.so").ok().stdout.contains("1 removed"));
}
