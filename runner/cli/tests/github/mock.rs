//! The part of GitHub's REST API that the action uses. `openapi.rs` checks it against GitHub's own
//! description. Branches are read from a real bare repository.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
};

use patchlock_testkit::Run;
use serde_json::{Value, json};

pub const BEFORE: &str = "2027-01-01T09:00:00Z";
pub const ASKED: &str = "2027-01-01T10:00:00Z";
pub const AFTER: &str = "2027-01-01T11:00:00Z";
pub const ACTIONS: &str = "github-actions[bot]";
const PAGE: usize = 2;

#[derive(Clone, Debug)]
pub struct Exchange {
    pub method: String,
    pub target: String,
    pub token: Option<String>,
    pub request: Value,
    pub reply: Reply,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: String,
    pub body: Value,
}

pub fn reply(status: u16, body: Value) -> Reply {
    Reply { status, headers: String::new(), body }
}

pub fn refusal(status: u16, message: &str) -> Reply {
    reply(status, json!({"message": message}))
}

pub fn user(login: &str) -> Value {
    let bot = login.ends_with("[bot]") || login == "Copilot";
    json!({"login": login, "type": if bot { "Bot" } else { "User" }})
}

/// Replaces the reply to the next request whose method and path end in this way.
pub struct Fault {
    pub request: (&'static str, &'static str),
    pub reply: Reply,
    /// Whether the request takes effect all the same.
    pub carried_out: bool,
}

#[derive(Default)]
pub struct State {
    pub url: String,
    pub git: PathBuf,
    pub private: bool,
    /// Issues and pull requests share their numbers, which start at 1.
    pub issues: Vec<Value>,
    pub pulls: Vec<Value>,
    /// Each with its thread's number. Ids start at 1.
    pub comments: Vec<(u64, Value)>,
    pub reviews: Vec<Value>,
    /// People's reviews: when each was submitted, and its one comment. Ids start at 1.
    pub line_comments: Vec<(&'static str, Value)>,
    pub files: Vec<Value>,
    pub activity: Vec<Value>,
    /// Of every issue: its events, and when its text was last edited.
    pub events: Vec<Value>,
    pub edited: Value,
    pub log_url: String,
    pub faults: Vec<Fault>,
    pub exchanges: Vec<Exchange>,
}

#[derive(Clone)]
pub struct Mock(Arc<Mutex<State>>);

impl Mock {
    pub fn start(git: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self(Arc::new(Mutex::new(State { url, git, ..State::default() })));
        let server = mock.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|c| server.serve(c)));
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn fail(&self, method: &'static str, path_end: &'static str, reply: Reply) {
        self.state().faults.push(Fault { request: (method, path_end), reply, carried_out: false });
    }

    fn serve(&self, mut connection: TcpStream) {
        let mut reader = BufReader::new(&connection);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ").map_or(0, |n| n.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        let [method, target, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let request: Value = serde_json::from_slice(&body).unwrap_or_default();

        let mut state = self.state();
        let path = target.split('?').next().unwrap();
        let due = |fault: &Fault| fault.request.0 == method && path.ends_with(fault.request.1);
        let reply = match state.faults.iter().position(due).map(|at| state.faults.remove(at)) {
            Some(Fault { reply, carried_out, .. }) => {
                carried_out.then(|| state.answer(method, target, &request));
                reply
            }
            None => state.answer(method, target, &request),
        };
        let body = reply.body.as_str().map_or_else(|| reply.body.to_string(), str::to_owned);
        let (status, length) = (reply.status, body.len());
        let response = format!("HTTP/1.1 {status} X\r\n{}content-length: {length}", reply.headers);
        let token = header("authorization: Bearer ").map(str::to_owned);
        let (method, target) = (method.into(), target.into());
        state.exchanges.push(Exchange { method, target, token, request, reply });
        write!(connection, "{response}\r\nconnection: close\r\n\r\n{body}").ok();
    }
}

impl State {
    pub fn add_issue(&mut self, by: &str, title: &Value, body: &Value) -> Value {
        let number = self.issues.len() + 1;
        let issue = json!({
            "number": number, "title": title, "body": body, "user": user(by), "updated_at": ASKED,
            "node_id": format!("I_{number}"),
        });
        self.issues.push(issue.clone());
        issue
    }

