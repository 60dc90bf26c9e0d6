//! A normal form in which equal things cancel exactly.
//!
//! A term is a rational times powers of *atoms*, times kˣ for some variables x, times the exponential of another such
//! sum. An atom is a variable, or anything that does not expand. The form has the value of the expression wherever that
//! has one.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use indexmap::IndexMap;

use crate::context::checkpoint;
use crate::expr::{Expr, ExprId, Op, SpaceId, Tape, sum};
use crate::interval::Rational;
use crate::quantity::{Binary, Real, Unary, bits};

/// A product that would have more terms than this is left as an atom.
const MAX_TERMS: usize = 20_000;
const MAX_POWER: i64 = 64;
const MAX_BITS: usize = 1 << 15;
/// An exponent is copied into each term that has it, so exponentials nested more deeply than this are left as atoms.
const MAX_TOWER: usize = 2;

/// Each product is a sorted list of variables, with repeats.
pub type Expansion = BTreeMap<Vec<usize>, Real>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(pub BTreeMap<Monomial, Rational>);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Monomial {
    pub powers: BTreeMap<Atom, i32>,
    /// For each variable, the positive k of kˣ.
    pub bases: BTreeMap<usize, Rational>,
    pub exponent: Poly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Variable(usize),
    /// By its place in the [`Algebra`].
    Other(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// A sum that is divided by.
    Sum(Poly),
    Function(Unary, Poly),
    Opaque(ExprId),
}

impl Monomial {
    pub fn of(atom: Atom, power: i32) -> Monomial {
        Monomial { powers: [(atom, power)].into(), ..Monomial::default() }
    }

    pub fn times(&self, other: &Monomial) -> Monomial {
        let mut product =
            Monomial { exponent: self.exponent.clone().plus(&other.exponent, &Rational::ONE), ..self.clone() };
        other.powers.iter().for_each(|(&atom, power)| *product.powers.entry(atom).or_default() += power);
        other.bases.iter().for_each(|(&index, base)| *product.bases.entry(index).or_insert(Rational::ONE) *= base);
        product.powers.retain(|_, power| *power != 0);
        product.bases.retain(|_, base| !base.is_one());
        product
    }

    pub fn inverse(&self) -> Monomial {
        Monomial {
            powers: self.powers.iter().map(|(&atom, power)| (atom, -power)).collect(),
            bases: self.bases.iter().map(|(&index, base)| (index, Rational::ONE / base)).collect(),
            exponent: self.exponent.negated(),
        }
    }

    /// Its variables, each as often as its power, if that is all there is to it.
    pub fn factors(&self) -> Option<Vec<usize>> {
        let repeated = |(atom, &power): (&Atom, &i32)| {
            if let (Atom::Variable(index), 1..) = (atom, power) { Some(vec![*index; power as usize]) } else { None }
        };
        let factors = self.powers.iter().map(repeated).collect::<Option<Vec<_>>>()?;
        (self.bases.is_empty() && self.exponent.0.is_empty()).then(|| factors.concat())
    }
}

impl Poly {
    pub fn term(monomial: Monomial, coefficient: Rational) -> Poly {
        Poly(if coefficient.is_zero() { BTreeMap::new() } else { [(monomial, coefficient)].into() })
    }

    pub fn constant(value: Rational) -> Poly {
        Poly::term(Monomial::default(), value)
    }

    pub fn plus(mut self, other: &Poly, scale: &Rational) -> Poly {
        other.0.iter().for_each(|(monomial, coefficient)| self.add(monomial.clone(), coefficient * scale));
        self
    }

    fn add(&mut self, monomial: Monomial, coefficient: Rational) {
        let total = self.0.remove(&monomial).unwrap_or_default() + coefficient;
        self.0.extend((!total.is_zero()).then_some((monomial, total)));
    }

    pub fn negated(&self) -> Poly {
        Poly::default().plus(self, &Rational::NEG_ONE)
    }

    /// How deeply its exponentials are nested.
    fn tower(&self) -> usize {
        let exponents = self.0.keys().map(|monomial| &monomial.exponent).filter(|exponent| !exponent.0.is_empty());
        exponents.map(|exponent| 1 + exponent.tower()).max().unwrap_or(0)
    }

    /// u, if it is e^u.
    fn as_exponential(&self) -> Option<&Poly> {
        let (monomial, coefficient) = self.0.first_key_value().filter(|_| self.0.len() == 1)?;
        (coefficient.is_one() && monomial.powers.is_empty() && monomial.bases.is_empty()).then_some(&monomial.exponent)
    }

    pub fn as_constant(&self) -> Option<Rational> {
        self.as_affine().filter(|(_, slopes)| slopes.is_empty()).map(|(constant, _)| constant)
    }

    /// Its constant, and its slope in each variable, if it is affine.
    pub fn as_affine(&self) -> Option<(Rational, Vec<(usize, Rational)>)> {
        let (mut constant, mut slopes) = (Rational::ZERO, Vec::new());
        for (monomial, coefficient) in &self.0 {
            match monomial.factors()?[..] {
                [] => constant = coefficient.clone(),
                [index] => slopes.push((index, coefficient.clone())),
                _ => return None,
            }
        }
        Some((constant, slopes))
    }
}

/// The atoms that have been met, each with an expression for it.
#[derive(Default)]
pub struct Algebra {
    atoms: IndexMap<Meaning, Expr>,
    tape: Tape,
    known: HashMap<ExprId, Poly>,
}

impl Algebra {
    pub fn atom(&self, place: usize) -> (&Meaning, &Expr) {
        self.atoms.get_index(place).expect("the atom is from this algebra")
    }

    fn power_of(&mut self, meaning: Meaning, expr: &Expr, power: i32) -> Poly {
        let entry = self.atoms.entry(meaning);
        let atom = Atom::Other(entry.index());
        entry.or_insert_with(|| expr.clone());
        Poly::term(Monomial::of(atom, power), Rational::ONE)
    }

    /// An atom stands for every spelling of it, so its own must have a value wherever any has: `x`, not `sqrt(x)^2`.
    fn widest_spelling(&self, expr: &Expr, poly: &Poly) -> Expr {
        if expr.is_total() { expr.clone() } else { self.expr(poly) }
    }

    pub fn poly(&mut self, expr: &Expr) -> Poly {
        let id = self.tape.add(expr);
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let poly = self.expanded(expr).unwrap_or_else(|| self.power_of(Meaning::Opaque(id), expr, 1));
        self.known.insert(id, poly.clone());
        poly
    }

    fn expanded(&mut self, expr: &Expr) -> Option<Poly> {
        let (args, one) = (expr.args(), Rational::ONE);
        let x: Vec<Poly> = if matches!(expr.op(), Op::Unary(_) | Op::Binary(_)) {
            args.iter().map(|arg| self.poly(arg)).collect()
        } else {
            Vec::new()
        };
        let exponential =
            |exponent: Poly, scale: Rational| Poly::term(Monomial { exponent, ..Monomial::default() }, scale);
        let is_low = || x[0].tower() < MAX_TOWER;
        let half = || Rational::ONE / Rational::from(2);
        Some(match expr.op() {
            Op::Constant(value) => Poly::constant(value.exact()?.clone()),
            Op::Variable(index) => Poly::term(Monomial::of(Atom::Variable(*index), 1), one),
            Op::Unary(Unary::Neg) => x[0].negated(),
            Op::Unary(Unary::Exp) if is_low() => exponential(x[0].clone(), one),
            Op::Unary(Unary::Expm1) if is_low() => {
                Poly::constant(-one).plus(&exponential(x[0].clone(), Rational::ONE), &Rational::ONE)
            }
            Op::Unary(Unary::Cosh) if is_low() => {
                exponential(x[0].clone(), half()).plus(&exponential(x[0].negated(), half()), &one)
            }
            Op::Unary(Unary::Sinh) if is_low() => {
                exponential(x[0].clone(), half()).plus(&exponential(x[0].negated(), -half()), &one)
            }
            Op::Unary(Unary::Log) if let Some(u) = x[0].as_exponential() => u.clone(),
            Op::Unary(Unary::Sqrt) if let Some(u) = x[0].as_exponential() => {
                exponential(Poly::default().plus(u, &half()), one)
            }
            Op::Binary(Binary::Pow) if let Some((u, power)) = x[0].as_exponential().zip(x[1].as_constant()) => {
                exponential(Poly::default().plus(u, &power), one)
            }
            Op::Unary(op) => match x[0].as_constant().map(|value| op.apply(&value.into())) {
                Some(Ok(Real::Exact(value))) => Poly::constant(value),
                Some(_) => self.power_of(Meaning::Function(*op, x[0].clone()), &self.expr(&x[0]).apply(*op), 1),
                None => {
                    let spelling = self.widest_spelling(&args[0], &x[0]).apply(*op);
                    self.power_of(Meaning::Function(*op, x[0].clone()), &spelling, 1)
                }
            },
            Op::Binary(Binary::Add) => x[0].clone().plus(&x[1], &one),
            Op::Binary(Binary::Sub) => x[0].clone().plus(&x[1], &-one),
            Op::Binary(Binary::Mul) => self.product(&x[0], &x[1])?,
            Op::Binary(Binary::Div) => self.inverse(&args[1]).and_then(|inverse| self.product(&x[0], &inverse))?,
            Op::Binary(Binary::Pow) => match (x[0].as_constant(), x[1].as_affine()?) {
                (_, (power, slopes)) if slopes.is_empty() => {
                    let power = small_integer(&power)?;
                    let base = if power < 0 { self.inverse(&args[0])? } else { x[0].clone() };
                    self.power(&base, power.unsigned_abs())?
                }
                (Some(base), (offset, slopes)) if base > Rational::ZERO => {
                    let raised = |power: &Rational| {
                        Binary::Pow.apply(&base.clone().into(), &power.clone().into()).ok()?.exact().cloned()
                    };
                    let bases =
                        slopes.iter().map(|(index, slope)| Some((*index, raised(slope)?))).collect::<Option<_>>()?;
                    Poly::term(Monomial::default().times(&Monomial { bases, ..Monomial::default() }), raised(&offset)?)
                }
                _ => return None,
            },
            _ => self.poly(&expr.as_product()?),
        })
    }

    fn power(&self, base: &Poly, power: u64) -> Option<Poly> {
        (0..power).try_fold(Poly::constant(Rational::ONE), |product, _| self.product(&product, base))
    }

    fn inverse(&mut self, expr: &Expr) -> Option<Poly> {
        // The factors of a denominator are kept apart, so that they can cancel.
        match (expr.op(), expr.args()) {
            (Op::Binary(Binary::Mul), [a, b]) => {
                return self.inverse(a).zip(self.inverse(b)).and_then(|(a, b)| self.product(&a, &b));
            }
            (Op::Binary(Binary::Pow), [base, power])
                if let Some(power @ 1..=MAX_POWER) = power.as_constant().and_then(Real::integer) =>
            {
                return self.inverse(base).and_then(|inverse| self.power(&inverse, power as u64));
            }
            _ => {}
        }
        let poly = self.poly(expr);
        match poly.0.len() {
            0 => None,
            1 => poly
                .0
                .iter()
                .next()
                .and_then(|(monomial, coefficient)| self.reduced(monomial.inverse(), Rational::ONE / coefficient)),
            _ => {
                let spelling = self.widest_spelling(expr, &poly);
                Some(self.power_of(Meaning::Sum(poly), &spelling, -1))
            }
        }
    }

    pub fn product(&self, a: &Poly, b: &Poly) -> Option<Poly> {
        checkpoint();
        let mut product = Poly::default();
        if a.0.len() * b.0.len() > MAX_TERMS {
            return None;
        }
        for ((first, x), (second, y)) in a.0.iter().flat_map(|first| b.0.iter().map(move |second| (first, second))) {
            let monomial = first.times(second);
            let is_long = |x: &Rational| bits(x) > MAX_BITS;
            if monomial.powers.values().any(|power| power.abs() > 1000)
                || monomial.bases.values().chain([x, y]).any(is_long)
            {
                return None;
            }
            self.reduced(monomial, x * y)?
                .0
                .into_iter()
                .for_each(|(monomial, coefficient)| product.add(monomial, coefficient));
        }
        Some(product)
    }

    /// Multiplies out a sum that is no longer a denominator, and the square of a square root.
    fn reduced(&self, monomial: Monomial, coefficient: Rational) -> Option<Poly> {
        for (&atom, &power) in &monomial.powers {
            let Atom::Other(place) = atom else { continue };
            let (inner, taken) = match self.atom(place).0 {
                Meaning::Sum(inner) if power > 0 => (inner, 1),
                Meaning::Function(Unary::Sqrt, inner) if power > 1 => (inner, 2),
                _ => continue,
            };
            return self.product(&Poly::term(monomial.times(&Monomial::of(atom, -taken)), coefficient), inner);
        }
        Some(Poly::term(monomial, coefficient))
    }

    pub fn monomial_expr(&self, monomial: &Monomial) -> Expr {
        let variable = |index: usize| Expr::variable(SpaceId::SCRATCH, index);
        let powers = monomial.powers.iter().map(|(&atom, &power)| match atom {
            Atom::Variable(index) => variable(index).pow(Expr::constant(i64::from(power))),
            Atom::Other(place) => self.atom(place).1.clone().pow(Expr::constant(i64::from(power))),
        });
        let bases = monomial.bases.iter().map(|(&index, base)| Expr::constant(base.clone()).pow(variable(index)));
        powers.chain(bases).fold(self.expr(&monomial.exponent).apply(Unary::Exp), |product, factor| product * factor)
    }

    pub fn expr(&self, poly: &Poly) -> Expr {
        sum(poly
            .0
            .iter()
            .rev()
            .map(|(monomial, coefficient)| Expr::constant(coefficient.clone()) * self.monomial_expr(monomial)))
    }

    /// The same function, with whatever cancels gone.
    pub fn simplified(&mut self, expr: &Expr) -> Expr {
        let poly = self.poly(expr);
        self.expr(&poly)
    }

    /// The same function with like terms gathered, but with any sum that is used twice left whole.
    pub fn gathered(expr: &Expr) -> Expr {
        let mut algebra = Algebra::default();
        algebra.tape.add(expr);
        let mut uses = vec![0; algebra.tape.len()];
        algebra.tape.nodes().flat_map(|(_, args)| args).for_each(|arg| uses[arg.index()] += 1);
        let (mut pending, mut seen) = (vec![expr], hashbrown::HashSet::new());
        while let Some(part) = pending.pop() {
            let id = algebra.tape.add(part);
            if uses[id.index()] > 1 && matches!(part.op(), Op::Binary(Binary::Add | Binary::Sub)) {
                let whole = algebra.power_of(Meaning::Opaque(id), part, 1);
                algebra.known.insert(id, whole);
            } else if seen.insert(id) {
                pending.extend(part.args());
            }
        }
        algebra.simplified(expr)
    }

    /// The number k with a = k·b, if there is one.
    pub fn ratio(&mut self, a: &Expr, b: &Expr) -> Option<Rational> {
        let (a, b) = (self.poly(a), self.poly(b));
        let ratio = a.0.values().next().zip(b.0.values().next()).map_or(Rational::ZERO, |(a, b)| a / b);
        a.plus(&b, &-&ratio).0.is_empty().then_some(ratio)
    }

    /// The coefficient of each product of variables, if it is a polynomial that has a value everywhere.
    pub fn expansion(&mut self, expr: &Expr) -> Option<Expansion> {
        let mut terms = Expansion::new();
        for (mut monomial, coefficient) in expr.is_total().then(|| self.poly(expr))?.0 {
            let powers = monomial.powers.extract_if(.., |atom, _| matches!(atom, Atom::Variable(_))).collect();
            let factors = Monomial { powers, ..Monomial::default() }.factors()?;
            let value = (Expr::constant(coefficient) * self.monomial_expr(&monomial)).as_constant()?.clone();
            let total = terms.entry(factors).or_insert(Real::ZERO);
            *total = Binary::Add.apply(total, &value).ok()?;
        }
        terms.retain(|_, coefficient| !coefficient.is_zero());
        Some(terms)
    }

    /// Its constant and slopes, if it is affine.
    pub fn affine(&mut self, expr: &Expr) -> Option<(Rational, Vec<(usize, Rational)>)> {
        self.poly(expr).as_affine()
    }
}

fn small_integer(x: &Rational) -> Option<i64> {
    Real::Exact(x.clone()).integer().filter(|n| n.abs() <= MAX_POWER)
}
