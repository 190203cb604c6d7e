//! A merge request in GitLab's REST API.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::http::{ApiError, Client, Scheme};
use super::platform::{Account, Comment, Platform, segment, unless};

pub const SCHEME: Scheme = ("private-token", "");
/// The lowest access level that can push.
const DEVELOPER: u32 = 30;

pub struct MergeRequest<'a> {
    pub client: &'a Client,
    /// An id or a path.
    pub project: &'a str,
    pub number: u64,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    username: String,
    bot: Option<bool>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: Option<String>,
    author: Option<User>,
    #[serde(default)]
    system: bool,
    created_at: Option<String>,
    updated_at: Option<String>,
}

/// A note does not say whether its author is a bot, but GitLab names the accounts of access tokens in this way.
fn is_token_name(name: &str) -> bool {
    let rest = name.strip_prefix("project_").or_else(|| name.strip_prefix("group_"));
    name.starts_with("service_account_")
        || rest.is_some_and(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with("_bot"))
}

impl From<User> for Account {
    fn from(user: User) -> Self {
        Self {
            id: Some(user.id),
            is_bot: is_token_name(&user.username).then_some(true).or(user.bot),
            name: user.username,
        }
    }
}

impl Note {
    /// The two times are in milliseconds, and need not be equal on a new note.
    fn is_edited(&self) -> bool {
        let time = |text: &Option<String>| Some(text.as_ref()?.parse::<Timestamp>().ok()?.as_millisecond());
        let times = time(&self.created_at).zip(time(&self.updated_at));
        times.map_or(self.created_at != self.updated_at, |(created, updated)| updated - created >= 1000)
    }
}

impl MergeRequest<'_> {
    fn path(&self, rest: &str) -> String {
        format!("/projects/{}/merge_requests/{}{rest}", segment(self.project), self.number)
    }
}

impl Platform for MergeRequest<'_> {
    fn comments(&self) -> Result<Vec<Comment>, ApiError> {
        let comment = |own: Note| Comment {
            id: own.id,
            is_edited: own.is_edited(),
            body: own.body.unwrap_or_default(),
            writer: own.author.map(Account::from),
        };
        Ok(self.client.list::<Note>(&self.path("/notes"))?.into_iter().filter(|own| !own.system).map(comment).collect())
    }

    fn create(&self, body: &str) -> Result<(), ApiError> {
        self.client.write(&Method::POST, &self.path("/notes"), &json!({"body": body}))
    }

    fn update(&self, id: u64, body: &str) -> Result<(), ApiError> {
        self.client.write(&Method::PUT, &self.path(&format!("/notes/{id}")), &json!({"body": body}))
    }

    fn own_account(&self) -> Result<Option<Account>, ApiError> {
        Ok(unless(&[403, 404], self.client.get::<User>("/user"))?.map(Account::from))
    }

    fn author(&self) -> Result<Account, ApiError> {
        #[derive(Deserialize)]
        struct Merge {
            author: User,
        }
        Ok(self.client.get::<Merge>(&self.path(""))?.author.into())
    }

    fn can_write(&self, account: &Account) -> Result<bool, ApiError> {
        #[derive(Deserialize)]
        struct Member {
            access_level: u32,
            state: Option<String>,
        }
        let Some(id) = account.id else { return Ok(false) };
        let path = format!("/projects/{}/members/all/{id}", segment(self.project));
        let member = unless(&[404], self.client.get::<Member>(&path))?;
        Ok(member.is_some_and(|own| own.access_level >= DEVELOPER && own.state.is_none_or(|state| state == "active")))
    }

    fn advice(&self, status: u16) -> Option<&'static str> {
        match status {
            401 | 403 => Some("It takes a valid access token with the `api` scope. CI_JOB_TOKEN cannot write notes."),
            404 => Some("Check the project and the number, and that the token can see the project."),
            _ => None,
        }
    }
}
