//! What a guarded command would do, and what to run instead.

use super::need::Need;
use super::remedy::Remedy;
use super::step::{Change, Paths, Step};

/// By default, nothing that matters here.
#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub needs: Vec<Need>,
    pub remedy: Remedy,
}

impl Plan {
    pub fn new(step: Step, remedy: Remedy) -> Plan {
        Plan {
            steps: vec![step],
            needs: Vec::new(),
            remedy,
        }
    }

    pub fn on_files(paths: Paths, change: Change, remedy: Remedy) -> Plan {
        Plan::new(Step::Files(paths, change), remedy)
    }

    pub fn and(mut self, step: impl Into<Option<Step>>) -> Plan {
        self.steps.extend(step.into());
        self
    }

    pub fn needing(mut self, need: impl Into<Option<Need>>) -> Plan {
        self.needs.extend(need.into());
        self
    }
}
