//! SBML files, against the same models as scripts and against closed forms.

use crate::common::{assert_encloses, ends, json, scratch, transcript, uq};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;

/// MathML from prefix notation, as in `(times k (minus X 1))`. A name that begins with `f_` is a function's.
fn math(prefix: &str) -> String {
    let (mut xml, mut open, mut is_head) = (String::new(), Vec::new(), false);
    for word in prefix.replace('(', " ( ").replace(')', " ) ").split_whitespace() {
        let is_wrapper = ["piecewise", "piece", "otherwise", "degree", "logbase", "lambda", "bvar"].contains(&word);
        if is_head {
            open.push(if is_wrapper { word.to_owned() } else { "apply".to_owned() });
        }
        xml += &match word {
            "(" => String::new(),
            ")" => format!("</{}>", open.pop().unwrap()),
            _ if is_wrapper => format!("<{word}>"),
            _ if is_head && word.starts_with("f_") => format!("<apply><ci>{word}</ci>"),
            _ if is_head => format!("<apply><{word}/>"),
            _ if word.starts_with('<') => word.replace('~', " "),
            _ if word.parse::<f64>().is_ok() => format!("<cn> {word} </cn>"),
            _ => format!("<ci> {word} </ci>"),
        };
        is_head = word == "(";
    }
    format!("<math xmlns=\"http://www.w3.org/1998/Math/MathML\">{xml}</math>")
}

/// Each side lists species, as `A` or `2*A`. `<->` makes the reaction reversible.
fn reaction(id: &str, equation: &str, law: &str) -> String {
    let (left, right) = equation.split_once("->").unwrap();
    let reference = |term: &str| {
        let (count, species) = term.split_once('*').unwrap_or(("1", term));
        format!("<speciesReference species=\"{species}\" stoichiometry=\"{count}\"/>\n")
    };
    let [reactants, products] =
        [left.trim_end_matches('<'), right].map(|side| side.split_whitespace().map(reference).collect::<String>());
    format!(
        "<reaction id=\"{id}\" reversible=\"{}\">\n<listOfReactants>{reactants}</listOfReactants>\n\
         <listOfProducts>{products}</listOfProducts>\n<kineticLaw>\n{}\n</kineticLaw></reaction>\n",
        left.ends_with('<'),
        math(law)
    )
}

fn list(name: &str, items: impl AsRef<str>) -> String {
    format!("<listOf{name}>\n{}\n</listOf{name}>\n", items.as_ref())
}

fn rule(variable: &str, formula: &str) -> String {
    format!("<assignmentRule variable=\"{variable}\">{}</assignmentRule>\n", math(formula))
}

fn initial(symbol: &str, formula: &str) -> String {
    format!("<initialAssignment symbol=\"{symbol}\">{}</initialAssignment>\n", math(formula))
}

fn function(id: &str, lambda: &str) -> String {
    format!("<functionDefinition id=\"{id}\">{}</functionDefinition>\n", math(&format!("(lambda {lambda})")))
}

/// Four molecules, which start as `A` in a cell of size 2. `B` is read as a concentration.
fn network(reactions: &str, more: &str) -> String {
    format!(
        "<sbml xmlns=\"http://www.sbml.org/sbml/level3/version2/core\" level=\"3\" version=\"2\">
<model id=\"m\">
<listOfCompartments>\n<compartment id=\"cell\" size=\"2\"/>\n</listOfCompartments>
<listOfSpecies>
<species id=\"A\" compartment=\"cell\" initialAmount=\"4\" hasOnlySubstanceUnits=\"true\"/>
<species id=\"B\" compartment=\"cell\" initialConcentration=\"0\" hasOnlySubstanceUnits=\"false\"/>
</listOfSpecies>
<listOfParameters>\n<parameter id=\"k\" value=\"0.3\"/>\n<parameter id=\"p\"/>\n</listOfParameters>
{more}{}</model></sbml>",
        list("Reactions", reactions)
    )
}

