//! `gfxbin bundler`: LLVM's grammar, and each case in which LLVM 22 is wrong.

use gfxbin_testkit::{
    Bundle, Compressed, FIXTURES, HOST, ar, code_object, hip_id, padded, patched,
};

use crate::harness::{Output, Sandbox};

const GFX906: &str = "hipv4-amdgcn-amd-amdhsa--gfx906";

fn bundle() -> Bundle {
    Bundle::default().entry(HOST, "host").entry(GFX906, "device")
}

fn sandbox() -> Sandbox {
    Sandbox::new().with("host", "host").with("device", "device").with("out", "precious")
}

/// The arguments that bundle `host` and `device` to `out`.
fn bundling(flags: &str) -> String {
    format!("bundler -targets={HOST},{GFX906} -input=host -input=device -output=out {flags}")
}

/// The arguments that take gfx906 from `in` to `out`.
fn unbundling(flags: &str) -> String {
    format!("bundler -unbundle -type=o -targets={GFX906} -input=in -output=out {flags}")
}

/// Asserts that a run fails with these words, and leaves no trace.
#[track_caller]
fn refuses(sandbox: &Sandbox, args: &str, words: &str) {
    let before = sandbox.names(".");
    sandbox.run(args).says(1, words);
    assert_eq!((sandbox.read("out"), sandbox.names(".")), (b"precious".to_vec(), before));
}

#[test]
fn every_spelling_of_the_flags_means_the_same() {
    // A backslash escapes a letter, but on Windows it is part of a path.
    let out = if cfg!(windows) { r".\out" } else { r"o\ut" };
    let words = format!("-type 'bc'\r\n\"-targets={HOST},{GFX906}\" @inner -output={out}");
    let wide = "\u{feff}".chars().chain(words.chars()).flat_map(|c| (c as u16).to_le_bytes());
    let sandbox = sandbox()
        .with("inner", "\u{feff}-input=host\n\n-input device")
        .with("flags", &words)
        .with("wide", wide.collect::<Vec<u8>>());
    for args in [
        bundling("-type=bc -### -compress=false -bundle-align=0x1"),
        format!(
            "bundler --type bc --targets {HOST} --targets={GFX906} --inputs host,device -outputs=out"
        ),
        "bundler @flags".to_owned(),
        "bundler @wide".to_owned(),
    ] {
        std::fs::remove_file(sandbox.path("out")).unwrap();
        sandbox.run(&args).ok();
        assert_eq!(sandbox.read("out"), bundle().aligned(1), "{args}");
    }
    sandbox.with("loop", "@loop").run("bundler @loop").says(1, "recursive expansion of: 'loop'");
}

#[test]
fn standard_streams_and_null_devices_are_files() {
    let sandbox = sandbox();
    for null in ["/dev/null", "NUL"] {
        let args =
            format!("bundler -type=o -targets={HOST},{GFX906} -input={null} -input=- -output=-");
        let bundle = Output::of(&mut sandbox.command(&args), b"code").ok().bytes;
        let args = format!(
            "bundler -unbundle -type=o -targets={HOST},{GFX906} -input=- -output={null} -output=-"
        );
        assert_eq!(Output::of(&mut sandbox.command(&args), &bundle).ok().stdout, "code");
    }
    assert!(!sandbox.names(".").contains(&"NUL".to_owned()));
}

