//! The kernels of an HSA metadata note.
//!
//! Most of a note is argument lists. Skipping them is many times quicker than building a tree.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{StatedKernel, work_items};
use crate::base::{Error, Result};
use crate::code_object::Resources;
use crate::metadata::Value;
use crate::metadata::msgpack::{Token, TokenReader};

/// The items of `amdhsa.kernels` in a MessagePack document.
pub(super) fn read_kernels(note: &[u8]) -> Result<Vec<StatedKernel<'_>>> {
    let mut reader = TokenReader::new(note);
    let mut kernels = Vec::new();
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
        let mut arguments = Arguments::default();
        for _ in 0..count {
            kernels.push(read_kernel(&mut reader, &mut arguments)?);
        }
    }
    Ok(kernels)
}

/// The argument list that was read last.
#[derive(Default)]
struct Arguments<'a> {
    encoded: &'a [u8],
    has_dynamic_lds: bool,
}

impl<'a> Arguments<'a> {
    /// The instances of a template follow each other, mostly with the same arguments, and
    /// comparing bytes is far quicker than skipping tokens.
    fn read_next(&mut self, reader: &mut TokenReader<'a>) -> Result<()> {
        if !reader.skip_if_same(self.encoded) {
            self.encoded = reader.encoded_value()?;
            self.has_dynamic_lds = has_dynamic_lds_argument(self.encoded)?;
        }
        Ok(())
    }
}

fn read_kernel<'a>(
    reader: &mut TokenReader<'a>,
    arguments: &mut Arguments<'a>,
) -> Result<StatedKernel<'a>> {
    let offset = reader.position();
    let Token::Map(keys) = reader.token()? else {
        return Err(Error::malformed(offset, "an item of amdhsa.kernels is not a map"));
    };
    let mut name = None;
    let mut symbol = None;
    let mut kernarg_size = None;
    let mut required_workgroup_size = None;
    let mut resources = Resources::default();
    for _ in 0..keys {
        let key = reader.skim()?;
        if key == Token::String(b".args") {
            arguments.read_next(reader)?;
            resources.dynamic_lds = arguments.has_dynamic_lds;
            continue;
        }
        let mut at_value = reader.clone();
        let value = reader.skim()?;
        let Token::String(key) = key else { continue };
        match (key, value) {
            (b".name", Token::String(text)) => name = Some(text),
            (b".symbol", Token::String(text)) => symbol = Some(text),
            (b".kernarg_segment_size", Token::Uint(n)) => kernarg_size = Some(n),
            (b".vgpr_count", Token::Uint(n)) => resources.vgprs = Some(n),
            (b".agpr_count", Token::Uint(n)) => resources.agprs = n,
            (b".sgpr_count", Token::Uint(n)) => resources.sgprs = Some(n),
            (b".vgpr_spill_count", Token::Uint(n)) => {
                resources.vgpr_spills = n;
                resources.states_spills = true;
            }
            (b".sgpr_spill_count", Token::Uint(n)) => resources.sgpr_spills = n,
            (b".private_segment_fixed_size", Token::Uint(n)) => resources.scratch = Some(n),
            (b".group_segment_fixed_size", Token::Uint(n)) => resources.lds = Some(n),
            (b".wavefront_size", Token::Uint(n)) => resources.wavefront_size = Some(n),
            (b".max_flat_workgroup_size", Token::Uint(n)) => resources.max_workgroup_size = Some(n),
            (b".reqd_workgroup_size", Token::List(3)) => {
                let dimensions = dimensions(&at_value.value()?);
                resources.required_workgroup_size = dimensions.and_then(work_items);
                required_workgroup_size = resources.required_workgroup_size.and(dimensions);
            }
            (b".uses_dynamic_stack", Token::Bool(uses)) => resources.dynamic_stack = uses,
            _ => {}
        }
    }
    let symbol = symbol.or(name).ok_or_else(|| Error::malformed(offset, "a kernel has no name"))?;
    Ok(StatedKernel { symbol, stated_name: name, resources, kernarg_size, required_workgroup_size })
}

/// Whether one of the encoded `arguments` stands for LDS that a launch adds.
fn has_dynamic_lds_argument(arguments: &[u8]) -> Result<bool> {
    // Both kinds have this in their names, and a search is far quicker than reading tokens.
    static DYNAMIC: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"dynamic_"));
    if DYNAMIC.find(arguments).is_none() {
        return Ok(false);
    }
    let mut reader = TokenReader::new(arguments);
    let mut follows_value_kind = false;
    while reader.position() < arguments.len() as u64 {
        let token = reader.token()?;
        if follows_value_kind
            && matches!(
                token,
                Token::String(b"hidden_dynamic_lds_size" | b"dynamic_shared_pointer")
            )
        {
            return Ok(true);
        }
        follows_value_kind = matches!(token, Token::String(b".value_kind"));
    }
    Ok(false)
}

fn dimensions(sizes: &Value) -> Option<[u64; 3]> {
    let [x, y, z] = sizes.as_list()? else { return None };
    Some([x.as_u64()?, y.as_u64()?, z.as_u64()?])
}
