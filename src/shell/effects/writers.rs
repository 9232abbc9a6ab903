//! The listed writing programs, and which of their operands they write.

use bstr::BString;

use super::patch::Applied;
use super::{How, Naming, Target, inline, tools};
use crate::shell::{Git, Invocation, Options, Word};

const COPY: &str = "-t|--target-directory= -S|--suffix= -m|--mode= -o= -g=";
const RSYNC: &str = "-n|--dry-run -e|--rsh= -f|--filter= --exclude= --include= --exclude-from=";
const SED: &str = "-i|-I|--in-place? -e|--expression= -f|--file= -l|--line-length=";
const PERL: &str = "-i? -e|-E= -M? -m? -I= -F? -r=";
const PATCH: &str = "-p|--strip= -i|--input= -d|--directory= -o|--output= -F|--fuzz= -r= \
    -z|--suffix= --dry-run";

pub fn targets(it: &Invocation, git: Option<&Git>) -> Vec<Target> {
    if let Some(git) = git {
        return if git.redirected {
            Vec::new()
        } else {
            git_targets(git)
        };
    }
    let operands = |spec, naming| files(it, it.options(spec).operands(), naming);
    match it.program() {
        "sed" | "gsed" => sed(it),
        "perl" | "ruby" => in_place_script(it),
        "awk" | "gawk" => {
            let options = it.options("-F= -v= -f= -i|--include=");
            let inputs = options
                .operands()
                .get(usize::from(!options.has("-f"))..)
                .unwrap_or_default();
            let in_place = options.values("-i").any(|word| word.as_str() == "inplace");
            files(it, inputs.iter().filter(|_| in_place), Naming::Edit)
        }
        "tee" if it.options("-a|--append").has("-a") => operands("", Naming::Edit),
        "tee" | "sponge" | "unlink" => operands("", Naming::Replace),
        "touch" => operands("-r|--reference= -d|--date= -t=", Naming::Edit),
        "truncate" => operands("-s|--size= -r|--reference=", Naming::Replace),
        "dos2unix" | "unix2dos" | "ed" => operands("", Naming::Edit),
        // The mode is taken for a file too, since `-x` looks like an option.
        "chmod" => operands("", Naming::Edit),
        "rm" => trees(it, it.options("").operands()),
        "mv" => copies(it, &it.options(COPY), How::Move),
        "cp" | "install" => copies(it, &it.options(COPY), How::Copy),
        "rsync" => Some(it.options(RSYNC))
            .filter(|options| !options.has("-n"))
            .map_or_else(Vec::new, |options| copies(it, &options, How::Copy)),
        "ln" => copies(it, &it.options(COPY), How::Link),
        "sort" | "curl" => files(it, it.options("-o|--output=").value("-o"), Naming::Replace),
        "wget" => files(
            it,
            it.options("-O|--output-document=").value("-O"),
            Naming::Replace,
        ),
        "dd" => {
            let settings = it.arguments().iter().filter_map(Word::assignment);
            let output = settings
                .filter(|(name, _)| *name == "of")
                .map(|(_, file)| file)
                .next_back();
            files(it, &output, Naming::Replace)
        }
        "patch" => patch(it),
        "apply_patch" => patches(it, 0, None, it.arguments().first()),
        _ => [inline::targets(it), tools::targets(it)].concat(),
    }
}

/// What an in-place editor adds to a file's name for the copy that it keeps of the old content.
pub fn backup_suffix(it: &Invocation) -> Option<BString> {
    let given = |spec, name| it.options(spec).value(name).map(|word| word.text.clone());
    let suffix = match it.program() {
        "sed" | "gsed" => given(SED, "-i"),
        "perl" | "ruby" => given(PERL, "-i"),
        // It keeps one unasked if the patch does not fit exactly.
        "patch" => given(PATCH, "-z").or(Some(".orig".into())),
        _ => None,
    };
    suffix.filter(|it| !it.is_empty())
}

fn files<'a>(
    it: &Invocation,
    words: impl IntoIterator<Item = &'a Word>,
    naming: Naming,
) -> Vec<Target> {
    let places = words.into_iter().filter_map(|word| it.place(word));
    places.map(|place| Target::File(place, naming)).collect()
}

fn trees(it: &Invocation, words: &[Word]) -> Vec<Target> {
    words
        .iter()
        .filter_map(|word| it.place(word))
        .map(Target::Tree)
        .collect()
}

