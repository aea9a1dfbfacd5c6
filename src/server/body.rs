//! Reads request bodies within a budget, so that huge reviews can neither exhaust memory nor keep
//! ordinary ones waiting.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::metrics::Fault;

/// The API server sends up to 36 MiB: two objects of 3 MiB, in which `<` takes six bytes.
const MAX_BODY: usize = 40 << 20;
/// A body up to this size never waits.
const SMALL: usize = 1 << 20;
const SMALL_BUDGET: usize = 32 << 20;
const LARGE_BUDGET: usize = 64 << 20;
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

/// How many bytes of small and of large bodies may be in memory at once.
pub struct Budget {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// A body, and the share of the budget that it holds until it is dropped.
pub struct Held {
    pub bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

impl Held {
    #[cfg(test)]
    pub fn unbudgeted(bytes: Vec<u8>) -> Self {
        Self { bytes, share: None }
    }

    fn is_large(&self) -> bool {
        self.bytes.len() > SMALL
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self { small: Semaphore::new(SMALL_BUDGET).into(), large: Semaphore::new(LARGE_BUDGET).into() }
    }
}

impl Budget {
    pub async fn read(&self, mut body: Incoming) -> Result<Held, Refusal> {
        let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if declared.is_some_and(|length| length > MAX_BODY) {
            return Err(Refusal::TooLarge);
        }
        let mut held = Held { bytes: Vec::new(), share: None };
        let beginning = self.read_small(&mut body, declared, &mut held);
        if timeout(READ_TIMEOUT, beginning).await.map_err(|_| Refusal::Slow)?? {
            return Ok(held);
        }

        // The whole length is claimed at once, or two half-read bodies could wait for each other.
        let length = declared.unwrap_or(MAX_BODY);
        let share = timeout(QUEUE_TIMEOUT, self.large.clone().acquire_many_owned(length as u32)).await;
        held.share = Some(share.ok().and_then(Result::ok).ok_or(Refusal::Overloaded)?);
        // A block this big is mapped and unmapped whole, where smaller ones would stay in the heap.
        // Only the pages that get written take memory.
        held.bytes.reserve_exact(MAX_BODY);
        let rest = async {
            while let Some(chunk) = next(&mut body).await? {
                if held.bytes.len() + chunk.len() > length {
                    return Err(Refusal::TooLarge);
                }
                held.bytes.extend_from_slice(&chunk);
            }
            Ok(())
        };
        timeout(READ_TIMEOUT, rest).await.map_err(|_| Refusal::Slow)??;
        Ok(held)
    }

    /// Returns whether that was the whole body. It is charged for its room as that grows, so a sender that stalls holds
    /// at most twice what it has sent.
    async fn read_small(&self, body: &mut Incoming, declared: Option<usize>, held: &mut Held) -> Result<bool, Refusal> {
        if declared.is_some_and(|length| length > SMALL) {
            return Ok(false);
        }
        while let Some(chunk) = next(body).await? {
            let received = held.bytes.len() + chunk.len();
            let charged = held.share.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
            let room =
                if received <= charged { charged } else { declared.unwrap_or(SMALL).clamp(received, 2 * received) };
            let more =
                self.small.clone().try_acquire_many_owned((room - charged) as u32).map_err(|_| Refusal::Overloaded)?;
            held.bytes.reserve_exact(room - held.bytes.len());
            match &mut held.share {
                Some(share) => share.merge(more),
                none => *none = Some(more),
            }
            held.bytes.extend_from_slice(&chunk);
            if held.is_large() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

async fn next(body: &mut Incoming) -> Result<Option<Bytes>, Refusal> {
    let frame = body.frame().await.transpose().map_err(|_| Refusal::Broken)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
