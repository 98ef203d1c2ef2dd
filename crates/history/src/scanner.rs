//! Reads the simple events that make up nearly all of a large history, many times faster than the
//! libraries for JSON and EDN do.
//!
//! A simple event is a map whose values are integers, strings without escapes, keywords, null, true,
//! false, or lists of those. The scanner reports no errors. It returns `None` for anything else, and
//! `syntax` then gives that event to a library, which reads it or says what is wrong with it.

use std::borrow::Cow;

use bumpalo::Bump;
use engine::input::plain;

use crate::datum::Datum;
use crate::event::Event;

/// Lists are read by recursion, so their depth needs a limit.
const MAX_DEPTH: usize = 8;
/// Each ignored field is compared with all those before it, so their number needs a limit.
const MAX_IGNORED: usize = 32;
/// This many decimal digits always fit in a `u64`.
const MAX_DIGITS: usize = 19;

/// Makes a table that says of each byte whether it matches a pattern.
macro_rules! bytes {
    ($pattern:pat) => {
        &const {
            let (mut table, mut byte) = ([false; 256], 0);
            while byte < table.len() {
                table[byte] = matches!(byte as u8, $pattern);
                byte += 1;
            }
            table
        }
    };
}

type ByteSet = &'static [bool; 256];

const JSON_BLANK: ByteSet = bytes!(b' ' | b'\t' | b'\r' | b'\n');
const EDN_BLANK: ByteSet = bytes!(b' ' | b'\t' | b'\r' | b'\n' | b',');
const DIGIT: ByteSet = bytes!(b'0'..=b'9');
/// The bytes that stand for themselves in a string, which are all but quotes, backslashes and
/// control characters.
const IN_STRING: ByteSet = bytes!(b' '..=b'!' | b'#'..=b'[' | b']'..);
const IN_KEYWORD: ByteSet =
    bytes!(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/' | b'?' | b'!');
/// Bytes that [`plain`] leaves as they are.
const IN_PLAIN_NAME: ByteSet = bytes!(b'a'..=b'z' | b'0'..=b'9' | b'-');

pub(crate) struct Scanner<'a> {
    arena: &'a Bump,
    /// The names of the current event's fields that do not matter, kept to notice a repeated one.
    ignored: Vec<Cow<'a, str>>,
    /// The items so far of all the lists that are open.
    items: Vec<Datum<'a>>,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(arena: &'a Bump) -> Self {
        Self { arena, ignored: Vec::new(), items: Vec::new() }
    }

    /// If `text` starts with a simple event, reads it into `event` and returns its length in bytes.
    pub(crate) fn read(&mut self, text: &'a str, event: &mut Event<'a>) -> Option<usize> {
        self.ignored.clear();
        self.items.clear();
        let mut tokens = Tokens::inside_map(text)?;
        *event = Event::default();
        loop {
            let name = tokens.name()?;
            let value = self.datum(&mut tokens, 0)?;
            let is_new = match event.field(&name) {
                Some(field) => field.replace(value).is_none(),
                None => {
                    if let Datum::Integer(_) = value {
                        tokens.skip_fraction()?;
                    }
                    self.ignore(name)
                }
            };
            if !is_new {
                return None;
            }
            if tokens.closes(b'}')? {
                return Some(tokens.at);
            }
        }
    }

    /// Notes a field that does not matter. Returns false if it is repeated, or is one too many.
    fn ignore(&mut self, name: Cow<'a, str>) -> bool {
        let is_new = self.ignored.len() < MAX_IGNORED && !self.ignored.contains(&name);
        self.ignored.push(name);
        is_new
    }

    #[inline(always)]
    fn datum(&mut self, tokens: &mut Tokens<'a>, depth: usize) -> Option<Datum<'a>> {
        if tokens.skip(b'[') {
            self.list(tokens, depth + 1).map(Datum::List)
        } else {
            tokens.atom()
        }
    }

    fn list(&mut self, tokens: &mut Tokens<'a>, depth: usize) -> Option<&'a [Datum<'a>]> {
        if depth > MAX_DEPTH {
            return None;
        }
        let first = self.items.len();
        tokens.skip_blanks();
        let mut is_closed = tokens.skip(b']');
        while !is_closed {
            let item = self.datum(tokens, depth)?;
            self.items.push(item);
            is_closed = tokens.closes(b']')?;
        }
        let list = self.arena.alloc_slice_copy(&self.items[first..]);
        self.items.truncate(first);
        Some(list)
    }
}

/// A position in the text of one event.
struct Tokens<'a> {
    text: &'a str,
    at: usize,
    is_json: bool,
}

