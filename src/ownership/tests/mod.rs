//! The rules of ownership, one small file at a time. The seeded chains are in `tests/onetree/`.

mod chaos;
mod format;
mod head;
mod imports;
mod lines;
mod restore;
mod touching;
mod whole;

use super::*;
use crate::git::Mode;
use crate::session::{Owner, SessionId};

fn owner(name: &str) -> Owner {
    SessionId::new(name).unwrap().into()
}

fn owners(names: &str) -> Vec<Owner> {
    names.split_whitespace().map(owner).collect()
}

fn text(text: &str) -> Version {
    Version::of(Mode::File, text.into())
}

fn show(version: &Version) -> String {
    match version {
        Version::Text { bytes, .. } => String::from_utf8(bytes.clone()).unwrap(),
        other => format!("{other:?}"),
    }
}

#[derive(Clone)]
struct File {
    weave: Weave,
    head: Version,
    disk: Version,
    ended: Vec<Owner>,
    /// Of the next step.
    by_hand: bool,
}

impl File {
    fn new(name: &str, head: &str) -> Self {
        Self::holding(name, text(head))
    }

    fn holding(name: &str, head: Version) -> Self {
        Self {
            weave: Weave::new(&RepoPath::new(name).unwrap(), &head),
            disk: head.clone(),
            head,
            ended: Vec::new(),
            by_hand: false,
        }
    }

    /// Every step goes through a checkpoint, and must leave the weave spelling both sides.
    fn step(&mut self, by: Author, head_by: &str, carried: Option<&Weave>) -> Outcome {
        let outcome = self.weave.advance(Step {
            by_hand: std::mem::take(&mut self.by_hand),
            intent: if by == Owner::User.into() {
                Intent::Save
            } else {
                Intent::Unstated
            },
            head_by: owner(head_by).session().cloned(),
            ended: &|id| self.ended.contains(&id.clone().into()),
            carried,
            ..Step::new(&self.head, &self.disk, by)
        });
        let saved = minicbor::to_vec(self.weave.to_stored()).unwrap();
        let loaded = Weave::from_stored(&RepoPath::default(), minicbor::decode(&saved).unwrap());
        let kind = self.weave.kind;
        assert_eq!(
            Weave {
                kind,
                ..loaded.unwrap()
            },
            self.weave
        );
        for (version, applied) in [(&self.head, false), (&self.disk, true)] {
            if let Version::Text { bytes, .. } = version {
                assert_eq!(
                    bstr::BStr::new(&self.weave.text(|_| applied)),
                    bstr::BStr::new(bytes)
                );
            }
        }
        assert_eq!(self.weave.is_clean(), self.head == self.disk);
        outcome
    }

    fn put(&mut self, by: &str, disk: Version) -> Outcome {
        self.disk = disk;
        self.step(owner(by).into(), "user", None)
    }

    fn write(&mut self, by: &str, disk: &str) -> Outcome {
        self.put(by, text(disk))
    }

    fn edit(&mut self, by: &str, from: &str, to: &str) -> Outcome {
        let disk = show(&self.disk);
        assert!(disk.contains(from), "{from:?} is not in {disk:?}");
        self.by_hand = by != "user";
        self.write(by, &disk.replacen(from, to, 1))
    }

    fn unsure(&mut self, session: &str, disk: &str) -> Outcome {
        self.disk = text(disk);
        let (session, command) = (SessionId::new(session).unwrap(), "make".into());
        self.step(Author::Unsure(vec![(session, command)]), "user", None)
    }

    fn move_head(&mut self, by: &str, head: &str) -> Outcome {
        self.head = text(head);
        self.step(Owner::User.into(), by, None)
    }

    fn choose(&self, name: &str, doubt: OnDoubt, discard: bool) -> Result<Version, Stop> {
        let selection = Selection {
            owners: &[owner(name)],
            doubt,
            neighbour: &|it| *it != Owner::User && !self.ended.contains(it),
        };
        let choice = match discard {
            true => self.weave.without(&selection)?,
            false => self.weave.select(&selection)?,
        };
        Ok(match choice {
            Choice::Part(part) => part,
            Choice::Disk => self.disk.clone(),
            Choice::Nothing if discard => self.disk.clone(),
            Choice::Nothing | Choice::Head => self.head.clone(),
        })
    }

    #[track_caller]
    fn part(&self, name: &str) -> String {
        self.part_with(name, OnDoubt::Stop)
    }

    #[track_caller]
    fn part_with(&self, name: &str, doubt: OnDoubt) -> String {
        show(&self.choose(name, doubt, false).unwrap())
    }

    #[track_caller]
    fn stop(&self, name: &str) -> Stop {
        self.choose(name, OnDoubt::Stop, false)
            .map(|it| show(&it))
            .unwrap_err()
    }

    #[track_caller]
    fn commit(&mut self, name: &str) -> String {
        self.head = self.choose(name, OnDoubt::Stop, false).unwrap();
        let outcome = self.step(Owner::User.into(), name, None);
        assert_eq!((outcome.committed, outcome.removed), (owners(name), vec![]));
        show(&self.head)
    }

    #[track_caller]
    fn discard(&mut self, name: &str) -> String {
        let outcome = self.put(name, self.choose(name, OnDoubt::Stop, true).unwrap());
        assert_eq!(outcome.removed, owners(name));
        show(&self.disk)
    }

    /// Such as `A+1-0 B+2-1 shared`.
    fn summary(&self) -> String {
        let Summary { shares, doubt, .. } = self.weave.summary();
        let shares = shares
            .iter()
            .map(|it| format!("{}+{}-{}", it.owner.as_str(), it.added, it.removed));
        let doubt = doubt.map(|it| format!("{it:?}").to_lowercase());
        shares.chain(doubt).collect::<Vec<_>>().join(" ")
    }
}
