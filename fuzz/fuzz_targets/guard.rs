#![no_main]

mcpvouch_fuzz::target!(guard);
