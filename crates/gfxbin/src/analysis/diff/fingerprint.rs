//! A number that stands for a kernel's code, wherever in its code object the kernel lies.

use gfxbin_isa::Processor;
use twox_hash::XxHash3_128;

use crate::base::{Result, Span};
use crate::code::Function;
use crate::code_object::descriptor::Descriptor;
use crate::code_object::{CodeObject, Kernel};

/// How many times its own size may be hashed of one code object.
const MAX_PASSES: u64 = 16;

pub(super) fn hash(bytes: &[u8]) -> u64 {
    XxHash3_128::oneshot(bytes) as u64
}

/// Makes the fingerprints of one code object's kernels.
pub(super) struct Fingerprints<'o, 'a> {
    object: &'o CodeObject<'a>,
    gpu: Option<&'static Processor>,
    /// The hash of all the functions that are no kernels, if there are any.
    callees: Option<u64>,
    /// How many more bytes may be hashed. Symbols that overlap could ask for any number.
    budget: u64,
}

impl<'o, 'a> Fingerprints<'o, 'a> {
    pub fn new(object: &'o CodeObject<'a>, kernels: &[Kernel]) -> Result<Self> {
        let budget = MAX_PASSES * object.elf().data.len() as u64;
        let mut fingerprints = Self { object, gpu: object.processor(), callees: None, budget };
        for function in object.device_functions(kernels)? {
            if let Some(own) = fingerprints.hash_within_budget(function.bytes) {
                let others = fingerprints.callees.unwrap_or(0);
                fingerprints.callees = Some(others.wrapping_add(own));
            }
        }
        Ok(fingerprints)
    }

    /// Covers the instructions, the descriptor and, if the kernel makes a call, every function
    /// that it might reach. `None` if its instructions cannot be found.
    pub fn of(&mut self, kernel: &Kernel) -> Option<u64> {
        let function = Function::of_kernel(self.object, kernel, self.gpu)?;
        let code = self.hash_within_budget(function.bytes)?;
        let descriptor = self.hash_descriptor(kernel).unwrap_or(0);
        let callees = self.callees.filter(|_| function.may_call()).unwrap_or(0);
        Some(hash([code, descriptor, callees].map(u64::to_le_bytes).as_flattened()))
    }

    fn hash_descriptor(&mut self, kernel: &Kernel) -> Option<u64> {
        let start = self.object.offset_of(kernel.descriptor.as_ref()?)?;
        let bytes = self.object.bytes_in(Span::new(start, Descriptor::SIZE as u64))?;
        let mut descriptor: [u8; Descriptor::SIZE] = bytes.try_into().ok()?;
        // The distance to the code is the linker's choice.
        descriptor[Descriptor::ENTRY_OFFSET].fill(0);
        self.hash_within_budget(&descriptor)
    }

    fn hash_within_budget(&mut self, bytes: &[u8]) -> Option<u64> {
        self.budget = self.budget.checked_sub(bytes.len() as u64)?;
        Some(hash(bytes))
    }
}
