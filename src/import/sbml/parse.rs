//! From the XML of a model to its symbols, functions and reactions.

use indexmap::IndexMap;

use super::mathml::{formula, function};
use super::units::substance_unit;
use super::xml::{Element, document};
use super::{File, Kind, MOLECULES, Participant, Reaction, Species, Symbol, Term, TermKind};
use crate::diag::{Diagnostic, Fallible, Source};
use crate::expr::Name;
use crate::quantity::Real;
use crate::syntax::ast::Ident;

pub fn parse(source: &Source) -> Fallible<File> {
    let document = document(source)?;
    let root = Element::root(&document, source)?;
    let is_level_2 = &*root.required("level")?.name == "2";
    let model = root.child("model").ok_or_else(|| root.error("the file has no `<model>`"))?;
    let mut file = File {
        name: model.attribute("id").unwrap_or(Ident { name: "network".into(), span: model.span() }),
        symbols: IndexMap::new(),
        functions: IndexMap::new(),
        reactions: Vec::new(),
        unit: substance_unit(model, is_level_2)?,
        params: Vec::new(),
    };
    for definition in model.list("listOfFunctionDefinitions") {
        let id = file.fresh_id(definition)?;
        file.functions.insert(id.name.clone(), function(definition, &id.name)?);
    }
    for compartment in model.list("listOfCompartments") {
        let (dimensions, size) = (compartment.number("spatialDimensions")?, compartment.number("size")?);
        let is_point = dimensions == Some(Real::ZERO) && (is_level_2 || size.is_none());
        file.declare(compartment, Kind::Compartment { is_point }, size)?;
    }
    model.list("listOfSpecies").try_for_each(|species| file.species(species))?;
    for parameter in model.list("listOfParameters") {
        file.declare(parameter, Kind::Parameter, parameter.number("value")?)?;
    }
    model.list("listOfReactions").try_for_each(|reaction| file.reaction(reaction, is_level_2))?;
    for assignment in model.list("listOfInitialAssignments").chain(model.list("listOfRules")) {
        file.assign(assignment)?;
    }
    let params = file.symbols.iter().filter(|(_, own)| matches!(own.kind, Kind::Parameter) && own.rule.is_none());
    let molecules = (!file.symbols.contains_key(MOLECULES)).then(|| MOLECULES.into());
    file.params = params.map(|(name, _)| name.clone()).chain(molecules).collect();
    Ok(file)
}

fn twice(id: &Ident) -> Diagnostic {
    Diagnostic::new(id.span, format!("the id `{}` is given twice", id.name))
}

impl File {
    fn fresh_id(&self, element: Element) -> Fallible<Ident> {
        let id = element.required("id")?;
        if self.symbols.contains_key(&id.name) || self.functions.contains_key(&id.name) {
            Err(twice(&id))
        } else {
            Ok(id)
        }
    }

    fn declare(&mut self, element: Element, kind: Kind, value: Option<Real>) -> Fallible<Ident> {
        let id = self.fresh_id(element)?;
        self.symbols.insert(id.name.clone(), Symbol { span: id.span, kind, value, initial: None, rule: None });
        Ok(id)
    }

    /// The id in an attribute, which must be that of a symbol of the right kind.
    fn reference(&self, element: Element, attribute: &str, noun: &str, fits: fn(&Kind) -> bool) -> Fallible<Ident> {
        let id = element.required(attribute)?;
        if self.symbols.get(&id.name).is_some_and(|symbol| fits(&symbol.kind)) {
            return Ok(id);
        }
        let known = self.symbols.iter().filter(|(_, symbol)| fits(&symbol.kind)).map(|(name, _)| name);
        Err(Diagnostic::new(id.span, format!("the file has no {noun} `{}`", id.name)).suggesting(&id.name, known))
    }

