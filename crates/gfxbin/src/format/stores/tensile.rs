//! The indexes of Tensile (rocBLAS) and TensileLite (hipBLASLt).
//!
//! An index is a list of solutions, and a tree that chooses among them. The tree of a master index
//! has a row for each GPU. If it is lazy, its leaves name shards: further indexes in the same
//! folder, each with code files of the same prefix.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::Arc;

use crate::base::{Error, ErrorKind, Result, limits};
use crate::io::codec::Codec;
use crate::io::{Bytes, spool};
use crate::metadata::Value;
use crate::metadata::msgpack::{Token, TokenReader};

pub(crate) const EXTENSIONS: [&str; 3] = [".dat.zlib", ".dat", ".yaml"];
/// The keys that lead to GPUs, shards and kinds of kernel. The rest is nearly all of the file.
const TELLING_KEYS: [&str; 10] = [
    "library",
    "map",
    "name",
    "predicate",
    "rows",
    "sizeMapping",
    "solutions",
    "sourceKernel",
    "type",
    "value",
];

/// What a master index or a shard says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    /// The GPUs that have a row.
    pub processors: BTreeSet<String>,
    /// The names of the solutions in this file itself.
    pub solutions: Vec<String>,
    shards: BTreeSet<Shard>,
    pub has_assembly_kernels: bool,
    has_source_kernels: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Shard {
    prefix: String,
    /// The GPUs of the row that it is under; none if that row is for any GPU.
    processors: Arc<BTreeSet<String>>,
}

impl Shard {
    fn is_for(&self, processor: &str) -> bool {
        self.processors.is_empty() || self.processors.contains(processor)
    }
}

/// A file of code objects that a shard needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CodeFile {
    stem: String,
    extension: &'static str,
}

impl CodeFile {
    /// The kernels that scale and add up results, which a lazy library loads as it starts.
    pub fn helper_kernels(processor: &str) -> Self {
        Self { stem: format!("Kernels.so-000-{processor}"), extension: ".hsaco" }
    }

    /// The names that are tried, in order. One is enough.
    pub fn names(&self) -> [String; 3] {
        ["", "-xnack-", "-xnack+"].map(|mode| format!("{}{mode}{}", self.stem, self.extension))
    }
}

/// The stem and the extension, with its dot, of a name that an index could have.
pub(crate) fn split_name(file_name: &str) -> Option<(&str, &str)> {
    EXTENSIONS.iter().find_map(|extension| Some((file_name.strip_suffix(extension)?, *extension)))
}

/// Whether Tensile gives this name to a master index or a shard.
pub(crate) fn is_index_name(file_name: &str) -> bool {
    split_name(file_name)
        .is_some_and(|(stem, _)| stem.starts_with("TensileLibrary") && !stem.ends_with("_Mapping"))
}

impl Index {
    /// An index has no magic, so its name tells its encoding, as it does for Tensile.
    pub fn parse(file_name: &str, data: &[u8]) -> Result<Self> {
        match split_name(file_name) {
            Some((_, ".yaml")) => Self::from_yaml(data),
            Some((_, ".dat.zlib")) => Self::from_msgpack(&inflate(data)?),
            _ => Self::from_msgpack(data),
        }
    }

    /// The prefix of each shard that `processor` can come to, once. The shard's file has that name
    /// and this index's extension.
    pub fn shards_for(&self, processor: &str) -> impl Iterator<Item = &str> {
        let shards = self.shards.iter().filter(|shard| shard.is_for(processor));
        shards.map(|shard| &*shard.prefix).collect::<BTreeSet<_>>().into_iter()
    }

    /// The files that `processor` loads for the solutions of this shard, whose name is `prefix`.
    pub fn code_files(&self, prefix: &str, processor: &str) -> Vec<CodeFile> {
        let mut files = Vec::new();
        if self.has_assembly_kernels {
            files.push(CodeFile { stem: prefix.to_owned(), extension: ".co" });
        }
        if self.has_source_kernels {
            // A fallback shard is shared by all GPUs, and its code is not.
            let is_shared = prefix.contains("fallback");
            let stem = if is_shared { format!("{prefix}_{processor}") } else { prefix.to_owned() };
            files.push(CodeFile { stem, extension: ".hsaco" });
        }
        files
    }

    fn from_msgpack(data: &[u8]) -> Result<Self> {
        Self::from_value(&telling_part(&mut TokenReader::new(data), Keys::Telling, 0)?)
    }

    #[cfg(feature = "yaml")]
    fn from_yaml(data: &[u8]) -> Result<Self> {
        use crate::metadata::yaml::{self, Dialect};

        let text = str::from_utf8(data)
            .map_err(|error| Error::malformed(error.valid_up_to() as u64, "it is not UTF-8"))?;
        let root = yaml::parse(text.trim_start_matches('\u{feff}'), Dialect::Standard);
        Self::from_value(&root.map_err(|error| Error::from_source(ErrorKind::Malformed, error))?)
    }

    #[cfg(not(feature = "yaml"))]
    fn from_yaml(_: &[u8]) -> Result<Self> {
        Err(Error::needs_feature("yaml", "a Tensile index in YAML"))
    }

