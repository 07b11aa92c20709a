//! The bodies of the fuzz targets. They are a library so that `cargo test` can replay the corpus.
//!
//! A body panics if an oracle fails, or if it allocates more than its input justifies.

mod memory;
pub mod mutator;
mod script;
pub mod seeds;
pub mod targets;

/// Makes a program of the body of this name: a libFuzzer target, or outside `cargo fuzz` one that runs given files.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::targets::$name(input));

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            let mut paths = std::env::args_os().skip(1);
            paths.try_for_each(|path| std::fs::read(path).map(|input| $crate::targets::$name(&input)))
        }
    };
    ($name:ident, with_mutator) => {
        $crate::target!($name);

        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutator::mutate(buffer, size, max_size, seed, libfuzzer_sys::fuzzer_mutate)
        });
    };
}

#[cfg(test)]
mod tests;
