//! What exact algebra can tell about an expression on one cell, which may be unbounded.

use std::cmp::Ordering;

use hashbrown::HashMap;

use super::cell::Cell;
use super::enclose::enclose;
use super::polynomial::{Algebra, Atom, Meaning, Monomial, Poly};
use crate::expr::{Expr, Op, SpaceId};
use crate::interval::{Interval, Rational};
use crate::quantity::{Binary, Unary};

/// Comparing every term with every other is worth it only up to this many.
const MAX_DOMINATED: usize = 200;

/// Settles the branches of expressions on one cell.
pub struct Settler<'a> {
    pub(super) algebra: &'a mut Algebra,
    cell: &'a Cell,
    sides: Vec<Interval>,
    done: HashMap<usize, (Expr, Expr)>,
    /// Places at which a cut would settle a branch.
    pub(super) cuts: Vec<(usize, Rational)>,
}

impl<'a> Settler<'a> {
    pub fn new(algebra: &'a mut Algebra, cell: &'a Cell) -> Settler<'a> {
        Settler { algebra, cell, sides: cell.intervals(), done: HashMap::new(), cuts: Vec::new() }
    }

    /// The same function on the cell, wherever it has a value, without the branches that are not taken there.
    pub fn settled(&mut self, expr: &Expr) -> Expr {
        if let Some((_, known)) = self.done.get(&expr.address()) {
            return known.clone();
        }
        let args = expr.args();
        let result = match expr.op() {
            Op::Variable(index) => {
                self.cell.0[*index].only_value().map_or_else(|| expr.clone(), |value| Expr::constant(value.clone()))
            }
            Op::If | Op::And | Op::Or => {
                let first = self.settled(&args[0]);
                match (expr.op(), first.as_constant().map(|truth| !truth.is_zero())) {
                    (Op::If, Some(truth)) => self.settled(&args[if truth { 1 } else { 2 }]),
                    (Op::And, Some(false)) | (Op::Or, Some(true)) => first,
                    (op, _) => match (op, &args[1..].iter().map(|arg| self.settled(arg)).collect::<Vec<_>>()[..]) {
                        (Op::And | Op::Or, [second]) if second.as_constant().is_some() => {
                            if second.is_zero() == (*op == Op::And) { second.clone() } else { first }
                        }
                        (_, rest) => expr.with_args(std::iter::once(first).chain(rest.iter().cloned())),
                    },
                }
            }
            _ => {
                let node = expr.with_args(args.iter().map(|arg| self.settled(arg)));
                self.settled_node(&node).unwrap_or(node)
            }
        };
        self.done.insert(expr.address(), (expr.clone(), result.clone()));
        result
    }

    fn settled_node(&mut self, node: &Expr) -> Option<Expr> {
        let arg = |k: usize| node.args()[k].clone();
        match node.op() {
            Op::Compare(op) => {
                let (least, greatest) = self.order(&arg(0), &arg(1));
                op.decide_between(least, greatest).map(Expr::constant).or_else(|| self.note_cut(&(arg(0) - arg(1))))
            }
            Op::Unary(Unary::Abs) => self.lesser(arg(0), -arg(0)).map(|lesser| -lesser),
            Op::Binary(Binary::Min) => self.lesser(arg(0), arg(1)),
            Op::Binary(Binary::Max) => self.lesser(-arg(0), -arg(1)).map(|lesser| -lesser),
            Op::Unary(Unary::Floor | Unary::Ceil) => {
                let (constant, slopes) = self.algebra.affine(&arg(0))?;
                (constant.is_int()
                    && slopes.iter().all(|(index, slope)| slope.is_int() && self.cell.0[*index].is_whole))
                .then(|| arg(0))
            }
            Op::Select => (1..node.args().len()).find(|&k| arg(0).as_constant() == Some(&(k as i64).into())).map(arg),
            _ => None,
        }
    }

    fn lesser(&mut self, a: Expr, b: Expr) -> Option<Expr> {
        match self.order(&a, &b) {
            (_, Ordering::Less | Ordering::Equal) => Some(a),
            (Ordering::Equal | Ordering::Greater, _) => Some(b),
            _ => self.note_cut(&(a - b)),
        }
    }

    /// Notes where an affine difference changes sign, or first leaves the corner of the cell. Always gives `None`.
    fn note_cut(&mut self, difference: &Expr) -> Option<Expr> {
        let (constant, slopes) = self.algebra.affine(difference)?;
        let is_rising = slopes.first()?.1 > Rational::ZERO;
        let mut rest = constant;
        for (index, slope) in &slopes[1..] {
            let side =
                Some(&self.cell.0[*index]).filter(|side| side.is_whole && (*slope > Rational::ZERO) == is_rising)?;
            rest += slope * side.lo.as_ref()?;
        }
        self.cuts.push((slopes[0].0, -rest / &slopes[0].1));
        None
    }

    /// The least and the greatest order that `a` may have with respect to `b`.
    fn order(&mut self, a: &Expr, b: &Expr) -> (Ordering, Ordering) {
        let sign = |x: f64| x.partial_cmp(&0.0).expect("an end is never NaN");
        let plain = enclose(a, &self.sides) - enclose(b, &self.sides);
        if !plain.contains(0.0) {
            return (sign(plain.lo()), sign(plain.hi()));
        }
        let difference = a.clone() - b.clone();
        let poly = self.algebra.poly(&difference);
        let (mut least, mut greatest) = (sign(plain.lo()), sign(plain.hi()));
        let mut narrow = |this: &Settler, poly: &Poly| {
            least = least.max(this.greatest_sign(&poly.negated()).reverse());
            greatest = greatest.min(this.greatest_sign(poly));
            least.is_ge() || greatest.is_le()
        };
        if !narrow(self, &poly) && poly.0.len() <= 40 && poly.0.keys().all(|monomial| monomial.factors().is_some()) {
            // Seen from a corner, a polynomial that vanishes there is ruled by its lowest terms.
            for from_above in [false, true] {
                let (moved, cell) = self.seen_from_corner(&difference, from_above);
                let poly = self.algebra.poly(&moved);
                narrow(&Settler::new(self.algebra, &cell), &poly);
            }
        }
        // Orders that contradict each other show only that the expression has no value here.
        if least <= greatest { (least, greatest) } else { (Ordering::Less, Ordering::Greater) }
    }

    fn seen_from_corner(&self, expr: &Expr, from_above: bool) -> (Expr, Cell) {
        let corner = |index: usize| {
            let side = &self.cell.0[index];
            if from_above { side.hi.clone().or(side.lo.clone()) } else { side.lo.clone().or(side.hi.clone()) }
                .unwrap_or_default()
        };
        let mut cell = self.cell.clone();
        for (index, side) in cell.0.iter_mut().enumerate() {
            [&mut side.lo, &mut side.hi].into_iter().flatten().for_each(|end| *end -= corner(index));
        }
        (expr.replacing(&|index| Some(Expr::variable(SpaceId::SCRATCH, index) + Expr::constant(corner(index)))), cell)
    }

    /// `Less` if it is negative all over the cell, `Equal` if it is never positive, and otherwise `Greater`.
    fn greatest_sign(&self, poly: &Poly) -> Ordering {
        if let Some(constant) = poly.as_constant() {
            return constant.cmp(&Rational::ZERO);
        }
        let sign = |poly: &Poly| match self.dominated(poly) {
            Ordering::Greater if is_concave_and_nonpositive(poly) => Ordering::Equal,
            sign => sign,
        };
        let plain = sign(poly);
        plain.is_ge().then(|| self.cleared(poly)).flatten().map_or(plain, |cleared| plain.min(sign(&cleared)))
    }

    /// A positive multiple with no denominators, if it has some.
    fn cleared(&self, poly: &Poly) -> Option<Poly> {
        let mut factor = Monomial::default();
        for (&atom, &power) in poly.0.keys().flat_map(|monomial| &monomial.powers).filter(|(_, power)| **power < 0) {
            let is_positive = self.atom_range(atom).lo() >= 0.0;
            let needed = if is_positive { -power } else { -power + (power & 1) };
            factor.powers.entry(atom).and_modify(|known| *known = needed.max(*known)).or_insert(needed);
        }
        (!factor.powers.is_empty()).then(|| self.algebra.product(poly, &Poly::term(factor, Rational::ONE)))?
    }

    /// Gives each term that may be positive to a negative term that can pay for it, as a fraction of itself.
    fn dominated(&self, poly: &Poly) -> Ordering {
        let terms: Vec<(&Monomial, Interval)> =
            poly.0.iter().map(|(monomial, coefficient)| (monomial, coefficient.into())).collect();
        let ranges: Vec<Interval> =
            terms.iter().map(|(monomial, coefficient)| self.monomial_range(monomial) * *coefficient).collect();
        let total = ranges.iter().copied().sum::<Interval>().hi();
        if total < 0.0 || terms.len() > MAX_DOMINATED {
            return total.partial_cmp(&0.0).expect("an end is never NaN");
        }
        let mut payers: Vec<(usize, Interval)> =
            (0..terms.len()).filter(|&k| ranges[k].hi() <= 0.0).map(|k| (k, Interval::ZERO)).collect();
        for debtor in (0..terms.len()).filter(|&k| ranges[k].hi() > 0.0) {
            let after = |&(payer, spent): &(usize, Interval)| {
                let quotient = terms[debtor].0.times(&terms[payer].0.inverse());
                spent + (self.monomial_range(&quotient) * -(terms[debtor].1 / terms[payer].1)).max(Interval::ZERO)
            };
            match payers.iter().map(after).enumerate().min_by(|(_, a), (_, b)| a.hi().total_cmp(&b.hi())) {
                Some((place, spent)) if spent.hi() <= 1.0 => payers[place].1 = spent,
                _ => return if total == 0.0 { Ordering::Equal } else { Ordering::Greater },
            }
        }
        let never_vanishes = |monomial: &Monomial| {
            monomial.powers.iter().all(|(&atom, &power)| power < 0 || !self.atom_range(atom).contains(0.0))
        };
        if payers.iter().any(|&(k, spent)| spent.hi() < 1.0 && never_vanishes(terms[k].0)) {
            Ordering::Less
        } else {
            Ordering::Equal
        }
    }

    fn atom_range(&self, atom: Atom) -> Interval {
        match atom {
            Atom::Variable(index) => self.sides[index],
            Atom::Other(place) => match self.algebra.atom(place) {
                (Meaning::Sum(inner), expr) => common(enclose(expr, &self.sides), self.poly_range(inner)),
                (_, expr) => enclose(expr, &self.sides),
            },
        }
    }

    pub(super) fn monomial_range(&self, monomial: &Monomial) -> Interval {
        let plain = self.product_range(monomial);
        let denominator = monomial.powers.iter().find_map(|(&atom, &power)| match atom {
            Atom::Other(place) if let (Meaning::Sum(inner), _) = self.algebra.atom(place) => Some((atom, power, inner)),
            _ => None,
        });
        let Some((atom, power, inner)) = denominator.filter(|(.., inner)| !plain.is_finite() && inner.0.len() <= 12)
        else {
            return plain;
        };
        // A denominator that grows is its leading term times something tame, and that term may cancel a numerator.
        let by_lead = |lead: &Monomial| {
            let (inverse, rest) = (lead.inverse(), monomial.times(&Monomial::of(atom, -power)));
            let terms = inner
                .0
                .iter()
                .map(|(own, coefficient)| self.product_range(&own.times(&inverse)) * Interval::from(coefficient));
            raised(terms.sum(), power) * self.product_range(&(power..0).fold(rest, |rest, _| rest.times(&inverse)))
        };
        let never_vanishes =
            |lead: &&Monomial| power < 0 && lead.powers.keys().all(|&atom| !self.atom_range(atom).contains(0.0));
        inner.0.keys().filter(never_vanishes).map(by_lead).fold(plain, common)
    }

    fn product_range(&self, monomial: &Monomial) -> Interval {
        // For each variable: its power, and the rate of its exponential.
        let mut variables: std::collections::BTreeMap<usize, (i32, Interval)> = monomial
            .bases
            .iter()
            .map(|(&index, base)| (index, (0, Interval::from(&(base - Rational::ONE)).log1p())))
            .collect();
        let mut range = Interval::ONE;
        match monomial.exponent.as_affine() {
            Some((constant, slopes)) => {
                range = Interval::from(&constant).exp();
                for (index, slope) in slopes {
                    let rate = &mut variables.entry(index).or_insert((0, Interval::ZERO)).1;
                    *rate = *rate + Interval::from(&slope);
                }
            }
            None => range = range * self.poly_range(&monomial.exponent).exp(),
        }
        for (&atom, &power) in &monomial.powers {
            match atom {
                Atom::Variable(index) => variables.entry(index).or_insert((0, Interval::ZERO)).0 = power,
                other => range = range * raised(self.atom_range(other), power),
            }
        }
        variables.into_iter().fold(range, |range, (index, (power, rate))| {
            range * power_times_exponential(self.sides[index], power, rate)
        })
    }

    fn poly_range(&self, poly: &Poly) -> Interval {
        let over = |factor: &Monomial| {
            let inverse = factor.inverse();
            let terms = poly.0.iter().map(|(monomial, coefficient)| {
                self.monomial_range(&monomial.times(&inverse)) * Interval::from(coefficient)
            });
            self.monomial_range(factor) * terms.sum::<Interval>()
        };
        let plain = over(&Monomial::default());
        // Terms that grow without limit in both directions say nothing until the leading one is taken out.
        let factors = poly.0.keys().filter(|_| !plain.is_finite() && poly.0.len() <= 12);
        factors
            .filter(|factor| factor.powers.keys().all(|&atom| !self.atom_range(atom).contains(0.0)))
            .map(over)
            .fold(plain, common)
    }

    /// Encloses the values of `expr` on the cell.
    pub fn range(&mut self, expr: &Expr) -> Interval {
        let settled = self.settled(expr);
        let poly = self.algebra.poly(&settled);
        common(enclose(&settled, &self.sides), self.poly_range(&poly))
    }

    /// An upper bound on |`expr`| on the cell.
    pub fn magnitude(&mut self, expr: &Expr) -> f64 {
        let settled = self.settled(expr);
        let poly = self.algebra.poly(&settled);
        self.poly_magnitude(&poly, 4).min(self.range(&settled).magnitude())
    }

    /// An atom that grows is replaced by polynomials that are larger, which an exponential can then tame.
    fn poly_magnitude(&mut self, poly: &Poly, depth: u32) -> f64 {
        let mut total = Interval::ZERO;
        for (monomial, coefficient) in &poly.0 {
            let mut size = Interval::new(0.0, self.monomial_range(monomial).magnitude());
            let growing = monomial.powers.iter().find(|&(&atom, &power)| {
                power > 0 && matches!(atom, Atom::Other(_)) && !self.atom_range(atom).is_finite()
            });
            if let Some((&atom, _)) = growing.filter(|_| depth > 0 && !size.is_finite()) {
                let rest = Poly::term(monomial.times(&Monomial::of(atom, -1)), Rational::ONE);
                let parts = self.majorants(atom).and_then(|parts| {
                    parts.iter().map(|part| self.algebra.product(&rest, part)).collect::<Option<Vec<_>>>()
                });
                size = parts.map_or(size, |parts| {
                    parts.iter().map(|part| Interval::new(0.0, self.poly_magnitude(part, depth - 1))).sum()
                });
            }
            total = total + Interval::from(coefficient).abs() * size;
        }
        total.hi()
    }

    /// Functions whose absolute values sum to at least that of the atom.
    fn majorants(&mut self, atom: Atom) -> Option<Vec<Poly>> {
        let Atom::Other(place) = atom else { return None };
        let (expr, one) = (self.algebra.atom(place).1.clone(), || Expr::constant(1));
        let parts = match (expr.op(), expr.args()) {
            (Op::Unary(Unary::Log), [x]) => vec![x.clone(), one() / x.clone()],
            (Op::Unary(Unary::Sqrt | Unary::Floor | Unary::Ceil), [x]) => vec![x.clone(), one()],
            (Op::Unary(Unary::Abs) | Op::Binary(Binary::Min | Binary::Max), parts) | (Op::If, [_, parts @ ..]) => {
                parts.to_vec()
            }
            _ => return None,
        };
        Some(parts.iter().map(|part| self.algebra.poly(part)).collect())
    }
}

