//! Object bundles and archives of them.

use anyhow::{Result, ensure};

use super::{HIP, HOST, Workshop};
use crate::context::Context;
use crate::tools::{ensure_same_text, llvm};

/// COMDAT groups, and functions whose addresses are significant.
const SOURCE: &str = "
    template <int N> struct Box { static int value; static int get() { return value + N; } };
    template <int N> int Box<N>::value = N;
    inline int twice(int x) { static int calls; return 2 * x + calls++; }
    int (*table[])() = {Box<1>::get, Box<2>::get};
    extern \"C\" int start() { return twice(table[0]()) + table[1](); }";

type Linkers = &'static [(&'static str, &'static str)];

const LD: (&str, &str) = ("ld", "-e start -s -o linked");
const LLD: (&str, &str) = ("ld.lld", "-e start -s --icf=safe -o linked");
const LLD_LINK: Linkers =
    &[("lld-link", "/entry:start /subsystem:console /nodefaultlib /brepro /out:linked")];

/// Linkers make the same program from a host object, its bundle, and the host taken out again.
pub fn objects(context: &Context) -> Result<String> {
    let shop = Workshop::new(context)?;
    shop.write("host.cpp", SOURCE)?;
    shop.write("device", "device code")?;
    let mut count = 0;
    for (triple, linkers) in [
        ("x86_64-linux-gnu", &[LD, LLD][..]),
        ("i686-linux-gnu", &[LLD]),
        ("powerpc64-linux-gnu", &[LLD]),
        ("x86_64-pc-windows-msvc", LLD_LINK),
    ] {
        let flags = "-c -g -O1 -fno-inline -ffunction-sections -faddrsig -fno-threadsafe-statics";
        shop.llvm("clang", &format!("--target={triple} {flags} host.cpp -o host.o"))?;
        cross(&shop, linkers).map_err(|error| error.context(triple))?;
        count += 1;
    }

    // Each format changes its encoding near 65,280 sections: one object is past that, and the
    // other gets there by being bundled.
    for sections in [65_275, 66_000] {
        for (triple, flags, linkers) in [
            ("x86_64-linux-gnu", "\"aG\",@progbits", &[LD, LLD][..]),
            ("x86_64-pc-windows-msvc", "\"dr\",discard", LLD_LINK),
        ] {
            let is_elf = triple.contains("linux");
            let (prefix, suffix) = if is_elf { (".rodata.", ",comdat") } else { (".rdata$", "") };
            // In ELF a group is a section too.
            let section = |n| {
                format!(".section {prefix}{n},{flags},s{n}{suffix}\n.globl s{n}\ns{n}: .long {n}\n")
            };
            let total = if is_elf { sections / 2 } else { sections };
            let text: String = (0..total).map(section).collect();
            shop.write(
                "host.s",
                format!("{text}.text\n.globl start\nstart: lea s{}(%rip), %rax\n", total - 1),
            )?;
            shop.llvm("llvm-mc", &format!("-triple={triple} -filetype=obj host.s -o host.o"))?;
            cross(&shop, linkers)
                .map_err(|error| error.context(format!("{triple}, {sections} sections")))?;
            count += 1;
        }
    }

    // `ld -r` puts the bundle's sections among the others, and gives each a symbol.
    shop.llvm("clang", "-c -g -ffunction-sections host.cpp -o host.o")?;
    shop.run(
        &shop.ours,
        &format!("-type=o {} -input=host.o -input=device -output=bundle.o", targets()),
    )?;
    for (linker, flags) in [LD, LLD] {
        link(&shop, linker, "-r bundle.o -o partial.o")?;
        unbundle(&shop, &shop.ours, "partial.o")?;
        ensure_same_program(&shop, (linker, flags), "partial.o", "out.o")?;
    }
    Ok(format!(
        "{count} objects cross both ways, and link to the same programs; so does `ld -r` output"
    ))
}

fn targets() -> String {
    format!("-targets={HOST},{HIP}-gfx906")
}

