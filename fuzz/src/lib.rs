//! What the targets share. Their bodies are in `src/fuzzing` of the main crate.

mod mutate;

use std::{collections::BTreeSet, env, fs, panic, path::Path, sync::Mutex};

pub use mutate::mutate;

/// Makes a target of a function in `mcpvouch::fuzzing`.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::run(mcpvouch::fuzzing::$name, input));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(data, size, most, seed)
        });
    };
}

/// Where `KEEP_GOING` names a folder, a panic does not end the run: the first input for each place
/// that panics is saved there.
pub fn run(target: fn(&[u8]) -> bool, input: &[u8]) {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let Some(folder) = env::var_os("KEEP_GOING") else {
        target(input);
        return;
    };
    let saved = input.to_vec();
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().unwrap().to_string();
        let name = place.rsplit("src/").next().unwrap().replace(['/', ':'], "-");
        if SEEN.lock().unwrap().insert(place) {
            eprintln!("{panic}");
            fs::write(Path::new(&folder).join(name), &saved).unwrap();
        }
    }));
    _ = panic::catch_unwind(|| target(input));
}
