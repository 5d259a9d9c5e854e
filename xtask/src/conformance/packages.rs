//! Container images and packages: real tools make them, and read what `slim` makes of them.
//!
//! The oracle is always the unpacked form. Slimming a package must give what slimming its files does.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use gfxbin_testkit::{DEMO, code_object, sha256};
use serde_json::{Value, json};

use super::Check;
use crate::context::Context;
use crate::tools::{Run, command, ensure_same_text, remove_any};

pub(super) const CHECKS: &[Check] = &[
    Check::new("packages/images", images),
    Check::new("packages/debian", debian),
    Check::new("packages/conda", conda),
];

/// A directory in which tools run.
struct Desk<'a> {
    context: &'a Context,
    path: PathBuf,
}

impl<'a> Desk<'a> {
    /// With `files/`, which has a library, a store for two GPUs, and links to both.
    fn new(context: &'a Context) -> Result<Self> {
        let desk = Self { context, path: context.scratch()? };
        desk.write("files/opt/lib/libdemo.so.1", &fs::read(DEMO)?)?;
        for gpu in ["gfx906", "gfx942"] {
            desk.write(&format!("files/opt/kernels/{gpu}/k.co"), &code_object(gpu, "k"))?;
        }
        desk.run("ln -s libdemo.so.1 files/opt/lib/libdemo.so")?;
        desk.run("ln -s k.co files/opt/kernels/gfx906/link.co")?;
        desk.run("ln files/opt/lib/libdemo.so.1 files/opt/lib/libdemo.so.1.0")?;
        Ok(desk)
    }

    fn write(&self, path: &str, contents: &[u8]) -> Result<()> {
        let path = self.path.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(path, contents)?)
    }

    /// A command whose words are separated by spaces.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = match words.next() {
            Some("gfxbin") => self.context.gfxbin(words),
            program => command(program.unwrap_or_default(), words),
        };
        command.current_dir(&self.path);
        command
    }

    fn run(&self, line: &str) -> Result<String> {
        self.command(line).text()
    }

    fn remove(&self, names: &[&str]) {
        names.iter().for_each(|name| remove_any(&self.path.join(name)));
    }

    /// The path from `opt/`, the target and the size of each image, sorted.
    fn listing(&self, input: &str) -> Result<String> {
        let mut lines = Vec::new();
        for row in self.context.rows("ls", &self.path.join(input))? {
            let file = row["file"].as_str().and_then(|file| file.rsplit_once("opt/"));
            lines.push(format!(
                "{} {} {}",
                file.context("a stray file")?.1,
                row["target"],
                row["size"]
            ));
        }
        lines.sort();
        Ok(lines.join("\n"))
    }

    /// `after` must be what `slim` makes of the directory `before`.
    fn ensure_slimmed(&self, before: &str, after: &str, gpu: &str) -> Result<()> {
        self.run(&format!("gfxbin slim {before} --keep {gpu} -o expected"))?;
        let tree = |folder: &str| {
            let found =
                self.command(&format!("find {folder} -printf")).arg("%P %y %m %n %l\n").text()?;
            let mut lines: Vec<_> = found.lines().skip(1).collect();
            lines.sort_unstable();
            anyhow::Ok(lines.join("\n"))
        };
        ensure_same_text(after, &tree(after)?, &tree("expected")?)?;
        self.run(&format!("diff --recursive --no-dereference expected {after}"))?;
        self.remove(&["expected"]);
        Ok(())
    }
}

/// One way to store an image.
struct ImageForm {
    /// skopeo's name for it.
    transport: &'static str,
    flags: &'static str,
}

const IMAGE_FORMS: [ImageForm; 4] = [
    ImageForm { transport: "oci", flags: "--quiet" },
    ImageForm { transport: "oci", flags: "--dest-compress --dest-compress-format=zstd" },
    ImageForm { transport: "oci-archive", flags: "--quiet" },
    ImageForm { transport: "docker-archive", flags: "--quiet" },
];

fn images(context: &Context) -> Result<String> {
    let desk = Desk::new(context)?;
    desk.write("old/libdemo.so.1", &code_object("gfx803", "replaced"))?;
    desk.write("old/gone.co", &code_object("gfx803", "removed"))?;
    desk.run("umoci init --layout built")?;
    desk.run("umoci new --image built:app")?;
    for layer in [
        "old /opt/lib",
        "old /opt/cleared",
        "files /",
        "--whiteout /opt/lib/gone.co",
        "--opaque files/opt/kernels/gfx942 /opt/cleared",
    ] {
        desk.run(&format!("umoci insert --rootless --image built:app {layer}"))?;
    }
    desk.run("umoci unpack --rootless --image built:app before")?;
    // As Docker has it, with plain layers, so that skopeo compresses them anew for each form.
    desk.run("skopeo copy oci:built:app docker-archive:plain.tar:app")?;

    for ImageForm { transport, flags } in IMAGE_FORMS {
        desk.run(&format!("skopeo copy {flags} docker-archive:plain.tar {transport}:fat:app"))?;
        ensure_same_text(transport, &desk.listing("fat")?, &desk.listing("before/rootfs")?)?;
        desk.run("gfxbin slim fat --keep gfx942 -o thin")?;
        // skopeo checks each digest, and umoci each `diff_id`. umoci does not read zstd.
        let to_gzip = "--dest-compress --dest-compress-format=gzip";
        desk.run(&format!("skopeo copy {to_gzip} {transport}:thin oci:copied:app"))?;
        desk.run("umoci unpack --rootless --image copied:app after")?;
        desk.run("skopeo copy oci:copied:app docker-archive:copied.tar:app")?;
        desk.ensure_slimmed("before/rootfs", "after/rootfs", "gfx942")?;

        let layers = fs::read(desk.path.join("copied.tar"))?;
        ensure!(!layers.windows(8).any(|name| name == b"replaced"), "a hidden file is left");
        desk.remove(&["fat", "thin", "copied.tar", "copied", "after"]);
    }
    Ok(format!(
        "{} forms are read as umoci unpacks them, and pass both tools once slimmed",
        IMAGE_FORMS.len()
    ))
}

