//! A pull request in GitHub's REST API.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::http::{ApiError, Client, Scheme};
use super::platform::{Account, Comment, Platform, segment, unless};

pub const SCHEME: Scheme = ("authorization", "Bearer ");

pub struct PullRequest<'a> {
    pub client: &'a Client,
    /// `OWNER/NAME`.
    pub repository: &'a str,
    pub number: u64,
}

#[derive(Deserialize)]
struct User {
    id: Option<u64>,
    login: String,
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct IssueComment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
    created_at: Option<String>,
    updated_at: Option<String>,
}

impl From<User> for Account {
    fn from(user: User) -> Self {
        Self { id: user.id, name: user.login, is_bot: user.r#type.map(|kind| kind == "Bot") }
    }
}

impl PullRequest<'_> {
    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.repository.split('/').map(segment).collect::<Vec<_>>().join("/"))
    }

    fn thread(&self) -> String {
        self.path(&format!("issues/{}/comments", self.number))
    }
}

impl Platform for PullRequest<'_> {
    fn comments(&self) -> Result<Vec<Comment>, ApiError> {
        let comment = |own: IssueComment| Comment {
            id: own.id,
            body: own.body.unwrap_or_default(),
            writer: own.user.map(Account::from),
            is_edited: own.created_at != own.updated_at,
        };
        Ok(self.client.list(&self.thread())?.into_iter().map(comment).collect())
    }

    fn create(&self, body: &str) -> Result<(), ApiError> {
        self.client.write(&Method::POST, &self.thread(), &json!({"body": body}))
    }

    fn update(&self, id: u64, body: &str) -> Result<(), ApiError> {
        self.client.write(&Method::PATCH, &self.path(&format!("issues/comments/{id}")), &json!({"body": body}))
    }

    fn own_account(&self) -> Result<Option<Account>, ApiError> {
        Ok(unless(&[403, 404], self.client.get::<User>("/user"))?.map(Account::from))
    }

    fn author(&self) -> Result<Account, ApiError> {
        #[derive(Deserialize)]
        struct Pull {
            user: User,
        }
        Ok(self.client.get::<Pull>(&self.path(&format!("pulls/{}", self.number)))?.user.into())
    }

    fn can_write(&self, account: &Account) -> Result<bool, ApiError> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let path = self.path(&format!("collaborators/{}/permission", segment(&account.name)));
        let access = unless(&[404], self.client.get::<Access>(&path))?;
        Ok(access.is_some_and(|own| ["admin", "maintain", "write"].contains(&own.permission.as_str())))
    }

    fn advice(&self, status: u16) -> Option<&'static str> {
        match status {
            401 => Some("The token is wrong or has expired."),
            403 => Some(
                "A pull request from a fork or from Dependabot gets a read-only token. Any other job needs \
                 `pull-requests: write` in its `permissions`.",
            ),
            404 => Some("Check the repository and the number, and that the token can see the repository."),
            _ => None,
        }
    }
}
