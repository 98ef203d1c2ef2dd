//! The result of a sweep, in each of its forms: the table on the screen, and the files of a result
//! folder. `merge` reads such folders back, and joins them.

pub mod ablation;
pub mod csv_files;
pub mod files;
mod heat_map;
pub mod merge;
pub(crate) mod page;
pub mod seeds_file;
pub mod text;
