//! Compiled code, and the answers that it has been given.

use std::cell::Cell;

use cranelift_codegen::ir::AbiParam;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::emit::{Links, emit};
use super::integers::{Int, IntId, Integers};
use super::lower::Question;
use super::{Layout, Lowering};
use crate::expr::Evaluator;

/// Register allocation takes more than linear time, so a long program is several functions.
const OUTPUTS_PER_FUNCTION: usize = 128;
/// The most entries in the table of one site, and in all tables together. Other sites use a hash map.
const MAX_TABLE: usize = 1 << 24;
const MAX_TABLES: usize = 1 << 25;

/// Words to write in each state where `when` is 1.
pub struct Output {
    pub when: IntId,
    pub words: Vec<IntId>,
}

type Function = unsafe extern "C" fn(state: *const u64, out: *mut u64, runtime: *mut Runtime) -> *mut u64;

/// Answers the caller's own question, with an evaluator that is in the current state.
pub type Oracle<'a> = &'a mut dyn FnMut(usize, &mut Evaluator) -> u32;

pub struct Program<'a> {
    module: Option<JITModule>,
    functions: Vec<Function>,
    layout: &'a Layout,
    evaluator: Evaluator<'a>,
    sites: Vec<Site>,
    out: Vec<u64>,
}

struct Site {
    question: Question,
    answers: Answers,
}

enum Answers {
    /// Read and filled by the compiled code.
    Table(Box<[Cell<u64>]>),
    Map {
        n_keys: usize,
        known: HashMap<SmallVec<[i64; 2]>, u64>,
    },
}

struct Runtime<'a, 'b> {
    state: &'a [u64],
    layout: &'a Layout,
    evaluator: &'a mut Evaluator<'b>,
    sites: &'a mut [Site],
    oracle: Oracle<'a>,
}

impl<'a> Program<'a> {
    pub fn compile(lowering: Lowering<'a>, outputs: &[Output]) -> Program<'a> {
        // Code that runs on few states does not repay a careful choice of registers.
        let allocator = if lowering.layout.n_bits() <= 14 { "single_pass" } else { "backtracking" };
        Program::compile_with(allocator, lowering, outputs)
    }

    pub(super) fn compile_with(allocator: &str, lowering: Lowering<'a>, outputs: &[Output]) -> Program<'a> {
        let Lowering { tape, layout, ints, questions, .. } = lowering;
        let sites = sites(&ints, questions);
        let table_of = |site: &Site| match &site.answers {
            Answers::Table(table) => Some(table.as_ptr().expose_provenance()),
            Answers::Map { .. } => None,
        };
        let tables: Vec<_> = sites.iter().map(table_of).collect();

        let mut module = new_module(allocator);
        let mut signature = module.make_signature();
        signature.params.extend([AbiParam::new(I64); 3]);
        signature.returns.push(AbiParam::new(I64));
        let links = Links { answer: (answer as *const ()).expose_provenance(), signature: &signature, tables: &tables };
        let (mut context, mut builder_context) = (module.make_context(), FunctionBuilderContext::new());
        let mut define = |outputs: &[Output]| {
            let id = module.declare_anonymous_function(&signature).expect("an anonymous function clashes with nothing");
            context.func.signature = signature.clone();
            let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
            emit(&mut builder, &ints, &links, outputs);
            builder.finalize(module.target_config());
            module.define_function(id, &mut context).expect("the emitted function is well formed");
            module.clear_context(&mut context);
            id
        };
        let ids: Vec<_> = outputs.chunks(OUTPUTS_PER_FUNCTION).map(&mut define).collect();
        module.finalize_definitions().expect("the system gives executable memory");
        // SAFETY: each was declared with three word-sized parameters and one result, in the C calling convention.
        let function = |id| unsafe { std::mem::transmute::<*const u8, Function>(module.get_finalized_function(id)) };
        let functions = ids.into_iter().map(function).collect();
        let out = vec![0; outputs.iter().map(|output| output.words.len()).sum()];
        Program { module: Some(module), functions, layout, evaluator: Evaluator::new(tape), sites, out }
    }

    /// The words of the outputs that apply in `state`, which must have been packed by this program's layout.
    #[inline]
    pub fn run(&mut self, state: &[u64], oracle: Oracle) -> &[u64] {
        assert_eq!(state.len(), self.layout.n_words());
        let mut runtime =
            Runtime { state, layout: self.layout, evaluator: &mut self.evaluator, sites: &mut self.sites, oracle };
        let start = self.out.as_mut_ptr();
        // SAFETY: the code reads `n_words` words, and `out` has room for every output. A packed state holds only codes
        // within each field's range, so every key is within the range for which its table was sized.
        let written = unsafe {
            let end = self.functions.iter().fold(start, |out, function| function(state.as_ptr(), out, &mut runtime));
            end.offset_from_unsigned(start)
        };
        &self.out[..written]
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the only pointers into the code are `functions`, which go with it.
            unsafe { module.free_memory() }
        }
    }
}

pub(super) fn new_module(allocator: &str) -> JITModule {
    let mut flags = settings::builder();
    // A graph is already deduplicated, folded and scheduled, so optimising it would only take time.
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        ("regalloc_algorithm", allocator),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let isa = cranelift_native::builder().expect("Cranelift supports this processor");
    let isa = isa.finish(settings::Flags::new(flags)).expect("the settings suit every processor");
    JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()))
}