#[test]
fn the_environment_sets_defaults() {
    let sandbox = sandbox();
    let run = |flags: &str, variables: &[(&str, &str)]| {
        let output =
            Output::of(sandbox.command(&bundling(flags)).envs(variables.iter().copied()), b"");
        (sandbox.read("out"), output.ok().stderr)
    };
    let compress = ("OFFLOAD_BUNDLER_COMPRESS", "1");
    let version = "COMPRESSED_BUNDLE_FORMAT_VERSION";
    let (bundle, _) = run("-type=bc -compress", &[]);
    assert!(
        bundle.starts_with(b"CCOB\x02\0\x01\0") && bundle[28] & 4 != 0,
        "version 2, with a checksum"
    );
    assert!(run("-type=bc", &[compress, (version, "3")]).0.starts_with(b"CCOB\x03"));
    assert!(run("-type=bc", &[compress, (version, "1")]).1.contains("Using default version 2"));
    assert!(
        run("-type=bc", &[compress, ("OFFLOAD_BUNDLER_IGNORE_ENV_VAR", "1")])
            .0
            .starts_with(b"__CLANG")
    );
    let verbose =
        [compress, ("OFFLOAD_BUNDLER_VERBOSE", "1"), ("OFFLOAD_BUNDLER_COMPRESSION_LEVEL", "9")];
    assert!(run("-type=bc", &verbose).1.contains("Compression level: 9\n"));
    assert!(run("-type=bc -compression-level=5", &verbose).1.contains("Compression level: 5\n"));
    sandbox.run("bundler -type=bc -list -verbose -input=out").says(0, "Hashes match: Yes");
}

#[test]
fn a_file_that_is_no_bundle_is_the_hosts() {
    let sandbox = sandbox();
    let args = format!(
        "bundler -unbundle -type=o -targets={GFX906},{HOST} -input=libdemo.so -output=out -output=host"
    );
    refuses(&sandbox, &args, &format!("Can't find bundles for {GFX906} and {HOST}"));
    sandbox.run(&format!("{args} -allow-missing-bundles")).ok();
    assert_eq!((sandbox.read("out"), sandbox.read("host")), (vec![], sandbox.read("libdemo.so")));
    assert_eq!(sandbox.run("bundler -list -type=o -input=libdemo.so").ok().stdout, "");
}

#[test]
fn processors_keep_their_names() {
    let sandbox = sandbox();
    let [gfx940, gfx941, unknown] = ["gfx940", "gfx941", "gfx9999"].map(hip_id);
    sandbox
        .run(&format!(
            "bundler -type=o -targets={gfx941},{unknown} -input=host -input=device -output=in"
        ))
        .ok();
    assert_eq!(
        sandbox.run("bundler -list -type=o -input=in").ok().stdout,
        format!("{gfx941}\n{unknown}\n")
    );
    refuses(&sandbox, &unbundling("").replace(GFX906, &gfx940), "Can't find bundles");
}

#[test]
fn code_objects_need_no_host() {
    let code = code_object("gfx906", "k");
    let sandbox = sandbox().with("code", &code);
    sandbox.run(&format!("bundler -type=o -targets={GFX906} -input=code -output=out")).ok();
    assert_eq!(sandbox.read("out"), Bundle::default().entry(GFX906, code).aligned(1));
}

#[test]
fn damage_is_an_error_even_if_entries_may_be_missing() {
    let plain = bundle().binary();
    let text = bundle().text("//");
    let large = Bundle::default().entry(GFX906, vec![7; 5 << 20]).binary();
    let wrong_hash = Compressed { hash: Some([0; 8]), ..Compressed::default() };
    let other_id = patched(bundle().aligned(1), 32 + 24 + HOST.len() + 24, b"x");
    for (input, words) in [
        (plain[..plain.len() - 1].to_vec(), "truncated"),
        (plain[..60].to_vec(), "truncated"),
        (text.as_bytes()[..text.rfind("\n//").unwrap()].to_vec(), "no end marker"),
        (wrong_hash.of(&plain), "hash mismatch"),
        (wrong_hash.of(&large), "hash mismatch"),
        (wrong_hash.of(&other_id), "hash mismatch"),
    ] {
        refuses(&sandbox().with("in", input), &unbundling("-allow-missing-bundles"), words);
    }
}