/// Two enclosures that share nothing are of an expression that has no value, so either will do.
fn common(a: Interval, b: Interval) -> Interval {
    if a.lo() <= b.hi() && b.lo() <= a.hi() { a.intersect(b) } else { a }
}

fn raised(x: Interval, power: i32) -> Interval {
    let positive = x.powi(power.unsigned_abs().into());
    if power < 0 { Interval::ONE / positive } else { positive }
}

/// The range of x^`power` e^(`rate` x). For x > 0 its logarithm has one turning point, at -`power`/`rate`.
fn power_times_exponential(x: Interval, power: i32, rate: Interval) -> Interval {
    let plain = raised(x, power) * (rate * x).exp();
    if power == 0 || rate.contains(0.0) || x == Interval::ZERO || (power < 0 && x.contains(0.0)) {
        return plain;
    }
    if x.lo() < 0.0 && x.hi() > 0.0 {
        let [below, above] =
            [x.min(Interval::ZERO), x.max(Interval::ZERO)].map(|half| power_times_exponential(half, power, rate));
        return below.hull(above);
    }
    if x.hi() <= 0.0 {
        return power_times_exponential(-x, power, -rate) * if power % 2 == 0 { 1.0 } else { -1.0 };
    }
    let at = |x: Interval| (x.log() * f64::from(power) + rate * x).exp();
    let far = match x.hi().is_finite() {
        true => at(x.hi().into()),
        false if rate.hi() < 0.0 => Interval::ZERO,
        false => Interval::new(f64::MAX, f64::INFINITY),
    };
    let turn = Interval::point(-f64::from(power)) / rate;
    let ends = at(x.lo().into()).hull(far);
    common(plain, if turn.lo() <= x.hi() && x.lo() <= turn.hi() { ends.hull(at(turn.intersect(x))) } else { ends })
}

