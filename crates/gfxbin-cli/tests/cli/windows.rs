//! What only Windows has: its paths, its shell, its driver and its loader.

use std::fs;
use std::path::Path;
use std::process::Command;

use gfxbin_testkit::{FIXTURES, code_object, zip};
use libloading::os::windows::Library;
use object::read::pe::PeFile64;
use object::{Object, ObjectSection};

use crate::harness::{Output, Sandbox};

const GFXBIN: &str = env!("CARGO_BIN_EXE_gfxbin");

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(FIXTURES).join(name)).unwrap()
}

/// A program in the sandbox, with arguments that are separated by spaces.
fn own_program(sandbox: &Sandbox, program: &str, args: &str) -> Command {
    let mut command = Command::new(sandbox.path(program));
    command.args(args.split_whitespace()).current_dir(sandbox.path(""));
    command
}

#[test]
fn wildcards_are_expanded_in_paths_and_nowhere_else() {
    let code = code_object("gfx1100", "scale");
    let names = ["a.dll", "B.DLL", "gfx1100.co", "scale.co", "[x]/c.dll"];
    let sandbox = names.iter().fold(Sandbox::new(), |sandbox, name| sandbox.with(name, &code));
    let files = |args: &str| sandbox.run(&format!("{args} --json")).ok().column("file");

    assert_eq!(files("ls *.dll"), ["B.DLL", "a.dll"]);
    assert_eq!(files(r"ls [x]\?.dll"), ["[x]/c.dll"]);
    assert_eq!(files("ls a.dl? --target gfx11*"), ["a.dll"]);
    assert_eq!(files("ls gfx11* --target gfx11*"), ["gfx1100.co"]);
    assert_eq!(
        sandbox.run("ls *.lib a.* --json").says(2, "*.lib: no file matches").rows().len(),
        1
    );
    sandbox.run("diff *.co").ok();
    sandbox.run("slim lib*.so --keep gfx11* -n").ok();
    assert!(sandbox.run("readelf -h s*.co").ok().stdout.contains("gfx1100"));
}

