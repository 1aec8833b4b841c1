//! Uploads by talking to `scp -t` on the host, as tofu does. Where a file lands, and its mode, follow from that.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf};
use tokio::fs;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{Client, Error};

const CHUNK_SIZE: u64 = 256 * 1024;
const MOST_BYTES_KEPT: usize = 4096;
const COMMAND_NOT_FOUND: u32 = 127;

impl Client {
    pub async fn write(&mut self, content: &[u8], destination: &str) -> Result<(), Error> {
        let (folder, name) = self.route.platform.split(destination);
        let mut sink = self.sink("-t", &folder).await?;
        sink.content(name.as_ref(), content.len() as u64, content).await?;
        sink.finish().await
    }

    /// Copies a file or a folder, following links. If `source` ends with `/`, only what is in the folder is copied.
    pub async fn copy(&mut self, source: &Path, destination: &str) -> Result<(), Error> {
        if !fs::metadata(source).await.map_err(unreadable(source))?.is_dir() {
            let (folder, name) = self.route.platform.split(destination);
            let mut sink = self.sink("-t", &folder).await?;
            sink.file(name.as_ref(), source).await?;
            return sink.finish().await;
        }
        let mut sink = self.sink("-rt", destination).await?;
        // `Path::file_name` passes over a final `/` or `/.`.
        match source.as_os_str().as_encoded_bytes().rsplit(|byte| std::path::is_separator(char::from(*byte))).next() {
            None | Some(b"" | b"." | b"..") => sink.entries(source).await?,
            Some(name) => sink.folder(settle_sys::path_from_bytes(name).as_os_str(), source).await?,
        }
        sink.finish().await
    }

    async fn sink(&mut self, flags: &str, path: &str) -> Result<Sink, Error> {
        let command = format!("scp {flags} {}", self.route.platform.argument(path)?);
        let (reader, writer) = self.channel().await?.split();
        writer.exec(true, command).await?;
        let (output, errors, status) = Default::default();
        let mut sink = Sink { writer, replies: Replies { reader, output, errors, status } };
        sink.replies.acknowledgement().await?;
        Ok(sink)
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Upload(format!("cannot read {}: {error}", path.display()))
}

/// The receiving `scp`.
struct Sink {
    writer: ChannelWriteHalf<Msg>,
    replies: Replies,
}

impl Sink {
    async fn folder(&mut self, name: &OsStr, path: &Path) -> Result<(), Error> {
        self.announce("D0755 0", name).await?;
        Box::pin(self.entries(path)).await?;
        self.send(b"E\n".to_vec()).await?;
        self.replies.acknowledgement().await
    }

    async fn entries(&mut self, folder: &Path) -> Result<(), Error> {
        let mut entries = fs::read_dir(folder).await.map_err(unreadable(folder))?;
        while let Some(entry) = entries.next_entry().await.map_err(unreadable(folder))? {
            let (name, path) = (entry.file_name(), entry.path());
            if fs::metadata(&path).await.map_err(unreadable(&path))?.is_dir() {
                self.folder(&name, &path).await?;
            } else {
                self.file(&name, &path).await?;
            }
        }
        Ok(())
    }

    async fn file(&mut self, name: &OsStr, path: &Path) -> Result<(), Error> {
        let mut file = fs::File::open(path).await.map_err(unreadable(path))?;
        let size = file.metadata().await.map_err(unreadable(path))?.len();
        if size > 0 {
            return self.content(name, size, file).await;
        }
        // The size goes first, and a pipe does not know its own.
        let mut content = Vec::new();
        file.read_to_end(&mut content).await.map_err(unreadable(path))?;
        self.content(name, content.len() as u64, &*content).await
    }

    async fn content(&mut self, name: &OsStr, size: u64, mut content: impl AsyncRead + Unpin) -> Result<(), Error> {
        self.announce(&format!("C0644 {size}"), name).await?;
        let mut left = size;
        while left > 0 {
            let mut chunk = vec![0; left.min(CHUNK_SIZE) as usize];
            content.read_exact(&mut chunk).await.map_err(unreadable(name.as_ref()))?;
            left -= chunk.len() as u64;
            self.send(chunk).await?;
        }
        self.send(vec![0]).await?;
        self.replies.acknowledgement().await
    }

    async fn announce(&mut self, kind_and_size: &str, name: &OsStr) -> Result<(), Error> {
        if name.as_encoded_bytes().contains(&b'\n') {
            return Err(Error::Upload(format!("scp cannot carry the line break in the name {name:?}")));
        }
        self.send([kind_and_size.as_bytes(), b" ", name.as_encoded_bytes(), b"\n"].concat()).await?;
        self.replies.acknowledgement().await
    }

    /// It listens meanwhile, since a sink that has ended makes no more room.
    async fn send(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        tokio::select! {
            biased;
            Ok(()) = self.writer.data_bytes(bytes) => return Ok(()),
            () = self.replies.until_closed() => {}
        }
        Err(self.replies.failure())
    }

    async fn finish(mut self) -> Result<(), Error> {
        self.writer.eof().await?;
        self.replies.until_closed().await;
        if self.replies.status == Some(0) { Ok(()) } else { Err(self.replies.failure()) }
    }
}

struct Replies {
    reader: ChannelReadHalf,
    output: VecDeque<u8>,
    errors: Vec<u8>,
    status: Option<u32>,
}

impl Replies {
    /// A zero says that all is well. Anything else begins a line that says what is not.
    async fn acknowledgement(&mut self) -> Result<(), Error> {
        while self.output.is_empty() && self.receive().await {}
        if self.output.pop_front_if(|byte| *byte == 0).is_some() {
            return Ok(());
        }
        while !self.output.iter().any(|byte| matches!(byte, b'\n' | 0)) && self.receive().await {}
        Err(self.failure())
    }

    async fn until_closed(&mut self) {
        while self.receive().await {}
    }

    /// Whether more may come.
    async fn receive(&mut self) -> bool {
        match self.reader.wait().await {
            Some(ChannelMsg::Data { data }) => self.output.extend(&*data),
            Some(ChannelMsg::ExtendedData { data, .. }) if self.errors.len() < MOST_BYTES_KEPT => {
                self.errors.extend(&*data);
            }
            Some(ChannelMsg::ExitStatus { exit_status }) => self.status = Some(exit_status),
            None | Some(ChannelMsg::Close | ChannelMsg::Failure) => return false,
            Some(_) => {}
        }
        self.output.len() < MOST_BYTES_KEPT
    }

    fn failure(&mut self) -> Error {
        if self.status == Some(COMMAND_NOT_FOUND) {
            return Error::NoScp;
        }
        let said = if self.output.is_empty() { &self.errors } else { &*self.output.make_contiguous() };
        let said = String::from_utf8_lossy(said).replace(char::is_control, " ");
        Error::Upload(match (said.trim(), self.status) {
            ("", Some(status)) => format!("scp ended with exit status {status}"),
            ("", None) => "the connection ended first".to_owned(),
            (said, _) => format!("the host said: {said}"),
        })
    }
}