    /// `wanted` is what the API takes. `head_repo` holds the head branch.
    pub fn add_pull(&mut self, wanted: &Value, head_repo: &str) -> Value {
        let number = self.add_issue(ACTIONS, &wanted["title"], &wanted["body"])["number"].take();
        self.issues.last_mut().unwrap()["pull_request"] = json!({});
        let end = |branch: &Value, repo| json!({"ref": branch, "repo": {"full_name": repo}});
        self.pulls.push(json!({
            "number": number, "html_url": format!("https://example.com/pull/{number}"),
            "node_id": format!("PR_{number}"),
            "state": "open", "merged_at": null, "draft": wanted["draft"] == true,
            "title": wanted["title"], "body": wanted["body"],
            "head": end(&wanted["head"], head_repo), "base": end(&wanted["base"], "owner/app"),
        }));
        self.resolved(self.pulls.last().unwrap())
    }

    pub fn add_comment(&mut self, thread: u64, by: &str, body: &str, at: &str) -> Value {
        let id = self.comments.len() + 1;
        let comment =
            json!({"id": id, "body": body, "user": user(by), "created_at": at, "updated_at": at});
        self.comments.push((thread, comment.clone()));
        comment
    }

    fn head_ref(pull: &Value) -> String {
        match pull["head"]["repo"]["full_name"].as_str() {
            Some("owner/app") => format!("refs/heads/{}", pull["head"]["ref"].as_str().unwrap()),
            _ => format!("refs/pull/{}/head", pull["number"]),
        }
    }

    fn commits(&self, range: &str) -> Vec<String> {
        let listed = Command::new("git").current_dir(&self.git).args(["rev-list", range]).run();
        listed.exits(0).stdout.lines().map(str::to_owned).collect()
    }

    fn resolved(&self, pull: &Value) -> Value {
        let (mut pull, head) = (pull.clone(), Self::head_ref(pull));
        let base = format!("refs/heads/{}", pull["base"]["ref"].as_str().unwrap());
        pull["head"]["sha"] = self.commits(&head).remove(0).into();
        pull["base"]["sha"] = self.commits(&base).remove(0).into();
        pull
    }

