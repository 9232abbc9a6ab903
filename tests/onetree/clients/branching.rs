//! A real client's way from its usual command to a pushed branch.

use super::SHOP;
use super::client::Kind;
use super::stage::isolated;

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn claude_gets_a_pushed_branch_in_one_more_turn() {
    isolated(SHOP, |stage| {
        let remote = "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main";
        stage.sh(remote).ok();
        stage.install("claude");
        let mut other = stage.start(Kind::Claude, "Billing");
        other.edit("src/art.ts", "art", "committed");
        other.shell("onetree commit -m Billing");
        other.edit("src/art.ts", "committed", "draft");
        let mut claude = stage.start(Kind::Claude, "Pets");
        claude.write("pets.txt", "cat\n");

        let refusal = claude.shell(
            "git checkout -b add-pets && git add pets.txt && git commit -m \"$(cat <<'EOF'\nAdd pets\n\nA cat, for now.\nEOF\n)\" && git push -u origin add-pets",
        );
        let offered = refusal
            .0
            .lines()
            .find(|line| line.starts_with("    onetree "));
        let offered = offered.unwrap_or_else(|| panic!("no command in {}", refusal.0));
        claude
            .shell(offered.trim())
            .says("gh pr create --head add-pets");

        let pushed = stage.git(&[
            "-C",
            "../remote",
            "log",
            "--format=%B",
            "--name-only",
            "main..add-pets",
        ]);
        assert_eq!(pushed, "Add pets\n\nA cat, for now.\n\n\npets.txt\n");
        assert_eq!(
            stage.git(&["status", "-sb"]),
            "## main...origin/main [ahead 2]\n M src/art.ts\n"
        );
    });
}
