//! Reads request bodies within a budget, so that huge reviews can neither exhaust memory nor keep
//! ordinary ones waiting, and one namespace's can't shut out another's.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use super::turns::{Turn, Turns, namespace_in};
use crate::metrics::Fault;

/// The API server sends up to 36 MiB: two objects of 3 MiB, in which `<` takes six bytes.
const MAX_BODY: usize = 40 << 20;
/// A body up to this size never waits for a larger one.
const SMALL: usize = 1 << 20;
const SMALL_BUDGET: usize = 28 << 20;
/// Each has room for one small body. So one can always be read to its end, even if half-read ones hold all that budget.
const SPARE_PLACES: usize = 4;
/// Less than the time for reading a body, so that a refusal names its true cause.
const SMALL_QUEUE_TIMEOUT: Duration = Duration::from_secs(5);
const LARGE_BUDGET: usize = 64 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest that an API server can be told to wait for a webhook.
const LARGE_QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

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
    /// Whoever has one of these turns is the next to get a share of that budget.
    next_small: Turns,
    next_large: Turns,
    spare: Turns,
}

/// A body, and the share of the budget that it holds until it is dropped.
#[derive(Default)]
pub struct Held {
    pub bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
    spare_place: Option<Turn>,
}

impl Held {
    #[cfg(test)]
    pub fn unbudgeted(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    fn add(&mut self, more: OwnedSemaphorePermit) {
        match &mut self.share {
            Some(share) => share.merge(more),
            None => self.share = Some(more),
        }
    }

    fn is_large(&self) -> bool {
        self.bytes.len() > SMALL
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            small: Semaphore::new(SMALL_BUDGET).into(),
            large: Semaphore::new(LARGE_BUDGET).into(),
            next_small: Turns::of(1),
            next_large: Turns::of(1),
            spare: Turns::of(SPARE_PLACES),
        }
    }
}

