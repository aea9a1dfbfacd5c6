//! `POST /mutate` and `POST /validate`.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract,
    response::{IntoResponse, Response},
    routing::post,
};
use http::{HeaderValue, StatusCode, header};
use tokio::{runtime::Handle, task::spawn_blocking};

use super::State;
use crate::{admission::Phase, metrics::Fault, model::text::one_line};

pub fn router(state: Arc<State>) -> Router {
    let route = |phase| post(move |extract::State(state), body: Body| handle(state, phase, body));
    Router::new()
        .route("/mutate", route(Phase::Mutate))
        .route("/validate", route(Phase::Validate))
        .fallback(|| async { (StatusCode::NOT_FOUND, "POST an AdmissionReview to /mutate or /validate\n") })
        .with_state(state)
}

async fn handle(state: Arc<State>, phase: Phase, body: Body) -> Response {
    let mut response = match answer(&state, phase, body).await {
        Ok(json) => {
            ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], Body::from(json)).into_response()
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

async fn answer(state: &Arc<State>, phase: Phase, body: Body) -> Result<Vec<u8>, (StatusCode, Fault, String)> {
    let held = state.budget.read(body).await.map_err(|refusal| {
        let (status, fault) = refusal.classify();
        (status, fault, refusal.to_string())
    })?;
    let answer = if held.is_large() {
        let (state, bytes) = (state.clone(), held.bytes);
        let review = spawn_blocking(move || Handle::current().block_on(state.reviewer.review(phase, &bytes)));
        review.await.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, Fault::Panic, error.to_string()))?
    } else {
        state.reviewer.review(phase, &held.bytes).await
    };
    answer.map_err(|error| (StatusCode::BAD_REQUEST, Fault::BadRequest, error.to_string()))
}
