//! The product as a whole: its manual, its stored formats, and bad files given to any command.

#[cfg(target_os = "linux")]
mod bad_files;
mod formats;
#[cfg(unix)]
mod manual;
