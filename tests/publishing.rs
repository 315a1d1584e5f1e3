//! The real client against the real server, on loopback. The steps that need a browser are in `pages/`.

mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use support::Sandbox;

struct Server {
    process: Child,
    url: String,
}

impl Server {
    fn start(sandbox: &Sandbox, address: &str) -> Self {
        let mut process = sandbox
            .distill(&format!("serve --data ../data --listen {address}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let first = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url: first.strip_prefix("Listening on ").unwrap().into() }
    }

    fn address(&self) -> String {
        self.url.replace("http://", "")
    }

    /// The status and the rest of the answer to a raw request.
    fn ask(&self, request: &str) -> (u16, String) {
        let (mut connection, mut answer) = (TcpStream::connect(self.address()).unwrap(), Vec::new());
        connection
            .write_all(request.replacen("\r\n", "\r\nhost: localhost\r\nconnection: close\r\n", 1).as_bytes())
            .unwrap();
        _ = connection.read_to_end(&mut answer);
        let answer = String::from_utf8(answer).unwrap();
        (answer[9..12].parse().unwrap(), answer)
    }

    fn view(&self, id: &str) -> (u16, String) {
        self.ask(&format!("GET /t/{id} HTTP/1.1\r\n\r\n"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// A sandbox with one session, logged in to its own server.
fn logged_in() -> (Sandbox, Server, String) {
    let sandbox = Sandbox::new();
    sandbox.session("s1", &sandbox.project, "2026-03-02", &["Add the flag".into()]);
    let server = Server::start(&sandbox, "127.0.0.1:0");
    let key = sandbox.run("serve key --data ../data").trim().to_owned();
    sandbox.run(&format!("login --url {} --key {key}", server.url));
    (sandbox, server, key)
}

/// A stand-in server that answers each whole request with `answer`, and passes the request on.
fn stand_in(mut answer: impl FnMut(&str) -> String + Send + 'static) -> (String, Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().map(|connection| BufReader::new(connection.unwrap())) {
            let mut request = String::new();
            while connection.read_line(&mut request).unwrap() > 2 {}
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            connection.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
            let answer = answer(&request);
            _ = sender.send(request);
            connection.get_mut().write_all(answer.as_bytes()).unwrap();
        }
    });
    (url, requests)
}

fn failure(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn an_acknowledged_tale_survives_a_kill_until_it_is_revoked() {
    let (sandbox, server, key) = logged_in();
    let id = sandbox.json("seal --yes --json")["id"].as_str().unwrap().to_owned();
    let address = server.address();
    drop(server);
    for file in sandbox.path("~/data").read_dir().unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(&key));
    }
    let server = Server::start(&sandbox, &address);
    let (status, page) = server.view(&id);
    assert!(status == 200 && page.contains("Add the flag") && page.contains("noindex"));
    sandbox.run(&format!("seal revoke {id}"));
    assert_eq!(server.view(&id).0, 404);
}

#[test]
fn a_retry_after_a_lost_reply_makes_no_second_tale() {
    let (sandbox, server, key) = logged_in();
    let (address, mut is_first) = (server.address(), true);
    let (url, requests) = stand_in(move |request| {
        let (mut connection, mut answer) = (TcpStream::connect(&address).unwrap(), String::new());
        connection.write_all(request.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes()).unwrap();
        connection.read_to_string(&mut answer).unwrap();
        if std::mem::take(&mut is_first) { String::new() } else { answer }
    });
    let output = sandbox.distill("seal --yes").env("DISTILL_URL", url).env("DISTILL_API_KEY", key).output().unwrap();
    assert!(output.status.success());
    assert_eq!(requests.try_iter().count(), 2);
    assert_eq!(sandbox.json("seal list --json").as_array().unwrap().len(), 1);
}

#[test]
fn a_key_follows_no_redirect_and_goes_to_no_other_server() {
    let (sandbox, _server, key) = logged_in();
    let (elsewhere, requests) = stand_in(|_| "HTTP/1.1 401 No\r\ncontent-length: 0\r\n\r\n".into());
    let redirect = format!("HTTP/1.1 307 Moved\r\nlocation: {elsewhere}\r\ncontent-length: 0\r\n\r\n");
    let (url, _) = stand_in(move |_| redirect.clone());
    assert!(
        failure(sandbox.distill("seal --yes").env("DISTILL_URL", url).env("DISTILL_API_KEY", &key))
            .contains("redirect")
    );
    assert!(failure(sandbox.distill("seal --yes").env("DISTILL_URL", elsewhere)).contains("distill login"));
    assert!(requests.try_iter().all(|request| !request.contains(&key)));
}

#[test]
fn plain_http_is_for_loopback_only() {
    let client = stillroom_publish::Client::new;
    assert!(client("http://tales.example").is_err() && client("http://localhost.example").is_err());
    assert!(client("https://tales.example").is_ok() && client("http://[::1]:7878").is_ok());
}

#[test]
fn a_refused_key_is_not_stored_and_an_unredacted_tale_is_not_sent() {
    let (sandbox, server, _) = logged_in();
    assert!(failure(&mut sandbox.distill("login --key wrong")).contains("not stored"));
    assert!(!sandbox.distill("seal --yes --no-redact").output().unwrap().status.success());
    assert_eq!(sandbox.json("seal list --json"), serde_json::json!([]));
    sandbox.run("logout");
    assert!(failure(sandbox.distill("seal list").env("DISTILL_URL", &server.url)).contains("distill login"));
}

#[test]
fn the_server_takes_only_a_valid_tale_of_bounded_size_from_a_key() {
    let (sandbox, server, key) = logged_in();
    let post = |key: &str, length: usize, body: &str| {
        server
            .ask(&format!(
                "POST /api/v1/tales HTTP/1.1\r\nauthorization: Bearer {key}\r\ncontent-length: {length}\r\n\r\n{body}"
            ))
            .0
    };
    let (tale, raw) = (sandbox.run("seal --dry-run"), sandbox.run("seal --dry-run --no-redact"));
    assert_eq!(post(&key, 1 << 30, ""), 413);
    assert_eq!(post(&key, 8, "<script>"), 422);
    assert_eq!(post(&key, raw.len(), &raw), 422);
    assert_eq!(post("wrong", tale.len(), &tale), 401);
    assert_eq!(post(&key, tale.len(), &tale), 201);
}

#[test]
fn a_database_of_version_1_still_serves_its_tales() {
    let sandbox = Sandbox::new();
    let database = rusqlite::Connection::open(sandbox.write("~/data/distill.sqlite", "")).unwrap();
    database.execute_batch(include_str!("stored/v1/server.sql")).unwrap();
    let id: String = database.query_row("SELECT id FROM tales", [], |row| row.get(0)).unwrap();
    assert!(Server::start(&sandbox, "127.0.0.1:0").view(&id).1.contains("Added the flag."));
}
