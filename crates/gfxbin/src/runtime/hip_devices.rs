//! The GPUs of a Windows machine, as the HIP runtime in AMD's display driver names them.
//!
//! Windows itself knows only a marketing name, which for most APUs is just "Radeon Graphics".

use std::ffi::{CStr, c_int};
use std::mem::ManuallyDrop;

use libloading::os::windows::{
    LOAD_LIBRARY_SEARCH_APPLICATION_DIR, LOAD_LIBRARY_SEARCH_SYSTEM32, Library,
};

use crate::base::{Error, Result};
use crate::target::TargetId;

/// One major release of the runtime.
struct Runtime {
    file: &'static str,
    /// Its `hipGetDeviceProperties`.
    function: &'static CStr,
    /// The offset of `gcnArchName` in the `hipDeviceProp_t` which that fills.
    name_offset: usize,
}

/// The newest first. A driver has one or more of them.
const RUNTIMES: [Runtime; 3] = [
    Runtime { file: "amdhip64_7.dll", function: c"hipGetDevicePropertiesR0600", name_offset: 1160 },
    Runtime { file: "amdhip64_6.dll", function: c"hipGetDevicePropertiesR0600", name_offset: 1160 },
    Runtime { file: "amdhip64.dll", function: c"hipGetDeviceProperties", name_offset: 396 },
];

/// Room for a `hipDeviceProp_t`, whose largest revision has 1472 bytes.
#[repr(C, align(8))]
struct Properties([u8; 4096]);

type GetDeviceCount = unsafe extern "C" fn(count: &mut c_int) -> c_int;
type GetDeviceProperties =
    unsafe extern "C" fn(properties: &mut Properties, device: c_int) -> c_int;

const HIP_SUCCESS: c_int = 0;
const HIP_ERROR_NO_DEVICE: c_int = 100;

/// The GPUs that the newest runtime which sees any would give a program. There is at least one.
pub(super) fn gpus() -> Result<Vec<TargetId>> {
    let mut failure = None;
    for runtime in &RUNTIMES {
        match runtime.load().map(|library| runtime.gpus(&library)) {
            Some(Ok(gpus)) => return Ok(gpus),
            Some(Err(error)) => failure = failure.or(Some(error)),
            None => {}
        }
    }
    Err(failure.unwrap_or_else(|| {
        Error::invalid("there is no HIP runtime (amdhip64*.dll), which comes with AMD's driver")
    }))
}

#[allow(unsafe_code)]
impl Runtime {
    /// It is never unloaded, since it starts threads.
    fn load(&self) -> Option<ManuallyDrop<Library>> {
        // Neither the working directory nor PATH is searched: they may hold the files under study.
        let folders = LOAD_LIBRARY_SEARCH_APPLICATION_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32;
        // SAFETY: only a library that is installed beside Windows' own, or beside this program, runs.
        unsafe { Library::load_with_flags(self.file, folders) }.ok().map(ManuallyDrop::new)
    }

    fn gpus(&self, library: &Library) -> Result<Vec<TargetId>> {
        let mut count = 0;
        // SAFETY: this is the function's type in `hip_runtime_api.h`.
        let status = unsafe {
            library.get::<GetDeviceCount>(b"hipGetDeviceCount\0").map(|call| call(&mut count))
        };
        self.check(status)?;
        if count < 1 {
            return Err(self.error("it lists none"));
        }
        (0..count).map(|device| self.gpu(library, device)).collect()
    }

    fn gpu(&self, library: &Library, device: c_int) -> Result<TargetId> {
        let mut properties = Properties([0; _]);
        // SAFETY: this is the function's type in `hip_runtime_api.h`, and its result has room.
        let status = unsafe {
            let function = library.get::<GetDeviceProperties>(self.function.to_bytes_with_nul());
            function.map(|call| call(&mut properties, device))
        };
        self.check(status)?;
        let name =
            CStr::from_bytes_until_nul(&properties.0[self.name_offset..]).unwrap_or_default();
        name.to_string_lossy().parse().map_err(|error| self.error(error))
    }

    fn check(&self, status: Result<c_int, libloading::Error>) -> Result<()> {
        match status.map_err(|error| self.error(error))? {
            HIP_SUCCESS => Ok(()),
            HIP_ERROR_NO_DEVICE => Err(self.error("it lists none")),
            code => Err(self.error(format_args!("HIP error {code}"))),
        }
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format_args!("{}: {cause}", self.file))
    }
}
