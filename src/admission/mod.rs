//! From an AdmissionReview to its answer: the wire format, and what each mode makes of the rules.

mod evaluate;
mod outcome;
pub mod patch;
mod response;
mod review;

pub use self::{
    evaluate::{Phase, evaluate, mode},
    outcome::{Decision, Outcome, Report, Target},
    response::{Record, respond},
    review::{Content, NotAReview, Review},
};
