//! Whose commits lie between two positions of HEAD.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Work;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Oid;
use crate::git::delta::Delta;
use crate::ledger::{Memo, Record};
use crate::path::RepoPath;
use crate::session::Owner;

/// How far back the point where two positions meet is looked for.
const DEPTH: usize = 256;

/// The commits that a move of HEAD left and reached, by first parents, oldest first.
#[derive(Debug, Default)]
pub struct Move {
    pub went: Vec<Oid>,
    pub came: Vec<Oid>,
    /// The commit under both.
    pub base: Option<Oid>,
}

/// A commit and its maker.
type Made = (Oid, Option<Owner>);
type Ends = (Option<Oid>, Option<Oid>);
pub type Moves = RefCell<HashMap<Ends, Rc<Move>>>;

/// How a move of HEAD reached one file.
#[derive(Debug, Default)]
pub(super) struct Route {
    /// Sessions' commits on the way, each of which took its lines from the disk. On the way back, the
    /// commit under each, with the maker of the one that went.
    pub stops: Vec<(Oid, Owner)>,
    /// Commits went, and at most copies of others came.
    pub goes_back: bool,
    /// Who made the rest of the commits that came or went, if one did.
    pub by: Option<Owner>,
}

/// Says who made which commit.
#[derive(Clone, Copy)]
pub struct Commits<'w>(&'w Work);

impl Work {
    pub fn commits(&self) -> Commits<'_> {
        Commits(self)
    }
}

