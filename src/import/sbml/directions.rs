//! Follows a formula's forward and backward parts as it is built, so that a reversible law can be split even where its
//! difference is inside a function or a rule.

use super::operators::apply;
use crate::diag::Span;
use crate::expr::Expr;
use crate::quantity::{Real, Unary};

#[derive(Clone)]
pub struct Formula {
    pub expr: Expr,
    /// Even one that never changes. A difference of parameters, such as `1 - p`, is only a factor.
    pub reads_species: bool,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Plain,
    /// The negative of this.
    Negative(Expr),
    /// The first less the second.
    Difference([Expr; 2]),
    /// It has a difference of species inside, but is not a multiple of one.
    Tangled,
}

impl Formula {
    pub fn plain(expr: Expr, reads_species: bool) -> Formula {
        let is_negative = expr.as_constant().is_some_and(Real::is_negative);
        let form = if is_negative { Form::Negative(-expr.clone()) } else { Form::Plain };
        Formula { expr, reads_species, form }
    }

    pub fn apply(operator: &str, operands: &[Formula], span: Span) -> Formula {
        let exprs: Vec<Expr> = operands.iter().map(|operand| operand.expr.clone()).collect();
        let reads_species = operands.iter().any(|operand| operand.reads_species);
        let form = match (operator, operands) {
            ("plus", [only]) => Some(only.form.clone()),
            ("minus", [only]) => Some(only.negated(span).form),
            ("minus", [a, b]) => of_sum(&[a.clone(), b.negated_whole(span)], span),
            ("plus", _) => of_sum(operands, span),
            ("times", _) => of_product(operator, operands, operands.len(), span),
            ("divide", _) => of_product(operator, operands, 1, span),
            _ => None,
        };
        let hides_difference =
            |operand: &Formula| operand.reads_species && matches!(operand.form, Form::Difference(_) | Form::Tangled);
        let otherwise = if operands.iter().any(hides_difference) { Form::Tangled } else { Form::Plain };
        Formula { expr: apply(operator, &exprs, span), reads_species, form: form.unwrap_or(otherwise) }
    }

    fn negated(&self, span: Span) -> Formula {
        match &self.form {
            Form::Difference([a, b]) => {
                Formula { form: Form::Difference([b.clone(), a.clone()]), ..self.negated_whole(span) }
            }
            _ => self.negated_whole(span),
        }
    }

    fn negated_whole(&self, span: Span) -> Formula {
        let (expr, form) = match &self.form {
            Form::Negative(size) => (size.clone(), Form::Plain),
            _ => (self.expr.clone().unary(Unary::Neg, span), Form::Negative(self.expr.clone())),
        };
        Formula { expr, form, ..*self }
    }

    fn is_negative(&self) -> bool {
        matches!(self.form, Form::Negative(_))
    }

    fn size(&self) -> Expr {
        if let Form::Negative(size) = &self.form { size.clone() } else { self.expr.clone() }
    }
}

fn of_sum(terms: &[Formula], span: Span) -> Option<Form> {
    let side = |is_negative: bool| {
        let sizes: Vec<Expr> =
            terms.iter().filter(|term| term.is_negative() == is_negative).map(Formula::size).collect();
        (!sizes.is_empty()).then(|| apply("plus", &sizes, span))
    };
    let backward = side(true)?;
    Some(side(false).map_or(Form::Negative(backward.clone()), |forward| Form::Difference([forward, backward])))
}

/// The product is linear in its first `n_linear` factors.
fn of_product(operator: &str, factors: &[Formula], n_linear: usize, span: Span) -> Option<Form> {
    let reads_species = factors.iter().any(|factor| factor.reads_species);
    let mut differences = factors[..n_linear].iter().enumerate().filter_map(|(place, factor)| match &factor.form {
        Form::Difference(sides) if factor.reads_species == reads_species => Some((place, sides)),
        _ => None,
    });
    let is_flipped = factors.iter().filter(|factor| factor.is_negative()).count() % 2 == 1;
    let mut sizes: Vec<Expr> = factors.iter().map(Formula::size).collect();
    match (differences.next(), differences.next()) {
        (None, _) => is_flipped.then(|| Form::Negative(apply(operator, &sizes, span))),
        (Some((place, sides)), None) => Some(Form::Difference([is_flipped, !is_flipped].map(|side| {
            sizes[place] = sides[usize::from(side)].clone();
            apply(operator, &sizes, span)
        }))),
        _ => None,
    }
}
