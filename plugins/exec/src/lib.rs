//! A stage that is an external program: one JSON object a line in, and those to keep out.

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded, select};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use stillroom_flow::{Emitter, Stage, background};

const LINES_IN_FLIGHT: usize = 256;
const LONGEST_LINE: u64 = 256 << 20;
const STDERR_SHOWN: usize = 2000;

pub struct Program<T> {
    command: String,
    /// How long it may go without taking or printing a line.
    patience: Duration,
    running: Option<Running>,
    /// What was sent, by its text, for programs that print only the `text` of what they keep.
    sent: HashMap<String, std::collections::VecDeque<T>>,
}

struct Running {
    child: Child,
    input: Option<Sender<Vec<u8>>>,
    output: Receiver<Vec<u8>>,
    stderr: Receiver<Vec<u8>>,
}

impl<T: DeserializeOwned + Send + Serialize> Program<T> {
    /// `command` is run by the system's shell.
    pub fn new(command: &str, patience: Duration) -> Self {
        Self { command: command.into(), patience, running: None, sent: HashMap::new() }
    }

    /// Sends `line`, or else the end of input, passing on whatever the program prints meanwhile.
    fn exchange(&mut self, line: Option<Vec<u8>>, out: &mut Emitter<T>) -> Result<()> {
        let mut running = self.running.take().map_or_else(|| Running::start(&self.command), Ok)?;
        match self.pump(&mut running, line, out) {
            Ok(()) => self.running = Some(running),
            Err(problem) => return Err(anyhow!("the stage `{}` {problem:#}{}", self.command, running.stop())),
        }
        Ok(())
    }

    fn pump(&mut self, running: &mut Running, line: Option<Vec<u8>>, out: &mut Emitter<T>) -> Result<()> {
        let hung = anyhow!("hung: it took and printed nothing for {} s", self.patience.as_secs());
        if let (Some(mut line), Some(input)) = (line, &running.input) {
            loop {
                select! {
                    // A program such as `head` may stop reading; its exit status says whether that is a failure.
                    send(input, std::mem::take(&mut line)) -> _ => return Ok(()),
                    recv(running.output) -> printed => match printed {
                        Ok(printed) => self.accept(&printed, out)?,
                        Err(_) => running.output = crossbeam_channel::never(),
                    },
                    default(self.patience) => return Err(hung),
                }
            }
        }
        running.input = None;
        while running.output.capacity() != Some(0) {
            match running.output.recv_timeout(self.patience) {
                Ok(printed) => self.accept(&printed, out)?,
                Err(error) if error.is_timeout() => return Err(hung),
                Err(_) => break,
            }
        }
        let deadline = Instant::now() + self.patience;
        while Instant::now() < deadline {
            match running.child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(anyhow!("failed ({status})")),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        Err(hung)
    }

    fn accept(&mut self, line: &[u8], out: &mut Emitter<T>) -> Result<()> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let nonsense = || {
            format!(
                "printed `{}`, which is not one of the objects it was given",
                String::from_utf8_lossy(&line[..line.len().min(120)]).trim()
            )
        };
        let printed: Map<String, Value> = serde_json::from_slice(line).with_context(nonsense)?;
        let text = printed.get("text").and_then(Value::as_str).with_context(nonsense)?;
        let mut fields = match self.sent.get_mut(text).and_then(|items| items.pop_front()).map(serde_json::to_value) {
            Some(Ok(Value::Object(original))) => original,
            _ => Map::new(),
        };
        fields.extend(printed);
        out.emit(serde_json::from_value(Value::Object(fields)).with_context(nonsense)?)
    }
}

impl<T: DeserializeOwned + Send + Serialize> Stage<T> for Program<T> {
    type Out = T;

    fn push(&mut self, item: T, out: &mut Emitter<T>) -> Result<()> {
        let value = serde_json::to_value(&item)?;
        self.sent.entry(value["text"].as_str().unwrap_or_default().into()).or_default().push_back(item);
        self.exchange(Some(format!("{value}\n").into_bytes()), out)
    }

    fn finish(&mut self, out: &mut Emitter<T>) -> Result<()> {
        self.exchange(None, out)
    }

    fn name(&self) -> &str {
        &self.command
    }
}

impl Running {
    fn start(command: &str) -> Result<Self> {
        let mut shell = Command::new(if cfg!(windows) { "cmd" } else { "/bin/sh" });
        shell
            .args([if cfg!(windows) { "/C" } else { "-c" }, command])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut shell, 0);
        let mut child = shell.spawn().with_context(|| format!("cannot start the stage `{command}`"))?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let ((input, to_write), (printed, output)) = (bounded::<Vec<u8>>(LINES_IN_FLIGHT), bounded(LINES_IN_FLIGHT));
        background(move || {
            let mut stdin = BufWriter::new(stdin);
            to_write.iter().try_for_each(|line| {
                stdin.write_all(&line).and_then(|()| if to_write.is_empty() { stdin.flush() } else { Ok(()) })
            })
        });
        background(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            while stdout.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
                && printed.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        let stderr = background(move || {
            let (mut tail, mut chunk) = (Vec::new(), [0; 4096]);
            while let Ok(length @ 1..) = stderr.read(&mut chunk) {
                tail.extend(&chunk[..length]);
                tail.drain(..tail.len().saturating_sub(STDERR_SHOWN));
            }
            tail
        });
        Ok(Self { child, input: Some(input), output, stderr })
    }

    /// Ends the program and all that it started, and gives the last of its stderr.
    fn stop(&mut self) -> String {
        if cfg!(unix) && self.child.try_wait().is_ok_and(|status| status.is_none()) {
            _ = Command::new("/bin/sh").args(["-c", &format!("kill -9 -{}", self.child.id())]).output();
        }
        _ = self.child.kill().and_then(|()| self.child.wait());
        let stderr = self.stderr.recv_timeout(Duration::from_millis(500)).unwrap_or_default();
        if stderr.trim_ascii().is_empty() {
            String::new()
        } else {
            format!("\n{}", String::from_utf8_lossy(&stderr).trim_end())
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}
