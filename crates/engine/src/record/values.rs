//! The text that a run's hashed values stand for.

use std::collections::BTreeMap;

use contract::subject::{Answer, Operation, Payload, Value};

/// Turns hashed values back into the text that they stand for.
#[derive(Default)]
pub struct Values {
    /// The two parts of each value that an append produced.
    parts: BTreeMap<u32, (Value, Value)>,
}

impl Values {
    pub fn learn(&mut self, payload: Payload, answer: Answer) {
        if let (Payload::Command(command), Answer::Replaced(old)) = (payload, answer)
            && command.operation == Operation::Append
            && old != Value::ABSENT
        {
            self.parts.entry(old.appended(command.value).0).or_insert((old, command.value));
        }
    }

    /// The writes that make up a value: the last of them first.
    pub(crate) fn writes(&self, mut value: Value) -> Vec<Value> {
        let mut writes = Vec::new();
        while let Some(&(start, end)) =
            self.parts.get(&value.0).filter(|_| writes.len() < self.parts.len())
        {
            writes.push(end);
            value = start;
        }
        writes.extend(Some(value).filter(|&value| value != Value::ABSENT));
        writes
    }

    /// Each write is named for its request: `[c2#7]` is the seventh of client 2.
    pub fn text(&self, value: Value) -> Option<String> {
        let writes = self.writes(value);
        (!writes.is_empty()).then(|| {
            writes
                .iter()
                .rev()
                .map(|write| format!("[c{}#{}]", write.0 & 63, write.0 >> 6))
                .collect()
        })
    }

    /// The text, cut to its last few writes.
    pub(crate) fn brief(&self, value: Value) -> String {
        let text = self.text(value).unwrap_or_else(|| "nothing".to_owned());
        if text.len() > 120 { format!("...{}", &text[text.len() - 120..]) } else { text }
    }
}
