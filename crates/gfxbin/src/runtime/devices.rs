//! Which GPU is meant: by a target ID, by a product's name, or by asking the driver.

use std::path::Path;
use std::{env, fs, io};

use gfxbin_isa::{Processor, products};

use crate::base::{Error, Result};
use crate::target::{TargetId, feature_name, is_gfx_number, parse_name, processor_name};

/// Where Linux's `amdgpu` driver describes the machine. On Windows it stands for the HIP runtime
/// that comes with AMD's driver.
pub const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology";

/// The bit of a node's `capability` that says that SRAMECC is on.
const SRAM_EDC: u64 = 1 << 26;
/// The bits of a node's `capability` that hold the stepping.
const ASIC_REVISION: u64 = 0xf << 22;

/// Makes the runtime take every GPU for another or, followed by `_NODE`, one of them.
const OVERRIDE_VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// Reads a GPU as a person names it: `gfx90a:xnack+`, `MI300X` or `Radeon RX 7900 XTX`.
///
/// ```
/// use gfxbin::runtime::parse_gpu;
///
/// assert_eq!(parse_gpu("mi250x:xnack+")?.as_str(), "gfx90a:xnack+");
/// assert_eq!(parse_gpu("Radeon VII")?.as_str(), "gfx906:sramecc-");
/// assert!(parse_gpu("gfx1100:xnack+").is_err());
/// # Ok::<(), gfxbin::Error>(())
/// ```
pub fn parse_gpu(text: &str) -> Result<TargetId> {
    let target = parse_name(text)?;
    let Some(gpu) = target.processor() else {
        // A processor that is newer than this program can still be matched by its name.
        if is_gfx_number(target.processor_name()) {
            return Ok(target);
        }
        let cause = "it is an unknown processor or card; known ones look like gfx942 and MI300X";
        return Err(Error::invalid(format_args!("GPU `{text}`: {cause}")));
    };
    if let Some(setting) = target.features().find(|setting| !has_feature(gpu, setting)) {
        return Err(Error::invalid(format_args!("GPU `{text}`: {gpu} has no setting {setting}")));
    }
    let product = text.split(':').next().and_then(products::find);
    let Some(fixed) = product.and_then(|product| product.sramecc) else { return Ok(target) };
    Ok(TargetId::new(gpu.name, target.sramecc().or(Some(fixed)), target.xnack()))
}

fn has_feature(gpu: &Processor, setting: &str) -> bool {
    match feature_name(setting) {
        "xnack" => gpu.has_xnack,
        "sramecc" => gpu.has_sramecc,
        _ => false,
    }
}

/// The distinct GPUs that a list with commas names, where `auto` stands for those in `topology`, as
/// `HSA_OVERRIDE_GFX_VERSION` and `HSA_XNACK` make the runtime see them. There is at least one.
pub fn named_gpus(list: &str, topology: &Path) -> Result<Vec<TargetId>> {
    let mut gpus = Vec::new();
    for name in list.strip_suffix(',').unwrap_or(list).split(',') {
        for gpu in gpus_of(name.trim(), topology)? {
            if !gpus.contains(&gpu) {
                gpus.push(gpu);
            }
        }
    }
    Ok(gpus)
}

fn gpus_of(text: &str, topology: &Path) -> Result<Vec<TargetId>> {
    if !text.eq_ignore_ascii_case("auto") {
        return Ok(vec![parse_gpu(text)?]);
    }
    installed_gpus(topology).map_err(|cause| {
        Error::invalid(format_args!(
            "`auto` found no AMD GPU; name one, such as gfx942 or MI300X: {cause}"
        ))
    })
}

