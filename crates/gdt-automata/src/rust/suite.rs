//! The files that `--tests` adds to a package.

use super::layout::{Function, line};
use super::model::Model;
use super::names::Namer;
use super::{File, Options, agent};
use crate::scenario::Scenario;

const OVERVIEW: &str = "\
//! Scripted runs of each controller. `cargo test` runs them by themselves; implement an agent's
//! `Rig` to run them through your own host. A scenario panics at the first difference.
";
const SCRIPTED: &str = "\
/// No host: the world and each action do just what the scenario says.
#[derive(Clone, Copy, Debug)]
pub struct Scripted;

impl crate::Arbiter for Scripted {}
";

/// `files` is the package without them.
pub fn add(model: &Model, options: &Options, scenarios: &[Scenario], files: &mut Vec<File>) {
    let name = model.items.clone().snake("scenarios");
    let library = files.iter_mut().find(|file| file.path == "src/lib.rs");
    let library = library.expect("a package has a library");
    library.text += &format!("\npub mod {name};\n");
    let notice = library.text.lines().next().unwrap_or_default().to_owned();
    let mut add = |path: String, items: Vec<String>| {
        let text = format!("{notice}\n\n{}", items.join("\n"));
        files.push(File { path, text });
    };
    let package = options.name.replace('-', "_");
    let about = "//! Each scenario, with no host.";
    let mut tests = vec![format!("{about}\n\nuse ::{package}::{name} as suite;\n")];
    let (mut overview, mut names) = (vec![OVERVIEW.to_owned()], Namer::default());
    for (id, module) in model.design.agent_ids().zip(&model.modules) {
        let own: Vec<_> = scenarios.iter().filter(|each| each.agent == id).collect();
        let is_portable = module.is_ascii() && module.len() < 40;
        let file = names.snake(if is_portable { module } else { "agent" });
        overview.push(format!("pub mod {file};\n"));
        add(
            format!("src/{name}/{file}.rs"),
            agent::scenarios(model, id, &own),
        );
        for number in 1..=own.len() {
            let body = vec![line(format!(
                "suite::{file}::scenario_{number}(&mut suite::Scripted);"
            ))];
            let head = format!("fn {}_scenario_{number}", file.trim_end_matches('_'));
            let mut test = Function::new(head, &[], "", body);
            test.attributes.push("#[test]");
            tests.push(test.render(0));
        }
    }
    overview.push(SCRIPTED.into());
    add(format!("src/{name}/mod.rs"), overview);
    if !scenarios.is_empty() {
        add("tests/scenarios.rs".into(), tests);
    }
}
