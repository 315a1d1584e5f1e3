//! Context that Claude Code adds by itself, and prompts sent in the middle of a turn.

use super::decode::{Emitter, is_machine};
use stillroom_model::{Body, Context, ContextKind, Usage, Via};
use stillroom_read::Json;

pub fn decode(record: Json, out: &mut Emitter) {
    let (attachment, needs) = (record.get("attachment"), out.needs);
    let kind = attachment.get("type").text();
    let listing = |kind, name: &str, offers: Vec<(String, u32)>| {
        Body::Context(Context {
            kind,
            name: name.into(),
            size: offers.iter().map(|offer| offer.1).sum(),
            offers,
            ..Context::default()
        })
    };
    let instructions = |file: Json| {
        let content = file.get("content");
        Body::context(
            ContextKind::Instructions,
            file.get("path").text(),
            content.as_str().unwrap_or(content.get("content").text()),
            needs,
        )
    };
    let body = match kind {
        "queued_command" => {
            let text = attachment.get("prompt").joined_text();
            let is_prompt = matches!(attachment.get("commandMode").text(), "prompt" | "");
            if is_prompt && !is_machine(attachment) && !is_machine(record) {
                return out.words(&text, Via::Queued);
            }
            Body::context(ContextKind::Injected, "notification", &text, needs)
        }
        _ if !needs.usage => return,
        "instructions" => return attachment.get("files").items().for_each(|file| out.emit(instructions(file))),
        "nested_memory" => instructions(attachment),
        "skill_listing" => {
            let skills = attachment.get("content").text().trim_start_matches("- ").split("\n- ");
            let offer = |entry: &str| {
                (entry.split([' ', '\n']).next().unwrap_or(entry).trim_end_matches(':').into(), entry.len() as u32 + 3)
            };
            listing(ContextKind::Skills, "skills", skills.map(offer).collect())
        }
        "mcp_instructions_delta" => {
            let blocks = attachment.get("addedNames").items().zip(attachment.get("addedBlocks").items());
            listing(
                ContextKind::Servers,
                "MCP instructions",
                blocks.map(|(name, block)| (name.text().into(), block.size())).collect(),
            )
        }
        "deferred_tools_delta" => {
            let server = |tool: &str| {
                tool.strip_prefix("mcp__").and_then(|rest| rest.split("__").next()).unwrap_or_default().into()
            };
            let tools = attachment.get("addedNames").items().map(|tool| (server(tool.text()), tool.size() + 1));
            listing(ContextKind::Servers, "deferred tools", tools.collect())
        }
        "agent_listing_delta" => {
            Body::context(ContextKind::Listing, "subagents", &attachment.get("addedLines").joined_text(), needs)
        }
        "model" => {
            if attachment.at(&["identity", "modelId"]).text().to_lowercase().contains("[1m]") {
                out.emit(Body::Usage(Usage { window: Some(1_000_000), ..Usage::default() }));
            }
            return;
        }
        "file" | "edited_text_file" => {
            let text =
                attachment.get("snippet").as_str().unwrap_or(attachment.at(&["content", "file", "content"]).text());
            Body::context(ContextKind::File, attachment.get("filename").text(), text, needs)
        }
        // These are shown to the person, not to the model.
        "hook_system_message" | "hook_non_blocking_error" | "command_permissions" => return,
        "hook_success" | "hook_additional_context" => {
            Body::context(ContextKind::Injected, "hook", &attachment.get("content").joined_text(), needs)
        }
        _ => Body::Context(Context { name: kind.replace('_', " "), size: attachment.size(), ..Context::default() }),
    };
    out.emit(body);
}
