//! Everything that the documentation shows is run.

use std::fs;

use crate::common::{folder, transcript, uq};

/// The first words of the lines that have this indent.
fn listed(page: &str, indent: &str) -> Vec<String> {
    let names = page.lines().filter_map(|line| line.strip_prefix(indent)?.split(' ').next());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// What is printed by a script that is alone in a folder, where it may save what it likes.
fn run_apart(name: &str, script: &str) -> (u8, String) {
    let file = format!("{}/script.uq", folder(name));
    fs::write(&file, script).unwrap();
    let output = uq(&[&file], "");
    (output.status, output.out + &output.err)
}

#[test]
fn every_example_prints_what_it_did() {
    for name in listed(&uq(&["examples"], "").out, "") {
        insta::assert_snapshot!(name.clone(), transcript(&["run", "-"], &uq(&["examples", &name], "").out));
    }
}

#[test]
fn every_file_of_the_examples_is_bundled() {
    let (mut pending, mut count) = (vec![std::path::PathBuf::from("examples")], 0);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let printed = uq(&["examples", path.file_name().unwrap().to_str().unwrap()], "").out;
            assert_eq!(printed.trim_end(), fs::read_to_string(&path).unwrap().trim_end(), "{path:?}");
            count += 1;
        }
    }
    assert!(count > 20);
}

/// Each script of a page, and the text that follows it at once.
fn scripts(page: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    page.split("```uq\n").skip(1).map(|rest| {
        let (script, after) = rest.split_once("```\n").unwrap();
        (script, after.strip_prefix("\n```text\n").and_then(|rest| rest.split("```").next()))
    })
}

/// A script that starts with this goes on from the one before.
const CONTINUED: &str = "# …";

#[test]
fn the_scripts_in_the_manual_print_what_it_says() {
    let pages = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).chain(["README.md".into()]);
    let mut count = 0;
    for path in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let (page, mut so_far, mut printed_before) = (fs::read_to_string(&path).unwrap(), String::new(), 0);
        for (script, shown) in scripts(&page) {
            if !script.starts_with(CONTINUED) {
                (so_far, printed_before) = (String::new(), 0);
            }
            so_far += script;
            let (status, printed) = run_apart("manual", &so_far);
            assert!(status == 0 || (status == 1 && printed.contains("fails:")), "{path:?}\n{script}\n{printed}");
            let results: String =
                printed.lines().filter(|line| !line.starts_with("saved ")).map(|line| format!("{line}\n")).collect();
            assert_eq!(shown.unwrap_or(&results[printed_before..]), &results[printed_before..], "{path:?}");
            (printed_before, count) = (results.len(), count + 1);
        }
    }
    assert!(count > 12);
}

#[test]
fn the_readme_shows_the_first_example_and_its_picture() {
    let script = fs::read_to_string("examples/server.uq").unwrap();
    assert!(fs::read_to_string("README.md").unwrap().contains(&script));
    let folder = folder("readme");
    let saving = script.replace("\nplot(", "\nlet picture = plot(") + &format!("save(picture, \"{folder}/a.svg\")");
    assert_eq!(uq(&["-"], &saving).status, 0);
    assert_eq!(fs::read_to_string(format!("{folder}/a.svg")).unwrap(), fs::read_to_string("docs/server.svg").unwrap());
}

#[test]
fn the_example_on_every_help_page_runs() {
    let topics = listed(&uq(&["help"], "").out, "  ");
    assert!(topics.len() > 90);
    for topic in topics {
        let page = uq(&["help", &topic], "").out;
        let (status, printed) = run_apart("help", page.split_once("Example:\n").unwrap().1);
        assert_eq!(status, 0, "{page}\n{printed}");
    }
}

#[test]
fn the_reference_and_the_editor_grammar_name_every_built_in() {
    let grammar: serde_json::Value =
        serde_json::from_str(&fs::read_to_string("grammar/uq.tmLanguage.json").unwrap()).unwrap();
    let (index, patterns) = (uq(&["help"], "").out, grammar["repository"].to_string());
    assert!(fs::read_to_string("docs/built-ins.md").unwrap().contains(&index), "paste `uq help` into the page");
    for topic in listed(&index, "  ") {
        assert!(patterns.split(['(', '|', ')']).any(|word| word == topic), "{topic}");
    }
}

#[test]
fn help_explains_arguments_and_finds_near_misses() {
    let pages = ["bound", "jump", "rates", "statonary"].map(|topic| transcript(&["help", topic], ""));
    insta::assert_snapshot!(pages.join("\n") + "\n" + &transcript(&["examples", "sever"], ""));
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(uq(&["completions", shell], "").out.contains("max-states"), "{shell}");
    }
}
