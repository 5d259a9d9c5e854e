//! The counters of memory requests that are under way, and the instructions that wait for them.

use crate::Family::{self, Gfx8, Rdna1, Rdna3, Rdna4};
use crate::{Instruction, Value};

/// A count of a wave's requests that have yet to finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// `vmcnt`, before gfx12: vector memory, from gfx10 on without the stores.
    Vm,
    /// `vscnt`, on gfx10 and gfx11: vector stores.
    Vs,
    /// `lgkmcnt`, before gfx12: the data shares, scalar memory and messages.
    Lgkm,
    /// `expcnt`: exports, and the loads of parameters from gfx11 on.
    Exp,
    /// `loadcnt`, from gfx12 on, as are the next.
    Load,
    /// `storecnt`
    Store,
    /// `samplecnt`
    Sample,
    /// `bvhcnt`
    Bvh,
    /// `dscnt`
    Ds,
    /// `kmcnt`: scalar memory and messages.
    Km,
    /// `asynccnt`, on gfx125: copies between memory and the LDS.
    Async,
    /// `tensorcnt`, on gfx125.
    Tensor,
}

impl Counter {
    /// Every counter of any family.
    pub const ALL: [Counter; 12] = {
        use Counter::*;
        [Vm, Vs, Lgkm, Exp, Load, Store, Sample, Bvh, Ds, Km, Async, Tensor]
    };

    /// The name that instructions have for it, such as `vmcnt`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vm => "vmcnt",
            Self::Vs => "vscnt",
            Self::Lgkm => "lgkmcnt",
            Self::Exp => "expcnt",
            Self::Load => "loadcnt",
            Self::Store => "storecnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Ds => "dscnt",
            Self::Km => "kmcnt",
            Self::Async => "asynccnt",
            Self::Tensor => "tensorcnt",
        }
    }

    /// The largest value that it holds. A wave does not issue a request that would pass it.
    pub fn max(self, family: Family) -> u32 {
        match self {
            Self::Exp | Self::Bvh => 7,
            Self::Vm if family <= Gfx8 => 15,
            Self::Lgkm if family < Rdna1 => 15,
            Self::Km => 31,
            _ => 63,
        }
    }
}

/// A kind of request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Event {
    /// A load from vector memory, an atomic that returns a value, or an invalidation.
    Load,
    /// A store to vector memory, an atomic that returns nothing, or a write-back.
    Store,
    /// An image instruction that goes through the sampler.
    Sample,
    /// An intersection of a ray.
    Bvh,
    /// An instruction of the local data share.
    Lds,
    /// One of the global data share.
    Gds,
    /// Scalar memory, clocks and the state of barriers.
    Scalar,
    /// `s_sendmsg`
    Message,
    /// An export.
    Export,
    /// A direct or parameter load from the LDS, from gfx11 on.
    Parameter,
    /// A copy between memory and the LDS that the wave does not take part in.
    Copy,
}

/// A request that raises a counter until it has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Raise {
    /// The counter.
    pub counter: Counter,
    /// The kind of request.
    pub event: Event,
    /// Whether it finishes after the earlier requests of its queue, and before the later ones. All
    /// of vector memory on one counter is one queue; otherwise each [`Event`] is. If not, only a
    /// count of 0 shows that it has finished.
    pub is_in_order: bool,
}

/// An instruction's wait for one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Wait {
    /// The counter.
    pub counter: Counter,
    /// The wave goes on once the counter is no more than this.
    pub count: u32,
}

/// What an opcode asks for.
#[derive(Clone, Copy)]
pub(super) enum Request {
    Plain(Event),
    /// A load or a store, as it returns the old value or not.
    Atomic,
    /// The address may be in the LDS, so both counters are raised.
    Flat(Event),
    FlatAtomic,
    Tensor,
}

impl Instruction {
    /// The counters that this raises. A flat instruction raises two.
    ///
    /// ```
    /// use gfxbin_isa::{Counter, Decoder, Processor};
    ///
    /// let decoder = Decoder::new(Processor::named("gfx1100").unwrap(), 32).unwrap();
    /// let load = decoder.decode(&[0x10, 0x00, 0x52, 0xdc, 0x02, 0x00, 0x7c, 0x01]).unwrap();
    /// let raise = load.raises().next().unwrap();
    /// assert_eq!((raise.counter, raise.is_in_order), (Counter::Vm, true));
    /// ```
    #[inline]
    pub fn raises(&self) -> impl Iterator<Item = Raise> + use<> {
        let request = self.opcode_effects().request;
        request.map_or([None; 2], |request| self.raises_of(request)).into_iter().flatten()
    }

