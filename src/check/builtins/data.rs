//! Reading and writing files, and models from data.

use super::{Action, Builtin, Need, Param, Shape, required, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    Load,
}

pub(super) static TABLE: &[Builtin] = {
    use Action as A;
    use Shape::*;
    table! {
        "load", A::Data(Data::Load), &[required("path", Text), Param { name: "…", shape: Any, need: Need::Rest }], Model,
            "The model in a PRISM file, with values for its constants.", "states(load(\"examples/prism/disks.sm\", disks = 6))";
    }
};
