//! Generated secrets, in the places where people leave them.

use crate::support::seeded;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::string::string_regex;
use stillroom::redact::Redactor;

/// Each provider's prefix, and the shape of what follows it.
const KEYS: [(&str, &str); 24] = [
    ("AKIA", "[A-Z2-7]{16}"),
    ("AIza", "[A-Za-z0-9_-]{35}"),
    ("GOCSPX-", "[A-Za-z0-9_-]{28}"),
    ("dop_v1_", "[a-f0-9]{64}"),
    ("hvs.", "[A-Za-z0-9_-]{90}"),
    ("ghp_", "[A-Za-z0-9]{36}"),
    ("ghs_", "[A-Za-z0-9]{36}"),
    ("github_pat_", "[A-Za-z0-9]{22}_[A-Za-z0-9]{59}"),
    ("glpat-", "[A-Za-z0-9_-]{20}"),
    ("xoxb-", "[0-9]{12}-[0-9]{13}-[A-Za-z0-9]{24}"),
    ("https://hooks.slack.com/services/", "T[A-Z0-9]{10}/B[A-Z0-9]{10}/[A-Za-z0-9]{24}"),
    ("123456789:AA", "[A-Za-z0-9_-]{33}"),
    ("sk_live_", "[A-Za-z0-9]{24}"),
    ("whsec_", "[A-Za-z0-9]{32}"),
    ("shpat_", "[a-f0-9]{32}"),
    ("npm_", "[A-Za-z0-9]{36}"),
    ("pypi-AgEIcHlwaS5vcmc", "[A-Za-z0-9_-]{70}"),
    ("dckr_pat_", "[A-Za-z0-9_-]{27}"),
    ("sk-ant-api03-", "[A-Za-z0-9_-]{93}AA"),
    ("sk-proj-", "[A-Za-z0-9_-]{120}"),
    ("sk-", "[A-Za-z0-9]{48}"),
    ("hf_", "[A-Za-z]{34}"),
    ("SG.", r"[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}"),
    ("eyJ", r"[A-Za-z0-9]{33}\.eyJ[A-Za-z0-9_-]{60}\.[A-Za-z0-9_-]{43}"),
];
/// Places in which any random value is a secret. `§` stands for it.
const PLACES: [&str; 20] = [
    "Authorization: Bearer §",
    "-H 'Authorization: Basic §=='",
    "x-api-key: §",
    "Cookie: session=§; theme=dark",
    "postgres://app:§@db:5432/app",
    "mysql -u root -p§",
    "deploy --password §",
    "deploy --token=§",
    "curl -u admin:§ localhost",
    "DB_PASSWORD=§",
    "export AWS_SECRET_ACCESS_KEY=\"§\"",
    "$env:API_TOKEN = '§'",
    "{\"client_secret\": \"§\"}",
    "{\"apiKey\":\"§\"}",
    "db:\n  password: §",
    "secret: '§'",
    "password = \"§\"",
    "const accessToken = '§';",
    "Server=db;User Id=sa;Password=§;",
    "//registry.example.com/:_authToken=§",
];
const SURROUNDINGS: [&str; 7] = ["§", "try § now", "first\n§\nlast", "+§", "`§`", "(§).", "用这个§吧"];

fn secret() -> impl Strategy<Value = (String, String)> {
    let key =
        select(&KEYS[..]).prop_flat_map(|(prefix, shape)| (Just(format!("{prefix}§")), string_regex(shape).unwrap()));
    prop_oneof![key, (select(&PLACES[..]).prop_map(String::from), "[A-Za-z0-9]{20,40}")]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_part_of_a_secret_survives((place, value) in secret(), around in select(&SURROUNDINGS[..]), escapes in 0..3) {
        let text = around.replace('§', &place.replace('§', &value));
        let text = (0..escapes).fold(text, |text, _| serde_json::json!({ "text": text }).to_string());
        let redactor = Redactor::default();
        let clean = redactor.text(&text);
        prop_assert!((8..=value.len()).all(|end| !clean.contains(&value[end - 8..end])), "{clean}");
        prop_assert_eq!(redactor.text(&clean), &*clean);
    }

    #[test]
    fn hashes_and_ids_are_no_secrets(
        id in "[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}",
        place in select(vec!["commit §", "sha256:§", "\"id\": \"§\"", "git checkout §", "/runs/§/log", "key={§}"]),
    ) {
        let text = place.replace('§', &id);
        prop_assert_eq!(Redactor::default().text(&text), &*text);
    }
}
