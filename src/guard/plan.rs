//! What a guarded command would do, and what to run instead.

use super::need::Need;
use super::objection::Objection;
use super::remedy::Remedy;
use super::step::{Change, Destination, Paths, Source, Step};

/// By default, nothing that matters here.
#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub needs: Vec<Need>,
    pub remedy: Remedy,
    pub objection: Option<Objection>,
    /// Why it does more than its text shows.
    pub note: Option<&'static str>,
}

impl Plan {
    pub fn new(step: Step, remedy: Remedy) -> Plan {
        Plan {
            steps: vec![step],
            remedy,
            ..Plan::default()
        }
    }

    pub fn on_files(paths: Paths, change: Change, remedy: Remedy) -> Plan {
        Plan::new(Step::Files(paths, change), remedy)
    }

    /// Copies `source` to these paths. With `overlay`, a file that it lacks is left alone.
    pub fn restoring(paths: Paths, source: Source, into: Destination, overlay: bool) -> Plan {
        let remedy = Remedy::Discard { then_reset: None };
        Plan::on_files(
            paths,
            Change::Restore {
                source,
                into,
                overlay,
            },
            remedy,
        )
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