impl Budget {
    pub async fn read(&self, mut body: impl Body<Data = Bytes> + Unpin) -> Result<Held, Refusal> {
        let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if declared.is_some_and(|length| length > MAX_BODY) {
            return Err(Refusal::TooLarge);
        }
        let mut held = Held::default();
        let beginning = self.read_small(&mut body, declared, &mut held);
        if timeout(READ_TIMEOUT, beginning).await.map_err(|_| Refusal::Slow)?? {
            return Ok(held);
        }

        // The whole length is claimed at once, or two half-read bodies could wait for each other.
        let length = declared.unwrap_or(MAX_BODY);
        let share = async {
            let _turn = self.next_large.wait_if_there_is_room(&namespace_in(&held.bytes), held.bytes.len()).await?;
            self.large.clone().acquire_many_owned(length as u32).await.ok()
        };
        held.share = Some(timeout(LARGE_QUEUE_TIMEOUT, share).await.ok().flatten().ok_or(Refusal::Overloaded)?);
        held.spare_place = None;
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
    async fn read_small(
        &self,
        body: &mut (impl Body<Data = Bytes> + Unpin),
        declared: Option<usize>,
        held: &mut Held,
    ) -> Result<bool, Refusal> {
        if declared.is_some_and(|length| length > SMALL) {
            // The first chunk says whose it is.
            held.bytes = next(body).await?.unwrap_or_default().to_vec();
            return Ok(false);
        }
        while let Some(chunk) = next(body).await? {
            let received = held.bytes.len() + chunk.len();
            if received > held.bytes.capacity() {
                let room = declared.unwrap_or(SMALL).clamp(received, 2 * received);
                self.charge(held, room - held.bytes.capacity(), &chunk).await?;
                held.bytes.reserve_exact(room - held.bytes.len());
            }
            held.bytes.extend_from_slice(&chunk);
            if held.is_large() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes this many more bytes from the small budget. If that is spent, it waits for them or for a spare place.
    async fn charge(&self, held: &mut Held, bytes: usize, latest_chunk: &[u8]) -> Result<(), Refusal> {
        if held.spare_place.is_some() {
            return Ok(());
        }
        if let Ok(more) = self.small.clone().try_acquire_many_owned(bytes as u32) {
            held.add(more);
            return Ok(());
        }
        let namespace = namespace_in(if held.bytes.is_empty() { latest_chunk } else { &held.bytes });
        // The chunk stays in memory meanwhile, and no budget covers it.
        let place = self.spare.wait_if_there_is_room(&namespace, latest_chunk.len());
        let more = async {
            let _turn = self.next_small.wait(&namespace).await;
            self.small.clone().acquire_many_owned(bytes as u32).await
        };
        tokio::select! {
            place = place => held.spare_place = Some(place.ok_or(Refusal::Overloaded)?),
            Ok(more) = more => held.add(more),
            () = sleep(SMALL_QUEUE_TIMEOUT) => return Err(Refusal::Overloaded),
        }
        Ok(())
    }
}

async fn next(body: &mut (impl Body<Data = Bytes> + Unpin)) -> Result<Option<Bytes>, Refusal> {
    let frame = body.frame().await.transpose().map_err(|_| Refusal::Broken)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use std::task::Poll;

    use futures::{FutureExt, future::try_join_all, poll, stream};
    use http_body_util::{Full, StreamBody};
    use hyper::body::Frame;

    use super::*;

    fn body(namespace: &str, length: usize) -> Full<Bytes> {
        let mut bytes = format!(r#"{{"request":{{"namespace":"{namespace}"}}}}"#).into_bytes();
        bytes.resize(length, b' ');
        bytes.into()
    }

    #[tokio::test]
    async fn a_namespace_that_has_spent_the_budget_waits_for_itself_and_shuts_no_other_out() {
        let budget = Budget::default();
        let read_at_once = |namespace: &str| budget.read(body(namespace, SMALL)).now_or_never()?.ok();
        let mut busy = Vec::from_iter((0..100).map_while(|_| read_at_once("busy")));
        assert_eq!(busy.len(), SMALL_BUDGET / SMALL + 1);
        let mut waiting = Box::pin(budget.read(body("busy", SMALL)));
        assert!(poll!(&mut waiting).is_pending());
        let mut flood = Box::pin(try_join_all((0..4).map(|_| budget.read(body("busy", SMALL)))));
        assert!(matches!(poll!(&mut flood), Poll::Ready(Err(Refusal::Overloaded))));

        let others = Vec::from_iter((0..100).map_while(|number| read_at_once(&format!("quiet-{number}"))));
        assert_eq!(others.len(), SPARE_PLACES - 1);
        busy.pop();
        assert_eq!(waiting.await.unwrap().bytes.len(), SMALL);
    }

    #[tokio::test]
    async fn a_half_read_body_goes_on_as_soon_as_the_budget_has_room_again() {
        let budget = Budget::default();
        let all_but_a_little = budget.small.try_acquire_many((SMALL_BUDGET - 100) as u32).unwrap();
        let _in_the_spare_place = budget.read(body("busy", SMALL)).await.unwrap();
        let chunks = [r#"{"namespace":"busy","#.to_owned(), " ".repeat(1000)];
        let frames = chunks.clone().map(|chunk| Ok::<_, ()>(Frame::data(Bytes::from(chunk))));
        let mut half_read = Box::pin(budget.read(StreamBody::new(stream::iter(frames))));
        assert!(poll!(&mut half_read).is_pending());
        drop(all_but_a_little);
        assert_eq!(half_read.now_or_never().unwrap().unwrap().bytes, chunks.concat().into_bytes());
        assert_eq!(budget.small.available_permits(), SMALL_BUDGET);
    }

    #[tokio::test]
    async fn a_large_body_goes_before_the_backlog_of_another_namespace() {
        let budget = Budget::default();
        let _all_but_the_room_for_one = budget.large.try_acquire_many((LARGE_BUDGET - 2 * SMALL) as u32).unwrap();
        let running = budget.read(body("busy", 2 * SMALL)).await.unwrap();
        let [mut next, mut backlog, mut other] =
            ["busy", "busy", "quiet"].map(|namespace| Box::pin(budget.read(body(namespace, 2 * SMALL))));
        for waiting in [&mut next, &mut backlog, &mut other] {
            assert!(poll!(waiting).is_pending());
        }
        drop(running);
        drop(next.await);
        assert!(poll!(&mut backlog).is_pending());
        assert_eq!(other.now_or_never().unwrap().unwrap().bytes.len(), 2 * SMALL);
    }
}
