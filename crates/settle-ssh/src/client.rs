//! A connection to one host, which waits for the host to come up.

use std::time::Duration;

use russh::Channel;
use russh::client::Msg;
use tokio::time::{sleep, timeout};

use crate::dial::{Link, dial};
use crate::{Error, Route};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// Hosts ban a client that fails to log in too often.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

/// Dropping it disconnects, which hangs up on a script that is running.
pub struct Client {
    pub(crate) route: Route,
    link: Link,
}

impl Client {
    /// Tries until the route's timeout, whatever the error: a host that is booting may not have its keys or users yet.
    pub async fn connect(route: Route, mut on_failure: impl FnMut(&Error)) -> Result<Self, Error> {
        let mut last = None;
        let attempts = async {
            let mut pause = FIRST_PAUSE;
            loop {
                match dial(&route).await {
                    Ok(link) => return link,
                    Err(error) => on_failure(last.insert(Box::new(error))),
                }
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        match timeout(route.timeout, attempts).await {
            Ok(link) => Ok(Self { route, link }),
            Err(_) => Err(Error::TimedOut { after: route.timeout, last }),
        }
    }

    /// A channel on which nothing has started yet. An earlier script may have cost the connection, so it is made anew.
    pub(crate) async fn channel(&mut self) -> Result<Channel<Msg>, Error> {
        if let Ok(channel) = self.link.target.channel_open_session().await {
            return Ok(channel);
        }
        let after = self.route.timeout;
        self.link = timeout(after, dial(&self.route)).await.map_err(|_| Error::TimedOut { after, last: None })??;
        Ok(self.link.target.channel_open_session().await?)
    }
}
