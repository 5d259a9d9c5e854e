//! Giving the sections of bundles in an ELF host file new contents, of any size.

mod layout;
mod new_segment;
mod references;
mod segment;
mod table;

use object::LittleEndian as LE;

use super::read::{E_MACHINE_OFFSET, Elf};
use crate::base::{Error, Result};
use crate::format::common::pack::Packed;
use crate::io::patch::Patch;
use crate::io::{Bytes, Rope};
use layout::HostLayout;

/// `data` with new contents for some sections, which are given in file order.
pub fn resize(data: &Bytes, sections: &[Packed]) -> Result<Rope> {
    let file = Elf::parse(data)?;
    if !file.is_supported_host() {
        let cause = "only x86-64 and AArch64 host files can be rewritten";
        return Err(Error::unsupported(E_MACHINE_OFFSET as u64, cause));
    }
    let mut patch = Patch::new(data);
    let mut layout = HostLayout::read(&file)?;
    let mut indices = Vec::new();
    for packed in sections {
        indices.push(layout.resize(packed, &mut patch)?);
    }
    let new_segment = if layout.leavers.is_empty() {
        layout.spare_headers()?;
        layout.shift_offsets();
        None
    } else {
        Some(layout.add_segment(&mut patch)?)
    };

    for (packed, index) in sections.iter().zip(indices) {
        let new_address = layout.sections[index].sh_addr.get(LE);
        references::repoint(&file, index, new_address, packed, &mut patch)?;
    }
    let cleared = new_segment.as_ref().and_then(|segment| segment.cleared);
    let appendix = new_segment.map(|segment| segment.into_appendix(&mut patch)).transpose()?;
    layout.write(cleared, &mut patch);
    let mut resized = patch.finish()?;
    resized.append(appendix.unwrap_or_default());
    Ok(resized)
}
