//! The tables that a routine looks up, in one array.
//!
//! Two tables that one loop reads at the same index are interleaved, so that a lane gets both entries with one load.

use hashbrown::HashMap;

use super::graph::{Graph, Id, Op};
use super::schedule::{Form, Schedule, Stage};

#[derive(Default)]
pub struct Tables {
    pub pairs: Vec<[f64; 2]>,
    columns: HashMap<Id, Column>,
}

#[derive(Clone, Copy)]
pub struct Column {
    /// Of its first pair, in bytes.
    pub offset: i32,
    pub len: usize,
    pub is_second: bool,
}

impl Tables {
    pub fn new(graph: &Graph, schedule: &Schedule) -> Tables {
        let mut tables = Tables::default();
        for nodes in schedule.stages.iter().filter_map(Stage::as_loop) {
            let mut unpaired = HashMap::new();
            for &(id, _) in nodes {
                let (Form::Plain(Op::Lookup(table)), args) = &schedule.forms[id] else { continue };
                if tables.columns.contains_key(&id) {
                    continue;
                }
                let entries = &graph.tables.borrow()[*table];
                let (len, partner) = (entries.len(), unpaired.remove(&(args[0], entries.len())));
                let start = partner.unwrap_or_else(|| {
                    unpaired.insert((args[0], len), tables.pairs.len());
                    tables.pairs.extend(std::iter::repeat_n([0.0; 2], len));
                    tables.pairs.len() - len
                });
                let is_second = partner.is_some();
                tables.pairs[start..]
                    .iter_mut()
                    .zip(&**entries)
                    .for_each(|(pair, &entry)| pair[usize::from(is_second)] = entry);
                let offset = i32::try_from(start * size_of::<[f64; 2]>()).expect("the size of a model is limited");
                tables.columns.insert(id, Column { offset, len, is_second });
            }
        }
        tables
    }

    /// Of a lookup in one of the schedule's loops.
    pub fn column(&self, id: Id) -> Column {
        self.columns[&id]
    }
}
