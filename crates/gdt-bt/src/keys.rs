//! How each key of the blackboard is held in the design.
//!
//! Most keys take few values. Their variable is a position in a table of those, and each script is
//! worked out for every position beforehand. What a leaf or the host writes is `Unknown`.

use crate::lower::Settings;
use crate::program::Term;
use crate::script::{Binary, Expr, Operand, Sort, Unary, Value, evaluate};
use crate::tree::{KeyId, Kind, Purpose, Tree};

/// An expression whose keys have more combinations of values than this may have any value.
pub const MOST_CASES: usize = 1 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Unset,
    Unknown,
    Known(Value),
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// It starts with the first.
    Table(Vec<Content>),
    /// An integer of any size.
    Counter,
    /// The contract's variable or constant of this name.
    Declared(Sort),
}

pub struct KeyPlan {
    pub storage: Storage,
    /// One value for each class that the tree's tests tell apart, if they only compare it with
    /// literals. An unknown value becomes one of these when it is first tested.
    pub readings: Vec<Value>,
    /// Its first value, which fixes its type.
    like: Option<Value>,
    /// A leaf or the host may write it.
    pub is_open: bool,
    /// It has more values than a table holds.
    pub has_overflowed: bool,
}

impl Content {
    pub fn operand(&self) -> Option<Operand> {
        match self {
            Content::Unset => None,
            Content::Unknown => Some(Operand::Unknown),
            Content::Known(value) => Some(Operand::Known(value.clone())),
        }
    }
}

impl KeyPlan {
    /// What it holds after this is assigned, or why the engine throws.
    pub fn converted(&self, value: &Value) -> Result<Value, &'static str> {
        self.like
            .as_ref()
            .map_or(Ok(value.clone()), |like| value.stored_like(like))
    }

    fn cases(&self) -> Vec<Option<Operand>> {
        let any = |sort: &Sort| Some(Operand::Term(Term::Name("".into()), sort.clone()));
        match &self.storage {
            Storage::Table(contents) => contents.iter().map(Content::operand).collect(),
            Storage::Counter => vec![None, any(&Sort::Int)],
            Storage::Declared(sort) => vec![any(sort)],
        }
    }
}

pub fn has_few_cases(keys: &[KeyId], plans: &[KeyPlan]) -> bool {
    let mut counts = keys.iter().map(|&key| plans[key].cases().len());
    counts
        .try_fold(1, |product, count| {
            Some(product * count).filter(|it| *it <= MOST_CASES)
        })
        .is_some()
}

pub fn plan(tree: &Tree, settings: &Settings) -> Vec<KeyPlan> {
    let survey = Survey::new(tree, settings);
    // Whether each key that overflowed is a counter. If not, its values are given up.
    let mut decided = vec![None; tree.keys.len()];
    loop {
        let mut plans =
            Vec::from_iter((0..tree.keys.len()).map(|key| survey.first_plan(key, decided[key])));
        let computed = survey.fill(&mut plans, &decided);
        let mut is_settled = true;
        for (key, plan) in plans
            .iter()
            .enumerate()
            .filter(|it| it.1.has_overflowed || computed[it.0])
        {
            let Storage::Table(contents) = &plan.storage else {
                continue;
            };
            let is_integer = |content: &Content| match content {
                Content::Known(value) => !value.is_text() && value.integer().is_ok(),
                Content::Unset | Content::Unknown => true,
            };
            let counts =
                settings.counts_to.is_none() && !plan.is_open && contents.iter().all(is_integer);
            if decided[key].is_none() && (counts || !survey.is_tested[key]) {
                (decided[key], is_settled) = (Some(survey.is_tested[key]), false);
            }
        }
        if is_settled {
            return plans;
        }
    }
}

struct Survey<'a> {
    tree: &'a Tree,
    settings: &'a Settings<'a>,
    assignments: Vec<(KeyId, &'a Expr)>,
    is_open: Vec<bool>,
    is_erased: Vec<bool>,
    /// Its value can steer the tree.
    is_tested: Vec<bool>,
    /// The literals that it is compared with, and whether by order. `None` if it has other uses.
    compared: Vec<Option<(Vec<Value>, bool)>>,
}