fn copies(it: &Invocation, options: &Options, how: How) -> Vec<Target> {
    let ends = options
        .value("-t")
        .map(|to| (to, options.operands()))
        .or(options.operands().split_last());
    let Some((to, sources)) = ends else {
        return Vec::new();
    };
    let copy = |from| match (it.place(from), it.place(to)) {
        (Some(from), Some(to)) => Some(Target::Copy { from, to, how }),
        (Some(from), None) => (how == How::Move).then_some(Target::Tree(from)),
        (None, to) => to.map(|to| Target::File(to, Naming::Replace)),
    };
    sources.iter().filter_map(copy).collect()
}

fn sed(it: &Invocation) -> Vec<Target> {
    let options = it.options(SED);
    if !options.has("-i") {
        return Vec::new();
    }
    // BSD sed takes its suffix as a separate argument, which is nearly always empty.
    let operands = options
        .operands()
        .iter()
        .filter(|word| !word.text.is_empty());
    edited_in_place(
        it,
        operands.skip(usize::from(!options.has_any("-e -f"))),
        options.value("-i"),
    )
}

fn in_place_script(it: &Invocation) -> Vec<Target> {
    let options = it.options(PERL);
    if !options.has("-i") {
        return inline::targets(it);
    }
    edited_in_place(
        it,
        options
            .operands()
            .iter()
            .skip(usize::from(!options.has("-e"))),
        options.value("-i"),
    )
}

fn edited_in_place<'a>(
    it: &Invocation,
    operands: impl Iterator<Item = &'a Word>,
    suffix: Option<&Word>,
) -> Vec<Target> {
    let with_backup = |word: &Word| {
        [
            Some(word.clone()),
            suffix.map(|suffix| word.followed_by(suffix)),
        ]
    };
    files(
        it,
        &operands.flat_map(with_backup).flatten().collect::<Vec<_>>(),
        Naming::Edit,
    )
}

fn patch(it: &Invocation) -> Vec<Target> {
    let options = it.options(PATCH);
    let mut there = it.clone();
    options.values("-d").for_each(|folder| there.enter(folder));
    if options.has("--dry-run") {
        return Vec::new();
    }
    match options.value("-o").or(options.operands().first()) {
        Some(file) => files(&there, [file], Naming::Edit),
        // Without `-p`, only the last part of a name counts.
        None => patches(
            &there,
            strip(&options).unwrap_or(usize::MAX),
            options.value("-i"),
            None,
        ),
    }
}

fn strip(options: &Options) -> Option<usize> {
    options.value("-p")?.as_str().parse().ok()
}

/// What the patch in `file`, in `text` or on stdin changes.
fn patches(it: &Invocation, strip: usize, file: Option<&Word>, text: Option<&Word>) -> Vec<Target> {
    let Some(folder) = it.folder() else {
        return Vec::new();
    };
    let applied = Applied {
        folder: folder.to_owned(),
        strip,
    };
    match file
        .filter(|word| word.as_str() != "-")
        .or(it.source.as_ref())
    {
        Some(file) => Vec::from_iter(it.place(file).map(|file| Target::Patch { file, applied })),
        None => text
            .or(it.input.as_ref())
            .map_or_else(Vec::new, |text| applied.targets(&text.text)),
    }
}

fn git_targets(git: &Git) -> Vec<Target> {
    let it = &git.command;
    let pathspecs = |words: &[Word]| {
        // With magic such as `:!src`, the other operands say too much.
        let plain = words.iter().all(|word| !word.text.starts_with(b":"));
        let words: Vec<Word> = words
            .iter()
            .filter(|_| plain)
            .map(|word| git.files(word))
            .collect();
        trees(it, &words)
    };
    let options = it.options(
        "-n|--dry-run --cached -S|--staged -W|--worktree -s|--source= -b= -B= -e|--exclude= -p? \
         --check --stat --numstat",
    );
    match git.verb() {
        _ if options.has_any("-n --cached --check --stat --numstat") => Vec::new(),
        "mv" => copies(it, &options, How::Move),
        "restore" if options.has("-S") && !options.has("-W") => Vec::new(),
        "rm" | "restore" | "clean" => pathspecs(options.operands()),
        // A branch's name is taken for a path too, but a lone one could be a folder's by chance.
        "checkout" => match (options.around_dashes(), options.operands()) {
            (Some((_, paths)), _) => pathspecs(paths),
            (None, _) if options.has_any("-b -B") => Vec::new(),
            (None, [one]) if one.as_str() != "." && !one.text.contains(&b'/') => {
                files(it, [&git.files(one)], Naming::Replace)
            }
            (None, operands) => pathspecs(operands),
        },
        "apply" => {
            let strip = strip(&options).unwrap_or(1);
            match options.operands() {
                [] => patches(it, strip, None, None),
                files => files
                    .iter()
                    .flat_map(|file| patches(it, strip, Some(file), None))
                    .collect(),
            }
        }
        _ => Vec::new(),
    }
}
