//! Reaction networks in SBML, levels 2 and 3, read as stochastic models.

mod directions;
mod lower;
mod mathml;
mod operators;
mod parse;
mod symbols;
mod units;
mod xml;

use indexmap::IndexMap;

pub use lower::lower;
pub use parse::parse;

use crate::diag::Span;
use crate::expr::Name;
use crate::quantity::Real;
use crate::syntax::ast::Ident;

/// The param that says how many molecules there are in one unit of substance.
const MOLECULES: &str = "molecules";

/// A file as it was written.
pub struct File {
    name: Ident,
    /// Everything that a formula can name.
    symbols: IndexMap<Name, Symbol>,
    functions: IndexMap<Name, Function>,
    reactions: Vec<Reaction>,
    /// The unit of substance, unless amounts are counts.
    unit: Option<Ident>,
    /// The global parameters that no rule sets, and `molecules`.
    params: Vec<Name>,
}

impl File {
    pub fn constants(&self) -> &[Name] {
        &self.params
    }

    /// The params that the file needs, or may need, and gives no value.
    pub fn open_constants(&self) -> impl Iterator<Item = &Name> {
        self.params.iter().filter(|name| match self.symbols.get(*name) {
            Some(symbol) => symbol.value.is_none() && symbol.initial.is_none(),
            None => self.unit.is_some(),
        })
    }
}

struct Symbol {
    span: Span,
    kind: Kind,
    /// The size, amount, concentration, value or stoichiometry in its attribute. An assignment overrides it.
    value: Option<Real>,
    initial: Option<Term>,
    rule: Option<Term>,
}

enum Kind {
    /// One with no dimensions has no concentrations.
    Compartment {
        is_point: bool,
    },
    Species(Species),
    Parameter,
    Stoichiometry,
    /// By its place among the reactions. It stands for its kinetic law.
    Reaction(usize),
}

struct Species {
    compartment: Ident,
    /// Whether its `value` is a concentration.
    starts_as_concentration: bool,
    /// Whether its name in a formula stands for its amount, not for its concentration.
    is_amount: bool,
    /// Whether it is constant or on the boundary, so that reactions leave it alone.
    is_held: bool,
}

struct Function {
    arguments: Vec<Name>,
    body: Term,
}

struct Reaction {
    id: Ident,
    is_reversible: bool,
    /// Each with the sign of its change.
    participants: Vec<(i64, Participant)>,
    law: Term,
    locals: Vec<(Ident, Option<Real>)>,
}

struct Participant {
    species: Ident,
    /// Level 3 gives it no default.
    stoichiometry: Option<Term>,
}

struct Term {
    kind: TermKind,
    span: Span,
}

enum TermKind {
    Number(Real),
    NotANumber,
    Name(Name),
    /// One of MathML's, by its name. A degree or a base comes first; each piece is a value and then its condition.
    Apply(&'static str, Vec<Term>),
    Call(Name, Vec<Term>),
}
