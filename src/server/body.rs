//! Reads request bodies within one limit on memory, which no single namespace can fill.

use std::time::Duration;

use axum::http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes};
use tokio::time::timeout;

use super::turns::{Turn, Turns, namespace_in};
use crate::metrics::Fault;

/// The API server sends up to 36 MiB: two objects of 3 MiB, in which `<` takes six bytes.
const MAX_BODY: usize = 40 << 20;
/// All bodies together. One namespace's may take as much as the largest body does.
const MAX_BODIES: usize = 96 << 20;
/// A body up to this size is not counted, and so never waits. HTTP/2 buffers as much for each request anyway.
const UNCOUNTED: usize = 128 << 10;
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest that an API server can be told to wait for a webhook.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

/// Why a request's body was not read.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the body is larger than {} MiB", MAX_BODY >> 20)]
    TooLarge,
    #[error("too many bytes of other requests are in flight")]
    Overloaded,
    #[error("the body did not arrive within {} s", READ_TIMEOUT.as_secs())]
    Slow,
    #[error("the body was cut short")]
    Broken,
}

impl Refusal {
    pub fn classify(&self) -> (StatusCode, Fault) {
        match self {
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, Fault::TooLarge),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, Fault::Overloaded),
            Self::Slow => (StatusCode::REQUEST_TIMEOUT, Fault::Timeout),
            Self::Broken => (StatusCode::BAD_REQUEST, Fault::BadRequest),
        }
    }
}

/// The memory for bodies.
pub struct BodyLimit(Turns);

/// A body, which counts against the limit until it is dropped.
#[derive(Default)]
pub struct HeldBody {
    pub bytes: Vec<u8>,
    share: Option<Turn>,
}

impl From<Vec<u8>> for HeldBody {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, share: None }
    }
}

impl Default for BodyLimit {
    fn default() -> Self {
        Self(Turns::new(MAX_BODIES, MAX_BODY))
    }
}

impl BodyLimit {
    pub async fn read(&self, mut body: impl Body<Data = Bytes> + Unpin) -> Result<HeldBody, Refusal> {
        let length = body.size_hint().exact().map_or(MAX_BODY, |length| length.try_into().unwrap_or(usize::MAX));
        if length > MAX_BODY {
            return Err(Refusal::TooLarge);
        }
        let mut held = HeldBody::default();
        if read_up_to(UNCOUNTED, &mut body, &mut held.bytes).await? {
            return Ok(held);
        }
        // The whole length is claimed at once, or two half-read bodies could wait for each other.
        let share = timeout(QUEUE_TIMEOUT, self.0.wait(&namespace_in(&held.bytes), length)).await;
        held.share = Some(share.ok().flatten().ok_or(Refusal::Overloaded)?);
        // A block this big is mapped and unmapped whole, where smaller ones would stay in the heap. Only the pages
        // that get written take memory.
        held.bytes.reserve_exact(MAX_BODY);
        if read_up_to(length, &mut body, &mut held.bytes).await? { Ok(held) } else { Err(Refusal::TooLarge) }
    }
}

/// Reads until the body ends, or is past the limit. Returns whether it has ended.
async fn read_up_to(
    limit: usize,
    body: &mut (impl Body<Data = Bytes> + Unpin),
    bytes: &mut Vec<u8>,
) -> Result<bool, Refusal> {
    let reading = async {
        while bytes.len() <= limit {
            let Some(frame) = body.frame().await else { return Ok(true) };
            bytes.extend_from_slice(&frame.map_err(|_| Refusal::Broken)?.into_data().unwrap_or_default());
        }
        Ok(false)
    };
    timeout(READ_TIMEOUT, reading).await.map_err(|_| Refusal::Slow)?
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, poll};
    use http_body_util::Full;

    use super::*;

    fn body(namespace: &str, length: usize) -> Full<Bytes> {
        let mut bytes = format!(r#"{{"request":{{"namespace":"{namespace}"}}}}"#).into_bytes();
        bytes.resize(length, b' ');
        bytes.into()
    }

    #[tokio::test]
    async fn a_namespace_that_has_its_part_waits_for_itself_and_shuts_no_other_out() {
        let limit = BodyLimit::default();
        let running = limit.read(body("busy", MAX_BODY)).await.unwrap();
        let mut waiting = Box::pin(limit.read(body("busy", UNCOUNTED + 1)));
        assert!(poll!(&mut waiting).is_pending());
        for (namespace, length) in [("busy", UNCOUNTED), ("quiet", MAX_BODY)] {
            assert_eq!(limit.read(body(namespace, length)).now_or_never().unwrap().unwrap().bytes.len(), length);
        }
        drop(running);
        assert_eq!(waiting.await.unwrap().bytes.len(), UNCOUNTED + 1);
    }
}
