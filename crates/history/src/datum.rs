//! A value in a history file. It means the same as a JSON value, but is cheap to make, copy and
//! compare, because it borrows its parts from the file's text or from an arena.

use std::borrow::Cow;

use bumpalo::Bump;
use serde_json::Value;

/// Two data are equal if their JSON texts are, so `1` differs from `"1"` and from `1.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Text(&'a str),
    List(&'a [Datum<'a>]),
    /// The JSON text of an object, or of a number that is no `i64`.
    Other(&'a str),
}

impl<'a> Datum<'a> {
    pub(crate) fn of(json: &Value, arena: &'a Bump) -> Self {
        match json {
            Value::Null => Self::Null,
            &Value::Bool(truth) => Self::Bool(truth),
            Value::String(text) => Self::Text(arena.alloc_str(text)),
            Value::Array(items) => {
                Self::List(arena.alloc_slice_fill_iter(items.iter().map(|it| Self::of(it, arena))))
            }
            _ => match json.as_i64() {
                Some(number) => Self::Integer(number),
                None => Self::Other(arena.alloc_str(&json.to_string())),
            },
        }
    }

    pub(crate) fn to_json(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => truth.into(),
            Self::Integer(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::List(items) => items.iter().map(|item| item.to_json()).collect(),
            Self::Other(json) => serde_json::from_str(json).unwrap_or_default(),
        }
    }

    /// Returns the contents of a string, or the JSON text of any other value.
    #[inline(always)]
    pub(crate) fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) | Self::Other(text) => text.into(),
            _ => self.to_json().to_string().into(),
        }
    }

    pub(crate) fn as_pair(self) -> Option<[Self; 2]> {
        match self {
            Self::List(&[first, second]) => Some([first, second]),
            _ => None,
        }
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Other(_)) && !self.is_collection()
    }

    pub(crate) fn is_collection(self) -> bool {
        match self {
            Self::Other(json) => json.starts_with('{'),
            _ => matches!(self, Self::List(_)),
        }
    }

    /// Whether this is a number so large that reading it may have rounded it.
    pub(crate) fn is_rounded(self) -> bool {
        let is_large = |json: Value| {
            json.is_f64() && json.as_f64().is_some_and(|number| number.abs() >= 2_f64.powi(63))
        };
        matches!(self, Self::Other(_)) && is_large(self.to_json())
    }
}