    fn from_value(root: &Value) -> Result<Self> {
        let Some(solutions) = root.get("solutions").and_then(Value::as_list) else {
            let cause = "it is no Tensile index, since it has no list of `solutions`";
            return Err(Error::new(ErrorKind::Malformed, cause));
        };
        let mut index = Self::default();
        for solution in solutions {
            index.solutions.extend(solution.text("name").map(str::to_owned));
            match solution.get("sizeMapping").and_then(|mapping| mapping.flag("sourceKernel")) {
                Some(true) => index.has_source_kernels = true,
                // TensileLite has only assembly kernels, and need not say so.
                Some(false) | None => index.has_assembly_kernels = true,
            }
        }
        if let Some(library) = root.get("library") {
            index.add_library(library, &Default::default());
        }
        Ok(index)
    }

    /// Adds a node of the tree, which is under the row for `processors`.
    fn add_library(&mut self, library: &Value, processors: &Arc<BTreeSet<String>>) {
        if library.text("type") == Some("Placeholder")
            && let Some(prefix) = library.text("value")
        {
            self.shards.insert(Shard { prefix: prefix.to_owned(), processors: processors.clone() });
        }
        for (_, inner) in library.pairs("map") {
            self.add_library(inner, processors);
        }
        for row in library.items("rows") {
            let mut named = BTreeSet::new();
            add_processors(row.get("predicate").unwrap_or(&Value::Nil), &mut named);
            self.processors.extend(named.iter().cloned());
            let processors = if named.is_empty() { processors.clone() } else { named.into() };
            self.add_library(row.get("library").unwrap_or(&Value::Nil), &processors);
        }
    }
}

/// Adds the GPUs that `predicate` asks for, alone or along with something else such as a CU count.
fn add_processors(predicate: &Value, processors: &mut BTreeSet<String>) {
    match (predicate.text("type"), predicate.get("value")) {
        (Some("Processor"), Some(name)) => processors.extend(name.as_str().map(str::to_owned)),
        (Some("AMDGPU"), Some(inner)) => add_processors(inner, processors),
        (Some("And" | "Or"), Some(Value::List(terms))) => {
            terms.iter().for_each(|term| add_processors(term, processors));
        }
        _ => {}
    }
}

/// Which keys of a map are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    Telling,
    /// The keys of a `map` are data.
    All,
}

/// The next value, without what is under any key but the [`TELLING_KEYS`].
fn telling_part<'a>(reader: &mut TokenReader<'a>, keys: Keys, depth: u64) -> Result<Value<'a>> {
    limits::METADATA_DEPTH.check(depth).map_err(|error| error.at(reader.position()))?;
    match reader.token()? {
        Token::List(len) => {
            limits::STORE_ENTRIES.check(len).map_err(|error| error.at(reader.position()))?;
            let items = (0..len).map(|_| telling_part(reader, Keys::Telling, depth + 1));
            items.collect::<Result<_>>().map(Value::List)
        }
        Token::Map(len) => {
            let mut pairs = Vec::new();
            for _ in 0..len {
                let key = telling_part(reader, Keys::Telling, depth + 1)?;
                if keys == Keys::All || TELLING_KEYS.iter().any(|name| key.is(name)) {
                    let inner_keys = if key.is("map") { Keys::All } else { Keys::Telling };
                    pairs.push((key, telling_part(reader, inner_keys, depth + 1)?));
                } else {
                    reader.skip(1)?;
                }
            }
            Ok(Value::Map(pairs))
        }
        scalar => reader.rest_of_value(scalar, depth),
    }
}

fn inflate(data: &[u8]) -> Result<Bytes> {
    let stream = Codec::Zlib.reader(data).map_err(|error| Codec::Zlib.error(error))?;
    let inflated = spool::read(stream.take(limits::TENSILE_INDEX.max + 1))?;
    limits::TENSILE_INDEX.check(inflated.data.len() as u64)?;
    inflated.failure.map_or(Ok(inflated.data), |error| Err(Codec::Zlib.error(error)))
}

#[cfg(test)]
mod tests {
    use gfxbin_testkit::{msgpack, tensile_master, tensile_shard};

    use super::*;
    use crate::io::codec::compress_zlib;

    #[test]
    fn a_master_gives_each_gpu_its_shards_in_any_encoding() {
        let master = tensile_master(&[
            ("gfx90a", &["A_gfx90a", "A_fallback"]),
            ("gfx942", &["A_gfx942", "A_fallback"]),
            ("fallback", &["B_fallback"]),
        ]);
        let zlib = compress_zlib(&msgpack(&master).into(), None).unwrap();
        let yaml = format!("\u{feff}---\r\n{master}\r\n...\r\n");
        for (name, data) in
            [("a.dat", &*msgpack(&master)), ("a.dat.zlib", &zlib), ("a.yaml", yaml.as_bytes())]
        {
            let index = Index::parse(name, data).unwrap();
            assert_eq!(Vec::from_iter(&index.processors), ["gfx90a", "gfx942"]);
            let shards = Vec::from_iter(index.shards_for("gfx942"));
            assert_eq!(shards, ["A_fallback", "A_gfx942", "B_fallback"]);
            assert!(Index::parse(name, &data[..data.len() / 2]).is_err(), "{name}");
        }
    }

    #[test]
    fn a_shard_names_the_files_of_its_kernels() {
        let shard = msgpack(&tensile_shard(&[("assembly", false), ("source", true)]));
        let shard = Index::parse("a.dat", &shard).unwrap();
        assert_eq!(shard.solutions, ["assembly", "source"]);
        let names = |prefix| shard.code_files(prefix, "gfx942").into_iter().map(|it| it.names());
        assert!(names("A_gfx942").map(|[name, ..]| name).eq(["A_gfx942.co", "A_gfx942.hsaco"]));
        assert_eq!(names("A_fallback").nth(1).unwrap()[1], "A_fallback_gfx942-xnack-.hsaco");
    }
}
