//! The configuration's source, an optional input beside the plan.

use crate::plan::Module;

#[derive(Debug, Default)]
pub struct Source {}

impl Source {
    /// The wiring of the module at `Address::module_path`, parsed when first asked for.
    pub fn wiring(&self, _module_path: &str) -> Option<&Module> {
        None
    }
}
