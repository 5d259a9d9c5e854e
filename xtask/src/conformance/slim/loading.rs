//! Slimmed x86-64 libraries, programs, objects and loose files, in the HIP runtime.

use std::fs;

use anyhow::{Context as _, Result};

use super::workshop::{ALL_GPUS, KEPT, Workshop};
use super::{STRIP_AND_COMPRESS, sameness_after};
use crate::conformance::runtime::Sameness;
use crate::context::Context;

/// One way to compile the units, and the files that are linked from those objects.
pub struct Compilation {
    pub flags: &'static str,
    pub links: &'static [Link],
}

pub struct Link {
    pub output: &'static str,
    pub flags: &'static str,
}

const fn link(output: &'static str, flags: &'static str) -> Link {
    Link { output, flags }
}

pub const COMPILATIONS: &[Compilation] = &[
    Compilation {
        flags: "-fPIC",
        links: &[
            link("gnu.so", "-shared -fuse-ld=bfd"),
            link("gnu-one-segment.so", "-shared -fuse-ld=bfd -Wl,-z,noseparate-code"),
            link("gnu-relr.so", "-shared -fuse-ld=bfd -Wl,-z,pack-relative-relocs"),
            link("gnu-emit-relocs.so", "-shared -fuse-ld=bfd -Wl,--emit-relocs"),
            link("gold.so", "-shared -fuse-ld=gold"),
            link("lld.so", "-shared -fuse-ld=lld"),
            link("lld-relr.so", "-shared -fuse-ld=lld -Wl,-z,pack-relative-relocs"),
            link("gnu-pie", "probe.o -rdynamic -pie -fuse-ld=bfd"),
            link("lld-pie", "probe.o -rdynamic -pie -fuse-ld=lld"),
        ],
    },
    Compilation {
        flags: "-fno-pic",
        links: &[
            link("gnu-fixed", "probe.o -rdynamic -no-pie -fuse-ld=bfd"),
            link("lld-fixed", "probe.o -rdynamic -no-pie -fuse-ld=lld"),
        ],
    },
    Compilation {
        flags: "-fPIC --offload-compress",
        links: &[link("compressed.so", "-shared -fuse-ld=bfd")],
    },
    Compilation {
        flags: "-fPIC -fgpu-rdc",
        links: &[
            link("gnu-rdc.so", "-shared -fuse-ld=bfd"),
            link("lld-rdc.so", "-shared -fuse-ld=lld"),
        ],
    },
    Compilation {
        flags: "-fPIC --offload-new-driver",
        links: &[link("new-driver.so", "-shared -fuse-ld=lld")],
    },
    Compilation {
        flags: "-fPIC -fgpu-rdc --offload-new-driver",
        links: &[link("new-driver-rdc.so", "-shared -fuse-ld=bfd")],
    },
];

pub const PATCHELF: &str = "patchelf --set-rpath /some/where/else/entirely";

/// What packagers do to a library afterwards.
pub const PACKAGING_TOOLS: [&str; 3] = ["strip", "llvm-strip", PATCHELF];

/// Each x86-64 form gives the runtime the kept code, runs and unwinds, whatever is done to it next.
pub fn linked_files(context: &Context) -> Result<String> {
    let workshop = Workshop::new(context)?;
    let mut forms = 0;
    let mut loads = 0;
    for compilation in COMPILATIONS {
        let objects = workshop.compile("unit", compilation.flags)?;
        for Link { output, flags } in compilation.links {
            workshop.link(
                &objects,
                compilation.flags,
                ALL_GPUS,
                &format!("{flags} -o {output}"),
            )?;
            loads += load_every_way(&workshop, output).with_context(|| format!("form {output}"))?;
            forms += 1;
        }
    }
    // Wheel builders run patchelf first, which leaves segments and tables in any order.
    for name in ["gnu.so", "lld.so", "gnu-fixed"] {
        workshop.run(&format!("{PATCHELF} {name}"))?;
        loads +=
            load_every_way(&workshop, name).with_context(|| format!("{name} after patchelf"))?;
        forms += 1;
    }
    Ok(format!("{forms} forms, loaded in {loads} states"))
}

