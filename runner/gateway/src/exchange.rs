//! One request and its reply: reserved before it is sent, and metered as it arrives.

use futures_util::StreamExt;

use crate::{
    Error, Gateway, Reply, Stop,
    fault::{Fault, causes},
    frames::{self, Frame, Frames},
    rates,
    request::Request,
    reservation::Reservation,
    wire::{Draft, Ending, Terms},
};

const MAX_ERROR_BYTES: usize = 1 << 20;

pub(crate) struct Exchange {
    gateway: Gateway,
    reservation: Reservation,
    frames: Frames,
    draft: Draft,
    /// Otherwise the reply is a single JSON value.
    pub is_stream: bool,
}

impl Exchange {
    pub async fn begin(gateway: &Gateway, request: &Request) -> Result<Self, Fault> {
        let shared = &*gateway.0;
        let reservation = Reservation::make(gateway, request).await?;
        let terms = Terms {
            model: &shared.model,
            origin: shared.origin,
            stream: request.stream,
            output_cap: reservation.output_cap,
        };
        let (mut settings, mut headers) = (request.settings.clone(), request.headers.clone());
        shared.dialect.impose(&terms, &mut settings, &mut headers);
        let body = request.body(shared.dialect.history_field(), settings);

        let response =
            match shared.endpoint.post(&shared.dialect.route(&terms), headers, body).await {
                Ok(response) => response,
                Err(error) => {
                    // Once connected, the provider may have done the work.
                    if error.is_connect() {
                        reservation.release();
                    }
                    let detail = format!("{}: {}", shared.endpoint.origin(), causes(&error));
                    return Err(Fault::unanswered(shared.redactor.summary(&detail)));
                }
            };
        if !response.status().is_success() {
            reservation.release();
            let (status, headers) = (response.status(), response.headers().clone());
            let body = frames::read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
            return Err(Fault::http(status, &headers, &body, &shared.redactor));
        }
        let is_stream = frames::is_stream(&response);
        let frames = frames::of(response);
        Ok(Self {
            gateway: gateway.clone(),
            reservation,
            frames,
            draft: Draft::default(),
            is_stream,
        })
    }

    /// `None` once the reply has ended, well or not.
    pub async fn next(&mut self) -> Option<Frame> {
        if self.draft.closed {
            return None;
        }
        let frame = match self.frames.next().await? {
            Ok(frame) => frame,
            Err(why) => {
                self.draft.ending.get_or_insert(Ending::Broken(why));
                self.draft.closed = true;
                return None;
            }
        };
        self.draft.read(self.gateway.0.dialect, &frame);
        Some(frame)
    }

    /// Whether the last frame has been read.
    pub fn is_over(&self) -> bool {
        self.draft.closed
    }

    /// Settles the bill, then judges the reply.
    pub fn finish(self) -> Result<Reply, Fault> {
        let Self { gateway, mut reservation, frames, mut draft, .. } = self;
        let shared = &*gateway.0;
        frames::drain(frames);

        // Before the end, usage is a running total. With no input, it is a server's stand-in.
        let ended = !matches!(draft.ending, None | Some(Ending::Broken(_)));
        let usage = draft.usage.filter(|&usage| ended && rates::input_tokens(usage) > 0);
        if let Some(usage) = usage {
            reservation.meter(usage)?;
        }

        let summary = |text: String| shared.redactor.summary(&text);
        let stop = match draft.ending.take() {
            Some(Ending::Finished) => Stop::Finished,
            Some(Ending::OutputCap) if reservation.lowered => Err(Error::BudgetCutReply)?,
            Some(Ending::OutputCap) => Stop::OutputCap,
            Some(Ending::ContextFull) => Err(Error::ContextOverflow("the reply filled it".into()))?,
            Some(Ending::Declined(why)) => Err(Error::Declined(summary(why)))?,
            Some(Ending::Stopped(why)) => Err(Error::Incomplete(summary(why)))?,
            Some(Ending::Failed(error)) => Err(Fault::in_reply(&error, &shared.redactor))?,
            Some(Ending::Garbled(why) | Ending::Broken(why)) => {
                Err(Fault::transport(Error::Incomplete(summary(why))))?
            }
            None => Err(Fault::transport(Error::Incomplete("the stream ended early".into())))?,
        };
        Ok(Reply { stop, usage, ..shared.dialect.reply(draft) })
    }
}
