//! What `comment` needs of a code host.

use super::http::ApiError;

#[derive(Debug, Clone, Default)]
pub struct Account {
    pub id: Option<u64>,
    pub name: String,
    /// `None` if the host does not say.
    pub is_bot: Option<bool>,
}

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    pub body: String,
    /// `None` if the account is deleted.
    pub writer: Option<Account>,
    pub is_edited: bool,
}

/// One pull or merge request.
pub trait Platform {
    /// In any order, and without the notes that the host writes itself.
    fn comments(&self) -> Result<Vec<Comment>, ApiError>;
    fn create(&self, body: &str) -> Result<(), ApiError>;
    fn update(&self, id: u64, body: &str) -> Result<(), ApiError>;
    /// The token's account. An app's token has none.
    fn own_account(&self) -> Result<Option<Account>, ApiError>;
    fn author(&self) -> Result<Account, ApiError>;
    fn can_write(&self, account: &Account) -> Result<bool, ApiError>;
    /// What to do about a refusal with this status.
    fn advice(&self, status: u16) -> Option<&'static str>;
}

impl Account {
    /// The id outlasts a change of name.
    pub fn is(&self, other: &Self) -> bool {
        self.id.is_some() && self.id == other.id || self.name.eq_ignore_ascii_case(&other.name)
    }
}

/// Takes these statuses for "there is none".
pub fn unless<T>(statuses: &[u16], result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.status().is_some_and(|status| statuses.contains(&status)) => Ok(None),
        other => other.map(Some),
    }
}

/// Makes text one segment of a URL's path.
pub fn segment(text: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(text, UNSAFE).to_string()
}
