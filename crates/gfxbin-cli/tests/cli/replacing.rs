//! No command replaces what it reads, or GPU code with another kind of file.

use gfxbin_testkit::{Bundle, code_object, hip_id, kpack};

use crate::harness::{Output, Sandbox};

const REPLACES_INPUT: &str = "would replace an input";

#[test]
fn asm_replaces_only_what_it_could_have_written() {
    let sandbox = Sandbox::new().with("k.s", ".long 0");
    let library = sandbox.read("libdemo.so");
    sandbox.run("asm k.s -t gfx906 -o libdemo.so").says(2, "a code object would replace GPU code");
    assert!(sandbox.read("libdemo.so") == library);

    sandbox.run("asm k.s -t gfx906 -o k.o").ok();
    sandbox.run("asm k.s -t MI300X --shared -o k.o").ok();
    assert_eq!(sandbox.run("ls --json k.o").ok().column("target"), ["gfx942"]);
    sandbox.run("asm k.s -t gfx11-generic -o k.o").ok();
}

#[test]
fn asm_spares_a_file_that_the_source_includes() {
    let sandbox = Sandbox::new().with("src/k.s", ".incbin \"code\"").with("src/code", "code");
    sandbox.run("asm src/k.s -t gfx906 -o src/code").says(2, REPLACES_INPUT);
    assert_eq!(sandbox.read("src/code"), b"code");
}

#[cfg(unix)]
#[test]
fn an_input_is_known_by_any_name() {
    let sandbox = Sandbox::new().with("k.s", ".long 0");
    std::fs::hard_link(sandbox.path("k.s"), sandbox.path("hard")).unwrap();
    std::os::unix::fs::symlink("k.s", sandbox.path("soft")).unwrap();
    for name in ["hard", "soft", "./k.s", "new/../k.s"] {
        sandbox.run(&format!("asm k.s -t gfx906 -o {name}")).says(2, REPLACES_INPUT);
    }
    let source = std::fs::File::open(sandbox.path("k.s")).unwrap();
    let redirected = sandbox.command("asm - -t gfx906 -o k.s").stdin(source).output().unwrap();
    assert_eq!(redirected.status.code(), Some(2));
    assert_eq!(sandbox.read("k.s"), b".long 0");
    sandbox.run("asm k.s -t gfx906 -o /dev/null").ok();
}

#[test]
fn slim_replaces_an_earlier_result_but_no_other_kind_of_gpu_code() {
    let sandbox = Sandbox::new().with("k.hsaco", code_object("gfx942", "k")).with("text", "text");
    sandbox.run("slim libdemo.so --keep gfx942 -o k.hsaco").says(2, "would replace GPU code");
    sandbox.run("slim text --keep gfx942 -o libdemo.so").says(2, "would replace GPU code");
    sandbox.run("slim libdemo.so --keep gfx942 -o new/../libdemo.so").says(2, REPLACES_INPUT);
    sandbox.run("slim libdemo.so --keep gfx942 -o small.so").ok();
    sandbox.run("slim libdemo.so --keep gfx1100 -o small.so").ok();
    assert_eq!(sandbox.run("ls --json small.so").ok().column("target"), ["gfx1100"]);
}

#[test]
fn slim_tells_another_library_from_an_earlier_result() {
    let bundle = |kernel| Bundle::hip(kernel, &["gfx942", "gfx1100"]).binary();
    let embedded = [b"data".to_vec(), code_object("gfx942", "k")].concat();
    let sandbox = Sandbox::new().with("a", bundle("a")).with("b", bundle("b"));
    let sandbox = sandbox.with("embedded", &embedded).with("text", "text");
    sandbox.run("slim --keep gfx942 -o a b").says(2, "no earlier result");
    sandbox.run("slim --keep gfx942 -o embedded text").says(2, "no earlier result");
    assert!(sandbox.read("a") == bundle("a") && sandbox.read("embedded") == embedded);

    // No glob gives these two names in this order.
    let sandbox = sandbox.with("scratch", bundle("a"));
    sandbox.run("slim b --keep gfx942 -o scratch").ok();

    // As in a loop over files, or after a build that changed the kernels.
    sandbox.run("slim a --keep gfx942 -o small").ok();
    sandbox.run("slim b --keep gfx942 -o small").ok();
    assert_eq!(sandbox.run("kernels --json small").ok().column("name"), ["b"]);
}

