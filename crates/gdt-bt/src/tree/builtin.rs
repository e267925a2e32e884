//! The ports of the engine's nodes and of Nav2's.

use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::suggest::did_you_mean;

use super::blackboards::pointer;
use super::instantiate::{Builder, ports};
use super::{KeyId, Kind, Memory, NodeId, Port, Status};
use crate::catalog::{Builtin, Category, Format};
use crate::library::Direction;
use crate::script::{Binary, Expr, Script, Value};
use crate::xml::{Attribute, Element, unloadable};

/// Why a node has no kind of its own.
enum Unfit {
    /// An error is reported.
    Refused,
    Throws {
        why: String,
        help: String,
    },
    /// This port, which decides what the node does, is read from the blackboard.
    Dynamic(String),
}

type Fit<T> = Result<T, Unfit>;

fn missing(element: &Element, port: &str) -> Unfit {
    Unfit::Throws {
        why: format!("`{}` lacks its port `{port}`", element.id()),
        help: format!("add `{port}=\"..\"`"),
    }
}

fn needs_children(element: &Element, allowed: std::ops::RangeInclusive<usize>) -> Fit<()> {
    let (id, count) = (element.id(), element.children.len());
    let wanted = match (allowed.start(), allowed.end()) {
        _ if allowed.contains(&count) => return Ok(()),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    Err(Unfit::Throws {
        why: format!("`{id}` needs {wanted} children, and has {count}"),
        help: "add a child, or put several in a `Sequence`".into(),
    })
}

/// A port that must be known before the tree runs.
fn fixed<'e>(element: &'e Element, port: &str) -> Fit<Option<&'e Attribute>> {
    match element.attribute(port) {
        Some(given) if pointer(port, &given.value).is_some() => Err(Unfit::Dynamic(port.into())),
        given => Ok(given),
    }
}

