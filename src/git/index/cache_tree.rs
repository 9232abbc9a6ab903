//! The index's `TREE` extension, which remembers each folder's tree. If it kept a folder that
//! changed, the next plain `git commit` would bring the old folder back.

use std::collections::HashSet;

use bstr::ByteSlice;

/// The extension with the folders above `paths` marked invalid, or `None` if it cannot be read.
pub(super) fn invalidate<'a>(
    mut data: &[u8],
    hash_len: usize,
    paths: impl Iterator<Item = &'a [u8]>,
) -> Option<Vec<u8>> {
    let mut stale = HashSet::from([&b""[..]]);
    for path in paths {
        stale.extend(path.find_iter("/").map(|slash| &path[..slash]));
        // It may have been a folder.
        stale.insert(path);
    }
    let mut out = Vec::with_capacity(data.len());
    // For each open folder: its subfolders still to come, and its path if it is stale.
    let mut open: Vec<(usize, Option<Vec<u8>>)> = Vec::new();
    while !data.is_empty() {
        let (name, rest) = data.split_at(memchr::memchr(0, data)?);
        let (counts, rest) = rest[1..].split_at(memchr::memchr(b'\n', &rest[1..])?);
        let (entries, subfolders) = counts.split_at(memchr::memchr(b' ', counts)?);
        let rest = rest.get(
            1 + if entries.starts_with(b"-") {
                0
            } else {
                hash_len
            }..,
        )?;
        while open.pop_if(|(to_come, _)| *to_come == 0).is_some() {}
        let path = match open.last_mut() {
            None => Some(Vec::new()),
            Some((to_come, parent)) => {
                *to_come -= 1;
                let join = |parent: &Vec<u8>| match parent.is_empty() {
                    true => name.to_vec(),
                    false => [parent, &b"/"[..], name].concat(),
                };
                parent
                    .as_ref()
                    .map(join)
                    .filter(|path| stale.contains(&path[..]))
            }
        };
        if path.is_some() {
            out.extend([name, b"\0-1", subfolders, b"\n"].concat());
        } else {
            out.extend(&data[..data.len() - rest.len()]);
        }
        open.push((subfolders[1..].to_str().ok()?.parse().ok()?, path));
        data = rest;
    }
    Some(out)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_folders_above_a_path_are_invalidated() {
        let before = b"\x004 2\nRRa\x002 1\nAAb\x001 0\nXXb\x001 0\nBB";
        let after = super::invalidate(before, 2, [&b"b/file"[..]].into_iter()).unwrap();
        assert_eq!(after, b"\0-1 2\na\x002 1\nAAb\x001 0\nXXb\0-1 0\n");
    }
}
