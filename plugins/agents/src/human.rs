//! Separating what a person typed from what agents and editors wrap around it.
//!
//! The lists are closed on purpose: people paste `<button>` and `[DEBUG]` too.

use stillroom_model::{Body, ContextKind, Needs, Via};

/// A message that starts this way was not typed.
const MACHINE: &[(&str, ContextKind)] = &[
    ("Implement the following plan:", ContextKind::Plan),
    ("PLEASE IMPLEMENT THIS PLAN:", ContextKind::Plan),
    ("<codex_delegation", ContextKind::Plan),
    ("This session is being continued from a previous", ContextKind::Summary),
    ("# AGENTS.md instructions", ContextKind::Instructions),
    ("<user_instructions", ContextKind::Instructions),
];
const INJECTED: &[&str] = &[
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-input>",
    "<task-notification",
    "<agent-notification",
    "<skill-context",
    "<teammate-message",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "<session-start-hook>",
    "<user-prompt-submit-hook>",
    "<tick>",
    "<goal>",
    "Caveat: The messages below",
    "Base directory for this skill:",
    "<environment_context",
    "<skill>",
    "<skill ",
    "<subagent_notification",
    "<codex_internal_context",
    "<recommended_plugins",
    "<image>",
    "<image ",
    "</image",
    "<user_shell_command",
    "<turn_aborted",
    "<system_notification",
    "<session_context>",
    "Tool loaded.",
];
/// Elements that are cut out, keeping the words around them.
const WRAPPERS: &[(&str, ContextKind)] = &[
    ("ide_opened_file", ContextKind::Injected),
    ("ide_selection", ContextKind::File),
    ("system-reminder", ContextKind::Injected),
    ("system_reminder", ContextKind::Injected),
    ("system_instruction", ContextKind::Injected),
    ("system-instruction", ContextKind::Injected),
    ("pasted_content", ContextKind::Paste),
];

/// Emits what one user-role text really holds.
pub fn sort(text: &str, via: Via, needs: &Needs, emit: &mut dyn FnMut(Body)) {
    let (mut typed, mut rest) = (String::new(), text);
    let mut unclosed = [false; WRAPPERS.len()];
    while let Some((before, tagged)) = rest.find('<').map(|at| rest.split_at(at)) {
        typed += before;
        let opens = |tag: &str| tagged[1..].strip_prefix(tag).is_some_and(|after| after.starts_with(['>', ' ']));
        let wrapper = WRAPPERS.iter().zip(&mut unclosed).find(|((tag, _), unclosed)| !**unclosed && opens(tag));
        let element = wrapper.and_then(|(&(tag, kind), unclosed)| {
            let end = tagged.find(&format!("</{tag}")).and_then(|close| Some(close + tagged[close..].find('>')? + 1));
            *unclosed = end.is_none();
            Some((tag, kind, end?))
        });
        match element {
            Some((tag, kind, end)) => emit(Body::context(kind, tag, &tagged[..end], needs)),
            None => typed.push('<'),
        }
        rest = &tagged[element.map_or(1, |found| found.2)..];
    }
    typed += rest;
    let typed = typed.trim();

    let injected = INJECTED.iter().map(|&start| (start, ContextKind::Injected));
    if let Some((start, kind)) = MACHINE.iter().copied().chain(injected).find(|(start, _)| typed.starts_with(start)) {
        let name = if kind == ContextKind::Instructions {
            "AGENTS.md"
        } else {
            start.trim_matches(['<', '>', '-', ' ', ':', '/'])
        };
        emit(Body::context(kind, name, typed, needs));
    } else if typed.starts_with("[Request interrupted by user") {
        emit(Body::Interrupt);
    } else if typed.starts_with("<command-name>") || typed.starts_with("<command-message>") {
        let name = element(typed, "command-name").unwrap_or_default().trim_start_matches('/');
        slash(name, element(typed, "command-args").unwrap_or_default(), emit);
    } else {
        let request = typed.rsplit_once("## My request for Codex:").map(|(_, request)| request.trim());
        let words = request.or_else(|| element(typed, "user_query")).unwrap_or(typed);
        if words.len() < typed.len() {
            emit(Body::context(ContextKind::Injected, "editor context", &typed.replacen(words, "", 1), needs));
        }
        if !words.is_empty() {
            emit(Body::Prompt { text: as_pasted(words), via });
        }
    }
}

/// Editors turn a pasted address into a Markdown link to itself.
fn as_pasted(text: &str) -> String {
    let (mut pasted, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, link)) =
        memchr::memmem::find(rest.as_bytes(), b"[http").map(|at| (&rest[..at], &rest[at + 1..]))
    {
        let (address, after) = link.split_at(link.find([']', '[', ' ']).unwrap_or(link.len()));
        let after_link = after.strip_prefix("](").and_then(|after| after.strip_prefix(address)?.strip_prefix(')'));
        pasted.extend([before, if after_link.is_some() { "" } else { "[" }, address]);
        rest = after_link.unwrap_or(after);
    }
    pasted + rest
}

/// Like [`sort`], for logs that keep a slash or shell command as it was typed.
pub fn sort_raw(text: &str, needs: &Needs, emit: &mut dyn FnMut(Body)) {
    let text = text.trim();
    let (first, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    // A pasted path starts with a slash too.
    match first.strip_prefix('/').filter(|name| !name.is_empty() && !name.contains(['/', '.'])) {
        Some(name) => slash(name, arguments.trim(), emit),
        None if text.starts_with('!') => {}
        None => sort(text, Via::Typed, needs, emit),
    }
}

fn slash(name: &str, arguments: &str, emit: &mut dyn FnMut(Body)) {
    emit(Body::Slash { name: name.into() });
    if !arguments.is_empty() {
        emit(Body::Prompt { text: arguments.into(), via: Via::Arguments });
    }
}

/// The trimmed content of the first `<tag>` element.
pub fn element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, inside) = text.split_once(&format!("<{tag}>"))?;
    Some(inside.split_once(&format!("</{tag}>"))?.0.trim())
}
