//! The shapes of known secrets. One pass finds every rule's opening literal; only then does its pattern run.

use crate::assignment::{self, Strength, is_placeholder};
use crate::openings::Openings;
use crate::{Found, private_key};
use regex::bytes::{Regex, RegexBuilder};
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

enum Check {
    /// A token that starts a word. The whole match is the secret.
    Token(&'static str),
    /// Text around a secret, which is the last group that matched.
    Around(&'static str),
    Assignment(Strength),
    PrivateKey,
}
use Check::{Around, Assignment, PrivateKey, Token};

/// A value after a flag: quoted, perhaps with escaped quotes, or bare.
macro_rules! flag {
    ($start:literal) => {
        Around(concat!($start, r#"(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'\\`<-][^\s"'\\`]*))"#))
    };
}

/// Kind, opening literals (any case, separated by `|`), and check.
#[rustfmt::skip]
const RULES: &[(&str, &str, Check)] = &[
    ("aws-key", "AKIA|ASIA|ABIA|ACCA", Token(r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}\b")),
    ("aws-key", "ABSK", Token(r"ABSK[A-Za-z0-9+/]{40,}=*")),
    ("google-key", "AIza|ya29.|GOCSPX-|1//0", Token(r"AIza[\w-]{30,}|(?:ya29\.|GOCSPX-|1//0)[\w.-]{24,}")),
    ("alibaba-key", "LTAI", Token(r"LTAI[A-Za-z0-9]{16,}")),
    ("cloud-token", "dop_v1_|doo_v1_|dor_v1_|dapi|hvs.|hvb.|dp.pt.|dp.st.|pscale_|sbp_|sb_secret_|fo1_|fm2_|nfp_|pul-|tskey-|HRKU-",
        Token(r"(?:do[por]_v1_|hv[sb]\.|dp\.[ps]t\.|pscale_[a-z]+_|sbp_|sb_secret_|fo1_|fm2_|nfp_|pul-|tskey-|HRKU-)[\w.=+/-]{22,}|dapi[a-f0-9]{32}")),
    ("github-token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", Token(r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}")),
    ("gitlab-token", "glpat-|gldt-|glrt-|glptt-|glcbt-|gloas-", Token(r"gl[a-z]+-[\w-]{20,}(?:\.[\w-]+)*")),
    ("atlassian-token", "ATATT|ATBB|ATCTT", Token(r"AT(?:ATT|BB|CTT)[\w=-]{24,}")),
    ("slack-token", "xox|xapp-", Token(r"(?:xox[a-z](?:\.xox[a-z])?|xapp)-[A-Za-z0-9-]{10,}")),
    ("webhook", "hooks.slack.com/|/api/webhooks/|webhook.office.com/", Around(r"(?:hooks\.slack\.com/[a-z]+|/api/webhooks|webhook\.office\.com/webhookb2)/([A-Z0-9a-f][\w/@-]{24,})")),
    ("telegram-token", ":AA", Around(r":(AA[\w-]{32,34})(?:[^\w=+/-]|$)")),
    ("stripe-key", "sk_live_|sk_test_|rk_live_|rk_test_|sk_prod_|whsec_", Token(r"(?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9+/]{10,}")),
    ("payment-token", "sq0atp-|sq0csp-|shpat_|shpss_|shpca_|shppa_|EAAA|access_token$", Token(r"(?:sq0[a-z]{3}-|shp[a-z]{2}_)[\w-]{22,}|EAAA[\w-]{60}(?:\b|$)|access_token\$[a-z]+\$[a-z0-9]{16}\$[a-f0-9]{32}")),
    ("npm-token", "npm_", Token(r"npm_[A-Za-z0-9]{30,}")),
    ("registry-token", "pypi-|rubygems_|dckr_pat_|oy2|AKCp|CLOJARS_", Token(r"pypi-Ag[\w-]{30,}|(?:rubygems_|dckr_pat_|AKCp|CLOJARS_)[\w-]{24,}|oy2[a-z0-9]{43}")),
    ("anthropic-key", "sk-ant-", Token(r"sk-ant-[\w-]{20,}")),
    ("openai-key", "sk-", Token(r"sk-(?:proj|svcacct|admin|or-v1|None)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}[\w-]*")),
    ("model-key", "hf_|gsk_|xai-|pplx-|r8_|nvapi-|lsv2_|pcsk_|tvly-", Token(r"(?:hf_|gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{30,}|(?:nvapi-|lsv2_|pcsk_|tvly-)[\w-]{30,}")),
    ("mail-key", "SG.|key-|xkeysib-", Token(r"SG\.[\w-]{16,}\.[\w-]{16,}|key-[a-f0-9]{32}\b|xkeysib-[\w-]{40,}")),
    ("service-token", "lin_api_|ntn_|PMAK-|sntrys_|sntryu_|glsa_|glc_|figd_|NRAK-|phx_|AGE-SECRET-KEY-|stlr_",
        Token(r"(?:lin_api_|ntn_|PMAK-|sntry[su]_|glsa_|glc_|figd_|NRAK-|AGE-SECRET-KEY-|stlr_)[\w+/=-]{26,}|phx_[A-Za-z0-9]{40,}")),
    ("twilio-key", "SK0|SK1|SK2|SK3|SK4|SK5|SK6|SK7|SK8|SK9|SKa|SKb|SKc|SKd|SKe|SKf", Token(r"SK[0-9a-f]{32}\b")),
    ("registry-token", "cio", Token(r"cio[A-Za-z0-9]{32}\b")),
    ("api-key", "?key=|&key=", Around(r"[?&]key=([\w-]{20,})")),
    ("cookie", " -b |--cookie ", Around(r#"(?: -b|--cookie) \\?["']?([\w.%-]+=[^\s"'`\\;]{4,}(?:; *[^\s"'`\\;]+)*)"#)),
    ("password", "login ", Around(r"login \S+\s+password\s+(\S{4,})")),
    ("password", " pass:", flag!(r" pass:")),
    ("secret", "secret set ", flag!(r"secret set [^\n|;&]{0,200} (?:--body|-b)[ =]")),
    ("secret", "secrets:", Around(r#"secrets:\r?\n +[\w-]+: +["']?([A-Za-z]*[0-9][\w+/=!@#%^&*-]{9,})"#)),
    ("jwt", "eyJ", Token(r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")),
    ("authorization", "bearer ", Around(r"(?i:bearer) +([\w.~+/-]{16,}=*)")),
    ("authorization", "authorization", Around(r#"(?i:authorization)\\?["']?\]? *[:=,] *\\?["']?(?:(?i:basic|bearer|token|bot|apikey|digest) +([\w.~+/:-]{6,}=*)|([\w+/-]{24,}=*))"#)),
    ("authorization", "basic ", Around(r"Basic ([A-Za-z0-9+/]{10,}=+|[A-Za-z+/]*[0-9][A-Za-z0-9+/]{14,})")),
    ("cookie", "cookie", Around(r#"(?i:cookie)(?:\\?["']?: *\\?["']?| +\\?["'])([\w.%-]+=[^\s"'`\\;]{4,}(?:; *[^\s"'`\\;]+)*)"#)),
    ("password", "://", Around(r#"://[^\s:/@"'`\\]*:([^\s/"'`\\]*[^\s/"'`\\@0-9][^\s/"'`\\]*|[0-9]+|[^\s@"'`\\0-9/][^\s@"'`\\]*)@[\w\[]"#)),
    ("password", "://", Around(r"://([A-Za-z0-9_-]{32,})@\w")),
    ("signature", "sig=|signature=", Around(r"(?i:sig|signature)=([\w%+/-]{24,}=*)")),
    ("password", "--pass|--http-password|--db-password", flag!(r"--(?:[a-z]+-)?pass(?:word|wd|phrase)?[ =]")),
    ("token", "--token|--api-key|--apikey|--secret|--client-secret|--auth-token|--access-token", flag!(r"--(?:token|api-?key|(?:client-)?secret(?:-key)?|a[a-z]+-token)[ =]")),
    ("password", "mysql|mariadb", flag!(r"m[a-z]+ (?:[^\n|;&]{0,200} )?-p")),
    ("password", "sshpass |docker login |podman login |mongo", flag!(r"(?:sshpass|[a-z]+ login|mongo[a-z]*) (?:[^\n|;&]{0,200} )?-p *")),
    ("password", "redis-cli ", flag!(r"redis-cli (?:[^\n|;&]{0,200} )?-a ")),
    ("password", " -u |--user ", Around(r#"(?: -u|--user) \\?["']?[A-Za-z][\w.@-]*:([^\s"'\\/]{4,})"#)),
    ("password", "identified by |password '", Around(r"(?i:identified by|password) '([^'\s]{4,})'")),
    ("password", "password|passwd|passphrase|pwd|_pass|pass=", Assignment(Strength::Password)),
    ("secret", "secret", Assignment(Strength::Password)),
    ("token", "token|_auth|\"auth\"|credential", Assignment(Strength::Key)),
    ("api-key", "apikey|api-key|api key|_key|accesskey|access-key|accountkey|privatekey|private-key|key-data", Assignment(Strength::Key)),
    ("private-key", "PRIVATE KEY", PrivateKey),
];

static OPENINGS: LazyLock<Openings> = LazyLock::new(|| {
    Openings::new(RULES.iter().enumerate().flat_map(|(rule, each)| each.1.split('|').map(move |text| (text, rule))))
});

pub(crate) fn find(text: &str, found: &mut Vec<Found>) {
    let mut covered = 0;
    OPENINGS.each_in(text.as_bytes(), |opening, rule| {
        if opening.start < covered {
            return;
        }
        if let Some(secret) = secret_at(text, opening.clone(), rule) {
            // Text between an opening and its secret may hold another secret, but the secret itself is done.
            if secret.start <= opening.end + 4 {
                covered = secret.end;
            }
            found.push((text.floor_char_boundary(secret.start)..text.ceil_char_boundary(secret.end), RULES[rule].0));
        }
    });
}

fn secret_at(text: &str, opening: Range<usize>, rule: usize) -> Option<Range<usize>> {
    /// No token is longer, and the cap keeps a text full of openings from taking quadratic time.
    const REACH: usize = 16 << 10;
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let compiled = |pattern: &str| {
        let compile = || RegexBuilder::new(&format!("^(?:{pattern})")).unicode(false).build();
        PATTERNS[rule].get_or_init(|| compile().expect("a test compiles every rule"))
    };
    let start = opening.start;
    let rest = &text.as_bytes()[start..text.len().min(start + REACH)];
    let secret = match RULES[rule].2 {
        Assignment(strength) => return assignment::value_after(text, opening, strength),
        PrivateKey => return private_key::block_around(text, opening),
        Token(pattern) => starts_word(text, start).then(|| compiled(pattern).find(rest))??,
        Around(pattern) => {
            let pattern = compiled(pattern);
            pattern.is_match(rest).then(|| pattern.captures(rest))??.iter().flatten().last()?
        }
    };
    let value = String::from_utf8_lossy(secret.as_bytes());
    let harmless = match RULES[rule] {
        (_, _, Token(_)) => {
            !value.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
                && value.matches(['-', '_']).count() > 2
        }
        ("authorization" | "token", ..) => is_placeholder(&value) || assignment::is_prose(&value),
        _ => is_placeholder(&value),
    };
    (!harmless).then(|| start + secret.start()..start + secret.end())
}

/// An escape such as `\n` or `%20` ends a word although its last character is a letter or digit.
fn starts_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] | [.., b'0'..=b'9' | b'[', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

#[test]
fn every_rule_compiles_and_an_opening_alone_is_no_secret() {
    for (rule, each) in RULES.iter().enumerate() {
        for opening in each.1.split('|') {
            assert_eq!(secret_at(opening, 0..opening.len(), rule), None, "{opening}");
        }
    }
}
