//! The line editor: its keys, colours, history and prompt.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anstream::{AutoStream, ColorChoice};
use nu_ansi_term::{Color, Style};
use reedline::{
    ColumnarMenu, Emacs, FileBackedHistory, KeyCode, KeyModifiers, MenuBuilder, PromptEditMode, PromptHistorySearch,
    Reedline, ReedlineEvent, ReedlineMenu, StyledText, ValidationResult, default_emacs_keybindings,
};

use super::completion::Completer;
use crate::check::builtins::builtin;
use crate::interp::Session;
use crate::syntax::tokens::{DOMAINS, Kind, MODEL_KEYWORDS, RESERVED, STATEMENT_KEYWORDS, open_brackets, tokens};

const HISTORY_LINES: usize = 10_000;
const MENU: &str = "completions";

pub fn new(session: Arc<Mutex<Session>>) -> Reedline {
    let mut keys = default_emacs_keybindings();
    let complete = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, complete);
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
    let editor = Reedline::create()
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_validator(Box::new(Language))
        .with_highlighter(Box::new(Language))
        .with_completer(Box::new(Completer(session)))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU).with_marker("uq> "))))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .use_bracketed_paste(true)
        .with_ansi_colors(AutoStream::choice(&std::io::stderr()) != ColorChoice::Never);
    match history_file().and_then(|file| FileBackedHistory::with_file(HISTORY_LINES, file).ok()) {
        Some(history) => editor.with_history(Box::new(history)),
        None => editor,
    }
}

fn history_file() -> Option<PathBuf> {
    match std::env::var_os("UQ_HISTORY") {
        Some(file) => (!file.is_empty()).then(|| file.into()),
        None => Some(std::env::home_dir()?.join(".uq_history")),
    }
}

struct Language;

impl reedline::Validator for Language {
    fn validate(&self, input: &str) -> ValidationResult {
        match super::is_complete(input, open_brackets(input)) {
            true => ValidationResult::Complete,
            false => ValidationResult::Incomplete,
        }
    }
}

impl reedline::Highlighter for Language {
    fn highlight(&self, input: &str, _: usize) -> StyledText {
        let mut text = StyledText::new();
        for token in tokens(input) {
            let (before, after) = (input[..token.range.start].trim_end_matches([' ', '\t']), &input[token.range.end..]);
            // Words such as `state` and `step` are keywords only where a statement starts.
            let is_first = before.is_empty() || before.ends_with(['\n', ';', '{']);
            let is_keyword = RESERVED.contains(&token.text)
                || (is_first && STATEMENT_KEYWORDS.iter().chain(&MODEL_KEYWORDS).any(|word| *word == token.text))
                || (before.ends_with(':') && DOMAINS.contains(&token.text));
            let style = match token.kind {
                Kind::Comment => Style::new().dimmed(),
                Kind::Text => Color::Green.normal(),
                Kind::Number => Color::Yellow.normal(),
                Kind::Word if after.starts_with('(') && builtin(token.text).is_some() => Color::Cyan.normal(),
                Kind::Word if is_keyword => Color::Magenta.bold(),
                Kind::Word | Kind::Sign => Style::new(),
            };
            text.push((style, token.text.to_owned()));
        }
        text
    }
}

pub struct Prompt;

impl reedline::Prompt for Prompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "uq> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "... ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}
