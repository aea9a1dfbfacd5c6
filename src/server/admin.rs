//! Serves `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::{Router, extract, response::IntoResponse, routing::get};
use http::{StatusCode, header};

use super::State;
use crate::text;

pub fn router(state: Arc<State>) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(state)
}

async fn health(extract::State(state): extract::State<Arc<State>>) -> (StatusCode, String) {
    match state.threads.dead() {
        Some(name) => (StatusCode::INTERNAL_SERVER_ERROR, format!("the thread {name} has stopped\n")),
        None => (StatusCode::OK, "ok\n".into()),
    }
}

async fn readiness(extract::State(state): extract::State<Arc<State>>) -> (StatusCode, String) {
    let unsettled = state.reviewer.cache.unsettled();
    let why = if state.draining.is_cancelled() {
        "shutting down".into()
    } else if !state.certificate.is_loaded() {
        "waiting for a certificate".into()
    } else if !unsettled.is_empty() {
        format!("waiting to list {}", text::listing(unsettled))
    } else {
        return (StatusCode::OK, "ok\n".into());
    };
    (StatusCode::SERVICE_UNAVAILABLE, why + "\n")
}

async fn metrics(extract::State(state): extract::State<Arc<State>>) -> impl IntoResponse {
    state.reviewer.cache.update_metrics();
    let dropped = &state.reviewer.metrics.dropped_log_lines;
    dropped.inc_by((state.dropped_log_lines.dropped_lines() as u64).saturating_sub(dropped.get()));
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, content_type)], state.reviewer.metrics.encode())
}
