//! Tables, matrices, models from data, and saved files.

use std::fs;

use crate::common::{assert_encloses, ends, json, scratch, transcript, uq};
use num_rational::BigRational;
use num_traits::ToPrimitive;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// The results of a script in which `FILE` is the quoted path of a file with these contents.
#[track_caller]
fn results(name: &str, contents: impl AsRef<[u8]>, script: &str) -> Value {
    json(&script.replace("FILE", &format!("\"{}\"", scratch(name, contents))))["results"].take()
}

/// The same value with only the estimate of each number.
fn plain(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) if fields.contains_key("status") && fields.contains_key("lo") => fields["value"].clone(),
        Value::Object(fields) => Value::Object(fields.iter().map(|(name, own)| (name.clone(), plain(own))).collect()),
        other => other.clone(),
    }
}

fn folder(name: &str) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    _ = fs::remove_dir_all(&path);
    fs::create_dir(&path).unwrap();
    path
}

#[test]
fn decimals_are_exact() {
    let script = "let x = table(FILE).x; show exact = [sum(x) == 1234.3 + 1e-30, x[4] == 0.125, x[5] == -1 / 8]";
    let found = results("exact.csv", "x\n0.1\n2E-1\n\"1,234.000000000000000000000000000001\"\n12.5%\n−.125", script);
    assert_eq!(found["exact"], json!([true, true, true]));
}

#[test]
fn tables_are_found_among_titles_and_notes() {
    for (k, text) in [
        "Rain, north field\nday;mm;sky\n1;0,5;dry\n2;7;wet\n",
        "Station,North\nCollected by,\"Lee, A.\"\n\nday,mm\n1,0.5\n2,7\n",
        "Weather,Weather,,Sky\nday,mm,note,sky\n1,0.5,,dry\n2,7,,wet\n",
        "sep=|\r\nday|mm\r\n1|0.5\r\n2|7\r\n",
        "```csv\nday,mm\n1,0.5\n2,7\n```\n",
        "# by Lee, 2020\n,day,mm\n0,1,0.5\n1,2,7\n",
        "mm\n0,5\n7\n",
        "Rain\n\nmm\n0.5\n7\n",
        "day,mm\n1,0.5,\n2,7,\n",
    ]
    .iter()
    .enumerate()
    {
        let found = results(&format!("titled{k}.csv"), text, "show mm = table(FILE).mm");
        assert_eq!(plain(&found["mm"]), json!([0.5, 7]), "{text}");
    }
}

#[test]
fn matrices_are_found_among_names() {
    for (k, text) in [
        ",0,1\n0,0.25,0.75\n1,1,0\n",
        "0,1\n0.25,0.75\n1,0\n",
        "\"\",\"V1\",\"V2\"\n\"1\",0.25,0.75\n\"2\",1,0\n",
        "\"a\" \"b\"\n2.5e-01 7.5e-01\n1.0e+00   0\n",
        "a,b\na,25%,75%\nb,100%,0%\n",
        "from,0,1+\n0,1/4,3/4\n1+,1,0\n",
        "from,10,20\n10,0.25,0.75\n20,1,0\n",
        ",a,b,Total\na,0.25,0.75,1\nb,1,0,1\nTotal,1.25,0.75,2\n",
        "%%MatrixMarket matrix array real general\n2 2\n.25\n1\n.75\n0\n",
        "%%matrixmarket MATRIX Coordinate Real General\r% note\r2 2 3\r2 1 1\r1 2 7.5E-1\r1 1 0.25",
    ]
    .iter()
    .enumerate()
    {
        let found = results(&format!("named{k}.csv"), text, "show m = matrix(FILE)");
        assert_eq!(plain(&found["m"]), json!([[0.25, 0.75], [1, 0]]), "{text}");
    }
}

#[test]
fn whole_numbers_are_not_mistaken_for_decimals_or_names() {
    for (text, expected) in
        [("Rates\n0,5\n3,0\n", json!([[0, 5], [3, 0]])), ("a,b\n0,1\n1,0\n2,2\n", json!([[0, 1], [1, 0], [2, 2]]))]
    {
        assert_eq!(plain(&results("whole.csv", text, "show m = matrix(FILE)")["m"]), expected);
    }
}

