//! Queries: from the cache, or from a pool of solvers.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use gdt_core::logic::{Term, Terms};
use rustc_hash::FxHashMap;

use crate::cache::{Cache, Digest, Folder, Key};
use crate::dag::Dag;
use crate::encode::{Features, Query};
use crate::release::Release;
use crate::session::{Deadline, Failure, Session, is_out_of_memory, process::Process};
use crate::strategy::{self, Strategy};
use crate::{Error, Model, locate, memory};

/// Backs up the work limit of a quick query, with room for a busy machine.
const QUICK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Z3 as supervised child processes.
    #[default]
    Process,
    /// Z3 as a library. Needs the feature `z3-crate`.
    InProcess,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub backend: Backend,
    /// For each query, over all the ways in which it is tried.
    pub timeout: Duration,
    pub seed: u32,
    /// The folder that keeps answers between runs. By default there is none.
    pub cache: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            backend: Backend::default(),
            timeout: Duration::from_secs(10),
            seed: 0,
            cache: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effort {
    /// One short try, for guesses and hints.
    Quick,
    /// Every way that may help, until the timeout.
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Unsat,
    Sat,
    /// Holds the reason, as a clause for a person to read.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub answer: Answer,
    /// An earlier run found the answer.
    pub cached: bool,
}

#[derive(Clone, Debug)]
pub enum Found {
    Model(Model),
    Unsat,
    Unknown(String),
}

enum Launcher {
    Process(PathBuf),
    #[cfg(feature = "z3-crate")]
    InProcess,
}

/// A session with one scope open, and the work limit that it has now.
struct Worker {
    session: Box<dyn Session>,
    work_limit: u32,
}

/// One query in one run. Later askers wait for the first.
type Asked = Arc<OnceLock<Answer>>;

/// Answers queries from any number of threads. Dropping it stops its solvers and saves the cache.
pub struct Solver {
    options: Options,
    launcher: Launcher,
    version: String,
    release: Release,
    identity: String,
    key: Key,
    folder: Option<Folder>,
    cache: Option<Cache>,
    asked: Mutex<FxHashMap<(Digest, Effort), Asked>>,
    idle: Mutex<Vec<Worker>>,
    cancelled: AtomicBool,
    ran_out_of_time: AtomicBool,
}

impl Solver {
    /// Uses `GDT_Z3`, else the Z3 that `gdt setup` installed, else `z3` on PATH.
    pub fn find(options: Options) -> Result<Solver, Error> {
        let folder = options.cache.as_deref().and_then(Folder::open);
        let (launcher, version, fingerprint) = match options.backend {
            Backend::Process => {
                let found = locate::find(folder.as_ref())?;
                (
                    Launcher::Process(found.path),
                    found.version,
                    found.fingerprint,
                )
            }
            #[cfg(feature = "z3-crate")]
            Backend::InProcess => {
                let version = crate::session::in_process::version();
                (Launcher::InProcess, version, "in process".into())
            }
            #[cfg(not(feature = "z3-crate"))]
            Backend::InProcess => return Err(Error::NoInProcessBackend),
        };
        let release = Release::of(&version);
        if release < Release::OLDEST {
            return Err(Error::TooOld(version));
        }
        let (seed, ways) = (options.seed, strategy::REVISION);
        let identity = format!("{version}, seed {seed}, ways {ways}, {fingerprint}");
        Ok(Solver {
            key: (folder.as_ref()).map_or_else(Key::default, |folder| folder.key(&identity)),
            cache: folder.as_ref().map(Cache::load),
            folder,
            release,
            identity,
            options,
            launcher,
            version,
            asked: Mutex::default(),
            idle: Mutex::default(),
            cancelled: AtomicBool::new(false),
            ran_out_of_time: AtomicBool::new(false),
        })
    }

    /// Such as `Z3 5.5.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// All that the answers depend on besides the queries: the solver, its seed and the ways to ask.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether the clock, and not a work limit, has left some query unknown. Only then may another
    /// run get further.
    pub fn ran_out_of_time(&self) -> bool {
        self.ran_out_of_time.load(Ordering::Relaxed)
    }

