//! Tool results, and the person's words that hide in them.

use super::decode::Emitter;
use crate::tools;
use stillroom_model::{Body, Edit, EditKind, Hunk, Id, Outcome, Status, Via};
use stillroom_read::Json;

pub fn decode(block: Json, record: Json, out: &mut Emitter) {
    let (content, details) = (block.get("content"), record.get("toolUseResult"));
    let (text, is_error) = (content.joined_text(), block.get("is_error").is_true());
    let status = match is_error {
        true if text.starts_with("The user doesn't want to")
            || text.starts_with("Permission for this tool use was denied") =>
        {
            Status::Rejected
        }
        true => Status::Failed,
        false if details.get("backgroundTaskId").exists() || details.get("interrupted").is_true() => Status::Unknown,
        false => Status::Ok,
    };
    let reason = (status == Status::Rejected).then(|| {
        let given = [record, details, block].into_iter().find_map(|holder| holder.get("userFeedback").as_str());
        let said = || {
            text.split_once("he user said:")
                .or_else(|| text.split_once("reason for the rejection:"))
                .map(|(_, said)| said)
        };
        let reason = given.or_else(said)?.split("\n\nNote: The user's next message").next()?.trim();
        (!reason.starts_with("The user wants to clarify these questions")).then(|| reason.to_owned())
    });
    out.emit(Body::Result(Outcome {
        exit_code: text
            .starts_with("Exit code ")
            .then(|| tools::number_after(&text, "Exit code "))
            .flatten()
            .filter(|_| is_error),
        created: text.starts_with("File created successfully"),
        images: content.items().filter(|part| part.get("type").text() == "image").count() as u32,
        edits: (out.needs.edits && !is_error).then(|| edit(details)).flatten().into_iter().collect(),
        ..tools::outcome(Id::of(block.get("tool_use_id").text()), status, text)
    }));
    if let Some(reason) = reason.flatten() {
        out.words(&reason, Via::Rejection);
    }
    typed_answers(details).into_iter().for_each(|answer| out.words(answer, Via::Answer));
}

/// Answers to the agent's questions, without those that were only clicked.
fn typed_answers<'a>(details: Json<'a>) -> Vec<&'a str> {
    let options = details.get("questions").items().flat_map(|question| question.get("options").items());
    let labels: Vec<&str> =
        options.map(|option| option.get("label").text()).filter(|label| !label.is_empty()).collect();
    let typed = |mut answer: &'a str| {
        // Several clicks are joined by commas, and typed words come last.
        while let Some(rest) = labels
            .iter()
            .filter_map(|label| answer.strip_prefix(label))
            .find(|rest| rest.is_empty() || rest.starts_with(", "))
        {
            answer = rest.trim_start_matches(", ");
        }
        answer
    };
    let notes = details.get("annotations").entries().map(|(_, annotation)| annotation.get("notes").text());
    let mut answers: Vec<&str> = details.get("answers").entries().map(|(_, answer)| typed(answer.text())).collect();
    for note in notes {
        if !answers.contains(&note) {
            answers.push(note);
        }
    }
    answers.retain(|answer| *answer != "(notes only)");
    answers
}

fn edit(details: Json) -> Option<Edit> {
    let path = details.any(&["filePath", "notebook_path"]).as_str()?;
    let whole = |keys: &[&str]| details.any(keys).as_str().map(String::from);
    let hunk = |hunk: Json| Hunk {
        old_start: Some(hunk.get("oldStart").count() as u32),
        new_start: Some(hunk.get("newStart").count() as u32),
        lines: hunk
            .get("lines")
            .items()
            .map(Json::text)
            .filter(|line| !line.starts_with('\\'))
            .flat_map(|line| [line, "\n"])
            .collect(),
    };
    let edit = Edit {
        // A missing original means that the file was large, not that it is new.
        before: whole(&["originalFile", "originalFileContents", "original_file"]),
        after: whole(&["content", "updated_file"]),
        replacements: tools::replacements(details),
        hunks: details.get("structuredPatch").items().map(hunk).collect(),
        ..Edit::of(path, if details.get("type").text() == "create" { EditKind::Create } else { EditKind::Update })
    };
    (edit.after.is_some() || !edit.replacements.is_empty() || !edit.hunks.is_empty()).then_some(edit)
}
