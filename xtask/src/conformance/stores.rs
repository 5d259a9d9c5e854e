//! Kernel stores, against `xz` and `sqlite3`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use gfxbin::Walk;

use super::Check;
use crate::context::Context;
use crate::tools::{Run, command};

pub(super) const CHECKS: &[Check] =
    &[Check::new("stores/aotriton", aotriton), Check::new("stores/databases", databases)];

const AKS2_HEADER_SIZE: usize = 16;
const GPUS_IN_HIPENGINE: usize = 8;

/// What `sqlite3` is to make, with `CODE`, `GPU` and `MD5` filled in for each row.
struct Cache {
    name: &'static str,
    table: &'static str,
    insert: &'static str,
    code_column: &'static str,
}

const CACHES: [Cache; 2] = [
    Cache {
        name: "kern_db",
        table: "(id INTEGER PRIMARY KEY ASC, kernel_name TEXT, kernel_args TEXT, kernel_blob BLOB,
                 kernel_hash TEXT, uncompressed_size INT);
                CREATE UNIQUE INDEX idx_kern_db ON kern_db (kernel_name, kernel_args)",
        insert: "(NULL, 'k.cpp.o', ' -mcpu=GPU', readfile('CODE.bz2'), 'MD5', length(readfile('CODE')))",
        code_column: "kernel_blob",
    },
    Cache {
        name: "cache_v1",
        table: "(kernel_name TEXT, arch TEXT, hip_version INTEGER, generator_sum BLOB, code BLOB,
                 timestamp INTEGER, PRIMARY KEY (kernel_name, arch, hip_version, generator_sum))",
        insert: "('k', 'GPU', 60342134, zeroblob(32), readfile('CODE'), 0)",
        code_column: "code",
    },
];

const SETTINGS: [&str; 4] = [
    "PRAGMA journal_mode = DELETE",
    "PRAGMA journal_mode = WAL",
    "PRAGMA page_size = 65536; PRAGMA auto_vacuum = INCREMENTAL",
    "PRAGMA encoding = 'UTF-16le'",
];

/// hipengine has all its kernels. `xz` finds the same code in an archive as gfxbin does, before and
/// after slimming, and the kept variants have the figures that they had.
fn aotriton(context: &Context) -> Result<String> {
    let package = context.corpus.package("hipengine")?;
    let kernels = context.rows("kernels", &package.archive()?)?;
    ensure!(kernels.len() == package.kernels, "{} kernels", kernels.len());

    let mut archives = Vec::new();
    for set in Walk::new(package.folder()).image_sets() {
        archives.push(set?.location().path().to_owned());
    }
    ensure!(archives.len() == package.stores, "{} archives", archives.len());
    if !context.full {
        archives.truncate(1);
    }

    let slimmed = context.scratch()?.join("slimmed.aks2");
    let mut kept = 0;
    for archive in &archives {
        context.gfxbin_on("slim --keep gfx1151 -o", &slimmed).arg(archive).bytes()?;
        ensure_xz_agrees(archive, context)?;
        ensure_xz_agrees(&slimmed, context)?;
        let before = figures(context, "kernels --target gfx1151", archive)?;
        ensure!(before == figures(context, "kernels", &slimmed)?, "{}", archive.display());
        ensure!(
            code_of(Walk::new(archive).targets("gfx1151".parse()?))?
                == code_of(Walk::new(&slimmed))?
        );
        fs::remove_file(&slimmed)?;
        kept += before.len();
    }
    ensure!(!context.full || kept == package.kernels / GPUS_IN_HIPENGINE, "{kept} kernels kept");
    Ok(format!("{} kernels; {} archives slimmed to {kept}", kernels.len(), archives.len()))
}

/// What `xz` inflates must be a directory of the stated size, and then exactly the images.
fn ensure_xz_agrees(archive: &Path, context: &Context) -> Result<()> {
    let data = fs::read(archive)?;
    let (header, stream) = data.split_at(AKS2_HEADER_SIZE);
    let directory_size = u32::from_le_bytes(*header.last_chunk().context("no header")?) as usize;
    let path = context.scratch()?.join("stream.xz");
    fs::write(&path, stream)?;
    let inflated = command("xz", [Path::new("-dc"), &path]).bytes()?;
    let images = code_of(Walk::new(archive))?;
    ensure!(inflated[directory_size..] == images, "{}: xz differs", archive.display());
    Ok(())
}

