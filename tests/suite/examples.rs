//! Everything that the documentation shows is run.

use std::fs;

use crate::common::{transcript, uq};

#[test]
fn every_example_prints_what_it_did() {
    let entries = ["examples", "examples/paper"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "uq"));
    assert!(paths.len() >= 6);
    for path in paths {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        insta::assert_snapshot!(name, transcript(&["run", path.to_str().unwrap()], ""));
    }
}

#[test]
fn the_readme_shows_the_first_example_and_its_output() {
    let readme = fs::read_to_string("README.md").unwrap();
    assert!(readme.contains(&fs::read_to_string("examples/server.uq").unwrap()));
    assert!(readme.contains(&transcript(&["examples/server.uq"], "")));
}

#[test]
fn the_scripts_in_the_manual_run() {
    let mut count = 0;
    for entry in fs::read_dir("docs").unwrap() {
        let page = fs::read_to_string(entry.unwrap().path()).unwrap();
        for script in page.split("```uq\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let output = uq(&["-"], script);
            assert_eq!(output.status, 0, "{script}\n{}{}", output.out, output.err);
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn the_example_of_every_built_in_runs() {
    for line in uq(&["help"], "").out.lines() {
        let page = uq(&["help", line.split(' ').next().unwrap()], "").out;
        let output = uq(&["-"], page.split_once("Example:\n").unwrap().1);
        assert_eq!(output.status, 0, "{page}\n{}", output.err);
    }
}
