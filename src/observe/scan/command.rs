//! A writing call, with what judging a change has to know of it. Each part is read at most once.

use std::rc::Rc;

use once_cell::unsync::OnceCell;

use super::super::means_of;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{CallRecord, Evidence, Image, Occasion, WriteKind};
use crate::path::RepoPath;
use crate::record::{Contender, Credit, Literals};
use crate::shell::{Effects, Naming, Tool};
use crate::time::Timestamp;
use crate::work::Work;
use crate::{files, limits};

pub struct Command {
    pub record: CallRecord,
    pub effects: Rc<Effects>,
    literals: OnceCell<Rc<Literals>>,
    label: OnceCell<Option<String>>,
}

impl Command {
    pub fn new(record: &CallRecord, effects: Rc<Effects>) -> Self {
        Self {
            record: record.clone(),
            effects,
            literals: OnceCell::new(),
            label: OnceCell::new(),
        }
    }

    /// With the patches that it applies.
    pub fn literals(&self, work: &Work) -> &Rc<Literals> {
        self.literals.get_or_init(|| {
            let read = |file| files::read(file, limits::COMMAND_BYTES as u64).or_log();
            let own = work.script_of(&self.record).map(|it| it.literals());
            let texts = own
                .into_iter()
                .chain(self.effects.patches().filter_map(read));
            Rc::new(Literals::of(&bstr::join("\n", texts)))
        })
    }

    /// Whether its own call will be credited with this change to a file that it names.
    pub fn accounts_for(
        &self,
        work: &Work,
        path: &RepoPath,
        images: [Image; 2],
        changed: Timestamp,
    ) -> bool {
        let absolute = work.checkout().absolute(path);
        let tool = self.effects.tool(&absolute);
        let (began, text) = (self.record.began.on_system_clock(), self.literals(work));
        tool == Some(Tool::PackageManager)
            || images.iter().any(|it| work.contents().is_gone(path, *it))
            || changed.since(began).max(began.since(changed)) <= limits::soon()
                && !self.effects.spells_out_appends(&absolute)
            || holds_change(text, &self.effects, work, path, images).or_log() == Some(true)
    }

    pub fn as_contender(&self, work: &Work, path: &RepoPath) -> Contender {
        let (call, absolute) = (&self.record, work.checkout().absolute(path));
        let (by, label) = (
            call.session.clone().into(),
            self.label.get_or_init(|| work.label_of(call)),
        );
        let tool = self.effects.tool(&absolute);
        let names_file = tool > Some(Tool::FolderFormatter);
        let kind = match self.effects.names(&absolute) {
            _ if !names_file => WriteKind::Unstated,
            Some(Naming::Edit) => WriteKind::Edit,
            _ => WriteKind::Replace,
        };
        let log = work.log_of(path);
        Contender {
            credit: Credit {
                means: means_of(tool),
                text: call.command.map(Occasion::fingerprint),
                ..Credit::new(&by, Evidence::Scanned, kind, label.as_deref())
            },
            text: Rc::clone(self.literals(work)),
            opened: call.opened,
            began: call.began.on_system_clock(),
            first_change: log.split_at(call.opened).1.first().map(|it| it.position),
            only_appends: self.effects.only_appends(&absolute),
            names_file,
            is_spelled_out: self.effects.spells_out_appends(&absolute),
        }
    }
}

/// Whether `text` holds every line that came or went. For a file that is written whole, holding all
/// of its new lines will do.
pub fn holds_change(
    text: &Literals,
    effects: &Effects,
    work: &Work,
    path: &RepoPath,
    [before, after]: [Image; 2],
) -> Result<bool> {
    let read = |image| work.contents().on_disk_form(path, image);
    let (Some(before), Some(after)) = (read(before)?, read(after)?) else {
        return Ok(false);
    };
    let absolute = work.checkout().absolute(path);
    if before.mode != after.mode
        || after.bytes.len() > before.bytes.len() + text.bytes()
        || !after.bytes.starts_with(&before.bytes) && effects.only_appends(&absolute)
    {
        return Ok(false);
    }
    let is_whole = effects.names(&absolute) == Some(Naming::Replace);
    let (old, new) = (lines::split(&before.bytes), lines::split(&after.bytes));
    let is_given = |hunk: lines::Hunk| {
        let (old, new) = (&old[hunk.before], &new[hunk.after]);
        text.has_lines(old, old) && text.has_lines(new, old)
    };
    let mut hunks = lines::hunks(&before.bytes, &after.bytes).into_iter();
    Ok(is_whole && text.has_lines(&new, &[]) || hunks.all(is_given))
}
