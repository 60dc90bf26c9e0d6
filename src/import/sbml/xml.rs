//! The XML of an SBML file. Every element and attribute is either understood, or refused by name.

use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::diag::{Diagnostic, Fallible, Source, Span};
use crate::interval::{Interval, parse_decimal};
use crate::quantity::Real;
use crate::syntax::ast::Ident;

const MAX_NODES: u32 = 5_000_000;

/// Each element, with the attributes and the children that it may have besides those that any may.
const SCHEMA: [(&str, &str, &str); 30] = [
    ("sbml", "level version", "model"),
    (
        "model",
        "substanceUnits extentUnits timeUnits volumeUnits areaUnits lengthUnits",
        "listOfFunctionDefinitions listOfUnitDefinitions listOfCompartmentTypes listOfSpeciesTypes listOfCompartments \
         listOfSpecies listOfParameters listOfInitialAssignments listOfRules listOfConstraints listOfReactions \
         listOfEvents",
    ),
    ("listOfFunctionDefinitions", "", "functionDefinition"),
    ("functionDefinition", "", "math"),
    ("listOfUnitDefinitions", "", "unitDefinition"),
    ("unitDefinition", "", "listOfUnits"),
    ("listOfUnits", "", "unit"),
    ("unit", "kind exponent scale multiplier offset", ""),
    ("listOfCompartmentTypes", "", "compartmentType"),
    ("listOfSpeciesTypes", "", "speciesType"),
    ("listOfCompartments", "", "compartment"),
    ("compartment", "size spatialDimensions units outside constant compartmentType", ""),
    ("listOfSpecies", "", "species"),
    (
        "species",
        "compartment initialAmount initialConcentration substanceUnits spatialSizeUnits hasOnlySubstanceUnits \
         boundaryCondition constant charge speciesType",
        "",
    ),
    ("listOfParameters", "", "parameter"),
    ("parameter", "value units constant", ""),
    ("listOfInitialAssignments", "", "initialAssignment"),
    ("initialAssignment", "symbol", "math"),
    ("listOfRules", "", "assignmentRule"),
    ("assignmentRule", "variable", "math"),
    ("listOfReactions", "", "reaction"),
    ("reaction", "reversible fast compartment", "listOfReactants listOfProducts listOfModifiers kineticLaw"),
    ("listOfReactants listOfProducts", "", "speciesReference"),
    ("speciesReference", "species stoichiometry constant", "stoichiometryMath"),
    ("stoichiometryMath", "", "math"),
    ("listOfModifiers", "", "modifierSpeciesReference"),
    ("modifierSpeciesReference", "species", ""),
    ("kineticLaw", "timeUnits substanceUnits", "math listOfParameters listOfLocalParameters"),
    ("listOfLocalParameters", "", "localParameter"),
    ("localParameter", "value units constant", ""),
];

/// Parts of SBML that a process with only jumps, at rates that the state sets, cannot have.
const REFUSED: [(&str, &str); 5] = [
    ("event", "events"),
    ("rateRule", "rate rules"),
    ("algebraicRule", "algebraic rules"),
    ("constraint", "constraints"),
    ("conversionFactor", "conversion factors"),
];

#[derive(Clone, Copy)]
pub struct Element<'a> {
    node: Node<'a, 'a>,
    source: &'a Source,
}

pub fn document(source: &Source) -> Fallible<Document<'_>> {
    let options = ParsingOptions { nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(&source.text, options).map_err(|error| {
        let (text, place) = (&source.text, error.pos());
        let line_start: usize = text.split_inclusive('\n').take(place.row as usize - 1).map(str::len).sum();
        let within = text[line_start..].char_indices().nth(place.col as usize - 1);
        let (at, end) = (within.map_or(text.len(), |(offset, _)| line_start + offset), text.trim_end().len());
        let (at, problem) = match error {
            Error::DtdDetected => {
                (text.find("<!DOCTYPE").unwrap_or(0), "it has a DOCTYPE, and entities are never expanded".to_owned())
            }
            Error::NodesLimitReached => (0, format!("it has more than the limit of {MAX_NODES} nodes")),
            Error::NoRootNode => (0, "it has no elements".to_owned()),
            Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
                (end, "the file ends before its elements are closed".to_owned())
            }
            other => (at, other.to_string().replace(&format!(" at {place}"), "")),
        };
        Diagnostic::new(source.span(at, at), format!("the XML of `{}` cannot be read: {problem}", source.name))
    })
}

