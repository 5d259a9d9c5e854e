//! An answer fits a screen, says what it leaves out, and is whole for a program.

use gfxbin_testkit::{Bundle, CodeObject, code_object, hip_id, padded, zip};
use serde_json::json;

use crate::harness::{Output, Sandbox};

/// 60 instances of each of two templates. Those of `attention` have 30 parameters, and `spills`.
fn templates(gpu: &str, spills: u32) -> Vec<u8> {
    let argument = |index| json!({".offset": 4 * index, ".size": 4, ".value_kind": "by_value"});
    let arguments = Vec::from_iter((0..30).map(argument));
    let mut object = CodeObject::new(gpu);
    for index in 0..60 {
        let name =
            format!("_Z18attention_extendedILi256ELi256ELi128ELi{index}ELb0EEv{}f", "i".repeat(29));
        let keys = json!({".vgpr_spill_count": spills * index, ".args": arguments});
        object = object.kernel(&name, keys);
        object = object.kernel(&format!("_Z4fillILi{index}EEvv"), json!({".sgpr_spill_count": 2}));
    }
    object.build()
}

/// A library of many kernels, a later build of it, and a wheel of 120 loose files.
fn large_inputs() -> Sandbox {
    let mut files = Vec::new();
    for gpu in ["gfx942", "gfx950"] {
        files.extend((0..60).map(|n| (format!("hsa/{gpu}/moe/k{n}.co"), code_object(gpu, "k"))));
    }
    let members = Vec::from_iter(files.iter().map(|(name, code)| (&**name, &**code)));
    let new = Bundle::default().entry(&hip_id("gfx906"), templates("gfx906", 2));
    let gpus = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100"];
    let new =
        gpus.iter().fold(new, |bundle, gpu| bundle.entry(&hip_id(gpu), code_object(gpu, "k")));
    Sandbox::new()
        .with("old", templates("gfx906", 1))
        .with("new", new.binary())
        .with("a.whl", zip(false, &members))
}

#[test]
fn ls_adds_up_folders_even_in_a_pipe() {
    let sandbox = large_inputs();
    let table = "\
TARGET  FILES  IMAGES  PATH
gfx942     60      60  a.whl!hsa/gfx942/moe/
gfx950     60      60  a.whl!hsa/gfx950/moe/
";
    let output = sandbox.run("ls a.whl").says(0, "--all gives all 120 rows");
    let words = output.stdout.split_whitespace();
    let is_size =
        |word: &&str| ["SIZE", "KiB"].contains(word) || word.parse::<f64>().is_ok_and(|n| n > 60.0);
    assert!(words.filter(|word| !is_size(word)).eq(table.split_whitespace()), "{output:?}");
    assert_eq!(sandbox.run("ls --all a.whl!hsa/gfx942/moe/").ok().stdout.lines().count(), 61);
}

#[test]
fn a_pipe_gets_every_row_of_a_list() {
    let sandbox = large_inputs();
    for (args, lines) in [
        ("ls --json a.whl", 120),
        ("ls --csv a.whl", 121),
        ("ls -l a.whl", 241),
        ("extract a.whl -o code", 120),
        ("kernels old", 122),
        ("diff old new --top 4 --json", 65),
    ] {
        let output = Output::of(sandbox.command(args).env("LINES", "24"), b"").ok();
        assert_eq!(output.stdout.lines().count(), lines, "{args}");
    }
}

#[test]
fn top_bounds_all_of_a_comparison() {
    let sandbox = large_inputs();
    let output = sandbox.run("diff old new --top 4 --check").says(1, "").stdout;
    assert_eq!(output.lines().count(), 10, "{output}");
    for words in ["and 2 more, with 6 kernels.", "59→118", "; 59 regressions.", "55 rows, with 55"]
    {
        assert!(output.contains(words), "{words}: {output}");
    }
    assert!(sandbox.run("diff old new").ok().stdout.lines().count() <= 40);
    assert_eq!(sandbox.run("diff old new --all").ok().stdout.matches("~!").count(), 59);
}