/// The rows of `kernels`, without where they are.
fn figures(context: &Context, words: &str, path: &Path) -> Result<Vec<serde_json::Value>> {
    let mut rows = context.rows(words, path)?;
    for row in &mut rows {
        row["file"].take();
        row["uri"].take();
    }
    Ok(rows)
}

/// Every image's bytes, one after another.
fn code_of(walk: Walk) -> Result<Vec<u8>> {
    let mut code = Vec::new();
    for image in walk.images() {
        code.extend_from_slice(&image?.data()?);
    }
    Ok(code)
}

/// A code object in a file, with its bzip2 beside it.
struct CodeFile {
    path: PathBuf,
    gpu: String,
    md5: String,
}

/// `sqlite3` makes each kind of cache, with each setting, from the demo library's code. gfxbin
/// must read that code, and slim the cache to one that `sqlite3` finds whole, with the kept row.
fn databases(context: &Context) -> Result<String> {
    let folder = context.scratch()?;
    let files = code_files(&folder)?;
    let all_code = code_of(Walk::new(gfxbin_testkit::DEMO))?;
    let kept = files.iter().find(|file| file.gpu == "gfx942").context("no code for gfx942")?;
    for cache in &CACHES {
        for (number, settings) in SETTINGS.iter().enumerate() {
            let database = folder.join(format!("{}-{number}.db", cache.name));
            sqlite3(&database, &format!("{settings}; {}", cache.statements(&files)))?;
            ensure!(
                code_of(Walk::new(&database))? == all_code,
                "{}: other code",
                database.display()
            );
            check_slimmed(context, cache, &database, kept)
                .with_context(|| format!("{}, {settings}", cache.name))?;
        }
    }
    Ok(format!("{} databases read, slimmed and checked", CACHES.len() * SETTINGS.len()))
}

fn check_slimmed(context: &Context, cache: &Cache, database: &Path, kept: &CodeFile) -> Result<()> {
    let slimmed = database.with_extension("slim");
    context.gfxbin_on("slim --keep gfx942 -o", &slimmed).arg(database).bytes()?;
    let integrity = sqlite3(&slimmed, "PRAGMA integrity_check; PRAGMA freelist_count")?;
    ensure!(integrity == "ok\n0\n", "{integrity}");

    let settings = "PRAGMA journal_mode; PRAGMA page_size; PRAGMA auto_vacuum; PRAGMA encoding;
                    SELECT sql FROM sqlite_schema ORDER BY name";
    ensure!(sqlite3(&slimmed, settings)? == sqlite3(database, settings)?, "other settings");

    let Cache { name, code_column, .. } = cache;
    let path = kept.path.display();
    let is_kept = format!("{code_column} IN (readfile('{path}'), readfile('{path}.bz2'))");
    let rows = sqlite3(&slimmed, &format!("SELECT {is_kept} FROM {name}"))?;
    ensure!(rows == "1\n", "other rows: {rows}");
    Ok(())
}

impl Cache {
    fn statements(&self, files: &[CodeFile]) -> String {
        let mut statements = format!("CREATE TABLE {} {};", self.name, self.table);
        for CodeFile { path, gpu, md5 } in files {
            let values = self.insert.replace("GPU", gpu).replace("MD5", md5);
            let values = values.replace("CODE", &path.to_string_lossy());
            statements += &format!("INSERT INTO {} VALUES {values};", self.name);
        }
        statements
    }
}

fn code_files(folder: &Path) -> Result<Vec<CodeFile>> {
    let mut files = Vec::new();
    for image in Walk::new(gfxbin_testkit::DEMO).images() {
        let image = image?;
        let gpu = image.target().context("no target")?.processor_name().to_owned();
        let path = folder.join(&gpu);
        fs::write(&path, image.data()?)?;
        command("bzip2", [Path::new("--keep"), &path]).bytes()?;
        let md5 = command("md5sum", [&path]).text()?.split(' ').take(1).collect();
        files.push(CodeFile { path, gpu, md5 });
    }
    Ok(files)
}

fn sqlite3(database: &Path, statements: &str) -> Result<String> {
    command("sqlite3", [database]).arg(statements).text()
}
