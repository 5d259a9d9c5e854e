//! What a launch adds to a kernel, and where that is written down.

use serde::Deserialize;

use crate::code_object::Kernel;
use crate::format::stores::aks2::StoredLaunch;
use crate::image::Image;
use crate::target::TargetId;

/// The figures that a caller chooses when it starts a kernel. `None` is a figure that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// Bytes of local data share for each workgroup, on top of the kernel's own.
    pub lds: Option<u32>,
    /// The work-items in a workgroup.
    pub workgroup_size: Option<u32>,
}

impl Launch {
    /// These figures, and those of `other` where they are not known.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            lds: self.lds.or(other.lds),
            workgroup_size: self.workgroup_size.or(other.workgroup_size),
        }
    }
}

/// The launch that an image's producer has recorded outside it. Each such format is a variant.
pub(super) enum RecordedLaunch {
    Triton(TritonJson),
    Aotriton(StoredLaunch),
}

impl RecordedLaunch {
    pub fn of(image: &Image) -> Option<Self> {
        if let Some(variant) = image.variant() {
            // An assembly kernel is launched by other code, and its entry has only zeros.
            return variant.launch.filter(|launch| launch.workgroup_size > 0).map(Self::Aotriton);
        }
        let json = TritonJson::parse(&image.sidecar()?)?;
        json.is_for(image.target()?).then_some(Self::Triton(json))
    }

    pub fn of_kernel(&self, kernel: &Kernel) -> Option<Launch> {
        match self {
            Self::Triton(json) => json.launch(kernel),
            &Self::Aotriton(StoredLaunch { lds, workgroup_size }) => {
                Some(Launch { lds: Some(lds), workgroup_size: Some(workgroup_size) })
            }
        }
    }
}

/// What Triton's cache keeps beside each code object. JSON that lacks a required key is not that.
#[derive(Deserialize)]
pub(super) struct TritonJson {
    name: String,
    shared: u32,
    num_warps: u32,
    warp_size: Option<u32>,
    /// Its shape has changed between releases.
    #[serde(default)]
    target: serde_json::Value,
}

impl TritonJson {
    fn parse(data: &[u8]) -> Option<Self> {
        // This follows a byte order mark, also to UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(data);
        serde_json::from_str(&text).ok()
    }

    /// False for a file that is left over from a build for another GPU.
    fn is_for(&self, target: &TargetId) -> bool {
        let arch = &self.target["arch"];
        let processor = arch.as_str().and_then(|arch| arch.split(':').next());
        arch.is_null()
            || processor.is_some_and(|name| name.eq_ignore_ascii_case(target.processor_name()))
    }

    fn launch(&self, kernel: &Kernel) -> Option<Launch> {
        if self.name != kernel.name {
            return None;
        }
        let warp_size = self.warp_size.or(kernel.resources.wavefront_size.map(|size| size as u32));
        let workgroup_size = warp_size.map(|size| size.saturating_mul(self.num_warps));
        Some(Launch {
            lds: Some(self.shared),
            workgroup_size: workgroup_size.filter(|&size| size > 0),
        })
    }
}
