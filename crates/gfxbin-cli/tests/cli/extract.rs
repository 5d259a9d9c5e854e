use gfxbin_testkit::{Bundle, Compressed, code_object, hip_id, zip};

use crate::harness::Sandbox;

#[test]
fn each_image_gets_a_file() {
    let sandbox =
        Sandbox::new().with("a.fb", Bundle::hip("k", &["gfx90a:xnack+", "gfx942"]).compressed());
    let output = sandbox.run("extract a.fb -o out/new").ok();
    assert_eq!(sandbox.names("out/new"), ["a.fb.0.gfx90a_xnack+.hsaco", "a.fb.0.gfx942.hsaco"]);
    assert_eq!(sandbox.read(output.stdout.lines().last().unwrap()), code_object("gfx942", "k"));
}

#[test]
fn names_neither_escape_nor_collide() {
    let bundle =
        Bundle::default().entry(&hip_id("../../x"), "1").entry(&hip_id("../../X"), "2").binary();
    let wheel = zip(false, &[("../..", &bundle), ("/etc/NUL", &bundle), ("a/nul", &bundle)]);
    let sandbox = Sandbox::new().with("w", wheel);
    sandbox.run("extract w -o a/b/out").ok();
    assert_eq!((sandbox.names("a"), sandbox.names("a/b")), (vec!["b".into()], vec!["out".into()]));
    let mut names: Vec<_> = sandbox.names("a/b/out").iter().map(|n| n.to_lowercase()).collect();
    names.sort();
    names.dedup();
    assert_eq!(names.len(), 6);
    assert!(names.iter().all(|name| name.starts_with('_')), "{names:?}");
}

#[test]
fn an_input_is_never_replaced() {
    let (first, second) = (code_object("gfx942", "first"), code_object("gfx942", "second"));
    let sandbox = Sandbox::new().with("d/k.hsaco", &first).with("d/k.gfx942.hsaco", &second);
    sandbox.run("extract d -o d").ok();
    assert_eq!(sandbox.read("d/k.gfx942.hsaco"), second);
    assert_eq!(sandbox.read("d/k.gfx942~2.hsaco"), first);
}

#[test]
fn a_damaged_bundle_leaves_no_file() {
    let wrong_hash = Compressed { hash: Some([0; 8]), ..Compressed::default() };
    let sandbox =
        Sandbox::new().with("bad", wrong_hash.of(&Bundle::hip("k", &["gfx906"]).binary()));
    sandbox.run("extract bad libdemo.so -t gfx906,gfx942 -o out").says(2, "hash mismatch");
    assert_eq!(sandbox.names("out"), ["libdemo.so.0.gfx942.hsaco"]);
    assert_eq!(sandbox.run("extract bad -o -").says(2, "hash mismatch").stdout, "");
}

#[test]
fn standard_output_takes_exactly_one_image() {
    let sandbox = Sandbox::new().with("a", Bundle::hip("k", &["gfx906", "gfx942"]).binary());
    assert_eq!(sandbox.run("extract a -t gfx906 -o -").ok().bytes, code_object("gfx906", "k"));
    assert_eq!(sandbox.run("extract a -o -").says(2, "several match").stdout, "");
    sandbox.run("extract a -t gfx803 -o -").says(1, "no code for gfx803");
}