    /// Keeps a text in the cache folder, if there is one, for later runs to [`Solver::recall`].
    pub fn remember(&self, key: &str, text: &str) {
        self.folder.iter().for_each(|it| it.write_note(key, text));
    }

    /// The text that was last kept under this key, unless it has been dropped. It is only a hint:
    /// whatever it says must be checked again.
    pub fn recall(&self, key: &str) -> Option<String> {
        self.folder.as_ref()?.read_note(key)
    }

    /// From now on, every query that needs a solver is unknown, the running ones included.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
        lock(&self.idle).clear();
    }

    /// Whether the facts can all be true.
    pub fn check(&self, terms: &Terms, facts: &[Term], effort: Effort) -> Checked {
        if let Some((terms, facts)) = terms.without_counts(facts) {
            return self.check(&terms, &facts, effort);
        }
        let dag = Dag::new(terms, facts);
        let query = Query::new(&dag);
        let digest = Digest::new(&self.key, &query.text);
        if let Some(sat) = self.cache.as_ref().and_then(|cache| cache.get(digest)) {
            return Checked {
                answer: if sat { Answer::Sat } else { Answer::Unsat },
                cached: true,
            };
        }
        let asked = Arc::clone(lock(&self.asked).entry((digest, effort)).or_default());
        let answer = asked.get_or_init(|| {
            let answer = self.decide(&query.text, &dag, effort, self.deadline(effort));
            if let (Some(cache), Answer::Sat | Answer::Unsat) = (&self.cache, &answer) {
                cache.insert(digest, answer == Answer::Sat);
            }
            answer
        });
        Checked {
            answer: answer.clone(),
            cached: false,
        }
    }

    /// Asks once whether any of these easy queries is satisfiable, which costs less than asking
    /// each. If none is, [`Solver::check`] knows that of each from then on.
    pub fn try_together(&self, terms: &Terms, queries: &[Vec<Term>]) {
        if terms.has_counts() {
            return;
        }
        let digest =
            |facts: &Vec<Term>| Digest::new(&self.key, &Query::new(&Dag::new(terms, facts)).text);
        let is_known = |digest: Digest| {
            (self.cache.as_ref()).is_some_and(|cache| cache.get(digest).is_some())
                || lock(&self.asked).contains_key(&(digest, Effort::Full))
        };
        // If one is known, so are most of the others.
        if queries.last().map(digest).is_none_or(is_known) {
            return;
        }
        let mut joint = terms.clone();
        let mut sorted = Vec::from_iter(queries.iter().map(Vec::as_slice));
        sorted.sort_unstable();
        let any = [any_of(&mut joint, &sorted)];
        let dag = Dag::new(&joint, &any);
        let features = Features::of(&dag);
        if features.quantifiers || features.nonlinear {
            return;
        }
        let deadline = self.deadline(Effort::Quick);
        if self.decide(&Query::new(&dag).text, &dag, Effort::Quick, deadline) != Answer::Unsat {
            return;
        }
        for digest in queries.iter().map(digest) {
            (self.cache.iter()).for_each(|cache| cache.insert(digest, false));
            (lock(&self.asked).entry((digest, Effort::Full)))
                .or_insert_with(|| Arc::new(Answer::Unsat.into()));
        }
    }

    /// Values that make the facts all true. They are checked before they are returned.
    pub fn model(&self, terms: &Terms, facts: &[Term], effort: Effort) -> Found {
        let dag = Dag::new(terms, facts);
        if let Some((wider, weaker)) = terms.without_counts(facts) {
            return match self.model(&wider, &weaker, effort) {
                Found::Model(model) => match model.restricted_to(terms) {
                    model if model.satisfies(&dag) == Some(true) => Found::Model(model),
                    _ => Found::Unknown("the solver knows too little of a `count`".into()),
                },
                other => other,
            };
        }
        let query = Query::new(&dag);
        let deadline = self.deadline(effort);
        let found = self.search(&query.text, &dag, effort, deadline, |session, limit| {
            let text = session.exchange(&["(get-model)"], limit)?;
            let model = Model::parse(&text, &query).ok_or(Failure::Garbage(text))?;
            Ok(self.confirm(model, &query, &dag, effort, deadline))
        });
        match found {
            Ok(Some(model)) => Found::Model(model),
            Ok(None) => Found::Unsat,
            Err(reason) => Found::Unknown(reason),
        }
    }

    /// Takes note of a failure that leaves a query unknown.
    pub(crate) fn note(&self, failure: &Failure) {
        if let Failure::Timeout = failure {
            self.ran_out_of_time.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn deadline(&self, effort: Effort) -> Deadline<'_> {
        let time = match effort {
            Effort::Quick => self.options.timeout.min(QUICK_TIMEOUT),
            Effort::Full => self.options.timeout,
        };
        Deadline::after(time, &self.cancelled)
    }

    /// Evaluates the facts in the model. What evaluation cannot settle is asked as a query in
    /// which every symbol has the model's value.
    fn confirm(
        &self,
        mut model: Model,
        query: &Query,
        dag: &Dag,
        effort: Effort,
        deadline: Deadline,
    ) -> Result<Model, String> {
        match model.satisfies(dag) {
            Some(true) => return Ok(model),
            Some(false) => return Err("the solver's model is wrong".into()),
            None => {}
        }
        let (pinned, formula) = (model.as_definitions(dag.terms, query), query.formula());
        let ask = |text: String| self.decide(&text, dag, effort, deadline);
        // The quotient by zero cannot be pinned, so then it is enough that some choice fits.
        let confirmed = match ask(format!("{pinned}(assert (not {formula}))")) {
            Answer::Unsat => true,
            _ if Features::of(dag).partial => {
                ask(format!("{pinned}(assert {formula})")) == Answer::Sat
            }
            _ => false,
        };
        if !confirmed {
            return Err("the solver's model could not be confirmed".into());
        }
        model.remember_as_true(dag);
        Ok(model)
    }

    fn decide(&self, text: &str, dag: &Dag, effort: Effort, deadline: Deadline) -> Answer {
        match self.search(text, dag, effort, deadline, |_, _| Ok(Ok(()))) {
            Ok(Some(())) => Answer::Sat,
            Ok(None) => Answer::Unsat,
            Err(reason) => Answer::Unknown(reason),
        }
    }

    /// Tries each strategy until one finds the query unsatisfiable (`None`), or satisfiable with
    /// evidence that `on_sat` accepts.
    fn search<T>(
        &self,
        text: &str,
        dag: &Dag,
        effort: Effort,
        deadline: Deadline,
        on_sat: impl Fn(&mut dyn Session, Deadline) -> Result<Result<T, String>, Failure>,
    ) -> Result<Option<T>, String> {
        let (first, more) = match effort {
            Effort::Quick => (strategy::QUICK, None),
            Effort::Full => (strategy::FIRST, Some(dag)),
        };
        let more = more.into_iter().flat_map(|dag| {
            strategy::fallbacks(Features::of(dag), self.release, self.options.timeout)
        });
        let (mut reason, mut is_late) = (String::new(), false);
        for strategy in std::iter::once(first).chain(more) {
            let limit = deadline.share(strategy.time_parts);
            match self.attempt(text, strategy, limit, &on_sat) {
                Ok(Ok(decided)) => return Ok(decided),
                Ok(Err(why)) => reason = why,
                Err(Failure::Timeout) => is_late = true,
                Err(failure) => return Err(failure.to_string()),
            }
        }
        if is_late {
            self.note(&Failure::Timeout);
            reason = Failure::Timeout.to_string();
        }
        if dag.is_quantified() && !self.release.eliminates_soundly() {
            reason += UNTESTED_RELEASE;
        }
        Err(reason)
    }

    /// The inner error is an honest "don't know". After the outer one the solver is stopped.
    fn attempt<T>(
        &self,
        text: &str,
        strategy: Strategy,
        deadline: Deadline,
        on_sat: impl Fn(&mut dyn Session, Deadline) -> Result<Result<T, String>, Failure>,
    ) -> Result<Result<Option<T>, String>, Failure> {
        deadline.next_wait()?;
        let (mut worker, scope) = self.worker(strategy, deadline)?;
        let reply = (worker.session).exchange(&[scope, text, "\n", strategy.command], deadline)?;
        let outcome = match reply.trim() {
            "unsat" => Ok(None),
            "sat" => on_sat(&mut *worker.session, deadline)?.map(Some),
            // A solver that met its work limit may be left in a poor state, so it is not reused.
            "unknown" => return Ok(Err(GAVE_UP.into())),
            _ if is_work_limit_error(&reply) => return Ok(Err(GAVE_UP.into())),
            _ if is_out_of_memory(&reply) => return Err(Failure::OutOfMemory),
            _ => return Err(Failure::Garbage(reply)),
        };
        if strategy.incremental {
            lock(&self.idle).push(worker);
        }
        Ok(outcome)
    }

    /// A new solver, with these options after the usual ones.
    pub(crate) fn session(
        &self,
        options: &str,
        deadline: Deadline,
    ) -> Result<Box<dyn Session>, Failure> {
        let mut session: Box<dyn Session> = match &self.launcher {
            Launcher::Process(path) => {
                // To Z3, zero is no limit.
                let megabytes = memory::solver_limit().map_or(0, |limit| limit.bytes >> 20);
                let memory = format!("-memory:{megabytes}");
                Box::new(Process::start(path, &["-in", "-smt2", &memory])?)
            }
            #[cfg(feature = "z3-crate")]
            Launcher::InProcess => Box::new(crate::session::in_process::InProcess::start()?),
        };
        let seed = self.options.seed;
        let seeds = ["smt.random_seed", "sat.random_seed", "nlsat.seed"]
            .map(|option| format!("(set-option :{option} {seed})\n"));
        session.configure(&(seeds.concat() + strategy::OPTIONS + options), deadline)?;
        Ok(session)
    }

    /// A solver that is set up for the strategy, and the commands that give it an empty scope.
    fn worker(
        &self,
        strategy: Strategy,
        deadline: Deadline,
    ) -> Result<(Worker, &'static str), Failure> {
        let work_limit = strategy.work_limit;
        let limit = || format!("(set-option :rlimit {work_limit})\n");
        let idle = (strategy.incremental).then(|| lock(&self.idle).pop());
        if let Some(mut worker) = idle.flatten() {
            if std::mem::replace(&mut worker.work_limit, work_limit) != work_limit {
                worker.session.configure(&limit(), deadline)?;
            }
            return Ok((worker, "(pop 1)\n(push 1)\n"));
        }
        let session = self.session(&limit(), deadline)?;
        let worker = Worker {
            session,
            work_limit,
        };
        Ok((
            worker,
            if strategy.incremental {
                "(push 1)\n"
            } else {
                ""
            },
        ))
    }
}

/// That all the facts of some query hold, with what several start with said once. They are sorted.
fn any_of(terms: &mut Terms, queries: &[&[Term]]) -> Term {
    let groups = queries.chunk_by(|a, b| a.first() == b.first());
    let cases = Vec::from_iter(groups.map(|alike| {
        let (first, last) = (alike[0], alike[alike.len() - 1]);
        let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
        let rest = match shared == first.len() {
            true => Term::TRUE,
            false => any_of(terms, &Vec::from_iter(alike.iter().map(|it| &it[shared..]))),
        };
        terms.and(first[..shared].iter().copied().chain([rest]))
    }));
    terms.or(cases)
}

const GAVE_UP: &str = "the solver could not decide it";
const UNTESTED_RELEASE: &str =
    ", and gdt eliminates quantifiers only with a Z3 such as `gdt setup --force` installs";

/// Outside `check-sat`, and in some tactics, Z3 reports its work limit as an error.
fn is_work_limit_error(reply: &str) -> bool {
    reply.starts_with("(error") && (reply.contains("canceled") || reply.contains("resource limit"))
}

/// A panic elsewhere leaves these tables whole, so they stay usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
