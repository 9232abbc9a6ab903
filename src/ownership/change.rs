//! Changes: the units that are committed or left whole, each with one author.

use std::collections::{BTreeMap, BTreeSet};

use super::Weave;
use crate::ledger::Occasion;
use crate::session::{Owner, SessionId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Author {
    Owner(Owner),
    /// It changed while these sessions ran these commands, which proves nothing. Never empty.
    Unsure(Vec<(SessionId, String)>),
    /// Someone with no other work in the file. Only for the steps that a restore simulates.
    Outsider(u8),
}

impl Author {
    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Owner(owner) => Some(owner),
            Self::Unsure(_) | Self::Outsider(_) => None,
        }
    }

    /// The commands that ran while an unsure change came, each with its session.
    pub(super) fn commands(&self) -> impl Iterator<Item = &(SessionId, String)> {
        let ties = match self {
            Self::Unsure(ties) => &ties[..],
            _ => &[],
        };
        ties.iter().filter(|it| !Occasion::is_derived(&it.1))
    }

    /// All unsure changes count as one owner's.
    pub(super) fn is_same_owner(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Unsure(_), Self::Unsure(_))) || self == other
    }
}

impl From<Owner> for Author {
    fn from(owner: Owner) -> Self {
        Self::Owner(owner)
    }
}

/// What a claim takes over.
#[derive(Debug, Clone, Copy)]
pub enum Claimed<'a> {
    Owners(&'a [Owner]),
    Everything,
}

/// Older changes have lower ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ChangeId(pub i64);

pub(super) type Ids = BTreeSet<ChangeId>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Change {
    /// An index into [`Changes::authors`].
    pub author: usize,
    /// Changes from whose lines this one's could not be told for certain.
    pub ambiguous_with: Vec<ChangeId>,
}

impl Change {
    pub fn by(author: usize) -> Self {
        Self {
            author,
            ambiguous_with: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Changes {
    pub all: BTreeMap<ChangeId, Change>,
    pub authors: Vec<Author>,
}

impl Changes {
    pub fn add(&mut self, author: &Author) -> ChangeId {
        let last = self.all.keys().next_back().map_or(0, |id| id.0);
        self.insert(ChangeId(last + 1), author)
    }

    /// For lines that were committed once, and so were there before all others.
    pub fn add_oldest(&mut self, author: &Author) -> ChangeId {
        let first = self.all.keys().next().map_or(0, |id| id.0);
        self.insert(ChangeId(first - 1), author)
    }

    fn insert(&mut self, id: ChangeId, author: &Author) -> ChangeId {
        let change = Change::by(self.index_of(author));
        self.all.insert(id, change);
        id
    }

    fn index_of(&mut self, author: &Author) -> usize {
        let known = self.authors.iter().rposition(|it| it == author);
        known.unwrap_or_else(|| {
            self.authors.push(author.clone());
            self.authors.len() - 1
        })
    }

    pub fn assign(&mut self, id: ChangeId, author: &Author) {
        self.get_mut(id).author = self.index_of(author);
    }

    /// Copies another file's changes, and gives their ids here.
    pub fn import(&mut self, other: &Self) -> BTreeMap<ChangeId, ChangeId> {
        let ids = other.all.keys();
        ids.map(|&id| (id, self.add(other.author(id)))).collect()
    }

    pub fn get(&self, id: ChangeId) -> &Change {
        &self.all[&id]
    }

    pub fn get_mut(&mut self, id: ChangeId) -> &mut Change {
        self.all.get_mut(&id).expect("marks name known changes")
    }

    pub fn author(&self, id: ChangeId) -> &Author {
        &self.authors[self.get(id).author]
    }

    /// `None` for an unsure change.
    pub fn owner(&self, id: ChangeId) -> Option<&Owner> {
        self.author(id).owner()
    }

    pub fn is_by(&self, id: ChangeId, author: &Author) -> bool {
        self.author(id) == author
    }

    pub fn same_owner(&self, a: ChangeId, b: ChangeId) -> bool {
        self.author(a).is_same_owner(self.author(b))
    }

    pub fn ids_where(&self, test: impl Fn(&Author) -> bool) -> Ids {
        let chosen = self
            .all
            .iter()
            .filter(|(_, it)| test(&self.authors[it.author]));
        chosen.map(|(&id, _)| id).collect()
    }

    /// Sorted and without repeats. Unsure changes may be the user's, and count as that.
    pub fn owners(&self, ids: impl IntoIterator<Item = ChangeId>) -> Vec<Owner> {
        let owners = ids
            .into_iter()
            .map(|id| self.owner(id).unwrap_or(&Owner::User));
        BTreeSet::from_iter(owners).into_iter().cloned().collect()
    }

    /// `used` is sorted.
    pub fn retain(&mut self, used: &[ChangeId]) {
        let is_used = |id: &ChangeId| used.binary_search(id).is_ok();
        if used.len() == self.all.len() {
            return;
        }
        self.all.retain(|id, _| is_used(id));
        let old = std::mem::take(&mut self.authors);
        let mut places = vec![None; old.len()];
        for change in self.all.values_mut() {
            change.ambiguous_with.retain(is_used);
            change.author = *places[change.author].get_or_insert_with(|| {
                self.authors.push(old[change.author].clone());
                self.authors.len() - 1
            });
        }
    }
}

impl Weave {
    /// Makes `to` the owner of each unsure change that came while a command passing `test` ran.
    pub fn assign_unsure(&mut self, to: &Owner, test: impl Fn(&SessionId, &str) -> bool) {
        let mut is_changed = false;
        for author in &mut self.changes.authors {
            if let Author::Unsure(running) = author
                && running.iter().any(|(id, command)| test(id, command))
            {
                (*author, is_changed) = (Author::Owner(to.clone()), true);
            }
        }
        if is_changed {
            self.pack();
        }
    }

    /// Makes each unsure change the work of a session that passes `test`, if all whose commands
    /// ran do. An unattended command is too little to go by.
    pub fn assign_unsure_among(&mut self, test: impl Fn(&SessionId) -> bool) {
        for author in &mut self.changes.authors {
            let is_attended = |it: &&(_, String)| !Occasion::read(&it.1).is_unattended;
            let heir = author.commands().find(is_attended).map(|it| it.0.clone());
            if let Some(id) = heir.filter(|_| author.commands().all(|it| test(&it.0))) {
                *author = Author::Owner(id.into());
            }
        }
        self.pack();
    }

    /// Hands work to `to`. What the two shared is then simply `to`'s.
    pub fn claim(&mut self, from: Claimed<'_>, to: Owner) {
        let ids: Ids = match from {
            Claimed::Owners(owners) => {
                // A sub-agent's commands become its parent's, and stay unsure.
                for author in &mut self.changes.authors {
                    if let (Author::Unsure(running), Some(heir)) = (author, to.session()) {
                        (running.iter_mut())
                            .filter(|(id, _)| owners.iter().any(|it| it.session() == Some(id)))
                            .for_each(|(id, _)| *id = heir.clone());
                    }
                }
                self.changes
                    .ids_where(|author| author.owner().is_some_and(|it| owners.contains(it)))
            }
            Claimed::Everything => self.live_changes().collect(),
        };
        for id in ids {
            self.changes.assign(id, &to.clone().into());
        }
        self.pack();
    }
}
