//! One request and its reply: reserved before it is sent, and metered as it arrives.

use std::sync::Arc;

use futures_util::StreamExt;

use crate::{
    Error, Gateway, Reply, Stop,
    fault::Fault,
    frames::{self, Frame, Frames},
    request::Request,
    reservation::Reservation,
    wire::Draft,
};

/// Dropped before it is finished, it costs its whole reservation.
pub(crate) struct Exchange {
    gateway: Arc<Gateway>,
    reservation: Reservation,
    frames: Frames,
    draft: Draft,
    /// Otherwise the reply is a single JSON value.
    pub is_stream: bool,
}

impl Exchange {
    pub async fn begin(gateway: &Arc<Gateway>, request: Request) -> Result<Self, Fault> {
        let reservation = Reservation::make(gateway, &request).await?;
        let post = gateway.spell(request, reservation.output_cap);
        match gateway.endpoint.send(post).await {
            Ok(response) if response.status().is_success() => Ok(Self {
                gateway: Arc::clone(gateway),
                reservation,
                is_stream: frames::is_stream(&response),
                frames: frames::of(response),
                draft: Draft::new(gateway.dialect),
            }),
            Ok(refusal) => {
                reservation.release();
                Err(Fault::http(refusal, &gateway.redactor).await)
            }
            Err(error) => {
                // Once connected, the provider may have done the work.
                if error.is_connect() {
                    reservation.release();
                }
                Err(Fault::unanswered(&gateway.endpoint.origin(), error, &gateway.redactor))
            }
        }
    }

    /// `None` once the reply has ended, well or not.
    pub async fn next(&mut self) -> Option<Frame> {
        if self.is_over() {
            return None;
        }
        match self.frames.next().await? {
            Ok(frame) => {
                self.draft.read(&frame);
                Some(frame)
            }
            Err(why) => {
                self.draft.break_off(why);
                None
            }
        }
    }

    /// Whether the last frame has been read.
    pub fn is_over(&self) -> bool {
        self.draft.is_closed()
    }

    /// Settles the bill, then judges the reply.
    pub fn finish(mut self) -> Result<Reply, Fault> {
        frames::drain(self.frames);
        if let Some(usage) = self.draft.final_usage() {
            self.reservation.meter(usage)?;
        }
        let reply = self.draft.into_reply(&self.gateway.redactor)?;
        if reply.stop == Stop::OutputCap && self.reservation.lowered {
            return Err(Error::BudgetCutReply.into());
        }
        Ok(reply)
    }
}
