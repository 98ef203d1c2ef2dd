//! The section of `report.html` for one study (a measurement of the correct Raft, such as its
//! recovery time). It includes the study's own settings, which may differ from the sweep's.

use engine::run::Harness;
use maud::{Markup, html};

use crate::page::{ShownCommand, html_table};
use crate::studies::plots::{bars, table};
use crate::studies::{Sheet, Study, StudySetting};

fn question(study: Study) -> (&'static str, &'static str) {
    match study {
        Study::Recovery => (
            "Recovery",
            "How soon are clients served again once faults end, with and without pre-vote and sticky leaders?",
        ),
        Study::Reads => (
            "Read paths",
            "How fast is a get through the log, by a read index or under a lease, and in how many runs is one stale?",
        ),
        Study::Coverage => ("Coverage", "In how many runs does each interesting situation arise?"),
    }
}

pub fn render(harness: &Harness, sheet: &Sheet) -> Markup {
    let ((title, question), (caption, bars)) = (question(sheet.study()), bars(sheet));
    let longest = bars.iter().map(|bar| bar.value).fold(1.0, f64::max);
    html! {
        details.study {
            summary {
                b { (title) } " "
                span.faint {
                    @match &sheet.setting {
                        Some(setting) => { "under the nemesis " (setting.choices.nemesis) }
                        None => { "with settings that were not recorded" }
                    }
                }
            }
            p { (question) }
            @if let Some(setting) = &sheet.setting {
                @let arguments = &arguments(sheet.study(), setting);
                p { "It has its own runs and settings, apart from the matrix above:" }
                (ShownCommand { arguments, fires: None }.run_by(&harness.program()))
            } @else {
                p { "Its settings need not be those of the matrix above. Unless told otherwise, a study runs under the nemesis classic." }
            }
            h4 { (caption) }
            @for bar in &bars {
                div.meter style={ "--share:" (format!("{:.1}", 100.0 * bar.value / longest)) "%" } {
                    span { (bar.label) } span { (format!("{:.0}", bar.value)) }
                }
            }
            h4 { "All of " (sheet.study()) ".csv" }
            (html_table(&table(sheet)))
        }
    }
}

fn arguments(study: Study, StudySetting { seeds, choices }: &StudySetting) -> Vec<String> {
    let mut arguments = vec![study.to_string()];
    let mut flag = |name: &str, value: &str| arguments.extend([name.to_owned(), value.to_owned()]);
    flag("--nemesis", &choices.nemesis);
    flag("--world", &choices.worlds.join(","));
    flag("--seeds", &seeds.to_string());
    if let Some(on) = choices.knobs {
        flag("--knobs", if on { "on" } else { "off" });
    }
    if choices.oracles != "all" {
        flag("--oracles", &choices.oracles);
    }
    choices.faults.iter().for_each(|groups| flag("--faults", groups));
    choices.set.iter().for_each(|set| flag("--set", set));
    arguments
}
