//! Code object v2's metadata, put into the layout of later versions.

use crate::metadata::Value;

/// The keys whose later name is not their own in snake case.
const RENAMED: &[(&str, &str)] = &[
    ("Version", "amdhsa.version"),
    ("Printf", "amdhsa.printf"),
    ("Kernels", "amdhsa.kernels"),
    ("SymbolName", ".symbol"),
    ("ReqdWorkGroupSize", ".reqd_workgroup_size"),
    ("WorkGroupSizeHint", ".workgroup_size_hint"),
    ("RuntimeHandle", ".device_enqueue_symbol"),
    ("AddrSpaceQual", ".address_space"),
    ("AccQual", ".access"),
    ("ActualAccQual", ".actual_access"),
    ("NumSGPRs", ".sgpr_count"),
    ("NumVGPRs", ".vgpr_count"),
    ("NumSpilledSGPRs", ".sgpr_spill_count"),
    ("NumSpilledVGPRs", ".vgpr_spill_count"),
    ("MaxFlatWorkGroupSize", ".max_flat_workgroup_size"),
    ("IsDynamicCallStack", ".uses_dynamic_stack"),
    ("IsXNACKEnabled", ".is_xnack_enabled"),
];

/// The keys whose values are names from a list.
const ENUMERATED: [&str; 5] =
    ["ValueKind", "ValueType", "AddrSpaceQual", "AccQual", "ActualAccQual"];

/// LLVM leaves these out where they are zero.
const ZERO_BY_DEFAULT: [&str; 3] = [".sgpr_count", ".vgpr_count", ".max_flat_workgroup_size"];

pub(crate) fn upgrade(document: Value<'_>) -> Value<'_> {
    let mut document = renamed(document);
    if let Value::Map(pairs) = &mut document
        && !pairs.iter().any(|(key, _)| key.is("amdhsa.kernels"))
    {
        pairs.push(("amdhsa.kernels".into(), Value::List(Vec::new())));
    }
    if let Some(Value::List(kernels)) = document.get_mut("amdhsa.kernels") {
        kernels.iter_mut().for_each(complete_kernel);
    }
    document
}

fn renamed(value: Value<'_>) -> Value<'_> {
    let pairs = match value {
        Value::List(items) => return Value::List(items.into_iter().map(renamed).collect()),
        Value::Map(pairs) => pairs,
        scalar => return scalar,
    };
    let mut new = Vec::new();
    for (key, value) in pairs {
        let (name, value) = (key.to_string(), renamed(value));
        let new_name = match RENAMED.iter().find(|(old, _)| *old == name) {
            Some((_, new_name)) => (*new_name).to_owned(),
            None => format!(".{}", snake_case(&name)),
        };
        match value {
            Value::Map(inner) if name == "Attrs" || name == "CodeProps" => new.extend(inner),
            _ if !ENUMERATED.contains(&name.as_str()) => new.push((new_name.into(), value)),
            // Later versions say this by leaving the key out.
            _ if value.is("Default") => {}
            _ => {
                let word = snake_case(&value.to_string()).replace("multi_grid", "multigrid");
                new.push((new_name.into(), word.into()));
            }
        }
    }
    Value::Map(new)
}

fn complete_kernel(kernel: &mut Value) {
    // The stated symbol, `name@kd`, does not exist: the descriptor has the kernel's own name.
    if let (Some(name), Some(symbol)) = (kernel.get(".name").cloned(), kernel.get_mut(".symbol")) {
        *symbol = name;
    }
    if let Some(Value::List(arguments)) = kernel.get_mut(".args") {
        let mut end = 0u64;
        for argument in arguments {
            let align = argument.number(".align").unwrap_or(1);
            let offset = end.checked_next_multiple_of(align).unwrap_or(end);
            end = offset.saturating_add(argument.number(".size").unwrap_or(0));
            add(argument, ".offset", offset);
        }
    }
    ZERO_BY_DEFAULT.iter().for_each(|key| add(kernel, key, 0));
}

fn add(map: &mut Value, key: &'static str, number: u64) {
    map.merge(Value::map([(key, number.into())]));
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for c in name.chars() {
        if c.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake
}
