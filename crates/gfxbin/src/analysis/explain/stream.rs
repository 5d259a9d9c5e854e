//! Analysing the functions of a whole walk on several threads.

use std::ops::Range;
use std::sync::Arc;

use super::subject::{ImageCode, Subject};
use crate::base::Result;
use crate::disasm::expand_images;
use crate::image::{Image, KernelFilter};
use crate::walk::{Results, Walk, WalkWork};

/// The bytes of code that make one task, unless a single function has more.
const TASK_CODE: usize = 256 << 10;

type Work<T> = WalkWork<'static, Vec<T>>;

/// Calls `job` with each function that `filter` keeps, and with those that they call. The rows that
/// it appends come in order.
pub fn for_functions<T: Send + 'static>(
    walk: &Walk,
    filter: KernelFilter,
    job: impl Fn(&Subject, &mut Vec<T>) + Send + Sync + 'static,
) -> Results<Vec<T>> {
    let job = Arc::new(job);
    expand_images(walk, move |image| match image_work(&image, &filter, &job) {
        Ok(work) => work,
        Err(error) => vec![Work::ready(Err(error.within(image.location())))],
    })
}

fn image_work<T: Send + 'static>(
    image: &Image,
    filter: &KernelFilter,
    job: &Arc<impl Fn(&Subject, &mut Vec<T>) + Send + Sync + 'static>,
) -> Result<Vec<Work<T>>> {
    let Some(mut code) = ImageCode::read(image, filter)? else { return Ok(Vec::new()) };
    // Damaged line tables are no reason to withhold the rest.
    let damage = code.read_lines().err().map(|error| error.within(image.location()));
    let mut work = Vec::from_iter(damage.map(|error| Work::ready(Err(error))));
    let code = Arc::new(code);
    for batch in batches(&code) {
        let code = code.clone();
        let job = job.clone();
        work.push(Work::task(0, move || run_batch(&code, batch, &*job)));
    }
    Ok(work)
}

/// The positions in [`ImageCode::kept`], in runs.
fn batches(code: &ImageCode) -> Vec<Range<usize>> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut filled = 0;
    for (position, &index) in code.kept.iter().enumerate() {
        filled += code.functions[index].bytes().len();
        if filled >= TASK_CODE || position + 1 == code.kept.len() {
            batches.push(start..position + 1);
            start = position + 1;
            filled = 0;
        }
    }
    batches
}

fn run_batch<T: Send + 'static>(
    code: &ImageCode,
    batch: Range<usize>,
    job: &impl Fn(&Subject, &mut Vec<T>),
) -> Vec<Work<T>> {
    let mut work = Vec::new();
    let mut rows = Vec::new();
    for &index in &code.kept[batch] {
        match code.functions[index].attach(&code.data).graph() {
            Ok(Some(graph)) => job(&Subject { code, index, graph }, &mut rows),
            Ok(None) => {}
            Err(error) => work.push(Work::ready(Err(error.within(code.image.location())))),
        }
    }
    work.push(Work::ready(Ok(rows)));
    work
}
