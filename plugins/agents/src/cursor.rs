//! Cursor's agent transcripts, which record no results, usage or folder.

use crate::{chat, human, tools};
use anyhow::Result;
use std::path::{Path, PathBuf};
use stillroom_model::{Body, ContextKind, Event, Id, Origin, Via};
use stillroom_read::{Environment, Head, Input, Out, Reader};

pub struct Cursor;

impl Reader for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn recognises(&self, head: &Head) -> bool {
        let is_json = head.has("role", &["user", "assistant"]) && head.has_key("message") && head.has_key("content");
        is_json && head.bytes().starts_with(b"{\"")
            || head.bytes().starts_with(b"user:") && head.contains("<user_query>")
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        vec![environment.home.join(".cursor/projects")]
    }

    fn keeps(&self, path: &Path) -> bool {
        path.iter().any(|part| part == "agent-transcripts")
            && path.extension().is_some_and(|found| found == "jsonl" || found == "txt")
    }

    fn folder_for(&self, project: &Path) -> Option<String> {
        Some(slug(project.to_str()?))
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        let project =
            input.path.ancestors().find(|folder| folder.ends_with("agent-transcripts")).and_then(Path::parent);
        let folder =
            project.and_then(|project| find_folder(input.path.ancestors().last()?, project.file_name()?.to_str()?));
        out.session.cwd = folder.map(|folder| folder.to_string_lossy().into());
        let is_subagent = input.folder(0).ends_with("subagents");
        if is_subagent {
            out.session.origin = Origin::Subagent;
            out.session.parent = input.folder(1).file_name().map(|name| name.to_string_lossy().into());
        }
        if !input.head().bytes().starts_with(b"{") {
            return chat::read_text(input, out);
        }
        let (needs, mut calls) = (out.needs, 0);
        input.json_lines(out, |record, out| {
            let (content, mut emit) = (record.at(&["message", "content"]), |body| out.emit(Event::at(None, body)));
            for block in content.as_str().map(|_| content).into_iter().chain(content.items()) {
                let text = block.as_str().unwrap_or(block.get("text").text());
                match record.get("role").text() {
                    "user" if is_subagent => emit(Body::context(ContextKind::Plan, "task", text, &needs)),
                    "user" => human::sort(text, Via::Typed, &needs, &mut emit),
                    _ if block.get("type").text() == "tool_use" => {
                        calls += 1;
                        emit(tools::call(Id(calls), block.get("name").text(), block.get("input"), &needs));
                    }
                    _ => emit(Body::reply(text, &needs)),
                }
            }
        })
    }
}

fn slug(path: &str) -> String {
    path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

/// The existing folder at or below `folder` whose path has this slug.
fn find_folder(folder: &Path, wanted: &str) -> Option<PathBuf> {
    let own = slug(folder.to_str()?);
    if own == wanted {
        return Some(folder.into());
    }
    let leads_there = |child: &PathBuf| {
        let slug = slug(&child.to_string_lossy());
        slug.len() > own.len()
            && wanted.strip_prefix(&slug).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    let mut children: Vec<PathBuf> =
        folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(leads_there).collect();
    children.sort();
    children.iter().find_map(|child| find_folder(child, wanted))
}
