//! Proofs in the background, one at a time.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::Scope;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use gdt_engine::internal::report::Report;
use gdt_engine::internal::show::{self, Inferred};
use gdt_engine::internal::{self, Progress, Request, with_large_stack};
use gdt_engine::{Design, Method, Verdict};

/// No solver is started for a text that the next keystroke replaces.
const QUIET_TIME: Duration = Duration::from_millis(40);

/// Every design gets its first stage before any gets a later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// With no guessing, which can take seconds where a design is wrong.
    Plain,
    Guessing,
    Inference,
}

struct Job {
    design: Arc<Design>,
    progress: Arc<Progress>,
    stage: Stage,
}

pub enum Finding {
    Proof { report: Box<Report>, is_final: bool },
    Inferred(Inferred),
    Trouble(String),
}

/// Stands for the work on one text, and cancels it when it is dropped.
pub struct Ticket(Arc<Progress>);

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// What was found, and for which [`Ticket`].
pub struct Answer {
    progress: Arc<Progress>,
    pub finding: Finding,
}

impl Answer {
    pub fn is_for(&self, ticket: &Ticket) -> bool {
        Arc::ptr_eq(&self.progress, &ticket.0)
    }
}

pub struct Prover(Sender<Job>);

impl Prover {
    /// Its thread ends once it and all its tickets are dropped.
    pub fn start<'s>(scope: &'s Scope<'s, '_>, request: Request) -> (Self, Receiver<Answer>) {
        let ((jobs, inbox), (outbox, answers)) = (unbounded(), unbounded());
        scope.spawn(move || with_large_stack(|| work(&inbox, &outbox, &request)));
        (Self(jobs), answers)
    }

    pub fn prove(&self, design: Arc<Design>) -> Ticket {
        let progress = Arc::<Progress>::default();
        let ticket = Ticket(progress.clone());
        // The tree proof alone does nothing for a behaviour tree.
        let stage = match internal::checked(&design).sources.has_xml() {
            true => Stage::Guessing,
            false => Stage::Plain,
        };
        let _ = self.0.send(Job {
            design,
            progress,
            stage,
        });
        ticket
    }
}

fn work(inbox: &Receiver<Job>, outbox: &Sender<Answer>, request: &Request) {
    let mut jobs = VecDeque::new();
    loop {
        if jobs.is_empty() {
            let Ok(first) = inbox.recv() else { return };
            jobs.push_back(first);
            std::thread::sleep(QUIET_TIME);
        }
        jobs.extend(inbox.try_iter());
        jobs.retain(|job| !job.progress.is_cancelled());
        jobs.make_contiguous().sort_by_key(|job| job.stage);
        let Some(job) = jobs.pop_front() else {
            continue;
        };
        let done = catch_unwind(AssertUnwindSafe(|| run(&job, request)));
        let (finding, next) = match done {
            Ok(Ok(done)) => done,
            Ok(Err(error)) => (Finding::Trouble(error.to_string()), None),
            Err(_) => (
                Finding::Trouble("internal error; `gdt show` on this design says more".into()),
                None,
            ),
        };
        let progress = job.progress.clone();
        let _ = outbox.send(Answer { progress, finding });
        jobs.extend(next.map(|stage| Job { stage, ..job }));
    }
}

fn run(job: &Job, request: &Request) -> Result<(Finding, Option<Stage>), gdt_engine::Error> {
    if job.stage == Stage::Inference {
        let inferred = show::infer(&job.design, request, &job.progress)?;
        return Ok((Finding::Inferred(inferred), None));
    }
    let guess = job.stage == Stage::Guessing;
    let report = internal::prove(
        &job.design,
        &Request {
            guess,
            // The first answer is to come at once.
            methods: match guess || !request.guess {
                true => request.methods.clone(),
                false => vec![Method::Tree],
            },
            ..request.clone()
        },
        &job.progress,
    )?;
    let is_final = guess || !request.guess || report.verdict == Verdict::Proved;
    let next = if is_final {
        Stage::Inference
    } else {
        Stage::Guessing
    };
    Ok((
        Finding::Proof {
            report: Box::new(report),
            is_final,
        },
        Some(next),
    ))
}
