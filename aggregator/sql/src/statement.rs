//! Reading a statement, and refusing it if it is anything but one question.

use std::ops::ControlFlow;

use datafusion::sql::{
    parser::{DFParserBuilder, Statement},
    sqlparser::{
        ast::{self, Visit, Visitor},
        dialect::GenericDialect,
        keywords::Keyword,
        tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace, Word},
    },
};
use matchspool_tables::{
    catalog::is_reserved,
    exchange::{Failure, TextPlace},
};

use crate::explaining::{explain, refusal};

/// Each `and`, `or` or `+` in a chain is a level too. The time that planning takes grows with the square of this.
const MAX_EXPRESSION_DEPTH: usize = 256;

/// A statement, cut into its words and signs.
pub(crate) struct Tokens(Vec<TokenWithSpan>);

#[derive(Default)]
struct DepthGauge(usize);

impl Tokens {
    pub(crate) fn of(sql: &str) -> Result<Self, Failure> {
        // Some editors on Windows begin a file with a byte order mark.
        let tokens = Tokenizer::new(&GenericDialect, sql.trim_start_matches('\u{feff}')).tokenize_with_location();
        let tokens = tokens.map_err(|error| refusal(error.message, place_of(error.location)))?;

        // Only a line feed ends a comment, so this one would silently take the lines after it along.
        let hides_lines = |token: &&TokenWithSpan| match &token.token {
            Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => comment.trim_end().contains('\r'),
            _ => false,
        };
        if let Some(comment) = tokens.iter().find(hides_lines) {
            let message = "this comment ends in a bare carriage return; end lines with LF or CRLF";
            return Err(refusal(message.into(), place_of(comment.span.start)));
        }
        Ok(Self(tokens))
    }

    /// Where `name` first stands, in any case.
    pub(crate) fn place_of_word(&self, name: &str) -> Option<TextPlace> {
        let is_it =
            |token: &&TokenWithSpan| matches!(&token.token, Token::Word(it) if it.value.eq_ignore_ascii_case(name));
        place_of(self.0.iter().find(is_it)?.span.start)
    }

    /// Where the statement's text ends.
    pub(crate) fn end(&self) -> Option<TextPlace> {
        place_of(self.0.iter().rfind(|token| !matches!(token.token, Token::Whitespace(_)))?.span.end)
    }

    /// SQL takes a name without quotes in lower case, which would miss a game's `playerKilled`. So a word that is spelled
    /// just as one of the game's own names is taken as if it had them, unless it may be meant as a word of SQL or a function.
    pub(crate) fn keep_case_of(&mut self, is_games_own: impl Fn(&str) -> bool) {
        let mut is_called = false;
        for token in self.0.iter_mut().rev().filter(|token| !matches!(token.token, Token::Whitespace(_))) {
            if let Token::Word(word @ Word { quote_style: None, .. }) = &mut token.token
                && word.value.contains(char::is_uppercase)
                && (word.keyword == Keyword::NoKeyword
                    || (word.value.contains(char::is_lowercase) && !is_reserved(&word.value)))
                && !is_called
                && is_games_own(&word.value)
            {
                (word.quote_style, word.keyword) = (Some('"'), Keyword::NoKeyword);
            }
            is_called = token.token == Token::LParen;
        }
    }

    /// Whether `name` stands in double quotes.
    pub(crate) fn has_quoted(&self, name: &str) -> bool {
        self.0
            .iter()
            .any(|token| matches!(&token.token, Token::Word(it) if it.quote_style.is_some() && it.value == name))
    }

    pub(crate) fn parse(&self) -> Result<Statement, Failure> {
        let parsed = DFParserBuilder::new(self.0.clone()).build().and_then(|mut parser| parser.parse_statements());
        let mut statements = parsed.map_err(|error| explain(&error, self))?;
        let statement = statements.pop_front().ok_or_else(|| refusal("the statement is empty".into(), None))?;
        if !statements.is_empty() {
            let end = self.0.iter().find(|token| token.token == Token::SemiColon);
            return Err(refusal("give one statement at a time".into(), end.and_then(|it| place_of(it.span.start))));
        }

        let Some(question) = question_in(&statement) else {
            let first = self.0.iter().find(|token| !matches!(token.token, Token::Whitespace(_)));
            return Err(refusal(READ_ONLY.into(), first.and_then(|token| place_of(token.span.start))));
        };
        if question.visit(&mut DepthGauge::default()).is_break() {
            let advice = "for a long chain of `or`, use `in (…)`";
            return Err(refusal(
                format!("an expression is nested over {MAX_EXPRESSION_DEPTH} levels deep; {advice}"),
                None,
            ));
        }
        Ok(statement)
    }
}

/// What every statement is told that would change or show anything but rows.
pub(crate) const READ_ONLY: &str = "this is not allowed: SQL here is read-only, and takes only select, describe and explain; /api/v1/tables lists the tables";

impl Visitor for DepthGauge {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &ast::Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_EXPRESSION_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &ast::Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}

/// The parser gives line 0 where it does not know.
pub(crate) fn place_of(Location { line, column }: Location) -> Option<TextPlace> {
    (line > 0).then_some(TextPlace { line, column })
}

fn question_in(statement: &Statement) -> Option<&ast::Statement> {
    match statement {
        Statement::Explain(explain) => question_in(&explain.statement),
        Statement::Statement(inner) => {
            matches!(**inner, ast::Statement::Query(_) | ast::Statement::ExplainTable { .. }).then_some(inner)
        }
        _ => None,
    }
}