    fn raises_of(&self, request: Request) -> [Option<Raise>; 2] {
        let family = self.decoder.family;
        let atomic = || if self.asks_for_old_value() { Event::Load } else { Event::Store };
        let event = match request {
            Request::Plain(Event::Lds) if self.modifier("gds").is_some() => Event::Gds,
            Request::Plain(event) | Request::Flat(event) => event,
            Request::Atomic | Request::FlatAtomic => atomic(),
            Request::Tensor => {
                let counter = Counter::Tensor;
                return [Some(Raise { counter, event: Event::Copy, is_in_order: true }), None];
            }
        };
        if matches!(request, Request::Flat(_) | Request::FlatAtomic) {
            // Before gfx10, the half that has nothing to do is counted off at once.
            let is_in_order = family >= Rdna1;
            return [event, Event::Lds]
                .map(|event| Some(Raise { counter: event.counter(family), event, is_in_order }));
        }
        let is_in_order = !matches!(event, Event::Scalar | Event::Message | Event::Export);
        [Some(Raise { counter: event.counter(family), event, is_in_order }), None]
    }

    /// What this waits for, less any counter whose count is so high that it cannot wait. A count
    /// in a register is not known, and is left out too.
    ///
    /// ```
    /// use gfxbin_isa::{Counter, Decoder, Processor};
    ///
    /// let decoder = Decoder::new(Processor::named("gfx90a").unwrap(), 64).unwrap();
    /// let wait = decoder.decode(&0xbf8c_0f72_u32.to_le_bytes()).unwrap();
    /// assert_eq!(wait.to_string(), "s_waitcnt vmcnt(2)");
    /// assert!(wait.waits().map(|wait| (wait.counter, wait.count)).eq([(Counter::Vm, 2)]));
    /// ```
    pub fn waits(&self) -> impl Iterator<Item = Wait> + use<> {
        let family = self.decoder.family;
        let counts = self.wait_counts();
        let waits =
            Counter::ALL.into_iter().zip(counts).map(|(counter, count)| Wait { counter, count });
        waits.filter(move |wait| wait.count < wait.counter.max(family))
    }

    /// By counter; `u32::MAX` for those that it says nothing of.
    fn wait_counts(&self) -> [u32; Counter::ALL.len()] {
        let mut counts = [u32::MAX; Counter::ALL.len()];
        let immediate = self.words[0] & 0xffff;
        let bits = |low: u32, width: u32| immediate >> low & ((1 << width) - 1);
        let mut set = |counter: Counter, count: u32| counts[counter as usize] = count;
        let family = self.decoder.family;
        match self.mnemonic() {
            "s_waitcnt" if family >= Rdna3 => {
                set(Counter::Vm, bits(10, 6));
                set(Counter::Exp, bits(0, 3));
                set(Counter::Lgkm, bits(4, 6));
                // gfx12 has none of these counters, and takes any operand to mean all that it has.
                if family >= Rdna4 {
                    return self.waits_for_all();
                }
            }
            "s_waitcnt" => {
                let high = if family == Gfx8 { 0 } else { bits(14, 2) };
                set(Counter::Vm, high << 4 | bits(0, 4));
                set(Counter::Exp, bits(4, 3));
                set(Counter::Lgkm, bits(8, if family < Rdna1 { 4 } else { 6 }));
            }
            "s_wait_idle" => return self.waits_for_all(),
            "s_wait_loadcnt_dscnt" => {
                set(Counter::Load, bits(8, 6));
                set(Counter::Ds, bits(0, 6));
            }
            "s_wait_storecnt_dscnt" => {
                set(Counter::Store, bits(8, 6));
                set(Counter::Ds, bits(0, 6));
            }
            mnemonic => {
                let name = mnemonic.strip_prefix("s_wait_").or(mnemonic.strip_prefix("s_waitcnt_"));
                if let Some(counter) = Counter::ALL.into_iter().find(|all| Some(all.name()) == name)
                {
                    if !self.operands().any(|operand| is_register(operand.value)) {
                        set(counter, immediate);
                    }
                } else if self.encoding() == "vinterp" {
                    set(Counter::Exp, bits(8, 3));
                }
            }
        }
        counts
    }

    fn waits_for_all(&self) -> [u32; Counter::ALL.len()] {
        let is_gfx12 = self.decoder.family >= Rdna4;
        Counter::ALL.map(|counter| {
            let exists = counter == Counter::Exp || (counter > Counter::Exp) == is_gfx12;
            if exists { 0 } else { u32::MAX }
        })
    }
}

fn is_register(value: Value) -> bool {
    matches!(value, Value::Register(_) | Value::Special(_)) && value != Value::Special("null")
}

impl Event {
    /// The counter that such a request raises.
    fn counter(self, family: Family) -> Counter {
        let is_gfx12 = family >= Rdna4;
        match self {
            Self::Export | Self::Parameter => Counter::Exp,
            Self::Copy => Counter::Async,
            Self::Load if is_gfx12 => Counter::Load,
            Self::Store if is_gfx12 => Counter::Store,
            Self::Sample if is_gfx12 => Counter::Sample,
            Self::Bvh if is_gfx12 => Counter::Bvh,
            Self::Lds | Self::Gds if is_gfx12 => Counter::Ds,
            Self::Scalar | Self::Message if is_gfx12 => Counter::Km,
            Self::Store if family >= Rdna1 => Counter::Vs,
            Self::Load | Self::Store | Self::Sample | Self::Bvh => Counter::Vm,
            Self::Lds | Self::Gds | Self::Scalar | Self::Message => Counter::Lgkm,
        }
    }
}