#[test]
fn a_new_kernel_that_spills_most_comes_first() {
    let object = |name, count: u32| {
        CodeObject::new("gfx906").kernel(name, json!({".vgpr_spill_count": count})).build()
    };
    let sandbox = Sandbox::new()
        .with("old", object("k", 0))
        .with("new", [object("k", 1), object("fresh", 600)].concat());
    assert_eq!(sandbox.run("diff old new --json").column("name"), ["fresh", "k"]);
}

#[test]
fn narrow_names_differ_from_their_neighbours() {
    let sandbox = large_inputs();
    let output =
        Output::of(sandbox.command("kernels old -k attention").env("COLUMNS", "80"), b"").ok();
    for (index, line) in output.stdout.lines().skip(2).enumerate() {
        assert!(line.chars().count() <= 80 && line.contains("attention"), "{line}");
        assert!(line.split([',', '…']).any(|word| word == index.to_string()), "{line}");
    }
}

#[test]
fn scalar_spills_are_told_apart() {
    let output = large_inputs().run("kernels old --spills");
    let output = output.says(0, "60 of 119 kernels spill only scalar registers");
    assert_eq!(output.stdout.matches(" 0+2s ").count(), 60);
}

#[test]
fn show_leads_with_its_summary_and_types_the_arguments() {
    let sandbox = large_inputs();
    let shown = sandbox.run("show old -k Li7ELb0").ok().stdout;
    assert!(shown.lines().nth(2).unwrap().starts_with("  occupancy"), "{shown}");
    assert!(shown.contains(": 29 × int, float. --all lists each."), "{shown}");
    assert!(sandbox.run("show old -k Li7ELb0 --all").ok().stdout.contains("4  by_value  float\n"));
}

#[test]
fn a_verdict_is_a_plain_sentence() {
    let bundle = |gpu| Bundle::default().entry(&hip_id(gpu), code_object(gpu, "k")).binary();
    let sandbox =
        Sandbox::new().with("lib", padded(4096, &[&bundle("gfx1100"), &bundle("gfx942")]));
    for (gpu, sentence) in [
        ("gfx1100", "partly: 1 of 2 bundles would not load on gfx1100"),
        ("gfx906", "no: nothing would load on gfx906"),
    ] {
        let output = sandbox.run(&format!("runs-on {gpu} lib")).says(1, "");
        assert_eq!(output.stdout.lines().last(), Some(sentence));
    }
}

#[test]
fn a_name_that_matches_nothing_gets_a_short_hint() {
    let output = large_inputs().run("kernels new -k fil_").says(1, "7 images, for 7 GPUs;");
    output.says(1, "its kernels are fill, attention_extended and k");
    let sandbox = Sandbox::new().with("k.co", code_object("gfx906", "_ZN3lib6detail4scanEv"));
    sandbox.run("kernels k.co -k scam").says(1, "for gfx906; its kernels are scan");
}

#[test]
fn the_help_groups_the_commands_by_job() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").ok().stdout;
    assert!(help.contains("Check and compare builds:\n  verify "), "{help}");
    assert_eq!(sandbox.run("help").ok().stdout, help);
    assert_eq!(sandbox.run("").says(2, "").stderr, help);
    sandbox.run("man -o man").ok();
    for page in sandbox.names("man").iter().filter_map(|page| page.strip_prefix("gfxbin-")) {
        assert!(help.contains(&format!("\n  {} ", page.trim_end_matches(".1"))), "{page}");
    }
}

#[cfg(unix)]
mod terminal {
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::process::Stdio;
    use std::ptr::null_mut;

    use super::{CodeObject, Sandbox, json, large_inputs};

    /// What a terminal of 80 by 24 shows of the standard output of a command that succeeds.
    fn shown(sandbox: &Sandbox, args: &str) -> String {
        let (text, status) = on_terminal(sandbox, args);
        assert_eq!(status, Some(0), "{args}");
        text
    }

