//! A loopback server that answers as GitHub's and GitLab's REST APIs are documented to, and fails on request.
//!
//! It holds request 7 of `acme/infra`, which is project 42. `ann` wrote it, `rex` and `max` can push, `gus` can
//! only read, and nobody else is a member.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

pub const TOKEN: &str = "CANARY-token";
/// Name, permission on GitHub, and access level on GitLab. The index is the id.
const MEMBERS: [(&str, &str, u32); 6] = [
    ("ann", "admin", 50),
    ("rex", "write", 30),
    ("max", "admin", 40),
    ("gus", "read", 20),
    ("github-actions[bot]", "write", 30),
    ("project_42_bot_1f", "write", 30),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Github,
    Gitlab,
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

#[derive(Clone)]
pub enum Fault {
    /// Answers so, and does nothing.
    Refuse(Reply),
    /// Does the work, and then answers so.
    Mislead(Reply),
    /// Does the work, and closes the connection.
    LoseReply,
    /// Does nothing, and closes the connection.
    LoseRequest,
    /// Does nothing, and stays silent until the client leaves.
    Hang,
}

pub struct Note {
    pub id: u64,
    pub writer: String,
    pub body: String,
    pub is_edited: bool,
    pub is_system: bool,
}

pub struct State {
    kind: Kind,
    /// The host that links name.
    pub public_url: String,
    /// Whose token it is.
    pub own: &'static str,
    pub notes: Vec<Note>,
    /// Each request, as `METHOD PATH`.
    pub log: Vec<String>,
    /// The first whose text is in a request's `METHOD PATH` strikes, once.
    faults: VecDeque<(&'static str, Fault)>,
}

pub struct Forge {
    pub url: String,
    state: Arc<Mutex<State>>,
    event: NamedTempFile,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

fn user(name: &str) -> Value {
    let id = MEMBERS.iter().position(|member| member.0 == name).unwrap_or(99);
    json!({"id": id, "login": name, "username": name, "type": if name.ends_with("[bot]") { "Bot" } else { "User" }})
}

impl State {
    fn show(&self, note: &Note) -> Value {
        let (created, updated) = match self.kind {
            _ if note.is_edited => ("2026-01-01T10:00:00Z", "2026-01-01T10:00:09Z"),
            Kind::Github => ("2026-01-01T10:00:00Z", "2026-01-01T10:00:00Z"),
            Kind::Gitlab => ("2026-01-01T10:00:00.120Z", "2026-01-01T10:00:00.160Z"),
        };
        let mut shown = json!({"id": note.id, "body": note.body, "created_at": created, "updated_at": updated});
        match self.kind {
            Kind::Github => shown["user"] = user(&note.writer),
            Kind::Gitlab => (shown["author"], shown["system"]) = (user(&note.writer), json!(note.is_system)),
        }
        shown
    }

    fn page(&self, query: &str) -> Reply {
        let number = |name| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
        let (page, size) = (number("page=").unwrap_or(1), number("per_page=").unwrap_or(20).min(100));
        let mut all: Vec<_> = self.notes.iter().map(|note| self.show(note)).collect();
        let path = match self.kind {
            Kind::Github => "/api/repositories/42/issues/7/comments",
            Kind::Gitlab => {
                all.reverse();
                "/api/projects/42/merge_requests/7/notes"
            }
        };
        let link = |page: usize, rel| format!("<{}{path}?per_page={size}&page={page}>; rel=\"{rel}\"", self.public_url);
        let links = format!("{}, {}", link(1, "first"), link(page + 1, "next"));
        let reply = Reply::new(200, all.iter().skip((page - 1) * size).take(size).cloned().collect());
        if all.len() > page * size { reply.with("Link", links) } else { reply }
    }

    pub fn add(&mut self, writer: &str, body: &str) -> &mut Note {
        let id = 1000 + self.notes.last().map_or(0, |last| last.id);
        self.notes.push(Note { id, writer: writer.into(), body: body.into(), is_edited: false, is_system: false });
        self.notes.last_mut().unwrap()
    }

    fn write(&mut self, id: Option<&str>, request: &str) -> Reply {
        let request: Value = serde_json::from_str(request).unwrap();
        let body = request["body"].as_str().unwrap();
        let (body, limit) = if self.kind == Kind::Github { (body, 65_536) } else { (body.trim_end(), 1_000_000) };
        if body.chars().count() > limit {
            return Reply::error(422, "Body is too long");
        }
        let Some(id) = id else { return Reply::new(201, json!({"id": self.add(self.own, body).id})) };
        let Some(note) = self.notes.iter_mut().find(|note| note.id.to_string() == id) else {
            return Reply::error(404, "Not Found");
        };
        (note.body, note.is_edited) = (body.into(), true);
        Reply::new(200, json!({"id": note.id}))
    }

    fn answer(&mut self, method: &str, target: &str, headers: &BTreeMap<String, String>, body: &str) -> Reply {
        let (name, value, roots) = match self.kind {
            Kind::Github => ("authorization", format!("Bearer {TOKEN}"), ["/repos/acme/infra", "/repositories/42"]),
            Kind::Gitlab => ("private-token", TOKEN.to_owned(), ["/projects/42", "/projects/acme%2Finfra"]),
        };
        if headers.get(name) != Some(&value) || !headers.contains_key("user-agent") {
            return Reply::error(401, "Bad credentials");
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = path.strip_prefix("/api").unwrap_or_default();
        let below = roots.iter().find_map(|root| path.strip_prefix(root)).unwrap_or_default();
        let missing = Reply::error(404, "Not Found");
        match (self.kind, method, &below.split('/').skip(1).collect::<Vec<_>>()[..]) {
            _ if path == "/user" && self.own.ends_with("[bot]") => {
                Reply::error(403, "Resource not accessible by integration")
            }
            _ if path == "/user" => Reply::new(200, user(self.own)),
            (Kind::Github, "GET", ["issues", "7", "comments"]) => self.page(query),
            (Kind::Github, "POST", ["issues", "7", "comments"]) => self.write(None, body),
            (Kind::Github, "PATCH", ["issues", "comments", id]) => self.write(Some(id), body),
            (Kind::Github, "GET", ["pulls", "7"]) => Reply::new(200, json!({"user": user("ann")})),
            (Kind::Github, "GET", ["collaborators", name, "permission"]) => {
                let member = MEMBERS.iter().find(|member| member.0 == *name);
                Reply::new(200, json!({"permission": member.map_or("none", |member| member.1)}))
            }
            (Kind::Gitlab, "GET", ["merge_requests", "7", "notes"]) => self.page(query),
            (Kind::Gitlab, "POST", ["merge_requests", "7", "notes"]) => self.write(None, body),
            (Kind::Gitlab, "PUT", ["merge_requests", "7", "notes", id]) => self.write(Some(id), body),
            (Kind::Gitlab, "GET", ["merge_requests", "7"]) => Reply::new(200, json!({"author": user("ann")})),
            (Kind::Gitlab, "GET", ["members", "all", id]) => MEMBERS
                .get(id.parse::<usize>().unwrap())
                .map_or(missing, |member| Reply::new(200, json!({"access_level": member.2, "state": "active"}))),
            _ => missing,
        }
    }
}

/// Serves one request. As a proxy, it serves the tunnel itself.
fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, target) = head.first()?.rsplit_once(' ')?.0.split_once(' ')?;
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;

    let (mut locked, line) = (state.lock().unwrap(), format!("{method} {target}"));
    let fault = locked.faults.iter().position(|(text, _)| line.contains(text)).and_then(|at| locked.faults.remove(at));
    locked.log.push(line);
    if method == "CONNECT" {
        drop(locked);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        return serve(stream, state);
    }
    let mut work = || locked.answer(method, target, &headers, str::from_utf8(&body).unwrap());
    let reply = match fault.map(|(_, fault)| fault) {
        None => work(),
        Some(Fault::Refuse(reply)) => reply,
        Some(Fault::Mislead(reply)) => (work(), reply).1,
        Some(Fault::LoseReply) => return (work(), None).1,
        Some(Fault::LoseRequest) => return None,
        Some(Fault::Hang) => {
            drop(locked);
            return reader.read_to_end(&mut Vec::new()).ok().map(drop);
        }
    };
    let Reply { status, headers, body } = reply;
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len())
        .ok()
}

impl Forge {
    pub fn start(kind: Kind) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let own = if kind == Kind::Github { MEMBERS[4].0 } else { MEMBERS[5].0 };
        let state = State { kind, public_url: url.clone(), own, notes: vec![], log: vec![], faults: VecDeque::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = serve(&stream, &shared)));
        let forge = Self { url, state, event: NamedTempFile::new().unwrap() };
        forge.set_event(r#"{"pull_request": {"number": 7}}"#);
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn set_event(&self, text: &str) {
        std::fs::write(&self.event, text).unwrap();
    }

    pub fn fail(&self, request: &'static str, times: usize, fault: Fault) {
        self.state().faults.extend(vec![(request, fault); times]);
    }

    /// What a job of this platform has in its environment.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let (url, event) = (format!("{}/api", self.url), self.event.path().to_str().unwrap());
        let pairs = match self.state().kind {
            Kind::Github => [
                ("GITHUB_ACTIONS", "true"),
                ("GITHUB_API_URL", &url),
                ("GITHUB_REPOSITORY", "acme/infra"),
                ("GITHUB_EVENT_PATH", event),
                ("GITHUB_TOKEN", TOKEN),
            ],
            Kind::Gitlab => [
                ("GITLAB_CI", "true"),
                ("CI_API_V4_URL", &url),
                ("CI_MERGE_REQUEST_PROJECT_ID", "42"),
                ("CI_MERGE_REQUEST_IID", "7"),
                ("GITLAB_TOKEN", TOKEN),
            ],
        };
        pairs.map(|(name, value)| (name, value.to_owned())).into()
    }

    /// `planlint comment` in a job of this server, with none of the caller's variables.
    pub fn command(&self, dir: &Path) -> Command {
        let mut command = super::command(dir);
        command.arg("comment").envs(self.variables());
        command
    }

    /// The bodies of the comments that the token wrote.
    pub fn reports(&self) -> Vec<String> {
        let state = self.state();
        state.notes.iter().filter(|note| note.writer == state.own).map(|note| note.body.clone()).collect()
    }

    pub fn count(&self, request: &str) -> usize {
        self.state().log.iter().filter(|line| line.contains(request)).count()
    }

    pub fn writes(&self) -> usize {
        ["POST ", "PATCH ", "PUT ", "DELETE "].iter().map(|method| self.count(method)).sum()
    }
}
