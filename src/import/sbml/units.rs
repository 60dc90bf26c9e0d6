//! The unit of substance. SBML never converts between units, so this is the only one that matters: it says whether
//! amounts are counts.

use super::xml::Element;
use crate::diag::{Diagnostic, Fallible};
use crate::quantity::{Binary, Real};
use crate::syntax::ast::Ident;

const COUNT: &str = "item";

/// The unit that the species and the reactions share, described in base units. `None` for counts, or if none is given.
pub fn substance_unit(model: Element, is_level_2: bool) -> Fallible<Option<Ident>> {
    // Level 2 has no attributes for the defaults, but lets a definition of this name set both.
    let redefined = definition(model, "substance").and_then(|own| own.attribute("id")).filter(|_| is_level_2);
    let of_species = |species: Element| {
        species.attribute("substanceUnits").or_else(|| model.attribute("substanceUnits")).or_else(|| redefined.clone())
    };
    let of_reaction = |reaction: Element| {
        let own = reaction.child("kineticLaw").and_then(|law| law.attribute("substanceUnits"));
        own.or_else(|| model.attribute("extentUnits")).or_else(|| redefined.clone())
    };
    let species = model.list("listOfSpecies").filter_map(of_species);
    let (mut shared, mut seen): (Option<Ident>, _) = (None, hashbrown::HashSet::new());
    for id in species.chain(model.list("listOfReactions").filter_map(of_reaction)) {
        if !seen.insert(id.name.clone()) || (is_level_2 && redefined.is_none() && &*id.name == "substance") {
            continue;
        }
        match (&shared, described(model, &id)?) {
            (Some(first), Some(unit)) if first.name != unit.name => {
                let message = format!("the file has amounts in both `{}` and `{}`", first.name, unit.name);
                return Err(Diagnostic::new(id.span, message)
                    .with_help("mixed units of substance are not supported: give all species and reactions the same"));
            }
            (_, unit) => shared = shared.or(unit),
        }
    }
    Ok(shared.filter(|unit| &*unit.name != COUNT))
}

fn definition<'a>(model: Element<'a>, name: &str) -> Option<Element<'a>> {
    model.list("listOfUnitDefinitions").find(|own| own.attribute("id").is_some_and(|id| &*id.name == name))
}

/// Such as `1e-9 mole`. `None` for a definition that lists no units, which defines nothing.
fn described(model: Element, id: &Ident) -> Fallible<Option<Ident>> {
    let base = |kind: &str| if kind == "dimensionless" { COUNT.to_owned() } else { kind.to_owned() };
    let factor = |unit: Element| {
        let number = |name: &str, default: Real| unit.number(name).map(|given| given.unwrap_or(default));
        let (multiplier, scale) = (number("multiplier", Real::ONE)?, number("scale", Real::ZERO)?);
        let size = Binary::Pow.apply(&10.into(), &scale).and_then(|power| Binary::Mul.apply(&multiplier, &power));
        let (size, kind) = (size.map_err(|fault| fault.at(unit.span()))?, base(&unit.required("kind")?.name));
        let scaled = if size == Real::ONE { kind } else { format!("{size} {kind}") };
        number("exponent", Real::ONE).map(|n| if n == Real::ONE { scaled } else { format!("({scaled})^{n}") })
    };
    let mut factors = match definition(model, &id.name) {
        Some(definition) => definition.list("listOfUnits").map(factor).collect::<Fallible<Vec<_>>>()?,
        None => vec![base(&id.name)],
    };
    factors.sort();
    Ok((!factors.is_empty()).then(|| Ident { name: factors.join(" × ").into(), span: id.span }))
}
