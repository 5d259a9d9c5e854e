//! Trying a destination before there is a result for it.

use std::path::Path;

use super::copy::TreeCopy;
use super::tree::DirectoryTree;
use crate::base::Result;
use crate::io::Rope;
use crate::rewrite::engine::Engine;
use crate::rewrite::source::Source;
use crate::rewrite::{Policy, WriteMode};
use crate::walk::Input;

impl<P: Policy> Engine<'_, P> {
    pub fn check_destination(&self, input: &Path) -> Result<()> {
        match self.mode {
            WriteMode::CopyTo(output) if input.is_dir() => {
                TreeCopy::start(&DirectoryTree::read(input)?, output, P::VERB).map(drop)
            }
            WriteMode::CopyTo(output) => {
                let input = Input::from(input);
                let source = Source::of_input(&input, self.threads)?;
                check_writable(&self.checked_output(&source, &input, output)?)
            }
            WriteMode::InPlace if input.is_file() => check_writable(input),
            WriteMode::InPlace | WriteMode::DryRun => Ok(()),
        }
    }
}

/// Stages nothing beside `file`, or beside the first of its folders that would have to be made.
fn check_writable(file: &Path) -> Result<()> {
    let missing = file.ancestors().take_while(|path| path.file_name().is_some() && !path.exists());
    Rope::from(Vec::<u8>::new()).stage(missing.last().unwrap_or(file)).map(drop)
}
