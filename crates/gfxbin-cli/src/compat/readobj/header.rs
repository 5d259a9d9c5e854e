//! `--file-header`

use std::io::Write;

use anyhow::Result;
use gfxbin::isa::{Family, Processor};
use object::read::elf::FileHeader;
use object::{Endianness, elf};

use super::Style;

/// A constant, as llvm-readobj and as llvm-readelf spell it.
type Name = (u16, &'static str, &'static str);

const OS_ABIS: &[Name] = &[
    (0, "SystemV", "UNIX - System V"),
    (3, "GNU/Linux", "UNIX - GNU"),
    (9, "FreeBSD", "UNIX - FreeBSD"),
];

const AMDGPU_OS_ABIS: &[Name] = &[
    (64, "AMDGPU_HSA", "AMDGPU - HSA"),
    (65, "AMDGPU_PAL", "AMDGPU - PAL"),
    (66, "AMDGPU_MESA3D", "AMDGPU - MESA3D"),
];

const TYPES: &[Name] = &[
    (0, "None", "NONE (none)"),
    (1, "Relocatable", "REL (Relocatable file)"),
    (2, "Executable", "EXEC (Executable file)"),
    (3, "SharedObject", "DYN (Shared object file)"),
    (4, "Core", "CORE (Core file)"),
];

const MACHINES: &[Name] = &[
    (3, "EM_386", "Intel 80386"),
    (21, "EM_PPC64", "PowerPC64"),
    (62, "EM_X86_64", "Advanced Micro Devices X86-64"),
    (183, "EM_AARCH64", "AArch64"),
    (224, "EM_AMDGPU", "EM_AMDGPU"),
    (243, "EM_RISCV", "RISC-V"),
];

/// One setting in `e_flags`.
struct Flag {
    value: u32,
    constant: String,
    word: String,
}

