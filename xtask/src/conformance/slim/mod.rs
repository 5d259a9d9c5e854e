//! `slim` and `edit`: their results are loaded, linked, installed and read by other tools.
//!
//! Loading is done by the HIP runtime on its mock driver. Host code runs, and GPU code does not.

mod growing;
mod loading;
mod other_hosts;
mod packages;
mod real_bundles;
mod stores;
mod wheels;
mod workshop;

use super::Check;
use super::runtime::Sameness;

pub(super) const CHECKS: &[Check] = &[
    Check::new("slim/loading", loading::linked_files),
    Check::new("slim/loose-files", loading::loose_files),
    Check::new("slim/real-bundles", real_bundles::real_bundles),
    Check::new("slim/objects", loading::objects),
    Check::new("slim/other-hosts", other_hosts::other_hosts),
    Check::new("slim/wheels", wheels::wheels),
    Check::new("slim/sizes", packages::sizes),
    Check::new("slim/packages", packages::packages),
    Check::new("slim/aiter", stores::aiter),
    Check::new("slim/hipengine", stores::hipengine),
    Check::new("edit/loading", growing::linked_files),
    Check::new("edit/wheel", growing::wheel),
];

const STRIP_AND_COMPRESS: &str = "--strip-debug --compress";

/// What `slim` with these flags must keep of the code.
fn sameness_after(flags: &str) -> Sameness {
    if flags.contains("--strip-debug") { Sameness::Segments } else { Sameness::EveryByte }
}
