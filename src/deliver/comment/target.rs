//! Works out which pull or merge request is meant, from the flags and then from the CI system's variables.

use std::{env, fs};

use serde_json::Value;

use super::github::{self, PullRequest};
use super::gitlab::{self, MergeRequest};
use super::http::{ApiUrl, Client, Patience};
use super::platform::Platform;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitlab,
}

/// What the command line says. Each overrides the environment.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Pull request")]
pub struct Choices {
    /// The code host [default: the one whose variables are set]
    #[arg(long, value_enum)]
    platform: Option<Host>,
    /// The root of its API [default: $GITHUB_API_URL or $CI_API_V4_URL]
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// OWNER/NAME, or a GitLab project's id or path [default: $GITHUB_REPOSITORY or $CI_MERGE_REQUEST_PROJECT_ID]
    #[arg(long, value_name = "NAME", visible_alias = "project")]
    repo: Option<String>,
    /// The number of the pull or merge request [default: from $GITHUB_EVENT_PATH, or $CI_MERGE_REQUEST_IID]
    #[arg(long, value_name = "NUMBER", visible_alias = "mr", value_parser = clap::value_parser!(u64).range(1..))]
    pr: Option<u64>,
    /// The variable that holds the token [default: GITHUB_TOKEN, GH_TOKEN or GITLAB_TOKEN]
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,
}

/// No message quotes a value: it could be a token in the wrong place.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("this run belongs to no pull or merge request; name one with --pr")]
    NoRequest,
    #[error("a merge request from a fork gets no token")]
    Fork,
    #[error("cannot tell GitHub from GitLab here; pass --platform, with --api-url, --repo and --pr")]
    NoPlatform,
    #[error("{0} is not set; set it, or pass {1}")]
    Missing(&'static str, &'static str),
    #[error("the variable that --token-env names is not set")]
    MissingNamedToken,
    #[error("{0}")]
    Invalid(&'static str),
    #[error("cannot read the event in GITHUB_EVENT_PATH: {0}")]
    Event(String),
}

impl TargetError {
    /// Whether a job that is set up well meets this too, as on a push.
    pub fn is_routine(&self) -> bool {
        matches!(self, Self::NoRequest | Self::Fork)
    }
}

pub struct Target {
    host: Host,
    repository: String,
    number: u64,
    pub client: Client,
    /// The page of the job that runs planlint.
    pub job: Option<String>,
}

/// A CI system sets what it does not know to an empty text.
fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The flag's value, or else that of the first of these variables that is set.
fn setting(given: Option<&String>, flag: &'static str, names: &[&'static str]) -> Result<String, TargetError> {
    given.cloned().or_else(|| names.iter().find_map(|name| variable(name))).ok_or(TargetError::Missing(names[0], flag))
}

/// A job's own marks count before a token, which may be there for a provider.
fn detect() -> Option<Host> {
    let marks =
        [("GITHUB_ACTIONS", "GITLAB_CI"), ("GITHUB_API_URL", "CI_API_V4_URL"), ("GITHUB_TOKEN", "GITLAB_TOKEN")];
    marks.into_iter().find_map(|(github, gitlab)| match (variable(github), variable(gitlab)) {
        (Some(_), None) => Some(Host::Github),
        (None, Some(_)) => Some(Host::Gitlab),
        _ => None,
    })
}

fn number_in_event(event: &Value) -> Option<u64> {
    let commented = event["issue"].get("pull_request").and(event["issue"]["number"].as_u64());
    // A merge queue's branch is `gh-readonly-queue/BASE/pr-NUMBER-COMMIT`.
    let queued = || event["merge_group"]["head_ref"].as_str()?.rsplit_once("/pr-")?.1.split('-').next()?.parse().ok();
    let numbered = ["/pull_request/number", "/number", "/workflow_run/pull_requests/0/number"];
    numbered.iter().find_map(|path| event.pointer(path)?.as_u64()).or(commented).or_else(queued)
}

