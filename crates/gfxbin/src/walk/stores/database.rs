//! The rows of a kernel cache as images.

use std::sync::Arc;

use super::{Listed, write_ahead_log};
use crate::base::{Result, Span};
use crate::format::stores::cache::{Cache, CacheRow};
use crate::image::{Image, Payload, Variant, proportion};
use crate::target::TargetId;
use crate::walk::Node;

/// A row's code lies in pieces all over the file. So that it has an address, the database is
/// said to inflate to the code of all its rows, one after another.
pub(super) fn list_database(file: &Node) -> Result<Option<Listed>> {
    let cache = Cache::open(&file.data, write_ahead_log(file).as_ref())?;
    let Some(cache) = cache.map(Arc::new) else { return Ok(None) };
    let rows = cache.rows();
    let inflated_size = rows.iter().flatten().map(CacheRow::size).sum();
    let stored_size = rows.iter().flatten().map(|row| row.stored_size).sum();
    file.allowance.check_room_for(inflated_size)?;

    let mut end = 0;
    let images = rows.into_iter().map(|row| {
        let row = row?;
        let span = Span::new(end, row.size());
        end = span.end();
        let share_of_file = proportion(file.size(), row.stored_size, stored_size);
        row_image(file, &cache, row, span, share_of_file)
    });
    Ok(Some(Listed { kind: cache.kind(), images: images.collect() }))
}

fn row_image(
    file: &Node,
    cache: &Arc<Cache>,
    row: CacheRow,
    span: Span,
    stored_size: u64,
) -> Result<Image> {
    let target = row.gpu.as_deref().map(TargetId::from_stored);
    let code = match target {
        Some(_) => None,
        None => Some(file.charge(row.size()).and_then(|()| cache.code(&row))?),
    };
    let variant = Variant::named(row.name.clone());
    let location = file.location.inflated(span.end()).part(span);
    let database = file.location.clone();
    let cache = cache.clone();
    let read = move || cache.code(&row).map_err(|error| error.within(&database));
    let payload = Payload::packed_alone(stored_size, span, read);
    let mut image = Image::of_variant(location, variant, target, payload);
    if let Some(code) = code {
        image.take_target_from(&code);
    }
    Ok(image)
}
