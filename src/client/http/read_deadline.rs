//! A deadline that can be moved while a response is being read.
//!
//! ureq fixes its timeouts when a request starts, but one HTTP+SSE stream carries many responses.

use std::sync::{Arc, Mutex};

use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Error, Timeout};

use crate::client::deadline::Deadline;
use crate::client::process::lock_ignoring_poison;

#[derive(Clone, Debug)]
pub struct ReadDeadline(Arc<Mutex<Deadline>>);

impl ReadDeadline {
    pub fn new(deadline: Deadline) -> Self {
        Self(Arc::new(Mutex::new(deadline)))
    }

    pub fn set(&self, deadline: Deadline) {
        *lock_ignoring_poison(&self.0) = deadline;
    }
}

impl<Inner: Transport> Connector<Inner> for ReadDeadline {
    type Out = DeadlineTransport<Inner>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        inner: Option<Inner>,
    ) -> Result<Option<Self::Out>, Error> {
        let deadline = self.clone();
        Ok(inner.map(|inner| DeadlineTransport { inner, deadline }))
    }
}

#[derive(Debug)]
pub struct DeadlineTransport<Inner> {
    inner: Inner,
    deadline: ReadDeadline,
}

impl<Inner: Transport> Transport for DeadlineTransport<Inner> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let remaining = lock_ignoring_poison(&self.deadline.0).get_remaining_time();
        let after = remaining
            .map_err(|_| Error::Timeout(Timeout::Global))?
            .into();
        self.inner.await_input(NextTimeout { after, ..timeout })
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
