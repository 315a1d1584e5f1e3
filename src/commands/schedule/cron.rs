//! One marked line in the user's crontab.

use super::{Every, Job, Step, capture, words};
use anyhow::Result;

const MARK: &str = "# distill audit";

/// Any failure but an absent table stops the run, or the user's other entries would be overwritten.
fn table() -> Result<String> {
    capture(&words("crontab -l"), "").or_else(|error| {
        let is_missing =
            error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound);
        if is_missing || error.to_string().contains("no crontab") || error.to_string().contains("No such file") {
            Ok(String::new())
        } else {
            Err(error)
        }
    })
}

pub fn installed() -> Result<Option<String>> {
    Ok(table()?.lines().find(|line| line.ends_with(MARK)).map(|line| format!("cron: {line}")))
}

pub fn steps(job: Option<&Job>) -> Result<Vec<Step>> {
    let mut table: String = table()?.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(MARK)).collect();
    if !table.is_empty() && !table.ends_with('\n') {
        table.push('\n');
    }
    if let Some(Job { every, at, command, variables, log }) = job {
        let hour = if *every == Every::Hourly { "*".into() } else { at.hour().to_string() };
        let assignments: Vec<String> = variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let command =
            shlex::try_join(["env"].into_iter().chain(assignments.iter().chain(command).map(String::as_str)))?;
        // cron reads a bare percent sign as the end of the command.
        let line = format!("{command} >>{} 2>&1", shlex::try_quote(log)?).replace('%', "\\%");
        table +=
            &format!("{} {hour} * * {} {line} {MARK}\n", at.minute(), if *every == Every::Weekly { "1" } else { "*" });
    }
    Ok(vec![Step::Run(words("crontab -"), table)])
}
