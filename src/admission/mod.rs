//! The wire format: decodes an AdmissionReview, and encodes an outcome as its answer.

pub mod patch;
mod response;
mod review;

pub use self::{
    response::{AuditRecord, respond},
    review::{Content, NotAReview, Review},
};
