//! The interface for Rust programs.

mod results;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use results::{Check, Error, Message, Number, Report, Status, Value, Verdict};

use crate::context::Workers;
use crate::diag::{Diagnostic, MAX_SOURCE_BYTES, Source, Sources, Span, unreadable};
use crate::interp::{self, Options};
use crate::report::save;

/// A script with no error of syntax, name or type, and how to run it.
///
/// It is cheap to clone, and runs share nothing but threads, so several may be under way at once.
#[derive(Clone, Debug)]
pub struct Script {
    path: PathBuf,
    text: Arc<str>,
    params: Arc<[String]>,
    options: Options,
    threads: Option<usize>,
}

impl Script {
    /// Checks the text of a script. Its relative paths start from the working directory.
    ///
    /// ```
    /// let error = uq::Script::compile("let a = 1\nshow sqr(a)").unwrap_err();
    /// assert_eq!(error.messages[0].text, "`sqr` is not defined");
    /// assert_eq!(error.messages[0].line, Some(2));
    /// ```
    pub fn compile(text: &str) -> Result<Script, Error> {
        Script::new("<script>".into(), text.into())
    }

    /// Reads and checks a `.uq` file. Its relative paths start from its own folder.
    ///
    /// ```
    /// let report = uq::Script::open("examples/server.uq")?.run()?;
    /// assert!(report.all_hold());
    /// # Ok::<(), uq::Error>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Script, Error> {
        let path = path.as_ref();
        let text = Source::read_text(path, MAX_SOURCE_BYTES)
            .map_err(|error| failure(unreadable(Span::default(), path, &error)))?;
        Script::new(path.to_owned(), text.into())
    }

    fn new(path: PathBuf, text: Arc<str>) -> Result<Script, Error> {
        let script = Script { path, text, params: Arc::default(), options: Options::default(), threads: None };
        let params = script.with_source(|source, sources| {
            interp::compile(source).map_err(|errors| Error::new(&errors, sources, Report::default()))
        })?;
        Ok(Script { params: params.iter().map(ToString::to_string).collect(), ..script })
    }

    /// The names of the params of the script and of its models.
    pub fn params(&self) -> &[String] {
        &self.params
    }

    /// The script with a param replaced, as `--set` does. The value is read as an expression, so `0.1` is exactly a
    /// tenth. An unknown name is an error of [`run`](Self::run).
    ///
    /// ```
    /// let script = uq::Script::compile("param weights = [1]\nshow total = sum(weights)")?;
    /// let report = script.set("weights", "[1/4, 1/2]").run()?;
    /// assert_eq!(report.get("total").and_then(uq::Value::number).unwrap().value, 0.75);
    /// # Ok::<(), uq::Error>(())
    /// ```
    #[must_use]
    pub fn set(&self, name: &str, value: impl ToString) -> Script {
        let mut script = self.clone();
        script.options.settings.retain(|(own, _)| own != name);
        script.options.settings.push((name.to_owned(), value.to_string()));
        script
    }

    /// With this seed for simulations that name none. The default is 0.
    #[must_use]
    pub fn seed(&self, seed: u64) -> Script {
        Script { options: Options { seed, ..self.options.clone() }, ..self.clone() }
    }

    /// With this limit on the states of a model, in place of one that fits the memory.
    #[must_use]
    pub fn max_states(&self, max_states: usize) -> Script {
        Script { options: Options { max_states: Some(max_states), ..self.options.clone() }, ..self.clone() }
    }

    /// With so many threads of its own for each run. By default, all runs share one for each core.
    #[must_use]
    pub fn threads(&self, threads: usize) -> Script {
        Script { threads: Some(threads), ..self.clone() }
    }

    /// With leave to write files. Without it, `save` is an error.
    #[must_use]
    pub fn allow_saving(&self) -> Script {
        Script { options: Options { writer: Some(save::write), ..self.options.clone() }, ..self.clone() }
    }

    /// Runs it to the end. A claim that fails is no error: see [`Report::all_hold`].
    ///
    /// ```
    /// let error = uq::Script::compile("show a = 1\nshow log(0)")?.run().unwrap_err();
    /// assert!(error.so_far.get("a").is_some());
    /// # Ok::<(), uq::Error>(())
    /// ```
    pub fn run(&self) -> Result<Report, Error> {
        self.with_source(|source, sources| {
            let mut report = Report::default();
            match interp::run(source, sources, &self.options, &mut |event| report.add(event, sources)) {
                Ok(()) => Ok(report),
                Err(errors) => Err(Error::new(&errors, sources, report)),
            }
        })
    }

    /// A syntax tree lives only on the workers, whose stacks are deep enough for it.
    fn with_source<T: Send>(
        &self,
        work: impl FnOnce(&Source, &Arc<Sources>) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        static SHARED: OnceLock<Arc<Workers>> = OnceLock::new();
        let start = |threads| {
            let no_threads =
                |error| failure(Diagnostic::new(Span::default(), format!("cannot start threads: {error}")));
            Workers::new(threads).map(Arc::new).map_err(no_threads)
        };
        let workers = match (self.threads, SHARED.get()) {
            (Some(_), _) => start(self.threads)?,
            (None, Some(shared)) => Arc::clone(shared),
            (None, None) => start(None).map(|fresh| Arc::clone(SHARED.get_or_init(|| fresh)))?,
        };
        let sources = Arc::<Sources>::default();
        workers.pool.install(|| work(&sources.add_file(&self.path, &self.text), &sources))
    }
}

fn failure(error: Diagnostic) -> Error {
    Error::new(&[error], &Sources::default(), Report::default())
}
