//! The lines that llvm-readobj prints for every object file, whatever the flags.

use std::fmt;

use anyhow::{Result, bail};
use gfxbin::elf::Elf;
use object::read::elf::{Dyn, FileHeader};
use object::{Architecture, Endianness, FileKind, Object, elf};

use crate::render::text::printable;

pub struct Summary {
    format: String,
    arch: &'static str,
    bits: u8,
    /// Only ELF files have one.
    load_name: Option<String>,
}

pub fn of(data: &[u8]) -> Result<Summary> {
    match FileKind::parse(data) {
        Ok(FileKind::Elf32) => of_elf::<elf::FileHeader32<Endianness>>(data),
        Ok(FileKind::Elf64) => of_elf::<elf::FileHeader64<Endianness>>(data),
        Ok(_) => {
            let (format, arch, bits) = match object::File::parse(data)?.architecture() {
                Architecture::X86_64 => ("x86-64", "x86_64", 64),
                Architecture::Aarch64 => ("ARM64", "aarch64", 64),
                Architecture::I386 => ("i386", "i386", 32),
                _ => ("<unknown arch>", "unknown", 32),
            };
            Ok(Summary { format: format!("COFF-{format}"), arch, bits, load_name: None })
        }
        Err(_) => bail!("The file was not recognized as a valid object file"),
    }
}

fn of_elf<H: FileHeader<Endian = Endianness>>(data: &[u8]) -> Result<Summary> {
    const LAST_R600_MACHINE: u8 = 0x10;
    const LAST_AMDGCN_MACHINE: u8 = 0x5f;
    let header = Elf::parse(data)?.header;
    let is_little = header.endian == Endianness::Little;
    let (format, arch) = match header.machine {
        elf::EM_X86_64 => ("x86-64", "x86_64"),
        elf::EM_386 => ("i386", "i386"),
        elf::EM_AARCH64 if is_little => ("littleaarch64", "aarch64"),
        elf::EM_PPC64 if is_little => ("powerpcle", "powerpc64le"),
        elf::EM_PPC64 => ("powerpc", "powerpc64"),
        elf::EM_RISCV if header.is_64 => ("littleriscv", "riscv64"),
        elf::EM_LOONGARCH if header.is_64 => ("loongarch", "loongarch64"),
        elf::EM_AMDGPU => match header.flags as u8 {
            1..=LAST_R600_MACHINE => ("amdgpu", "r600"),
            0x20..=LAST_AMDGCN_MACHINE => ("amdgpu", "amdgcn"),
            _ => ("amdgpu", "unknown"),
        },
        _ => ("unknown", "unknown"),
    };
    let bits = if header.is_64 { 64 } else { 32 };
    let load_name = soname::<H>(data).unwrap_or_else(|| "<Not found>".to_owned());
    Ok(Summary { format: format!("elf{bits}-{format}"), arch, bits, load_name: Some(load_name) })
}

fn soname<H: FileHeader<Endian = Endianness>>(data: &[u8]) -> Option<String> {
    let header = H::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok()?;
    let (entries, strings) = sections.dynamic(endian, data).ok()??;
    let entry = entries.iter().find(|entry| entry.d_tag(endian) == elf::DT_SONAME)?;
    let name = entry.string(endian, sections.strings(endian, data, strings).ok()?).ok()?;
    Some(printable(&String::from_utf8_lossy(name)).into_owned())
}

impl Summary {
    pub fn is_elf(&self) -> bool {
        self.load_name.is_some()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, arch, bits, load_name } = self;
        writeln!(f, "Format: {format}\nArch: {arch}\nAddressSize: {bits}bit")?;
        load_name.iter().try_for_each(|name| writeln!(f, "LoadName: {name}"))
    }
}