/// For a quadratic: whether minus its matrix, with a row for the constant, has no negative eigenvalue.
fn is_concave_and_nonpositive(poly: &Poly) -> bool {
    let Some(terms) = poly
        .0
        .iter()
        .map(|(monomial, c)| Some((monomial.factors().filter(|f| f.len() <= 2)?, c)))
        .collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let variables: indexmap::IndexSet<usize> = terms.iter().flat_map(|(factors, _)| factors.iter().copied()).collect();
    let n = variables.len();
    if n > 24 || terms.iter().all(|(factors, _)| factors.len() < 2) {
        return false;
    }
    let mut matrix = vec![vec![Rational::ZERO; n + 1]; n + 1];
    for (factors, coefficient) in terms {
        let [i, j] = [0, 1].map(|k| factors.get(k).and_then(|index| variables.get_index_of(index)).unwrap_or(n));
        matrix[i][j] -= coefficient;
        matrix[j][i] -= coefficient;
    }
    is_semidefinite(matrix)
}

/// By elimination in exact arithmetic.
pub(super) fn is_semidefinite(mut matrix: Vec<Vec<Rational>>) -> bool {
    while let Some(mut row) = matrix.pop() {
        let pivot = row.pop().expect("the matrix is square");
        if pivot < Rational::ZERO || (pivot.is_zero() && row.iter().any(|entry| !entry.is_zero())) {
            return false;
        }
        for other in &mut matrix {
            let own = other.pop().expect("the matrix is square");
            if !own.is_zero() {
                other.iter_mut().zip(&row).for_each(|(entry, beside)| *entry -= &own * beside / &pivot);
            }
        }
    }
    true
}