impl<'a> Survey<'a> {
    fn new(tree: &'a Tree, settings: &'a Settings<'a>) -> Self {
        let count = tree.keys.len();
        let is_all_open = tree
            .nodes
            .iter()
            .any(|it| it.leaf().is_some_and(|leaf| leaf.writes_anything));
        let mut survey = Survey {
            tree,
            settings,
            assignments: Vec::new(),
            is_open: settings
                .supplied
                .iter()
                .map(|it| *it || is_all_open)
                .collect(),
            is_erased: vec![false; count],
            is_tested: tree
                .keys
                .iter()
                .map(|key| settings.contract.sort_of(key).is_some())
                .collect(),
            compared: vec![Some((Vec::new(), false)); count],
        };
        for node in &tree.nodes {
            for key in node.ports.iter().filter_map(|port| port.written()) {
                survey.is_open[key] = true;
            }
            if let Kind::UnsetBlackboard(key) = node.kind {
                survey.is_erased[key] = true;
            }
            for (script, purpose) in node.scripts() {
                for (at, statement) in script.statements.iter().enumerate() {
                    let purpose = if at + 1 == script.statements.len() {
                        purpose
                    } else {
                        Purpose::Effect
                    };
                    survey.uses(statement, purpose);
                    if purpose != Purpose::Effect {
                        survey.test(statement);
                    }
                }
            }
        }
        let mut waiting = survey.assignments.clone();
        while let Some(at) = waiting.iter().position(|it| survey.is_tested[it.0]) {
            survey.test(waiting.swap_remove(at).1);
        }
        survey
    }

    fn test(&mut self, expr: &Expr) {
        expr.keys()
            .into_iter()
            .for_each(|key| self.is_tested[key] = true);
    }

    fn compare(&mut self, key: KeyId, literal: &Value, orders: bool) {
        if let Some((literals, is_ordered)) = &mut self.compared[key] {
            *is_ordered |= orders;
            if !literals.contains(literal) {
                literals.push(literal.clone());
            }
        }
    }

    fn uses(&mut self, expr: &'a Expr, purpose: Purpose) {
        match expr {
            Expr::Literal(_) => {}
            Expr::Key(key) if purpose == Purpose::Truth => {
                [0, 1]
                    .into_iter()
                    .for_each(|it| self.compare(*key, &Value::Int(it), false));
            }
            Expr::Key(key) => self.compared[*key] = None,
            Expr::Unary(Unary::Not, operand) => self.uses(operand, Purpose::Truth),
            Expr::Unary(_, operand) => self.uses(operand, Purpose::Number),
            Expr::Binary(op, left, right) => match (&**left, &**right) {
                (Expr::Key(key), Expr::Literal(literal))
                | (Expr::Literal(literal), Expr::Key(key))
                    if op.compares() =>
                {
                    self.compare(*key, literal, op.orders());
                }
                _ => {
                    let is_logic = matches!(op, Binary::And | Binary::Or);
                    let purpose = if is_logic {
                        Purpose::Truth
                    } else {
                        Purpose::Number
                    };
                    self.uses(left, purpose);
                    self.uses(right, purpose);
                }
            },
            Expr::If(condition, then, otherwise) => {
                if then.assigns() || otherwise.assigns() {
                    self.test(condition);
                }
                self.uses(condition, Purpose::Truth);
                self.uses(then, Purpose::Number);
                self.uses(otherwise, Purpose::Number);
            }
            Expr::Assign { key, value, .. } => {
                self.assignments.push((*key, value));
                self.uses(value, Purpose::Number);
            }
        }
    }

    fn first_plan(&self, key: KeyId, is_counter: Option<bool>) -> KeyPlan {
        let (declared, is_open) = (&self.tree.keys[key], self.is_open[key]);
        let compared = self.compared[key].as_ref().filter(|_| is_open);
        let readings = compared
            .and_then(|it| readings(&it.0, it.1))
            .unwrap_or_default();
        let first = match &declared.initial {
            Some(value) => Content::Known(value.clone()),
            None if self.settings.supplied[key] => Content::Unknown,
            None => Content::Unset,
        };
        let mut contents = vec![first];
        let others = [
            (is_open || is_counter.is_some()).then_some(Content::Unknown),
            self.is_erased[key].then_some(Content::Unset),
        ];
        for content in others
            .into_iter()
            .flatten()
            .chain(readings.iter().cloned().map(Content::Known))
        {
            if !contents.contains(&content) {
                contents.push(content);
            }
        }
        let storage = match self.settings.contract.sort_of(declared) {
            Some(sort) => Storage::Declared(sort.clone()),
            None if is_counter == Some(true) => Storage::Counter,
            None => Storage::Table(contents),
        };
        let assigned = self.assignments.iter().find(|it| it.0 == key);
        let assigned = assigned.and_then(|it| {
            if let Expr::Literal(value) = it.1 {
                Some(value)
            } else {
                None
            }
        });
        let like = declared
            .initial
            .as_ref()
            .or(assigned)
            .filter(|_| !is_open)
            .cloned();
        KeyPlan {
            storage,
            readings,
            like,
            is_open,
            has_overflowed: false,
        }
    }

