//! The Python literals that an .npy header is written in.

use anyhow::{Context, Result, bail, ensure};

/// Deeper than any dtype in use, and shallow enough for the stack.
const MAX_DEPTH: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Literal<'a> {
    Bool(bool),
    Number(u64),
    /// The text between the quotes, escapes and all.
    Text(&'a str),
    /// A tuple or a list.
    Sequence(Vec<Literal<'a>>),
    Dictionary(Vec<(Literal<'a>, Literal<'a>)>),
}

pub fn parse(text: &str) -> Result<Literal<'_>> {
    let mut parser = Parser { rest: text };
    let literal = parser.literal(0)?;
    ensure!(parser.rest.trim().is_empty(), parser.expected("the end"));
    Ok(literal)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn literal(&mut self, depth: usize) -> Result<Literal<'a>> {
        ensure!(depth < MAX_DEPTH, "its brackets nest too deeply");
        let inner = |parser: &mut Self| parser.literal(depth + 1);
        if self.take("{") {
            let entry = |parser: &mut Self| {
                let key = inner(parser)?;
                ensure!(parser.take(":"), parser.expected("a colon"));
                Ok((key, inner(parser)?))
            };
            return self.items_until("}", entry).map(Literal::Dictionary);
        }
        for (open, close) in [("(", ")"), ("[", "]")] {
            if self.take(open) {
                return self.items_until(close, inner).map(Literal::Sequence);
            }
        }
        for (word, value) in [("True", true), ("False", false)] {
            if self.take(word) {
                return Ok(Literal::Bool(value));
            }
        }
        // Python 2 wrote u'text' and 12L.
        for (open, close) in [("'", '\''), ("\"", '"'), ("u'", '\'')] {
            if self.take(open) {
                return self.text_until(close);
            }
        }
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - after.len()];
        let number = digits
            .parse()
            .ok()
            .with_context(|| self.expected("a string, a tuple, True, False or a count below 2^64"))?;
        self.rest = after.strip_prefix('L').unwrap_or(after);
        Ok(Literal::Number(number))
    }

    fn items_until<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            ensure!(self.take(",") || self.rest.starts_with(close), self.expected(&format!("a comma or {close}")));
        }
        Ok(items)
    }

    fn text_until(&mut self, quote: char) -> Result<Literal<'a>> {
        let mut characters = self.rest.char_indices();
        while let Some((at, character)) = characters.next() {
            if character == '\\' {
                characters.next();
            } else if character == quote {
                let text = &self.rest[..at];
                self.rest = &self.rest[at + 1..];
                return Ok(Literal::Text(text));
            }
        }
        bail!("a string has no closing quote")
    }

    /// Skips white space, then `token` if it comes next.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        format!("expected {what} at {:?}", self.rest.trim().chars().take(24).collect::<String>())
    }
}
