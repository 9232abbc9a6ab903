//! What each session of a checkout is to the caller.

use std::collections::BTreeMap;

use super::finding::{Finding, Harm, Object};
use crate::session::{Owner, SessionId, Sessions};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Relation {
    Stranger,
    /// A parent or a sub-agent. They have one job, so one may stage, commit or delete by name what
    /// the other wrote, and choose the branch. Only sweeping it away is harm.
    Kin,
    /// The user, or a session that is no neighbour.
    #[default]
    Bystander,
    /// The caller, a conversation that it replaced, or kin that is no neighbour any more.
    Own,
}

/// What every owner is to the caller.
#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub listed: BTreeMap<Owner, Relation>,
    pub rest: Relation,
}

impl Relations {
    pub fn new(sessions: &Sessions, caller: &Owner) -> Relations {
        let replaced = caller
            .session()
            .into_iter()
            .flat_map(|id| sessions.predecessors(id));
        let selves = Vec::from_iter(caller.session().into_iter().chain(replaced));
        let descends =
            |child: &SessionId, from: &SessionId| sessions.ancestors(child).any(|it| it == from);
        let listed = sessions.iter().map(|session| {
            let (id, owner) = (&session.id, Owner::from(session.id.clone()));
            let is_kin = selves
                .iter()
                .any(|own| descends(own, id) || descends(id, own));
            let relation = match (is_kin, sessions.is_neighbour(caller, &owner)) {
                (true, true) => Relation::Kin,
                (true, false) => Relation::Own,
                (false, true) => Relation::Stranger,
                (false, false) => Relation::Bystander,
            };
            (owner, relation)
        });
        let own = selves
            .iter()
            .map(|id| Owner::from((*id).clone()))
            .chain([caller.clone()]);
        Relations {
            listed: listed
                .chain(own.map(|owner| (owner, Relation::Own)))
                .collect(),
            rest: Relation::Bystander,
        }
    }

    pub fn of(&self, owner: &Owner) -> Relation {
        self.listed.get(owner).copied().unwrap_or(self.rest)
    }

    /// What comes of doing this to an owner's work. It is `swept` if the command does not name it.
    pub fn judge(&self, harm: Harm, owner: &Owner, object: Object, swept: bool) -> Option<Finding> {
        let once = match (self.of(owner), harm) {
            (Relation::Stranger, _) => false,
            (Relation::Kin, Harm::Remove | Harm::Hide) if swept => false,
            (Relation::Bystander, Harm::Remove | Harm::Drop | Harm::Interrupt | Harm::Unstash) => {
                true
            }
            (Relation::Bystander, Harm::Stage | Harm::Commit) if swept => true,
            _ => return None,
        };
        let owner = owner.clone();
        Some(Finding {
            harm,
            owner,
            object,
            once,
        })
    }
}