#[test]
fn a_large_compressed_bundle_is_written_while_it_is_checked() {
    let [host, device] =
        [3, 5].map(|step| (0..3_000_001u32).map(|n| (n / step) as u8).collect::<Vec<_>>());
    let plain = Bundle::default().entry(HOST, host.clone()).entry(GFX906, device.clone()).binary();
    for frame_checksum in [false, true] {
        let sandbox =
            sandbox().with("in", Compressed { frame_checksum, ..Compressed::default() }.of(&plain));
        sandbox.run(&unbundling(&format!("-targets={HOST} -output=host"))).ok();
        assert!(sandbox.read("out") == device && sandbox.read("host") == host);
    }
}

#[test]
fn concatenated_bundles_are_all_listed_and_none_is_picked_silently() {
    let other = Bundle::default().entry(HOST, "").entry(&hip_id("gfx942"), "only");
    let sandbox = sandbox().with(
        "in",
        padded(4096, &[&bundle().binary(), &other.compressed(), &bundle().compressed()]),
    );
    assert_eq!(sandbox.run("bundler -list -type=o -input=in").ok().stdout.lines().count(), 6);
    refuses(&sandbox, &unbundling(""), "gfxbin extract");
    sandbox.run(&unbundling("").replace("gfx906", "gfx942")).ok();
    assert_eq!(sandbox.read("out"), b"only");
}

#[test]
fn text_is_read_as_editors_save_it() {
    let text = bundle().text("#");
    for saved in [
        text.replace('\n', "\r\n"),
        text.trim().to_owned(),
        format!("\u{feff}{}", text.trim_start()),
        format!("# A remark.\n{text}"),
    ] {
        let sandbox = sandbox().with("in", &saved);
        sandbox.run(&unbundling("-type=s")).ok();
        assert_eq!(sandbox.read("out"), b"device", "{saved:?}");
    }
}

#[test]
fn text_with_markers_of_its_own_is_refused() {
    let sandbox = sandbox().with("device", bundle().text("//"));
    refuses(&sandbox, &bundling("-type=ii"), "line 2 of the text for hipv4-");
    sandbox.run(&bundling("-type=ll")).ok();
}

