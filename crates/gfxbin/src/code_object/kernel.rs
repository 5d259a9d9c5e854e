//! A kernel: the one place where its metadata, its descriptor and its code are joined.

use std::borrow::Cow;

use super::descriptor::KernelCode;
use super::symbols::{Code, SymbolIndex};
use super::{CodeObject, OsAbi, notes};
use crate::elf::Symbol;
use crate::metadata::Value;
use crate::metadata::msgpack::{self, Reader, Token};
use crate::metadata::pal;
use crate::{Error, Result};

/// One entry point of a code object: a compute kernel, or a hardware stage of a PAL pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The mangled name, without `.kd`.
    pub name: Cow<'a, str>,
    /// What it needs, as the metadata states it.
    pub resources: Resources,
    /// The bytes that its arguments take, as the metadata states them.
    pub kernarg_size: Option<u64>,
    /// The symbol of its descriptor. A PAL stage has none.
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
    /// The kernels that the metadata describes, in its order. The oldest code has no metadata, and
    /// its kernels describe themselves.
    pub fn kernels(&self) -> Result<Vec<Kernel<'a>>> {
        let (notes, symbols) = (self.notes()?, SymbolIndex::new(self)?);
        let mut kernels = Vec::new();
        for note in &notes {
            let shifted = |error: Error| error.shifted(note.offset);
            if note.is(notes::METADATA) {
                let stated = read_kernels(note.data).map_err(shifted)?;
                kernels.extend(stated.into_iter().map(|k| k.join(&symbols, text)));
            } else if note.is(notes::HSA_METADATA_V2)
                && let Some(document) = note.metadata()?
            {
                let encoded = msgpack::encode(&document);
                let stated = read_kernels(&encoded).map_err(|error| error.at(note.offset))?;
                let owned = |name| text(name).into_owned().into();
                kernels.extend(stated.into_iter().map(|k| k.join(&symbols, owned)));
            }
        }
        if self.os_abi() == OsAbi::Pal {
            kernels.extend(self.pal_stages(&symbols)?);
        }
        if kernels.is_empty() {
            return symbols.kernel_code_symbols().map(|s| self.old_kernel(s, &symbols)).collect();
        }
        Ok(kernels)
    }

    fn pal_stages(&self, symbols: &SymbolIndex<'_, 'a>) -> Result<Vec<Kernel<'a>>> {
        let Some(document) = self.metadata()? else { return Ok(Vec::new()) };
        let kernel = |stage: pal::Stage| {
            let usual_name = || format!("_amdgpu_{}_main", stage.name.trim_start_matches('.'));
            let name = stage.entry_point.map_or_else(usual_name, str::to_owned);
            let group =
                stage.threadgroup_size.map(|size| size.into_iter().fold(1, u64::saturating_mul));
            let resources = Resources {
                vgprs: stage.vgprs,
                agprs: stage.agprs.unwrap_or(0),
                sgprs: stage.sgprs,
                scratch: stage.scratch,
                lds: stage.lds,
                wavefront_size: stage.wavefront_size,
                max_workgroup_size: group,
                ..Resources::default()
            };
            let code = symbols.code(None, name.as_bytes());
            Kernel { name: name.into(), resources, kernarg_size: None, descriptor: None, code }
        };
        let pipelines = pal::Metadata::new(&document).pipelines();
        Ok(pipelines.flat_map(pal::Pipeline::stages).map(kernel).collect())
    }

    fn old_kernel(&self, symbol: &Symbol<'a>, symbols: &SymbolIndex<'_, 'a>) -> Result<Kernel<'a>> {
        let header = KernelCode(self.array_at(symbol)?);
        let field = |wanted| {
            let (_, value) = header.own_fields().find(|(name, _)| *name == wanted)?;
            u64::try_from(value).ok()
        };
        let resources = Resources {
            vgprs: field("workitem_vgpr_count"),
            sgprs: field("wavefront_sgpr_count"),
            scratch: field("workitem_private_segment_byte_size"),
            lds: field("workgroup_group_segment_byte_size"),
            wavefront_size: field("wavefront_size").and_then(|log| 1u64.checked_shl(log as u32)),
            dynamic_stack: field("is_dynamic_callstack") == Some(1),
            ..Resources::default()
        };
        let kernarg_size = field("kernarg_segment_byte_size");
        Ok(Stated { symbol: symbol.name(), resources, kernarg_size }.join(symbols, text))
    }
}

/// `from_utf8` has a fast path for ASCII, which `from_utf8_lossy` lacks.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

struct Stated<'s> {
    symbol: &'s [u8],
    resources: Resources,
    kernarg_size: Option<u64>,
}

impl<'s> Stated<'s> {
    fn join<'a>(
        self,
        symbols: &SymbolIndex<'_, 'a>,
        keep: impl Fn(&'s [u8]) -> Cow<'a, str>,
    ) -> Kernel<'a> {
        let Self { symbol, resources, kernarg_size } = self;
        let name = symbol.strip_suffix(b".kd").unwrap_or(symbol);
        let descriptor = symbols.descriptor(symbol);
        let code = symbols.code(descriptor.as_ref(), name);
        Kernel { name: keep(name), resources, kernarg_size, descriptor, code }
    }
}

/// Most of a note is argument lists. Skipping them is many times quicker than building a tree.
fn read_kernels(note: &[u8]) -> Result<Vec<Stated<'_>>> {
    let (mut reader, mut kernels) = (Reader::new(note), Vec::new());
    let Token::Map(keys) = reader.token()? else { return Ok(kernels) };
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
    Ok(kernels)
}

fn read_kernel<'a>(reader: &mut Reader<'a>) -> Result<Stated<'a>> {
    let offset = reader.position();
    let Token::Map(keys) = reader.token()? else {
        return Err(Error::malformed(offset, "an item of amdhsa.kernels is not a map"));
    };
    let (mut name, mut symbol, mut kernarg_size) = (None, None, None);
    let mut needs = Resources::default();
    for _ in 0..keys {
        let (key, start) = (reader.skim()?, reader.clone());
        let (Token::String(key), value) = (key, reader.skim()?) else { continue };
        match (key, value) {
            (b".name", Token::String(text)) => name = Some(text),
            (b".symbol", Token::String(text)) => symbol = Some(text),
            (b".kernarg_segment_size", Token::Uint(n)) => kernarg_size = Some(n),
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
    Ok(Stated { symbol, resources: needs, kernarg_size })
}

/// The work-items in a list of dimensions. Zeros stand for no requirement.
fn product(sizes: &Value) -> Option<u64> {
    let times = |product: u64, size: &Value| product.checked_mul(size.as_u64()?);
    sizes.as_list()?.iter().try_fold(1, times).filter(|&product| product > 0)
}
