//! Reading and writing files, and models from data.

use super::{Action, Builtin, Need, Param, Shape, named, optional, required, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    Load,
    Table,
    Matrix,
    GeneratorFrom,
    ChainFrom,
    Fit,
    Plot,
    Save,
}

const PATH: Param = required("path", Shape::Text);
const SHEET: &[Param] = &[PATH, named("decimal", Shape::Text)];
const ROWS: &[Param] = &[required("matrix", Shape::List), named("start", Shape::Number)];

pub(super) static TABLE: &[Builtin] = {
    use Action as A;
    use Shape::*;
    table! {
        "load", A::Data(Data::Load), &[PATH, Param { name: "…", shape: Any, need: Need::Rest }], Model,
            "The model in a PRISM or SBML file, with values for its constants.",
            "states(load(\"uq:disks.sm\", disks = 6))";
        "table", A::Data(Data::Table), SHEET, Table(&[]),
            "The table in a CSV file. A column is `t.name`, or `t[\"two words\"]`.",
            "max(table(\"uq:pump_log.csv\").hour)";
        "matrix", A::Data(Data::Matrix), SHEET, Table(&[]),
            "The matrix in a CSV or Matrix Market file.", "matrix(\"uq:subscribers.csv\")";
        "generator_from", A::Data(Data::GeneratorFrom), ROWS, Model,
            "The generator with this matrix of rates. Its state is `s`, from 1.",
            "mean(generator_from([[-1, 1], [4, -4]]), s == 2)";
        "chain_from", A::Data(Data::ChainFrom), ROWS, Model,
            "The chain with this matrix of probabilities. Its state is `s`, from 1.",
            "mean(chain_from([[0.9, 0.1], [0.5, 0.5]]), s == 2)";
        "fit", A::Data(Data::Fit), &[required("seen", List), named("times", List)], Model,
            "The likeliest chain for a sequence of states; or generator, given when each was entered. Its state is `s`.",
            "mean(fit([\"up\", \"down\", \"up\"], times = [0, 9, 10]), s == \"down\")";
        "plot", A::Data(Data::Plot),
            &[required("data", Any), optional("y", Any), named("x", Text), named("log", Text), named("title", Text), named("x_label", Text), named("y_label", Text)], Any,
            "A picture of a table, a bound, a comparison, a law or a path; or of one list against another.",
            "plot([bound(queue, n, eta = x) for x in logspace(1e-4, 0.1, 10)])";
        "save", A::Data(Data::Save), &[required("value", Any), PATH], Text,
            "Writes a value as `.csv` or `.json`, or its picture as `.svg` or `.png`, and gives the path.",
            "save(stationary(queue), \"queue.csv\")";
    }
};
