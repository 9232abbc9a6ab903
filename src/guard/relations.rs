//! What each session of a checkout is to the caller.

use super::verdict::{Relation, Relations};
use crate::session::{Owner, SessionId, Sessions};

pub fn of(sessions: &Sessions, caller: &Owner) -> Relations {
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
