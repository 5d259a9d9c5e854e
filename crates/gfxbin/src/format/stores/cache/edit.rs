//! Deleting and replacing the rows of a kernel cache.

use rusqlite::{Connection, params};

use super::{Cache, CacheRow, Schema, md5_in_hex};
use crate::base::Result;
use crate::io::codec::Codec;
use crate::io::{Bytes, Rope};

/// Changes a copy of a cache.
pub(crate) struct Editor<'a> {
    connection: &'a Connection,
    schema: &'static Schema,
}

impl Cache {
    /// The database after `edit`, without the room that this has freed.
    pub fn edited(&self, edit: impl FnOnce(&Editor) -> Result<()>) -> Result<Bytes> {
        self.database.edited(|connection| edit(&Editor { connection, schema: self.schema }))
    }
}

impl Editor<'_> {
    pub fn delete(&self, row: &CacheRow) -> Result<()> {
        let table = self.schema.table;
        self.connection.execute(&format!("DELETE FROM {table} WHERE rowid = ?1"), [row.rowid])?;
        Ok(())
    }

    /// The new code is compressed if the old code was.
    pub fn replace(&self, row: &CacheRow, code: &Rope) -> Result<()> {
        let Schema { table, code_column, .. } = self.schema;
        let is_compressed = row.inflated_size.is_some();
        let stored = if is_compressed { Codec::Bzip2.compress(code)? } else { code.to_bytes() };
        self.connection.execute(
            &format!("UPDATE {table} SET {code_column} = ?2 WHERE rowid = ?1"),
            params![row.rowid, &*stored],
        )?;
        if row.md5.is_some() {
            let size = if is_compressed { code.len() as i64 } else { 0 };
            self.connection.execute(
                "UPDATE kern_db SET kernel_hash = ?2, uncompressed_size = ?3 WHERE rowid = ?1",
                params![row.rowid, md5_in_hex(&code.to_bytes()), size],
            )?;
        }
        Ok(())
    }
}
