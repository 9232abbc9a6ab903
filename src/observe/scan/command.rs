//! A writing call, with what judging a change has to know of it. Each part is read at most once.

use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use once_cell::unsync::OnceCell;

use super::super::means_of;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{CallRecord, Evidence, Image, Occasion, WriteKind};
use crate::path::RepoPath;
use crate::record::{Contender, Credit, Literals, Writing};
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

    /// Whether the file is a target of its own, and not only in a folder that it formats.
    pub fn names(&self, absolute: &Path) -> bool {
        self.effects.tool(absolute) > Some(Tool::FolderFormatter)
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

    /// Whether this change to a file that it names is for its own call to explain. So is a removal
    /// that it may have made, which would else be reported as a loss that another command caused.
    pub fn accounts_for(
        &self,
        work: &Work,
        path: &RepoPath,
        images: [Image; 2],
        changed: Timestamp,
    ) -> bool {
        let absolute = work.checkout().absolute(path);
        let (effects, began) = (&self.effects, self.record.began.on_system_clock());
        let is_spelled_out = effects.spells_out_appends(&absolute);
        let may_remove =
            !work.seems_denied(&self.record) && (!is_spelled_out || effects.runs_others);
        matches!(
            effects.tool(&absolute),
            Some(Tool::PackageManager | Tool::Remover)
        ) || images.iter().any(|it| work.contents().is_gone(path, *it))
            || changed.since(began).max(began.since(changed)) <= limits::soon() && !is_spelled_out
            || holds_change(self.literals(work), effects, work, path, images).or_log() == Some(true)
            || may_remove && if_only_added_to(work, path, images).is_none()
    }

    /// For a change that its text does not hold: whether that text is all that it can have written.
    /// Its other programs, such as a formatter, would have changed lines and not only added some.
    pub fn has_only_appended(&self, work: &Work, path: &RepoPath, images: [Image; 2]) -> bool {
        let (effects, absolute) = (&self.effects, work.checkout().absolute(path));
        let is_intact = |after: Vec<u8>| {
            effects
                .appended_to(&absolute)
                .all(|it| after.contains_str(it))
        };
        effects.spells_out_appends(&absolute)
            && (!effects.runs_others || if_only_added_to(work, path, images).is_some_and(is_intact))
    }

    pub fn as_contender(&self, work: &Work, path: &RepoPath) -> Contender {
        let (call, absolute) = (&self.record, work.checkout().absolute(path));
        let (by, label) = (
            call.session.clone().into(),
            self.label.get_or_init(|| work.label_of(call)),
        );
        let tool = self.effects.tool(&absolute);
        let writing = match self.names(&absolute) {
            false => Writing::Unnamed,
            true if self.effects.spells_out_appends(&absolute) => Writing::SpelledOut,
            true if self.effects.only_appends(&absolute) => Writing::OnlyAppends,
            true => Writing::Named,
        };
        let kind = match self.effects.names(&absolute) {
            _ if writing == Writing::Unnamed => WriteKind::Unstated,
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
            writing,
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
    // `printf` makes lines that its text does not have, and a file may lack its final newline.
    if let Some(added) = after.bytes.strip_prefix(&before.bytes[..])
        && before.mode == after.mode
        && effects.spells_out_appends(&absolute)
    {
        let printed = Literals::of(&bstr::join("\n", effects.appended_to(&absolute)));
        if printed.has_lines(&lines::split(added), &[]) {
            return Ok(true);
        }
    }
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

/// The file after a change that took none of its lines away.
pub fn if_only_added_to(work: &Work, path: &RepoPath, images: [Image; 2]) -> Option<Vec<u8>> {
    let [before, after] = images.map(|it| work.contents().on_disk_form(path, it).or_log()?);
    let (before, after) = (before?.bytes, after?.bytes);
    let hunks = lines::hunks(&before, &after);
    hunks.iter().all(|it| it.before.is_empty()).then_some(after)
}
