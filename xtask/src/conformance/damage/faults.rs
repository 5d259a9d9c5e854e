//! A disk that fills, a folder that refuses, a signal halfway, and an input that does not hold still.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use gfxbin_testkit::{
    Bundle, CodeObject, Elf, HOST, OciLayout, code_object, hip_id, padded, rocfft_cache, tar,
};

use super::{COMMANDS, Ending, Folder, children, count_passes, is_temporary};
use crate::context::Context;
use crate::tools::{Run, command};

const OLD: &[u8] = b"what was there before";

/// Room for a tar file's headers and its end, and for the start of a bundle.
const TAR_SLACK: u64 = 64 << 10;

const SIGINT: i32 = 2;
const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;

/// The user and the group `nobody`.
const NOBODY: u32 = 65534;

/// Commands that copy the padding of `in` to `old`, to `in` itself, or to a file in `out`.
const COPYING_WRITERS: &[&str] = &[
    "extract in -o out",
    "slim in --drop gfx942 -o old",
    "slim in --drop gfx942 --in-place",
    "slim in.tar --drop gfx942 -o old",
    "replace in new -o old",
    "replace in new --in-place",
    "bundler -type=bc -targets=hipv4-amdgcn-amd-amdhsa--gfx1100 -input=in -output=old",
    "bundler -type=bc -unbundle -targets=hipv4-amdgcn-amd-amdhsa--gfx1100 -input=in -output=old",
];

/// These write too little to be interrupted.
const BRIEF_WRITERS: &[&str] = &[
    "report in -o old",
    "baseline in -o old",
    "asm source --target gfx1100 -o old",
    "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1100 -filetype=obj source -o old",
    "launch clang -x assembler --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -c source -o old",
    "slim cache.kdb --drop gfx942 -o old",
    "slim image.tar --drop gfx942 -o old",
];

/// A folder with `old`, an empty `out`, and as `in` a bundle that ends in `padding` zeros.
/// `in.tar` holds that bundle, and the other inputs are small.
fn prepare(context: &Context, padding: usize) -> Result<Folder> {
    let folder = Folder::new(context)?;
    let object = code_object("gfx1100", "k");
    let size = object.len() + padding;
    let bundle = Bundle::hip("k", &["gfx942"]).entry(&hip_id("gfx1100"), object);
    let bundle = bundle.claim_size(size).binary();
    folder.write("in", &bundle)?;
    open_input(&folder)?.set_len((bundle.len() + padding) as u64)?;
    // The rest of the archive is zeros, which need not be written.
    let start_of_tar = "tar --create in | head --bytes 64K > in.tar";
    command("sh", ["-c", start_of_tar]).current_dir(&folder.path).bytes()?;
    File::options().write(true).open(folder.join("in.tar"))?.set_len(padding as u64 + TAR_SLACK)?;

    let [kept, dropped] = ["gfx1100", "gfx942"].map(|gpu| code_object(gpu, "k"));
    let layer = tar(&[("a", &Bundle::hip("k", &["gfx942", "gfx1100"]).binary())]);
    folder.write("image.tar", OciLayout::of(&[&layer]).tar())?;
    folder
        .write("cache.kdb", rocfft_cache(&[("k", "gfx1100", &kept), ("k", "gfx942", &dropped)]))?;
    folder.write("new", [dropped, vec![0; 100]].concat())?;
    folder.write("source", ".zero 9000")?;
    folder.write("old", OLD)?;
    fs::create_dir(folder.join("out"))?;
    Ok(folder)
}

fn open_input(folder: &Folder) -> Result<File> {
    Ok(File::options().write(true).open(folder.join("in"))?)
}

/// `old` and `in` are as they were, and `out` has no file but a whole code object.
fn ensure_nothing_lost(folder: &Folder, input: &fs::Metadata, what: &str) -> Result<()> {
    let now = fs::metadata(folder.join("in"))?;
    ensure!(now.ino() == input.ino() && now.len() == input.len(), "{what}: the input changed");
    ensure!(fs::read(folder.join("old"))? == OLD, "{what}: the old output was replaced");

    let whole = code_object("gfx942", "k");
    for path in children(&folder.join("out")) {
        let is_harmless = is_temporary(&path) || fs::read(&path).is_ok_and(|data| data == whole);
        ensure!(is_harmless, "{what}: a partial file stays");
    }
    Ok(())
}

pub fn failed_writes(context: &Context) -> Result<String> {
    // Root may write anywhere, so it runs as `nobody`, a copy that this user can reach.
    let reachable = tempfile::tempdir()?;
    fs::set_permissions(&reachable, Permissions::from_mode(0o755))?;
    let program = reachable.path().join("gfxbin");
    fs::copy(&context.binary, &program)?;

    let mut outcomes = Vec::new();
    for args in COPYING_WRITERS.iter().chain(BRIEF_WRITERS) {
        outcomes.push(write_past_size_limit(context, args));
        outcomes.push(write_to_read_only_folder(context, &program, args));
    }
    for args in COMMANDS.iter().filter(|args| !args.ends_with("out")) {
        outcomes.push(print_to_full_device(context, args));
    }
    Ok(format!("{} runs that cannot write say so, and lose nothing", count_passes(outcomes)?))
}

fn write_past_size_limit(context: &Context, args: &str) -> Result<()> {
    let folder = prepare(context, 9000)?;
    let input = fs::metadata(folder.join("in"))?;
    let ending = folder.run("--fsize=256", args)?;
    ensure!(ending.is_failure() && ending.message.contains("too large"), "`{args}`: {ending}");
    ensure_nothing_lost(&folder, &input, args)
}

