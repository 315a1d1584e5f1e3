//! Reading a shell command line far enough to know what it ran. Nothing here runs anything.

/// One simple command of a command line.
#[derive(Debug, Default, PartialEq)]
pub struct Step<'a> {
    /// The program and its arguments as written, without variables, wrappers and redirections.
    pub words: Vec<&'a str>,
    /// It sets variables for the program.
    pub has_variables: bool,
    /// Files that its output is redirected to.
    pub writes: Vec<&'a str>,
    /// What joins it to the next step: `&&`, `||`, `|`, `;`, `&`, or nothing at the end.
    pub then: &'a str,
}

impl<'a> Step<'a> {
    pub fn program(&self) -> &'a str {
        stillroom_model::text::file_name(self.word(0)).trim_end_matches(".exe")
    }

    /// A word without its quotes; empty past the end.
    pub fn word(&self, index: usize) -> &'a str {
        self.words.get(index).map_or("", |word| word.trim_matches(['"', '\'']))
    }

    /// The arguments that are not flags.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> {
        (1..self.words.len()).map(|index| self.word(index)).filter(|word| !word.starts_with(['-', '+']))
    }
}

pub fn steps(line: &str) -> Vec<Step<'_>> {
    let (mut steps, mut step, mut rest) = (Vec::new(), Step::default(), line);
    let (mut redirection, mut here_document) = (None::<&str>, None::<&str>);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '(', ')']);
        let joint = ["&&", "||", "|", ";", "\n", "&"]
            .into_iter()
            .find(|joint| rest.starts_with(joint) && !rest.starts_with("&>"));
        if rest.is_empty() || joint.is_some() {
            let joint = joint.unwrap_or_default();
            rest = &rest[joint.len()..];
            if let Some(end) = here_document.take_if(|_| joint == "\n") {
                let body: usize = rest.split_inclusive('\n').take_while(|line| line.trim() != end).map(str::len).sum();
                rest = rest[body..].split_once('\n').map_or("", |(_, after)| after);
            }
            if !step.words.is_empty() {
                let then = if rest.trim_start().is_empty() && joint != "&" {
                    ""
                } else if joint == "\n" {
                    ";"
                } else {
                    joint
                };
                steps.push(Step { then, ..step });
            }
            if rest.is_empty() {
                return steps;
            }
            step = Step::default();
            continue;
        }
        let word;
        (word, rest) = rest.split_at(if rest.starts_with('#') {
            rest.find('\n').unwrap_or(rest.len())
        } else {
            word_length(rest)
        });
        let bare = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&');
        let (operator, target) = bare.split_at(bare.len() - bare.trim_start_matches(['<', '>']).len());
        match (
            redirection.take().or((!operator.is_empty()).then_some(operator)),
            if operator.is_empty() { word } else { target },
        ) {
            (Some(operator), "" | "-") => redirection = Some(operator),
            (Some("<<"), end) => here_document = Some(end.trim_matches(['"', '\'', '-'])),
            (Some(">" | ">>"), file) if !file.starts_with('&') && file != "/dev/null" => {
                step.writes.push(file.trim_matches(['"', '\'']))
            }
            (Some(_), _) => {}
            _ if word.starts_with('#') || word.trim_end() == "\\" => {}
            _ if step.words.is_empty() && word.contains('=') => step.has_variables = true,
            _ if step.words.is_empty()
                && (WRAPPERS.contains(&word) || word.starts_with(|c: char| c.is_ascii_digit()) && word.len() < 6) => {}
            _ => step.words.push(word),
        }
    }
}

const WRAPPERS: [&str; 9] = ["time", "timeout", "env", "sudo", "command", "do", "then", "else", "{"];

fn word_length(text: &str) -> usize {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'\'' => at += memchr::memchr(b'\'', &bytes[at + 1..]).map_or(bytes.len(), |end| end + 1),
            b'"' => {
                let closing = memchr::memchr_iter(b'"', &bytes[at + 1..]).find(|end| bytes[at + end] != b'\\');
                at += closing.map_or(bytes.len(), |end| end + 1);
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b'&' if at == 0 || bytes[at - 1] == b'>' => {}
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&' | b')' if depth == 0 => break,
            _ => {}
        }
        at += 1;
    }
    text.ceil_char_boundary(at.max(1))
}

#[test]
fn quotes_and_here_documents_hide_their_contents() {
    let found =
        steps("cat > a.txt <<'EOF'\nnpm test\nEOF\nCI=1 timeout 60 go test ./... 2>&1 | tail -5; echo \"a && b\"");
    let summary: Vec<_> = found.iter().map(|step| (step.words.join(" "), step.then)).collect();
    let expected = [("cat", ";"), ("go test ./...", "|"), ("tail -5", ";"), ("echo \"a && b\"", "")];
    assert_eq!(summary, expected.map(|(words, then)| (words.to_owned(), then)));
    assert_eq!(found[0].writes, ["a.txt"]);
}
