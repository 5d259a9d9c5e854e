//! LLVM's subtarget features, as `-mattr` and `-target-feature` name them.

use anyhow::{Context, Result, bail, ensure};
use gfxbin::TargetId;
use gfxbin::asm::Options;
use gfxbin::isa::Processor;

/// Each is as its last mention leaves it.
#[derive(Default)]
pub struct Features {
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
    wave32: bool,
    wave64: bool,
    cu_mode: bool,
    tg_split: bool,
    real_true16: Option<bool>,
}

impl Features {
    /// Reads a list such as `+wavefrontsize64,-xnack`.
    pub fn add(&mut self, list: &str) -> Result<()> {
        for feature in list.split(',').filter(|feature| !feature.is_empty()) {
            let is_on = !feature.starts_with('-');
            let name = feature.strip_prefix(['+', '-']).unwrap_or(feature);
            match &*name.to_ascii_lowercase() {
                "xnack" => self.xnack = Some(is_on),
                "sramecc" => self.sramecc = Some(is_on),
                "wavefrontsize32" => self.wave32 = is_on,
                "wavefrontsize64" => self.wave64 = is_on,
                "cumode" => self.cu_mode = is_on,
                "tgsplit" => self.tg_split = is_on,
                "real-true16" => self.real_true16 = Some(is_on),
                // These steer only a compiler's choice of instructions.
                "flat-for-global"
                | "load-store-opt"
                | "precise-memory"
                | "promote-alloca"
                | "unaligned-access-mode" => {}
                _ => bail!("the feature '{feature}' is not supported"),
            }
        }
        Ok(())
    }

    /// Forgets the settings that `gpu` does not have, and returns LLVM's warning for each.
    pub fn drop_unsupported(&mut self, gpu: &Processor) -> Vec<String> {
        let mut warnings = Vec::new();
        for (name, is_supported, setting) in [
            ("xnack", gpu.has_xnack, &mut self.xnack),
            ("sramecc", gpu.has_sramecc, &mut self.sramecc),
        ] {
            if let Some(is_on) = setting.take_if(|_| !is_supported) {
                let state = if is_on { "On" } else { "Off" };
                warnings.push(format!(
                    "{name} '{state}' was requested for a processor that does not support it!"
                ));
            }
        }
        warnings
    }

    /// With no `gpu`, the source has to name its target.
    pub fn apply(&self, gpu: Option<&Processor>, options: &mut Options) -> Result<()> {
        if self.xnack.or(self.sramecc).is_some() {
            gpu.context("xnack and sramecc can be set only together with -mcpu")?;
        }
        ensure!(!(self.wave32 && self.wave64), "only one wavefront size can be turned on");
        options.target = gpu.map(|gpu| TargetId::new(gpu.name, self.sramecc, self.xnack));
        options.wavefront_size = self.wave32.then_some(32).or(self.wave64.then_some(64));
        options.cu_mode = self.cu_mode;
        options.tg_split = self.tg_split;
        options.real_true16 = self.real_true16;
        options.has_llvm_true16_default = true;
        Ok(())
    }
}
