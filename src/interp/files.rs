//! `load`: from a model file, and values for its constants, to a model.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use indexmap::IndexMap;

use super::data::Stored;
use super::env::{Binding, Env};
use super::models::{Built, ModelValue, Recipe, Replaced};
use super::value::Value;
use super::{Evaluation, Script};
use crate::cache::lock;
use crate::check::builtins::{Call, Shape};
use crate::check::wrong_type;
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::expr::{Expr, Name};
use crate::import::data::Mark;
use crate::import::{File, Format, Given, Imported, Meaningful, Setting};
use crate::model::Datum;
use crate::query::Instance;

#[derive(Default)]
pub struct Files {
    models: Readings<(), File>,
    /// By whether it is read as a table, and the decimal mark that was asked for.
    pub sheets: Readings<(bool, Option<Mark>), Stored>,
}

/// What has been made of each file, in each way of reading it, for as long as the file is unchanged.
pub struct Readings<Way, T>(Mutex<IndexMap<(PathBuf, Way), Reading<T>>>);

/// With the time at which the file was last written, and its length.
type Reading<T> = (Option<(SystemTime, u64)>, Arc<T>);

impl<Way, T> Default for Readings<Way, T> {
    fn default() -> Self {
        Readings(Mutex::default())
    }
}

impl<Way: Hash + Eq, T> Readings<Way, T> {
    pub fn get(&self, path: &Path, way: Way, read: impl FnOnce() -> Fallible<Arc<T>>) -> Fallible<Arc<T>> {
        // A pipe can be read only once.
        let regular = std::fs::metadata(path).ok().filter(|file| file.is_file());
        let (key, stamp) = ((path.to_owned(), way), regular.and_then(|file| Some((file.modified().ok()?, file.len()))));
        if let Some((_, known)) = lock(&self.0).get(&key).filter(|(earlier, _)| *earlier == stamp) {
            return Ok(Arc::clone(known));
        }
        let fresh = read()?;
        lock(&self.0).insert(key, (stamp, Arc::clone(&fresh)));
        Ok(fresh)
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

impl Files {
    pub fn constants(&self) -> Vec<Name> {
        lock(&self.models.0).values().flat_map(|(_, file)| file.constants().cloned()).collect()
    }
}

impl Script {
    pub fn file(&self, path: &Path, span: Span) -> Fallible<Arc<File>> {
        let format = Format::of(path).ok_or_else(|| {
            Diagnostic::new(span, format!("the kind of model in `{}` cannot be told from its name", path.display()))
                .with_help("a PRISM file ends in `.sm`, `.pm` or `.prism`, and an SBML file in `.xml` or `.sbml`")
        })?;
        self.files.models.get(path, (), || {
            let source = self.sources.open(path).map_err(|error| crate::diag::unreadable(span, path, &error))?;
            File::parse(format, &source).map(Arc::new)
        })
    }

    /// The values from the command line for a file's constants, unless the script has params to take them.
    pub fn settings_for(&self, file: &File) -> Replaced {
        let is_for_file =
            |name: &Name| file.constants().any(|constant| constant == name) && !self.checked.params.contains(name);
        let settings = self.settings.iter().filter(|(name, _)| is_for_file(name));
        settings.map(|(name, setting)| (name.clone(), (setting.binding.clone(), setting.span))).collect()
    }
}

impl Evaluation<'_> {
    pub fn load(&mut self, call: &Call, env: &Env) -> Fallible<Arc<ModelValue>> {
        let path = self.script.sources.resolve(&self.text(call.at(0), env)?, call.span);
        let file = self.script.file(&path, call.at(0).span)?;
        let mut own = self.script.settings_for(&file);
        for argument in &call.rest {
            let name = argument.name.as_ref().expect("further arguments have names");
            if file.constants().all(|constant| *constant != name.name) {
                let error = Diagnostic::new(name.span, format!("the file has no constant named `{}`", name.name));
                return Err(error
                    .with_help(format!("its constants are: {}", listed(file.constants(), "and")))
                    .suggesting(&name.name, file.constants()));
            }
            if !self.script.settings_for(&file).contains_key(&name.name) {
                own.insert(name.name.clone(), (self.bind(&argument.value, env)?, argument.value.span));
            }
        }
        // A constant that is still open may yet be given by `M(a = 3)`.
        let is_complete = file.open_constants().into_iter().all(|constant| own.contains_key(constant));
        let model = self.script.models.find(Recipe::File(file), own, env.world.overrides.clone());
        if is_complete {
            self.apart(|this| this.build(&model))?;
        }
        Ok(model)
    }

    pub fn datum(&mut self, value: &Value, span: Span) -> Fallible<Datum> {
        match value {
            Value::Number(x) => Ok(Datum::Number(self.strip(x))),
            Value::Truth(truth) => Ok(Datum::Truth(*truth)),
            Value::Text(text) => Ok(Datum::Label(text.clone())),
            other => Err(wrong_type(span, Shape::Number, other.describe())),
        }
    }

    pub fn import(&mut self, file: &File, own: &Replaced) -> Fallible<Built> {
        let given = |(name, (binding, span)): (&Name, &(Binding, Span))| {
            let value = match self.read(binding) {
                Value::Formula(open) if open.reads_only_params() => Setting::Open(open),
                value => Setting::Fixed(self.datum(&value, *span)?),
            };
            Ok(Given { name: name.clone(), value, span: *span })
        };
        let given = own.iter().map(given).collect::<Fallible<Vec<_>>>()?;
        let Imported { model, names, labels, rewards, warnings } = file.lower(&given)?;
        self.warnings.extend(warnings);
        let bound = |value: Value| Some(Binding { value, taint: self.taint });
        let mut scope: IndexMap<Name, Option<Binding>> =
            labels.iter().map(|(name, expr)| (name.clone(), bound(Value::condition(expr.clone())))).collect();
        for (name, expr) in rewards.iter().filter_map(|(name, expr): &(_, Expr)| Some((name.clone()?, expr))) {
            scope.entry(name).and_modify(|clash| *clash = None).or_insert(bound(Value::formula(expr.clone())));
        }
        // In the file itself a bare name is a variable, a constant or a formula, so those come first.
        scope.extend(names.into_iter().map(|(name, meaning)| match meaning {
            Meaningful::Number(expr) => (name, bound(Value::formula(expr))),
            Meaningful::Condition(expr) => (name, bound(Value::condition(expr))),
        }));
        Ok(Built { instance: Instance::new(model), taint: self.taint, names: scope, labels, rewards })
    }
}
