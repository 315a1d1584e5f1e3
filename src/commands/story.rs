//! `distill story`: each prompt with the changes it caused.

use crate::output::{self, note, warn};
use crate::scope;
use crate::session_choice::{Chosen, Request, SessionChoice};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use stillroom::extract::outline::Outline;
use stillroom::model::text::{plural, slug};
use stillroom::model::{Id, Origin};
use stillroom::read::{Environment, Project};
use stillroom::redact::{Redactor, home_hider};
use stillroom::settings::Settings;
use stillroom::story::library::{DEFAULT_FOLDER, INDEX, Library};
use stillroom::story::{self, RECORDER, Story};
use stillroom::{History, Selection, one_session};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    step: Option<Step>,
    /// Build the library for every session of the project, redoing only what changed
    #[arg(long, conflicts_with_all = ["session", "out", "no_library", "json"])]
    all: bool,
    /// Print the story file instead of writing a page, as `story extract` does
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    telling: Telling,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Print the story file, to which summaries can be added
    Extract {
        /// Write it to this file
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Accepted for symmetry; the output is always JSON
        #[arg(long, hide = true)]
        json: bool,
        #[command(flatten)]
        telling: Telling,
    },
    /// Check a story file
    Validate {
        /// The story file; `-` is stdin
        file: PathBuf,
        /// Also want a summary for each turn and for the session
        #[arg(long)]
        strict: bool,
    },
    /// Make the page from a story file
    Render {
        /// The story file; `-` is stdin
        file: PathBuf,
        #[command(flatten)]
        destination: Destination,
    },
    /// Print a session, or a story file, as a pull request's text, a hand-off or a patch
    Export {
        /// What to write
        #[arg(long)]
        template: Template,
        /// Include files outside the project
        #[arg(long)]
        all_files: bool,
        /// Write it to this file
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        telling: Telling,
    },
    /// Remove stories from the library
    Delete {
        /// Sessions' ids, or the starts of them
        #[arg(required_unless_present = "all", value_name = "ID")]
        ids: Vec<String>,
        /// Remove every story
        #[arg(long, conflicts_with = "ids")]
        all: bool,
        /// The library's folder [default: .session-stories in the project]
        #[arg(long, value_name = "DIR")]
        library: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Template {
    Pr,
    Handoff,
    Patch,
}

#[derive(clap::Args)]
struct Destination {
    /// Write one page to this file, outside any library; `-` is stdout
    #[arg(long, short, value_name = "FILE", conflicts_with = "library")]
    out: Option<PathBuf>,
    /// The library's folder [default: .session-stories in the project]
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
    /// Write one page to the working folder
    #[arg(long, conflicts_with = "library")]
    no_library: bool,
    /// Open the page in the browser
    #[arg(long)]
    open: bool,
}

#[derive(clap::Args, Clone)]
struct Telling {
    /// Do not ask git for changes made through the shell
    #[arg(long)]
    no_git: bool,
    /// Do not join sessions that /clear split
    #[arg(long)]
    no_chain: bool,
    #[command(flatten)]
    choice: SessionChoice,
}

pub fn run(arguments: Arguments) -> Result<()> {
    match arguments.step {
        None if arguments.all => build_library(&arguments.telling, &arguments.destination),
        None if arguments.json => output::json(arguments.destination.out.as_deref(), &arguments.telling.tell(false)?.1),
        None => arguments.destination.put(arguments.telling.tell(false)?.1),
        Some(Step::Extract { out, telling, .. }) => output::json(out.as_deref(), &telling.tell(false)?.1),
        Some(Step::Validate { file, strict }) => {
            let missing = read_story(&file)?.missing_summaries();
            ensure!(
                !strict || missing.is_empty(),
                output::Exit::CheckFailed(format!("{} lacks {}", file.display(), missing.join(", ")))
            );
            output::write(None, &format!("{} is a valid story.\n", file.display()))
        }
        Some(Step::Render { file, destination }) => destination.put(read_story(&file)?),
        Some(Step::Export { template, all_files, out, telling }) => {
            output::write(out.as_deref(), &export(template, all_files, telling)?)
        }
        Some(Step::Delete { ids, library, .. }) => {
            let folder = library_folder(library.as_deref())?;
            ensure!(folder.join("library.json").exists(), "there is no library at {}", folder.display());
            let mut library = Library::open(&folder)?;
            let deleted = library.delete(&ids)?;
            library.save().map(|()| note(format_args!("Deleted {}.", plural(deleted, "page"))))
        }
    }
}

impl Telling {
    fn tell(&self, sharing: bool) -> Result<(History, Story)> {
        let Chosen { history, transcript, .. } =
            self.choice.read(&Request { recorder: RECORDER, subagents: true, sharing, from_agent: false })?;
        let chain = if self.no_chain { Vec::new() } else { history.chain(&transcript)? };
        let own = chain.iter().position(|part| part.session.id == transcript.session.id).unwrap_or(0);
        let others = chain.iter().filter(|part| part.session.id != transcript.session.id);
        let mut parts = others.map(|part| history.transcript(part, &RECORDER, true)).collect::<Result<Vec<_>>>()?;
        parts.insert(own, transcript);
        let story = story::of(&history, &parts, !self.no_git);
        Ok((history, story))
    }
}

impl Destination {
    fn put(&self, story: Story) -> Result<()> {
        let single =
            self.out.clone().or_else(|| self.no_library.then(|| format!("story-{}.html", slug(&story.id, 40)).into()));
        if let Some(path) = single {
            return output::page(&path, &story::page(story, false)?, self.open);
        }
        let mut library = Library::open(&library_folder(self.library.as_deref())?)?;
        let entry = library.write(story, Id::default())?;
        let path = library.folder.join(&entry.file);
        library.add(entry).and_then(|()| library.save())?;
        output::announce(&path, self.open)
    }
}

fn library_folder(chosen: Option<&Path>) -> Result<PathBuf> {
    let default =
        Project::containing(&std::env::current_dir()?, &Environment::of_process().home).checkout.join(DEFAULT_FOLDER);
    ensure!(
        chosen.is_some() || !default.is_symlink(),
        "{} is a link; name it with --library to write through it",
        default.display()
    );
    Ok(chosen.map_or(default, PathBuf::from))
}

/// Summaries that were added since the extraction are redacted too.
fn read_story(path: &Path) -> Result<Story> {
    let mut story = Story::parse(&crate::stdin::text_of(path)?)
        .with_context(|| format!("{} is not a valid story", path.display()))?;
    let redactor = if story.redacted {
        Redactor::with_patterns(&Settings::here(&Environment::of_process())?.redact)?
    } else {
        Redactor::off()
    };
    for summary in story.turns.iter_mut().map(|turn| &mut turn.summary).chain([&mut story.summary]).flatten() {
        *summary = redactor.text(summary).into_owned();
    }
    Ok(story)
}

fn export(template: Template, all_files: bool, mut telling: Telling) -> Result<String> {
    let is_redacting = !telling.choice.no_redact;
    let is_story_file = |path: &&Path| {
        path.extension().is_some_and(|end| end == "json")
            && crate::stdin::text_of(path).is_ok_and(|text| text.contains("\"auto_summary\""))
    };
    // A patch must be exact, so it is made from the true text and withheld if that holds a secret.
    telling.choice.no_redact |= template == Template::Patch;
    let (settings, story) = match telling.choice.session.as_deref().map(Path::new).filter(is_story_file) {
        Some(path) => (Settings::here(&Environment::of_process())?, read_story(path)?),
        None => telling.tell(true).map(|(history, story)| (history.settings, story))?,
    };
    let redactor = if is_redacting { Redactor::with_patterns(&settings.redact)? } else { Redactor::off() };
    if template == Template::Patch {
        let (patch, left_out) = story::patch(story.files.iter().filter(|file| all_files || file.in_project));
        let is_altered = redactor.text(&patch) != patch || story.redacted && patch.contains(stillroom::redact::MARK);
        ensure!(
            !is_altered,
            "redaction would alter this patch, so it would not apply; --no-redact exports it from the transcript with its secrets"
        );
        left_out.iter().for_each(|reason| warn(format_args!("the patch leaves out {reason}")));
        return Ok(patch);
    }
    let text = settings
        .templates()?
        .render(if template == Template::Pr { "pr" } else { "handoff" }, &story::export::values(&story, all_files))?;
    let text = redactor.for_sharing().text(&text).into_owned();
    Ok(if is_redacting { home_hider(Environment::of_process().home.to_str())(&text) } else { text })
}

fn build_library(telling: &Telling, destination: &Destination) -> Result<()> {
    let Telling { no_git, no_chain, choice } = telling;
    let history = scope::open(Selection { no_redact: choice.no_redact, ..choice.reading.selection()? })?;
    let mut sessions = history.outlines()?;
    choice.reading.report(&history);
    sessions.retain(|each| each.session.origin != Origin::Subagent && !each.session.path.ends_with("history.jsonl"));
    if sessions.is_empty() {
        return scope::explain_nothing(&history);
    }
    let chains: Vec<Vec<Outline>> =
        if *no_chain { sessions.into_iter().map(|each| vec![each]).collect() } else { one_session::chains(sessions) };
    let mut library = Library::open(&library_folder(destination.library.as_deref())?)?;
    let options =
        history.settings.fingerprint().and([*no_git, choice.no_redact].map(u8::from)).and(env!("CARGO_PKG_VERSION"));
    let redo = |chain: &Vec<Outline>| {
        let stamp = chain.iter().flat_map(|part| &part.files).fold(options, |stamp, path| {
            stamp.and(format!("{:?}", std::fs::metadata(path).and_then(|found| Ok((found.len(), found.modified()?)))))
        });
        let known = library
            .entries()
            .iter()
            .find(|entry| entry.id == chain[0].session.id && library.folder.join(&entry.file).exists());
        if known.is_some_and(|entry| entry.stamp == stamp || entry.curated) {
            return Ok(None);
        }
        let parts = chain.iter().map(|part| history.transcript(part, &RECORDER, true)).collect::<Result<Vec<_>>>()?;
        Some(story::of(&history, &parts, !no_git))
            .filter(|story| !story.turns.is_empty())
            .map(|story| library.write(story, stamp))
            .transpose()
    };
    let mut results: Vec<Result<_>> = Vec::new();
    stillroom::flow::map_in_order(&chains, 64, redo, |result| {
        results.push(result);
        Ok(())
    })?;
    let (mut written, mut failure) = (0, Ok(()));
    for result in results {
        match result {
            Ok(entry) => entry.into_iter().try_for_each(|entry| library.add(entry).map(|()| written += 1))?,
            Err(error) => failure = failure.and(Err(error)),
        }
    }
    library.save()?;
    note(format_args!("{} written; the library holds {}.", plural(written, "page"), library.entries().len()));
    failure.and_then(|()| output::announce(&library.folder.join(INDEX), destination.open))
}
