//! Z3 as a library, on a thread of its own so that a query can be given up.

use std::ffi::{CStr, CString};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use z3::Context;

use super::{Deadline, Failure, Session};

const STACK_BYTES: usize = 64 << 20;
/// Z3 forgets an interruption that comes between two commands, so it is repeated.
const INTERRUPTIONS: u32 = 100;
const INTERRUPTION_INTERVAL: Duration = Duration::from_millis(10);

/// `set-option` passes its value through a table that all contexts share.
static OPTIONS: Mutex<()> = Mutex::new(());

pub(crate) fn version() -> String {
    let number = z3::full_version().trim_start_matches("Z3 ");
    format!("Z3 {number}")
}

/// A context that its thread has not yet freed.
struct Live(z3_sys::Z3_context);

// SAFETY: another thread only calls `Z3_interrupt`, which is made for that.
unsafe impl Send for Live {}

pub(crate) struct InProcess {
    commands: Sender<CString>,
    answers: Receiver<String>,
    context: Arc<Mutex<Option<Live>>>,
    busy: bool,
}

impl InProcess {
    pub fn start() -> std::io::Result<Self> {
        let ((commands, to_run), (to_send, answers)) = (channel(), channel());
        let context = Arc::default();
        let shared = Arc::clone(&context);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn(move || serve(&to_run, &to_send, &shared))?;
        Ok(InProcess {
            commands,
            answers,
            context,
            busy: false,
        })
    }
}

fn serve(commands: &Receiver<CString>, answers: &Sender<String>, live: &Mutex<Option<Live>>) {
    let context = Context::thread_local();
    let raw = context.get_z3_context();
    *live.lock().unwrap_or_else(PoisonError::into_inner) = Some(Live(raw));
    for text in commands {
        // SAFETY: the context is this thread's, and its answer is copied before the next call.
        let answer = unsafe { CStr::from_ptr(z3_sys::Z3_eval_smtlib2_string(raw, text.as_ptr())) };
        let _ = answers.send(answer.to_string_lossy().into_owned());
    }
    *live.lock().unwrap_or_else(PoisonError::into_inner) = None;
}

impl Session for InProcess {
    fn configure(&mut self, options: &str, deadline: Deadline) -> Result<(), Failure> {
        let _alone = OPTIONS.lock();
        match self.exchange(&[options], deadline)? {
            answer if answer.trim().is_empty() => Ok(()),
            answer => Err(Failure::Garbage(answer)),
        }
    }

    fn exchange(&mut self, commands: &[&str], deadline: Deadline) -> Result<String, Failure> {
        let stopped = || Failure::Stopped("its thread ended".into());
        let text = CString::new(commands.concat()).map_err(std::io::Error::from)?;
        self.commands.send(text).map_err(|_| stopped())?;
        self.busy = true;
        loop {
            match self.answers.recv_timeout(deadline.next_wait()?) {
                Ok(answer) => {
                    self.busy = false;
                    return Ok(answer);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            }
        }
    }
}

impl Drop for InProcess {
    fn drop(&mut self) {
        for _ in 0..INTERRUPTIONS {
            if !self.busy {
                break;
            }
            if let Ok(Some(Live(raw))) = self.context.lock().as_deref() {
                // SAFETY: the context lives while it is listed, and the lock is held.
                unsafe { z3_sys::Z3_interrupt(*raw) };
            }
            let answer = self.answers.recv_timeout(INTERRUPTION_INTERVAL);
            self.busy = answer == Err(RecvTimeoutError::Timeout);
        }
        if !self.busy {
            // Z3 must not still be freeing a context when the program runs its exit handlers.
            self.commands = channel().0;
            let _ = self.answers.recv();
        }
    }
}
