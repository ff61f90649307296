//! Formulas over the unknowns of one install, as reduced ordered binary decision diagrams
//! (Bryant, 1986). Equal formulas have one id, so `a or not a` is plainly true.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::TermId;
use crate::table::{Interner, Table, id};

/// A formula with more paths than this forgets an unknown, and so holds more often.
const MAX_PATHS: u32 = 128;

id! {
    /// A formula over unknowns, in its [`Formulas`].
    pub Formula
}

impl Formula {
    /// Never holds.
    pub const FALSE: Self = Self(0);
    /// Always holds.
    pub const TRUE: Self = Self(1);
}

/// A test whose outcome the install does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Unknown(pub(super) TermId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    Constant(bool),
    /// With what remains if the unknown is false, and if it is true.
    Choice(Unknown, [Formula; 2]),
}

/// Makes and combines formulas.
#[derive(Clone, Debug)]
pub struct Formulas {
    nodes: Interner<Formula, Node>,
    paths: Table<Formula, u32>,
    /// By the constant that decides the operation: `FALSE` for "and", `TRUE` for "or".
    combined: FxHashMap<[Formula; 3], Formula>,
}

impl Formulas {
    pub(super) fn new() -> Self {
        let mut all = Self {
            nodes: Interner::default(),
            paths: Table::default(),
            combined: FxHashMap::default(),
        };
        for constant in [false, true] {
            all.nodes.intern(Node::Constant(constant));
            all.paths.push(1);
        }
        all
    }

    fn choice(&mut self, unknown: Unknown, [low, high]: [Formula; 2]) -> Formula {
        if low == high {
            return low;
        }
        let formula = self.nodes.intern(Node::Choice(unknown, [low, high]));
        if self.paths.len() < self.nodes.len() {
            self.paths
                .push(self.paths[low].saturating_add(self.paths[high]));
        }
        formula
    }

    pub(super) fn literal(&mut self, unknown: Unknown, outcome: bool) -> Formula {
        let mut arms = [Formula::FALSE; 2];
        arms[usize::from(outcome)] = Formula::TRUE;
        self.choice(unknown, arms)
    }

    fn first(&self, formula: Formula) -> Option<(Unknown, [Formula; 2])> {
        match self.nodes[formula] {
            Node::Constant(_) => None,
            Node::Choice(unknown, arms) => Some((unknown, arms)),
        }
    }

    /// Holds where both do.
    pub fn and(&mut self, left: Formula, right: Formula) -> Formula {
        let both = self.combine(Formula::FALSE, left, right);
        self.bounded(both)
    }

    /// Holds where either does.
    pub fn or(&mut self, left: Formula, right: Formula) -> Formula {
        let either = self.combine(Formula::TRUE, left, right);
        self.bounded(either)
    }

    fn bounded(&mut self, mut formula: Formula) -> Formula {
        while self.paths[formula] > MAX_PATHS
            && let Some((_, [low, high])) = self.first(formula)
        {
            formula = self.combine(Formula::TRUE, low, high);
        }
        formula
    }

    fn combine(&mut self, decisive: Formula, left: Formula, right: Formula) -> Formula {
        let (first, second) = match (self.first(left), self.first(right)) {
            _ if left == decisive || right == decisive => return decisive,
            (Some(first), Some(second)) if left != right => (first, second),
            (None, _) => return right,
            _ => return left,
        };
        let key = [decisive, left.min(right), left.max(right)];
        if let Some(known) = self.combined.get(&key) {
            return *known;
        }
        let unknown = first.0.min(second.0);
        let lefts = if first.0 == unknown {
            first.1
        } else {
            [left; 2]
        };
        let rights = if second.0 == unknown {
            second.1
        } else {
            [right; 2]
        };
        let arms = [0, 1].map(|arm| self.combine(decisive, lefts[arm], rights[arm]));
        let result = self.choice(unknown, arms);
        self.combined.insert(key, result);
        result
    }

    pub(super) fn not(&mut self, formula: Formula) -> Formula {
        match self.first(formula) {
            Some((unknown, arms)) => {
                let arms = arms.map(|arm| self.not(arm));
                self.choice(unknown, arms)
            }
            None if formula == Formula::TRUE => Formula::FALSE,
            None => Formula::TRUE,
        }
    }

    /// What remains of a formula once an unknown has this outcome.
    pub fn given(&mut self, formula: Formula, unknown: Unknown, outcome: bool) -> Formula {
        match self.first(formula) {
            Some((own, arms)) if own == unknown => arms[usize::from(outcome)],
            Some((own, arms)) if own < unknown => {
                let arms = arms.map(|arm| self.given(arm, unknown, outcome));
                self.choice(own, arms)
            }
            _ => formula,
        }
    }

    /// The unknowns that a formula depends on.
    pub fn unknowns(&self, formula: Formula) -> BTreeSet<Unknown> {
        let (mut all, mut left) = (BTreeSet::new(), vec![formula]);
        while let Some(formula) = left.pop() {
            if let Some((unknown, arms)) = self.first(formula) {
                all.insert(unknown);
                left.extend(arms);
            }
        }
        all
    }

    /// The outcomes without which a formula cannot hold.
    pub fn requirements(&mut self, formula: Formula) -> Vec<(Unknown, bool)> {
        let unknowns = self.unknowns(formula).into_iter();
        let outcomes = unknowns.flat_map(|unknown| [(unknown, false), (unknown, true)]);
        outcomes
            .filter(|(unknown, outcome)| self.given(formula, *unknown, !outcome) == Formula::FALSE)
            .collect()
    }
}
