//! Runs the trimmer from async code. A long action is a future, and to cancel it is to drop it.
//! The story is that of tick.rs. Only `sleep` and `block_on` would be your runtime's.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use trimmer::trimmer::{Action, Controller, Outcome};
use trimmer::{Environment, Fault, Parameters, Step};

static ESTOP: AtomicBool = AtomicBool::new(false);

/// The blade turns for as long as this lives.
struct Blade {
    row: i64,
    is_done: bool,
}

impl Drop for Blade {
    fn drop(&mut self) {
        println!(
            "row {} is cut{}",
            self.row,
            if self.is_done { "" } else { " short" }
        );
    }
}

/// The blade is on before the future is first polled, so within the step that starts it.
fn cut(row: i64) -> impl Future<Output = Outcome> {
    println!("blade on for row {row}");
    let blade = Blade {
        row,
        is_done: false,
    };
    async move {
        let mut blade = blade;
        sleep(50).await;
        ESTOP.fetch_or(row == 3, Ordering::Relaxed);
        if row > 1 {
            std::future::pending::<()>().await;
        }
        blade.is_done = true;
        Outcome::Succeeded
    }
}

async fn drive() -> Result<(), Fault> {
    let (params, epoch) = (Parameters::DEFAULT, Instant::now());
    let (mut agent, mut env) = (Controller::new(params)?, Environment::new(&params)?);
    let mut running = BTreeMap::<i64, Pin<Box<dyn Future<Output = Outcome>>>>::new();
    let mut orders = vec![3, 2, 1];
    loop {
        env.estop = ESTOP.load(Ordering::Relaxed);
        orders.pop_if(|&mut row| env.post_trimmer_trim(&params, row).is_ok());
        let now = epoch.elapsed().as_millis() as i64;
        let until = match agent.step(&mut env, now)? {
            Step::Perform(action) => {
                match action {
                    Action::StartCut { ticket, row } => {
                        drop(running.insert(ticket, Box::pin(cut(row))))
                    }
                    Action::CancelCut { ticket, .. } => drop(running.remove(&ticket)),
                }
                agent.report(&mut env, Outcome::Succeeded)?;
                continue;
            }
            Step::Wait if env.estop => return Ok(()),
            Step::Wait => None,
            Step::WaitUntil(time) => Some(time),
            _ => continue,
        };

        // Sleeps until an action ends, the stop is pressed or the time has come.
        let mut timer = until.map(|time| Box::pin(sleep((time - now) as u64)));
        let ended = poll_fn(|context| {
            for (&ticket, action) in &mut running {
                if let Poll::Ready(outcome) = action.as_mut().poll(context) {
                    return Poll::Ready(Some((ticket, outcome)));
                }
            }
            let is_due = timer
                .as_mut()
                .is_some_and(|it| it.as_mut().poll(context).is_ready());
            match is_due || ESTOP.load(Ordering::Relaxed) != env.estop {
                true => Poll::Ready(None),
                false => Poll::Pending,
            }
        });
        if let Some((ticket, outcome)) = ended.await {
            running.remove(&ticket);
            agent.finish(ticket, outcome)?;
        }
    }
}

fn main() -> Result<(), Fault> {
    block_on(drive())?;
    println!("stopped");
    Ok(())
}

async fn sleep(milliseconds: u64) {
    let (end, mut is_set) = (Instant::now() + Duration::from_millis(milliseconds), false);
    poll_fn(|context| {
        if !std::mem::replace(&mut is_set, true) {
            let waker = context.waker().clone();
            thread::spawn(move || {
                thread::sleep(end.saturating_duration_since(Instant::now()));
                waker.wake();
            });
        }
        if Instant::now() < end {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    })
    .await
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (mut future, waker) = (pin!(future), Arc::new(Unpark(thread::current())).into());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