#[test]
fn one_kind_of_package_does_not_replace_another() {
    let archive = kpack(false, &[("lib.so", "gfx942", &code_object("gfx942", "k"))]);
    let sandbox = Sandbox::new().with("a.kpack", &archive).with("b.whl", b"PK\x03\x04");
    sandbox.run("slim b.whl --keep gfx942 -o a.kpack").says(2, "zip file would replace GPU code");
    assert!(sandbox.read("a.kpack") == archive);
}

#[test]
fn slim_keeps_a_gpu_and_its_revision_together() {
    let entries = ["gfx1250", "gfx1250-strict", "gfx1251"].into_iter();
    let bundle = entries.fold(Bundle::default(), |all, gpu| all.entry(&hip_id(gpu), "code"));
    let sandbox = Sandbox::new().with("all", bundle.binary());
    for gpu in ["gfx1250", "gfx1250-strict"] {
        sandbox.run(&format!("slim all --keep {gpu} -o small")).ok();
        let kept = sandbox.run("ls -l --json small").ok().column("target");
        assert_eq!(kept, ["gfx1250", "gfx1250-strict"]);
    }
}

#[test]
fn report_spares_the_json_beside_a_code_object() {
    let sandbox = Sandbox::new().with("k.hsaco", code_object("gfx942", "k")).with("k.json", "{}");
    sandbox.run("report k.hsaco -o k.json").says(2, REPLACES_INPUT);
    assert_eq!(sandbox.read("k.json"), b"{}");
}

#[test]
fn a_thin_archive_in_a_directory_guards_its_members() {
    let header = |name: &str, size: usize| format!("{name:<48}{size:<10}`\n");
    let names = "../notes/\n";
    let archive = format!("!<thin>\n{}{names}{}", header("//", names.len()), header("/0", 4));
    let sandbox = Sandbox::new().with("d/thin.a", archive).with("notes", "text");
    sandbox.run("report d -o notes").says(2, REPLACES_INPUT);
    assert_eq!(sandbox.read("notes"), b"text");
}

#[test]
fn extract_goes_round_other_gpu_code_and_replaces_its_own() {
    let bundle = Bundle::hip("k", &["gfx942"]).binary();
    let sandbox = Sandbox::new().with("out/libdemo.so.0.gfx942.hsaco", &bundle);
    for _ in 0..2 {
        sandbox.run("extract libdemo.so -t gfx942 -o out").ok();
        let names = ["libdemo.so.0.gfx942.hsaco", "libdemo.so.0.gfx942~2.hsaco"];
        assert_eq!(sandbox.names("out"), names);
        assert_eq!(sandbox.read("out/libdemo.so.0.gfx942.hsaco"), bundle);
    }
}

#[test]
fn roc_obj_extract_spares_the_file_of_a_later_uri() {
    let sandbox = Sandbox::new().with("a", "0123").with("a-offset0-size2.co", "input");
    let command = "roc-obj-extract file://a#offset=0&size=2 file://a-offset0-size2.co";
    sandbox.run(command).says(1, REPLACES_INPUT);
    assert_eq!(sandbox.read("a-offset0-size2.co"), b"input");
}

#[test]
fn pages_and_links_replace_no_gpu_code() {
    let object = code_object("gfx942", "k");
    let tool = format!("d/roc-obj-ls{}", std::env::consts::EXE_SUFFIX);
    let sandbox = Sandbox::new().with("d/gfxbin-ls.1", &object).with(&tool, &object);
    sandbox.run("man -o d").says(2, "would replace GPU code");
    sandbox.run("link-tools d --force").says(2, "would replace GPU code");
    assert!(sandbox.read("d/gfxbin-ls.1") == object && sandbox.read(&tool) == object);
    sandbox.run("man -o again").ok();
    sandbox.run("man -o again").ok();
}

#[cfg(target_pointer_width = "64")]
#[test]
fn work_is_done_when_no_thread_can_be_had() {
    let code = vec![7; 12 << 20];
    let sandbox = Sandbox::new().with("code", &code);
    let bundler = "bundler -type=bc -targets=hipv4-amdgcn-amd-amdhsa--gfx942";
    for arguments in ["-input=code -output=packed -compress", "-unbundle -input=packed -output=out"]
    {
        let mut command = sandbox.command(&format!("{bundler} {arguments}"));
        // No system has room for such a stack.
        Output::of(command.env("RUST_MIN_STACK", (1_u64 << 60).to_string()), b"").ok();
    }
    assert!(sandbox.read("out") == code);
}
