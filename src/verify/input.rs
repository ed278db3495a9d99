//! genacc's own standard input, which every run of the program gets from its start.
//!
//! A file is rewound. A stream is recorded as the runs read it, so one that never ends does no harm. A pipe is only
//! looked into until a program has taken something: a shell loop around `verify` may own what is in it.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionbio, ioctl_fionread};

const MAX_STREAM_BYTES: usize = 256 << 20;
/// What a pipe holds.
const CHUNK_BYTES: usize = 1 << 16;

pub enum Input {
    /// Also for a terminal, which could not give each run the same.
    Empty,
    File {
        file: File,
        start: u64,
    },
    Stream(Stream),
}

pub struct Stream {
    source: File,
    is_pipe: bool,
    record: Vec<u8>,
    /// Whether all of the record is still in the pipe too.
    is_peeked: bool,
    is_over: bool,
}

/// One run's way through the input.
pub struct Feed<'a> {
    input: &'a mut Input,
    /// The ends of the run's own pipe. Closing the writer ends its input.
    reader: Option<PipeReader>,
    writer: Option<PipeWriter>,
    sent: usize,
}

impl Input {
    /// There is one for the process, so that all programs of a suite get the same.
    pub fn standard() -> MutexGuard<'static, Self> {
        static INPUT: LazyLock<Mutex<Input>> = LazyLock::new(|| {
            let file = io::stdin().as_fd().try_clone_to_owned().map(File::from);
            Mutex::new(file.and_then(Input::of).unwrap_or(Input::Empty))
        });
        INPUT.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn of(mut file: File) -> io::Result<Self> {
        let kind = file.metadata()?.file_type();
        if file.is_terminal() {
            return Ok(Self::Empty);
        }
        if kind.is_file() {
            return Ok(Self::File { start: file.stream_position()?, file });
        }
        let is_pipe = kind.is_fifo();
        Ok(Self::Stream(Stream { source: file, is_pipe, record: Vec::new(), is_peeked: false, is_over: false }))
    }

    /// A feed, and the standard input of the run that it feeds.
    pub fn open(&mut self) -> io::Result<(Feed<'_>, Stdio)> {
        let (stdio, reader, writer) = match self {
            Self::Empty => (Stdio::null(), None, None),
            Self::File { file, .. } => (file.try_clone()?.into(), None, None),
            Self::Stream(_) => {
                let (reader, writer) = io::pipe()?;
                ioctl_fionbio(&writer, true)?;
                (reader.try_clone()?.into(), Some(reader), Some(writer))
            }
        };
        Ok((Feed { input: self, reader, writer, sent: 0 }, stdio))
    }

    /// Whether it is a stream with something in it, of which only a run can show how much the program needs.
    pub fn is_open_ended(&mut self) -> io::Result<bool> {
        let Self::Stream(stream) = self else { return Ok(false) };
        if stream.record.is_empty() {
            stream.extend(Duration::ZERO)?;
        }
        Ok(!stream.record.is_empty() && !stream.is_over)
    }

    /// Writes all that the runs could read so far.
    pub fn save(&mut self, path: &Path) -> io::Result<()> {
        let mut copy = File::create(path)?;
        match self {
            Self::Empty => Ok(()),
            Self::File { file, start } => {
                io::copy(file, &mut copy)?;
                file.seek(SeekFrom::Start(*start)).map(drop)
            }
            Self::Stream(stream) => copy.write_all(&stream.record),
        }
    }
}

impl Feed<'_> {
    /// Passes on what the run is ready for, and waits at most `pause`.
    pub fn step(&mut self, pause: Duration) -> io::Result<()> {
        let (Input::Stream(stream), Some(reader), Some(writer)) = (&mut *self.input, &self.reader, &mut self.writer)
        else {
            std::thread::sleep(pause);
            return Ok(());
        };
        if self.sent < stream.record.len() {
            if is_ready(&*writer, PollFlags::OUT, pause) {
                self.sent += writer.write(&stream.record[self.sent..])?;
            }
        } else if stream.is_over {
            self.writer = None;
        } else if stream.is_peeked && ioctl_fionread(reader)? > 0 {
            std::thread::sleep(pause);
        } else {
            stream.extend(pause)?;
        }
        Ok(())
    }

    /// How many bytes the run has read.
    pub fn finish(self) -> io::Result<u64> {
        if let Input::File { file, start } = self.input {
            let end = file.stream_position()?;
            file.seek(SeekFrom::Start(*start))?;
            return Ok(end.saturating_sub(*start));
        }
        let unread = self.reader.map_or(Ok(0), ioctl_fionread)?;
        Ok((self.sent as u64).saturating_sub(unread))
    }
}

impl Stream {
    /// Records more, if it comes within `pause`.
    fn extend(&mut self, pause: Duration) -> io::Result<()> {
        if std::mem::take(&mut self.is_peeked) {
            self.source.read_exact(&mut vec![0; self.record.len()])?;
        }
        if !is_ready(&self.source, PollFlags::IN, pause) {
            return Ok(());
        }
        let mut chunk = vec![0; CHUNK_BYTES];
        let peeks = self.is_pipe && self.record.is_empty();
        // What cannot be read, such as the descriptor that `nohup` leaves, is an empty input.
        let count = if peeks { peek(&self.source, &mut chunk) } else { self.source.read(&mut chunk) }.unwrap_or(0);
        self.record.extend(&chunk[..count]);
        (self.is_peeked, self.is_over) = (peeks, count == 0);
        if self.record.len() > MAX_STREAM_BYTES {
            let limit = MAX_STREAM_BYTES >> 20;
            return Err(io::Error::other(format!("its standard input is over {limit} MiB, so it must be a file")));
        }
        Ok(())
    }
}

fn is_ready(file: impl AsFd, wanted: PollFlags, pause: Duration) -> bool {
    poll(&mut [PollFd::new(&file, wanted)], Some(&pause.try_into().unwrap_or_default())).is_ok_and(|count| count > 0)
}

/// Reads from a pipe, and leaves the bytes in it.
#[cfg(target_os = "linux")]
fn peek(pipe: &File, chunk: &mut [u8]) -> io::Result<usize> {
    let (mut reader, writer) = io::pipe()?;
    let count = rustix::pipe::tee(pipe, writer, chunk.len(), rustix::pipe::SpliceFlags::empty())?;
    reader.read_exact(&mut chunk[..count]).map(|()| count)
}

/// The checks' runtimes need Linux too.
#[cfg(not(target_os = "linux"))]
fn peek(_: &File, _: &mut [u8]) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