    #[allow(unsafe_code, reason = "the standard library opens no terminal")]
    fn on_terminal(sandbox: &Sandbox, args: &str) -> (String, Option<i32>) {
        let mut size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        let mut ends = [0; 2];
        let [screen, program] = &mut ends;
        // SAFETY: each pointer is to a live value of the right type, or is null where it may be.
        let status =
            unsafe { libc::openpty(screen, program, null_mut(), null_mut(), &raw mut size) };
        assert_eq!(status, 0);
        // SAFETY: both were just opened, and nothing else owns them.
        let ends = ends.map(|end| unsafe { File::from_raw_fd(end) });
        // Unlike these, their copies are not left open in the programs that other tests start.
        let [mut screen, program] = ends.map(|end| end.try_clone().unwrap());

        let mut command = sandbox.command(args);
        command.env("NO_COLOR", "1").stdout(program).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        drop(command);
        let mut text = Vec::new();
        // Linux ends the text with an error.
        let _ = screen.read_to_end(&mut text);
        (String::from_utf8(text).unwrap().replace('\r', ""), child.wait().unwrap().code())
    }

    fn height(text: &str) -> usize {
        text.lines().map(|line| line.chars().count().div_ceil(80).max(1)).sum()
    }

    #[test]
    fn a_listing_that_is_cut_keeps_its_status() {
        let sandbox = large_inputs();
        for args in ["metadata missing old", "descriptor old missing", "disasm a.whl missing"] {
            let (text, status) = on_terminal(&sandbox, args);
            assert!(text.contains("only the start") && status == Some(2), "{args}: {status:?}");
        }
    }

    #[test]
    fn many_kinds_of_argument_give_way_to_the_summary() {
        let argument = |at| json!({".offset": 8 * at, ".size": 8, ".value_kind": "by_value"});
        let keys = json!({".vgpr_spill_count": 9, ".args": Vec::from_iter((0..16).map(argument))});
        let types = (10..26).map(|n| format!("36a_structure_with_quite_a_long_name{n}"));
        let name = format!("_Z1k{}", String::from_iter(types));
        let object = CodeObject::new("gfx906").kernel(&name, keys).kernel("other", json!({}));
        let text = shown(&Sandbox::new().with("k.co", object.build()), "show k.co");
        assert!(height(&text) <= 22 && text.contains("long_name10,"), "{text}");
    }

    #[test]
    fn every_long_answer_fits_and_names_the_flag() {
        let sandbox = large_inputs();
        for args in [
            "ls a.whl",
            "ls -l a.whl",
            "extract a.whl -o code",
            "kernels old",
            "kernels old --spills",
            "kernels old --sort spills",
            "kernels a.whl",
            "show old",
            "descriptor old",
            "metadata old",
            "disasm a.whl",
            "disasm libdemo.so -t gfx942 --source",
            "explain libdemo.so",
            "explain libdemo.so -t gfx942 -k fir<144",
            "size a.whl --by file",
            "diff old new",
            "slim a.whl --keep gfx942 --dry-run",
        ] {
            let text = shown(&sandbox, args);
            assert!(height(&text) < 24 && text.contains("--all"), "{args}:\n{text}");
            assert!(shown(&sandbox, &format!("{args} --all")).lines().count() > 24, "{args}");
        }
    }

    #[test]
    fn faults_in_instructions_fit_with_a_long_path() {
        let faults = ".rept 30\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.endr\ns_endpgm";
        let sandbox = Sandbox::new().with("k.s", format!(".type f,@function\nf:\n{faults}"));
        let file = "long-".repeat(40);
        sandbox.run(&format!("asm k.s --target gfx906 --shared -o {file}")).ok();
        let (text, status) = on_terminal(&sandbox, &format!("verify --code {file}"));
        assert!(height(&text) < 24 && text.contains("--all") && status == Some(1), "{text}");
    }

    #[test]
    fn too_many_kernels_are_added_up_by_template() {
        let text = shown(&large_inputs(), "kernels old");
        let first = Vec::from_iter(text.lines().nth(1).unwrap().split_whitespace());
        assert_eq!(
            [first[0], first[1], first[first.len() - 1]],
            ["60", "59", "attention_extended"]
        );
        assert!(text.contains("120 kernels are added up by template"), "{text}");
    }

    #[test]
    fn a_short_listing_and_rows_for_programs_are_whole() {
        let sandbox = large_inputs();
        for args in [
            "disasm libdemo.so -t gfx942 -k fir<16>",
            "kernels old --json",
            "metadata a.whl --json",
        ] {
            assert_eq!(shown(&sandbox, args), sandbox.run(args).stdout, "{args}");
        }
    }
}