/// Returns the number of states in which the file was loaded.
fn load_every_way(workshop: &Workshop, name: &str) -> Result<usize> {
    let original = workshop.load(name)?;
    let slim = format!("slim-{name}");
    let copy = format!("copy-{name}");
    let mut loads = 0;
    for flags in ["", STRIP_AND_COMPRESS] {
        let sameness = sameness_after(flags);
        workshop.slim(name, flags, &slim)?;
        workshop.ensure_loads(&slim, &original, sameness)?;
        loads += 1;
        for tool in PACKAGING_TOOLS {
            fs::copy(workshop.path(&slim), workshop.path(&copy))?;
            workshop.run(&format!("{tool} {copy}"))?;
            workshop
                .ensure_loads(&copy, &original, sameness)
                .with_context(|| format!("after {tool}"))?;
            loads += 1;
        }
    }
    workshop.ensure_dropped(name, &slim)?;
    Ok(loads)
}

/// Bundles and code objects that are files of their own load after `slim`.
pub fn loose_files(context: &Context) -> Result<String> {
    let workshop = Workshop::new(context)?;
    let bare = format!("--no-offload-arch=all --offload-arch={KEPT} --no-gpu-bundle-output");
    let mut loads = 0;
    for (compile_flags, slim_flag_sets) in [
        ("", &["", "--compress", "--strip-debug", STRIP_AND_COMPRESS][..]),
        ("--offload-compress", &["", "--strip-debug"]),
        (&bare, &["--strip-debug"]),
    ] {
        workshop.compile("unit", &format!("--cuda-device-only {compile_flags}"))?;
        fs::rename(workshop.path("unit1.o"), workshop.path("loose.co"))?;
        let original = workshop.load("loose.co")?;
        for flags in slim_flag_sets {
            workshop.slim("loose.co", flags, "slim.co")?;
            workshop
                .ensure_loads("slim.co", &original, sameness_after(flags))
                .with_context(|| format!("`{compile_flags}`, slimmed with `{flags}`"))?;
            loads += 1;
        }
    }
    Ok(format!("{loads} slimmed bundles and code objects"))
}

/// What a linker is given, before and after `slim`.
struct LinkerInputs {
    original: &'static str,
    slimmed: &'static str,
}

/// Slimmed objects and archives link with both linkers, and the results load.
pub fn objects(context: &Context) -> Result<String> {
    let workshop = Workshop::new(context)?;
    let kept_gpu = format!("--offload-arch={KEPT}");
    let mut links = 0;
    for compile_flags in ["-fPIC", "-fPIC -fgpu-rdc", "-fPIC -fgpu-rdc --offload-new-driver"] {
        for LinkerInputs { original, slimmed } in slim_objects(&workshop, compile_flags)? {
            for linker in ["bfd", "lld"] {
                let flags = format!("-shared -fuse-ld={linker} -o linked.so");
                workshop.link(original, compile_flags, ALL_GPUS, &flags)?;
                let expected = workshop.load("linked.so")?;
                workshop.link(slimmed, compile_flags, &kept_gpu, &flags)?;
                workshop
                    .ensure_loads("linked.so", &expected, Sameness::Segments)
                    .with_context(|| format!("{compile_flags}: {slimmed}"))?;
                links += 1;
            }
        }
    }
    Ok(format!("{links} links of slimmed objects and archives"))
}

/// Slims the units' objects, and where it can, their partial link and an archive of them.
fn slim_objects(workshop: &Workshop, compile_flags: &str) -> Result<Vec<LinkerInputs>> {
    let objects = workshop.compile("unit", compile_flags)?;
    workshop.slim("unit1.o", "", "slim1.o")?;
    workshop.slim("unit2.o", "", "slim2.o")?;
    let mut inputs = vec![LinkerInputs { original: "unit1.o unit2.o", slimmed: "slim1.o slim2.o" }];
    if compile_flags.contains("rdc") {
        return Ok(inputs);
    }

    workshop.run(&format!("ld -r {objects} -o both.o"))?;
    workshop.slim("both.o", "", "slim.o")?;
    inputs.push(LinkerInputs { original: "both.o", slimmed: "slim.o" });

    workshop.run(&format!("ar rcs both.a {objects}"))?;
    workshop.slim("both.a", "", "slim.a")?;
    // The archive's members are found through its index.
    inputs.push(LinkerInputs { original: "-u host_check both.a", slimmed: "-u host_check slim.a" });
    Ok(inputs)
}