pub fn print<H: FileHeader<Endian = Endianness>>(
    data: &[u8],
    style: Style,
    out: &mut dyn Write,
) -> Result<()> {
    let header = H::parse(data)?;
    let (endian, ident) = (header.endian()?, header.e_ident());
    let (machine, raw_flags) = (header.e_machine(endian), header.e_flags(endian).0);
    let is_amdgpu = machine == elf::EM_AMDGPU;
    let flags =
        if is_amdgpu { amdgpu_flags(raw_flags, ident.abi_version) } else { Some(Vec::new()) };

    let named =
        |names: &[Name], value: u16| match (names.iter().find(|name| name.0 == value), style) {
            (Some((_, name, _)), Style::Llvm) => format!("{name} ({value:#X})"),
            (Some((_, _, name)), Style::Gnu) => (*name).to_owned(),
            (None, Style::Llvm) => format!("{value:#X}"),
            (None, Style::Gnu) => format!("{value:x}"),
        };
    let os_abis = [OS_ABIS, if is_amdgpu { AMDGPU_OS_ABIS } else { &[] }].concat();
    let os_abi = named(&os_abis, ident.os_abi.0.into());
    let (kind, machine) = (named(TYPES, header.e_type(endian).0), named(MACHINES, machine.0));
    let class = named(&[(1, "32-bit", "ELF32"), (2, "64-bit", "ELF64")], data[4].into());
    let orders = [
        (1, "LittleEndian", "2's complement, little endian"),
        (2, "BigEndian", "2's complement, big endian"),
    ];
    let (order, file_version, abi_version) = (named(&orders, data[5].into()), data[6], data[8]);

    let (version, entry): (u32, u64) = (header.e_version(endian), header.e_entry(endian).into());
    let (phoff, shoff): (u64, u64) = (header.e_phoff(endian).into(), header.e_shoff(endian).into());
    let (size, phentsize) = (header.e_ehsize(endian), header.e_phentsize(endian));
    let (phnum, shentsize) = (header.e_phnum(endian), header.e_shentsize(endian));
    // A count that does not fit its field is kept in the first section header.
    let with_real = |field: u32, real: Option<u32>| match real.filter(|&real| real != field) {
        Some(real) => format!("{field} ({real})"),
        None => field.to_string(),
    };
    let shnum = with_real(header.e_shnum(endian).into(), header.shnum(endian, data).ok());
    let shstrndx =
        with_real(header.e_shstrndx(endian).0.into(), header.shstrndx(endian, data).ok());

    if style == Style::Gnu {
        let magic: String = data[..16].iter().map(|byte| format!(" {byte:02x}")).collect();
        let words: String = flags.iter().flatten().map(|flag| format!(", {}", flag.word)).collect();
        // LLVM leaves an empty word before a generic version that stands alone.
        let words = if words.starts_with(", generic") { format!(", {words}") } else { words };
        let current = if file_version == 1 { " (current)" } else { "" };
        writeln!(out, "ELF Header:\n  Magic:  {magic}")?;
        for (label, value) in [
            ("Class:", class),
            ("Data:", order),
            ("Version:", format!("{file_version:x}{current}")),
            ("OS/ABI:", os_abi),
            ("ABI Version:", abi_version.to_string()),
            ("Type:", kind),
            ("Machine:", machine),
            ("Version:", format!("{version:#x}")),
            ("Entry point address:", format!("{entry:#x}")),
            ("Start of program headers:", format!("{phoff} (bytes into file)")),
            ("Start of section headers:", format!("{shoff} (bytes into file)")),
            ("Flags:", format!("{raw_flags:#x}{words}")),
            ("Size of this header:", format!("{size} (bytes)")),
            ("Size of program headers:", format!("{phentsize} (bytes)")),
            ("Number of program headers:", phnum.to_string()),
            ("Size of section headers:", format!("{shentsize} (bytes)")),
            ("Number of section headers:", shnum),
            ("Section header string table index:", shstrndx),
        ] {
            writeln!(out, "  {label:<35}{value}")?;
        }
        return Ok(());
    }

    let unused: Vec<_> = data[9..16].iter().map(|byte| format!("{byte:02X}")).collect();
    let unused = unused.join(" ");
    let flags = flags.map_or(format!(": {raw_flags:#X}"), |mut flags| {
        flags.sort_by(|a, b| a.constant.cmp(&b.constant));
        let line = |flag: &Flag| format!("    EF_AMDGPU_{} ({:#X})\n", flag.constant, flag.value);
        format!(" [ ({raw_flags:#X})\n{}  ]", flags.iter().map(line).collect::<String>())
    });
    Ok(write!(
        out,
        "\
ElfHeader {{
  Ident {{
    Magic: (7F 45 4C 46)
    Class: {class}
    DataEncoding: {order}
    FileVersion: {file_version}
    OS/ABI: {os_abi}
    ABIVersion: {abi_version}
    Unused: ({unused})
  }}
  Type: {kind}
  Machine: {machine}
  Version: {version}
  Entry: {entry:#X}
  ProgramHeaderOffset: {phoff:#X}
  SectionHeaderOffset: {shoff:#X}
  Flags{flags}
  HeaderSize: {size}
  ProgramHeaderEntrySize: {phentsize}
  ProgramHeaderCount: {phnum}
  SectionHeaderEntrySize: {shentsize}
  SectionHeaderCount: {shnum}
  StringTableSectionIndex: {shstrndx}
}}
"
    )?)
}

/// LLVM goes by the ABI version alone, whatever the OS. `None` if that is too new to tell.
fn amdgpu_flags(flags: u32, abi_version: u8) -> Option<Vec<Flag>> {
    let processor = Processor::from_elf_machine(flags as u8).map(|gpu| {
        let arch = if gpu.family == Family::R600 { "R600" } else { "AMDGCN" };
        let constant = format!("MACH_{arch}_{}", gpu.name.to_uppercase().replace('-', "_"));
        Flag { value: flags & 0xff, constant, word: gpu.name.to_owned() }
    });
    let feature = |name: &str, bit_v3: u32, shift_v4: u32| {
        let (value, setting, sign) = match (abi_version, flags >> shift_v4 & 3) {
            (0 | 1, _) => (flags & bit_v3, "V3", ""),
            (_, 1) => (1 << shift_v4, "ANY_V4", ""),
            (_, 2) => (2 << shift_v4, "OFF_V4", "-"),
            (_, bits) => (bits << shift_v4, "ON_V4", "+"),
        };
        let constant = format!("FEATURE_{}_{setting}", name.to_uppercase());
        (value != 0).then(|| Flag { value, constant, word: format!("{name}{sign}") })
    };
    let generic =
        Some(flags >> 24).filter(|&version| version > 0 && abi_version == 4).map(|version| {
            let (constant, word) =
                (format!("GENERIC_VERSION_V{version}"), format!("generic_v{version}"));
            Flag { value: version << 24, constant, word }
        });
    let all = [processor, feature("xnack", 0x100, 8), feature("sramecc", 0x200, 10), generic];
    (abi_version <= 4).then(|| all.into_iter().flatten().collect())
}
