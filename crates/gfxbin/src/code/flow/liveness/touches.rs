//! What each segment does to the bits of a set.

use gfxbin_isa::{Access, Flow, Role};

use super::arguments;
use super::bits::{Bits, Layout, SCALAR_WORDS, Sets};
use super::lanes::Lanes;
use crate::code::flow::Graph;

/// One step's use of some bits of one word.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub mask: u64,
    pub step: u32,
    pub word: u16,
    pub kind: TouchKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TouchKind {
    Read,
    /// An active lane cannot need the old value after it.
    Replace,
    /// The segment's first write to these vector registers.
    FirstWrite,
}

pub(super) struct Touches {
    /// In the order of the steps, and each step's reads first.
    list: Vec<Touch>,
    /// Where each segment's start, and then where the last end.
    starts: Vec<usize>,
    /// By node: what it reads before it replaces that.
    pub read: Sets,
    pub replaced: Sets,
    /// The vector registers that it writes any part of.
    pub written: Sets,
}

/// Goes through the steps of one segment.
struct Recorder<'a> {
    layout: Layout,
    list: &'a mut Vec<Touch>,
    read: &'a mut [u64],
    replaced: &'a mut [u64],
    written: &'a mut [u64],
}

impl Touches {
    pub fn new(graph: &Graph, lanes: &Lanes, layout: Layout) -> Self {
        let passed = arguments::find(graph);
        let empty = Sets::empty(lanes.node_count(), layout.words);
        let mut all = Self {
            list: Vec::with_capacity(3 * graph.steps().len()),
            starts: Vec::with_capacity(lanes.segments.len() + 1),
            read: empty.clone(),
            replaced: empty.clone(),
            written: empty,
        };
        for (index, segment) in lanes.segments.iter().enumerate() {
            all.starts.push(all.list.len());
            let mut recorder = Recorder {
                layout,
                list: &mut all.list,
                read: all.read.get_mut(index),
                replaced: all.replaced.get_mut(index),
                written: all.written.get_mut(index),
            };
            for step in segment.steps.clone() {
                if graph.steps.list[step].flow != Flow::Next
                    && let Some(values) = passed.get(&step)
                {
                    recorder.record(step as u32, values);
                }
                recorder.record(step as u32, graph.accesses(step));
            }
        }
        all.starts.push(all.list.len());
        all
    }

    #[inline]
    pub fn of(&self, segment: usize) -> &[Touch] {
        &self.list[self.starts[segment]..self.starts[segment + 1]]
    }
}

impl Recorder<'_> {
    #[inline(always)]
    fn record(&mut self, step: u32, accesses: &[Access]) {
        let layout = self.layout;
        for access in accesses {
            if access.role.reads() {
                layout.for_bits(access, |bits| self.read(step, bits));
            }
        }
        for access in accesses {
            if access.role.writes() {
                let replaces = access.role == Role::Write && !access.is_indexed;
                layout.for_bits(access, |bits| self.write(step, bits, replaces));
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, step: u32, Bits { word, mask }: Bits) {
        self.read[word] |= mask & !self.replaced[word];
        self.list.push(Touch { mask, step, word: word as u16, kind: TouchKind::Read });
    }

    #[inline(always)]
    fn write(&mut self, step: u32, Bits { word, mask }: Bits, replaces: bool) {
        if replaces {
            self.replaced[word] |= mask;
            self.list.push(Touch { mask, step, word: word as u16, kind: TouchKind::Replace });
        }
        let mask = mask & !self.written[word];
        if mask != 0 && word >= SCALAR_WORDS {
            self.written[word] |= mask;
            self.list.push(Touch { mask, step, word: word as u16, kind: TouchKind::FirstWrite });
        }
    }
}
