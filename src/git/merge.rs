//! What a file becomes when an incoming change, a pull's or a hook's, meets uncommitted work in it. Pure.

use super::{Content, Mode, lines};

#[derive(Debug, PartialEq, Eq)]
pub struct Merged {
    /// Always holds all of the uncommitted work.
    pub content: Option<Content>,
    /// Whether it holds all of the incoming change too.
    pub complete: bool,
}

/// `None` is no file.
pub fn merge(base: Option<&Content>, ours: Option<&Content>, theirs: Option<&Content>) -> Merged {
    let merged = |content: Option<&Content>, complete| Merged {
        content: content.cloned(),
        complete,
    };
    if let Some(content) = unopposed(base, ours, theirs) {
        return merged(content, true);
    }
    let regular = |content: &&Content| matches!(content.mode, Mode::File | Mode::Executable);
    let [Some(base), Some(ours), Some(theirs)] =
        [base, ours, theirs].map(|side| side.filter(regular))
    else {
        return merged(ours, false);
    };
    let mode = unopposed(base.mode, ours.mode, theirs.mode).unwrap_or(ours.mode);
    let (bytes, complete) = match unopposed(&base.bytes, &ours.bytes, &theirs.bytes) {
        Some(bytes) => (bytes.clone(), true),
        None if [base, ours, theirs]
            .iter()
            .any(|side| !lines::is_mergeable(&side.bytes)) =>
        {
            (ours.bytes.clone(), false)
        }
        None => match lines::merge(&base.bytes, &ours.bytes, &theirs.bytes) {
            Some(bytes) => (bytes, true),
            None => {
                let overlay = lines::overlay(&base.bytes, &ours.bytes, &theirs.bytes);
                (overlay.text, overlay.complete)
            }
        },
    };
    Merged {
        content: Some(Content { mode, bytes }),
        complete,
    }
}

/// The outcome, unless the two sides changed it in different ways.
fn unopposed<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base {
        Some(theirs)
    } else {
        (theirs == base || theirs == ours).then_some(ours)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(mode: Mode, text: &str) -> Content {
        Content {
            mode,
            bytes: text.into(),
        }
    }

    #[test]
    fn a_new_mode_and_adjacent_lines_both_arrive() {
        let (base, ours) = (file(Mode::File, "a\nb\n"), file(Mode::File, "a\nB\n"));
        let merged = merge(
            Some(&base),
            Some(&ours),
            Some(&file(Mode::Executable, "A\nb\n")),
        );
        assert_eq!(
            merged,
            Merged {
                content: Some(file(Mode::Executable, "A\nB\n")),
                complete: true
            }
        );
    }

    #[test]
    fn merging_twice_changes_nothing() {
        let [base, ours, theirs] =
            ["a\nb\n", "a\nB\n", "x\nA\nb\n"].map(|text| file(Mode::File, text));
        let once = merge(Some(&base), Some(&ours), Some(&theirs));
        assert_eq!(
            merge(Some(&base), once.content.as_ref(), Some(&theirs)).content,
            once.content
        );
    }

    #[test]
    fn a_conflict_keeps_the_uncommitted_side() {
        let [base, ours, theirs] =
            ["a\0\n\nb\n", "a\0\n\nB\n", "A\0\n\nb\n"].map(|text| file(Mode::File, text));
        for (base, theirs) in [
            (Some(&base), Some(&theirs)),
            (Some(&base), None),
            (None, Some(&theirs)),
        ] {
            assert_eq!(
                merge(base, Some(&ours), theirs),
                Merged {
                    content: Some(ours.clone()),
                    complete: false
                }
            );
        }
    }
}
