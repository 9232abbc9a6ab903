//! How the types that records share with the rest of onetree are stored. Each has a plain form
//! here, so that changing the type itself cannot change the format unnoticed.

use bstr::BString;
use minicbor::bytes::ByteVec;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

use super::{ImageId, Stamp};
use crate::git::{Mode, Oid};
use crate::path::RepoPath;
use crate::session::{Owner, Process, Session, SessionId};
use crate::time::Timestamp;

/// Stores a type as another, given the way there and the way back, which may fail.
macro_rules! stored_as {
    ($type:ty, $form:ty, |$value:ident| $there:expr, |$stored:ident| $back:expr) => {
        impl<C> Encode<C> for $type {
            fn encode<W: encode::Write>(
                &self,
                encoder: &mut Encoder<W>,
                context: &mut C,
            ) -> Result<(), encode::Error<W::Error>> {
                let $value = self;
                encoder.encode_with($there, context)?.ok()
            }
        }

        impl<'b, C> Decode<'b, C> for $type {
            fn decode(decoder: &mut Decoder<'b>, context: &mut C) -> Result<Self, decode::Error> {
                let $stored: $form = decoder.decode_with(context)?;
                $back.ok_or_else(|| decode::Error::message(concat!("bad ", stringify!($type))))
            }
        }
    };
}

/// Stores a struct as these numbered fields.
macro_rules! stored_fields {
    ($type:ident { $($number:literal $field:ident: $form:ty),* $(,)? }) => {
        const _: () = {
            #[derive(Encode, Decode)]
            struct Stored { $(#[n($number)] $field: $form),* }
            stored_as!(
                $type,
                Stored,
                |it| Stored { $($field: Clone::clone(&it.$field)),* },
                |it| Some($type { $($field: it.$field),* })
            );
        };
    };
}

const MODES: [Mode; 4] = [Mode::File, Mode::Executable, Mode::Symlink, Mode::Gitlink];

type Bytes<'b> = &'b minicbor::bytes::ByteSlice;

stored_as! { Timestamp, u64, |it| it.0, |nanos| Some(Self(nanos)) }
stored_as! { ImageId, u128, |it| it.0, |hash| Some(Self(hash)) }
stored_as! { SessionId, &str, |it| it.as_str(), |id| Self::new(id).ok() }
stored_as! { Owner, SessionId, |it| it.as_str(), |id| Some(id.into()) }
stored_as! { RepoPath, ByteVec, |it| Bytes::from(it.as_bytes()), |path| Self::new(path) }
stored_as! { Mode, usize, |it| MODES.iter().position(|mode| mode == it), |n| MODES.get(n).copied() }
stored_as! {
    Oid, Bytes, |it| Bytes::from(it.0.as_bytes()),
    |id| gix::oid::try_from_bytes(id).ok().map(|id| Self(id.to_owned()))
}
stored_fields! { Stamp { 0 modified: Timestamp, 1 changed: Timestamp, 2 size: u64, 3 inode: u64 } }
stored_fields! { Process { 0 pid: u32, 1 started: u64, 2 namespace: u64 } }
stored_fields! {
    Session {
        0 id: SessionId,
        1 title: Option<String>,
        2 parent: Option<SessionId>,
        3 anchor: Option<Process>,
        4 began: Timestamp,
        5 last_call: Timestamp,
        6 ended: Option<Timestamp>,
        7 predecessor: Option<SessionId>,
    }
}

/// For a field that holds a branch's name, or none.
pub mod branch {
    use super::*;

    pub fn encode<C, W: encode::Write>(
        name: &Option<BString>,
        encoder: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        encoder
            .encode(name.as_ref().map(|it| Bytes::from(&it[..])))?
            .ok()
    }

    pub fn decode<C>(decoder: &mut Decoder, _: &mut C) -> Result<Option<BString>, decode::Error> {
        Ok(decoder.decode::<Option<Bytes>>()?.map(|it| it[..].into()))
    }
}
