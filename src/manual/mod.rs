//! Tests that hold the manual to the command line.

mod examples;
mod generated_commands;
