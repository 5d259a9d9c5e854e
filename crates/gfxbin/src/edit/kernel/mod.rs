//! Changing one kernel of a code object as text.
//!
//! ```
//! use gfxbin::edit::kernel::KernelEdit;
//!
//! # std::env::set_current_dir("../..")?;
//! let walk = gfxbin::Walk::new("examples/libdemo.so").targets("gfx942".parse()?);
//! let edit = KernelEdit::find(&walk, &gfxbin::KernelFilter::new(["saxpy"]))?;
//! let text = edit.text().replace("s_endpgm", "v_mov_b32 v200, 0 \n s_endpgm");
//! let edited = edit.apply(text.as_bytes())?;
//! assert_eq!(edited.after.resources.vgprs, Some(201));
//! assert!(edited.after.occupancy < edited.before.occupancy);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`replace`](super::replace::replace) puts the result back.

mod follow;
mod registers;
mod splice;

use self::follow::{Amendment, Description, Version};
use self::splice::{Splice, before_size, descriptor_block};
use crate::analysis::{KernelQuery, KernelRow, Launch, kernels};
use crate::asm;
use crate::base::{Error, ErrorKind, Result};
use crate::code_object::CodeObject;
use crate::format::is_debug_section;
use crate::image::names::demangle;
use crate::image::{Image, KernelFilter};
use crate::io::Bytes;
use crate::rewrite::WriteMode;
use crate::source::{Caveat, KernelText, Source};
use crate::walk::{Input, Walk};

/// How many kernels an error names.
const KERNELS_NAMED: usize = 4;

/// One kernel, and the source of the code object around it.
#[derive(Debug)]
pub struct KernelEdit {
    image: Image,
    row: KernelRow,
    description: Description,
    source: Source,
    /// The parts of `source` that are given out.
    kernel: KernelText,
}

/// A code object, and what it says of the kernel.
struct Assembled {
    code: Bytes,
    description: Description,
}

/// The result of an edit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EditedKernel {
    /// The whole code object.
    pub code: Bytes,
    /// The kernel's figures as they were.
    pub before: KernelRow,
    /// Its figures now, for the same launch.
    pub after: KernelRow,
    /// The most work-items that a workgroup could have.
    pub largest_workgroup_before: Option<u32>,
    /// The most that it can have now. More vector registers leave room for fewer.
    pub largest_workgroup_after: Option<u32>,
}

impl KernelEdit {
    /// Opens the one kernel of `walk` that `filter` keeps. Of several, one is chosen if its whole
    /// name was asked for.
    ///
    /// The error is of the kind [`NoMatch`](ErrorKind::NoMatch) if there is none.
    pub fn find(walk: &Walk, filter: &KernelFilter) -> Result<Self> {
        let mut found = matching_kernels(walk, filter)?;
        let is_named = |(_, row): &(Image, KernelRow)| is_whole_name(&row.name, filter);
        if found.iter().any(is_named) {
            found.retain(is_named);
        }
        if found.len() > 1 {
            return Err(ambiguity(&found));
        }
        let (image, row) =
            found.pop().ok_or_else(|| Error::new(ErrorKind::NoMatch, "no kernel matches"))?;
        Self::open(&image, row).map_err(|error| error.within(image.location()))
    }

    fn open(image: &Image, row: KernelRow) -> Result<Self> {
        // The file may be built anew during the edit, and `replace` must be able to tell.
        let image = image.snapshot()?;
        let data = image.data()?;
        let object = CodeObject::parse(&data)?;
        let source = object.source()?;
        let Some(kernel) = source.kernels.iter().find(|kernel| kernel.name == row.name) else {
            let cause =
                format_args!("{} has no code and descriptor of its own", demangle(&row.name));
            return Err(Error::new(ErrorKind::Unsupported, cause));
        };
        let mut kernel = kernel.clone();
        kernel.code.end = kernel.code.start + before_size(&source.text[kernel.code.clone()]).len();
        let description = Description::of(&object, &row.name)?;
        Ok(Self { image, row, description, source, kernel })
    }

    /// The code object that the kernel is in.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// What the code object loses, or cannot do, by being assembled again.
    pub fn caveats(&self) -> &[Caveat] {
        &self.source.caveats
    }

    /// Refuses to have the only copy of the code object's DWARF dropped, as an edit in place would.
    pub fn check_debug_is_kept(&self, mode: &WriteMode) -> Result<()> {
        if *mode == WriteMode::InPlace && self.caveats().iter().any(drops_dwarf) {
            let cause = "an edit drops the code object's debug information; \
                         write a copy, or ask to strip it";
            return Err(Error::invalid(cause).within(self.image.location()));
        }
        Ok(())
    }

