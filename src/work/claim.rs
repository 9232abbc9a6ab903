//! Work changing hands.

use std::collections::BTreeSet;

use super::{FileStatus, Request, Work};
use crate::error::{Error, Result};
use crate::ledger::{Claimed, Event, FileRecord, Record};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::text;
use crate::time::Timestamp;

impl Work {
    fn claim_record(&self, path: &RepoPath, event: Event) -> Record {
        Record::File(
            path.clone(),
            FileRecord::Event(self.log_of(path).after_all(Timestamp::now()), event),
        )
    }

    /// Takes over the changes in the request's paths, or only those of `from`. Returns the files.
    pub fn claim(
        &mut self,
        request: &Request,
        from: Option<&Owner>,
        force: bool,
    ) -> Result<Vec<RepoPath>> {
        let to = &request.owner;
        let givers = |file: &FileStatus| -> Vec<Owner> {
            file.owners()
                .filter(|owner| *owner != to && from.is_none_or(|from| from == *owner))
                .cloned()
                .collect()
        };
        let mut files = self.status(false)?;
        files.retain(|file| {
            request.covers(&file.path)
                && (!givers(file).is_empty() || from.is_none() && file.summary.doubt.is_some())
        });
        let sessions = self.sessions();
        let neighbours: BTreeSet<Owner> = files
            .iter()
            .flat_map(givers)
            .filter(|owner| sessions.is_neighbour(to, owner))
            .collect();
        if !force && !neighbours.is_empty() {
            let theirs = files
                .iter()
                .filter(|file| file.owners().any(|owner| neighbours.contains(owner)));
            let theirs = text::list(
                theirs.map(|file| text::plain(file.path.seen_from(&request.folder))),
                self.config.notice.max_files,
            );
            let names = text::list(
                neighbours.iter().map(|owner| sessions.name(owner)),
                usize::MAX,
            );
            let paths: String = request
                .paths
                .iter()
                .map(|path| format!(" {}", path.operand(&request.folder)))
                .collect();
            return Err(Error::new(format!(
                "nothing was claimed: {names} has not ended, and has work in {theirs}"
            ))
            .hint(format!(
                "if that work really is yours now: {} --force{paths}",
                request.again
            )));
        }
        let mut records = Vec::new();
        for file in &files {
            let found = self.read(&file.path)?;
            self.images().save(&found)?;
            let from = from.cloned().map_or(Claimed::Everything, Claimed::Of);
            records.push(self.claim_record(
                &file.path,
                Event::Claim {
                    found: Some(self.side_of(&file.path, &found)?),
                    from,
                    to: to.clone(),
                },
            ));
        }
        self.append(&records)?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    /// The records that make a sub-agent's work its heir's.
    pub fn bequest(&self, from: &SessionId, heir: &SessionId) -> Vec<Record> {
        let claim = Event::Claim {
            found: None,
            from: Claimed::Of(from.clone().into()),
            to: heir.clone().into(),
        };
        let paths = if from == heir {
            Vec::new()
        } else {
            self.paths_of(from)
        };
        paths
            .iter()
            .map(|path| self.claim_record(path, claim.clone()))
            .collect()
    }
}