fn debian(context: &Context) -> Result<String> {
    let desk = Desk::new(context)?;
    let sums = desk
        .command("find opt -type f -exec md5sum {} +")
        .current_dir(desk.path.join("files"))
        .bytes()?;
    desk.write("files/DEBIAN/md5sums", &sums)?;
    let control = "Package: demo\nVersion: 1\nArchitecture: all\nMaintainer: a\nInstalled-Size: 99\nDescription: b\n";
    desk.write("files/DEBIAN/control", control.as_bytes())?;
    let methods = ["none", "gzip", "xz", "zstd"];
    for method in methods {
        desk.run(&format!("dpkg-deb --root-owner-group -Z{method} --build files fat.deb"))?;
        check_deb(&desk, Path::new("fat.deb"), "gfx942")?;
    }
    let real = if context.full { &["librocrand1", "librocsparse0"][..] } else { &["librocrand1"] };
    for name in real {
        check_deb(&desk, &context.corpus.package(name)?.archive()?, "gfx1030")?;
    }
    Ok(format!("{} compression methods, and {} from Debian", methods.len(), real.join(" and ")))
}

fn check_deb(desk: &Desk, package: &Path, gpu: &str) -> Result<()> {
    desk.command(&format!("gfxbin slim --keep {gpu} -o thin.deb")).arg(package).bytes()?;
    desk.command("dpkg-deb --extract").arg(package).arg("before").bytes()?;
    desk.run("dpkg-deb --extract thin.deb after")?;
    desk.ensure_slimmed("before", "after", gpu)?;

    desk.run("dpkg-deb --control thin.deb control")?;
    let sums = desk
        .command("md5sum --check ../control/md5sums")
        .current_dir(desk.path.join("after"))
        .text()?;
    ensure!(
        sums.lines().count() == desk.run("find after -type f")?.lines().count(),
        "md5sums lacks a file"
    );

    let stated = |package: &Path| -> Result<i64> {
        Ok(desk
            .command("dpkg-deb --field")
            .arg(package)
            .arg("Installed-Size")
            .text()?
            .trim()
            .parse()?)
    };
    let saved = stated(package)? - stated(Path::new("thin.deb"))?;
    let counted = installed_size(desk, "before")? - installed_size(desk, "after")?;
    ensure!(
        saved == counted && saved > 0,
        "Installed-Size fell by {saved} KiB, and the files by {counted}"
    );
    desk.remove(&["before", "after", "control", "thin.deb"]);
    Ok(())
}

/// By the rule in deb-substvars(5).
fn installed_size(desk: &Desk, folder: &str) -> Result<i64> {
    let files = desk.command(&format!("find {folder} -type f -printf")).arg("%i %s\n").text()?;
    let mut total = desk.run(&format!("find {folder} ! -type f"))?.lines().count() as u64;
    for file in BTreeSet::from_iter(files.lines()) {
        total += file.split(' ').nth(1).context("no size")?.parse::<u64>()?.div_ceil(1024);
    }
    Ok(total as i64)
}

fn conda(context: &Context) -> Result<String> {
    let desk = Desk::new(context)?;
    desk.remove(&["files/opt/lib/libdemo.so.1.0"]);
    let paths = conda_paths(&desk, "files")?;
    let index = json!({"name": "demo", "version": "1", "build": "0", "build_number": 0, "depends": [], "subdir": "linux-64"});
    desk.write("files/info/index.json", index.to_string().as_bytes())?;
    desk.write(
        "files/info/paths.json",
        json!({"paths": paths, "paths_version": 1}).to_string().as_bytes(),
    )?;

    for name in ["demo-1-0.conda", "demo-1-0.tar.bz2"] {
        desk.run(&format!("micromamba package compress files {}", desk.path.join(name).display()))?;
        desk.run(&format!("gfxbin slim {name} --keep gfx942 -o thin/"))?;
        let mut create =
            desk.command("micromamba create --yes --offline --always-copy --prefix ./env");
        create.arg("--root-prefix").arg(desk.path.join("root")).arg(format!("./thin/{name}"));
        create.env("CONDA_PKGS_DIRS", desk.path.join("root/pkgs")).bytes()?;
        desk.run(&format!("micromamba package extract thin/{name} extracted"))?;
        let stated: Value =
            serde_json::from_slice(&fs::read(desk.path.join("extracted/info/paths.json"))?)?;
        ensure!(
            stated["paths"] == conda_paths(&desk, "extracted")?,
            "{name}: paths.json is not true"
        );
        desk.ensure_slimmed("files/opt", "env/opt", "gfx942")?;
        desk.remove(&["root", "env", "extracted"]);
    }
    Ok("both formats have a true paths.json, and micromamba installs them".into())
}

/// What `paths.json` must say of the files in `folder`.
fn conda_paths(desk: &Desk, folder: &str) -> Result<Value> {
    let folder = desk.path.join(folder);
    let found = desk.command("find opt ! -type d").current_dir(&folder).text()?;
    let mut paths = Vec::new();
    for path in BTreeSet::from_iter(found.lines()) {
        let file = folder.join(path);
        let kind = if file.is_symlink() { "softlink" } else { "hardlink" };
        let contents = fs::read(file)?;
        let hash = sha256(&contents);
        let size = contents.len();
        paths
            .push(json!({"_path": path, "path_type": kind, "sha256": hash, "size_in_bytes": size}));
    }
    Ok(paths.into())
}