impl Builder<'_> {
    pub(super) fn builtin(&mut self, builtin: &Builtin, element: &Element, at: NodeId) -> Kind {
        let id = builtin.name;
        if let Some(known) = builtin.ports() {
            for port in ports(element).filter(|it| known.clone().all(|name| name != it.name)) {
                let renamed = known
                    .clone()
                    .find(|it| it.split('_').next() == port.name.split('_').next());
                let help = did_you_mean(&port.name, known.clone());
                let help = help.or(renamed.map(|name| format!("did you mean `{name}`?")));
                let message = format!("`{id}` has no port `{}`", port.name);
                self.refuse(message, port.span, "the engine refuses this", help);
            }
        }
        match self.read_builtin(id, element, at) {
            Ok(kind) => kind,
            Err(Unfit::Refused) => Kind::Unknown,
            Err(Unfit::Throws { why, help }) => Kind::Throws { why, help },
            Err(Unfit::Dynamic(port)) => {
                let why = format!("`{id}` takes `{port}` from the blackboard");
                if matches!(builtin.category, Category::Control | Category::Decorator) {
                    return self.unknown(element, at, why);
                }
                self.assume(element.span, format!("{why}, so it may write any key"));
                self.stand_in(element, at, true)
            }
        }
    }

    fn read_builtin(&mut self, id: &str, element: &Element, at: NodeId) -> Fit<Kind> {
        use Status::{Failure, Running, Skipped, Success};
        let is_four = self.library.format == Format::Four;
        let ordered = |goes_on, yields, memory| Kind::Ordered {
            goes_on,
            yields,
            memory,
        };
        let map = |success, failure| Kind::Map { success, failure };
        Ok(match id {
            "Sequence" => ordered(Success, false, Memory::None),
            "Fallback" => ordered(Failure, false, Memory::None),
            "AsyncSequence" => ordered(Success, true, Memory::None),
            "AsyncFallback" => ordered(Failure, true, Memory::None),
            "SequenceWithMemory" => ordered(Success, true, Memory::Lasting),
            "SequenceStar" => ordered(Success, false, Memory::UntilHalted),
            "ReactiveSequence" => {
                self.warn_of_explicit_children(element);
                Kind::Reactive { goes_on: Success }
            }
            "ReactiveFallback" => Kind::Reactive { goes_on: Failure },
            "Parallel" if is_four => Kind::Parallel {
                successes: self.number(element, "success_count", Some(-1))?,
                failures: self.number(element, "failure_count", Some(1))?,
            },
            "Parallel" => Kind::Parallel {
                successes: self.number(element, "success_threshold", None)?,
                failures: self.number(element, "failure_threshold", Some(1))?,
            },
            "ParallelAll" => Kind::ParallelAll {
                failures: self.number(element, "max_failures", Some(1))?,
            },
            "IfThenElse" => needs_children(element, 2..=3).map(|()| Kind::IfThenElse)?,
            "WhileDoElse" => needs_children(element, 2..=3).map(|()| Kind::WhileDoElse)?,
            "Switch2" | "Switch3" | "Switch4" | "Switch5" | "Switch6" => {
                let cases = usize::from(id.as_bytes()[6] - b'0');
                let test = |case| {
                    self.comparison(
                        element,
                        ["variable", &format!("case_{case}")],
                        Binary::Matches,
                    )
                };
                let tests = (1..=cases).map(test).collect();
                needs_children(element, cases + 1..=cases + 1).map(|()| Kind::Switch(tests))?
            }
            "TryCatch" if element.children.len() == 1 => {
                self.refuse(
                    "`TryCatch` must have at least two children".into(),
                    element.span,
                    "it has 1",
                    None,
                );
                return Err(Unfit::Refused);
            }
            "TryCatch" => Kind::TryCatch {
                catches_halt: self.switch(element, "catch_on_halt", false)?,
            },
            "Inverter" => map(Failure, Success),
            "ForceSuccess" => map(Success, Success),
            "ForceFailure" => map(Failure, Failure),
            "Repeat" => Kind::Repeat {
                goes_on: Success,
                times: self.number(element, "num_cycles", None)?,
            },
            "RetryUntilSuccessful" | "RetryUntilSuccesful" => Kind::Repeat {
                goes_on: Failure,
                times: self.number(element, "num_attempts", None)?,
            },
            "KeepRunningUntilFailure" => Kind::KeepRunning,
            "Timeout" => Kind::Timeout(self.number(element, "msec", None)?),
            "Delay" => Kind::Delay(self.number(element, "delay_msec", None)?),
            "Sleep" => Kind::Sleep(self.number(element, "msec", None)?),
            "RunOnce" => Kind::RunOnce {
                then_skips: self.switch(element, "then_skip", true)?,
            },
            "Precondition" => Kind::Precondition {
                test: self.code(element, "if")?,
                otherwise: self.status(element, "else", Failure)?,
            },
            "LoopInt" | "LoopBool" | "LoopDouble" | "LoopString" => self.queue_loop(element, at)?,
            "SkipUnlessUpdated" => Kind::IfUpdated {
                key: self.entry(element)?,
                otherwise: Skipped,
            },
            "WaitValueUpdate" => Kind::IfUpdated {
                key: self.entry(element)?,
                otherwise: Running,
            },
            "WasEntryUpdated" => Kind::WasUpdated(self.entry(element)?),
            "BlackboardCheckInt"
            | "BlackboardCheckDouble"
            | "BlackboardCheckString"
            | "BlackboardCheckBool" => {
                let op = if id.ends_with("Int") {
                    Binary::Matches
                } else {
                    Binary::Equal
                };
                let test = self.comparison(element, ["value_A", "value_B"], op);
                Kind::Check {
                    test,
                    otherwise: self.status(element, "return_on_mismatch", Failure)?,
                }
            }
            "AlwaysSuccess" => Kind::Constant(Success),
            "AlwaysFailure" => Kind::Constant(Failure),
            "Script" => Kind::Script(self.code(element, "code")?),
            "ScriptCondition" => Kind::ScriptCondition(self.code(element, "code")?),
            "SetBlackboard" => {
                let given = element
                    .attribute("value")
                    .ok_or_else(|| missing(element, "value"))?;
                let (value, key) = (self.operand(given), self.named_key(element, "output_key")?);
                Kind::SetBlackboard(Script::of(Expr::creation(key, value), given.span))
            }
            "UnsetBlackboard" => Kind::UnsetBlackboard(self.named_key(element, "key")?),
            "PipelineSequence" => Kind::Pipeline,
            "RecoveryNode" => {
                needs_children(element, 2..=2)?;
                Kind::Recovery {
                    retries: self.number(element, "number_of_retries", Some(1))?,
                }
            }
            "RoundRobin" => {
                // Releases without the port always wrap around.
                let model = self.library.models.get(id);
                let has_port = model.map_or(is_four, |it| {
                    it.ports.iter().any(|port| port.name == "wrap_around")
                });
                Kind::RoundRobin {
                    wraps: self.switch(element, "wrap_around", !has_port)?,
                }
            }
            "NonblockingSequence" => Kind::Nonblocking,
            "PersistentSequence" => {
                let index = self.number(element, "current_child_idx", None)?;
                let move_to = |child: usize| {
                    let value = Expr::Literal(Value::Int(child as i64));
                    let key = index.statements[0].keys().pop();
                    Script::of(
                        key.map_or(value.clone(), |key| Expr::creation(key, value)),
                        index.span,
                    )
                };
                Kind::Persistent {
                    moves: (0..=element.children.len()).map(move_to).collect(),
                    index,
                }
            }
            "PauseResumeController" => {
                needs_children(element, 1..=4).map(|()| Kind::PauseResume)?
            }
            "SingleTrigger" => Kind::SingleTrigger,
            "ManualSelector" => self.unknown(element, at, "`ManualSelector` asks a person".into()),
            _ => {
                self.connect(element, at);
                match id {
                    "GoalUpdater" => Kind::GoalUpdater,
                    "PathLongerOnApproach" => Kind::PathLonger,
                    _ => Kind::Limiter,
                }
            }
        })
    }

    fn warn_of_explicit_children(&mut self, element: &Element) {
        let mut explicit = element
            .children
            .iter()
            .filter(|it| it.is_explicit() && !it.is_subtree());
        if let Some(child) = explicit
            .next()
            .filter(|_| self.library.format == Format::Four)
        {
            let message = format!(
                "BehaviorTree.CPP 4.8 and 4.10 refuse `<{} ID=..>` directly under `ReactiveSequence`",
                child.name
            );
            let mut warning = Diagnostic::warning(codes::ENGINES_DIFFER, message)
                .label(child.span, format!("gdt reads it as `<{}>`", child.id()))
                .help(format!(
                    "write `<{}>`, which every release takes",
                    child.id()
                ));
            for other in explicit {
                warning = warning.label(other.span, "and this");
            }
            self.diagnostics.push(warning);
        }
    }

    /// In format 4, the first port to name a key fixes its type, unless that is `string`.
    fn typed_operand(&mut self, given: &Attribute, ty: &'static str) -> Expr {
        let operand = self.operand(given);
        if let Expr::Key(key) = operand
            && self.library.format == Format::Four
            && self.boards.keys[key].initial.is_none()
        {
            let key = &mut self.boards.keys[key];
            let (first, span) = *key.port_type.get_or_insert((ty, given.span));
            if first != ty && first != "string" {
                let error = unloadable(
                    format!("`{}` is given two types", key.name),
                    given.span,
                    format!("this port takes `{ty}`"),
                );
                let error = error.label(span, format!("this one takes `{first}`"));
                self.diagnostics
                    .push(error.help("copy it to a second key with a `Script`"));
            }
        }
        operand
    }

    fn number(&mut self, element: &Element, port: &str, default: Option<i64>) -> Fit<Script> {
        let literal = |number, span| Script::of(Expr::Literal(Value::Int(number)), span);
        let Some(given) = element.attribute(port) else {
            return default
                .map(|it| literal(it, element.span))
                .ok_or_else(|| missing(element, port));
        };
        let is_time = port.ends_with("msec");
        let operand = self.typed_operand(given, if is_time { "unsigned" } else { "int" });
        let Expr::Literal(text) = &operand else {
            return Ok(Script::of(operand, given.span));
        };
        let (least, most) = if is_time {
            (0, u32::MAX.into())
        } else {
            (i32::MIN.into(), i32::MAX.into())
        };
        let number = text
            .leading_integer()
            .filter(|it| (least..=most).contains(it));
        number.map(|it| literal(it, given.span)).ok_or_else(|| {
            self.refuse_value(
                given,
                if is_time {
                    "a number of milliseconds"
                } else {
                    "an integer"
                },
            );
            Unfit::Refused
        })
    }

    fn switch(&mut self, element: &Element, port: &str, default: bool) -> Fit<bool> {
        fixed(element, port)?.map_or(Ok(default), |given| self.flag(given).ok_or(Unfit::Refused))
    }

    fn status(&mut self, element: &Element, port: &str, default: Status) -> Fit<Status> {
        let Some(given) = fixed(element, port)? else {
            return Ok(default);
        };
        match Status::ALL.into_iter().find(|it| it.name() == given.value) {
            Some(status) => Ok(status),
            None if self.library.format == Format::Three => Ok(default),
            None => {
                self.refuse_value(given, "`SUCCESS`, `FAILURE`, `RUNNING` or `SKIPPED`");
                Err(Unfit::Refused)
            }
        }
    }

    /// A port that the engine needs in order to make the node.
    fn required<'e>(&mut self, element: &'e Element, port: &str) -> Fit<&'e Attribute> {
        element.attribute(port).ok_or_else(|| {
            let message = format!("`{}` needs its port `{port}`", element.id());
            self.refuse(message, element.span, "it is not given", None);
            Unfit::Refused
        })
    }

    fn code(&mut self, element: &Element, port: &str) -> Fit<Script> {
        fixed(element, port)?;
        let given = self.required(element, port)?;
        self.script(given).ok_or(Unfit::Refused)
    }

    fn entry(&mut self, element: &Element) -> Fit<KeyId> {
        let given = self.required(element, "entry")?;
        Ok(match self.operand(given) {
            Expr::Key(key) => key,
            _ => self.boards.key(self.board, &given.value),
        })
    }

    /// A port whose text is a key's name.
    fn named_key(&mut self, element: &Element, port: &str) -> Fit<KeyId> {
        let given = element
            .attribute(port)
            .ok_or_else(|| missing(element, port))?;
        match pointer(port, &given.value) {
            Some(name) => Err(Unfit::Throws {
                why: format!(
                    "`{}` reads the key `{name}` to learn which key is meant",
                    element.id()
                ),
                help: format!("write `{port}=\"{name}\"`, with no braces"),
            }),
            None => Ok(self.boards.key(self.board, &given.value)),
        }
    }

    /// It is false if a port is missing.
    fn comparison(&mut self, element: &Element, ports: [&str; 2], op: Binary) -> Script {
        match ports.map(|port| element.attribute(port)) {
            [Some(left), Some(right)] => {
                let [first, second] = [left, right].map(|it| self.typed_operand(it, "string"));
                Script::of(Expr::binary(op, first, second), left.span)
            }
            _ => Script::of(Expr::Literal(Value::Int(0)), element.span),
        }
    }

    fn queue_loop(&mut self, element: &Element, at: NodeId) -> Fit<Kind> {
        let if_empty = self.status(element, "if_empty", Status::Success)?;
        let queue = self.required(element, "queue")?;
        let output = element.attribute("value").map(|it| (it, self.operand(it)));
        if let value @ Expr::Key(_) = self.operand(queue) {
            let port = |given: &Attribute, value, direction| Port {
                name: given.name.clone(),
                span: given.span,
                value,
                direction: Some(direction),
                is_optional: false,
            };
            let output = output.map(|(given, value)| port(given, value, Direction::Out));
            self.nodes[at].ports.extend(
                [port(queue, value, Direction::In)]
                    .into_iter()
                    .chain(output),
            );
            return Ok(Kind::Loop {
                items: None,
                if_empty,
            });
        }
        let mut items = Vec::new();
        for item in queue.value.split_terminator(';') {
            let text = Value::Text(item.into());
            let value = match element.id() {
                "LoopInt" => text.leading_integer().map(Value::Int),
                "LoopBool" => Value::Text(item.to_lowercase().into())
                    .integer()
                    .ok()
                    .map(Value::Int),
                "LoopDouble" => item.trim().parse().ok().map(Value::Real),
                _ => Some(text),
            };
            let Some(value) = value.map(Expr::Literal) else {
                self.refuse_value(queue, "values of the loop's type, with `;` between them");
                return Err(Unfit::Refused);
            };
            items.push(match output {
                Some((given, Expr::Key(key))) => Script::of(Expr::creation(key, value), given.span),
                _ => Script::of(value, queue.span),
            });
        }
        Ok(Kind::Loop {
            items: Some(items),
            if_empty,
        })
    }
}