/// Each molecule turns into `B` at the rate of the law over `A`, and back at the rate 1.
fn flipping(law: &str, more: &str) -> String {
    network(&(reaction("there", "A -> B", law) + &reaction("back", "B -> A", "(times cell B)")), more)
}

fn plain() -> String {
    flipping("(times k A)", "")
}

#[track_caller]
fn results(name: &str, file: impl AsRef<[u8]>, script: &str) -> Value {
    json(&format!("let m = load(\"{}\")\n{script}", scratch(&format!("{name}.xml"), file)))["results"].take()
}

/// Each has no entropy with respect to the other only if all their rates agree.
#[track_caller]
fn assert_same_as(name: &str, file: &str, model: &str, start: u32, jumps: &str) {
    let script = format!(
        "generator written {{ state A: nat = {start}; state B: nat = 0\n{jumps} }}
         show apart = [entropy_rate({model}, written), entropy_rate(written, {model}), states({model}) - states(written)]"
    );
    for difference in results(name, file, &script)["apart"].as_array().unwrap() {
        assert_eq!(ends(difference), (0.0, 0.0), "{file}");
    }
}

#[test]
fn rules_functions_and_locals_are_the_model_that_a_script_writes() {
    let more = list("Rules", rule("p", "(f_hill B k)"))
        + &list(
            "FunctionDefinitions",
            function("f_hill", "(bvar k) (bvar A) (f_share (power k 2) A)")
                + &function("f_share", "(bvar a) (bvar b) (divide b (plus a b))"),
        );
    let local = list("LocalParameters", "<localParameter id=\"k\" value=\"7\"/>") + "</kineticLaw>";
    let reactions = reaction("pair", "A A -> B", "(times k p A (minus A 1))").replace("</kineticLaw>", &local)
        + &reaction("part", "B -> 2*A", "(times k B)");
    let jumps = "jump A -> A - 2, B -> B + 1 at 7 * 5 / ((B / 2)^2 + 5) * A * (A - 1); react B -> 2 A at 5 / 2";
    assert_same_as("rules", &network(&reactions, &more), "m(k = 5)", 4, jumps);
}

#[test]
fn initial_assignments_read_the_start_and_follow_params() {
    let more = list("InitialAssignments", initial("p", "(divide A 8)") + &initial("A", "(times 10 k cell)"));
    let file = flipping("(times p A)", &more);
    assert_same_as("start", &file, "m(k = 0.1)", 2, "react A -> B at 1 / 4; react B -> A at 1");
    assert_same_as("start", &file, "m(p = 9)", 6, "react A -> B at 9; react B -> A at 1");
}

#[test]
fn an_assignment_to_a_concentration_is_scaled_by_its_compartment() {
    let found = results(
        "scaled",
        flipping("A", &list("InitialAssignments", initial("B", "3")))
            .replace("<ci> A </ci></math>", "<cn>0</cn></math>"),
        "show b = mean(m, B, time = 0)",
    );
    assert_encloses(&found["b"], 6.0, 1e-12);
    let file = network(&reaction("decay", "A ->", "A"), &list("Rules", rule("B", "(times 5 A)")));
    assert_encloses(&results("ruled", file, "show b = mean(m, B, time = 0)")["b"], 40.0, 1e-12);
}

#[test]
fn molecules_scale_amounts_and_rates_and_round_the_start() {
    let units = list(
        "UnitDefinitions",
        "<unitDefinition id=\"nmol\"><listOfUnits><unit kind=\"mole\" scale=\"-9\"/></listOfUnits></unitDefinition>",
    );
    let file =
        flipping("(times k A A)", &units).replace("id=\"m\"", "id=\"m\" substanceUnits=\"nmol\" extentUnits=\"nmol\"");
    let jumps = "jump A -> A - 1, B -> B + 1 at 2.4 * 0.3 * (A / 2.4)^2; react B -> A at 1";
    assert_same_as("nanomoles", &file, "m(molecules = 2.4)", 10, jumps);
}

