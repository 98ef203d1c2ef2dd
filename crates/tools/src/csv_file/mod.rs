//! Every CSV file is read and written here.

mod read;
mod write;

pub(crate) use read::{CsvLayout, CsvRow};
pub(crate) use write::{as_text, file, records};
