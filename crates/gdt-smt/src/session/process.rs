//! Z3 as a supervised child process.
//!
//! The solver has a process group of its own, so a wrapper script's children die with it. A
//! small shell in that group waits on a pipe from gdt and kills the group when the pipe closes,
//! which the kernel sees to however gdt ends.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Deadline, Failure, Session, excerpt, is_out_of_memory};

const WATCHDOG: &str = "trap '' HUP INT TERM; read -r line; kill -s KILL 0";
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// The exit code with which Z3 says so.
const OUT_OF_MEMORY: i32 = 101;
/// How much of the end of its standard error is kept.
const KEPT_ERROR_BYTES: usize = 400;

pub(crate) struct Process {
    group: Group,
    input: ChildStdin,
    output: ChildStdout,
    /// `None` once it has closed.
    errors: Option<ChildStderr>,
    last_errors: Vec<u8>,
    unsent: Vec<u8>,
    exchanges: u64,
}

/// Leads the group. It starts first, so that there is no moment with a solver and no watchdog.
struct Watchdog {
    shell: Child,
    killed: bool,
}

impl Watchdog {
    fn start() -> io::Result<Self> {
        let shell = (Command::new("/bin/sh").args(["-c", WATCHDOG]).env_clear())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Watchdog {
            shell,
            killed: false,
        })
    }

    fn group(&self) -> Pid {
        Pid::from_child(&self.shell)
    }

    fn kill_group(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            // The leader is not yet reaped, so the id is still ours.
            let _ = kill_process_group(self.group(), Signal::KILL);
            let _ = self.shell.wait();
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.kill_group();
    }
}

struct Group {
    solver: Child,
    watchdog: Watchdog,
}

impl Group {
    /// Kills every member, and says how the solver ended.
    fn kill(&mut self) -> io::Result<ExitStatus> {
        self.watchdog.kill_group();
        let _ = self.solver.kill();
        self.solver.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

impl Process {
    pub fn start(program: &Path, arguments: &[&str]) -> io::Result<Self> {
        let watchdog = Watchdog::start()?;
        let mut solver = (Command::new(program).args(arguments))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(watchdog.group().as_raw_nonzero().get())
            .spawn()?;
        let input = solver.stdin.take().expect("it was piped");
        let output = solver.stdout.take().expect("it was piped");
        let errors = solver.stderr.take().expect("it was piped");
        let group = Group { solver, watchdog };
        ioctl_fionbio(&input, true)?;
        ioctl_fionbio(&errors, true)?;
        Ok(Process {
            group,
            input,
            output,
            errors: Some(errors),
            last_errors: Vec::new(),
            unsent: Vec::new(),
            exchanges: 0,
        })
    }

    pub fn first_line(&mut self, deadline: Deadline) -> Result<String, Failure> {
        self.converse(deadline, |heard| heard.iter().position(|&b| b == b'\n'))
    }

    /// Writes what is unsent and reads meanwhile, until `end` finds where the answer ends.
    fn converse(
        &mut self,
        deadline: Deadline,
        end: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<String, Failure> {
        let (mut heard, mut buffer, mut sent) = (Vec::new(), [0; 4096], 0);
        loop {
            let wait = deadline.next_wait()?;
            if sent < self.unsent.len() {
                match self.input.write(&self.unsent[sent..]) {
                    Ok(count) => sent += count,
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    Err(_) => return Err(self.stopped()),
                }
            }
            if !self.await_output(sent < self.unsent.len(), wait)? {
                continue;
            }
            match self.output.read(&mut buffer)? {
                0 => return Err(self.stopped()),
                count => heard.extend_from_slice(&buffer[..count]),
            }
            let length = end(&heard);
            if length.is_some() || heard.len() > MAX_OUTPUT_BYTES {
                let text = String::from_utf8_lossy(&heard[..length.unwrap_or(buffer.len())]);
                if length.is_none() || sent < self.unsent.len() {
                    return Err(Failure::Garbage(text.into_owned()));
                }
                self.unsent.clear();
                return Ok(text.into_owned());
            }
        }
    }

    /// Whether there is something to read. If `writing`, room to write also ends the wait.
    fn await_output(&mut self, writing: bool, wait: Duration) -> io::Result<bool> {
        let mut pipes = vec![PollFd::new(&self.output, PollFlags::IN)];
        pipes.extend(self.errors.iter().map(|it| PollFd::new(it, PollFlags::IN)));
        pipes.extend(writing.then(|| PollFd::new(&self.input, PollFlags::OUT)));
        match poll(&mut pipes, Timespec::try_from(wait).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let is_ready = |pipe: &PollFd| !pipe.revents().is_empty();
        let has_output = is_ready(&pipes[0]);
        if self.errors.is_some() && is_ready(&pipes[1]) {
            self.read_errors();
        }
        Ok(has_output)
    }

    /// Empties the pipe of standard error, which would otherwise block the solver.
    fn read_errors(&mut self) {
        let mut buffer = vec![0; 64 << 10];
        match self.errors.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(0)) => self.errors = None,
            Some(Ok(count)) => self.last_errors.extend_from_slice(&buffer[..count]),
            Some(Err(_)) | None => {}
        }
        let excess = self.last_errors.len().saturating_sub(KEPT_ERROR_BYTES);
        self.last_errors.drain(..excess);
    }

    /// Ends a solver that has closed a pipe, and gives its status and its last words.
    fn stopped(&mut self) -> Failure {
        let status = self.group.kill();
        self.read_errors();
        let status = match status {
            Ok(status) if status.code() == Some(OUT_OF_MEMORY) => return Failure::OutOfMemory,
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        match String::from_utf8_lossy(&self.last_errors).trim() {
            "" => Failure::Stopped(status),
            words if is_out_of_memory(words) => Failure::OutOfMemory,
            words => Failure::Stopped(format!("{status}, after {}", excerpt(words))),
        }
    }
}

impl Session for Process {
    fn configure(&mut self, options: &str, _: Deadline) -> Result<(), Failure> {
        self.unsent.extend_from_slice(options.as_bytes());
        Ok(())
    }

    fn exchange(&mut self, commands: &[&str], deadline: Deadline) -> Result<String, Failure> {
        // The marker is new each time, so no late output can pass for this answer.
        self.exchanges += 1;
        let marker = format!("gdt-{}", self.exchanges);
        for part in [commands, &["\n(echo \"", &marker, "\")\n"]].concat() {
            self.unsent.extend_from_slice(part.as_bytes());
        }
        self.converse(deadline, |heard| {
            let lines = heard.strip_suffix(b"\n")?.trim_ascii_end();
            Some(lines.strip_suffix(marker.as_bytes())?.len())
        })
    }
}