#[test]
fn a_boundary_species_is_read_and_never_changed() {
    let file = plain().replace("initialAmount=\"4\"", "initialAmount=\"2.5\" boundaryCondition=\"true\"");
    let found = results("boundary", file, "show a = mean(m, A); show b = variance(m, B)");
    assert_encloses(&found["a"], 2.5, 1e-9);
    assert_encloses(&found["b"], 0.75, 1e-6);
}

#[test]
fn a_stoichiometry_may_be_a_formula() {
    let jumps = "jump A -> A - 2, B -> B + 1 at A; jump A -> A + 2, B -> B - 1 at B / 2";
    let reactions = reaction("pair", "9*A -> B", "A") + &reaction("part", "B -> 2*A", "B");
    let assigned = network(&reactions, &list("InitialAssignments", initial("n", "cell")));
    assert_same_as("level3", &assigned.replace("stoichiometry=\"9\"", "id=\"n\""), "m", 4, jumps);
    let inside = format!("><stoichiometryMath>{}</stoichiometryMath></speciesReference>", math("(plus 1 1)"));
    let level_2 = network(&reactions, "").replace("level=\"3\"", "level=\"2\"").replace(" stoichiometry=\"1\"", "");
    assert_same_as("level2", &level_2.replace("stoichiometry=\"9\"/>", &inside), "m", 4, jumps);
}

#[test]
fn a_reversible_law_is_split_wherever_its_difference_is() {
    let more = list("FunctionDefinitions", function("f_net", "(bvar a) (bvar b) (minus a b)"))
        + &list("Rules", rule("p", "(minus (times 3 A) B)"));
    for law in [
        "(minus (times 6 A) (times 2 B))",
        "(times cell (f_net (times 3 A) B))",
        "(times (minus 2.3 k) p)",
        "(divide p 0.5)",
        "(plus (times -2 B) (times 6 A))",
        "(times -2 (minus B (times 3 A)))",
        "(minus (times 2 (minus B (times 3 A))))",
    ] {
        let file = network(&reaction("flip", "A <-> B", law), &more);
        assert_same_as("reversible", &file, "m", 4, "react A -> B at 6; react B -> A at 1");
    }
    let file = network(&reaction("flip", "A <-> B", "(minus A B)"), "");
    let found = results("counted", file, "show both = mean(m, count(flip)); show back = mean(m, count(flip[2]))");
    assert_encloses(&found["both"], 8.0 / 3.0, 1e-9);
    assert_encloses(&found["back"], 4.0 / 3.0, 1e-9);
}

#[test]
fn a_difference_of_parameters_is_only_a_factor() {
    let reactions = reaction("there", "A <-> B", "(times (minus 1 k) A)") + &reaction("back", "B -> A", "B");
    assert_same_as("factor", &network(&reactions, ""), "m", 4, "react A -> B at 0.7; react B -> A at 0.5");
}

