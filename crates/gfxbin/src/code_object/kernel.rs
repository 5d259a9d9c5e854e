//! A kernel: the one place where its metadata, its descriptor and its code are joined.

use std::borrow::Cow;

use super::symbols::{Code, SymbolIndex};
use super::{CodeObject, notes};
use crate::elf::Symbol;
use crate::metadata::Value;
use crate::metadata::msgpack::{Reader, Token};
use crate::{Error, Result};

/// One entry point of a code object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The mangled name, without `.kd`.
    pub name: Cow<'a, str>,
    /// What it needs, as the metadata states it.
    pub resources: Resources,
    /// The symbol of its descriptor.
    pub descriptor: Option<Symbol<'a>>,
    /// Its instructions, if a symbol marks them.
    pub code: Option<Code>,
}

/// What a kernel needs. A figure that the metadata must state is `None` if it does not; one that
/// it may leave out is then 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers for each work-item. On gfx90a and later CDNA this includes the AGPRs.
    pub vgprs: Option<u64>,
    /// Accumulation registers for each work-item.
    pub agprs: u64,
    /// Scalar registers for each wavefront.
    pub sgprs: Option<u64>,
    /// Stores of a vector register to a spill slot.
    pub vgpr_spills: u64,
    /// Stores of a scalar register to a spill slot.
    pub sgpr_spills: u64,
    /// Bytes of private memory for each work-item, without any dynamic stack.
    pub scratch: Option<u64>,
    /// Bytes of local data share for each workgroup, without what is added at launch.
    pub lds: Option<u64>,
    /// 32 or 64.
    pub wavefront_size: Option<u64>,
    /// The most work-items that a workgroup may have.
    pub max_workgroup_size: Option<u64>,
    /// The work-items that a workgroup must have, if the kernel fixes that.
    #[serde(skip)]
    pub required_workgroup_size: Option<u64>,
    /// Whether the stack's size is only known when the kernel runs.
    pub dynamic_stack: bool,
}

impl Resources {
    /// Whether any register is spilled.
    pub fn spills(&self) -> bool {
        self.vgpr_spills > 0 || self.sgpr_spills > 0
    }
}

impl<'a> CodeObject<'a> {
    /// The kernels that the metadata describes, in its order.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>> {
        let mut stated = Vec::new();
        for note in self.notes()?.iter().filter(|note| note.is(notes::METADATA)) {
            read_kernels(note.data, &mut stated).map_err(|error| error.shifted(note.offset))?;
        }
        let symbols = SymbolIndex::new(self)?;
        let join = |Stated { symbol, resources }| {
            let name = symbol.strip_suffix(b".kd").unwrap_or(symbol);
            let descriptor = symbols.descriptor(symbol);
            let code = symbols.code(descriptor.as_ref(), name);
            Kernel { name: text(name), resources, descriptor, code }
        };
        Ok(stated.into_iter().map(join).collect())
    }
}

/// `from_utf8` has a fast path for ASCII, which `from_utf8_lossy` lacks.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

struct Stated<'a> {
    symbol: &'a [u8],
    resources: Resources,
}

/// Most of a note is argument lists. Skipping them is many times quicker than building a tree.
fn read_kernels<'a>(note: &'a [u8], kernels: &mut Vec<Stated<'a>>) -> Result<()> {
    let mut reader = Reader::new(note);
    let Token::Map(keys) = reader.token()? else { return Ok(()) };
    for _ in 0..keys {
        if reader.skim()? != Token::String(b"amdhsa.kernels") {
            reader.skim()?;
            continue;
        }
        let offset = reader.position();
        let Token::List(count) = reader.token()? else {
            return Err(Error::malformed(offset, "amdhsa.kernels is not a list"));
        };
        for _ in 0..count {
            kernels.push(read_kernel(&mut reader)?);
        }
    }
    Ok(())
}

fn read_kernel<'a>(reader: &mut Reader<'a>) -> Result<Stated<'a>> {
    let offset = reader.position();
    let Token::Map(keys) = reader.token()? else {
        return Err(Error::malformed(offset, "an item of amdhsa.kernels is not a map"));
    };
    let (mut name, mut symbol, mut needs) = (None, None, Resources::default());
    for _ in 0..keys {
        let (key, start) = (reader.skim()?, reader.clone());
        let (Token::String(key), value) = (key, reader.skim()?) else { continue };
        match (key, value) {
            (b".name", Token::String(text)) => name = Some(text),
            (b".symbol", Token::String(text)) => symbol = Some(text),
            (b".vgpr_count", Token::Uint(n)) => needs.vgprs = Some(n),
            (b".agpr_count", Token::Uint(n)) => needs.agprs = n,
            (b".sgpr_count", Token::Uint(n)) => needs.sgprs = Some(n),
            (b".vgpr_spill_count", Token::Uint(n)) => needs.vgpr_spills = n,
            (b".sgpr_spill_count", Token::Uint(n)) => needs.sgpr_spills = n,
            (b".private_segment_fixed_size", Token::Uint(n)) => needs.scratch = Some(n),
            (b".group_segment_fixed_size", Token::Uint(n)) => needs.lds = Some(n),
            (b".wavefront_size", Token::Uint(n)) => needs.wavefront_size = Some(n),
            (b".max_flat_workgroup_size", Token::Uint(n)) => needs.max_workgroup_size = Some(n),
            (b".reqd_workgroup_size", Token::List(3)) => {
                needs.required_workgroup_size = product(&start.clone().value()?);
            }
            (b".uses_dynamic_stack", Token::Bool(uses)) => needs.dynamic_stack = uses,
            _ => {}
        }
    }
    let symbol = symbol.or(name).ok_or_else(|| Error::malformed(offset, "a kernel has no name"))?;
    Ok(Stated { symbol, resources: needs })
}

/// The work-items in a list of dimensions. Zeros stand for no requirement.
fn product(sizes: &Value) -> Option<u64> {
    let times = |product: u64, size: &Value| product.checked_mul(size.as_u64()?);
    sizes.as_list()?.iter().try_fold(1, times).filter(|&product| product > 0)
}
