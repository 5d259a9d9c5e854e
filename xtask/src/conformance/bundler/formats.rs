//! Text and binary bundles, and error messages.

use anyhow::{Result, ensure};

use super::{HIP, HOST, Workshop, numbered};
use crate::context::Context;
use crate::tools::{ensure_same_text, llvm};

const TYPES: [&str; 11] = ["i", "ii", "cui", "hipi", "d", "ll", "s", "bc", "gch", "ast", "o"];

/// Plain bundles are LLVM's to the byte, and each tool reads what the other compresses.
pub fn bytes(context: &Context) -> Result<String> {
    let shop = Workshop::new(context)?;
    let long = "int a;\n".repeat(30_000);
    for (index, text) in ["host\n", "", "no newline", &long].iter().enumerate() {
        shop.write(&format!("in{index}"), text)?;
    }
    let id_sets = [
        format!("{HOST},{HIP}-gfx90a:xnack-:sramecc+,{HIP}unknown-gfx1100,{HIP}-gfx10-3-generic"),
        format!("{HIP}-gfx906:xnack+,{HIP}-gfx906:xnack-,hipv4-spirv64-amd-amdhsa--amdgcnspirv"),
        "openmp-nvptx64-nvidia-cuda--sm_70,openmp-powerpc64le-ibm-linux-gnu,\
         host-x86_64-pc-windows-msvc19.33.0,hip-spirv64----generic"
            .to_owned(),
    ];
    let mut count = 0;
    for (index, file_type) in TYPES.iter().enumerate() {
        for (set, ids) in id_sets.iter().enumerate() {
            let entries = ids.split(',').count();
            let common = format!("-type={file_type} -targets={ids}");
            let align = [1, 4096, 24][(index + set) % 3];
            let bundle =
                format!("{common} -bundle-align={align}{}", numbered("input", "in", entries));
            let unbundle = |tool, input| {
                let outputs = numbered("output", "out", entries);
                shop.run(tool, &format!("{common} -unbundle -input={input}{outputs}"))?;
                (0..entries).try_for_each(|at| {
                    shop.ensure_same(&format!("out{at}"), &format!("in{at}"), &common)
                })
            };
            for flag in ["", "-compress"] {
                shop.run(&shop.ours, &format!("{bundle} {flag} -output=ours"))?;
                shop.run(&shop.theirs, &format!("{bundle} {flag} -output=theirs"))?;
                unbundle(&shop.ours, "theirs")?;
                unbundle(&shop.theirs, "ours")?;
                if flag.is_empty() {
                    shop.ensure_same("ours", "theirs", &bundle)?;
                }
                count += 1;
            }
        }
    }
    Ok(format!("{count} bundles cross both ways; the {} plain ones are identical", count / 2))
}

/// LLVM 19, like ROCm 6.2 and 6.3, reads only header version 2.
pub fn versions(context: &Context) -> Result<String> {
    let (shop, old) = (Workshop::new(context)?, llvm(19, "clang-offload-bundler")?);
    shop.write("code", "device code ".repeat(1 << 19))?;
    let bundle = format!(
        "-type=o -compress -targets={HOST},{HIP}-gfx906 -input=/dev/null -input=code -output=b"
    );
    let unbundle = |tool| {
        shop.run(tool, &format!("-type=o -unbundle -targets={HIP}-gfx906 -input=b -output=out"))?;
        shop.ensure_same("out", "code", "a compressed bundle")
    };
    shop.run(&shop.ours, &bundle)?;
    unbundle(&old)?;
    shop.run(&old, &bundle)?;
    unbundle(&shop.ours)?;
    for version in ["2", "3"] {
        for (writer, reader) in [(&shop.ours, &shop.theirs), (&shop.theirs, &shop.ours)] {
            let mut command = shop.command(writer, &bundle);
            ensure!(command.env("COMPRESSED_BUNDLE_FORMAT_VERSION", version).status()?.success());
            ensure!(shop.read("b")?[4].to_string() == version, "the version is not {version}");
            unbundle(reader)?;
            let account = shop.command(&shop.theirs, "-type=o -list -verbose -input=b").output()?;
            ensure!(String::from_utf8(account.stderr)?.contains("Hashes match: Yes"));
        }
    }
    Ok("LLVM 19 reads the default; versions 2 and 3 cross both ways, with the right hash".into())
}

