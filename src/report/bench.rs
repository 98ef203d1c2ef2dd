//! The benchmark's figures, as text.

use super::table::Table;
use crate::campaign::Shard;
use crate::campaign::bench::Benchmark;

pub(crate) fn render(subject: &str, benchmark: &Benchmark) -> String {
    format!(
        "{subject}, seeds {}\n\n{}\n{} jobs give {:.2} times the throughput of one.\n\n{}",
        benchmark.seeds,
        layers(benchmark).plain(),
        benchmark.jobs,
        benchmark.speedup,
        first_catches(benchmark).plain()
    )
}

fn layers(benchmark: &Benchmark) -> Table {
    let runs = benchmark.seeds.count(Shard::WHOLE) as f64;
    let [bare, ..] = &benchmark.layers;
    let mut table = Table::new(
        ["in normal", "runs / CPU s", "M events / CPU s", "events a run", "time / bare"],
        1..5,
    );
    for layer in &benchmark.layers {
        let events = layer.events as f64;
        table.push([
            layer.name.to_owned(),
            format!("{:.0}", runs / layer.cpu_seconds),
            format!("{:.1}", events / layer.cpu_seconds / 1e6),
            format!("{:.0}", events / runs),
            format!("{:.1}", layer.cpu_seconds / bare.cpu_seconds),
        ]);
    }
    table
}

fn first_catches(benchmark: &Benchmark) -> Table {
    let mut table = Table::new(["first catch of", "runs", "CPU ms"], 1..3);
    for catch in &benchmark.first_catches {
        table.push([
            catch.variant.clone(),
            catch.runs.map_or("never".to_owned(), |runs| runs.to_string()),
            format!("{:.1}", catch.cpu_seconds * 1e3),
        ]);
    }
    table
}
