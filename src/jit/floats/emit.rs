//! From a loop of a schedule to Cranelift's instructions, on two lanes at a time.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64X2, I8X16, I32X4, I64};
use cranelift_codegen::ir::{ConstantData, Endianness, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;
use hashbrown::HashMap;

use super::graph::{Id, Op};
use super::schedule::{Form, Place, Schedule};
use super::tables::{Column, Tables};

pub const VECTOR_BYTES: usize = 16;
/// A value that is in memory is read again rather than held in a register for more instructions than this.
const HELD_FOR: usize = 32;

/// Writes the body of `fn(now, next, scratch, tables, n_bytes)`, which goes over the first `n_bytes` of each row.
pub fn emit(
    builder: &mut FunctionBuilder,
    schedule: &Schedule,
    nodes: &[(Id, Option<Place>)],
    tables: &Tables,
    row_bytes: usize,
) {
    let (entry, body, exit) = (builder.create_block(), builder.create_block(), builder.create_block());
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let &[now, next, scratch, table_base, n_bytes] = builder.block_params(entry) else {
        unreachable!("there are five parameters")
    };
    let end = builder.ins().iadd(now, n_bytes);
    builder.ins().jump(body, &[now.into(), next.into(), scratch.into()]);
    let bases = [(); 3].map(|()| builder.append_block_param(body, I64));
    builder.switch_to_block(body);

    let (values, addresses, pairs) = Default::default();
    let mut emitter =
        Emitter { builder, schedule, tables, table_base, bases, row_bytes, values, addresses, pairs, clock: 0 };
    for &(id, place) in nodes {
        emitter.node(id, place);
    }
    let advanced = bases.map(|base| builder.ins().iadd_imm_s(base, VECTOR_BYTES as i64));
    let has_more = builder.ins().icmp(IntCC::UnsignedLessThan, advanced[0], end);
    builder.ins().brif(has_more, body, &advanced.map(Into::into), exit, &[]);
    builder.switch_to_block(exit);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
}

struct Emitter<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    schedule: &'a Schedule,
    tables: &'a Tables,
    table_base: Value,
    bases: [Value; 3],
    row_bytes: usize,
    /// Each with the time of its last use.
    values: HashMap<Id, (Value, usize)>,
    /// For an index and the length of a table: each lane's address, less the table's offset.
    addresses: HashMap<(Id, usize), [Value; 2]>,
    /// What each lane has read of a pair of tables, until the second is used.
    pairs: HashMap<i32, [Value; 2]>,
    clock: usize,
}

impl Emitter<'_, '_> {
    fn node(&mut self, id: Id, place: Option<Place>) {
        self.clock += 1;
        let (form, args) = &self.schedule.forms[id];
        let value = match form {
            Form::Plain(Op::Constant(bits)) => self.constant(f64::from_bits(*bits)),
            _ if place.is_some() && place != self.schedule.homes[id] => self.value(id),
            Form::Plain(Op::Lookup(_)) => self.look_up(self.tables.column(id), args[0]),
            Form::Plain(Op::Select) if self.is_zero(args[2]) => self.compute(Form::Plain(Op::And), &args[..2]),
            Form::Plain(Op::Select) if self.is_zero(args[1]) => {
                self.compute(Form::Plain(Op::Unless), &[args[2], args[0]])
            }
            _ => self.compute(*form, args),
        };
        self.values.insert(id, (value, self.clock));
        if let Some(place) = place {
            let (base, offset) = self.address(place);
            self.builder.ins().store(MemFlagsData::trusted(), value, base, offset);
        }
    }

    fn is_zero(&self, id: Id) -> bool {
        self.schedule.forms[id].0 == Form::Plain(Op::Constant(0))
    }

    fn address(&self, place: Place) -> (Value, i32) {
        let (base, row) = match place {
            Place::Now(row) => (self.bases[0], row),
            Place::Next(row) => (self.bases[1], row),
            Place::Scratch(row) => (self.bases[2], row),
        };
        (base, i32::try_from(row * self.row_bytes).expect("the size of a model is limited"))
    }

    fn constant(&mut self, value: f64) -> Value {
        let bytes = ConstantData::from([value.to_le_bytes(); 2].as_flattened());
        let handle = self.builder.func.dfg.constants.insert(bytes);
        self.builder.ins().vconst(F64X2, handle)
    }

    fn value(&mut self, id: Id) -> Value {
        let value = match (self.values.get(&id), self.schedule.forms[id].0, self.schedule.homes[id]) {
            (Some(&(value, used)), ..) if self.clock - used <= HELD_FOR => value,
            (_, Form::Plain(Op::Constant(bits)), _) => self.constant(f64::from_bits(bits)),
            (_, _, Some(home)) => {
                let (base, offset) = self.address(home);
                self.builder.ins().load(F64X2, MemFlagsData::trusted(), base, offset)
            }
            (held, ..) => held.expect("a node with no row is from this loop").0,
        };
        self.values.insert(id, (value, self.clock));
        value
    }

