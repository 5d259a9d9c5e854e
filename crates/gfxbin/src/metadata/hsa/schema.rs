//! The schema of HSA metadata, as one table, and the check that says where a document breaks it.

use std::fmt;

use self::Shape::*;
use super::Printf;
use crate::metadata::{KeyPath, PathStep, Value};

/// One way in which a document breaks the schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The key that is missing or wrong.
    pub path: KeyPath,
    /// The kernel that it belongs to, if that has a name.
    pub kernel: Option<String>,
    /// What the schema asks for, such as `an integer`.
    pub expected: String,
    /// What is there instead; `None` if the key is missing.
    pub found: Option<String>,
    /// Whether LLVM calls the document invalid for this. The rest only the manual forbids.
    pub is_enforced: bool,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, expected, .. } = self;
        match &self.found {
            Some(found) => write!(f, "{path} is {found}; expected {expected}"),
            None => write!(f, "{path} is missing; expected {expected}"),
        }
    }
}

/// Every way in which `document` breaks the schema of code object v3 and later. Keys that the
/// schema does not know are allowed.
///
/// ```
/// use gfxbin::metadata::{hsa, yaml};
///
/// let document = yaml::parse("amdhsa.version: [1, x]\namdhsa.kernels: []", yaml::Dialect::Llvm)?;
/// let violations = hsa::check(&document);
/// assert_eq!(violations[0].to_string(), "amdhsa.version[1] is `x`; expected an integer");
/// # Ok::<(), yaml::SyntaxError>(())
/// ```
pub fn check(document: &Value) -> Vec<Violation> {
    let mut checker = Checker::default();
    checker.document(document);
    checker.violations
}

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Boolean,
    Integer,
    /// To LLVM, any integer.
    PowerOfTwo,
    /// To LLVM, any string.
    PrintfFormat,
    OneOf(&'static [&'static str]),
    Integers(usize),
    ListOf(&'static Shape),
    Map(&'static [Key]),
}

struct Key {
    name: &'static str,
    shape: Shape,
    is_required: bool,
    is_enforced: bool,
}

const fn required(name: &'static str, shape: Shape) -> Key {
    Key { name, shape, is_required: true, is_enforced: true }
}

const fn optional(name: &'static str, shape: Shape) -> Key {
    Key { name, shape, is_required: false, is_enforced: true }
}

/// An optional key that LLVM does not look at.
const fn documented(name: &'static str, shape: Shape) -> Key {
    Key { name, shape, is_required: false, is_enforced: false }
}

const KERNELS: &str = "amdhsa.kernels";

const DOCUMENT: &[Key] = &[
    required(KERNELS, ListOf(&Map(KERNEL))),
    optional("amdhsa.printf", ListOf(&PrintfFormat)),
    documented("amdhsa.target", Text),
    required("amdhsa.version", Integers(2)),
];

/// These are in the order in which LLVM writes them, so that each is found at the first try.
const KERNEL: &[Key] = &[
    documented(".agpr_count", Integer),
    optional(".args", ListOf(&Map(ARGUMENT))),
    documented(".cluster_dims", Integers(3)),
    optional(".device_enqueue_symbol", Text),
    required(".group_segment_fixed_size", Integer),
    required(".kernarg_segment_align", PowerOfTwo),
    required(".kernarg_segment_size", Integer),
    documented(".kind", OneOf(&["normal", "init", "fini"])),
    optional(".language", OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
    optional(".language_version", Integers(2)),
    required(".max_flat_workgroup_size", Integer),
    documented(".max_num_workgroups_x", Integer),
    documented(".max_num_workgroups_y", Integer),
    documented(".max_num_workgroups_z", Integer),
    required(".name", Text),
    required(".private_segment_fixed_size", Integer),
    optional(".reqd_workgroup_size", Integers(3)),
    required(".sgpr_count", Integer),
    optional(".sgpr_spill_count", Integer),
    required(".symbol", Text),
    optional(".uniform_work_group_size", Integer),
    optional(".uses_dynamic_stack", Boolean),
    optional(".vec_type_hint", Text),
    required(".vgpr_count", Integer),
    optional(".vgpr_spill_count", Integer),
    required(".wavefront_size", PowerOfTwo),
    optional(".workgroup_processor_mode", Integer),
    optional(".workgroup_size_hint", Integers(3)),
];

const ARGUMENT: &[Key] = &[
    optional(".access", ACCESS),
    optional(".actual_access", ACCESS),
    optional(
        ".address_space",
        OneOf(&["global", "constant", "local", "private", "generic", "region"]),
    ),
    optional(".is_const", Boolean),
    optional(".is_pipe", Boolean),
    optional(".is_restrict", Boolean),
    optional(".is_volatile", Boolean),
    optional(".name", Text),
    required(".offset", Integer),
    optional(".pointee_align", PowerOfTwo),
    required(".size", Integer),
    optional(".type_name", Text),
    required(".value_kind", OneOf(VALUE_KINDS)),
];

const ACCESS: Shape = OneOf(&["read_only", "write_only", "read_write"]);

const VALUE_KINDS: &[&str] = &[
    "by_value",
    "global_buffer",
    "dynamic_shared_pointer",
    "sampler",
    "image",
    "pipe",
    "queue",
    "hidden_block_count_x",
    "hidden_block_count_y",
    "hidden_block_count_z",
    "hidden_group_size_x",
    "hidden_group_size_y",
    "hidden_group_size_z",
    "hidden_remainder_x",
    "hidden_remainder_y",
    "hidden_remainder_z",
    "hidden_global_offset_x",
    "hidden_global_offset_y",
    "hidden_global_offset_z",
    "hidden_grid_dims",
    "hidden_none",
    "hidden_printf_buffer",
    "hidden_hostcall_buffer",
    "hidden_heap_v1",
    "hidden_default_queue",
    "hidden_completion_action",
    "hidden_multigrid_sync_arg",
    "hidden_dynamic_lds_size",
    "hidden_private_base",
    "hidden_shared_base",
    "hidden_queue_ptr",
];

/// [`check`], for a document that is read a kernel at a time.
#[derive(Debug, Default)]
pub struct Checker {
    /// What has been found so far.
    pub violations: Vec<Violation>,
    path: Vec<PathStep>,
}

impl Checker {
    /// Checks a document, with whatever kernels it holds.
    pub fn document(&mut self, document: &Value) {
        self.value(document, Map(DOCUMENT), true);
    }

    /// Checks the item of `amdhsa.kernels` that has this index.
    pub fn kernel(&mut self, index: usize, kernel: &Value) {
        self.path.extend([PathStep::Key(KERNELS), PathStep::Index(index)]);
        self.value(kernel, Map(KERNEL), true);
        self.path.clear();
    }

    fn value(&mut self, value: &Value, shape: Shape, is_enforced: bool) {
        match (shape, value) {
            (Text, Value::String(_)) | (Boolean, Value::Bool(_)) | (Integer, Value::Uint(_)) => {}
            (PowerOfTwo, Value::Uint(number)) if number.is_power_of_two() => {}
            (OneOf(words), _) if words.iter().any(|word| value.is(word)) => {}
            (PrintfFormat, _) if value.as_str().and_then(Printf::parse).is_some() => {}
            (Integer | PowerOfTwo, Value::Uint(_) | Value::Int(_))
            | (PrintfFormat, Value::String(_)) => self.report(shape, Some(value), false),
            (Integers(len), Value::List(items)) if items.len() == len => {
                self.items(items, Integer, is_enforced);
            }
            (ListOf(shape), Value::List(items)) => self.items(items, *shape, is_enforced),
            (Map(keys), Value::Map(_)) => self.map(value, keys),
            _ => self.report(shape, Some(value), is_enforced),
        }
    }

    fn items(&mut self, items: &[Value], shape: Shape, is_enforced: bool) {
        for (index, item) in items.iter().enumerate() {
            self.path.push(PathStep::Index(index));
            self.value(item, shape, is_enforced);
            self.path.pop();
        }
    }

    fn map(&mut self, map: &Value, keys: &[Key]) {
        let known = self.violations.len();
        let (mut seen, mut next) = (0u64, 0);
        for (name, value) in map.as_map().unwrap_or_default() {
            let mut order = (next..keys.len()).chain(0..next);
            let Some(index) = order.find(|&index| name.is(keys[index].name)) else { continue };
            (seen, next) = (seen | 1 << index, index + 1);
            self.path.push(PathStep::Key(keys[index].name));
            self.value(value, keys[index].shape, keys[index].is_enforced);
            self.path.pop();
        }
        for (index, key) in keys.iter().enumerate() {
            if key.is_required && seen & 1 << index == 0 {
                self.path.push(PathStep::Key(key.name));
                self.report(key.shape, None, true);
                self.path.pop();
            }
        }
        if matches!(self.path[..], [PathStep::Key(KERNELS), _]) {
            for violation in &mut self.violations[known..] {
                violation.kernel = super::Kernel(map).link_name().map(str::to_owned);
            }
        }
    }

    #[cold]
    fn report(&mut self, shape: Shape, found: Option<&Value>, is_enforced: bool) {
        let expected = match (shape, found) {
            (Integer, Some(Value::Int(_))) => "an integer that is not negative".to_owned(),
            (Integer, _) => "an integer".to_owned(),
            (Text, _) => "a string".to_owned(),
            (Boolean, _) => "true or false".to_owned(),
            (PowerOfTwo, _) => "a power of two".to_owned(),
            (PrintfFormat, _) => "a string such as `1:2:4:8:%d %f`".to_owned(),
            (OneOf(words), _) if words.len() > 8 => {
                format!("a name such as {}", words[..3].join(", "))
            }
            (OneOf(words), _) => format!("one of {}", words.join(", ")),
            (Integers(len), _) => format!("a list of {len} integers"),
            (ListOf(_), _) => "a list".to_owned(),
            (Map(_), _) => "a map".to_owned(),
        };
        let found = found.map(|value| match value {
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Map(_) => "a map".to_owned(),
            Value::Binary(_) | Value::Extension(..) => "binary data".to_owned(),
            Value::String(_) => format!("`{value:.80}`"),
            _ => value.to_string(),
        });
        let path = KeyPath(self.path.clone());
        self.violations.push(Violation { path, kernel: None, expected, found, is_enforced });
    }
}