fn write_to_read_only_folder(context: &Context, program: &Path, args: &str) -> Result<()> {
    let folder = Folder { program: program.to_owned(), ..prepare(context, 0)? };
    let input = fs::metadata(folder.join("in"))?;
    let mut command = folder.command("", args);
    let is_root = input.uid() == 0;
    if is_root {
        command.uid(NOBODY).gid(NOBODY);
    }

    set_directory_modes(&folder, 0o555)?;
    let output = command.output();
    set_directory_modes(&folder, 0o755)?;

    let ending = Ending::from(output?);
    let is_clear = ending.message.to_lowercase().contains("permission denied");
    ensure!(ending.is_failure() && is_clear, "`{args}`: {ending}");
    ensure_nothing_lost(&folder, &input, args)
}

fn set_directory_modes(folder: &Folder, mode: u32) -> Result<()> {
    for name in ["out", "."] {
        fs::set_permissions(folder.join(name), Permissions::from_mode(mode))?;
    }
    Ok(())
}

fn print_to_full_device(context: &Context, args: &str) -> Result<()> {
    // Each command gets an input of which it has something to say.
    let input = if args.starts_with("bundler") {
        Bundle::default().entry(HOST, []).binary()
    } else if args.starts_with("read") {
        code_object("gfx1100", "k")
    } else {
        Elf::host(&[(".hip_fatbin", &Bundle::hip("k", &["gfx1100"]).binary())]).build()
    };
    let folder = Folder::new(context)?;
    folder.write("in", input)?;
    let ending =
        Ending::from(folder.command("", args).stdout(File::create("/dev/full")?).output()?);
    ensure!(ending.is_failure() && ending.message.contains("No space"), "`{args}`: {ending}");
    Ok(())
}

pub fn signals(context: &Context) -> Result<String> {
    let mut outcomes = Vec::new();
    for args in COPYING_WRITERS {
        for signal in [SIGINT, SIGKILL, SIGTERM] {
            outcomes.push(interrupt(context, args, signal));
        }
    }
    Ok(format!("{} runs lose nothing to SIGINT, SIGKILL or SIGTERM", count_passes(outcomes)?))
}

/// Sends `signal` as soon as the command has started to write.
fn interrupt(context: &Context, args: &str, signal: i32) -> Result<()> {
    let folder = prepare(context, 2 << 30)?;
    let input = fs::metadata(folder.join("in"))?;
    // If this run is a background job, SIGINT is ignored, and gfxbin would leave it so.
    let mut gfxbin = command("env", ["--default-signal=INT"]);
    gfxbin.arg(&context.binary).args(args.split(' ')).current_dir(&folder.path);
    let mut child = gfxbin.stdout(Stdio::null()).spawn()?;
    while !folder.has_temporary_file() {
        ensure!(child.try_wait()?.is_none(), "`{args}` ended before it was seen to write");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    command("sh", ["-c", &format!("kill -{signal} {}", child.id())]).bytes()?;

    let what = format!("`{args}`, signal {signal}");
    ensure!(child.wait()?.signal() == Some(signal), "{what}: that did not end it");
    ensure!(signal == SIGKILL || !folder.has_temporary_file(), "{what}: a temporary file stays");
    ensure_nothing_lost(&folder, &input, &what)?;
    Ok(fs::remove_dir_all(&folder.path)?)
}

#[derive(Clone, Copy, Debug)]
enum Disturbance {
    Cut,
    Overwritten,
}

/// Each command is held up by a full pipe while its input is cut short or written to.
pub fn changing_input(context: &Context) -> Result<String> {
    let mut object = CodeObject::new("gfx1100");
    for number in 0..200 {
        object = object.kernel(&format!("k{number}"), serde_json::json!({}));
    }
    let id = hip_id("gfx1100");
    let one_large_bundle = Bundle::default().entry(&id, object.build().repeat(8)).aligned(4096);
    let many_bundles = padded(4096, &[&Bundle::hip("k", &["gfx1100"]).binary()[..]; 2000]);
    let unbundle = format!("bundler -type=bc -unbundle -targets={id} -input=in -output=-");

    let mut outcomes = Vec::new();
    for disturbance in [Disturbance::Cut, Disturbance::Overwritten] {
        for args in ["kernels --json in", "disasm in", "metadata in", "descriptor in"] {
            outcomes.push(disturb(context, args, &many_bundles, disturbance));
        }
        for args in ["extract in -o -", &unbundle] {
            outcomes.push(disturb(context, args, &one_large_bundle, disturbance));
        }
    }
    Ok(format!("{} runs notice that their input was cut or changed", count_passes(outcomes)?))
}

fn disturb(context: &Context, args: &str, data: &[u8], disturbance: Disturbance) -> Result<()> {
    let folder = Folder::new(context)?;
    folder.write("in", data)?;
    let input = open_input(&folder)?;
    // So that a write changes the time, however coarse the file system's clock is.
    input.set_modified(std::time::UNIX_EPOCH)?;

    let mut child =
        folder.command("", args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // The first byte of output shows that the input is open.
    child.stdout.as_mut().expect("it is piped").read_exact(&mut [0])?;
    match disturbance {
        Disturbance::Cut => input.set_len(100)?,
        Disturbance::Overwritten => input.write_all_at(b"changed", data.len() as u64 - 100)?,
    }

    let ending = Ending::from(child.wait_with_output()?);
    let is_clear = ending.message.contains("while it was being read");
    ensure!(ending.is_failure() && is_clear, "`{args}`, {disturbance:?}: {ending}");
    Ok(())
}
