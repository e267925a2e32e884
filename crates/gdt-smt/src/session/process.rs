//! Z3 as a supervised child process.
//!
//! The solver has a process group of its own, so a wrapper script's children die with it. A
//! small shell in that group waits on a pipe from gdt and kills the group when the pipe closes,
//! which the kernel sees to however gdt ends.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use super::{Deadline, Failure, Session};

const WATCHDOG: &str = "trap '' HUP INT TERM; read -r line; kill -s KILL 0";
const MAX_OUTPUT_BYTES: usize = 64 << 20;

pub(crate) struct Process {
    group: Group,
    input: ChildStdin,
    output: ChildStdout,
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

    fn group(&self) -> libc::pid_t {
        self.shell.id() as libc::pid_t
    }

    fn kill_group(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            // SAFETY: no memory is involved. The leader is not yet reaped, so the id is still ours.
            unsafe { libc::killpg(self.group(), libc::SIGKILL) };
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
    fn kill(&mut self) -> String {
        self.watchdog.kill_group();
        let _ = self.solver.kill();
        (self.solver.wait()).map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Process {
    pub fn start(program: &Path, arguments: &[&str]) -> io::Result<Self> {
        let watchdog = Watchdog::start()?;
        let mut solver = (Command::new(program).args(arguments))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(watchdog.group())
            .spawn()?;
        let input = solver.stdin.take().expect("it was piped");
        let output = solver.stdout.take().expect("it was piped");
        let group = Group { solver, watchdog };
        // SAFETY: the descriptor is open, and the call takes no pointer.
        if unsafe { libc::fcntl(input.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Process {
            group,
            input,
            output,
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
                    Err(_) => return Err(Failure::Stopped(self.group.kill())),
                }
            }
            if !self.await_output(sent < self.unsent.len(), wait)? {
                continue;
            }
            match self.output.read(&mut buffer)? {
                0 => return Err(Failure::Stopped(self.group.kill())),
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
    fn await_output(&self, writing: bool, wait: Duration) -> io::Result<bool> {
        let watch = |fd, events| libc::pollfd {
            fd,
            events,
            revents: 0,
        };
        let mut pipes = [
            watch(self.output.as_raw_fd(), libc::POLLIN),
            watch(self.input.as_raw_fd(), libc::POLLOUT),
        ];
        let (count, milliseconds) = (if writing { 2 } else { 1 }, wait.as_millis() as i32 + 1);
        // SAFETY: `pipes` holds at least `count` entries.
        if unsafe { libc::poll(pipes.as_mut_ptr(), count, milliseconds) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(pipes[0].revents != 0)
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
