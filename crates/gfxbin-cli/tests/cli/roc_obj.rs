//! `gfxbin roc-obj-ls` and `gfxbin roc-obj-extract`

use gfxbin_testkit::{Bundle, Elf, HOST, hip_id, padded};

use crate::harness::{Output, Sandbox};

#[test]
fn what_is_listed_can_be_extracted_even_if_it_is_compressed() {
    let bundle = |code| Bundle::default().entry(HOST, "").entry(&hip_id("gfx906"), code);
    let section = padded(
        4096,
        &[&bundle("one").compressed(), &bundle("two").binary(), &bundle("six").compressed()],
    );
    let sandbox =
        Sandbox::new().with("my lib#1.so", Elf::host(&[(".hip_fatbin", &section)]).build());
    let listing = Output::of(sandbox.command("roc-obj-ls").arg("my lib#1.so"), b"").ok().stdout;
    let column = |n| listing.lines().map(move |line| line.split_whitespace().nth(n).unwrap());
    assert_eq!(column(0).collect::<String>(), "112233");
    let uris = column(2).collect::<Vec<_>>().join("\r\n");

    let extract = |args| Output::of(&mut sandbox.command(args), uris.as_bytes()).ok();
    assert_eq!(extract("roc-obj-extract -v -o -").stdout, "onetwosix");
    std::fs::create_dir(sandbox.path("out")).unwrap();
    extract("roc-obj-extract -o out");
    let names = sandbox.names("out");
    assert_eq!(names.len(), 3);
    assert!(
        names.iter().all(|name| name.starts_with("my lib#1.so-") && name.ends_with("-size3.co"))
    );
}

#[test]
fn the_status_is_the_number_of_errors() {
    let sandbox = Sandbox::new().with("a", "0123456789");
    let uris = "file://missing ftp://a file://a#offset=8&size=3 file://a?offset=0x4";
    sandbox.run(&format!("roc-obj-extract {uris}")).says(3, "exceeds file size(10)");
    assert_eq!(sandbox.read("a-offset4-size6.co"), b"456789");
    sandbox.run("roc-obj-ls a").says(1, "Error: No kernel section found");
}
