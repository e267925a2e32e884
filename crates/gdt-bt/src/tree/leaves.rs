//! Nodes that are not the engine's own: what is known of their pace and their ports.

use super::instantiate::{Builder, ports};
use super::{Kind, Leaf, NodeId, Pace, Port};
use crate::catalog::{Category, Format, Nav2Node, sounds_instant};
use crate::library::Direction;
use crate::script::Expr;
use crate::xml::{Attribute, Element};

impl Builder<'_> {
    pub(super) fn foreign(
        &mut self,
        element: &Element,
        at: NodeId,
        declared: Option<Category>,
    ) -> Kind {
        let (id, directives) = (element.id(), &self.library.directives);
        if !element.children.is_empty() {
            return self.unknown(element, at, format!("`{id}` is not known"));
        }
        self.connect(element, at);
        let is_named = |names: &[String]| {
            names
                .iter()
                .any(|it| it == id || Some(&**it) == element.value("name"))
        };
        let (pace, is_guess) = match (self.nav2(id), declared) {
            _ if is_named(&directives.instant) => (Pace::Instant, false),
            _ if is_named(&directives.slow) => (Pace::Slow, false),
            (Some(_), _) if matches!(id, "TimeExpired" | "DistanceTraveled") => {
                return Kind::Elapsed;
            }
            (_, Some(Category::Condition)) => (Pace::Instant, false),
            (Some(known), _) => (known.pace, false),
            _ if sounds_instant(id)
                || element
                    .value("name")
                    .is_some_and(|it| !it.contains(' ') && sounds_instant(it)) =>
            {
                (Pace::Brief, true)
            }
            (None, Some(_)) => (Pace::Slow, true),
            (None, None) if self.library.relies_on_instant_leaves => (Pace::Brief, true),
            (None, None) => (Pace::Unknown, true),
        };
        Kind::Leaf(Leaf {
            pace,
            is_guess,
            is_stand_in: false,
            writes_anything: false,
        })
    }

    pub(super) fn unknown(&mut self, element: &Element, at: NodeId, why: String) -> Kind {
        self.connect(element, at);
        self.assume(
            self.nodes[at].span,
            format!("{why}, so it may do anything with its children"),
        );
        Kind::Unknown
    }

    pub(super) fn stand_in(
        &mut self,
        element: &Element,
        at: NodeId,
        writes_anything: bool,
    ) -> Kind {
        self.connect(element, at);
        // A subtree can write to any port of its own.
        self.nodes[at]
            .ports
            .iter_mut()
            .for_each(|port| port.direction = None);
        Kind::Leaf(Leaf {
            pace: Pace::Slow,
            is_guess: true,
            is_stand_in: true,
            writes_anything,
        })
    }

    fn nav2(&self, id: &str) -> Option<&'static Nav2Node> {
        Nav2Node::find(id).filter(|_| self.library.is_nav2)
    }

    /// Gives the node its ports, with those that a model's default points to a key.
    pub(super) fn connect(&mut self, element: &Element, at: NodeId) {
        let (library, known) = (self.library, self.nav2(element.id()));
        let modelled = library
            .models
            .get(element.id())
            .map_or(&[][..], |model| &model.ports);
        let defaults = modelled
            .iter()
            .filter(|port| element.value(&port.name).is_none());
        let defaults = defaults.filter_map(|port| {
            let (name, value) = (port.name.clone(), port.default.clone()?);
            Some(Attribute {
                name,
                value,
                span: element.span,
            })
        });
        for attribute in ports(element).cloned().chain(defaults) {
            let name = &attribute.name;
            let by_nav2 = known.map(|it| {
                if it.writes(name) {
                    Direction::Out
                } else {
                    Direction::In
                }
            });
            let by_model = modelled
                .iter()
                .find(|port| port.name == *name)
                .map(|port| port.direction);
            let direction = by_model.or(by_nav2);
            let is_bare_key = library.format == Format::Three
                && (direction == Some(Direction::Out) || element.name == "SubTree");
            let value = match self.operand(&attribute) {
                Expr::Literal(_) if is_bare_key => {
                    Expr::Key(self.boards.key(self.board, &attribute.value))
                }
                value => value,
            };
            let is_optional = known.is_some_and(|it| it.can_do_without(name));
            // A default is no sign that anyone means to write its key.
            let direction =
                direction.filter(|it| *it != Direction::In || element.value(name).is_some());
            let (name, span) = (attribute.name, attribute.span);
            self.nodes[at].ports.push(Port {
                name,
                span,
                value,
                direction,
                is_optional,
            });
        }
    }
}