fn number(host: Host) -> Result<u64, TargetError> {
    match host {
        Host::Github => {
            let path = setting(None, "--pr", &["GITHUB_EVENT_PATH"])?;
            let text = fs::read_to_string(path).map_err(|error| TargetError::Event(error.to_string()))?;
            let event = serde_json::from_str(text.trim_start_matches('\u{feff}'));
            number_in_event(&event.map_err(|error| TargetError::Event(error.to_string()))?)
                .ok_or(TargetError::NoRequest)
        }
        Host::Gitlab => match setting(None, "--pr", &["CI_MERGE_REQUEST_IID"]) {
            Ok(text) => text.parse().map_err(|_| TargetError::Invalid("CI_MERGE_REQUEST_IID is no number")),
            Err(_) if variable("GITLAB_CI").is_some() => Err(TargetError::NoRequest),
            Err(missing) => Err(missing),
        },
    }
}

fn token(host: Host, named: Option<&str>) -> Result<String, TargetError> {
    let token = match (named, host) {
        (Some(name), _) => variable(name).ok_or(TargetError::MissingNamedToken),
        (None, Host::Github) => setting(None, "--token-env", &["GITHUB_TOKEN", "GH_TOKEN"]),
        (None, Host::Gitlab) => setting(None, "--token-env", &["GITLAB_TOKEN"]),
    };
    let projects = variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID").zip(variable("CI_MERGE_REQUEST_PROJECT_ID"));
    match token {
        Err(_) if projects.is_some_and(|(source, target)| source != target) => Err(TargetError::Fork),
        Ok(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(TargetError::Invalid("the token holds a space, a line break or another character that no token has"))
        }
        other => other,
    }
}

fn job(host: Host) -> Option<String> {
    match host {
        Host::Github => {
            let [server, repository, run] = ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
            Some(format!("{}/{}/actions/runs/{}", server?, repository?, run?))
        }
        Host::Gitlab => variable("CI_JOB_URL"),
    }
}

impl Target {
    /// The API's URL has no default, so that a token of a private server never goes to a public one.
    pub fn find(choices: &Choices, patience: Patience) -> Result<Self, TargetError> {
        let host = choices.platform.or_else(detect).ok_or(TargetError::NoPlatform)?;
        let (url, repository, scheme): (_, &[_], _) = match host {
            Host::Github => ("GITHUB_API_URL", &["GITHUB_REPOSITORY"], github::SCHEME),
            Host::Gitlab => ("CI_API_V4_URL", &["CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"], gitlab::SCHEME),
        };
        let number = choices.pr.map_or_else(|| number(host), Ok)?;
        let url = ApiUrl::parse(&setting(choices.api_url.as_ref(), "--api-url", &[url])?)
            .ok_or(TargetError::Invalid("the API's URL must be https://HOST or https://HOST/PATH, with no login"))?;
        let repository = setting(choices.repo.as_ref(), "--repo", repository)?;
        let is_named = repository.split('/').all(|part| !["", ".", ".."].contains(&part));
        if !is_named || host == Host::Github && repository.split('/').count() != 2 {
            return Err(TargetError::Invalid("the repository must be OWNER/NAME, or a GitLab project's id or path"));
        }
        let client = Client::new(url, scheme, token(host, choices.token_env.as_deref())?, patience);
        Ok(Self { host, repository, number, client, job: job(host) })
    }

    pub fn platform(&self) -> Box<dyn Platform + '_> {
        let Self { client, repository, number, .. } = self;
        match self.host {
            Host::Github => Box::new(PullRequest { client, repository, number: *number }),
            Host::Gitlab => Box::new(MergeRequest { client, project: repository, number: *number }),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_event_of_a_pull_request_gives_its_number() {
        for event in [
            json!({"pull_request": {"number": 7}}),
            json!({"issue": {"number": 7, "pull_request": {}}}),
            json!({"workflow_run": {"pull_requests": [{"number": 7}]}}),
            json!({"merge_group": {"head_ref": "refs/heads/gh-readonly-queue/main/pr-7-0a1b2c"}}),
        ] {
            assert_eq!(number_in_event(&event), Some(7), "{event}");
        }
        for event in [json!({"issue": {"number": 7}}), json!({"ref": "refs/heads/main"}), json!([])] {
            assert_eq!(number_in_event(&event), None, "{event}");
        }
    }
}