/// A bundle that is larger than zstd's window.
pub fn large(context: &Context) -> Result<String> {
    let shop = Workshop::new(context)?;
    std::fs::File::create(shop.directory.join("zeros"))?.set_len(300 << 20)?;
    shop.write("code", "device code")?;
    let targets = format!("-targets={HOST},{HIP}-gfx906");
    shop.run(
        &shop.ours,
        &format!("-type=bc -compress {targets} -input=zeros -input=code -output=b"),
    )?;
    let unbundle = format!("-type=bc -unbundle -targets={HIP}-gfx906 -input=b -output=out");
    for tool in shop.both() {
        shop.run(tool, &unbundle)?;
        shop.ensure_same("out", "code", "a large bundle")?;
    }
    let mut damaged = shop.read("b")?;
    let in_the_code = damaged.len() - 8;
    damaged[in_the_code] ^= 1;
    shop.write("b", damaged)?;
    let status = shop.command(&shop.ours, &unbundle).output()?.status;
    ensure!(status.code() == Some(1) && shop.read("out").is_err(), "damage went unnoticed");
    Ok("both tools read 300 MiB that gfxbin streamed, and gfxbin notices damage in it".into())
}

/// Mistakes get LLVM's words and status.
pub fn messages(context: &Context) -> Result<String> {
    let shop = Workshop::new(context)?;
    shop.write("a", "text\n")?;
    shop.write("empty.a", "!<arch>\n")?;
    let cases = "
        -input=a
        -type=o positional
        -type=o
        -type=o -input=a -output=o
        -type=o -inputs=a -input=a
        -type=o -inputs=a -outputs=o -output=o
        -type=o -list -input=a -input=a
        -type=o -list -input=a -output=o
        -type=o -list -input=a -targets=$H
        -type=o -list -unbundle -input=a
        -type=o -list -input=missing
        -type=o -list -input=.
        -type=x -list -input=a
        -type=o -list -input=a -bundle-align=x
        -type=o -list -input=a -compress=x
        -type=o -list -input=a -compression-level=x
        -type=a -input=a -output=o -targets=$G906
        -type=o -input=a -output=o -output=p -targets=$G906
        -type=o -input=a -output=o -targets=$G906,$H
        -type=o -input=a -output=no/o -targets=$G906
        -type=o -input=a -output=o -targets=$G906 -check-input-archive
        -type=o -input=a -output=o -targets=$G906 -check-input-archive -unbundle
        -type=o -unbundle -input=a -input=a -output=o -targets=$G906
        -type=o -unbundle -input=a -output=o -targets=$G906,$H
        -type=o -unbundle -input=a -output=o -targets=$H
        -type=o -unbundle -input=a -output=o -output=p -targets=$H,$G906
        -type=s -unbundle -input=a -output=o -output=p -output=q -targets=$H,$G908,$G906
        -type=a -unbundle -input=empty.a -output=o -targets=$G906
        $TWO=$G906,$G906
        $TWO=$H,hip-amdgcn-amd-amdhsa
        $TWO=$H,hcc-amdgcn-amd-amdhsa--gfx906
        $TWO=$H,foo-foo-amd-amdhsa--gfx906
        $TWO=$H,host-aarch64-unknown-linux-gnu
        $TWO=$G906:xnack+,$G906
        $TWO=$G906:xnack+,$G906:sramecc+
        $TWO=$G906,openmp-amdgcn-amd-amdhsa--gfx908";
    let cases = cases.replace("$TWO", "-type=i -input=a -input=a -output=o -targets");
    let cases = cases.replace("$H", HOST).replace("$G", &format!("{HIP}-gfx"));
    for case in cases.trim().lines() {
        let [ours, theirs] = shop.both().map(|tool| {
            let output = shop.command(tool, case).output()?;
            let text = String::from_utf8(output.stderr)?;
            let text = text.replace(&*tool.to_string_lossy(), "clang-offload-bundler");
            anyhow::Ok(format!("{text}{}", output.status))
        });
        ensure_same_text(case.trim(), &ours?, &theirs?)?;
    }
    Ok(format!("{} mistakes get the same message and status", cases.trim().lines().count()))
}
