//! An expression as a script would write it.

use super::{Expr, Op};
use crate::quantity::{Binary, Comparison, Real, Unary};

/// Levels of precedence, loosest first.
const IF: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const RELATION: u8 = 3;
const SUM: u8 = 4;
const PRODUCT: u8 = 5;
const POWER: u8 = 6;
const ATOM: u8 = 7;

type Labels<'a> = &'a dyn Fn(usize, &Real) -> Option<String>;

impl Expr {
    /// `None` if it would be longer than about `room` parts, which shared ones can make it.
    pub fn written(&self, name: &dyn Fn(usize) -> String, room: usize) -> Option<String> {
        self.written_with_labels(name, &|_, _| None, room)
    }

    /// `label` gives the word for a variable's code, if it has one.
    pub fn written_with_labels(
        &self,
        name: &dyn Fn(usize) -> String,
        label: Labels,
        mut room: usize,
    ) -> Option<String> {
        self.write(IF, name, label, &mut room)
    }

    fn write(&self, loosest: u8, name: &dyn Fn(usize) -> String, label: Labels, room: &mut usize) -> Option<String> {
        *room = room.checked_sub(1)?;
        let args = self.args();
        let mut arg = |k: usize, level: u8| args[k].write(level, name, label, room);
        let (text, level) = match self.op() {
            Op::Constant(value) => {
                let text = value.to_string().replace("about ", "").replace('/', " / ");
                let level = if text.contains(['/', '-']) { PRODUCT } else { ATOM };
                (text, level)
            }
            Op::Variable(index) => (name(*index), ATOM),
            Op::Count(jumps) => (format!("count({})", jumps.name), ATOM),
            Op::Undefined(_) => ("undefined".to_owned(), ATOM),
            Op::Unary(Unary::Neg) => (format!("-{}", arg(0, POWER)?), PRODUCT),
            Op::Unary(op) => (format!("{}({})", format!("{op:?}").to_lowercase(), arg(0, IF)?), ATOM),
            Op::Binary(Binary::Add) => match (arg(0, SUM)?, arg(1, SUM)?) {
                (first, second) if second.starts_with('-') => (format!("{first} - {}", &second[1..]), SUM),
                (first, second) => (format!("{first} + {second}"), SUM),
            },
            Op::Binary(Binary::Sub) => (format!("{} - {}", arg(0, SUM)?, arg(1, PRODUCT)?), SUM),
            Op::Binary(Binary::Mul) => match (arg(0, PRODUCT)?, arg(1, PRODUCT)?) {
                (first, second) if first == "-1" => (format!("-{second}"), PRODUCT),
                (first, second) => (format!("{first} * {second}"), PRODUCT),
            },
            Op::Binary(Binary::Div) => (format!("{} / {}", arg(0, PRODUCT)?, arg(1, POWER)?), PRODUCT),
            Op::Binary(Binary::Pow) => (format!("{}^{}", arg(0, ATOM)?, arg(1, POWER)?), POWER),
            Op::Binary(op) => (
                format!("{}({}, {})", format!("{op:?}").to_lowercase().replace("floor", ""), arg(0, IF)?, arg(1, IF)?),
                ATOM,
            ),
            Op::Compare(op) => {
                let symbol = match op {
                    Comparison::Equal => "==",
                    Comparison::NotEqual => "!=",
                    Comparison::Less => "<",
                    Comparison::LessOrEqual => "<=",
                    Comparison::Greater => ">",
                    Comparison::GreaterOrEqual => ">=",
                };
                let word = match (args[0].op(), args[1].op()) {
                    (Op::Variable(index), Op::Constant(code)) => label(*index, code),
                    _ => None,
                };
                (format!("{} {symbol} {}", arg(0, SUM)?, word.or_else(|| arg(1, SUM))?), RELATION)
            }
            Op::And => (format!("{} and {}", arg(0, AND)?, arg(1, AND)?), AND),
            Op::Or => (format!("{} or {}", arg(0, OR)?, arg(1, OR)?), OR),
            Op::If => (format!("if {} then {} else {}", arg(0, OR)?, arg(1, OR)?, arg(2, IF)?), IF),
            Op::Select => {
                let items = (1..args.len()).map(|k| arg(k, IF)).collect::<Option<Vec<_>>>()?;
                (format!("[{}][{}]", items.join(", "), arg(0, IF)?), ATOM)
            }
        };
        Some(if level < loosest { format!("({text})") } else { text })
    }
}
