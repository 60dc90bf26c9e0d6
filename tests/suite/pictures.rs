//! Plots, in the terminal and as files.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{QUEUE, folder, json, uq};

told! {
    a_range_against_eta: QUEUE, "plot([bound(queue, n, eta = x) for x in logspace(1e-4, 1, 9)])";
    a_range_against_a_param: QUEUE, "plot([{a = a, n = bound(queue(arrival = a), n, rates = 20%)} for a in 1..5], title = \"Length\")";
    a_comparison: QUEUE, "plot(compare(queue, n, eta = 0.01))";
    one_bound: QUEUE, "plot(bound(queue, n, against = queue(arrival = 2.5)))";
    a_law: QUEUE, "plot(stationary(queue))";
    a_law_of_labels: "", "chain c { state s: {up, down} = up; jump s -> down at 0.1; jump s -> up at 0.9 }\nplot(stationary(c))";
    sensitivities: QUEUE, "plot(sensitivity(queue, n))";
    a_path: QUEUE, "plot(trajectory(queue, time = 5))";
    an_ensemble: QUEUE, "plot(ensemble(queue, {n = n, idle = n == 0}, times = linspace(0, 2, 9), paths = 200))";
    a_sweep_of_two_params: "", "plot([{x = x, k = k, y = x^k} for k in 1..2, x in 1..4])";
    one_list_against_another: "", "let x = 1..9\nplot(x, 10^x)";
    a_model_shows_its_parts: "", "param mu = 2\ngenerator g {\n state s: {up, down} = up; state b[2]: bool = false\n jump fail: s -> down at 0.1 when s == up\n for i in 1..2 { jump fix[i]: s -> up, b[i] -> not b[i] at mu * i when not b[i] }\n}\nshow g";
    a_matrix_shows_its_entries: "", "show chain_from([[0.9, 0.1, 0], [0, 0.8, 0.2], [0.7, 0, 0.3]])";
    a_range_of_probabilities_is_no_law: QUEUE, "plot([{x = x, probability = bound(queue, n == 0, rates = x)} for x in [0, 0.1, 0.3]])";
    what_a_log_scale_cannot_show_is_noted: "", "let x = [-50, 1, 10, 100]\nplot(x, x, log = \"y\")";
    a_diffusion_shows_its_parts: "", "diffusion d { state x: real = 1; state y: real = 0; drift x = -x; drift y = x - y; noise x = 2 }\nshow d";
}

fn svg(name: &str, value: &str) -> String {
    let file = format!("{}/a.svg", folder(name));
    let output = uq(&["-"], &format!("{QUEUE}save({value}, \"{file}\")"));
    assert_eq!(output.status, 0, "{}", output.err);
    fs::read_to_string(file).unwrap()
}

fn corners(shape: roxmltree::Node) -> Vec<[f64; 2]> {
    let numbers: Vec<f64> = shape.attribute("points").unwrap().split([' ', ',']).map(|x| x.parse().unwrap()).collect();
    numbers.as_chunks().0.to_vec()
}

#[test]
fn columns_are_as_high_as_the_law_and_stand_over_their_labels() {
    let text = svg("columns", "stationary(queue)");
    let document = roxmltree::Document::parse(&text).unwrap();
    let columns: Vec<_> = document.descendants().filter(|node| node.has_tag_name("polygon")).map(corners).collect();
    assert_eq!(columns.len(), 4);
    let height = |n: usize| columns[n][0][1] - columns[n][2][1];
    for (n, column) in columns.iter().enumerate() {
        assert!((height(n) / height(0) - (2f64 / 3.0).powi(n as i32)).abs() < 1e-3);
        let label = document.descendants().find(|node| node.text() == Some(&n.to_string())).unwrap();
        assert!(
            (label.attribute("x").unwrap().parse::<f64>().unwrap() - column[0][0].midpoint(column[1][0])).abs() < 0.2
        );
    }
}

#[test]
fn a_long_path_is_thinned_but_keeps_a_lone_spike() {
    let text = svg("spike", "[if k == 31415 then 9 else mod(k, 2) for k in 1..100000]");
    let document = roxmltree::Document::parse(&text).unwrap();
    let line = corners(document.descendants().rfind(|node| node.has_tag_name("polyline")).unwrap());
    assert!(line.len() < 5000);
    assert_eq!(line.iter().filter(|corner| corner[1] < 200.0).count(), 1);
}

#[test]
fn a_title_stays_text() {
    let text = svg("title", "plot([1, 2], title = \"</text><script>&amp;\u{1b}\u{ffff}\")");
    let document = roxmltree::Document::parse(&text).unwrap();
    assert!(document.descendants().any(|node| node.text() == Some("</text><script>&amp;\\u{1b}\u{fffd}")));
}

#[test]
fn a_png_has_its_letters_without_any_system_font() {
    let folder = folder("png");
    let picture = |title: &str| {
        assert_eq!(uq(&["-"], &format!("save(plot([1, 3], title = \"{title}\"), \"{folder}/a.PNG\")")).status, 0);
        resvg::tiny_skia::Pixmap::decode_png(&fs::read(format!("{folder}/a.PNG")).unwrap()).unwrap()
    };
    let dark = |picture: resvg::tiny_skia::Pixmap| {
        picture.pixels()[..80 * picture.width() as usize].iter().filter(|pixel| pixel.red() < 128).count()
    };
    assert_eq!(dark(picture("")), 0);
    assert!(dark(picture("ηηη")) > 200);
}

#[test]
fn json_has_the_data_of_a_plot() {
    assert_eq!(json("show p = plot([1, 2])")["results"]["p"], json("show p = [1, 2]")["results"]["p"]);
}

fn value() -> impl Strategy<Value = String> {
    let leaves = [
        "0",
        "1",
        "1 + 1e-15",
        "-3",
        "1e-320",
        "1e308",
        "-1e308",
        "1e400",
        "inf",
        "-inf",
        "pi",
        "true",
        "\"a\"",
        "\"字\"",
        "r",
        "r.range",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(str::to_owned).prop_recursive(3, 20, 4, |inner| {
        let record = |names: [&'static str; 2]| move |[a, b]: [String; 2]| format!("{{{} = {a}, {} = {b}}}", names[0], names[1]);
        let table = |names| prop::collection::vec([inner.clone(), inner.clone()].prop_map(record(names)), 0..4);
        let rows = prop_oneof![prop::collection::vec(inner.clone(), 0..4), table(["time", "y"]), table(["n", "probability"])];
        prop_oneof![3 => rows.prop_map(|rows| format!("[{}]", rows.join(", "))), 1 => [inner.clone(), inner.clone()].prop_map(record(["a", "b"]))]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_is_drawn_or_refused(value in value(), log in prop::sample::select(vec!["", ", log = \"xy\""])) {
        let file = format!("{}/a.svg", folder("any_value"));
        let bound = "{range = 2, bias = 1}";
        let output = uq(&["-", "--threads", "1"], &format!("let r = {bound}\nshow p = plot({value}{log})\nsave(p, \"{file}\")"));
        if output.status == 0 {
            let text = fs::read_to_string(file).unwrap();
            prop_assert!(roxmltree::Document::parse(&text).is_ok() && !text.contains("NaN") && !output.out.contains("NaN"));
        }
    }
}