/// Bundles `host.o` with each tool, and unbundles it with the other.
fn cross(shop: &Workshop, linkers: Linkers) -> Result<()> {
    for (writer, reader) in [(&shop.ours, &shop.theirs), (&shop.theirs, &shop.ours)] {
        shop.run(
            writer,
            &format!("-type=o {} -input=host.o -input=device -output=bundle.o", targets()),
        )?;
        let [ours, theirs] =
            shop.both().map(|tool| shop.run(tool, "-type=o -list -input=bundle.o"));
        ensure_same_text("-list", &ours?, &theirs?)?;
        unbundle(shop, reader, "bundle.o")?;
        let made_by_us = if *writer == shop.ours { "bundle.o" } else { "out.o" };
        for &linker in linkers {
            ensure_same_program(shop, linker, "host.o", made_by_us)?;
        }
    }
    Ok(())
}

fn unbundle(shop: &Workshop, tool: &std::path::Path, input: &str) -> Result<()> {
    shop.run(
        tool,
        &format!("-type=o -unbundle {} -input={input} -output=out.o -output=out", targets()),
    )?;
    let left = shop.run(&shop.theirs, "-type=o -list -input=out.o")?;
    ensure!(left.is_empty(), "the host object still has {left}");
    shop.ensure_same("out", "device", input)
}

fn ensure_same_program(
    shop: &Workshop,
    (linker, flags): (&str, &str),
    original: &str,
    other: &str,
) -> Result<()> {
    let program =
        |object| link(shop, linker, &format!("{flags} {object}")).and_then(|_| shop.read("linked"));
    let expected = program(original)?;
    ensure!(program(other)? == expected, "{linker} makes another program from {other}");
    Ok(())
}

fn link(shop: &Workshop, linker: &str, args: &str) -> Result<String> {
    shop.run(if linker == "ld" { linker.into() } else { llvm(22, linker)? }, args)
}

/// Device archives are LLVM's to the byte: names, order and symbol index.
pub fn archives(context: &Context) -> Result<String> {
    let shop = Workshop::new(context)?;
    shop.write("host.cpp", SOURCE)?;
    shop.llvm("clang", "-c host.cpp -o host.o")?;
    shop.llvm("clang", "-c host.cpp --target=amdgcn-amd-amdhsa -nogpulib -emit-llvm -o device.bc")?;
    shop.write("text", "odd")?;
    let (openmp, cuda) = ("openmp-x86_64-pc-linux-gnu", "openmp-nvptx64-nvidia-cuda--sm_70");
    for (name, flags, devices) in [
        (
            "a.o",
            "-type=o",
            format!("{HIP}-gfx906,{HIP}-gfx90a:xnack+ -input=device.bc -input=device.bc"),
        ),
        (
            "a.long.name.obj",
            "-type=o",
            format!("{HIP}-gfx906,{openmp} -input=host.o -input=host.o"),
        ),
        ("c.bc", "-type=bc -compress", format!("{HIP}-gfx90a,{cuda} -input=device.bc -input=text")),
    ] {
        shop.run(
            &shop.ours,
            &format!("-input=host.o {flags} -output={name} -targets={HOST},{devices}"),
        )?;
    }
    let members = "a.o text a.long.name.obj host.o c.bc";
    shop.llvm("llvm-ar", &format!("rc fat.a {members}"))?;
    shop.llvm("llvm-ar", &format!("rcT thin.a {members}"))?;

    let requests = [
        format!("{HIP}-gfx906"),
        format!("{HIP}-gfx90a:xnack+"),
        format!("{HIP}-gfx90a:xnack- -check-input-archive"),
        format!("{HIP}-gfx1100 -allow-missing-bundles"),
        "openmp-amdgcn-amd-amdhsa--gfx906 -hip-openmp-compatible".to_owned(),
        openmp.to_owned(),
        cuda.to_owned(),
    ];
    for archive in ["fat.a", "thin.a"] {
        for request in &requests {
            let args = format!("-type=a -unbundle -input={archive} -targets={request}");
            shop.run(&shop.ours, &format!("{args} -output=ours.a"))?;
            shop.run(&shop.theirs, &format!("{args} -output=theirs.a"))?;
            shop.ensure_same("ours.a", "theirs.a", &args)?;
        }
    }
    Ok(format!("{} device archives are identical", 2 * requests.len()))
}
