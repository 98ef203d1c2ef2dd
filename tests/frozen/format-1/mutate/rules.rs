//! A package of edition 2015 that knows nothing of raft-mutants. Its mutants meet every fate.

#![forbid(unsafe_code, unused)]
#![deny(warnings)]

use std::cmp::Ordering;

pub fn may_serve(applied: usize) -> bool {
    applied > 0
}

pub fn next_term(last: u32) -> u32 {
    last + 1
}

pub fn noops() -> u32 {
    let (needed, spare) = (1, 1);
    needed + spare
}

pub fn reports_commits() -> bool {
    true
}

/// The caller waits for this, in a loop that is not mutated.
pub fn is_busy() -> bool {
    false
}

pub fn never_called(text: &str) -> bool {
    text == "<b>\"bold\"</b>"
}

pub fn warm_up() {
    let mut turns = 0;
    while turns < 3 {
        turns += 1;
    }
    grow(&mut Vec::new());
    descend(2);
    if order(1, 2) == Ordering::Greater {
        std::process::abort();
    }
    if consume(String::new()) > 9 {
        std::process::exit(0);
    }
}

fn grow(blocks: &mut Vec<Vec<u8>>) {
    loop {
        blocks.push(Vec::with_capacity(1 << 24));
        if blocks.len() > 1 {
            break;
        }
    }
}

fn descend(depth: u32) -> u32 {
    if depth == 0 { 0 } else { std::hint::black_box(descend(depth - 1)) }
}

fn order(a: u32, b: u32) -> Ordering {
    a.cmp(&b)
}

fn consume(name: String) -> usize {
    let mut names = Vec::new();
    for _ in 0..1 {
        names.push(name);
        break;
    }
    names.len()
}
