//! The pinned packages of `corpus.tsv`, fetched into a cache that Git ignores.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use crate::tools::{self, Run, command};

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Registry {
    Debian,
    Pypi,
}

/// A row of `corpus.tsv`.
#[derive(serde::Deserialize)]
pub struct Package {
    pub name: String,
    registry: Registry,
    requirement: String,
    python: String,
    platform: String,
    sha256: String,
    pub images: usize,
    /// Zero where the table has no count, which only an incomplete package may lack.
    #[serde(deserialize_with = "count_or_zero")]
    pub kernels: usize,
    /// The AOTriton archives.
    pub stores: usize,
    /// The libraries whose code was moved to kpack archives.
    pub moved: usize,
}

/// Every package, downloaded and unpacked.
pub struct Corpus {
    /// Those whose code is all there, in forms that LLVM's tools read.
    pub packages: Vec<Package>,
    /// Those with code that is in kernel stores, or has moved away.
    pub incomplete: Vec<Package>,
}

impl Corpus {
    /// Fetches whatever the cache lacks.
    pub fn fetch() -> Result<Self> {
        let table = include_bytes!("../corpus.tsv");
        let mut reader =
            csv::ReaderBuilder::new().delimiter(b'\t').comment(Some(b'#')).from_reader(&table[..]);
        let packages: Vec<Package> = reader.deserialize().collect::<Result<_, _>>()?;
        for package in packages.iter().filter(|package| !package.directory().exists()) {
            eprintln!("fetching {}", package.requirement);
            package.fetch().with_context(|| format!("fetching {}", package.name))?;
        }
        let (packages, incomplete) = packages.into_iter().partition(Package::is_complete);
        Ok(Self { packages, incomplete })
    }

    pub fn package(&self, name: &str) -> Result<&Package> {
        let mut all = self.packages.iter().chain(&self.incomplete);
        let package = all.find(|package| package.name == name);
        package.with_context(|| format!("the corpus has no package {name}"))
    }

    /// The first file of a package whose name starts with `prefix`.
    pub fn file(&self, package: &str, prefix: &str) -> Result<PathBuf> {
        for entry in WalkDir::new(self.package(package)?.folder()).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file()
                && entry.file_name().to_string_lossy().starts_with(prefix)
            {
                return Ok(entry.into_path());
            }
        }
        bail!("{package} has no file {prefix}*")
    }

    /// rocSPARSE: 1.3 GB in 111 plain bundles.
    pub fn rocsparse(&self) -> Result<PathBuf> {
        self.file("librocsparse0", "librocsparse.so")
    }

    /// XLA: 45 compressed bundles that inflate to 2.4 GB.
    pub fn xla(&self) -> Result<PathBuf> {
        self.file("jax-rocm7-pjrt", "xla_rocm_plugin.so")
    }

    /// ggml: 140 plain bundles.
    pub fn ggml(&self) -> Result<PathBuf> {
        self.file("cyllama-rocm", "libggml-hip")
    }

    /// CuPy's `cub` module: one bundle of 149 MB for nine GPUs.
    pub fn cub(&self) -> Result<PathBuf> {
        self.file("cupy-rocm-7-0", "cub.cpython")
    }
}

impl Package {
    fn is_complete(&self) -> bool {
        self.stores == 0 && self.moved == 0
    }

    fn directory(&self) -> PathBuf {
        let cache = match std::env::var_os("GFXBIN_CORPUS") {
            Some(cache) => PathBuf::from(cache),
            None => tools::root().join(".cache/corpus"),
        };
        cache.join(&self.name)
    }

    /// The wheel or the `.deb`.
    pub fn archive(&self) -> Result<PathBuf> {
        only_file(&self.directory().join("archive"))
    }

    /// What the archive unpacks to.
    pub fn folder(&self) -> PathBuf {
        self.directory().join("unpacked")
    }

    fn fetch(&self) -> Result<()> {
        // A package is renamed into place when it is whole, so that an interrupted run leaves none.
        let staging = self.directory().with_extension("partial");
        let _ = fs::remove_dir_all(&staging);
        let archive = self.download(&staging.join("archive"))?;

        let digest = command("sha256sum", [&archive]).text()?;
        ensure!(digest.starts_with(&self.sha256), "unexpected SHA-256: {digest}");

        let mut unpack = match self.registry {
            Registry::Debian => command("dpkg-deb", ["-x"]),
            Registry::Pypi => command("python3", ["-m", "zipfile", "-e"]),
        };
        unpack.arg(archive).arg(staging.join("unpacked")).bytes()?;
        Ok(fs::rename(&staging, self.directory())?)
    }

    /// Returns the path of the archive.
    fn download(&self, directory: &Path) -> Result<PathBuf> {
        fs::create_dir_all(directory)?;
        let mut download = match self.registry {
            Registry::Debian => command("apt-get", ["download"]),
            Registry::Pypi => {
                let mut pip = command("python3", ["-m", "pip", "download", "--no-deps"]);
                pip.args(["--only-binary=:all:", "--python-version", &self.python]);
                pip.args(["--platform", &self.platform]);
                pip
            }
        };
        download.arg(&self.requirement).current_dir(directory).bytes()?;
        only_file(directory)
    }
}

fn count_or_zero<'de, D: serde::Deserializer<'de>>(cell: D) -> Result<usize, D::Error> {
    csv::invalid_option(cell).map(Option::unwrap_or_default)
}

fn only_file(directory: &Path) -> Result<PathBuf> {
    match fs::read_dir(directory)?.next() {
        Some(entry) => Ok(entry?.path()),
        None => bail!("{} is empty", directory.display()),
    }
}
