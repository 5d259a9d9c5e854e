//! The one way in which an archive's member is located, inflated and checked.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::node::{Discovery, Node};
use super::sniff::FileFormat;
use crate::base::{Error, ErrorKind, Result, Span, Step, limits};
use crate::format::archive::{Member, Storage, ar, rpm, zip};
use crate::image::Siblings;
use crate::io::Bytes;

/// A member, with the archive that it is in. Clones are cheap.
#[derive(Clone)]
pub(crate) struct ArchiveMember {
    archive: Arc<ListedArchive>,
    index: usize,
}

struct ListedArchive {
    node: Node,
    /// What holds for each of the members.
    discovery: Discovery,
    members: Vec<Member>,
    /// The members' indices, sorted by name when one first looks for a sibling.
    by_name: OnceLock<Vec<usize>>,
}

/// A member's bytes as its archive stores them.
pub(crate) struct StoredMember<'a> {
    pub node: Node,
    storage: &'a Storage,
}

/// The members of `file`, with an error in the place of each that cannot be listed. A format that
/// has no table of members has none.
pub(crate) fn members_of(file: &Node, format: FileFormat) -> Vec<Result<ArchiveMember>> {
    let listed = match format {
        FileFormat::Ar => ar::members(&file.data),
        FileFormat::Zip => zip::members(&file.data),
        FileFormat::Rpm => vec![rpm::payload(&file.data)],
        _ => Vec::new(),
    };
    file.data.release();

    let mut members = Vec::with_capacity(listed.len());
    let mut indices = Vec::with_capacity(listed.len());
    for member in listed {
        match member {
            Ok(member) => {
                indices.push(Ok(members.len()));
                members.push(member);
            }
            Err(error) => indices.push(Err(file.locate(error))),
        }
    }
    let archive = Arc::new(ListedArchive {
        node: file.clone(),
        discovery: if format == FileFormat::Ar { Discovery::Named } else { Discovery::InPackage },
        members,
        by_name: OnceLock::new(),
    });
    let indices = indices.into_iter();
    indices.map(|index| Ok(ArchiveMember { archive: archive.clone(), index: index? })).collect()
}

impl ArchiveMember {
    /// What the archive's table says of it.
    pub fn header(&self) -> &Member {
        &self.archive.members[self.index]
    }

    pub fn name(&self) -> &str {
        &self.header().name
    }

    pub fn archive(&self) -> &Node {
        &self.archive.node
    }

    /// The size of its contents, as the archive states it.
    pub fn size(&self) -> u64 {
        match self.header().storage {
            Storage::Plain { span, .. } => span.size,
            Storage::Compressed { size, .. } => size,
            Storage::External(_) => 0,
        }
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.header().storage, Storage::Compressed { .. })
    }

    /// The bytes that opening it inflates.
    pub fn inflated_size(&self) -> u64 {
        if self.is_compressed() { self.size() } else { 0 }
    }

    /// The file that it stands for, if the archive is a thin one.
    pub fn external_path(&self) -> Option<&Path> {
        if let Storage::External(path) = &self.header().storage { Some(path) } else { None }
    }

    /// Finds its bytes in the archive, and reads none of them.
    pub fn stored(&self) -> Result<StoredMember<'_>> {
        let Member { name, storage } = self.header();
        let span = match storage {
            Storage::Plain { span, .. } | Storage::Compressed { span, .. } => *span,
            Storage::External(_) => Span::default(),
        };
        let mut node = self.archive().part(span, format_args!("member {name}"))?;
        node.discovery = self.archive.discovery.clone();
        node.siblings = Some(Arc::new(self.clone()));
        Ok(StoredMember { node: node.then(Step::Member(name.clone())), storage })
    }
}

impl StoredMember<'_> {
    /// Its contents, inflated within the limits and checked.
    pub fn open(self) -> Result<Node> {
        if let Storage::Compressed { size, .. } = *self.storage {
            limits::INFLATED_SIZE.check(size).map_err(|error| self.node.locate(error))?;
            self.node.charge(size)?;
        }
        self.open_uncharged()
    }

    /// Like [`StoredMember::open`], for a member that is charged to the allowance at another time.
    pub fn open_uncharged(self) -> Result<Node> {
        match *self.storage {
            Storage::Compressed { codec, size, crc, .. } => {
                let inflated = self.node.inflate_up_to(codec, size)?.whole()?;
                self.check_crc(&inflated.data, crc)?;
                Ok(inflated)
            }
            Storage::Plain { crc: Some(crc), .. } => {
                self.check_crc(&self.node.data, crc)?;
                Ok(self.node)
            }
            Storage::Plain { crc: None, .. } | Storage::External(_) => Ok(self.node),
        }
    }

    fn check_crc(&self, contents: &Bytes, expected: u32) -> Result<()> {
        let mut crc = flate2::Crc::new();
        for piece in contents.pieces() {
            crc.update(&piece);
            piece.release();
        }
        if crc.sum() == expected {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Checksum, "the member does not match its CRC-32");
        Err(self.node.locate(error.at(0)))
    }
}

impl ArchiveMember {
    /// The members of the same archive whose names start with `prefix`, sorted by name.
    fn members_starting_with(&self, prefix: &str) -> impl Iterator<Item = Self> {
        let members = &self.archive.members;
        let by_name = self.archive.by_name.get_or_init(|| {
            let mut indices = Vec::from_iter(0..members.len());
            indices.sort_by_key(|&index| &members[index].name);
            indices
        });
        let first = by_name.partition_point(|&index| *members[index].name < *prefix);
        by_name[first..]
            .iter()
            .map(|&index| Self { archive: self.archive.clone(), index })
            .take_while(move |member| member.name().starts_with(prefix))
    }
}

/// Where a name is there twice, the later member counts, as it does when the archive is unpacked.
impl Siblings for ArchiveMember {
    fn own_name(&self) -> &Path {
        self.name().as_ref()
    }

    fn namesakes(&self, extension: &str) -> Vec<PathBuf> {
        let Some(dot) = self.name().rfind('.') else { return Vec::new() };
        let stem = &self.name()[..=dot];
        // Only two prefixes are looked at, since any number of members can have the stem.
        let initial = extension.get(..1).unwrap_or_default();
        let mut namesakes = Vec::new();
        for initial in [initial.to_ascii_lowercase(), initial.to_ascii_uppercase()] {
            let prefix = format!("{stem}{initial}");
            let members = self.members_starting_with(&prefix);
            namesakes
                .extend(members.filter(|m| m.name()[dot + 1..].eq_ignore_ascii_case(extension)));
        }
        namesakes.sort_by_key(|member| std::cmp::Reverse(member.index));
        namesakes.iter().map(|member| member.name().into()).collect()
    }

    fn open(&self, name: &Path, largest: u64) -> Option<Bytes> {
        let name = name.to_str()?;
        let member = self
            .members_starting_with(name)
            .take_while(|member| member.name() == name)
            .filter(|member| member.size() <= largest && member.external_path().is_none())
            .last()?;
        // The walk charges the allowance when it comes to that member.
        Some(member.stored().ok()?.open_uncharged().ok()?.data)
    }
}

impl fmt::Debug for ArchiveMember {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArchiveMember({:?})", self.own_name())
    }
}
