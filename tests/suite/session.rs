//! The prompt, fed from a pipe.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{QUEUE, folder, transcript, uq};

macro_rules! typed {
    ($($name:ident: $input:expr;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(transcript(&[], &$input.replace("QUEUE", QUEUE)));
        }
    )*};
}

typed! {
    a_bare_expression_is_shown: "1 +\n 2\nQUEUEmean(queue, n)\nqueue";
    an_error_keeps_what_came_before: "let a = 1\nlet b = log(0)\nlet c = )\na\nb\nlet b = 2; show b / 0; let d = 3\nb\nd";
    what_depends_on_a_name_follows_it: "param a = 1\nfn f(x) = a * x\nlet b = f(2)\nlet c = 5\ncheck b < 5\na = 3\nb\n:list";
    a_model_follows_a_param: "mu = 2\ngenerator g { state s: 0..1 = 0; jump s -> 1 - s at 1 + s * mu }\nm = mean(g, s)\nmu = 0\nm";
    a_definition_may_come_to_use_a_later_one: "a = 1\nb = 2 * a\nc = 7\na = c + 1\nb\n:list";
    a_circle_is_refused: "a = 1\nb = 2 * a\na = b\na = a + 1\nb";
    a_change_that_breaks_a_definition_is_refused: "a = 1\nb = 1 / a\na = 0\na = \"x\"\n[a, b]\n:drop b\na = 0\n:list";
    a_check_that_no_longer_runs_is_dropped: "a = 1\ncheck 1 / a > 0\na = 0\n:list";
    a_failed_model_is_not_mistaken_for_the_next: "generator g { state n: 0..1 = 5 }\ngenerator g { state n: 0..7 = 5 }\nmean(g, n)";
    a_reset_forgets_everything: "a = 1\n:reset\n:list\na";
    commands_explain_themselves: ":help\n:lod x\n:load\n:load nowhere.uq\n:drop x\n:quit\n1";
    an_example_can_be_loaded_twice: ":load infinite_server\n:load infinite_server\n:load uq:disks.sm\nstates(model)";
    an_unfinished_block_is_an_error_at_the_end: "1\ngenerator g {\n state n: 0..1 = 0";
}

#[test]
fn an_assumption_does_not_outlive_what_it_says() {
    let input = "a = 5
assume poincare(d) <= a
a = 7
poincare(d).hi
:drop a
poincare(d).hi";
    let out = uq(&[], &format!("{WELL}\n{input}")).out;
    assert!(out.contains("poincare(d).hi = 7  (assumed #1)"), "{out}");
    assert!(!out.lines().last().unwrap().contains("assumed"), "{out}");
}

#[test]
fn saved_work_runs_from_another_folder() {
    let folder = folder("saved_work");
    fs::create_dir(format!("{folder}/out")).unwrap();
    fs::write(format!("{folder}/d.csv"), "x\n1\n2\n").unwrap();
    fs::write(format!("{folder}/a.uq"), "# The data.\nlet t = table(\"d.csv\")  # in hours\nparam k = 2\n").unwrap();
    let file = format!("{folder}/out/b.uq");
    let input = format!(":load {folder}/a.uq\nk * sum(t.x)\n1 / (k - 5)\nk = 5\n:save {file}\nk = 6\n:save {file}");
    let typed = transcript(&[], &input).replace(&folder, "FOLDER");
    let saved = fs::read_to_string(&file).unwrap().replace(&folder, "FOLDER");
    insta::assert_snapshot!(format!("{typed}\n{saved}{}", transcript(&[&file], "")));
}

fn statement() -> impl Strategy<Value = String> {
    let name = || prop::sample::select(vec!["a", "b", "c", "d"]);
    let value = prop_oneof![
        (0..4u8).prop_map(|k| k.to_string()),
        (name(), name()).prop_map(|(x, y)| format!("{x} + 2 * {y}")),
        name().prop_map(|x| format!("6 / {x}")),
        name().prop_map(|x| format!("f({x})")),
        Just("mean(g, s)".to_owned()),
        name().prop_map(|x| format!("mean(g({x} = 1), s)")),
    ];
    (0..10, name(), value).prop_map(|(kind, name, value)| match kind {
        0..3 => format!("param {name} = {value}"),
        3 | 4 => format!("let {name} = {value}"),
        5 => format!("fn f(x) = x + {value}"),
        6 | 7 => format!("generator g {{ state s: 0..1 = 0; jump s -> 1 - s at 1 + s * ({value}) }}"),
        8 => value,
        _ => format!(":drop {name}"),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_session_means_what_its_saved_script_does(lines in prop::collection::vec(statement(), 5..40)) {
        let file = format!("{}/work.uq", folder("any_session"));
        let input = format!("param a = 1\nparam b = 2\n{}\n\"end\"\na\nb\nc\nd\nf(1)\nmean(g, s)\n:save {file}", lines.join("\n"));
        let (live, saved) = (uq(&[], &input), uq(&[&file], ""));
        prop_assert_eq!(saved.status, 0, "{}", saved.err);
        prop_assert_eq!(live.out.split_once("= end").unwrap().1, saved.out.split_once("= end").unwrap().1);
    }
}

const WELL: &str = "diffusion d { state x: real = 0; state y: real = 0; potential (x^2 + y^2 - 1)^2 + x * y / 9 }";

#[test]
fn an_assumption_does_not_reach_back() {
    let out = uq(&[], &format!("{WELL}\nk = 1\nb = k * poincare(d).hi\nassume poincare(d) <= 5\nk = 2\nb")).out;
    assert!(out.lines().last().is_some_and(|line| line.starts_with("b = ") && !line.contains("assumed")), "{out}");
}

#[test]
fn a_claim_whose_verdict_changes_moves_to_the_end() {
    assert!(uq(&[], "check e > 2.5\ne = 2\ncheck e > 2.5\n:list").out.ends_with("let e = 2\ncheck e > 2.5\n"));
}
