use gfxbin_testkit::{Bundle, Elf, code_object};

use crate::harness::Sandbox;

#[test]
fn plain_bundles_print_as_llvm_prints_them() {
    let bundle =
        Bundle::hip("k", &[]).entry("hipv4-amdgcn-amd-amdhsa--gfx942", "code").aligned(256);
    let sandbox = Sandbox::new().with("a.so", Elf::host(&[(".hip_fatbin", &bundle)]).build());
    let entries = "\
host-x86_64-unknown-linux-gnu-\tfile://a.so#offset=512&size=0
hipv4-amdgcn-amd-amdhsa--gfx942\tfile://a.so#offset=512&size=4
";
    let summary = "\nFile: a.so\nFormat: elf64-x86-64\nArch: x86_64\nAddressSize: 64bit\nLoadName: <Not found>\n";
    assert_eq!(sandbox.run("readelf --offloading a.so").ok().stdout, entries);
    assert_eq!(sandbox.run("readobj --offloading a.so").ok().stdout, [entries, summary].concat());
}

#[test]
fn every_uri_leads_to_its_entry() {
    let bundle = Bundle::hip("k", &["gfx942"]);
    let section = [bundle.compressed(), bundle.binary()].concat();
    let sandbox = Sandbox::new().with("a%41.so", Elf::host(&[(".hip_fatbin", &section)]).build());
    let listing = sandbox.run("readelf --offloading a%41.so").ok().stdout;
    let uris: Vec<_> = listing.lines().filter_map(|line| line.split_once("gfx942\t")).collect();
    assert_eq!(uris.len(), 2);
    for (_, uri) in uris {
        assert_eq!(
            sandbox.run(&format!("extract {uri} -o -")).ok().bytes,
            code_object("gfx942", "k")
        );
    }
}

#[test]
fn errors_have_llvms_status() {
    let sandbox = Sandbox::new().with("text", "hello");
    sandbox.run("readobj --offloading text").says(1, "not recognized as a valid object file");
    sandbox.run("readobj --no-such-flag text").says(1, "--no-such-flag");
}
