//! Every diagnostic code. A code keeps its meaning for ever: add new ones, and never renumber.

/// What `gdt explain` says of a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub code: &'static str,
    pub title: &'static str,
    pub explanation: &'static str,
}

/// The entry for a code or a kind of fault, in either case.
pub fn find(code: &str) -> Option<&'static Code> {
    ALL.iter()
        .chain(crate::fault::EXPLAINED)
        .find(|entry| entry.code.eq_ignore_ascii_case(code))
}

macro_rules! codes {
    ($($name:ident = $code:literal, $title:literal, $explanation:literal;)*) => {
        $(#[doc = $title] pub const $name: &str = $code;)*

        pub const ALL: &[Code] = &[$(Code { code: $code, title: $title, explanation: $explanation }),*];
    };
}

codes! {
    // E00xx: reading files.
    ENCODING = "E0001", "the file is not readable text",
        "A design is UTF-8, or UTF-16 that starts with a byte order mark. Save the file as UTF-8.";
    LIMIT = "E0002", "a limit is exceeded",
        "Size, nesting, width and expansion have limits, so that no design can exhaust time or memory. The message names the limit. Split the design, or simplify the part that it points at.";
    IMPORT = "E0003", "an imported file cannot be read",
        "The path of an `import` is relative to the file that holds it.";
    IMPORT_CYCLE = "E0004", "files import each other",
        "Imports may not form a cycle. Move what both files need into a third.";
    EMPTY = "E0005", "the file declares nothing",
        "There is nothing to check or prove in it. A design usually has an `agent`, and a library a `tree`.";

    // E01xx: syntax.
    CHARACTER = "E0101", "a character that is no part of the language",
        "Outside comments, a design holds names, numbers, operators and white space.";
    UNCLOSED = "E0102", "something is opened and never closed",
        "Each `/*` needs a `*/`, each `{` a `}`, and each quotation mark a second on its line.";
    SYNTAX = "E0103", "unexpected text",
        "The grammar allows something else here. The message says what.";
    SEMICOLON = "E0104", "a semicolon is missing",
        "Each declaration, clause and plan that does not end in `}` ends in `;`.";
    SINGLE_EQUALS = "E0105", "`=` where `==` or `:=` is meant",
        "`==` compares, also in a `post`: `x' == x + 1`. `:=` assigns in a plan. `=` only gives a declaration its value.";
    FOREIGN_OPERATOR = "E0106", "an operator from another language",
        "Formulas are joined with `&&`, `||`, `!`, `==>` and `<==>`. The words `and` and `or` are plans.";
    REPEATED_CLAUSE = "E0107", "a clause is given twice",
        "Repeated `pre`, `post`, `gpf` and `invariant` clauses are conjoined, but there is at most one `trigger`, `while`, `decreases`, `changes`, `fails when`, `priority`, `on`, `mailbox`, `resume when`, in-condition and method of each kind.";

    // E02xx: names.
    UNKNOWN_NAME = "E0201", "a name is not declared",
        "Declarations come in any order, but an agent's names are visible only in that agent, and a tree's only in that tree.";
    DUPLICATE = "E0202", "a name is declared twice",
        "Constants, parameters, enum values, variables and defs share one name space. Types, agents, actions, trees and goals each have their own.";
    CYCLE = "E0203", "a declaration depends on itself",
        "Defs, constants, parameters, types and trees are never recursive. Repeat with `iter` or `for`.";
    NOT_SEEN = "E0204", "a variable is outside `sees`",
        "An agent with `sees` may mention only the environment variables listed there, also through its defs and the trees that it uses.";
    PRIVATE = "E0205", "a variable belongs to another agent",
        "Only its agent may mention an agent's variable. Declare it `shared` in the environment to let others use it.";

    // E03xx: types.
    TYPE = "E0301", "a value has the wrong type",
        "Booleans, integers, reals, each enum and each record are distinct. Only an integer literal may stand where a real is due. Arrays match if their index types are equal.";
    ARITY = "E0302", "the wrong number of arguments, indices or fields",
        "Give one argument for each parameter, one index for each index type and one value for each field.";
    NOT_CONSTANT = "E0303", "a declaration depends on the state",
        "Declared types, initial values, constants, defaults and `assume` mention only constants and parameters. Relate initial values with `init`.";
    INDEX_TYPE = "E0304", "a type is not finite",
        "Array indices, set elements and the members of a family range over `bool`, an enum or a range.";
    OUT_OF_TYPE = "E0305", "a constant is outside its type",
        "The value of a `const` and the default of a `param` must be among the values of the declared type.";
    PROBABILITY = "E0320", "a probability of failure is not allowed",
        "`fails with probability` takes a real from 0 to 1. It says how often an action fails, and a `gpf` or `fails when` must say how.";

    // E04xx: primes.
    PRIME_FORBIDDEN = "E0401", "a prime in a formula about one instant",
        "Guards, arguments, variants, `pre`, `trigger`, `check`, `await`, `init`, an agent's `invariant` and a lazy goal's condition are evaluated in one state, so they hold no prime and no `old`.";
    PRIME_OPERAND = "E0402", "this cannot be primed",
        "Only variables change. A constant, a parameter and a binder take no prime, and nothing takes two.";
    MIXED_INSTANTS = "E0403", "part of a formula silently speaks of the past",
        "Once a goal's condition, its `gpf` or a loop invariant has a prime, its unprimed variables are read when the goal began. Prime each test that is about the present, and wrap each that is about the past in `old(..)`.";
    POST_PRIMES_NOTHING = "E0404", "a `post` primes nothing",
        "In an action, unprimed variables are the state before it, and only primed ones change. Write `x' == 1` to set `x`, or `post true` for an action with no effect.";
    WIDE_PRIME = "E0405", "a prime on an expression needs `changes`",
        "An outcome changes what it primes, so a prime on a def or on a larger expression would let every variable in it change. List those that do with `changes`, or prime single variables.";

    // E05xx: claims, plans and trees.
    CLAIM = "E0501", "a claim is not allowed here",
        "Only an agent has `rely`, and its `stable` claims mention only its own variables. A tree has `invariant` and `stable` claims.";
    VARIABLE_KIND = "E0502", "another kind of variable is needed",
        "`sees` and `sync` take environment variables. `changes` and `:=` take variables. A tree's `var` parameter takes one of the agent's own, and an `env` parameter any variable. A mailbox, and the flag of a behaviour that runs once, can only be read.";
    ALIAS = "E0503", "two names for one variable",
        "A tree is proved on the footing that its variables are distinct. So a use may not pass a variable twice, nor one that the tree, or a tree that it uses, also names.";
    GHOST = "E0504", "a ghost variable would affect the controller",
        "A controller does not store ghost variables. They may appear in claims, in `pre`, in variants and in the updates of other ghosts, but in nothing that a controller evaluates.";
    HELPER = "E0505", "`from` does not name one goal",
        "`from A.g` names a goal of agent `A`, in its behaviour or in one of its trees. `from A[i].g` names a member of a family.";

    // E10xx: messages, behaviours and interruptions.
    NOT_HANDLED = "E1001", "nobody handles a message or an event",
        "Each message needs an agent that `receives` it, and each agent needs a behaviour with `on` for each message that it receives and each event that it declares.";
    NEVER_TRIGGERED = "E1002", "nothing can trigger a handler",
        "No `send` or `raise` puts the message in this agent's mailbox, or only handlers do that nothing can trigger either. A message that the host posts is declared `from world`.";
    UNDECLARED_TRAFFIC = "E1003", "`sends` or `receives` does not match what the agent does",
        "An agent's `sends` lists exactly the messages that it sends, through its trees too. Its `receives` lists those that it handles, and nothing else may be sent to it.";
    MESSAGE = "E1004", "a message, an event or a mailbox is misused",
        "A message is sent to an agent, or to one member of a family. An event is raised inside the agent that declares it. A `where` mentions the fields, constants, parameters and `shared` variables. A capacity is at least 1, and mentions only constants and parameters. Messages that are received `in order` are all `from world`, or none is.";
    BEHAVIOUR = "E1005", "a behaviour's clauses do not fit together",
        "A behaviour has `trigger` or `on`, not both. A priority is a constant, and all the handlers of one message have the same. If an agent has several behaviours, each that is not a handler has a name.";
    PLACEMENT = "E1006", "this cannot stand here",
        "A method is never interrupted and takes no time, so it holds no long action, `sleep`, `within`, `race` or marked goal, even by way of a tree. A `suspendable` or `abortable` goal is in no `sync`, and a `suspendable` one in no `continuing` goal. A `continuing` goal is a child of a `par`. Only a long action has `start`, `during` and `cancel`, and only an agent's long action can be asked `running`.";

    // E08xx: building controllers.
    CANNOT_RUN = "E0801", "a controller cannot evaluate this",
        "A controller evaluates a quantifier or a `pick` by trying each value, so the type must be `bool`, an enum or a range. That holds for guards, arguments and the goals that it has to test. Claims, `pre` and variants are only proved, and may quantify over anything.";
    TOO_LARGE_TO_BUILD = "E0802", "this is too large for a controller",
        "A controller's integers are `i64`, and it keeps its arrays in place, each with at most 1,048,576 cells. Use a smaller number, or fix a smaller size with `--set`. Within an expression it computes with 128 bits where the types call for that, and refuses one for which they allow more: narrow the ranges, or divide sooner.";
    ROUNDING = "E0803", "rounding could change a comparison",
        "A controller evaluates each formula exactly, but stores a real as an `f64`. Sums and products of short decimals are stored exactly. Any other result is rounded, so that it still compares with the design's constants as the true value does. Comparing it with anything else, or comparing what is worked out from it, could go the wrong way, in a test or in a claim. Count in whole units with an integer, or name the formula with a `def` in place of storing it.";
    UNCHECKED_START = "E0804", "a controller cannot check its start",
        "The proof covers only runs from an initial state, so a controller checks the first values that its host gives it. It cannot evaluate a quantifier over `int`, `nat`, `real` or a vast range, nor a ghost whose first value is open. Say the same without them, or give the variables initial values.";
    UNWATCHED = "W0801", "a monitor does not watch a claim",
        "A monitor sees its own agent's variables and what that senses, at the agent's steps. The proof covers this claim all the same, but nothing will tell if the host breaks it.";

    // E07xx and W07xx: running and exploring.
    NEEDS_VALUE = "E0701", "a parameter needs a value",
        "A proof covers every value of a parameter, but a run needs one. Give the parameter a default, or pass `--set NAME=VALUE`.";
    FORBIDDEN_VALUE = "E0702", "a parameter's value is not allowed",
        "A default, or a value from `--set`, must be of the parameter's type and meet every `assume`. So must each constant that follows from it.";
    NO_VALUE = "E0703", "a constant expression has no value",
        "At these parameter values a default or a type's bound divides by zero, leaves an array, or is too large to evaluate.";
    TOO_LARGE_TO_RUN = "E0704", "the design is too large to run",
        "A run holds every cell of every array and a copy of each agent's plans. Choose smaller parameter values with `--set`. A proof has no such limit.";
    NOT_COUNTABLE = "E0720", "the feasible behaviours cannot be counted",
        "`gdt count --feasible` follows one run of an agent's root, which needs an agent with one `behaviour`. The count by shape takes any design.";
    LOG_DEPARTS = "E0710", "a controller's log departs from the design",
        "No run of the design does all that the log says. Either the host, or the world, has broken a promise that the proof counts on, or the controller was built from another design. The steps before that line agree with the design.";
    RUNS_LEFT_OUT = "W0701", "some runs were left out",
        "A variable, an outcome or a `pick` has too many values to list, a number has too many digits, or a formula could not be decided. Faults that were found are real, but their absence shows nothing. Give the variables small ranges.";
    SEARCH_LIMIT = "W0702", "the search met a limit",
        "`gdt explore` stopped before it had seen every state. Bound the variables that grow, choose smaller parameter values, or raise `--max-states` or `--max-memory`.";
    // E09xx: properties, and Promela.
    PROPERTY = "E0901", "a property is ill-formed",
        "Temporal operators are joined only by connectives and quantifiers, and the reach of `always` or `eventually` must be plain. A quantifier around one of them, a modality or a family's member has a finite type. An `invariant` of the whole team is about one state, and a statement that it names has a pause of that kind.";
    PROPERTY_BROKEN = "E0902", "a property does not hold",
        "A run of the design makes the property false, or one of its formulas undefined. `gdt explore --save-trace` keeps the run, and `gdt run --replay` takes it again.";
    NOT_EXPORTABLE = "E0903", "Promela cannot express this",
        "SPIN has 32-bit integers and no reals, and lists every value that is left open. Give the variable, the quantifier or the `pick` a smaller range.";
    // E06xx: proofs.
    OBLIGATION_FAILED = "E0601", "an obligation has a counterexample",
        "The table gives values that meet all that is known at that place, and not what was to be shown. Either the design is wrong, or a condition that leads there says too little. `gdt prove --explain ID` prints the entailment.";

    // E12xx and W12xx: behaviour trees.
    UNLOADABLE = "E1201", "the engine refuses the behaviour tree (`unloadable`)",
        "BehaviorTree.CPP would throw while it loads this XML: it is ill-formed, a node has the wrong number of children, a built-in node or one of its ports is misspelt, or a script cannot be parsed.";
    BINDING = "E1202", "a leaf does not fit what it is bound to",
        "A leaf is bound to the def or the action of its name. Each parameter takes the leaf's port of that name: a literal of its type, or a `{key}` that is declared as a variable.";
    THROWS = "W1201", "the engine can throw (`throws`)",
        "In the run shown, a tick ends in a C++ exception. Nothing is halted, so running actions go on with no tree to watch them.";
    UNSET_KEY = "W1202", "a blackboard key can be read before it is written (`unset-key`)",
        "In the run shown, a node reads a key that has no value yet. If the host supplies it, name it with `--key NAME` or the comment `<!-- gdt: keys NAME -->`.";
    NEVER_TICKED = "W1203", "no run ticks a node (`unreachable`)",
        "Whatever the leaves answer, the tree never gets there. Usually an earlier sibling never gives the answer that lets its parent go on.";
    BUSY_LOOP = "W1204", "one `tickOnce` can loop for ever (`busy-loop`)",
        "A loop whose child ends in the tick that starts it asks for another tick at once, so `tickOnce` does not return, and the host's own loop stands still. Put a `Sleep` or a `Delay` in the loop.";
    LIVELOCK = "W1205", "actions can restart and halt each other for ever (`livelock`)",
        "A reactive node ticks its finished children again. If one of them takes time, it starts again and the later child is halted, each time before it can finish.";
    DISCARDED_RESULT = "W1206", "a success is always turned into failure (`discarded-result`)",
        "The node fails whenever this child succeeds, which is not what it is there for. A `RoundRobin` without `wrap_around=\"true\"` does so for its last child.";
    IDLE_LIMITER = "W1207", "a rate limiter or a timer never takes effect (`idle-limiter`)",
        "Limiters and timers start again whenever their parent resets them. This one is reset before it can hold anything back, in every run.";
    ENGINES_DIFFER = "W1208", "releases of the engine differ here",
        "Some releases of BehaviorTree.CPP refuse this form, or read it another way. The message says how gdt reads it, and what to write so that all agree.";
    NOT_KNOWN = "W1210", "a node of a behaviour tree is not known",
        "A control node of the user's own may tick and halt its children in any order, and a subtree that is missing may answer anything. A proof covers all of that, and a controller leaves it to its host.";
    BAD_DIRECTIVE = "W1209", "a `gdt:` comment is not understood",
        "A comment that starts with `gdt:` goes on with `allow FINDING..`, `keys KEY..`, `instant LEAF..`, `slow LEAF..` or `host WAY`. This one has no effect.";

    // W00xx: warnings of `gdt check`.
    UNUSED_ACTION = "W0001", "an action is never performed",
        "No `do` names the action. Use it, remove it, or start its name with `_`.";
    UNUSED_VARIABLE = "W0002", "a variable is never mentioned",
        "No formula or plan names the variable. Use it, remove it, or start its name with `_`.";
    NOT_CHANGED = "W0003", "a primed variable is not in `changes`",
        "With `changes`, only the listed variables change, so the prime on another one reads its old value.";
    FORGOTTEN_PRIME = "W0005", "a change seems to lack its prime",
        "In a `post` or a `gpf`, `x == x - 1` compares the value before the action with itself, so that outcome cannot happen. Write `x' == x - 1`.";
    NEVER_SUCCEEDS = "W0606", "an action can never succeed",
        "Wherever the action starts, no outcome satisfies its `post`, so it always fails. Often a variable lacks its prime. An action that is meant to fail has `post false`.";
    DAMAGED_COMMENT = "W0004", "a comment is not valid UTF-8",
        "The design is unaffected, but the comment is shown with replacement characters. Save the file as UTF-8.";

    IDLE_METHOD = "W0010", "a method, an in-condition or `continuing` has no effect",
        "Suspend and resume methods, in-conditions and `continuing` matter only under a `suspendable` goal, and outside any `continuing` one. An abort method runs only under a guard, a `within`, a `race`, an `abortable` goal or an in-condition.";

    // W06xx: warnings of `gdt prove`.
    OBLIGATION_UNKNOWN = "W0601", "an obligation or a property is undecided",
        "Neither a proof nor a counterexample was found, so the design is not proved. The message says why. Fix parameters with `--set`, or avoid products of variables and nested quantifiers.";
    UNREACHABLE = "W0602", "a node is never reached",
        "No run gets there, so its obligations hold for no reason. A child of `seq_or` after one that never fails is the usual case.";
    ENDLESS_WAIT = "W0603", "nobody can end a wait",
        "`from world` assumes that the wait ends, but nothing can make its condition true meanwhile. That is a fault if some run gets there, and nothing interrupts it.";
    OVERLAP = "W0605", "the guards of two handlers overlap",
        "Either handler may take such a message. The proof covers both.";
    NOT_LASTING = "W0604", "a claim says nothing about a pause",
        "A pause holds any number of steps, none too. A primed `stable` or `rely` is used across it only if it is reflexive and transitive. It still binds each single step.";
}
