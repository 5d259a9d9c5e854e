//! Finding what a code object URI names.

use super::node::Node;
use super::reader::ReadOptions;
use super::results::Results;
use super::sniff::FileFormat;
use super::task::WalkWork;
use super::walker::{Scope, Walker, consumer};
use crate::base::{Error, ErrorKind, Monitor, Result, Span, Uri};
use crate::image::{Image, ImageSet};
use crate::io::Bytes;

/// What a URI names.
pub(super) enum UriTarget {
    Image {
        image: Box<Image>,
        file: Node,
    },
    /// Bytes that are no image, and are to be walked as a file.
    File(Node),
}

/// The file of a URI, and the way into it.
struct OpenedUri<'a> {
    file: Node,
    span: Span,
    inflated: &'a [Span],
}

/// The bytes that a `file://` URI names, inflated if it points into compressed data.
pub fn uri_bytes(uri: &Uri) -> Result<Bytes> {
    let uri = OpenedUri::new(uri)?;
    let range = uri.range()?;
    if uri.inflated.is_empty() { Ok(range.data) } else { uri.find_image()?.data() }
}

pub(super) fn resolve(uri: &Uri) -> Result<UriTarget> {
    let uri = OpenedUri::new(uri)?;
    let range = uri.range()?;
    let is_plain = uri.inflated.is_empty();
    if is_plain && range.size() == uri.file.size() {
        return Ok(UriTarget::File(range));
    }
    // An image's ID is in the bundle around it, so the file is walked towards it.
    let image = match uri.find_image() {
        Ok(image) => image,
        Err(error) if !is_plain => return Err(error),
        Err(_) if matches!(FileFormat::of(&range.data), FileFormat::Image(_)) => {
            Image::bare(range.location, range.data)
        }
        Err(_) => return Ok(UriTarget::File(range)),
    };
    Ok(UriTarget::Image { image: Box::new(image), file: uri.file })
}

impl<'a> OpenedUri<'a> {
    fn new(uri: &'a Uri) -> Result<Self> {
        let Uri::File { path, offset, size, inflated } = uri else {
            let cause = format_args!(
                "{uri} names the memory of a running process, which cannot be read; \
                 give the file that the code was loaded from"
            );
            return Err(Error::new(ErrorKind::Unsupported, cause));
        };
        let file = Node::open(path)?;
        let size = size.unwrap_or(file.size().saturating_sub(*offset));
        Ok(Self { file, span: Span::new(*offset, size), inflated })
    }

    fn range(&self) -> Result<Node> {
        self.file.part(self.span, "the URI's range")
    }

    /// The image whose location has exactly the URI's spans.
    fn find_image(&self) -> Result<Image> {
        let spans = [&[self.span], self.inflated].concat();
        let scope = Scope::Towards(spans.clone());
        let consume = consumer(move |set| {
            Vec::from_iter(entry_at(&set, &spans).cloned().map(Ok).map(WalkWork::ready))
        });
        let walker = Walker::new(ReadOptions::default(), scope, consume);
        let mut failure =
            self.file.locate(Error::invalid("there is no image where the URI points"));
        let mut found = None;
        for result in Results::new(1, walker.file(self.file.clone()), Monitor::default()) {
            match result {
                Ok(image) => found = found.or(Some(image)),
                // A stream's checksum comes at its end, and vouches for all that came before.
                Err(error) if is_damaged_stream(&error) => return Err(error),
                Err(error) => failure = error,
            }
        }
        found.ok_or(failure)
    }
}

fn is_damaged_stream(error: &Error) -> bool {
    error.kind() != ErrorKind::Truncated && error.detail::<std::io::Error>().is_some()
}

fn entry_at<'a>(set: &'a ImageSet, spans: &[Span]) -> Option<&'a Image> {
    set.entries()
        .iter()
        .filter(|entry| entry.location().spans().eq(spans.iter().copied()))
        // An empty entry can have the very span of the host's.
        .min_by_key(|entry| entry.is_host())
}
