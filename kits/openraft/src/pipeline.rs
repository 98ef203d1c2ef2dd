//! Sends AppendEntries requests to a follower without waiting for each reply, as a streaming transport
//! does. The simulated network reorders messages, so the receiver puts each stream back in order.

use std::fmt;
use std::rc::Rc;

use futures_util::{Stream, StreamExt};
use openraft::errors::RPCError;
use openraft::network::RPCOption;
use openraft::raft::{AppendEntriesRequest, AppendResult};
use tokio::sync::watch;

use crate::network::Network;
use crate::types::Types;

/// A request's place in its stream. All nodes live in one program, so both ends share the count of the
/// requests that have been served.
#[derive(Clone)]
pub struct Place {
    number: usize,
    served: Rc<watch::Sender<usize>>,
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "number {} of its stream", self.number)
    }
}

impl Place {
    /// Runs `serve` once every earlier request of the stream has been served. Returns `None` for a
    /// request that has been served before.
    pub(crate) async fn in_turn<T>(self, serve: impl Future<Output = T>) -> Option<T> {
        let served =
            *self.served.subscribe().wait_for(|&served| served >= self.number).await.ok()?;
        if served > self.number {
            return None;
        }
        let reply = serve.await;
        self.served.send_modify(|served| *served = (*served).max(self.number + 1));
        Some(reply)
    }
}

/// The replies to `requests`, of which `window` may be in flight. It ends after the first reply that does
/// not acknowledge its whole request.
pub(crate) fn replies(
    network: Network,
    requests: impl Stream<Item = AppendEntriesRequest<Types>>,
    option: RPCOption,
    window: usize,
) -> impl Stream<Item = Result<AppendResult<Types>, RPCError<Types>>> {
    let served = Rc::new(watch::Sender::new(0));
    let calls = requests.enumerate().map(move |(number, request)| {
        let (network, option, place) =
            (network.clone(), option.clone(), Place { number, served: served.clone() });
        async move {
            let last = request.entries.last().map(|entry| entry.log_id).or(request.prev_log_id);
            (network.append(request, Some(place), option).await, last)
        }
    });
    futures_util::stream::unfold(Some(Box::pin(calls.buffered(window))), async |calls| {
        let mut calls = calls?;
        let (reply, last) = calls.next().await?;
        let goes_on = matches!(reply, Ok(Ok(acknowledged)) if acknowledged == last);
        Some((reply, goes_on.then_some(calls)))
    })
}
