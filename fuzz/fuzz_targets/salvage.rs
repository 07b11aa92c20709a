#![cfg_attr(fuzzing, no_main)]

hfile_fuzz::target!(salvage, with_mutator);
