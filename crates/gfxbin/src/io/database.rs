//! SQLite on bytes. It never gets an input's path, so it cannot lock or change that file, or leave
//! another beside it.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, ffi};

use super::Bytes;
use super::staged::StagedDirectory;
use crate::base::{Error, ErrorKind, Result};

const COPY_NAME: &str = "copy";
const COPY_LOG_NAME: &str = "copy-wal";
/// The pages of a mapped database are given back whenever this much has been read.
const RELEASE_INTERVAL: u64 = 16 << 20;

/// A database that is open for reading, by any thread.
pub(crate) struct Database {
    /// The first field, so that it is closed before what it reads is dropped.
    connection: Mutex<Connection>,
    data: Bytes,
    _copy: Option<StagedDirectory>,
    bytes_read: AtomicU64,
}

impl Database {
    /// Reads `data` where it is. Only with a write-ahead `log` are both copied to a temporary
    /// directory, since SQLite applies a log to files alone.
    pub fn open(data: &Bytes, log: Option<&Bytes>) -> Result<Self> {
        let copy = log.map(|log| copy_to_directory(data, Some(log))).transpose()?;
        let connection = match &copy {
            Some(directory) => Connection::open(directory.path().join(COPY_NAME)),
            None => Connection::open_in_memory(),
        };
        let database = Self {
            connection: Mutex::new(connection?),
            data: data.clone(),
            _copy: copy,
            bytes_read: 0.into(),
        };
        if log.is_none() {
            database.attach_data()?;
        }
        distrust(&database.connection())?;
        database.connection().execute_batch("PRAGMA query_only = ON")?;
        Ok(database)
    }

    #[allow(unsafe_code)]
    fn attach_data(&self) -> rusqlite::Result<()> {
        // With SQLite's read-only flag, a database in WAL mode could not take the lock that it needs.
        const NEITHER_FREED_NOR_RESIZED: u32 = 0;
        let connection = self.connection();
        let size = self.data.len() as i64;
        // SAFETY: `self.data` outlives the connection. SQLite does not write to it: `open` makes
        // the connection `query_only` before any statement that reads the database, and there is
        // no journal or log to roll back or to apply.
        let code = unsafe {
            ffi::sqlite3_deserialize(
                connection.handle(),
                c"main".as_ptr(),
                self.data.as_ptr().cast_mut(),
                size,
                size,
                NEITHER_FREED_NOR_RESIZED,
            )
        };
        match code {
            ffi::SQLITE_OK => Ok(()),
            _ => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
        }
    }

    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says that a query has passed over `bytes`, so that memory does not follow the file's size.
    pub fn note_read(&self, bytes: u64) {
        let before = self.bytes_read.fetch_add(bytes, Relaxed);
        if before % RELEASE_INTERVAL + bytes >= RELEASE_INTERVAL {
            self.data.release();
        }
    }

    /// What the database is after `edit` and a `VACUUM`. That takes a temporary copy.
    pub fn edited(&self, edit: impl FnOnce(&Connection) -> Result<()>) -> Result<Bytes> {
        let directory = copy_to_directory(&self.data, None)?;
        let path = directory.path().join(COPY_NAME);
        let connection = Connection::open(&path)?;
        distrust(&connection)?;
        let journal_mode: String =
            connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
        // The copy is thrown away after any failure, so it needs no journal.
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        edit(&connection)?;
        connection.execute_batch("COMMIT; VACUUM")?;
        connection.pragma_update(None, "journal_mode", journal_mode)?;
        connection.close().map_err(|(_, error)| error)?;
        Bytes::read(File::open(&path).map_err(|error| Error::io(&path, error))?)
    }
}

/// A schema can hold programs, and none of them is to run.
fn distrust(connection: &Connection) -> rusqlite::Result<()> {
    for feature in [
        DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY,
        DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
        DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection.set_db_config(feature, false)?;
    }
    // Only in exclusive mode does WAL work without shared memory.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON")
}

fn copy_to_directory(data: &Bytes, log: Option<&Bytes>) -> Result<StagedDirectory> {
    let copy = StagedDirectory::create(&std::env::temp_dir()).and_then(|directory| {
        write_file(directory.path(), COPY_NAME, data)?;
        if let Some(log) = log {
            write_file(directory.path(), COPY_LOG_NAME, log)?;
        }
        Ok(directory)
    });
    copy.map_err(no_room_for_copy)
}

/// As any temporary file, it is only for its owner to read.
fn write_file(directory: &Path, name: &str, contents: &Bytes) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(name).rand_bytes(0).disable_cleanup(true);
    contents.write_to(builder.tempfile_in(directory)?.as_file_mut())
}

fn no_room_for_copy(error: io::Error) -> Error {
    let directory = std::env::temp_dir();
    let cause = format_args!("a copy of the database in {}: {error}", directory.display());
    Error::new(ErrorKind::Io(error.kind()), cause).caused_by(error)
}

#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => no_room_for_copy(io::ErrorKind::StorageFull.into()),
            Some(ErrorCode::SystemIoFailure) => no_room_for_copy(io::Error::other(error)),
            _ => Self::new(ErrorKind::Malformed, format_args!("damaged SQLite database: {error}")),
        }
    }
}
