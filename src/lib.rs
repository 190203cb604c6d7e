//! planlint reads an infrastructure plan before it is applied and says what will really happen.
//!
//! The command line is the supported interface. Data flows one way through the modules, as
//! `docs/architecture.md` describes.
#![allow(dead_code, unused_imports)]

mod catalog;
mod check;
mod cli;
mod deliver;
mod facts;
#[cfg(fuzzing)]
pub mod fuzzing;
mod fix;
mod gate;
mod input;
mod locate;
mod outcome;
mod plan;
mod read;
mod report;
mod rules;
mod source;
mod suggest;
mod why;

pub use cli::run;
