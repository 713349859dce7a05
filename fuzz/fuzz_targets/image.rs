#![no_main]

mcpvouch_fuzz::target!(image);
