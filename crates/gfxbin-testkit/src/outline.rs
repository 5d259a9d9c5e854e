//! What matters in a 64-bit ELF file, as lines of text, for comparing two writers.

const SECTION_HEADER: usize = 64;
const SYMBOL: usize = 24;

fn field(data: &[u8], offset: usize, size: usize) -> usize {
    data[offset..offset + size].iter().rev().fold(0, |number, &byte| number << 8 | byte as usize)
}

fn string(table: &[u8], offset: usize) -> String {
    table[offset..].split(|&byte| byte == 0).next().unwrap().escape_ascii().to_string()
}

/// The header, segments, sections, symbols and relocations. It leaves out what a writer is free to
/// choose: the order of sections and of `.symtab`, and the place of what is not loaded.
pub fn outline(file: &[u8]) -> String {
    let is_shared = field(file, 16, 2) == 3;
    let headers: Vec<&[u8]> =
        file[field(file, 40, 8)..].chunks(SECTION_HEADER).take(field(file, 60, 2)).collect();
    let contents = |header: &[u8]| match field(header, 4, 4) {
        8 => &[][..],
        _ => &file[field(header, 24, 8)..][..field(header, 32, 8)],
    };
    let name_of = |index: usize| match headers.get(index) {
        Some(header) => string(contents(headers[field(file, 62, 2)]), field(header, 0, 4)),
        None => format!("{index:#x}"),
    };
    let symbol = |table: &[u8], index: usize| {
        let entry = &contents(table)[index * SYMBOL..];
        let name = string(contents(headers[field(table, 40, 4)]), field(entry, 0, 4));
        let [info, other, value, size] =
            [(4, 1), (5, 1), (8, 8), (16, 8)].map(|(at, size)| field(entry, at, size));
        format!(
            "`{name}` {info:#x} {other} in {} at {value:#x}+{size}",
            name_of(field(entry, 6, 2))
        )
    };

    let mut lines = vec![format!("header {:x?} {:#x}", &file[..24], field(file, 48, 4))];
    let segments = file[field(file, 32, 8)..].chunks(56).take(field(file, 56, 2));
    for (index, segment) in segments.enumerate() {
        let words: Vec<usize> = (0..7).map(|word| field(segment, 8 * word, 8)).collect();
        lines.push(format!("segment {index} {words:x?}"));
    }
    for (index, &header) in headers.iter().enumerate() {
        let (name, data) = (name_of(index), contents(header));
        let [kind, flags, address, size, align, entry_size] =
            [(4, 4), (8, 8), (16, 8), (32, 8), (48, 8), (56, 8)]
                .map(|(at, size)| field(header, at, size));
        let mut add = |text: String| lines.push(format!("{name}: {text}"));
        match &*name {
            ".strtab" | ".shstrtab" | ".relro_padding" | ".comment" => continue,
            // lld adds a symbol for `.dynamic`.
            ".symtab" => (1..size / SYMBOL)
                .map(|index| symbol(header, index))
                .filter(|line| !line.contains("_DYNAMIC"))
                .for_each(add),
            ".dynsym" => (1..size / SYMBOL).for_each(|n| add(format!("{n} {}", symbol(header, n)))),
            _ if matches!(kind, 4 | 9) && !is_shared => data.chunks(entry_size).for_each(|entry| {
                let target = symbol(headers[field(header, 40, 4)], field(entry, 12, 4));
                add(format!("{:x?} {target} {:x?}", &entry[..12], &entry[16..]));
            }),
            _ => {
                add(format!("{kind} {flags:#x} at {address:#x}+{size} {align} {entry_size}"));
                data.chunks(32).enumerate().for_each(|(n, row)| add(format!("{n:06} {row:02x?}")));
            }
        }
    }
    lines.sort();
    lines.join("\n")
}