#[test]
fn every_spelling_of_a_path_gives_one_name_and_a_uri_that_leads_back() {
    let code = code_object("gfx906", "k");
    let sandbox = Sandbox::new().with("d/é #1/k.co", &code);
    let plain = sandbox.path("d");
    let verbatim = plain.canonicalize().unwrap();
    for folder in [&plain, &verbatim] {
        let listed = Output::of(sandbox.command("ls --json").arg(folder), b"").ok();
        let file = listed.column("file").remove(0);
        assert!(file[1..].starts_with(":/") && file.ends_with("/d/é #1/k.co"), "{file}");
        let uri = listed.column("uri").remove(0);
        assert!(uri.starts_with(&format!("file:///{}", &file[..3])), "{uri}");
        for uri in [uri.clone(), uri.replace("file:///", "file://"), uri.replace("/d/", r"\d\")] {
            assert_eq!(sandbox.run(&format!("extract {uri} -o -")).ok().bytes, code);
        }
    }
    assert_eq!(sandbox.run(r"ls .\d\ --json").ok().column("file"), ["./d/é #1/k.co"]);
}

#[test]
fn a_member_is_named_with_either_separator() {
    let wheel = zip(true, &[("lib/k.co", &code_object("gfx906", "k"))]);
    let sandbox = Sandbox::new().with("d/a.whl", wheel);
    assert_eq!(
        sandbox.run(r"ls d\a.whl!lib\k.co --json").ok().column("file"),
        ["d/a.whl!lib/k.co"]
    );
}

#[test]
fn an_input_is_known_in_any_letter_case() {
    let sandbox = Sandbox::new();
    sandbox.run("slim libdemo.so --keep gfx942 -o LIBDEMO.SO").says(2, "would replace an input");
}

#[test]
fn nul_takes_an_output() {
    let sandbox = Sandbox::new().with("k.s", "s_nop 0");
    sandbox.run("asm k.s --target gfx942 -o NUL").ok();
    sandbox.run("slim libdemo.so --keep gfx942 -o NUL").says(2, "regular file");
    assert_eq!(sandbox.names(""), ["k.s", "libdemo.so"]);
}

#[test]
fn auto_asks_the_hip_runtime_of_each_release() {
    let sandbox = Sandbox::new().with("bin/gfxbin.exe", fs::read(GFXBIN).unwrap());
    let auto = |gpus: &str| {
        let mut command = own_program(&sandbox, "bin/gfxbin.exe", "runs-on auto libdemo.so --json");
        Output::of(command.env("MOCK_GPUS", gpus), b"")
    };
    // One in the working directory is a file like any other.
    fs::write(sandbox.path("amdhip64_7.dll"), fixture("hip_runtime.dll")).unwrap();
    auto("gfx1100 ").says(2, "there is no HIP runtime");

    for runtime in ["amdhip64.dll", "amdhip64_6.dll", "amdhip64_7.dll"] {
        fs::write(sandbox.path("bin").join(runtime), fixture("hip_runtime.dll")).unwrap();
        auto("").says(2, &format!("{runtime}: it lists none"));
        assert_eq!(auto("gfx1100 gfx1100 ").ok().column("gpu"), ["gfx1100"]);
    }
    let two = auto("gfx90a:sramecc+:xnack- gfx1036 ").says(1, "HIP_VISIBLE_DEVICES");
    assert_eq!(two.column("gpu"), ["gfx90a:sramecc+:xnack-", "gfx1036"]);
}

#[test]
fn the_editor_is_a_line_for_cmd() {
    let sandbox = Sandbox::new().with("this & that/keep", "");
    let edit = |editor: &str| {
        let mut command = sandbox.command("edit libdemo.so -k saxpy -t gfx942 --in-place");
        command.env("VISUAL", editor).env("TMP", sandbox.path("this & that"));
        Output::of(&mut command, b"")
    };
    edit("type >shown.s").ok();
    let text = String::from_utf8(sandbox.read("shown.s")).unwrap();
    fs::write(sandbox.path("my text.s"), text.replace("s_endpgm", "s_nop 7\r\ns_endpgm")).unwrap();
    edit(r#"type "my text.s" >"#).ok();
    assert!(sandbox.run("disasm libdemo.so -k saxpy -t gfx942").ok().stdout.contains("s_nop 7"));
    assert_eq!(sandbox.names("this & that"), ["keep"]);
    edit("exit 3 ").says(2, "exit code: 3");
}

#[test]
fn launch_ends_with_the_status_of_the_compiler() {
    Sandbox::new().run("launch cmd /c exit 7").says(7, "");
}

#[test]
fn link_tools_makes_programs_that_know_their_names() {
    let sandbox = Sandbox::new();
    sandbox.run("link-tools bin").ok();
    sandbox.run("link-tools bin").ok();
    let run = |tool: &str, args: &str| Output::of(&mut own_program(&sandbox, tool, args), b"").ok();
    assert!(run("bin/LLVM-MC.EXE", "--version").stdout.starts_with("LLVM version"));
    assert!(run("bin/roc-obj-ls", "lib*.so").stdout.contains("gfx942"));
}

#[allow(unsafe_code)]
fn load(path: &Path) -> Library {
    // SAFETY: the fixture has no entry point, so none of its code runs.
    unsafe { Library::new(path) }.unwrap()
}

/// The start of the bundle that the loaded `dll` would register with HIP, which is `len` bytes long.
#[allow(unsafe_code)]
fn registered_bundle(dll: &Path, len: usize) -> Vec<u8> {
    /// A wrapper has a magic and a version before its pointer.
    const POINTER_OFFSET: u64 = 8;

    let file = fs::read(dll).unwrap();
    let file = PeFile64::parse(&*file).unwrap();
    let wrapper =
        file.section_by_name(".hipFatB").unwrap().address() - file.relative_address_base();
    let base = load(dll).into_raw() as u64;
    // SAFETY: the library stays loaded. If its pointer is wrong, the test crashes, and so fails.
    unsafe {
        let bundle = *((base + wrapper + POINTER_OFFSET) as *const *const u8);
        std::slice::from_raw_parts(bundle, len).to_vec()
    }
}

/// All are loaded at once, so all but one are relocated.
#[test]
fn the_loader_takes_a_dll_that_has_shrunk_or_grown() {
    let sandbox = Sandbox::new().with("unit.dll", fixture("unit.dll"));
    sandbox.run("slim unit.dll --keep gfx906 -o slim.dll").ok();
    let mut code = sandbox.run("extract unit.dll -t gfx906 -o -").ok().bytes;
    for (old, new) in [("unit.dll", "grown.dll"), ("grown.dll", "again.dll")] {
        code.resize(code.len() + 100_000, 0xab);
        fs::write(sandbox.path("new.co"), &code).unwrap();
        sandbox.run(&format!("replace {old} new.co -o {new}")).ok();
    }
    assert!(sandbox.read("grown.dll").windows(7).any(|name| name == b".vacant"));

    for name in ["unit.dll", "slim.dll", "grown.dll", "again.dll"] {
        let file = sandbox.read(name);
        let file = PeFile64::parse(&*file).unwrap();
        let stored = file.section_by_name(".hip_fat").unwrap().data().unwrap();
        assert!(stored.starts_with(b"__CLANG_OFFLOAD_BUNDLE__"));
        assert!(registered_bundle(&sandbox.path(name), stored.len()) == stored, "{name}");
    }
}

#[test]
fn a_dll_that_is_loaded_is_left_as_it_is() {
    let sandbox = Sandbox::new().with("d/used.dll", fixture("unit.dll"));
    let _loaded = load(&sandbox.path("d/used.dll"));
    sandbox.run("slim d --keep gfx906 --in-place").says(2, "while a program has it loaded");
    assert_eq!(sandbox.names("d"), ["used.dll"]);
    assert_eq!(sandbox.read("d/used.dll"), fixture("unit.dll"));
}
