//! The schedulers that are set up through files: systemd, launchd and Task Scheduler.

use super::{Every, Job, Scheduler, Step, words};
use anyhow::Result;
use std::path::PathBuf;
use stillroom::Folder;
use stillroom::read::{Environment, store};

const NAME: &str = "distill-audit";

fn files(scheduler: Scheduler, environment: &Environment) -> Vec<PathBuf> {
    match scheduler {
        Scheduler::Launchd => vec![environment.home.join(format!("Library/LaunchAgents/{NAME}.plist"))],
        Scheduler::Windows => vec![Folder::State.path(environment).join(format!("{NAME}.cmd"))],
        _ => ["service", "timer"]
            .map(|kind| environment.folder("XDG_CONFIG_HOME", ".config").join(format!("systemd/user/{NAME}.{kind}")))
            .into(),
    }
}

pub fn installed(scheduler: Scheduler, environment: &Environment) -> Result<Option<String>> {
    let shown = |path: &PathBuf| Ok(store::read_text(path)?.map(|text| format!("{}:\n{text}", path.display())));
    files(scheduler, environment).iter().map(shown).collect()
}

pub fn steps(scheduler: Scheduler, job: Option<&Job>, environment: &Environment) -> Vec<Step> {
    let files = files(scheduler, environment);
    let with_file = |line: &str| [words(line), vec![files[0].to_string_lossy().into()]].concat();
    let run = |command| Step::Run(command, String::new());
    let stop = Step::Try(match scheduler {
        Scheduler::Launchd => with_file("launchctl unload"),
        Scheduler::Windows => words(&format!("schtasks /Delete /F /TN {NAME}")),
        _ => words(&format!("systemctl --user disable --now {NAME}.timer")),
    });
    let Some(job) = job else { return [stop].into_iter().chain(files.into_iter().map(Step::Delete)).collect() };
    let (contents, start) = match scheduler {
        Scheduler::Launchd => (vec![property_list(job)], vec![run(with_file("launchctl load"))]),
        Scheduler::Windows => {
            let when = ["HOURLY", "DAILY", "WEEKLY /D MON"][job.every as usize];
            let create =
                words(&format!("schtasks /Create /F /TN {NAME} /SC {when} /ST {} /TR", job.at.strftime("%H:%M")));
            (vec![batch_file(job)], vec![run([create, vec![format!("\"{}\"", files[0].display())]].concat())])
        }
        _ => (
            units(job).into(),
            vec![
                run(words("systemctl --user daemon-reload")),
                run(words(&format!("systemctl --user enable --now {NAME}.timer"))),
            ],
        ),
    };
    [stop]
        .into_iter()
        .chain(files.iter().cloned().zip(contents).map(|(path, content)| Step::Write(path, content)))
        .chain(start)
        .collect()
}

fn units(job: &Job) -> [String; 2] {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"));
    let variables: String = job
        .variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    let command: Vec<String> = job.command.iter().map(|word| quoted(word)).collect();
    let when = job.at.strftime(["*:%M", "%H:%M", "Mon %H:%M"][job.every as usize]);
    [
        // The colon switches off the expansion of variables.
        format!(
            "[Unit]\nDescription=distill context audit\n\n[Service]\nType=oneshot\n{variables}ExecStart=\":{}\n",
            &command.join(" ")[1..]
        ),
        format!(
            "[Unit]\nDescription=distill context audit\n\n[Timer]\nOnCalendar={when}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n"
        ),
    ]
}

fn property_list(job: &Job) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let arguments: String = job.command.iter().map(|word| string(word)).collect();
    let variables: String =
        job.variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    let fields = [
        ("Minute", job.at.minute(), true),
        ("Hour", job.at.hour(), job.every != Every::Hourly),
        ("Weekday", 1, job.every == Every::Weekly),
    ];
    let when: String = fields
        .iter()
        .filter(|field| field.2)
        .map(|(key, value, _)| format!("<key>{key}</key><integer>{value}</integer>"))
        .collect();
    let log = string(&job.log);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key><string>{NAME}</string>\n\
         <key>ProgramArguments</key><array>{arguments}</array>\n<key>EnvironmentVariables</key><dict>{variables}</dict>\n\
         <key>StartCalendarInterval</key><dict>{when}</dict>\n<key>StandardOutPath</key>{log}\n<key>StandardErrorPath</key>{log}\n</dict></plist>\n"
    )
}

fn batch_file(job: &Job) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('%', "%%"));
    let variables: String =
        job.variables.iter().map(|(name, value)| format!("set {}\r\n", quoted(&format!("{name}={value}")))).collect();
    let command: Vec<String> = job.command.iter().map(|word| quoted(word)).collect();
    format!("@echo off\r\nchcp 65001 >nul\r\n{variables}{} >>{} 2>&1\r\n", command.join(" "), quoted(&job.log))
}
