//! The kernel caches of MIOpen and rocFFT: SQLite databases with a code object in each row.

#[cfg(feature = "edit")]
mod edit;

use std::sync::Arc;

use md5::{Digest, Md5};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::{StoreKind, gpu_in_name, sqlite};
use crate::base::{Error, ErrorKind, Result, limits};
use crate::io::Bytes;
use crate::io::codec::Codec;
use crate::io::database::Database;

/// How one library lays out its table.
struct Schema {
    kind: StoreKind,
    table: &'static str,
    code_column: &'static str,
    /// The columns that [`Listing::row`] reads.
    listed: &'static str,
}

const SCHEMAS: [Schema; 2] = [
    Schema {
        kind: StoreKind::Miopen,
        table: "kern_db",
        code_column: "kernel_blob",
        listed: "rtrim(kernel_name || ' ' || ltrim(kernel_args)) AS name, NULL AS arch,
                 uncompressed_size, ifnull(kernel_hash, '') AS md5",
    },
    Schema {
        kind: StoreKind::Rocfft,
        table: "cache_v1",
        code_column: "code",
        listed: "kernel_name AS name, arch, 0 AS uncompressed_size, NULL AS md5",
    },
];

/// Whether a table of this name has this column, and stores all that it has. A view, a virtual
/// table or a generated column could make up any amount of data.
const IS_PLAIN_TABLE: &str = "
    SELECT CASE WHEN EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?1 AND rootpage > 0)
    THEN (SELECT max(name = ?2) AND NOT max(hidden) FROM pragma_table_xinfo(?1)) END IS 1";

pub(crate) struct Cache {
    database: Database,
    schema: &'static Schema,
    /// The bytes of the database and its log.
    size: u64,
}

/// What a row says of its code object.
#[derive(Clone, Debug)]
pub(crate) struct CacheRow {
    rowid: i64,
    /// rocFFT's kernel, or MIOpen's source file and compiler flags.
    pub name: Arc<str>,
    pub gpu: Option<String>,
    pub stored_size: u64,
    /// The size once inflated, if the stored bytes are bzip2.
    inflated_size: Option<u64>,
    /// MIOpen's hash of the code object, in hexadecimal.
    md5: Option<String>,
}

impl CacheRow {
    pub fn size(&self) -> u64 {
        self.inflated_size.unwrap_or(self.stored_size)
    }
}

impl Cache {
    /// `None` for any other database. `log` is its write-ahead log, if it has one.
    pub fn open(data: &Bytes, log: Option<&Bytes>) -> Result<Option<Self>> {
        let looks_like_cache = sqlite::looks_like_cache(data);
        // Until a new cache's first checkpoint, even its table is only in the log.
        let log = log.filter(|log| looks_like_cache || sqlite::mentions_cache(log));
        match Self::open_any(data, log) {
            // Damage in another program's database is no damage to GPU code.
            Err(_) if !looks_like_cache && log.is_none() => Ok(None),
            outcome => outcome,
        }
    }

    fn open_any(data: &Bytes, log: Option<&Bytes>) -> Result<Option<Self>> {
        if log.is_none() {
            sqlite::check_length(data)?;
        }
        let database = Database::open(data, log)?;
        let size = (data.len() + log.map_or(0, |log| log.len())) as u64;
        for schema in &SCHEMAS {
            if schema.is_in(&database.connection())? {
                return Ok(Some(Self { database, schema, size }));
            }
        }
        Ok(None)
    }

    pub fn kind(&self) -> StoreKind {
        self.schema.kind
    }

    /// The rows that hold any code, in stored order, with an error in the place of each bad one.
    /// Damage to the table itself ends the list.
    pub fn rows(&self) -> Vec<Result<CacheRow>> {
        let mut listing = Listing { cache: self, rows: Vec::new(), last_rowid: None, bytes: 0 };
        if let Err(error) = listing.read() {
            let place = match listing.last_rowid {
                Some(rowid) => format!("after row {rowid}"),
                None => "at its start".to_owned(),
            };
            let cause = format_args!("table {}, {place}: {}", self.schema.table, error.cause());
            listing.rows.push(Err(Error::new(error.kind(), cause)));
        }
        listing.rows
    }

    /// The code object of a row, inflated and checked.
    pub fn code(&self, row: &CacheRow) -> Result<Bytes> {
        self.read_code(row).map_err(|error| self.in_row(row.rowid, &error))
    }

