//! A disk that fills, a folder that refuses, a signal halfway, and an input that does not hold still.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use anyhow::{Result, ensure};
use gfxbin_testkit::{Bundle, CodeObject, Elf, HOST, code_object, hip_id};

use super::{Folder, children, count_passes, ending};
use crate::context::Context;
use crate::tools::{Run, command};

const OLD: &[u8] = b"what was there before";

/// Commands that write `old`, or a file in `out`. The first four copy all of `in`.
const WRITERS: &[&str] = &[
    "extract in -o out",
    "slim in --drop gfx942 -o old",
    "slim in --drop gfx942 --in-place",
    "bundler -type=bc -targets=hipv4-amdgcn-amd-amdhsa--gfx1100 -input=in -output=old",
    "bundler -type=bc -unbundle -targets=hipv4-amdgcn-amd-amdhsa--gfx1100 -input=in -output=old",
    "report in -o old",
    "asm source --target gfx1100 -o old",
];

/// A folder with `old`, an empty `out`, and as `in` a bundle that ends in `padding` zeros.
fn prepare(context: &Context, padding: usize) -> Result<Folder> {
    let (folder, object) = (Folder::new(context)?, code_object("gfx1100", "k"));
    let size = object.len() + padding;
    let bundle = Bundle::hip("k", &["gfx942"]).entry(&hip_id("gfx1100"), object);
    let bundle = bundle.claim_size(size).binary();
    folder.write("in", &bundle)?;
    open_input(&folder)?.set_len((bundle.len() + padding) as u64)?;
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
    let (now, whole) = (fs::metadata(folder.join("in"))?, code_object("gfx942", "k"));
    ensure!((now.ino(), now.len()) == (input.ino(), input.len()), "{what}: the input changed");
    ensure!(fs::read(folder.join("old"))? == OLD, "{what}: the old output was replaced");
    let mut files = children(&folder.join("out"));
    files.retain(|path| path.extension().is_none_or(|end| end != "tmp"));
    let is_whole = |path| fs::read(path).is_ok_and(|data| data == whole);
    ensure!(files.iter().all(is_whole), "{what}: a partial file stays");
    Ok(())
}

pub fn failed_writes(context: &Context) -> Result<String> {
    let full = |args: &&str| {
        let folder = prepare(context, 9000)?;
        let input = fs::metadata(folder.join("in"))?;
        let (status, message) = folder.run("--fsize=4096", args)?;
        ensure!(status > 0 && message.contains("too large"), "`{args}`: {status}, {message}");
        ensure_nothing_lost(&folder, &input, args)
    };
    // Root may write anywhere, so it runs as nobody, a copy that nobody can reach.
    let reachable = tempfile::tempdir()?;
    fs::set_permissions(&reachable, Permissions::from_mode(0o755))?;
    let program = reachable.path().join("gfxbin");
    fs::copy(&context.binary, &program)?;
    let read_only = |args: &&str| {
        let folder = Folder { program: program.clone(), ..prepare(context, 0)? };
        let input = fs::metadata(folder.join("in"))?;
        let set_mode = |mode| {
            let set = |name| fs::set_permissions(folder.join(name), Permissions::from_mode(mode));
            set("out").and(set("."))
        };
        let mut command = folder.command("", args);
        if input.uid() == 0 {
            command.uid(65534).gid(65534);
        }
        let output = set_mode(0o555).and_then(|()| command.output());
        let (status, message) = set_mode(0o755).and(output).map(|output| ending(&output))?;
        let is_clear = message.to_lowercase().contains("permission denied");
        ensure!(matches!(status, 1 | 2) && is_clear, "`{args}`: {status}, {message}");
        ensure_nothing_lost(&folder, &input, args)
    };
    let library = Elf::host(&[(".hip_fatbin", &Bundle::hip("k", &["gfx1100"]).binary())]).build();
    let printers = super::COMMANDS.iter().filter(|args| !args.ends_with("out"));
    let full_output = |args: &&str| {
        let folder = Folder::new(context)?;
        match args.starts_with("bundler") {
            true => folder.write("in", Bundle::default().entry(HOST, []).binary())?,
            false if args.starts_with("read") => folder.write("in", code_object("gfx1100", "k"))?,
            false => folder.write("in", &library)?,
        }
        let output = folder.command("", args).stdout(File::create("/dev/full")?).output()?;
        let (status, message) = ending(&output);
        ensure!(
            matches!(status, 1 | 2) && message.contains("No space"),
            "`{args}`: {status}, {message}"
        );
        Ok(())
    };
    let writers = WRITERS.iter().map(full).chain(WRITERS.iter().map(read_only));
    let count = count_passes(writers.chain(printers.map(full_output)))?;
    Ok(format!("{count} runs that cannot write say so, and lose nothing"))
}

pub fn signals(context: &Context) -> Result<String> {
    let interrupt = |args: &str, signal: i32| {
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
        ensure!(signal == 9 || !folder.has_temporary_file(), "{what}: a temporary file stays");
        ensure_nothing_lost(&folder, &input, &what)?;
        Ok(fs::remove_dir_all(&folder.path)?)
    };
    let cases = WRITERS[..5].iter().flat_map(|args| [2, 9, 15].map(|n| interrupt(args, n)));
    Ok(format!("{} runs lose nothing to SIGINT, SIGKILL or SIGTERM", count_passes(cases)?))
}

/// Each command is held up by a full pipe while its input is cut short or written to.
pub fn changing_input(context: &Context) -> Result<String> {
    let kernel = |object: CodeObject, n| object.kernel(&format!("k{n}"), serde_json::json!({}));
    let object = (0..200).fold(CodeObject::new("gfx1100"), kernel).build();
    let one = Bundle::default().entry(&hip_id("gfx1100"), object.repeat(8)).aligned(4096);
    let many = gfxbin_testkit::padded(4096, &[&Bundle::hip("k", &["gfx1100"]).binary()[..]; 2000]);
    let unbundle =
        format!("bundler -type=bc -unbundle -targets={} -input=in -output=-", hip_id("gfx1100"));
    let disturb = |args: &str, data: &[u8], cuts: bool| {
        let folder = Folder::new(context)?;
        folder.write("in", data)?;
        let input = open_input(&folder)?;
        input.set_modified(std::time::UNIX_EPOCH)?;
        let mut command = folder.command("", args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        child.stdout.as_mut().expect("it is piped").read_exact(&mut [0])?;
        match cuts {
            true => input.set_len(100)?,
            false => input.write_all_at(b"changed", data.len() as u64 - 100)?,
        }
        let (status, message) = ending(&child.wait_with_output()?);
        let is_clear = message.contains("while it was being read");
        ensure!(
            matches!(status, 1 | 2) && is_clear,
            "`{args}`, cut: {cuts}: {status}, {message:.300}"
        );
        Ok(())
    };
    let readers = ["kernels --json in", "disasm in", "metadata in", "descriptor in"];
    let cases = readers.map(|args| (args, &many)).into_iter();
    let cases = cases.chain([("extract in -o -", &one), (&unbundle, &one)]);
    let outcomes =
        cases.flat_map(|(args, data)| [true, false].map(|cuts| disturb(args, data, cuts)));
    Ok(format!("{} runs notice that their input was cut or changed", count_passes(outcomes)?))
}