#[test]
fn matrix_market_fills_in_the_other_triangle() {
    for (banner, body, expected) in [
        ("array integer symmetric", "2 2\n1\n2\n3", json!([[1, 2], [2, 3]])),
        ("array real skew-symmetric", "3 3\n1\n2\n3", json!([[0, -1, -2], [1, 0, -3], [2, 3, 0]])),
        ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2", json!([[0, 1], [1, 1]])),
    ] {
        let found = results("triangle.mtx", format!("%%MatrixMarket matrix {banner}\n{body}"), "show m = matrix(FILE)");
        assert_eq!(plain(&found["m"]), expected);
    }
}

#[test]
fn a_table_is_a_list_of_rows_whose_blanks_do_no_harm_until_they_are_read() {
    let script = "let t = table(FILE); fn twice(rows) = 2 * rows.n
        show all = [len(t), t[2].n, sum(row.n for row in t if row.ok), sum(twice(t)), t[1][\"a note\"] == \"é\"]
        show rows = t";
    let found = results("rows.csv", "n,ok,a note\n3,TRUE,e\u{301}\n4,false,\n", script);
    assert_eq!(plain(&found["all"]), json!([2, 4, 3, 14, true]));
    assert_eq!(plain(&found["rows"])[1], json!({"n": 4, "ok": false, "a note": null}));
}

/// A hub sends to each of n spokes at the rate 1, and each comes back at the rate of its own number.
#[test]
fn a_sparse_matrix_with_one_dense_row_is_never_written_out() {
    let n = 4000;
    let entries: String = (2..=n).map(|k| format!("1 {k} 1\n{k} 1 {k}\n")).collect();
    let file = format!("%%MatrixMarket matrix coordinate real general\n{n} {n} {}\n{entries}", 2 * (n - 1));
    let script = "let Q = matrix(FILE); let hub = generator_from(Q / 24)
        show home = mean(hub, s == 1); show back = time_to(generator_from(2 * Q, start = 5), s == 1)
        show sizes = [len(Q), Q[7][1], transitions(hub)]";
    let found = results("hub.mtx", file, script);
    assert_encloses(&found["home"], 1.0 / (1..=n).map(|k| 1.0 / k as f64).sum::<f64>(), 1e-9);
    assert_encloses(&found["back"], 0.1, 1e-9);
    assert_eq!(plain(&found["sizes"]), json!([n, 7, 2 * (n - 1)]));
}

#[test]
fn listed_jumps_still_report_their_faults() {
    for (jumps, fault) in [
        ("jump s -> [k + 1 for k in 1..70][s] at [1 for k in 1..70][s]", "outside its domain"),
        ("jump s -> [k + 1 for k in 1..69][s] at [1 for k in 1..69][s]", "out of range"),
        ("for k in 1..69 { jump s -> k + 1 at 50.5 - k when s == k }", "negative when s = 51"),
    ] {
        let output = uq(&["-"], &format!("generator g {{ state s: 1..70 = 1; {jumps} }}; show states(g)"));
        assert!(output.err.contains(fault), "{}", output.err);
    }
}

#[test]
fn the_diagonal_takes_up_rounding_and_else_the_largest_entry_does() {
    let found = json(
        "show under = mean(chain_from([[0, 0.3333333, 0.6666666], [1, 0, 0], [1, 0, 0]]), s == 1, time = 1)
         show over = mean(chain_from([[0, 0.3333334, 0.6666667], [1, 0, 0], [1, 0, 0]]), s == 3, time = 1)
         show enclosed = mean(chain_from([[0, exp(-1), 1 - exp(-1)], [1, 0, 0], [1, 0, 0]]), s == 2, time = 1)",
    );
    assert_encloses(&found["results"]["under"], 1e-7, 1e-9);
    assert_encloses(&found["results"]["over"], 0.6666666, 1e-9);
    assert_encloses(&found["results"]["enclosed"], (-1f64).exp(), 1e-9);
}

#[test]
fn a_model_from_values_follows_their_params_and_keeps_their_status() {
    let found = json(
        "param a = 1; let M = generator_from([[0, a], [3, 0]])
         show replaced = mean(M(a = 9), s == 2); let rough = generator_from([[0, pi.value], [3, 0]])
         show weak = [mean(rough, s), mean(fit([1, 2, 1], times = [0, 1, pi.value]), s)]",
    );
    assert_encloses(&found["results"]["replaced"], 0.75, 1e-9);
    assert!(found["results"]["weak"].as_array().unwrap().iter().all(|x| x["status"] == "numerical"));
}

#[test]
fn a_repeated_value_adds_time_and_no_jump() {
    let found = json("show stay = time_to(fit([0.5, 0.5, -20, 0.5, -20], times = [1, 2, 4, 5, 12]), s == -20)");
    assert_encloses(&found["results"]["stay"], (3.0 + 7.0) / 2.0, 1e-9);
}

#[test]
fn a_saved_table_reads_back_with_its_text_and_its_ends() {
    let path = format!("{}/out.csv", folder("round_trip"));
    let labels = r#"["=1+1", "-x", "a, b; c", "'=", "@", "plain"]"#;
    let found = json(&format!(
        "let labels = {labels}; let codes = [\"007\", \"1e3\", \"true\", \"7\", \"\", \"-1\"]
         let file = save([{{label = labels[k], code = codes[k], exact = -k / 8, third = k / 3,
                           root = {{of = sqrt(k + 0.5)}}, far = inf, big = k > 2}} for k in 1..6], \"{path}\")
         let t = table(file)
         show same = [t.label == labels, t.code == codes, t.exact == -(1..6) / 8, t.big == [k > 2 for k in 1..6]]
         show enclosed = [all(t.third_lo[k] <= k / 3 <= t.third_hi[k] for k in 1..6),
                          all(t.root_of_lo[k]^2 < k + 0.5 < t.root_of_hi[k]^2 for k in 1..6)]
         show status = t.root_of_status[1]; show width = max(t.root_of_hi - t.root_of_lo); show far = t.far[1]"
    ))["results"]
        .take();
    assert_eq!((&found["same"], &found["enclosed"]), (&json!([true, true, true, true]), &json!([true, true])));
    assert_eq!((&found["status"], &found["far"]["lo"]), (&json!("certified"), &json!("inf")));
    assert!(ends(&found["width"]).1 < 2e-15);
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.lines().all(|line| !line.starts_with(['=', '-', '@'])), "{text}");
}

#[test]
fn saved_files_have_these_layouts() {
    let folder = folder("layouts");
    let queue = "generator q { state n: 0..1 = 0; jump n -> 1 - n at 1 + n }";
    let values = [
        ("matrix.csv", "[[1, 0.5], [-2, 1e-30]]"),
        ("list.csv", "[\"a;b\", \"c\"]"),
        ("number.csv", "pi.value"),
        ("unlike.csv", "[{a = 1, x = [1, 2]}, {b = \"+\"}]"),
        ("table.json", "[{a = 1 / 3, b = \"=x\"}, {a = inf, b = \"y\"}]"),
        ("record.JSON", "{ok = true, n = states(q)}"),
    ];
    let saved = values.map(|(name, value)| {
        json(&format!("{queue}\nshow save({value}, \"{folder}/{name}\")"));
        format!("{value} as {name}\n{}", fs::read_to_string(format!("{folder}/{name}")).unwrap())
    });
    insta::assert_snapshot!(saved.join("\n"));
}

#[test]
fn an_estimate_is_printed_and_saved_with_its_standard_error() {
    let path = format!("{}/estimate.csv", folder("estimate"));
    let script = format!(
        "generator q {{ state n: 0..1 = 0; jump n -> 1 - n at 1 }}
         show x = simulate(q, n, time = 10, paths = 100); let t = table(save({{x = x}}, \"{path}\"))
         show back = {{status = t.x_status[1], stderr = t.x_stderr[1]}}"
    );
    let found = json(&script)["results"].take();
    assert_eq!(plain(&found["back"]), json!({"status": "statistical", "stderr": found["x"]["stderr"]}));
    let text = uq(&["-"], &script).out;
    let printed: f64 = text.split_once("(stderr ").unwrap().1.split(')').next().unwrap().parse().unwrap();
    assert!((printed / found["x"]["stderr"].as_f64().unwrap() - 1.0).abs() < 0.05, "{text}");
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = folder("whole");
    fs::write(format!("{folder}/kept.csv"), "old").unwrap();
    assert_eq!(uq(&["-"], &format!("show save({{x = pi, x_lo = 1}}, \"{folder}/kept.csv\")")).status, 2);
    assert_eq!(fs::read_to_string(format!("{folder}/kept.csv")).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_file_that_is_saved_again_is_read_again() {
    let path = format!("{}/again.csv", folder("again"));
    let found = json(&format!("show read = [table(save({{k = k}}, \"{path}\")).k[1] for k in 1..2]"));
    assert_eq!(plain(&found["results"]["read"]), json!([1, 2]));
}

#[test]
fn tables_print_aligned_and_long_ones_are_cut() {
    let script = "show squares = [{n = n, 市 = \"東京\", eighth = n^2 / 8} for n in 1..500]";
    insta::assert_snapshot!(transcript(&["-"], script));
}

#[test]
fn tables_in_records_and_wide_matrices_print_as_grids() {
    let script =
        "show both = {count = 2, rows = [{x = -1}, {x = 10.5}]}; show [[100^j / i for j in 1..3] for i in 1..3]";
    insta::assert_snapshot!(transcript(&["-"], script));
}

#[test]
fn a_gigabyte_is_refused_unread() {
    let path = scratch("huge.csv", "x\n1\n");
    fs::File::options().write(true).open(&path).unwrap().set_len(1_000_000_000).unwrap();
    let output = transcript(&["-", "--json"], &format!("show table(\"{path}\")"));
    fs::remove_file(&path).unwrap();
    assert!(output.contains("longer than the limit of 950 MiB"), "{output}");
}

/// One way to save a grid of cells, in which `.` is the decimal mark.
#[derive(Clone, Debug)]
struct Spelling {
    separator: &'static str,
    line_end: &'static str,
    /// Decimal commas, quotes, a title, blank rows, a separator at each line's end, and UTF-16.
    flags: [bool; 6],
}

impl Spelling {
    fn any() -> impl Strategy<Value = Spelling> {
        (select(&[",", ", ", ";", "\t"][..]), select(&["\n", "\r\n", "\r"][..]), any::<[bool; 6]>())
            .prop_map(|(separator, line_end, flags)| Spelling { separator, line_end, flags })
    }

    fn write(&self, rows: &[Vec<String>]) -> Vec<u8> {
        let [has_commas, has_quotes, has_title, has_blanks, has_trailing, is_wide] = self.flags;
        let cell = |cell: &String| {
            let cell = if has_commas && self.separator != ", " { cell.replace('.', ",") } else { cell.clone() };
            if has_quotes || cell.contains(self.separator) { format!("\"{cell}\"") } else { cell }
        };
        let mut lines = Vec::from_iter(has_title.then(|| "Results of the survey".to_owned()));
        for (k, row) in rows.iter().enumerate() {
            let cells = row.iter().map(cell).chain(has_trailing.then(String::new));
            lines.push(cells.collect::<Vec<_>>().join(self.separator));
            lines.extend((has_blanks && k % 2 == 1).then(|| self.separator.repeat(k / 2 % 2 * (row.len() - 1))));
        }
        let text = lines.join(self.line_end);
        if is_wide {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else {
            text.into()
        }
    }
}

fn ratio(top: usize, bottom: usize) -> BigRational {
    BigRational::new(top.into(), bottom.into())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_respelled_file_gives_the_same_numbers(
        hundredths in prop::collection::vec([-99_999..99_999, -300..300, 0..3], 1..8),
        spelling in Spelling::any(),
        is_named in any::<bool>(),
    ) {
        let numbers: Vec<Vec<f64>> = hundredths.iter().map(|row| row.map(|n| f64::from(n) / 100.0).to_vec()).collect();
        let named = |first: String, rest: Vec<String>| is_named.then_some(first).into_iter().chain(rest).collect();
        let mut rows: Vec<Vec<String>> = vec![named("name".into(), ["a", "b c", "d"].map(String::from).to_vec())];
        rows.extend(numbers.iter().enumerate().map(|(k, row)| named(format!("r{k}"), row.iter().map(f64::to_string).collect())));
        let script = "show m = matrix(FILE); show t = [[row.a, row[\"b c\"], row.d] for row in table(FILE)]";
        let found = plain(&results("respelled.csv", spelling.write(&rows), script));
        for read in ["m", "t"] {
            prop_assert_eq!(&serde_json::from_value::<Vec<Vec<f64>>>(found[read].clone()).unwrap(), &numbers);
        }
    }

    #[test]
    fn the_readers_survive_any_text(
        banner in select(&["", "", "%%MatrixMarket matrix coordinate real symmetric\n", "%%MatrixMarket matrix array real skew-symmetric\n"][..]),
        text in "([0-3]{1,2}|[,,;\t \n\n\r\".e%/#'-]|é|a|Total|sep=|inf|\u{feff}|\0){0,30}",
    ) {
        let path = scratch("any.csv", format!("{banner}{text}"));
        for call in ["table(FILE)", "matrix(FILE)", "states(generator_from(matrix(FILE)))"] {
            let output = uq(&["-"], &format!("show {}", call.replace("FILE", &format!("\"{path}\""))));
            prop_assert!(output.status == 0 || output.err.contains("any.csv"), "{}", output.err);
        }
    }

    /// Some jumps of the first are lists by state and the others are commands; those of the second are compiled.
    #[test]
    fn a_matrix_is_the_same_model_as_its_jumps(entries in prop::collection::vec((0..40usize, 0..40usize, 1..9usize), 0..200), start in 1..=40) {
        let mut rates = [[0; 40]; 40];
        entries.iter().filter(|(i, j, _)| i != j).for_each(|&(i, j, rate)| rates[i * i / 40][j] = rate);
        (0..40).for_each(|i| rates[i][i] = 0);
        let found = json(&format!(
            "let Q = {rates:?}; let listed = generator_from(Q, start = {start})
             generator written {{ state s: 1..40 = {start}; for j in 1..40 {{ jump s -> j at [row[j] for row in Q][s] }} }}
             show apart = [entropy_rate(listed, written), entropy_rate(written, listed), states(listed) - states(written)]"
        ));
        for difference in found["results"]["apart"].as_array().unwrap() {
            prop_assert_eq!(ends(difference), (0.0, 0.0));
        }
    }

    /// In a record that ends where it began, the fitted model spends in each state the share that the record did.
    #[test]
    fn a_fit_to_a_closed_record_has_its_shares(
        mut record in prop::collection::vec((0..5usize, 1..30usize), 1..60),
        names in select(&[["1", "2", "3", "4", "5"], ["-2.5", "0", "0.1", "70", "1e9"], ["\"e\"", "\"d\"", "\"c\"", "\"b\"", "\"a\""]][..]),
    ) {
        record.insert(1, ((record[0].0 + 1) % 5, 1));
        let seen: Vec<&str> = record.iter().chain(&record[..1]).map(|&(state, _)| names[state]).collect();
        let times: Vec<usize> = (0..=record.len()).map(|k| 7 + record[..k].iter().map(|entry| entry.1).sum::<usize>()).collect();
        let found = json(&format!(
            "let seen = [{}]; show steps = mean(fit(seen), s == seen[1])
             show time = mean(fit(seen, times = {times:?} / 10), s == seen[1])", seen.join(", ")
        ));
        let stays = || record.iter().filter(|entry| entry.0 == record[0].0).map(|entry| entry.1);
        let shares = [("steps", ratio(stays().count(), record.len())), ("time", ratio(stays().sum(), times[record.len()] - 7))];
        for (name, share) in shares {
            assert_encloses(&found["results"][name], share.to_f64().unwrap(), 1e-9);
        }
    }
}

/// What a script prints, when `FILE` in it is a file with these contents in its own folder.
fn reported(name: &str, contents: impl AsRef<[u8]>, expr: &str) -> String {
    let folder = folder(name);
    fs::write(format!("{folder}/in.csv"), contents).unwrap();
    fs::write(format!("{folder}/script.uq"), format!("show x = {}", expr.replace("FILE", "\"in.csv\""))).unwrap();
    transcript(&[&format!("{folder}/script.uq")], "").replace(&format!("{folder}/"), "")
}

macro_rules! reported {
    ($($name:ident: $expr:expr $(, $contents:expr)?;)*) => {$(
        #[test]
        fn $name() {
            let contents: &[Vec<u8>] = &[$($contents.into())?];
            insta::assert_snapshot!(reported(stringify!($name), contents.concat(), $expr));
        }
    )*};
}

const TABLE: &str = "table(FILE).x";
const MATRIX: &str = "matrix(FILE)";
const CHAIN: &str = "chain_from(matrix(FILE))";

fn market(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{body}")
}

reported! {
    missing_file: "table(\"nowhere.csv\")";
    empty_file: TABLE, " \n,,\n";
    workbook: TABLE, "PK\x03\x04\x14\0";
    not_utf8: TABLE, b"x,y\nplain,1\ncaf\xe9,2";
    header_alone: TABLE, "x,y\n";
    no_header: TABLE, "1,2\n3,4\n";
    short_row: TABLE, "x,y\r1,2\r\r3\r4,5\r";
    unquoted_decimal_comma: TABLE, "x,y,note\n1,2,\n3,4,5,\n6,7,\n";
    header_of_another_width: TABLE, "x,y\n1,2,5\n2,3,5\n3,4,5";
    unclosed_quote: TABLE, "x,note\n1,\"open\n2,lost\n";
    blank_cell: TABLE, "x,note\n1,\"two\nlines\"\n,here\n";
    blank_cell_of_a_row: "[row.x for row in table(FILE)]", "x,y\n1,2\n,3\n";
    blank_cell_of_one_column: TABLE, "x\na\n\"\"\na\n";
    blank_line_of_one_column: TABLE, "x\na\nb\n\na\n";
    unknown_column: "table(FILE).rian", "day,rain\n1,2\n";
    column_in_another_case: TABLE, "X,y\n1,2\n";
    column_named_twice: TABLE, "x,x\n1,2\n";
    notes_like_data: TABLE, "Year,2020\n\nx,y\n1,2\n";
    thousands_or_decimals: TABLE, "x;y\n1.234;0,5\n";
    thousands_by_request: "table(FILE, decimal = \",\").x", "x;y\n1.234;0,5\n";
    unknown_decimal_mark: "table(FILE, decimal = \";\")";
    mixed_decimal_marks: TABLE, "x;y\n1.5;0\n2,5;0\n";
    word_among_numbers: "sum(table(FILE).x)", "x,y\nabout 3,0\n4,0\n";
    missing_value: TABLE, "x,y\nup,0\nNA,0\ndown,0\n";
    lookalike_labels: TABLE, "x,y\nup,0\ndown,0\nUp.,0\n";
    too_many_columns: TABLE, format!("{}x\n{}1", "a,".repeat(20_000), "1,".repeat(20_000));
    header_twice: TABLE, "x,y\nup,a\nx,y\ndown,a\n";
    row_of_totals: TABLE, "name,x\na,1\nb,2\nTotal,3\n";

    matrix_of_words: MATRIX, "a,b\nc,d\n";
    ragged_matrix: MATRIX, "0.5,0.5,0\n0.5,0.5\n0,0,1\n";
    blank_entry: MATRIX, ",0.5\n0.5,0.5\n";
    blank_column: MATRIX, "a,b\n1,\n1,\n";
    word_as_entry: MATRIX, "1,n/a\n0.5,0.5\n";
    entry_with_another_mark: MATRIX, "0,5;0,5\n0.5;0.5\n";
    names_in_two_orders: MATRIX, ",b,a\na,1,0\nb,0,1\n";
    numbered_columns: MATRIX, "1,2\n0.5,0.5\n1,0\n";
    numbered_rows_and_totals: MATRIX, "from,a,b\n1,3,4\n2,5,6\nTotal,8,10";
    market_banner: MATRIX, "%% a note\n1 1\n1\n";
    market_complex: MATRIX, market("array complex general", "1 1\n1 0");
    market_without_sizes: MATRIX, market("array real general", "% no more");
    market_sizes: MATRIX, market("coordinate real general", "2 2\n1 1 1");
    market_empty: MATRIX, market("array real general", "0 0");
    market_too_large: MATRIX, market("array real general", "9000000 9000000");
    market_too_many_rows: MATRIX, market("coordinate real general", "99000000000 1 0");
    market_not_square: MATRIX, market("array real symmetric", "2 3");
    market_cut_short: MATRIX, market("coordinate real general", "2 2 2\n1 1 1");
    market_extra_entry: MATRIX, market("coordinate real general", "2 2 1\n1 1 1\n2 2 1");
    market_counted_from_zero: MATRIX, market("coordinate real general", "2 2 1\n0 1 1");
    market_entry_twice: MATRIX, market("coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1");
    market_skew_diagonal: MATRIX, market("coordinate real skew-symmetric", "2 2 1\n1 1 1");
    market_missing_value: MATRIX, market("coordinate real general", "2 2 1\n1 1");
    market_extra_value: MATRIX, market("coordinate real general", "2 2 1\n1 1 1 0");
    market_decimal_comma: MATRIX, market("coordinate real general", "2 2 1\n1 1 1,500");
    too_large_to_write_out: "matrix(FILE) + 1", market("coordinate real general", "5000 5000 0");

    not_square: CHAIN, "0.5,0.5\n";
    rounded_row: CHAIN, "a,b\n0.5,0.5\n\n0.33,0.66\n";
    transposed: CHAIN, "0.9,0.5\n0.1,0.5\n";
    counts_as_probabilities: CHAIN, "9,1\n5,5\n";
    row_of_zeros: CHAIN, "0.5,0.5\n0,0\n";
    rates_as_probabilities: CHAIN, "-1,1\n2,-2\n";
    probabilities_as_rates: "generator_from([[0.5, 0.5], [0.2, 0.8]])";
    half_a_diagonal: "generator_from([[-1, 1], [2, 0]])";
    infinite_rate: "generator_from([[0, inf], [1, 0]])";
    rate_too_near_zero: "generator_from([[0, sin(pi)], [1, 0]])";
    rows_of_two_lengths: "generator_from([[0, 1], [1]])";
    table_as_matrix: "chain_from(table(FILE))", "a,b\n1,0\n0,1\n";
    start_outside: "chain_from([[1]], start = 2)";

    fit_of_a_table: "fit(table(FILE))", "x\na\nb\n";
    fit_of_one_state: "fit([1])";
    fit_of_mixed_states: "fit([1, \"1\", 1])";
    fit_of_an_inexact_state: "fit([1, pi, 1])";
    state_never_left: "fit([\"a\", \"b\", \"b\"])";
    times_of_another_length: "fit([1, 2, 1], times = [0, 1])";
    durations_as_times: "fit([1, 2, 1], times = [5, 1, 4])";
    state_with_no_time: "fit([1, 2, 1], times = [0, 1, 1])";

    save_as_unknown_kind: "save(1, \"out.xlsx\")";
    save_to_a_missing_folder: "save(1, \"nowhere/out.csv\")";
    save_with_clashing_columns: "save({a = {b = 1}, a_b = 2}, \"out.csv\")";
}
