//! The functions of one code object, and which of them a call leads to.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Function, Target};
use crate::base::Result;
use crate::base::text::lossy_utf8;
use crate::code_object::{CodeObject, Relocation};

// The `R_AMDGPU_*` of the lower half, or the whole, of an address that is made from the counter.
const REL64: u32 = 5;
const GOTPCREL: u32 = 7;
const GOTPCREL32_LO: u32 = 8;
const REL32_LO: u32 = 10;
/// The least distance of such a literal from the counter, which its addend makes up for. A greater
/// one leaves the target a few bytes inside the function.
const LITERAL_DISTANCE: u64 = 4;

/// The functions of a code object.
///
/// ```
/// use gfxbin::code::{Callee, Program};
///
/// # std::env::set_current_dir("../..")?;
/// let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
/// let object = image.code_object()?.unwrap();
/// let program = Program::new(&object)?;
/// for function in program.functions() {
///     for call in function.graph()?.unwrap().calls() {
///         if let Callee::Function(index) = program.callee(function, call.target) {
///             println!("{} calls {}", function.name, program.functions()[index].name);
///         }
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Program<'a> {
    pub(crate) functions: Vec<Function<'a>>,
    pub(crate) callees: CalleeIndex,
}

/// What a call leads to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// The function with this index, which the address is the start of or is within.
    Function(usize),
    /// A symbol that another code object is to define.
    External(Arc<str>),
    /// An address at which there is no function.
    Nowhere,
    /// The address is not known.
    Unknown,
}

impl<'a> Program<'a> {
    /// Finds the functions of `object`.
    pub fn new(object: &CodeObject<'a>) -> Result<Self> {
        Ok(Self::of(object, object.functions()?))
    }

    /// `functions` are all of `object`'s.
    pub(crate) fn of(object: &CodeObject<'a>, functions: Vec<Function<'a>>) -> Self {
        Self { callees: CalleeIndex::new(object, &functions), functions }
    }

    /// What [`CodeObject::functions`] gives.
    pub fn functions(&self) -> &[Function<'a>] {
        &self.functions
    }

    /// What is at the target of one of `caller`'s calls.
    pub fn callee(&self, caller: &Function, target: Target) -> Callee {
        self.callees.find(caller, target)
    }
}

/// The part of a [`Program`] that borrows nothing.
#[derive(Debug)]
pub(crate) struct CalleeIndex {
    /// By their starts.
    extents: Vec<Extent>,
    /// By the place that a relocation writes to.
    relocated: HashMap<u64, Callee>,
}

#[derive(Debug)]
struct Extent {
    place: u64,
    size: u64,
    function: usize,
}

impl CalleeIndex {
    fn new(object: &CodeObject, functions: &[Function]) -> Self {
        let mut extents = Vec::from_iter(functions.iter().enumerate().map(|(index, function)| {
            Extent { place: function.place, size: function.bytes.len() as u64, function: index }
        }));
        // Of the names for one function, the last in this order is taken.
        extents.sort_unstable_by_key(|extent| (extent.place, extent.size, !extent.function));
        let mut index = Self { extents, relocated: HashMap::default() };

        // Many relocations can name one symbol, whose name can be long.
        let mut names = HashMap::<_, Arc<str>>::default();
        for relocation in object.relocations(|section| section.is_executable()) {
            let callee = match (relocation.target, relocation.symbol) {
                (Some(place), _) => index.at(place.wrapping_sub(bias(&relocation))),
                (None, Some(symbol)) => {
                    let name = names.entry(symbol.name().as_ptr());
                    Callee::External(
                        name.or_insert_with(|| lossy_utf8(symbol.name()).into()).clone(),
                    )
                }
                (None, None) => Callee::Unknown,
            };
            index.relocated.insert(relocation.place, callee);
        }
        index
    }

    pub fn find(&self, caller: &Function, target: Target) -> Callee {
        match target {
            Target::Address(address) => self.at(caller.place_of(address)),
            Target::StoredAt(address) | Target::Relocated(address) => {
                self.relocated.get(&caller.place_of(address)).cloned().unwrap_or(Callee::Unknown)
            }
            Target::Unknown => Callee::Unknown,
        }
    }

    fn at(&self, place: u64) -> Callee {
        let before = &self.extents[..self.extents.partition_point(|extent| extent.place <= place)];
        let around = before.last().filter(|extent| place - extent.place < extent.size);
        around.map_or(Callee::Nowhere, |extent| Callee::Function(extent.function))
    }
}

/// The part of a relocation's addend that says nothing of its target.
fn bias(relocation: &Relocation) -> u64 {
    match relocation.kind {
        REL32_LO | REL64 => LITERAL_DISTANCE,
        GOTPCREL | GOTPCREL32_LO => relocation.addend,
        _ => 0,
    }
}
