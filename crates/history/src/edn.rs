//! Reads the events of a history that is written in EDN, the Clojure notation that Jepsen uses, and
//! converts them to JSON values. Other things that Clojure prints, such as records, are accepted
//! too.

use anyhow::{Context, Result, anyhow, bail, ensure};
use cljrs_reader::{Form, FormKind, Lexer, Parser, Token};
use serde_json::Value;

/// The limit on nesting, which is the same as for JSON. The EDN parser is recursive and has no
/// limit of its own, so deeper input could overflow the stack.
const MAX_DEPTH: usize = 128;
/// Most events are shorter than this many bytes.
const FIRST_WINDOW: usize = 1024;
const CUT_SHORT: &str = "it is not whole EDN: it is cut short";

/// Parses the EDN value at the start of `text`. Returns the value and its length in bytes.
pub(crate) fn read(text: &str) -> Result<(Value, usize)> {
    let length = length_of_form(text)?;
    let form = Parser::new(text[..length].to_owned(), String::new()).parse_one();
    Ok((to_json(form.map_err(unreadable)?.context(CUT_SHORT)?)?, length))
}

/// The lexer needs a copy of its input, and `text` is the whole rest of the file. So try ever longer
/// beginnings of `text`, until one holds the whole form.
fn length_of_form(text: &str) -> Result<usize> {
    let mut size = FIRST_WINDOW;
    loop {
        match end_of_form(&text[..text.floor_char_boundary(size)]) {
            Err(_) if size < text.len() => size *= 4,
            found => return found,
        }
    }
}

fn end_of_form(text: &str) -> Result<usize> {
    let mut lexer = Lexer::new(text.to_owned(), String::new());
    // `open` holds the nesting depth inside each bracket that is still open. A tag or a quote
    // also adds a level, because the parser recurses into the value that follows it.
    let (mut open, mut depth) = (Vec::new(), 0);
    loop {
        let (token, span) = lexer.next_token().map_err(unreadable)?;
        match token {
            Token::Eof => bail!(CUT_SHORT),
            Token::LParen | Token::LBracket | Token::LBrace | Token::HashFn | Token::HashSet => {
                depth += 1;
                open.push(depth);
            }
            Token::RParen | Token::RBracket | Token::RBrace => {
                open.pop();
                let Some(&outer) = open.last() else { return Ok(span.end) };
                depth = outer;
            }
            Token::Meta => bail!("it has metadata, which no history holds"),
            Token::TaggedLiteral(_)
            | Token::Quote
            | Token::SyntaxQuote
            | Token::Unquote
            | Token::UnquoteSplice
            | Token::Deref
            | Token::HashVar
            | Token::HashDiscard => depth += 1,
            _ => depth = open.last().copied().unwrap_or(depth),
        }
        ensure!(depth < MAX_DEPTH, "it is nested past the limit of {MAX_DEPTH} levels");
    }
}

fn unreadable(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("it is not whole EDN: {error}")
}

/// Converts an EDN value to JSON. Keywords become strings, every kind of sequence becomes an array,
/// and tags are dropped.
fn to_json(form: Form) -> Result<Value> {
    Ok(match form.kind {
        FormKind::Nil => Value::Null,
        FormKind::Bool(truth) => truth.into(),
        FormKind::Int(number) => number.into(),
        FormKind::Float(number) => number.into(),
        FormKind::Symbolic(number) => number.to_string().into(),
        FormKind::Char(letter) => letter.to_string().into(),
        // A big integer stays a number if it fits in an `i64`. Otherwise it becomes a string, so
        // that no digits are lost.
        FormKind::BigInt(text) => text.parse::<i64>().map_or_else(|_| text.into(), Value::from),
        FormKind::BigDecimal(text)
        | FormKind::Ratio(text)
        | FormKind::Str(text)
        | FormKind::Regex(text)
        | FormKind::Symbol(text)
        | FormKind::Keyword(text)
        | FormKind::AutoKeyword(text) => text.into(),
        FormKind::TaggedLiteral(_, form) | FormKind::Var(form) | FormKind::Quote(form) => {
            to_json(*form)?
        }
        FormKind::Vector(items) | FormKind::List(items) => {
            items.into_iter().map(to_json).collect::<Result<_>>()?
        }
        FormKind::Set(items) => {
            let mut items = items.into_iter().map(to_json).collect::<Result<Vec<_>>>()?;
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        FormKind::Map(items) => {
            let (mut items, mut fields) = (items.into_iter(), serde_json::Map::new());
            while let Some((name, value)) = items.next().zip(items.next()) {
                let name = match to_json(name)? {
                    Value::String(name) => name,
                    other => other.to_string(),
                };
                ensure!(!fields.contains_key(&name), "`{name}` is given twice");
                fields.insert(name, to_json(value)?);
            }
            fields.into()
        }
        _ => bail!("it holds code, and not data"),
    })
}
