//! Disassembling a whole walk on several threads.

use std::sync::Arc;

use super::pool::{Text, TextPool};
use super::reader::{LineReader, with_cache};
use super::{Line, Listing, Options};
use crate::image::{Image, KernelFilter};
use crate::walk::{Results, Walk, WalkWork};

/// The bytes of code that make one task, unless a single function has more.
const TASK_CODE: usize = 48 << 10;
/// The bytes of text after which a task hands them over. It is small enough to stay in the cache,
/// and it bounds what waits for a slow reader.
const PIECE_TEXT: usize = 96 << 10;
/// This leaves room for the step that passes [`PIECE_TEXT`].
const PIECE_CAPACITY: usize = PIECE_TEXT + PIECE_TEXT / 8;

/// One item of a [`stream`].
#[derive(Debug)]
pub enum Piece {
    /// The start of an image with code that the filter keeps.
    Listing(Arc<Listing>),
    /// Some of its lines.
    Text(Text),
    /// An image that is no code object, such as bitcode.
    Skipped(Image),
}

/// Disassembles every image of a walk, in parallel and in order, with `render` appending each
/// line. [`Listing::print`] is such a function.
pub fn stream<R>(walk: &Walk, kernels: KernelFilter, options: Options, render: R) -> Results<Piece>
where
    R: Fn(&Listing, &Line<'_>, &mut Vec<u8>) + Send + Sync + 'static,
{
    let disassembler =
        Arc::new(Disassembler { kernels, options, render, pool: TextPool::default() });
    expand_images(walk, move |image| disassembler.clone().image_work(image))
}

/// Runs `job` on each image of a walk, and then the tasks that it gives.
pub(crate) fn expand_images<T: Send + 'static>(
    walk: &Walk,
    job: impl Fn(Image) -> Vec<WalkWork<'static, T>> + Send + Sync + 'static,
) -> Results<T> {
    let job = Arc::new(job);
    walk.for_images(move |images| {
        let packs = images.chunk_by(Image::shares_pack_with);
        packs.map(|pack| pack_task(pack.to_vec(), job.clone())).collect()
    })
}

/// Inflates once for all the images that share a compressed bundle.
fn pack_task<T: Send + 'static>(
    images: Vec<Image>,
    job: Arc<impl Fn(Image) -> Vec<WalkWork<'static, T>> + Send + Sync + 'static>,
) -> WalkWork<'static, T> {
    let inflated_size = images.first().and_then(Image::pack_size).unwrap_or(0);
    WalkWork::task(inflated_size, move || {
        if let Some(first) = images.first()
            && let Err(error) = first.data()
            && first.pack_is_damaged()
        {
            return vec![WalkWork::ready(Err(error))];
        }
        let jobs = images.into_iter().zip(std::iter::repeat(job));
        jobs.map(|(image, job)| WalkWork::task(0, move || job(image))).collect()
    })
}

/// What the tasks of one [`stream`] share.
struct Disassembler<R> {
    kernels: KernelFilter,
    options: Options,
    render: R,
    pool: TextPool,
}

type PieceWork = WalkWork<'static, Piece>;

impl<R: Fn(&Listing, &Line<'_>, &mut Vec<u8>) + Send + Sync + 'static> Disassembler<R> {
    fn image_work(self: Arc<Self>, image: Image) -> Vec<PieceWork> {
        match Listing::new(&image, &self.kernels, self.options) {
            Err(error) => vec![PieceWork::ready(Err(error))],
            Ok(None) => vec![PieceWork::ready(Ok(Piece::Skipped(image)))],
            Ok(Some(listing)) if listing.is_empty() => Vec::new(),
            Ok(Some(listing)) => self.listing_work(Arc::new(listing)),
        }
    }

    fn listing_work(self: Arc<Self>, listing: Arc<Listing>) -> Vec<PieceWork> {
        let mut work = vec![PieceWork::ready(Ok(Piece::Listing(listing.clone())))];
        for functions in listing.layout.batches(TASK_CODE) {
            work.push(self.clone().text_task(listing.clone(), LineReader::new(functions)));
        }
        work
    }

    /// Renders one piece, and leaves whatever else `reader` has to another task.
    fn text_task(self: Arc<Self>, listing: Arc<Listing>, mut reader: LineReader) -> PieceWork {
        PieceWork::task(0, move || {
            let text = self.render_piece(&listing, &mut reader);
            let mut work = vec![PieceWork::ready(Ok(Piece::Text(text)))];
            if !reader.is_done() {
                work.push(self.text_task(listing, reader));
            }
            work
        })
    }

    fn render_piece(&self, listing: &Listing, reader: &mut LineReader) -> Text {
        let mut text = self.pool.take(PIECE_CAPACITY);
        with_cache(|cache| {
            while !reader.is_done() && text.len() < PIECE_TEXT {
                reader.step(listing, cache, &mut |line| {
                    (self.render)(listing, line, &mut text.bytes);
                });
            }
        });
        text
    }
}
