//! Answers `POST /mutate` and `POST /validate`: reads the body, and hands it to the reviewer.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, Method, Request, StatusCode, header};
use hyper::body::Incoming;

use super::{
    State,
    reviewer::{Call, Unanswered},
};
use crate::{engine::Phase, metrics::Fault, text::one_line};

const USAGE: &str = "POST an AdmissionReview to /mutate or /validate\n";
/// These are the API server's own.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Two fixed paths need no router, and every review would pay for one.
pub async fn handle(state: Arc<State>, request: Request<Incoming>) -> Response {
    let phase = match (request.method(), request.uri().path()) {
        (&Method::POST, "/mutate") => Phase::Mutate,
        (&Method::POST, "/validate") => Phase::Validate,
        (_, "/mutate" | "/validate") => {
            return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")], USAGE).into_response();
        }
        _ => return (StatusCode::NOT_FOUND, USAGE).into_response(),
    };
    let call = Call { phase, answer_by: Instant::now() + time_to_answer(request.uri().query()) };
    let mut response = match answer(&state, call, request.into_body()).await {
        Ok(json) => {
            let mut response = Response::new(Body::from(json));
            response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            response
        }
        Err((status, fault, why)) => {
            state.reviewer.metrics.count(fault);
            (status, one_line(&why, 512) + "\n").into_response()
        }
    };
    // The API server moves to another replica between two calls, and not when one is under way.
    if state.draining.is_cancelled() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// The API server says how long it will wait, rounded up. The rest of that is left for the answer's way back.
fn time_to_answer(query: Option<&str>) -> Duration {
    let given = query.and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("timeout=")));
    given.and_then(|text| humantime::parse_duration(text).ok()).unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT) * 3 / 4
}

async fn answer(state: &State, call: Call, body: Incoming) -> Result<Vec<u8>, (StatusCode, Fault, String)> {
    let held = state.bodies.read(body).await.map_err(|refusal| {
        let (status, fault) = refusal.classify();
        (status, fault, refusal.to_string())
    })?;
    let (reviewer, received) = (&state.reviewer, Instant::now());
    let body = reviewer.review(call, held).await.map_err(|error| match error {
        Unanswered::NotAReview(_) => (StatusCode::BAD_REQUEST, Fault::BadRequest, error.to_string()),
        Unanswered::Panic(_) => (StatusCode::INTERNAL_SERVER_ERROR, Fault::Panic, error.to_string()),
    })?;
    reviewer.metrics.latency.get_or_create(&[("phase", call.phase.name())]).observe(received.elapsed().as_secs_f64());
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_due_before_the_requests_timeout() {
        let queries =
            [Some("timeout=2s"), Some("a=b&timeout=400ms"), Some("timeout=100years"), Some("timeout=x"), None];
        assert_eq!(queries.map(|query| time_to_answer(query).as_millis()), [1500, 300, 22_500, 7500, 7500]);
    }
}