impl<'a> Tokens<'a> {
    /// Moves to the first field of the map at the start of `text`.
    fn inside_map(text: &'a str) -> Option<Self> {
        let mut tokens = Self { text, at: 0, is_json: false };
        tokens.skip_word("#jepsen.history.Op");
        let is_tagged = tokens.at > 0;
        tokens.expect(b'{')?;
        tokens.skip_all(JSON_BLANK);
        tokens.is_json = !is_tagged && tokens.peek()? == b'"';
        (tokens.is_json || cfg!(feature = "edn")).then_some(tokens)
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Skips `byte` if it comes next. Returns whether it did come next.
    fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        self.skip(byte).then_some(())
    }

    fn skip_word(&mut self, word: &str) -> bool {
        let is_next = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        if is_next {
            self.at += word.len();
        }
        is_next
    }

    /// Skips bytes for as long as they are in `set`. Returns whether there were any.
    fn skip_all(&mut self, set: ByteSet) -> bool {
        let start = self.at;
        while self.peek().is_some_and(|byte| set[usize::from(byte)]) {
            self.at += 1;
        }
        self.at > start
    }

    fn skip_blanks(&mut self) -> bool {
        self.skip_all(if self.is_json { JSON_BLANK } else { EDN_BLANK })
    }

    /// Skips the rest of a decimal number such as a time of 1.25, if it has a rest.
    fn skip_fraction(&mut self) -> Option<()> {
        (!self.skip(b'.') || self.skip_all(DIGIT)).then_some(())
    }

    /// Moves past what follows an item. Returns true if that is the `bracket` that closes the
    /// collection, and false if it is a separator.
    #[inline(always)]
    fn closes(&mut self, bracket: u8) -> Option<bool> {
        let is_apart = self.skip_blanks();
        if self.skip(bracket) {
            return Some(true);
        }
        if !self.is_json {
            return is_apart.then_some(false);
        }
        self.expect(b',')?;
        self.skip_blanks();
        Some(false)
    }

    /// Reads the name of a field, normalises it, and moves to the field's value.
    #[inline(always)]
    fn name(&mut self) -> Option<Cow<'a, str>> {
        self.expect(if self.is_json { b'"' } else { b':' })?;
        let start = self.at;
        self.skip_all(IN_PLAIN_NAME);
        let is_plain = !self.skip_all(IN_KEYWORD);
        let name = self.text.get(start..self.at).filter(|name| !name.is_empty())?;
        if self.is_json {
            self.expect(b'"')?;
            self.skip_blanks();
            self.expect(b':')?;
        }
        let is_apart = self.skip_blanks() || self.is_json;
        is_apart.then(|| if is_plain { name.into() } else { plain(name).into() })
    }

    /// Reads a value that is not a list.
    #[inline(always)]
    fn atom(&mut self) -> Option<Datum<'a>> {
        match self.peek()? {
            b'"' => {
                let text = self.after_mark(IN_STRING)?;
                self.expect(b'"').map(|()| Datum::Text(text))
            }
            b':' if !self.is_json => {
                self.after_mark(IN_KEYWORD).filter(|name| !name.is_empty()).map(Datum::Text)
            }
            b'-' | b'0'..=b'9' => self.integer().map(Datum::Integer),
            _ if self.is_json && self.skip_word("null") => Some(Datum::Null),
            _ if !self.is_json && self.skip_word("nil") => Some(Datum::Null),
            _ if self.skip_word("true") => Some(Datum::Bool(true)),
            _ if self.skip_word("false") => Some(Datum::Bool(false)),
            _ => None,
        }
    }

    /// Skips an opening quote or colon, and returns the bytes of `set` that follow it.
    #[inline(always)]
    fn after_mark(&mut self, set: ByteSet) -> Option<&'a str> {
        self.at += 1;
        let start = self.at;
        self.skip_all(set);
        self.text.get(start..self.at)
    }

    #[inline(always)]
    fn integer(&mut self) -> Option<i64> {
        let is_negative = self.skip(b'-');
        // A leading zero means octal in EDN, and -0 is no integer in JSON. Here a zero is a whole
        // number, so the digit after it is refused for not being a separator.
        if self.skip(b'0') {
            return (!is_negative).then_some(0);
        }
        let (start, mut size) = (self.at, 0_u64);
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            size = size.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.at += 1;
        }
        let fits = (1..=MAX_DIGITS).contains(&(self.at - start));
        let size = i64::try_from(size).ok().filter(|_| fits)?;
        Some(if is_negative { -size } else { size })
    }
}
