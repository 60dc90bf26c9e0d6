//! From MathML to terms.

use super::operators::operator;
use super::xml::{Element, number};
use super::{Function, Term, TermKind};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::Name;
use crate::interval::Interval;
use crate::quantity::{Binary, Quantity, Real};

/// Programs write a sum of n terms as n - 1 nested ones, so this is generous.
const MAX_NESTING: usize = 2000;
/// SBML fixes the constant at this value.
const AVOGADRO: &str = "6.02214179e23";

/// The formula in the `<math>` of `owner`, which a message calls `what`.
pub fn formula(owner: Element, what: &str) -> Fallible<Term> {
    term(content(owner, what)?, 0)
}

pub fn function(owner: Element, name: &str) -> Fallible<Function> {
    let mut lambda = content(owner, &format!("the function `{name}`"))?;
    while lambda.name() == "semantics" {
        lambda = annotated(lambda)?;
    }
    let (variables, body): (Vec<_>, Vec<_>) = lambda.children().partition(|child| child.name() == "bvar");
    let ("lambda", &[body]) = (lambda.name(), &body[..]) else {
        return Err(lambda.error(format!("the function `{name}` must be a `<lambda>` with one body")));
    };
    let arguments = variables.into_iter().map(|variable| identifier(only_child(variable)?)).collect::<Fallible<_>>()?;
    Ok(Function { arguments, body: term(body, 0)? })
}

fn content<'a>(owner: Element<'a>, what: &str) -> Fallible<Element<'a>> {
    let math = owner.child("math").filter(|math| math.children().next().is_some());
    only_child(math.ok_or_else(|| owner.error(format!("{what} has no formula")))?)
}

fn only_child(element: Element) -> Fallible<Element> {
    match element.children().collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ => Err(element.error(format!("`<{}>` must hold exactly one element", element.name()))),
    }
}

/// What a `<semantics>` is about.
fn annotated(element: Element) -> Fallible<Element> {
    element.children().next().ok_or_else(|| element.error("`<semantics>` is empty"))
}

fn identifier(element: Element) -> Fallible<Name> {
    match (element.name(), &element.texts()[..]) {
        ("ci", [name]) if !name.is_empty() => Ok(name.as_str().into()),
        _ => Err(element.error("expected a name in `<ci>`")),
    }
}

fn term(element: Element, depth: usize) -> Fallible<Term> {
    if depth > MAX_NESTING {
        return Err(element.error(format!("this formula is nested more deeply than the limit of {MAX_NESTING} levels")));
    }
    let span = element.span();
    let constant = |value: Real| Term { kind: TermKind::Number(value), span };
    let kind = match element.name() {
        "ci" => TermKind::Name(identifier(element)?),
        "cn" => return literal(element).map(constant),
        "csymbol" => return symbol(element).map(constant),
        "true" | "false" => TermKind::Number((element.name() == "true").into()),
        "pi" => TermKind::Number(Quantity::pi().real().clone()),
        "exponentiale" => TermKind::Apply("exp", vec![constant(Real::ONE)]),
        "infinity" => TermKind::Number(Interval::INFINITY.into()),
        "notanumber" => TermKind::NotANumber,
        "semantics" => return term(annotated(element)?, depth + 1),
        "piecewise" => TermKind::Apply("piecewise", terms(pieces(element)?, depth)?),
        "apply" => application(element, depth)?,
        _ => return Err(unsupported(element)),
    };
    Ok(Term { kind, span })
}

fn terms<'a>(elements: impl IntoIterator<Item = Element<'a>>, depth: usize) -> Fallible<Vec<Term>> {
    elements.into_iter().map(|element| term(element, depth + 1)).collect()
}

fn unsupported(element: Element) -> Diagnostic {
    element.error(format!("the MathML element `<{}>` is not supported here", element.name()))
}

fn literal(element: Element) -> Fallible<Real> {
    let (kind, span) = (element.attribute("type").map_or("real".into(), |kind| kind.name), element.span());
    if element.attribute("base").is_some_and(|base| &*base.name != "10") {
        return Err(element.error("a number in a base other than 10 is not supported"));
    }
    match (&*kind, &element.texts()[..]) {
        ("real" | "integer" | "double", [digits]) => number(digits, span),
        ("e-notation", [digits, exponent]) => number(&format!("{digits}e{exponent}"), span),
        ("rational", [top, bottom]) => {
            Binary::Div.apply(&number(top, span)?, &number(bottom, span)?).map_err(|fault| fault.at(span))
        }
        _ => Err(element.error(format!("this is not how SBML writes a number of the type `{kind}`"))),
    }
}

/// The value of a `<csymbol>`. Its text is only a label.
fn symbol(element: Element) -> Fallible<Real> {
    let address = element.required("definitionURL")?.name;
    Err(match address.rsplit('/').next().unwrap_or_default() {
        "avogadro" => return number(AVOGADRO, element.span()),
        "time" => element.error("a formula that reads the time is not supported"),
        "delay" => element.error("delays are not supported"),
        other => element.error(format!("the symbol `{other}` is not supported")),
    })
}

/// Each value and its condition, and then the value otherwise if there is one.
fn pieces(piecewise: Element) -> Fallible<Vec<Element>> {
    let (mut parts, mut otherwise) = (Vec::new(), None);
    for piece in piecewise.children() {
        match (piece.name(), &piece.children().collect::<Vec<_>>()[..]) {
            ("piece", &[value, condition]) => parts.extend([value, condition]),
            ("otherwise", &[value]) if otherwise.is_none() => otherwise = Some(value),
            _ => return Err(piece.error("expected a `<piece>` with a value and a condition, or one `<otherwise>`")),
        }
    }
    Ok(parts.into_iter().chain(otherwise).collect())
}

fn application(element: Element, depth: usize) -> Fallible<TermKind> {
    let mut children = element.children();
    let head = children.next().ok_or_else(|| element.error("`<apply>` is empty"))?;
    let (name, counts) = match head.name() {
        "ci" => return Ok(TermKind::Call(identifier(head)?, terms(children, depth)?)),
        "csymbol" => return Err(symbol(head).err().unwrap_or_else(|| unsupported(head))),
        name => operator(name).ok_or_else(|| unsupported(head))?,
    };
    let (qualifier, default) = match name {
        "root" => ("degree", Some(2)),
        "log" => ("logbase", Some(10)),
        _ => ("", None),
    };
    let (qualifiers, operands): (Vec<_>, Vec<_>) = children.partition(|child| child.name() == qualifier);
    if !counts.contains(&operands.len()) || qualifiers.len() > 1 {
        return Err(element.error(format!("{} is the wrong number of operands for `<{name}>`", operands.len())));
    }
    let first = match qualifiers.first() {
        Some(&given) => Some(term(only_child(given)?, depth + 1)?),
        None => default.map(|value| Term { kind: TermKind::Number(value.into()), span: head.span() }),
    };
    Ok(TermKind::Apply(name, first.into_iter().chain(terms(operands, depth)?).collect()))
}
