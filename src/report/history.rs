//! A run's client history, in words and in the format that `check-history` reads.

use std::collections::BTreeMap;

use serde_json::json;

use super::table::Table;
use crate::oracle::history::Call;
use crate::run::Recording;
use crate::subject::{Answer, Operation};

impl Recording {
    pub(crate) fn history_lines(&self) -> String {
        let values = &self.tape.values;
        let mut lines = BTreeMap::new();
        for call in &self.outcome.history.calls {
            let command = call.command;
            let value = match command.operation {
                Operation::Get => json!(null),
                Operation::Put | Operation::Append => json!(values.text(command.value)),
                Operation::Cas => {
                    json!([values.text(command.expected), values.text(command.value)])
                }
            };
            let mut line = json!({ "process": command.client.0, "type": "invoke", "f": command.operation.to_string(), "key": format!("k{}", command.key.0), "value": value });
            lines.insert(call.tick, format!("{line}\n"));
            let Some(answered) = call.answered else { continue };
            line["type"] = json!("ok");
            match answered.answer {
                Answer::Read(value) => line["value"] = json!(values.text(value)),
                Answer::Swapped(swapped) => line["swapped"] = json!(swapped),
                Answer::Replaced(_) => {}
            }
            lines.insert(answered.tick, format!("{line}\n"));
        }
        lines.into_values().collect()
    }

    pub(super) fn calls_table(&self, calls: &[Call]) -> Table {
        let brief = |value| self.tape.values.brief(value);
        let mut table = Table::new(["client", "called", "answered", "operation", "answer"], 1..3);
        for Call { command, at, answered, .. } in calls {
            let argument = match command.operation {
                Operation::Get => String::new(),
                Operation::Put | Operation::Append => brief(command.value),
                Operation::Cas => {
                    format!("{} to {}", brief(command.expected), brief(command.value))
                }
            };
            let answer = answered.map_or(String::new(), |answered| match answered.answer {
                Answer::Read(value) => brief(value),
                Answer::Replaced(_) => "done".to_owned(),
                Answer::Swapped(swapped) => {
                    if swapped { "swapped" } else { "not swapped" }.to_owned()
                }
            });
            let answered = answered.map_or("never".to_owned(), |answered| answered.at.to_string());
            table.push([
                format!("c{}", command.client.0),
                at.to_string(),
                answered,
                format!("{} k{} {argument}", command.operation, command.key.0),
                answer,
            ]);
        }
        table
    }
}
