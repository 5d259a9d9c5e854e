//! Giving the sections of bundles in a PE image or a COFF object new contents, of any size.

mod growth;
mod image;
mod layout;

use object::FileKind;

use crate::base::{Error, Result};
use crate::format::common::pack::Packed;
use crate::io::{Bytes, Rope};
use layout::CoffLayout;

/// `data` with new contents for some sections, which are given in file order.
pub fn resize(data: &Bytes, sections: &[Packed]) -> Result<Rope> {
    match FileKind::parse(&**data) {
        Ok(FileKind::Pe64) => image::resize(data, sections),
        Ok(FileKind::Coff) => resize_object(data, sections),
        _ => Err(Error::unsupported(0, "32-bit images and /bigobj objects cannot be rewritten")),
    }
}

fn resize_object(data: &Bytes, sections: &[Packed]) -> Result<Rope> {
    let mut layout = CoffLayout::read(data, 0)?;
    for packed in sections {
        let (index, section) = layout.section_of(packed)?;
        layout.set_raw_data(index, packed.contents.clone(), 1);
        layout.move_symbols(packed, index, index)?;
        // A wrapper holds its bundle's offset in the section. Compilers write only one bundle.
        if layout.name_of(section)? == b".hip_fatbin" && packed.starts().any(|start| start != 0) {
            let cause = "a COFF object with more than one bundle cannot be rewritten";
            return Err(Error::unsupported(packed.old.offset, cause));
        }
    }
    layout.finish()
}