    fn read_code(&self, row: &CacheRow) -> Result<Bytes> {
        let Schema { table, code_column, .. } = self.schema;
        let query = format!("SELECT CAST({code_column} AS BLOB) FROM {table} WHERE rowid = ?1");
        let stored: Vec<u8> =
            self.database.connection().query_row(&query, [row.rowid], |row| row.get(0))?;
        self.database.note_read(row.stored_size);
        let code = match row.inflated_size {
            Some(size) => Codec::Bzip2.inflate(&stored, size)?,
            None => stored.into(),
        };
        if code.len() as u64 != row.size() {
            let cause = format_args!("the code has {} bytes, not {}", code.len(), row.size());
            return Err(Error::new(ErrorKind::Malformed, cause));
        }
        if row.md5.as_ref().is_some_and(|stated| *stated != md5_in_hex(&code)) {
            return Err(Error::new(ErrorKind::Checksum, "the code does not match its MD5"));
        }
        Ok(code)
    }

    fn in_row(&self, rowid: i64, error: &Error) -> Error {
        let cause = format_args!("table {}, row {rowid}: {}", self.schema.table, error.cause());
        Error::new(error.kind(), cause)
    }
}

impl Schema {
    fn is_in(&self, connection: &Connection) -> rusqlite::Result<bool> {
        connection.query_row(IS_PLAIN_TABLE, [self.table, self.code_column], |row| row.get(0))
    }
}

/// One pass over the table.
struct Listing<'a> {
    cache: &'a Cache,
    rows: Vec<Result<CacheRow>>,
    last_rowid: Option<i64>,
    /// Of the rows so far.
    bytes: u64,
}

impl Listing<'_> {
    fn read(&mut self) -> Result<()> {
        let Schema { table, code_column, listed, .. } = self.cache.schema;
        let connection = self.cache.database.connection();
        let mut query = connection.prepare(&format!(
            "SELECT rowid AS id, ifnull(octet_length({code_column}), 0) AS stored_size, {listed}
             FROM {table} NOT INDEXED ORDER BY rowid"
        ))?;
        let mut rows = query.query([])?;
        for count in 1.. {
            let Some(row) = rows.next()? else { break };
            limits::STORE_ENTRIES.check(count)?;
            self.add(row)?;
        }
        Ok(())
    }

    fn add(&mut self, row: &Row) -> Result<()> {
        let rowid: i64 = row.get("id")?;
        let stored_size = row.get::<_, i64>("stored_size")?.unsigned_abs();
        let texts = ["name", "arch", "md5"].map(|column| text(row, column).map_or(0, <[u8]>::len));
        let bytes = stored_size + texts.iter().sum::<usize>() as u64;
        self.cache.database.note_read(bytes);
        self.bytes += bytes;
        // Pages that point at each other would give the same rows over and over.
        if Some(rowid) <= self.last_rowid || self.bytes / limits::REUSE > self.cache.size {
            return Err(Error::new(ErrorKind::Malformed, "its pages are used more than once"));
        }
        self.last_rowid = Some(rowid);
        if stored_size > 0 {
            let row = Self::row(row, rowid, stored_size);
            self.rows.push(row.map_err(|error| self.cache.in_row(rowid, &error)));
        }
        Ok(())
    }

    fn row(row: &Row, rowid: i64, stored_size: u64) -> Result<CacheRow> {
        let lossy = |column| text(row, column).map(String::from_utf8_lossy);
        let name =
            lossy("name").ok_or_else(|| Error::new(ErrorKind::Malformed, "it has no name"))?;
        limits::VARIANT_NAME.check(name.len() as u64)?;
        let Ok(inflated_size @ 0..) = row.get::<_, i64>("uncompressed_size") else {
            return Err(Error::new(ErrorKind::Malformed, "`uncompressed_size` is no size"));
        };
        let inflated_size = inflated_size.unsigned_abs();
        limits::INFLATED_SIZE.check(inflated_size)?;
        let arch = lossy("arch").filter(|arch| !arch.is_empty());
        Ok(CacheRow {
            rowid,
            gpu: arch.as_deref().or_else(|| gpu_in_name(&name)).map(str::to_owned),
            name: name.into(),
            stored_size,
            inflated_size: (inflated_size > 0).then_some(inflated_size),
            md5: lossy("md5").map(String::from),
        })
    }
}

fn text<'a>(row: &'a Row, column: &str) -> Option<&'a [u8]> {
    match row.get_ref(column) {
        Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => Some(bytes),
        _ => None,
    }
}

fn md5_in_hex(code: &[u8]) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(code).into()))
}