impl<'a> Element<'a> {
    /// The `<sbml>` element, once all that is in it has been checked.
    pub fn root(document: &'a Document<'a>, source: &'a Source) -> Fallible<Element<'a>> {
        let root = Element { node: document.root_element(), source };
        if root.name() != "sbml" {
            return Err(root.error(format!("this is not an SBML file: its XML begins with `<{}>`", root.name())));
        }
        let level = root.required("level")?;
        if !matches!(&*level.name, "2" | "3") {
            return Err(Diagnostic::new(level.span, format!("SBML level {} is not supported", level.name))
                .with_help("export the model as level 2 or 3"));
        }
        // A package that is not `required` promises to leave the mathematics as it is.
        let mut optional = Vec::new();
        for attribute in root.node.attributes().filter(|attribute| attribute.name() == "required") {
            let package = attribute.namespace().unwrap_or_default();
            if !matches!(attribute.value().trim(), "false" | "0") {
                let name = package.rsplit('/').nth(1).unwrap_or(package);
                let message = format!("the file requires the SBML package `{name}`, which is not supported");
                return Err(Diagnostic::new(root.span_of(attribute.range()), message));
            }
            optional.push(package);
        }
        root.check(&optional).map(|()| root)
    }

    fn check(self, optional: &[&str]) -> Fallible<()> {
        let has = |words: &str, word: &str| words.split(' ').any(|own| own == word);
        let known = SCHEMA.iter().find(|(names, ..)| has(names, self.name()));
        let (_, attributes, children) = known.unwrap_or(&("", "", ""));
        let unknown = |span: Span, what: String, name: &str, known: &str| match REFUSED.iter().find(|own| own.0 == name)
        {
            Some((_, noun)) => Diagnostic::new(span, format!("SBML {noun} are not supported"))
                .with_help("the model would be another one without it, so it is not skipped"),
            None => Diagnostic::new(span, format!("{what} is not supported in `<{}>`", self.name()))
                .suggesting(name, known.split(' ')),
        };
        for attribute in self.node.attributes().filter(|attribute| attribute.namespace().is_none()) {
            let name = attribute.name();
            if !has("id name metaid sboTerm", name) && !has(attributes, name) {
                return Err(unknown(
                    self.span_of(attribute.range()),
                    format!("the attribute `{name}`"),
                    name,
                    attributes,
                ));
            }
        }
        let mut seen = Vec::new();
        for child in self.children().filter(|child| !has("notes annotation", child.name())) {
            let name = child.name();
            match child.node.tag_name().namespace() {
                Some(package) if optional.contains(&package) => continue,
                _ if !has(children, name) || (name != "math" && !child.is_core()) => {
                    return Err(unknown(child.span(), format!("`<{name}>`"), name, children));
                }
                _ if self.name().starts_with("listOf") => {}
                _ if seen.contains(&name) => return Err(child.error(format!("`<{name}>` is given twice"))),
                _ => seen.push(name),
            }
            if name != "math" {
                child.check(optional)?;
            }
        }
        Ok(())
    }

    fn is_core(self) -> bool {
        self.node.tag_name().namespace() == self.node.document().root_element().tag_name().namespace()
    }

    pub fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    fn span_of(self, range: std::ops::Range<usize>) -> Span {
        self.source.span(range.start, range.end)
    }

    pub fn span(self) -> Span {
        self.span_of(self.node.range())
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span(), message)
    }

    pub fn children(self) -> impl Iterator<Item = Element<'a>> {
        self.node.children().filter(Node::is_element).map(move |node| Element { node, ..self })
    }

    pub fn child(self, name: &str) -> Option<Element<'a>> {
        self.children().find(|child| child.name() == name && (name == "math" || child.is_core()))
    }

    /// The items of one of its lists.
    pub fn list(self, name: &str) -> impl Iterator<Item = Element<'a>> + use<'a> {
        let items = self.child(name).into_iter().flat_map(Element::children);
        items.filter(|item| item.is_core() && !matches!(item.name(), "notes" | "annotation"))
    }

    /// Its text, in the parts that its children leave between them.
    pub fn texts(self) -> Vec<String> {
        let mut parts = vec![String::new()];
        for node in self.node.children() {
            match (node.text().filter(|_| node.is_text()), parts.last_mut()) {
                (Some(text), Some(last)) => last.push_str(text),
                _ => parts.extend(node.is_element().then(String::new)),
            }
        }
        parts.iter().map(|part| part.trim().to_owned()).collect()
    }

    pub fn attribute(self, name: &str) -> Option<Ident> {
        let attribute = self.node.attributes().find(|own| own.name() == name && own.namespace().is_none())?;
        Some(Ident { name: attribute.value().trim().into(), span: self.span_of(attribute.range()) })
    }

    pub fn required(self, name: &str) -> Fallible<Ident> {
        self.attribute(name).ok_or_else(|| self.error(format!("`<{}>` needs the attribute `{name}`", self.name())))
    }

    pub fn flag(self, name: &str, default: bool) -> Fallible<bool> {
        self.attribute(name).map_or(Ok(default), |Ident { name: value, span }| match &*value {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(Diagnostic::new(span, format!("`{name}` must be `true` or `false`, but it is `{value}`"))),
        })
    }

    /// Programs write `NaN` for a value that has not been set.
    pub fn number(self, name: &str) -> Fallible<Option<Real>> {
        let given = self.attribute(name).filter(|value| &*value.name != "NaN");
        given.map(|value| number(&value.name, value.span)).transpose()
    }
}

pub fn number(text: &str, span: Span) -> Fallible<Real> {
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    match text {
        "INF" | "+INF" => Ok(Interval::INFINITY.into()),
        "-INF" => Ok((-Interval::INFINITY).into()),
        _ if let Some(value) = parse_decimal(text).filter(|_| is_decimal && text.parse::<f64>().is_ok()) => {
            Ok(value.into())
        }
        _ => Err(Diagnostic::new(span, format!("`{text}` is not a number"))),
    }
}
