//! Inflating a node. It is inflated whole, so that its checksum is known before any of it is used.

use std::io::Read;

use super::node::Node;
use crate::base::{Error, ErrorKind, Result};
use crate::io::codec::Codec;
use crate::io::spool;

/// What a stream gave before it ended or failed.
pub(super) struct Inflated {
    pub node: Node,
    pub failure: Option<Error>,
}

impl Inflated {
    pub fn whole(self) -> Result<Node> {
        self.failure.map_or(Ok(self.node), Err)
    }
}

impl Node {
    /// Inflates at most `size` bytes. The caller charges them to the allowance.
    pub(super) fn inflate_up_to(&self, codec: Codec, size: u64) -> Result<Inflated> {
        let stream = codec.reader(self.data.reader());
        let stream = stream.map_err(|error| self.locate(codec.error(error)))?;
        let spooled = spool::read(stream.take(size)).map_err(|error| self.locate(error))?;
        Ok(Inflated {
            node: self.inflated(spooled.data),
            failure: spooled.failure.map(|error| self.locate(codec.error(error))),
        })
    }

    /// Inflates a stream of unknown size, as far as it takes to overdraw the allowance.
    pub(super) fn inflate_unsized(&self, codec: Codec) -> Result<Inflated> {
        self.inflate_up_to(codec, self.allowance.left() + 1)
    }

    /// Inflates a compressed file. If it was cut short, what came before the cut is still good.
    pub(super) fn inflate_file(&self, codec: Codec) -> Result<Inflated> {
        let inflated = self.inflate_unsized(codec)?;
        self.charge(inflated.node.size())?;
        match inflated.failure {
            Some(error) if error.kind() != ErrorKind::Truncated => Err(error),
            _ => Ok(inflated),
        }
    }

    /// Like [`Node::inflate_file`], where a file that was cut short is of no use.
    #[cfg(feature = "packages")]
    pub fn inflate_whole_file(&self, codec: Codec) -> Result<Node> {
        self.inflate_file(codec)?.whole()
    }

    /// Charges the allowance for `bytes` that this file or member inflates to.
    pub(super) fn charge(&self, bytes: u64) -> Result<()> {
        self.allowance.spend(bytes).map_err(|error| self.locate(error.at(0)))
    }
}
