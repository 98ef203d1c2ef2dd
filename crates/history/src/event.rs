//! One event of a history file: the invocation or the completion of an operation.

use crate::datum::Datum;

/// The fields of an event that matter to the verdict. A file may have others too.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Event<'a> {
    pub(crate) process: Option<Datum<'a>>,
    /// The field `type`.
    pub(crate) kind: Option<Datum<'a>>,
    /// The field `f`.
    pub(crate) function: Option<Datum<'a>>,
    pub(crate) key: Option<Datum<'a>>,
    pub(crate) value: Option<Datum<'a>>,
    pub(crate) swapped: Option<Datum<'a>>,
    pub(crate) error: Option<Datum<'a>>,
}

impl<'a> Event<'a> {
    /// Returns the field with this normalised name, or `None` if the field does not matter.
    #[inline(always)]
    pub(crate) fn field(&mut self, name: &str) -> Option<&mut Option<Datum<'a>>> {
        Some(match name {
            "process" => &mut self.process,
            "type" => &mut self.kind,
            "f" => &mut self.function,
            "key" => &mut self.key,
            "value" => &mut self.value,
            "swapped" => &mut self.swapped,
            "error" => &mut self.error,
            _ => return None,
        })
    }
}