    fn compute(&mut self, form: Form, args: &[Id]) -> Value {
        let x: Vec<Value> = args.iter().map(|&arg| self.value(arg)).collect();
        let ins = self.builder.ins();
        match form {
            Form::Sub => ins.fsub(x[0], x[1]),
            Form::MulAdd => ins.fma(x[0], x[1], x[2]),
            Form::Plain(Op::Add) => ins.fadd(x[0], x[1]),
            Form::Plain(Op::Mul) => ins.fmul(x[0], x[1]),
            Form::Plain(Op::Div) => ins.fdiv(x[0], x[1]),
            Form::Plain(Op::Sqrt) => ins.sqrt(x[0]),
            Form::Plain(Op::Floor) => ins.floor(x[0]),
            Form::Plain(Op::And) => ins.band(x[0], x[1]),
            Form::Plain(Op::Or) => ins.bor(x[0], x[1]),
            Form::Plain(Op::Select) => ins.bitselect(x[0], x[1], x[2]),
            Form::Plain(Op::Unless) => ins.band_not(x[0], x[1]),
            Form::Plain(Op::Abs) => {
                let all_but_sign = self.constant(f64::from_bits(u64::MAX >> 1));
                self.builder.ins().band(x[0], all_but_sign)
            }
            Form::Plain(Op::Min) => self.min(x[0], x[1]),
            Form::Plain(Op::Max) => self.max(x[0], x[1]),
            Form::Plain(Op::Less) => self.compare(FloatCC::LessThan, x[0], x[1]),
            Form::Plain(Op::AtMost) => self.compare(FloatCC::LessThanOrEqual, x[0], x[1]),
            Form::Plain(Op::Equal) => self.compare(FloatCC::Equal, x[0], x[1]),
            Form::Plain(op) => unreachable!("{op:?} is not computed in a loop"),
        }
    }

    fn compare(&mut self, condition: FloatCC, a: Value, b: Value) -> Value {
        let mask = self.builder.ins().fcmp(condition, a, b);
        self.builder.ins().bitcast(F64X2, MemFlagsData::new(), mask)
    }

    /// b if either is NaN. In this form it is one instruction on x86-64, and `fmin` is many.
    fn min(&mut self, a: Value, b: Value) -> Value {
        let mask = self.compare(FloatCC::LessThan, a, b);
        self.builder.ins().bitselect(mask, a, b)
    }

    fn max(&mut self, a: Value, b: Value) -> Value {
        let mask = self.compare(FloatCC::LessThan, b, a);
        self.builder.ins().bitselect(mask, a, b)
    }

    fn look_up(&mut self, Column { offset, len, is_second }: Column, index: Id) -> Value {
        let lanes = match self.pairs.remove(&offset) {
            Some(loaded) => loaded,
            None => {
                let addresses = self.addresses.get(&(index, len)).copied().unwrap_or_else(|| self.locate(index, len));
                let flags = MemFlagsData::new().with_notrap();
                let loaded = addresses.map(|address| self.builder.ins().load(I8X16, flags, address, offset));
                *self.pairs.entry(offset).or_insert(loaded)
            }
        };
        // The same half of each lane's pair. With these bytes the shuffle is one instruction on x86-64.
        let bytes: Vec<u8> = (0..8).chain(16..24).map(|byte| byte + 8 * u8::from(is_second)).collect();
        let bytes = self.builder.func.dfg.immediates.push(bytes.into());
        let entries = self.builder.ins().shuffle(lanes[0], lanes[1], bytes);
        self.builder.ins().bitcast(F64X2, MemFlagsData::new().with_endianness(Endianness::Little), entries)
    }

    /// Any index, NaN included, is brought within the table.
    fn locate(&mut self, index: Id, len: usize) -> [Value; 2] {
        // Adding this leaves the index times 16, the bytes of a pair, in the low bits.
        const SHIFTER: f64 = (1u64 << 48) as f64;
        let (place, [zero, last, shifter]) =
            (self.value(index), [0.0, (len - 1) as f64, SHIFTER].map(|value| self.constant(value)));
        let place = self.max(place, zero);
        let place = self.min(place, last);
        let shifted = self.builder.ins().fadd(place, shifter);
        let words = self.builder.ins().bitcast(I32X4, MemFlagsData::new().with_endianness(Endianness::Little), shifted);
        let addresses = [0, 2].map(|word| {
            let bytes = self.builder.ins().extractlane(words, word);
            let bytes = self.builder.ins().uextend(I64, bytes);
            self.builder.ins().iadd(self.table_base, bytes)
        });
        self.addresses.insert((index, len), addresses);
        addresses
    }
}