/// `A` is 4 and `k` is 0.3.
#[test]
fn every_operator_has_its_value() {
    let (a, k) = (4f64, 0.3f64);
    let cases = [
        ("(plus (plus) (times) (minus k))", 0.7),
        ("(root (degree 3) A)", a.cbrt()),
        ("(plus (root A) (log A) (log (logbase 2) A) (ln A))", 2.0 + a.log10() + 2.0 + a.ln()),
        ("(plus (floor (minus k)) (times 10 (ceiling k)) (abs -100) (exp k))", 109.0 + k.exp()),
        ("(plus (factorial A) (factorial 0) (min A 9 k) (max A))", 29.3),
        ("(plus (times 10 (quotient -7 A)) (rem -7 A) (times 100 (rem 7 (minus A))))", 287.0),
        ("(plus (lt 1 A 3) (leq 1 A 4) (gt 9 A k) (geq k A) (eq A 4 4) (neq A 4))", 3.0),
        ("(plus (and) (or) (and A k) (xor A k <true/>) (not k) (implies <false/> 0) (implies A 0))", 4.0),
        ("(piecewise (piece (divide 1 0) (lt A 0)) (piece 2 A) (piece 3 A) (otherwise <notanumber/>))", 2.0),
        ("(plus <pi/> <exponentiale/> (min 1 <infinity/>))", std::f64::consts::PI + 1f64.exp() + 1.0),
        ("(plus <cn~type='e-notation'>-1.5<sep/>+2</cn> <cn~type='rational'>1<sep/>8</cn>)", -149.875),
        (
            "<semantics><csymbol~definitionURL='http://www.sbml.org/sbml/symbols/avogadro'/><annotation/></semantics>",
            6.02214179e23,
        ),
        ("(plus (sin A) (times 2 (cos A)) (times 3 (tan A)))", a.sin() + 2.0 * a.cos() + 3.0 * a.tan()),
        ("(plus (csc A) (times 2 (sec A)) (times 3 (cot A)))", 1.0 / a.sin() + 2.0 / a.cos() + 3.0 / a.tan()),
        ("(plus (sinh k) (times 2 (cosh k)) (times 3 (tanh k)))", k.sinh() + 2.0 * k.cosh() + 3.0 * k.tanh()),
        ("(plus (csch k) (times 2 (sech k)) (times 3 (coth k)))", 1.0 / k.sinh() + 2.0 / k.cosh() + 3.0 / k.tanh()),
        ("(plus (arcsin k) (times 2 (arccos -1)) (arctan A))", k.asin() + 2.0 * (-1f64).acos() + a.atan()),
        ("(plus (arccsc A) (times 2 (arcsec A)) (arccot -2))", 0.25f64.asin() + 2.0 * 0.25f64.acos() - 0.5f64.atan()),
        ("(plus (arcsinh -2) (times 2 (arccosh A)) (arctanh k))", -2f64.asinh() + 2.0 * a.acosh() + k.atanh()),
        ("(plus (arccsch A) (arcsech k) (arccoth A))", 0.25f64.asinh() + (1.0 / k).acosh() + 0.25f64.atanh()),
        ("(plus there 1)", 2.2),
    ];
    for (formula, expected) in cases {
        let file = network(&reaction("there", "A -> A", "(times k A)"), &list("Rules", rule("p", formula)));
        assert_encloses(&results("operators", file, "show p = mean(m, p, time = 0)")["p"], expected, 1e-9);
    }
}

#[test]
fn notes_annotations_and_optional_packages_change_nothing() {
    let package = "xmlns:l=\"http://www.sbml.org/sbml/level3/version1/layout/version1\" l:required=\"false\" level=";
    let deep = format!("<annotation>{}{}</annotation>", "<event>".repeat(50_000), "</event>".repeat(50_000));
    let more = format!("<notes><p>café</p></notes>{deep}<l:listOfLayouts><l:layout/></l:listOfLayouts><listOfEvents/>");
    let file =
        flipping("(times k A)", &more).replace("level=", package).replace("> k <", "><!-- rate --><![CDATA[k]]><");
    assert_same_as("annotated", &file, "m", 4, "react A -> B at 0.3; react B -> A at 1");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_respelled_file_is_the_same_model(
        line_end in select(&["\n", "\r\n", "\r", "", "\n\t<!-- note -->\n"][..]),
        rate in select(&["0.3", " .30 ", "3E-1", "+0.003e2"][..]),
        [has_apostrophes, has_prefix, has_declaration, is_wide] in any::<[bool; 4]>(),
    ) {
        let mut text = plain().replace("0.3", rate).replace('\n', line_end);
        if has_prefix {
            text = text.replace("</", "\0").replace('<', "<s:").replace('\0', "</s:").replace("<s:!", "<!").replace("xmlns=", "xmlns:s=");
        }
        text = if has_apostrophes { text.replace('"', "'") } else { text };
        text.insert_str(0, if has_declaration { "<?xml version=\"1.0\"?>" } else { "" });
        let bytes = if is_wide { format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect() } else { text.into_bytes() };
        assert_encloses(&results("respelled", bytes, "show b = mean(m, B)")["b"], 4.0 * 0.3 / 1.3, 1e-9);
    }

    #[test]
    fn the_reader_survives_any_damage(edits in prop::collection::vec((any::<Index>(), any::<Index>(), 0..3), 1..4)) {
        let more = list("Rules", rule("p", "(f_half (piecewise (piece k A)))"))
            + &list("FunctionDefinitions", function("f_half", "(bvar x) (root (degree 2) x)"));
        let text = flipping("(times p A)", &more);
        let mut parts: Vec<&str> = text.split_inclusive(['>', '"']).chain(["é", "-1\"", "INF\""]).collect();
        for (at, other, edit) in edits {
            let (at, other) = (at.index(parts.len() - 3), *other.get(&parts));
            parts.splice(at..at + usize::from(edit > 0), (edit < 2).then_some(other));
        }
        let path = scratch("damaged.xml", parts[..parts.len() - 3].concat());
        let output = uq(&["-"], &format!("show load(\"{path}\")"));
        prop_assert!(output.status == 0 || output.err.contains("damaged.xml"), "{}", output.err);
    }
}