fn sites(ints: &Integers, questions: Vec<Question>) -> Vec<Site> {
    let mut room = MAX_TABLES;
    let lookups = (0..ints.len() as u32).filter_map(|id| match ints.node(IntId(id)) {
        Int::Lookup { keys, .. } => Some(keys),
        _ => None,
    });
    let site = |(keys, question): (&Vec<IntId>, Question)| {
        let mut counts = keys.iter().map(|&key| ints.range(key)).map(|(lo, hi)| hi.abs_diff(lo) as usize + 1);
        let answers = match counts.try_fold(1, usize::checked_mul).filter(|&size| size <= MAX_TABLE.min(room).max(1)) {
            Some(size) => {
                room = room.saturating_sub(size);
                // SAFETY: zero is a valid `Cell<u64>`. Zeroed pages cost nothing until they are used.
                Answers::Table(unsafe { Box::new_zeroed_slice(size).assume_init() })
            }
            None => Answers::Map { n_keys: keys.len(), known: HashMap::new() },
        };
        Site { question, answers }
    };
    lookups.zip(questions).map(site).collect()
}

/// Called by compiled code for a key that is not in a table. Gives the answer plus 1.
unsafe extern "C" fn answer(runtime: *mut Runtime, site: usize, keys: *const i64) -> u64 {
    // SAFETY: `Program::run` passed this pointer, and does not touch the runtime until the code returns.
    let Runtime { state, layout, evaluator, sites, oracle } = unsafe { &mut *runtime };
    let Site { question, answers } = &mut sites[site];
    let mut evaluate = || {
        let evaluator = evaluator.move_to(layout.unpack(state));
        1 + match *question {
            Question::Truth(id) => evaluator.truth(id).map_or(2, u64::from),
            Question::Bits(id, variable) => {
                let code = evaluator.value(id).ok().and_then(|value| value.integer());
                code.and_then(|code| layout.fields[variable].encode(code)).map_or(0, |bits| bits + 1)
            }
            Question::Callers(question) => oracle(question, evaluator).into(),
        }
    };
    match answers {
        Answers::Table(_) => evaluate(),
        Answers::Map { n_keys, known } => {
            // SAFETY: for a site without a table, the code has stored all its keys at this address.
            let keys = unsafe { std::slice::from_raw_parts(keys, *n_keys) };
            *known.entry(SmallVec::from_slice(keys)).or_insert_with(evaluate)
        }
    }
}