    /// The kernel's instructions, then its descriptor unless no directives give that.
    pub fn text(&self) -> String {
        let KernelText { code, descriptor, .. } = &self.kernel;
        let code = &self.source.text[code.clone()];
        let descriptor = &self.source.text[descriptor.clone()];
        match descriptor_block(descriptor) {
            Some(_) => [code, descriptor].join("\n"),
            None => code.to_owned(),
        }
    }

    /// The code object with `text`, as it was saved, in the place of [`Self::text`].
    ///
    /// If the code now uses more registers, the descriptor and the metadata follow it, and the
    /// metadata follows the descriptor's memory sizes. A fault of the text is an error with the
    /// detail [`AssemblyError`](asm::AssemblyError), whose lines count in `text`.
    pub fn apply(&self, text: &[u8]) -> Result<EditedKernel> {
        let text = asm::text::decode(text)?;
        let old = self.image.data()?;
        let Assembled { code, description } = if text == self.text() {
            Assembled { code: old, description: self.description }
        } else {
            self.assemble(&old, &text)?
        };

        let launch =
            Launch { lds: self.row.launch_lds, workgroup_size: self.row.launch_workgroup_size };
        let walk = Walk::new(Input::Memory(self.row.file.to_string(), code.clone()));
        let query = KernelQuery { filter: KernelFilter::new([&self.row.name]), launch };
        let rows: Vec<_> = kernels(&walk, query).collect::<Result<_>>()?;
        let after = rows.into_iter().flatten().find(|row| row.name == self.row.name);
        let after = after.ok_or_else(follow::kernel_is_gone)?;
        Ok(EditedKernel {
            largest_workgroup_before: self.description.largest_workgroup,
            largest_workgroup_after: description.largest_workgroup,
            code,
            before: self.row.clone(),
            after,
        })
    }

    fn assemble(&self, old: &[u8], text: &str) -> Result<Assembled> {
        let name = &self.row.name;
        let mut splice = Splice::new(&self.source, &self.kernel, text);
        let mut code = splice.assemble()?;
        let mut description = self.describe(&code)?;
        let amendment = Amendment::new(
            &Version { object: &CodeObject::parse(old)?, description: self.description },
            &Version { object: &CodeObject::parse(&code)?, description },
            name,
        )?;
        if amendment.leaves(&description) {
            return Ok(Assembled { code: code.into(), description });
        }
        if !amendment.metadata.is_empty() {
            splice.amend_metadata(name, &amendment.metadata)?;
            code = splice.assemble()?;
            description = self.describe(&code)?;
        }
        amendment.write_descriptor(&mut code, &description)?;
        Ok(Assembled { description: self.describe(&code)?, code: code.into() })
    }

    fn describe(&self, code: &[u8]) -> Result<Description> {
        Description::of(&CodeObject::parse(code)?, &self.row.name)
    }
}

fn drops_dwarf(caveat: &Caveat) -> bool {
    let Caveat::LeftOut(names) = caveat else { return false };
    names.iter().any(|name| is_debug_section(name.as_bytes()))
}

fn matching_kernels(walk: &Walk, filter: &KernelFilter) -> Result<Vec<(Image, KernelRow)>> {
    let filter = filter.clone();
    let in_each_image = walk.stream_images(move |image| {
        let rows = KernelRow::of_image(image, &filter)?;
        Ok(Vec::from_iter(rows.into_iter().map(|row| (image.clone(), row))))
    });
    let found: Vec<_> = in_each_image.collect::<Result<_>>()?;
    Ok(found.into_iter().flatten().collect())
}

/// Whether `filter` has the symbol `name`, or its C++ name with or without the parameters.
fn is_whole_name(name: &str, filter: &KernelFilter) -> bool {
    let demangled = demangle(name);
    let signature = demangled.strip_prefix("void ").unwrap_or(&demangled);
    filter.texts().iter().any(|text| {
        let parameters = signature.strip_prefix(text.as_str());
        text == name
            || *text == demangled
            || parameters.is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
    })
}

fn ambiguity(found: &[(Image, KernelRow)]) -> Error {
    let first = &found[0].1;
    let differ_in_name = found.iter().any(|(_, row)| row.name != first.name);
    let differ_in_target = found.iter().any(|(_, row)| row.target != first.target);
    let mut choices: Vec<String> = Vec::new();
    for (image, row) in found {
        let choice = match (&row.target, &row.uri) {
            _ if differ_in_name => demangle(&row.name).to_string(),
            (Some(target), _) if differ_in_target => target.to_string(),
            (_, Some(uri)) => uri.to_string(),
            _ => image.location().to_string(),
        };
        if !choices.contains(&choice) {
            choices.push(choice);
        }
        if choices.len() > KERNELS_NAMED {
            choices[KERNELS_NAMED] = "…".into();
            break;
        }
    }
    let count = found.len();
    Error::invalid(format_args!("{count} kernels match; choose one of: {}", choices.join("; ")))
}