fn summary(name: &str, file: &str, settings: &[&str]) -> String {
    let path = scratch(&format!("{name}.sbml"), file);
    transcript(&[&["run", &path], settings].concat(), "").replace(&path, "in.sbml")
}

macro_rules! summarised {
    ($($name:ident: $file:expr $(, $setting:literal)?;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(summary(stringify!($name), &$file, &[$("--set", $setting)?]));
        }
    )*};
}

fn with(more: String) -> String {
    flipping("(times k A)", &more)
}

fn law(formula: &str) -> String {
    flipping(formula, "")
}

fn changed(old: &str, new: &str) -> String {
    assert!(plain().contains(old));
    plain().replacen(old, new, 1)
}

fn csymbol(name: &str) -> String {
    format!("<csymbol~definitionURL='http://www.sbml.org/sbml/symbols/{name}'>t</csymbol>")
}

/// Each function calls the one before it twice.
fn doubling() -> String {
    let next = |k: usize| function(&format!("f_{}", k + 1), &format!("(bvar x) (f_{k} (f_{k} x))"));
    list("FunctionDefinitions", function("f_0", "(bvar x) x") + &(0..60).map(next).collect::<String>())
}

summarised! {
    a_file_runs_with_no_script: plain(), "k=1";
    a_network_with_no_long_run: network(&reaction("grow", "A -> 2*A", "A"), "");
    split_reaction: network(&reaction("flip", "A <-> B", "(minus A B)"), "");
    reversible_but_not_split: network(&reaction("flip", "A <-> B", "(max 0 (minus A B))"), "");
    missing_stoichiometry: changed(" stoichiometry=\"1\"", "");
    start_that_rounds_to_none: plain(), "molecules=0.1";
    count_below_zero: law("k");

    empty_file: "";
    cut_short: plain()[..plain().find("<listOfSpecies>").unwrap()];
    mismatched_tag: changed("</listOfSpecies>", "</listOfSpecie>");
    entity_bomb: format!("<!DOCTYPE sbml [<!ENTITY a \"aaaa\"><!ENTITY b \"&a;&a;&a;&a;\">]>\n{}", plain());
    other_xml: "<html/>";
    level_1: changed("level=\"3\"", "level=\"1\"");
    no_model: "<sbml level=\"3\"/>";
    required_package: changed("level=", "\nxmlns:c=\"http://www.sbml.org/sbml/level3/version1/comp/version1\"\nc:required=\"true\" level=");
    unknown_element: with("<listOfRule/>\n".into());
    unknown_attribute: changed("stoichiometry", "stoichiometery");
    element_twice: with(list("Species", ""));
    missing_attribute: changed(" compartment=\"cell\"", "");
    bad_flag: changed("\"true\"", "\"yes\"");
    decimal_comma: changed("0.3", "0,3");
    id_twice: changed("id=\"p\"", "id=\"A\"");

    event: with(list("Events", "<event/>"));
    rate_rule: with(list("Rules", "<rateRule variable=\"p\"/>"));
    algebraic_rule: with(list("Rules", "<algebraicRule/>"));
    constraint: with(list("Constraints", "<constraint/>"));
    conversion_factor: changed("id=\"m\"", "id=\"m\" conversionFactor=\"k\"");
    fast_reaction: changed("reversible", "fast=\"true\" reversible");
    time: law(&csymbol("time"));
    delay: law(&format!("<apply>{}<ci>A</ci><cn>1</cn></apply>", csymbol("delay")));
    rate_of: law(&format!("<apply>{}<ci>A</ci></apply>", csymbol("rateOf")));
    own_time_units: changed("<kineticLaw>", "<kineticLaw timeUnits=\"hour\">");
    fractional_stoichiometry: changed("stoichiometry=\"1\"", "stoichiometry=\"0.5\"");
    varying_stoichiometry: with(list("Rules", rule("n", "A"))).replacen("stoichiometry=\"1\"", "id=\"n\"", 1);
    varying_compartment: with(list("Rules", rule("cell", "A")));
    moles: changed("id=\"m\"", "id=\"m\" substanceUnits=\"mole\"");
    mixed_units: changed("id=\"m\"", "id=\"m\" substanceUnits=\"mole\" extentUnits=\"item\"");
    no_molecules: plain(), "molecules=0";
    word_for_a_parameter: plain(), "k=fast";

    unknown_species: changed("species=\"B\"", "species=\"b\"");
    no_free_species: plain().replace("hasOnly", "constant=\"true\" hasOnly");
    amount_and_concentration: changed("initialAmount", "initialConcentration=\"1\" initialAmount");
    no_initial_amount: changed("initialAmount=\"4\"", "");
    fractional_amount: changed("\"4\"", "\"4.5\"");
    negative_amount: changed("\"4\"", "\"-4\"");
    no_size: changed(" size=\"2\"", "");
    size_of_zero: changed("size=\"2\"", "size=\"0\"");
    open_parameter: law("(times p A)");
    open_local: changed("</kineticLaw>", "<listOfLocalParameters>\n<localParameter id=\"k\"/>\n</listOfLocalParameters></kineticLaw>");
    no_kinetic_law: network("<reaction id=\"idle\"/>", "");
    no_formula: law("");
    assigned_twice: with(list("Rules", rule("p", "1") + &rule("p", "2")));
    circular_rules: with(list("Rules", rule("p", "k") + &rule("k", "p")));
    reacting_species_with_a_rule: with(list("Rules", rule("B", "1")));

    undeclared_name: law("cel");
    unknown_operator: law("(diff A)");
    wrong_operand_count: law("(divide A)");
    two_formulas: law("k A");
    malformed_number: law("<cn~type='e-notation'>2e-5</cn>");
    other_base: law("<cn~base='16'>10</cn>");
    malformed_piece: law("(piecewise (piece 1))");
    no_piece_applies: law("(piecewise (piece A (gt A 2)))");
    factorial_of_a_fraction: law("(factorial k)");
    unknown_function: law("(f_hill A)");
    function_without_a_lambda: with(list("FunctionDefinitions", format!("<functionDefinition id=\"f\">{}</functionDefinition>", math("1"))));
    wrong_argument_count: flipping("(f_1 A A)", &doubling());
    function_that_reads_a_global: flipping("(f_k A)", &list("FunctionDefinitions", function("f_k", "(bvar x) k")));
    recursion: flipping("(f_loop A)", &list("FunctionDefinitions", function("f_loop", "(bvar x) (f_loop x)")));
    functions_that_multiply_out: flipping("(f_60 A)", &doubling());
    deep_nesting: law(&format!("{}A{}", "(abs ".repeat(20_000), ")".repeat(20_000)));
}