    fn answer(&mut self, method: &str, target: &str, body: &Value) -> Reply {
        let Ok(url) = reqwest::Url::parse(&format!("{}{target}", self.url)) else {
            return refusal(502, "this is no proxy");
        };
        let query =
            |key| url.query_pairs().find(|(name, _)| name == key).map(|(_, v)| v.into_owned());
        // Small pages, so that every listing is paged.
        let paged = |items: Vec<Value>| {
            let page: usize = query("page").map_or(1, |page| page.parse().unwrap());
            let mut reply = reply(200, items.chunks(PAGE).nth(page - 1).unwrap_or(&[]).into());
            if page * PAGE < items.len() {
                let first = url.as_str().split("&page=").next().unwrap();
                let next = format!("<{first}&page={}>; rel=\"next\"", page + 1);
                reply.headers = format!("link: <{first}>; rel=\"first\", {next}\r\n");
            }
            reply
        };
        let segments: Vec<&str> = url.path().trim_start_matches("/api/v3").split('/').collect();
        let route = match segments[1..] {
            ["graphql"] | ["api", "graphql"] => {
                let named = |pull: &&mut Value| pull["node_id"] == body["variables"]["id"];
                if let Some(pull) = self.pulls.iter_mut().find(named) {
                    pull["draft"] = body["query"].to_string().contains("ToDraft(").into();
                }
                return reply(200, json!({"data": {"node": {"edited": self.edited}}}));
            }
            ["user"] => return refusal(403, "Resource not accessible by integration"),
            ["repos", _, _, ref route @ ..] => route,
            _ => return refusal(404, "Not Found"),
        };
        let number = route.iter().find_map(|segment| segment.parse().ok()).unwrap_or(0_usize);
        let pull = self.pulls.iter().position(|pull| pull["number"] == number);
        let text = body["body"].as_str().unwrap_or_default();
        if text.chars().count() > 65_536 {
            return refusal(422, "Body is too long (maximum is 65536 characters)");
        }

        let found = match (method, route) {
            ("GET", []) => json!({
                "full_name": "owner/app", "default_branch": "main", "private": self.private,
            }),
            ("GET", ["collaborators", "Copilot", _]) => {
                return refusal(404, "Copilot is not a user");
            }
            ("GET", ["collaborators", login, "permission"]) => {
                json!({"permission": if login.starts_with("maintainer") { "write" } else { "read" }})
            }
            ("GET", ["activity"]) => {
                let wanted = |entry: &&Value| {
                    query("ref").is_some_and(|name| entry["ref"] == name)
                        && query("activity_type").is_none_or(|kind| entry["activity_type"] == kind)
                };
                self.activity.iter().rev().filter(wanted).take(1).cloned().collect()
            }
            ("GET", ["issues"]) => return paged(self.issues.clone()),
            ("POST", ["issues"]) => {
                return reply(201, self.add_issue(ACTIONS, &body["title"], &body["body"]));
            }
            ("GET", ["issues", _]) => self.issues[number - 1].clone(),
            ("GET", ["issues", "comments", _]) => self.comments[number - 1].1.clone(),
            ("PATCH", ["issues", "comments", _]) => {
                self.comments[number - 1].1["body"] = text.into();
                self.comments[number - 1].1.clone()
            }
            ("GET", ["issues", _, "events"]) => return paged(self.events.clone()),
            ("GET", ["issues", _, "comments"]) => {
                let here = self.comments.iter().filter(|(thread, _)| *thread == number as u64);
                return paged(here.map(|(_, comment)| comment.clone()).collect());
            }
            ("POST", ["issues", _, "comments"]) => {
                return reply(201, self.add_comment(number as u64, ACTIONS, text, AFTER));
            }
            ("GET", ["pulls"]) => {
                let wanted = |pull: &&Value| {
                    query("head")
                        == Some(format!("owner:{}", pull["head"]["ref"].as_str().unwrap()))
                        && query("state").is_some_and(|it| it == "all" || pull["state"] == it)
                };
                return paged(self.pulls.iter().filter(wanted).map(|p| self.resolved(p)).collect());
            }
            ("POST", ["pulls"]) => return reply(201, self.add_pull(body, "owner/app")),
            ("GET", ["pulls", _]) => self.resolved(&self.pulls[pull.unwrap()]),
            ("PATCH", ["pulls", _]) => {
                self.pulls[pull.unwrap()]["title"] = body["title"].clone();
                self.pulls[pull.unwrap()]["body"] = text.into();
                self.resolved(&self.pulls[pull.unwrap()])
            }
            ("GET", ["pulls", _, "files"]) => return paged(self.files.clone()),
            ("GET", ["pulls", _, "commits"]) => {
                let range = format!("main..{}", Self::head_ref(&self.pulls[pull.unwrap()]));
                return paged(self.commits(&range).iter().map(|sha| json!({"sha": sha})).collect());
            }
            ("GET", ["pulls", _, "reviews"]) => {
                let posted = |review: &Value| json!({"id": 0, "body": review["body"], "user": user(ACTIONS)});
                let of_people = (1..).zip(&self.line_comments).map(|(id, (at, _))| {
                    json!({"id": id, "body": "", "user": user("visitor"), "submitted_at": at})
                });
                return paged(self.reviews.iter().map(posted).chain(of_people).collect());
            }
            ("GET", ["pulls", _, "reviews", id, "comments"]) => {
                json!([self.line_comments[id.parse::<usize>().unwrap() - 1].1])
            }
            ("POST", ["pulls", _, "reviews"]) => {
                self.reviews.push(body.clone());
                json!({"body": text, "user": user(ACTIONS)})
            }
            ("GET", ["actions", "runs", _, "jobs"]) => json!({"total_count": 2, "jobs": [
                {"id": 1, "name": "lint", "conclusion": "success"},
                {"id": 2, "name": "unit", "conclusion": "failure"},
            ]}),
            ("GET", ["actions", "jobs", "2", "logs"]) => {
                return Reply {
                    headers: format!("location: {}\r\n", self.log_url),
                    ..reply(302, "".into())
                };
            }
            _ => return refusal(404, "Not Found"),
        };
        reply(200, found)
    }
}
