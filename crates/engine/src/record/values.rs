//! Makes the values of the simulated key-value store readable. To be fast, the simulator stores
//! each value as a number, and the result of an append as a hash of its two parts.

use std::collections::BTreeMap;

use contract::subject::{Answer, Operation, Payload, Value};

/// Remembers the appends of a run, in order to turn a hashed value back into the writes that built
/// it.
#[derive(Default)]
pub struct Values {
    /// For each value that an append produced, the old value and the value appended to it.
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

    /// Returns the writes that together built `value`, newest first.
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

    /// Returns `value` as text, or `None` if the key is absent. Each write in the value is named
    /// after its request: `[c2#7]` was written by request 7 of client 2.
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

    /// Says what a command found or did, from the answer that its client's session has stored.
    pub(crate) fn outcome(&self, answer: Answer) -> String {
        match answer {
            Answer::Read(value) => format!("it read {}", self.brief(value)),
            Answer::Replaced(value) => format!("it replaced {}", self.brief(value)),
            Answer::Swapped(true) => "it swapped".to_owned(),
            Answer::Swapped(false) => "it did not swap".to_owned(),
        }
    }

    /// Returns `value` as text for a report. A long value is cut down to its last 120 characters.
    pub(crate) fn brief(&self, value: Value) -> String {
        let text = self.text(value).unwrap_or_else(|| "nothing".to_owned());
        if text.len() > 120 { format!("...{}", &text[text.len() - 120..]) } else { text }
    }
}