    /// Adds to each table what can be assigned. Tells which keys get a computed integer.
    fn fill(&self, plans: &mut [KeyPlan], decided: &[Option<bool>]) -> Vec<bool> {
        let room = self
            .settings
            .counts_to
            .map_or(64, |most| 12 + most as usize);
        let (mut computed, mut grown) = (vec![false; plans.len()], vec![1; plans.len()]);
        for round in 1.. {
            for &(key, value) in self.assignments.iter().filter(|it| decided[it.0].is_none()) {
                if round > 1 && value.keys().iter().all(|&read| grown[read] < round) {
                    continue;
                }
                for operand in values(value, plans) {
                    let plan = &mut plans[key];
                    computed[key] |= matches!(operand, Operand::Term(_, Sort::Int | Sort::Bool));
                    let mut content = match operand {
                        Operand::Known(value) => match plan.converted(&value) {
                            Ok(value) if value.is_tame() => Content::Known(value),
                            Ok(_) => Content::Unknown,
                            Err(_) => continue,
                        },
                        Operand::Term(..) | Operand::Unknown => Content::Unknown,
                    };
                    let Storage::Table(contents) = &mut plan.storage else {
                        continue;
                    };
                    let room = if matches!(value, Expr::Literal(_)) {
                        MOST_CASES / 4
                    } else {
                        room
                    };
                    if contents.len() >= room && !contents.contains(&content) {
                        (content, plan.has_overflowed) = (Content::Unknown, true);
                    }
                    if !contents.contains(&content) {
                        contents.push(content);
                        grown[key] = round + 1;
                    }
                }
            }
            if grown.iter().all(|it| *it <= round) {
                break;
            }
        }
        computed
    }
}

/// Every value that it can have without a throw.
fn values(expr: &Expr, plans: &[KeyPlan]) -> Vec<Operand> {
    let keys = expr.keys();
    if !has_few_cases(&keys, plans) {
        return vec![Operand::Unknown];
    }
    let cases = Vec::from_iter(keys.iter().map(|&key| plans[key].cases()));
    let value = |combination: usize| {
        let read = |key| {
            let at = keys.iter().position(|it| *it == key)?;
            let stride: usize = cases[..at].iter().map(Vec::len).product();
            cases[at][combination / stride % cases[at].len()].clone()
        };
        evaluate(expr, &read).ok()
    };
    (0..cases.iter().map(Vec::len).product())
        .filter_map(value)
        .collect()
}

fn readings(literals: &[Value], is_ordered: bool) -> Option<Vec<Value>> {
    let mut readings = literals.to_vec();
    if literals.is_empty() || literals.len() > MOST_CASES / 16 {
        return None;
    } else if literals.iter().all(Value::is_text) && !is_ordered {
        let mut others =
            (1..).map(|count| Value::Text(format!("{}other", "_".repeat(count)).into()));
        readings.extend(others.find(|other| !literals.contains(other)));
    } else if literals.iter().any(Value::is_text) {
        return None;
    } else {
        let mut numbers = Vec::from_iter(literals.iter().filter_map(|it| it.number().ok()));
        numbers.sort_by(f64::total_cmp);
        // A real, since an integer above 1 would throw where it is taken as true.
        readings = Vec::from_iter(numbers.iter().map(|it| Value::Real(*it)));
        readings.push(Value::Real(numbers[numbers.len() - 1].max(0.0) * 2.0 + 1.0));
        if is_ordered {
            readings.push(Value::Real(numbers[0].min(0.0) * 2.0 - 1.0));
            readings.extend(
                numbers
                    .windows(2)
                    .map(|pair| Value::Real(pair[0].midpoint(pair[1]))),
            );
        }
    }
    Some(readings)
}
