//! Decodes an AdmissionReview.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    decode::{Object, SelectorSpec, Text},
    kinds::Kind,
    rules::Write,
};

pub(super) const API_VERSION: &str = "admission.k8s.io/v1";

/// Why a body can't be answered at all.
#[derive(Debug, thiserror::Error)]
pub enum NotAReview {
    #[error("the body is not an AdmissionReview: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the body is not UTF-8: {0}")]
    NotText(#[from] std::str::Utf8Error),
    #[error("the body must have kind AdmissionReview and apiVersion {API_VERSION}")]
    WrongType,
    #[error("the AdmissionReview has no request")]
    NoRequest,
    #[error("the AdmissionReview's request has no uid")]
    NoUid,
}

/// One AdmissionReview, which borrows from the body that it was decoded from.
#[derive(Debug)]
pub struct Review<'a> {
    pub uid: Text<'a>,
    pub namespace: Text<'a>,
    pub dry_run: bool,
    body: &'a str,
    pub content: Content<'a>,
}

/// What a review asks about.
#[derive(Debug)]
pub enum Content<'a> {
    /// A CREATE or an UPDATE of a kind in the table.
    Write { kind: Kind, object: Box<Object<'a>>, old: Option<Box<Object<'a>>> },
    /// Another kind, a subresource, a DELETE or a CONNECT.
    Other,
    /// The object could not be decoded, for this reason.
    Unreadable(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a, O: Deserialize<'de>", expecting = "a JSON object")]
struct Envelope<'a, O> {
    #[serde(default)]
    api_version: Text<'a>,
    #[serde(default)]
    kind: Text<'a>,
    request: Option<Request<'a, O>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a, O: Deserialize<'de>", expecting = "a JSON object")]
struct Request<'a, O> {
    #[serde(default)]
    uid: Text<'a>,
    #[serde(default)]
    kind: GroupKind<'a>,
    #[serde(default)]
    sub_resource: Text<'a>,
    #[serde(default)]
    namespace: Text<'a>,
    #[serde(default)]
    operation: Text<'a>,
    dry_run: Option<bool>,
    object: Option<O>,
    old_object: Option<O>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a JSON object")]
struct GroupKind<'a> {
    group: Text<'a>,
    kind: Text<'a>,
}

impl<'a> Review<'a> {
    pub fn decode(body: &'a [u8]) -> Result<Self, NotAReview> {
        // Once for the whole body is quicker than once for each string.
        let body = str::from_utf8(body)?;
        if let Ok(envelope) = serde_json::from_str::<Envelope<'a, Box<Object<'a>>>>(body) {
            let request = envelope.open()?;
            if !request.kind().is_some_and(SelectorSpec::needs_another_pass) {
                return Ok(request.into_review(body, |_, object| Ok(object)));
            }
        }
        // This way is for a kind that one pass can't read, and for answering with the uid if an object is unreadable.
        let request = serde_json::from_str::<Envelope<'a, &RawValue>>(body)?.open()?;
        Ok(request.into_review(body, |kind, raw| Object::decode(kind, raw.get()).map(Box::new)))
    }

    /// The write to judge, if it holds one.
    pub fn write(&self) -> Option<Write<'_>> {
        match &self.content {
            Content::Write { kind, object, old } => {
                Some(Write { kind: *kind, object, old: old.as_deref(), body: Some(self.body) })
            }
            Content::Other | Content::Unreadable(_) => None,
        }
    }
}

impl<'a, O> Envelope<'a, O> {
    fn open(self) -> Result<Request<'a, O>, NotAReview> {
        if &*self.kind != "AdmissionReview" || &*self.api_version != API_VERSION {
            return Err(NotAReview::WrongType);
        }
        let request = self.request.ok_or(NotAReview::NoRequest)?;
        if request.uid.is_empty() { Err(NotAReview::NoUid) } else { Ok(request) }
    }
}

impl<'a, O> Request<'a, O> {
    /// The kind of its object, if that is one to judge.
    fn kind(&self) -> Option<Kind> {
        Kind::find_built_in(&self.kind.group, &self.kind.kind)
            .filter(|kind| *kind != Kind::Namespace && !kind.is_only_read())
    }

    fn into_review(self, body: &'a str, decode: impl Fn(Kind, O) -> serde_json::Result<Box<Object<'a>>>) -> Review<'a> {
        let is_a_write = matches!(&*self.operation, "CREATE" | "UPDATE") && self.sub_resource.is_empty();
        let is_update = &*self.operation == "UPDATE";
        let content = match (self.kind().filter(|_| is_a_write), self.object, self.old_object.filter(|_| is_update)) {
            (None, ..) => Content::Other,
            (Some(kind), Some(object), old) if old.is_some() == is_update => {
                match (decode(kind, object), old.map(|old| decode(kind, old)).transpose()) {
                    (Ok(object), Ok(old)) => Content::Write { kind, object, old },
                    (Err(error), _) | (_, Err(error)) => Content::Unreadable(without_quotes(&error)),
                }
            }
            (Some(_), ..) => Content::Unreadable("the request lacks its object or oldObject".into()),
        };
        Review { uid: self.uid, namespace: self.namespace, dry_run: self.dry_run == Some(true), body, content }
    }
}

/// The error, less any text that it quotes from the object: that must stay out of the log.
fn without_quotes(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let quotes = ['"', '`'];
    match (message.split_once(quotes), message.rsplit_once(quotes)) {
        (Some((before, _)), Some((_, after))) if !message.starts_with("missing field") => {
            [before.trim_end(), after].concat()
        }
        _ => message,
    }
}
