//! Whatever is printed as a file is a PATH.

use gfxbin_testkit::{OciLayout, TarEntry, ar, code_object, gzip, kpack, tar, tar_of, zip};

use crate::harness::{Output, Sandbox};

/// A wheel with a library, a damaged file, and archives of each kind inside it.
fn packages() -> Sandbox {
    let sandbox = Sandbox::new();
    let code = |name| code_object("gfx906", name);
    let archive = ar(&[("a.o", &code("in_ar")), ("b.o", &code("beside"))]);
    let solid = gzip(&tar(&[("./usr/lib.a", &archive), ("./usr/wow!.co", &code("odd"))]));
    let packed = kpack(true, &[("x.so#0", "gfx906", &code("x")), ("y.so#0", "gfx906", &code("y"))]);
    let library = sandbox.read("libdemo.so");
    let members: [(&str, &[u8]); 4] = [
        ("lib/libdemo.so", &library),
        ("libs/k.co", &code("k")),
        ("data.tgz", &solid),
        ("a.kpack", &packed),
    ];
    let image =
        OciLayout::of(&[&tar(&[("opt/one.co", &code("one")), ("opt/two.co", &code("two"))])]);
    image.write_to(&sandbox.path("image"));
    sandbox.with("a.whl", zip(true, &members)).with("image.tar", image.tar())
}

#[test]
fn each_printed_file_gives_its_own_rows_again() {
    let sandbox = packages();
    let rows = sandbox.run("kernels --json a.whl image.tar image").ok().rows();
    let files = Vec::from_iter(rows.chunk_by(|a, b| a["file"] == b["file"]));
    assert_eq!(files.len(), 11);
    for rows in files {
        let file = rows[0]["file"].as_str().unwrap();
        assert_eq!(sandbox.run(&format!("kernels --json {file}")).ok().rows(), rows, "{file}");
    }
}

#[test]
fn a_folder_or_an_archive_inside_gives_all_that_is_in_it() {
    let sandbox = packages();
    let names = |path| sandbox.run(&format!("kernels --json -t gfx906 {path}")).column("name");
    assert_eq!(names("a.whl!libs/"), ["k"]);
    assert_eq!(names("a.whl!lib"), [""; 0]);
    assert_eq!(names("a.whl!data.tgz!usr/lib.a"), ["in_ar", "beside"]);
    let piped =
        Output::of(&mut sandbox.command("kernels --json -- -!libs"), &sandbox.read("a.whl"));
    assert_eq!(piped.ok().column("file"), ["-!libs/k.co"]);
}

#[test]
fn a_real_file_of_that_name_wins() {
    let sandbox = packages().with("a.whl!libs/k.co", code_object("gfx942", "real"));
    assert_eq!(sandbox.run("kernels --json a.whl!libs/k.co").ok().column("name"), ["real"]);
}

#[test]
fn a_member_that_is_not_there_is_an_error() {
    let links = tar_of(&[TarEntry::Symlink("lib.so", "lib.so.1")]);
    let sandbox = packages().with("links.tar", links);
    sandbox.run("ls a.whl!lib/libdemo").says(2, "a.whl: it has no member `lib/libdemo`");
    sandbox.run("ls libdemo.so!x").says(2, "it has no member `x`");
    sandbox.run("ls b.whl!x").says(2, "b.whl!x: ");
    sandbox.run("ls links.tar!lib.so").says(2, "it is a link to lib.so.1");
}

#[test]
fn every_command_takes_a_member() {
    let sandbox = packages();
    let member = "a.whl!lib/libdemo.so";
    for command in [
        "ls",
        "runs-on gfx942",
        "extract -o code",
        "show",
        "explain -k saxpy",
        "disasm -k saxpy",
        "descriptor",
        "metadata",
        "verify",
        "size",
        "baseline",
        "report -o page.html",
        "diff --check libdemo.so",
        "slim --keep gfx942 -o small.so",
    ] {
        sandbox.run(&format!("{command} {member}")).ok();
    }
    assert_eq!(sandbox.names("code").len(), 3);
    assert_eq!(sandbox.run("ls --json small.so").column("target"), ["gfx942"]);

    sandbox.run("replace a.whl!libs/k.co image.tar!opt/one.co --force -o b.whl").ok();
    assert_eq!(sandbox.run("kernels --json b.whl!libs/k.co").column("name"), ["one"]);
}

#[test]
fn a_member_never_replaces_its_package() {
    let sandbox = packages();
    let wheel = sandbox.read("a.whl");
    sandbox.run("slim a.whl!lib/libdemo.so --keep gfx942 --in-place").says(2, "its whole package");
    sandbox.run("slim a.whl!lib/libdemo.so --keep gfx942 -o a.whl").says(2, "replace an input");
    sandbox.run("slim a.whl!lib --keep gfx942 -o out").says(2, "`lib` is not one file");
    for command in ["report", "baseline", "replace image.tar!opt/one.co --force"] {
        sandbox.run(&format!("{command} a.whl!libs/k.co -o a.whl")).says(2, "replace an input");
    }
    sandbox.run("extract a.whl!libs/k.co -o a.whl").says(2, "`-o` needs a directory");
    assert_eq!(sandbox.read("a.whl"), wheel);
}

#[test]
fn no_output_hides_a_member() {
    let sandbox = packages();
    let names = sandbox.names("");
    for command in ["slim --keep gfx942", "extract", "baseline"] {
        let output = sandbox.run(&format!("{command} libdemo.so -o a.whl!lib/libdemo.so"));
        output.says(2, "it names a member of a package");
    }
    assert_eq!(sandbox.names(""), names);
}