    fn species(&mut self, element: Element) -> Fallible<()> {
        let is_compartment = |kind: &Kind| matches!(kind, Kind::Compartment { .. });
        let compartment = self.reference(element, "compartment", "compartment", is_compartment)?;
        let (amount, concentration) = (element.number("initialAmount")?, element.number("initialConcentration")?);
        if amount.is_some() && concentration.is_some() {
            return Err(element.error("a species has an initial amount or an initial concentration, but not both"));
        }
        let is_in_point = matches!(self.symbols[&compartment.name].kind, Kind::Compartment { is_point: true });
        let species = Species {
            compartment,
            starts_as_concentration: concentration.is_some(),
            is_amount: element.flag("hasOnlySubstanceUnits", false)? || is_in_point,
            is_held: element.flag("boundaryCondition", false)? || element.flag("constant", false)?,
        };
        self.declare(element, Kind::Species(species), amount.or(concentration)).map(drop)
    }

    fn reaction(&mut self, element: Element, is_level_2: bool) -> Fallible<()> {
        let id = self.declare(element, Kind::Reaction(self.reactions.len()), None)?;
        if element.flag("fast", false)? {
            return Err(element.error(format!("`{}` is a fast reaction, and those are not supported", id.name)));
        }
        let mut participants = Vec::new();
        for (sign, list) in [(-1, "listOfReactants"), (1, "listOfProducts")] {
            for reference in element.list(list) {
                participants.push((sign, self.participant(reference, is_level_2)?));
            }
        }
        let missing = || Diagnostic::new(id.span, format!("the reaction `{}` has no kinetic law", id.name));
        let law = element.child("kineticLaw").ok_or_else(missing)?;
        if let Some(unit) = law.attribute("timeUnits").filter(|unit| &*unit.name != "time") {
            return Err(Diagnostic::new(unit.span, "a kinetic law with `timeUnits` of its own is not supported"));
        }
        let mut locals: Vec<(Ident, _)> = Vec::new();
        for local in law.list("listOfParameters").chain(law.list("listOfLocalParameters")) {
            let id = local.required("id")?;
            if locals.iter().any(|(other, _)| other.name == id.name) {
                return Err(twice(&id));
            }
            locals.push((id, local.number("value")?));
        }
        let law = formula(law, &format!("the kinetic law of `{}`", id.name))?;
        self.reactions.push(Reaction {
            id,
            is_reversible: element.flag("reversible", true)?,
            participants,
            law,
            locals,
        });
        Ok(())
    }

    fn participant(&mut self, element: Element, is_level_2: bool) -> Fallible<Participant> {
        let species = self.reference(element, "species", "species", |kind| matches!(kind, Kind::Species(_)))?;
        let given = element.number("stoichiometry")?.or(is_level_2.then_some(Real::ONE));
        let term = |kind: TermKind| Term { kind, span: element.span() };
        let stoichiometry = match element.child("stoichiometryMath") {
            Some(math) => Some(formula(math, "this stoichiometry")?),
            None if !is_level_2 && element.attribute("id").is_some() => {
                Some(term(TermKind::Name(self.declare(element, Kind::Stoichiometry, given)?.name)))
            }
            None => given.map(TermKind::Number).map(term),
        };
        Ok(Participant { species, stoichiometry })
    }

    /// An initial assignment or an assignment rule.
    fn assign(&mut self, element: Element) -> Fallible<()> {
        let is_rule = element.name() == "assignmentRule";
        let (attribute, noun) = (if is_rule { "variable" } else { "symbol" }, "species, parameter or compartment");
        let name: Name = self.reference(element, attribute, noun, |kind| !matches!(kind, Kind::Reaction(_)))?.name;
        let symbol = &mut self.symbols[&name];
        if symbol.rule.is_some() || symbol.initial.is_some() {
            return Err(element.error(format!("`{name}` is assigned twice")));
        }
        let term = Some(formula(element, &format!("the assignment to `{name}`"))?);
        *(if is_rule { &mut symbol.rule } else { &mut symbol.initial }) = term;
        Ok(())
    }
}