#[test]
fn a_failed_run_changes_no_output() {
    let sandbox = sandbox().with("in", bundle().binary());
    refuses(&sandbox, &unbundling(&format!("-targets={HOST} -output=no/such")), "No such file");
    refuses(&sandbox, &unbundling(&format!("-targets={HOST} -output=.")), "'.'");
    refuses(&sandbox, &unbundling(&format!("-targets={HOST} -output=./out")), "two outputs");
    refuses(
        &sandbox,
        &bundling("-type=o").replace("=device", "=missing"),
        "'missing': No such file",
    );
    let sandbox = sandbox.with("host", b"\x7fELF\x02\x01");
    refuses(&sandbox, &bundling("-type=o"), "host: offset 0x0: truncated");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_written_and_not_replaced() {
    let sandbox = sandbox().with("in", bundle().binary());
    let pipe = sandbox.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(|| std::fs::read(pipe).unwrap());
    sandbox.run(&unbundling("").replace("=out", "=pipe")).ok();
    assert!(!sandbox.path("pipe").is_file());
    assert_eq!(reader.join().unwrap(), b"device");
}

#[test]
fn an_archive_gives_an_archive_for_each_gpu() {
    let object = std::fs::read(format!("{FIXTURES}/rdc.o")).unwrap();
    let both = bundle().entry(&hip_id("gfx906:xnack+"), "exact").compressed();
    let sandbox =
        sandbox().with("in", ar(&[("a.o", &object), ("notes", b"text"), ("b.bc", &both)]));
    let args = unbundling("-type=a").replace("gfx906", "gfx906:xnack+");
    refuses(&sandbox, &format!("{args} -check-input-archive"), "conflicting TargetIDs");
    refuses(&sandbox, &args.replace("gfx906", "gfx942"), "no compatible code object");
    sandbox.run(&args).ok();
    let archive = String::from_utf8_lossy(&sandbox.read("out")).into_owned();
    let names =
        "a-hip-amdgcn-amd-amdhsa--gfx906a.bc/\nb-hipv4-amdgcn-amd-amdhsa--gfx906_xnack+b.bc/\n";
    assert!(archive.contains(names) && archive.ends_with("exact\n"));
}

#[test]
fn links_make_gfxbin_the_other_tools() {
    let name = format!("tools/clang-offload-bundler{}", std::env::consts::EXE_SUFFIX);
    let sandbox = sandbox().with(&name, "the real one");
    sandbox.run("link-tools tools").says(2, "--force");
    assert_eq!(sandbox.names("tools").len(), 1);
    sandbox.run("link-tools tools --force").ok();
    assert_eq!(sandbox.run("link-tools tools").ok().stdout.lines().count(), 4);
    let mut command = std::process::Command::new(sandbox.path(&name));
    Output::of(command.arg("-type=o"), b"").says(1, "clang-offload-bundler: error: no output file");
}

#[test]
fn an_output_may_not_lose_an_input() {
    let loses = "would replace an input";
    let sandbox =
        sandbox().with("in", bundle().binary()).with("lib.a", ar(&[("a.o/", &bundle().binary())]));
    let before = sandbox.read("in");
    let unbundle = format!("bundler -unbundle -type=o -input=in -targets={GFX906}");
    sandbox.run(&format!("{unbundle} -output=./in")).says(1, loses);
    sandbox.run(&format!("{unbundle},{HOST} -output=in -output=/dev/null")).says(1, loses);
    assert_eq!(sandbox.read("in"), before);

    let archive = format!("bundler -unbundle -type=a -targets={GFX906} -input=lib.a -output=lib.a");
    sandbox.run(&archive).says(1, loses);
    let missing = format!("-allow-missing-bundles -targets={GFX906} -input=host -output=host");
    sandbox.run(&format!("bundler -unbundle -type=o {missing}")).says(1, loses);
    let sandbox = sandbox.with("flags", format!("-type=bc -targets={GFX906} -input=device"));
    sandbox.run("bundler @flags -output=flags").says(1, loses);
}

#[test]
fn an_output_may_replace_an_input_that_it_holds() {
    let sandbox = sandbox();
    let both = format!("bundler -type=bc -targets={HOST},{GFX906}");
    sandbox.run(&format!("{both} -input=host -input=device -output=host")).ok();
    assert_eq!(sandbox.read("host"), bundle().binary());
    sandbox.run(&format!("{both} -unbundle -input=host -output=host -output=out")).ok();
    assert_eq!([sandbox.read("host"), sandbox.read("out")], [&b"host"[..], b"device"]);
}

#[test]
fn an_objects_entry_is_not_replaced_in_place() {
    let object = std::fs::read(format!("{FIXTURES}/rdc.o")).unwrap();
    let sandbox = sandbox().with("a.o", &object);
    let in_place = |target| {
        let ids = format!("{HOST},hip-amdgcn-amd-amdhsa--{target}");
        sandbox.run(&format!("bundler -type=o -targets={ids} -input=a.o -input=device -output=a.o"))
    };
    in_place("gfx906").says(1, "would replace an input");
    assert_eq!(sandbox.read("a.o"), object);
    in_place("gfx942").ok();
}

#[test]
fn an_output_may_not_replace_a_library() {
    let library = std::fs::read(gfxbin_testkit::DEMO).unwrap();
    let sandbox = sandbox().with("out", &library);
    sandbox.run(&bundling("-type=bc")).says(1, "would replace GPU code");
    assert_eq!(sandbox.read("out"), library);
}

#[test]
fn an_architecture_is_known_by_its_whole_name() {
    let args = |arch| {
        format!("bundler -type=bc -targets=hip-{arch}-amd-amdhsa--gfx942 -input=device -output=out")
    };
    for misspelt in ["amdgcnn", "x86_644", "nvptx6", "armada", "spirv64x"] {
        refuses(&sandbox(), &args(misspelt), "unknown target triple");
    }
    for known in ["amdgcn", "amdgpu9.42", "armv7a", "spirv64v1.5", "ppc64le"] {
        sandbox().run(&args(known)).ok();
    }
}
