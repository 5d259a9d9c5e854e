//! Putting code back.

use std::num::NonZero;
use std::sync::LazyLock;

use gfxbin::edit::kernel::KernelEdit;
use gfxbin::edit::replace::{ReplaceOptions, replace_in_memory};
use gfxbin::{Bytes, Image, KernelFilter, Result};
use gfxbin_testkit::code_object;

use super::walk;

const GPU: &str = "gfx1100";
/// More than a page, so that what follows the image in a linked file has to move.
const LONGEST_NAME: usize = 5000;

/// The first of two kernels.
pub static EDIT: LazyLock<KernelEdit> = LazyLock::new(|| {
    let builder =
        gfxbin::code_object::builder::CodeObjectBuilder::new(GPU.parse().unwrap()).unwrap();
    let assemble = |name, text| builder.assemble(name, text, &Default::default()).unwrap();
    let first = assemble("first", "1: v_add_f32 v1, v0, v0 \n s_cbranch_scc0 1b \n s_endpgm");
    let second = assemble("second", "s_cbranch_scc0 2f \n v_mov_b32 v2, 7 \n 2: s_endpgm");
    let object = builder.kernel(first).unwrap().kernel(second).unwrap().shared().unwrap();
    KernelEdit::find(&walk(&object), &KernelFilter::new(["first"])).unwrap()
});

/// Replacing an image fails, or changes that image and no other.
pub fn replace(data: &[u8]) {
    let Ok(before) = images(data) else { return };
    let is_for_gpu = |image: &Image| image.target().is_some_and(|target| target.as_str() == GPU);
    let Some(index) = before.iter().position(|(image, _)| is_for_gpu(image)) else { return };
    let checksum: usize = data.iter().map(|&byte| usize::from(byte)).sum();
    let new = code_object(GPU, &"k".repeat(1 + checksum % LONGEST_NAME));
    let options = ReplaceOptions { force: true, threads: NonZero::new(1), ..Default::default() };
    let Ok(output) = replace_in_memory(data.to_vec(), &before[index].0, new.clone(), &options)
    else {
        return;
    };

    let after = images(&output).unwrap();
    let mut expected = Vec::from_iter(before.iter().map(|(_, code)| unpadded(code)));
    expected[index] = unpadded(&new);
    let mut found = Vec::from_iter(after.iter().map(|(_, code)| unpadded(code)));
    // A section that has grown can move behind the others.
    expected.sort_unstable();
    found.sort_unstable();
    assert!(found == expected, "{}", before[index].0.location());
}

/// Code that lies in other data keeps its size, and is filled up with zeros.
fn unpadded(code: &[u8]) -> &[u8] {
    &code[..code.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn images(data: &[u8]) -> Result<Vec<(Image, Bytes)>> {
    walk(data).stream_images(|image: &Image| Ok((image.clone(), image.data()?))).collect()
}

/// Any text for a kernel is refused in words, or gives a code object that can be edited again.
pub fn kernel(text: &[u8]) {
    // Nested repetitions take seconds, and are the assembler's matter.
    if String::from_utf8_lossy(text).to_lowercase().matches(".rep").count() > 1 {
        return;
    }
    let Ok(edited) = EDIT.apply(text).map_err(|error| error.to_string()) else { return };
    KernelEdit::find(&walk(&edited.code), &KernelFilter::new(["first"])).unwrap();
}