/// The GPUs in the kernel driver's topology folder, usually [`TOPOLOGY`], in its order. There is at
/// least one.
fn installed_gpus(topology: &Path) -> Result<Vec<TargetId>> {
    #[cfg(windows)]
    if topology == Path::new(TOPOLOGY) {
        return super::hip_devices::gpus();
    }
    let nodes = topology.join("nodes");
    let mut gpus = Vec::new();
    // The runtime numbers only the nodes that it can read.
    let mut node = 0;
    for number in node_numbers(&nodes).map_err(|error| Error::io(&nodes, error))? {
        let path = nodes.join(number.to_string()).join("properties");
        let properties = match fs::read_to_string(&path) {
            // The driver hides the GPUs that a container was not given.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => continue,
            read => read.map_err(|error| Error::io(&path, error))?,
        };
        gpus.extend(gpu_of_node(node, &properties)?);
        node += 1;
    }
    if gpus.is_empty() {
        return Err(Error::invalid(format_args!("{} lists none", topology.display())));
    }
    Ok(gpus)
}

fn node_numbers(nodes: &Path) -> io::Result<Vec<u32>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(nodes)? {
        numbers.extend(entry?.file_name().to_string_lossy().parse::<u32>());
    }
    numbers.sort_unstable();
    Ok(numbers)
}

/// `None` for a node that has only CPUs.
fn gpu_of_node(node: usize, properties: &str) -> Result<Option<TargetId>> {
    let Some(version @ 1..) = property(properties, "gfx_target_version") else { return Ok(None) };
    let own_version = [version / 10_000, version / 100 % 100, version % 100].map(|n| n as u32);
    let version = overriding_version(node)?.unwrap_or(own_version);
    let capability = property(properties, "capability");

    let mut name = processor_name(version);
    if name == "gfx1250" && capability.is_some_and(|bits| bits & ASIC_REVISION == 0) {
        name.push_str("-strict");
    }
    let gpu = Processor::named(&name);
    let has_sramecc = gpu.is_some_and(|gpu| gpu.has_sramecc);
    let sramecc = capability.filter(|_| has_sramecc).map(|bits| bits & SRAM_EDC != 0);
    // Only on gfx9 does each process choose the mode.
    let can_choose_xnack = gpu.is_some_and(|gpu| gpu.has_xnack && gpu.major() == 9);
    Ok(Some(TargetId::new(&name, sramecc, chosen_xnack().filter(|_| can_choose_xnack))))
}

/// The GPUs that `HSA_OVERRIDE_GFX_VERSION`, also for single nodes, has the runtime take others for.
#[cfg(feature = "edit")]
pub(crate) fn overriding_gpus() -> Vec<TargetId> {
    let variables =
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(OVERRIDE_VARIABLE));
    let versions = variables.filter_map(|(_, text)| parse_version(text.to_str()?));
    versions.map(|version| TargetId::new(&processor_name(version), None, None)).collect()
}

fn parse_version(text: &str) -> Option<[u32; 3]> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
    numbers?.try_into().ok()
}

/// The major, minor and stepping that the environment puts in the place of a node's own.
fn overriding_version(node: usize) -> Result<Option<[u32; 3]>> {
    for variable in [&format!("{OVERRIDE_VARIABLE}_{node}"), OVERRIDE_VARIABLE] {
        let Ok(text) = env::var(variable) else { continue };
        let Some(version) = parse_version(&text) else {
            let cause = "the runtime starts only with a version such as 10.3.0";
            return Err(Error::invalid(format_args!("{variable} is `{text}`, and {cause}")));
        };
        return Ok(Some(version));
    }
    Ok(None)
}

/// The runtime passes over any other value than these two.
fn chosen_xnack() -> Option<bool> {
    match env::var("HSA_XNACK").as_deref() {
        Ok("0") => Some(false),
        Ok("1") => Some(true),
        _ => None,
    }
}

/// Each line of a node's `properties` is a name and a number.
fn property(properties: &str, wanted: &str) -> Option<u64> {
    let mut pairs = properties.lines().filter_map(|line| line.trim().split_once(' '));
    let (_, value) = pairs.find(|(name, _)| *name == wanted)?;
    value.trim().parse().ok()
}
