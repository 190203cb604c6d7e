//! The comments of one pull or merge request, and the one among them that planlint keeps.

use std::cell::OnceCell;

use super::http::{ApiError, Client, MOST_ATTEMPTS};
use super::platform::{Account, Comment, Platform, segment, unless};
use super::target::Target;

const MARKER_START: &str = "<!-- planlint id=";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Created,
    Updated,
    Unchanged,
    /// There was no comment, and none was wanted.
    Nothing,
}

pub struct Thread<'a> {
    client: &'a Client,
    pub platform: Box<dyn Platform + 'a>,
    /// Oldest first.
    pub comments: Vec<Comment>,
    /// What planlint's comment starts with. A quote of that comment starts otherwise.
    pub marker: String,
    own_account: OnceCell<Option<Account>>,
}

/// Whether it has the marker of any id.
pub fn is_report(comment: &Comment) -> bool {
    comment.body.starts_with(MARKER_START)
}

/// Hosts trim a body, and their editors save it with CRLF.
fn is_same(one: &str, other: &str) -> bool {
    one.trim_end().lines().eq(other.trim_end().lines())
}

impl<'a> Thread<'a> {
    pub fn read(target: &'a Target, id: &str) -> Result<Self, ApiError> {
        let mut thread = Self {
            client: &target.client,
            platform: target.platform(),
            comments: Vec::new(),
            marker: format!("{MARKER_START}{} -->", segment(id)),
            own_account: OnceCell::new(),
        };
        thread.refresh()?;
        Ok(thread)
    }

    fn refresh(&mut self) -> Result<(), ApiError> {
        self.comments = self.platform.comments()?;
        self.comments.sort_by_key(|comment| comment.id);
        // A comment that arrives between two pages shifts another onto both.
        self.comments.dedup_by_key(|comment| comment.id);
        Ok(())
    }

    pub fn own_account(&self) -> Result<Option<&Account>, ApiError> {
        if let Some(known) = self.own_account.get() {
            return Ok(known.as_ref());
        }
        let account = self.platform.own_account()?;
        Ok(self.own_account.get_or_init(|| account).as_ref())
    }

    /// Anyone can type a marker, and could rewrite a report that was put into their comment.
    fn is_own(&self, comment: &Comment) -> Result<bool, ApiError> {
        Ok(match (self.own_account()?, &comment.writer) {
            (Some(own), writer) => writer.as_ref().is_some_and(|writer| writer.is(own)),
            (None, writer) => writer.as_ref().is_none_or(|writer| writer.is_bot != Some(false)),
        })
    }

    pub fn other_reports_show(&self, text: &str) -> bool {
        let mut others = self.comments.iter().filter(|own| is_report(own) && !own.body.starts_with(&self.marker));
        others.any(|own| own.body.contains(text) && self.is_own(own).unwrap_or(true))
    }

    /// Two jobs that start together can each make a comment. Both are kept true from then on.
    fn update(&self, body: &str) -> Result<Written, ApiError> {
        let mut written = Written::Nothing;
        for comment in self.comments.iter().filter(|comment| comment.body.starts_with(&self.marker)) {
            if !self.is_own(comment)? {
                continue;
            }
            if is_same(&comment.body, body) {
                written = if written == Written::Nothing { Written::Unchanged } else { written };
            } else if unless(&[404], self.platform.update(comment.id, body))?.is_some() {
                written = Written::Updated;
            }
        }
        Ok(written)
    }

    /// Whether a comment whose reply was lost is there after all, or `None` if no time is left to find out.
    /// A list can lag, so it looks twice.
    fn has_arrived(&mut self, body: &str) -> Result<Option<bool>, ApiError> {
        for seconds in [1, 2] {
            if !self.client.pause(seconds) {
                return Ok(None);
            }
            self.refresh()?;
            if self.update(body)? != Written::Nothing {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    fn create(&mut self, body: &str) -> Result<(), ApiError> {
        let mut attempt = 1;
        loop {
            let error = match self.platform.create(body) {
                Err(error) if error.leaves_doubt() => error,
                settled => return settled,
            };
            match self.has_arrived(body)? {
                Some(true) => return Ok(()),
                Some(false) if !error.may_be_pending() && attempt < MOST_ATTEMPTS => attempt += 1,
                _ => return Err(error),
            }
        }
    }

    /// Makes planlint's comment say `body`, which must start with the marker.
    pub fn keep(&mut self, body: &str, may_create: bool) -> Result<Written, ApiError> {
        match self.update(body)? {
            Written::Nothing if may_create => self.create(body).map(|()| Written::Created),
            written => Ok(written),
        }
    }
}
