//! A command as other sessions are shown it: one short line, without what looks like a secret.

use crate::text;

const CHARS: usize = 80;
const HIDDEN: &str = "***";
const SECRET_NAMES: [&str; 7] = [
    "auth",
    "bearer",
    "credential",
    "key",
    "passw",
    "secret",
    "token",
];

pub fn label(command: &str) -> String {
    // A here-document's body is content, not command.
    let first_line = command.trim_start().lines().next().unwrap_or_default();
    let is_secret = |name: &str| {
        SECRET_NAMES
            .iter()
            .any(|secret| name.to_lowercase().contains(secret))
    };
    let mut previous = "";
    let words = first_line.split_whitespace().take(CHARS).map(|word| {
        let announced = (previous.starts_with('-') && !previous.contains('='))
            || previous.ends_with(':')
            || previous.eq_ignore_ascii_case("bearer");
        let hidden = announced && is_secret(previous);
        previous = word;
        match (word.split_once('='), word.split_once("://")) {
            _ if hidden => HIDDEN.to_owned(),
            (Some((name, _)), _) if is_secret(name) => format!("{name}={HIDDEN}"),
            (_, Some((scheme, rest))) if let Some((_, host)) = rest.rsplit_once('@') => {
                format!("{scheme}://{HIDDEN}@{host}")
            }
            _ => word.to_owned(),
        }
    });
    text::one_line(&words.collect::<Vec<_>>().join(" "), CHARS)
}

#[cfg(test)]
mod tests {
    use super::label;

    #[test]
    fn secrets_and_here_documents_stay_out() {
        assert_eq!(
            label("API_KEY=abc make --token xyz all"),
            "API_KEY=*** make --token *** all"
        );
        assert_eq!(
            label("git pull https://me:pw@host/r"),
            "git pull https://***@host/r"
        );
        assert_eq!(
            label("curl -H 'Authorization: Bearer abc' x"),
            "curl -H 'Authorization: *** *** x"
        );
        assert_eq!(
            label("cat > auth.rs <<EOF\nbody\nEOF"),
            "cat > auth.rs <<EOF"
        );
    }
}
