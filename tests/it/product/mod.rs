//! The product as a whole: its manual, and bad files given to any command.

#[cfg(target_os = "linux")]
mod bad_files;
#[cfg(unix)]
mod log_commands;
#[cfg(unix)]
mod manual;
#[cfg(target_os = "linux")]
pub(crate) mod readme;
mod usage;