impl Commits<'_> {
    pub fn owner(&self, commit: Oid) -> Option<Owner> {
        self.0.ledger.state().commit_owner(commit).cloned()
    }

    /// When a session's commit was first made. A replay keeps this.
    pub fn made_at(&self, commit: Oid) -> Option<crate::time::Timestamp> {
        let mut all = self.0.ledger.state().commits.iter();
        all.rfind(|(id, ..)| *id == commit).map(|(.., at)| *at)
    }

    /// Whether its maker has just dropped it on purpose.
    pub fn was_taken_back(&self, commit: Oid) -> bool {
        let memory = &self.0.ledger.state().memory;
        let of_maker = self.owner(commit).and_then(|it| memory.get(&it));
        of_maker.is_some_and(|it| it.taken_back.contains(&commit))
    }

    /// These commits under `tip`, and the ids that they had before others' amends or pulls moved
    /// them. A session's branch knows them by those until it next follows.
    pub fn with_earlier_ids(&self, commits: &[Oid], tip: Option<Oid>) -> Result<Vec<Oid>> {
        let (repo, mut all) = (self.0.repo()?, commits.to_vec());
        for &commit in commits {
            let made = self.owner(commit).zip(self.made_at(commit));
            let recorded = self.0.ledger.state().commits.iter();
            for (old, owner, at) in recorded.take_while(|it| it.0 != commit) {
                if made
                    .as_ref()
                    .is_some_and(|it| (&it.0, &it.1) == (owner, at))
                    && repo.gix().has_object(old.0)
                    && Delta::of(repo, *old)?.is_mostly_in(&Delta::of(repo, commit)?)
                    && !repo.is_reached(*old, tip.as_slice())?
                {
                    all.push(*old);
                }
            }
        }
        Ok(all)
    }

    /// The record that this commit under `tip` has been amended. What its maker has just dropped
    /// besides still counts, since its branch may have yet to follow.
    pub fn take_back(&self, commit: Oid, tip: Option<Oid>) -> Result<Option<Record>> {
        let Some(maker) = self.owner(commit) else {
            return Ok(None);
        };
        let mut all = self.with_earlier_ids(&[commit], tip)?;
        let memory = self.0.ledger.state().memory.get(&maker);
        all.extend(memory.into_iter().flat_map(|it| &it.taken_back));
        Ok(Some(Record::Memo(maker, Memo::TookBack(all))))
    }

    /// The records that make these commits another's.
    pub fn hand_over(&self, commits: impl IntoIterator<Item = Oid>, to: &Owner) -> Vec<Record> {
        let made = |id| self.made_at(id).unwrap_or(self.0.now());
        let records = (commits.into_iter()).map(|id| Record::Commit(id, to.clone(), made(id)));
        // They say nothing of where HEAD is.
        records
            .chain(self.0.ledger.state().last_head.map(Record::Head))
            .collect()
    }

    /// For each of the `new` commits under `tip` that took the place of one on record, that one.
    pub fn originals(&self, new: &[Oid], tip: Oid) -> Result<HashMap<Oid, Oid>> {
        let (repo, mut found) = (self.0.repo()?, HashMap::new());
        // An old commit may have been pruned.
        let author = |commit| Some(repo.commit(commit).or_log()?.author);
        let new = Vec::from_iter(new.iter().filter_map(|&id| Some((id, author(id)?))));
        for &(old, ..) in (self.0.ledger.state().commits.iter()).filter(|_| !new.is_empty()) {
            let wanted = author(old);
            for (id, _) in new.iter().filter(|it| Some(&it.1) == wanted.as_ref()) {
                if repo.is_version_of(old, *id)? && !repo.is_reached(old, &[tip])? {
                    found.insert(*id, old);
                }
            }
        }
        Ok(found)
    }

    /// `commits` without those that `others` has a copy of, if that accounts for all of `others`.
    fn without_copies(&self, commits: &[Made], others: &[Made]) -> Result<Option<Vec<Made>>> {
        let (repo, mut rest) = (self.0.repo()?, commits.to_vec());
        let mark = |(commit, owner): &Made| -> Result<_> {
            let it = repo.commit(*commit)?;
            Ok((owner.clone(), self.made_at(*commit), it.author, it.message))
        };
        for other in others {
            let wanted = mark(other)?;
            match rest
                .iter()
                .position(|it| mark(it).is_ok_and(|it| it == wanted))
            {
                Some(at) => drop(rest.remove(at)),
                None => return Ok(None),
            }
        }
        Ok(Some(rest))
    }

    /// The commits of either side whose change to a file the other side does not repeat, as after an
    /// amend under others' commits. All of `went` if there are none.
    fn amended(&self, path: &RepoPath, went: Vec<Made>, came: &[Made]) -> Result<Vec<Made>> {
        let (repo, mut sides) = (self.0.repo()?, [Vec::new(), Vec::new()]);
        for (side, commits) in sides.iter_mut().zip([&went[..], came]) {
            for (commit, owner) in commits {
                let old = repo.content(repo.parent(*commit)?, path)?;
                let change = Delta::in_file(path, old, repo.content(*commit, path)?);
                side.push((owner, change));
            }
        }
        let all = went.iter().chain(came).zip(sides.iter().flatten());
        let differing = all.filter(|(_, change)| !sides.iter().all(|side| side.contains(change)));
        let differing = Vec::from_iter(differing.map(|(made, _)| made.clone()));
        Ok(if differing.is_empty() {
            went
        } else {
            differing
        })
    }

    /// Empty where the two are too far apart.
    pub fn head_move(&self, from: Option<Oid>, to: Option<Oid>) -> Result<Rc<Move>> {
        if let Some(known) = self.0.moves.borrow().get(&(from, to)) {
            return Ok(Rc::clone(known));
        }
        let repo = self.0.repo()?.gix();
        let parent = |commit: Option<Oid>| {
            Some(Oid(repo
                .find_commit(commit?.0)
                .ok()?
                .parent_ids()
                .next()?
                .detach()))
        };
        let mut lines = [vec![from], vec![to]];
        let mut found = Move::default();
        for turn in (0..2).cycle().take(2 * DEPTH) {
            let last = lines[turn][lines[turn].len() - 1];
            if lines[1 - turn].contains(&last) {
                let above = |line: &[Option<Oid>]| {
                    let mut commits: Vec<_> = line
                        .iter()
                        .take_while(|commit| **commit != last)
                        .flatten()
                        .copied()
                        .collect();
                    commits.reverse();
                    commits
                };
                found = Move {
                    went: above(&lines[0]),
                    came: above(&lines[1]),
                    base: last,
                };
                break;
            }
            lines[turn].push(parent(last));
        }
        Ok(Rc::clone(
            self.0
                .moves
                .borrow_mut()
                .entry((from, to))
                .or_insert(Rc::new(found)),
        ))
    }

    pub(super) fn route(
        &self,
        path: &RepoPath,
        from: Option<Oid>,
        to: Option<Oid>,
    ) -> Result<Route> {
        let (repo, moved) = (self.0.repo()?, self.head_move(from, to)?);
        let touching = |commits: &[Oid]| -> Result<Vec<Made>> {
            let (mut entry, mut found) = (repo.entry(moved.base, path)?, Vec::new());
            for &commit in commits {
                let next = repo.entry(commit, path)?;
                if std::mem::replace(&mut entry, next) != next {
                    found.push((commit, self.owner(commit)));
                }
            }
            Ok(found)
        };
        let (mut rest, mut stops) = (touching(&moved.went)?, Vec::new());
        let mut goes_back = false;
        if rest.is_empty() {
            rest = touching(&moved.came)?;
            let earlier = &rest[..rest.len().saturating_sub(1)];
            stops.extend(
                earlier
                    .iter()
                    .map_while(|(commit, owner)| Some((*commit, owner.clone()?))),
            );
            rest.drain(..stops.len());
        } else {
            // Others' commits that were only replayed, as by `uncommit`, neither came nor went.
            let came = touching(&moved.came)?;
            if came.is_empty() {
                goes_back = true;
                while let [.., (under, below), (_, maker)] = &rest[..]
                    && rest.iter().any(|(_, other)| other != maker)
                {
                    if below != maker {
                        stops.push((*under, maker.clone().unwrap_or(Owner::User)));
                    }
                    rest.pop();
                }
            } else if let Some(left) = self
                .without_copies(&rest, &came)?
                .filter(|it| !it.is_empty())
            {
                (rest, goes_back) = (left, true);
            } else if let Some(new) = self
                .without_copies(&came, &rest)?
                .filter(|it| !it.is_empty())
            {
                rest = new;
            } else {
                rest = self.amended(path, rest, &came)?;
            }
        }
        let by = rest.first().and_then(|(_, owner)| owner.clone());
        Ok(Route {
            stops,
            goes_back,
            by: by.filter(|_| rest.iter().all(|(_, owner)| *owner == rest[0].1)),
        })
    }

    /// The session whose commits alone a move of HEAD took out of a file.
    pub fn uncommitted_by(
        &self,
        path: &RepoPath,
        from: Option<Oid>,
        to: Option<Oid>,
    ) -> Result<Option<Owner>> {
        let went = !self.head_move(from, to)?.went.is_empty();
        let route = self.route(path, from, to)?;
        Ok(route
            .by
            .filter(|_| went && (!route.goes_back || route.stops.is_empty())))
    }
}
