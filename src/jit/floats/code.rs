//! The machine code of some loops, and the memory that it lives in.

use cranelift_codegen::ir::AbiParam;
use cranelift_codegen::ir::types::I64;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::Module;

use super::emit::emit;
use super::graph::Id;
use super::schedule::{Place, Schedule};
use super::tables::Tables;

pub type Loop =
    unsafe extern "C" fn(now: *const f64, next: *mut f64, scratch: *mut f64, tables: *const f64, bytes: usize);

pub struct Code {
    module: Option<JITModule>,
    pub loops: Vec<Loop>,
}

// SAFETY: the module is not touched between `new` and `drop`, and the code keeps no state.
unsafe impl Sync for Code {}

impl Code {
    pub fn new(schedule: &Schedule, loops: &[&[(Id, Option<Place>)]], tables: &Tables, row_bytes: usize) -> Code {
        let mut module = crate::jit::program::new_module("backtracking");
        let mut signature = module.make_signature();
        signature.params.extend([AbiParam::new(I64); 5]);
        let (mut context, mut builder_context) = (module.make_context(), FunctionBuilderContext::new());
        let mut ids = Vec::new();
        for nodes in loops {
            ids.push(module.declare_anonymous_function(&signature).expect("it has no name to clash"));
            context.func.signature = signature.clone();
            let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
            emit(&mut builder, schedule, nodes, tables, row_bytes);
            builder.finalize(module.target_config());
            module.define_function(ids[ids.len() - 1], &mut context).expect("the emitted loop is well formed");
            module.clear_context(&mut context);
        }
        module.finalize_definitions().expect("the system gives executable memory");
        // SAFETY: each was declared with five word-sized parameters and no result, in the C calling convention.
        let compiled = |id| unsafe { std::mem::transmute::<*const u8, Loop>(module.get_finalized_function(id)) };
        Code { loops: ids.into_iter().map(compiled).collect(), module: Some(module) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the only pointers into the code are in the routine that owns this, and go with it.
            unsafe { module.free_memory() }
        }
    }
}
