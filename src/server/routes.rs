//! Answers `POST /mutate` and `POST /validate`: reads the body, and hands it to the reviewer.

use std::{sync::Arc, time::Instant};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, Method, Request, StatusCode, header};
use hyper::body::Incoming;
use tokio::{runtime::Handle, task::spawn_blocking};

use super::{State, pace::Pace, reviewer::Unanswered};
use crate::{engine::Phase, metrics::Fault, text::one_line};

const USAGE: &str = "POST an AdmissionReview to /mutate or /validate\n";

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
    let body = request.into_body();
    let mut response = match answer(&state, phase, body).await {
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

async fn answer(state: &Arc<State>, phase: Phase, body: Incoming) -> Result<Vec<u8>, (StatusCode, Fault, String)> {
    let held = state.budget.read(body).await.map_err(|refusal| {
        let (status, fault) = refusal.classify();
        (status, fault, refusal.to_string())
    })?;
    let received = Instant::now();
    let mut answer = state.reviewer.review(phase, &held.bytes, Pace::Brief, received).await;
    if let Err(Unanswered::TooLong(_)) = answer {
        let state = state.clone();
        let review = move || {
            // The body keeps its share of the budget while it waits for a thread, even if the client has left.
            let held = held;
            Handle::current().block_on(state.reviewer.review(phase, &held.bytes, Pace::Unhurried, received))
        };
        answer = spawn_blocking(review)
            .await
            .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, Fault::Panic, error.to_string()))?;
    }
    answer.map_err(|error| (StatusCode::BAD_REQUEST, Fault::BadRequest, error.to_string()))
}
