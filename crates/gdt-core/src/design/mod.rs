//! A checked design: names resolved, expressions typed, surface sugar gone.
//!
//! Everything is stored in tables on [`Design`] and named by a small id, so `design[id]` gives it.

pub mod build;
mod declaration;
mod expr;
mod node;
mod position;
mod property;
mod types;

use std::ops::{Index, IndexMut};

pub use declaration::*;
pub use expr::*;
pub use node::*;
pub use position::*;
pub use property::*;
pub use types::*;

use crate::source::Sources;

#[derive(Clone, Debug, Default)]
pub struct Design {
    pub sources: Sources,
    /// The comment that opens the file.
    pub doc: Option<String>,
    /// A constant or a parameter may mention others of either kind, but never in a cycle.
    pub consts: Vec<Const>,
    pub params: Vec<Param>,
    /// The `assume` clauses, in the order written.
    pub assumptions: Vec<Expr>,
    pub enums: Vec<Enum>,
    pub variables: Vec<Variable>,
    pub binders: Vec<Binder>,
    /// The environment's claims.
    pub claims: Vec<Claim>,
    pub actions: Vec<Action>,
    pub agents: Vec<Agent>,
    pub trees: Vec<Tree>,
    pub nodes: Vec<Node>,
    pub properties: Vec<Property>,
    pub mailboxes: Vec<Mailbox>,
}

macro_rules! tables {
    ($($id:ident => $table:ident: $item:ty, $ids:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Design {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl IndexMut<$id> for Design {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.index()]
            }
        }

        impl Design {
            pub fn $ids(&self) -> impl Iterator<Item = $id> + use<> {
                (0..self.$table.len() as u32).map($id)
            }
        }
    )*};
}

tables! {
    ConstId => consts: Const, const_ids;
    ParamId => params: Param, param_ids;
    EnumId => enums: Enum, enum_ids;
    VarId => variables: Variable, var_ids;
    BinderId => binders: Binder, binder_ids;
    ActionId => actions: Action, action_ids;
    AgentId => agents: Agent, agent_ids;
    TreeId => trees: Tree, tree_ids;
    NodeId => nodes: Node, node_ids;
    MailboxId => mailboxes: Mailbox, mailbox_ids;
}
