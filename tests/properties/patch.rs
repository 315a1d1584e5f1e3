//! The exported patch turns the files as they were into the files as the session left them.

use crate::support::{Sandbox, output_with_input, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

const NAMES: [&str; 3] = ["a.txt", "src/with space.rs", "docs/说明.md"];

/// Few distinct lines, so that most repeat, and some that look like a diff's own.
fn text(lines: usize) -> impl Strategy<Value = String> {
    let pieces = ["x\n", "y\n", "}\n", "\n", "-- a\n", "++ b\n", "@@ c\n", "\\ d\n", "crlf\r\n", "é\t\n", "open"];
    vec(select(pieces.to_vec()), 0..lines).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn git_applies_the_patch_and_gets_the_final_files(
        bases in vec(prop::option::weighted(0.8, text(30)), 3),
        steps in vec((0..3usize, any::<Index>(), 1..12usize, text(4), 0..4u8), 1..10),
    ) {
        let (sandbox, mut files, mut transcript) = (Sandbox::new(), bases.clone(), String::new());
        let mut record = |kind: &str, content: Value, details: Value| {
            let (uuid, message) = (transcript.len().to_string(), json!({ "role": kind, "content": content }));
            let record = json!({ "parentUuid": null, "cwd": sandbox.project, "sessionId": "s", "type": kind, "message": message, "uuid": uuid, "toolUseResult": details });
            transcript += &format!("{record}\n");
        };
        for (number, (file, at, length, new, way)) in steps.into_iter().enumerate() {
            let (path, before) = (sandbox.path(NAMES[file]), files[file].clone());
            // Claude Code matches an edit against the file without its carriage returns, so those files are rewritten whole.
            let editable = before.clone().filter(|text| way > 0 && !text.is_empty() && !text.contains('\r') && !new.is_empty());
            let (tool, input, details) = match editable {
                Some(text) => {
                    let start = text.floor_char_boundary(at.index(text.len()));
                    let old = &text[start..text.ceil_char_boundary(start + length)];
                    let (new, all) = (new.replace('\r', ""), text.matches(old).count() > 1);
                    files[file] = Some(text.replace(old, &new));
                    let details = json!({ "filePath": path, "oldString": old, "newString": new, "replaceAll": all, "originalFile": text });
                    ("Edit", json!({ "file_path": path, "old_string": old, "new_string": new, "replace_all": all }), details)
                }
                None => {
                    files[file] = Some(new.clone());
                    let kind = if before.is_some() { "update" } else { "create" };
                    ("Write", json!({ "file_path": path, "content": new }), json!({ "type": kind, "filePath": path, "content": new, "originalFile": before }))
                }
            };
            record("user", json!(format!("Step {number}")), Value::Null);
            record("assistant", json!([{ "type": "tool_use", "id": format!("c{number}"), "name": tool, "input": input }]), Value::Null);
            record("user", json!([{ "tool_use_id": format!("c{number}"), "type": "tool_result", "content": "ok" }]), details);
        }
        prop_assume!(files != bases);
        sandbox.write("~/s.jsonl", transcript);
        let patch = sandbox.run("story export ../s.jsonl --template patch --no-git");
        NAMES.iter().zip(&bases).for_each(|(name, base)| base.iter().for_each(|base| drop(sandbox.write(name, base))));
        let mut git = sandbox.command("git");
        git.arg("apply");
        let applied = output_with_input(git, patch.clone().into());
        prop_assert!(applied.status.success(), "{}\n{patch}", String::from_utf8_lossy(&applied.stderr));
        prop_assert_eq!(NAMES.map(|name| std::fs::read_to_string(sandbox.path(name)).ok()).to_vec(), files, "{}", patch);
    }
}
