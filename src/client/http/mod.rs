//! The HTTP transports, and the client that they share with the OAuth login.

pub mod address;
pub mod challenge;
pub mod client;
mod event_stream;
mod read_deadline;
pub mod sse;
pub mod streamable;
